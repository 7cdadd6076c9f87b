// Goes through one process's calls, GPU work and totals: sums by activity, and its part in the rank's use of time.

import { isCommunicationKernel } from '../../tables/kernels.ts';
import { involvesOthers, isOfClass } from '../../tables/mpi-classes.ts';
import { Api } from '../../tables/records.ts';
import { trafficOf } from '../../tables/traffic.ts';
import { addTo, entry } from '../base/numbers.ts';
import { grown, release } from '../base/pool.ts';
import { StayKind } from '../match/stays.ts';
import { type Batch, type Columns, endOfRun, unrecordedCall } from '../model/batch.ts';
import { leastUnendedNs } from '../model/cut-off.ts';
import type { Place } from '../model/matches.ts';
import { type Window, windowAt } from '../model/thinning.ts';
import type { CallPlaces } from '../store/addon.ts';
import { Activities, communicates, isRange, type Kind } from './activities.ts';
import { type Activity, ActivitySums, Sum } from './activity-sums.ts';
import { BlindCalls } from './blind-calls.ts';
import { HostThread, HostWork } from './host-thread.ts';
import { Listeners } from './listeners.ts';
import { PollingLoops } from './polling.ts';
import { RangeUse } from './range-use.ts';
import type { RankTally } from './rank-tally.ts';
import { Recurrence, type Unit } from './recurrence.ts';
import type { Spread } from './spread.ts';
import { type OwnSteps, StepLog } from './step-log.ts';
import type { StepUnit } from './step-unit.ts';

export const isSetup = ({ api, name }: Kind): boolean => api === Api.mpi && isOfClass(name, 'init', 'finalize');

// By row of the batch at hand.
let durationsNs = new Float64Array(0);

export class ProcessProfiler {
  /** Its last MPI or RCCL call. */
  lastCall: Kind | undefined;
  lastCallEndNs = 0;
  readonly callLog: StepLog;
  readonly kernelLog: StepLog;
  private readonly activities = new Activities((kind, number) => this.start(kind, number));
  private readonly sums = new ActivitySums();
  /** By activity. */
  private places: Float64Array = grown();
  private logged: Float64Array = grown();
  private readonly newEdges: number[] = [];
  private readonly threads = new Map<number, HostThread>();
  private readonly streams = new Map<number, number>();
  private readonly hostWork: HostWork;
  private readonly listeners = new Listeners();
  private readonly rangeUse = new RangeUse();
  private readonly polling: PollingLoops;
  private readonly blindCalls: BlindCalls;
  private readonly communicationKernels: (boolean | undefined)[] = [];
  /** The rest is for a thinned job. */
  readonly recurrence = new Recurrence();
  private readonly reachedNs = { calls: 0, kernels: 0 };
  /** By activity: a range's time in the windows, and how many of a kernel are only in totals. */
  private readonly rangesNs = new Map<number, number>();
  private readonly summedKernels = new Map<number, number>();

  constructor(
    private readonly rank: RankTally,
    private readonly isMain: boolean,
    private readonly placeOf: (place: Place) => number,
    samplePeriodNs: number,
  ) {
    this.polling = new PollingLoops(rank, this.listeners, (activity) => this.places[activity], samplePeriodNs);
    this.blindCalls = new BlindCalls(rank.stays, rank.hasGpu);
    const untilNs = rank.windows ? Number.POSITIVE_INFINITY : rank.detailEndNs;
    this.hostWork = new HostWork(untilNs);
    this.kernelLog = new StepLog(rank.mostCells, untilNs);
    this.callLog = new StepLog(rank.mostCells, untilNs, {
      trafficOf: (number) => trafficOf(this.activities.all[number].name),
      meanBytesOf: (number) => this.sums.meanBytesOf(number),
    });
  }

  /** Returns where its calls were made, in arrays that are reused. */
  add(batch: Batch): CallPlaces {
    const { call } = batch;
    this.activities.use(batch);
    const activityOfCall = this.activities.ofCalls(call);
    this.listeners.add(batch);
    if (call.length > 0) this.addCalls(call, activityOfCall);
    if (batch.kernel.length + batch.memory.length > 0) this.addGpuWork(batch);
    if (batch.total.length > 0) this.addTotals(batch);
    if (this.rank.windows) this.recurrence.endBatch();
    if (this.isMain) this.blindCalls.add(batch, activityOfCall, this.places);
    return { activityOfCall, placeOfActivity: this.places, polled: this.polling.add(batch, activityOfCall) };
  }

