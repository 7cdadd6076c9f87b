// The terminal summary's tables, which share the lines that the verdict leaves.

import { sum } from '../../base/numbers.ts';
import { formatBytes, formatCount, formatDuration, formatPercent } from '../../base/units.ts';
import { judgedRanks } from '../../model/judged-time.ts';
import { baseName, functionName, gpuModels, shortName } from '../../model/names.ts';
import { formatRankList } from '../../model/rank-list.ts';
import type { Summary } from '../../model/summary.ts';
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

/** Each table's lines, titles first. A table takes at least three lines of `room`, with the gap before it. */
export function summaryTables(summary: Summary, width: number, room: number): string[][] {
  const sections = [functions, calls, sites, collectives, nodes, counters, instructions]
    .map((make) => make(summary))
    .filter(({ rows }) => rows > 0)
    .slice(0, Math.floor(room / 3));
  const shown = sections.map(({ rows, most }) => Math.min(rows, most));
  for (let excess = shown.reduce((sum, rows) => sum + rows + 2, 0) - room; excess > 0; excess--) {
    const fullness = shown.map((rows, index) => (rows > 1 ? rows / sections[index].most : 0));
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

/** Those with a hundredth of the time outside calls or more. */
function functions(summary: Summary): Section {
  type Row = Summary['functions'][number];
  const allNs = sum(summary.functions.map(({ self_ns }) => self_ns));
  const rows = summary.functions.filter(({ self_ns }) => self_ns > 0 && self_ns >= 0.01 * allNs);
  const blocked: Column<Row>[] = rows.some(({ blocked_ns }) => blocked_ns >= 0.01 * allNs)
    ? [{ title: 'blocked', cell: ({ blocked_ns, self_ns }) => formatPercent(blocked_ns / self_ns) }]
    : [];
  return section(rows, 8, [
    { title: 'Functions', text: true, keepsEnd: true, cell: ({ name }) => functionName(name) },
    { title: 'where', text: true, cell: functionPlace },
    { title: 'self', cell: ({ self_ns }) => formatDuration(self_ns) },
    ...blocked,
    { title: 'total', cell: ({ total_ns }) => formatDuration(total_ns) },
    { title: 'self mean', cell: ({ self_spread }) => measuredDuration(self_spread?.mean_ns ?? null) },
    { title: 'max', cell: ({ self_spread }) => measuredDuration(self_spread?.max_ns ?? null) },
    { title: 'on rank', cell: ({ self_spread }) => String(self_spread?.max_rank) },
  ]);
}

/** Ranges and a framework's operators hold other calls, and would crowd them out: only the longest two keep their place. */
function calls(summary: Summary): Section {
  const crowding = new Set(
    summary.calls.filter(({ domain }) => domain === 'marker' || domain === 'framework').slice(2),
  );
  const columns: Column<Summary['calls'][number]>[] = [
    { title: 'Calls', text: true, cell: ({ name }) => shortName(name, 56) },
    { title: 'count', cell: ({ count }) => formatCount(count) },
    { title: 'total', cell: ({ total_ns }) => formatDuration(total_ns) },
    { title: 'rank min', cell: ({ spread }) => formatDuration(spread.min_ns) },
    { title: 'mean', cell: ({ spread }) => formatDuration(spread.mean_ns) },
    { title: 'max', cell: ({ spread }) => formatDuration(spread.max_ns) },
    { title: 'on rank', cell: ({ spread }) => String(spread.max_rank) },
  ];
  return section(summary.calls, 8, columns, [...summary.calls.filter((call) => !crowding.has(call)), ...crowding]);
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
    { title: 'caused sum', cell: ({ caused }) => ifMeasured(formatDuration(caused)) },
  ]);
}

/** Each counter's first kernel comes before any counter's second. */
function counters({ counters: rows }: Summary): Section {
  const firsts = new Set(new Map(rows.toReversed().map((row) => [row.name, row])).values());
  const columns: Column<(typeof rows)[number]>[] = [
    { title: 'Counters', text: true, cell: ({ name }) => name },
    { title: 'kernel', text: true, cell: ({ kernel }) => shortName(kernel, 40) },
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
      { title: 'kernel', text: true, cell: ({ kernel }) => shortName(kernel, 30) },
      { title: 'source', text: true, cell: ({ source }) => baseName(source) },
      { title: 'samples', cell: ({ samples }) => formatCount(samples) },
    ],
  );
}
