// The app's results need the disk more than our traces do. The small disks are real, and the quotas are the shim's.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rocprofHpc, run, summaryOf } from '../support/cli.ts';
import { needsProgram, withAndWithout } from './needs.ts';
import { countOf, expectSame, launch, shim } from './support.ts';

const canMount = (await run(['unshare', '-rm', 'mount', '-t', 'tmpfs', 'none', '/mnt'])).exitCode === 0;
const sizeOf = ({ path }) => statSync(path).size;

/** Runs that many ranks at once, with `disk` mounted by `mounting`. Rank 0 takes `firstsSteps` after its `steps`. */
async function onSmallDisk(mounting, ranks, steps, firstsSteps, env = { ROCPROF_OUTPUT_PATH: 'disk' }) {
  const script = `mkdir disk && mount -t tmpfs -o ${mounting} none disk || exit
    for rank in $(seq 1 ${ranks - 1}); do RANK=$rank "$@" ${steps} & done
    RANK=0 "$@" ${steps} ${firstsSteps}
    wait; cp -r disk kept`;
  const before = ['unshare', '-rm', 'sh', '-c', script, 'sh'];
  const variables = { ...env, WORLD_SIZE: String(ranks), ROCPROF_HPC_WRAPPED: '1' };
  return (await launch([rocprofHpc, await needsProgram()], { library: null, before, env: variables })).finish();
}

function expectExact(traces, ranges, reason) {
  for (const trace of traces) {
    expect(trace).toMatchObject({ damage: [], info: { ending: { how: 'exit', status: 0 }, summed: { reason } } });
    expect(countOf(trace, 'range')).toBe(ranges);
  }
}

describe.skipIf(!canMount).concurrent('on a small disk (needs mount namespaces)', () => {
  test('the ranks leave the app most of it, keep exact totals, and the report says why', async () => {
    const { stdout, traces, folder } = await onSmallDisk('size=4m', 4, 'ranges 1500000', 'write disk/result 3000000');
    expect([stdout, traces.length]).toEqual(['written', 4]);
    expectExact(traces, 1_500_000, 'disk space');
    const { notes, findings } = await summaryOf(join(folder, 'kept'));
    // A rank's detail may end before the last rank starts, and the job then has none.
    expect(notes.join()).toMatch(/[Ff]ull detail [^(]*\(disk space\).*left to the program/);
    expect(JSON.stringify([notes, findings])).not.toContain('SIGKILL');
  });

  test('as the app fills it, a trace gives its room back', async () => {
    const fill = 'write disk/result 28500000 await-free 4500000 write disk/result 4500000 ranges 7';
    const { stdout, trace } = await onSmallDisk('size=32m', 1, 'ranges-until-free 32000000', fill);
    expect(stdout).toMatch(/^\d+\nwritten\nwritten$/);
    expectExact([trace], Number.parseInt(stdout, 10) + 7, 'disk space');
    expect(trace.call.length).toBeGreaterThan(500);
  });

  test('the app fills it to the last byte, and the trace still says how it ended', async () => {
    const fill = 'write disk/result 99000000 ranges 50000';
    const { stdout, trace } = await onSmallDisk('size=8m', 1, 'ranges-until-free 8300000', fill);
    expect(stdout).toMatch(/^\d+\nno room$/);
    expectExact([trace], Number.parseInt(stdout, 10) + 50_000, 'disk space');
  });

  test.each(['size=1400k', 'nr_inodes=80'])('with %s, only the lowest ranks get a trace', async (mounting) => {
    const { stderr, traces } = await onSmallDisk(mounting, 12, 'ranges 9', '');
    expect(traces.map(({ info }) => info.rank)).toContain(0);
    expect(Math.max(...traces.map(({ info }) => info.rank))).toBeLessThan(6);
    expect(stderr).toMatch(/^rocprof-hpc: the disk has room for the traces of only some[^\n]*$/);
  });

  test('staged traces leave room in the output folder too', async () => {
    const env = { ROCPROF_OUTPUT_PATH: 'disk', ROCPROF_HPC_STAGE_DIR: 'stage' };
    const { folder } = await onSmallDisk('size=4m', 2, 'ranges 1500000', '', env);
    const kept = readdirSync(join(folder, 'kept')).map((name) => sizeOf({ path: join(folder, 'kept', name) }));
    expect(kept.reduce((sum, bytes) => sum + bytes)).toBeLessThan(1e6);
    expect((await summaryOf(join(folder, 'kept'))).calls).toMatchObject([{ name: 'range', count: 3_000_000 }]);
  });

  test('a stage without room is passed over', async () => {
    const env = { ROCPROF_OUTPUT_PATH: 'out', ROCPROF_HPC_STAGE_DIR: 'disk' };
    const { stderr, trace } = await onSmallDisk('size=1m', 1, 'ranges 9', '', env);
    expect(stderr).toMatch(/cannot stage in .*No space left/);
    expect([trace.path, countOf(trace, 'range')]).toEqual([expect.stringContaining('/out/'), 9]);
  });
});

describe.concurrent('under other limits', () => {
  test.each([
    ['a quota that the kernel tells of', { env: { SHIM_QUOTA_LEFT: '4096' } }, 1e6, 'disk space'],
    ['a quota that shows only when a write fails', { env: { SHIM_QUOTA: '500000' } }, 40_000, 'disk space'],
    ['ulimit -f 200', { limits: '-f 200' }, 204_800, 'file size limit'],
    ['ulimit -f 8', { limits: '-f 8' }, 8192, 'file size limit'],
  ])('%s', async (_, options, mostBytes, reason) => {
    const { traced, bare } = await withAndWithout('ranges 1500000 say done', { ...options, preload: [await shim()] });
    expectSame(traced, bare);
    expectExact([traced.trace], 1_500_000, reason);
    expect(sizeOf(traced.trace)).toBeLessThanOrEqual(mostBytes);
  });
});
