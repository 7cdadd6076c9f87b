// All that one rank's own events say about it.
import { busyPollingNs } from '../../tables/endpoints.ts';
import { Api, Gauge } from '../../tables/records.ts';
import type { Batch } from '../model/batch.ts';
import type { TracedProcess } from '../model/job.ts';
import type { Place } from '../model/matches.ts';
import { addTo, entry, largest, sum } from '../model/numbers.ts';
import { Activities, type Activity, communicates, isCommunicationKernel, isRange } from './activities.ts';
import { CounterCollector, type CounterTotals } from './counters.ts';
import type { TimeBins } from './coverage.ts';
import { HostThread, HostWork } from './host-thread.ts';
import { type TimeSplit, TimeUse } from './time-use.ts';

export interface GaugeReading {
  first: number;
  last: number;
  sum: number;
  count: number;
  firstNs: number;
  lastNs: number;
}

export interface RankProfile {
  activities: Activity[];
  /** By `Gauge`. A GPU's are those of the GPUs that the rank used. */
  gauges: (GaugeReading | undefined)[];
  counters: CounterTotals;
  /** Samples by kernel, instruction and source, joined with NULs. */
  instructions: Map<string, number>;
  split: TimeSplit;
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
  pollingNs: number;
  /** Between polls that failed. */
  betweenPollsNs: number;
  gpus: number[];
  unlinkedKernels: number;
  summedFromNs: number | null;
}

/** The time that was recorded between MPI_Init and MPI_Finalize. */
export const elapsedNs = ({ workStartNs, workEndNs, pausedNs }: RankFigures): number =>
  Math.max(0, workEndNs - workStartNs - pausedNs);

export const usefulNs = (rank: RankFigures): number => Math.max(0, elapsedNs(rank) - rank.workCommunicationNs);

export function tracesKernels(processes: TracedProcess[]): boolean {
  return processes.some(({ info }) => info.gpu_runtime !== undefined || info.source !== 'rocprof-hpc');
}

export class RankProfiler {
  /** The catalogue's number for each call of the last batch. */
  places = new Int32Array(0);
  /** The process's last MPI or RCCL call. */
  lastCall: Activity | undefined;
  lastCallEndNs = 0;
  private activities!: Activities;
  private process!: TracedProcess;
  private readonly finished: Activity[][] = [];
  private threads = new Map<number, HostThread>();
  private hostWork!: HostWork;
  private communicationKernels: (boolean | undefined)[] = [];
  private readonly hasGpu: boolean;
  private readonly timeUse: TimeUse;
  private readonly counters = new CounterCollector();
  private readonly instructions = new Map<string, number>();
  private readonly readings = new Map<number, Map<number, GaugeReading>>();
  private readonly gpus = new Set<number>();
  private readonly summed = { communicationNs: 0, computeNs: 0, fromNs: Number.POSITIVE_INFINITY };
  private readonly edges = new Map<Activity, 'start' | 'end'>();
  private work = { startNs: Number.NaN, endNs: Number.NaN };
  private pollingNs = 0;
  private betweenPollsNs = 0;
  private unlinkedKernels = 0;

  constructor(
    private readonly processes: TracedProcess[],
    timeBins: TimeBins,
    private readonly detailEndNs: number,
    private readonly placeOf: (place: Place) => number,
  ) {
    this.hasGpu = tracesKernels(processes);
    this.timeUse = new TimeUse(timeBins, this.hasGpu);
  }

  beginProcess(process: TracedProcess): void {
    this.counters.endDispatch();
    this.process = process;
    this.lastCall = undefined;
    this.threads = new Map();
    this.hostWork = new HostWork(this.detailEndNs);
    this.communicationKernels = [];
    this.activities = new Activities((activity) => {
      const { api, name, site } = activity;
      if (communicates(api)) activity.place = this.placeOf({ name, site });
      if (api === Api.mpi && process.main && /^MPI_(Init|Init_thread|Finalize)$/.test(name)) {
        this.edges.set(activity, name === 'MPI_Finalize' ? 'end' : 'start');
      }
    });
    this.finished.push(this.activities.all);
  }

