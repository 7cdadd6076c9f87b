import { expect, test, vi } from 'vitest';
import { Api } from '../../tables/records.ts';
import { runRanks, startRanks, tracesByRank } from '../rccl/jobs.ts';
import { roctxInclude, standInRoctx } from '../stand-ins/roctx/index.ts';
import { run } from '../support/cli.ts';
import { compile } from '../support/mpi.ts';

const programWith = async (library) =>
  compile(null, 'test/roctx/ranges.c', [roctxInclude, await standInRoctx(library)]);

async function traced(command, env = {}) {
  const { folder, output } = await runRanks(1, command, { env });
  return { ...tracesByRank(folder)[0], output: output[0] };
}

test.each(['libroctx64', 'librocprofiler-sdk-roctx'])('ranges and marks of %s', async (library) => {
  const command = [await programWith(library), 'ranges'];
  const { call, info, output } = await traced(command);
  expect(output).toBe((await run(command)).stdout);
  expect(call.map(({ name, api, thread }) => [name, api, thread === info.pid])).toEqual([
    ['</script> "é"', Api.mark, true],
    ['inner', Api.pushedRange, true],
    ['outer', Api.pushedRange, true],
    ['started', Api.startedRange, true],
    ['other thread', Api.pushedRange, false],
    ['', Api.mark, true],
  ]);
  expect(call[1].end - call[1].start).toBeGreaterThan(19e6);
  expect(call[1].site).toMatch(/ranges\+0x/);
});

test.each([
  ['by default', {}, 'abe'],
  ['with --selected-regions', { ROCPROF_SELECTED_REGIONS: '1' }, 'be'],
  ['with counted regions', { ROCPROF_SELECTED_REGIONS: '1', ROCPROF_SELECTED_REGIONS_REF_COUNT: '1' }, 'bce'],
])('pause and resume %s', async (_, env, marks) => {
  const { call } = await traced([await programWith(), 'regions'], env);
  expect(call.flatMap(({ api, name }) => (api === Api.mark ? name : [])).join('')).toBe(marks);
});

test('ranges nested past the limit are left out with a notice, and later ones are kept', async () => {
  const { call, info, output } = await traced([await programWith(), 'deep']);
  expect(output).toMatch(/^19999 /);
  expect(call).toHaveLength(16384 + 1);
  expect(call.at(-1).name).toBe('after');
  expect(info.notices.join()).toContain('too many ROCTx ranges');
});

const [closed, unclosed] = [
  ['thread that ends', 'closed'],
  ['solve', 'thread that stays', 'started', 'main'],
];
const namesOf = ({ call }) => call.map(({ name }) => name);

test('ranges that are open end with their thread or the process, and not again in a child', async () => {
  const traces = tracesByRank((await runRanks(1, [await programWith(), 'unclosed'])).folder);
  expect(traces.map(namesOf).sort()).toEqual([['child'], [...closed, ...unclosed]]);
  expect(traces.flatMap(({ state }) => state.call)).toEqual([]);
  const finished = traces.flatMap(({ call }) => call.filter(({ unfinished }) => !unfinished));
  expect(namesOf({ call: finished }).sort()).toEqual(['child', 'closed']);
});

test('the ranges that a killed process was in are in its trace', async () => {
  const { folder, ranks } = await startRanks(1, [await programWith(), 'unclosed', 'hangs']);
  const own = () => tracesByRank(folder).find(({ info }) => info.pid === ranks[0].pid);
  try {
    await vi.waitFor(() => expect(namesOf(own().state)).toContain('solve'), { timeout: 60_000, interval: 100 });
  } finally {
    ranks[0].kill('SIGKILL');
    await ranks[0];
  }
  expect([namesOf(own()), namesOf(own().state)]).toEqual([closed, unclosed]);
});

test('a buffer that changes its text changes the range’s name', async () => {
  const { call } = await traced([await programWith(), 'reused']);
  const expected = Array.from({ length: 300 }, (_, index) => ['inner', `name ${index < 200 ? 0 : index}`]);
  expect(call.map(({ name }) => name)).toEqual(expected.flat());
});

test('children forked while another thread starts ranges can start their own', async () => {
  expect((await runRanks(1, [await programWith(), 'forks'])).output[0]).toMatch(/^0 /);
});

test('Python calls ROCTx through its own handle', async () => {
  const code =
    'import ctypes, sys\nroctx = ctypes.CDLL(sys.argv[1])\nroctx.roctxRangePushA(b"step")\nroctx.roctxRangePop()';
  const { call } = await traced(['python3', '-c', code, await standInRoctx('libroctx64')]);
  expect(call.map(({ name }) => name)).toEqual(['step']);
});
