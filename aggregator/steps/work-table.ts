// From the ranks' own loops to the job's steps, and each rank's own work in them.
import { UsageError } from '../base/errors.ts';
import { groupBy } from '../base/lists.ts';
import { largest, median, selectNth, smallest, sum } from '../base/numbers.ts';
import { formatDuration } from '../base/units.ts';
import type { Cells, Span, WorkRow, WorkTable } from '../model/work-table.ts';
import { type Grain, seriesAt, spanOfCurve, splitOver, type TimeCurve, timeOfStep } from '../profile/time-curve.ts';
import { placePause, placeToldPause } from './pauses.ts';

interface Rank {
  rank: number;
  curve: TimeCurve;
  pausedNs: number;
}

/** Ranks with this share of the work can tell that the others' loop is an inner one. */
const leastVote = 0.15;
/** A job whose loop takes less of its time has no steps. */
const leastShareInSteps = 0.05;
const leastOnGpuNs = 50e6;
const fewestThinnedCells = 12;

/** With `only`, the table has just the cells whose middles lie in it. */
export function workTableOf(ranks: Rank[], { gridNs, mostCells }: Grain, only?: Span): WorkTable {
  const spans = ranks.map(({ curve }) => spanOfCurve(curve));
  const [startNs, endNs] = [smallest(spans.map((span) => span.startNs)), largest(spans.map((span) => span.endNs))];
  if (only && (only.endNs <= startNs || only.startNs >= endNs)) {
    throw new UsageError(
      `--analyse selects nothing: the ranks work from ${formatDuration(startNs)} to ${formatDuration(endNs)}`,
    );
  }
  const gridIn = (fromNs: number, untilNs: number): number[] => {
    const times: number[] = [];
    for (let ns = (Math.round(fromNs / gridNs) + 1) * gridNs; ns < untilNs - gridNs / 2; ns += gridNs) times.push(ns);
    return times;
  };

  const leaders = leadersOf(ranks, endNs - startNs);
  const count = leaders[0]?.curve.steps?.count ?? 0;
  const finest = 2 ** Math.max(0, Math.ceil(Math.log2(Math.floor(count / (mostCells + 1)) + 1)));
  // Cells that are parts of one average would look like trials of their own.
  const resolutionNs = largest([0, ...ranks.map(({ curve }) => curve.thinned?.resolutionNs ?? 0)]);
  const stepsInAverage = Math.min(count / fewestThinnedCells, (count * resolutionNs) / (endNs - startNs));
  const stride = finest * Math.max(1, Math.ceil(stepsInAverage / finest));
  const numbers = count > 0 ? Array.from({ length: Math.ceil(count / stride) + 1 }, (_, at) => at * stride) : [];
  if (count > 0) numbers[numbers.length - 1] = count;
  const times = new Float64Array(leaders.length);
  const stepEdgesNs = numbers.map((step) => {
    for (let at = 0; at < times.length; at++) times[at] = timeOfStep(leaders[at].curve, step);
    return times[selectNth(times, times.length, times.length >> 1)];
  });
  const before = [startNs, ...gridIn(startNs, stepEdgesNs[0] ?? endNs)];
  const after = [...gridIn(stepEdgesNs.at(-1) ?? endNs, endNs), endNs];
  const edgesNs = Float64Array.from([...before, ...stepEdgesNs, ...after]);
  const stepsBefore = Float64Array.from([...before.map(() => 0), ...numbers, ...after.map(() => count)]);

  const isBefore = (ns: number): number =>
    edgesNs.subarray(1).filter((edgeNs, cell) => edgeNs + edgesNs[cell] < 2 * ns).length;
  const first = only ? Math.min(isBefore(only.startNs), edgesNs.length - 2) : 0;
  const end = only ? Math.max(first + 1, isBefore(only.endNs)) : edgesNs.length - 1;
  const allSteps = count > 0 ? { from: before.length, to: before.length + numbers.length - 1 } : null;
  const late = new Set(stride === 1 ? ranks.filter(({ curve }) => !curve.thinned && opensItsSteps(curve)) : []);
  const rows = ranks.map((rank, index) => {
    const own = edgesNs.slice();
    const { steps } = rank.curve;
    if (steps && count > 0 && (steps.byGaps ? steps.count === count : areClose(steps.count, count))) {
      const endOf = late.has(rank) && late.size <= leaders.length / 2 ? timeAfterWork : timeOfStep;
      const [firstNs, lastNs] = [timeOfStep(rank.curve, 0), endOf(rank.curve, count)];
      for (let at = 0; at < own.length; at++) {
        const step = numbers[at - before.length];
        // Between its windows, a rank's own ends of steps are no surer than the job's.
        if (rank.curve.thinned && step > 0 && step < count) own[at] = Math.max(firstNs, Math.min(lastNs, own[at]));
        else if (step !== undefined) own[at] = step > 0 ? endOf(rank.curve, step) : firstNs;
        else own[at] = at < before.length ? Math.min(own[at], firstNs) : Math.max(own[at], lastNs);
      }
    }
    const span = spans[index];
    for (let at = 0; at < own.length; at++) own[at] = Math.max(span.startNs, Math.min(span.endNs, own[at]));
    const row = rowOf(rank, own, allSteps);
    return only ? partOf(row, first, end) : row;
  });
  const steps = {
    from: Math.max(first, before.length) - first,
    to: Math.min(end, before.length + numbers.length - 1) - first,
  };
  return {
    rows,
    edgesNs: edgesNs.slice(first, end + 1),
    stepsBefore: stepsBefore.slice(first, end + 1),
    steps: steps.to > steps.from ? steps : null,
    isPart: only !== undefined,
  };
}

