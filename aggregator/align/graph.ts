// The nodes as a directed graph, with an edge wherever something went from one to another.

import { stronglyConnected } from '../base/strongly-connected.ts';
import type { NodePair } from './evidence.ts';
import type { Series } from './series.ts';

export interface Edge {
  from: number;
  to: number;
  bounds: Series;
}

/** The edges at each node, as arrays: a node's entries run from its start up to the next node's. */
export interface Adjacency {
  starts: Int32Array;
  /** By entry: the edge's index, and the node at its other end. */
  edges: Int32Array;
  others: Int32Array;
}

export interface ClockGraph {
  /** Sets of nodes that bound each other both ways, each sorted, senders' sets before receivers'. */
  groups: number[][];
  groupOf: Int32Array;
  /** Within the groups. */
  edges: Edge[];
  outgoing: Adjacency;
  incoming: Adjacency;
  /** Between the groups. */
  oneWay: Edge[];
}

export function clockGraph(nodes: number, pairs: readonly NodePair[]): ClockGraph {
  const all = pairs
    .flatMap(({ low, high, upward, downward }): Edge[] => [
      { from: low, to: high, bounds: upward },
      { from: high, to: low, bounds: downward },
    ])
    .filter(({ bounds }) => bounds.length > 0);
  const { starts, others } = edgesBy(nodes, all, 'from');
  const groups = stronglyConnected(
    Array.from({ length: nodes }, (_, node) => [...others.subarray(starts[node], starts[node + 1])]),
  );
  const groupOf = new Int32Array(nodes);
  for (const [index, group] of groups.entries()) for (const node of group) groupOf[node] = index;
  const edges = all.filter(({ from, to }) => groupOf[from] === groupOf[to]);
  const oneWay = all.filter(({ from, to }) => groupOf[from] !== groupOf[to]);
  const [outgoing, incoming] = [edgesBy(nodes, edges, 'from'), edgesBy(nodes, edges, 'to')];
  return { groups, groupOf, edges, outgoing, incoming, oneWay };
}

/**
 * The least sum of `aheadNs`, which goes by edge, from each group's first node to every other, or with `backwards` the other way.
 * Null if some cycle sums to less than nothing, which no real clocks allow.
 */
export function shortestPaths(graph: ClockGraph, aheadNs: Float64Array, backwards: boolean): Float64Array | null {
  const { starts, edges, others } = backwards ? graph.incoming : graph.outgoing;
  const nodes = graph.groupOf.length;
  const distances = new Float64Array(nodes).fill(Number.POSITIVE_INFINITY);
  const parents = new Int32Array(nodes).fill(-1);
  const queued = new Uint8Array(nodes);
  let queue = graph.groups.map(([root]) => root);
  for (const root of queue) distances[root] = 0;
  for (let sinceCheck = 0; queue.length > 0; ) {
    const next: number[] = [];
    for (const node of queue) {
      queued[node] = 0;
      for (let at = starts[node]; at < starts[node + 1]; at++) {
        const other = others[at];
        if (distances[node] + aheadNs[edges[at]] >= distances[other] - roundingNs) continue;
        distances[other] = distances[node] + aheadNs[edges[at]];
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

function edgesBy(nodes: number, edges: readonly Edge[], end: 'from' | 'to'): Adjacency {
  const starts = new Int32Array(nodes + 1);
  for (const edge of edges) starts[edge[end] + 1]++;
  for (let node = 0; node < nodes; node++) starts[node + 1] += starts[node];
  const adjacency = { starts, edges: new Int32Array(edges.length), others: new Int32Array(edges.length) };
  const next = starts.slice();
  edges.forEach((edge, index) => {
    const at = next[edge[end]]++;
    adjacency.edges[at] = index;
    adjacency.others[at] = edge.from + edge.to - edge[end];
  });
  return adjacency;
}

export function edgesAt(graph: ClockGraph, side: 'outgoing' | 'incoming', node: number): Edge[] {
  const { starts, edges } = graph[side];
  return Array.from(edges.subarray(starts[node], starts[node + 1]), (index) => graph.edges[index]);
}
