import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { profile, rocmWith } from '../stand-ins/rocprofiler/rocm.ts';
import { cli, summaryOf } from '../support/cli.ts';
import { scratchFolder } from '../support/traces.ts';

const counted = ({ trace }) => trace.counter.map(({ dispatch, name }) => `${dispatch} ${name}`);
const dispatches = ({ trace }) => trace.counter.map(({ dispatch }) => dispatch);

function file(name, text) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, text);
  return path;
}

describe.each(['0.6.0', '1.0.0'])('SDK %s', (version) => {
  test('values keep their dimensions, and the run is marked as serialised', async () => {
    const { trace } = await profile(version, ['--pmc', 'SQ_WAVES', 'GRBM_COUNT'], 'saxpy sync');
    expect(trace.counter.map(({ name, dimensions, value }) => [name, dimensions, value])).toEqual([
      ...[0, 1].flatMap((xcc) =>
        [0, 1, 2].map((engine) => ['SQ_WAVES', `XCC=${xcc},SHADER_ENGINE=${engine}`, 1000 + 10 * xcc + engine]),
      ),
      ['GRBM_COUNT', '', 1000],
    ]);
    const [{ start, end, thread, name }] = trace.kernel;
    expect(trace.counter[0]).toMatchObject({ start, end, thread, kernel: name, agent: 2, dispatch: 1 });
    expect(trace.info.serialised).toBe(true);
  });
});

test('counters go by the names that report gives their kernels', async () => {
  const { folder } = await profile('1.0.0', ['--pmc', 'SQ_INSTS'], 'push saxpy pop sync');
  const names = async (flag) => (await summaryOf(folder, flag)).counters.map(({ kernel }) => kernel);
  expect([await names('--kernel-rename'), await names('-M')]).toEqual([['step'], [expect.stringMatching(/^_Z5saxpy/)]]);
});

test('only what is linear in event counts may be summed', async () => {
  const wanted = 'SQ_INSTS SQ_WAVES_sum KILOBYTES BUSY_PERCENT TWICE_BUSY MOST_WAVES CU_NUM'.split(' ');
  const { trace } = await profile('1.0.0', ['--pmc', ...wanted], 'saxpy sync');
  expect(trace.info.counters).toHaveLength(wanted.length);
  const summable = trace.info.counters.filter((counter) => counter.summable).map(({ name }) => name);
  expect(summable).toEqual(['KILOBYTES', 'SQ_INSTS', 'SQ_WAVES_sum']);
});

test.each([
  [['--kernel-include-regex', 'sten.*double'], {}, [2, 4, 6]],
  [['--kernel-include-regex', 's', '--kernel-exclude-regex', '^void'], {}, [1, 3, 5]],
  [['-T', '--kernel-include-regex', '^stencil$'], {}, [2, 4, 6]],
  [['-M', '--kernel-include-regex', '^_Z5.*kd$'], {}, [1, 3, 5]],
  [['--kernel-iteration-range', '1', '3-4000000000'], {}, [1, 2, 5, 6]],
  [[], { ROCPROFILER_KERNEL_FILTER: 'nothing axp' }, [1, 3, 5]],
])('kernel choice: %j %j', async (options, env, expected) => {
  const run = await profile('1.0.0', [...options, '--pmc', 'SQ_INSTS'], `${'saxpy stencil '.repeat(3)}sync`, env);
  expect(dispatches(run)).toEqual(expected);
  expect(run.trace.kernel).toHaveLength(6);
});

test("the older tools' kernel:, range: and gpu: lines", async () => {
  const input = file('old.txt', 'pmc : SQ_INSTS\nkernel: saxpy\nrange: 1:5\ngpu: 1\n');
  const run = await profile('1.0.0', ['-i', input], 'saxpy saxpy second-gpu saxpy stencil saxpy saxpy sync');
  expect(dispatches(run)).toEqual([3, 5]);
});

test('COUNTER:device=N counts on that GPU alone', async () => {
  const run = await profile('1.0.0', ['--pmc', 'SQ_INSTS:device=1', 'GRBM_COUNT'], 'saxpy second-gpu saxpy sync');
  expect(counted(run)).toEqual(['1 GRBM_COUNT', '2 SQ_INSTS', '2 GRBM_COUNT']);
});

test('a pause declines dispatches and leaves the counting context running', async () => {
  const options = ['--selected-regions', '--pmc', 'SQ_INSTS'];
  const run = await profile('1.0.0', options, 'saxpy resume saxpy pause saxpy resume saxpy sync');
  expect([run.exitCode, dispatches(run)]).toEqual([0, [2, 4]]);
});

test('a forked child exits with its own status, and repeats nothing', async () => {
  const run = await profile('1.0.0', ['--pmc', 'SQ_INSTS'], 'saxpy sync fork saxpy sync');
  expect([run.stdout, dispatches(run)]).toEqual(['7', [1, 2]]);
});

