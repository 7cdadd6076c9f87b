// The watch beside a wrapped launcher, run with that launch's variables. launcher/shell/start.sh starts and ends it.
import { writeSync } from 'node:fs';
import { follow } from '../aggregator/commands/follow.ts';
import { settingOf } from '../tables/options.ts';
import { candidateFolders } from './launch-folders.ts';

/** Node would make its own standard error non-blocking, and with it the launcher's. */
const log = 3;

export async function watchLaunch(): Promise<void> {
  // The front holds the other end, so this ends with it, however that ends.
  process.stdin.on('close', () => process.exit()).resume();
  // A terminal's keys and Slurm's warnings reach all of a job's processes, and the job may go on after them.
  for (const signal of ['SIGINT', 'SIGUSR2']) process.on(signal, () => {});
  const template = settingOf(process.env, 'ROCPROF_OUTPUT_PATH');
  const launch = settingOf(process.env, 'ROCPROF_HPC_WRAPPED');
  const write = (text: string): void => void writeSync(log, text);
  await follow(() => candidateFolders(template), { launch, inJob: true, write }).catch((error) =>
    write(`rocprof-hpc: the watch stops here and the job goes on: ${error.message}\n`),
  );
}
