// Transfers between nodes that take far longer than their like do at other times, or on other nodes.
import { groupBy } from '../base/lists.ts';
import { largest, median, sum } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import type { Cells, Span, WorkTable } from '../model/work-table.ts';
import {
  type JobTransfers,
  type LikeTransfers,
  type RankGroup,
  sumOf,
  type TransferCell,
  type TransferSum,
  typicalNs,
} from '../replay/transfers.ts';
import { leastChange } from '../steps/pace.ts';
import type { Neighbours } from './neighbours.ts';
import { slowerBy } from './when.ts';

/** Of one kind and one group of ranks. */
export interface SlowTransfers extends Span {
  kind: LikeTransfers;
  nodes: number[];
  cells: TransferCell[];
  /** Their like, at other times or on other nodes. */
  usual: TransferSum;
  /** For each rank there. */
  lostNs: number;
}

interface Series extends RankGroup {
  cells: TransferCell[];
}

/** A rank that lacks a core now and then also takes longer over its transfers, and above all over small ones. */
const bars = {
  free: { large: { inTime: 2, betweenNodes: 3, stays: 5 }, small: { inTime: 3, betweenNodes: 3, stays: 20 } },
  crowded: { large: { inTime: 3, betweenNodes: 3, stays: 5 }, small: { inTime: 10, betweenNodes: 10, stays: 100 } },
};
/** Of the transfers: the fastest so many set the standard. One bad node spoils half the nodes of a small job. */
const [usualInTime, usualAmongNodes] = [0.1, 0.25];
/** Of the worst's loss. Lesser ones would blur when and where it was. */
const leastPart = 0.1;

export function findSlowTransfers(
  results: PassResults,
  { kinds, groups, binNs }: JobTransfers,
  neighbours: Neighbours,
  isCrowded: boolean,
): Record<'inTime' | 'betweenNodes', SlowTransfers[]> {
  const errorsNs = results.clocks.map(({ errorNs }) => errorNs ?? Number.POSITIVE_INFINITY);
  const [inTime, betweenNodes]: SlowTransfers[][] = [[], []];
  for (const kind of kinds.filter(({ isFar }) => isFar)) {
    const bar = bars[isCrowded ? 'crowded' : 'free'][kind.isSmall ? 'small' : 'large'];
    const isMany = ({ ranks, cells }: Series): boolean => sumOf(cells).stays >= bar.stays * ranks;
    const slowOf = ({ nodes, ranks, cells }: Series, usual: TransferSum): SlowTransfers => {
      const [all, first, last] = [sumOf(cells), cells[0], cells[cells.length - 1]];
      // A transfer is booked where it ends.
      const startNs = Math.max(0, (first.bin + 0.5) * binNs - first.ns / first.stays);
      return {
        kind,
        nodes,
        cells,
        usual,
        startNs,
        endNs: (last.bin + 1) * binNs,
        lostNs: (all.ns - usualNsOf(all, usual)) / ranks,
      };
    };
    const steady: Series[] = [];
    for (const [group, cells] of groupBy(kind.cells, ({ group }) => group)) {
      const series = (some: TransferCell[]): Series => ({ ...groups[group], cells: some });
      const runs = slowRuns(cells, bar.inTime, (run) => isMany(series(run)));
      const rest = cells.filter((cell) => !runs.some((run) => run.includes(cell)));
      const usual = sumOf(rest);
      const slow = runs
        .filter((run) => isMany(series(rest)) && isSlower(sumOf(run), usual, bar.inTime))
        .map((run) => slowOf(series(run), usual))
        // Where work hides a part of each transfer, less work shows more of it.
        .filter((one) => isWatched(usual) || stepsAreSlower(results.work, one));
      inTime.push(...slow);
      if (isWatched(usual) && isMany(series(rest))) steady.push(series(slow.length > 0 ? rest : cells));
    }
    // Ranks at the edges of a node may have more to send to others, so each node is known by its slowest.
    const slowestFirst = steady.toSorted((a, b) => typicalNs(sumOf(b.cells)) - typicalNs(sumOf(a.cells)));
    const slowest = [...groupBy(slowestFirst, ({ nodes }) => nodes.join()).values()].map(([first]) => first);
    if (slowest.length < 3) continue;
    const standard = fastest(
      slowest.map(({ cells }) => sumOf(cells)),
      usualAmongNodes,
    );
    const isSlow = ({ nodes, cells }: Series): boolean => {
      const slackNs = kind.isSmall ? largest(nodes.map((node) => errorsNs[node])) + median(errorsNs) : 0;
      return (
        isSlower(sumOf(cells), standard, bar.betweenNodes) && typicalNs(sumOf(cells)) - typicalNs(standard) > slackNs
      );
    };
    const [slow, fast] = [steady.filter(isSlow), slowest.filter((one) => !isSlow(one))];
    const [slowNodes, fastNodes] = [slow, fast].map((some) => some.flatMap(({ nodes }) => nodes));
    if (slow.length === 0 || !neighbours.canCompare(kind, slowNodes, fastNodes)) continue;
    const usual = sumOf(fast.flatMap(({ cells }) => cells));
    betweenNodes.push(...slow.map((one) => slowOf(one, usual)));
  }
  return { inTime: worstOf(inTime), betweenNodes: worstOf(betweenNodes) };
}

