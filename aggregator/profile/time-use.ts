// Splits a rank's time into compute, overlapped and exposed communication, copies and idle time. These are unions over
// all its threads, streams and GPUs, so they add up to its wall time.

import { Coverage, type TimeBins } from './coverage.ts';
import type { Spread } from './spread.ts';

export interface TimeSplit {
  computeNs: number;
  overlappedNs: number | null;
  exposedNs: number;
  copyNs: number | null;
  idleNs: number | null;
}

const sum = (byBin: Float64Array): number => byBin.reduce((total, ns) => total + ns, 0);

export class TimeUse {
  private readonly communication: Coverage;
  private readonly gpu?: { compute: Coverage; either: Coverage; any: Coverage };
  /** The lengths of what a rank with a GPU was given, however they overlap. */
  readonly sums = { communicationNs: 0, computeNs: 0 };
  private later?: { fromNs: number; series: Spread[] };

  constructor(
    private readonly timeBins: TimeBins,
    tracesKernels: boolean,
  ) {
    const cover = (): Coverage => new Coverage(timeBins);
    this.communication = cover();
    if (tracesKernels) this.gpu = { compute: cover(), either: cover(), any: cover() };
  }

  addCommunication(startNs: number, endNs: number): void {
    this.communication.add(startNs, endNs);
    this.sums.communicationNs += endNs - startNs;
    this.gpu?.either.add(startNs, endNs);
    this.gpu?.any.add(startNs, endNs);
  }

  addCommunicationRows(endsNs: Float64Array, lengthsNs: Float64Array, from: number, to: number): void {
    this.communication.addRows(endsNs, lengthsNs, from, to);
    if (!this.gpu) return;
    this.gpu.either.addRows(endsNs, lengthsNs, from, to);
    this.gpu.any.addRows(endsNs, lengthsNs, from, to);
    for (let row = from; row < to; row++) this.sums.communicationNs += lengthsNs[row];
  }

  addCompute(startNs: number, endNs: number): void {
    this.gpu?.compute.add(startNs, endNs);
    this.sums.computeNs += endNs - startNs;
    this.gpu?.either.add(startNs, endNs);
    this.gpu?.any.add(startNs, endNs);
  }

  addCopy(startNs: number, endNs: number): void {
    this.gpu?.any.add(startNs, endNs);
  }

  /**
   * The time before each of these in communication; and with a GPU, in computing kernels, in either, and in either or
   * copies. To be called before `finish`.
   */
  coveredUntil(timesNs: number[]): Float64Array[] {
    const { later } = this;
    if (!later) return this.inEventsUntil(timesNs);
    return this.inEventsUntil(timesNs.map((ns) => Math.min(ns, later.fromNs))).map((inEvents, one) => {
      const inSums = later.series[one].until(timesNs);
      return inEvents.map((ns, at) => (timesNs[at] > later.fromNs ? Math.max(ns, Math.round(inSums[at])) : ns));
    });
  }

  /** The same, by its single events alone. */
  inEventsUntil(timesNs: number[]): Float64Array[] {
    return this.coverages.map((one) => one.coveredUntil(timesNs));
  }

  /** From that time on, it goes by these series of the whole run instead. */
  follow(fromNs: number, series: Spread[]): void {
    this.later = { fromNs, series };
  }

  private get coverages(): Coverage[] {
    const { communication, gpu } = this;
    return [communication, ...(gpu ? [gpu.compute, gpu.either, gpu.any] : [])];
  }

  private finishByBin(): Float64Array[] {
    const { bins, binNs } = this.timeBins;
    const endsNs = Array.from({ length: bins }, (_, bin) => (bin + 1 < bins ? (bin + 1) * binNs : Number.MAX_VALUE));
    const followed = this.later && this.coveredUntil(endsNs);
    const inEvents = this.coverages.map((one) => one.finish());
    return followed?.map((until) => until.map((ns, bin) => ns - (until[bin - 1] ?? 0))) ?? inEvents;
  }

  /** The same for computing kernels alone. Undefined without a GPU. */
  computedUntil(timesNs: number[]): Float64Array | undefined {
    return this.gpu?.compute.coveredUntil(timesNs);
  }

  /** `inTotals` is the time of events that are only in totals, and so are taken to overlap nothing. */
  finish(
    wallNs: number,
    inTotals: { communicationNs: number; computeNs: number },
  ): { split: TimeSplit; exposedByBin: Float64Array } {
    const summed = this.later ? { communicationNs: 0, computeNs: 0 } : inTotals;
    const [communicationByBin, computeByBin, eitherByBin, anyByBin] = this.finishByBin();
    const communicationNs = sum(communicationByBin);
    if (!this.gpu || sum(computeByBin) + summed.computeNs === 0) {
      const exposedNs = Math.min(wallNs, communicationNs + summed.communicationNs);
      const split = { computeNs: wallNs - exposedNs, overlappedNs: null, exposedNs, copyNs: null, idleNs: null };
      return { split, exposedByBin: communicationByBin };
    }
    const [eitherNs, anyNs] = [sum(eitherByBin), sum(anyByBin)];
    const exposedNs = eitherNs - sum(computeByBin);
    const moreComputeNs = Math.min(summed.computeNs, Math.max(0, wallNs - anyNs));
    const moreExposedNs = Math.min(summed.communicationNs, Math.max(0, wallNs - anyNs - moreComputeNs));
    const split = {
      computeNs: eitherNs - communicationNs + moreComputeNs,
      overlappedNs: communicationNs - exposedNs,
      exposedNs: exposedNs + moreExposedNs,
      copyNs: anyNs - eitherNs,
      idleNs: Math.max(0, wallNs - anyNs - moreComputeNs - moreExposedNs),
    };
    return { split, exposedByBin: eitherByBin.map((either, bin) => either - computeByBin[bin]) };
  }
}
