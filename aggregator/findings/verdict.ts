// The sentences that the summary opens with.

import { findingTable, kindsAbout } from '../../tables/findings.ts';
import { sum } from '../base/numbers.ts';
import { formatDuration, formatPercent } from '../base/units.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { Finding, Summary } from '../model/summary.ts';
import { ranksMissingCalls } from '../model/unseen.ts';
import { blindSpotsOf } from '../summarise/notes.ts';
import { allClear } from './all-clear.ts';
import { unexplainedLoss } from './unexplained.ts';

/** Findings that cost less of the job do not lead, where a large loss has no finding. */
const slightShare = 0.05;

export function verdictOf(results: PassResults, summary: Summary): Pick<Summary, 'verdict' | 'all_clear'> {
  const finding = leadingFinding(summary);
  const unexplained = unexplainedLoss(results, summary);
  const obstacle = whyNoVerdict(results);
  if (finding) {
    const isOutweighed = unexplained && !obstacle && isSlight(finding, summary, unexplained.share);
    return { verdict: isOutweighed ? `${unexplained.text} Also: ${finding.text}` : finding.text, all_clear: false };
  }
  const memory = summary.findings.find(({ kind }) => kind === 'memory_growth');
  if (memory) return { verdict: memory.text + following(obstacle ? undefined : unexplained?.text), all_clear: false };
  if (obstacle) return { verdict: `There is no verdict on time: ${obstacle}.`, all_clear: false };
  const unseen = whatIsUnseen(results, summary);
  if (unseen) {
    return {
      verdict: `No cause of lost time was found, but ${unseen}.${following(unexplained?.text)}`,
      all_clear: false,
    };
  }
  const opening = unexplained?.text ?? allClear(summary, results.plan.settings);
  return {
    verdict: opening + following(waitingOutside(summary)) + following(leastBusy(summary)),
    all_clear: !unexplained && summary.findings.length === 0,
  };
}

const following = (sentence?: string): string => (sentence ? ` ${sentence}` : '');

function leadingFinding({ findings, ranks, missing_ranks }: Summary): Finding | undefined {
  const decisive = kindsAbout('failure')
    .flatMap((wanted) => findings.filter(({ kind }) => kind === wanted))
    .at(0);
  const incomplete = findings.find(({ kind }) => findingTable[kind].about === 'traces');
  const timing = findings.find(({ kind }) => findingTable[kind].about === 'time');
  // A stray file that cannot be read takes nothing from a job whose ranks are all there.
  const isWhole = missing_ranks.length === 0 && ranks.every(({ complete }) => complete);
  const outOfMemory = findings.find(({ evidence }) => evidence?.memory === 'killed');
  return outOfMemory ?? decisive ?? (isWhole ? (timing ?? incomplete) : (incomplete ?? timing));
}

/** Beside a loss that takes `lostShare` of the time. */
function isSlight({ kind }: Finding, { findings, steps, time }: Summary, lostShare: number): boolean {
  const priced = findings.filter((one) => findingTable[one.kind].about === 'time');
  if (findingTable[kind].about !== 'time' || priced.some(({ cost_ns }) => cost_ns === null)) return false;
  const share =
    sum(priced.map(({ cost_ns }) => cost_ns ?? 0)) / (steps ? steps.end_ns - steps.start_ns : time.elapsed_ns);
  return share < Math.min(slightShare, lostShare / 5);
}

function whyNoVerdict({ matchedAll, plan: { job } }: PassResults): string | undefined {
  if (!matchedAll) return 'the merge ran out of scratch disk before it had measured the waiting';
  if (!job.processes[0].info.recordsDurations) {
    return "a flight recorder's dumps tell only of hangs and mismatches, and these name no rank";
  }
  if (job.processes.some(({ info }) => info.serialised)) {
    return 'counter collection ran the kernels one at a time. Profile without counters for one';
  }
  const unseen = ranksMissingCalls(job);
  return unseen.length > 0 ? `not all calls of ${nameRanks(unseen)} could be recorded` : undefined;
}

function whatIsUnseen(results: PassResults, summary: Summary): string | undefined {
  if (summary.job.size === 1) return undefined;
  if (!summary.waiting) {
    const compared =
      summary.detail?.whole_run && summary.steps ? "only the ranks' own work and the pace were checked: " : '';
    return `${compared}waiting between ranks was not measured`;
  }
  const spots = blindSpotsOf(results, summary);
  return spots.length > 0 ? `${spots.join(' and ')}, where waiting is not measured` : undefined;
}

function waitingOutside({ ranks, job, steps, analysed, detail }: Summary): string | undefined {
  if (!steps || analysed || (detail && !detail.whole_run)) return undefined;
  const meanNs = sum(ranks.map(({ wait_ns, in_steps }) => (wait_ns ?? 0) - (in_steps?.wait_ns ?? 0))) / ranks.length;
  if (meanNs < 0.05 * job.wall_ns) return undefined;
  return `Outside the steps the ranks wait ${formatDuration(meanNs)} each, ${formatPercent(meanNs / job.wall_ns)} of the job.`;
}

function leastBusy({ roles }: Summary): string | undefined {
  if (roles.length < 2) return undefined;
  const [least, most] = [
    roles.reduce((a, b) => (b.busy < a.busy ? b : a)),
    roles.reduce((a, b) => (b.busy > a.busy ? b : a)),
  ];
  if (most.busy - least.busy < 0.05) return undefined;
  return `Role "${least.name}" (${nameRanks(least.ranks)}) is busy ${formatPercent(least.busy)} of that time, and "${most.name}" ${formatPercent(most.busy)}.`;
}
