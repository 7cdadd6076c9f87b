// What the sampler records. Each time is held against the program's own measure of it.
import { cpus } from 'node:os';
import { describe, expect, test } from 'vitest';
import { SampleFlag } from '../../tables/records.ts';
import { launch, until } from '../recorder/support.ts';
import { unlessStolen } from '../support/disturbance.ts';
import { forbidding, placesProgram, sampled } from './places.ts';
import { namerOf } from './support.ts';

function expectNear(ns, wantedNs) {
  expect(ns / wantedNs).toBeGreaterThan(0.9);
  expect(ns / wantedNs).toBeLessThan(1.1);
}

const isBlocked = ({ flags }) => (flags & SampleFlag.blocked) !== 0;

describe.each(['-O0', '-O2 -fomit-frame-pointer'])('compiled with %s', (flags) => {
  test(
    'a thread is found where it runs or waits, with all its callers',
    unlessStolen(async () => {
      const steps = 'compute 500 idle 500 large_frame 500 sized_frame 500 signalled 500 threaded 500';
      const { said, timeIn } = await sampled(steps, { flags: flags.split(' ') });
      expectNear(
        timeIn(/^main compute spin/, (row) => !isBlocked(row)),
        said.compute,
      );
      expectNear(timeIn(/^main idle rest$/, isBlocked), said.idle);
      expectNear(timeIn(/^main large_frame spin/), said.large_frame);
      expectNear(timeIn(/^main sized_frame (spin|rest)/), said.sized_frame);
      expectNear(timeIn(/^main signalled handler spin/), said.signalled);
      expectNear(timeIn(/^worker spin/), said.worker);
      expectNear(timeIn(/^main threaded$/, isBlocked), said.threaded);
    }),
  );
});

test(
  'running and waiting that alternate within a period each get their share',
  unlessStolen(async () => {
    const { said, timeIn } = await sampled('alternate 1500');
    expectNear(timeIn(/^main alternate/), said.alternate);
    expectNear(timeIn(/^main alternate rest$/, isBlocked), said.resting);
  }),
);

test('a stack that is too deep keeps its innermost frames, and says that it is cut', async () => {
  const { said, timeIn } = await sampled('recurse 500');
  expectNear(
    timeIn(/^(descend )+spin/, ({ flags }) => flags & SampleFlag.cut),
    said.recurse,
  );
});

test.skipIf(process.getuid() !== 0)('a user who is not root is sampled too (needs root)', async () => {
  const { said, timeIn, trace } = await sampled('compute 500 idle 500', { user: 65534 });
  expect(trace.info.sampling).toEqual({ period_ns: Math.floor(1e9 / 97) });
  expectNear(timeIn(/^main compute spin/), said.compute);
  expectNear(timeIn(/^main idle rest$/), said.idle);
});

test.skipIf(process.getuid() !== 0)("many threads take none of a user's locked memory (needs root)", async () => {
  const before = ['setsid', 'prlimit', '--memlock=8000000'];
  const { said, trace } = await sampled('crowded 2000', { user: 65533, before });
  expect(said.pinned).toBe(0);
  expect(new Set(trace.stackSample.map(({ thread }) => thread)).size).toBe(41);
});

test.skipIf(process.getuid() !== 0)("four ranks a CPU share their user's allowance (needs root)", async () => {
  const options = () => ({ user: 65532, before: ['setsid', 'prlimit', '--memlock=8000000'] });
  const ranks = Array.from({ length: Math.min(4 * cpus().length, 32) }, () => sampled('compute 2000', options()));
  for (const { said, timeIn } of await Promise.all(ranks)) expectNear(timeIn(/^main compute spin/), said.compute);
});

describe.concurrent('with other options', () => {
  test.each([
    ['--summary-only', { ROCPROF_HPC_SUMMARY_ONLY: '1' }],
    ['a size limit', { ROCPROF_HPC_MAX_TRACE_SIZE: '100K' }],
  ])('%s keeps the sums', async (_, env) => {
    const { said, timeIn, trace } = await sampled('marks 500000 idle 1500 sized_frame 600', { env });
    expect(trace.info.summed).toBeDefined();
    expectNear(timeIn(/^main idle rest$/), said.idle);
    expectNear(timeIn(/^main sized_frame/), said.sized_frame);
  });

  test('a pause has no samples', async () => {
    const { said, timeIn } = await sampled('idle 500 paused 600 idle 0');
    expect(timeIn(/paused/)).toBeLessThan(said.paused / 10);
    expect(timeIn(/idle/)).toBeGreaterThan(450e6);
  });

  test('a rate of 0 takes none', async () => {
    const { trace } = await sampled('idle 100', { env: { ROCPROF_HPC_STACK_RATE: '0' } });
    expect([trace.stackSample, trace.state.stackSample, trace.info.sampling]).toEqual([[], [], undefined]);
  });

  test("a killed process leaves each of its threads' last stacks, and none of ours", async () => {
    const program = await placesProgram();
    const job = await launch([program, 'idle', '50', 'threaded', '60000']);
    await until(() => job.read()[0]?.state.stackSample.length > 1);
    job.child.kill('SIGKILL');
    const { trace } = await job.finish();
    const { ofStack } = await namerOf(program, trace.path);
    const places = trace.state.stackSample.map(({ stack }) => ofStack(stack).replace(/ now$/, ''));
    expect(places.sort()).toEqual(['main threaded', 'worker spin']);
  });

  test(
    'without perf_event_open, waits are still found, running time has no place, and the trace says why',
    unlessStolen(async () => {
      const before = ['setsid', ...(await forbidding('refuse', 'perf_event_open'))];
      const { said, timeIn, trace } = await sampled('compute 500 idle 500', { before });
      expect(trace.info.sampling.refused).toMatch(/perf_event_open|perf_event_paranoid/);
      expectNear(timeIn(/^main idle rest$/), said.idle);
      expectNear(timeIn(/^$/), said.compute);
    }),
  );

  test('without process_vm_readv, nothing is sampled, and the trace says why', async () => {
    const { trace } = await sampled('compute 50 idle 50', { before: await forbidding('refuse', 'process_vm_readv') });
    expect([trace.stackSample, trace.info.sampling.refused]).toEqual([[], expect.stringMatching(/process_vm_readv/)]);
  });
});

test("the estimate of our cost holds the sampler's thread, which ends before it is made", async () => {
  const options = { env: { ROCPROF_HPC_STACK_RATE: '1000' }, before: ['taskset', '-c', '0'] };
  const { trace, said } = await sampled('alternate 500', options);
  expect(trace.info.overhead_ns).toBeGreaterThan(said.other_threads);
});

test('a forked child has samples of its own', async () => {
  const { traces } = await sampled('in_child 500');
  const child = traces.find(({ call }) => call.some(({ name }) => name === 'child'));
  const { ofStack } = await namerOf(await placesProgram(), child.path);
  const rows = child.stackSample.filter(({ stack }) => /^main in_child compute spin/.test(ofStack(stack)));
  expectNear(
    rows.reduce((sum, { duration }) => sum + duration, 0),
    500e6,
  );
});
