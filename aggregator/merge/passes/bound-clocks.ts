// The first pass over partitions: what the matches that span nodes say about their clocks.
import { ClockEvidence, Witnesses } from '../../align/index.ts';
import { type Endpoints, Join } from '../../match/join.ts';
import { PartWriter, type StoredPart } from '../../store/scratch.ts';
import { partitionsOfTask, type TaskPlan } from '../plan.ts';

export function boundClocks(plan: TaskPlan, endpoints: Endpoints, task: number, stem: string): StoredPart[] {
  const evidence = new ClockEvidence(plan.job);
  gatherEvidence(plan, endpoints, partitionsOfTask(plan, task, plan.clockTasks), evidence);
  const shares = new PartWriter(`${stem}.evidence`);
  return Array.from({ length: plan.pairTasks }, (_, share) => shares.add(evidence.export(share, plan.pairTasks)));
}

export function gatherEvidence(
  plan: TaskPlan,
  endpoints: Endpoints,
  partitions: Iterable<number>,
  evidence: ClockEvidence,
): void {
  const witnesses = new Witnesses(plan.nodeOfRank, evidence);
  const join = Join.open(endpoints);
  for (const partition of partitions) {
    join.load(partition, true);
    for (const rows of join.messages()) witnesses.addMessages(join, rows);
    for (const rows of join.collectives()) witnesses.addCollectives(join, rows);
  }
  join.close();
}
