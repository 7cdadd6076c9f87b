// All ranks' gauges over time: for each bin the mean, and the ranks with the least and the most.
import { gaugeTable } from '../../tables/gauges.ts';
import { entry } from '../base/numbers.ts';
import type { GaugeSeries, Gauges } from './gauge-series.ts';

/** Of a level, or of a total's growth in a second. Each GPU and NIC counts by itself. */
export interface BandBin {
  count: number;
  sum: number;
  least: number;
  leastRank: number;
  most: number;
  mostRank: number;
}

/** By `Gauge`. The bins are equal parts of the job's time. */
export type GaugeBands = Map<number, BandBin[]>;

/** Gauges are read about once a second, and the scan keeps no more readings than this. */
const mostBins = 64;

const newBin = (): BandBin => ({ count: 0, sum: 0, least: 0, leastRank: 0, most: 0, mostRank: 0 });

export function addRankGauges(bands: GaugeBands, rank: number, { byAgent }: Gauges, jobNs: number): void {
  const length = Math.max(1, Math.min(mostBins, Math.round(jobNs / 1e9)));
  const binNs = jobNs / length;
  for (const ofAgent of byAgent.values()) {
    ofAgent.forEach((series, gauge) => {
      const row = gaugeTable[gauge];
      if (!series || !row?.track) return;
      const bins = entry(bands, gauge, () => Array.from({ length }, newBin));
      const { startNs, endNs } = series.span;
      for (let bin = 0; bin < length; bin++) {
        const [fromNs, toNs] = [Math.max(startNs, bin * binNs), Math.min(endNs, (bin + 1) * binNs)];
        // A rate over a sliver of the bin is mostly the error of the readings.
        if (toNs - fromNs < (row.isTotal ? binNs / 10 : 0)) continue;
        const value = row.isTotal ? growthIn(series, fromNs, toNs) : series.at(toNs);
        join(bins[bin], { count: 1, sum: value, least: value, leastRank: rank, most: value, mostRank: rank });
      }
    });
  }
}

const growthIn = (series: GaugeSeries, startNs: number, endNs: number): number =>
  (1e9 * series.grownOver({ startNs, endNs })) / (endNs - startNs);

export function addGaugeBands(into: GaugeBands, more: GaugeBands): void {
  for (const [gauge, bins] of more) {
    const sums = entry(into, gauge, () => bins.map(newBin));
    for (const [at, bin] of bins.entries()) if (bin.count > 0) join(sums[at], bin);
  }
}

function join(into: BandBin, more: BandBin): void {
  if (into.count === 0 || more.least < into.least) [into.least, into.leastRank] = [more.least, more.leastRank];
  if (into.count === 0 || more.most > into.most) [into.most, into.mostRank] = [more.most, more.mostRank];
  into.count += more.count;
  into.sum += more.sum;
}
