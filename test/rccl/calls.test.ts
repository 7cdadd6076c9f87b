import { beforeAll, describe, expect, test, vi } from 'vitest';
import { summaryOf } from '../support/jobs.ts';
import { operationsOf, runRanks, standInProgram, startRanks, tracesByRank } from './jobs.ts';
import { testTour } from './tour.ts';

const program = await standInProgram();

describe('a tour of RCCL on 4 ranks', () => {
  let folder = '';
  beforeAll(async () => {
    ({ folder } = await runRanks(4, [program, 'tour'], { kernels: true }));
  });
  testTour(4, () => folder);
});

test.each([true, false])('the late rank is named by its rank in the job (kernels traced: %s)', async (kernels) => {
  const { folder } = await runRanks(3, [program, 'late'], { kernels });
  const row = (await summaryOf(folder)).collectives.find(({ op }) => op === 'allreduce');
  expect(row).toMatchObject({ library: 'rccl', count: 12, unmatched: 0, bytes: 12 * 1024 });
  expect(row.ranks.toSorted()).toEqual([0, 1, 2]);
  expect(row.last[0].rank).toBe(1);
  expect(row.wait_ns).toBeGreaterThan(12 * 40e6);
});

test('calls raise no floating-point flag', async () => {
  const { output, folder } = await runRanks(1, [program, 'flags']);
  expect(output).toEqual(['0']);
  expect(operationsOf(tracesByRank(folder)[0])).toHaveLength(20);
});

test('calls are passed on when there is no memory left for us', async () => {
  const { exitCode, stdout, stderr } = await (await startRanks(1, [program, 'starved'])).ranks[0];
  expect([exitCode, stdout]).toEqual([0, 'refused 200000']);
  expect(stderr).toContain('recording stops here and the program goes on: the process is out of memory');
});

test('one process drives two GPUs, in a group and from two threads', async () => {
  const { folder } = await runRanks(1, [program, 'several-gpus'], { kernels: true });
  const rows = operationsOf(tracesByRank(folder)[0]);
  expect(new Set(rows.map(({ communicator }) => communicator.id)).size).toBe(1);
  for (const gpu of [0, 1]) {
    const own = rows.filter(({ communicator }) => communicator.rank === gpu);
    expect(own.map(({ sequence }) => sequence)).toEqual(Array.from({ length: 21 }, (_, index) => index + 2));
    expect(own.map(({ kernels, stream }) => kernels.filter((kernel) => kernel.stream === stream).length)).toEqual(
      Array(21).fill(1),
    );
  }
  const row = (await summaryOf(folder)).collectives.find(({ op }) => op === 'allreduce');
  expect(row).toMatchObject({ count: 21, unmatched: 0 });
});

test('a vector all-to-all has the larger of what it sends and receives', async () => {
  const { folder } = await runRanks(2, [program, 'vector']);
  expect(tracesByRank(folder).map((trace) => operationsOf(trace))).toMatchObject([
    [{ operation: 'alltoallv', count: -1, bytes: 31 * 4 }],
    [{ operation: 'alltoallv', count: -1, bytes: 34 * 4 }],
  ]);
});

test('calls that fail keep their results and take no number', async () => {
  const { folder, output } = await runRanks(2, [program, 'errors']);
  expect(output).toEqual(['4 4 4 4', '4 4 4 4']);
  const [trace] = tracesByRank(folder);
  expect(trace.call).toHaveLength(6);
  expect(operationsOf(trace)).toMatchObject([{ operation: 'allreduce', sequence: 2 }]);
});

test('a pause on one rank does not shift the matching, and kernels know their range', async () => {
  const { folder } = await runRanks(2, [program, 'paused'], { kernels: true });
  const last = { count: 2, sequence: 3, kernels: [{ range: 'step' }] };
  expect(tracesByRank(folder).map((trace) => operationsOf(trace))).toMatchObject([
    [last],
    [{ count: 1, sequence: 2, kernels: [{ range: '' }] }, last],
  ]);
});

test('--rccl-trace=no leaves the calls out', async () => {
  const { folder } = await runRanks(2, [program, 'paused'], { env: { ROCPROF_RCCL_API_TRACE: '0' } });
  expect(tracesByRank(folder)[1].call.map(({ name }) => name)).toEqual(['step']);
});

test('a call that never returns shows while the job runs, and the absent member is known', async () => {
  const { folder, ranks } = await startRanks(2, [program, 'hang']);
  try {
    await vi.waitFor(
      async () => {
        expect(operationsOf(tracesByRank(folder)[0].state)).toMatchObject([{ count: 7, sequence: 1 }]);
        const row = (await summaryOf(folder)).collectives.find(({ op }) => op === 'allreduce');
        expect(row).toMatchObject({ ranks: [0, 1], count: 0, unmatched: 1 });
      },
      { timeout: 20_000, interval: 300 },
    );
  } finally {
    for (const rank of ranks) rank.kill('SIGKILL');
    await Promise.all(ranks);
  }
});
