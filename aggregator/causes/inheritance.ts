// The forward sweep: how much of each wait its cause had merely passed on.
//
// Rank p waits w for rank q. Since the two last kept step, q has itself waited Wq, and p (before this wait) Wp. Had
// both done equal work, q would be late by exactly Wq - Wp. So that much of w, if positive, is inherited from
// whoever q waited for, and the rest is q's own. In the chain A -> B -> C with A 3 s late, B waits 3 s and C waits
// 3 s; for C's wait Wq = 3 and Wp = 0, so all of it passes through B to A.
//
// Waits come in order of their ends. One call can hold many, as MPI_Waitall does: the longest stands for them all,
// except that a late receiver or an unseen partner gets only what the others leave.
import type { Records } from '../store/spill.ts';
import { WaitField, WaitFlag, WaitKind, WaitSize, WaitTime } from '../waits/wait-record.ts';

/** Offsets in a rank's state. */
enum State {
  /** Of its latest wait's call: its start, where its waiting began to count, and 1 if a wait of it does not yield. */
  callStart = 0,
  countedFrom = 1,
  hasPrecedence = 2,
  /** Of its ring: the slot of the latest wait, that wait's end, and how many slots are in use. */
  newest = 3,
  lastEnd = 4,
  held = 5,
  /** The start of the oldest wait, once the ring is full. What is older counts as before any interval. */
  horizon = 6,
  /** Its latest waits, as start and end. */
  ring = 8,
}

export class InheritanceSweep {
  private readonly states: Float64Array;
  private readonly depth: number;
  private readonly stride: number;

  constructor(ranks: number) {
    this.depth = ranks > 2048 ? 32 : 256;
    this.stride = State.ring + 2 * this.depth;
    this.states = new Float64Array(ranks * this.stride);
    for (let state = 0; state < this.states.length; state += this.stride) {
      this.states[state + State.callStart] = Number.NaN;
      this.states[state + State.horizon] = this.states[state + State.lastEnd] = Number.NEGATIVE_INFINITY;
    }
  }

  /** Settles the first `count` waits in place, and returns how many are left. */
  sweep({ doubles, integers, floats }: Records, count: number): number {
    const { states, depth, stride } = this;
    let kept = 0;
    // The members of a collective share their cause and its interval, so its waiting is summed once for them all.
    let summedCause = -1;
    let summedSinceNs = 0;
    let causeWaitedNs = 0;
    for (let index = 0; index < count; index++) {
      const rank = integers[index * WaitSize.integers + WaitField.rank];
      const cause = integers[index * WaitSize.integers + WaitField.cause];
      const flags = integers[index * WaitSize.integers + WaitField.flags];
      const callStartNs = doubles[index * WaitSize.doubles + WaitTime.start];
      const endNs = doubles[index * WaitSize.doubles + WaitTime.end];
      const yields =
        (flags & WaitFlag.kindMask) === WaitKind.late_receiver || (flags & WaitFlag.kindMask) === WaitKind.unseen;
      const state = rank * stride;
      if (rank === summedCause) summedCause = -1;
      const isSameCall = callStartNs === states[state + State.callStart];
      if (isSameCall && !(yields && states[state + State.hasPrecedence] === 1)) this.forgetCall(state);
      const startNs = Math.max(callStartNs, states[state + State.lastEnd]);
      if (startNs >= endNs) continue;
      if (!isSameCall) {
        states[state + State.callStart] = callStartNs;
        states[state + State.countedFrom] = startNs;
        states[state + State.hasPrecedence] = 0;
      }
      if (!yields) states[state + State.hasPrecedence] = 1;

      let sinceNs = doubles[index * WaitSize.doubles + WaitTime.since];
      let share = 0;
      if (cause >= 0) {
        sinceNs = Math.max(sinceNs, states[state + State.horizon], states[cause * stride + State.horizon]);
        if (cause !== summedCause || sinceNs !== summedSinceNs) {
          summedCause = cause;
          summedSinceNs = sinceNs;
          causeWaitedNs = waitedSince(states, cause * stride, depth, sinceNs);
        }
        if (causeWaitedNs > 0)
          share = Math.min(1, (causeWaitedNs - waitedSince(states, state, depth, sinceNs)) / (endNs - startNs));
      }
      const gain = floats[index * WaitSize.integers + WaitField.gain];
      const time = kept * WaitSize.doubles;
      const field = kept++ * WaitSize.integers;
      doubles[time + WaitTime.start] = startNs;
      doubles[time + WaitTime.end] = endNs;
      doubles[time + WaitTime.since] = sinceNs;
      integers[field + WaitField.rank] = rank;
      integers[field + WaitField.cause] = cause;
      integers[field + WaitField.flags] = flags;
      floats[field + WaitField.gain] = share > 0 ? gain * (1 - share) : gain;
      floats[field + WaitField.own] = share > 0 ? 1 - share : 1;
      floats[field + WaitField.inherited] = share > 0 ? share / causeWaitedNs : 0;

      const slot = (states[state + State.newest] + 1) & (depth - 1);
      states[state + State.ring + 2 * slot] = startNs;
      states[state + State.ring + 2 * slot + 1] = endNs;
      states[state + State.newest] = slot;
      states[state + State.lastEnd] = endNs;
      if (states[state + State.held] < depth) states[state + State.held]++;
      if (states[state + State.held] === depth)
        states[state + State.horizon] = states[state + State.ring + 2 * ((slot + 1) & (depth - 1))];
    }
    return kept;
  }

  /** Takes back the waits of a rank's latest call, for a longer one to stand in their place. */
  private forgetCall(state: number): void {
    const { states, depth } = this;
    let slot = states[state + State.newest] | 0;
    let held = states[state + State.held] | 0;
    for (; held > 0 && states[state + State.ring + 2 * slot] >= states[state + State.countedFrom]; held--) {
      slot = (slot - 1) & (depth - 1);
      states[state + State.horizon] = Number.NEGATIVE_INFINITY;
    }
    states[state + State.newest] = slot;
    states[state + State.held] = held;
    states[state + State.lastEnd] = held > 0 ? states[state + State.ring + 2 * slot + 1] : Number.NEGATIVE_INFINITY;
  }
}

function waitedSince(states: Float64Array, state: number, depth: number, sinceNs: number): number {
  const newest = states[state + State.newest] | 0;
  const held = states[state + State.held] | 0;
  let waitedNs = 0;
  for (let age = 0; age < held; age++) {
    const at = state + State.ring + 2 * ((newest - age) & (depth - 1));
    if (states[at + 1] <= sinceNs) break;
    waitedNs += states[at + 1] - Math.max(states[at], sinceNs);
  }
  return waitedNs;
}
