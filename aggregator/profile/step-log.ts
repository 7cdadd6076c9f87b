// Where one process's steps end. It holds a bounded stretch of calls or kernels, finds their unit once, and keeps
// fewer of the ends as the run grows.
import { grown, release } from '../base/pool.ts';
import type { Columns } from '../model/batch.ts';
import {
  type CallTraits,
  fewestSteps,
  findUnit,
  Logged,
  type Loop,
  type Occurrences,
  type StepUnit,
} from './step-unit.ts';

export interface OwnSteps {
  count: number;
  startNs: number;
  endNs: number;
  /** The end of every `stride`-th step. */
  endsNs: number[];
  stride: number;
  /** As in `StepUnit`. */
  leastGapNs?: number;
}

/** When an activity was first and last seen. */
export interface Presence {
  count: number;
  firstNs: number;
  lastNs: number;
}

const mostHeld = 1 << 20;
/** Twice the usual gap. */
const mostFirstGaps = 6;
const mostMicrobatches = 64;
const leastHangSteps = 20;

export class StepLog {
  /** By activity. */
  readonly presence: (Presence | undefined)[] = [];
  private log: Float64Array = grown();
  private used = 0;
  private lastEndNs = Number.NEGATIVE_INFINITY;
  private workNs = 0;
  private isInOrder = true;
  private loop: (OwnSteps & StepUnit) | undefined;
  private longest: (OwnSteps & StepUnit) | undefined;
  private hasGaps = false;

  /** `traits` is absent for kernels. */
  constructor(
    private readonly mostEnds: number,
    private readonly untilNs: number,
    private readonly traits?: CallTraits,
  ) {}

  /** `counts` says by activity whether a call is logged, or only is no work. */
  addCalls({ start, end }: Columns<'call'>, numbers: Int32Array, counts: Float64Array, from: number, to: number): void {
    for (let row = from; row < to; ) {
      if (this.used === this.log.length) this.makeRoom();
      const { log, untilNs } = this;
      let { used, lastEndNs, workNs } = this;
      if (lastEndNs === Number.NEGATIVE_INFINITY) lastEndNs = start[row];
      for (; row < to && used < log.length; row++) {
        if (end[row] < lastEndNs || end[row] > untilNs) continue;
        if (start[row] > lastEndNs) workNs += start[row] - lastEndNs;
        lastEndNs = end[row];
        if (counts[numbers[row]] === 0) continue;
        log[used + Logged.activity] = numbers[row];
        log[used + Logged.start] = start[row];
        log[used + Logged.end] = lastEndNs;
        log[used + Logged.work] = workNs;
        used += Logged.fields;
        workNs = 0;
      }
      this.used = used;
      this.lastEndNs = lastEndNs;
      this.workNs = workNs;
    }
  }

  addKernel(activity: number, startNs: number, endNs: number, computes: boolean): void {
    if (endNs > this.untilNs) return;
    if (this.used === this.log.length) this.makeRoom();
    const { log, used } = this;
    if (endNs < this.lastEndNs) this.isInOrder = false;
    this.lastEndNs = endNs;
    log[used + Logged.activity] = activity;
    log[used + Logged.start] = startNs;
    log[used + Logged.end] = endNs;
    log[used + Logged.work] = computes ? endNs - startNs : 0;
    this.used += Logged.fields;
  }

  /** The time up to the next event is no work. The unit is sought first before any gap, which breaks the order. */
  skipGap(): void {
    if (!this.hasGaps) this.digest(false);
    this.hasGaps = true;
    if (this.traits) this.lastEndNs = Number.NEGATIVE_INFINITY;
  }

  /** Of the loop that lasted longest. */
  finish(): (OwnSteps & StepUnit) | undefined {
    this.digest(true);
    this.endLoop();
    release(this.log);
    return this.longest;
  }

  private makeRoom(): void {
    if (this.used < mostHeld) this.log = grown(this.log);
    else this.digest(false);
  }

