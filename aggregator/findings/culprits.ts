// The ranks whose own work stands out from their peers', and when. Whether that delayed the job is for the replay to say.
import { groupBy } from '../base/lists.ts';
import { largest, median, sum } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import {
  allCells,
  type Cells,
  judgedCells,
  lengthOver,
  overlapOf,
  stepsIn,
  sumOver,
  type WorkRow,
  type WorkTable,
} from '../model/work-table.ts';
import type { PeerGroup } from './peer-groups.ts';
import { heaviestPart, leastScoreAmong, outliersAmong, PeerWork } from './peer-work.ts';

export interface Culprit {
  /** `stall` is one long delay, or two. */
  kind: 'straggler' | 'stall';
  /** The slowest first. */
  rows: WorkRow[];
  /** The rest of its role. */
  peers: WorkRow[];
  /** Set when they are all of their role on this node, and most of its ranks. */
  node?: number;
  cells: Cells;
  /** The cells are only a part of the steps, or lie outside them. */
  isLocal: boolean;
  /** The first one's work in these cells, less the median of the peers'. */
  excessNs: number;
  /** Among workers that take as many tasks as they can: the first one's time for a task, and its peers'. */
  taskNs?: [own: number, usual: number];
  /** What it must cost to be named. */
  leastCostNs: number;
}

type Suspect = Omit<Culprit, 'peers' | 'node'>;

/** Healthy ranks differ by less. */
const leastExcess = 0.03;
/** Of its own stretch, and of the job. */
const [leastCost, leastCostOfJob] = [0.01, 0.0075];
export const leastStall = { ns: 50e6, share: 0.03, overOthers: 3 };
/** Start-up and end are uneven in most jobs. */
const leastOutsideSteps = { ns: 200e6, share: 0.1 };
/** A busy system delays one rank by so much in all, though not evenly from step to step. */
const mostJitterNs = 100e6;
const fewestDelays = 8;
const mostCulprits = 8;
const mostExamined = 64;

export function findCulprits(results: PassResults, groups: PeerGroup[], jobNs: number, endsWhole: boolean): Culprit[] {
  const { work, plan, ranks } = results;
  const all = allCells(work);
  const outside = work.steps
    ? [{ from: 0, to: work.steps.from }, ...(endsWhole ? [{ from: work.steps.to, to: all.to }] : [])]
    : [endsWhole ? all : whileAllCall(results)];
  const pausedNs = new Map(ranks.map(({ rank, pausedNs }) => [rank, pausedNs]));
  const pausedOf = ({ rank }: WorkRow): number => pausedNs.get(rank) as number;
  const culprits = groups.flatMap(({ rows, tasks }) => {
    if (rows.length < 2) return [];
    const suspects = tasks
      ? byTasks(work, rows, tasks, jobNs)
      : [
          ...(work.steps ? inSteps(results, new PeerWork(rows, work.steps), jobNs) : []),
          ...outside.flatMap((cells) =>
            cells.to > cells.from ? outsideSteps(results, new PeerWork(rows, cells), jobNs) : [],
          ),
        ];
    // What was not recorded looks like work.
    const usualPauseNs = median(rows.map(pausedOf));
    const guilty = joinStalls(suspects).filter(({ rows, excessNs }) => pausedOf(rows[0]) - usualPauseNs < excessNs / 2);
    return guilty.flatMap((suspect) => {
      const named = new Set(guilty.flatMap((one) => (overlapOf(one.cells, suspect.cells) > 0 ? one.rows : [])));
      const peers = rows.filter((row) => !named.has(row));
      const parts = byNodeOrFew(suspect.rows, rows, plan.nodeOfRank);
      return peers.length > 0 ? parts.map((part) => ({ ...suspect, ...part, peers })) : [];
    });
  });
  return culprits.sort((a, b) => b.excessNs - a.excessNs).slice(0, mostCulprits);
}

/** A delay in the first or last step may lie partly outside the steps. */
function joinStalls(suspects: Suspect[]): Suspect[] {
  const all: Suspect[] = [];
  for (const one of suspects) {
    const touches = ({ kind, rows, cells }: Suspect): boolean =>
      kind === 'stall' && rows[0] === one.rows[0] && (cells.to === one.cells.from || cells.from === one.cells.to);
    const other = one.kind === 'stall' && all.find(touches);
    if (!other) all.push({ ...one });
    else {
      other.cells = { from: Math.min(one.cells.from, other.cells.from), to: Math.max(one.cells.to, other.cells.to) };
      other.excessNs += one.excessNs;
    }
  }
  return all;
}

/** In a job that did not end, the time after a rank's last call may be a hang. */
function whileAllCall({ work, progress, plan }: PassResults): Cells {
  const ends = progress
    .filter((_, index) => plan.job.processes[index].main)
    .map(({ lastCall }) => lastCall?.endNs ?? 0);
  const untilNs = -largest(ends.map((ns) => -ns));
  return { from: 0, to: work.edgesNs.filter((ns) => ns <= untilNs).length - 1 };
}

