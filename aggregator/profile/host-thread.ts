// What the calls so far say about the next: how long the host worked before it, and how much of a range that ends now
// was spent communicating.

import { grown, release } from '../base/pool.ts';
import type { Columns } from '../model/batch.ts';
import { Sum } from './activity-sums.ts';

const mostMarks = 1 << 15;

/** The threads that communicate count as one, since they often take turns and one that rests is not working. */
export class HostWork {
  private lastEndNs = Number.NEGATIVE_INFINITY;
  private last = -1;
  private weight = 1;

  /** Ranks compare only over the time for which all of them have detail. */
  constructor(private readonly untilNs: number) {}

  /** The time up to the next call is unknown. What follows stands for `weight` times as much. */
  skipGap(weight: number): void {
    [this.last, this.weight] = [-1, weight];
  }

  /** Credits the activity of each of these rows with the time since the call before. */
  follow({ start, end }: Columns<'call'>, numbers: Int32Array, from: number, to: number, sums: Float64Array): void {
    const { untilNs, weight } = this;
    let { lastEndNs, last } = this;
    for (let row = from; row < to; row++) {
      if (end[row] < lastEndNs || end[row] > untilNs) continue;
      const workNs = (start[row] - lastEndNs) * weight;
      const at = numbers[row] * Sum.fields;
      if (last >= 0 && workNs > 0) {
        sums[at + Sum.work] += workNs;
        // A running vote, in which other activities wear down the leader's lead.
        sums[at + Sum.afterLead] += sums[at + Sum.after] === last ? workNs : -workNs;
        if (sums[at + Sum.afterLead] < 0) {
          sums[at + Sum.afterLead] *= -1;
          sums[at + Sum.after] = last;
        }
      }
      lastEndNs = end[row];
      last = numbers[row];
    }
    this.lastEndNs = lastEndNs;
    this.last = last;
  }
}

export class HostThread {
  private communicationNs = 0;
  /** Start of a communication call, and the sum before it, pair after pair. Old pairs are thinned out. */
  private marks = grown();
  private used = 0;

  get communicates(): boolean {
    return this.used > 0;
  }

  addCommunication(startsNs: Float64Array, durationsNs: Float64Array, from: number, to: number): void {
    for (let row = from; row < to; ) {
      if (this.used === this.marks.length) this.makeRoom();
      const { marks } = this;
      let { used, communicationNs } = this;
      for (; row < to && used < marks.length; row++) {
        marks[used++] = startsNs[row];
        marks[used++] = communicationNs;
        communicationNs += durationsNs[row];
      }
      this.used = used;
      this.communicationNs = communicationNs;
    }
  }

  finish(): void {
    release(this.marks);
  }

  /** When its last call ended, less any time between folded polls. */
  get lastEndNs(): number {
    return this.used > 0 ? this.marks[this.used - 2] + this.communicationNs - this.marks[this.used - 1] : -Infinity;
  }

  /** In the calls that started from then on. */
  communicationSince(ns: number): number {
    return this.communicationNs - this.sumBefore(this.markAt(ns));
  }

  /** With the part so far of a call that is then in progress. */
  communicationUntil(ns: number): number {
    const next = this.markAt(ns);
    return next === 0 ? 0 : Math.min(this.sumBefore(next), this.sumBefore(next - 1) + ns - this.marks[2 * next - 2]);
  }

  private sumBefore(mark: number): number {
    return 2 * mark === this.used ? this.communicationNs : this.marks[2 * mark + 1];
  }

  private markAt(ns: number): number {
    let low = 0;
    let high = this.used / 2;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.marks[2 * middle] < ns) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private makeRoom(): void {
    const { marks, used } = this;
    if (used < 2 * mostMarks) {
      this.marks = grown(marks);
      return;
    }
    // The marks that stay are spread evenly over the old ones' time, so the error is a fixed share of the run.
    const old = used - mostMarks / 2;
    const stepNs = (marks[old] - marks[0]) / (mostMarks / 4);
    let nextStepNs = marks[0] + stepNs;
    let kept = 2;
    for (let at = 2; at < old; at += 2) {
      if (!(marks[at] >= nextStepNs && stepNs > 0)) continue;
      nextStepNs = marks[0] + (Math.floor((marks[at] - marks[0]) / stepNs) + 1) * stepNs;
      marks[kept++] = marks[at];
      marks[kept++] = marks[at + 1];
    }
    marks.copyWithin(kept, old, used);
    this.used = kept + used - old;
  }
}
