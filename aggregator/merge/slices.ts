// The sweep's tasks, and what they leave on scratch disk.
import { sum } from '../base/numbers.ts';
import { RecordReader, type Spill } from '../store/spill.ts';
import { Settled } from '../waits/wait-record.ts';
import type { Plan } from './plan.ts';

/** Neighbouring buckets of waits. */
export interface Slice {
  firstBucket: number;
  buckets: number;
  fromNs: number;
  untilNs: number;
  /** How far back its waits look. */
  reachNs: number;
}

/** `counts` and `reachesNs` go by bucket. */
export function cutSlices(plan: Plan, counts: Float64Array, reachesNs: Float64Array): Slice[] {
  const { bucketEdgesNs, leastSliceWaits, mostSlices } = plan;
  const waitsEach = Math.max(leastSliceWaits, sum(counts) / mostSlices);
  const slices: Slice[] = [];
  for (let bucket = 0; bucket < counts.length; ) {
    const firstBucket = bucket;
    let reachNs = Number.POSITIVE_INFINITY;
    for (let waits = 0; bucket < counts.length && waits < waitsEach; bucket++) {
      waits += counts[bucket];
      reachNs = Math.min(reachNs, reachesNs[bucket]);
    }
    const span = { fromNs: bucketEdgesNs[firstBucket], untilNs: bucketEdgesNs[bucket] };
    slices.push({ firstBucket, buckets: bucket - firstBucket, ...span, reachNs });
  }
  return slices;
}

/** A slice's waits after both sweeps. Each has a partition for each of the slice's buckets. */
export interface SweptWaits {
  settled: Spill;
  /** Where those lie in `settled` that a longer wait has taken the place of. */
  overruled: Spill;
}

export class SweptReader {
  private readonly settled = new RecordReader();
  private readonly overruled = new RecordReader();

  /** An overruled wait has the rank -1. */
  read({ settled, overruled }: SweptWaits, bucket: number): Float64Array {
    const waits = this.settled.read(settled, bucket);
    for (const at of this.overruled.read(overruled, bucket)) waits[at + Settled.rank] = -1;
    return waits;
  }
}
