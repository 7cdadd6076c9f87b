// Work that is spread unevenly, with no few ranks to name.

import { largest, median } from '../../base/numbers.ts';
import { formatDuration, formatPercent } from '../../base/units.ts';
import type { ScannedRank } from '../../merge/passes/scan.ts';
import { nameRanks } from '../../model/rank-list.ts';
import { ranksMissingCalls } from '../../model/unseen.ts';
import { elapsedNs, usefulNs } from '../../profile/profile.ts';
import type { Results } from '../../summarise/job-samples.ts';
import type { Finder, Found } from '../evidence.ts';
import { explainFunctions } from '../explain-functions.ts';
import { explainsLostTime, leastFaultlessNs, somePeers, type Timing } from '../timing.ts';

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
  const idle = results.ranks.filter((_, index) => byRankNs[index] > usualNs);
  const { said, ...named } = byFunction(results, results.ranks[byRankNs.indexOf(leastNs)], idle, meanNs - leastNs);
  const text =
    `Ranks wait for each other ${formatPercent(meanNs / workNs)} of the time because the work is uneven, though no few ranks stand out: ` +
    `${nameRanks(idle.map(({ rank }) => rank))} waited most.${said} Spreading it evenly would save up to ${formatDuration(meanNs - leastNs)}.`;
  return { ranks: [], cost_ns: Math.round(meanNs - leastNs), text, ...named };
}

/** Where waiting was not seen, the ranks' time outside communication can still show it. */
function unevenWork({ results }: Timing): Found[] {
  const { ranks } = results;
  const useful = ranks.map(usefulNs);
  const [mostNs, usualNs] = [largest(useful), median(useful)];
  if (mostNs - usualNs < leastFaultlessNs(largest(ranks.map(elapsedNs)))) return [];
  const busiest = ranks[useful.indexOf(mostNs)];
  const { said, ...named } = byFunction(results, busiest, ranks, mostNs - usualNs);
  const text =
    `Rank ${busiest.rank} works for ${formatDuration(mostNs)} outside communication, against a median of ` +
    `${formatDuration(usualNs)}, but the traces do not show who waited for whom.${said} Check how the work is divided among the ranks.`;
  return [{ ranks: [], cost_ns: Math.round(mostNs - usualNs), text, ...named }];
}

/** A sentence on where the busiest rank differs from these others, if the samples can tell. */
function byFunction(
  results: Results,
  busiest: ScannedRank,
  others: ScannedRank[],
  costNs: number,
): { said: string; functions?: string[] } {
  const found = explainFunctions(results, busiest, somePeers(others.filter((rank) => rank !== busiest)), costNs);
  if (typeof found === 'string') return { said: '' };
  return { said: ` Rank ${busiest.rank} ${found.clause}.`, functions: found.functions };
}
