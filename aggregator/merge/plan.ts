// How a merge is cut into tasks. It follows from the job alone, never from the machine, so that a merge gives the same
// result wherever its tasks run.

import { largest, sum } from '../base/numbers.ts';
import { formatDuration } from '../base/units.ts';
import { historyDepthOf } from '../causes/inheritance.ts';
import { wasCutOff } from '../model/cut-off.ts';
import type { Job } from '../model/job.ts';
import type { Settings } from '../model/merge.ts';
import { detailEndOf, type Thinning, thinningOf } from '../model/thinning.ts';
import type { TimeBins } from '../profile/coverage.ts';
import { tracesKernels } from '../profile/profile.ts';
import type { Grain } from '../profile/time-curve.ts';
import { streamTracks } from '../replay/moments.ts';

export interface Plan extends TaskPlan {
  job: Job;
}

/** What every task knows. The processes are most of a large job, so a task asks for those that it needs. */
export interface TaskPlan {
  job: Omit<Job, 'processes'>;
  processesOf(scanTask: number): Job['processes'];
  settings: Settings;
  /** Where each task's processes start in the job's list, and where the last one's end. A rank is never split. */
  processStarts: number[];
  partitions: number;
  /** Into how many files a scan task deals its partitions. Each shelf can go once its own are matched. */
  shelves: number;
  /** Tasks in the two passes over partitions. */
  clockTasks: number;
  waitTasks: number;
  /** Tasks that join the evidence on clocks. */
  pairTasks: number;
  /** Into how many stretches of time each scan task's part of the critical path is cut, for tasks of their own. */
  pathParts: number;
  /** Waits are sorted a bucket of time at once. The first and the last edge are infinite. */
  bucketEdgesNs: number[];
  /** A slice is a task of the sweep: neighbouring buckets with at least so many waits. */
  leastSliceWaits: number;
  mostSlices: number;
  historyDepth: number;
  /** Of the replay: a rank's host and its streams, and how many buckets make a slice worth a task. */
  tracksPerRank: number;
  leastReplayBuckets: number;
  /** The scan task that has each rank, or would have. It never falls. */
  taskOfRank: Int32Array;
  /** -1 for a rank with no trace. */
  nodeOfRank: Int32Array;
  /** By rank, of those that did not end in order: the last sign of life. */
  cutOffNs: Map<number, number>;
  timeBins: TimeBins;
  grain: Grain;
  ranksPerRow: number;
  /** When the first rank leaves out an event. Outside any windows, later ones serve totals, hangs and the timeline, but show no waiting. */
  detailEndNs: number;
  /** In first-guess time. */
  thinning: Thinning | undefined;
}

const rowsPerPartition = 1_000_000;
const rowsPerBucket = 300_000;
const mostPartitions = 8192;
const mostShelves = 6;
const mostBuckets = 16_384;
/** Of one process: the critical path through them is held at once. */
const rowsPerPathPart = 2_000_000;
const rowsPerNodeAndTask = 25_000;
const nodesPerPairTask = 64;
const mostPairTasks = 64;
const heatBins = 128;
const mostHeatRows = 256;
/** In the table of own work, over all ranks. */
const mostWorkCells = 1 << 19;
/** Opening a trace costs about as much as this many rows. */
const rowsPerProcess = 2000;

