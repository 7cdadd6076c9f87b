// A rank's use of time as running totals, read at the ends of its steps and on an even grid.
import type { Span } from '../model/work-table.ts';
import type { OwnSteps } from './step-log.ts';
import type { TimeSplit, TimeUse } from './time-use.ts';

/** How finely the ranks' time is kept. The table of own work has about so many cells a rank. */
export interface Grain {
  mostCells: number;
  gridNs: number;
}

export interface TimeCurve {
  /** The times, and then each series of `TimeUse.coveredUntil` at them. */
  points: Float64Array;
  length: number;
  /** Without the host's calls, a GPU that stands idle may as well be waiting, and only its kernels are work. */
  showsHost: boolean;
  /** `points` has the times of `stride` times 0, 1, 2... steps, and of all. `at` has their indexes. */
  steps: { count: number; stride: number; at: Int32Array; byGaps: boolean } | null;
}

export function curveOf(
  use: TimeUse,
  span: Span,
  own: OwnSteps | undefined,
  { gridNs }: Grain,
  showsHost: boolean,
): TimeCurve {
  const ends = own ? [own.startNs, ...own.endsNs, ...(own.count % own.stride > 0 ? [own.endNs] : [])] : [];
  const times = [span.startNs];
  const at = new Int32Array(ends.length);
  let nextNs = (Math.floor(span.startNs / gridNs) + 1) * gridNs;
  for (const [index, ns] of [...ends, span.endNs].entries()) {
    const untilNs = Math.max(times[times.length - 1], Math.min(ns, span.endNs));
    for (; nextNs < untilNs; nextNs += gridNs) times.push(nextNs);
    at[index] = times.push(untilNs) - 1;
  }
  const series = [times, ...use.coveredUntil(times)];
  const points = new Float64Array(series.length * times.length);
  for (const [index, values] of series.entries()) points.set(values, index * times.length);
  return {
    points,
    length: times.length,
    showsHost,
    steps: own ? { count: own.count, stride: own.stride, at, byGaps: !!own.leastGapNs } : null,
  };
}

export const spanOfCurve = ({ points, length }: TimeCurve): Span => ({ startNs: points[0], endNs: points[length - 1] });

/** When it had made so many steps. */
export function timeOfStep({ points, steps }: TimeCurve, step: number): number {
  const { count, stride, at } = steps as NonNullable<TimeCurve['steps']>;
  if (step >= count) return points[at[at.length - 1]];
  const index = Math.floor(step / stride);
  const part = (step - index * stride) / Math.min(stride, count - index * stride);
  return points[at[index]] + part * (points[at[index + 1]] - points[at[index]]);
}

/** Each series of `TimeUse.coveredUntil` at these times, which rise. */
export function seriesAt({ points, length }: TimeCurve, timesNs: ArrayLike<number>): Float64Array[] {
  const series = Array.from({ length: points.length / length - 1 }, () => new Float64Array(timesNs.length));
  for (let index = 0, point = 1; index < timesNs.length; index++) {
    while (point < length - 1 && points[point] < timesNs[index]) point++;
    const part = Math.max(
      0,
      Math.min(1, (timesNs[index] - points[point - 1]) / (points[point] - points[point - 1] || 1)),
    );
    for (let one = 0, at = length + point; one < series.length; one++, at += length) {
      series[one][index] = points[at - 1] + part * (points[at] - points[at - 1]);
    }
  }
  return series;
}

/** As `TimeUse` splits the whole run. */
export function splitOver(curve: TimeCurve, { startNs, endNs }: Span): TimeSplit {
  const wallNs = Math.round(endNs - startNs);
  const [communicationNs, computeNs, eitherNs, anyNs] = seriesAt(curve, [startNs, endNs]).map(([from, to]) =>
    Math.round(to - from),
  );
  if (!computeNs) {
    return {
      computeNs: wallNs - communicationNs,
      overlappedNs: null,
      exposedNs: communicationNs,
      copyNs: null,
      idleNs: null,
    };
  }
  const exposedNs = Math.max(0, eitherNs - computeNs);
  return {
    computeNs: Math.max(0, eitherNs - communicationNs),
    overlappedNs: Math.max(0, communicationNs - exposedNs),
    exposedNs,
    copyNs: Math.max(0, anyNs - eitherNs),
    idleNs: Math.max(0, wallNs - anyNs),
  };
}
