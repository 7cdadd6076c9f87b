// The job that stands by to write a batch job's report, in case that one runs out of time or is cancelled. It asks for
// no more than its partition can give, and inherits nothing but what admitted the first job.
import { readlinkSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { InputError, installed, quote, UsageError } from '../aggregator/commands/vocabulary.ts';
import { ask, plainly, runProgram } from './commands.ts';
import { type Fields, minutesOf, show, showJob } from './records.ts';

const jobName = 'rocprof-hpc-merge';
const mostCpus = 8;
/** And one more for each node of the job. */
const leastWantedMinutes = 30;
/** After this long in the queue, Slurm drops it. */
const queueMinutes = 7 * 24 * 60;
/** The job's nodes stand idle meanwhile. */
const patienceMs = 15_000;

export async function standBy(traces: string, otherPartition?: string): Promise<void> {
  const dependency = thisJobsEnd();
  // A requeued job has not ended, so what stood by for an earlier attempt still does.
  if (process.env.SLURM_RESTART_COUNT && (await standingBy()).length > 0) return;
  const [job = {}] = await showJob(process.env.SLURM_JOB_ID ?? '');
  const common = [
    ...flags({ 'job-name': jobName, dependency, export: 'ALL', 'open-mode': 'append' }),
    ...flags({ output: logBehind(1) ?? 'slurm-%j.out', error: logBehind(2) }),
    ...flags({ account: process.env.SLURM_JOB_ACCOUNT, wckey: job.WCKey?.startsWith('*') ? undefined : job.WCKey }),
  ];
  const input = `#!/bin/bash\nexec ${[installed('bin/rocprof-hpc'), 'report', resolve(traces)].map(quote).join(' ')}\n`;
  let complaint = '';
  for (const request of await requests(job, otherPartition)) {
    const outcome = await runProgram('sbatch', [...common, ...request], { ...plainly(), input, timeout: patienceMs });
    if (outcome.exitCode === 0) return;
    complaint = outcome.complaint;
    if (outcome.exitCode === undefined) break;
  }
  throw new InputError(
    `no job stands by to write the report (${complaint}), so this one must write it in its own time`,
  );
}

export async function standDown(): Promise<void> {
  const jobs = await standingBy();
  if (jobs.length > 0) await ask('scancel', ...jobs);
}

function thisJobsEnd(): string {
  const { SLURM_JOB_ID, SLURM_ARRAY_JOB_ID, SLURM_ARRAY_TASK_ID } = process.env;
  if (!SLURM_JOB_ID) throw new UsageError("this is for a batch script; outside a job, run 'rocprof-hpc report'");
  return `afterany:${SLURM_ARRAY_TASK_ID ? `${SLURM_ARRAY_JOB_ID}_${SLURM_ARRAY_TASK_ID}` : SLURM_JOB_ID}`;
}

async function standingBy(): Promise<string[]> {
  const awaited = `${thisJobsEnd()}(`;
  const own = [`--user=${process.getuid?.()}`, `--name=${jobName}`, '--states=PENDING'];
  const listing = await ask('squeue', '--all', '--noheader', ...own, '--format=%A %E');
  return listing
    .split('\n')
    .map((line) => line.split(' '))
    .flatMap(([id, dependency]) => (dependency?.startsWith(awaited) ? id : []));
}

/** A small request, and then for sites that refuse it, one that is more like the job's own. */
async function requests(job: Fields, otherPartition: string | undefined): Promise<string[][]> {
  const name = otherPartition || process.env.SLURM_JOB_PARTITION;
  const isSame = name === process.env.SLURM_JOB_PARTITION;
  const [partition = {}] = name ? await show('partition', name) : [];
  const jobMinutes = minutesOf(job.TimeLimit);
  const wantedMinutes = leastWantedMinutes + (Number(job.NumNodes) || 0);
  // A QOS or an account may set a limit that we cannot see, but the job's own is within it.
  const time = Math.min(wantedMinutes, minutesOf(partition.MaxTime), isSame ? jobMinutes : wantedMinutes);
  const nodes = Number(partition.MinNodes) || 1;
  const cpuLimits = [job.NumCPUs, partition.MaxCPUsPerNode, Number(partition.TotalCPUs) / Number(partition.TotalNodes)];
  const cpus = partition.TotalCPUs ? Math.min(mostCpus, ...cpuLimits.map(Number).filter(Boolean)) : 1;
  const deadline = Number.isFinite(jobMinutes) ? `now+${jobMinutes + queueMinutes}minutes` : undefined;
  const common = flags({ partition: name, nodes, 'ntasks-per-node': 1, time, deadline });
  const small = [...common, `--cpus-per-task=${Math.floor(cpus)}`];
  if (!isSame) return [small, [...common, ...flags({ qos: job.QOS })]];

  const admitted = flags({
    qos: job.QOS,
    // A constraint with counts needs more nodes.
    constraint: job.Features?.includes('*') ? undefined : job.Features,
    reservation: (await outlasts(job, time)) || partition.ReqResv === 'YES' ? job.Reservation : undefined,
  });
  const share = flags({
    'cpus-per-task': process.env.SLURM_CPUS_ON_NODE,
    'gpus-per-node': /gpu:([\w.-]+:\d+)/.exec(job.TresPerNode ?? '')?.[1] ?? process.env.SLURM_GPUS_ON_NODE,
  });
  return [
    [...small, ...admitted],
    [...common, ...admitted, ...share],
  ];
}

/** Whether the job's reservation lasts so much longer than the job. One that ends first leaves its jobs held for ever. */
async function outlasts({ Reservation, EndTime }: Fields, minutes: number): Promise<boolean> {
  const [reservation] = Reservation ? await show('reservation', Reservation) : [];
  return Number(reservation?.EndTime) > Number(EndTime) + 2 * minutes * 60;
}

/** The file that one of our streams goes to, as a pattern for sbatch, in which a backslash turns off every `%`. */
function logBehind(descriptor: number): string | undefined {
  const link = `/proc/self/fd/${descriptor}`;
  const path = readlinkSync(link);
  if (!statSync(link).isFile() && path !== '/dev/null') return undefined;
  return path.replace(path.includes('\\') ? /\\/g : /%/g, '$&$&');
}

function flags(values: Record<string, string | number | undefined>): string[] {
  return Object.entries(values).flatMap(([name, value]) => (value ? `--${name}=${value}` : []));
}
