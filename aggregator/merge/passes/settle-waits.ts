// The second pass over slices, forwards in time: how much of each wait was inherited.
import { historyGroups, reversed, slicesToRecall } from '../../causes/history.ts';
import { InheritanceSweep } from '../../causes/inheritance.ts';
import { RecordWriter, type Spill } from '../../store/spill.ts';
import { Settled } from '../../waits/wait-record.ts';
import type { TaskPlan } from '../plan.ts';
import type { Slice } from '../slices.ts';
import { bucketReader, type History } from './keep-history.ts';

export interface SettledSlice {
  /** A partition for each bucket, and a last one that repeats the waits which may overrule those of earlier slices. */
  waits: Spill;
  /** The earliest start among those. */
  overrulesFromNs: number;
}

/** Its memory passes from one task to the next. */
let idle: InheritanceSweep | undefined;

export function settleWaits(
  { job, historyDepth }: TaskPlan,
  { found, slices, histories }: { found: Spill; slices: Slice[]; histories: History[] },
  task: number,
  stem: string,
): SettledSlice {
  const { firstBucket, buckets, fromNs, reachNs } = slices[task];
  if (idle?.ranks === job.size && idle.depth === historyDepth) idle.restart();
  else idle = new InheritanceSweep(job.size, historyDepth);
  const sweep = idle;
  recall(sweep, histories.filter((_, slice) => slice < task && slices[slice].untilNs > reachNs).reverse());

  const spill = new RecordWriter(`${stem}.waits`, buckets + 1, Settled.fields);
  let overrulesFromNs = Number.POSITIVE_INFINITY;
  for (let bucket = 0; bucket < buckets; bucket++) {
    const count = sweep.sweep(bucketReader.read(found, firstBucket + bucket, 'sorted'));
    const { settled, standing } = sweep;
    for (const number of sweep.overruling) {
      const at = number * Settled.fields;
      const startNs = settled[at + Settled.end] - settled[at + Settled.length];
      if (number >= count || startNs >= fromNs) continue;
      overrulesFromNs = Math.min(overrulesFromNs, startNs);
      spill.records.set(settled.subarray(at, at + Settled.fields), spill.reserve(buckets));
    }
    for (let number = 0; number < count; number++) standing[number] |= bucket;
    spill.addAll(settled, standing, count);
  }
  return { waits: spill.close(), overrulesFromNs };
}

/** `histories` are those within reach, the nearest first. */
function recall(sweep: InheritanceSweep, histories: History[]): void {
  const fewestCalls = histories.map((history) => history.fewestCalls);
  for (let group = 0; group < historyGroups(sweep.ranks); group++) {
    for (const { waits } of histories.slice(0, slicesToRecall(fewestCalls, group, sweep.depth)).reverse()) {
      sweep.sweep(reversed(bucketReader.read(waits, group)));
    }
  }
}
