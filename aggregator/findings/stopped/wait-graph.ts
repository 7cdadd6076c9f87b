// The wait-for graph: an edge leads from each blocked rank to what it awaits, and from there to the awaited ranks.
import { stronglyConnected } from '../../base/strongly-connected.ts';
import type { Awaited } from './awaited.ts';

export class WaitGraph {
  /** Vertices below `ranks` are ranks; the rest are what they await. */
  private readonly successors: number[][];
  private readonly predecessors: number[][];
  private readonly any: boolean[];

  constructor(
    private readonly ranks: number,
    waits: ReadonlyMap<number, Awaited>,
  ) {
    this.successors = Array.from({ length: ranks }, () => []);
    this.any = this.successors.map(() => false);
    const vertexOf = new Map<Awaited, number>();
    for (const [rank, awaited] of waits) {
      const targets = vertexOf.has(awaited) ? [] : awaited.ranks.filter((other) => other >= 0 && other < ranks);
      if (targets.length > 0) {
        vertexOf.set(awaited, this.successors.push(targets) - 1);
        this.any.push(awaited.any);
      }
      const vertex = vertexOf.get(awaited);
      if (vertex !== undefined) this.successors[rank].push(vertex);
    }
    this.predecessors = this.successors.map(() => []);
    for (const [from, list] of this.successors.entries()) for (const to of list) this.predecessors[to].push(from);
  }

  /** Sets of ranks that wait for each other and could not go on even if every other rank did. */
  deadlocks(): number[][] {
    const stuck = this.edgesLeft([...this.successors.keys()].filter((vertex) => this.successors[vertex].length === 0));
    return stronglyConnected(stuck)
      .filter((set) => {
        const inside = new Set(set);
        return set.length > 1 && set.every((vertex) => stuck[vertex].every((to) => inside.has(to)));
      })
      .map((set) => this.onlyRanks(set))
      .sort((a, b) => a[0] - b[0]);
  }

  /** A shortest way from a deadlock's first rank back to it, through another rank if there is one. */
  cycleIn(deadlock: readonly number[]): number[] {
    const [start] = deadlock;
    const members = new Set(deadlock);
    const cameFrom = new Map([[start, start]]);
    const seen = new Set<number>();
    for (const rank of cameFrom.keys()) {
      const [vertex] = this.successors[rank];
      if (rank !== start && this.predecessors[start].includes(vertex)) {
        const cycle = [rank];
        while (cycle[0] !== start) cycle.unshift(cameFrom.get(cycle[0]) as number);
        return cycle;
      }
      if (seen.has(vertex)) continue;
      seen.add(vertex);
      for (const next of this.successors[vertex])
        if (members.has(next) && !cameFrom.has(next)) cameFrom.set(next, rank);
    }
    return [start];
  }

  /** The ranks at the ends of the ways from these, which await nobody. The `moving` ones will release their waiters. */
  rootsOf(waiters: readonly number[], moving: number[] = []): number[] {
    const released = new Set(moving);
    const ends = this.reached(waiters, this.edgesLeft(moving));
    return ends.filter((rank) => this.successors[rank].length === 0 && !released.has(rank));
  }

  /** These ranks and all that wait for them, directly or not. */
  behind(ranks: readonly number[]): number[] {
    return this.reached(ranks, this.predecessors);
  }

  isAwaited(rank: number): boolean {
    return this.predecessors[rank].length > 0;
  }

  /** Those that await one of these ranks directly. */
  waitingFor(ranks: readonly number[]): number[] {
    const awaited = new Set(ranks.flatMap((rank) => this.predecessors[rank]));
    return this.onlyRanks([...awaited].flatMap((vertex) => this.predecessors[vertex]));
  }

  /** The edges that remain once these ranks, which await nobody, have released all that they can. */
  private edgesLeft(free: number[]): number[][] {
    const missing = this.successors.map((list, vertex) => (this.any[vertex] ? 1 : Math.max(1, list.length)));
    const released = [...free];
    for (const vertex of free) missing[vertex] = 0;
    for (const vertex of released) {
      for (const waiter of this.predecessors[vertex]) if (--missing[waiter] === 0) released.push(waiter);
    }
    return this.successors.map((list, from) => (missing[from] > 0 ? list.filter((to) => missing[to] > 0) : []));
  }

  private reached(from: readonly number[], edges: number[][]): number[] {
    const reached = new Set(from);
    for (const vertex of reached) for (const next of edges[vertex]) reached.add(next);
    return this.onlyRanks([...reached]);
  }

  private onlyRanks(vertices: number[]): number[] {
    return vertices.filter((vertex) => vertex < this.ranks).sort((a, b) => a - b);
  }
}
