// What a table of `query` is.
import type { Merge } from '../../model/merge.ts';

export type SqlType = 'INTEGER' | 'BIGINT' | 'DOUBLE' | 'BOOLEAN' | 'VARCHAR';
export type Value = number | string | boolean | null | undefined;

export interface SqlTable<Source = Merge> {
  columns: Record<string, SqlType>;
  /** The rank by which Parquet files are divided. A table without one is a single file. */
  rank?: string;
  fill(source: Source, add: (row: Value[]) => void): void | Promise<void>;
}

export const typed = (type: SqlType, names: string): Record<string, SqlType> =>
  Object.fromEntries(names.split(' ').map((name) => [name, type]));
