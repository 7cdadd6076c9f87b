// Finds the unit that repeats in a stretch of one process's calls or kernels. It goes by their order and by the work
// between them, never by how long they waited, so that a slow rank and its peers find the same unit.
import type { Traffic } from '../../tables/traffic.ts';
import { groupBy } from '../base/lists.ts';
import { largest, median, selectNth, sum } from '../base/numbers.ts';

/** Offsets in an event of the log. */
export enum Logged {
  activity = 0,
  start = 1,
  end = 2,
  /** A call: the time outside calls before it. A kernel: how long it computed. */
  work = 3,
  fields = 4,
}

/** One activity's events in the stretch. */
export interface Occurrences {
  activity: number;
  count: number;
  /** Offsets in the log. */
  first: number;
  last: number;
  /** How long it lasts, by its middle half: start-up may use it too. */
  spanNs: number;
  workNs: number;
}

/** A step ends with occurrence `phase` of the activity, counted from 0, and with every `every`-th after it. */
export interface StepUnit {
  activity: number;
  every: number;
  phase: number;
  /** If set, a step instead begins with each stretch of work so long before the activity. */
  leastGapNs?: number;
}

/** Offsets in the log, outside which the rest of a step is missing. */
export interface Loop extends StepUnit {
  from: number;
  to: number;
}

export interface CallTraits {
  trafficOf(activity: number): Traffic;
  meanBytesOf(activity: number): number;
}

export const fewestSteps = 3;
const mostLaps = 512;
const mostEvery = 64;
const mostTried = 10;
const leastAlikeShare = 0.7;
const leastOuterShare = 0.4;
/** Over the calls of one iteration. */
const leastOtherCalls = 4;
const mostCorrectors = 4;
const leastGradientBytes = 64 << 10;
/** A rare kernel with less of the kernels' time than this only reports on the steps. */
const leastKernelShare = 0.0002;

/** A lap runs from one occurrence to the next. Its signature says which activities it holds, and how often. */
const [signatures, worksNs, lengthsNs, spare] = Array.from({ length: 4 }, () => new Float64Array(mostLaps));

/** `traits` is absent for kernels. */
export function findUnit(log: Float64Array, seen: Occurrences[], traits?: CallTraits): Loop | undefined {
  let left = seen.filter(({ count }) => count >= fewestSteps);
  // The loop that lasts longest is the job's, unless what lasts longest is no loop.
  for (let tier = 0; tier < 3 && left.length > 0; tier++) {
    const leastNs = largest(left.map(({ spanNs }) => spanNs)) / 2;
    const lasting = left.filter(({ spanNs }) => spanNs >= leastNs);
    const levels = [...groupBy(lasting, ({ count }) => count).values()].sort((a, b) => b[0].count - a[0].count);
    const unit =
      (traits ? unitOfCalls(log, levels, traits) : unitOfKernels(log, levels)) ??
      firstOf(levels.toReversed(), (level) => evenlySpaced(log, lastOf(level)));
    if (unit) return { ...unit, ...boundsOf(unit, lasting) };
    left = left.filter(({ spanNs }) => spanNs < leastNs);
  }
  return undefined;
}

function boundsOf({ activity, every }: StepUnit, lasting: Occurrences[]): Pick<Loop, 'from' | 'to'> {
  const own = lasting.find((one) => one.activity === activity) as Occurrences;
  const inEach = lasting.filter(({ count }) => count * every > own.count / 2);
  const [firsts, lasts] = (['first', 'last'] as const).map((end) =>
    inEach.map((one) => one[end]).sort((a, b) => a - b),
  );
  const stepLength = ((own.last - own.first) * every) / (own.count - 1);
  return { from: firsts[firsts.length >> 1] - stepLength, to: lasts[(lasts.length - 1) >> 1] + stepLength };
}

