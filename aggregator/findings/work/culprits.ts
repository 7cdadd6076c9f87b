// The ranks whose own work stands out from their peers', and when. Whether that delayed the job is for the replay to say.
import { groupBy } from '../../base/lists.ts';
import { largest, median, smallest, sum } from '../../base/numbers.ts';
import type { PassResults } from '../../merge/run-passes.ts';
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
} from '../../model/work-table.ts';
import type { RankFigures } from '../../profile/profile.ts';
import type { PeerGroup } from './peer-groups.ts';
import {
  fewestToTell,
  heaviestPart,
  leastExcess,
  leastScoreAmong,
  type Outlier,
  outliersAmong,
  PeerWork,
  spikeOverOthers,
} from './peer-work.ts';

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
  /** In most of these cells it has far less than its mean excess. */
  isFitful?: boolean;
  /** The first one's work in these cells, less the median of the peers'. */
  excessNs: number;
  /** Among workers that take as many tasks as they can: the first one's time for a task, and its peers'. */
  taskNs?: [own: number, usual: number];
  /** What it must cost to be named. */
  leastCostNs: number;
}

type Suspect = Omit<Culprit, 'peers' | 'node'>;
type HiccupOf = (row: WorkRow) => number;

/** Of its own stretch, and of the job. */
const [leastCost, leastCostOfJob] = [0.01, 0.0075];
/** The system holds a rank up now and then, though not evenly from step to step: so long if it never lacks a core, and if it does. */
const [leastHiccupNs, mostHiccupNs] = [5e6, 40e6];
/** Where no steps tell what chance does. The first rank reads and writes for all in most jobs. */
const [leastDelay, leastDelayOfFirst, leastHiccups] = [0.04, 0.07, 2.5];
/** Start-up and end are uneven in most jobs. */
const leastExcessOutsideSteps = 1 / 3;
/** One slow step is no stall, unless it is much of the run's work or as long as several. */
const longStall = { share: 0.035, steps: 3 };
/** Fewer may be accidents in a row. */
const fewestInSpell = 5;
const fewestDelays = 8;
const mostCulprits = 8;
const mostExamined = 64;

/** Start-up, and the end unless that may be a hang. */
export function aroundSteps(work: WorkTable, endsWhole: boolean): Cells[] {
  const { steps } = work;
  const parts = steps
    ? [{ from: 0, to: steps.from }, ...(endsWhole ? [{ from: steps.to, to: allCells(work).to }] : [])]
    : [];
  return parts.filter(({ from, to }) => to > from);
}

export function findCulprits(results: PassResults, groups: PeerGroup[], jobNs: number, endsWhole: boolean): Culprit[] {
  const { work, plan, ranks } = results;
  const outside = work.steps ? aroundSteps(work, endsWhole) : [endsWhole ? allCells(work) : whileAllCall(results)];
  const figuresOf = new Map(ranks.map((figures) => [figures.rank, figures]));
  const hiccupOf: HiccupOf = ({ rank }) => {
    const { cores, startNs, endNs } = figuresOf.get(rank) as RankFigures;
    return Math.max(leastHiccupNs, Math.min(mostHiccupNs, cores.queued * (endNs - startNs)));
  };
  const unseenWaitsNs = new Map(
    plan.job.processes.flatMap(({ rank, info }) => (info.unseen_waits_ns ? [[rank, info.unseen_waits_ns]] : [])),
  );
  // What was not recorded looks like work, and so does polling for what others have yet to send.
  const doubtfulOf = ({ rank }: WorkRow): number => {
    const { pausedNs, untilDoneNs } = figuresOf.get(rank) as RankFigures;
    return pausedNs + untilDoneNs + (unseenWaitsNs.get(rank) ?? 0);
  };
  const culprits = groups.flatMap(({ rows, tasks, inSteps }) => {
    if (rows.length < 2) return [];
    const suspects = tasks
      ? byTasks(results, rows, tasks, jobNs)
      : inSteps
        ? withinSteps(results, inSteps, jobNs, hiccupOf)
        : [];
    const usualDelayNs = inSteps ? longestDelayBeside(suspects, inSteps) : 0;
    for (const cells of tasks ? [] : outside.filter(({ from, to }) => to > from)) {
      const peers = new PeerWork(rows, cells);
      const widened = suspects.filter((suspect) => widen(suspect, peers));
      const isNew = ({ rows, excessNs }: Suspect): boolean =>
        excessNs >= spikeOverOthers * usualDelayNs && !widened.some((one) => one.rows[0] === rows[0]);
      suspects.push(...outsideSteps(results, peers, jobNs, hiccupOf).filter(isNew));
    }
    const usualNs = median(rows.map(doubtfulOf));
    const guilty = suspects.flatMap((suspect) => {
      const sure = suspect.rows.filter((row) => doubtfulOf(row) - usualNs < suspect.excessNs / 4);
      return sure.length > 0 && !isOutOfPhase(suspect, rows, work) ? { ...suspect, rows: sure } : [];
    });
    return guilty.flatMap((suspect) => {
      const named = new Set(guilty.flatMap((one) => (overlapOf(one.cells, suspect.cells) > 0 ? one.rows : [])));
      const peers = rows.filter((row) => !named.has(row));
      const parts = byNodeOrFew(suspect.rows, rows, plan.nodeOfRank);
      return peers.length > 0 ? parts.map((part) => ({ ...suspect, ...part, peers })) : [];
    });
  });
  // A few cells of a longer run tell no scatter.
  const isTold = ({ rows, cells, excessNs }: Culprit): boolean =>
    !work.isPart ||
    allCells(work).to >= fewestToTell ||
    excessNs >= Math.max(leastHiccups * mostHiccupNs, sumOver(rows[0].workNs, cells) / 5);
  return culprits
    .filter(isTold)
    .sort((a, b) => b.excessNs - a.excessNs)
    .slice(0, mostCulprits);
}

