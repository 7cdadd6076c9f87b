// The second pass over partitions, on the aligned clock: totals of messages and collectives, and every wait.

import { type Endpoints, Join } from '../../match/join.ts';
import type { NodeClock } from '../../model/job.ts';
import { RecordWriter, type Spill } from '../../store/spill.ts';
import type { CollectiveTotals } from '../../waits/collective-totals.ts';
import { CollectiveAnalyser } from '../../waits/collectives.ts';
import { analyseMessages, emptyMessageTotals, type MessageTotals } from '../../waits/messages.ts';
import { WaitSize } from '../../waits/wait-record.ts';
import { WaitSpiller } from '../../waits/waits.ts';
import { bucketCount, type Plan, partitionsOfTask } from '../plan.ts';

export function findWaits(
  plan: Plan,
  { endpoints, clocks }: { endpoints: Endpoints; clocks: NodeClock[] },
  task: number,
  stem: string,
): { spill: Spill; messages: MessageTotals; collectives: CollectiveTotals } {
  const spill = new RecordWriter(`${stem}.waits`, bucketCount(plan), WaitSize.unsettledBytes);
  const waits = new WaitSpiller(spill, plan.bucketOfSlice, plan.job.endNs, plan.detailEndNs, clocks);
  const join = new Join(endpoints, clocks);
  const messages = emptyMessageTotals(plan.job);
  const collectives = new CollectiveAnalyser(join, waits);
  for (const partition of partitionsOfTask(plan, task, plan.waitTasks)) {
    join.load(partition);
    waits.expect(join.ends.length);
    for (const rows of join.messages()) {
      analyseMessages(join, rows, messages, waits);
      waits.write(join.sides);
    }
    for (const rows of join.collectives()) {
      for (let first = 0; first < rows; first = join.ends[first]) collectives.add(first);
      waits.write(join.sides);
    }
  }
  join.close();
  return { spill: spill.close(), messages, collectives: collectives.totals };
}
