// How a merge is cut into tasks. It follows from the job alone, never from the machine, so that a merge gives the same
// result wherever its tasks run.

import { sum } from '../base/numbers.ts';
import { formatDuration } from '../base/units.ts';
import type { Job } from '../model/job.ts';
import type { Settings } from '../model/merge.ts';
import type { TimeBins } from '../profile/coverage.ts';

export interface Plan {
  job: Job;
  settings: Settings;
  /** Where each task's processes start in the job's list, and where the last one's end. A rank is never split. */
  processStarts: number[];
  partitions: number;
  /** Tasks in the two passes over partitions. */
  clockTasks: number;
  waitTasks: number;
  /** Into how many stretches of time each scan task's part of the critical path is cut, for tasks of their own. */
  pathSlices: number;
  /** The waits' bucket for each equal slice of the job's time. */
  bucketOfSlice: Uint16Array;
  /** -1 for a rank with no trace. */
  nodeOfRank: Int32Array;
  timeBins: TimeBins;
  ranksPerRow: number;
  /** When the first rank's detail stops for good. Later events serve totals, hangs and the timeline, but show no waiting. */
  detailEndNs: number;
}

const rowsPerPartition = 200_000;
const rowsPerBucket = 300_000;
const mostPartitions = 8192;
const rowsPerNodeAndTask = 25_000;
const heatBins = 128;
const mostHeatRows = 256;
/** Opening a trace costs about as much as this many rows. */
const rowsPerProcess = 2000;

export function planMerge(job: Job, settings: Settings): Plan {
  const rows = sum(job.processes.map((process) => process.rows));
  const work = rows + rowsPerProcess * job.processes.length;
  // Every task of a pass leaves a block for every partition of the next, so tasks grow only with the root of the rows.
  const tasks = Math.min(Math.ceil(work / 250_000), Math.max(16, Math.ceil(Math.sqrt(work) / 250)));
  const partitions = Math.max(1, Math.min(mostPartitions, Math.ceil(rows / rowsPerPartition)));

  const processStarts = [0];
  let done = 0;
  for (const { index, main, rows: own } of job.processes) {
    if (main && index > 0 && done + own / 2 >= (processStarts.length * work) / tasks) processStarts.push(index);
    done += own + rowsPerProcess;
  }
  processStarts.push(job.processes.length);

  let before = 0;
  let bucket = 0;
  const bucketOfSlice = Uint16Array.from(job.rowDensity, (sliceRows) => {
    if (before >= rowsPerBucket) [bucket, before] = [bucket + 1, 0];
    before += sliceRows;
    return bucket;
  });

  const nodeOfRank = new Int32Array(job.size).fill(-1);
  for (const { rank, node } of job.processes) nodeOfRank[rank] = node;

  return {
    job,
    settings,
    processStarts,
    partitions,
    // A task's evidence on clocks grows with the nodes, and is thinned only as far as the task sees much of the job.
    clockTasks: Math.min(tasks, partitions, Math.max(8, Math.ceil(rows / job.nodes.length / rowsPerNodeAndTask))),
    waitTasks: Math.min(tasks, partitions),
    pathSlices: Math.ceil(tasks / (processStarts.length - 1) / 2),
    bucketOfSlice,
    nodeOfRank,
    timeBins: { bins: heatBins, binNs: Math.ceil(job.endNs / heatBins) },
    ranksPerRow: Math.ceil(job.size / mostHeatRows),
    detailEndNs: job.processes.reduce(
      (least, { info: { summed }, shiftNs }) =>
        summed && summed.reason !== 'slow disk' ? Math.min(least, summed.from_ns + shiftNs) : least,
      Number.POSITIVE_INFINITY,
    ),
  };
}

export const scanTasks = ({ processStarts }: Plan): number => processStarts.length - 1;
export const bucketCount = ({ bucketOfSlice }: Plan): number => bucketOfSlice[bucketOfSlice.length - 1] + 1;

export function* partitionsOfTask({ partitions }: Plan, task: number, tasks: number): Generator<number> {
  for (let partition = task; partition < partitions; partition += tasks) yield partition;
}

/** A scan task's ranks, each as its processes. */
export function* ranksOfTask({ job, processStarts }: Plan, task: number): Generator<Job['processes']> {
  for (let from = processStarts[task]; from < processStarts[task + 1]; ) {
    let to = from + 1;
    while (job.processes[to]?.main === false) to++;
    yield job.processes.slice(from, to);
    from = to;
  }
}

/** What shares of waiting are shares of, in a sentence. */
export function spanOf({ detailEndNs }: Plan): string {
  return Number.isFinite(detailEndNs) ? `the job's first ${formatDuration(detailEndNs)}` : 'the job';
}
