// A set of ranks as runs of even spacing, which is small for any regular group. It runs in the browser too.

export type RankRuns = [first: number, last: number, stride: number][];

export function runsOf(ranks: readonly number[]): RankRuns {
  const runs: RankRuns = [];
  for (const rank of ranks.toSorted((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run && run[0] === run[1]) run.splice(1, 2, rank, rank - run[0] || 1);
    else if (run && rank === run[1] + run[2]) run[1] = rank;
    else runs.push([rank, rank, 1]);
  }
  return runs;
}

export const isAmong = (runs: RankRuns, rank: number): boolean =>
  runs.some(([first, last, stride]) => rank >= first && rank <= last && (rank - first) % stride === 0);
