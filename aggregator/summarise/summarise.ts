// From the passes' results to the summary, all but its findings.

import { addTo, largest, sum, top } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import type { Merge } from '../model/merge.ts';
import { describeSite } from '../model/names.ts';
import type { Summary } from '../model/summary.ts';
import { summariseCounters } from '../profile/counters.ts';
import { rowOf, settleRows } from '../profile/name-rows.ts';
import { summariseCalls } from '../profile/totals.ts';
import type { CallSites } from '../read/sites/call-sites.ts';
import { WaitKind } from '../waits/wait-record.ts';
import { summariseCollectives, summariseWorst } from './collectives.ts';
import { isMostlyUnsampled, summariseDetail } from './detail.ts';
import { undividedTime } from './division.ts';
import { summariseEfficiency } from './efficiency.ts';
import { functionsOnPath, summariseFunctions } from './functions.ts';
import type { Results } from './job-samples.ts';
import { notesOf } from './notes.ts';
import { measuredWaiting, summariseNodes, summariseRanks } from './ranks.ts';
import { energyOf } from './resources.ts';
import { summariseSites } from './sites.ts';
import { analysedPart, summariseRoles, summariseSteps } from './steps.ts';

const mostPathActivities = 40;
const mostInstructionsPerKernel = 20;
const hourNs = 3600e9;

export async function summarise(
  results: Results,
  sources: Pick<Merge, 'events' | 'stacks' | 'symbols' | 'locate'>,
  sites: CallSites,
  slurm: Summary['job']['slurm'],
): Promise<Summary> {
  const { plan, totals, causes } = results;
  const { job } = plan;
  settleRows(totals);
  const ranks = summariseRanks(results);
  const nodes = summariseNodes(results);
  const traced = new Set(ranks.map(({ rank }) => rank));
  const hasWaits = measuredWaiting(results);
  const summary: Summary = {
    schema: 1,
    verdict: '',
    all_clear: false,
    job: {
      ...summariseJob(results),
      slurm: slurm ?? slurmFromVariables(job.processes[0].info.slurm),
      ...hoursLost(ranks, nodes, hasWaits),
      energy_joules: energyOf(nodes),
    },
    time: undividedTime(),
    ranks,
    missing_ranks: Array.from({ length: job.size }, (_, rank) => rank).filter((rank) => !traced.has(rank)),
    analysed: analysedPart(results),
    detail: summariseDetail(results),
    steps: summariseSteps(results),
    roles: summariseRoles(results),
    nodes,
    calls: summariseCalls(totals),
    sites: await summariseSites(results, sites, hasWaits && !isMostlyUnsampled(results)),
    functions: summariseFunctions(results),
    collectives: summariseCollectives(results),
    worst_collectives: await summariseWorst(results, sources),
    messages: results.messages.counts,
    unlinked_kernels: sum(results.ranks.map((rank) => rank.unlinkedKernels)),
    replay_error: null,
    waiting: hasWaits
      ? {
          late_sender_ns: causes.byKindNs[WaitKind.late_sender],
          late_receiver_ns: causes.byKindNs[WaitKind.late_receiver],
          collective_ns: causes.byKindNs[WaitKind.collective],
          one_sided_ns: causes.byKindNs[WaitKind.one_sided],
          unended_ns: causes.byKindNs[WaitKind.unended],
          unblamed_ns: Math.round(causes.unblamedNs),
        }
      : null,
    efficiency: summariseEfficiency(results),
    critical_path: hasWaits ? await summarisePath(results, sources.locate) : null,
    counters: summariseCounters(totals.counters),
    instructions: summariseInstructions(totals.instructions),
    pc_sampling: job.processes.find(({ info }) => info.pc_sampling)?.info.pc_sampling ?? null,
    att_files: job.processes.flatMap(({ rank, info }) =>
      info.att_files?.length ? [{ rank, files: info.att_files }] : [],
    ),
    states: [],
    findings: [],
    notes: [],
    skipped_files: job.skipped.map(({ file, reason }) => ({ file, reason })),
    other_runs: job.otherRuns,
    batch: null,
  };
  summary.notes = notesOf(results, summary);
  return summary;
}

