// Each resource that docs/methods/recorder.md lists, with the app at its limit. Disk space is in disk-share.test.ts.
import { describe, expect, test } from 'vitest';
import { onPath } from '../setup/mpis.ts';
import { mustRun, summaryOf } from '../support/cli.ts';
import { compile } from '../support/mpi.ts';
import { withAndWithout } from './needs.ts';
import { countOf, expectSame, launch, probeLibrary, programs } from './support.ts';

/** It ends as it does alone, and its trace is whole. */
async function unharmed(steps, ranges, options) {
  const { traced, bare } = await withAndWithout(steps, options);
  expectSame(traced, bare);
  expect(bare.exitCode).toBe(0);
  expect(traced.trace).toMatchObject({ damage: [], info: { ending: { how: 'exit', status: 0 } } });
  if (ranges !== null) expect(countOf(traced.trace, 'range')).toBe(ranges);
  return traced;
}

/** What we add to a number of /proc/self/status, whose sizes are in kB. */
async function added(steps, key, options) {
  const { traced, bare } = await withAndWithout(`${steps} status ${key}`, options);
  expect(traced.stderr).toMatch(/^rocprof-hpc: to merge/);
  return Number(traced.stdout.split('\n').at(-1)) - Number(bare.stdout.split('\n').at(-1));
}

const threadData = (megabytes) => [`-DTHREAD_DATA=${megabytes << 20}`];

describe.concurrent('thread-local data', () => {
  test.each([
    [8, '-s 8192'],
    [8, '-s unlimited -v 1000000'],
    [64, '-s unlimited'],
  ])('%i MB under ulimit %s', async (megabytes, limits) => {
    await unharmed('ranges 1000 sleep 50', 1000, { flags: threadData(megabytes), limits });
  });

  test.skipIf(!onPath('gfortran'))("Fortran's threadprivate (needs gfortran)", async () => {
    const program = await compile(null, `${programs}/threadprivate.f90`, ['-fopenmp', await probeLibrary()]);
    const { stdout, trace } = await (await launch([program], { before: ['prlimit', '--stack=unlimited'] })).finish();
    expect([stdout, countOf(trace, 'tick'), trace.info.ending.status]).toEqual(['400000', 1, 0]);
  });

  test("our threads' copies of it do not stay in memory", async () => {
    expect(await added('ranges 1000 sleep 50', 'VmRSS', { flags: threadData(64) })).toBeLessThan(16_000);
  });

  test('where those copies would use up the address space, nothing is recorded', async () => {
    const options = { flags: threadData(100), limits: '-v 1000000' };
    const { traced, bare } = await withAndWithout('ranges 5 allocate 750', options);
    expect([traced.stdout, bare.stdout, traced.traces]).toEqual(['allocated: 1', 'allocated: 1', []]);
    expect(traced.stderr).toMatch(
      /^rocprof-hpc: recording stops.* 100 MB of the program's thread-local data.*ulimit -v/,
    );
  });
});

describe.concurrent('address space', () => {
  test.each([
    ['a busy thread', 'ranges 2000000', {}],
    ['a large stack limit', 'ranges 1000 sleep 50', { limits: '-s 1000000' }],
    ['staging', 'ranges 1000 sleep 2200', { env: { ROCPROF_HPC_STAGE_DIR: 'stage' } }],
  ])('we take under 32 MB with %s', async (_, steps, options) => {
    // The peak would include the front's.
    expect(await added(steps, 'VmSize', options)).toBeLessThan(32_000);
  });

  // How many threads the sampler meets before they end depends on the machine, so its part is bounded apart.
  test('a thread costs under 10 kB of it, and sampling thousands of them under 10 MB in all', async () => {
    const peakWith = (threads, env) => added(`ranges 1 each 3 threads ${threads} 65536`, 'VmPeak', { env });
    const unsampled = { ROCPROF_HPC_STACK_RATE: '0' };
    const [few, many, sampled] = await Promise.all([
      peakWith(100, unsampled),
      peakWith(2100, unsampled),
      peakWith(2100, {}),
    ]);
    expect((many - few) / 2000).toBeLessThan(10);
    expect(sampled - many).toBeLessThan(10_000);
  });

  test("of threads that make the first event together, at most two get an arena of the C library's", async () => {
    expect(await added('each 3 threads 200 65536', 'VmSize')).toBeLessThan(32_000 + 2 * 65_536);
  });

  test('the app allocates nearly all of its limit', async () => {
    const { stdout } = await unharmed('ranges 5 sleep 50 allocate 940 ranges 5', 10, { limits: '-v 1000000' });
    expect(stdout).toBe('allocated: 1');
  });

  test('it starts 4,000 small threads', async () => {
    await unharmed('each 3 threads 4000 65536', 12_000, { limits: '-v 400000' });
  });

  test('it uses up all memory, and still gets its trace', async () => {
    await unharmed('say a ranges 5 sleep 50 use-up-memory ranges 300000', 300_005, { limits: '-v 200000' });
  });

  test.each([
    'say a ranges 5 use-up-memory varied-ranges 500',
    'say a ranges 5 each 3 threads-without-memory 500',
    'say a use-up-memory ranges 5 varied-ranges 500',
  ])('no allocation of ours ends it: %s', async (steps) => {
    const { traced, bare } = await withAndWithout(steps, { limits: '-v 200000' });
    expect([traced.stdout, traced.exitCode]).toEqual([bare.stdout, 0]);
    expect(traced.stderr).toContain('out of memory');
  });
});

