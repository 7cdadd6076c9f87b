// Transfers between nodes that take far longer than their like do at other times, or on other nodes.
import { groupBy } from '../../base/lists.ts';
import { largest, median, sum } from '../../base/numbers.ts';
import type { PassResults } from '../../merge/run-passes.ts';
import type { Cells, Span, WorkTable } from '../../model/work-table.ts';
import {
  type JobTransfers,
  type LikeTransfers,
  type RankGroup,
  sumOf,
  type TransferCell,
  type TransferSum,
  typicalNs,
} from '../../replay/transfers.ts';
import { slowerBy } from '../when.ts';
import type { Neighbours } from './neighbours.ts';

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
/** Of the transfers that hold most of the time. Far under those, differences are the scatter of the usual ones. */
const leastOfHeavy = 1 / 8;
const leastSlowerSteps = 0.02;

type Bar = typeof bars.free.large;

/** Some cells of a group, and what they are held against. */
type Slow = Series & Pick<SlowTransfers, 'usual'>;

/**
 * A fault is established by the typical transfer, which interruptions hardly move. Then all ranks count whose mean
 * suffers with it, since buffers let some of their transfers end at once.
 */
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
    const described = ({ nodes, ranks, cells, usual }: Slow): SlowTransfers => {
      const all = sumOf(cells);
      return { kind, nodes, cells, usual, ...spanOf(cells, binNs), lostNs: (all.ns - usualNsOf(all, usual)) / ranks };
    };
    const all = Array.from(
      groupBy(kind.cells, ({ group }) => group),
      ([group, cells]) => ({ ...groups[group], cells }),
    );
    const atTimes = slowAtTimes(all, bar, ({ nodes, cells, usual }) => {
      // Where work hides a part of each transfer, less work shows more of it. The steps are then no slower.
      const slower = stepsSlowerBy(asSeenFrom(results, nodes[0]), spanOf(cells, binNs));
      return Number.isNaN(slower) ? isWatched(usual) : slower >= leastSlowerSteps;
    });
    inTime.push(...atTimes.map(described));

    const told = new Set(atTimes.flatMap(({ cells }) => cells));
    const rest = all.map((one) => ({ ...one, cells: one.cells.filter((cell) => !told.has(cell)) }));
    const slackOf = ({ nodes }: Series): number =>
      kind.isSmall ? largest(nodes.map((node) => errorsNs[node])) + median(errorsNs) : 0;
    const { slow, fast } = slowOnNodes(rest, bar, slackOf);
    const [slowNodes, fastNodes] = [slow, fast].map((some) => some.flatMap(({ nodes }) => nodes));
    if (slow.length > 0 && neighbours.canCompare(kind, slowNodes, fastNodes)) betweenNodes.push(...slow.map(described));
  }
  return { inTime: worstOf(inTime), betweenNodes: worstOf(betweenNodes) };
}

function slowAtTimes(all: Series[], bar: Bar, isPlain: (slow: Slow) => boolean): Slow[] {
  const slowBins = new Set<number>();
  const leastNs =
    leastOfHeavy *
    typicalNs(
      quantileOf(
        all.flatMap(({ cells }) => cells),
        0.5,
        'ns',
      ),
    );
  for (const series of all) {
    const runsOver = (standard: TransferSum): TransferCell[][] =>
      slowRuns(series.cells, standard, Math.max(bar.inTime, leastNs / typicalNs(standard)), (cells) =>
        isMany({ ...series, cells }, bar),
      );
    const without = (runs: TransferCell[][]): TransferCell[] =>
      series.cells.filter((cell) => !runs.some((run) => run.includes(cell)));
    // The fastest show which are not slow, and those set a standard that holds their scatter.
    const runs = runsOver(sumOf(without(runsOver(quantileOf(series.cells, usualInTime, 'stays')))));
    const rest = without(runs);
    const usual = sumOf(rest);
    for (const cells of isMany({ ...series, cells: rest }, bar) ? runs : []) {
      if (!isSlower(sumOf(cells), usual, bar.inTime) || !isPlain({ ...series, cells, usual })) continue;
      for (let { bin } = cells[0]; bin <= cells[cells.length - 1].bin; bin++) slowBins.add(bin);
    }
  }
  const firstOfStretch = (bin: number): number => (slowBins.has(bin - 1) ? firstOfStretch(bin - 1) : bin);
  return (slowBins.size > 0 ? all : []).flatMap((series) => {
    const [during, rest] = [true, false].map((wanted) =>
      series.cells.filter(({ bin }) => slowBins.has(bin) === wanted),
    );
    const usual = sumOf(rest);
    return [...groupBy(during, ({ bin }) => firstOfStretch(bin)).values()]
      .filter((cells) => rest.length > 0 && suffers(sumOf(cells), usual, bar.inTime))
      .map((cells) => ({ ...series, cells, usual }));
  });
}

