// Whether the ranks spend enough time in files to ask the replay what it costs.
import { largest, smallest, sum } from '../../base/numbers.ts';
import type { PassResults } from '../../merge/run-passes.ts';
import { allCells, stepsIn, sumOver, type WorkRow, type WorkTable } from '../../model/work-table.ts';
import { ioByRank, stopsByCell, summedStopsNs, waitingOnFilesNs } from '../../summarise/host-losses.ts';
import type { Culprit } from '../work/culprits.ts';
import { holdsExcess, longestOf, type Relief, reliefOf } from './reliefs.ts';

export interface IoSuspect extends Relief {
  /** As `results.ranks`. */
  byRankNs: number[];
  /** The index of the one that reads or writes for all. */
  lone: number | undefined;
}

const [leastShare, leastNs] = [0.1, 200e6];
/** Of the lone rank's, the others have less than this. */
const slight = 0.25;
/** Each cell's longest I/O, over the longest of a rank, if the ranks take turns. */
const leastInTurn = 1.5;

export function findIo(results: PassResults, culprits: Culprit[], jobNs: number): IoSuspect | undefined {
  const { work, ranks, roles, causes } = results;
  if (!ranks.some(({ stops }) => stops?.files)) return undefined;
  const outsideNs = (at: number): number => (work.isPart ? 0 : summedStopsNs(results, at, 'files'));
  const all = ranks.map((_, at) => stopsByCell(results, at, 'files'));
  const shared = ranks.map((_, at) => stopsByCell(results, at, 'sharedFiles'));
  const totalsOf = (some: typeof all): number[] => some.map((byCell) => (byCell ? sumOver(byCell, allCells(work)) : 0));
  const byRankNs = work.isPart ? totalsOf(all) : ioByRank(results).map((io) => io?.wholeNs ?? 0);
  const [mostNs, meanNs] = [largest(byRankNs), sum(byRankNs) / ranks.length];

  const first = byRankNs.indexOf(mostNs);
  const isLone =
    ranks.length > 1 && byRankNs.every((ns, at) => at === first || ns < slight * mostNs) && movesMost(results, first);
  const own = all.map((byCell, at) => {
    const inCalls = stopsByCell(results, at, 'fileCalls');
    const sampled =
      byCell &&
      steadied(
        byCell.map((ns, cell) => Math.max(0, ns - (inCalls?.[cell] ?? 0))),
        work.rows[at],
        work,
      );
    return sampled?.map((ns, cell) => ns + Math.max(0, (inCalls?.[cell] ?? 0) - (shared[at]?.[cell] ?? 0)));
  });
  const inTurnNs = sum(longestOf(own, work));
  const peers = ranks.flatMap(({ rank }, at) => (byRankNs[at] < slight * mostNs ? rank : []));
  const mend = { ...reliefOf(work, own, inTurnNs > leastInTurn * mostNs), peers };
  // Any other rank that differs from its peers is a straggler, whatever it does.
  const leads = isLone && roles.some((role) => role.ranks[0] === ranks[first].rank);
  const leading = culprits.filter((one) => leads && one.rows[0] === work.rows[first] && holdsExcess(mend, one));
  const summedNs = largest(ranks.map((_, at) => outsideNs(at)));
  const wholeNs = summedNs > 0 ? largest(ranks.map((rank) => rank.workEndNs - rank.workStartNs)) : jobNs;
  const leastCostNs = smallest([Math.max(leastNs, leastShare * wholeNs), ...leading.map((one) => one.leastCostNs)]);
  const moreNs = summedNs + sharedCostOf(results, totalsOf(shared));
  // Where a cell is many steps, only the waiting shows that they take turns.
  const boundNs = Math.max(inTurnNs + moreNs, Math.min(sum(byRankNs), meanNs + smallest(causes.waitNs)));
  if (boundNs < leastCostNs) return undefined;
  // Where all of them do much I/O, the file system's passing or slight delays are a part of it.
  const isSlight = (one: Culprit): boolean => one.excessNs < meanNs / 3 && holdsExcess(mend, one, 1 / 3);
  const isPart = (one: Culprit): boolean =>
    isSlight(one) || ((one.kind === 'stall' || one.isLocal) && holdsExcess(mend, one));
  const explains = peers.length === 0 && meanNs >= 2 * leastCostNs ? culprits.filter(isPart) : leading;
  const roughNs = isLone && !roles.some((role) => role.serves) ? mostNs : meanNs;
  return {
    mend,
    longestNs: longestOf(all, work),
    moreNs,
    roughNs,
    leastCostNs,
    explains,
    byRankNs,
    lone: isLone ? first : undefined,
  };
}

/**
 * Samples are coarse beside a step, and their error would stay in the replay as uneven work. It shows as I/O and other
 * work that go against each other from step to step, so that much of the other work's scatter is taken back.
 */
function steadied(byCell: Float64Array, { workNs }: WorkRow, { steps }: WorkTable): Float64Array {
  if (!steps) return byCell;
  const io = byCell.subarray(steps.from, steps.to);
  const rest = io.map((ns, at) => workNs[steps.from + at] - ns);
  const [ioNs, usualNs] = [sum(io), sum(rest) / rest.length];
  const errors = -sum(io.map((ns, at) => ns * (rest[at] - usualNs)));
  const part = Math.min(1, errors / sum(rest.map((ns) => (ns - usualNs) ** 2)));
  if (!(part > 0)) return byCell;
  const nearer = io.map((ns, at) => Math.max(0, ns + part * (rest[at] - usualNs)));
  const scale = ioNs / sum(nearer);
  io.set(nearer.map((ns) => ns * scale));
  return byCell;
}

/** If the others move as much, it has the slow disk. */
function movesMost({ ranks, plan }: PassResults, first: number): boolean {
  const { info } = plan.job.processes.find(({ rank }) => rank === ranks[first].rank) ?? {};
  const field = Number(info?.io?.read?.ns) > Number(info?.io?.write?.ns) ? 'readCallBytes' : 'writeCallBytes';
  const bytes = ranks.map(({ usage }) => usage?.[field] ?? 0);
  return bytes.every((moved, at) => at === first || moved <= bytes[first] / 2);
}

/**
 * The replay keeps the length of a collective read or write. All members are in it, so it costs what it takes the one
 * that does most of it, beyond its waiting for the others' work.
 */
function sharedCostOf(results: PassResults, byRankNs: number[]): number {
  const wholeNs = sum(results.ranks.map(({ stops }) => stops?.sharedFiles?.ns ?? 0));
  if (wholeNs === 0) return 0;
  const members = byRankNs.filter((ns) => ns > 0).length || 1;
  const waitNs = Math.min((waitingOnFilesNs(results) * sum(byRankNs)) / wholeNs, mostWaitingForWork(results.work));
  const ownNs = results.ranks.map(({ rank }, at) => byRankNs[at] - Math.min(waitNs, results.causes.waitNs[rank]));
  return Math.max(0, (sum(byRankNs) - waitNs) / members, largest(ownNs));
}

/** Of all ranks. Only cells of single steps tell. */
function mostWaitingForWork(work: WorkTable): number {
  const { rows, steps } = work;
  if (!steps || stepsIn(work, steps) > steps.to - steps.from) return Number.POSITIVE_INFINITY;
  const all = rows.map(({ workNs }) => workNs);
  return rows.length * sum(longestOf(all, work)) - sum(all.map(sum));
}
