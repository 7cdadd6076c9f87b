// The interval in which each node's offset must lie, at evenly spaced moments of the first node's clock (the knots).
//
// A bound is measured at one moment and needed at another. Between two bounds the difference of two clocks can bulge
// above the straight line only as far as their relative rate changes, and away from a lone bound it can grow only at
// the greatest drift. That gives each edge a weight at each knot, and shortest paths to and from the first node give
// the interval. Tight intervals at some knots then narrow the loose ones beside them.
import { type ClockGraph, shortestPaths } from './graph.ts';
import { indexAfter, type Series } from './series.ts';

/** What is assumed of the clocks. */
export interface Allowance {
  /** By how much the relative rate of two clocks may vary. */
  wander: number;
  /** How wrong a single time stamp may be. */
  stampNs: number;
}

/** By knot, then by node: how far its clock is ahead of its group's first node. */
export interface OffsetBounds {
  least: Float64Array[];
  most: Float64Array[];
  /** Where between the two the latencies come out most even, from 0 to 1. */
  balance: Float64Array[];
}

/** Linux does not steer a clock further than this. */
const greatestDrift = 500e-6;

const pointsInReach = 48;
const knotsInReach = 64;
const balancingSweeps = 12;

/**
 * An edge's bounds go by its sender's clock, so looking them up takes a rough offset already. These are the offsets at
 * the first knot, found with as much allowance as it takes.
 */
export function roughOffsets(graph: ClockGraph): Float64Array {
  const none = new Float64Array(graph.groupOf.length);
  for (let stampNs = 1e6; ; stampNs *= 10) {
    const interval = intervalsAt(graph, 0, none, { wander: greatestDrift, stampNs });
    if (interval) return interval.middle;
  }
}

/** Null if no clocks within the allowance fit the evidence. */
export function boundOffsets(
  graph: ClockGraph,
  rough: Float64Array,
  { knots, stepNs }: { knots: number; stepNs: number },
  allowance: Allowance,
): OffsetBounds | null {
  const bounds: OffsetBounds = { least: [], most: [], balance: [] };
  let offsets = rough;
  const aheadNs = new Float64Array(graph.edges.length);
  for (let knot = 0; knot < knots; knot++) {
    for (let round = 0, settled = false; round < 3 && !settled; round++) {
      const interval = intervalsAt(graph, knot * stepNs, offsets, allowance, aheadNs);
      if (!interval) return null;
      const { least, most, middle } = interval;
      settled = middle.every((offset, node) => Math.abs(offset - offsets[node]) < Math.max(1e6, stepNs / 1000));
      [bounds.least[knot], bounds.most[knot], offsets] = [least, most, middle];
    }
    const [least, most] = [bounds.least[knot], bounds.most[knot]];
    bounds.balance[knot] = balanced(graph, aheadNs, offsets).map(
      (offset, node) => (offset - least[node]) / Math.max(1, most[node] - least[node]),
    );
  }
  const bulgeNs = allowance.wander * stepNs;
  narrow(bounds.least, bounds.most, bulgeNs);
  narrow(bounds.least.toReversed(), bounds.most.toReversed(), bulgeNs);
  return bounds.least.every((least, knot) => least.every((low, node) => low <= bounds.most[knot][node]))
    ? bounds
    : null;
}

/** Leaves in `aheadNs`, by edge, how far at most the receiver's clock is then ahead of the sender's. */
function intervalsAt(
  graph: ClockGraph,
  ns: number,
  offsets: Float64Array,
  allowance: Allowance,
  aheadNs = new Float64Array(graph.edges.length),
): Record<'least' | 'most' | 'middle', Float64Array> | null {
  const { edges } = graph;
  for (let at = 0; at < edges.length; at++)
    aheadNs[at] = boundAt(edges[at].bounds, ns + offsets[edges[at].from], allowance);
  const most = shortestPaths(graph, aheadNs, false);
  const least = most && shortestPaths(graph, aheadNs, true)?.map((distance) => -distance);
  return most && least ? { least, most, middle: most.map((high, node) => (high + least[node]) / 2) } : null;
}

function boundAt(series: Series, ns: number, { wander, stampNs }: Allowance): number {
  const split = indexAfter(series, ns);
  const from = Math.max(0, split - 2 * pointsInReach);
  const to = Math.min(series.length, split + 2 * pointsInReach);
  let best = Number.POSITIVE_INFINITY;
  for (let at = from; at < to; at += 2) {
    const bound = series[at + 1] + (greatestDrift + wander) * Math.abs(series[at] - ns);
    if (bound < best) best = bound;
  }
  if (split === 0 || split === series.length) return best + stampNs;

  // The lowest line between a point on each side, each raised by its share of the bulge: pivot on them in turn.
  let line = Number.POSITIVE_INFINITY;
  for (let pivot = split - 2, turn = 0; ; turn++) {
    const near = Math.abs(series[pivot] - ns);
    const nearBound = series[pivot + 1] + (wander * near) / 2;
    const [first, end] = turn % 2 === 0 ? [split, to] : [from, split];
    const before = line;
    for (let at = first; at < end; at += 2) {
      const far = Math.abs(series[at] - ns);
      const scaled = nearBound * far + (series[at + 1] + (wander * far) / 2) * near;
      if (scaled > line * (near + far)) continue;
      line = scaled / (near + far);
      pivot = at;
    }
    if (line > before - 1) return Math.min(best, line) + stampNs;
  }
}

/** Moves each node to the middle of the room that its neighbours leave it. In a one-way ring, midpoints are biased. */
function balanced(
  { groups, incoming, outgoing }: ClockGraph,
  aheadNs: Float64Array,
  start: Float64Array,
): Float64Array {
  const offsets = start.slice();
  for (let sweep = 0; sweep < balancingSweeps; sweep++) {
    for (const group of groups) {
      for (let member = 1; member < group.length; member++) {
        const node = group[member];
        let most = Number.POSITIVE_INFINITY;
        let least = Number.NEGATIVE_INFINITY;
        for (let at = incoming.starts[node]; at < incoming.starts[node + 1]; at++) {
          const ns = offsets[incoming.others[at]] + aheadNs[incoming.edges[at]];
          if (ns < most) most = ns;
        }
        for (let at = outgoing.starts[node]; at < outgoing.starts[node + 1]; at++) {
          const ns = offsets[outgoing.others[at]] - aheadNs[outgoing.edges[at]];
          if (ns > least) least = ns;
        }
        offsets[node] = (least + most) / 2;
      }
    }
  }
  return offsets;
}

/** Two earlier intervals limit a node's drift, and so its next interval. */
function narrow(least: Float64Array[], most: Float64Array[], bulgeNs: number): void {
  for (let knot = 2; knot < least.length; knot++) {
    const [low, high, lastLow, lastHigh] = [least[knot], most[knot], least[knot - 1], most[knot - 1]];
    for (let span = 1; span < Math.min(knot, knotsInReach); span++) {
      const [oldLow, oldHigh] = [least[knot - 1 - span], most[knot - 1 - span]];
      for (let node = 0; node < low.length; node++) {
        high[node] = Math.min(high[node], lastHigh[node] + (lastHigh[node] - oldLow[node]) / span + bulgeNs);
        low[node] = Math.max(low[node], lastLow[node] + (lastLow[node] - oldHigh[node]) / span - bulgeNs);
      }
    }
  }
}