/** `slackOf` is how much of a time may be the clocks' error. */
function slowOnNodes(all: Series[], bar: Bar, slackOf: (series: Series) => number): { slow: Slow[]; fast: Series[] } {
  const typicalOf = ({ cells }: Series): number => typicalNs(sumOf(cells));
  const watched = all
    .filter((one) => isMany(one, bar) && isWatched(sumOf(one.cells)))
    .sort((a, b) => typicalOf(b) - typicalOf(a));
  // Ranks at the edges of a node may have more to send to others, so each node is known by its slowest.
  const slowest = [...groupBy(watched, ({ nodes }) => nodes.join()).values()].map(([first]) => first);
  const none = { slow: [], fast: [] };
  if (slowest.length < 2 || new Set(all.flatMap(({ nodes }) => nodes)).size < 3) return none;
  const standard = quantileOf(
    slowest.map(({ cells }) => sumOf(cells)),
    usualAmongNodes,
    'stays',
  );
  const isSlow = (one: Series): boolean =>
    isSlower(sumOf(one.cells), standard, bar.betweenNodes) && typicalOf(one) - typicalNs(standard) > slackOf(one);
  if (!slowest.some(isSlow)) return none;
  const slow = all.filter(
    (one) => isSlow(one) || (isMany(one, bar) && suffers(sumOf(one.cells), standard, 2 * bar.betweenNodes)),
  );
  const fast = slowest.filter((one) => !slow.includes(one));
  const usual = sumOf(fast.flatMap(({ cells }) => cells));
  return { slow: slow.map((one) => ({ ...one, usual })), fast };
}

const isMany = ({ ranks, cells }: Series, bar: Bar): boolean => sumOf(cells).stays >= bar.stays * ranks;

/** A transfer is booked where it ends. */
const spanOf = (cells: TransferCell[], binNs: number): Span => ({
  startNs: Math.max(0, (cells[0].bin + 0.5) * binNs - cells[0].ns / cells[0].stays),
  endNs: (cells[cells.length - 1].bin + 1) * binNs,
});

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

/** With the steps of a rank on that node, since ranks far from a fault may be many steps ahead. */
export function asSeenFrom({ work, plan }: PassResults, node: number): WorkTable {
  return { ...work, edgesNs: (work.rows.find(({ rank }) => plan.nodeOfRank[rank] === node) ?? work).edgesNs };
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

/** The mean, which interruptions blur, need be longer by only half of that factor. */
const suffers = (some: TransferSum, usual: TransferSum, factor: number): boolean =>
  some.ns >= Math.max(2, factor / 2) * usualNsOf(some, usual);

const isSlower = (some: TransferSum, usual: TransferSum, factor: number): boolean =>
  ratioOf(some, usual) >= factor && suffers(some, usual, factor);

const isWatched = ({ partial, stays }: TransferSum): boolean => 2 * partial < stays;

/** The one at that share of their stays or their time, from the fastest up. */
function quantileOf(all: TransferSum[], share: number, by: 'stays' | 'ns'): TransferSum {
  let left = share * sumOf(all)[by];
  const sorted = all.map((one) => ({ one, ns: typicalNs(one) })).sort((a, b) => a.ns - b.ns);
  for (const { one } of sorted) {
    left -= one[by];
    if (left <= 0) return one;
  }
  return sorted[sorted.length - 1].one;
}

/** Slow cells in a row, but for single ones between them. One at either end, where the change fell among many fast transfers, counts by its mean. */
function slowRuns(
  cells: TransferCell[],
  standard: TransferSum,
  factor: number,
  isLasting: (run: TransferCell[]) => boolean,
): TransferCell[][] {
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

/** NaN where there are no steps in that time, or none outside it. */
function stepsSlowerBy(work: WorkTable, span: Span): number {
  const [during, { steps }] = [cellsDuring(work, span), work];
  const cells = steps && { from: Math.max(during.from, steps.from), to: Math.min(during.to, steps.to) };
  return cells && cells.from < cells.to ? slowerBy(work, cells, [cells]) : Number.NaN;
}

/** The worst first. A group's stretches count together. */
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
