// All that one rank's own events say about it.

import { Api, Gauge, SampleFlag } from '../../tables/records.ts';
import { trafficOf } from '../../tables/traffic.ts';
import { addTo, entry, sum } from '../base/numbers.ts';
import type { Stays } from '../match/stays.ts';
import type { Batch } from '../model/batch.ts';
import { type GaugeSeries, Gauges } from '../model/gauge-series.ts';
import type { TracedProcess } from '../model/job.ts';
import type { Place } from '../model/matches.ts';
import type { Settings } from '../model/merge.ts';
import { detailOf, type Thinning } from '../model/thinning.ts';
import type { Span } from '../model/work-table.ts';
import { communicates } from './activities.ts';
import type { Activity } from './activity-sums.ts';
import { CounterCollector, type CounterTotals } from './counters.ts';
import type { TimeBins } from './coverage.ts';
import { type Habits, habitsOf } from './habits.ts';
import { HostStops, type Stops } from './host-stops.ts';
import { type MemoryTrend, memoryTrendOf } from './memory-trend.ts';
import { isSetup, ProcessProfiler } from './process-profile.ts';
import { RankTally } from './rank-tally.ts';
import { SampleSums } from './samples.ts';
import { type Starvation, starvationOf } from './starvation.ts';
import { type OwnSteps, withoutHang, withoutMicrobatches } from './step-log.ts';
import { Stretches } from './stretches.ts';
import { followStretches } from './thinned-time.ts';
import { curveOf, type Grain, sampledPoints, type TimeCurve } from './time-curve.ts';
import { type TimeSplit, TimeUse } from './time-use.ts';
import { type Usage, usageOf } from './usage.ts';

export interface GaugeReading {
  first: number;
  last: number;
  sum: number;
  count: number;
  firstNs: number;
  lastNs: number;
}

/** How fast a running total grew, in a nanosecond. */
export const rateOf = (reading?: GaugeReading): number =>
  reading && reading.lastNs > reading.firstNs ? (reading.last - reading.first) / (reading.lastNs - reading.firstNs) : 0;

export interface RankProfile {
  activities: Activity[];
  /** By `Gauge`. A GPU's are those of the GPUs that the rank used. */
  gauges: (GaugeReading | undefined)[];
  counters: CounterTotals;
  /** Samples by kernel, instruction and source, joined with NULs. */
  instructions: Map<string, number>;
  split: TimeSplit;
  exposedByBin: Float64Array;
  figures: RankFigures;
}

/** The part that is kept for every rank. */
export interface RankFigures {
  rank: number;
  startNs: number;
  endNs: number;
  /** From the end of MPI_Init to the start of MPI_Finalize, or as much of that as there is. */
  workStartNs: number;
  workEndNs: number;
  /** Exposed communication within that. */
  workCommunicationNs: number;
  pausedNs: number;
  finalized: boolean;
  events: number;
  mpiNs: number | null;
  /** In MPI_Init and MPI_Finalize. */
  setupNs: number;
  kernelNs: number | null;
  /** Calls that only send. */
  sends: number;
  /** One-sided calls that take a number from a counter. */
  fetches: number;
  pollingNs: number;
  /** Between polls, where that was not taken for waiting. */
  betweenPollsNs: number;
  /** The part of it in loops that go on until they find what they ask for. Others decide how long those last. */
  untilDoneNs: number;
  /** The shares of its time in which it ran, and in which it stood ready without a core. */
  cores: { ran: number; queued: number };
  /** Its CPU time by the gauge, and the running time of all threads in its samples. */
  running: { gaugedNs: number; sampledNs: number };
  usage: Usage;
  starvation: Starvation | null;
  memory: MemoryTrend | null;
  gpus: number[];
  unlinkedKernels: number;
  summedFromNs: number | null;
  /** From `workStartNs` to `workEndNs`, or to where the traces keep only totals. */
  curve: TimeCurve;
  habits: Habits;
  stops: Stops | undefined;
}

/** Of its own work, in which it stood ready without a core. A rank that sleeps as it works may still spin as it waits. */
export function queuedShareOf(figures: RankFigures): number {
  const { ran, queued } = figures.cores;
  const waiting = figures.workCommunicationNs / elapsedNs(figures);
  const awake = Math.max(0, Math.min(1, (ran + queued - waiting) / (1 - waiting)));
  return (awake * queued) / (ran + queued) || 0;
}

/** The time that was recorded between MPI_Init and MPI_Finalize. */
export const elapsedNs = ({ workStartNs, workEndNs, pausedNs }: RankFigures): number =>
  Math.max(0, workEndNs - workStartNs - pausedNs);

export const usefulNs = (rank: RankFigures): number => Math.max(0, elapsedNs(rank) - rank.workCommunicationNs);

export function tracesKernels(processes: TracedProcess[]): boolean {
  return processes.some(({ info }) => info.recordsKernels);
}

