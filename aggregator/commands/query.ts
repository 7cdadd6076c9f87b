// `rocprof-hpc query`: SQL over a merged job.
import { pipeline } from 'node:stream/promises';
import type { DuckDBConnection } from '@duckdb/node-api';
import { UsageError } from '../base/errors.ts';
import type { MergeOptions } from '../model/merge.ts';
import { fillTables, isOutOfRoom, withDatabase } from '../write/sql/database.ts';
import { resultWriters } from '../write/sql/results.ts';
import { sqlTables } from '../write/sql/tables.ts';
import { tellPassedOver } from '../write/terminal/passed-over.ts';
import { progressOn } from '../write/terminal/progress.ts';
import { withMerge } from './merge.ts';

export type ResultFormat = keyof typeof resultWriters;

export async function query(
  paths: string[],
  sql: string,
  format: ResultFormat,
  options: MergeOptions = {},
): Promise<void> {
  await withDatabase(null, (empty) => check(empty, sql));
  const progress = progressOn();
  // Filling a table reads the whole job, so only those that the SQL mentions are filled.
  const mentioned = Object.keys(sqlTables).filter((name) => new RegExp(`\\b${name}\\b`, 'i').test(sql));
  await withMerge(paths, { onProgress: progress.update, ...options }, (merge) =>
    withDatabase(merge.scratch, async (connection) => {
      progress.update('filling the tables', 0, 1);
      await fillTables(connection, merge, mentioned);
      const result = await connection.run(sql).catch(refuse);
      progress.clear();
      tellPassedOver(merge.summary);
      await pipeline(resultWriters[format](result), process.stdout, { end: false }).catch(unlessReaderLeft);
    }),
  ).finally(progress.clear);
}

/** Finds mistakes in the first statement before the merge, which can take minutes, and runs nothing. */
async function check(connection: DuckDBConnection, sql: string): Promise<void> {
  if (/^[\s;]*$/.test(sql)) throw new UsageError('the SQL is empty: try "SELECT * FROM ranks"');
  const statements = await connection.extractStatements(sql).catch(refuse);
  await statements.prepare(0).catch(refuse);
}

function refuse(error: Error): never {
  if (isOutOfRoom(error)) throw error;
  const [cause] = error.message.replace(/^Failed to extract statements: /, '').split(/\n+LINE \d+:/);
  if (/^Catalog Error: Table/.test(cause)) {
    throw new UsageError(`wrong SQL: ${cause.split('\n')[0]} The tables are ${Object.keys(sqlTables).join(', ')}`);
  }
  throw new UsageError(`wrong SQL: ${cause.replace(/\s+/g, ' ')}`);
}

/** As with `| head`. */
function unlessReaderLeft(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') throw error;
}
