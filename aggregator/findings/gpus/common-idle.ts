// The idle time that a role's GPUs have alike. What one rank has beyond its peers is a straggler's, a stall's or a pause's.
import { selectNth, sum } from '../../base/numbers.ts';
import { warmCells } from '../../merge/stream-links.ts';
import { avoidableNs } from '../../model/gpu-use.ts';
import { harmlessShare } from '../../model/unseen.ts';
import { type Cells, stepsIn, sumOver, type WorkRow, type WorkTable } from '../../model/work-table.ts';
import { seriesAt } from '../../profile/time-curve.ts';
import { type GpuRank, sharedShare } from '../../summarise/gpu-time.ts';
import type { Timing } from '../timing.ts';
import { isUnblamed, type Spell } from '../work/spells.ts';

/** The reasons within the steps that a program can do something about. A rank's excess goes to the first. */
export const faults = ['host', 'launches', 'synchronising', 'copies'] as const;
export type Told = (typeof faults)[number] | 'startUp';

export interface IdleRank extends GpuRank {
  /** The recorded part of `use.span`. */
  spanNs: number;
  idleNs: Record<Told, number>;
  /** Its peers wait for it, though their hosts are as slow: they began earlier, and their GPUs idle inside RCCL's kernels. */
  trails: boolean;
}

/** Of the span. Less is the price of any real program's launches and synchronisations. */
export const leastIdleShare = 0.1;
/** A rank that is idle so many times as long in a step as its peers was held up alone. */
const aloneFactor = 3;
/** Of a rank's idle time. With no more than this in such steps, they are only the long ones of a slow input. */
const mostAloneShare = 0.6;

export const isSeenWhole = ({ main, blindNs }: GpuRank): boolean =>
  blindNs <= harmlessShare * (main.endNs - main.startNs);

const lowerMedian = (values: Float64Array): number =>
  values[selectNth(values, values.length, (values.length - 1) >> 1)];

/** By role, for those with GPUs. */
export function commonIdle(timing: Timing, all: GpuRank[]): IdleRank[][] {
  const { work, ranks } = timing.results;
  const byRank = new Map(all.filter(isSeenWhole).map((gpu) => [gpu.main.rank, gpu]));
  const hidden = timing.culprits.filter(({ costNs, excessNs }) => costNs !== null && costNs < excessNs / 4);
  const trailing = new Set(hidden.flatMap(({ rows }) => rows));
  const cells = warmCells(work);
  const computeNs = new Map(Array.from(new Set(all.map(({ sharers }) => sharers)), (ones) => [ones, computeOf(ones)]));
  return timing.groups.flatMap((group) => {
    const members = group.rows
      .flatMap((row) => (row.kernelNs && byRank.get(row.rank)) || [])
      .map((gpu): IdleRank => {
        const { use, index, sharers } = gpu;
        const pausedNs = pausedIn(work.rows[index], cells);
        const idleNs = { host: 0, launches: 0, synchronising: 0, copies: 0, startUp: 0 };
        for (const reason of Object.keys(idleNs) as Told[]) idleNs[reason] = avoidableNs(use, reason);
        idleNs.host = Math.max(0, idleNs.host - pausedNs);
        idleNs.startUp = Math.max(0, idleNs.startUp - (ranks[index].pausedNs - pausedNs));
        const spanNs = use.span.endNs - use.span.startNs - pausedNs;
        // A GPU that ranks share has only so much room.
        const room = (spanNs - (computeNs.get(sharers) as number)) / faultyNs({ idleNs });
        for (const reason of faults) idleNs[reason] *= Math.max(0, Math.min(1, room)) || 0;
        return {
          ...gpu,
          spanNs,
          idleNs,
          trails: trailing.has(work.rows[index]),
        };
      });
    if (members.length === 0) return [];
    const startUpNs = lowerMedian(Float64Array.from(members, ({ idleNs }) => idleNs.startUp));
    for (const { idleNs } of members) idleNs.startUp = Math.min(idleNs.startUp, startUpNs);
    if (members.some((one) => faultyNs(one) >= leastIdleShare * one.spanNs)) leaveOutOthers(timing, members, cells);
    return [members];
  });
}