describe.concurrent('the rest', () => {
  test('none of our memory is locked', async () => {
    expect(await added('lock-memory ranges 500000 sleep 50', 'VmLck')).toBeLessThan(200);
  });

  test('the first event comes from the smallest stack that a thread can have', async () => {
    const least = (await mustRun(['getconf', 'PTHREAD_STACK_MIN'])).stdout;
    await unharmed(`each 3 threads 1 ${least}`, 3);
  });

  test('we start four threads', async () => {
    expect(await added('ranges 5 sleep 50', 'Threads')).toBe(4);
  });

  test.each(['ranges 5 sleep 50 use-up-descriptors ranges 5', 'use-up-descriptors ranges 10'])(
    'it opens every descriptor that it may: %s',
    (steps) => unharmed(steps, 10, { limits: '-n 32' }),
  );

  test('it has taken every key for thread-specific data', async () => {
    await unharmed('use-up-keys ranges 5 each 5 threads 2 65536 keys', 15);
  });

  test('it traps every floating-point exception, and rounds upwards', async () => {
    const env = { ROCPROF_HPC_MAX_TRACE_SIZE: '1.3G', ROCPROF_COLLECTION_PERIOD: '0:999000000000:1' };
    await unharmed('trap ranges 300000 varied-ranges 50 each 5 threads 2 65536 flags', 300_010, { env });
  });

  test('our message does not end an app whose standard error is at its size limit', async () => {
    const before = [
      'bash',
      '--norc',
      '-c',
      'head -c 102400 /dev/zero >log && ulimit -f 100 && exec "$@" 2>>log',
      'bash',
    ];
    const env = { ROCPROF_HPC_MAX_TRACE_SIZE: 'lots', ROCPROF_HPC_WRAPPED: '1' };
    const { traced } = await withAndWithout('ranges 5 say done', { before, env });
    expect([traced.stdout, traced.exitCode]).toEqual(['done', 0]);
  });

  test.for(['unshare', 'setns'])(
    'it enters a namespace by %s, which needs it to have one thread',
    async (call, { skip }) => {
      const { traced, bare } = await withAndWithout(`ranges 3 ${call} ranges 4`);
      skip(bare.stdout !== `${call}: 0`, 'needs mount namespaces');
      expectSame(traced, bare);
      const parts = traced.traces.map((trace) => [countOf(trace, 'range'), trace.info.ending.how]);
      expect(parts.sort()).toEqual([
        [3, 'namespace'],
        [4, 'exit'],
      ]);
      const { calls, findings } = await summaryOf(traced.folder);
      expect([calls.find(({ name }) => name === 'range').count, findings]).toEqual([7, []]);
    },
  );
});

describe.concurrent("the launcher's Node", () => {
  const options = ['-d', 'out', '--max-trace-size', '5M'];

  test.each(['-s 1000000 -v 2500000', '-v 600000', '-Sv 100000'])('reads options under ulimit %s', async (limits) => {
    const { trace } = await unharmed('ranges 5', 5, { limits, options });
    expect([trace.path, trace.info.configuration.ROCPROF_HPC_MAX_TRACE_SIZE]).toEqual([
      expect.stringContaining('/out/'),
      '5000000',
    ]);
  });

  test("leaves the app's limits as they were", async () => {
    const { traced } = await withAndWithout('', {
      limits: '-Ss 9999 -v 700000',
      options: [...options, 'bash', '--norc', '-c', 'ulimit -Ss -Sv'],
    });
    expect(traced.stdout).toMatch(/ 9999\n.* 700000$/);
  });

  test.each([
    [['-dout', '--max-trace-size=5M', '--hip-trace'], /unchecked/],
    [['--output-format', 'csv', 'json', '--output-directory', 'out', '--'], /unchecked, and without --output-format/],
  ])('cannot run, and the app starts all the same with %j', async (options, message) => {
    const { traced } = await withAndWithout('ranges 5 say done', { limits: '-v 60000', options });
    expect([traced.stdout, traced.exitCode, countOf(traced.trace, 'range')]).toEqual(['done', 0, 5]);
    expect(traced.trace.path).toContain('/out/');
    expect(traced.stderr).toMatch(message);
  });
});
