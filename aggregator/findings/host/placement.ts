// Ranks that sit badly on their node's cores, GPUs and network.

import { groupBy } from '../../base/lists.ts';
import { agreeing, capitalised } from '../../base/words.ts';
import type { TracedProcess } from '../../model/job.ts';
import type { Merge } from '../../model/merge.ts';
import type { Agent } from '../../model/process-info.ts';
import { formatRankList, nameRanks, parseRankList } from '../../model/rank-list.ts';
import type { Summary } from '../../model/summary.ts';
import type { Found } from '../evidence.ts';
import { distinctRanks } from '../groups.ts';

interface Placed extends Pick<TracedProcess, 'rank' | 'info'> {
  /** Those of its node, and those that it ran kernels on. */
  nodeGpus: Agent[];
  gpus: Agent[];
}

/** One node's case of a fault. */
interface Fault {
  ranks: number[];
  text: string;
}

interface Check {
  name: string;
  faultsOn(node: Placed[], summary: Summary): Fault[];
  advice: string;
}

const checks: Check[] = [
  {
    name: 'shared core',
    faultsOn: sharedCores,
    advice: 'Give each rank cores of its own: srun --cpu-bind=cores with --cpus-per-task, or mpirun --bind-to core.',
  },
  {
    name: 'shared GPU',
    faultsOn: sharedGpus,
    advice:
      'Pick the GPU by local rank, with ROCR_VISIBLE_DEVICES in a wrapper script; "rocprof-hpc template gpu" has one.',
  },
  {
    name: 'far GPU',
    faultsOn: farGpus,
    advice:
      'Copies and launches cross NUMA nodes: use a CPU map that follows the GPUs, or from Slurm 24.05, srun --gpu-bind=closest --gres-flags=allow-task-sharing.',
  },
  {
    name: 'sockets',
    faultsOn: slowNetwork,
    advice:
      "Load the site's RCCL network plug-in and check NCCL_NET and NCCL_IB_DISABLE; NCCL_DEBUG=INFO shows the choice.",
  },
];

export function badPlacement({ job, summary }: Merge): Found[] {
  const used = new Map(summary.ranks.map(({ rank, gpus }) => [rank, gpus]));
  const nodes = [...groupBy(job.processes, ({ node }) => node).values()].map((processes) => {
    const gpusOf = ({ info }: TracedProcess): Agent[] => info.agents?.filter(({ type }) => type === 'GPU') ?? [];
    const nodeGpus = [...new Map(processes.flatMap(gpusOf).map((gpu) => [gpu.id, gpu])).values()];
    const place = ({ rank, info }: TracedProcess): Placed => {
      const gpus = nodeGpus.filter(({ id }) => used.get(rank)?.includes(id));
      return { rank, info, nodeGpus, gpus };
    };
    return processes.filter(({ main }) => main).map(place);
  });
  return checks.flatMap(({ name, faultsOn, advice }) => {
    const byNode = nodes.map((node) => faultsOn(node, summary)).filter((faults) => faults.length > 0);
    if (byNode.length === 0) return [];
    const ranks = distinctRanks(byNode.flat().flatMap((fault) => fault.ranks));
    const [[first]] = byNode;
    const nodeCount = byNode.length > 1 ? ` on ${byNode.length} nodes` : '';
    const inAll = ranks.length > first.ranks.length ? ` In all it affects ${nameRanks(ranks)}${nodeCount}.` : '';
    const text = `${capitalised(first.text)}.${inAll} ${advice}`;
    return [{ ranks, cost_ns: null, text, evidence: { check: name, nodes: byNode.length } }];
  });
}

/**
 * More ranks are confined to a set of CPUs than it has. One set for all ranks may be a container's limit and no
 * pinning, so it counts only if it is a single core.
 */
