import { failInOneLine, tellFailure } from '../aggregator/commands/failures.ts';

/** Runs an entry point. Any failure ends it with one line. */
export async function main(run: () => Promise<unknown>): Promise<void> {
  // Slurm's warning of a time limit would otherwise open Node's debugger port.
  process.on('SIGUSR1', () => {});
  failInOneLine();
  restoreLibraryPath();
  await run().catch(tellFailure);
}

/** The loader has read Node's own path by now, and the programs that we start need the user's. */
function restoreLibraryPath(): void {
  const path = process.env.RHPC_APP_LIBRARY_PATH;
  if (path) process.env.LD_LIBRARY_PATH = path;
  else if (path === '') delete process.env.LD_LIBRARY_PATH;
}
