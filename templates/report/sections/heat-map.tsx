import { useMemo } from 'preact/hooks';
import { formatCount, formatDuration } from '../../../aggregator/base/units.ts';
import { meanShares, type Share, shares, type TimeShares } from '../../../aggregator/model/time-shares.ts';
import { blame, blend, shareColours } from '../colours.ts';
import { bytesOf, type Focus, type Job, rankGroup } from '../job.ts';
import { type Cells, Grid, mostRuledRows, ticksTo } from '../parts/grid.tsx';
import { describeShares, Legend, percent, shareEntry } from '../parts/marks.tsx';
import type { Section } from '../parts/page.tsx';

const mostPointers = 64;
/** From the bottom of a cell up. */
const stacking: Share[] = ['waiting', ...shares.filter((share) => share !== 'waiting')];

export const heatLegend = ({ heatMap }: Job): [string, string][] =>
  shares.filter((share) => /[^A=]/.test(heatMap.shares[share] ?? '')).map(shareEntry);

export function heatMap(job: Job, focus: Focus): Section | null {
  const { rows, bins, ranksPerRow } = job.heatMap;
  if (rows * bins === 0 || job.time.elapsed_ns === 0) return null;
  const folded = ranksPerRow > 1 ? ` A row is the mean of ${formatCount(ranksPerRow)} ranks.` : '';
  return {
    id: 'heat-map',
    tab: 'Heat map',
    title: 'Ranks over time',
    lead: `A row that does not wait while the others do is the one that they wait for.${folded}`,
    shows: <During job={job} focus={focus} />,
    body: <HeatMap job={job} focus={focus} />,
  };
}

const rowOf = ({ heatMap }: Job, rank: number): number =>
  Math.min(heatMap.rows - 1, Math.floor(rank / heatMap.ranksPerRow));

/** The first and the last bin of some time, or of the job. */
function binsOf({ heatMap: { bins, binNs } }: Job, window: Focus['window'] | null): number[] {
  const ends = window ? [window.start_ns, window.end_ns - 1] : [0, bins * binNs];
  return ends.map((ns) => Math.max(0, Math.min(bins - 1, Math.floor(ns / binNs))));
}

function During({ job, focus }: { job: Job; focus: Focus }) {
  const { rows, ranksPerRow } = job.heatMap;
  const [sharesAt, [first, last]] = [sharesByCell(job), binsOf(job, focus.window)];
  const own = focus.ranks.length > 0 ? new Set(focus.ranks.map((rank) => rowOf(job, rank))) : Array(rows).keys();
  const cells = [...own].flatMap((row) =>
    Array.from({ length: last - first + 1 }, (_, at) => sharesAt(row, first + at)),
  );
  const who = focus.ranks.length === 0 ? 'All ranks' : ranksPerRow > 1 ? 'The marked rows' : 'The marked ranks';
  return `${who}, ${focus.window ? 'around then' : 'over the whole job'}: ${describeCells(cells)}.`;
}

function HeatMap({ job, focus }: { job: Job; focus: Focus }) {
  const { ranks, window } = focus;
  const { rows, bins, binNs, ranksPerRow } = job.heatMap;
  const [spanNs, spanRanks] = [bins * binNs, rows * ranksPerRow];
  const cells = useMemo(() => cellsOf(job), [job]);
  const [first, last] = binsOf(job, window ?? job.steps);
  return (
    <>
      <Legend entries={window ? [...heatLegend(job), ["the finding's moment", blame]] : heatLegend(job)} />
      <Grid
        label="The division of the time, by rank and moment"
        cells={cells}
        height={`${Math.min(420, 36 * rows)}px`}
        across={ticksTo(spanNs, 8, (ns) => (ns ? formatDuration(ns) : '0'))}
        down={ticksTo(spanRanks, 14, (rank) => `rank ${rank}`, 0.5)}
        start={ranks.length > 0 ? [rowOf(job, ranks[0]), (first + last) >> 1] : undefined}
      >
        {ranks.slice(0, mostPointers).map((rank) => (
          <b key={rank} class="pointer marked" style={{ top: percent((rank + 0.5) / spanRanks) }}>
            ◀ {ranks.length <= 2 && rank}
          </b>
        ))}
        {window && (
          <b
            class="moment"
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

function sharesByCell({ heatMap }: Job): (row: number, bin: number) => TimeShares {
  const layers = Object.entries(heatMap.shares).map(([share, cells]) => [share as Share, bytesOf(cells)] as const);
  const none = meanShares([]);
  return (row, bin) => {
    const parts = { ...none };
    for (const [share, cells] of layers) parts[share] = cells[row * heatMap.bins + bin] / 250;
    return parts;
  };
}

const describeCells = (cells: TimeShares[]): string =>
  cells.some((cell) => shares.some((share) => cell[share] > 0))
    ? describeShares(meanShares(cells))
    : 'not in the traces';

export function cellsOf(job: Job): Cells {
  const { rows, bins, binNs, ranksPerRow } = job.heatMap;
  const sharesAt = sharesByCell(job);
  const stacked = stacking.filter((share) => share in job.heatMap.shares);
  // Thin rows blend their colours, and there the losses have to show through.
  const colours = { ...shareColours, compute: blend([[shareColours.compute, rows > mostRuledRows ? 0.4 : 1]]) };
  return {
    rows,
    columns: bins,
    paint(row, bin) {
      const parts = sharesAt(row, bin);
      return stacked.map((share) => [colours[share], parts[share]]);
    },
    describe: (row, bin) =>
      `${rankGroup(row * ranksPerRow, ranksPerRow, job.job.size)} at ${formatDuration(bin * binNs)}: ${describeCells([sharesAt(row, bin)])}`,
  };
}
