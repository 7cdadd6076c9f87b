// Splits a rank's time into compute, overlapped and exposed communication, copies and idle time. These are unions over
// all its threads, streams and GPUs, so they add up to its wall time.

import { Coverage, type TimeBins } from './coverage.ts';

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

  constructor(timeBins: TimeBins, tracesKernels: boolean) {
    const cover = (): Coverage => new Coverage(timeBins);
    this.communication = cover();
    if (tracesKernels) this.gpu = { compute: cover(), either: cover(), any: cover() };
  }

  addCommunication(startNs: number, endNs: number): void {
    this.communication.add(startNs, endNs);
    this.gpu?.either.add(startNs, endNs);
    this.gpu?.any.add(startNs, endNs);
  }

  addCommunicationRows(endsNs: Float64Array, lengthsNs: Float64Array, from: number, to: number): void {
    this.communication.addRows(endsNs, lengthsNs, from, to);
    this.gpu?.either.addRows(endsNs, lengthsNs, from, to);
    this.gpu?.any.addRows(endsNs, lengthsNs, from, to);
  }

  addCompute(startNs: number, endNs: number): void {
    this.gpu?.compute.add(startNs, endNs);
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
    const { communication, gpu } = this;
    return [communication, ...(gpu ? [gpu.compute, gpu.either, gpu.any] : [])].map((one) => one.coveredUntil(timesNs));
  }

  /** The same for computing kernels alone. Undefined without a GPU. */
  computedUntil(timesNs: number[]): Float64Array | undefined {
    return this.gpu?.compute.coveredUntil(timesNs);
  }

  /** `summed` is the time of events that are only in totals, and so are taken to overlap nothing. */
  finish(
    wallNs: number,
    summed: { communicationNs: number; computeNs: number },
  ): { split: TimeSplit; exposedByBin: Float64Array } {
    const communicationByBin = this.communication.finish();
    const communicationNs = sum(communicationByBin);
    const computeByBin = this.gpu?.compute.finish();
    if (!this.gpu || !computeByBin || sum(computeByBin) + summed.computeNs === 0) {
      const exposedNs = Math.min(wallNs, communicationNs + summed.communicationNs);
      const split = { computeNs: wallNs - exposedNs, overlappedNs: null, exposedNs, copyNs: null, idleNs: null };
      return { split, exposedByBin: communicationByBin };
    }
    const eitherByBin = this.gpu.either.finish();
    const [eitherNs, anyNs] = [sum(eitherByBin), sum(this.gpu.any.finish())];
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
