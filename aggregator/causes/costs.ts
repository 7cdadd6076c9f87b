// Books every wait, and all the later waiting that it led to, on the rank that started it.
//
// Waits come from the last to the first. A wait's cost is its length plus what later waits passed down to it. The cause
// keeps its own share. The rest becomes a claim on the cause's earlier waits, which pay it in proportion to their
// length. So all costs together equal all waiting.
//
// All of this is linear. A slice of time can therefore book its own waits, and leave the claims of later slices to be
// followed through it afterwards.
import { Settled } from '../waits/wait-record.ts';

/** Less than this is not passed on, which ends a chain of claims that only dwindles. */
const leastClaimNs = 1e-4;

export class Costs {
  /** By rank. */
  readonly causedNs: Float64Array;
  unblamedNs = 0;
  /** No wait that ends by this time has anything to pay. */
  reachNs = Number.POSITIVE_INFINITY;
  /** By rank: since when, and at what rate, its waits pay; pair after pair. */
  private readonly claims: (number[] | undefined)[];
  private readonly used: Int32Array;

  constructor(ranks: number) {
    this.causedNs = new Float64Array(ranks);
    this.claims = new Array(ranks).fill(undefined);
    this.used = new Int32Array(ranks);
  }

  /** Books what the wait at `at` pays, and `ownNs` for its own length. */
  book(waits: Float64Array, at: number, ownNs: number): void {
    const rank = waits[at + Settled.rank] | 0;
    const endNs = waits[at + Settled.end];
    const lengthNs = waits[at + Settled.length];
    let costNs = ownNs;
    const used = this.used[rank];
    if (used > 0) {
      const claims = this.claims[rank] as number[];
      const startNs = endNs - lengthNs;
      let kept = 0;
      for (let claim = 0; claim < used; claim += 2) {
        const sinceNs = claims[claim];
        if (sinceNs >= endNs) continue;
        costNs += claims[claim + 1] * (endNs - Math.max(startNs, sinceNs));
        if (sinceNs >= startNs) continue;
        claims[kept++] = sinceNs;
        claims[kept++] = claims[claim + 1];
      }
      this.used[rank] = kept;
    }
    const cause = waits[at + Settled.cause] | 0;
    const passedNs = (costNs * waits[at + Settled.inherited]) / lengthNs;
    if (cause < 0) this.unblamedNs += costNs;
    else if (passedNs < leastClaimNs) this.causedNs[cause] += costNs;
    else {
      this.causedNs[cause] += costNs - passedNs;
      this.claim(cause, endNs - waits[at + Settled.interval], passedNs / waits[at + Settled.causeWaited]);
    }
  }

  /** The claims that reach back past `ns`, as rank, since when and rate. */
  unpaidBefore(ns: number): Float64Array {
    const unpaid: number[] = [];
    for (let rank = 0; rank < this.used.length; rank++) {
      const claims = this.claims[rank] as number[];
      for (let at = 0; at < this.used[rank]; at += 2)
        if (claims[at] < ns) unpaid.push(rank, claims[at], claims[at + 1]);
    }
    return Float64Array.from(unpaid);
  }

  takeOver(unpaid: Float64Array): void {
    for (let at = 0; at < unpaid.length; at += 3) this.claim(unpaid[at] | 0, unpaid[at + 1], unpaid[at + 2]);
  }

  private claim(rank: number, sinceNs: number, rate: number): void {
    this.claims[rank] ??= [0.5, 0.5];
    const claims = this.claims[rank];
    const used = this.used[rank];
    if (used > 0 && claims[used - 2] === sinceNs) {
      claims[used - 1] += rate;
    } else {
      claims[used] = sinceNs;
      claims[used + 1] = rate;
      this.used[rank] = used + 2;
      if (sinceNs < this.reachNs) this.reachNs = sinceNs;
    }
  }
}