  /** Calls that never returned are in no total, but their time is not computing. */
  addOpen({ call, texts }: Batch): void {
    const { timeUse, stays } = this.rank;
    for (let row = 0; row < call.length; row++) {
      if (!communicates(call.api[row])) continue;
      const [name, site, endNs] = [texts[call.name[row]], texts[call.site[row]], call.end[row]];
      const place = this.placeOf({ name, site });
      // A thread that listens while another goes on working does not hold its rank up.
      const startNs = isOfClass(name, 'poll')
        ? this.polling.endUnfinished(call.thread[row])
        : Math.max(call.start[row], this.lastCallEndNs);
      if (startNs >= endNs) continue;
      timeUse.addCommunication(startNs, endNs);
      if (!involvesOthers(name)) continue;
      stays.add(endNs - startNs >= leastUnendedNs ? StayKind.unended : StayKind.inCall, startNs, endNs, place);
    }
  }

  /** The same for the kernel at which the GPU stood. Only one that communicates has a place. */
  addOpenKernel(startNs: number, endNs: number, place?: number): void {
    if (endNs - startNs < leastUnendedNs) return;
    const { timeUse, stays } = this.rank;
    if (place === undefined) timeUse.addCompute(startNs, endNs);
    else {
      timeUse.addCommunication(startNs, endNs);
      stays.add(StayKind.unended, startNs, endNs, place);
    }
  }

  threadOf(id: number): HostThread {
    return entry(this.threads, id, newThread);
  }

  /** Its logs are to be finished first. */
  finish(): Activity[] {
    for (const thread of this.threads.values()) thread.finish();
    this.rank.betweenPollsNs += this.polling.betweenPollsNs;
    this.rank.untilDoneNs += this.polling.untilDoneNs;
    release(this.places);
    release(this.logged);
    const activities = this.sums.finish(this.activities.all);
    for (const [number, share] of this.rangeUse.shares(this.rank.timeUse)) {
      activities[number].usefulNs = share * activities[number].totalNs;
    }
    for (const [number, ns] of this.rangesNs) activities[number].workNs *= activities[number].totalNs / ns || 0;
    for (const [number, summed] of this.summedKernels) {
      const kernel = activities[number];
      kernel.workItems = (kernel.workItems * kernel.count) / (kernel.count - summed) || 0;
    }
    return activities;
  }

  /** Of a thinned job, from the loops that its logs have found. Without one that lasts, by how often its calls came. */
  stepsThroughGaps(
    [ofCalls, ofKernels]: ((OwnSteps & StepUnit) | undefined)[],
    progress: Spread,
    seesAllKernels: boolean,
  ): OwnSteps | undefined {
    const { recurrence, activities, rank } = this;
    const numbers = [...activities.all.keys()];
    const calls = recurrence.lasting(
      numbers.filter((number) => this.logged[number] === 1 && !isOfClass(activities.all[number].name, 'poll')),
    );
    const kernels = seesAllKernels
      ? recurrence.lasting(numbers.filter((number) => activities.all[number].api === Api.kernel))
      : [];
    const guessed = recurrence.guessUnit(calls.length > 0 ? calls : kernels);
    const unitOf = (loop: OwnSteps, activity: number, every?: number): Unit => {
      const { inWindows } = recurrence.all[activity] ?? { inWindows: 0 };
      const mean = inWindows / loop.count;
      const each = every ?? (Math.abs(mean - Math.round(mean)) < 0.05 * mean ? Math.round(mean) : mean);
      return { activity, each, before: every ? Math.max(0, inWindows - loop.count * every) : 0, startNs: loop.startNs };
    };
    const byCalls =
      ofCalls && calls.includes(ofCalls.activity)
        ? unitOf(ofCalls, ofCalls.activity, ofCalls.leastGapNs ? undefined : ofCalls.every)
        : undefined;
    // The log numbers the kernels that compute evenly.
    const closing = ofKernels && kernels.includes(ofKernels.activity / 2) ? ofKernels.activity / 2 : guessed?.activity;
    const byKernels =
      ofKernels && closing !== undefined && recurrence.all[closing]?.inWindows ? unitOf(ofKernels, closing) : undefined;
    const [inCalls, inKernels, inTotals] = [byCalls, byKernels, guessed].map(
      (unit) => unit && recurrence.stepsOf(unit, progress, rank.mostCells),
    );
    // Calls that repeat no faster than the kernels do are in whole steps, and those may be in microbatches.
    const runsAhead = rank.communicatesOnGpu && inKernels && !(inCalls && inCalls.count < 1.1 * inKernels.count);
    return (runsAhead ? inKernels : (inCalls ?? inKernels)) ?? inTotals;
  }

