// The archive's global definitions. They are gathered while the events are written, and follow them.
// The numbers of roles, paradigms and types are those of OTF2_Definitions.h.
import { Api, domainOfApi } from '../../../tables/records.ts';
import { type Communicator, keyOf, parseCommunicator } from '../../model/communicator.ts';
import type { Merge } from '../../model/merge.ts';
import { parseRankList } from '../../model/rank-list.ts';
import { Command, type Commands, none } from './commands.ts';

const Role = { function: 1, code: 4, barrier: 15, toAll: 23, toOne: 24, allToAll: 25, pointToPoint: 28, transfer: 30 };
const Paradigm = { user: 1, mpi: 4, hip: 23 };
const GroupType = { locations: 4, ranks: 5 };
const [onHost, onGpu] = [1, 2];
const longestString = 16_000;

const mpiRoles: [RegExp, number][] = [
  [/barrier/i, Role.barrier],
  [/all(reduce|gather|toall)|reduce_scatter/i, Role.allToAll],
  [/bcast|scatter/i, Role.toAll],
  [/reduce|gather/i, Role.toOne],
  [/send|recv|probe/i, Role.pointToPoint],
];

export interface Location {
  id: number;
  name: string;
  rank: number;
  isGpu: boolean;
  events: number;
}

export interface KnownCommunicator extends Pick<Communicator, 'library' | 'rank' | 'firstGroup'> {
  id: number;
}

export class Definitions {
  /** The first are the ranks' main threads, by rank. */
  readonly locations: Location[];
  lastNs = 0;
  private readonly regions = new Map<string, { id: number; name: string; api: number }>();
  private readonly communicators = new Map<string, { id: number; name: string; groups: number[][] }>();
  private readonly descriptors = new Map<string, KnownCommunicator | null>();
  private foundMembers?: Map<number, number[]>;

  constructor(private readonly merge: Merge) {
    const main = (rank: number): Location => ({ id: rank, name: 'main thread', rank, isGpu: false, events: 0 });
    this.locations = Array.from({ length: merge.job.size }, (_, rank) => main(rank));
  }

  addLocation(rank: number, name: string, isGpu: boolean): Location {
    const location = { id: this.locations.length, name, rank, isGpu, events: 0 };
    this.locations.push(location);
    return location;
  }

  region(api: number, name: string): number {
    const key = `${api} ${name}`;
    const region = this.regions.get(key) ?? { id: this.regions.size, name, api };
    this.regions.set(key, region);
    return region.id;
  }

  /** Null if its identity or one of its members is unknown. */
  communicator(descriptor: string): KnownCommunicator | null {
    const seen = this.descriptors.get(descriptor);
    if (seen !== undefined) return seen;
    const { id, name, title, library, rank, members, firstGroup } = parseCommunicator(descriptor);
    if (id && !this.communicators.has(id)) {
      const ranks = members ? parseRankList(members) : this.membersOf(id);
      if (ranks?.every((member) => member >= 0 && member < this.merge.job.size)) {
        const groups = firstGroup ? [ranks.slice(0, firstGroup), ranks.slice(firstGroup)] : [ranks];
        this.communicators.set(id, { id: this.communicators.size, name: title ?? name, groups });
      }
    }
    const defined = id ? this.communicators.get(id) : undefined;
    const known = defined ? { id: defined.id, library, rank, firstGroup } : null;
    this.descriptors.set(descriptor, known);
    return known;
  }

  write(commands: Commands): void {
    const strings = new Map<string, number>();
    const string = (text: string): number => {
      if (!strings.has(text)) {
        const bytes = Buffer.from(text.slice(0, longestString));
        commands.add(Command.STRING, strings.size, bytes.length);
        commands.addContents(bytes);
        strings.set(text, strings.size);
      }
      return strings.get(text) as number;
    };
    commands.add(Command.CLOCK, this.lastNs + 1);
    this.writeSystem(commands, string);
    for (const { id, name, api } of this.regions.values()) {
      commands.add(Command.REGION, id, string(name), string(''), ...roleAndParadigm(api, name));
    }
    this.writeCommunicators(commands, string);
  }

  private writeSystem(commands: Commands, string: (text: string) => number): void {
    const { nodes, processes, size } = this.merge.job;
    commands.add(Command.TREE_NODE, 0, string('job'), string('machine'), none);
    for (const [node, { host }] of nodes.entries())
      commands.add(Command.TREE_NODE, node + 1, string(host), string('node'), 0);
    const parents = new Map(processes.map(({ rank, node }) => [rank, node + 1]));
    for (let rank = 0; rank < size; rank++) {
      commands.add(Command.LOCATION_GROUP, rank, string(`rank ${rank}`), onHost, parents.get(rank) ?? 0, none);
    }
    const gpuGroups = new Map<number, number>();
    for (const { rank, isGpu } of this.locations) {
      if (!isGpu || gpuGroups.has(rank)) continue;
      const group = size + gpuGroups.size;
      gpuGroups.set(rank, group);
      commands.add(Command.LOCATION_GROUP, group, string(`GPUs of rank ${rank}`), onGpu, parents.get(rank) ?? 0, rank);
    }
    for (const { id, name, rank, isGpu, events } of this.locations) {
      const group = isGpu ? (gpuGroups.get(rank) as number) : rank;
      commands.add(Command.LOCATION, id, string(name), isGpu ? onGpu : onHost, events, group);
    }
  }

  private writeCommunicators(commands: Commands, string: (text: string) => number): void {
    let groupCount = 0;
    const group = (type: number, members: number[]): number => {
      commands.add(Command.GROUP, groupCount, string(''), type, members.length);
      commands.addContents(new Uint8Array(BigUint64Array.from(members, BigInt).buffer));
      return groupCount++;
    };
    group(GroupType.locations, [...Array(this.merge.job.size).keys()]);
    for (const { id, name, groups } of this.communicators.values()) {
      const command = groups.length > 1 ? Command.INTERCOMMUNICATOR : Command.COMMUNICATOR;
      commands.add(command, id, string(name), ...groups.map((members) => group(GroupType.ranks, members)));
    }
  }

  /** RCCL's communicators do not list their members, so the merge has found them. */
  private membersOf(id: string): number[] | undefined {
    if (!this.foundMembers) {
      this.foundMembers = new Map();
      for (const { communicator } of this.merge.collectives())
        this.foundMembers.set(communicator.key, communicator.ranks);
    }
    return this.foundMembers.get(keyOf(id));
  }
}

function roleAndParadigm(api: number, name: string): [number, number] {
  if (api === Api.mpi) return [mpiRoles.find(([pattern]) => pattern.test(name))?.[1] ?? Role.function, Paradigm.mpi];
  if (domainOfApi[api] === 'marker' || api === Api.framework) return [Role.code, Paradigm.user];
  return [api === Api.memoryCopy ? Role.transfer : Role.function, Paradigm.hip];
}
