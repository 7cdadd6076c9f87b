// POP's efficiencies. With U a rank's time outside communication and T the elapsed time, load balance is
// mean(U) / max(U), communication efficiency max(U) / T, and parallel efficiency their product.

import { largest, sum } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import type { Summary } from '../model/summary.ts';
import { ranksMissingCalls } from '../model/unseen.ts';
import { judgedCells, recordedOver, sumOver } from '../model/work-table.ts';
import { elapsedNs, usefulNs } from '../profile/profile.ts';
import type { Total } from '../profile/total.ts';
import { longestFirst } from '../profile/totals.ts';

const mostRanges = 100;

export function summariseEfficiency({ plan, ranks, totals, work }: PassResults): Summary['efficiency'] {
  if (ranksMissingCalls(plan.job).length > 0) return null;
  const cells = judgedCells(work);
  // Past the detail there are no steps, but the totals still tell the whole job's.
  const isWhole = !work.isPart && (!work.steps || ranks.some(({ summedFromNs }) => summedFromNs !== null));
  const useful = isWhole ? ranks.map(usefulNs) : work.rows.map(({ workNs }) => sumOver(workNs, cells));
  const elapsed = isWhole ? ranks.map(elapsedNs) : work.rows.map((row) => recordedOver(row, cells));
  if (!(largest(useful) > 0) || ranks.every((rank) => rank.split.exposedNs === 0)) return null;
  const ranges = longestFirst([...totals.ranges].map((key) => totals.calls.get(key) as Total))
    .filter(({ mostRankWorkNs }) => mostRankWorkNs > 0)
    .slice(0, mostRanges)
    .map((range) => ({ name: range.name, ...pop(range.workNs / range.ranks, range.mostRankWorkNs, range.mostRankNs) }));
  return { ...pop(sum(useful) / useful.length, largest(useful), largest(elapsed)), ranges };
}

function pop(meanNs: number, mostNs: number, spanNs: number): Omit<NonNullable<Summary['efficiency']>, 'ranges'> {
  return { parallel: meanNs / spanNs, load_balance: meanNs / mostNs, communication: mostNs / spanNs };
}
