// The first pass over slices, on their last buckets only: the waits that later slices look back to.
import { HistoryWriter, historyGroups } from '../../causes/history.ts';
import { RecordReader, RecordWriter, type Spill } from '../../store/spill.ts';
import { Found } from '../../waits/wait-record.ts';
import type { TaskPlan } from '../plan.ts';
import type { Slice } from '../slices.ts';

export interface History {
  /** A partition for each group of ranks. */
  waits: Spill;
  fewestCalls: Int32Array;
}

/** Its memory passes from one task to the next. */
export const bucketReader = new RecordReader();

export function keepHistory(
  { job, historyDepth, bucketEdgesNs }: TaskPlan,
  { found, slices }: { found: Spill; slices: Slice[] },
  task: number,
  stem: string,
): History {
  const { firstBucket, buckets } = slices[task];
  const reachNs = slices.slice(task + 1).reduce((least, one) => Math.min(least, one.reachNs), Number.POSITIVE_INFINITY);
  const spill = new RecordWriter(`${stem}.waits`, historyGroups(job.size), Found.fields);
  const history = new HistoryWriter(spill, job.size, historyDepth, reachNs);
  for (let bucket = firstBucket + buckets - 1; bucket >= firstBucket && bucketEdgesNs[bucket + 1] > reachNs; bucket--) {
    history.add(bucketReader.read(found, bucket, 'sorted'));
  }
  return { waits: spill.close(), fewestCalls: history.fewestCalls() };
}