  private digest(isLast: boolean): void {
    if (!this.isInOrder) sortByEnds(this.log, this.used);
    this.isInOrder = true;
    const seen = occurrencesIn(this.log, this.used);
    for (const { activity, count, first, last } of seen) {
      this.presence[activity] ??= { count: 0, firstNs: this.log[first + Logged.end], lastNs: 0 };
      const presence = this.presence[activity];
      presence.count += count;
      presence.lastNs = this.log[last + Logged.end];
    }
    const { loop } = this;
    let [from, to] = [0, this.used];
    if (!loop || !seen.some(({ activity }) => activity === loop.activity)) {
      const unit = findUnit(this.log, measured(seen, this.log, this.used), this.traits);
      if (unit) {
        this.endLoop();
        [from, to] = [unit.from, isLast ? Math.min(to, unit.to + 1) : to];
        this.loop = { ...unit, count: 0, startNs: this.startOf(unit, seen), endNs: 0, endsNs: [], stride: 1 };
      }
    }
    if (this.loop?.leastGapNs) this.markGaps(this.loop, from, to, isLast);
    else if (this.loop) this.markEnds(this.loop, from, to);
    this.used = 0;
  }

  private markEnds(loop: OwnSteps & StepUnit, from: number, to: number): void {
    const { log } = this;
    const { activity, every } = loop;
    let { phase, count, endNs } = loop;
    let untilKept = loop.stride - (count % loop.stride);
    for (let at = 0; at < to; at += Logged.fields) {
      if (log[at + Logged.activity] !== activity || phase-- > 0) continue;
      phase = every - 1;
      if (at < from) continue;
      if (log[at + Logged.end] > endNs) endNs = log[at + Logged.end];
      count++;
      if (--untilKept > 0) continue;
      this.keepEnd(loop, endNs);
      untilKept = loop.stride - (count % loop.stride);
    }
    Object.assign(loop, { phase, count, endNs });
  }

  /** The last step ends with the loop's last round. */
  private markGaps(loop: OwnSteps & StepUnit, from: number, to: number, isLast: boolean): void {
    const { log } = this;
    const { activity, leastGapNs = 0 } = loop;
    let lastNs = 0;
    for (let at = 0; at < to; at += Logged.fields) {
      lastNs = log[at + Logged.end];
      if (at < from || log[at + Logged.activity] !== activity || log[at + Logged.work] < leastGapNs) continue;
      const beganNs = at > 0 ? log[at - Logged.fields + Logged.end] : log[Logged.start] - log[Logged.work];
      if (beganNs > loop.startNs + leastGapNs) this.endStep(loop, beganNs);
    }
    if (isLast && lastNs > loop.endNs) this.endStep(loop, lastNs);
  }

  private endStep(loop: OwnSteps, ns: number): void {
    loop.endNs = Math.max(loop.endNs, ns);
    if (++loop.count % loop.stride === 0) this.keepEnd(loop, loop.endNs);
  }

  private keepEnd(loop: OwnSteps, ns: number): void {
    if (loop.endsNs.push(ns) <= this.mostEnds) return;
    loop.endsNs = loop.endsNs.filter((_, index) => index % 2 === 1);
    loop.stride *= 2;
  }

  /** The first step goes back as many events as the second has. Work before them, beyond a step's, is start-up. */
  private startOf({ activity, every, phase, from, leastGapNs }: Loop, seen: Occurrences[]): number {
    const { log, used } = this;
    if (leastGapNs) {
      const { first } = seen.find((one) => one.activity === activity) as Occurrences;
      return log[first + Logged.start] - Math.min(log[first + Logged.work], mostFirstGaps * leastGapNs);
    }
    const ends: number[] = [];
    for (let at = 0, count = 0; at < used && ends.length < 8; at += Logged.fields) {
      if (log[at + Logged.activity] === activity && count++ % every === phase && at >= from) ends.push(at);
    }
    if (ends.length < 2) return log[Logged.start];
    const length = ends[1] - ends[0];
    const recurs = new Set(seen.filter(({ last }) => last > ends[0]).map((one) => one.activity));
    let first = ends[0];
    while (first > 0 && ends[0] - first + Logged.fields < length && recurs.has(log[first - Logged.fields])) {
      first -= Logged.fields;
    }
    const gapBefore = (at: number): number =>
      Math.max(0, log[at + Logged.start] - log[at - Logged.fields + Logged.end]);
    const laterNs = ends.slice(1).map((end) => gapBefore(end - ends[0] + first));
    const leadNs = first > 0 && gapBefore(first) <= 2 * Math.max(...laterNs) ? gapBefore(first) : laterNs[0];
    return log[first + Logged.start] - leadNs;
  }

