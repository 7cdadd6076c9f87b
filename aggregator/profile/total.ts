// One row's sums over ranks, with the spread between them.
import type { Domain } from '../../tables/records.ts';
import { entry } from '../base/numbers.ts';
import type { Activity } from './activity-sums.ts';

export interface Total extends Omit<Activity, 'api' | 'usefulNs' | 'workItems' | 'afterSite'> {
  /** Its useful part, where that is known. */
  workNs: number;
  domain: Domain | 'other';
  ranks: number;
  /** Extremes of a rank's sum. */
  leastRankNs: number;
  mostRankNs: number;
  mostRank: number;
  mostRankWorkNs: number;
  /** `recordedSite` is the call path on which a rank spent longest, and this is how long. */
  recordedSiteNs: number;
}

/** `added` is used up. */
export function addTotal(totals: Map<string, Total>, key: string, added: Total): void {
  const total = entry(totals, key, () => added);
  if (total !== added) absorb(total, added);
}

/** Mends the spread of a sum whose parts were all one rank's. */
export function ofOneRank(total: Total): Total {
  total.ranks = 1;
  total.leastRankNs = total.mostRankNs = total.totalNs;
  total.mostRankWorkNs = total.workNs;
  return total;
}

/** The two are of different ranks. */
export function absorb(total: Total, added: Total): void {
  const gapNs = added.totalNs / added.count - total.totalNs / total.count;
  total.deviations += added.deviations + (gapNs ** 2 * total.count * added.count) / (total.count + added.count);
  total.count += added.count;
  total.totalNs += added.totalNs;
  total.bytes += added.bytes;
  total.workNs += added.workNs;
  total.ranks += added.ranks;
  total.minNs = Math.min(total.minNs, added.minNs);
  total.maxNs = Math.max(total.maxNs, added.maxNs);
  total.leastRankNs = Math.min(total.leastRankNs, added.leastRankNs);
  if (added.mostRankNs > total.mostRankNs) [total.mostRankNs, total.mostRank] = [added.mostRankNs, added.mostRank];
  if (added.recordedSiteNs > total.recordedSiteNs)
    [total.recordedSite, total.recordedSiteNs] = [added.recordedSite, added.recordedSiteNs];
  total.mostRankWorkNs = Math.max(total.mostRankWorkNs, added.mostRankWorkNs);
}