/** Where a rank's steps end elsewhere in its loop than its peers' do, it has at one end of them what it lacks at the other. */
function isOutOfPhase({ rows: [own], cells, excessNs }: Suspect, rows: WorkRow[], { steps }: WorkTable): boolean {
  const inner = steps && { from: steps.from + 1, to: steps.to - 1 };
  if (!inner || overlapOf(cells, inner) > 0) return false;
  const atEnds = ({ workNs }: WorkRow): number => sum(workNs) - sumOver(workNs, inner);
  return atEnds(own) - median(rows.filter((row) => row !== own).map(atEnds)) < excessNs / 2;
}

/** The most that a rank works more than its peers in a cell that is in no stall. */
function longestDelayBeside(suspects: Suspect[], { excessNs }: PeerWork): number {
  const stalls = suspects.filter(({ kind }) => kind === 'stall');
  const isPlain = (_: number, cell: number): boolean =>
    stalls.every(({ cells }) => cell < cells.from || cell >= cells.to);
  return largest(excessNs.map((excess) => largest(excess.filter(isPlain))));
}

/** A delay in the first or last step may lie partly outside the steps. If so, the stall takes those cells in. */
function widen(stall: Suspect, { rows, cells, excessNs }: PeerWork): boolean {
  if (stall.kind !== 'stall' || (cells.to !== stall.cells.from && cells.from !== stall.cells.to)) return false;
  const moreNs = sumOver(excessNs[rows.indexOf(stall.rows[0])], cells);
  if (moreNs < stall.excessNs / 5) return false;
  stall.cells = { from: Math.min(cells.from, stall.cells.from), to: Math.max(cells.to, stall.cells.to) };
  stall.excessNs += moreNs;
  return true;
}

/** In a job that did not end, the time after a rank's last call may be a hang. */
function whileAllCall({ work, progress, plan }: PassResults): Cells {
  const ends = progress
    .filter((_, index) => plan.job.processes[index].main)
    .map(({ lastCall }) => lastCall?.endNs ?? 0);
  const untilNs = smallest(ends);
  return { from: 0, to: work.edgesNs.filter((ns) => ns <= untilNs).length - 1 };
}

function withinSteps({ work, causes }: PassResults, peers: PeerWork, jobNs: number, hiccupOf: HiccupOf): Suspect[] {
  const { rows, cells: steps } = peers;
  const usualNs = sumOver(peers.usualNs, steps);
  const longNs = Math.max(leastCost * jobNs, (longStall.steps * usualNs) / stepsIn(work, steps));
  const leastStallOf = (row: WorkRow): number => Math.max(hiccupOf(row), Math.min(longStall.share * usualNs, longNs));
  const slow = rows.flatMap((row, member) => {
    const cells = slowCellsOf(peers, member);
    const ns = cells ? sumOver(peers.excessNs[member], cells) : 0;
    if (!cells || ns < peers.wanderNs || peers.isOutrun(member, cells) || peers.couldDrift(member, cells)) return [];
    const length = cells.to - cells.from;
    const isSteady = peers.isSteadyIn(member, cells);
    const isSure =
      cells !== steps && length < fewestInSpell
        ? ns >= leastStallOf(row) || (isSteady && length > 2 && ns >= leastHiccups * hiccupOf(row))
        : ns >= hiccupOf(row) || isSteady;
    return isSure ? { member, cells, ns } : [];
  });
  const stalls = stallsIn(peers, leastStallOf);
  const unnamed = new Map(slow.map((one) => [one.member, one]));
  const suspects: Suspect[] = [];
  const add = (kind: Suspect['kind'], members: number[], cells: Cells, excessNs: number): void => {
    suspects.push({
      ...{ kind, rows: members.map((member) => rows[member]), cells, excessNs },
      isFitful:
        median(peers.excessNs[members[0]].subarray(cells.from, cells.to)) < excessNs / (cells.to - cells.from) / 2,
      isLocal: cells.from > steps.from || cells.to < steps.to,
      leastCostNs: Math.max(leastCost * Math.min(jobNs, lengthOver(work, cells)), leastCostOfJob * jobNs),
    });
  };

  for (const { members: stalled, cells, ns } of stalls) {
    // A stall is part of the habit of a rank that is slow anyway, unless it is most of it.
    const restOf = (member: number): { restNs: number; isHabit: boolean } => {
      const habit = unnamed.get(member);
      if (!habit) return { restNs: 0, isHabit: false };
      const overlaps = overlapOf(habit.cells, cells) > 0;
      const restNs = habit.ns - (overlaps ? ns : 0);
      return { restNs, isHabit: overlaps && restNs >= leastExcess * sumOver(peers.usualNs, habit.cells) };
    };
    if (restOf(stalled[0]).isHabit) continue;
    const members = stalled.filter((member) => !restOf(member).isHabit);
    for (const member of members) if (restOf(member).restNs < ns / 4) unnamed.delete(member);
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
  if (stretch && weightOf(spikes.filter((spike) => overlapOf(spike, stretch) > 0)) >= 0.6 * weightOf(spikes))
    return stretch;
  const cells = { from: spikes[0].from, to: spikes[spikes.length - 1].to };
  return cells.to - cells.from > (peers.cells.to - peers.cells.from) / 2 ? peers.cells : cells;
}

/** Delays that are far longer than what happens to the ranks now and then. Ranks that stall at once have one. */
function stallsIn(peers: PeerWork, leastOf: HiccupOf): { members: number[]; cells: Cells; ns: number }[] {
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
    else if (stalls.length < 2 && ns >= leastOf(peers.rows[member]) / 2)
      stalls.push({ members: [member], cells: { from, to }, ns });
    else {
      usualNs = ns;
      break;
    }
  }
  return stalls.filter(
    ({ members, ns }) =>
      ns >= Math.max(leastOf(peers.rows[members[0]]), spikeOverOthers * Math.max(usualNs, 4 * peers.scatterNs)),
  );
}

