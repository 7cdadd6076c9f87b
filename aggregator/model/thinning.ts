// Where a job whose traces were thinned still has every event, and how much of the run each such window stands for.

import { partitionPoint } from '../base/lists.ts';
import { largest, median, smallest, sum } from '../base/numbers.ts';
import { alignTime } from './align-time.ts';
import type { Job, NodeClock, TracedProcess } from './job.ts';
import { lengthOf, totalLengthOf, windowsIn } from './spans.ts';
import { type Span, spanOver, stepsIn, type WorkTable } from './work-table.ts';

export interface Window extends Span {
  /** The length of its part over that of the part's windows. */
  weight: number;
}

export interface Part extends Span {
  /** As that of its windows; 0 if it has none. */
  weight: number;
}

export interface Thinning {
  /** In which all ranks have every event that ends there, in order. */
  windows: Window[];
  /** The whole run, in order. What happens in a part is estimated from its own windows. */
  parts: Part[];
  /** No window came after the start, so the last of that stands for the rest. */
  lendsStart: boolean;
}

const never = Number.POSITIVE_INFINITY;
const mostParts = 128;
const leastOfUsual = 0.3;
const [lentShare, fewestLentSteps] = [0.4, 4];
/** A host goes on calling for a while after its GPU has stopped. */
const mostRunAheadNs = 10e9;
const longCallNs = 1e9;

/** Behind a slow disk the detail comes back. */
const sumsFromNs = ({ info: { summed } }: TracedProcess): number =>
  summed && summed.reason !== 'slow disk' ? summed.from_ns : never;

/** When the first rank leaves out an event. */
export const detailEndOf = ({ processes }: Pick<Job, 'processes'>): number =>
  smallest(processes.map((one) => one.shiftNs + Math.min(sumsFromNs(one), one.info.gpu_windows?.[0]?.[1] ?? never)));

/** Undefined if nothing was left out, or if a trace keeps only totals from then on, as those of the first release do. */
export function thinningOf(job: Pick<Job, 'processes' | 'endNs'>): Thinning | undefined {
  const { processes, endNs } = job;
  let firstNs = Math.max(0, detailEndOf(job));
  if (firstNs >= endNs || processes.some((one) => sumsFromNs(one) < never && !one.info.windows)) return undefined;
  let later: Span[] = [{ startNs: firstNs, endNs }];
  for (const process of processes) {
    const { windows = [], gpu_windows } = process.info;
    const ofCalls = sumsFromNs(process) < never ? [[0, sumsFromNs(process)], ...windows] : undefined;
    for (const own of [ofCalls, gpu_windows]) if (own) later = common(later, detailOf(process, own));
  }
  later = withoutSlivers(later);
  const lendsStart = later.length === 0 && firstNs > 0;
  if (lendsStart) {
    later = [{ startNs: Math.round((1 - lentShare) * firstNs), endNs: firstNs }];
    firstNs = later[0].startNs;
  }
  const edgesNs = [firstNs];
  for (let at = 1; at < later.length; at++) {
    const ns = Math.round((later[at - 1].endNs + later[at].startNs) / 2);
    if (ns - edgesNs[edgesNs.length - 1] >= endNs / mostParts) edgesNs.push(ns);
  }
  const start = firstNs > 0 ? [{ startNs: 0, endNs: firstNs }] : [];
  const parts = edgesNs.map((startNs, at) => ({ startNs, endNs: edgesNs[at + 1] ?? endNs }));
  return { ...weighed([...start, ...later], [...start, ...parts]), lendsStart };
}

/** A process that has ended lacks nothing. */
export function detailOf({ shiftNs, endNs, info }: TracedProcess, windows: (number | null)[][]): Span[] {
  const spans = windows.map(([from, to]) => ({ startNs: shiftNs + (from ?? 0), endNs: shiftNs + (to ?? never) }));
  return info.ending ? [...spans, { startNs: Math.max(endNs, spans.at(-1)?.endNs ?? 0), endNs: never }] : spans;
}

/** A sliver, as where the job ends, would stand for far too much. */
export function withoutSlivers(windows: Span[]): Span[] {
  const usualNs = median(windows.map((window) => lengthOf(window)));
  return windows.filter((window) => lengthOf(window) >= leastOfUsual * usualNs);
}

function common(some: Span[], others: Span[]): Span[] {
  const spans: Span[] = [];
  for (let at = 0, other = 0; at < some.length && other < others.length; ) {
    const startNs = Math.max(some[at].startNs, others[other].startNs);
    const endNs = Math.min(some[at].endNs, others[other].endNs);
    const last = spans.at(-1);
    if (last && startNs <= last.endNs) last.endNs = Math.max(last.endNs, endNs);
    else if (endNs > startNs) spans.push({ startNs, endNs });
    if (some[at].endNs < others[other].endNs) at++;
    else other++;
  }
  return spans;
}

