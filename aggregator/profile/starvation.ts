// How much of a rank's time was lost to the lack of a core.
import { Gauge } from '../../tables/records.ts';
import { largest, median, sum } from '../base/numbers.ts';
import type { Gauges } from '../model/gauge-series.ts';
import type { ProcessInfo } from '../model/process-info.ts';
import { parseRankList } from '../model/rank-list.ts';
import type { Span } from '../model/work-table.ts';

export interface Starvation {
  /** Of the time in which it was awake, in equal parts of its working time. Where it is slight, there is one part. */
  lostShares: number[];
  /** Of its own work. The rest it slept or was blocked. */
  awakeShare: number;
  /** The usual number of threads that ran or stood ready, and how many cores they got. */
  busyThreads: number;
  cores: number;
}

export interface Awake {
  /** Of its working time: in communication, where it is taken to spin. */
  waitingShare: number;
  /** Of its main thread's time outside calls, by the stack samples; 0 without any. */
  sampledShare: number;
}

const mostParts = 32;
const slightShare = 0.02;
/** The main thread sets the pace, unless it is awake for less than this of the mean busy thread's time. */
const leastLeading = 0.25;

export const cpusOf = ({ affinity }: ProcessInfo): number[] =>
  parseRankList(affinity?.busy_cpus ?? affinity?.cpus ?? '') ?? [];

/** Null without the gauges. */
export function starvationOf(gauges: Gauges, info: ProcessInfo, span: Span, awake: Awake): Starvation | null {
  const [cpu, queue, mainCpu, mainQueue, busy] = [
    Gauge.cpuNs,
    Gauge.runQueueNs,
    Gauge.mainCpuNs,
    Gauge.mainRunQueueNs,
    Gauge.busyThreads,
  ].map((gauge) => gauges.of(gauge));
  if (!cpu || !queue || !mainCpu || !mainQueue || !busy) return null;
  const gauged = { startNs: Math.max(span.startNs, cpu.span.startNs), endNs: Math.min(span.endNs, cpu.span.endNs) };
  if (!(gauged.endNs > gauged.startNs)) return null;
  const busyThreads = Math.max(1, Math.round(median(busy.values)));
  const cpus = busyThreads > 1 ? cpusOf(info).length || busyThreads : 1;
  const ours = recorderShare(info, cpu.span);

  const over = (part: Span): { ready: number; lost: number } => {
    const [ran, queued, mainRan, mainQueued] = [cpu, queue, mainCpu, mainQueue].map(
      (series) => series.grownOver(part) / (part.endNs - part.startNs),
    );
    const leads = mainRan + mainQueued >= (leastLeading * (ran + queued)) / busyThreads;
    let [ready, running] = leads ? [mainRan + mainQueued, mainRan] : [(ran + queued) / busyThreads, ran / busyThreads];
    // A thread that sleeps while another finishes on its core is held up as if it queued.
    if (busyThreads > cpus) [ready, running] = [Math.max(ready, ran / cpus), Math.max(running, ran / busyThreads)];
    return { ready, lost: Math.max(0, Math.min(ready - running, queued) - ours) / ready || 0 };
  };

  const whole = over(gauged);
  const count = whole.lost < slightShare ? 1 : Math.min(mostParts, 2 * cpu.count);
  const partNs = (span.endNs - span.startNs) / count;
  const parts = Array.from({ length: count }, (_, at) => {
    const startNs = Math.max(gauged.startNs, span.startNs + at * partNs);
    const endNs = Math.min(gauged.endNs, span.startNs + (at + 1) * partNs);
    return endNs > startNs ? over({ startNs, endNs }).lost : whole.lost;
  });
  const { waitingShare, sampledShare } = awake;
  return {
    lostShares: parts,
    awakeShare: Math.min(1, largest([sampledShare, (whole.ready - waitingShare) / (1 - waitingShare)])),
    busyThreads,
    cores: cpu.grownOver(gauged) / (gauged.endNs - gauged.startNs),
  };
}

/** The recorder's threads may take their turns on the rank's own core, which is no fault of the job. */
const recorderShare = ({ recorder_cpu_ns = 0 }: ProcessInfo, { startNs, endNs }: Span): number =>
  recorder_cpu_ns / (endNs - startNs);

export const meanLostShare = ({ lostShares }: Starvation): number => sum(lostShares) / lostShares.length;
