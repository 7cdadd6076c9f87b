// When one side of a match waited for another, and whether the evidence carries the blame. Sides are rows of a join.
import { type EndpointColumns, EndpointFlag } from '../../tables/endpoints.ts';
import { bucketAt } from '../base/lists.ts';
import type { Join } from '../match/join.ts';
import { alignTime } from '../model/align-time.ts';
import { leastUnendedNs } from '../model/cut-off.ts';
import type { NodeClock } from '../model/job.ts';
import type { Detail } from '../model/thinning.ts';
import type { RecordWriter } from '../store/spill.ts';
import { Found, WaitFlag, WaitKind, WaitPlace } from './wait-record.ts';

/** Anything shorter is the cost of the transfer itself. */
export const shortestWaitNs = 1000;
const never = Number.POSITIVE_INFINITY;

/** How long `waiter` stood still for `cause`, which held it `untilNs`; 0 if it did not, or if the times say nothing. */
export function waitFor(
  sides: EndpointColumns,
  waiter: number,
  cause: number,
  untilNs: number,
  isRccl: boolean,
): number {
  const { readyNs, endNs, flags, rank } = sides;
  const lengthNs = Math.min(untilNs, endNs[waiter]) - sides.startNs[waiter];
  if (lengthNs < shortestWaitNs || rank[waiter] === rank[cause] || endNs[waiter] === never) return 0;
  if (!isRccl) return lengthNs;
  if ((flags[waiter] | flags[cause]) & EndpointFlag.untimed) return 0;
  // An RCCL call that returned before its partner came only enqueued, and a kernel that never ended has no start.
  const onlyEnqueued = !(flags[waiter] & EndpointFlag.onGpu) && endNs[waiter] < readyNs[cause];
  return onlyEnqueued || endNs[cause] === never ? 0 : lengthNs;
}

/** Offsets among the numbers of a wait that is not yet written. */
enum Held {
  waiter = 0,
  cause = 1,
  length = 2,
  typical = 3,
  kind = 4,
  blames = 5,
  fields = 6,
}

/** Gathers the waits in the join's rows at hand, and deals them into buckets of time by their ends. */
export class WaitSpiller {
  /** By bucket: the earliest `since` of its waits. */
  readonly reachesNs: Float64Array;
  /** By node. */
  readonly errorsNs: Float64Array;
  private readonly jobStartNs: number;
  private readonly held = new Float64Array(512 * Held.fields);
  private used = 0;

  /** Bucket `b` runs from `edgesNs[b]` up to the next edge. What ends outside the `detail` is no evidence. */
  constructor(
    private readonly join: Pick<Join, 'sides'>,
    private readonly spill: RecordWriter,
    private readonly edgesNs: number[],
    readonly detail: Detail,
    clocks: NodeClock[],
    private readonly cutOffNs = new Map<number, number>(),
  ) {
    this.reachesNs = new Float64Array(edgesNs.length - 1).fill(never);
    this.errorsNs = Float64Array.from(clocks, ({ errorNs }) => errorNs ?? never);
    this.jobStartNs = clocks.reduce((least, clock) => Math.min(least, alignTime(clock, 0)), 0);
  }

  /** `waiter` stood still for `lengthNs` from its start, until `cause` was ready. */
  add(waiter: number, cause: number, lengthNs: number, typicalNs: number, kind: number, blames: boolean): void {
    if (this.used === this.held.length) this.write();
    const { held, used } = this;
    held[used + Held.waiter] = waiter;
    held[used + Held.cause] = cause;
    held[used + Held.length] = lengthNs;
    held[used + Held.typical] = typicalNs;
    held[used + Held.kind] = kind;
    held[used + Held.blames] = blames ? 1 : 0;
    this.used = used + Held.fields;
  }