  add(batch: Batch): void {
    this.addCalls(batch);
    this.addGpuWork(batch);
    this.addTotals(batch);
    this.addSamples(batch);
    this.counters.add(batch, this.process.info);
    const { instruction, texts } = batch;
    for (let row = 0; row < instruction.length; row++) {
      const key = [instruction.kernel, instruction.instruction, instruction.source].map((column) => texts[column[row]]);
      addTo(this.instructions, key.join('\0'), instruction.count[row]);
    }
  }

  /** Calls that never returned are in no total, but their time is not computing. */
  addOpen({ call }: Batch): void {
    for (let row = 0; row < call.length; row++) {
      if (communicates(call.api[row])) this.timeUse.addCommunication(call.start[row], call.end[row]);
    }
  }

  finish(): RankProfile {
    this.counters.endDispatch();
    const activities = this.finished.flat();
    const timeIn = (api: number): number | null => {
      const own = activities.filter((activity) => activity.api === api);
      return own.length > 0 ? sum(own.map(({ totalNs }) => totalNs)) : null;
    };
    const startNs = -largest(this.processes.map((process) => -process.startNs));
    const endNs = largest(this.processes.map((process) => process.endNs));
    const split = this.timeUse.finish(endNs - startNs, this.summed);
    const edgesNs = sum([...this.edges.keys()].map(({ totalNs }) => totalNs));
    const figures: RankFigures = {
      rank: this.process.rank,
      startNs,
      endNs,
      workStartNs: Number.isNaN(this.work.startNs) ? startNs : this.work.startNs,
      workEndNs: Number.isNaN(this.work.endNs) ? endNs : this.work.endNs,
      workCommunicationNs: Math.max(0, split.exposedNs - edgesNs),
      pausedNs: this.processes[0].info.paused_ns ?? 0,
      finalized: !Number.isNaN(this.work.endNs),
      events: sum(activities.map(({ count }) => count)),
      mpiNs: timeIn(Api.mpi),
      setupNs: edgesNs,
      kernelNs: timeIn(Api.kernel),
      pollingNs: this.pollingNs,
      betweenPollsNs: this.betweenPollsNs,
      gpus: [...this.gpus].sort((a, b) => a - b),
      unlinkedKernels: this.unlinkedKernels,
      summedFromNs: Number.isFinite(this.summed.fromNs) ? this.summed.fromNs : null,
    };
    const agents = [-1, ...figures.gpus];
    const gauges = Object.values(Gauge).map((gauge) =>
      agents.map((agent) => this.readings.get(agent)?.get(gauge)).find(Boolean),
    );
    return { activities, gauges, counters: this.counters.finish(), instructions: this.instructions, split, figures };
  }

  private addCalls({ call, texts }: Batch): void {
    if (this.places.length < call.length) this.places = new Int32Array(2 * call.length);
    const { activities, places, timeUse, hasGpu, hostWork } = this;
    const { start, end, api: apis, name, site, bytes, repeats, thread: threadIds } = call;
    let threadId = Number.NaN;
    let thread!: HostThread;
    for (let row = 0; row < call.length; row++) {
      const api = apis[row] | 0;
      const activity = activities.of(api, name[row] | 0, site[row] | 0, texts);
      const startNs = start[row];
      const endNs = end[row];
      let durationNs = endNs - startNs;
      if (repeats[row] === 0) {
        activity.add(durationNs, bytes[row]);
      } else {
        durationNs -= call.idle[row];
        activity.addMany(repeats[row] + 1, durationNs, call.shortest[row], call.longest[row], 0, bytes[row]);
        this.pollingNs += durationNs;
        if (call.idle[row] >= repeats[row] * busyPollingNs) this.betweenPollsNs += call.idle[row];
      }
      if (threadIds[row] !== threadId) {
        threadId = threadIds[row];
        thread = entry(this.threads, threadId, () => new HostThread());
      }
      if (communicates(api)) {
        places[row] = activity.place;
        hostWork.follow(activity, startNs, endNs);
        thread.addCommunication(startNs, durationNs);
        if (api === Api.mpi || !hasGpu) timeUse.addCommunication(endNs - durationNs, endNs);
        if (activity.count === 1) this.noteEdge(activity, startNs, endNs);
        this.lastCall = activity;
        this.lastCallEndNs = endNs;
      } else if (isRange(api) && endNs <= this.detailEndNs) {
        activity.workNs += Math.max(0, durationNs - thread.communicationSince(startNs));
      } else if (api === Api.hipRuntime && thread.communicates) {
        hostWork.follow(activity, startNs, endNs);
      }
    }
  }