/** The finest unit, since output and the like come every few steps; but microbatches are no steps. */
function unitOfCalls(log: Float64Array, levels: Occurrences[][], traits: CallTraits): StepUnit | undefined {
  const unitOf = (level: Occurrences[]): StepUnit | undefined => repeating(log, lastOf(level), true);
  const finest = firstOf(levels, unitOf);
  if (!finest) return undefined;
  const all = levels.flat();
  const closing = all.find(({ activity }) => activity === finest.activity) as Occurrences;
  const steps = closing.count / finest.every;
  const inEach = new Set(all.filter(({ count }) => count > 0.75 * steps).map((one) => traits.trafficOf(one.activity)));
  inEach.delete('completion');
  const isOneWay = inEach.size === 1 && (inEach.has('send') || inEach.has('receive'));
  const sumsGradients = ({ activity }: Occurrences): boolean =>
    traits.trafficOf(activity) === 'reduction' && traits.meanBytesOf(activity) >= leastGradientBytes;
  const coarser = levels.filter((level) => level[0].count <= 0.75 * steps && (isOneWay || level.some(sumsGradients)));
  // A call that comes once a step tells its end better than one of several, unless it opens the step.
  const closes = ({ count, first, last }: Occurrences): boolean =>
    Math.abs(count - steps) < 1 && (first > closing.first || last > closing.last);
  const once = finest.every > 1 ? levels.filter((level) => closes(lastOf(level))) : [];
  // Where a call that comes about as often keeps no time with the steps, their lag fitted by chance.
  const isOutOfStep = ([{ count }]: Occurrences[]): boolean =>
    Math.abs(count - steps) < 0.6 * steps && Math.abs(count - steps / Math.round(steps / count)) >= 1;
  const others = finest.every > 1 ? levels.filter(isOutOfStep) : [];
  return (
    firstOf(coarser, unitOf) ??
    (inEach.has('reduction') ? aroundSolvers(log, levels, closing, steps) : undefined) ??
    firstOf(once, unitOf) ??
    firstOf(others, (level) => evenlySpaced(log, lastOf(level))) ??
    (finest.every === 1 ? aroundIterations(log, all, closing) : undefined) ??
    finest
  );
}

/**
 * A time step holds solves that go on until they converge, and many other calls between them. Output comes after a fixed
 * number of steps instead, and new neighbour lists take few more calls than a step.
 */
function aroundSolvers(
  log: Float64Array,
  levels: Occurrences[][],
  inner: Occurrences,
  rounds: number,
): StepUnit | undefined {
  const all = levels.flat();
  const callsOf = (some: Occurrences[]): number => sum(some.map(({ count }) => count));
  const innerCalls = callsOf(all.filter(({ count }) => count > 0.75 * rounds));
  const isStep = (level: Occurrences[]): boolean => {
    const own = lastOf(level);
    const otherCalls = callsOf(all.filter(({ count }) => count >= own.count)) - innerCalls;
    if (otherCalls / own.count < (leastOtherCalls * innerCalls) / rounds || !evenlySpaced(log, own)) return false;
    const [iterations, kinds] = contentsOf(log, own, inner.activity).map(usualShareOf);
    return iterations < leastAlikeShare && kinds >= leastAlikeShare;
  };
  const level = levels
    .filter(([{ count }]) => 2 * count <= rounds)
    .slice(0, 2 * mostTried)
    .find(isStep);
  if (!level) return undefined;
  // A call that comes a few times in each, as in correctors, may lie nearer its end.
  const [{ count: steps }] = level;
  const { activity, count } = all
    .filter(({ count }) => count % steps === 0 && count <= mostCorrectors * steps)
    .reduce((a, b) => (b.last > a.last ? b : a));
  return { activity, every: count / steps, phase: count / steps - 1 };
}

