// parquet/TABLE/: the tables of `query`, with the large ones divided by rank in Hive's layout.
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../base/errors.ts';
import type { Merge } from '../../model/merge.ts';
import { causeOf, fillTables, isOutOfRoom, withDatabase } from '../sql/database.ts';
import { sqlTables } from '../sql/tables.ts';

const mostPartitions = 64;

export default async function writeParquet(merge: Merge, folder: string): Promise<void> {
  const ranksPerPartition = Math.ceil(merge.job.size / mostPartitions);
  await withDatabase(sqlTables, merge.scratch, async (connection) => {
    const copy = (select: string, path: string, options = ''): Promise<unknown> =>
      connection
        .run(`COPY (${select}) TO '${path.replaceAll("'", "''")}' (FORMAT parquet, COMPRESSION zstd ${options})`)
        .catch((error: Error) => {
          if (isOutOfRoom(error)) throw error;
          throw new InputError(`cannot write the Parquet files (${causeOf(error)}): name a folder with room with -d`);
        });
    await fillTables(connection, sqlTables, merge);
    for (const [name, { rank }] of Object.entries(sqlTables)) {
      const directory = join(folder, 'parquet', name);
      mkdirSync(directory, { recursive: true });
      const firstRank = `coalesce("${rank}", 0) // ${ranksPerPartition} * ${ranksPerPartition}`;
      if (rank)
        await copy(`SELECT *, ${firstRank} AS first_rank FROM ${name}`, directory, ', PARTITION_BY (first_rank)');
      // A table with no rows gets a file too, so that readers find its columns.
      if (readdirSync(directory).length === 0) await copy(`FROM ${name}`, join(directory, 'data_0.parquet'));
    }
  });
}
