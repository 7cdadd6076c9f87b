// The backward sweep: books every wait, and all the later waiting that it led to, on the rank that started it, and
// walks the critical path.
//
// A wait's cost is its length plus what later waits passed down to it. The cause keeps its `own` share. The rest
// becomes a claim on the cause's earlier waits, which pay it in proportion to their length when the sweep reaches
// them. So all costs together equal all waiting.

import { waitKinds } from '../model/matches.ts';
import { addToBins, type TimeBins } from '../profile/coverage.ts';
import type { Records } from '../store/spill.ts';
import { placeShift, WaitField, WaitFlag, WaitKind, WaitSize, WaitTime } from '../waits/wait-record.ts';

/**
 * By rank: the stretches in which someone stood waiting for that rank's own work. Their sum is what the rank cost the
 * job's elapsed time, and their number and sizes tell a habit from an accident.
 */
export interface Episodes {
  totalNs: Float64Array;
  squares: Float64Array;
  count: Float64Array;
  /** Separate delays inside a longer episode, as when other ranks sit in MPI_Finalize through all of them. */
  covered: Float64Array;
  longestNs: Float64Array;
  longestEndNs: Float64Array;
  /** Where the others waited most, if one place has most of it. */
  place: Int32Array;
}

export interface RootCauses {
  waitNs: Float64Array;
  /** In calls whose partners are not in the traces. */
  unseenNs: Float64Array;
  causedNs: Float64Array;
  criticalNs: Float64Array;
  episodes: Episodes;
  byKindNs: Float64Array;
  byPlaceNs: Float64Array;
  unblamedNs: number;
  /** Rows of ranks by bins of time. */
  heatNs: Float64Array;
}

export interface SweepPlan {
  ranks: number;
  places: number;
  timeBins: TimeBins;
  ranksPerRow: number;
  /** Where the critical path ends. */
  lastRank: number;
  endNs: number;
}

export type OnSegment = (rank: number, startNs: number, endNs: number, onGpu: boolean) => void;

export class RootCauseSweep {
  private readonly result: RootCauses;
  /** By rank: since when, and at what rate, its waits pay; pair after pair. */
  private readonly claims: number[][];
  private readonly claimsUsed: Int32Array;
  private readonly earliestStart: Float64Array;
  private readonly episodeStart: Float64Array;
  private readonly episodeEnd: Float64Array;
  private readonly placeLeadNs: Float64Array;
  private readonly latestDelayEnd: Float64Array;
  private pathRank: number;
  private pathNs: number;
  private pathOnGpu = false;

  constructor(
    private readonly plan: SweepPlan,
    private readonly onSegment: OnSegment,
  ) {
    const byRank = (value = 0): Float64Array => new Float64Array(plan.ranks).fill(value);
    this.result = {
      waitNs: byRank(),
      unseenNs: byRank(),
      causedNs: byRank(),
      criticalNs: byRank(),
      episodes: {
        totalNs: byRank(),
        squares: byRank(),
        count: byRank(),
        covered: byRank(),
        longestNs: byRank(),
        longestEndNs: byRank(),
        place: new Int32Array(plan.ranks),
      },
      byKindNs: new Float64Array(waitKinds.length),
      byPlaceNs: new Float64Array(plan.places),
      unblamedNs: 0,
      heatNs: new Float64Array(Math.ceil(plan.ranks / plan.ranksPerRow) * plan.timeBins.bins),
    };
    this.claims = Array.from({ length: plan.ranks }, () => [0.5, 0.5]);
    this.claimsUsed = new Int32Array(plan.ranks);
    this.earliestStart = byRank(Number.POSITIVE_INFINITY);
    this.episodeStart = byRank(Number.MAX_VALUE);
    this.episodeEnd = byRank(Number.MAX_VALUE);
    this.placeLeadNs = byRank();
    this.latestDelayEnd = byRank();
    this.pathRank = plan.lastRank;
    this.pathNs = plan.endNs;
  }