/** By lap: how often it holds `inner`, and how many kinds of activity. */
function contentsOf(log: Float64Array, { activity, first, last }: Occurrences, inner: number): number[][] {
  const [counts, kinds]: number[][] = [[], []];
  const seen = new Set<number>();
  for (let at = first + Logged.fields, count = 0; at <= last && counts.length < mostLaps; at += Logged.fields) {
    const own = log[at + Logged.activity];
    seen.add(own);
    if (own === inner) count++;
    if (own !== activity) continue;
    counts.push(count);
    kinds.push(seen.size);
    count = 0;
    seen.clear();
  }
  return [counts, kinds];
}

const usualShareOf = (values: number[]): number =>
  largest([...groupBy(values, (value) => value).values()].map(({ length }) => length)) / values.length;

/** A step that only works and then iterates shows by that work, which comes where the iterations have next to none. */
function aroundIterations(log: Float64Array, all: Occurrences[], inner: Occurrences): StepUnit | undefined {
  const { activity, count, first, last, workNs } = all.reduce((a, b) => (b.workNs > a.workNs ? b : a));
  if (count < inner.count) return undefined;
  const gapsNs = new Float64Array(count);
  for (let at = first, index = 0; at <= last; at += Logged.fields)
    if (log[at + Logged.activity] === activity) gapsNs[index++] = log[at + Logged.work];
  const long = gapsNs.filter((ns) => ns >= workNs / count);
  if (long.length < 2 * fewestSteps || long.length > 0.4 * count) return undefined;
  const longNs = median(long);
  const allNs = sum(all.map((one) => one.workNs));
  if (median(gapsNs) > longNs / 10 || longNs * long.length < leastOuterShare * allNs) return undefined;
  // Where ranks pause in turn, each also waits that long for the others.
  let waits = 0;
  for (let at = first; at <= last; at += Logged.fields)
    if (log[at + Logged.end] - log[at + Logged.start] >= longNs / 2) waits++;
  return waits > 1.5 * long.length ? undefined : { activity, every: 1, phase: 0, leastGapNs: longNs / 3 };
}

/** The coarsest unit, since layers and microbatches repeat within a step. */
function unitOfKernels(log: Float64Array, levels: Occurrences[][]): StepUnit | undefined {
  const workOf = (level: Occurrences[]): number => sum(level.map(({ workNs }) => workNs));
  const leastNs = leastKernelShare * workOf(levels.flat());
  const weighty = levels.filter((level) => workOf(level) >= leastNs || workOf(level) === 0);
  return firstOf(weighty.reverse(), (level) => repeating(log, lastOf(level), false));
}

function firstOf(levels: Occurrences[][], unitOf: (level: Occurrences[]) => StepUnit | undefined) {
  for (const level of levels.slice(0, mostTried)) {
    const unit = unitOf(level);
    if (unit) return unit;
  }
  return undefined;
}

/** Of activities that come equally often, the one that closes the first round. */
const lastOf = (level: Occurrences[]): Occurrences => level.reduce((a, b) => (b.first > a.first ? b : a));

/** Fills the arrays of laps. The first laps of a long run are left out, as they may be start-up's. */
function readLaps(log: Float64Array, { activity, count, first, last }: Occurrences, ofCalls: boolean) {
  const skipped = Math.max(0, Math.min(count >> 3, count - 1 - mostLaps));
  let lap = -skipped;
  let [signature, workNs, fromNs] = [0, 0, log[first + Logged.end]];
  for (let at = first + Logged.fields; at <= last && lap < mostLaps; at += Logged.fields) {
    const own = log[at + Logged.activity] | 0;
    // Communication kernels end in no fixed order among the others.
    if (ofCalls || log[at + Logged.work] > 0) signature = (signature + Math.imul(own + 1, own * 0x9e3779b1 + 77)) | 0;
    workNs += log[at + Logged.work];
    if (own !== activity) continue;
    if (lap >= 0) {
      signatures[lap] = signature;
      // Kernels tell the work by their names, and their times vary where GPUs are shared.
      worksNs[lap] = ofCalls ? workNs + 1 : workNs > 0 ? 1 : 0.01;
      lengthsNs[lap] = log[at + Logged.end] - fromNs;
    }
    lap++;
    signature = workNs = 0;
    fromNs = log[at + Logged.end];
  }
  return { laps: lap, skipped };
}