/** Takes off what other findings tell: a culprit's excess, pauses of single ranks, and what a slowdown adds. */
function leaveOutOthers(timing: Timing, members: IdleRank[], cells: Cells): void {
  const { work } = timing.results;
  const byCell = members.map((one) => (work.steps ? idleByCell(timing, one, cells) : Float64Array.of(faultyNs(one))));
  for (const spell of timing.spells.filter((one) => isUnblamed(one, timing.culprits) && one.costNs() !== null)) {
    for (const [at, own] of byCell.entries()) takeOff(members[at], addedIn(spell, own, cells, work));
  }
  if (members.some(({ trails }) => trails)) return;
  const isCulprit = members.map(({ index }) => timing.culprits.some(({ rows }) => rows.includes(work.rows[index])));
  const excessesNs = excessesOf(byCell, isCulprit);
  const aloneShare = lowerMedian(excessesNs.map((ns, at) => ns / sum(byCell[at]) || 0));
  const isCollecting = timing.pauses !== undefined && !timing.pauses.frame;
  for (const [at, ns] of excessesNs.entries()) {
    if (isCulprit[at] || isCollecting || aloneShare > mostAloneShare) takeOff(members[at], ns);
  }
}

/** Takes that out of `idleNs`, which goes by the cells from `cells.from` on. */
function addedIn({ from, to, before }: Spell, idleNs: Float64Array, cells: Cells, work: WorkTable): number {
  const earlier = { from: Math.max(before.from, cells.from), to: before.to };
  if (earlier.to <= earlier.from) return 0;
  const usualNs = sum(idleNs.subarray(earlier.from - cells.from, earlier.to - cells.from)) / stepsIn(work, earlier);
  let addedNs = 0;
  for (let cell = from; cell < to; cell++) {
    const ns = Math.max(0, idleNs[cell - cells.from] - usualNs * stepsIn(work, { from: cell, to: cell + 1 }));
    idleNs[cell - cells.from] -= ns;
    addedNs += ns;
  }
  return addedNs;
}

export const faultyNs = ({ idleNs }: Pick<IdleRank, 'idleNs'>): number => sum(faults.map((reason) => idleNs[reason]));

/** How much of the rank's idle time of that reason is told of. */
export const shareTold = ({ idleNs, use }: IdleRank, reason: Told): number =>
  idleNs[reason] / avoidableNs(use, reason) || 0;

const computeOf = (sharers: GpuRank[]): number => sharedShare(sharers) * sum(sharers.map(({ use }) => use.computeNs));

const pausedIn = ({ pausedNs }: WorkRow, cells: Cells): number => (pausedNs ? sumOver(pausedNs, cells) : 0);

function idleByCell({ results: { ranks, work } }: Timing, { index }: GpuRank, { from, to }: Cells): Float64Array {
  const { edgesNs, pausedNs } = work.rows[index];
  const covered = seriesAt(ranks[index].curve, edgesNs).at(-1) as Float64Array;
  return Float64Array.from({ length: to - from }, (_, at) => {
    const cell = from + at;
    return Math.max(0, edgesNs[cell + 1] - edgesNs[cell] - covered[cell + 1] + covered[cell] - (pausedNs?.[cell] ?? 0));
  });
}

function excessesOf(byCell: Float64Array[], isCulprit: boolean[]): Float64Array {
  const [excessesNs, column] = [new Float64Array(byCell.length), new Float64Array(byCell.length)];
  for (let cell = 0; cell < byCell[0].length; cell++) {
    for (const [at, own] of byCell.entries()) column[at] = own[cell];
    const usualNs = lowerMedian(column);
    for (const [at, own] of byCell.entries()) {
      if (own[cell] > (isCulprit[at] ? 1 : aloneFactor) * usualNs) excessesNs[at] += own[cell] - usualNs;
    }
  }
  return excessesNs;
}

function takeOff({ idleNs }: IdleRank, excessNs: number): void {
  let leftNs = excessNs;
  for (const reason of faults) {
    const ns = Math.min(leftNs, idleNs[reason]);
    idleNs[reason] -= ns;
    leftNs -= ns;
  }
}