function workInStep(curve: TimeCurve, step: number): number {
  return splitOver(curve, { startNs: timeOfStep(curve, step - 1), endNs: timeOfStep(curve, step) }).computeNs;
}

/** The last of a chain only receives. Its one call then comes before a step's work, and its peers' after it. */
const opensItsSteps = (curve: TimeCurve): boolean =>
  curve.steps !== null && workInStep(curve, 1) < 0.02 * Math.min(workInStep(curve, 2), workInStep(curve, 3));

/** For such a rank. Its last step has no call after it, and is taken to be as long as the one before. */
function timeAfterWork(curve: TimeCurve, step: number): number {
  const last = curve.steps?.count ?? 0;
  return step < last ? timeOfStep(curve, step + 1) : timeOfStep(curve, last) + workInStep(curve, last);
}

/** A job that was stopped leaves some ranks a step or two ahead. */
const areClose = (count: number, other: number): boolean => Math.abs(count - other) <= Math.min(2, other / 8);

/** But for the first and the longest, its steps take a fair part of the job, and the usual one a fair part of them. */
function isSteady(curve: TimeCurve, jobNs: number): boolean {
  const { points, steps } = curve;
  const { at } = steps as NonNullable<TimeCurve['steps']>;
  const lengths = Float64Array.from(at.subarray(2), (point, index) => points[point] - points[at[index + 1]]).sort();
  const rest = lengths.subarray(0, -1);
  const meanNs = rest.length > 0 ? sum(rest) / rest.length : lengths[0];
  const [loop, all] = [{ startNs: points[at[0]], endNs: points[at[at.length - 1]] }, spanOfCurve(curve)].map((span) =>
    splitOver(curve, span),
  );
  // A short run on GPUs may be nearly all start-up, or a hang.
  const holdsKernels =
    all.idleNs !== null && loop.computeNs >= all.computeNs / 4 && loop.computeNs + loop.exposedNs >= leastOnGpuNs;
  return (holdsKernels || meanNs * (at.length - 1) >= leastShareInSteps * jobNs) && median(lengths) >= 0.1 * meanNs;
}

