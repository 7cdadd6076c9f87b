// The steps of a batch job that made no event. native/recorder/plain_step.cc writes a line for each of their tasks.
import { z } from 'zod';
import { groupBy } from '../base/lists.ts';
import { largest, smallest } from '../base/numbers.ts';
import type { FilePart } from '../model/job.ts';
import { headOf } from '../store/head.ts';
import { type FoundRun, spanOf } from './runs.ts';

/** What the task was not told is empty. */
const line = z.object({
  job: z.string(),
  run: z.string(),
  launch: z.string(),
  cluster: z.string(),
  step: z.string(),
  attempt: z.string(),
  program: z.string(),
  host: z.string(),
  size: z.int().min(0),
  start_ms: z.int().min(0).max(1e14),
  end_ms: z.int().min(0).max(1e14),
  status: z.int(),
});
type Task = z.infer<typeof line>;

export type PlainStep = Pick<Task, 'program' | 'size' | 'status'> & {
  name: string;
  nodes: number;
  startMs: number;
  endMs: number;
};

const mostBytes = 64 << 20;

/** Those of the same attempt as `traced`, but for the scripts and launchers that only started one of these. */
export function plainStepsBeside(traced: FoundRun[], files: FilePart[]): PlainStep[] {
  const { job, slurm = {} } = traced[0].families[0].main.info;
  const { SLURM_CLUSTER_NAME = '', SLURM_RESTART_COUNT = '' } = slurm;
  const tasks = files
    .flatMap(readTasks)
    .filter((task) => task.job === job && task.cluster === SLURM_CLUSTER_NAME && task.attempt === SLURM_RESTART_COUNT);
  if (tasks.length === 0) return [];
  const runs = traced.map((run) => ({ ...spanOf(run), marks: new Set(run.families.flatMap(marksOf)) }));
  return joinTasks(tasks).flatMap((some): PlainStep | [] => {
    // A launcher's own daemons start before the tasks.
    const { run, launch, step, program, size } = some[some.length - 1];
    const [startMs, endMs] = [smallest(some.map((one) => one.start_ms)), largest(some.map((one) => one.end_ms))];
    const started = runs.some(
      (other) =>
        other.marks.has(`run ${run}`) ||
        other.marks.has(`launch ${launch}`) ||
        (other.startMs >= startMs && other.startMs <= endMs && (!step || other.marks.has(`step ${step}`))),
    );
    if (started) return [];
    const [nodes, status] = [new Set(some.map(({ host }) => host)).size, largest(some.map((one) => one.status))];
    return { name: run || `${job}.${step || 'batch'}`, program, size, status, nodes, startMs, endMs };
  });
}

function marksOf({ main: { info } }: FoundRun['families'][number]): string[] {
  const marks = { run: info.run, launch: info.configuration?.ROCPROF_HPC_WRAPPED, step: info.slurm?.SLURM_STEP_ID };
  return Object.entries(marks).flatMap(([kind, value]) => (value ? `${kind} ${value}` : []));
}

/** Each step's tasks by their start. Where the launcher gives no id, those of one program that overlap are a step. */
function joinTasks(tasks: Task[]): Task[][] {
  const inOrder = tasks.toSorted((a, b) => a.start_ms - b.start_ms);
  const steps: Task[][] = [];
  for (const alike of groupBy(inOrder, ({ launch, run, program }) => launch || run || ` ${program}`).values()) {
    let untilMs = Number.NEGATIVE_INFINITY;
    for (const task of alike) {
      if (task.start_ms >= untilMs) steps.push([]);
      steps[steps.length - 1].push(task);
      untilMs = task.launch || task.run ? Number.POSITIVE_INFINITY : Math.max(untilMs, task.end_ms);
    }
  }
  return steps;
}

/** On NFS, tasks that append at once can spoil each other's lines. The others still tell the step. */
function readTasks({ path, offset, bytes }: FilePart): Task[] {
  const length = Math.min(bytes, mostBytes);
  return headOf(path, length, offset + bytes - length)
    .toString()
    .split('\n')
    .flatMap((text) => {
      try {
        const task = line.parse(JSON.parse(text));
        return task.end_ms >= task.start_ms ? task : [];
      } catch {
        return [];
      }
    });
}
