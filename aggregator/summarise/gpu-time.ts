// Where the time of ranks with GPUs goes. Only kernels that compute are useful, and each of a rank's GPUs counts alike.
import { groupBy } from '../base/lists.ts';
import { largest, sum } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { type DeviceUse, type GpuUse, type IdleReason, idleReasons } from '../model/gpu-use.ts';
import { unionShareOf } from '../model/instants.ts';
import type { TracedProcess } from '../model/job.ts';
import { nsAfterGpuStopped } from '../model/unseen.ts';
import { judgedCells, spanOver, sumOver } from '../model/work-table.ts';
import { splitOver } from '../profile/time-curve.ts';

export interface GpuRank {
  /** Among the traced. */
  index: number;
  main: TracedProcess;
  use: GpuUse;
  /** Without those on which it only strays, and which another rank works on. */
  devices: DeviceUse[];
  /** The ranks on its GPU, itself among them. */
  sharers: GpuRank[];
  /** In which its kernels were not recorded, though not on request. */
  blindNs: number;
}

/** With the exposed communication, these add up to the rank's time. */
export interface GpuTime {
  usefulNs: number;
  /** `otherGpus`: some of its GPUs compute, and these do not. `end`: after the steps, or the last kernel. */
  idleNs: Record<IdleReason | 'otherGpus' | 'end', number>;
  /** Paused, or without records of kernels. */
  unseenNs: number;
}

/** Of what the GPU's busiest rank computes on it. */
const mostStrayShare = 0.05;

export function gpuRanksOf({ plan, streams }: PassResults): GpuRank[] {
  const mains = plan.job.processes.filter(({ main }) => main);
  const all = mains.flatMap((main, index): GpuRank[] => {
    const use = streams?.use.get(main.rank);
    const { gpu_gap_ns = 0, unseen_waits_ns = 0 } = main.info;
    const blindNs = Math.max(unseen_waits_ns, gpu_gap_ns + nsAfterGpuStopped(main));
    return use ? [{ index, main, use, devices: use.devices, sharers: [], blindNs }] : [];
  });
  // Ranks may each call their own GPU number 0, so only its address tells that it is the same.
  const placeOf = ({ main }: GpuRank, { agent }: DeviceUse): string =>
    `${main.node} ${main.info.agents?.find(({ id }) => id === agent)?.pci ?? `${main.rank} ${agent}`}`;
  const users = all.flatMap((rank) => rank.devices.map((device) => ({ rank, device })));
  for (const onOne of groupBy(users, ({ rank, device }) => placeOf(rank, device)).values()) {
    const leastNs = mostStrayShare * largest(onOne.map(({ device }) => device.computeNs));
    const strays = onOne.filter(({ rank, device }) => device.computeNs < leastNs && rank.devices.length > 1);
    for (const { rank, device } of strays) rank.devices = rank.devices.filter((one) => one !== device);
    const sharers = onOne.filter((one) => !strays.includes(one)).map(({ rank }) => rank);
    for (const rank of sharers) if (sharers.length > rank.sharers.length) rank.sharers = sharers;
  }
  return all;
}

/** What the sum of their times in kernels must be multiplied by to give their GPU's. */
export const sharedShare = (sharers: GpuRank[]): number => unionShareOf(sharers.map(({ use }) => use.instants));

/** Of the time in which any of its GPUs computes, the share in which its mean GPU does. */
export const meanDeviceShare = ({ use, devices }: GpuRank): number =>
  use.computeNs > 0 ? sum(devices.map(({ computeNs }) => computeNs)) / devices.length / use.computeNs : 1;

/** Goes as `results.ranks`, and is null for a rank on which no kernel computed. */
export function gpuTimeOf(results: PassResults, over: 'job' | 'judged'): (GpuTime | null)[] {
  const { ranks, work } = results;
  const known = new Map(gpuRanksOf(results).map((one) => [one.index, one]));
  const cells = judgedCells(work);
  return ranks.map(({ split: whole, curve, pausedNs, workEndNs }, index) => {
    const [row, gpu] = [work.rows[index], known.get(index)];
    const span = spanOver(row, cells);
    const { computeNs, overlappedNs, copyNs, idleNs } = over === 'job' ? whole : splitOver(curve, span);
    if (idleNs === null) return null;
    const kernelsNs = computeNs + (overlappedNs ?? 0);
    const usefulNs = kernelsNs * (gpu ? meanDeviceShare(gpu) : 1);

    let leftNs = idleNs + (copyNs ?? 0);
    const take = (ns: number): number => {
      const takenNs = Math.max(0, Math.min(leftNs, ns));
      leftNs -= takenNs;
      return takenNs;
    };
    const pausedInCellsNs = row.pausedNs ? sumOver(row.pausedNs, cells) : 0;
    const unseenNs = take((over === 'job' ? pausedNs : pausedInCellsNs) + (gpu?.blindNs ?? 0));
    const idle = { otherGpus: kernelsNs - usefulNs } as GpuTime['idleNs'];
    for (const reason of idleReasons.toReversed()) {
      const ns = gpu?.use.idle[reason].ns ?? (reason === 'host' ? leftNs : 0);
      if (reason === 'host') idle.host = take(gpu ? ns - pausedInCellsNs : ns);
      else if (reason !== 'startUp') idle[reason] = take(ns);
    }
    const untilNs = over === 'job' ? workEndNs : span.endNs;
    const after = splitOver(curve, { startNs: Math.min(untilNs, gpu?.use.span.endNs ?? untilNs), endNs: untilNs });
    idle.end = take(after.idleNs ?? after.computeNs);
    // The reasons of a thinned job are estimates, and what they leave is no start-up.
    if (results.thinning && gpu) idle.host += take(leftNs - gpu.use.idle.startUp.ns);
    idle.startUp = leftNs;
    return { usefulNs, idleNs: idle, unseenNs };
  });
}