function repeating(log: Float64Array, occurrences: Occurrences, ofCalls: boolean): StepUnit | undefined {
  const { laps, skipped } = readLaps(log, occurrences, ofCalls);
  // A stall is not to outweigh the other laps.
  spare.set(worksNs);
  const capNs = spare[selectNth(spare, laps, laps - 2 - Math.floor(laps / (2 * mostEvery)))];
  let allNs = 0;
  for (let lap = 0; lap < laps; lap++) allNs += worksNs[lap] = Math.min(worksNs[lap], capNs);

  const every = periodOf(laps, (0.2 * allNs) / laps);
  // Among few laps, some lag fits by chance.
  if (!every || occurrences.count < fewestSteps * every || (every > 1 && laps < 2 * fewestSteps * every - 1))
    return undefined;
  const byPhaseNs = new Array<number>(every).fill(0);
  for (let lap = 0; lap < laps; lap++) byPhaseNs[lap % every] += worksNs[lap];
  const heaviest = byPhaseNs.indexOf(largest(byPhaseNs));
  if (!areAlike(heaviest, every, laps, ofCalls)) return undefined;
  return { activity: occurrences.activity, every, phase: (heaviest + skipped) % every };
}

/** The least lag at which the laps that hold most of the work recur; 0 if there is none. */
function periodOf(laps: number, trivialNs: number): number {
  for (let lag = 1; lag <= Math.min(mostEvery, laps / 2); lag++) {
    let lead = 0;
    for (let lap = lag; lap < laps; lap++) {
      const isAlike =
        signatures[lap] === signatures[lap - lag] && worksNs[lap] < trivialNs === worksNs[lap - lag] < trivialNs;
      lead += isAlike ? worksNs[lap] : -worksNs[lap];
    }
    if (lead > 0) return lag;
  }
  return 0;
}

/** Whether steps of one signature hold most of the work, and few are over in no time. */
function areAlike(first: number, every: number, laps: number, ofCalls: boolean): boolean {
  const bySignatureNs = new Map<number, number>();
  let [allNs, steps] = [0, 0];
  for (let lap = first; lap + every <= laps; steps++) {
    let [signature, workNs] = [0, 0];
    spare[steps] = 0;
    for (const end = lap + every; lap < end; lap++) {
      signature = (signature + signatures[lap]) | 0;
      workNs += worksNs[lap];
      spare[steps] += lengthsNs[lap];
    }
    bySignatureNs.set(signature, (bySignatureNs.get(signature) ?? 0) + workNs);
    allNs += workNs;
  }
  const [shortNs, longNs] = [0.3, 0.75].map((share) => spare[selectNth(spare, steps, Math.floor(share * (steps - 1)))]);
  // Calls are over in no time where a rank catches up, so there the work has told it.
  return (ofCalls || shortNs >= longNs / 10) && largest(bySignatureNs.values()) >= leastAlikeShare * allNs;
}

/** Steps whose calls differ, as where a solver's iterations vary, still take about equally long. */
function evenlySpaced(log: Float64Array, occurrences: Occurrences): StepUnit | undefined {
  if (occurrences.count < 2 * fewestSteps) return undefined;
  const all = lengthsNs.subarray(0, readLaps(log, occurrences, true).laps);
  const usualNs = median(all);
  const even = all.filter((ns) => ns > usualNs / 2 && ns < 2 * usualNs);
  const isEven = even.length >= 0.8 * all.length && sum(even) >= leastAlikeShare * sum(all);
  return isEven ? { activity: occurrences.activity, every: 1, phase: 0 } : undefined;
}
