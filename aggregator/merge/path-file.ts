// The critical path on scratch disk: a partition for each part of the time of each scan task's ranks.
import type { OnSegment } from '../causes/critical-path.ts';
import { windowsIn } from '../model/spans.ts';
import type { Span } from '../model/work-table.ts';
import { RecordReader, RecordWriter, type Spill } from '../store/spill.ts';
import { scanTasks, type TaskPlan } from './plan.ts';

enum Segment {
  end = 0,
  length = 1,
  rank = 2,
  onGpu = 3,
  /** The slice that guessed it, or -1 if it is sure. */
  slice = 4,
  fields = 5,
}

export interface StoredPath {
  segments: Spill;
  /** By slice: up to when its guess was right. */
  trueUntilNs: Float64Array;
}

export const pathPartitions = (plan: TaskPlan): number => scanTasks(plan) * plan.pathParts;

const partNsOf = ({ job, pathParts }: TaskPlan): number => Math.ceil(job.endNs / pathParts);

export function spanOfPartition(plan: TaskPlan, partition: number): { task: number; fromNs: number; untilNs: number } {
  const part = partition % plan.pathParts;
  return {
    task: Math.floor(partition / plan.pathParts),
    fromNs: part === 0 ? Number.NEGATIVE_INFINITY : part * partNsOf(plan),
    untilNs: part === plan.pathParts - 1 ? Number.POSITIVE_INFINITY : (part + 1) * partNsOf(plan),
  };
}

/** A segment goes whole into each part of the time that it touches. Between a job's `windows`, the path is unknown. */
export function pathWriter(
  plan: TaskPlan,
  path: string,
  windows?: Span[],
  slice = -1,
): { add: OnSegment; close(): Spill } {
  const { pathParts, taskOfRank } = plan;
  const spill = new RecordWriter(path, pathPartitions(plan), Segment.fields);
  const partNs = partNsOf(plan);
  const partAt = (ns: number): number => Math.max(0, Math.min(pathParts - 1, Math.floor(ns / partNs)));
  const add: OnSegment = (rank, startNs, endNs, onGpu) => {
    for (let part = partAt(startNs), last = partAt(endNs); part <= last; part++) {
      const at = spill.reserve(taskOfRank[rank] * pathParts + part);
      const { records } = spill;
      records[at + Segment.end] = endNs;
      records[at + Segment.length] = endNs - startNs;
      records[at + Segment.rank] = rank;
      records[at + Segment.onGpu] = Number(onGpu);
      records[at + Segment.slice] = slice;
    }
  };
  const addKnown: OnSegment = (rank, startNs, endNs, onGpu) => {
    for (const known of windowsIn(windows ?? [], { startNs, endNs })) add(rank, known.startNs, known.endNs, onGpu);
  };
  return { add: windows ? addKnown : add, close: () => spill.close() };
}

/** Visits a partition's segments in order of time. */
export function readPath({ segments, trueUntilNs }: StoredPath, partition: number, visit: OnSegment): void {
  const records = new RecordReader().read(segments, partition, 'sorted');
  for (let at = 0; at < records.length; at += Segment.fields) {
    const endNs = records[at + Segment.end];
    const slice = records[at + Segment.slice] | 0;
    if (slice >= 0 && endNs > trueUntilNs[slice]) continue;
    visit(
      records[at + Segment.rank] | 0,
      endNs - records[at + Segment.length],
      endNs,
      records[at + Segment.onGpu] === 1,
    );
  }
}
