// A DuckDB database with `query`'s tables. DuckDB is large and optional, so it is loaded here and only when used.
//
// Its bindings take doubles by the thousand and other types one by one. So each table is stored as doubles, with texts
// numbered, and is offered as a view that has the right types.

import { join } from 'node:path';
import type { DuckDBConnection, DuckDBDoubleVector } from '@duckdb/node-api';
import { InputError, UserError } from '../../base/errors.ts';
import { entry } from '../../base/numbers.ts';
import type { SqlTable, Value } from './table.ts';

type Tables<Source> = Record<string, SqlTable<Source>>;

const chunkRows = 2048;
/** Past this many they are forgotten, and stored again under new ids if they recur. */
const mostKnownTexts = 1 << 15;

/** Opens a database whose tables are empty. With a `scratch` folder it can outgrow memory. */
export async function withDatabase<Result>(
  tables: Tables<never>,
  scratch: string | null,
  use: (connection: DuckDBConnection) => Promise<Result>,
): Promise<Result> {
  try {
    return await open(tables, scratch, use);
  } catch (error) {
    if (!isOutOfRoom(error as Error)) throw error;
    throw new InputError(`cannot hold the job's tables (${causeOf(error as Error)}); set TMPDIR to a folder with room`);
  }
}

/** The system's own words, where DuckDB has wrapped them in paths and JSON. */
export function causeOf({ message }: Error): string {
  return /No space left on device|Disk quota exceeded|File too large/.exec(message)?.[0] ?? message.split('\n')[0];
}

/** DuckDB's errors have no code. It says this of its own files and memory, and not of those that the SQL names. */
export function isOutOfRoom(error: Error): boolean {
  return !(error instanceof UserError) && /job\.duckdb|Out of Memory Error/.test(error.message);
}

async function open<Result>(
  tables: Tables<never>,
  scratch: string | null,
  use: (connection: DuckDBConnection) => Promise<Result>,
): Promise<Result> {
  const { DuckDBInstance } = await duckdb();
  const instance = await DuckDBInstance.create(scratch ? join(scratch, 'job.duckdb') : ':memory:', {
    autoinstall_known_extensions: 'false',
  });
  const connection = await instance.connect();
  try {
    await connection.run('CREATE SCHEMA stored; CREATE TABLE stored.texts (id INTEGER, text VARCHAR)');
    for (const [name, table] of Object.entries(tables)) await connection.run(definition(name, table));
    return await use(connection);
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

export async function fillTables<Source>(
  connection: DuckDBConnection,
  tables: Tables<Source>,
  source: Source,
): Promise<void> {
  const appender = await connection.createAppender('texts', 'stored');
  const known = new Map<string, number>();
  let count = 0;
  const idOf = (text: string): number => {
    if (known.size === mostKnownTexts) known.clear();
    return entry(known, text, () => {
      appender.appendInteger(count);
      appender.appendVarchar(text);
      appender.endRow();
      return count++;
    });
  };
  for (const named of Object.entries(tables)) await fillTable(connection, named, source, idOf);
  appender.closeSync();
}

async function fillTable<Source>(
  connection: DuckDBConnection,
  [name, table]: [string, SqlTable<Source>],
  source: Source,
  idOf: (text: string) => number,
) {
  const { DOUBLE, DuckDBDataChunk } = await duckdb();
  const types = Object.keys(table.columns).map(() => DOUBLE);
  const appender = await connection.createAppender(name, 'stored');
  const chunk = DuckDBDataChunk.create(types, chunkRows);
  const vectors = types.map((_, column) => chunk.getColumnVector(column) as DuckDBDoubleVector);
  let rows = 0;
  const append = (): void => {
    for (const vector of vectors) vector.flush();
    chunk.rowCount = rows;
    appender.appendDataChunk(chunk);
    rows = 0;
  };
  const holdsNan = Object.values(table.columns).map((type) => type === 'DOUBLE' || type === 'BOOLEAN');
  const asDouble = (value: Value, column: number): number | null => {
    if (value === null || value === undefined) return holdsNan[column] ? null : Number.NaN;
    return typeof value === 'string' ? idOf(value) : Number(value);
  };
  await table.fill(source, (row) => {
    for (let column = 0; column < row.length; column++) vectors[column].setItem(rows, asDouble(row[column], column));
    if (++rows === chunkRows) append();
  });
  if (rows > 0) append();
  appender.closeSync();
}

/** NaN and Infinity, which stand for what is not known, become NULL in columns of integers and texts. */
function definition(name: string, { columns }: SqlTable<never>): string {
  const all = Object.entries(columns);
  const selected = all.map(([column, type]) => {
    if (type === 'VARCHAR') return `"${column}_".text AS "${column}"`;
    return `TRY_CAST(rows."${column}" AS ${type}) AS "${column}"`;
  });
  const joins = all
    .filter(([, type]) => type === 'VARCHAR')
    .map(
      ([column]) => `LEFT JOIN stored.texts "${column}_" ON "${column}_".id = TRY_CAST(rows."${column}" AS INTEGER)`,
    );
  return `CREATE TABLE stored.${name} (${all.map(([column]) => `"${column}" DOUBLE`)});
    CREATE VIEW ${name} AS SELECT ${selected} FROM stored.${name} rows ${joins.join(' ')}`;
}

async function duckdb(): Promise<typeof import('@duckdb/node-api')> {
  try {
    return await import('@duckdb/node-api');
  } catch (error) {
    const [cause] = (error as Error).message.split('\n');
    throw new InputError(
      `query and parquet need the package @duckdb/node-api: install it beside rocprof-hpc (${cause})`,
    );
  }
}
