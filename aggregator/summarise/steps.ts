// The summary's steps and roles.
import { median, sum } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import type { Summary } from '../model/summary.ts';
import { judgedCells, leftEarlyNs, lengthOver, spanOver, stepsIn, sumOver } from '../model/work-table.ts';
import { splitOver } from '../profile/time-curve.ts';
import { paceOf, stepTimesIn } from '../steps/pace.ts';
import { gpuRanksOf, meanDeviceShare } from './gpu-time.ts';
import { unknownLosses } from './losses.ts';

export function analysedPart({ work: { isPart, edgesNs } }: PassResults): Summary['analysed'] {
  return isPart ? { start_ns: Math.round(edgesNs[0]), end_ns: Math.round(edgesNs[edgesNs.length - 1]) } : null;
}

export function summariseSteps({ work }: PassResults): Summary['steps'] {
  if (!work.steps) return null;
  const pace = paceOf(work);
  return {
    count: stepsIn(work, work.steps),
    median_ns: Math.round(median(stepTimesIn(work, work.steps))),
    start_ns: Math.round(work.edgesNs[work.steps.from]),
    end_ns: Math.round(work.edgesNs[work.steps.to]),
    changes: pace.slice(1).map(({ from, stepNs }, before) => ({
      step: work.stepsBefore[from] + 1,
      at_ns: Math.round(work.edgesNs[from]),
      before_ns: Math.round(pace[before].stepNs),
      after_ns: Math.round(stepNs),
    })),
  };
}

export function summariseRoles(results: PassResults): Summary['roles'] {
  const { work, roles } = results;
  const cells = judgedCells(work);
  const works = new Map(work.rows.map(({ rank, workNs }) => [rank, sumOver(workNs, cells)]));
  const useful = new Map(works);
  for (const { rank, kernelNs } of work.rows) if (kernelNs) useful.set(rank, sumOver(kernelNs, cells));
  for (const gpu of gpuRanksOf(results))
    useful.set(gpu.main.rank, meanDeviceShare(gpu) * (useful.get(gpu.main.rank) ?? 0));
  return roles.map(({ name, ranks }) => {
    const [workNs, usefulNs] = [works, useful].map(
      (byRank) => sum(ranks.map((rank) => byRank.get(rank) ?? 0)) / ranks.length,
    );
    return { name, ranks, work_ns: Math.round(workNs), busy: Math.min(1, usefulNs / (lengthOver(work, cells) || 1)) };
  });
}

/** `index` is the rank's among the traced. */
export function timeInSteps(
  { work, ranks, causes }: PassResults,
  index: number,
  hasWaits: boolean,
): Summary['ranks'][number]['in_steps'] {
  if (!work.steps && !work.isPart) return null;
  const [row, cells] = [work.rows[index], judgedCells(work)];
  const split = splitOver(ranks[index].curve, spanOver(row, cells));
  const finalizingNs = Math.round(Math.min(leftEarlyNs(work, row), ranks[index].endNs - ranks[index].workEndNs));
  return {
    wall_ns: Math.round(lengthOver(row, cells)) + finalizingNs,
    work_ns: sumOver(row.workNs, cells),
    compute_ns: split.computeNs,
    overlapped_comm_ns: split.overlappedNs,
    exposed_comm_ns: split.exposedNs + finalizingNs,
    copy_ns: split.copyNs,
    idle_ns: split.idleNs,
    wait_ns: hasWaits ? Math.round(causes.judgedWaitNs[row.rank]) : null,
    unmeasured_ns: hasWaits ? Math.round(causes.judgedUnseenNs[row.rank]) : null,
    ...unknownLosses,
  };
}
