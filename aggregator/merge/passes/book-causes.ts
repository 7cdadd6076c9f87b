// The third pass over slices, backwards in time: root causes, delays and a guess at the critical path.
import { PathWalk } from '../../causes/critical-path.ts';
import { Delay, DelayWriter } from '../../causes/episodes.ts';
import { RootCauseSweep, type SweepShape } from '../../causes/root-causes.ts';
import type { SweptSlice } from '../../causes/seams.ts';
import { RecordWriter, type Spill } from '../../store/spill.ts';
import { pathWriter } from '../path-file.ts';
import { scanTasks, type TaskPlan } from '../plan.ts';
import type { Slice } from '../slices.ts';
import { bucketReader } from './keep-history.ts';
import type { SettledSlice } from './settle-waits.ts';

interface Input {
  shape: SweepShape;
  slices: Slice[];
  settled: SettledSlice[];
  /** Where the critical path ends. */
  endNs: number;
}

/** Task 0 has the last slice, since the results are joined from there. */
export function bookCauses(
  plan: TaskPlan,
  { shape, slices, settled, endNs }: Input,
  task: number,
  stem: string,
): SweptSlice & Record<'overruled' | 'delays' | 'path', Spill> {
  const slice = slices.length - 1 - task;
  const { buckets, fromNs, untilNs } = slices[slice];
  const overruled = new RecordWriter(`${stem}.overruled`, buckets, 1);
  const delays = new RecordWriter(`${stem}.delays`, scanTasks(plan), Delay.fields);
  const path = pathWriter(plan, `${stem}.path`, shape.windows, slice);
  const walk = new PathWalk(path.add, endNs);
  const sweep = new RootCauseSweep(shape, walk, new DelayWriter(delays, plan.taskOfRank));
  for (let later = slice + 1; later < slices.length; later++) {
    const { waits, overrulesFromNs } = settled[later];
    if (overrulesFromNs < untilNs) sweep.giveWayTo(bucketReader.read(waits, slices[later].buckets));
  }
  for (let bucket = buckets - 1; bucket >= 0; bucket--) {
    for (const at of sweep.sweep(bucketReader.read(settled[slice].waits, bucket))) {
      overruled.records[overruled.reserve(bucket)] = at;
    }
  }
  return {
    totals: sweep.finish(),
    unpaid: sweep.costs.unpaidBefore(fromNs),
    pathExit: walk.point,
    overruled: overruled.close(),
    delays: delays.close(),
    path: path.close(),
  };
}
