// The terminal summary's tables, which share the lines that the verdict leaves.

import type { FindingKind } from '../../../tables/findings.ts';
import { sum } from '../../base/numbers.ts';
import { formatBytes, formatCount, formatDuration, formatPercent } from '../../base/units.ts';
import { judgedRanks } from '../../model/judged-time.ts';
import { baseName, functionName, gpuModels } from '../../model/names.ts';
import { formatRankList } from '../../model/rank-list.ts';
import { shortNames } from '../../model/short-names.ts';
import type { Finding, Summary } from '../../model/summary.ts';
import { timeShares } from '../../model/time-shares.ts';
import {
  clockQuality,
  formatSpeed,
  formatValue,
  functionPlace,
  measuredDuration,
  notMeasured,
  siteName,
} from '../wording.ts';
import { type Column, table } from './text.ts';

interface Section {
  rows: number;
  /** The most rows worth showing. */
  most: number;
  lines(shown: number, width: number): string[];
}

type MakeSection = (summary: Summary, verdict?: Finding) => Section;

/** With its titles and the gap before it. */
export const leastTableLines = 3;

const usualOrder: MakeSection[] = [counters, instructions, kernels, functions, calls, sites, collectives, nodes];

/** The tables that bear on a verdict of that kind. */
const leadingTables: Partial<Record<FindingKind, MakeSection[]>> = {
  mismatch: [collectives, sites],
  latency: [sites, collectives],
  slow_network: [sites, nodes],
  slow_link: [nodes, sites],
  cpu_starved: [nodes],
};

/** Each table's lines, titles first. Those that bear on the verdict come first, and keep more of their rows. */
export function summaryTables(summary: Summary, width: number, room: number): string[][] {
  const verdict = summary.findings.find(({ text }) => summary.verdict.includes(text));
  const ofVerdict = (verdict && leadingTables[verdict.kind]) ?? (verdict?.functions?.length ? [functions] : []);
  const leading: MakeSection[] = [states, ...ofVerdict];
  const sections = [...new Set([...leading, ...usualOrder])]
    .map((make) => ({ ...make(summary, verdict), weight: leading.includes(make) ? 2 : 1 }))
    .filter(({ rows }) => rows > 0)
    .slice(0, Math.max(0, Math.floor(room / leastTableLines)));
  const shown = sections.map(({ rows, most }) => Math.min(rows, most));
  for (let excess = shown.reduce((sum, rows) => sum + rows + 2, 0) - room; excess > 0; excess--) {
    const fullness = sections.map(({ most, weight }, index) => (shown[index] > 1 ? shown[index] / most / weight : 0));
    if (Math.max(...fullness) > 0) shown[fullness.lastIndexOf(Math.max(...fullness))]--;
  }
  return sections.map((section, index) => section.lines(shown[index], width));
}

/** Where not all rows fit, the first of `preferred` are shown. */
function section<Row>(rows: Row[], most: number, [first, ...others]: Column<Row>[], preferred = rows): Section {
  const lines = (shown: number, width: number): string[] => {
    const title = shown < rows.length ? `${first.title} (${shown} of ${formatCount(rows.length)})` : first.title;
    const chosen = new Set(preferred.slice(0, shown));
    return table(
      [{ ...first, title }, ...others],
      rows.filter((row) => chosen.has(row)),
      width,
    );
  };
  return { rows: rows.length, most, lines };
}

/** Where the ranks of a job that did not end well were last. Those at fault are always shown, then the commonest and the rarest. */
function states({ states: rows }: Summary, verdict?: Finding): Section {
  const blamed = new Set(verdict?.ranks);
  const atFault = rows.filter(({ ranks }) => ranks.some((rank) => blamed.has(rank)));
  const columns: Column<(typeof rows)[number]>[] = [
    { title: 'Ranks', text: true, cell: ({ ranks }) => formatRankList(ranks, 3) },
    { title: 'where', text: true, cell: ({ state }) => state },
  ];
  return section(rows, 6, columns, [...new Set([...atFault.slice(0, 3), ...rows.slice(0, 1), ...rows.toReversed()])]);
}