export function planMerge(job: Job, settings: Settings, mostTasks = Number.POSITIVE_INFINITY): Plan {
  const rows = sum(job.processes.map((process) => process.rows));
  const work = rows + rowsPerProcess * job.processes.length;
  // Every task of a pass leaves a block for every partition of the next, so tasks grow only with the root of the rows.
  const tasks = Math.min(mostTasks, Math.ceil(work / 250_000), Math.max(16, Math.ceil(Math.sqrt(work) / 250)));
  const partitions = Math.max(
    1,
    Math.min(mostPartitions, Math.max(Math.min(tasks, Math.ceil(rows / 200_000)), Math.ceil(rows / rowsPerPartition))),
  );

  const processStarts = [0];
  let done = 0;
  for (const { index, main, rows: own } of job.processes) {
    if (main && index > 0 && done + own / 2 >= (processStarts.length * work) / tasks) processStarts.push(index);
    done += own + rowsPerProcess;
  }
  processStarts.push(job.processes.length);

  const taskOfRank = new Int32Array(job.size);
  for (let task = 0; task + 1 < processStarts.length; task++) {
    const [first, next] = [job.processes[processStarts[task]], job.processes.at(processStarts[task + 1])];
    taskOfRank.fill(task, first.rank, next?.rank);
  }
  const mostRows = largest(job.processes.map((process) => process.rows));

  const nodeOfRank = new Int32Array(job.size).fill(-1);
  for (const { rank, node } of job.processes) nodeOfRank[rank] = node;

  const thinning = thinningOf(job);
  const mostCells = Math.max(thinning ? 64 : 16, Math.min(512, Math.floor(mostWorkCells / job.size)));
  const edgesNs = edgesOf(job, Math.max(rowsPerBucket, rows / mostBuckets));
  // The replay is read off between the parts.
  const betweenPartsNs = thinning?.parts.slice(1).map(({ startNs }) => startNs) ?? [];

  return {
    job,
    processesOf: (task) => job.processes.slice(processStarts[task], processStarts[task + 1]),
    settings,
    processStarts,
    partitions,
    shelves: Math.min(partitions, mostShelves),
    // A task's evidence on clocks grows with the nodes, and is thinned only as far as the task sees much of the job.
    clockTasks: Math.min(tasks, partitions, Math.max(8, Math.ceil(rows / job.nodes.length / rowsPerNodeAndTask))),
    waitTasks: Math.min(tasks, partitions),
    pairTasks: Math.min(mostPairTasks, Math.ceil(job.nodes.length / nodesPerPairTask)),
    pathParts: Math.ceil(Math.max(tasks / (processStarts.length - 1) / 2, mostRows / rowsPerPathPart)),
    bucketEdgesNs: [...new Set([...edgesNs, ...betweenPartsNs])].sort((a, b) => a - b),
    // A slice's result has a figure or two for each rank.
    leastSliceWaits: Math.max(100_000, 8 * job.size),
    mostSlices: tasks,
    historyDepth: historyDepthOf(job.size),
    tracksPerRank: tracesKernels(job.processes) ? 1 + streamTracks : 1,
    leastReplayBuckets: 8,
    taskOfRank,
    nodeOfRank,
    cutOffNs: new Map(
      job.processes.filter(({ main, info }) => main && wasCutOff(info)).map(({ rank, endNs }) => [rank, endNs]),
    ),
    timeBins: { bins: heatBins, binNs: Math.ceil(job.endNs / heatBins) },
    grain: { mostCells, gridNs: Math.max(1, Math.ceil(job.endNs / Math.min(heatBins, mostCells / 2))) },
    ranksPerRow: Math.ceil(job.size / mostHeatRows),
    detailEndNs: detailEndOf(job),
    thinning,
  };
}

/** Nothing but totals is known from here on. */
export const knownUntilNs = ({ detailEndNs, thinning }: TaskPlan): number =>
  thinning ? Number.POSITIVE_INFINITY : detailEndNs;

/** Cuts the job's time so that about `rowsEach` rows lie between two edges. */
function edgesOf({ rowDensity, endNs }: Job, rowsEach: number): number[] {
  const edgesNs = [Number.NEGATIVE_INFINITY];
  let before = 0;
  for (const [at, rows] of rowDensity.entries()) {
    for (let next = edgesNs.length * rowsEach; next < before + rows; next += rowsEach) {
      edgesNs.push(((at + (next - before) / rows) * endNs) / rowDensity.length);
    }
    before += rows;
  }
  return [...edgesNs, Number.POSITIVE_INFINITY];
}

export const scanTasks = ({ processStarts }: TaskPlan): number => processStarts.length - 1;

export function* partitionsOfTask({ partitions }: TaskPlan, task: number, tasks: number): Generator<number> {
  const firstOf = (one: number): number => Math.floor((one * partitions) / tasks);
  for (let partition = firstOf(task); partition < firstOf(task + 1); partition++) yield partition;
}

/** A scan task's ranks, each as its processes. */
export function* ranksOfTask(plan: TaskPlan, task: number): Generator<Job['processes']> {
  const processes = plan.processesOf(task);
  for (let from = 0; from < processes.length; ) {
    let to = from + 1;
    while (processes[to]?.main === false) to++;
    yield processes.slice(from, to);
    from = to;
  }
}

/** What shares of waiting are shares of, in a sentence. */
export function spanOf(plan: Plan): string {
  return Number.isFinite(knownUntilNs(plan)) ? `the job's first ${formatDuration(plan.detailEndNs)}` : 'the job';
}
