// CPU, memory, I/O, network and GPU gauges over time, each as a line for the mean in a band from the least to the most.
import './closer.css';
import { useMemo } from 'preact/hooks';
import type uPlot from 'uplot';
import { formatCount, formatDuration } from '../../../aggregator/base/units.ts';
import type { GaugeData } from '../../../aggregator/write/html/closer/data.ts';
import { blame, seriesColours } from '../colours.ts';
import type { Focus, Job } from '../job.ts';
import type { Section } from '../parts/page.tsx';
import { axis, type Chart, Plot } from '../parts/plot.tsx';
import { shading } from './shading.ts';

const band = 'rgba(56, 116, 222, 0.2)';

export function gauges(job: Job, focus: Focus): Section | null {
  if (job.closer.gauges.length === 0) return null;
  const dots =
    focus.ranks.length > 0 ? 'A red dot shows where one of its ranks stands out with the most or the least. ' : '';
  return {
    ...{ id: 'gauges', tab: 'Resources', title: 'Resources over time' },
    lead: 'The line is the mean of all ranks, GPUs or NICs, and the band goes from the least to the most. What stays near 0 is left out.',
    shows: dots + (focus.window ? 'Its moment is shaded.' : '') || 'The charts are of the whole job.',
    body: (
      <div class="gauges">
        {job.closer.gauges.map((gauge) => (
          <Gauge key={gauge.title} gauge={gauge} jobNs={job.job.wall_ns} focus={focus} />
        ))}
      </div>
    ),
  };
}

function Gauge({ gauge, jobNs, focus }: { gauge: GaugeData; jobNs: number; focus: Focus }) {
  const chart = useMemo(() => chartOf(gauge, jobNs, focus), [gauge, focus]);
  return (
    <div>
      <h3>{gauge.title}</h3>
      <Plot label={`${gauge.title} over time`} chart={chart} quiet />
    </div>
  );
}

const formatValue = (value: number): string => (value >= 1000 ? formatCount(value) : `${Number(value.toPrecision(3))}`);

function chartOf({ mean, least, most, leastRank, mostRank, of }: GaugeData, jobNs: number, focus: Focus): Chart {
  const timesNs = mean.map((_, bin) => ((bin + 0.5) * jobNs) / mean.length);
  const blamed = new Set(focus.ranks);
  const topValue = Math.max(...most.map((value) => value ?? 0));
  const standsOut = (value: number, usual: number): boolean => Math.abs(value - usual) > 0.03 * topValue;
  const edge = (label: string, values: GaugeData['most'], ranks: number[]): uPlot.Series => ({
    ...{ label, width: 0, stroke: band },
    points: {
      ...{ show: true, size: 5, stroke: blame, fill: blame },
      filter: () =>
        [...ranks.keys()].filter((bin) => blamed.has(ranks[bin]) && standsOut(values[bin] ?? 0, mean[bin] ?? 0)),
    },
    value: (_, value, __, bin) =>
      value === null || bin === null
        ? ''
        : `${formatValue(value)} (${of === 'NIC' ? 'node of ' : ''}rank ${ranks[bin]})`,
  });
  return {
    data: [timesNs, mean, most, least],
    options: {
      height: 150,
      padding: [8, 20, 0, 0],
      cursor: { y: false, drag: { x: false }, sync: { key: 'gauges' } },
      scales: { x: { time: false, range: [0, jobNs] }, y: { range: (_, __, top) => [0, 1.05 * top || 1] } },
      axes: [
        axis('', (ns) => (ns ? formatDuration(ns) : '0'), { size: 28, space: 70 }),
        axis('', formatValue, { size: 56, space: 30 }),
      ],
      series: [
        { label: 'at', value: (_, ns) => (ns === null ? '' : formatDuration(ns)) },
        {
          ...{ label: 'mean', stroke: seriesColours[0], width: 2, points: { show: false } },
          value: (_, value) => (value === null ? '' : formatValue(value)),
        },
        edge('most', most, mostRank),
        edge('least', least, leastRank),
      ],
      bands: [{ series: [2, 3], fill: band }],
      hooks: shading(focus.window && [focus.window.start_ns, focus.window.end_ns]),
    },
  };
}
