// Call sites and bundles of real MPI jobs.
import { copyFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pack } from '../../aggregator/commands/pack.ts';
import { debians } from '../python/pythons.ts';
import { mustRun, rocprofHpc } from '../support/cli.ts';
import { summaryOf } from '../support/jobs.ts';
import { anyMpi, compile, mpiNamed, mpirun } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';
import { lineIn, sourceOf } from './support.ts';

async function traced(mpi, command, traces = scratchFolder()) {
  const { exitCode, stderr } = await mpirun(mpi, 2, [rocprofHpc, '-d', traces, ...command]);
  expect(exitCode, stderr).toBe(0);
  return traces;
}

/** Of each site of one call, the frames that have a line. */
function pathsOf({ sites }, call) {
  const describe = ({ path }) => path.flatMap((frame) => (frame.line ? `${frame.function}:${frame.line}` : []));
  return sites
    .filter(({ name }) => name === call)
    .map(describe)
    .sort();
}
const framesIn = (source, ...names) => names.map((name) => `${name}:${lineIn(source, name.split('::').at(-1))}`);

test('in C, a site is above the thin wrappers, and a bundle keeps all names when the app is gone', async () => {
  const [app, moved, bundle] = ['app', 'elsewhere', 'job.tar'].map((name) => join(scratchFolder(), name));
  copyFileSync(await compile(anyMpi, sourceOf('wrappers.c'), ['-O2']), app);
  const traces = await traced(anyMpi, [app]);
  const summary = await summaryOf(traces);
  expect(pathsOf(summary, 'MPI_Allreduce')).toEqual(
    ['energy', 'pressure'].map((caller) => framesIn('wrappers.c', caller, 'sum', 'reduce')),
  );
  expect(pathsOf(summary, 'MPI_Barrier')).toEqual([framesIn('wrappers.c', 'step')]);
  expect(pathsOf(summary, 'MPI_Bcast')).toEqual([framesIn('wrappers.c', 'announce')]);
  expect(summary.sites.find(({ name }) => name === 'MPI_Barrier')).toMatchObject({ count: 50, spread: { ranks: 2 } });
  expect(summary.functions).toContainEqual(expect.objectContaining({ name: 'work', file: sourceOf('wrappers.c') }));

  const samplesOf = (path) => mustRun([rocprofHpc, 'query', path, '--csv', 'select * from samples order by all']);
  const samples = await samplesOf(traces);
  await pack(traces, bundle);
  renameSync(app, moved);
  expect(await summaryOf(bundle)).toEqual(summary);
  expect((await samplesOf(bundle)).stdout).toBe(samples.stdout);

  const nameless = await summaryOf(traces);
  expect(nameless.sites.filter((site) => site.function || site.line)).toEqual([]);
  expect(nameless.notes).toContainEqual(expect.stringContaining(`${app} is gone or rebuilt`));
  expect(await summaryOf(traces, { settings: { ROCPROF_HPC_SYMBOL_PATH: moved } })).toEqual(summary);
});

test('a bundle gives no run the names of a later build, where neither has a build id', async () => {
  const [app, bundle, traces] = [join(scratchFolder(), 'app'), join(scratchFolder(), 'job.tar'), scratchFolder()];
  for (const level of ['-O0', '-O2']) {
    copyFileSync(await compile(anyMpi, sourceOf('wrappers.c'), [level, '-Wl,--build-id=none']), app);
    await traced(anyMpi, [app], traces);
  }
  await pack(traces, bundle);
  rmSync(app);
  const later = await summaryOf(bundle);
  expect(pathsOf(later, 'MPI_Bcast')).toEqual([framesIn('wrappers.c', 'announce')]);
  const earlier = await summaryOf(bundle, { run: later.other_runs[0].name });
  expect(earlier.functions.filter(({ file }) => file === sourceOf('wrappers.c'))).toEqual([]);
  expect(pathsOf(earlier, 'MPI_Bcast')).toEqual([[]]);
});

const debian = mpiNamed('openmpi4');

test.skipIf(!debian)("in Fortran, it is above MPI's bindings too", async () => {
  const summary = await summaryOf(await traced(debian, [await compile(debian, sourceOf('wrappers.f90'))]));
  expect(pathsOf(summary, 'MPI_Allreduce')).toEqual(
    ['physics::energy', 'physics::pressure'].map((caller) => framesIn('wrappers.f90', caller, 'parallel::total')),
  );
});

test.skipIf(!debian || debians.isMissing)('in Python, it is above mpi4py', async () => {
  const summary = await summaryOf(await traced(debian, [debians.program, sourceOf('wrappers.py')]));
  expect(pathsOf(summary, 'MPI_Bcast')).toEqual(
    ['loss', 'norm'].map((caller) => framesIn('wrappers.py', caller, 'total')),
  );
});
