// The nodes as a directed graph, with an edge wherever something went from one to another.

import { stronglyConnected } from '../base/strongly-connected.ts';
import type { NodePair } from './evidence.ts';
import type { Series } from './series.ts';

export interface Edge {
  from: number;
  to: number;
  bounds: Series;
  /** At the moment being solved, `to`'s clock is at most this far ahead of `from`'s. */
  aheadNs: number;
}

export interface ClockGraph {
  /** Sets of nodes that bound each other both ways, each sorted, senders' sets before receivers'. */
  groups: number[][];
  groupOf: Int32Array;
  /** Within the groups. */
  edges: Edge[];
  outgoing: Edge[][];
  incoming: Edge[][];
  /** Between the groups. */
  oneWay: Edge[];
}

export function clockGraph(nodes: number, pairs: readonly NodePair[]): ClockGraph {
  const all = pairs
    .flatMap(({ low, high, upward, downward }): Edge[] => [
      { from: low, to: high, bounds: upward, aheadNs: 0 },
      { from: high, to: low, bounds: downward, aheadNs: 0 },
    ])
    .filter(({ bounds }) => bounds.length > 0);
  const groups = stronglyConnected(edgesBy(nodes, all, 'from').map((edges) => edges.map(({ to }) => to)));
  const groupOf = new Int32Array(nodes);
  for (const [index, group] of groups.entries()) for (const node of group) groupOf[node] = index;
  const edges = all.filter(({ from, to }) => groupOf[from] === groupOf[to]);
  const oneWay = all.filter(({ from, to }) => groupOf[from] !== groupOf[to]);
  const [outgoing, incoming] = [edgesBy(nodes, edges, 'from'), edgesBy(nodes, edges, 'to')];
  return { groups, groupOf, edges, outgoing, incoming, oneWay };
}

/**
 * The least sum of `aheadNs` from each group's first node to every other, or with `backwards` the other way.
 * Null if some cycle sums to less than nothing, which no real clocks allow.
 */
export function shortestPaths(graph: ClockGraph, backwards: boolean): Float64Array | null {
  const adjacent = backwards ? graph.incoming : graph.outgoing;
  const nodes = adjacent.length;
  const distances = new Float64Array(nodes).fill(Number.POSITIVE_INFINITY);
  const parents = new Int32Array(nodes).fill(-1);
  const queued = new Uint8Array(nodes);
  let queue = graph.groups.map(([root]) => root);
  for (const root of queue) distances[root] = 0;
  for (let sinceCheck = 0; queue.length > 0; ) {
    const next: number[] = [];
    for (const node of queue) {
      queued[node] = 0;
      for (const edge of adjacent[node]) {
        const other = backwards ? edge.from : edge.to;
        if (distances[node] + edge.aheadNs >= distances[other] - roundingNs) continue;
        distances[other] = distances[node] + edge.aheadNs;
        parents[other] = node;
        if (!queued[other]) next.push(other);
        queued[other] = 1;
      }
    }
    sinceCheck += queue.length;
    queue = next;
    if (sinceCheck < nodes) continue;
    if (hasCycle(parents)) return null;
    sinceCheck = 0;
  }
  return distances;
}

const roundingNs = 0.5;

function hasCycle(parents: Int32Array): boolean {
  const walkOf = new Int32Array(parents.length).fill(-1);
  for (let start = 0; start < parents.length; start++) {
    let node = start;
    while (node >= 0 && walkOf[node] < 0) {
      walkOf[node] = start;
      node = parents[node];
    }
    if (node >= 0 && walkOf[node] === start) return true;
  }
  return false;
}

function edgesBy(nodes: number, edges: readonly Edge[], end: 'from' | 'to'): Edge[][] {
  const lists = Array.from({ length: nodes }, (): Edge[] => []);
  for (const edge of edges) lists[edge[end]].push(edge);
  return lists;
}
