// The forward sweep: how much of each wait its cause had merely passed on.
//
// Rank p waits w for rank q. Since the two last kept step, q has itself waited Wq, and p (before this wait) Wp. Had
// both done equal work, q would be late by exactly Wq - Wp. So that much of w, if positive, is inherited from
// whoever q waited for, and the rest is q's own. In the chain A -> B -> C with A 3 s late, B waits 3 s and C waits
// 3 s; for C's wait Wq = 3 and Wp = 0, so all of it passes through B to A.
//
// Waits come in order of their ends. One call can hold many, as MPI_Waitall does: the longest stands for them all,
// except that a late receiver or an unseen partner gets only what the others leave.
import type { Records } from '../merge/spill.ts';
import { unseenKind, WaitField, WaitKind, WaitTime, waitDoubles, waitIntegers, waitKindMask } from './wait-record.ts';

export class InheritanceSweep {
  /** Each rank's latest waits as a ring of (start, end) pairs. What is older counts as before the interval. */
  private readonly history: Float64Array;
  private readonly depth: number;
  private readonly newest: Int32Array;
  private readonly held: Int32Array;
  /** Of each rank's latest wait: the start of its call, where its call's waiting began to count, and its kind. */
  private readonly callStart: Float64Array;
  private readonly countedFrom: Float64Array;
  private readonly hasPrecedence: Uint8Array;

  constructor(ranks: number) {
    this.depth = ranks > 2048 ? 32 : 256;
    this.history = new Float64Array(ranks * this.depth * 2);
    this.newest = new Int32Array(ranks);
    this.held = new Int32Array(ranks);
    this.callStart = new Float64Array(ranks).fill(Number.NaN);
    this.countedFrom = new Float64Array(ranks);
    this.hasPrecedence = new Uint8Array(ranks);
  }

  /** Settles the first `count` waits in place, and returns how many are left. */
  sweep(waits: Records, count: number): number {
    const { integers } = waits;
    let kept = 0;
    for (let index = 0; index < count; index++) {
      if (!this.settle(waits, index * waitDoubles, index * waitIntegers)) continue;
      for (let word = 0; word < waitIntegers; word++)
        integers[kept * waitIntegers + word] = integers[index * waitIntegers + word];
      kept++;
    }
    return kept;
  }

  private settle({ doubles, integers, floats }: Records, time: number, field: number): boolean {
    const { history, depth, newest, held } = this;
    const rank = integers[field + WaitField.rank];
    const callStartNs = doubles[time + WaitTime.start];
    const endNs = doubles[time + WaitTime.end];
    const kind = integers[field + WaitField.flags] & waitKindMask;
    const yields = kind === WaitKind.late_receiver || kind === unseenKind;
    const base = rank * depth;
    const isSameCall = callStartNs === this.callStart[rank];
    if (isSameCall && !(yields && this.hasPrecedence[rank])) {
      while (held[rank] > 0 && history[2 * (base + newest[rank])] >= this.countedFrom[rank]) {
        newest[rank] = (newest[rank] - 1) & (depth - 1);
        held[rank]--;
      }
    }
    const startNs = held[rank] > 0 ? Math.max(callStartNs, history[2 * (base + newest[rank]) + 1]) : callStartNs;
    if (startNs >= endNs) return false;
    if (!isSameCall) {
      this.callStart[rank] = callStartNs;
      this.countedFrom[rank] = startNs;
      this.hasPrecedence[rank] = 0;
    }
    if (!yields) this.hasPrecedence[rank] = 1;

    const cause = integers[field + WaitField.cause];
    if (cause >= 0) {
      const sinceNs = Math.max(doubles[time + WaitTime.since], this.oldest(rank), this.oldest(cause));
      const causeWaitedNs = this.waitedSince(cause, sinceNs);
      const inheritedNs = causeWaitedNs > 0 ? causeWaitedNs - this.waitedSince(rank, sinceNs) : 0;
      if (inheritedNs > 0) {
        const share = Math.min(1, inheritedNs / (endNs - startNs));
        doubles[time + WaitTime.since] = sinceNs;
        floats[field + WaitField.inherited] = share / causeWaitedNs;
        floats[field + WaitField.gain] *= 1 - share;
        floats[field + WaitField.own] = 1 - share;
      }
    }
    doubles[time + WaitTime.start] = startNs;
    newest[rank] = (newest[rank] + 1) & (depth - 1);
    held[rank] = Math.min(depth, held[rank] + 1);
    history[2 * (base + newest[rank])] = startNs;
    history[2 * (base + newest[rank]) + 1] = endNs;
    return true;
  }

  private oldest(rank: number): number {
    const { depth } = this;
    if (this.held[rank] < depth) return Number.NEGATIVE_INFINITY;
    return this.history[2 * (rank * depth + ((this.newest[rank] + 1) & (depth - 1)))];
  }

  private waitedSince(rank: number, sinceNs: number): number {
    const { history, depth } = this;
    const newest = this.newest[rank];
    const held = this.held[rank];
    let waitedNs = 0;
    for (let age = 0; age < held; age++) {
      const at = 2 * (rank * depth + ((newest - age) & (depth - 1)));
      if (history[at + 1] <= sinceNs) break;
      waitedNs += history[at + 1] - Math.max(history[at], sinceNs);
    }
    return waitedNs;
  }
}