  private start(kind: Kind, number: number): void {
    this.sums.start(number);
    this.polling.start(kind);
    this.blindCalls.start(kind);
    if (number === this.places.length) this.places = grown(this.places);
    this.places[number] = communicates(kind.api) ? this.placeOf({ name: kind.name, site: kind.site }) : 0;
    if (number === this.logged.length) this.logged = grown(this.logged);
    // Output in many pieces is no loop of steps.
    const isIncidental = trafficOf(kind.name) === 'incidental' || isOfClass(kind.name, 'file');
    this.logged[number] = Number(communicates(kind.api) && !isIncidental);
    if (this.isMain && isSetup(kind)) this.newEdges.push(number);
  }

  private addCalls(call: Columns<'call'>, numbers: Int32Array): void {
    if (durationsNs.length < call.length) durationsNs = new Float64Array(2 * call.length);
    if (this.sums.addCalls(call, numbers, durationsNs)) this.addPolling(call);
    while (this.newEdges.length > 0) {
      const row = numbers.indexOf(this.newEdges.shift() as number);
      this.noteEdge(numbers[row], call.start[row], call.end[row]);
    }
    for (let from = 0; from < call.length; ) {
      const to = endOfRun(call, from);
      if (this.rank.windows) this.addThinnedRun(call, numbers, from, to, this.rank.windows);
      else this.addRun(call, numbers, from, to);
      from = to;
    }
  }

  /** Cuts it where a window starts or ends. */
  private addThinnedRun(
    call: Columns<'call'>,
    numbers: Int32Array,
    first: number,
    end: number,
    windows: readonly Window[],
  ): void {
    for (let from = first, to = first; from < end; from = to) {
      const window = windowAt(windows, call.end[from]);
      do {
        const recurring = this.recurrence.add(numbers[to], call.start[to], call.end[to], 1);
        if (window) recurring.inWindows++;
      } while (++to < end && window && call.end[to] <= window.endNs);
      if (window && communicates(call.api[from])) this.rank.noteEnd(window, call.end[to - 1]);
      if (window && this.enters(window, 'calls')) {
        this.hostWork.skipGap(window.weight);
        this.callLog.skipGap();
      }
      this.addRun(call, numbers, from, to, window ?? null);
    }
  }

  private enters({ startNs }: Window, log: 'calls' | 'kernels'): boolean {
    const isLater = startNs > this.reachedNs[log];
    if (isLater) this.reachedNs[log] = startNs;
    return isLater;
  }

  /** `window` is null in a gap. */
  private addRun(call: Columns<'call'>, numbers: Int32Array, from: number, to: number, window?: Window | null): void {
    const { rank, sums } = this;
    const api = call.api[from] | 0;
    const thread = this.threadOf(call.thread[from] | 0);
    if (this.listeners.runs.has(from)) {
      thread.addCommunication(call.start, durationsNs, from, to);
    } else if (communicates(api)) {
      if (window !== null) {
        this.hostWork.follow(call, numbers, from, to, sums.values);
        this.callLog.addCalls(call, numbers, this.logged, from, to);
      }
      thread.addCommunication(call.start, durationsNs, from, to);
      if (api === Api.mpi || !rank.hasGpu) rank.timeUse.addCommunicationRows(call.end, durationsNs, from, to);
      this.lastCall = this.activities.all[numbers[to - 1]];
      this.lastCallEndNs = call.end[to - 1];
    } else if (isRange(api) && window !== null) {
      for (let row = from; row < to; row++) {
        if (window ? call.start[row] < window.startNs : call.end[row] > rank.detailEndNs) continue;
        if (rank.hasGpu) this.rangeUse.add(numbers[row], call.start[row], call.end[row]);
        const workNs = Math.max(0, durationsNs[row] - thread.communicationSince(call.start[row]));
        sums.addTo(numbers[row], Sum.work, workNs * (window?.weight ?? 1));
        if (window) addTo(this.rangesNs, numbers[row], durationsNs[row] * window.weight);
      }
    } else if (api === Api.hipRuntime && thread.communicates && window !== null) {
      this.hostWork.follow(call, numbers, from, to, sums.values);
    }
  }

  private addPolling({ length, repeats, idle }: Columns<'call'>): void {
    for (let row = 0; row < length; row++) {
      if (repeats[row] > 0) this.rank.pollingNs += durationsNs[row];
      this.rank.foldedIdleNs += idle[row];
    }
  }

  private noteEdge(number: number, startNs: number, endNs: number): void {
    if (isOfClass(this.activities.all[number].name, 'finalize')) this.rank.workEndNs = startNs;
    else this.rank.workStartNs = endNs;
  }

