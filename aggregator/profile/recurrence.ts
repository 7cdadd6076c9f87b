// How often and when each of a thinned process's calls and kernels came, in rows and in totals. From that, its steps
// through the gaps.
import { largest } from '../base/numbers.ts';
import type { Spread } from './spread.ts';
import type { OwnSteps, Presence } from './step-log.ts';
import { fewestSteps } from './step-unit.ts';

interface Recurring extends Presence {
  /** In the job's windows. */
  inWindows: number;
  /** Times, and how often it had come by then. */
  knots: [ns: number, count: number][];
}

/** A step is so many of one activity, from `startNs` on. */
export interface Unit {
  activity: number;
  each: number;
  /** How often it came before the first step. */
  before: number;
  startNs?: number;
}

/** Without events, a step holds at most so many of one call. What is rarer is output and the like. */
const mostInStep = 8;
const mostPoints = 1024;

export class Recurrence {
  /** By activity. */
  readonly all: (Recurring | undefined)[] = [];
  private readonly summed = new Set<Recurring>();

  add(activity: number, firstNs: number, lastNs: number, count: number): Recurring {
    this.all[activity] ??= { count: 0, firstNs, lastNs, inWindows: 0, knots: [] };
    const own = this.all[activity];
    own.count += count;
    if (firstNs < own.firstNs) own.firstNs = firstNs;
    if (lastNs > own.lastNs) own.lastNs = lastNs;
    return own;
  }

  addTotal(activity: number, firstNs: number, lastNs: number, count: number): void {
    this.summed.add(this.add(activity, firstNs, lastNs, count));
  }

  /** Rows and totals of one batch lie among each other, so only its end tells an exact count. */
  endBatch(): void {
    for (const own of this.summed) own.knots.push([own.lastNs, own.count]);
    this.summed.clear();
  }

  /** Those that go on for much of the time that any of them does. */
  lasting(activities: number[]): number[] {
    const spanOf = (activity: number): number => {
      const { count = 0, firstNs = 0, lastNs = 0 } = this.all[activity] ?? {};
      return count >= fewestSteps ? lastNs - firstNs : 0;
    };
    const leastNs = Math.max(1, largest(activities.map(spanOf)) / 2);
    return activities.filter((activity) => spanOf(activity) >= leastNs);
  }

  /** By their counts alone. */
  guessUnit(lasting: number[]): Unit | undefined {
    const countOf = (activity: number): number => this.all[activity]?.count ?? 0;
    const least = largest(lasting.map(countOf)) / mostInStep;
    const [activity] = lasting.filter((one) => countOf(one) >= least).sort((a, b) => countOf(a) - countOf(b));
    return activity === undefined ? undefined : { activity, each: 1, before: 0 };
  }

  /** Between two exact counts, the steps keep time with `progress`. */
  stepsOf({ activity, each, before, startNs: seenNs }: Unit, progress: Spread, mostEnds: number): OwnSteps | undefined {
    const { count: all, firstNs, lastNs: endNs, knots } = this.all[activity] as Recurring;
    const count = Math.round((all - before) / each);
    if (count < fewestSteps) return undefined;
    const startNs = seenNs ?? firstNs;
    const counts: Recurring['knots'] = [[startNs, before]];
    for (const [ns, soFar] of knots) {
      const [lastNs, last] = counts[counts.length - 1];
      if (ns > lastNs && ns < endNs && soFar >= last) counts.push([ns, soFar]);
    }
    counts.push([endNs, all]);

    const timesNs = [startNs];
    const fineNs = (endNs - startNs) / mostPoints;
    const firsts = counts.slice(1).map(([ns], at) => {
      const [first, [fromNs]] = [timesNs.length - 1, counts[at]];
      const points = Math.max(1, Math.ceil((ns - fromNs) / fineNs));
      for (let point = 1; point <= points; point++) timesNs.push(fromNs + ((ns - fromNs) * point) / points);
      return first;
    });
    const made = progress.until(timesNs);
    const steps = new Float64Array(timesNs.length);
    for (const [at, first] of firsts.entries()) {
      const [last, [, from], [, to]] = [firsts[at + 1] ?? timesNs.length - 1, counts[at], counts[at + 1]];
      for (let point = first + 1; point <= last; point++) {
        const part = (made[point] - made[first]) / (made[last] - made[first]);
        const soFar = from + (to - from) * (Number.isFinite(part) ? part : (point - first) / (last - first));
        steps[point] = (count * (soFar - before)) / (all - before);
      }
    }

    const stride = 2 ** Math.max(0, Math.ceil(Math.log2(count / mostEnds)));
    const endsNs: number[] = [];
    for (let step = stride, point = 1; step <= count; step += stride) {
      while (point < steps.length - 1 && steps[point] < step) point++;
      const part = Math.min(1, (step - steps[point - 1]) / (steps[point] - steps[point - 1])) || 0;
      endsNs.push(Math.round(timesNs[point - 1] + part * (timesNs[point] - timesNs[point - 1])));
    }
    return { count, startNs, endNs, endsNs, stride };
  }
}
