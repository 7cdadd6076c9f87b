import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Coverage } from '../../aggregator/profile/coverage.ts';
import { Api, MessageFlag } from '../../tables/records.ts';
import { communicator, ms, simulate, summaryOf, traceOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

/** Four ranks whose RCCL numbering runs against the job's. `write` gets the rank, its writer and a way to enqueue. */
function rcclJob(write, how = 'exit') {
  const folder = scratchFolder();
  for (let rank = 0; rank < 4; rank++) {
    const writer = traceOf(folder, rank, 4, { gpu_runtime: { backend: 'made-up', version: '1' } });
    const enqueue = (atMs, sequence, link, bytes = 3e8) => {
      const call = writer.add('call', {
        start: atMs * ms,
        end: atMs * ms + 5000,
        api: Api.rccl,
        name: 'ncclAllReduce',
      });
      const identity = { communicator: communicator([3, 2, 1, 0], rank, 'rccl'), operation: 'allreduce', sequence };
      writer.add('collective', { call, flags: MessageFlag.posted, ...identity, root: -1, bytes, link });
    };
    const kernel = (name, fromMs, toMs, link = 0) =>
      writer.add('kernel', { start: fromMs * ms, end: toMs * ms, name, link });
    write(rank, { enqueue, kernel, writer });
    writer.close(how);
  }
  return summaryOf(folder);
}

test("a collective's kernel splits into waiting and transfer, and a late host is told from a busy GPU", async () => {
  const summary = await rcclJob((rank, { enqueue, kernel, writer }) => {
    enqueue(rank === 1 ? 98 : 1, 1, 1);
    kernel('ncclDevKernel_Generic', rank === 1 ? 98 : 1, 101, 1);
    // This kernel reaches the trace before its call.
    kernel('ncclDevKernel_Generic', rank === 2 ? 160 : 120, 163, 2);
    writer.flush();
    kernel('force', 110, rank === 2 ? 160 : 130);
    enqueue(111, 2, 2);
    writer.add('memory', { start: 162 * ms, end: 170 * ms, api: Api.memoryCopy, name: 'MEMORY_COPY_DEVICE_TO_HOST' });
  });
  expect(summary.collectives).toMatchObject([
    {
      ...{ library: 'rccl', op: 'allreduce', ranks: [3, 2, 1, 0], count: 2, unmatched: 0, bytes: 6e8 },
      ...{ wait_ns: 3 * (97 + 40) * ms, transfer_ns: 6 * ms, algbw_gbps: 100, busbw_gbps: 150 },
      last: [
        { rank: 1, host_late_ns: 97 * ms, gpu_busy_ns: 0 },
        { rank: 2, host_late_ns: 0, gpu_busy_ns: 40 * ms },
      ],
    },
  ]);
  expect(summary.worst_collectives).toMatchObject([
    { last_rank: 1, why_last: 'host', busy_with: [] },
    { last_rank: 2, why_last: 'gpu', busy_with: ['force'] },
  ]);
  const onPath = Object.fromEntries(
    summary.critical_path.activities.map(({ kind, name, time_ns }) => [`${kind} ${name}`, time_ns / ms]),
  );
  // Rank 1's host took 98 ms. Then rank 2's GPU was the late one, but it had nothing to do from 101 to 110 ms.
  expect(onPath).toMatchObject({ 'kernel force': 50, 'host ncclAllReduce': 98 + 9 });
  const parts = ['compute_ns', 'overlapped_comm_ns', 'exposed_comm_ns', 'copy_ns', 'idle_ns', 'wall_ns'];
  expect(parts.map((part) => summary.ranks[0][part] / ms)).toEqual([10, 10, 133, 7, 10, 170]);
});

test('grouped calls are each counted, and their shared kernel is timed once', async () => {
  const summary = await rcclJob((rank, { enqueue, kernel }) => {
    enqueue(1, 1, 7, 1e8);
    enqueue(1.1, 2, 7, 3e8);
    kernel('ncclDevKernel_Generic', rank === 0 ? 12 : 2, 16, 7);
    kernel('ncclDevKernel_Generic', 20 + 5 * rank, 21 + 5 * rank);
  });
  expect(summary.collectives).toMatchObject([{ count: 2, bytes: 4e8, wait_ns: 30 * ms, transfer_ns: 4 * ms }]);
  expect(summary.ranks.map(({ wait_ns }) => wait_ns / ms)).toEqual([0, 10, 10, 10]);
  expect(summary.unlinked_kernels).toBe(4);
});

test('a collective that one rank lacks is unmatched and named, and matching resumes', async () => {
  const summary = await rcclJob((rank, { enqueue, kernel }) => {
    for (const sequence of rank === 3 ? [1, 3] : [1, 2, 3]) {
      enqueue(10 * sequence, sequence, sequence);
      kernel('ncclDevKernel_Generic', 10 * sequence + 1, 10 * sequence + 2, sequence);
    }
  });
  expect(summary.collectives).toMatchObject([{ count: 2, unmatched: 1 }]);
  expect(summary.notes.join()).toContain('rank 3 missed');
});

test('an RCCL call without kernel times gives no waiting and no bandwidth', async () => {
  const summary = await rcclJob((rank, { enqueue }) => enqueue(1 + rank, 1, 1));
  expect(summary.collectives).toMatchObject([{ count: 1, wait_ns: null, algbw_gbps: null }]);
  expect(summary.ranks[0].wait_ns).toBeNull();
});

test.each([
  ['bcast', 1, [], [20, 0, 20]],
  ['reduce', 0, [2], [20, 0, 0]],
  ['reduce', 1, [0, 2], [0, 0, 0]],
  ['reduce', 1, [0], [0, 0, 20]],
  ['scan', -1, [], [0, 0, 20]],
])(
  'in %s with root %i, which %j leave at once, those that the late rank holds wait',
  async (operation, root, free, expected) => {
    const folder = simulate(3, function* (rank, mpi) {
      mpi.work(rank === 1 ? 20 * ms : 0);
      yield mpi.collective(operation, undefined, { root }, !free.includes(rank));
      if (free.includes(rank)) mpi.work(20 * ms);
    });
    expect((await summaryOf(folder)).ranks.map(({ wait_ns }) => wait_ns / ms)).toEqual(expected);
  },
);

test('coverage counts each moment once', () => {
  const property = fc.property(
    fc.array(fc.tuple(fc.nat(90), fc.nat(9)), { maxLength: 400, size: 'max' }),
    (intervals) => {
      const coverage = new Coverage({ bins: 4, binNs: 25 });
      const byRows = new Coverage({ bins: 4, binNs: 25 });
      const column = (of) => Float64Array.from(intervals, of);
      byRows.addRows(
        column(([start, length]) => start + length),
        column(([, length]) => length),
        0,
        intervals.length,
      );
      const covered = new Set();
      for (const [start, length] of intervals) {
        coverage.add(start, start + length);
        for (let ns = start; ns < start + length; ns++) covered.add(ns);
      }
      const expected = [0, 1, 2, 3].map((bin) => [...covered].filter((ns) => Math.floor(ns / 25) === bin).length);
      expect([[...coverage.finish()], [...byRows.finish()]]).toEqual([expected, expected]);
    },
  );
  fc.assert(property, { seed: 2, numRuns: 60 });
});

test.each([
  [{ count: 0, bytes: 0, datatype: 'MPI_DOUBLE' }, { count: 0, bytes: 0, datatype: 'MPI_INT' }, 1],
  [{ count: 1, datatype: 'MPI_2INT' }, { count: 2, datatype: 'MPI_INT' }, 1],
  [{ count: 2, datatype: 'MPI_FLOAT' }, { count: 2, datatype: 'MPI_INT' }, 0],
])('%o and %o match %i times', async (first, others, count) => {
  const folder = simulate(3, function* (rank, mpi) {
    yield mpi.collective('bcast', undefined, { root: 0, ...(rank === 0 ? first : others) });
  });
  const summary = await summaryOf(folder);
  expect(summary.collectives).toMatchObject([{ count }]);
  expect(summary.findings).toHaveLength(1 - count);
});

test('many copies of one communicator share a row', async () => {
  const folder = simulate(2, function* (rank, mpi) {
    for (let copy = 0; copy < 20; copy++) {
      const descriptor = { ...JSON.parse(communicator([0, 1], rank)), id: `a${copy}`, name: 'MPI_Comm_dup' };
      yield mpi.collective('allreduce', undefined, { communicator: JSON.stringify(descriptor) });
    }
  });
  expect((await summaryOf(folder)).collectives).toMatchObject([{ communicator: 'MPI_Comm_dup (20 alike)', count: 20 }]);
});
