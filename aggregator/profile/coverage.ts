// The time that a set of intervals covers, each moment counted once, in bounded memory.
import { grown, release } from '../base/pool.ts';

export interface TimeBins {
  bins: number;
  binNs: number;
}

/** Adds an interval's length to the bins that it lies in. The first and the last bin have no outer edge. */
export function addToBins(
  target: Float64Array,
  at: number,
  { bins, binNs }: TimeBins,
  startNs: number,
  endNs: number,
): void {
  let bin = Math.max(0, Math.min(bins - 1, Math.floor(startNs / binNs)));
  let from = startNs;
  for (; bin < bins - 1 && (bin + 1) * binNs < endNs; bin++) {
    target[at + bin] += (bin + 1) * binNs - from;
    from = (bin + 1) * binNs;
  }
  target[at + bin] += endNs - from;
}

const mostHeld = 1 << 18;
/** What is forgotten leaves a running total so many times in each bin. */
const trailPointsPerBin = 128;

/**
 * Intervals may come in any order, as long as each comes before a hundred thousand later ones have: the oldest are
 * summed and forgotten, and what arrives after that counts only from there on.
 */
export class Coverage {
  private starts = grown();
  private ends = grown();
  private held = 0;
  private disjoint = true;
  private summedUntilNs = Number.NEGATIVE_INFINITY;
  private readonly sums: Float64Array;
  /** Times and the covered time before them, pair after pair. */
  private readonly trail: number[] = [];

  constructor(private readonly timeBins: TimeBins) {
    this.sums = new Float64Array(timeBins.bins);
  }

  add(startNs: number, endNs: number): void {
    if (this.held === this.starts.length) this.makeRoom();
    const from = Math.max(startNs, this.summedUntilNs);
    if (endNs <= from) return;
    if (this.held > 0 && from < this.ends[this.held - 1]) this.disjoint = false;
    this.starts[this.held] = from;
    this.ends[this.held++] = endNs;
  }

  /** The same for rows `from` to `to`, of which each gives its end and its length. */
  addRows(endsNs: Float64Array, lengthsNs: Float64Array, from: number, to: number): void {
    for (let row = from; row < to; ) {
      if (this.held === this.starts.length) this.makeRoom();
      const { starts, ends, summedUntilNs } = this;
      let { held } = this;
      let lastEndNs = held > 0 ? ends[held - 1] : summedUntilNs;
      for (const stop = Math.min(to, row + starts.length - held); row < stop; row++) {
        const endNs = endsNs[row];
        let startNs = endNs - lengthsNs[row];
        if (startNs < lastEndNs) {
          startNs = Math.max(startNs, summedUntilNs);
          this.disjoint = false;
        }
        if (endNs <= startNs) continue;
        starts[held] = startNs;
        ends[held++] = lastEndNs = endNs;
      }
      this.held = held;
    }
  }

  /** The covered time before each of these times, which rise. It is exact for the intervals that are still held. */
  coveredUntil(timesNs: number[]): Float64Array {
    this.unite();
    const { starts, ends, held, trail } = this;
    const covered = new Float64Array(timesNs.length);
    let beforeNs = trail.at(-1) ?? 0;
    for (let at = 0, index = 0, point = 0; at < timesNs.length; at++) {
      const ns = timesNs[at];
      while (point < trail.length && trail[point] <= ns) point += 2;
      if (point < trail.length) {
        const part = (ns - trail[point - 2]) / (trail[point] - trail[point - 2]);
        covered[at] = point === 0 ? 0 : trail[point - 1] + part * (trail[point + 1] - trail[point - 1]);
        continue;
      }
      for (; index < held && ends[index] <= ns; index++) beforeNs += ends[index] - starts[index];
      covered[at] = beforeNs + (index < held ? Math.max(0, ns - starts[index]) : 0);
    }
    return covered;
  }

  /** The covered time in each bin. Nothing may be added after it. */
  finish(): Float64Array {
    this.unite();
    this.sumOldest(this.held);
    release(this.starts);
    release(this.ends);
    return this.sums;
  }

  private makeRoom(): void {
    if (this.held < mostHeld) {
      this.starts = grown(this.starts);
      this.ends = grown(this.ends);
    } else {
      this.unite();
      const oldest = Math.max(0, this.held - mostHeld / 2);
      this.leaveTrail(oldest);
      this.sumOldest(oldest);
    }
  }

  private leaveTrail(count: number): void {
    const { starts, ends, trail } = this;
    const apartNs = this.timeBins.binNs / trailPointsPerBin;
    let coveredNs = trail.at(-1) ?? 0;
    let nextNs = Number.NEGATIVE_INFINITY;
    for (let index = 0; index < count; index++) {
      const lengthNs = ends[index] - starts[index];
      if (ends[index] > nextNs || index === count - 1) {
        if (index > 0) trail.push(ends[index - 1], coveredNs);
        trail.push(starts[index], coveredNs, ends[index], coveredNs + lengthNs);
        nextNs = ends[index] + apartNs;
      }
      coveredNs += lengthNs;
    }
  }

  // Sorting starts and ends apart changes the intervals, but not what they cover.
  private unite(): void {
    if (this.disjoint || this.held === 0) return;
    const [starts, ends] = [this.starts.subarray(0, this.held).sort(), this.ends.subarray(0, this.held).sort()];
    let last = 0;
    for (let index = 1; index < starts.length; index++) {
      if (starts[index] > ends[last]) starts[++last] = starts[index];
      ends[last] = ends[index];
    }
    this.held = last + 1;
    this.disjoint = true;
  }

  private sumOldest(count: number): void {
    if (count === 0) return;
    const { starts, ends, sums, timeBins } = this;
    for (let index = 0; index < count; index++) {
      const bin = Math.max(0, Math.min(timeBins.bins - 1, Math.floor(starts[index] / timeBins.binNs)));
      const binEndNs = (bin + 1) * timeBins.binNs;
      let withinNs = 0;
      for (; index < count && ends[index] <= binEndNs; index++) withinNs += ends[index] - starts[index];
      sums[bin] += withinNs;
      if (index < count) addToBins(sums, 0, timeBins, starts[index], ends[index]);
    }
    this.summedUntilNs = ends[count - 1];
    starts.copyWithin(0, count, this.held);
    ends.copyWithin(0, count, this.held);
    this.held -= count;
  }
}
