// `rocprof-hpc query`: SQL over a merged job, or over many reports.
import { pipeline } from 'node:stream/promises';
import type { DuckDBConnection, DuckDBResult } from '@duckdb/node-api';
import { UsageError } from '../base/errors.ts';
import type { MergeOptions } from '../model/merge.ts';
import { fillTables, isOutOfRoom, withDatabase } from '../write/sql/database.ts';
import { jobTables } from '../write/sql/job-tables.ts';
import { resultWriters } from '../write/sql/results.ts';
import { sqlTables } from '../write/sql/tables.ts';
import { tellPassedOver } from '../write/terminal/passed-over.ts';
import { progressOn } from '../write/terminal/progress.ts';
import { listReports } from './list-reports.ts';
import { withMerge } from './merge.ts';
import { summaryFileAt } from './summary-file.ts';

export type ResultFormat = keyof typeof resultWriters;

export async function query(
  paths: string[],
  sql: string,
  format: ResultFormat,
  options: MergeOptions = {},
): Promise<void> {
  const mentions = (name: string): boolean => new RegExp(`\\b${name}\\b`, 'i').test(sql);
  const print = (result: DuckDBResult): Promise<void> =>
    pipeline(resultWriters[format](result), process.stdout, { end: false }).catch(unlessReaderLeft);
  // A report's folder may also hold exports, which are read as a job.
  const isReport = (path: string): boolean =>
    summaryFileAt(path) === path || (summaryFileAt(path) !== undefined && Object.keys(jobTables).some(mentions));
  if (paths.some(isReport)) {
    return withDatabase(jobTables, null, async (connection) => {
      await check(connection, sql, jobTables);
      await fillTables(connection, jobTables, listReports(paths));
      await print(await connection.run(sql).catch(refusal(jobTables)));
    });
  }
  await withDatabase(sqlTables, null, (empty) => check(empty, sql, sqlTables));
  const progress = progressOn();
  // Filling a table reads the whole job, so only those that the SQL mentions are filled.
  const mentioned = Object.fromEntries(Object.entries(sqlTables).filter(([name]) => mentions(name)));
  await withMerge(paths, { onProgress: progress.update, ...options }, (merge) =>
    withDatabase(sqlTables, merge.scratch, async (connection) => {
      progress.update('filling the tables', 0, 1);
      await fillTables(connection, mentioned, merge);
      const result = await connection.run(sql).catch(refusal(sqlTables));
      progress.clear();
      tellPassedOver(merge.summary);
      await print(result);
    }),
  ).finally(progress.clear);
}

/** Finds mistakes in the first statement before the merge, which can take minutes, and runs nothing. */
async function check(connection: DuckDBConnection, sql: string, tables: object): Promise<void> {
  const refuse = refusal(tables);
  if (/^[\s;]*$/.test(sql)) throw new UsageError('the SQL is empty: try "SELECT * FROM ranks"');
  const statements = await connection.extractStatements(sql).catch(refuse);
  await statements.prepare(0).catch(refuse);
}

const refusal =
  (tables: object) =>
  (error: Error): never => {
    if (isOutOfRoom(error)) throw error;
    const [cause] = error.message.replace(/^Failed to extract statements: /, '').split(/\n+LINE \d+:/);
    if (/^Catalog Error: Table/.test(cause)) {
      const others = tables === jobTables ? 'the others need traces' : "jobs and findings need reports' summary.json";
      throw new UsageError(
        `wrong SQL: ${cause.split('\n')[0]} The tables are ${Object.keys(tables).join(', ')}; ${others}`,
      );
    }
    throw new UsageError(`wrong SQL: ${cause.replace(/\s+/g, ' ')}`);
  };

/** As with `| head`. */
function unlessReaderLeft(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') throw error;
}
