// Whose own work can be held against whose.
import { largest, median, smallest } from '../../base/numbers.ts';
import type { PassResults } from '../../merge/run-passes.ts';
import { ranksMissingCalls } from '../../model/unseen.ts';
import { judgedCells, type Role, sumOver, type WorkRow } from '../../model/work-table.ts';
import { queuedShareOf, type RankFigures } from '../../profile/profile.ts';
import { PeerWork } from './peer-work.ts';

export interface PeerGroup {
  role: Role;
  /** Those of its ranks that have work, and whose calls are all known. */
  rows: WorkRow[];
  idle: WorkRow[];
  /** By row, where each worker takes as many as it can. Their steps then do not line up. */
  tasks?: number[];
  /** Absent without steps that line up, or without peers. */
  inSteps?: PeerWork;
  /** Of the usual one's work, in which it stood ready without a core. */
  queuedShare: number;
}

/** Of the work of the busier half. Where as many are idle as busy, it must be plainer, or those may just be slow. */
const [mostIdleShare, mostIdleShareInTie] = [0.2, 0.05];

/** In the roles of `working`, nobody is idle. */
export function peerGroupsOf({ plan, work, roles, ranks, causes }: PassResults, working: Role[] = []): PeerGroup[] {
  // Calls that were lost from the middle of a trace look like work. A torn end takes only its last.
  const holed = plan.job.processes.filter(({ damage }) => damage.some(({ code }) => code !== 'bytes'));
  const unseen = new Set([...ranksMissingCalls(plan.job), ...holed.map(({ rank }) => rank)]);
  const rowOf = new Map(work.rows.map((row) => [row.rank, row]));
  const figuresOf = new Map(ranks.map((figures) => [figures.rank, figures]));
  const totalOf = ({ workNs }: WorkRow): number => sumOver(workNs, judgedCells(work));
  // One long delay is no work that another rank lacks.
  const lastingOf = (row: WorkRow): number =>
    totalOf(row) -
    (work.steps ? largest(row.workNs.subarray(work.steps.from, work.steps.to)) : causes.episodes.longestNs[row.rank]);
  return roles.flatMap((role) => {
    const all = role.ranks.flatMap((rank) => (unseen.has(rank) ? [] : (rowOf.get(rank) as WorkRow)));
    const totals = all.map(totalOf);
    const sorted = totals.toSorted((a, b) => a - b);
    const [lowNs, highNs] = [sorted[(all.length - 1) >> 1], sorted[all.length >> 1]];
    const isTie = lowNs < mostIdleShareInTie * (all.length === 2 ? largest(all.map(lastingOf)) : highNs);
    const leastNs = working.includes(role) ? 0 : mostIdleShare * (isTie ? highNs : lowNs);
    const [rows, idle] = [true, false].map((works) => all.filter((_, at) => totals[at] >= leastNs === works));
    if (rows.length === 0) return [];
    const workers = rows.map(({ rank }) => figuresOf.get(rank) as RankFigures);
    const tasks = tasksOf(workers, role);
    const inSteps = work.steps && rows.length > 1 && !tasks ? new PeerWork(rows, work.steps) : undefined;
    return { role, rows, idle, tasks, inSteps, queuedShare: median(workers.map(queuedShareOf)) };
  });
}

/** For each task, a worker sends as often to its master, or takes a number from a shared counter. */
function tasksOf(workers: RankFigures[], { isWorker }: Role): number[] | undefined {
  const counts = workers.map(({ sends, fetches, habits }) => (isWorker ? sends : habits.messageSites ? 0 : fetches));
  const [fewest, most] = [smallest(counts), largest(counts)];
  const { messageSites } = workers[0].habits;
  const areFree = workers.every(({ habits }) => habits.collectives === '' && habits.messageSites === messageSites);
  return areFree && fewest > 0 && most > fewest + 2 ? counts : undefined;
}
