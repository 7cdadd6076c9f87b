import type { Database } from 'node-sqlite3-wasm';
import { InputError } from '../../base/errors.ts';

/** SQLite is an optional package, loaded only for rocpd. */
export async function openDatabase(path: string, options: { readOnly: boolean }): Promise<Database> {
  const sqlite = await import('node-sqlite3-wasm').catch(() => {
    throw new InputError(
      'rocpd needs the package node-sqlite3-wasm: install rocprof-hpc with its optional dependencies',
    );
  });
  return new sqlite.default.Database(path, options);
}
