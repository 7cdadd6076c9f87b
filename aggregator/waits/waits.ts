// When one side of a match waited for another, and whether the evidence carries the blame. Sides are rows of a join.
import { type EndpointColumns, EndpointFlag } from '../../tables/endpoints.ts';
import type { NodeClock } from '../model/job.ts';
import type { RecordWriter } from '../store/spill.ts';
import { placeShift, WaitField, WaitFlag, WaitKind, WaitSize, WaitTime } from './wait-record.ts';

/** Anything shorter is the cost of the transfer itself. */
export const shortestWaitNs = 1000;
const never = Number.POSITIVE_INFINITY;

/** How long `waiter` stood still for `cause`; 0 if it did not, or if the times say nothing. */
export function waitFor(sides: EndpointColumns, waiter: number, cause: number, isRccl: boolean): number {
  const { readyNs, endNs, flags, rank } = sides;
  const lengthNs = Math.min(readyNs[cause], endNs[waiter]) - sides.startNs[waiter];
  if (lengthNs < shortestWaitNs || rank[waiter] === rank[cause] || endNs[waiter] === never) return 0;
  if (!isRccl) return lengthNs;
  if ((flags[waiter] | flags[cause]) & EndpointFlag.untimed) return 0;
  // An RCCL call that returned before its partner came only enqueued, and a kernel that never ended has no start.
  const onlyEnqueued = !(flags[waiter] & EndpointFlag.onGpu) && endNs[waiter] < readyNs[cause];
  return onlyEnqueued || endNs[cause] === never ? 0 : lengthNs;
}

/** Offsets among the doubles of a wait that is not yet written. */
enum Found {
  waiter = 0,
  cause = 1,
  length = 2,
  gain = 3,
  kind = 4,
  blames = 5,
  fields = 6,
}

/** Gathers the waits in the rows at hand, and deals them into buckets of time by their ends. */
export class WaitSpiller {
  private readonly errorsNs: Float64Array;
  private found = new Float64Array(0);
  private used = 0;

  /** `bucketOfSlice` cuts the time up to `jobEndNs` into equal slices. What ends after `detailEndNs` is no evidence. */
  constructor(
    private readonly spill: RecordWriter,
    private readonly bucketOfSlice: Uint16Array,
    private readonly jobEndNs: number,
    readonly detailEndNs: number,
    clocks: NodeClock[],
  ) {
    this.errorsNs = Float64Array.from(clocks, ({ errorNs }) => errorNs ?? never);
  }

  /** A row can have a wait and two stays for unseen partners. */
  expect(rows: number): void {
    if (this.found.length < 3 * rows * Found.fields) this.found = new Float64Array(3 * rows * Found.fields);
  }

  /** `waiter` stood still for `lengthNs` from its start, until `cause` was ready. */
  add(waiter: number, cause: number, lengthNs: number, gainNs: number, kind: number, blames: boolean): void {
    const { found, used } = this;
    found[used + Found.waiter] = waiter;
    found[used + Found.cause] = cause;
    found[used + Found.length] = lengthNs;
    found[used + Found.gain] = gainNs;
    found[used + Found.kind] = kind;
    found[used + Found.blames] = blames ? 1 : 0;
    this.used = used + Found.fields;
  }

  addUnseen({ startNs, endNs }: EndpointColumns, side: number): void {
    const lengthNs = endNs[side] - startNs[side];
    if (lengthNs >= shortestWaitNs && lengthNs < never) this.add(side, side, lengthNs, 0, WaitKind.unseen, false);
  }

  /** To be called before the rows change. */
  write(sides: EndpointColumns): void {
    const { calledNs, readyNs, startNs, endNs, sinceNs, rank, node, place, flags } = sides;
    const { found, used, spill, bucketOfSlice, errorsNs, detailEndNs } = this;
    const { doubles, integers, floats } = spill.records;
    const lastSlice = bucketOfSlice.length - 1;
    const slicesPerNs = bucketOfSlice.length / this.jobEndNs;
    for (let at = 0; at < used; at += Found.fields) {
      const waiter = found[at + Found.waiter] | 0;
      if (endNs[waiter] > detailEndNs) continue;
      const cause = found[at + Found.cause] | 0;
      const kind = found[at + Found.kind] | 0;
      const lengthNs = found[at + Found.length];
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
      const gpuWasLate = readyNs[cause] - calledNs[cause] > lengthNs / 2;
      const slice = (fromNs + lengthNs) * slicesPerNs;
      const record = spill.reserve(bucketOfSlice[slice < 0 ? 0 : slice < lastSlice ? slice | 0 : lastSlice]);
      const time = record * (WaitSize.unsettledBytes / 8);
      const field = 2 * time;
      doubles[time + WaitTime.start] = fromNs;
      doubles[time + WaitTime.end] = fromNs + lengthNs;
      doubles[time + WaitTime.since] = Math.min(sinceNs[cause], fromNs);
      integers[field + WaitField.rank] = rank[waiter];
      integers[field + WaitField.cause] = found[at + Found.blames] === 1 && lengthNs > errorNs ? rank[cause] : -1;
      integers[field + WaitField.flags] =
        (place[waiter] << placeShift) |
        kind |
        (flags[waiter] & EndpointFlag.onGpu ? WaitFlag.onGpu : 0) |
        (gpuWasLate ? WaitFlag.causeOnGpu : 0);
      floats[field + WaitField.gain] = found[at + Found.gain] < lengthNs ? found[at + Found.gain] / lengthNs : 1;
    }
    this.used = 0;
  }
}
