// The gauges over time, in the units of the timeline's counters.
import { gaugeTable } from '../../../../tables/gauges.ts';
import { Gauge } from '../../../../tables/records.ts';
import type { BandBin } from '../../../model/gauge-bands.ts';
import type { Merge } from '../../../model/merge.ts';
import type { GaugeData } from './data.ts';

const shown: Record<GaugeData['of'], number[]> = {
  rank: [Gauge.cpuNs, Gauge.runQueueNs, Gauge.residentBytes, Gauge.limitUsedBytes, Gauge.readBytes, Gauge.writtenBytes],
  NIC: [Gauge.nicSentBytes, Gauge.nicReceivedBytes, Gauge.nicErrors, Gauge.nicWaitTicks],
  GPU: [Gauge.gpuClockMhz, Gauge.gpuPowerMilliwatts, Gauge.gpuMillidegrees],
};

/** In the chart's unit. */
const nearZero = 0.01;

/** A gauge that stays near 0, or has one value for the whole job, makes no chart. */
export function gaugeData({ gaugeBands }: Merge): GaugeData[] {
  return Object.entries(shown).flatMap(([of, gauges]) =>
    gauges.flatMap((gauge) => {
      const [bins = [], track] = [gaugeBands.get(gauge), gaugeTable[gauge]?.track];
      if (
        !track ||
        bins.filter(({ count }) => count > 0).length < 2 ||
        bins.every(({ most }) => track.factor * most < nearZero)
      )
        return [];
      const series = (value: (bin: BandBin) => number) =>
        bins.map((bin) => (bin.count > 0 ? Number((track.factor * value(bin)).toPrecision(4)) : null));
      return {
        title: of === 'rank' ? track.name : `${of} ${track.name}`,
        of: of as GaugeData['of'],
        mean: series(({ sum, count }) => sum / count),
        least: series(({ least }) => least),
        most: series(({ most }) => most),
        leastRank: bins.map(({ leastRank }) => leastRank),
        mostRank: bins.map(({ mostRank }) => mostRank),
      };
    }),
  );
}
