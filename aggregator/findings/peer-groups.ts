// Whose own work can be held against whose.
import { largest, median } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { ranksMissingCalls } from '../model/unseen.ts';
import { judgedCells, type Role, sumOver, type WorkRow } from '../model/work-table.ts';
import type { RankFigures } from '../profile/profile.ts';

export interface PeerGroup {
  role: Role;
  /** Those of its ranks that have work, and whose calls are all known. */
  rows: WorkRow[];
  idle: WorkRow[];
  /** By row, where a master gives each worker as many as it can take. Their steps then do not line up. */
  tasks?: number[];
}

/** Of the work of the busier half. Where as many are idle as busy, it must be plainer, or those may just be slow. */
const [mostIdleShare, mostIdleShareInTie] = [0.2, 0.05];

export function peerGroupsOf({ plan, work, roles, ranks }: PassResults): PeerGroup[] {
  const unseen = new Set(ranksMissingCalls(plan.job));
  const rowOf = new Map(work.rows.map((row) => [row.rank, row]));
  const figuresOf = new Map(ranks.map((figures) => [figures.rank, figures]));
  const totalOf = ({ workNs }: WorkRow): number => sumOver(workNs, judgedCells(work));
  const members = roles.map((role) =>
    role.ranks.flatMap((rank) => (unseen.has(rank) ? [] : (rowOf.get(rank) as WorkRow))),
  );
  const usualsNs = members.map((all) => (all.length > 0 ? median(all.map(totalOf)) : 0));
  return roles.flatMap((role, number) => {
    const all = members[number];
    const totals = all.map(totalOf);
    const sorted = totals.toSorted((a, b) => a - b);
    const [lowNs, highNs] = [sorted[(all.length - 1) >> 1], sorted[all.length >> 1]];
    // Of two, one may as well be slow as the other idle, unless another role shows how much work is usual.
    const isTold = all.length > 2 || usualsNs.some((ns, other) => other !== number && ns >= highNs / 2);
    const isTie = isTold && lowNs < mostIdleShareInTie * highNs;
    const leastNs = mostIdleShare * (isTie ? highNs : lowNs);
    const [rows, idle] = [true, false].map((works) => all.filter((_, at) => totals[at] >= leastNs === works));
    if (rows.length === 0) return [];
    const workers = rows.map(({ rank }) => figuresOf.get(rank) as RankFigures);
    return { role, rows, idle, tasks: role.isWorker ? tasksOf(workers) : undefined };
  });
}

/** A worker sends as often for each task. */
function tasksOf(workers: RankFigures[]): number[] | undefined {
  const counts = workers.map(({ sends }) => sends);
  const [fewest, most] = [-largest(counts.map((count) => -count)), largest(counts)];
  const { messageSites } = workers[0].habits;
  const areFree = workers.every(({ habits }) => habits.collectives === '' && habits.messageSites === messageSites);
  return areFree && fewest > 0 && most > fewest + 2 ? counts : undefined;
}
