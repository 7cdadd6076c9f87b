// Work that is spread unevenly, with no few ranks to name.

import { largest, median } from '../../base/numbers.ts';
import { formatDuration, formatPercent } from '../../base/units.ts';
import { nameRanks } from '../../model/rank-list.ts';
import { ranksMissingCalls } from '../../model/unseen.ts';
import { elapsedNs, usefulNs } from '../../profile/profile.ts';
import type { Finder, Found } from '../evidence.ts';
import { explainsLostTime, leastFaultlessNs, type Timing } from '../timing.ts';

export const imbalance: Finder = ({ merge: { job, summary }, timing }, earlier) => {
  if (!timing || earlier.some(explainsLostTime)) return [];
  if (timing.muchWaiting) return [unevenWaiting(timing, timing.muchWaiting)];
  // A rank that hangs, or whose calls were lost, only seems to be working.
  const isWhole = summary.ranks.every(({ complete }) => complete) && ranksMissingCalls(job).length === 0;
  return isWhole && (summary.waiting || summary.efficiency) ? unevenWork(timing) : [];
};

function unevenWaiting(
  { results, workNs }: Timing,
  { byRankNs, meanNs, leastNs }: NonNullable<Timing['muchWaiting']>,
): Found {
  const usualNs = Math.max(meanNs, median(byRankNs) * 0.9);
  const idle = results.ranks.filter((_, index) => byRankNs[index] > usualNs).map(({ rank }) => rank);
  const text =
    `Ranks wait for each other ${formatPercent(meanNs / workNs)} of the time because the work is uneven, though no few ranks stand out: ` +
    `${nameRanks(idle)} waited most. Spreading it evenly would save up to ${formatDuration(meanNs - leastNs)}.`;
  return { ranks: [], cost_ns: Math.round(meanNs - leastNs), text };
}

/** Where waiting was not seen, the ranks' time outside communication can still show it. */
function unevenWork({ results: { ranks } }: Timing): Found[] {
  const useful = ranks.map(usefulNs);
  const [mostNs, usualNs] = [largest(useful), median(useful)];
  if (mostNs - usualNs < leastFaultlessNs(largest(ranks.map(elapsedNs)))) return [];
  const text =
    `Rank ${ranks[useful.indexOf(mostNs)].rank} works for ${formatDuration(mostNs)} outside communication, against a median of ` +
    `${formatDuration(usualNs)}, but the traces do not show who waited for whom. Check how the work is divided among the ranks.`;
  return [{ ranks: [], cost_ns: Math.round(mostNs - usualNs), text }];
}
