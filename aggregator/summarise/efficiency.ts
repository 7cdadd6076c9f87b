// POP's efficiencies, and TALP's for GPUs. With U the useful time of a rank or a GPU, M the time that a GPU spends moving
// data beside it, and T the elapsed time: load balance is mean(U) / max(U), and parallel efficiency mean(U) / T.
// Communication efficiency is max(U) / T, which on GPUs is split into max(U) / max(U + M) and orchestration, max(U + M) / T.
// Without a GPU, U is all of a rank's own time, since a rank that sleeps or writes is as late as one that computes.
// A last factor, `running`, then takes out of the parallel efficiency what of that was no work.

import { largest, sum } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { judgedRanks } from '../model/judged-time.ts';
import type { Summary } from '../model/summary.ts';
import { rankShares } from '../model/time-shares.ts';
import { ranksMissingCalls } from '../model/unseen.ts';
import { judgedCells, recordedOver, spanOver, sumOver } from '../model/work-table.ts';
import { elapsedNs, usefulNs } from '../profile/profile.ts';
import { splitOver } from '../profile/time-curve.ts';
import type { Total } from '../profile/total.ts';
import { longestFirst } from '../profile/totals.ts';
import { type GpuRank, gpuRanksOf, meanDeviceShare, sharedShare } from './gpu-time.ts';

const mostRanges = 100;

/** A rank without a GPU, or one GPU. */
interface Worker {
  usefulNs: number;
  /** With its exposed communication and copies. */
  occupiedNs: number;
}

export function summariseEfficiency(results: PassResults): Summary['efficiency'] {
  const { plan, ranks, totals, work } = results;
  if (ranksMissingCalls(plan.job).length > 0) return null;
  const cells = judgedCells(work);
  // Past the detail there are no steps, but the totals still tell the whole job's.
  const isWhole =
    !work.isPart && (!work.steps || (!plan.thinning && ranks.some(({ summedFromNs }) => summedFromNs !== null)));
  const spanNs = largest(isWhole ? ranks.map(elapsedNs) : work.rows.map((row) => recordedOver(row, cells)));
  const gpuRanks = new Map(gpuRanksOf(results).map((one) => [one.index, one]));
  const hasGpus = ranks.some(({ split }) => split.idleNs !== null);
  const shared = new Map<GpuRank[], Worker>();
  const workers = ranks.flatMap((rank, index): Worker[] => {
    const row = work.rows[index];
    const split = isWhole ? rank.split : splitOver(rank.curve, spanOver(row, cells));
    const exposedNs = isWhole ? rank.workCommunicationNs : split.exposedNs;
    if (rank.split.idleNs === null) {
      const ownNs = isWhole ? usefulNs(rank) : sumOver(row.workNs, cells);
      return [{ usefulNs: ownNs, occupiedNs: ownNs + exposedNs }];
    }
    const kernelsNs = split.idleNs === null ? 0 : split.computeNs + (split.overlappedNs ?? 0);
    const own = { usefulNs: kernelsNs, occupiedNs: kernelsNs + exposedNs + (split.copyNs ?? 0) };
    const gpu = gpuRanks.get(index);
    if (!gpu || gpu.devices.length > 1) return gpu ? byDevice(own, gpu) : [own];
    const known = shared.get(gpu.sharers);
    if (!known) shared.set(gpu.sharers, own);
    else for (const field of ['usefulNs', 'occupiedNs'] as const) known[field] += own[field];
    return known ? [] : [own];
  });
  for (const [sharers, worker] of shared) {
    const share = sharedShare(sharers);
    for (const field of ['usefulNs', 'occupiedNs'] as const) worker[field] *= share;
  }
  const useful = workers.map((worker) => Math.min(spanNs, worker.usefulNs));
  const mostNs = largest(useful);
  if (!(mostNs > 0) || (!hasGpus && ranks.every(({ split }) => split.exposedNs === 0))) return null;
  // A range's useful time is that in which any of a rank's GPUs computes.
  const share = gpuRanks.size > 0 ? sum(Array.from(gpuRanks.values(), meanDeviceShare)) / gpuRanks.size : 1;
  const ranges = longestFirst([...totals.ranges].map((key) => totals.calls.get(key) as Total))
    .filter(({ mostRankWorkNs }) => mostRankWorkNs > 0)
    .slice(0, mostRanges)
    .map((range) => ({
      name: range.name,
      ...pop((share * range.workNs) / range.ranks, range.mostRankWorkNs, range.mostRankNs),
    }));
  const whole = { ...pop(sum(useful) / useful.length, mostNs, spanNs), orchestration: null, running: 1, ranges };
  if (!hasGpus) return whole;
  const occupiedNs = Math.min(spanNs, largest(workers.map((worker) => worker.occupiedNs)));
  return { ...whole, communication: mostNs / occupiedNs, orchestration: occupiedNs / spanNs };
}

/** To be called once the ranks' losses are known. */
export function withHostLosses(summary: Summary): Summary['efficiency'] {
  const { efficiency } = summary;
  if (!efficiency) return null;
  const { judged } = rankShares(summary);
  const lostNs = judgedRanks(summary).map(({ compute_ns, idle_ns, copy_ns }, index) =>
    (idle_ns ?? copy_ns) === null ? (compute_ns ?? 0) - judged[index].unrecorded - judged[index].compute : 0,
  );
  const usefulNs = sum(judged.map(({ compute, overlapped }) => compute + overlapped));
  const running = sum(lostNs) > 0 ? usefulNs / (usefulNs + sum(lostNs)) : 1;
  return { ...efficiency, parallel: running * efficiency.parallel, running };
}

/** `all` is the time in which any of the rank's GPUs was at work. */
function byDevice(all: Worker, { use, devices }: GpuRank): Worker[] {
  const scale = all.usefulNs / use.computeNs || 0;
  return devices.map(({ computeNs, busyNs }) => ({
    usefulNs: scale * computeNs,
    occupiedNs: Math.max(scale * computeNs, all.occupiedNs - scale * (use.busyNs - busyNs)),
  }));
}

function pop(meanNs: number, mostNs: number, spanNs: number) {
  return { parallel: meanNs / spanNs, load_balance: meanNs / mostNs, communication: mostNs / spanNs };
}