function inSteps({ work, causes }: PassResults, peers: PeerWork, jobNs: number): Suspect[] {
  const { rows, cells: steps } = peers;
  const slow = rows.flatMap((_, member) => {
    const cells = slowCellsOf(peers, member);
    const ns = cells ? sumOver(peers.excessNs[member], cells) : 0;
    return cells && (ns >= mostJitterNs || peers.isSteadyIn(member, cells)) ? { member, cells, ns } : [];
  });
  const stalls = stallsIn(peers, Math.max(leastStall.ns, leastStall.share * jobNs));
  const unnamed = new Map(slow.map((one) => [one.member, one]));
  const suspects: Suspect[] = [];
  const add = (kind: Suspect['kind'], members: number[], cells: Cells, excessNs: number): void => {
    suspects.push({
      ...{ kind, rows: members.map((member) => rows[member]), cells, excessNs },
      isLocal: cells.from > steps.from || cells.to < steps.to,
      leastCostNs: Math.max(leastCost * Math.min(jobNs, lengthOver(work, cells)), leastCostOfJob * jobNs),
    });
  };

  for (const { members, cells, ns } of stalls) {
    // A stall is part of the habit of a rank that is slow anyway, unless it is most of it.
    const habit = unnamed.get(members[0]);
    const restNs = habit ? habit.ns - (overlapOf(habit.cells, cells) > 0 ? ns : 0) : 0;
    if (habit && restNs >= leastExcess * sumOver(peers.usualNs, habit.cells) && overlapOf(habit.cells, cells) > 0)
      continue;
    if (restNs < ns / 4) for (const member of members) unnamed.delete(member);
    // A cell of many steps may hold a short spell of them.
    const isOne = stepsIn(work, cells) <= 2 || causes.episodes.longestNs[rows[members[0]].rank] >= ns / 4;
    add(isOne ? 'stall' : 'straggler', members, cells, ns);
  }
  for (const { member, cells } of slow.sort((a, b) => b.ns - a.ns).slice(0, mostExamined)) {
    if (!unnamed.has(member)) continue;
    const outliers = peers.outliersIn(cells, leastExcess);
    const own = outliers.find((one) => one.member === member);
    if (!own) continue;
    // Ranks that are slow together hide each other, so they are one finding.
    const alike = outliers.filter(({ member, excessNs }) => {
      const other = unnamed.get(member)?.cells;
      const isThen = other && overlapOf(other, cells) >= 0.6 * Math.max(other.to - other.from, cells.to - cells.from);
      return isThen && excessNs >= own.excessNs / 2;
    });
    for (const one of alike) unnamed.delete(one.member);
    add(
      'straggler',
      alike.map((one) => one.member),
      cells,
      alike[0].excessNs,
    );
  }
  return suspects;
}

/** For a rank that is slow only now and then, from its first spike to its last. */
function slowCellsOf(peers: PeerWork, member: number): Cells | undefined {
  const stretch = peers.slowStretchOf(member);
  if (stretch === peers.cells) return stretch;
  if (!peers.spikesByHabit(member)) {
    // One accident among a few steps is no stretch of slow ones.
    const middleOf = (byCell: Float64Array): number => median(byCell.subarray(stretch?.from, stretch?.to));
    return stretch && middleOf(peers.excessNs[member]) >= (leastExcess / 2) * middleOf(peers.usualNs)
      ? stretch
      : undefined;
  }
  const spikes = peers.spikesOf(member);
  const weightOf = (some: typeof spikes): number => sum(some.map(({ ns }) => ns));
  // Spikes may also come a few in a row.
  if (stretch && weightOf(spikes.filter((spike) => overlapOf(spike, stretch) > 0)) >= 0.8 * weightOf(spikes))
    return stretch;
  const cells = { from: spikes[0].from, to: spikes[spikes.length - 1].to };
  return cells.to - cells.from > (peers.cells.to - peers.cells.from) / 2 ? peers.cells : cells;
}

/** Delays that are far longer than what happens to the ranks now and then. Ranks that stall at once have one. */
function stallsIn(peers: PeerWork, leastNs: number): { members: number[]; cells: Cells; ns: number }[] {
  const spikes = peers.rows.flatMap((_, member) => peers.spikesOf(member).map((spike) => ({ ...spike, member })));
  const stalls: ReturnType<typeof stallsIn> = [];
  let usualNs = 0;
  for (const { member, from, to, ns } of spikes.sort((a, b) => b.ns - a.ns)) {
    const same = stalls.find(({ cells }) => from <= cells.to && to >= cells.from);
    if (same?.members[0] === member && same.cells.to - same.cells.from < 2 && ns >= same.ns / 10) {
      // It lay across the edge of two cells.
      Object.assign(same, {
        cells: { from: Math.min(from, same.cells.from), to: Math.max(to, same.cells.to) },
        ns: same.ns + ns,
      });
    } else if (same && !same.members.includes(member) && ns >= same.ns / 2) same.members.push(member);
    else if (stalls.length < 2 && ns >= leastNs) stalls.push({ members: [member], cells: { from, to }, ns });
    else {
      usualNs = ns;
      break;
    }
  }
  return stalls.filter(({ ns }) => ns >= leastStall.overOthers * Math.max(usualNs, 4 * peers.scatterNs));
}

