/**
 * The sets of vertices that all reach each other, each sorted. Edges between sets only lead to later ones.
 * This is Kosaraju's method, without recursion: a ring of ranks is deeper than the stack.
 */
export function stronglyConnected(successors: readonly (readonly number[])[]): number[][] {
  const finished: number[] = [];
  const nextEdge = new Int32Array(successors.length).fill(-1);
  for (const start of successors.keys()) {
    const path = nextEdge[start] < 0 ? [start] : [];
    while (path.length > 0) {
      const vertex = path[path.length - 1];
      if (nextEdge[vertex] < 0) nextEdge[vertex] = 0;
      if (nextEdge[vertex] === successors[vertex].length) finished.push(path.pop() as number);
      else {
        const next = successors[vertex][nextEdge[vertex]++];
        if (nextEdge[next] < 0) path.push(next);
      }
    }
  }

  const predecessors = successors.map((): number[] => []);
  for (const [vertex, list] of successors.entries()) for (const next of list) predecessors[next].push(vertex);
  const placed = new Uint8Array(successors.length);
  const sets: number[][] = [];
  for (const start of finished.reverse()) {
    if (placed[start]) continue;
    placed[start] = 1;
    const set = [start];
    for (const vertex of set) {
      for (const earlier of predecessors[vertex]) {
        if (!placed[earlier]) set.push(earlier);
        placed[earlier] = 1;
      }
    }
    sets.push(set.sort((a, b) => a - b));
  }
  return sets;
}
