// Whom a one-sided call waited for, in written jobs whose answers are exact.
import { expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { writeJob } from '../diagnose/written-job.ts';
import { ms } from '../support/jobs.ts';

/** Each rank's calls are `[name, from, until, target, exclusive, window]`, in milliseconds. */
async function waitsIn(...ranks) {
  const folder = writeJob(ranks.length, (one, rank) => {
    one.allreduce(ms);
    for (const [name, from, until, target = -1, exclusive = 0, window = 'f'] of [['Win_sync', 1, 1], ...ranks[rank]]) {
      one.nowNs = from * ms;
      const call = one.call(`MPI_${name}`, (until - from) * ms);
      one.trace.add('access', { call, communicator: one.communicator('mpi', window), target, exclusive });
    }
    one.nowNs = 1000 * ms;
  });
  return withMerge([folder], {}, ({ waits, summary }) => ({
    waits: Array.from(waits(), ({ rank, cause, startNs, endNs }) => [rank, cause, startNs / ms, endNs / ms]),
    caused: summary.ranks.map(({ caused_wait_ns }) => Math.round(caused_wait_ns / ms)),
    unmeasured: summary.ranks.map(({ unmeasured_ns }) => Math.round(unmeasured_ns / ms)),
  }));
}

const holds = (from, until, ...lock) => [
  ['Win_lock', from, from, ...lock],
  ['Win_unlock', until, until, lock[0], 0, lock[2]],
];

test("a queue for a lock is its holder's doing", async () => {
  const queues = (from, until) => [
    ['Win_lock', from, until, 0, 1],
    ['Win_unlock', until + 1, until + 1, 0],
  ];
  const { waits, caused } = await waitsIn([], holds(10, 100, 0, 1), queues(20, 101), queues(20, 103));
  expect(waits).toEqual([
    [2, 1, 20, 100],
    [3, 2, 20, 102],
  ]);
  expect(caused[1]).toBeGreaterThanOrEqual(160);
  expect(caused[2]).toBeLessThanOrEqual(1);
});

test.each([
  ['shares the lock', holds(10, 100, 0, 0)],
  ['locks another target', holds(10, 100, 1, 1)],
  ['locks another window', holds(10, 100, 0, 1, 'e')],
  ['let go long before', holds(10, 40, 0, 1)],
  ['came just before the end', holds(95, 100, 0, 1)],
])('a rank that %s is not blamed, and the stay is not measured', async (_, calls) => {
  const found = await waitsIn([], calls, [['Win_lock', 20, 101, 0, 0]]);
  expect(found).toMatchObject({ waits: [], unmeasured: [0, 0, 81] });
});

test('a flush waits for the one of its targets that was outside MPI until then', async () => {
  const origin = [
    ['Win_lock_all', 10, 10],
    ['Put', 11, 11, 1],
    ['Put', 12, 12, 2],
    ['Win_flush_all', 20, 101],
  ];
  const [inside, outside] = [[['Win_free', 5, 200]], [['Win_free', 100, 200]]];
  const bystander = [['Win_free', 100.5, 200]];
  expect((await waitsIn(origin, inside, outside, bystander)).waits).toEqual([[0, 2, 20, 100]]);
});

test("an epoch waits for the target's post, and the target for the origin's end", async () => {
  const origin = [
    ['Win_start', 10, 51],
    ['Put', 52, 52, 1],
    ['Win_complete', 150, 150],
  ];
  const target = [
    ['Win_free', 2, 50],
    ['Win_post', 50, 50],
    ['Win_wait', 60, 151],
  ];
  expect((await waitsIn(origin, target)).waits).toEqual([
    [0, 1, 10, 50],
    [1, 0, 60, 150],
  ]);
});

test('an access of several round trips waits for all the absences of its target', async () => {
  const target = [40, 70, 100].map((at) => ['Win_sync', at, at]);
  const origin = [
    ['Win_lock', 10, 10, 1],
    ['Win_unlock', 11, 101, 1],
  ];
  expect((await waitsIn(origin, target)).waits).toEqual([[0, 1, 11, 100]]);
});