/** A slow worker is as busy as the others, and does fewer tasks. Those may differ in length, and by chance it may get long ones. */
function byTasks(work: WorkTable, rows: WorkRow[], tasks: number[], jobNs: number): Suspect[] {
  const paced = rows.find(({ laps }) => laps === work.stepsBefore.at(-1));
  const cells = judgedCells(work);
  const timesNs = rows.map(({ workNs }, member) => sum(workNs) / tasks[member]);
  // A cell without work is a request that got no task.
  const lapsNs = paced?.workNs.subarray(cells.from, cells.to).filter((ns) => ns > median(timesNs) / 100) ?? [];
  const meanNs = sum(lapsNs) / lapsNs.length;
  const variance = sum(Array.from(lapsNs, (ns) => (ns / meanNs - 1) ** 2)) / lapsNs.length;
  const ofTask = work.steps && paced ? (variance * stepsIn(work, cells)) / (cells.to - cells.from) : 1;
  const chance = Math.sqrt((ofTask * (1 + 1 / (rows.length - 1))) / median(tasks));
  const outliers = outliersAmong(timesNs, Math.max(leastExcess, leastScoreAmong(rows.length) * chance));
  if (outliers.length === 0 || work.isPart) return [];
  const [{ member, excessNs }] = outliers;
  return [
    {
      ...{ kind: 'straggler', rows: outliers.map((one) => rows[one.member]), cells, isLocal: false },
      ...{ excessNs: excessNs * tasks[member], leastCostNs: leastCostOfJob * jobNs },
      taskNs: [timesNs[member], timesNs[member] - excessNs],
    },
  ];
}

/** Slices of time are no independent trials, so there it takes a large difference, or to be late again and again. */
function outsideSteps({ work, causes }: PassResults, peers: PeerWork, jobNs: number): Suspect[] {
  const outliers = peers.outliersIn(peers.cells, leastExcess);
  if (outliers.length === 0) return [];
  const [{ member, excessNs }] = outliers;
  const { longestNs, count, totalNs, squares } = causes.episodes;
  const { rank } = peers.rows[member];
  // Delays count by weight: many short ones and a long one are about one.
  const isHabit = ({ rank }: WorkRow): boolean => !work.steps && totalNs[rank] ** 2 > fewestDelays * squares[rank];
  const isStall = longestNs[rank] >= excessNs / 2 || count[rank] === 1;
  const leastCostNs = isHabit(peers.rows[member])
    ? leastCost * jobNs
    : Math.max(leastOutsideSteps.share * jobNs, isStall || work.steps ? leastOutsideSteps.ns : 0);
  if (excessNs < leastCostNs) return [];
  const rows = outliers
    .filter((one) => one.excessNs >= Math.min(excessNs / 2, Math.max(excessNs / 4, leastCostNs)))
    .map((one) => peers.rows[one.member]);
  const part = heaviestPart(peers.excessNs[member], peers.cells, excessNs / (peers.cells.to - peers.cells.from) / 2);
  const isLocal = isStall || work.steps !== null || part.to - part.from < (peers.cells.to - peers.cells.from) / 2;
  // Its peers may have worked through the first of it, so its cells reach back as far again.
  const cells = isStall || !isLocal ? peers.cells : part;
  return [{ kind: isStall ? 'stall' : 'straggler', rows, cells, isLocal, excessNs, leastCostNs }];
}

/** Whole nodes each on their own, and the rest if they are few. Many slow ranks are an imbalance. */
function byNodeOrFew(rows: WorkRow[], among: WorkRow[], nodeOfRank: Int32Array): Pick<Culprit, 'rows' | 'node'>[] {
  const nodeOf = ({ rank }: WorkRow): number => nodeOfRank[rank];
  const [byNode, peersByNode, ranksByNode] = [
    [...groupBy(rows, nodeOf)],
    groupBy(among, nodeOf),
    groupBy(nodeOfRank, (node) => node),
  ];
  // A node may also hold a few ranks of another role.
  const areNodes = byNode.every(
    ([node, { length }]) =>
      length > 1 && length === peersByNode.get(node)?.length && 2 * length > (ranksByNode.get(node) as number[]).length,
  );
  if (areNodes && byNode.length === 1) return [{ rows, node: byNode[0][0] }];
  const isFew = (count: number, of: number): boolean => count <= Math.min(mostCulprits, Math.max(2, of / 3));
  return isFew(rows.length, among.length) || (areNodes && isFew(byNode.length, peersByNode.size)) ? [{ rows }] : [];
}
