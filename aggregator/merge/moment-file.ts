// A task's file of the replay's moments.
import { Moment } from '../../tables/replay.ts';
import { MomentWriter, momentSorts } from '../replay/moments.ts';
import { RecordWriter, type Spill } from '../store/spill.ts';
import { scanTasks, type TaskPlan } from './plan.ts';

/** The tasks that find waits are the first writers, and those that link streams follow. */
export function momentFile(plan: TaskPlan, stem: string, writer: number): { moments: MomentWriter; close(): Spill } {
  const { bucketEdgesNs, waitTasks } = plan;
  const spill = new RecordWriter(`${stem}.moments`, bucketEdgesNs.length - 1, Moment.fields, momentSorts);
  const moments = new MomentWriter(spill, bucketEdgesNs, writer, waitTasks + scanTasks(plan));
  return { moments, close: () => spill.close() };
}
