import { tell, UserError } from '../aggregator/commands/vocabulary.ts';

/** Runs an entry point. A mistake of the user's ends it with one line; a fault of ours keeps its stack. */
export async function main(run: () => Promise<unknown>): Promise<void> {
  // Slurm's warning of a time limit would otherwise open Node's debugger port.
  process.on('SIGUSR1', () => {});
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  restoreLibraryPath();
  try {
    await run();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    tell(error.message);
    process.exitCode = error.exitStatus;
  }
}

/** The loader has read Node's own path by now, and the programs that we start need the user's. */
function restoreLibraryPath(): void {
  const path = process.env.RHPC_APP_LIBRARY_PATH;
  if (path) process.env.LD_LIBRARY_PATH = path;
  else if (path === '') delete process.env.LD_LIBRARY_PATH;
}