  private addGpuWork({ kernel, memory, texts }: Batch): void {
    const { activities, sums, rank, communicationKernels } = this;
    const { timeUse } = rank;
    const { start, end, link, agent, gridX, gridY, gridZ } = kernel;
    for (let row = 0; row < kernel.length; row++) {
      const name = kernel.name[row] | 0;
      const symbol = kernel.symbol[row] | 0 || name;
      const number = activities.of(Api.kernel, name, 0);
      sums.add(number, end[row] - start[row], 0);
      sums.addTo(number, Sum.workItems, gridX[row] * gridY[row] * gridZ[row]);
      if (row === 0 || agent[row] !== agent[row - 1]) rank.gpus.add(agent[row]);
      communicationKernels[symbol] ??= isCommunicationKernel(texts[symbol], rank.settings);
      const computes = link[row] === 0 && !communicationKernels[symbol];
      // One kernel serves all of RCCL's operations, and its streams tell them apart.
      const logged = computes ? 2 * number : 2 * this.numberOnStream(number, kernel.stream[row]) + 1;
      if (!rank.windows || this.addThinnedKernel(number, start[row], end[row], computes)) {
        this.kernelLog.addKernel(logged, start[row], end[row], computes);
      }
      if (!computes) rank.communicatesOnGpu = true;
      if (computes) {
        if (end[row] <= rank.detailEndNs || rank.windows) sums.addTo(number, Sum.work, end[row] - start[row]);
        timeUse.addCompute(start[row], end[row]);
        continue;
      }
      timeUse.addCommunication(start[row], end[row]);
      if (link[row] !== 0) continue;
      rank.unlinkedKernels++;
      rank.stays.add(StayKind.inKernel, start[row], end[row], this.placeOf({ name: unrecordedCall, site: '' }));
    }
    for (let row = 0; row < memory.length; row++) {
      const number = activities.of(memory.api[row] | 0, memory.name[row] | 0, 0);
      sums.add(number, memory.end[row] - memory.start[row], memory.bytes[row]);
      if (memory.api[row] === Api.memoryCopy) timeUse.addCopy(memory.start[row], memory.end[row]);
    }
  }

  /** Returns whether it is in a window. */
  private addThinnedKernel(number: number, startNs: number, endNs: number, computes: boolean): boolean {
    const { windows = [] } = this.rank;
    const [recurring, window] = [this.recurrence.add(number, startNs, endNs, 1), windowAt(windows, endNs)];
    if (!window) return false;
    recurring.inWindows++;
    if (!computes) this.rank.noteEnd(window, endNs);
    if (this.enters(window, 'kernels')) this.kernelLog.skipGap();
    return true;
  }

  private numberOnStream(number: number, stream: number): number {
    return entry(this.streams, number + (stream % 2 ** 20) * 2 ** 24, () => this.streams.size);
  }

  private addTotals({ total }: Batch): void {
    const { summed, hasGpu, windows } = this.rank;
    for (let row = 0; row < total.length; row++) {
      const api = total.api[row] | 0;
      const count = total.count[row];
      const durationNs = total.duration[row];
      const number = this.activities.of(api, total.name[row] | 0, total.site[row] | 0);
      const kind = this.activities.all[number];
      const deviations = Math.max(0, total.squares[row] - durationNs ** 2 / count);
      this.sums.addMany(
        number,
        count,
        durationNs,
        total.shortest[row],
        total.longest[row],
        deviations,
        total.bytes[row],
      );
      if (this.isMain && isSetup(kind)) this.noteEdge(number, total.start[row], total.end[row]);
      summed.fromNs = Math.min(summed.fromNs, total.start[row]);
      const computes = api === Api.kernel && !isCommunicationKernel(kind.name, this.rank.settings);
      if (computes) summed.computeNs += durationNs;
      else if (api === Api.mpi || api === (hasGpu ? Api.kernel : Api.rccl)) summed.communicationNs += durationNs;
      if (!windows || count <= 0) continue;
      this.recurrence.addTotal(number, total.start[row], total.end[row], count);
      if (api === Api.kernel) addTo(this.summedKernels, number, count);
      else if (api === Api.mpi && isOfClass(kind.name, 'poll')) this.rank.pollingNs += durationNs;
      if (computes) this.sums.addTo(number, Sum.work, durationNs);
      else if (api === Api.kernel) this.rank.communicatesOnGpu = true;
    }
    this.newEdges.length = 0;
  }
}

const newThread = (): HostThread => new HostThread();