/** Each window goes by its middle. */
function weighed(windows: Span[], parts: Span[]): Omit<Thinning, 'lendsStart'> {
  const partOf = ({ startNs, endNs }: Span): number =>
    Math.min(
      parts.length - 1,
      partitionPoint(parts, (part) => part.endNs <= (startNs + endNs) / 2),
    );
  const seenNs = parts.map(() => 0);
  for (const window of windows) seenNs[partOf(window)] += window.endNs - window.startNs;
  const weights = parts.map(({ startNs, endNs }, at) =>
    seenNs[at] > 0 ? Math.max(1, (endNs - startNs) / seenNs[at]) : 0,
  );
  return {
    windows: windows.map((window) => ({
      startNs: window.startNs,
      endNs: window.endNs,
      weight: weights[partOf(window)],
    })),
    parts: parts.map(({ startNs, endNs }, at) => ({ startNs, endNs, weight: weights[at] })),
  };
}

/** The nodes open their windows by their own wall clocks. On the job's clock, only the overlap of those is left. */
export function alignThinning({ windows, parts, lendsStart }: Thinning, clocks: NodeClock[]): Thinning {
  const onEach = (ns: number): number[] => clocks.map((clock) => alignTime(clock, ns));
  const aligned = windows.map(({ startNs, endNs }) => ({
    startNs: (startNs === 0 || lendsStart ? smallest : largest)(onEach(startNs)),
    endNs: smallest(onEach(endNs)),
  }));
  const thinning = weighed(
    aligned.filter(({ startNs, endNs }) => endNs > startNs),
    parts,
  );
  // The start stands for nothing but itself.
  if (windows[0]?.startNs === 0 && thinning.parts[0].weight > 0)
    thinning.parts[0].weight = thinning.windows[0].weight = 1;
  return { ...thinning, lendsStart };
}

/** Start-up says nothing of the steps. Without a window in those, the rest of the run is not sampled at all. */
export function heldToSteps(thinning: Thinning, work: WorkTable): Thinning {
  const { windows, parts, lendsStart } = thinning;
  const lent = windows[1];
  if (!lendsStart || !lent) return thinning;
  const steps = work.steps && spanOver(work, work.steps);
  const stepNs = steps && work.steps ? lengthOf(steps) / stepsIn(work, work.steps) : never;
  const isInSteps =
    steps && (work.isPart || steps.startNs <= lent.startNs) && lengthOf(lent) >= fewestLentSteps * stepNs;
  if (isInSteps) return thinning;
  return { lendsStart, windows: [windows[0], { ...lent, weight: 0 }], parts: [parts[0], { ...parts[1], weight: 0 }] };
}

/** Undefined in a gap. */
export function windowAt(windows: readonly Window[], ns: number): Window | undefined {
  const window = windows[partitionPoint(windows, ({ endNs }) => endNs < ns)];
  return window && window.startNs <= ns ? window : undefined;
}

/** How much of that time each moment in its windows stands for, on average. It is 1 if there are none. */
export function meanWeightIn(windows: readonly Window[], span: Span): number {
  const inside = windowsIn(windows, span);
  return sum(inside.map((one) => one.weight * lengthOf(one))) / totalLengthOf(inside) || 1;
}

/** That time, without the parts that have no window. */
export function sampledParts({ parts }: Thinning, span: Span): Span[] {
  const spans: Span[] = [];
  let { startNs } = span;
  for (const blind of windowsIn(parts, span).filter(({ weight }) => weight === 0)) {
    if (blind.startNs > startNs) spans.push({ startNs, endNs: blind.startNs });
    startNs = blind.endNs === parts[parts.length - 1].endNs ? span.endNs : blind.endNs;
  }
  return span.endNs > startNs ? [...spans, { startNs, endNs: span.endNs }] : spans;
}

/** Which of a job's events are evidence of waiting, by when they end. */
export class Detail {
  /** Up to here, a side without a partner has none. Later, the partner may only lie outside the windows. */
  readonly wholeUntilNs: number;

  private readonly endNs: number;
  private readonly windows: readonly Window[] | undefined;

  /** `lastCallsNs` is when the usual rank left its last call. */
  constructor(
    { detailEndNs, thinning }: { detailEndNs: number; thinning?: Thinning },
    clocks: NodeClock[],
    private readonly lastCallsNs = 0,
  ) {
    this.windows = thinning && alignThinning(thinning, clocks).windows;
    this.endNs = this.windows ? (this.windows[0]?.startNs <= 0 ? this.windows[0].endNs : 0) : detailEndNs;
    this.wholeUntilNs = thinning ? Math.min(0.9 * this.endNs, this.endNs - 1e9) : detailEndNs;
  }

  /** One that never ends is held only where the detail does not either. */
  holds(ns: number): boolean {
    return ns <= this.endNs || (this.windows !== undefined && windowAt(this.windows, ns) !== undefined);
  }

  /** Whether what is missing at that time may only have been thinned out. */
  excuses(ns: number): boolean {
    return this.windows !== undefined && ns > this.wholeUntilNs;
  }

  /** The same for a call that also tells nothing of a hang: it was brief, or the job went on long after it. */
  isPast(startNs: number, endNs: number): boolean {
    return this.excuses(endNs) && (endNs - startNs < longCallNs || startNs < this.lastCallsNs - mostRunAheadNs);
  }
}
