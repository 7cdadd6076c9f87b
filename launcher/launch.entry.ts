// Prints the shell code that bin/rocprof-hpc runs for a command line. Standard output carries nothing else.
import { planLaunch } from './launch/plan.ts';
import { main } from './main.ts';

await main(async () => {
  const { RHPC_APP_PRELOAD, ...environment } = process.env;
  process.stdout.write(await planLaunch(process.argv.slice(2), { ...environment, LD_PRELOAD: RHPC_APP_PRELOAD }));
});
// Any other failure means that Node could not do its part, and the front then starts the app without it.
if (process.exitCode) process.stdout.write(`exit ${process.exitCode}`);
process.exitCode = 0;
