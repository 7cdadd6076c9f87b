// Goes through one process's calls, GPU work and totals: sums by activity, and its part in the rank's use of time.

import { busyPollingNs } from '../../tables/endpoints.ts';
import { isCommunicationKernel } from '../../tables/kernels.ts';
import { isOfClass } from '../../tables/mpi-classes.ts';
import { Api } from '../../tables/records.ts';
import { entry } from '../base/numbers.ts';
import { grown, release } from '../base/pool.ts';
import type { Batch, Columns } from '../model/batch.ts';
import type { Place } from '../model/matches.ts';
import type { CallPlaces } from '../store/addon.ts';
import { Activities, communicates, isRange, type Kind } from './activities.ts';
import { type Activity, ActivitySums, Sum } from './activity-sums.ts';
import { HostThread, HostWork } from './host-thread.ts';
import type { TimeUse } from './time-use.ts';

/** What a rank's processes add to together. */
export class RankTally {
  readonly gpus = new Set<number>();
  /** Of the events that are only in totals. */
  readonly summed = { communicationNs: 0, computeNs: 0, fromNs: Number.POSITIVE_INFINITY };
  /** The end of MPI_Init and the start of MPI_Finalize. */
  workStartNs = Number.NaN;
  workEndNs = Number.NaN;
  pollingNs = 0;
  betweenPollsNs = 0;
  unlinkedKernels = 0;

  constructor(
    readonly timeUse: TimeUse,
    readonly hasGpu: boolean,
    readonly detailEndNs: number,
  ) {}
}

export const isSetup = ({ api, name }: Kind): boolean => api === Api.mpi && isOfClass(name, 'init', 'finalize');

// By row of the batch at hand.
let durationsNs = new Float64Array(0);

export class ProcessProfiler {
  /** Its last MPI or RCCL call. */
  lastCall: Kind | undefined;
  lastCallEndNs = 0;
  private readonly activities = new Activities((kind, number) => this.start(kind, number));
  private readonly sums = new ActivitySums();
  /** By activity. */
  private places: Float64Array = grown();
  private readonly newEdges: number[] = [];
  private readonly threads = new Map<number, HostThread>();
  private readonly hostWork: HostWork;
  private readonly communicationKernels: (boolean | undefined)[] = [];

  constructor(
    private readonly rank: RankTally,
    private readonly isMain: boolean,
    private readonly placeOf: (place: Place) => number,
  ) {
    this.hostWork = new HostWork(rank.detailEndNs);
  }

  /** Returns where its calls were made, in arrays that are reused. */
  add(batch: Batch): CallPlaces {
    const { call } = batch;
    this.activities.use(batch);
    const activityOfCall = this.activities.ofCalls(call);
    if (call.length > 0) this.addCalls(call, activityOfCall);
    if (batch.kernel.length + batch.memory.length > 0) this.addGpuWork(batch);
    if (batch.total.length > 0) this.addTotals(batch);
    return { activityOfCall, placeOfActivity: this.places };
  }

  /** Calls that never returned are in no total, but their time is not computing. */
  addOpen({ call }: Batch): void {
    for (let row = 0; row < call.length; row++) {
      if (communicates(call.api[row])) this.rank.timeUse.addCommunication(call.start[row], call.end[row]);
    }
  }

  threadOf(id: number): HostThread {
    return entry(this.threads, id, newThread);
  }

  finish(): Activity[] {
    for (const thread of this.threads.values()) thread.finish();
    release(this.places);
    return this.sums.finish(this.activities.all);
  }

  private start(kind: Kind, number: number): void {
    this.sums.start(number);
    if (number === this.places.length) this.places = grown(this.places);
    this.places[number] = communicates(kind.api) ? this.placeOf({ name: kind.name, site: kind.site }) : 0;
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
      this.addRun(call, numbers, from, to);
      from = to;
    }
  }

  private addRun(call: Columns<'call'>, numbers: Int32Array, from: number, to: number): void {
    const { rank, sums } = this;
    const api = call.api[from] | 0;
    const thread = this.threadOf(call.thread[from] | 0);
    if (communicates(api)) {
      this.hostWork.follow(call, numbers, from, to, sums.values);
      thread.addCommunication(call.start, durationsNs, from, to);
      if (api === Api.mpi || !rank.hasGpu) rank.timeUse.addCommunicationRows(call.end, durationsNs, from, to);
      this.lastCall = this.activities.all[numbers[to - 1]];
      this.lastCallEndNs = call.end[to - 1];
    } else if (isRange(api)) {
      for (let row = from; row < to; row++) {
        if (call.end[row] > rank.detailEndNs) continue;
        sums.addTo(numbers[row], Sum.work, Math.max(0, durationsNs[row] - thread.communicationSince(call.start[row])));
      }
    } else if (api === Api.hipRuntime && thread.communicates) {
      this.hostWork.follow(call, numbers, from, to, sums.values);
    }
  }

  private addPolling({ length, repeats, idle }: Columns<'call'>): void {
    for (let row = 0; row < length; row++) {
      if (repeats[row] === 0) continue;
      this.rank.pollingNs += durationsNs[row];
      if (idle[row] >= repeats[row] * busyPollingNs) this.rank.betweenPollsNs += idle[row];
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
      communicationKernels[symbol] ??= isCommunicationKernel(texts[symbol]);
      if (link[row] === 0 && !communicationKernels[symbol]) {
        if (end[row] <= rank.detailEndNs) sums.addTo(number, Sum.work, end[row] - start[row]);
        timeUse.addCompute(start[row], end[row]);
        continue;
      }
      timeUse.addCommunication(start[row], end[row]);
      if (link[row] === 0) rank.unlinkedKernels++;
    }
    for (let row = 0; row < memory.length; row++) {
      const number = activities.of(memory.api[row] | 0, memory.name[row] | 0, 0);
      sums.add(number, memory.end[row] - memory.start[row], memory.bytes[row]);
      if (memory.api[row] === Api.memoryCopy) timeUse.addCopy(memory.start[row], memory.end[row]);
    }
  }

  private addTotals({ total }: Batch): void {
    const { summed, hasGpu } = this.rank;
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
      if (api === Api.kernel && !isCommunicationKernel(kind.name)) summed.computeNs += durationNs;
      else if (api === Api.mpi || api === (hasGpu ? Api.kernel : Api.rccl)) summed.communicationNs += durationNs;
    }
    this.newEdges.length = 0;
  }
}

/** Where the calls of one thread and API end. */
function endOfRun({ length, api, thread }: Columns<'call'>, from: number): number {
  const ownApi = api[from];
  const ownThread = thread[from];
  let row = from + 1;
  while (row < length && api[row] === ownApi && thread[row] === ownThread) row++;
  return row;
}

const newThread = (): HostThread => new HostThread();
