// Past the limit of communicators, the rest are summed together and still matched one by one.
import { expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { mostCommunicators } from '../../aggregator/model/communicator.ts';
import { MessageFlag } from '../../tables/records.ts';
import { second, writeJob } from '../diagnose/written-job.ts';
import { summaryOf } from '../support/jobs.ts';

const copy = (one, number) => ({ communicator: one.communicator('mpi', (number + 2).toString(16)), sequence: 1 });

/** Rank 1 is 5 µs late for an all-reduce on each copy. */
function useCopies(one, rank, count) {
  for (let number = 0; number < count; number++) {
    one.nowNs += rank === 1 ? 6000 : 1000;
    one.allreduce(rank === 1 ? 1000 : 6000, copy(one, number));
  }
}

test('all are matched and their waits measured, though the ranks fold different ones', async () => {
  const count = 20_000;
  const folder = writeJob(2, (one, rank) => {
    for (let own = 0; rank === 0 && own < 30; own++) {
      const communicator = JSON.stringify({ library: 'mpi', id: `f000${own}`, name: 'own', size: 1, rank: 0 });
      one.allreduce(0, { communicator, sequence: 1 });
    }
    useCopies(one, rank, count);
  });
  await withMerge([folder], {}, ({ summary, collectives }) => {
    const rows = summary.collectives.filter(({ communicator }) => !communicator.startsWith('own'));
    expect(rows.map((row) => [row.communicator, row.count, row.unmatched])).toEqual([
      ['other communicators', count - mostCommunicators - 100, 0],
      [`MPI_COMM_WORLD (${mostCommunicators + 100} alike)`, mostCommunicators + 100, 0],
    ]);
    expect(summary.ranks.map((rank) => rank.caused_wait_ns)).toEqual([0, count * 5000]);
    expect(summary.notes).toContainEqual(expect.stringMatching(/first 1,000 communicators.*"other communicators"/));
    expect([...collectives()].filter(({ matched }) => matched)).toHaveLength(count + 30);
  });
});

test('one that is idle or has a request open while thousands come and go is still matched', async () => {
  const [idle, open] = [50_000, 50_001];
  const folder = writeJob(2, (one, rank) => {
    for (let number = 0; number < mostCommunicators; number++) one.allreduce(1000, copy(one, 60_000 + number));
    one.allreduce(1000, copy(one, idle));
    one.allreduce(1000, { ...copy(one, open), request: 1, flags: MessageFlag.posted });
    useCopies(one, rank, 25_000);
    one.allreduce(1000, { ...copy(one, open), request: 1, flags: MessageFlag.completed });
    one.allreduce(1000, { ...copy(one, idle), sequence: 2 });
  });
  const { collectives, findings } = await summaryOf(folder);
  expect(collectives.reduce((sum, { count, unmatched }) => sum + count - unmatched, 0)).toBe(
    mostCommunicators + 25_003,
  );
  expect(findings.filter(({ kind }) => kind === 'hang' || kind === 'mismatch')).toEqual([]);
});

test('a hang on the last of them names the absent rank alone', async () => {
  const count = mostCommunicators + 500;
  const folder = writeJob(3, (one, rank) => {
    useCopies(one, rank, count);
    const last = { ...copy(one, count - 1), sequence: 2, operation: 'bcast', root: 0 };
    if (rank === 0) one.allreduce(1000, last);
    one.standStill(9 * second, (ns) => rank !== 1 || one.allreduce(ns, { ...last, flags: MessageFlag.posted }));
  });
  const { findings } = await summaryOf(folder, { live: true });
  expect(findings.filter(({ kind }) => kind === 'hang')).toMatchObject([{ ranks: [2] }]);
});
