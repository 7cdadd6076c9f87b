// Walks the critical path back in time: it stays on a rank until that rank waited, and goes on with the cause.
//
// A slice does not know on which rank the path enters it, so it starts from a guess. Paths from any two ranks soon meet,
// and are one from there on. The true path need only be walked until it meets the guessed one.
import { Settled, WaitFlag } from '../waits/wait-record.ts';

export type OnSegment = (rank: number, startNs: number, endNs: number, onGpu: boolean) => void;

/** Where a walk has got to. */
export interface PathPoint {
  rank: number;
  ns: number;
  onGpu: boolean;
}

/** The rank of a walk that starts at the first wait that it is offered. */
const anyRank = -1;

export class PathWalk {
  point: PathPoint;

  /** No wait that ends after `endNs` is on the path. */
  constructor(
    private readonly onSegment: OnSegment,
    endNs: number,
    rank = anyRank,
  ) {
    this.point = { rank, ns: endNs, onGpu: false };
  }

  /** Takes waits from the last to the first, and returns whether this one is on its way. */
  offer(waits: Float64Array, at: number): boolean {
    const { point } = this;
    if (point.rank !== (waits[at + Settled.rank] | 0) && point.rank !== anyRank) return false;
    if (waits[at + Settled.cause] < 0 || waits[at + Settled.end] > point.ns) return false;
    this.stayUntil(waits[at + Settled.end]);
    point.rank = waits[at + Settled.cause] | 0;
    point.onGpu = (waits[at + Settled.flags] & WaitFlag.causeOnGpu) !== 0;
    return true;
  }

  stayUntil(startNs: number): void {
    const { point } = this;
    if (startNs >= point.ns) return;
    if (point.rank !== anyRank) this.onSegment(point.rank, startNs, point.ns, point.onGpu);
    point.ns = startNs;
  }
}
