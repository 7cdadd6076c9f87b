// The second pass over partitions, on the aligned clock: totals of messages and collectives, and every wait.

import { type Endpoints, Join } from '../../match/join.ts';
import type { NodeClock } from '../../model/job.ts';
import { Detail } from '../../model/thinning.ts';
import { LinkWriter } from '../../replay/links.ts';
import { RecordReader, RecordWriter, type Spill } from '../../store/spill.ts';
import type { CollectiveTotals } from '../../waits/collective-totals.ts';
import { CollectiveAnalyser } from '../../waits/collectives.ts';
import { analyseMessages, emptyMessageTotals, type MessageTotals } from '../../waits/messages.ts';
import { StayAnalyser } from '../../waits/stays.ts';
import { Found } from '../../waits/wait-record.ts';
import { WaitSpiller } from '../../waits/waits.ts';
import { momentFile } from '../moment-file.ts';
import { partitionsOfTask, type TaskPlan } from '../plan.ts';
import type { Links } from '../replay.ts';

export function findWaits(
  plan: TaskPlan,
  {
    endpoints,
    stays,
    clocks,
    lastCallsNs,
  }: { endpoints: Endpoints; stays: Spill; clocks: NodeClock[]; lastCallsNs: number },
  task: number,
  stem: string,
): { spill: Spill; reachesNs: Float64Array; messages: MessageTotals; collectives: CollectiveTotals; links: Links } {
  const spill = new RecordWriter(`${stem}.waits`, plan.bucketEdgesNs.length - 1, Found.fields);
  const join = Join.open(endpoints, clocks);
  const detail = new Detail(plan, clocks, lastCallsNs);
  const waits = new WaitSpiller(join, spill, plan.bucketEdgesNs, detail, clocks, plan.cutOffNs);
  const messages = emptyMessageTotals(plan.job);
  const collectives = new CollectiveAnalyser(join, waits);
  const moments = momentFile(plan, stem, task);
  const links = new LinkWriter(join, moments.moments, plan.tracksPerRank, detail, waits.errorsNs);
  const stayed = new StayAnalyser(join, waits, plan, clocks, (waiter, cause) => links.addHeld(waiter, cause));
  const reader = new RecordReader();
  for (const partition of partitionsOfTask(plan, task, plan.waitTasks)) {
    join.load(partition);
    for (const rows of join.messages()) {
      analyseMessages(join, rows, messages, waits);
      links.addMessages(rows);
      waits.write();
    }
    for (const rows of join.collectives()) {
      for (let first = 0; first < rows; first = join.ends[first]) {
        collectives.add(first);
        links.addCollective(first);
      }
      waits.write();
    }
    stayed.add(reader.read(stays, partition));
  }
  join.close();
  return {
    spill: spill.close(),
    reachesNs: waits.reachesNs,
    messages,
    collectives: collectives.totals,
    links: { ...links.counts, exchanges: links.exchanges, moments: moments.close() },
  };
}
