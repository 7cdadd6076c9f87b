// rocprofv3's statistics, by its formulas and in its layouts, for each rank and over the job.

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isOn } from '../../../tables/switches.ts';
import type { Merge } from '../../model/merge.ts';
import { type Durations, DurationTable, longestFirst } from './durations.ts';
import { Figure, fixed, scientific } from './figures.ts';
import { csvLine } from './output.ts';
import { ranksOf } from './records.ts';
import { summaryWriter } from './summary-tables.ts';

const columns = ['Name', 'Calls', 'TotalDurationNs', 'AverageNs', 'Percentage', 'MinNs', 'MaxNs', 'StdDev'];

/**
 * Does what --stats and the --summary options ask, which may be nothing. Files go to `stats/` in the folder. Returns
 * the job's tables if they are to be printed.
 */
export function writeStatistics(
  merge: Merge,
  folder: string,
): { stream: 'stdout' | 'stderr'; text: string } | undefined {
  const { settings } = merge;
  const summaryOf = summaryWriter(settings);
  const wantsCsv = isOn(settings.ROCPROF_STATS);
  if (!summaryOf && !wantsCsv) return undefined;
  const output = settings.ROCPROF_STATS_SUMMARY_OUTPUT || 'stderr';
  const stream = (['stdout', 'stderr'] as const).find((name) => name === output.toLowerCase());
  const fileName = stream ? 'summary' : output.replace(/\.txt$/, '').replaceAll('/', '_');
  mkdirSync(join(folder, 'stats'), { recursive: true });
  let text = '';
  forEachDurationTable(merge, (prefix, table) => {
    if (wantsCsv) writeStatisticsCsv(join(folder, 'stats', prefix), table);
    if (!summaryOf) return;
    text = summaryOf(table);
    writeFileSync(join(folder, 'stats', `${prefix}_${fileName}.txt`), text);
  });
  return stream && summaryOf && { stream, text };
}

/** Each rank's, and last the job's. */
export function forEachDurationTable(merge: Merge, visit: (prefix: string, table: DurationTable) => void): void {
  const job = new DurationTable();
  for (const { prefix, processes } of ranksOf(merge)) {
    const table = new DurationTable().read(
      merge,
      processes.flatMap(({ traces }) => traces),
    );
    visit(prefix, table);
    job.absorb(table);
  }
  visit('job', job);
}

export function writeStatisticsCsv(prefix: string, { domains }: DurationTable): void {
  const write = (name: string, rows: Iterable<[string, Durations]>): void => {
    writeFileSync(`${prefix}_${name}_stats.csv`, csvOf(longestFirst(rows)));
  };
  for (const { stem, byName } of domains) write(stem.replace('_dispatch', ''), byName);
  write(
    'domain',
    domains.map(({ name, total }) => [name, total]),
  );
}

function csvOf(rows: [string, Durations][]): string {
  const all = rows.reduce((total, [, { sum }]) => total + sum, 0);
  const figure = (value: number): Figure => new Figure(value > 0.01 ? fixed(value, 6) : scientific(value, 8));
  const lines = rows.map(([name, { count, sum, mean, min, max, variance }]) => {
    const percent = all ? (100 * sum) / all : 0;
    const share = percent >= 1 ? fixed(percent, 2) : percent > 0.01 ? fixed(percent, 4) : scientific(percent, 3);
    return csvLine([name, count, sum, figure(mean), new Figure(share), min, max, figure(Math.sqrt(variance))]);
  });
  return csvLine(columns) + lines.join('');
}
