// What one process's events add up to, by the number of their activity.

import { grown, release } from '../base/pool.ts';
import type { Columns } from '../model/batch.ts';
import type { Kind } from './activities.ts';

export interface Activity extends Kind {
  count: number;
  totalNs: number;
  minNs: number;
  maxNs: number;
  /** The sum of the durations' squared distances from their mean. */
  deviations: number;
  bytes: number;
  /** Its own work. Calls: the time since the call before. Ranges and kernels: their time outside communication. */
  workNs: number;
  /** Ranges of a rank with a GPU: the part of their time in which a kernel computed. */
  usefulNs?: number;
  workItems: number;
  /** Calls: the site of the call that most of that work follows. */
  afterSite: string;
}

/** Offsets among an activity's sums. */
export enum Sum {
  count = 0,
  total = 1,
  min = 2,
  max = 3,
  /** Squares count from the first duration, which keeps them small enough to be precise. */
  pivot = 4,
  squares = 5,
  bytes = 6,
  work = 7,
  workItems = 8,
  afterLead = 9,
  /** The activity before most of the work, and above, by how much it leads. */
  after = 10,
  fields = 11,
}

export class ActivitySums {
  values: Float64Array = grown();

  /** Numbers start in order. */
  start(number: number): void {
    const at = number * Sum.fields;
    if (at + Sum.fields > this.values.length) this.values = grown(this.values);
    this.values.fill(0, at, at + Sum.fields);
    this.values[at + Sum.min] = Number.POSITIVE_INFINITY;
  }

  /** Leaves each row's time inside its calls in `durationsNs`. Returns whether any row folds several. */
  addCalls(call: Columns<'call'>, numbers: Int32Array, durationsNs: Float64Array): boolean {
    const { length, start, end, bytes, repeats, idle, shortest, longest } = call;
    const { values } = this;
    let anyFolded = false;
    for (let row = 0; row < length; row++) {
      durationsNs[row] = end[row] - start[row];
      if (repeats[row] === 0) addOne(values, numbers[row] * Sum.fields, end[row] - start[row], bytes[row]);
      else anyFolded = true;
    }
    for (let row = 0; anyFolded && row < length; row++) {
      if (repeats[row] === 0) continue;
      durationsNs[row] -= idle[row];
      this.addMany(numbers[row], repeats[row] + 1, durationsNs[row], shortest[row], longest[row], 0, bytes[row]);
    }
    return anyFolded;
  }

  add(number: number, durationNs: number, bytes: number): void {
    addOne(this.values, number * Sum.fields, durationNs, bytes);
  }

  addTo(number: number, sum: Sum, amount: number): void {
    this.values[number * Sum.fields + sum] += amount;
  }

  meanBytesOf(number: number): number {
    return this.values[number * Sum.fields + Sum.bytes] / this.values[number * Sum.fields + Sum.count];
  }

  addMany(
    number: number,
    count: number,
    totalNs: number,
    minNs: number,
    maxNs: number,
    deviations: number,
    bytes: number,
  ): void {
    if (count <= 0) return;
    const { values } = this;
    const at = number * Sum.fields;
    const meanNs = totalNs / count;
    if (values[at + Sum.count] === 0) values[at + Sum.pivot] = Math.round(meanNs);
    values[at + Sum.count] += count;
    values[at + Sum.total] += totalNs;
    values[at + Sum.squares] += deviations + count * (meanNs - values[at + Sum.pivot]) ** 2;
    values[at + Sum.min] = Math.min(values[at + Sum.min], minNs);
    values[at + Sum.max] = Math.max(values[at + Sum.max], maxNs);
    values[at + Sum.bytes] += bytes;
  }

  finish(kinds: Kind[]): Activity[] {
    const { values } = this;
    const activities = kinds.map(({ api, name, site, recordedSite }, number) => {
      const at = number * Sum.fields;
      const count = values[at + Sum.count];
      const totalNs = values[at + Sum.total];
      const offCentre = count === 0 ? 0 : count * (totalNs / count - values[at + Sum.pivot]) ** 2;
      return {
        api,
        name,
        site,
        recordedSite,
        count,
        totalNs,
        minNs: values[at + Sum.min],
        maxNs: values[at + Sum.max],
        deviations: Math.max(0, values[at + Sum.squares] - offCentre),
        bytes: values[at + Sum.bytes],
        workNs: values[at + Sum.work],
        workItems: values[at + Sum.workItems],
        afterSite: values[at + Sum.afterLead] > 0 ? kinds[values[at + Sum.after]].site : '',
      };
    });
    release(values);
    return activities;
  }
}

function addOne(values: Float64Array, at: number, durationNs: number, bytes: number): void {
  if (values[at + Sum.count]++ === 0) values[at + Sum.pivot] = durationNs;
  const offNs = durationNs - values[at + Sum.pivot];
  values[at + Sum.total] += durationNs;
  values[at + Sum.squares] += offNs * offNs;
  if (durationNs < values[at + Sum.min]) values[at + Sum.min] = durationNs;
  if (durationNs > values[at + Sum.max]) values[at + Sum.max] = durationNs;
  values[at + Sum.bytes] += bytes;
}
