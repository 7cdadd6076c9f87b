// `npm run demo`: profiles slow-rank.c on four ranks and prints the report.
import { mkdirSync, rmSync } from 'node:fs';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { findMpis, mpiEnvironment } from '../../test/setup/mpis.ts';

const [mpi] = findMpis();
const folder = 'rocprof-hpc-demo';
const program = '.cache/slow-rank';
rmSync(installed(folder), { recursive: true, force: true });
mkdirSync(installed('.cache'), { recursive: true });

for (const [command, ...args] of [
  [mpi.compilers.c, '-g', '-O1', 'examples/slow-rank/slow-rank.c', '-o', program],
  [mpi.launcher, '-n', '4', 'bin/rocprof-hpc', '-d', folder, program],
  ['bin/rocprof-hpc', 'report', folder],
]) {
  console.log(`\n$ ${command} ${args.join(' ')}`);
  const { failed } = await execa(command, args, {
    cwd: installed(),
    env: mpiEnvironment,
    stdio: 'inherit',
    reject: false,
  });
  if (failed) process.exit(1);
}
