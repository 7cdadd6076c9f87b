// A comparison on a terminal: the verdicts, the causes, and then the times.

import { formatChange, formatDuration } from '../../base/units.ts';
import type {
  CallChange,
  Cause,
  CollectiveChange,
  Diff,
  FindingChange,
  FunctionChange,
  Origin,
  RunHeading,
  ShareChange,
  SiteChange,
  TimeChange,
} from '../../compare/types.ts';
import { functionName } from '../../model/names.ts';
import { formatRankList } from '../../model/rank-list.ts';
import { shortNames } from '../../model/short-names.ts';
import { shareNames } from '../../model/time-shares.ts';
import { costIn, domainName } from '../diff-wording.ts';
import { siteName, sourceLine } from '../wording.ts';
import { type Column, table, wrap } from './text.ts';

const mostRows = { findings: 6, causes: 20, functions: 10, calls: 15, sites: 8, collectives: 6 };
const sharedShown = 12;

const timeColumns: Column<TimeChange>[] = [
  { title: 'A', cell: ({ a_ns }) => formatDuration(a_ns) },
  { title: 'B', cell: ({ b_ns }) => formatDuration(b_ns) },
  { title: 'change', cell: ({ change_ns }) => formatChange(change_ns) },
];

const runColumns: Column<RunHeading & { name: string }>[] = [
  { title: 'Run', cell: ({ name, path }) => `${name}  ${path}`, text: true },
  { title: 'ranks', cell: ({ ranks }) => String(ranks) },
  { title: 'nodes', cell: ({ nodes }) => String(nodes) },
  { title: 'wall time', cell: ({ wall_ns }) => formatDuration(wall_ns) },
];

const causeColumns: Column<Cause>[] = [
  { title: 'What differs', cell: ({ kind, name }) => `${kind}: ${name}`, text: true },
  { title: 'A', cell: ({ a, b }) => differingPart(a, b), text: true },
  { title: 'B', cell: ({ a, b }) => differingPart(b, a), text: true },
];

/** Long paths often differ only near their ends, which a narrow column would cut off. */
function differingPart(value: string | null, other: string | null): string {
  if (value === null || other === null) return value ?? '-';
  let shared = 0;
  while (shared < value.length && value[shared] === other[shared]) shared++;
  return shared > 2 * sharedShown ? `…${value.slice(shared - sharedShown)}` : value;
}

const findingColumns: Column<FindingChange>[] = [
  { title: 'Findings', cell: ({ kind }) => kind, text: true },
  { title: 'ranks', cell: ({ ranks }) => formatRankList(ranks, 4), text: true },
  { title: 'cost in A', cell: (row) => costIn('a', row) },
  { title: 'cost in B', cell: (row) => costIn('b', row) },
];

/** Of the names that are shown together, no two are shortened alike. */
function nameColumn(title: string, rows: { name: string }[], longest: number): Column<{ name: string }> {
  const shorts = shortNames(
    rows.map(({ name }) => name),
    longest,
  );
  return { title, cell: ({ name }) => shorts.get(name) ?? name, text: true, keepsEnd: true };
}

const originColumns = (diff: Diff): Column<Origin>[] => [
  nameColumn('Where it starts', diff.origins, 60),
  { title: 'kind', cell: ({ domain }) => domainName(domain), text: true },
  { title: 'rank', cell: ({ rank }) => String(rank) },
  { title: 'most in A', cell: (row) => formatDuration(row.a_ns) },
  { title: 'most in B', cell: (row) => formatDuration(row.b_ns) },
];

const shareColumns: Column<ShareChange>[] = [
  { title: 'Time of a mean rank', cell: ({ share }) => shareNames[share], text: true },
  ...timeColumns,
];

const shortCount = (count: number): number =>
  Number(count.toPrecision(count < 100 ? 3 : String(Math.round(count)).length));

const waitColumn: Column<SiteChange | CallChange> = {
  title: 'waiting',
  cell: ({ wait_change_ns }) => (wait_change_ns === null ? '' : formatChange(wait_change_ns)),
};
const countColumn: Column<SiteChange | CallChange> = {
  title: 'calls',
  cell: ({ a_count, b_count }) => [...new Set([a_count, b_count].map(shortCount))].join(' to '),
};

const callColumns = ({ calls }: Diff): Column<CallChange>[] => [
  nameColumn('By call, kernel and range', calls.slice(0, mostRows.calls), 48),
  { title: 'kind', cell: ({ domain }) => domainName(domain) },
  ...timeColumns,
  waitColumn,
  {
    title: 'transfer',
    cell: ({ transfer_change_ns }) => (transfer_change_ns === null ? '' : formatChange(transfer_change_ns)),
  },
  countColumn,
];

const siteColumns: Column<SiteChange>[] = [
  { title: 'By call site', cell: siteName, text: true },
  { title: 'call', cell: ({ name }) => name, text: true },
  ...timeColumns,
  waitColumn,
  countColumn,
];

const functionColumns: Column<FunctionChange>[] = [
  { title: 'Self time by function', cell: ({ name }) => functionName(name), text: true, keepsEnd: true },
  { title: 'where', cell: sourceLine, text: true },
  ...timeColumns,
  { title: 'with callees', cell: ({ total }) => formatChange(total.change_ns) },
];

const collectiveColumns: Column<CollectiveChange>[] = [
  { title: 'By collective', cell: ({ library, op }) => `${library} ${op}`, text: true },
  { title: 'waiting in A', cell: ({ wait }) => formatDuration(wait.a_ns) },
  { title: 'change', cell: ({ wait }) => formatChange(wait.change_ns) },
  { title: 'transfer in A', cell: ({ transfer }) => formatDuration(transfer.a_ns) },
  { title: 'change', cell: ({ transfer }) => formatChange(transfer.change_ns) },
];

export function diffLines(diff: Diff, width: number): string[] {
  const section = <Row>(columns: Column<Row>[], rows: Row[], most = rows.length): string[] => {
    const more = rows.length > most ? [`and ${rows.length - most} more (--json has all)`] : [];
    return rows.length === 0 ? [] : ['', ...table(columns, rows.slice(0, most), width), ...more];
  };
  const runs = [
    { name: 'A', ...diff.a },
    { name: 'B', ...diff.b },
  ];
  return [
    ...[diff.verdict, ...diff.notes].flatMap((text) => wrap(text, width)),
    ...runs.flatMap(({ name, verdict }) => ['', ...wrap(`${name}'s verdict: ${verdict}`, width, 5)]),
    ...section(runColumns, runs),
    ...section(findingColumns, diff.findings, mostRows.findings),
    ...section(originColumns(diff), diff.origins),
    ...(diff.causes.length === 0 ? ['', 'No recorded library, module, variable, node or binding differs.'] : []),
    ...section(causeColumns, diff.causes, mostRows.causes),
    ...section(shareColumns, diff.shares),
    ...section(functionColumns, diff.functions, mostRows.functions),
    ...section(callColumns(diff), diff.calls, mostRows.calls),
    ...section(siteColumns, diff.sites, mostRows.sites),
    ...section(collectiveColumns, diff.collectives, mostRows.collectives),
  ];
}