  private endLoop(): void {
    const { loop, longest } = this;
    if (!loop || loop.count < fewestSteps) return;
    if (!longest || loop.endNs - loop.startNs > longest.endNs - longest.startNs) this.longest = loop;
  }
}

/** Where no kernel comes just once a step, the kernels' unit is a microbatch, and the calls tell how many make a step. */
export function withoutMicrobatches(ofKernels?: OwnSteps, ofCalls?: OwnSteps): OwnSteps | undefined {
  if (!ofKernels || !ofCalls) return ofKernels;
  const batches = ofKernels.count / ofCalls.count;
  if (!Number.isInteger(batches) || batches < 2 || batches > mostMicrobatches) return ofKernels;
  let stride = 1;
  while ((stride * batches) % ofKernels.stride > 0) stride *= 2;
  const endsNs = ofKernels.endsNs.filter((_, at) => ((at + 1) * ofKernels.stride) % (stride * batches) === 0);
  const startNs = Math.min(ofKernels.startNs, ofCalls.startNs);
  return { count: ofCalls.count, startNs, endNs: ofKernels.endNs, endsNs, stride };
}

/** Of a process that was killed. A kernel that hung ends with it, and closes no step. */
export function withoutHang(steps?: OwnSteps): OwnSteps | undefined {
  const endsNs = steps?.endsNs.filter((ns) => ns < steps.endNs) ?? [];
  const endNs = endsNs.at(-1);
  if (!steps || endNs === undefined) return steps;
  const count = endsNs.length * steps.stride;
  if (steps.endNs - endNs < (leastHangSteps * steps.stride * (endNs - steps.startNs)) / count) return steps;
  return count >= fewestSteps ? { ...steps, count, endNs, endsNs } : undefined;
}

/** The engine's sort makes use of the long runs that are in order already. */
function sortByEnds(log: Float64Array, used: number): void {
  const before = log.slice(0, used);
  const order = Array.from({ length: used / Logged.fields }, (_, event) => event * Logged.fields);
  order.sort((a, b) => (before[a + Logged.end] < before[b + Logged.end] ? -1 : 1));
  for (let at = 0; at < used; at++) log[at] = before[order[(at / Logged.fields) | 0] + (at % Logged.fields)];
}

function occurrencesIn(log: Float64Array, used: number): Occurrences[] {
  const byActivity: (Occurrences | undefined)[] = [];
  const all: Occurrences[] = [];
  for (let at = 0; at < used; at += Logged.fields) {
    const activity = log[at + Logged.activity] | 0;
    let own = activity < byActivity.length ? byActivity[activity] : undefined;
    if (!own) {
      own = { activity, count: 0, first: at, last: at, spanNs: 0, workNs: 0 };
      while (byActivity.length < activity) byActivity.push(undefined);
      byActivity[activity] = own;
      all.push(own);
    }
    own.count++;
    own.last = at;
  }
  return all;
}

/** Adds their work and spans, which only the search for a unit needs. */
function measured(all: Occurrences[], log: Float64Array, used: number): Occurrences[] {
  const byActivity: Occurrences[] = [];
  for (const own of all) byActivity[own.activity] = own;
  const passed = new Int32Array(byActivity.length);
  for (let at = 0; at < used; at += Logged.fields) {
    const own = byActivity[log[at + Logged.activity] | 0];
    own.workNs += log[at + Logged.work];
    const index = passed[own.activity]++;
    const quarter = own.count >> 2;
    if (index === quarter) own.spanNs -= log[at + Logged.end];
    if (index === own.count - 1 - quarter) {
      own.spanNs = ((own.spanNs + log[at + Logged.end]) * own.count) / Math.max(1, index - quarter);
    }
  }
  return all;
}
