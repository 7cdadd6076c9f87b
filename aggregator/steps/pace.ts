// How long the steps take, and where that changes for good.
import { median, scatterOf, sum } from '../base/numbers.ts';
import { type Cells, lengthOver, stepsIn, type WorkTable } from '../model/work-table.ts';

/** Steps that keep one pace. */
export interface Stretch extends Cells {
  /** The median, once steps that are long and short by turns are evened out. */
  stepNs: number;
}

export const leastChange = 0.04;
/** Under this, false alarms are common (GREYHOUND, arXiv 2410.12588), and a change must be surer. */
const plainChange = 0.1;
const fewestCells = 4;
const [leastScore, sureScore] = [5, 6];
const longestRound = 16;
const mostStretches = 8;

export function stepTimesIn(table: WorkTable, { from, to }: Cells): Float64Array {
  return Float64Array.from({ length: to - from }, (_, at) => {
    const cell = { from: from + at, to: from + at + 1 };
    return lengthOver(table, cell) / stepsIn(table, cell);
  });
}

/** In order, and without gaps. Empty for a job without steps. */
export function paceOf(table: WorkTable): Stretch[] {
  if (!table.steps) return [];
  const first = table.steps.from;
  const ownNs = stepTimesIn(table, table.steps);
  const round = roundOf(ownNs);
  const timesNs = ownNs.map((_, at) => sum(around(ownNs, at, round)) / round);
  const logs = timesNs.map((ns) => Math.log(ns + 1));
  // One long step is no pace.
  const smooth = logs.map((_, at) => median(around(logs, at, 3)));
  const blocks = [round, Math.ceil(logs.length / 16 / round) * round];
  const scatter = Math.max(0.001, ...blocks.map((length) => scatterOf(logs, length)));
  const stretchOf = (from: number, to: number): Stretch => ({ from, to, stepNs: median(timesNs.subarray(from, to)) });
  const differ = (a: Stretch, b: Stretch, least = leastChange): boolean =>
    Math.max(a.stepNs, b.stepNs) >= (1 + least) * Math.min(a.stepNs, b.stepNs);

  const stretches = [stretchOf(0, timesNs.length)];
  for (let at = 0; at < stretches.length && stretches.length + 2 <= mostStretches; ) {
    const { from, to } = stretches[at];
    const odd = oddestPart(smooth.subarray(from, to));
    const edges = [...new Set([from, from + odd.from, from + odd.to, to])];
    const parts = edges.slice(1).map((end, index) => stretchOf(edges[index], end));
    const least = odd.score >= sureScore * scatter ? leastChange : plainChange;
    const isReal =
      odd.score >= leastScore * scatter && parts.slice(1).some((part, index) => differ(parts[index], part, least));
    if (isReal) stretches.splice(at, 1, ...parts);
    else at++;
  }
  for (let at = 1; at < stretches.length; ) {
    if (differ(stretches[at - 1], stretches[at])) at++;
    else stretches.splice(at - 1, 2, stretchOf(stretches[at - 1].from, stretches[at].to));
  }
  return stretches.map(({ from, to, stepNs }) => ({ from: first + from, to: first + to, stepNs }));
}

function around(values: Float64Array, at: number, count: number): Float64Array {
  return values.subarray(Math.max(0, Math.min(at - (count >> 1), values.length - count))).subarray(0, count);
}

/** After how many steps long and short ones come round again, as with output or microbatches; or 1. */
function roundOf(timesNs: Float64Array): number {
  const differenceAt = (lag: number): number => {
    const all = timesNs.subarray(lag).map((ns, at) => Math.abs(ns - timesNs[at]));
    return sum(all.sort().subarray(0, Math.ceil(0.9 * all.length))) / all.length;
  };
  let [round, least] = [1, differenceAt(1) / 2];
  for (let lag = 2; lag <= Math.min(longestRound, timesNs.length / 8); lag++) {
    const difference = differenceAt(lag);
    if (difference < least) [round, least] = [lag, difference / 2];
  }
  return round;
}

/** The part whose mean differs most surely from the rest's, as in circular binary segmentation. */
function oddestPart(values: Float64Array): Cells & { score: number } {
  const { length } = values;
  const mean = sum(values) / length;
  const before = new Float64Array(length + 1);
  for (let at = 0; at < length; at++) before[at + 1] = before[at] + values[at] - mean;
  const best = { from: 0, to: length, score: 0 };
  const mayCutAt = (at: number): boolean => at === 0 || at === length || Math.min(at, length - at) >= fewestCells;
  for (let from = 0; from < length; from++) {
    for (let to = from + fewestCells; mayCutAt(from) && to <= length && to - from < length; to++) {
      const score = Math.abs(before[to] - before[from]) / Math.sqrt((to - from) * (1 - (to - from) / length));
      if (score > best.score && mayCutAt(to)) Object.assign(best, { from, to, score });
    }
  }
  return best;
}
