// Who sent how much to whom, how fast the collectives moved it, and their totals.
import { useMemo } from 'preact/hooks';
import type uPlot from 'uplot';
import { largest } from '../../../aggregator/base/numbers.ts';
import { formatBytes, formatCount, formatDuration } from '../../../aggregator/base/units.ts';
import { counted } from '../../../aggregator/base/words.ts';
import { formatBandwidth, notMeasured } from '../../../aggregator/write/wording.ts';
import { blend, type Colour, css, seriesColours, shareColours } from '../colours.ts';
import { bytesOf, type Focus, type Job, rankGroup } from '../job.ts';
import { type Cells, Grid, ticksTo } from '../parts/grid.tsx';
import type { Section } from '../parts/page.tsx';
import { axis, type Chart, Plot } from '../parts/plot.tsx';
import { figure, oneRank, rankList, Table, text } from '../parts/table.tsx';

type Row = Job['collectives']['rows'][number];

export function communication(job: Job, focus: Focus): Section | null {
  if (job.messages.matched + job.messages.unmatched + job.collectives.of === 0) return null;
  const isMismatch = focus.kind === 'mismatch';
  return {
    id: 'communication',
    tab: 'Communication',
    title: 'Communication',
    shows: isMismatch ? 'The collectives with an unmatched instance are marked.' : 'The figures are of the whole job.',
    body: <Communication job={job} isMarked={(row) => isMismatch && row.unmatched > 0} />,
  };
}

function Communication({ job, isMarked }: { job: Job; isMarked: (row: Row) => boolean }) {
  const bandwidth = useMemo(() => bandwidthChart(job), [job]);
  const { matched, unmatched, bytes } = job.messages;
  return (
    <>
      <div class="columns">
        {matched + unmatched > 0 && (
          <div>
            <h3>Messages, from the row's rank to the column's</h3>
            <p class="small">
              {formatCount(matched)} matched ({formatBytes(bytes)}), {formatCount(unmatched)} unmatched
            </p>
            {matched > 0 && <Matrix job={job} />}
          </div>
        )}
        {bandwidth && (
          <div>
            <h3>Bus bandwidth by size</h3>
            <p class="small">From the collectives' transfer time alone, without the waiting</p>
            <Plot label="Bus bandwidth by message size" chart={bandwidth} />
          </div>
        )}
      </div>
      {job.collectives.of > 0 && (
        <Table<Row>
          label="Collectives"
          {...job.collectives}
          isMarked={isMarked}
          columns={[
            text(
              'Collective',
              ({ library, op, inferred }) => `${library.toUpperCase()} ${op}${inferred ? ' (inferred)' : ''}`,
            ),
            text('Communicator', (row) => row.communicator),
            rankList(),
            figure('Count', (row) => row.count),
            job.collectives.rows.some((row) => row.unmatched > 0) && figure('Unmatched', (row) => row.unmatched),
            figure('Bytes', (row) => row.bytes, formatBytes),
            figure('Waiting a rank', (row) => row.wait_ns && row.wait_ns / (row.members || 1), formatDuration),
            figure('Transfer a rank', (row) => row.transfer_ns, formatDuration),
            figure('Transfer each time', (row) => row.latency_ns, formatDuration),
            figure('Bus bandwidth', (row) => row.busbw_gbps, formatBandwidth),
            {
              ...oneRank<Row>('Often last', ({ last }) => last[0]?.rank ?? null),
              cell: ({ last: [often] }) => (often ? `rank ${often.rank} (${formatCount(often.count)}×)` : notMeasured),
            },
          ]}
        />
      )}
      {job.collectives.of > 0 && (
        <p class="small">
          Waiting and transfer are those of the mean member, over the whole job. Transfer includes small messages.
          {job.ranks.some(({ hidden_ns }) => hidden_ns > 0) &&
            ' They include what kernels hide, which the division of the time counts as useful work.'}
        </p>
      )}
      {job.unlinked_kernels > 0 && (
        <p class="small">{counted(job.unlinked_kernels, 'RCCL kernel')} could be linked to no recorded call.</p>
      )}
    </>
  );
}

const unused: Colour = [140, 140, 140, 0.08];
const faintest = 0.18;
const shade = (share: number): Colour => blend([[shareColours.transfer, faintest + (1 - faintest) * Math.sqrt(share)]]);

