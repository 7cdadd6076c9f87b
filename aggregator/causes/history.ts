// What a slice must know of the time before it: each rank's latest waits, as far as the forward sweep remembers them.
// Sweeping those again leaves the same state as sweeping everything.
import type { RecordWriter } from '../store/spill.ts';
import { Found, WaitFlag } from '../waits/wait-record.ts';

/** Ranks are read back in groups, so that one that seldom waits makes only its own group look far back. */
const groupBits = 8;
export const historyGroups = (ranks: number): number => ((ranks - 1) >> groupBits) + 1;

/** The sweep remembers `depth` waits, and each call leaves at least one. The oldest calls may lack their first waits. */
const callsFor = (depth: number): number => depth + 2;

export class HistoryWriter {
  /** By rank: how many calls are kept, and the start and the end of the earliest wait. */
  private readonly calls: Int32Array;
  private readonly startsNs: Float64Array;
  private readonly endsNs: Float64Array;

  /** No later slice looks back past `reachNs`. */
  constructor(
    private readonly spill: RecordWriter,
    ranks: number,
    private readonly depth: number,
    private readonly reachNs: number,
  ) {
    this.calls = new Int32Array(ranks);
    this.startsNs = new Float64Array(ranks).fill(Number.NaN);
    this.endsNs = this.startsNs.slice();
  }

  /** Takes a slice's buckets from the last to the first, each sorted. */
  add(found: Float64Array): void {
    const { calls, startsNs, endsNs, spill, reachNs } = this;
    const { records } = spill;
    const mostCalls = callsFor(this.depth);
    for (let at = found.length - Found.fields; at >= 0 && found[at + Found.end] > reachNs; at -= Found.fields) {
      const rank = found[at + Found.rank] | 0;
      const endNs = found[at + Found.end];
      const startNs = endNs - found[at + Found.length];
      if (startNs !== startsNs[rank] && endNs !== endsNs[rank]) calls[rank]++;
      if (calls[rank] > mostCalls) continue;
      startsNs[rank] = startNs;
      endsNs[rank] = endNs;
      const record = spill.reserve(rank >> groupBits);
      records[record + Found.end] = endNs;
      records[record + Found.length] = found[at + Found.length];
      records[record + Found.rank] = rank;
      records[record + Found.cause] = -1;
      records[record + Found.flags] = found[at + Found.flags] & WaitFlag.kindMask;
    }
  }

  /** By group: how many calls each of its ranks has at least, without one that it may share with the next slice. */
  fewestCalls(): Int32Array {
    const fewest = new Int32Array(historyGroups(this.calls.length)).fill(callsFor(this.depth));
    for (let rank = 0; rank < this.calls.length; rank++) {
      fewest[rank >> groupBits] = Math.min(fewest[rank >> groupBits], Math.max(0, this.calls[rank] - 1));
    }
    return fewest;
  }
}

/** How many of the slices before, the nearest first, hold all that the sweep would remember of a group. */
export function slicesToRecall(fewestCalls: Int32Array[], group: number, depth: number): number {
  let slices = 0;
  for (let calls = 0; slices < fewestCalls.length && calls < callsFor(depth); ) calls += fewestCalls[slices++][group];
  return slices;
}

/** Puts a group's history, which was written from the last wait to the first, in order. */
export function reversed(history: Float64Array): Float64Array {
  for (let low = 0, high = history.length - Found.fields; low < high; low += Found.fields, high -= Found.fields) {
    for (let field = 0; field < Found.fields; field++) {
      const value = history[low + field];
      history[low + field] = history[high + field];
      history[high + field] = value;
    }
  }
  return history;
}
