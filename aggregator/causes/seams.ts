// Joins the slices, from the last to the first. Two things cross from one into the one before: unpaid claims, and the
// critical path. Each is followed into that slice until it ends or meets what the slice found by itself. In a job whose
// ranks keep step, that is about one step.
import { Settled } from '../waits/wait-record.ts';
import { Costs } from './costs.ts';
import { type PathPoint, PathWalk } from './critical-path.ts';
import type { WaitTotals } from './root-causes.ts';

/** What a slice leaves for the seams. */
export interface SweptSlice {
  totals: WaitTotals;
  unpaid: Float64Array;
  /** Where its guessed path leaves it. */
  pathExit: PathPoint;
}

/** A bucket of a slice. An overruled wait has the rank -1. */
export interface Bucket {
  untilNs: number;
  read(): Float64Array;
}

export class Seams {
  readonly costs: Costs;

  /** `path` starts at `endNs`. */
  constructor(
    ranks: number,
    private readonly path: PathWalk,
    private readonly endNs: number,
  ) {
    this.costs = new Costs(ranks);
  }

  /** `buckets` come from the last to the first. Returns up to when the slice's guessed path is the true one. */
  join({ totals, unpaid, pathExit }: SweptSlice, buckets: Bucket[]): number {
    const { costs, path } = this;
    const guessed = new PathWalk(() => {}, this.endNs);
    let metNs = Number.NEGATIVE_INFINITY;
    let isApart = totals.waitNs[path.point.rank] > 0;
    for (const bucket of buckets) {
      if (!isApart && bucket.untilNs <= costs.reachNs) break;
      const waits = bucket.read();
      for (let at = waits.length - Settled.fields; at >= 0; at -= Settled.fields) {
        if (waits[at + Settled.rank] < 0) continue;
        if (waits[at + Settled.end] > costs.reachNs) costs.book(waits, at, 0);
        else if (!isApart) break;
        if (!isApart) continue;
        const isOnGuessed = guessed.offer(waits, at);
        if (!path.offer(waits, at)) continue;
        isApart = !isOnGuessed && totals.waitNs[path.point.rank] > 0;
        if (!isOnGuessed) continue;
        metNs = waits[at + Settled.end];
        path.point = pathExit;
      }
    }
    costs.takeOver(unpaid);
    return metNs;
  }
}