  /** A long stay that its rank did not long outlive was broken off, as by `ncclCommAbort`, and so was a wait. */
  addUnseen({ startNs, endNs, rank }: EndpointColumns, side: number, kind = WaitKind.unseen): void {
    const lengthNs = endNs[side] - startNs[side];
    if (!(lengthNs >= shortestWaitNs && lengthNs < never)) return;
    const isLast = lengthNs >= leastUnendedNs && (this.cutOffNs.get(rank[side]) ?? never) - endNs[side] < lengthNs;
    this.add(side, side, lengthNs, 0, isLast && kind === WaitKind.unseen ? WaitKind.unended : kind, false);
  }

  /** At the edge of a window the partner is only missing from the trace, and the stay is taken for a wait of that `kind`. */
  addUnmatched(sides: EndpointColumns, side: number, kind: WaitKind): void {
    this.addUnseen(sides, side, this.detail.excuses(sides.endNs[side]) ? kind : WaitKind.unseen);
  }

  /** Once the partners have come, a loop with naps does not show how long the transfer took. */
  addNaps(first: number, end: number): void {
    const { sides } = this.join;
    for (let row = first; row < end; row++)
      if (sides.flags[row] & EndpointFlag.napped) this.addUnseen(sides, row, WaitKind.inPolls);
  }

  /** To be called before the rows change. */
  write(): void {
    const { calledNs, readyNs, startNs, endNs, sinceNs, rank, node, place, flags } = this.join.sides;
    const { held, used, spill, edgesNs, errorsNs, detail, jobStartNs, reachesNs } = this;
    const { records } = spill;
    let bucket = 0;
    for (let at = 0; at < used; at += Held.fields) {
      const waiter = held[at + Held.waiter] | 0;
      if (!detail.holds(endNs[waiter])) continue;
      const cause = held[at + Held.cause] | 0;
      const kind = held[at + Held.kind] | 0;
      const lengthNs = held[at + Held.length];
      const fromNs = startNs[waiter];
      let errorNs = 0;
      if (node[waiter] !== node[cause]) {
        // A node that always comes last has a bound about as wide as the others' shortest wait, which would hide it.
        // But in a collective the wait also shows as the waiter's stay outlasting the cause's, and that needs no
        // common clock.
        const ownNs = errorsNs[node[waiter]];
        const otherNs = errorsNs[node[cause]];
        const outlastsNs = endNs[waiter] - fromNs - (endNs[cause] - readyNs[cause]);
        const showsInStays = kind === WaitKind.collective && outlastsNs >= 0.9 * lengthNs;
        errorNs = showsInStays ? Math.max(ownNs, otherNs) / 2 : ownNs + otherNs;
      }
      const gpuWasLate = flags[cause] & EndpointFlag.onGpu && readyNs[cause] - calledNs[cause] > lengthNs / 2;
      const untilNs = fromNs + lengthNs;
      // Waits mostly come in order of time, so theirs is the bucket of the last or one soon after.
      if (untilNs < edgesNs[bucket] || untilNs >= edgesNs[Math.min(bucket + 4, edgesNs.length - 1)]) {
        bucket = bucketAt(edgesNs, untilNs);
      }
      while (untilNs >= edgesNs[bucket + 1]) bucket++;
      const inStepNs = Math.min(Math.max(sinceNs[cause], jobStartNs), fromNs);
      if (inStepNs < reachesNs[bucket]) reachesNs[bucket] = inStepNs;
      const record = spill.reserve(bucket);
      records[record + Found.end] = untilNs;
      records[record + Found.length] = lengthNs;
      records[record + Found.rank] = rank[waiter];
      records[record + Found.cause] = held[at + Held.blames] === 1 && lengthNs > errorNs ? rank[cause] : -1;
      records[record + Found.flags] =
        (place[waiter] << WaitPlace.shift) |
        kind |
        (flags[waiter] & EndpointFlag.onGpu ? WaitFlag.onGpu : 0) |
        (gpuWasLate ? WaitFlag.causeOnGpu : 0);
      records[record + Found.since] = inStepNs;
      records[record + Found.typical] = held[at + Held.typical];
    }
    this.used = 0;
  }
}
