// Hardware counters by kernel. A dispatch's value is the sum over its dimensions, or for a ratio their mean.

import { entry } from '../base/numbers.ts';
import type { Batch } from '../model/batch.ts';
import type { ProcessInfo } from '../model/process-info.ts';
import type { Summary } from '../model/summary.ts';

export interface CounterTotal {
  name: string;
  kernel: string;
  summable: boolean;
  dispatches: number;
  sum: number;
  min: number;
  max: number;
  ranks: number;
  minRankMean: number;
  maxRankMean: number;
}

export type CounterTotals = Map<string, CounterTotal>;

/** One rank's. */
export class CounterCollector {
  private readonly totals: CounterTotals = new Map();
  private readonly open = new Map<CounterTotal, { sum: number; values: number }>();
  private dispatch = Number.NaN;

  add({ counter, texts }: Batch, info: ProcessInfo): void {
    for (let row = 0; row < counter.length; row++) {
      if (counter.dispatch[row] !== this.dispatch) this.endDispatch();
      this.dispatch = counter.dispatch[row];
      const [name, kernel] = [texts[counter.name[row]], texts[counter.kernel[row]]];
      const total = entry(this.totals, `${name}\0${kernel}`, () => {
        const summable = info.counters?.find((one) => one.name === name)?.summable ?? true;
        const range = { min: Number.POSITIVE_INFINITY, max: Number.NEGATIVE_INFINITY };
        return { name, kernel, summable, dispatches: 0, sum: 0, ...range, ranks: 1, minRankMean: 0, maxRankMean: 0 };
      });
      const open = entry(this.open, total, () => ({ sum: 0, values: 0 }));
      open.sum += counter.value[row];
      open.values++;
    }
  }

  endDispatch(): void {
    for (const [total, { sum, values }] of this.open) {
      const value = total.summable ? sum : sum / values;
      if (!Number.isFinite(value)) continue;
      total.dispatches++;
      total.sum += value;
      total.min = Math.min(total.min, value);
      total.max = Math.max(total.max, value);
      total.minRankMean = total.maxRankMean = total.sum / total.dispatches;
    }
    this.open.clear();
  }

  finish(): CounterTotals {
    return new Map([...this.totals].filter(([, { dispatches }]) => dispatches > 0));
  }
}

export function addCounterTotals(into: CounterTotals, more: CounterTotals): void {
  for (const [key, added] of more) {
    const total = entry(into, key, () => added);
    if (total === added) continue;
    total.dispatches += added.dispatches;
    total.sum += added.sum;
    total.ranks += added.ranks;
    total.min = Math.min(total.min, added.min);
    total.max = Math.max(total.max, added.max);
    total.minRankMean = Math.min(total.minRankMean, added.minRankMean);
    total.maxRankMean = Math.max(total.maxRankMean, added.maxRankMean);
  }
}

export function summariseCounters(totals: CounterTotals): Summary['counters'] {
  return [...totals.values()]
    .map(({ name, kernel, dispatches, summable, sum, min, max, ranks, minRankMean, maxRankMean }) => ({
      name,
      kernel,
      dispatches,
      total: summable ? sum : null,
      mean: sum / dispatches,
      min,
      max,
      ranks,
      min_rank_mean: minRankMean,
      max_rank_mean: maxRankMean,
    }))
    .sort((a, b) => (a.name === b.name ? (b.total ?? b.mean) - (a.total ?? a.mean) : a.name < b.name ? -1 : 1));
}