/** What these would take at the usual pace. */
export const usualNsOf = (some: TransferSum, usual: TransferSum): number =>
  Math.min(some.ns, (some.stays * growthOf(some, usual) * usual.ns) / usual.stays);

/** When any of them was slow, in order. */
export function spansOf(slow: SlowTransfers[]): Span[] {
  const spans: Span[] = [];
  for (const { startNs, endNs } of slow.toSorted((a, b) => a.startNs - b.startNs)) {
    const last = spans.at(-1);
    if (last && startNs <= last.endNs) last.endNs = Math.max(last.endNs, endNs);
    else spans.push({ startNs, endNs });
  }
  return spans;
}

/** The cells of the table of work that have their middles in that time. */
export function cellsDuring({ edgesNs }: WorkTable, { startNs, endNs }: Span): Cells {
  const before = (ns: number): number =>
    edgesNs.subarray(1).filter((edgeNs, at) => edgeNs + edgesNs[at] < 2 * ns).length;
  const from = Math.min(before(startNs), edgesNs.length - 2);
  return { from, to: Math.max(from + 1, before(endNs)) };
}

const growthOf = (some: TransferSum, usual: TransferSum): number =>
  Math.max(1, some.bytes / some.stays / (usual.bytes / usual.stays) || 1);

const ratioOf = (some: TransferSum, usual: TransferSum): number =>
  typicalNs(some) / typicalNs(usual) / growthOf(some, usual);

/** The typical one by that factor, and the mean, which interruptions blur, by at least half of it. */
const isSlower = (some: TransferSum, usual: TransferSum, factor: number): boolean =>
  ratioOf(some, usual) >= factor && some.ns >= Math.max(2, factor / 2) * usualNsOf(some, usual);

const isWatched = ({ partial, stays }: TransferSum): boolean => 2 * partial < stays;

function fastest<One extends TransferSum>(all: One[], share: number): One {
  let left = share * sumOf(all).stays;
  return all
    .toSorted((a, b) => typicalNs(a) - typicalNs(b))
    .find(({ stays }) => {
      left -= stays;
      return left <= 0;
    }) as One;
}

/** Slow cells in a row, but for single ones between them. One at either end, where the change fell among many fast transfers, counts by its mean. */
function slowRuns(
  cells: TransferCell[],
  factor: number,
  isLasting: (run: TransferCell[]) => boolean,
): TransferCell[][] {
  const standard = fastest(cells, usualInTime);
  const isSlow = (at: number): boolean => at < cells.length && ratioOf(cells[at], standard) >= factor;
  const runs: TransferCell[][] = [];
  for (let from = 0, to = 0, free = 0; from < cells.length; from = ++to) {
    while (isSlow(to) || (to > from && isSlow(to + 1))) to++;
    if (to === from || !isLasting(cells.slice(from, to))) continue;
    const isEdge = (at: number): boolean =>
      at >= free && at < cells.length && cells[at].ns >= factor * usualNsOf(cells[at], standard);
    const [first, end] = [from - Number(isEdge(from - 1)), to + Number(isEdge(to))];
    runs.push(cells.slice(first, end));
    free = end;
  }
  return runs;
}

function stepsAreSlower(work: WorkTable, span: Span): boolean {
  const [during, { steps }] = [cellsDuring(work, span), work];
  const cells = steps && { from: Math.max(during.from, steps.from), to: Math.min(during.to, steps.to) };
  return cells !== null && cells.from < cells.to && slowerBy(work, cells, [cells]) >= leastChange;
}

/** The worst first. Its like at one call site are held against it together. */
function worstOf(all: SlowTransfers[]): SlowTransfers[] {
  const lossOf = (some: SlowTransfers[]): number => sum(some.map(({ lostNs }) => lostNs));
  const alike = [...groupBy(all, ({ kind }) => kind).values()].flatMap((some) => [
    ...groupBy(some, ({ nodes }) => nodes).values(),
  ]);
  const mostNs = largest(alike.map(lossOf));
  return alike
    .filter((some) => lossOf(some) >= leastPart * mostNs)
    .sort((a, b) => lossOf(b) - lossOf(a))
    .flat();
}
