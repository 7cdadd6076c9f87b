// A rocpd database for each process, as rocprofv3 writes them, all on the job's clock.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../base/errors.ts';
import type { Merge } from '../../model/merge.ts';
import { ranksOf } from '../rocprofv3/records.ts';
import { writeDatabase } from '../rocprofv3/rocpd-database.ts';

export default async function writeRocpd(merge: Merge, parent: string): Promise<void> {
  const folder = join(parent, 'rocpd');
  mkdirSync(folder, { recursive: true });
  for (const { prefix, processes } of ranksOf(merge)) {
    for (const [index, process] of processes.entries()) {
      const child = index === 0 ? '' : `_pid-${process.info.pid}`;
      await writeDatabase(merge, process, join(folder, `${prefix}${child}_results.db`)).catch(refuse);
    }
  }
}

function refuse(error: Error): never {
  if (error.name !== 'SQLite3Error') throw error;
  throw new InputError(`cannot write the rocpd databases (${error.message}): name a folder with room with -d`);
}
