// What `scontrol show` says of jobs, partitions and reservations.
import type { ProcessInfo } from '../aggregator/commands/vocabulary.ts';
import { type Ask, ask } from './commands.ts';

/** By Slurm's own keys. What is unset is left out. */
export type Fields = Partial<Record<string, string>>;

/** How far a node's clock may be from the controller's, which counts in whole seconds. */
const clockSlackSeconds = 2;

export async function show(kind: 'job' | 'partition' | 'reservation', name: string, asking = ask): Promise<Fields[]> {
  const text = await asking('scontrol', 'show', kind, name);
  return text.split(/^(?=(?:JobId|PartitionName|ReservationName)=)/m).map(fieldsOf);
}

function fieldsOf(record: string): Fields {
  // A job's name is the rest of its line, and may look like more fields.
  const name = / JobName=(.*)/.exec(record);
  const pairs = [...record.replace(/ JobName=.*/, '').matchAll(/(?<!\S)([\w/:]+)=(\S+)/g)];
  const set = pairs.toReversed().flatMap(([, key, value]) => (value === '(null)' ? [] : [[key, value]]));
  return { ...Object.fromEntries(set), ...(name && { JobName: name[1] }) };
}

/** The job, or all the components of a heterogeneous one, the leader first. None if Slurm cannot say. */
export async function showJob(id: string, asking = ask): Promise<Fields[]> {
  if (!/^\d+$/.test(id)) return [];
  // The id of an array lists all its tasks.
  const records = await show('job', id, asking);
  const own = records.find(({ JobId }) => JobId === id);
  if (!own?.HetJobId) return own ? [own] : [];
  return own.HetJobId === id ? records : showJob(own.HetJobId, asking);
}

/** As `showJob`, for the job that a process ran in. Ids repeat, on other clusters and in time, so one is not enough. */
export async function showJobOf(info: ProcessInfo, asking = ask): Promise<Fields[]> {
  const [components, cluster] = await Promise.all([
    showJob(info.slurm?.SLURM_JOB_ID ?? '', asking),
    clusterName(asking),
  ]);
  const [job] = components;
  return job && ranIn(info, cluster, job.StartTime, job.EndTime) ? components : [];
}

/** Whether the process can be of a job with this cluster and these dates. Its end may be unknown. */
export function ranIn({ slurm, origin }: ProcessInfo, cluster?: string, start?: string, end?: string): boolean {
  if (cluster && slurm?.SLURM_CLUSTER_NAME && cluster !== slurm.SLURM_CLUSTER_NAME) return false;
  const started = Number(origin.real_ns) / 1e9;
  return started >= Number(start) - clockSlackSeconds && !(started > Number(end) + clockSlackSeconds);
}

async function clusterName(asking: Ask): Promise<string | undefined> {
  return /^ClusterName\s*= (\S+)/m.exec(await asking('scontrol', 'show', 'config'))?.[1];
}

/** From a limit such as `1-12:00:00` or `5:00`. Infinite where there is none. */
export function minutesOf(limit = ''): number {
  const [, days = 0, hours = 0, minutes] = /^(?:(\d+)-)?(?:(\d+):)?(\d+):\d+$/.exec(limit) ?? [];
  return minutes === undefined ? Number.POSITIVE_INFINITY : (Number(days) * 24 + Number(hours)) * 60 + Number(minutes);
}