/** The ranks whose loop is the job's. */
function leadersOf(ranks: Rank[], jobNs: number): Rank[] {
  const workOf = (some: Rank[]): number =>
    sum(some.map(({ curve }) => 1 + splitOver(curve, spanOfCurve(curve)).computeNs));
  const steady = ranks.filter(({ curve, pausedNs }) => curve.steps && isSteady(curve, jobNs - pausedNs));
  // Long gaps that only some ranks have are their delays, and no steps.
  const plain = steady.filter(({ curve }) => !curve.steps?.byGaps);
  const looping = plain.length >= steady.length / 2 ? plain : steady.filter(({ curve }) => curve.steps?.byGaps);
  const votes = [...groupBy(looping, ({ curve }) => curve.steps?.count as number)]
    .map(([count, members]) => ({ count, members, workNs: workOf(members) }))
    .sort((a, b) => b.workNs - a.workNs || a.count - b.count);
  const allNs = workOf(ranks);
  if (sum(votes.map(({ workNs }) => workNs)) < leastVote * allNs) return [];
  const isOuter = ({ count, workNs }: (typeof votes)[number]): boolean =>
    workNs >= leastVote * allNs && votes[0].count >= 2 * count && votes[0].count % count === 0;
  const outer = votes.find(isOuter);
  // One rank that is slow in every so many steps does not set the unit for several others.
  const inner = votes.find(
    ({ count, members }) => members.length > Math.max(2, looping.length / 2) && count % (outer ?? votes[0]).count === 0,
  );
  if (inner && (outer ?? votes[0]).members.length === 1) return inner.members;
  if (outer) return outer.members;
  // Where each rank takes as many tasks as it can, a step is a task of the middle one.
  const middle = median(looping.map(({ curve }) => curve.steps?.count as number));
  const hasLead = votes[0].members.length > 1 || votes.length < 3;
  return (
    hasLead ? votes[0] : votes.reduce((a, b) => (Math.abs(b.count - middle) < Math.abs(a.count - middle) ? b : a))
  ).members;
}

const partOf = (row: WorkRow, from: number, to: number): WorkRow => ({
  ...row,
  edgesNs: row.edgesNs.subarray(from, to + 1),
  workNs: row.workNs.subarray(from, to),
  kernelNs: row.kernelNs?.subarray(from, to) ?? null,
  pausedNs: row.pausedNs?.subarray(from, to) ?? null,
});

function rowOf({ rank, curve, pausedNs: allPausedNs }: Rank, edgesNs: Float64Array, steps: Cells | null): WorkRow {
  const [communication, compute, either] = seriesAt(curve, edgesNs);
  const workNs = new Float64Array(edgesNs.length - 1);
  const kernelNs = compute && compute[compute.length - 1] > compute[0] ? new Float64Array(workNs.length) : null;
  for (let cell = 0; cell < workNs.length; cell++) {
    let exposedNs = communication[cell + 1] - communication[cell];
    if (kernelNs) {
      kernelNs[cell] = Math.round(compute[cell + 1] - compute[cell]);
      exposedNs = either[cell + 1] - either[cell] - kernelNs[cell];
    }
    const outsideNs = Math.max(0, Math.round(edgesNs[cell + 1] - edgesNs[cell] - exposedNs));
    workNs[cell] = kernelNs && !curve.showsHost ? kernelNs[cell] : outsideNs;
  }
  const told = curve.thinned?.pausedNs;
  const toldNs =
    told &&
    seriesAt({ ...curve, points: Float64Array.from([...curve.points.subarray(0, curve.length), ...told]) }, edgesNs)[0];
  const pausedNs = toldNs
    ? placeToldPause(workNs, toldNs)
    : allPausedNs > 0
      ? placePause(workNs, steps, allPausedNs)
      : null;
  for (const [cell, ns] of pausedNs?.entries() ?? []) workNs[cell] -= ns;
  return { rank, edgesNs, workNs, kernelNs, pausedNs, laps: curve.steps?.count ?? 0 };
}
