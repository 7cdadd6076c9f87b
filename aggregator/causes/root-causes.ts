// The backward sweep over one slice of time: what its waits add up to, who caused them, and its part of the critical
// path.
import { type Window, windowAt } from '../model/thinning.ts';
import { addToBins, type TimeBins } from '../profile/coverage.ts';
import { Settled, WaitFlag, WaitKind, WaitPlace } from '../waits/wait-record.ts';
import { Costs } from './costs.ts';
import type { PathWalk } from './critical-path.ts';
import type { DelayWriter, Episodes } from './episodes.ts';

/** What slices add up to. The first five go by rank. */
export interface WaitTotals {
  waitNs: Float64Array;
  /** The part within `SweepShape.judgedNs`. */
  judgedWaitNs: Float64Array;
  /** In calls whose partners are not in the traces, and its part within the same. */
  unseenNs: Float64Array;
  judgedUnseenNs: Float64Array;
  causedNs: Float64Array;
  byKindNs: Float64Array;
  byPlaceNs: Float64Array;
  /** Rows of ranks by bins of time. */
  heatNs: Float64Array;
  unblamedNs: number;
}

export interface RootCauses extends WaitTotals {
  criticalNs: Float64Array;
  episodes: Episodes;
}

export interface SweepShape {
  ranks: number;
  places: number;
  timeBins: TimeBins;
  ranksPerRow: number;
  /** When each rank's steps start and end, pair after pair. */
  judgedNs?: Float64Array;
  /** Of a thinned job. A wait then counts as far as it lies in its window, and for all that this stands for. */
  windows?: Window[];
}

export function emptyWaitTotals({ ranks, places, timeBins, ranksPerRow }: SweepShape): WaitTotals {
  return {
    waitNs: new Float64Array(ranks),
    judgedWaitNs: new Float64Array(ranks),
    unseenNs: new Float64Array(ranks),
    judgedUnseenNs: new Float64Array(ranks),
    causedNs: new Float64Array(ranks),
    byKindNs: new Float64Array(WaitFlag.kindMask + 1),
    byPlaceNs: new Float64Array(places),
    heatNs: new Float64Array(Math.ceil(ranks / ranksPerRow) * timeBins.bins),
    unblamedNs: 0,
  };
}

export function addWaitTotals(into: WaitTotals, more: Partial<WaitTotals>): void {
  const byRank = ['waitNs', 'judgedWaitNs', 'unseenNs', 'judgedUnseenNs', 'causedNs'] as const;
  for (const field of [...byRank, 'byKindNs', 'byPlaceNs', 'heatNs'] as const) {
    const [sums, added = []] = [into[field], more[field]];
    for (let at = 0; at < added.length; at++) sums[at] += added[at];
  }
  into.unblamedNs += more.unblamedNs ?? 0;
}

export class RootCauseSweep {
  readonly costs: Costs;
  private readonly totals: WaitTotals;
  /** By rank: where its later waits start. */
  private readonly freeUntilNs: Float64Array;

  constructor(
    private readonly shape: SweepShape,
    private readonly path: PathWalk,
    private readonly delays: DelayWriter,
  ) {
    this.costs = new Costs(shape.ranks);
    this.totals = emptyWaitTotals(shape);
    this.freeUntilNs = new Float64Array(shape.ranks).fill(Number.POSITIVE_INFINITY);
  }

  /** Waits of later slices, which take the place of this slice's where they overlap. */
  giveWayTo(waits: Float64Array): void {
    const { freeUntilNs } = this;
    for (let at = 0; at < waits.length; at += Settled.fields) {
      const rank = waits[at + Settled.rank];
      freeUntilNs[rank] = Math.min(freeUntilNs[rank], waits[at + Settled.end] - waits[at + Settled.length]);
    }
  }

  /** Visits the waits from the last to the first. Returns where those lie that a longer one has taken the place of. */
  sweep(waits: Float64Array): number[] {
    const { freeUntilNs, costs, path, delays } = this;
    const { waitNs, judgedWaitNs, unseenNs, judgedUnseenNs, byKindNs, byPlaceNs, heatNs } = this.totals;
    const { timeBins, ranksPerRow, judgedNs, windows } = this.shape;
    const { bins, binNs } = timeBins;
    const overruled: number[] = [];
    let bin = bins - 1;
    for (let at = waits.length - Settled.fields; at >= 0; at -= Settled.fields) {
      const rank = waits[at + Settled.rank] | 0;
      const endNs = waits[at + Settled.end];
      if (endNs > freeUntilNs[rank]) {
        overruled.push(at);
        continue;
      }
      let lengthNs = waits[at + Settled.length];
      let startNs = endNs - lengthNs;
      const flags = waits[at + Settled.flags] | 0;
      const isMeasured = (flags & WaitFlag.kindMask) < WaitKind.unseen;
      freeUntilNs[rank] = startNs;
      let weight = 1;
      if (windows) {
        const window = windowAt(windows, endNs);
        weight = window?.weight ?? 0;
        startNs = Math.max(startNs, window?.startNs ?? startNs);
        lengthNs = weight * (endNs - startNs);
      }
      costs.book(waits, at, isMeasured ? lengthNs : 0);
      (isMeasured ? waitNs : unseenNs)[rank] += lengthNs;
      if (judgedNs && endNs > judgedNs[2 * rank] && startNs < judgedNs[2 * rank + 1]) {
        (isMeasured ? judgedWaitNs : judgedUnseenNs)[rank] +=
          weight * (Math.min(endNs, judgedNs[2 * rank + 1]) - Math.max(startNs, judgedNs[2 * rank]));
      }
      byKindNs[flags & WaitFlag.kindMask] += lengthNs;
      if (!isMeasured) continue;
      byPlaceNs[flags >>> WaitPlace.shift] += lengthNs;
      while (bin > 0 && endNs <= bin * binNs) bin--;
      const heatRow = ((rank / ranksPerRow) | 0) * bins;
      if (startNs >= bin * binNs) heatNs[heatRow + bin] += lengthNs;
      else addToBins(heatNs, heatRow, timeBins, startNs, endNs);
      if (waits[at + Settled.gain] > 0) delays.add(waits, at);
      path.offer(waits, at);
    }
    return overruled;
  }

  finish(): WaitTotals {
    this.delays.finish();
    return { ...this.totals, causedNs: this.costs.causedNs, unblamedNs: this.costs.unblamedNs };
  }
}
