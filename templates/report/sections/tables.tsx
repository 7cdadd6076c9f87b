// Kernels, calls, call sites, ranges and counters, each with its spread over the ranks.

import { formatBytes, formatCount, formatDuration, formatPercent } from '../../../aggregator/base/units.ts';
import type { Spread } from '../../../aggregator/model/summary.ts';
import type { Listed } from '../../../aggregator/write/html/report-data.ts';
import { formatValue, siteLine } from '../../../aggregator/write/wording.ts';
import type { Focus, Job } from '../job.ts';
import { Name, Range } from '../parts/marks.tsx';
import { Facts, type Section } from '../parts/page.tsx';
import { type Column, figure, name, Table, text } from '../parts/table.tsx';

type Call = Job['calls']['rows'][number];

export function tables(job: Job, focus: Focus): (Section | null)[] {
  const isParallel = job.ranks.length > 1;
  const spread = isParallel ? spreadColumns(focus) : [];
  const timed = (title: string, { rows }: Listed<Call>, more: (Column<Call> | false)[] = []) => [
    name<Call>(title, (row) => row.name),
    figure<Call>('Count', (row) => row.count),
    figure<Call>('Total', (row) => row.total_ns, formatDuration),
    figure<Call>('Mean', (row) => row.total_ns / (row.count || 1), formatDuration),
    figure<Call>('Longest', (row) => row.max_ns, formatDuration),
    rows.some((row) => row.bytes > 0) && figure<Call>('Bytes', (row) => row.bytes || null, formatBytes),
    ...more,
    ...spread,
  ];
  const efficiencies = new Map(job.efficiency?.ranges.map((range) => [range.name, range]));
  const efficiency = (title: string, key: 'parallel' | 'load_balance') =>
    efficiencies.size > 0 && figure<Call>(title, (row) => efficiencies.get(row.name)?.[key] ?? null, formatPercent);
  const instructions = section('Instructions', job.instructions, [
    name('Kernel', (row) => row.kernel),
    name('Instruction', (row) => row.instruction),
    name('Source', (row) => row.source),
    figure('Samples', (row) => row.samples),
  ]);
  return [
    section('Kernels', job.kernels, timed('Kernel', job.kernels)),
    section('Calls', job.calls, timed('Call', job.calls)),
    section('Call sites', job.sites, [
      {
        title: 'Site',
        kind: 'text',
        value: (row) => `${row.function ?? ''} ${siteLine(row)}`,
        cell: (row) => (
          <>
            {row.function && <Name name={row.function} />}
            <div class={row.function ? 'small' : undefined} title={row.file ?? row.address}>
              {siteLine(row)}
            </div>
          </>
        ),
      },
      name('Call', (row) => row.name),
      figure('Count', (row) => row.count),
      figure('Total', (row) => row.total_ns, formatDuration),
      figure('Waiting', (row) => row.wait_ns, formatDuration),
      ...spread,
    ]),
    section(
      'Ranges',
      job.ranges,
      timed('Range', job.ranges, [efficiency('Efficiency', 'parallel'), efficiency('Balance', 'load_balance')]),
    ),
    section('Counters', job.counters, [
      name('Counter', (row) => row.name),
      name('Kernel', (row) => row.kernel),
      figure('Dispatches', (row) => row.dispatches),
      figure(
        'Total',
        (row) => row.total,
        (total) => (total >= 1000 ? formatCount(total) : formatValue(total)),
      ),
      figure('Mean', (row) => row.mean, formatValue),
      figure('Least', (row) => row.min, formatValue),
      figure('Most', (row) => row.max, formatValue),
      isParallel &&
        figure(
          'Mean by rank',
          (row) => row.max_rank_mean - row.min_rank_mean,
          (_, { min_rank_mean: least, mean, max_rank_mean: most }) => (
            <Range {...{ least, mean, most }} text={`${formatValue(least)} – ${formatValue(most)}`} />
          ),
        ),
    ]),
    instructions && {
      ...instructions,
      body: [<Facts key="sampling" facts={Object.entries(job.pc_sampling ?? {})} />, instructions.body],
    },
    section('Thread traces', job.attFiles, [text('Rank', (row) => `${row.rank}`), text('File', (row) => row.file)]),
  ];
}

function section<Row>(title: string, listed: Listed<Row>, columns: (Column<Row> | false)[]): Section | null {
  if (listed.of === 0) return null;
  const body = <Table label={title} {...listed} columns={columns} searchable />;
  return { id: title.toLowerCase().replace(' ', '-'), tab: title, title, body };
}

/** The spread sorts by how far the slowest rank is above the mean: the time that balance would save. */
function spreadColumns(focus: Focus): Column<{ spread: Spread }>[] {
  const marked = new Set(focus.ranks);
  return [
    figure(
      'Total by rank',
      ({ spread }) => spread.max_ns - spread.mean_ns,
      (_, { spread: { min_ns, mean_ns, max_ns } }) => (
        <Range
          least={min_ns}
          mean={mean_ns}
          most={max_ns}
          text={`${formatDuration(min_ns)} – ${formatDuration(max_ns)}`}
        />
      ),
    ),
    figure(
      'Most on',
      ({ spread }) => spread.max_rank,
      (rank) => <span class={marked.has(rank) ? 'blamed' : undefined}>rank {rank}</span>,
    ),
  ];
}
