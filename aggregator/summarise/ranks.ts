// The summary's rows about ranks and nodes.

import { groupBy } from '../base/lists.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { alignTime } from '../model/align-time.ts';
import type { Agent } from '../model/process-info.ts';
import type { Summary } from '../model/summary.ts';
import { droppedKernelsMislead } from '../model/unseen.ts';
import type { RankFigures } from '../profile/profile.ts';
import { spanOfCurve, splitOver } from '../profile/time-curve.ts';
import { unknownLosses } from './losses.ts';
import { summariseNics, summariseSensors } from './resources.ts';
import { timeInSteps } from './steps.ts';

/** Whether anything was matched that could have shown waiting. */
export function measuredWaiting({ messages, collectives, plan, ranks, matchedAll }: PassResults): boolean {
  if (!plan.job.processes[0].info.recordsDurations) return false;
  const lastDetailNs = plan.thinning?.windows.at(-1)?.endNs ?? plan.detailEndNs;
  if (!matchedAll || ranks.every(({ workStartNs }) => workStartNs >= lastDetailNs)) return false;
  const totals = [...collectives.rows.values()].flatMap((byOperation) => [...byOperation.values()]);
  return messages.counts.matched > 0 || totals.some(({ timed }) => timed > 0);
}

export function summariseRanks(results: PassResults): Summary['ranks'] {
  const { plan, ranks, causes } = results;
  const mains = plan.job.processes.filter(({ main }) => main);
  const damaged = new Set(plan.job.processes.filter(({ damage }) => damage.length > 0).map(({ rank }) => rank));
  const hasWaits = measuredWaiting(results);
  return ranks.map((figures, index) => {
    const { rank, split, usage } = figures;
    const { info, node } = mains[index];
    const inSteps = timeInSteps(results, index, hasWaits);
    const hidesIdling = droppedKernelsMislead(mains[index]);
    const ofWaits = (byRank: Float64Array): number | null => (hasWaits ? Math.round(byRank[rank]) : null);
    return {
      rank,
      host: plan.job.nodes[node].host,
      pid: info.pid,
      cpus: info.affinity?.cpus ?? null,
      gpus: figures.gpus,
      complete:
        info.ending?.how === 'exit' &&
        (figures.finalized || !info.ending.status) &&
        !damaged.has(rank) &&
        !info.lost_events,
      wall_ns: figures.endNs - figures.startNs,
      mpi_ns: figures.mpiNs,
      setup_ns: figures.mpiNs === null ? null : figures.setupNs,
      kernel_ns: figures.kernelNs,
      compute_ns: split.computeNs,
      overlapped_comm_ns: split.overlappedNs,
      exposed_comm_ns: split.exposedNs,
      copy_ns: split.copyNs,
      idle_ns: hidesIdling ? null : split.idleNs,
      polling_ns: figures.mpiNs === null ? null : figures.pollingNs,
      wait_ns: ofWaits(causes.waitNs),
      unmeasured_ns: hasWaits
        ? Math.round(causes.unseenNs[rank] + (plan.thinning ? 0 : pastDetailNs(figures, plan.detailEndNs)))
        : null,
      ...unknownLosses,
      idle_outside_steps_ns: null,
      caused_wait_ns: ofWaits(causes.causedNs),
      critical_path_ns: ofWaits(causes.criticalNs),
      paused_ns: figures.pausedNs,
      detail_until_ns: figures.summedFromNs,
      cpu_ns: usage.cpuNs,
      system_ns: usage.systemNs,
      run_queue_ns: usage.runQueueNs,
      peak_memory_bytes: usage.peakBytes,
      read_bytes: usage.readBytes,
      written_bytes: usage.writtenBytes,
      in_steps: inSteps && hidesIdling ? { ...inSteps, idle_ns: null } : inSteps,
    };
  });
}

/** Its communication that is only in totals, or came after another rank's detail had stopped. */
function pastDetailNs({ summedFromNs, workCommunicationNs, curve }: RankFigures, detailEndNs: number): number {
  if (summedFromNs === null && !Number.isFinite(detailEndNs)) return 0;
  return Math.max(0, workCommunicationNs - splitOver(curve, spanOfCurve(curve)).exposedNs);
}

export function summariseNodes({ plan, clocks, ranks: figures }: PassResults): Summary['nodes'] {
  const { nodes, processes, endNs } = plan.job;
  const members = nodes.map(() => ({
    ranks: [] as number[],
    agents: new Map<number, Agent>(),
    info: processes[0].info,
  }));
  for (const { node, rank, main, info } of processes) {
    const onNode = members[node];
    if (main && onNode.ranks.push(rank) === 1) onNode.info = info;
    for (const agent of info.agents ?? []) if (!onNode.agents.has(agent.id)) onNode.agents.set(agent.id, agent);
  }
  const byNode = groupBy(figures, ({ rank }) => plan.nodeOfRank[rank]);
  const correction = (node: number, ns: number): number => alignTime(clocks[node], ns) - ns;
  return nodes.map(({ host, bootNsAtZero }, node) => {
    const { ranks, agents, info } = members[node];
    const usages = byNode.get(node)?.map(({ usage }) => usage) ?? [];
    const { errorNs, method } = clocks[node];
    const isPlaced = node === 0 || errorNs !== null || info.origin.real_ns !== null;
    const offsetNs =
      Number(bootNsAtZero - nodes[0].bootNsAtZero) - correction(node, endNs / 2) + correction(0, endNs / 2);
    const gainedNs = correction(node, 0.25 * endNs) - correction(node, 0.75 * endNs);
    return {
      host,
      ranks,
      cpu_model: info.machine?.cpu_model ?? null,
      kernel: info.machine?.kernel ?? null,
      agents: [...agents.values()].sort((a, b) => a.id - b.id) as unknown as Summary['nodes'][number]['agents'],
      memory_limit_bytes: info.limits?.memory_bytes ?? null,
      gpu_sensors: summariseSensors(usages, agents, endNs),
      nics: summariseNics(usages),
      clock: {
        offset_ns: isPlaced ? Math.round(offsetNs) : null,
        error_ns: errorNs === null ? null : Math.ceil(errorNs),
        // A short job cannot tell drift from error.
        drift_ppm: errorNs === null || errorNs > 50e-6 * endNs ? null : (1e6 * gainedNs) / (0.5 * endNs),
        method,
      },
    };
  });
}
