import { useMemo } from 'preact/hooks';
import { formatCount, formatDuration, formatPercent } from '../../../aggregator/base/units.ts';
import { blame, css, shareColours } from '../colours.ts';
import { bytesOf, type Focus, type Job, rankGroup } from '../job.ts';
import { type Cells, Grid, ticksTo } from '../parts/grid.tsx';
import { Legend, percent } from '../parts/marks.tsx';
import type { Section } from '../parts/page.tsx';

const untraced = 255;
const mostPointers = 64;
const legend: [string, string][] = [
  ['compute', css(shareColours.compute)],
  ['other communication', css(shareColours.transfer)],
  ['waiting', css(shareColours.waiting)],
];
const idleLegend: [string, string] = ['GPU idle', css(shareColours.idle)];

const hasIdleGpus = ({ heatMap }: Job): boolean =>
  bytesOf(heatMap.idle).some((share) => share > 0 && share !== untraced);

export function heatMap(job: Job, focus: Focus): Section | null {
  const { rows, bins, ranksPerRow } = job.heatMap;
  if (rows * bins === 0 || !(job.waiting || hasIdleGpus(job))) return null;
  const folded = ranksPerRow > 1 ? ` A row is the mean of ${formatCount(ranksPerRow)} ranks.` : '';
  return {
    id: 'heat-map',
    tab: 'Heat map',
    title: 'Ranks over time',
    lead: `A row that does not wait while the others do is the one that they wait for.${folded}`,
    body: <HeatMap job={job} focus={focus} />,
  };
}

function HeatMap({ job, focus: { ranks, window } }: { job: Job; focus: Focus }) {
  const { rows, bins, binNs, ranksPerRow } = job.heatMap;
  const [spanNs, spanRanks] = [bins * binNs, rows * ranksPerRow];
  const cells = useMemo(() => cellsOf(job), [job]);
  const entries = useMemo(() => (hasIdleGpus(job) ? [...legend, idleLegend] : legend), [job]);
  return (
    <>
      <Legend entries={window ? [...entries, ["the finding's window", blame]] : entries} />
      <Grid
        label="Compute, waiting and other communication by rank and time"
        cells={cells}
        height={`${Math.min(420, 36 * rows)}px`}
        across={ticksTo(spanNs, 8, (ns) => (ns ? formatDuration(ns) : '0'))}
        down={ticksTo(spanRanks, 14, (rank) => `rank ${rank}`, 0.5)}
      >
        {ranks.slice(0, mostPointers).map((rank) => (
          <b key={rank} class="pointer" style={{ top: percent((rank + 0.5) / spanRanks) }}>
            ◀ {ranks.length <= 2 && rank}
          </b>
        ))}
        {window && (
          <b
            class="moment"
            title="The moment that the finding points to"
            style={{
              left: percent(window.start_ns / spanNs),
              width: percent((window.end_ns - window.start_ns) / spanNs),
            }}
          />
        )}
      </Grid>
    </>
  );
}

function cellsOf({ heatMap: map, job }: Job): Cells {
  const layers = [map.transfer, map.waiting, map.idle].map(bytesOf);
  const sharesAt = (row: number, bin: number): number[] | null => {
    const [transfer, waiting, idle] = layers.map((layer) => layer[row * map.bins + bin]);
    const compute = Math.max(0, 250 - transfer - waiting - idle);
    return transfer === untraced ? null : [compute, transfer, waiting, idle].map((share) => share / 250);
  };
  return {
    rows: map.rows,
    columns: map.bins,
    paint(row, bin) {
      const [compute, transfer, waiting, idle] = sharesAt(row, bin) ?? [0, 0, 0, 0];
      return [
        [shareColours.waiting, waiting],
        [shareColours.transfer, transfer],
        [shareColours.compute, compute],
        [shareColours.idle, idle],
      ];
    },
    describe(row, bin) {
      const shares = sharesAt(row, bin);
      const [compute, transfer, waiting, idle] = shares?.map(formatPercent) ?? [];
      const onGpu = shares?.[3] ? `, ${idle} GPU idle` : '';
      const what = compute
        ? `${compute} compute, ${waiting} waiting, ${transfer} other communication${onGpu}`
        : 'not traced';
      return `${rankGroup(row * map.ranksPerRow, map.ranksPerRow, job.size)} at ${formatDuration(bin * map.binNs)}: ${what}`;
    },
  };
}