function summariseJob({
  plan,
  ranks,
}: PassResults): Omit<Summary['job'], 'slurm' | 'lost_node_hours' | 'lost_gpu_hours' | 'energy_joules'> {
  const { run, size, processes } = plan.job;
  const infos = processes.map(({ info }) => info);
  const overheads = infos.flatMap((info) => info.overhead_ns ?? []);
  const versions = (['mpi', 'rccl', 'gpu_runtime'] as const).flatMap((key) => {
    const version = infos.find((info) => info[key])?.[key]?.version;
    return version ? [[key, version]] : [];
  });
  return {
    id: run.job,
    command: run.command,
    size,
    wall_ns: largest(ranks.map((rank) => rank.endNs)) + largest(ranks.map((rank) => -rank.startNs)),
    run: run.name,
    started: run.started,
    sources: [...new Set(infos.map((info) => info.source))],
    events: sum(ranks.map((rank) => rank.events)),
    trace_bytes: sum(processes.map(({ trace }) => trace.bytes)),
    overhead_ns: overheads.length > 0 && !infos.some((info) => info.gpu_runtime) ? largest(overheads) : null,
    configuration: infos[0].configuration ?? {},
    environment: infos[0].environment ?? {},
    libraries: infos[0].libraries ?? [],
    versions: Object.fromEntries(versions),
  };
}

function slurmFromVariables(variables: Record<string, string> | undefined): Summary['job']['slurm'] {
  if (!variables) return null;
  const {
    SLURM_JOB_NAME: name = null,
    SLURM_JOB_PARTITION: partition = null,
    SLURM_JOB_NODELIST: node_list = null,
  } = variables;
  return { name, partition, node_list, time_limit: null, state: null };
}

function hoursLost(
  ranks: Summary['ranks'],
  nodes: Summary['nodes'],
  hasWaits: boolean,
): Pick<Summary['job'], 'lost_node_hours' | 'lost_gpu_hours'> {
  const ranksOnHost = new Map(nodes.map(({ host, ranks: members }) => [host, members.length]));
  const usersOfGpu = new Map<string, number>();
  const gpusOf = ({ host, gpus }: Summary['ranks'][number]): string[] => gpus.map((gpu) => `${host}\0${gpu}`);
  for (const gpu of ranks.flatMap(gpusOf)) usersOfGpu.set(gpu, (usersOfGpu.get(gpu) ?? 0) + 1);
  const hours = (share: (rank: Summary['ranks'][number]) => number): number =>
    sum(ranks.map((rank) => (rank.wait_ns ?? 0) * share(rank))) / hourNs;
  return {
    lost_node_hours: hasWaits ? hours(({ host }) => 1 / (ranksOnHost.get(host) ?? 1)) : null,
    lost_gpu_hours:
      hasWaits && usersOfGpu.size > 0
        ? hours((rank) => sum(gpusOf(rank).map((gpu) => 1 / (usersOfGpu.get(gpu) ?? 1))))
        : null,
  };
}

async function summarisePath(results: Results, locate: Merge['locate']): Promise<Summary['critical_path']> {
  const { causes, pathActivities, totals } = results;
  const byRow = new Map<string, number>();
  for (const [key, ns] of pathActivities) {
    const [kind, name] = key.split('\0');
    const isNamed = kind === 'range' || kind === 'kernel';
    addTo(byRow, isNamed ? `${kind}\0${rowOf(totals, kind === 'range' ? 'marker' : kind, name)}\0` : key, ns);
  }
  const longest = top(byRow, mostPathActivities).map(
    ([key, ns]) => [...key.split('\0'), ns] as [string, string, string, number],
  );
  const locations = await locate(longest.map(([, , site]) => site));
  return {
    length_ns: sum(causes.criticalNs),
    activities: longest.map(([kind, name, site, ns]) => ({
      kind: kind as 'kernel' | 'range' | 'call' | 'host',
      name: site ? `${name} at ${describeSite(site, locations.get(site))}` : name,
      time_ns: ns,
    })),
    functions: functionsOnPath(results, mostPathActivities),
  };
}

function summariseInstructions(samples: Map<string, number>): Summary['instructions'] {
  const shown = new Map<string, number>();
  return top(samples, samples.size).flatMap(([key, count]) => {
    const [kernel, instruction, source] = key.split('\0');
    shown.set(kernel, (shown.get(kernel) ?? 0) + 1);
    return (shown.get(kernel) as number) > mostInstructionsPerKernel
      ? []
      : [{ kernel, instruction, source, samples: count }];
  });
}