export class RankProfiler {
  readonly samples = new Map<TracedProcess, SampleSums>();
  private readonly tally: RankTally;
  private readonly grain: Grain;
  private readonly stops: HostStops;
  private readonly profilers: ProcessProfiler[] = [];
  private readonly stretches: Stretches;
  private sampledRunningNs = 0;
  /** Outside calls. */
  private readonly ofMainThread = { allNs: 0, awakeNs: 0 };
  private readonly counters = new CounterCollector();
  private readonly instructions = new Map<string, number>();
  readonly gauges = new Gauges(mostReadingsKept);

  /** The main process comes first. */
  constructor(
    private readonly processes: TracedProcess[],
    {
      timeBins,
      detailEndNs,
      grain,
      settings,
      thinning,
    }: { timeBins: TimeBins; detailEndNs: number; grain: Grain; settings: Settings; thinning?: Thinning },
    private readonly placeOf: (place: Place) => number,
    stays: Stays,
    private readonly sumsSamples: boolean,
  ) {
    const hasGpu = tracesKernels(processes);
    const timeUse = new TimeUse(timeBins, hasGpu);
    this.tally = new RankTally(timeUse, stays, hasGpu, detailEndNs, grain.mostCells, settings, thinning?.windows);
    this.grain = grain;
    this.stretches = new Stretches(detailEndNs);
    this.stops = new HostStops(processes[0], timeBins, thinning !== undefined);
  }

  /** What it returns takes that process's calls, GPU work and totals. */
  beginProcess({ main, info }: TracedProcess): ProcessProfiler {
    this.counters.endDispatch();
    const profiler = new ProcessProfiler(this.tally, main, this.placeOf, info.sampling?.period_ns ?? 0);
    this.profilers.push(profiler);
    this.stretches.begin();
    return profiler;
  }

  /** A batch's samples and counters. */
  addReadings(batch: Batch, process: TracedProcess): void {
    const { main, info } = process;
    if (main) this.addSamples(batch);
    if (this.sumsSamples && batch.stackSample.length > 0) {
      entry(this.samples, process, () => this.newSums(process)).add(batch.stackSample);
    }
    if (main) this.stops.add(batch);
    if (this.tally.windows) this.stretches.add(batch.stretch);
    this.counters.add(batch, info);
    const { instruction, texts } = batch;
    for (let row = 0; row < instruction.length; row++) {
      const key = [instruction.kernel, instruction.instruction, instruction.source].map((column) => texts[column[row]]);
      addTo(this.instructions, key.join('\0'), instruction.count[row]);
    }
  }

  /** It may have been given only a `part` of the run. */
  finish(part?: Span): RankProfile {
    this.counters.endDispatch();
    const { tally, processes } = this;
    const samples = this.samples.get(processes[0]);
    samples?.balance?.settle(true);
    const { stretches } = this;
    const windows = stretches.isEmpty ? undefined : tally.windows;
    for (const [at, process] of windows ? processes.entries() : []) {
      if (process.info.gpu_windows) stretches.fillGpuGaps(at, detailOf(process, process.info.gpu_windows));
    }
    const allSteps = windows ? this.stepsThroughGaps() : this.finishSteps();
    const steps = processes[0].info.ending?.how === 'exit' ? allSteps : withoutHang(allSteps);
    const byProcess = this.profilers.map((profiler) => profiler.finish());
    const workCallsNs = timeIn(byProcess[0], (activity) => communicates(activity.api) && !isSetup(activity));
    samples?.endCalls(windows && part ? stretches.inCallsOver(part) : (workCallsNs ?? 0));
    const activities = byProcess.length === 1 ? byProcess[0] : byProcess.flat();
    if (windows) followStretches(tally, stretches, activities, this.ofMainThread.allNs - this.ofMainThread.awakeNs);
    let { startNs, endNs } = processes[0];
    for (const process of processes) {
      startNs = Math.min(startNs, process.startNs);
      endNs = Math.max(endNs, process.endNs);
    }
    const workStartNs = Number.isNaN(tally.workStartNs) ? startNs : tally.workStartNs;
    const workEndNs = Number.isNaN(tally.workEndNs) ? endNs : tally.workEndNs;
    const knownUntilNs = tally.windows ? workEndNs : Math.min(workEndNs, tally.detailEndNs);
    const detail = { startNs: workStartNs, endNs: Math.max(workStartNs, knownUntilNs) };
    const showsHost = activities.some(
      ({ api, totalNs }) => totalNs > 0 && api !== Api.kernel && api !== Api.memoryCopy,
    );
    const curve = curveOf(tally.timeUse, detail, steps, this.grain, showsHost);
    if (tally.windows) {
      const sampled = sampledPoints(curve, tally.timeUse, tally.windows, tally.lastEndsNs);
      curve.thinned = { sampled, resolutionNs: stretches.resolutionNs };
      if (processes[0].info.paused_ns)
        curve.thinned.pausedNs = stretches.until('paused', curve.points.subarray(0, curve.length));
    }
    const { callLog, recurrence } = this.profilers[0];
    const kernels = activities.filter(({ api }) => api === Api.kernel);
    const { split, exposedByBin } = tally.timeUse.finish(endNs - startNs, tally.summed);
    const setupNs = timeIn(byProcess[0], isSetup) ?? 0;
    const cpu = readingOf(this.gauges.of(Gauge.cpuNs));
    const working = { startNs: workStartNs, endNs: workEndNs };
    const figures: RankFigures = {
      rank: processes[0].rank,
      startNs,
      endNs,
      workStartNs,
      workEndNs,
      workCommunicationNs: Math.max(0, split.exposedNs - setupNs),
      pausedNs: processes[0].info.paused_ns ?? 0,
      finalized: !Number.isNaN(tally.workEndNs),
      events: activities.reduce((events, { count }) => events + count, 0),
      mpiNs: timeIn(activities, ({ api }) => api === Api.mpi),
      setupNs,
      kernelNs: timeIn(activities, ({ api }) => api === Api.kernel),
      sends: sum(activities.map(({ name, count }) => (trafficOf(name) === 'send' ? count : 0))),
      fetches: sum(activities.map(({ name, count }) => (name === 'MPI_Fetch_and_op' ? count : 0))),
      pollingNs: tally.pollingNs,
      betweenPollsNs: tally.betweenPollsNs,
      untilDoneNs: tally.untilDoneNs,
      cores: { ran: rateOf(cpu), queued: rateOf(readingOf(this.gauges.of(Gauge.runQueueNs))) },
      usage: usageOf(this.gauges, processes[0].info),
      starvation: starvationOf(this.gauges, processes[0].info, working, {
        waitingShare: Math.max(0, split.exposedNs - setupNs) / (workEndNs - workStartNs),
        sampledShare: this.ofMainThread.awakeNs / this.ofMainThread.allNs || 0,
      }),
      memory: memoryTrendOf(this.gauges, working, steps),
      running: { gaugedNs: cpu ? cpu.last - cpu.first : 0, sampledNs: this.sampledRunningNs },
      gpus: [...tally.gpus].sort((a, b) => a - b),
      unlinkedKernels: tally.unlinkedKernels,
      summedFromNs: Number.isFinite(tally.summed.fromNs) ? tally.summed.fromNs : null,
      curve,
      habits: habitsOf(byProcess[0], windows ? recurrence.all : callLog.presence, kernels, steps ?? detail),
      stops: this.stops.finish(curve, { startNs: workStartNs, endNs: workEndNs }),
    };
    const ofAgents = [-1, ...figures.gpus].map((agent) => this.gauges.byAgent.get(agent) ?? []);
    const gauges = allGauges.map((gauge) => readingOf(ofAgents.find((ofAgent) => ofAgent[gauge])?.[gauge]));
    return {
      activities,
      gauges,
      counters: this.counters.finish(),
      instructions: this.instructions,
      split,
      exposedByBin,
      figures,
    };
  }