/** Those with a hundredth of the time outside calls or more. One that the verdict names is always shown. */
function functions(summary: Summary, verdict?: Finding): Section {
  type Row = Summary['functions'][number];
  const allNs = sum(summary.functions.map(({ self_ns }) => self_ns));
  const rows = summary.functions.filter(({ self_ns }) => self_ns > 0 && self_ns >= 0.01 * allNs);
  const blocked: Column<Row>[] = rows.some(({ blocked_ns }) => blocked_ns >= 0.01 * allNs)
    ? [{ title: 'blocked', cell: ({ blocked_ns, self_ns }) => formatPercent(blocked_ns / self_ns) }]
    : [];
  const columns: Column<Row>[] = [
    { title: 'Functions', text: true, keepsEnd: true, cell: ({ name }) => functionName(name) },
    { title: 'where', text: true, cell: functionPlace },
    { title: 'self', cell: ({ self_ns }) => formatDuration(self_ns) },
    ...blocked,
    { title: 'total', cell: ({ total_ns }) => formatDuration(total_ns) },
    { title: 'self mean', cell: ({ self_spread }) => measuredDuration(self_spread?.mean_ns ?? null) },
    { title: 'max', cell: ({ self_spread }) => measuredDuration(self_spread?.max_ns ?? null) },
    { title: 'on rank', cell: ({ self_spread }) => String(self_spread?.max_rank) },
  ];
  const named = rows.filter(({ name }) => verdict?.functions?.includes(name));
  return section(rows, 8, columns, [...new Set([...named, ...rows])]);
}

function kernels(summary: Summary): Section {
  const rows = summary.calls.filter(({ domain }) => domain === 'kernel');
  return section(rows, 6, totalColumns('Kernels', rows.slice(0, 6)));
}

/** Ranges and a framework's operators hold other calls, and would crowd them out: only the longest two keep their place. */
function calls(summary: Summary): Section {
  const rows = summary.calls.filter(({ domain }) => domain !== 'kernel');
  const crowding = new Set(rows.filter(({ domain }) => domain === 'marker' || domain === 'framework').slice(2));
  const preferred = [...rows.filter((call) => !crowding.has(call)), ...crowding];
  return section(rows, 8, totalColumns('Calls', preferred.slice(0, 8)), preferred);
}

/** Names are shortened so that those of `mostShown` differ. */
function totalColumns(title: string, mostShown: Summary['calls']): Column<Summary['calls'][number]>[] {
  const short = shortNames(
    mostShown.map(({ name }) => name),
    56,
  );
  return [
    { title, text: true, keepsEnd: true, cell: ({ name }) => short.get(name) ?? name },
    { title: 'count', cell: ({ count }) => formatCount(count) },
    { title: 'total', cell: ({ total_ns }) => formatDuration(total_ns) },
    { title: 'rank min', cell: ({ spread }) => formatDuration(spread.min_ns) },
    { title: 'mean', cell: ({ spread }) => formatDuration(spread.mean_ns) },
    { title: 'max', cell: ({ spread }) => formatDuration(spread.max_ns) },
    { title: 'on rank', cell: ({ spread }) => String(spread.max_rank) },
  ];
}

function sites(summary: Summary): Section {
  return section(summary.sites, 5, [
    { title: 'Call sites', text: true, cell: siteName },
    { title: 'call', text: true, cell: ({ name }) => name },
    { title: 'count', cell: ({ count }) => formatCount(count) },
    { title: 'total', cell: ({ total_ns }) => formatDuration(total_ns) },
    { title: 'waiting', cell: ({ wait_ns }) => measuredDuration(wait_ns) },
  ]);
}