function Matrix({ job: { matrix, job } }: { job: Job }) {
  const { side, ranksPerCell } = matrix;
  const [cells, most] = useMemo((): [Cells, number] => {
    const [bytes, counts] = [matrix.bytes, matrix.counts].map((each) => new Float32Array(bytesOf(each).buffer));
    const heaviest = largest(bytes);
    const group = (index: number): string => rankGroup(index * ranksPerCell, ranksPerCell, job.size);
    const cellsOfMatrix: Cells = {
      rows: side,
      columns: side,
      paint: (from, to) => [
        [counts[from * side + to] > 0 ? shade(bytes[from * side + to] / (heaviest || 1)) : unused, 1],
      ],
      describe: (from, to) =>
        `${group(from)} to ${group(to)}: ${formatBytes(bytes[from * side + to])} in ${counted(counts[from * side + to], 'message')}`,
    };
    return [cellsOfMatrix, heaviest];
  }, [matrix]);
  const ticks = ticksTo(side * ranksPerCell, 8, String, 0.5).filter(({ label }) => Number(label) < job.size);
  return (
    <div class="matrix">
      <Grid label="Bytes sent between ranks" cells={cells} across={ticks} down={ticks} />
      <p class="scale small">
        0
        <i
          style={{ background: `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map((at) => css(shade(at)))})` }}
        />
        {formatBytes(most)}
      </p>
    </div>
  );
}

/** A line for each operation, within a node and between nodes apart: the ones that moved the most. */
function bandwidthChart({ collectives }: Job): Chart | null {
  const lines = new Map<string, { bytes: number; sizes: Map<number, { busBytes: number; ns: number }> }>();
  for (const { library, op, nodes, sizes } of collectives.rows) {
    const label = `${library.toUpperCase()} ${op}, ${nodes > 1 ? 'between nodes' : 'within a node'}`;
    for (const { up_to_bytes, bytes, transfer_ns, busbw_gbps } of sizes) {
      if (!busbw_gbps || up_to_bytes <= 0) continue;
      const line = lines.get(label) ?? { bytes: 0, sizes: new Map() };
      const { busBytes, ns } = line.sizes.get(up_to_bytes) ?? { busBytes: 0, ns: 0 };
      line.sizes.set(up_to_bytes, { busBytes: busBytes + busbw_gbps * transfer_ns, ns: ns + transfer_ns });
      lines.set(label, { ...line, bytes: line.bytes + bytes });
    }
  }
  const shown = [...lines].sort(([, a], [, b]) => b.bytes - a.bytes).slice(0, seriesColours.length);
  if (shown.length === 0) return null;
  const sizes = [...new Set(shown.flatMap(([, line]) => [...line.sizes.keys()]))].sort((a, b) => a - b);
  const speeds = shown.map(([, line]) =>
    sizes.map((size) => line.sizes.get(size)).map((at) => (at ? at.busBytes / at.ns : null)),
  );
  const decades: uPlot.Scale = {
    time: false,
    distr: 3,
    range: (_, least, most) => [10 ** Math.floor(Math.log10(least)), 10 ** Math.ceil(Math.log10(most * 1.1))],
  };
  const powers: uPlot.Axis = {
    filter: (_, splits) => splits,
    splits: (_, __, least, most) => {
      const count = Math.round(Math.log10(most / least));
      const step = Math.ceil(count / 6);
      return Array.from({ length: Math.floor(count / step) + 1 }, (___, index) => least * 10 ** (index * step));
    },
  };
  return {
    data: [sizes, ...speeds],
    options: {
      height: 320,
      padding: [10, 26, 0, 0],
      cursor: { y: false, drag: { x: false } },
      scales: { x: decades, y: decades },
      axes: [axis('size', formatBytes, { ...powers, size: 28 }), axis('', formatBandwidth, { ...powers, size: 74 })],
      series: [
        { label: ' ', value: (_, size) => (size === null ? '' : `up to ${formatBytes(size)}`) },
        ...shown.map(([label], index): uPlot.Series => {
          const colour = seriesColours[index];
          const points = { show: true, size: 8, fill: colour };
          return {
            label,
            stroke: colour,
            width: 2,
            spanGaps: true,
            points,
            value: (_, gbps) => (gbps === null ? '' : formatBandwidth(gbps)),
          };
        }),
      ],
    },
  };
}