/** A slow worker is as busy as the others, and does fewer tasks. Those may differ in length, and by chance it may get long ones. */
function byTasks({ work, causes }: PassResults, rows: WorkRow[], tasks: number[], jobNs: number): Suspect[] {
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
  const isOne = outliers.length === 1 && causes.episodes.longestNs[rows[member].rank] >= (excessNs * tasks[member]) / 2;
  return [
    {
      ...{ kind: isOne ? 'stall' : 'straggler', rows: outliers.map((one) => rows[one.member]), cells, isLocal: false },
      ...{ excessNs: excessNs * tasks[member], leastCostNs: leastCostOfJob * jobNs },
      taskNs: [timesNs[member], timesNs[member] - excessNs],
    },
  ];
}

/** Slices of time are no independent trials, so there it takes a large difference, or to be late again and again. */
function outsideSteps({ work, causes }: PassResults, peers: PeerWork, jobNs: number, hiccupOf: HiccupOf): Suspect[] {
  const { longestNs, count, totalNs, squares } = causes.episodes;
  const edge = Math.round((peers.cells.to - peers.cells.from) / 10);
  const middle = peers.outliersIn({ from: peers.cells.from + edge, to: peers.cells.to - edge }, leastExcess);
  const inMiddle = new Set(middle.map(({ member }) => member));
  // Where each rank is late now and then, one may be so more often by chance.
  const sorted = peers.rows.map(({ rank }) => squares[rank]).sort((a, b) => a - b);
  const chanceNs = work.steps ? 0 : spikeOverOthers * Math.sqrt(sorted[(sorted.length - 2) >> 1]);
  const leastOf = (member: number): number => {
    const { rank } = peers.rows[member];
    // Delays count by weight: many short ones and a long one are about one.
    const isHabit = !work.steps && inMiddle.has(member) && totalNs[rank] ** 2 > fewestDelays * squares[rank];
    const hiccupNs = hiccupOf(peers.rows[member]);
    if (isHabit) return Math.max(hiccupNs / 2, 2 * leastCost * jobNs);
    return Math.max(leastHiccups * hiccupNs, (rank === 0 ? leastDelayOfFirst : leastDelay) * jobNs);
  };
  const outliers = peers
    .outliersIn(peers.cells, work.steps ? leastExcessOutsideSteps : leastExcess)
    .filter(({ member, excessNs }) => excessNs >= Math.max(leastOf(member), chanceNs));
  if (outliers.length === 0) return [];
  const [{ member, excessNs }] = outliers;
  const { rank } = peers.rows[member];
  const isStall = longestNs[rank] >= excessNs / 2 || count[rank] === 1;
  const rows = outliers.filter((one) => one.excessNs >= excessNs / 4).map((one) => peers.rows[one.member]);
  const part = heaviestPart(peers.excessNs[member], peers.cells, excessNs / (peers.cells.to - peers.cells.from) / 2);
  const liesInPart = (one: Outlier): boolean => sumOver(peers.excessNs[one.member], part) >= 0.8 * one.excessNs;
  const isShort = part.to - part.from < (peers.cells.to - peers.cells.from) / 2 && outliers.every(liesInPart);
  const isLocal = isStall || work.steps !== null || isShort;
  // Its peers may have worked through the first of it, so its cells reach back as far again.
  const cells = isStall || !isLocal ? peers.cells : part;
  return [{ kind: isStall ? 'stall' : 'straggler', rows, cells, isLocal, excessNs, leastCostNs: leastOf(member) / 2 }];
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
