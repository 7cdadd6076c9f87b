// What Slurm says of a job. Its answer is kept beside the traces, so that it is there when Slurm has forgotten.
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Attachment, attachmentSuffix, type Job, type SlurmView } from '../aggregator/commands/vocabulary.ts';
import { runSlurm } from './commands.ts';

const patienceMs = 4000;
const unfinished = /^(PENDING|CONFIGURING|RUNNING|SUSPENDED|COMPLETING|REQUEUED)/;

/** Null where Slurm cannot say. `folder`, if given, keeps the answer. */
export async function askSlurm(job: Job, stored: SlurmView | null, folder?: string): Promise<SlurmView | null> {
  const variables = job.processes[0].info.slurm;
  const id = variables?.SLURM_JOB_ID;
  const here = process.env.SLURM_CLUSTER_NAME;
  const isOfOtherCluster = here && variables?.SLURM_CLUSTER_NAME && here !== variables.SLURM_CLUSTER_NAME;
  if (!id || !/^\d+$/.test(id) || isOfOtherCluster || (stored?.state && !unfinished.test(stored.state))) return null;
  const view = (await fromController(id)) ?? (await fromAccounting(id));
  if (view && folder) keep(folder, id, view);
  return view;
}

async function fromController(id: string): Promise<SlurmView | null> {
  const { exitCode, stdout } = await runSlurm('scontrol', ['show', 'job', id], {
    timeout: patienceMs,
    killSignal: 'SIGKILL',
  });
  // The id of an array or a heterogeneous job lists all its parts.
  const records = stdout.split(/^(?=JobId=)/m);
  const record = records.find((part) => part.startsWith(`JobId=${id} `));
  if (exitCode !== 0 || !record) return null;
  const parts = /^JobId=\d+ HetJobId=/.test(record) ? records : [record];
  const field = (name: string, of = record): string | null => {
    const value = new RegExp(`\\s${name}=(\\S+)`).exec(of.slice(of.indexOf('\n')))?.[1];
    return value && value !== '(null)' ? value : null;
  };
  return {
    name: / JobName=(.*)/.exec(record)?.[1] ?? null,
    partition: field('Partition'),
    node_list: parts.flatMap((part) => field('NodeList', part) ?? []).join() || null,
    time_limit: field('TimeLimit'),
    state: field('JobState'),
  };
}

async function fromAccounting(id: string): Promise<SlurmView | null> {
  const format = '--format=JobIDRaw,Partition,NodeList,Timelimit,State,JobName';
  const args = ['--jobs', id, '--allocations', '--noheader', '--parsable2', format];
  const { exitCode, stdout } = await runSlurm('sacct', args, { timeout: patienceMs, killSignal: 'SIGKILL' });
  const line = stdout.split('\n').findLast((one) => one.startsWith(`${id}|`));
  if (exitCode !== 0 || !line) return null;
  const [, partition, node_list, time_limit, state, ...name] = line.split('|');
  return { name: name.join('|'), partition, node_list, time_limit, state: state.split(' ')[0] };
}

function keep(folder: string, id: string, view: SlurmView): void {
  const attachment: Attachment = { slurm: { [id]: view } };
  const name = `slurm-${id}${attachmentSuffix}`;
  const partial = join(folder, `.${name}.${process.pid}`);
  try {
    writeFileSync(partial, JSON.stringify(attachment));
    renameSync(partial, join(folder, name));
  } catch {
    // Someone else's traces can still be reported.
  }
}
