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

export function heatMap(job: Job, focus: Focus): Section | null {
  const { rows, bins, ranksPerRow } = job.heatMap;
  if (rows * bins === 0 || !job.waiting) return null;
  const folded = ranksPerRow > 1 ? ` A row is the mean of ${formatCount(ranksPerRow)} ranks.` : '';
  return {
    id: 'heat-map',
    tab: 'Heat map',
    title: 'Ranks over time',
    lead: `A row that keeps computing while the others wait is the one that they wait for.${folded}`,
    body: <HeatMap job={job} focus={focus} />,
  };
}

function HeatMap({ job, focus: { ranks, window } }: { job: Job; focus: Focus }) {
  const { rows, bins, binNs, ranksPerRow } = job.heatMap;
  const [spanNs, spanRanks] = [bins * binNs, rows * ranksPerRow];
  const cells = useMemo(() => cellsOf(job), [job]);
  return (
    <>
      <Legend entries={window ? [...legend, ["the finding's window", blame]] : legend} />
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
  const [transfers, waits] = [bytesOf(map.transfer), bytesOf(map.waiting)];
  const sharesAt = (row: number, bin: number): number[] | null => {
    const [transfer, waiting] = [transfers[row * map.bins + bin], waits[row * map.bins + bin]];
    return transfer === untraced ? null : [Math.max(0, 1 - (transfer + waiting) / 250), transfer / 250, waiting / 250];
  };
  return {
    rows: map.rows,
    columns: map.bins,
    paint(row, bin) {
      const [compute, transfer, waiting] = sharesAt(row, bin) ?? [0, 0, 0];
      return [
        [shareColours.waiting, waiting],
        [shareColours.transfer, transfer],
        [shareColours.compute, compute],
      ];
    },
    describe(row, bin) {
      const [compute, transfer, waiting] = sharesAt(row, bin)?.map(formatPercent) ?? [];
      const what = compute ? `${compute} compute, ${waiting} waiting, ${transfer} other communication` : 'not traced';
      return `${rankGroup(row * map.ranksPerRow, map.ranksPerRow, job.size)} at ${formatDuration(bin * map.binNs)}: ${what}`;
    },
  };
}
