// Numbers for the threads, communicators, places and shapes that records refer to. Each task keeps a catalogue of its own;
// joining them gives the job's numbers, and a table from each task's to those.

import { joinedKey } from '../base/keys.ts';
import { entry } from '../base/numbers.ts';
import { type Communicator, mostCommunicators } from '../model/communicator.ts';
import type { Job } from '../model/job.ts';
import type { JobCommunicator, Place } from '../model/matches.ts';
import { parseRankList } from '../model/rank-list.ts';
import type { Renumbering } from '../store/addon.ts';
import { nameCommunicators, type Origin } from './communicator-names.ts';

/** What a collective is, apart from its size and root. */
export interface Shape {
  operation: string;
  datatype: string;
  reduction: string;
}

class Numbering<Item> {
  readonly items: Item[] = [];
  private readonly numbers = new Map<string | number, number>();

  numberOf(key: string | number, make: () => Item): number {
    let number = this.numbers.get(key);
    if (number === undefined) {
      number = this.items.push(make()) - 1;
      this.numbers.set(key, number);
    }
    return number;
  }
}

export interface SeenCommunicator {
  key: number;
  descriptor: Communicator;
  /** Member index and world rank, pair after pair, where the descriptor lists no members. */
  seats: number[];
  folded?: true;
}

export interface CatalogueItems {
  /** Process and thread id, pair after pair. */
  threads: number[];
  communicators: SeenCommunicator[];
  places: Place[];
  shapes: Shape[];
}

const placeKey = ({ name, site }: Place): string => joinedKey(name, site);
const shapeKey = ({ operation, datatype, reduction }: Shape): string =>
  joinedKey(joinedKey(operation, datatype), reduction);

export class TaskCatalogue {
  private readonly communicators = new Numbering<SeenCommunicator>();
  private readonly places = new Numbering<Place>();
  private readonly shapes = new Numbering<Shape>();
  private readonly threads: number[] = [];
  private readonly rankLists = new Map<string, number[]>();

  /** Empty if it makes no sense. */
  ranksIn(members: string): number[] {
    if (this.rankLists.size > mostCommunicators) this.rankLists.clear();
    return entry(this.rankLists, members, () => parseRankList(members) ?? []);
  }

  /** The number of a communicator, which has this rank as a member. */
  communicator(key: number, descriptor: Communicator, rank: number): number {
    const number = this.communicators.numberOf(key, () => ({ key, descriptor, seats: [] }));
    const seen = this.communicators.items[number];
    if (!descriptor.members) seen.seats.push(descriptor.rank, rank);
    // The latest name counts, of the first member that gave one.
    if (descriptor.title && (!seen.descriptor.title || seen.descriptor.rank === descriptor.rank))
      seen.descriptor = descriptor;
    return number;
  }

  /** The number that stands for a communicator past the limit, and for all like it. Its key is no id's. */
  folded({ library, id, size, firstGroup }: Communicator): number {
    const kind = (Number(library === 'rccl') * 2 + Number(id === null)) * 2 + Number(firstGroup !== undefined);
    const key = -(8 * size + kind + 0.5);
    const descriptor = { library, id, name: 'other communicators', size, rank: 0, firstGroup };
    return this.communicators.numberOf(key, () => ({ key, descriptor, seats: [], folded: true }));
  }

  /** A new number each time. */
  thread(process: number, id: number): number {
    return this.threads.push(process, id) / 2 - 1;
  }

  place(place: Place): number {
    return this.places.numberOf(placeKey(place), () => place);
  }

  shape(shape: Shape): number {
    return this.shapes.numberOf(shapeKey(shape), () => shape);
  }

  items(): CatalogueItems {
    const { threads, communicators, places, shapes } = this;
    return { threads, communicators: communicators.items, places: places.items, shapes: shapes.items };
  }
}

export interface JobCatalogue {
  threads: CatalogueItems['threads'];
  communicators: JobCommunicator[];
  places: Place[];
  shapes: Shape[];
  /** By task. */
  renumbering: Renumbering[];
}

export function joinCatalogues(job: Job, tasks: CatalogueItems[]): JobCatalogue {
  const origins: Origin[] = [];
  const threads: number[] = [];
  const addThreads = (more: number[]): Int32Array => {
    const numbered: number[] = [];
    for (let at = 0; at < more.length; at += 2) {
      const { rank, node } = job.processes[more[at]];
      numbered.push(threads.push(more[at], more[at + 1]) / 2 - 1, rank, node);
    }
    return Int32Array.from(numbered);
  };
  const communicators = new Numbering<JobCommunicator>();
  const places = new Numbering<Place>();
  const shapes = new Numbering<Shape>();
  const renumbering = tasks.map((task) => ({
    threads: addThreads(task.threads),
    places: Int32Array.from(task.places, (place) => places.numberOf(placeKey(place), () => place)),
    shapes: Int32Array.from(task.shapes, (shape) => shapes.numberOf(shapeKey(shape), () => shape)),
    communicators: Int32Array.from(task.communicators, ({ key, descriptor, seats, folded }) => {
      const number = communicators.numberOf(key, () => describe(key, descriptor, folded));
      const joined = communicators.items[number];
      for (let at = 0; at < seats.length; at += 2) if (seats[at] < joined.size) joined.ranks[seats[at]] = seats[at + 1];
      joined.inferred ||= descriptor.inferred === true;
      if (!origins[number] || (descriptor.title && !origins[number].title)) origins[number] = descriptor;
      return number;
    }),
  }));
  nameCommunicators(communicators.items, origins, job);
  return { threads, communicators: communicators.items, places: places.items, shapes: shapes.items, renumbering };
}

function describe(
  key: number,
  { library, name, size, firstGroup, members, id }: Communicator,
  folded?: true,
): JobCommunicator {
  const listed = members ? parseRankList(members) : null;
  const ranks = listed?.length === size ? listed : new Array<number>(size).fill(-1);
  return { key, library, name, label: name, size, firstGroup, ranks, known: id !== null, inferred: false, folded };
}
