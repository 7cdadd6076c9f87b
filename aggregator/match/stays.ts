// Time in communication that no message or collective accounts for, and the moments that may have ended it. The scan
// spills these, and waits/stays.ts judges them.
import type { RecordWriter } from '../store/spill.ts';

export enum Stay {
  end = 0,
  length = 1,
  kind = 2,
  rank = 3,
  /** As its scan task numbers them. */
  place = 4,
  /** The rank whose memory it concerns, and a number for the window. */
  target = 5,
  window = 6,
  exclusive = 7,
  fields = 8,
}

export enum StayKind {
  /** These have no partner in the traces. */
  unended = 0,
  inCall = 1,
  inKernel = 2,
  inWindow = 3,
  inPolls = 4,
  /** In a call that needs the target, or its lock; in one that needs the target's MPI_Win_post; in MPI_Win_wait. */
  onTarget = 5,
  onPost = 6,
  onOrigins = 7,
  /** Releases, which last from when the rank began to hold others up. `returns`: the target calls MPI again. */
  returns = 8,
  unlocks = 9,
  posts = 10,
  completes = 11,
}

export interface Access {
  target: number;
  window: number;
  exclusive: boolean;
}

/** A shorter stay is the cost of the call itself. */
export const leastStayNs = 10_000;

/** One target's records are dealt by stretches of time, so that a busy one fills no partition. */
const stretchNs = 4e9;
/** How far a stay's end may be from its release, before the clocks are aligned. */
const reachNs = [-0.25e9, 1e9];

export type Stays = Pick<StayWriter, 'add'>;

export const ignoredStays: Stays = { add() {} };

export class StayWriter {
  constructor(
    private readonly spill: RecordWriter,
    private readonly partitions: number,
    private readonly rank: number,
  ) {}

  add(kind: StayKind, startNs: number, endNs: number, place: number, access?: Access): void {
    const isRelease = kind >= StayKind.returns;
    if (!isRelease && endNs - startNs < leastStayNs) return;
    const target = access?.target ?? this.rank;
    const partitionAt = (ns: number): number => (target + Math.floor(Math.max(0, ns) / stretchNs)) % this.partitions;
    const first = partitionAt(isRelease ? endNs + reachNs[0] : endNs);
    const last = isRelease ? partitionAt(endNs + reachNs[1]) : first;
    const { records } = this.spill;
    for (const partition of first === last ? [first] : [first, last]) {
      const at = this.spill.reserve(partition);
      records[at + Stay.end] = endNs;
      records[at + Stay.length] = endNs - startNs;
      records[at + Stay.kind] = kind;
      records[at + Stay.rank] = this.rank;
      records[at + Stay.place] = place;
      records[at + Stay.target] = target;
      records[at + Stay.window] = access?.window ?? 0;
      records[at + Stay.exclusive] = access?.exclusive ? 1 : 0;
    }
  }
}