test('groups take turns by dispatch', async () => {
  const input = file('groups.yaml', 'jobs:\n- pmc_groups: [[SQ_INSTS], [GRBM_COUNT]]\n  pmc_group_interval: 2\n');
  const run = await profile('1.0.0', ['-i', input], '5*saxpy sync');
  expect(counted(run)).toEqual(['1 SQ_INSTS', '2 SQ_INSTS', '3 GRBM_COUNT', '4 GRBM_COUNT', '5 SQ_INSTS']);
});

test.each([
  [1, 'GRBM_COUNT'],
  [2, 'SQ_INSTS'],
])('--spread-counters deals rank %i the group %s', async (rank, name) => {
  const options = ['--spread-counters', '--pmc', 'SQ_INSTS', '--pmc', 'GRBM_COUNT'];
  const run = await profile('1.0.0', options, '2*saxpy sync', { PMI_RANK: `${rank}`, PMI_SIZE: '3' });
  expect(counted(run)).toEqual([`1 ${name}`, `2 ${name}`]);
});

test('--extra-counters defines more', async () => {
  const options = ['-E', file('extra.yaml', 'MINE:\n  description: twice\n'), '--pmc', 'MINE'];
  expect(counted(await profile('0.6.0', options, 'saxpy sync'))).toEqual(['1 MINE']);
});

test('counters and RCCL together give a warning', async () => {
  const warning = /can deadlock RCCL/g;
  const both = await profile('1.0.0', ['--pmc', 'SQ_INSTS'], 'communicator communicator allreduce sync');
  expect(both.stderr.match(warning)).toHaveLength(1);
  expect((await profile('1.0.0', ['--pmc', 'SQ_INSTS'], 'saxpy sync')).stderr).not.toMatch(warning);
});

test.each([
  [['--pmc', 'sq_waves'], '--pmc: gfx942 has no counter sq_waves; did you mean SQ_WAVES?'],
  [['--pmc', 'SQ_INSTS:device=2'], 'SQ_INSTS:device=2 names no GPU: this node has 0 to 1'],
  [['--pmc', 'SQ_INSTS', 'SQ_WAVES', 'SQ_CYCLES'], 'counting SQ_INSTS SQ_WAVES SQ_CYCLES in one pass failed'],
  [
    ['--kernel-include-regex', '[[:wide:]]', '--pmc', 'SQ_INSTS'],
    '--kernel-include-regex: the pattern "[[:wide:]]" is broken',
  ],
  [['-E', file('more.yaml', 'MINE:\n  a: 1\n b: 2\n'), '--pmc', 'MINE'], 'at line 3'],
  [['-i', file('in.txt', '# two\npmc: SQ_INSTS\npmc: NO_SUCH\n')], 'in.txt:3: gfx942 has no counter NO_SUCH'],
])('mistake %# is refused before the app starts', async (options, message) => {
  const { exitCode, stderr, trace } = await profile('1.0.0', options, 'saxpy sync');
  expect(stderr).toContain(message);
  expect([exitCode, trace]).toEqual([2, undefined]);
});

test.each(['counter_defs.yaml', 'config.yaml'])(
  "without a GPU here, names are checked against ROCm's %s",
  async (name) => {
    const definitions = file(name, 'rocprofiler-sdk:\n  counters:\n  - name: SQ_INSTS\n');
    const env = { STAND_IN_NO_GPU: '1', ROCPROFILER_METRICS_PATH: join(definitions, '..') };
    expect((await profile('1.0.0', ['--pmc', 'SQ_INSTS'], 'count', env)).exitCode).toBe(0);
    expect((await profile('1.0.0', ['--pmc', 'SQ_INST'], 'count', env)).stderr).toContain(
      'this ROCm has no counter SQ_INST;',
    );
  },
);

test('an exception out of the SDK costs the counters and not the job', async () => {
  const { exitCode, stderr, trace } = await profile('0.6.0', ['--pmc', 'SQ_INSTS'], '2*saxpy sync', {
    STAND_IN_THROW: '1',
  });
  expect(stderr).toContain('could not be checked before the run: thrown by the SDK');
  expect(stderr).toContain('rocprofiler-sdk: thrown by the SDK');
  expect([exitCode, trace.kernel.length, trace.counter.length]).toEqual([0, 2, 0]);
});

test('--list-avail', async () => {
  const { stdout } = await cli(['-L'], { env: { ROCM_PATH: rocmWith('0.6.0') } });
  expect(stdout).toMatch(/^gfx942 \(Stand-in\), device 0, 1: 11 counters\n/);
  expect(stdout).toContain(
    'SQ_WAVES\n    A "stand-in" counter.\n    Block: SQ\n    Dimensions: SHADER_ENGINE[3] XCC[2]',
  );
  expect(stdout).toContain('Expression: 100*SQ_CYCLES/GRBM_COUNT');
});
