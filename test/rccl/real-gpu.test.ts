// Traces of real NCCL on an H100 (see fixtures/README.md), through the merge.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { median, sum } from '../../aggregator/base/numbers.ts';
import { summaryOf, traceOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';
import { operationsOf, tracesByRank } from './jobs.ts';
import { testTour } from './tour.ts';

const fixture = (name) => installed('test/rccl/fixtures', name);
const allReduces = ({ collectives }) => collectives.find(({ library, op }) => library === 'rccl' && op === 'allreduce');
const ranksOf = ({ findings }, kind) => findings.filter((finding) => finding.kind === kind).map(({ ranks }) => ranks);
const error = (measured, expected) => Math.abs(measured / expected - 1);
const plantedNs = 12 * 200e6;

describe.each([2, 4])('on %i ranks', (size) => {
  describe('a tour of NCCL', () => testTour(size, () => fixture(`tour-${size}`)));

  test.each([
    ['host-delay', 'host_late_ns', 'gpu_busy_ns', { why_last: 'host' }],
    ['slow-kernel', 'gpu_busy_ns', 'host_late_ns', { why_last: 'gpu', busy_with: ['slow_kernel(unsigned long)'] }],
  ])('a planted %s is measured within 5%% and told from the other', async (name, cause, other, why) => {
    const summary = await summaryOf(fixture(`${name}-${size}`));
    const { count, unmatched, wait_ns, last } = allReduces(summary);
    expect({ count, unmatched, last }).toMatchObject({ count: 12, unmatched: 0, last: [{ rank: 1, count: 12 }] });
    expect(error(last[0][cause], plantedNs)).toBeLessThan(0.05);
    expect(last[0][other]).toBeLessThan(0.05 * plantedNs);
    expect(error(wait_ns, (size - 1) * plantedNs)).toBeLessThan(0.05);
    expect(summary.worst_collectives[0]).toMatchObject({ op: 'allreduce', last_rank: 1, ...why });
    expect(ranksOf(summary, 'straggler')).toEqual([[1]]);
  });

  test('every collective of a DDP training run has its kernel, and is matched', async () => {
    for (const trace of tracesByRank(fixture(`ddp-${size}`))) {
      expect(operationsOf(trace).map(({ kernels }) => kernels.length)).toEqual(Array(34).fill(1));
    }
    const summary = await summaryOf(fixture(`ddp-${size}`));
    expect(allReduces(summary)).toMatchObject({ count: 29, unmatched: 0 });
    expect(summary.unlinked_kernels).toBe(0);
    expect(ranksOf(summary, 'straggler')).toEqual([]);
  });

  test('its kernels are those that PyTorch’s profiler saw in another run', () => {
    const profiled = JSON.parse(gunzipSync(readFileSync(fixture(`pytorch-kernels-${size}.json.gz`))));
    for (const [rank, { call, kernel }] of tracesByRank(fixture(`ddp-${size}`)).entries()) {
      const first = kernel.find(({ range }) => range === 'step');
      const trained = kernel.filter(({ dispatch }) => dispatch >= first.dispatch);
      const ours = (name) => trained.filter((row) => row.name === name).map(({ start, end }) => end - start);
      const theirs = Object.entries(profiled[rank]);
      expect(call.filter(({ name }) => name === 'step')).toHaveLength(10);
      expect(trained).toHaveLength(sum(theirs.map(([, times]) => times.length)));
      expect(theirs.map(([name]) => ours(name).length)).toEqual(theirs.map(([, times]) => times.length));
      // NCCL's kernels mostly wait, and the ranks take turns on one GPU, so it is the others' medians that repeat.
      const computing = theirs.filter(([name]) => !name.startsWith('nccl'));
      const total = (timesOf) => sum(computing.map((entry) => entry[1].length * median(timesOf(entry))));
      expect(
        error(
          total(([name]) => ours(name)),
          total(([, times]) => times),
        ),
      ).toBeLessThan(0.03);
    }
  });
});

test('steps are found in a run that is nearly all start-up, and a hang is no step and makes no role', async () => {
  expect((await summaryOf(fixture('ddp-2'))).steps.count).toBe(10);
  const { steps, roles } = await summaryOf(fixture('stall-4'));
  expect(steps.end_ns).toBeLessThan(5e9);
  expect(roles).toMatchObject([{ ranks: [0, 1, 2, 3] }]);
});

test('graph replays that were recorded without links are matched by their ends', async () => {
  const { collectives, unlinked_kernels } = await summaryOf(fixture('graph-2'));
  expect(unlinked_kernels).toBe(0);
  const reductions = collectives.filter(({ op }) => op === 'allreduce').sort((a, b) => a.count - b.count);
  expect(reductions).toMatchObject([
    { count: 3, unmatched: 0, inferred: false },
    { count: 5, unmatched: 0, inferred: true, ranks: [0, 1] },
  ]);
  // By their kernels' starts, rank 1 was so much later in all.
  expect(reductions[1].wait_ns / 1e6).toBeCloseTo(21.9, 1);
});

test.each(['host-delay-4', 'slow-kernel-4'])(
  'with only its kernels and CUDA calls, %s gives the same culprit',
  async (name) => {
    const folder = scratchFolder();
    for (const { info, kernel, call } of tracesByRank(fixture(name))) {
      const writer = traceOf(folder, info.rank, 4, { origin: info.origin, gpu_runtime: info.gpu_runtime });
      for (const row of kernel) writer.add('kernel', { ...row, link: 0 });
      for (const row of call) if (row.name.startsWith('cuda')) writer.add('call', row);
      writer.close('exit');
    }
    const [linked, inferred] = [await summaryOf(fixture(name)), await summaryOf(folder)];
    expect(allReduces(inferred)).toMatchObject({ count: 12, inferred: true, wait_ns: allReduces(linked).wait_ns });
    expect(ranksOf(inferred, 'straggler')).toEqual([[1]]);
  },
);

test.each(['stall-4-live', 'stall-4'])(
  'the time in a kernel that hangs is waiting, also once it is aborted: %s',
  async (name) => {
    const { ranks, waiting } = await summaryOf(fixture(name));
    expect(ranks.map(({ wait_ns }) => wait_ns > 9e9)).toEqual([true, false, true, true]);
    expect(waiting.unended_ns).toBeGreaterThan(3 * 9e9);
  },
);

test('copies, blocking calls and the GPU are described', () => {
  const [{ memory, call, info }] = tracesByRank(fixture('graph-2'));
  const copy = memory.find(({ name }) => name === 'MEMORY_COPY_DEVICE_TO_HOST');
  const caller = call.find(({ correlation }) => correlation === copy.correlation);
  expect([copy.bytes, caller.name]).toEqual([1024, 'cudaMemcpy']);
  expect([caller.start < copy.start, copy.end < caller.end]).toEqual([true, true]);
  expect(info.agents).toMatchObject([{ type: 'GPU', name: 'sm_90', product: expect.stringContaining('H100') }]);
});

test('kernels before one that never ends are in the trace of a process killed a second later', () => {
  const [{ kernel, state, info }] = tracesByRank(fixture('endless-1'));
  expect(info.ending).toBeUndefined();
  expect(kernel.filter(({ name }) => name === 'short_kernel()')).toHaveLength(5);
  expect(state.call).toMatchObject([{ name: 'cudaDeviceSynchronize' }]);
});

describe.each([
  ['while it hangs', '-live'],
  ['after the watchdog', ''],
])('a DDP job with a skipped collective, %s', (_, moment) => {
  test('names the rank that stopped there', async () => {
    expect(ranksOf(await summaryOf(fixture(`stall-4${moment}`)), 'hang')).toEqual([[1]]);
  });

  test('names the rank that went on to the next one', async () => {
    const summary = await summaryOf(fixture(`skip-4${moment}`));
    expect(ranksOf(summary, 'mismatch')).toEqual([[1]]);
    expect(ranksOf(summary, 'hang')).toEqual([[1]]);
    expect(ranksOf(summary, 'gpu_idle')).toEqual([]);
  });
});

test("while PyTorch's profiler runs on rank 0, its kernels are left to it, and nobody is accused", async () => {
  const linked = (trace) =>
    operationsOf(trace)
      .map(({ kernels }) => kernels.length)
      .join('');
  const [profiled, other] = tracesByRank(fixture('own-profiler-2'));
  expect([linked(profiled), linked(other)]).toEqual([
    expect.stringMatching(/^1+0{9}1+$/),
    expect.stringMatching(/^1+$/),
  ]);
  const { findings, notes, verdict } = await summaryOf(fixture('own-profiler-2'));
  expect(findings).toEqual([]);
  expect(verdict).toMatch(/^There is no verdict on time/);
  expect(notes.join()).toContain("On rank 0, kernels and copies are not recorded while the app's own profiler runs");
});
