// Traces through the real rocprofiler-sdk, against what their program did: see fixtures/README.md.
import { describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { operationsOf, tracesByRank } from '../rccl/jobs.ts';
import { summaryOf } from '../support/jobs.ts';

const fixture = (name) => installed('test/rocprofiler/fixtures', name);

const saxpy = 'saxpy(int, float, float*)';
const stencil = 'void solver::stencil<double>(double*)';
const rccl = 'ncclDevKernel_Generic(ncclDevComm*, unsigned long, ncclWork*)';
const step = [
  { name: saxpy, ns: 2e6, stream: 0, range: 'step', gridX: 192, lds: 512 },
  { name: stencil, ns: 5e6, stream: 1, range: 'step', gridX: 40, gridY: 24, gridZ: 14, workgroupY: 4, lds: 612 },
  { name: rccl, ns: 3e5, stream: 1, range: 'step' },
];
const kernels = [...step, ...step, ...step, ...step, { name: rccl, ns: 3e5, stream: 1, range: '' }];

const inOrder = (rows) =>
  rows.map((row) => ({ ...row, ns: row.end - row.start })).sort((a, b) => a.dispatch - b.dispatch);
const totalsOf = (rows, key, value) => Object.fromEntries(rows.map((row) => [row[key], row[value]]));
const wavesOf = ({ counters }) =>
  totalsOf(
    counters.filter(({ name }) => name === 'SQ_WAVES'),
    'kernel',
    'total',
  );
const kernelTimes = (ranks) => ({ [saxpy]: ranks * 8e6, [stencil]: ranks * 20e6, [rccl]: ranks * 1.5e6 });
const waves = (ranks) => ({ [saxpy]: ranks * 4 * 801, [stencil]: ranks * 4 * 801, [rccl]: ranks * 5 * 801 });

describe.each([
  ['sdk-0.4', '0.4.0', 2],
  ['sdk-1.0', '1.0.0', 2],
  ['sdk-1.0-everything', '1.0.0', 1],
])('%s', (name, version, size) => {
  test('each rank has its kernels and copies, on its own GPU', () => {
    const traces = tracesByRank(fixture(name));
    expect(traces.map(({ info }) => info.gpu_runtime.version)).toEqual(Array(size).fill(version));
    for (const [rank, { kernel, memory }] of traces.entries()) {
      const gpu = rank + 1;
      expect(inOrder(kernel)).toMatchObject(kernels.map((each) => ({ ...each, agent: gpu })));
      expect(memory.filter((row) => row.name.startsWith('MEMORY_COPY'))).toMatchObject([
        { name: 'MEMORY_COPY_HOST_TO_DEVICE', source: 0, agent: gpu, bytes: 1 << 20 },
        { name: 'MEMORY_COPY_DEVICE_TO_HOST', source: gpu, agent: 0, bytes: 4096 },
      ]);
    }
  });

  test('each RCCL call has its kernel, and the all-to-all counts once', () => {
    for (const trace of tracesByRank(fixture(name))) {
      const operations = operationsOf(trace).map(({ operation, kernels }) => [operation, kernels.length]);
      expect(operations).toEqual([...Array(4).fill(['allreduce', 1]), ['alltoall', 1]]);
      expect(trace.message).toEqual([]);
    }
  });

  test('the merge matches them', async () => {
    const summary = await summaryOf(fixture(name));
    expect(totalsOf(summary.calls, 'name', 'total_ns')).toMatchObject(kernelTimes(size));
    expect(summary.collectives).toMatchObject([
      { op: 'allreduce', count: 4, unmatched: 0, bytes: 4 * 4096 },
      { op: 'alltoall', count: 1, unmatched: 0 },
    ]);
    expect(summary.unlinked_kernels).toBe(0);
  });
});

test('--sys-trace ties each kernel to its launch, and counters add up', async () => {
  const [{ call, kernel }] = tracesByRank(fixture('sdk-1.0-everything'));
  const correlations = (rows) => rows.map(({ correlation }) => correlation);
  expect(correlations(inOrder(kernel))).toEqual(correlations(call.filter(({ name }) => name === 'hipLaunchKernel')));
  expect(wavesOf(await summaryOf(fixture('sdk-1.0-everything')))).toEqual(waves(1));
});

test('a rank that is killed on ROCm 6.2 keeps its kernels, and shows where it hung', async () => {
  const summary = await summaryOf(fixture('sdk-0.4-killed'));
  expect(totalsOf(summary.calls, 'name', 'total_ns')).toMatchObject(kernelTimes(1));
  expect(summary.verdict).toContain('in hipDeviceSynchronize, after ncclAllToAll');
});

test("the files of ROCm 6.2's rocprofv3 join our traces, rank by rank", async () => {
  const summary = await summaryOf(fixture('rocprofv3-6.2'));
  expect([summary.job.size, summary.other_runs, summary.skipped_files]).toEqual([2, [], []]);
  expect(summary.calls.find(({ name }) => name === saxpy).spread.ranks).toBe(2);
  expect(totalsOf(summary.calls, 'name', 'total_ns')).toMatchObject(kernelTimes(2));
  expect(wavesOf(summary)).toEqual(waves(2));
});

test('each replay of a graph has its own kernel, through updates, nesting and a pause', async () => {
  const [first, updated, nested] = [
    [1024, 2048],
    [512, 4096],
    [1280, 1536],
  ];
  const floats = [first, first, first, 256, updated, updated, updated, nested, nested].flat();
  for (const trace of tracesByRank(fixture('sdk-1.0-graphs'))) {
    const operations = operationsOf(trace);
    expect(operations.map(({ bytes, kernels }) => [bytes / 4, ...kernels.map(({ gridX }) => gridX)])).toEqual(
      floats.map((count) => [count, count]),
    );
    // Each communicator's making was its first collective, and two replays fell into the pause.
    expect(operations.slice(-4).map(({ sequence }) => sequence)).toEqual([9, 8, 12, 11]);
  }
  const { collectives, unlinked_kernels } = await summaryOf(fixture('sdk-1.0-graphs'));
  expect(collectives.map(({ count, unmatched }) => [count, unmatched]).sort()).toEqual([
    [8, 0],
    [9, 0],
  ]);
  expect(unlinked_kernels).toBe(0);
});

test('a kernel that never ends is named with its rank, while the others wait in a replay', async () => {
  const { findings } = await summaryOf(fixture('sdk-1.0-stuck'));
  expect(findings.filter(({ kind }) => kind === 'hang')).toMatchObject([
    { ranks: [1], evidence: { kernel: 'wait_for_flag(int*)', waiting_ranks: 2 } },
  ]);
});
