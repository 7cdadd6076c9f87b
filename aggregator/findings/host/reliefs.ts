// Host time that I/O or pauses take, as a suspect: what it costs, and which other suspects it explains.
import { largest, median } from '../../base/numbers.ts';
import type { Change } from '../../model/scenario.ts';
import type { Finding } from '../../model/summary.ts';
import { type Cells, stepsIn, sumOver, type WorkRow, type WorkTable } from '../../model/work-table.ts';
import type { Price, Prices } from '../prices.ts';
import type { Culprit } from '../work/culprits.ts';

export interface Relief {
  mend: Extract<Change, { kind: 'relieve' }>;
  /** By cell: the most that a rank has of it, where that is known. */
  longestNs: Float64Array;
  /** What it costs beyond the replay's reach. */
  moreNs: number;
  /** Without a replay. */
  roughNs: number;
  leastCostNs: number;
  /** Their excess is this time, so they are not told of on their own. */
  explains: Culprit[];
}

/** By the index of a rank's row. */
export type HostTimes = (number | Float64Array | undefined)[];

/** Of a loss, for a cause to explain it. */
const most = 0.6;

export function reliefOf({ rows }: WorkTable, times: HostTimes, fromLongest = false): Relief['mend'] {
  const ranks = rows.flatMap(({ rank }, at) => (times[at] ? rank : []));
  return { kind: 'relieve', ranks, ns: times.flatMap((ns) => (ns ? [ns] : [])), fromLongest };
}

/** A function that gives a rank's time in some cells. Where only its total is known, it gives that. */
export function timesIn({ ranks, ns }: Relief['mend']): (row: WorkRow, cells: Cells) => number {
  const byRank = new Map(ranks.map((rank, at) => [rank, ns[at]]));
  return ({ rank }, cells) => {
    const own = byRank.get(rank) ?? 0;
    return typeof own === 'number' ? own : sumOver(own, cells);
  };
}

export function holdsExcess(
  mend: Relief['mend'],
  { rows: [row], peers, cells, excessNs }: Culprit,
  share = most,
): boolean {
  const timeIn = timesIn(mend);
  return timeIn(row, cells) - median(peers.map((peer) => timeIn(peer, cells))) >= share * excessNs;
}

/** By cell, the most of any rank. */
export const longestOf = (times: HostTimes, { edgesNs }: WorkTable): Float64Array =>
  edgesNs.subarray(1).map((_, cell) => largest(times.map((ns) => (typeof ns === 'object' ? ns[cell] : 0))));

/** Whether it grew by most of what the steps lost in a slow stretch. */
export function holdsSpell(
  { longestNs }: Relief,
  spell: Cells & { before: Cells; lostNs: number },
  work: WorkTable,
): boolean {
  const scale = stepsIn(work, spell) / stepsIn(work, spell.before);
  return sumOver(longestNs, spell) - scale * sumOver(longestNs, spell.before) >= most * spell.lostNs;
}

/** What uneven work still costs once they are gone, from its prices before and after that. It is 0 if they are its cause. */
export function leftAfter(
  reliefs: Relief[],
  roughNs: number,
  beforeNs: number | null,
  afterNs: number | null,
): number | null {
  if (beforeNs === null || afterNs === null) return reliefs.some((one) => one.roughNs >= most * roughNs) ? 0 : null;
  return beforeNs - afterNs >= most * beforeNs ? 0 : afterNs;
}

/** The function gives it, after `settle`, with its price; or nothing if that is too little. */
export function askPrice<One extends Relief>(
  one: One | undefined,
  prices: Prices,
  given: Change[],
): () => (One & Price) | undefined {
  if (!one) return () => undefined;
  const saved = one.mend.ranks.length > 0 ? prices.ask([one.mend], given) : () => 0;
  return () => {
    const savedNs = saved();
    const costNs = savedNs === null ? null : Math.round(savedNs + one.moreNs);
    if ((costNs ?? one.roughNs) < one.leastCostNs) return undefined;
    return { ...one, costNs, savingNs: costNs, doubt: prices.doubt, isAfterOthers: false };
  };
}

/** A host that holds up its GPU is told of once. */
export const isToldAsIdleGpu = (earlier: readonly Finding[], lostNs: number): boolean =>
  earlier.some(
    ({ kind, evidence, cost_ns }) =>
      kind === 'gpu_idle' && evidence?.reason === 'host' && (cost_ns ?? lostNs) >= most * lostNs,
  );
