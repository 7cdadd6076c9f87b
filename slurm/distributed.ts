// The merge's tasks as Slurm job steps. They meet only through the scratch folder, so Slurm is all the scheduler and
// the shared file system all the network that there is.

import { type TaskRunner, unfinishedTasks } from '../aggregator/commands/tasks.ts';
import { InputError, installed, tell } from '../aggregator/commands/vocabulary.ts';
import { ask, runStep } from './commands.ts';

const mostTries = 4;
/** More would only queue for the node's memory and its link to the file system. */
const mostTasksPerNode = 16;

/** `width` is the most Slurm tasks at once. The default fills the allocation. */
export function slurmRunner(width: number | undefined): TaskRunner {
  const job = process.env.SLURM_JOB_ID ?? '';
  const nodes = Number(process.env.SLURM_JOB_NUM_NODES ?? 1);
  const slots = Math.min(width ?? Number.POSITIVE_INFINITY, allocatedSlots());
  const node = ['env', `LD_LIBRARY_PATH=${process.env.RHPC_NODE_LIBRARY_PATH ?? ''}`, process.execPath];
  return async (scratch, pass, count, onTaskDone) => {
    let reported = 0;
    const update = (): number[] => {
      const left = unfinishedTasks(scratch, pass, count);
      for (; reported < count - left.length; reported++) onTaskDone();
      return left;
    };
    let left = update();
    for (let tries = 1; left.length > 0; tries++) {
      const tasks = Math.min(slots, left.length);
      const shape = [`--nodes=${Math.min(nodes, tasks)}`, `--ntasks=${tasks}`, '--cpus-per-task=1'];
      const program = [...node, installed('dist/merge-task.js'), scratch, pass, left.join()];
      const watching = setInterval(update, 1000);
      const { complaint } = await runStep(job, [...shape, ...program]).finally(() => clearInterval(watching));
      left = update();
      if (left.length === 0) break;
      const failure = `${left.length} of ${count} tasks of the merge's ${pass} pass failed (${complaint})`;
      if (tries === mostTries)
        throw new InputError(`${failure}; check that every node sees ${scratch}, or merge without --distributed`);
      tell(`${failure}; running those again`);
    }
  };
}

/** salloc's options for so many tasks. Some sites refuse a job without a count of nodes, and no variable gives one. */
export async function allocationFor(tasks: number): Promise<string[]> {
  const wanted = process.env.SALLOC_PARTITION;
  const partitions = (await ask('sinfo', '--all', '--noheader', '--format=%P %c'))
    .split('\n')
    .map((line) => line.split(' '));
  const [, cpus] =
    partitions.find(([name]) => (wanted ? name.replace(/\*$/, '') === wanted : name.endsWith('*'))) ?? [];
  const nodes = cpus ? [`--nodes=${Math.ceil(tasks / Math.min(Number.parseInt(cpus, 10), mostTasksPerNode))}`] : [];
  return [...nodes, `--ntasks=${tasks}`];
}

/** From a list such as `64(x3),32`. */
function allocatedSlots(): number {
  let slots = 0;
  for (const [, cpus, nodes] of (process.env.SLURM_JOB_CPUS_PER_NODE ?? '1').matchAll(/(\d+)(?:\(x(\d+)\))?/g)) {
    slots += Math.min(Number(cpus), mostTasksPerNode) * Number(nodes ?? 1);
  }
  return Math.max(1, slots);
}
