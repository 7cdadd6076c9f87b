// The second pass over partitions, on the aligned clock: totals of messages and collectives, and every wait.

import { type Endpoints, Join } from '../../match/join.ts';
import type { NodeClock } from '../../model/job.ts';
import { RecordWriter, type Spill } from '../../store/spill.ts';
import type { CollectiveTotals } from '../../waits/collective-totals.ts';
import { CollectiveAnalyser } from '../../waits/collectives.ts';
import { analyseMessages, emptyMessageTotals, type MessageTotals } from '../../waits/messages.ts';
import { Found } from '../../waits/wait-record.ts';
import { WaitSpiller } from '../../waits/waits.ts';
import { partitionsOfTask, type TaskPlan } from '../plan.ts';

export function findWaits(
  plan: TaskPlan,
  { endpoints, clocks }: { endpoints: Endpoints; clocks: NodeClock[] },
  task: number,
  stem: string,
): { spill: Spill; reachesNs: Float64Array; messages: MessageTotals; collectives: CollectiveTotals } {
  const spill = new RecordWriter(`${stem}.waits`, plan.bucketEdgesNs.length - 1, Found.fields);
  const join = Join.open(endpoints, clocks);
  const waits = new WaitSpiller(join, spill, plan.bucketEdgesNs, plan.detailEndNs, clocks);
  const messages = emptyMessageTotals(plan.job);
  const collectives = new CollectiveAnalyser(join, waits);
  for (const partition of partitionsOfTask(plan, task, plan.waitTasks)) {
    join.load(partition);
    for (const rows of join.messages()) {
      analyseMessages(join, rows, messages, waits);
      waits.write();
    }
    for (const rows of join.collectives()) {
      for (let first = 0; first < rows; first = join.ends[first]) collectives.add(first);
      waits.write();
    }
  }
  join.close();
  return { spill: spill.close(), reachesNs: waits.reachesNs, messages, collectives: collectives.totals };
}
