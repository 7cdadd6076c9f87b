// Whether a rank's memory keeps growing, and how full its limit is.
import { Gauge } from '../../tables/records.ts';
import { largest, median, sum } from '../base/numbers.ts';
import { GaugeSeries, type Gauges } from '../model/gauge-series.ts';
import type { Span } from '../model/work-table.ts';

export interface Growth extends Span {
  bytesPerNs: number;
  /** At the end. */
  bytes: number;
}

export interface MemoryTrend {
  /** In the last second before it finished. */
  latestBytesPerNs: number;
  growth: Growth | null;
  /** The use of its limit, by all that share it: the most, and the last reading before it finished. */
  mostUsedBytes: number | null;
  used: { bytes: number; atNs: number } | null;
  /** In its last moments. */
  oomKills: number;
}

/** A launcher takes its time to end the job. */
const killsCountForNs = 60e9;
/** Without steps, a brief job may be all start-up. */
const fewest = { inSteps: 4, withoutSteps: 12 };
/** The recorder itself may come to half as much. */
export const leastGrowth = { bytes: 32e6, share: 0.05 };
/** Of the growth in the fastest third of the time, for the last third to count as going on. */
const leastLastThird = 0.4;
/** What a program does for no longer after its steps is its end, which may well take memory. */
const longestEndNs = 60e9;

/** Null without the gauges. Mapped files are left out where the trace tells them apart, since the kernel can drop them. */
export function memoryTrendOf(gauges: Gauges, { startNs, endNs }: Span, steps?: Span): MemoryTrend | null {
  const own = gauges.of(Gauge.privateBytes) ?? gauges.of(Gauge.residentBytes);
  if (!own) return null;
  const untilEnd = ({ timesNs }: GaugeSeries): number => Math.max(1, timesNs.findLastIndex((ns) => ns <= endNs) + 1);
  const [from, to] = [own.timesNs.findIndex((ns) => ns > (steps?.startNs ?? startNs)), untilEnd(own)];
  const lastNs = steps && endNs - steps.endNs < longestEndNs ? steps.endNs : endNs;
  const timesNs = evenly(own.timesNs.slice(from < 0 ? to : from, to).filter((ns) => ns <= lastNs));
  const values = timesNs.map((ns) => own.at(ns));
  const growth = growthIn(timesNs, values, steps ? fewest.inSteps : fewest.withoutSteps);
  const used = gauges.of(Gauge.limitUsedBytes);
  const latest = { startNs: own.timesNs[to - 1] - 1e9, endNs: own.timesNs[to - 1] };
  return {
    latestBytesPerNs: own.grownOver(latest) / 1e9,
    growth: growth && !isOnlyScratch(growth, gauges) ? growth : null,
    mostUsedBytes: used?.most ?? null,
    used: used ? { bytes: used.values[untilEnd(used) - 1], atNs: used.timesNs[untilEnd(used) - 1] } : null,
    oomKills: latestKills(gauges.of(Gauge.oomKills)),
  };
}

/** A thinned trace has ever fewer readings. As many times at even distances stand in for theirs. */
function evenly(timesNs: number[]): number[] {
  const meanNs = (timesNs[timesNs.length - 1] - timesNs[0]) / (timesNs.length - 1);
  const usualNs = median(timesNs.slice(1).map((ns, at) => ns - timesNs[at]));
  return meanNs > 2 * usualNs ? timesNs.map((_, at) => timesNs[0] + at * meanNs) : timesNs;
}

function latestKills(kills: GaugeSeries | undefined): number {
  return kills ? Math.ceil(kills.last - kills.at(kills.span.endNs - killsCountForNs)) : 0;
}

/** Over the last three quarters of the readings, which leaves out start-up; or over the last half of those, if it began late. */
function growthIn(timesNs: number[], values: number[], fewestReadings: number): Growth | null {
  // A program may free all just before it ends.
  const to = values.length - Number(values[values.length - 1] < values[values.length - 2]);
  for (const share of [3 / 4, 3 / 8]) {
    const from = to - Math.max(fewestReadings, Math.round(share * to));
    if (from < 0 || (share < 3 / 4 && share * to < fewestReadings)) return null;
    const grownBytes = values[to - 1] - largest(values.slice(0, from + 1));
    if (grownBytes < Math.max(leastGrowth.bytes, leastGrowth.share * values[from])) continue;
    if (share < 3 / 4 && values[from] - values[Math.max(0, 2 * from - to)] > grownBytes) return null;
    const [times, bytes] = [timesNs.slice(from, to), values.slice(from, to)];
    if (!keepsRising(times, bytes)) continue;
    return { startNs: times[0], endNs: timesNs[to - 1], bytes: values[to - 1], bytesPerNs: slopeOf(times, bytes) };
  }
  return null;
}

/** By the floor that it never again falls below, so that memory which comes and goes counts for nothing. */
function keepsRising(timesNs: number[], values: number[]): boolean {
  const floors = [...values];
  for (let at = floors.length - 2; at >= 0; at--) floors[at] = Math.min(floors[at], floors[at + 1]);
  const floor = new GaugeSeries(Number.POSITIVE_INFINITY);
  for (const [at, ns] of timesNs.entries()) floor.add(ns, floors[at]);
  const { startNs, endNs } = floor.span;
  const thirds = [0, 1, 2].map((third) => {
    const [fromNs, toNs] = [third, third + 1].map((edge) => startNs + (edge * (endNs - startNs)) / 3);
    return floor.grownOver({ startNs: fromNs, endNs: toNs });
  });
  const mostBytes = largest(thirds);
  if (thirds[2] < leastLastThird * thirds[0] || thirds.some((bytes) => !(bytes > mostBytes / 10))) return false;
  // It has levelled off if it now stands still for far longer than it did before.
  const stepBytes = (floor.last - floors[0]) / floors.length / 10;
  const risesNs = [startNs, ...timesNs.filter((_, at) => floors[at] - floors[at - 1] > stepBytes)];
  const pausesNs = risesNs.slice(1).map((ns, at) => ns - risesNs[at]);
  return endNs - risesNs[risesNs.length - 1] <= 1.5 * largest(pausesNs);
}

/** By least squares. */
function slopeOf(timesNs: number[], values: number[]): number {
  const meanNs = sum(timesNs) / timesNs.length;
  const offsetsNs = timesNs.map((ns) => ns - meanNs);
  return sum(offsetsNs.map((ns, at) => ns * values[at])) / sum(offsetsNs.map((ns) => ns ** 2));
}

/** Readings that fall ever later in a step rise with its scratch memory, but only towards a peak that it has had before. */
function isOnlyScratch(growth: Growth, gauges: Gauges): boolean {
  const [peak, resident] = [gauges.of(Gauge.peakResidentBytes), gauges.of(Gauge.residentBytes)];
  if (!peak || !resident || peak.at(growth.endNs) > 2 * resident.at(growth.endNs)) return false;
  return peak.grownOver(growth) < resident.grownOver(growth) / 4;
}
