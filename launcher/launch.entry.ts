// Prints the shell code that bin/rocprof-hpc runs for a command line. Standard output carries nothing else.
import { planDespiteSiteFaults } from './launch/site-faults.ts';
import { main } from './main.ts';

await main(async () => {
  const { RHPC_APP_PRELOAD, RHPC_SITE_VARIABLES = '', ...rest } = process.env;
  const [environment, sites] = [{ ...rest, LD_PRELOAD: RHPC_APP_PRELOAD }, RHPC_SITE_VARIABLES.match(/\w+/g) ?? []];
  process.stdout.write(await planDespiteSiteFaults(process.argv.slice(2), environment, sites));
});
// Any other failure means that Node could not do its part, and the front then starts the app without it.
if (process.exitCode) process.stdout.write(`exit ${process.exitCode}`);
process.exitCode = 0;
