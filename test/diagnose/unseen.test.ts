// Each job looks as if rank 3 were at fault. It is named only if its trace is known to hold all its calls.
import { expect, test } from 'vitest';
import { MessageFlag } from '../../tables/records.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { second, writeJob } from './written-job.ts';

const lacking = (what) => (rank) => (rank === 3 && what ? { unseen: [{ what, text: 'something is hidden' }] } : {});
const namedIn = ({ findings }) => findings.flatMap(({ kind, ranks }) => ranks.map((rank) => `${kind} ${rank}`));

const skipsOne = (infoOf) =>
  writeJob(
    4,
    (one, rank) => {
      if (rank !== 3) one.allreduce();
      one.allreduce(1e6, { count: 8, bytes: 32 });
    },
    infoOf,
  );

const endsEarly = (infoOf) => writeJob(4, (one, rank) => [one.allreduce(), rank === 3 || one.allreduce()], infoOf);

const isLate = (infoOf, late = 3, members = undefined) =>
  simulate(
    4,
    function* (rank, calls) {
      for (let step = 0; step < 20; step++) {
        calls.work(rank === late ? 30 * ms : 10 * ms);
        if (members?.includes(rank) ?? true) yield calls.collective('allreduce', members);
      }
    },
    infoOf,
  );

const staysAway = (infoOf) =>
  writeJob(
    4,
    (one, rank) => {
      one.allreduce();
      one.standStill(60 * second, (ns) => rank === 3 || one.allreduce(ns, { flags: MessageFlag.posted }));
    },
    infoOf,
  );

test.each([
  ['mismatch', 'mpi', skipsOne],
  ['mismatch', 'mpi', endsEarly],
  ['straggler', 'mpi', isLate],
  ['straggler', 'rccl', isLate],
  ['hang', 'mpi', staysAway],
  ['hang', 'rccl', staysAway],
])('a %s is not held against a rank whose %s calls are unseen (%$)', async (kind, what, job) => {
  const summaryWith = (unseen) => summaryOf(job(lacking(unseen)), { live: kind === 'hang' });
  expect(namedIn(await summaryWith('gpu'))).toEqual([`${kind} 3`]);
  const summary = await summaryWith(what);
  expect(namedIn(summary)).toEqual([]);
  expect(summary.notes).toContain('On rank 3, something is hidden.');
  expect(summary.notes.join()).not.toContain('missed');
  expect(summary.efficiency).toBeNull();
  expect(summary.verdict).toMatch(
    kind === 'hang'
      ? /^Ranks 0-2 have waited .* Not all calls of rank 3 are recorded, so no rank is named/
      : /^There is no verdict on time: not all calls of rank 3 could be recorded/,
  );
});

test('a rank that is seen is still named for what it did to others that are', async () => {
  expect(namedIn(await summaryOf(isLate(lacking('mpi'), 1, [0, 1, 2])))).toEqual(['straggler 1']);
});
