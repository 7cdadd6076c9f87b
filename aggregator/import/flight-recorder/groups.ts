// The groups of one run, from what each member's dump says of them.
import { createHash } from 'node:crypto';
import { entry, largest, smallest } from '../../base/numbers.ts';
import type { Communicator } from '../../model/communicator.ts';
import type { Launch } from './history.ts';
import type { Outline, Seat } from './outline.ts';

export class Group {
  /** By world rank, of the members whose dumps know it. */
  readonly seats = new Map<number, Seat>();
  members: number[] = [];
  /** By sequence number, the collectives that some member has not finished. */
  readonly unfinished = new Map<number, Launch>();
  /** By world rank, the last collective before the first that it has not finished. */
  readonly doneTo = new Map<number, number>();
  /** From here on, each dump has all the collectives that its rank enqueued. */
  commonFrom = 1;
  /** Half of the members have finished it. */
  doneByHalf = 0;
  isMisnumbered = false;
  private indexes = new Map<number, number>();
  private descriptor!: Omit<Communicator, 'rank'>;

  constructor(readonly name: string) {}

  get id(): string {
    return this.descriptor.id as string;
  }

  /** -1 for a rank that is no member. */
  indexOf(rank: number): number {
    return this.indexes.get(rank) ?? -1;
  }

  descriptorOf(rank: number): string {
    return JSON.stringify({ ...this.descriptor, rank: this.indexOf(rank) });
  }

  /** Once it has all its seats. */
  describe(jobSize: number): void {
    const [{ members, description }] = this.seats.values();
    const isWorld = this.name === '0' || description === 'default_pg';
    const inferred = (): number[] => [...(isWorld ? Array(jobSize) : this.seats).keys()].sort((a, b) => a - b);
    this.members = members.length > 0 ? members : inferred();
    this.indexes = new Map(this.members.map((rank, index) => [rank, index]));
    const list = listOf(this.members);
    const id = createHash('sha256').update(`${this.name}\0${list}`).digest('hex').slice(0, 13);
    const name = description && description !== 'undefined' ? description : `group ${this.name}`;
    this.descriptor = { library: 'rccl', id, name, size: this.members.length, members: list };
    this.isMisnumbered = [...this.seats.values()].some(({ isMisnumbered }) => isMisnumbered);
  }

  /** `unfinished` are the members' collectives on it, by world rank and oldest first. */
  settle(unfinished: Map<number, Launch[]>, isWhole: (rank: number) => boolean): void {
    for (const launch of [...unfinished.values()].flat()) this.unfinished.set(launch.sequence, launch);
    const hasMessages = [...this.seats.values()].some(({ batches }) => batches > 0);
    const isTold = ({ toldBy }: Seat): boolean => toldBy === 'entries' || (toldBy === 'counters' && !hasMessages);
    const told = [...this.seats.values()].filter(isTold);
    // A member without a word of it cannot have finished what the others are still in.
    const presumed = Math.min(smallest(this.unfinished.keys()) - 1, largest([0, ...told.map(({ posted }) => posted)]));
    for (const [rank, seat] of this.seats) {
      if (!isTold(seat)) seat.posted = isWhole(rank) ? 0 : presumed;
      if (!isTold(seat)) seat.first = seat.posted + 1;
      this.commonFrom = Math.max(this.commonFrom, seat.first);
      this.doneTo.set(rank, (unfinished.get(rank)?.[0].sequence ?? seat.posted + 1) - 1);
    }
    const done = [...this.doneTo.values()].sort((a, b) => b - a);
    this.doneByHalf = done[Math.ceil(done.length / 2) - 1];
  }
}

/** In their order, as `parseRankList` reads it. */
function listOf(ranks: number[]): string {
  const stride = ranks[1] - ranks[0];
  const isRegular = stride > 0 && ranks.every((rank, at) => rank === ranks[0] + at * stride);
  return isRegular ? `${ranks[0]}-${ranks.at(-1)}:${stride}` : ranks.join();
}

export const jobSizeOf = (outlines: Outline[]): number => {
  const lists = new Set(outlines.flatMap(({ seats }) => Array.from(seats.values(), ({ members }) => members)));
  return 1 + largest([...outlines.map(({ rank }) => rank), ...Array.from(lists, largest)]);
};

/** The groups that one call splits off share a name, and differ in their members. */
export function groupsOf(outlines: Outline[]): Map<Seat, Group> {
  const byMembers = new Map<number[], Map<string, Group>>();
  const groups = new Map<Seat, Group>();
  for (const { rank, seats } of outlines) {
    for (const [name, seat] of seats) {
      const group = entry(
        entry(byMembers, seat.members, () => new Map()),
        name,
        () => new Group(name),
      );
      group.seats.set(rank, seat);
      groups.set(seat, group);
    }
  }
  const size = jobSizeOf(outlines);
  for (const group of new Set(groups.values())) group.describe(size);
  return groups;
}

/** The ranks whose dumps cannot be of the same moment as the newest of one of their groups, and by how much they are older. */
export function outOfStep(outlines: Outline[]): Map<Outline, number> {
  const byRank = new Map(outlines.map((outline) => [outline.rank, outline]));
  const older = new Map<Outline, number>();
  for (const group of new Set(groupsOf(outlines).values())) {
    const told = [...group.seats].flatMap(([rank, seat]) =>
      seat.toldBy === 'entries' && !group.isMisnumbered ? { seat, outline: byRank.get(rank) as Outline } : [],
    );
    const newest = told.toSorted((a, b) => b.outline.lastNs - a.outline.lastNs)[0];
    for (const { seat, outline } of told) {
      if (seat.passed > newest.seat.posted || newest.seat.passed > seat.posted)
        older.set(outline, newest.outline.lastNs - outline.lastNs);
    }
  }
  return older;
}