function sharedCores(node: Placed[]): Fault[] {
  const sets = [...groupBy(node, ({ info }) => info.affinity?.cpus ?? '')]
    .map(([list, members]) => ({ cpus: parseRankList(list) ?? [], members }))
    .filter(({ cpus }) => cpus.length > 0);
  return sets.flatMap(({ cpus, members }) => {
    const { host, machine } = members[0].info;
    const allowed = new Set(cpus);
    const confined = sets.filter((other) => other.cpus.every((cpu) => allowed.has(cpu)));
    const ranks = confined.flatMap((set) => set.members.map(({ rank }) => rank));
    const hasOthers = confined.length < sets.length;
    const total = machine?.cpus ?? 0;
    const areSiblings = cpus.length === 2 && total > 2 && cpus[1] - cpus[0] === total / 2;
    const isPinned = hasOthers || ((cpus.length === 1 || areSiblings) && total > cpus.length);
    if (!isPinned || ranks.length <= cpus.length) return [];
    const where = `${agreeing(cpus, 'CPU', 'CPUs')} ${formatRankList(cpus, 4)} of ${host}`;
    return [{ ranks, text: `${nameRanks(ranks)} are pinned to the same ${where}, so they take turns on it` }];
  });
}

function sharedGpus(node: Placed[]): Fault[] {
  const usersOf = (gpu: Agent): Placed[] => node.filter(({ gpus }) => gpus.includes(gpu));
  const [{ nodeGpus, info }] = node;
  const idle = nodeGpus.filter((gpu) => usersOf(gpu).length === 0).map(({ type_index }) => type_index);
  // A rank without a trace, or without kernels in it, may be using a GPU that looks idle.
  const isWholeNode = node.every(({ info }) => (info.local_rank ?? 0) < node.length);
  if (idle.length === 0 || !isWholeNode) return [];
  return nodeGpus.flatMap((gpu) => {
    const ranks = usersOf(gpu).map(({ rank }) => rank);
    const unused = `${agreeing(idle, 'GPU', 'GPUs')} ${formatRankList(idle)} ran no kernel of this job`;
    const text = `${nameRanks(ranks)} share GPU ${gpu.type_index} of ${info.host}, while its ${unused}`;
    return ranks.length > 1 ? [{ ranks, text }] : [];
  });
}

function farGpus(node: Placed[]): Fault[] {
  return node.flatMap(({ rank, info, gpus }) => {
    const own = parseRankList(info.affinity?.numa_nodes ?? '');
    const isFar = ({ numa_node = -1 }: Agent): boolean => numa_node >= 0 && !own?.includes(numa_node);
    if (!own || gpus.length === 0 || !gpus.every(isFar)) return [];
    const gpu = `its GPU ${gpus[0].type_index} is attached to NUMA node ${gpus[0].numa_node}`;
    return [
      { ranks: [rank], text: `rank ${rank} is pinned to NUMA node ${formatRankList(own)} of ${info.host}, but ${gpu}` },
    ];
  });
}

function slowNetwork(node: Placed[], { collectives }: Summary): Fault[] {
  const [{ info }] = node;
  const fast = info.networks?.find(({ kind }) => kind === 'infiniband' || kind === 'cxi');
  const users = node.filter((process) => process.info.rccl && socketEvidence(process));
  if (!fast || users.length === 0 || !collectives.some(({ library, nodes }) => library === 'rccl' && nodes > 1))
    return [];
  const text = `RCCL runs over plain sockets on ${info.host} (${socketEvidence(users[0])}), which has a faster network (${fast.name})`;
  return [{ ranks: users.map(({ rank }) => rank), text }];
}

function socketEvidence({ info }: Placed): string | undefined {
  const { environment = {}, rccl, networks = [], libraries } = info;
  const isSocket = (name: string): boolean => /socket/i.test(name);
  if (rccl?.transports?.length) return rccl.transports.some(isSocket) ? 'by its own account' : undefined;
  if (environment.NCCL_NET) return isSocket(environment.NCCL_NET) ? `NCCL_NET=${environment.NCCL_NET}` : undefined;
  // Without a plug-in, RCCL knows only verbs and sockets.
  if (!libraries || libraries.some(({ path }) => /\/lib[rn]ccl[-_].*(net|ofi)[^/]*$/.test(path))) return undefined;
  if (environment.NCCL_IB_DISABLE === '1') return 'NCCL_IB_DISABLE=1';
  return networks.some(({ kind }) => kind === 'infiniband') ? undefined : 'no network plug-in is loaded';
}
