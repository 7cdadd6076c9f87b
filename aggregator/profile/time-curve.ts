// A rank's use of time as running totals, read at the ends of its steps and on an even grid.
import type { Window } from '../model/thinning.ts';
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
  /** In a thinned job. */
  thinned?: {
    /** As `points`, with two series that the job's windows alone give, each for its part: communication and own work. */
    sampled: Float64Array;
    /** Over a shorter time, `points` may be only averages. */
    resolutionNs: number;
    /** At the times of `points`, if its recording was ever paused. It may be told up to a second early or late. */
    pausedNs?: Float64Array;
  };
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

/** Communication that goes on past a window is matched in none, so it counts only up to the last end there. */
export function sampledPoints(
  { points, length }: TimeCurve,
  use: TimeUse,
  windows: readonly Window[],
  lastEndsNs: ReadonlyMap<Window, number>,
): Float64Array {
  const own = points.subarray(0, length);
  const edgesNs = [...windows.flatMap(({ startNs, endNs }) => [startNs, endNs]), ...lastEndsNs.values()];
  const times = [...own, ...edgesNs.filter((ns) => ns > own[0] && ns < own[length - 1])].sort((a, b) => a - b);
  const [communication, compute, either = communication] = use.inEventsUntil(times);
  const sampled = new Float64Array(3 * length);
  sampled.set(own);
  let [communicationNs, workNs, window, point] = [0, 0, 0, 1];
  for (let at = 1; at < times.length; at++) {
    while (window < windows.length && windows[window].endNs < times[at]) window++;
    const weight = windows[window]?.startNs <= times[at - 1] ? windows[window].weight : 0;
    const grown = (series?: Float64Array): number => (series ? series[at] - series[at - 1] : 0);
    if (times[at] <= (lastEndsNs.get(windows[window]) ?? 0)) communicationNs += weight * grown(communication);
    workNs += weight * (times[at] - times[at - 1] - grown(either) + grown(compute));
    for (; point < length && own[point] <= times[at]; point++) {
      sampled[length + point] = communicationNs;
      sampled[2 * length + point] = workNs;
    }
  }
  return sampled;
}

/** What the windows of a thinned job tell of these times. */
export function sampledOver(curve: TimeCurve, spans: Span[]): { communicationNs: number; workNs: number } {
  const timesNs = spans.flatMap(({ startNs, endNs }) => [startNs, endNs]);
  const [communicationNs, workNs] = seriesAt({ ...curve, points: curve.thinned?.sampled ?? curve.points }, timesNs).map(
    (series) => series.reduce((all, ns, at) => all + (at % 2 === 1 ? ns : -ns), 0),
  );
  return { communicationNs, workNs };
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
