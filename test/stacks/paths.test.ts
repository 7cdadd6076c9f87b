// The callers that are recorded for a call.
import { expect, test } from 'vitest';
import { launch } from '../recorder/support.ts';
import { programOn } from '../stand-ins/rocprofiler/rocm.ts';
import { rocprofHpc } from '../support/cli.ts';
import { anyMpi, compile, mpirun } from '../support/mpi.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';
import { namerOf } from './support.ts';

/** For each rank, the number of calls by path and function, and the sites. */
async function callers(ranks, flags, words = []) {
  const [cwd, program] = [scratchFolder(), await compile(anyMpi, 'test/stacks/programs/callers.c', flags)];
  const { exitCode, stderr } = await mpirun(anyMpi, ranks, [rocprofHpc, program, ...words], { cwd });
  expect(exitCode, stderr).toBe(0);
  const ofRank = async (path) => {
    const { ofSite } = await namerOf(program, path);
    const counts = {};
    const { call } = readTrace(path);
    for (const [{ site, name }, count] of call.map((row) => [row, 1 + row.repeats])) {
      const key = `${ofSite(site)} ${name}`;
      counts[key] = (counts[key] ?? 0) + count;
    }
    return { counts, sites: new Set(call.map(({ site }) => site)) };
  };
  return Promise.all(tracesIn(cwd).map(ofRank));
}

test.each(['-O0', '-O2'])('callers of one wrapper are told apart, alike in all ranks, with %s', async (flag) => {
  const [one, other] = await callers(2, [flag]);
  expect(one.counts).toEqual({
    'main MPI_Init': 1,
    'main first wrapper meet MPI_Barrier': 3000,
    'main second wrapper meet MPI_Barrier': 6000,
    'main first wrapper look MPI_Iprobe': 100_000,
    'main MPI_Finalize': 1,
  });
  expect(other).toEqual(one);
});

test('past the limit of paths, every call is still recorded, with its return address', async () => {
  const [{ counts, sites }] = await callers(1, ['-O2'], ['deeper']);
  const barriers = Object.entries(counts).filter(([key]) => key.endsWith('MPI_Barrier'));
  expect(barriers.reduce((sum, [, count]) => sum + count, 0)).toBe(29_000);
  expect(counts[' MPI_Barrier']).toBeGreaterThan(0);
  expect([...sites].filter((site) => !/callers\+0x/.test(site))).toEqual([]);
  expect(sites.size).toBeLessThan(100);
});

test('of GPU calls, those that block have a path', async () => {
  const program = programOn('1.0.0');
  const command = [rocprofHpc, '--hip-runtime-trace', '--', program, 'saxpy', 'sync'];
  const { trace } = await (await launch(command, { library: null })).finish();
  const { stacks } = await namerOf(program, trace.path);
  const reachesApp = ({ site }) => stacks.framesOf(stacks.callPaths.get(site)).some(({ module }) => module === program);
  expect(trace.call.filter(reachesApp).map(({ name }) => name)).toEqual(['hipDeviceSynchronize']);
  expect(trace.call.length).toBeGreaterThan(1);
});
