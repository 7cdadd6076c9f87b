// Functions, kernels, calls, call sites, ranges and counters, each with its spread over the ranks.

import {
  formatBytes,
  formatChange,
  formatCount,
  formatDuration,
  formatPercent,
} from '../../../aggregator/base/units.ts';
import { functionName } from '../../../aggregator/model/names.ts';
import type { Finding, Spread } from '../../../aggregator/model/summary.ts';
import type { Listed } from '../../../aggregator/write/html/report-data.ts';
import { formatValue, functionPlace, siteLine } from '../../../aggregator/write/wording.ts';
import type { Focus, Job } from '../job.ts';
import { Range } from '../parts/marks.tsx';
import { Facts, type Section } from '../parts/page.tsx';
import { type Column, figure, name, oneRank, placed, Table, text } from '../parts/table.tsx';

type Call = Job['calls']['rows'][number];
type FunctionRow = Job['functions']['rows'][number];

const summed = 'Counts and totals are summed over the ranks.';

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
    functions(job, focus),
    section('Kernels', job.kernels, timed('Kernel', job.kernels)),
    section('Calls', job.calls, timed('Call', job.calls)),
    section('Call sites', job.sites, [
      placed('Site', (row) => ({ name: row.function, place: siteLine(row), path: row.file ?? row.address })),
      name('Call', (row) => row.name),
      job.sites.rows.some(({ path }) => path.length > 1) && name('Through', ({ path }) => wayOf(path)),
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
          (row) => row.max_rank_mean,
          (_, { min_rank_mean: least, mean, max_rank_mean: most }) => (
            <Range {...{ least, mean, most }} text={`${formatValue(least)} – ${formatValue(most)}`} />
          ),
        ),
    ]),
    instructions && {
      ...instructions,
      body: [<Facts key="sampling" facts={Object.entries(job.pc_sampling ?? {})} />, instructions.body],
    },
    section('Thread traces', job.attFiles, [oneRank('Rank', (row) => row.rank), text('File', (row) => row.file)]),
  ];
}

/** The functions between a site and its call. */
function wayOf(path: Job['sites']['rows'][number]['path']): string {
  return path
    .slice(1)
    .flatMap((frame) => (frame.function ? functionName(frame.function) : []))
    .join(' > ');
}

/** Those that the finding in focus names come first. */
function functions({ functions: { rows, of }, ranks }: Job, focus: Focus): Section | null {
  const isNamed = ({ name }: FunctionRow): boolean => focus.functions?.includes(name) ?? false;
  const time = (title: string, key: `${'self' | 'total' | 'blocked' | 'in_calls'}_ns`) =>
    rows.some((row) => row[key] > 0) && figure<FunctionRow>(title, (row) => row[key], formatDuration);
  const columns: (Column<FunctionRow> | false)[] = [
    placed('Function', (row) => ({ name: row.name, place: functionPlace(row), path: row.file ?? row.module })),
    time('Self', 'self_ns'),
    time('Blocked', 'blocked_ns'),
    time('Total', 'total_ns'),
    time('In calls', 'in_calls_ns'),
    ...(ranks.length > 1 ? spreadColumns(focus) : []),
  ];
  const table = section('Functions', { rows, of }, columns, isNamed);
  const lead =
    'From samples of the stacks, summed over threads and ranks. Blocked is part of Self. Total has all that a function calls, MPI and RCCL too.';
  const shows = 'The functions that it names are marked, and come first.';
  const bearsOn = ({ functions: named }: Finding): boolean => rows.some(({ name }) => named?.includes(name));
  return table && { ...table, lead, shows, bearsOn };
}

function section<Row>(
  title: string,
  listed: Listed<Row>,
  columns: (Column<Row> | false)[],
  isMarked?: (row: Row) => boolean,
): Section | null {
  if (listed.of === 0) return null;
  const body = <Table label={title} {...listed} columns={columns} isMarked={isMarked} searchable />;
  const lead = columns.some((column) => column && column.title === 'Total') ? summed : undefined;
  return { id: title.toLowerCase().replace(' ', '-'), tab: title, title, lead, body };
}

function spreadColumns(focus: Focus): Column<{ spread: Spread }>[] {
  return [
    figure(
      'Total by rank',
      ({ spread }) => spread.max_ns,
      (_, { spread: { min_ns, mean_ns, max_ns } }) => (
        <Range
          least={min_ns}
          mean={mean_ns}
          most={max_ns}
          text={`${formatDuration(min_ns)} – ${formatDuration(max_ns)}`}
        />
      ),
    ),
    figure('Most over mean', ({ spread }) => spread.max_ns - spread.mean_ns, formatChange),
    oneRank('Most on', ({ spread }) => spread.max_rank, new Set(focus.ranks)),
  ];
}
