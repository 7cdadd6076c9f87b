// Fetches the traces that a crash left in the nodes' staging folders. A node that cannot be reached holds up no other.
import { hostname } from 'node:os';
import { findStaged, type Staged } from '../aggregator/commands/staged.ts';
import { groupBy, installed, quote, tell, UsageError } from '../aggregator/commands/vocabulary.ts';
import { insideJob, type Outcome, runJob, runProgram, runStep } from './commands.ts';
import { type Component, componentsOf, expandNodeList, findNodes, type Node, onEachOf, shortName } from './nodes.ts';
import { showJob, showJobOf } from './records.ts';

export interface GatherOptions {
  /** An output folder, whose snapshots name the nodes and the staging folder. */
  path?: string;
  stageDir?: string;
  nodelist?: string;
  /** This machine only, without Slurm. */
  local?: boolean;
  srun: string[];
}

export interface Gathered {
  bundles: string[];
  /** A sentence for each set of nodes that may still hold traces. */
  problems: string[];
}

/** Runs a command on some nodes, or says why it cannot. */
interface Visit {
  nodes: string[];
  run(command: string[]): Promise<Outcome>;
}

/** Their names must fit in one argument. */
const mostNodesAtOnce = 2000;
/** Sites limit the jobs that a user may queue. */
const mostQueuedJobs = 8;
const jobMinutes = 30;
const queueSeconds = 3600;
const isDown = /^(down|error|future|inval|unknown)|\*$/;
const takesNoJobs = /^(drain|fail|maint|reboot)/;

export async function gather(options: GatherOptions): Promise<Gathered> {
  const { path, stageDir } = options;
  if (!path && !stageDir) throw new UsageError("name the job's output folder, or its staging folder with --stage-dir");
  const staged = path ? await findStaged(path) : { folders: [], hosts: [] };
  const folders = stageDir ? [stageDir] : staged.folders;
  const gathered: Gathered = { bundles: [], problems: [] };
  if (folders.length === 0) return gathered;

  const visits = await planVisits(staged, options);
  for (const folder of folders) {
    const deliver = async ({ nodes, run }: Visit): Promise<void> => {
      const { exitCode, stdout, complaint } = await run([installed('dist/rocprof-hpc-deliver'), folder]);
      gathered.bundles.push(...stdout.split('\n').filter(Boolean));
      if (exitCode === 0) return;
      const byHand = `rocprof-hpc gather --local --stage-dir ${quote(folder)}`;
      gathered.problems.push(
        `not all was gathered from ${named(nodes)} (${complaint}); try again, or run there: ${byHand}`,
      );
    };
    await Promise.all(visits.map(deliver));
  }
  return gathered;
}

async function planVisits({ hosts, inSlurm }: Staged, { nodelist, local, srun }: GatherOptions): Promise<Visit[]> {
  const here: Visit = { nodes: [hostname()], run: ([program, ...args]) => runProgram(program, args) };
  if (local) return [here];
  if (!nodelist && !inSlurm && !insideJob()) {
    const others = hosts.filter((host) => shortName(host) !== shortName(hostname()));
    return [here, ...refuse(others, 'the job did not run under Slurm')];
  }

  // A job that still holds the nodes would keep one of ours waiting, and may take its /tmp with it.
  const own = await componentsOf(await showJob(process.env.SLURM_JOB_ID ?? ''));
  const components = own.length > 0 || !inSlurm ? own : await componentsOf(await showJobOf(inSlurm));
  const wanted = nodelist ? await expandNodeList(nodelist) : [...hosts, ...own.flatMap(({ nodes }) => [...nodes])];
  if (wanted.length === 0) return refuse([nodelist ?? 'this job'], 'Slurm names no nodes for it');
  const nodes = [...new Map((await findNodes(wanted)).map((node) => [node.name, node])).values()];

  const wayTo = ({ name, state, partitions }: Node): Component | string | null => {
    const component = components.find((one) => one.nodes.has(name));
    if (isDown.test(state) || (!component && takesNoJobs.test(state))) return `Slurm has it as ${state}`;
    if (component) return component;
    // This job's nodes would stand idle while ours waited in the queue.
    if (insideJob()) return 'it is not in this job; gather from outside one';
    return state && partitions.length === 0 ? 'none of its partitions is up' : null;
  };
  return [...groupBy(nodes, wayTo)].flatMap(([way, members]) => {
    if (typeof way === 'string') return refuse(namesOf(members), way);
    if (way === null) return ownJobs(members, process.env.SLURM_PARTITION ?? inSlurm?.slurm?.SLURM_JOB_PARTITION, srun);
    return inShares(members, mostNodesAtOnce).map((share) => ({
      nodes: namesOf(share),
      run: (command) => runStep(way.job, [...way.flags, ...onEachOf(share), ...srun, ...command]),
    }));
  });
}

/** One job takes a partition's idle nodes. The others become free one by one, so they are spread over several. */
function ownJobs(nodes: Node[], preferred: string | undefined, srun: string[]): Visit[] {
  const partitionOf = ({ partitions }: Node): Node['partitions'][number] | undefined =>
    partitions.find(({ name }) => name === preferred) ?? partitions[0];
  return [...groupBy(nodes, (node) => `${node.state === 'idle'} ${partitionOf(node)?.name}`).values()].flatMap(
    (members) => {
      const [partition, isIdle] = [partitionOf(members[0]), members[0].state === 'idle'];
      const flags = [
        ...(partition ? [`--partition=${partition.name}`] : []),
        `--time=${Math.min(jobMinutes, partition?.mostMinutes ?? jobMinutes)}`,
        `--immediate=${queueSeconds}`,
      ];
      tell(`queueing for ${named(namesOf(members))}, for up to ${queueSeconds / 60} minutes`);
      const size = Math.min(mostNodesAtOnce, isIdle ? members.length : Math.ceil(members.length / mostQueuedJobs));
      return inShares(members, size).map((share) => ({
        nodes: namesOf(share),
        run: (command) => runJob([...flags, ...onEachOf(share), ...srun, ...command]),
      }));
    },
  );
}

function refuse(nodes: string[], complaint: string): Visit[] {
  return nodes.length > 0 ? [{ nodes, run: async () => ({ stdout: '', complaint }) }] : [];
}

function inShares(nodes: Node[], size: number): Node[][] {
  return Array.from({ length: Math.ceil(nodes.length / size) }, (_, at) => nodes.slice(at * size, (at + 1) * size));
}

const namesOf = (nodes: Node[]): string[] => nodes.map(({ name }) => name);

function named(nodes: string[]): string {
  return nodes.length > 8 ? `${nodes.slice(0, 6).join(', ')} and ${nodes.length - 6} more` : nodes.join(', ');
}