  /** Visits the waits from the last to the first. Those that do not count get the rank -1; returns if any did. */
  sweep({ doubles, integers, floats }: Records, count: number): boolean {
    const { result, earliestStart, claimsUsed } = this;
    const { waitNs, causedNs, byKindNs, byPlaceNs, heatNs } = result;
    const { timeBins, ranksPerRow } = this.plan;
    const { bins, binNs } = timeBins;
    let bin = bins - 1;
    let droppedAny = false;
    for (let record = count - 1; record >= 0; record--) {
      const time = record * WaitSize.doubles;
      const field = record * WaitSize.integers;
      const rank = integers[field + WaitField.rank];
      const startNs = doubles[time + WaitTime.start];
      const endNs = doubles[time + WaitTime.end];
      if (endNs > earliestStart[rank]) {
        integers[field + WaitField.rank] = -1;
        droppedAny = true;
        continue;
      }
      earliestStart[rank] = startNs;
      const cause = integers[field + WaitField.cause];
      const flags = integers[field + WaitField.flags];
      const lengthNs = endNs - startNs;
      if ((flags & WaitFlag.kindMask) === WaitKind.unseen) {
        result.unseenNs[rank] += lengthNs;
        result.unblamedNs += this.payClaims(rank, startNs, endNs);
        integers[field + WaitField.rank] = -1;
        droppedAny = true;
        continue;
      }
      waitNs[rank] += lengthNs;
      byKindNs[flags & WaitFlag.kindMask] += lengthNs;
      byPlaceNs[flags >>> placeShift] += lengthNs;
      while (bin > 0 && endNs <= bin * binNs) bin--;
      const heatRow = ((rank / ranksPerRow) | 0) * bins;
      if (startNs >= bin * binNs) heatNs[heatRow + bin] += lengthNs;
      else addToBins(heatNs, heatRow, timeBins, startNs, endNs);

      const costNs = claimsUsed[rank] === 0 ? lengthNs : lengthNs + this.payClaims(rank, startNs, endNs);
      if (cause < 0) {
        result.unblamedNs += costNs;
        continue;
      }
      causedNs[cause] += costNs * floats[field + WaitField.own];
      const rate = costNs * floats[field + WaitField.inherited];
      if (rate > 0) this.claim(cause, doubles[time + WaitTime.since], rate);
      const gainNs = lengthNs * floats[field + WaitField.gain];
      if (gainNs > 0) this.addLateness(cause, endNs - gainNs, endNs, flags >>> placeShift);
      if (rank === this.pathRank && endNs <= this.pathNs) {
        this.endSegment(endNs);
        this.pathRank = cause;
        this.pathOnGpu = (flags & WaitFlag.causeOnGpu) !== 0;
      }
    }
    return droppedAny;
  }

  finish(startOfRank: (rank: number) => number): RootCauses {
    this.endSegment(Math.min(this.pathNs, startOfRank(this.pathRank)));
    for (let rank = 0; rank < this.plan.ranks; rank++) this.endEpisode(rank);
    return this.result;
  }

  private payClaims(rank: number, startNs: number, endNs: number): number {
    const claims = this.claims[rank];
    const used = this.claimsUsed[rank];
    let paidNs = 0;
    let kept = 0;
    for (let at = 0; at < used; at += 2) {
      const sinceNs = claims[at];
      if (sinceNs >= endNs) continue;
      paidNs += claims[at + 1] * (endNs - Math.max(startNs, sinceNs));
      if (sinceNs >= startNs) continue;
      claims[kept++] = sinceNs;
      claims[kept++] = claims[at + 1];
    }
    this.claimsUsed[rank] = kept;
    return paidNs;
  }

  private claim(rank: number, sinceNs: number, rate: number): void {
    const claims = this.claims[rank];
    const used = this.claimsUsed[rank];
    if (used > 0 && claims[used - 2] === sinceNs) {
      claims[used - 1] += rate;
    } else {
      claims[used] = sinceNs;
      claims[used + 1] = rate;
      this.claimsUsed[rank] = used + 2;
    }
  }

  private addLateness(rank: number, startNs: number, endNs: number, place: number): void {
    if (endNs < this.episodeStart[rank]) {
      this.endEpisode(rank);
      this.episodeEnd[rank] = this.latestDelayEnd[rank] = endNs;
    } else if (
      2 * (this.latestDelayEnd[rank] - endNs) > endNs - startNs &&
      100 * (endNs - startNs) > this.episodeEnd[rank] - this.episodeStart[rank]
    ) {
      this.result.episodes.covered[rank]++;
      this.latestDelayEnd[rank] = endNs;
    }
    // A running vote, in which other places wear down the leader's lead.
    const places = this.result.episodes.place;
    this.placeLeadNs[rank] += place === places[rank] ? endNs - startNs : startNs - endNs;
    if (this.placeLeadNs[rank] < 0) {
      places[rank] = place;
      this.placeLeadNs[rank] *= -1;
    }
    if (startNs < this.episodeStart[rank]) this.episodeStart[rank] = startNs;
  }

  private endEpisode(rank: number): void {
    const { episodes } = this.result;
    const lengthNs = this.episodeEnd[rank] - this.episodeStart[rank];
    if (lengthNs === 0) return;
    episodes.totalNs[rank] += lengthNs;
    episodes.squares[rank] += lengthNs * lengthNs;
    episodes.count[rank]++;
    if (lengthNs <= episodes.longestNs[rank]) return;
    episodes.longestNs[rank] = lengthNs;
    episodes.longestEndNs[rank] = this.episodeEnd[rank];
  }

  private endSegment(startNs: number): void {
    if (startNs < this.pathNs) this.onSegment(this.pathRank, startNs, this.pathNs, this.pathOnGpu);
    this.result.criticalNs[this.pathRank] += this.pathNs - startNs;
    this.pathNs = startNs;
  }
}