  private newSums({ main, info }: TracedProcess): SampleSums {
    const periodNs = info.sampling?.period_ns ?? 0;
    if (!main) return new SampleSums(null, this.tally);
    const calls = { thread: this.profilers[0].threadOf(info.pid), periodNs, areSummed: info.summed !== undefined };
    return new SampleSums(info.pid, this.tally, periodNs > 0 ? calls : undefined);
  }

  /** A host that only enqueues its collectives runs ahead of them, so there the kernels tell the steps. */
  private finishSteps(): OwnSteps | undefined {
    const [ofCalls, ofKernels] = (['callLog', 'kernelLog'] as const).map((log) =>
      this.profilers.map((profiler) => profiler[log].finish()).find(Boolean),
    );
    return this.tally.communicatesOnGpu ? (withoutMicrobatches(ofKernels, ofCalls) ?? ofCalls) : (ofCalls ?? ofKernels);
  }

  private stepsThroughGaps(): OwnSteps | undefined {
    const progress = this.stretches.progress();
    const all = this.profilers.map((profiler, at) => {
      const loops = [profiler.callLog.finish(), profiler.kernelLog.finish()];
      return profiler.stepsThroughGaps(loops, progress, !this.processes[at].info.gpu_windows);
    });
    return all.find(Boolean);
  }

  private addSamples({ sample, stackSample }: Batch): void {
    for (let row = 0; row < stackSample.length; row++) {
      const awakeNs = stackSample.flags[row] & SampleFlag.blocked ? 0 : stackSample.duration[row];
      this.sampledRunningNs += awakeNs;
      if (stackSample.thread[row] !== this.processes[0].info.pid || stackSample.flags[row] & SampleFlag.inCall)
        continue;
      this.ofMainThread.allNs += stackSample.duration[row];
      this.ofMainThread.awakeNs += awakeNs;
    }
    this.gauges.add(sample);
  }
}

const mostReadingsKept = 64;

function readingOf(series: GaugeSeries | undefined): GaugeReading | undefined {
  if (!series) return undefined;
  const { values, last, sum, count, span } = series;
  return { first: values[0], last, sum, count, firstNs: span.startNs, lastNs: span.endNs };
}

const allGauges = Object.values(Gauge);

/** Null if there is no such activity. */
function timeIn(activities: Activity[], counts: (activity: Activity) => boolean): number | null {
  let totalNs: number | null = null;
  for (const activity of activities) if (counts(activity)) totalNs = (totalNs ?? 0) + activity.totalNs;
  return totalNs;
}
