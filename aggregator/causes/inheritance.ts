// The forward sweep: how much of each wait its cause had merely passed on.
//
// Rank p waits w for rank q. Since the two last kept step, q has itself waited Wq, and p (before this wait) Wp. Had
// both done equal work, q would be late by exactly Wq - Wp. So that much of w, if positive, is inherited from
// whoever q waited for, and the rest is q's own. In the chain A -> B -> C with A 3 s late, B waits 3 s and C waits
// 3 s; for C's wait Wq = 3 and Wp = 0, so all of it passes through B to A.
//
// Waits come in order of their ends. One call can hold many, as MPI_Waitall does: the longest stands for them all,
// except that a late receiver or an unseen partner gets only what the others leave.
import { Found, Settled, WaitFlag, WaitKind } from '../waits/wait-record.ts';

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
  /** The latest wait's number among all that were settled. */
  number = 7,
  /** Its latest waits, as start and end. */
  ring = 8,
}

/** How many of a rank's latest waits can be inherited from. It is a power of two. */
export const historyDepthOf = (ranks: number): number => (ranks > 2048 ? 32 : 256);

export class InheritanceSweep {
  /** What the latest `sweep` gave: waits, and for each 0, or -1 if a longer one of its call has taken its place. */
  settled = new Float64Array(0);
  standing = new Int32Array(0);
  /** The numbers in `settled` of the waits that took the place of one from an earlier `sweep`, or may have. */
  readonly overruling: number[] = [];
  private readonly states: Float64Array;
  private readonly stride: number;
  private settledBefore = 0;

  constructor(
    readonly ranks: number,
    readonly depth: number,
  ) {
    this.stride = State.ring + 2 * depth;
    this.states = new Float64Array(ranks * this.stride);
    this.restart();
  }

  restart(): void {
    const { states, stride } = this;
    for (let state = 0; state < states.length; state += stride) {
      states[state + State.callStart] = Number.NaN;
      states[state + State.horizon] = states[state + State.lastEnd] = Number.NEGATIVE_INFINITY;
      states[state + State.held] = 0;
    }
  }

  /** Settles the next waits, which are laid out as `Found`. Returns how many it has left in `settled`. */
  sweep(found: Float64Array): number {
    if (this.standing.length * Found.fields < found.length) {
      this.standing = new Int32Array(Math.ceil((1.25 * found.length) / Found.fields));
      this.settled = new Float64Array(this.standing.length * Settled.fields);
    }
    this.overruling.length = 0;
    const kept = this.settle(found);
    this.settledBefore += kept;
    return kept;
  }

  private settle(found: Float64Array): number {
    const { states, depth, stride, settled, standing, settledBefore } = this;
    let kept = 0;
    // The members of a collective share their cause and its interval, so its waiting is summed once for them all.
    let summedCause = -1;
    let summedSinceNs = 0;
    let causeWaitedNs = 0;
    for (let at = 0; at < found.length; at += Found.fields) {
      const rank = found[at + Found.rank] | 0;
      const cause = found[at + Found.cause] | 0;
      const flags = found[at + Found.flags] | 0;
      const endNs = found[at + Found.end];
      const callStartNs = endNs - found[at + Found.length];
      const yields =
        (flags & WaitFlag.kindMask) === WaitKind.late_receiver || (flags & WaitFlag.kindMask) >= WaitKind.unseen;
      const state = rank * stride;
      if (rank === summedCause) summedCause = -1;
      const isSameCall = callStartNs === states[state + State.callStart];
      if (isSameCall && !(yields && states[state + State.hasPrecedence] === 1)) {
        const latest = states[state + State.number] - settledBefore;
        if (latest >= 0) standing[latest | 0] = -1;
        if (states[state + State.countedFrom] < found[Found.end]) this.overruling.push(kept);
        this.forgetCall(state);
      }
      const startNs = Math.max(callStartNs, states[state + State.lastEnd]);
      if (startNs >= endNs) continue;
      if (!isSameCall) {
        states[state + State.callStart] = callStartNs;
        states[state + State.countedFrom] = startNs;
        states[state + State.hasPrecedence] = 0;
      }
      if (!yields) states[state + State.hasPrecedence] = 1;

      const lengthNs = endNs - startNs;
      let sinceNs = found[at + Found.since];
      let inheritedNs = 0;
      let gainNs = 0;
      if (cause >= 0) {
        sinceNs = Math.max(sinceNs, states[state + State.horizon], states[cause * stride + State.horizon]);
        if (cause !== summedCause || sinceNs !== summedSinceNs) {
          summedCause = cause;
          summedSinceNs = sinceNs;
          causeWaitedNs = waitedSince(states, cause * stride, depth, sinceNs);
        }
        if (causeWaitedNs > 0) {
          inheritedNs = Math.max(0, Math.min(lengthNs, causeWaitedNs - waitedSince(states, state, depth, sinceNs)));
        }
        gainNs = lengthNs - inheritedNs;
        const typicalNs = found[at + Found.typical];
        if (typicalNs > 0 && typicalNs < found[at + Found.length]) {
          gainNs = Math.floor((gainNs * typicalNs) / found[at + Found.length]);
        }
      }
      const record = kept * Settled.fields;
      settled[record + Settled.end] = endNs;
      settled[record + Settled.length] = lengthNs;
      settled[record + Settled.rank] = rank;
      settled[record + Settled.cause] = cause;
      settled[record + Settled.flags] = flags;
      settled[record + Settled.gain] = gainNs;
      settled[record + Settled.inherited] = inheritedNs;
      settled[record + Settled.causeWaited] = inheritedNs > 0 ? causeWaitedNs : 0;
      settled[record + Settled.interval] = inheritedNs > 0 ? endNs - sinceNs : 0;
      standing[kept] = 0;
      states[state + State.number] = settledBefore + kept++;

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
