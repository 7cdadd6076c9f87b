// What Slurm says of a job. Its answer is kept beside the traces, so that it is there when Slurm has forgotten.
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { maskSlurmView } from '../aggregator/commands/secrets.ts';
import {
  type Attachment,
  attachmentSuffix,
  type Job,
  type ProcessInfo,
  type SlurmView,
} from '../aggregator/commands/vocabulary.ts';
import { askWithin } from './commands.ts';
import { ranIn, showJobOf } from './records.ts';

/** A report can do without the answer. */
const ask = askWithin(4000);
const unfinished = /^(PENDING|CONFIGURING|RUNNING|SUSPENDED|COMPLETING|REQUEUED)/;

/** Null where Slurm cannot say. `folder`, if given, keeps the answer. */
export async function askSlurm(job: Job, stored: SlurmView | null, folder?: string): Promise<SlurmView | null> {
  const { info } = job.processes[0];
  const id = info.slurm?.SLURM_JOB_ID;
  if (!id || !/^\d+$/.test(id) || (stored?.state && !unfinished.test(stored.state))) return null;
  const answer = (await fromController(info)) ?? (await fromAccounting(id, info));
  const view = answer && maskSlurmView(answer);
  if (view && folder) keep(folder, id, view);
  return view;
}

async function fromController(info: ProcessInfo): Promise<SlurmView | null> {
  const components = await showJobOf(info, ask);
  if (components.length === 0) return null;
  const [{ JobName, Partition, TimeLimit, JobState }] = components;
  return {
    name: JobName ?? null,
    partition: Partition ?? null,
    node_list: components.flatMap(({ NodeList }) => NodeList ?? []).join() || null,
    time_limit: TimeLimit ?? null,
    state: JobState ?? null,
  };
}

/** `--duplicates` lists each attempt of a requeued job, and each job that has had this id. */
async function fromAccounting(id: string, info: ProcessInfo): Promise<SlurmView | null> {
  const format = '--format=JobIDRaw,Cluster,Start,End,Partition,NodeList,Timelimit,State,JobName';
  const listing = await ask(
    'sacct',
    '--jobs',
    id,
    '--allocations',
    '--duplicates',
    '--noheader',
    '--parsable2',
    format,
  );
  const rows = listing.split('\n').map((line) => line.split('|'));
  const row = rows.findLast(([rawId, cluster, start, end]) => rawId === id && ranIn(info, cluster, start, end));
  if (!row) return null;
  const [partition, node_list, time_limit, state, ...name] = row.slice(4);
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
    // Someone else's traces can still be reported, and those on a full disk.
    if (existsSync(partial)) rmSync(partial);
  }
}
