// A rank's latest readings of its memory, and the limits that those threaten.
import { Gauge } from '../../tables/records.ts';
import { entry, largest, smallest } from '../base/numbers.ts';
import type { Batch } from '../model/batch.ts';
import { Gauges } from '../model/gauge-series.ts';
import { leastGrowth, type MemoryTrend, memoryTrendOf } from '../profile/memory-trend.ts';

const wanted = new Set<number>([
  Gauge.privateBytes,
  Gauge.residentBytes,
  Gauge.peakResidentBytes,
  Gauge.limitUsedBytes,
]);
const mostReadings = 48;
/** So the readings reach ten minutes back. */
const widestGapNs = 12.5e9;

export class MemoryLog {
  private readonly byGauge = new Map<number, { timesNs: number[]; values: number[] }>();
  private grownBytes = 0;
  private usedBytes = 0;

  /** Readings that it has are passed over. */
  add({ length, time, gauge, value }: Batch['sample']): void {
    for (let row = 0; row < length; row++) {
      if (!wanted.has(gauge[row])) continue;
      const { timesNs, values } = entry(this.byGauge, gauge[row], () => ({ timesNs: [], values: [] }));
      if (time[row] <= timesNs[timesNs.length - 1]) continue;
      values.push(value[row]);
      if (timesNs.push(time[row]) <= mostReadings) continue;
      const gapsNs = timesNs.slice(2).map((ns, at) => ns - timesNs[at]);
      const leastNs = smallest(gapsNs);
      const dropped = leastNs > 1.5 * widestGapNs ? 0 : 1 + gapsNs.indexOf(leastNs);
      for (const list of [timesNs, values]) list.splice(dropped, 1);
    }
    const own = this.valuesOf(Gauge.privateBytes, Gauge.residentBytes);
    this.grownBytes = own.length > 0 ? own[own.length - 1] - own[own.length >> 2] : 0;
    this.usedBytes = largest(this.valuesOf(Gauge.limitUsedBytes));
  }

  get peakBytes(): number {
    return largest(this.valuesOf(Gauge.peakResidentBytes, Gauge.residentBytes, Gauge.privateBytes));
  }

  /** A cheap test, which most ranks fail, of whether `trend` is worth working out. */
  mayFill(limitBytes: number): boolean {
    return this.grownBytes >= leastGrowth.bytes || this.usedBytes >= 0.85 * limitBytes;
  }

  /** With `shiftNs` added to its times. */
  trend(shiftNs: number): MemoryTrend | null {
    const gauges = new Gauges(2 * mostReadings);
    for (const [gauge, { timesNs, values }] of this.byGauge) {
      const [{ length }, time] = [values, Float64Array.from(timesNs, (ns) => ns + shiftNs)];
      const filled = (value: number) => new Float64Array(length).fill(value);
      gauges.add({ length, time, gauge: filled(gauge), agent: filled(-1), value: Float64Array.from(values) });
    }
    return memoryTrendOf(gauges, { startNs: Number.NEGATIVE_INFINITY, endNs: Number.POSITIVE_INFINITY });
  }

  /** Of the first of these that has any. */
  private valuesOf(...gauges: number[]): number[] {
    return gauges.map((gauge) => this.byGauge.get(gauge)).find(Boolean)?.values ?? [];
  }
}
