// rocprofv3's CSV files for each rank, and the same tables for the whole job with a column for the rank.

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { isOn } from '../../../tables/switches.ts';
import type { Merge } from '../../model/merge.ts';
import { csvLine, TextFile } from '../rocprofv3/output.ts';
import { ranksOf } from '../rocprofv3/records.ts';
import { forEachDurationTable, writeStatisticsCsv } from '../rocprofv3/statistics.ts';
import { Tables, visitTables } from '../rocprofv3/tables.ts';

export default async function writeCsv(merge: Merge, parent: string): Promise<void> {
  const folder = join(parent, 'csv');
  mkdirSync(folder, { recursive: true });
  const tablesOf = (prefix: string, leading: string[]): Tables<TextFile> =>
    new Tables((table, columns) => {
      const file = new TextFile(join(folder, `${prefix}_${table}.csv`));
      file.write(csvLine([...leading, ...columns]));
      return file;
    });
  const job = tablesOf('job', ['Rank']);
  for (const { rank, prefix, processes } of ranksOf(merge)) {
    const own = tablesOf(prefix, []);
    visitTables(merge, processes, (table, row) => {
      const line = csvLine(Object.values(row));
      own.of(table, row).write(line);
      job.of(table, row).write(`${rank},${line}`);
    });
    for (const file of own.files.values()) file.flush();
  }
  for (const file of job.files.values()) file.flush();
  if (isOn(merge.settings.ROCPROF_STATS)) {
    forEachDurationTable(merge, (prefix, table) => writeStatisticsCsv(join(folder, prefix), table));
  }
}