  private noteEdge(activity: Activity, startNs: number, endNs: number): void {
    const edge = this.edges.get(activity);
    if (edge === 'start') this.work.startNs = endNs;
    if (edge === 'end') this.work.endNs = startNs;
  }

  private addGpuWork({ kernel, memory, texts }: Batch): void {
    for (let row = 0; row < kernel.length; row++) {
      const name = kernel.name[row] | 0;
      const symbol = kernel.symbol[row] | 0;
      const activity = this.activities.of(Api.kernel, name, 0, texts);
      activity.add(kernel.end[row] - kernel.start[row], 0);
      activity.workItems += kernel.gridX[row] * kernel.gridY[row] * kernel.gridZ[row];
      this.gpus.add(kernel.agent[row]);
      this.communicationKernels[symbol || name] ??= isCommunicationKernel(texts[symbol || name]);
      if (kernel.link[row] === 0 && !this.communicationKernels[symbol || name]) {
        if (kernel.end[row] <= this.detailEndNs) activity.workNs += kernel.end[row] - kernel.start[row];
        this.timeUse.addCompute(kernel.start[row], kernel.end[row]);
        continue;
      }
      this.timeUse.addCommunication(kernel.start[row], kernel.end[row]);
      if (kernel.link[row] === 0) this.unlinkedKernels++;
    }
    for (let row = 0; row < memory.length; row++) {
      const activity = this.activities.of(memory.api[row], memory.name[row] | 0, 0, texts);
      activity.add(memory.end[row] - memory.start[row], memory.bytes[row]);
      if (memory.api[row] === Api.memoryCopy) this.timeUse.addCopy(memory.start[row], memory.end[row]);
    }
  }

  private addTotals({ total, texts }: Batch): void {
    for (let row = 0; row < total.length; row++) {
      const api = total.api[row];
      const count = total.count[row];
      const durationNs = total.duration[row];
      const activity = this.activities.of(api, total.name[row] | 0, total.site[row] | 0, texts);
      const deviations = Math.max(0, total.squares[row] - durationNs ** 2 / count);
      activity.addMany(count, durationNs, total.shortest[row], total.longest[row], deviations, total.bytes[row]);
      this.noteEdge(activity, total.start[row], total.end[row]);
      this.summed.fromNs = Math.min(this.summed.fromNs, total.start[row]);
      const isComputing = api === Api.kernel && !isCommunicationKernel(activity.name);
      if (isComputing) this.summed.computeNs += durationNs;
      else if (api === Api.mpi || api === (this.hasGpu ? Api.kernel : Api.rccl))
        this.summed.communicationNs += durationNs;
    }
  }

  private addSamples({ sample }: Batch): void {
    if (!this.process.main) return;
    for (let row = 0; row < sample.length; row++) {
      const value = sample.value[row];
      const ns = sample.time[row];
      const ofAgent = entry(this.readings, sample.agent[row], () => new Map<number, GaugeReading>());
      const reading = entry(ofAgent, sample.gauge[row], () => ({
        first: value,
        last: 0,
        sum: 0,
        count: 0,
        firstNs: ns,
        lastNs: 0,
      }));
      reading.last = value;
      reading.lastNs = ns;
      reading.sum += value;
      reading.count++;
    }
  }
}