function collectives(summary: Summary): Section {
  type Row = Summary['collectives'][number];
  const unmatched: Column<Row>[] = summary.collectives.some((row) => row.unmatched > 0)
    ? [{ title: 'unmatched', cell: (row) => formatCount(row.unmatched) }]
    : [];
  return section(summary.collectives, 4, [
    { title: 'Collectives', text: true, cell: ({ library, op }) => `${library} ${op}` },
    { title: 'on', text: true, cell: ({ communicator }) => communicator },
    { title: 'count', cell: ({ count }) => formatCount(count) },
    ...unmatched,
    { title: 'bytes', cell: ({ bytes }) => formatBytes(bytes) },
    { title: 'wait/rank', cell: ({ wait_ns, ranks }) => measuredDuration(wait_ns && wait_ns / (ranks.length || 1)) },
    { title: 'speed', cell: (row) => formatSpeed(row.bytes / row.count, row.latency_ns, row.busbw_gbps) },
    { title: 'often last', cell: ({ last }) => (last[0] ? `rank ${last[0].rank}` : notMeasured) },
  ]);
}

/** Those whose ranks caused the most waiting come first. */
function nodes(summary: Summary): Section {
  const rows = new Map(summary.nodes.map((node) => [node.host, { ...node, wall: 0, waited: 0, caused: 0 }]));
  const shares = timeShares(summary);
  for (const [index, rank] of judgedRanks(summary).entries()) {
    const row = rows.get(rank.host);
    if (!row) continue;
    row.wall += rank.wall_ns;
    row.waited += shares[index].waiting;
    row.caused += rank.caused_wait_ns ?? 0;
  }
  const ifMeasured = (figure: string): string => (summary.waiting ? figure : notMeasured);
  const sorted = [...rows.values()].sort((a, b) => b.caused - a.caused);
  return section(sorted, 4, [
    { title: 'Nodes', text: true, cell: ({ host }) => host },
    { title: 'ranks', text: true, cell: ({ ranks }) => formatRankList(ranks, 3) },
    { title: 'hardware', text: true, cell: ({ agents, cpu_model }) => gpuModels(agents) || cpu_model || notMeasured },
    { title: 'clock', text: true, cell: ({ clock }) => clockQuality(clock) },
    { title: 'waiting', cell: ({ waited, wall }) => ifMeasured(formatPercent(waited / (wall || 1))) },
    { title: 'made others wait', cell: ({ caused }) => ifMeasured(formatDuration(caused)) },
  ]);
}

function kernelColumn(rows: { kernel: string }[], longest: number): Column<{ kernel: string }> {
  const short = shortNames(
    rows.map(({ kernel }) => kernel),
    longest,
  );
  return { title: 'kernel', text: true, keepsEnd: true, cell: ({ kernel }) => short.get(kernel) ?? kernel };
}

/** Each counter's first kernel comes before any counter's second. */
function counters({ counters: rows }: Summary): Section {
  const firsts = new Set(new Map(rows.toReversed().map((row) => [row.name, row])).values());
  const columns: Column<(typeof rows)[number]>[] = [
    { title: 'Counters', text: true, cell: ({ name }) => name },
    kernelColumn(rows, 40),
    { title: 'dispatches', cell: ({ dispatches }) => formatCount(dispatches) },
    { title: 'total', cell: ({ total }) => (total === null ? notMeasured : formatValue(total)) },
    { title: 'mean', cell: ({ mean }) => formatValue(mean) },
  ];
  return section(
    rows,
    6,
    columns,
    rows.toSorted((a, b) => Number(firsts.has(b)) - Number(firsts.has(a))),
  );
}

function instructions({ instructions: rows }: Summary): Section {
  return section(
    rows.toSorted((a, b) => b.samples - a.samples),
    6,
    [
      { title: 'Instructions', text: true, cell: ({ instruction }) => instruction },
      kernelColumn(rows, 30),
      { title: 'source', text: true, cell: ({ source }) => baseName(source) },
      { title: 'samples', cell: ({ samples }) => formatCount(samples) },
    ],
  );
}
