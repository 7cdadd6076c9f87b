// Nodes that differ from the rest in GPUs, driver or libraries.
import { basename } from 'node:path';
import { groupBy } from '../../base/lists.ts';
import { agreeing, listed } from '../../base/words.ts';
import type { Job, TracedProcess } from '../../model/job.ts';
import type { ProcessInfo } from '../../model/process-info.ts';
import type { Found } from '../evidence.ts';
import { largestFirst, minorityOf } from '../groups.ts';

interface NodeTraits {
  host: string;
  ranks: number[];
  traits: Map<string, string>;
}

const mostFindings = 3;
const mostListed = 3;

export function unlikeNodes(job: Job): Found[] {
  if (job.nodes.length < 2 || !job.processes[0].info.describesNode) return [];
  const libraryTraits = new Map<ProcessInfo['libraries'], [string, string][]>();
  const nodes = [...groupBy(job.processes, ({ node }) => node)].map(([node, processes]): NodeTraits => {
    const { libraries } = processes[0].info;
    if (!libraryTraits.has(libraries)) libraryTraits.set(libraries, buildsOf(libraries));
    const traits = new Map([...traitsOf(processes), ...(libraryTraits.get(libraries) ?? [])]);
    return { host: job.nodes[node].host, ranks: [...new Set(processes.map(({ rank }) => rank))], traits };
  });
  const names = new Set(nodes.flatMap(({ traits }) => [...traits.keys()]));
  const differences = [...names].flatMap((name) => {
    const knowing = nodes.filter(({ traits }) => traits.has(name));
    const camps = largestFirst(knowing, ({ traits }) => traits.get(name));
    return camps.length > 1 ? [{ name, camps }] : [];
  });

  // A node with another software image differs in many things at once.
  const bySplit = groupBy(differences, ({ camps }) => camps[1].map(({ host }) => host).join());
  return [...bySplit.values()].slice(0, mostFindings).map(([{ name, camps }, ...others]) => {
    const sides = camps.slice(0, mostListed).map((camp) => {
      const hosts = listed(
        camp.map(({ host }) => host),
        mostListed,
      );
      return `${hosts} ${agreeing(camp, 'has', 'have')} ${camp[0].traits.get(name)}`;
    });
    const alsoNames = others.map((other) => other.name);
    const also = others.length > 0 ? ` They also differ in ${listed(alsoNames, mostListed)}.` : '';
    const text =
      `The nodes differ in ${name}: ${listed(sides.slice(1))}, where ${sides[0]}.${also} Unless that is meant, ` +
      'exclude the odd nodes (sbatch --exclude) and tell the site.';
    const ranks = minorityOf(camps).flatMap((node) => node.ranks);
    return { ranks, cost_ns: null, text, evidence: { check: 'unlike nodes', differs_in: name } };
  });
}

function traitsOf(processes: TracedProcess[]): [string, string][] {
  const first = (pick: (info: ProcessInfo) => string | undefined): string | undefined =>
    processes.map(({ info }) => pick(info)).find(Boolean);
  const models = ({ agents = [] }: ProcessInfo): string =>
    [...new Set(agents.filter(({ type }) => type === 'GPU').map(({ product, name }) => product || name))]
      .sort()
      .join(', ');
  const traits = {
    'GPU model': first(models),
    'GPU driver': first(({ gpu_runtime }) => gpu_runtime?.driver),
    'GPU runtime': first(({ gpu_runtime }) => gpu_runtime?.version),
    'RCCL version': first(({ rccl }) => rccl?.version),
    'MPI version': first(({ mpi }) => mpi?.version),
  };
  return Object.entries(traits).filter((trait): trait is [string, string] => trait[1] !== undefined);
}

/** Python packages reuse file names, so a name that a process has twice tells nothing. */
function buildsOf(libraries: ProcessInfo['libraries'] = []): [string, string][] {
  return [...groupBy(libraries, ({ path }) => basename(path).replace(/\.so\b.*/, '.so'))].flatMap(
    ([name, [{ build_id }, namesake]]): [string, string][] =>
      name.endsWith('.so') && build_id && !namesake ? [[name, `build ${build_id.slice(0, 12)}`]] : [],
  );
}
