// Last touches to the clocks, so that nothing arrives before it was sent.

import { alignTime, knotBefore } from '../model/align-time.ts';
import type { NodeClock } from '../model/job.ts';
import type { ClockGraph, Edge } from './graph.ts';

const mostSweeps = 200;
/** Overshooting a little ends the sweeps sooner than meeting each bound exactly. */
const overshoot = 1.5;
const leastLatencyNs = 50;

/** Within a group, parts sender and receiver at the knots around each offence, until there is none. */
export function restoreOrder(graph: ClockGraph, clocks: NodeClock[]): void {
  const isRoot = (node: number): boolean => graph.groups[graph.groupOf[node]][0] === node;
  let suspects = graph.edges;
  for (let sweep = 0; sweep < mostSweeps && suspects.length > 0; sweep++) {
    const moved = new Set<number>();
    for (const { from, to, bounds } of suspects) {
      for (let at = 0; at < bounds.length; at += 2) {
        const [sentNs, arrivedNs] = [bounds[at], bounds[at] + bounds[at + 1]];
        const earlyNs = alignTime(clocks[from], sentNs) + leastLatencyNs - alignTime(clocks[to], arrivedNs);
        if (earlyNs <= 0) continue;
        const receiverShare = isRoot(from) ? 1 : isRoot(to) ? 0 : 0.5;
        const stepNs = overshoot * earlyNs + 1;
        if (receiverShare > 0) moved.add(moveAround(clocks, to, arrivedNs, stepNs * receiverShare));
        if (receiverShare < 1) moved.add(moveAround(clocks, from, sentNs, stepNs * (receiverShare - 1)));
      }
    }
    suspects = graph.edges.filter(({ from, to }) => moved.has(from) || moved.has(to));
  }
}

/** Groups that only send or only receive keep their first guess, moved no further than their messages demand. */
export function orderGroups(graph: ClockGraph, clocks: NodeClock[]): Set<number> {
  const { groups, groupOf, oneWay } = graph;
  const moved = new Set<number>();
  const move = (group: number, byNs: number): void => {
    if (byNs === 0 || group === groupOf[0]) return;
    for (const node of groups[group]) {
      clocks[node].correctionsNs = clocks[node].correctionsNs.map((ns) => ns + byNs);
      moved.add(node);
    }
  };
  for (const edge of oneWay.toSorted((a, b) => groupOf[a.to] - groupOf[b.to])) {
    move(groupOf[edge.to], earliness(edge, clocks));
  }
  for (const edge of oneWay.toSorted((a, b) => groupOf[b.from] - groupOf[a.from])) {
    move(groupOf[edge.from], -earliness(edge, clocks));
  }
  return moved;
}

function earliness({ from, to, bounds }: Edge, clocks: NodeClock[]): number {
  let earlyNs = 0;
  for (let at = 0; at < bounds.length; at += 2) {
    const latencyNs = alignTime(clocks[to], bounds[at] + bounds[at + 1]) - alignTime(clocks[from], bounds[at]);
    earlyNs = Math.max(earlyNs, leastLatencyNs - latencyNs);
  }
  return earlyNs;
}

/** The least change to the two knots around `ns` that moves that moment by `byNs`. */
function moveAround(clocks: NodeClock[], node: number, ns: number, byNs: number): number {
  const { knotsNs, correctionsNs } = clocks[node];
  const knot = knotBefore(knotsNs, ns);
  const share = Math.max(0, Math.min(1, (ns - knotsNs[knot]) / (knotsNs[knot + 1] - knotsNs[knot])));
  const scaledNs = byNs / (share ** 2 + (1 - share) ** 2);
  correctionsNs[knot] += scaledNs * (1 - share);
  correctionsNs[knot + 1] += scaledNs * share;
  return node;
}
