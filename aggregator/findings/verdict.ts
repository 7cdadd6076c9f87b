// The sentence that the summary opens with.

import { findingTable, kindsAbout } from '../../tables/findings.ts';
import { sum } from '../base/numbers.ts';
import { formatDuration, formatPercent } from '../base/units.ts';
import { spanOf } from '../merge/plan.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { exposedWaitNs, judgedName, judgedRanks } from '../model/judged-time.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { Summary } from '../model/summary.ts';
import { ranksMissingCalls } from '../model/unseen.ts';
import { blindSpotsOf } from '../summarise/notes.ts';

export function verdictOf(results: PassResults, summary: Summary): string {
  const { findings, waiting, ranks, job, missing_ranks } = summary;
  const decisive = kindsAbout('failure')
    .flatMap((wanted) => findings.filter(({ kind }) => kind === wanted))
    .at(0);
  const incomplete = findings.find(({ kind }) => findingTable[kind].about === 'traces');
  const timing = findings.find(({ kind }) => findingTable[kind].about === 'time');
  // A stray file that cannot be read takes nothing from a job whose ranks are all there.
  const isWhole = missing_ranks.length === 0 && ranks.every(({ complete }) => complete);
  const finding = decisive ?? (isWhole ? (timing ?? incomplete) : (incomplete ?? timing));
  if (finding) return finding.text;
  if (!results.matchedAll)
    return 'There is no verdict on time: the merge ran out of scratch disk before it had measured the waiting.';
  if (results.plan.job.processes.some(({ info }) => info.serialised)) {
    return 'There is no verdict on time: counter collection ran the kernels one at a time. Profile without counters for one.';
  }
  const unseen = ranksMissingCalls(results.plan.job);
  if (unseen.length > 0) return `There is no verdict on time: not all calls of ${nameRanks(unseen)} could be recorded.`;
  if (job.size === 1) return 'No imbalance was found: the job has one rank.';
  if (!waiting) return 'No imbalance was found, but waiting between ranks was not measured.';
  const spots = blindSpotsOf(results, summary);
  if (spots.length > 0) return `No imbalance was found, but ${spots.join(' and ')}, where waiting is not measured.`;
  const isBlind = missing_ranks.length > 0 || waiting.unblamed_ns > sum(ranks.map((rank) => rank.wait_ns ?? 0)) / 2;
  const why = isBlind ? 'the traces do not show who caused it' : 'no rank stands out as the cause';
  const judged = judgedRanks(summary);
  const isWholeJob = judged === ranks;
  const timeOf = ({ wall_ns, paused_ns }: Summary['ranks'][number]): number =>
    isWholeJob ? Math.min(wall_ns, results.plan.detailEndNs) - paused_ns : wall_ns;
  const share = formatPercent(sum(judged.map(exposedWaitNs)) / Math.max(1, sum(judged.map(timeOf))));
  const span = isWholeJob ? spanOf(results.plan) : judgedName(summary);
  return `No imbalance was found: ranks spent ${share} of ${span} waiting for each other, and ${why}.${isWholeJob ? '' : waitingOutside(summary)}${leastBusy(summary)}`;
}

function waitingOutside({ ranks, job, analysed }: Summary): string {
  const meanNs = sum(ranks.map(({ wait_ns, in_steps }) => (wait_ns ?? 0) - (in_steps?.wait_ns ?? 0))) / ranks.length;
  if (analysed || meanNs < 0.05 * job.wall_ns) return '';
  return ` Outside the steps they wait ${formatDuration(meanNs)} each, ${formatPercent(meanNs / job.wall_ns)} of the job.`;
}

function leastBusy({ roles }: Summary): string {
  if (roles.length < 2) return '';
  const [least, most] = [
    roles.reduce((a, b) => (b.busy < a.busy ? b : a)),
    roles.reduce((a, b) => (b.busy > a.busy ? b : a)),
  ];
  if (most.busy - least.busy < 0.05) return '';
  return ` Role "${least.name}" (${nameRanks(least.ranks)}) is busy ${formatPercent(least.busy)} of that time, and "${most.name}" ${formatPercent(most.busy)}.`;
}
