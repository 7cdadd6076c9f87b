// The nodes behind the hosts that traces name, and the way to them inside a running job.
import { ask } from './commands.ts';
import { type Fields, minutesOf } from './records.ts';

export interface Node {
  /** Slurm's name for it, which need not be the host's. */
  name: string;
  /** As sinfo says it, such as `idle` or `down*`. Empty at a site that keeps its nodes private. */
  state: string;
  /** Those that are up, the default first. */
  partitions: { name: string; mostMinutes: number }[];
}

/** A running job, or one component of a heterogeneous one. */
export interface Component {
  job: string;
  nodes: Set<string>;
  /** What makes srun start a step in it. */
  flags: string[];
}

/** One for each host, in their order. */
export async function findNodes(hosts: string[]): Promise<Node[]> {
  const byName = new Map<string, Node>();
  const byHost = new Map<string, Node>();
  const listing = await ask('sinfo', '--all', '--Node', '--noheader', '--format=%N %n %T %P %a %l');
  for (const line of listing.split('\n').filter(Boolean)) {
    const [name, host, state, partition, availability, limit] = line.split(' ');
    const node = byName.get(name) ?? { name, state, partitions: [] };
    byName.set(name, node);
    byHost.set(shortName(host), node);
    const entry = { name: partition.replace(/\*$/, ''), mostMinutes: minutesOf(limit) };
    if (availability === 'up') node.partitions[partition.endsWith('*') ? 'unshift' : 'push'](entry);
  }
  return hosts.map((host) => {
    const name = shortName(host);
    return byName.get(host) ?? byHost.get(name) ?? byName.get(name) ?? { name, state: '', partitions: [] };
  });
}

export const shortName = (host: string): string => host.split('.')[0];

/** From a list such as `c[01-04],d7`. */
export async function expandNodeList(list: string): Promise<string[]> {
  if (!list.includes('[') && !list.includes('/')) return list.split(',');
  return (await ask('scontrol', 'show', 'hostnames', list)).split('\n').filter(Boolean);
}

/** Those of a job's records that can take a step. srun knows a heterogeneous job only by its leader's id. */
export function componentsOf(records: Fields[]): Promise<Component[]> {
  const running = records.filter(({ JobState }) => JobState === 'RUNNING');
  return Promise.all(
    running.map(async ({ JobId = '', HetJobId, HetJobOffset, NodeList = '' }) => ({
      job: HetJobId ?? JobId,
      nodes: new Set(await expandNodeList(NodeList)),
      flags: HetJobId ? [`--het-group=${HetJobOffset}`] : [],
    })),
  );
}

/** srun's options for one task on each. */
export function onEachOf(nodes: Node[]): string[] {
  const names = nodes.map(({ name }) => name);
  return [`--nodelist=${names.join()}`, `--nodes=${names.length}`, `--ntasks=${names.length}`];
}
