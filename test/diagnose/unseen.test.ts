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

test.each([
  ['all of them', { gpu_runtime: undefined }, []],
  ['those of half the run', { gpu_gap_ns: 300 * ms }, []],
  ['those of a moment', { gpu_gap_ns: 3 * ms }, ['straggler 1']],
])(
  "where RCCL runs and rank 3's kernels are unseen (%s), a rank is named only beyond that gap",
  async (_, gap, named) => {
    const seen = { rccl: { version: '2' }, gpu_runtime: { backend: 'made-up', version: '1' } };
    const summary = await summaryOf(
      isLate((rank) => ({ ...seen, ...lacking('gpu')(rank), ...(rank === 3 && gap) }), 1),
    );
    expect(namedIn(summary)).toEqual(named);
    expect(summary.verdict.startsWith('There is no verdict')).toBe(named.length === 0);
    expect(summary.notes).toContain('On rank 3, something is hidden.');
  },
);

test.each([
  ['is whole', {}, 1],
  ["is left to the app's own profiler", { ...lacking('gpu')(3), gpu_stopped: { boot_ns: '1' } }, 0],
  ["has stopped at the cap on the SDK's memory", { gpu_stopped: { boot_ns: '1' } }, 0],
])('a kernel that is never seen to end is a hang only if GPU tracing goes on: it %s', async (_, gap, hangs) => {
  const folder = writeJob(
    2,
    (one, rank) => {
      one.rcclAllreduce();
      one.rcclAllreduce(rank === 1 ? null : ms);
      one.standStill(60 * second, undefined, 'SIGTERM');
    },
    (rank) => ({ rccl: { version: '2' }, gpu_runtime: { backend: 'made-up', version: '1' }, ...(rank === 1 && gap) }),
  );
  expect((await summaryOf(folder)).findings.filter(({ kind }) => kind === 'hang')).toHaveLength(hangs);
});

test('a job whose RCCL kernels were traced for only a part of it gets no all-clear', async () => {
  const verdictOf = async (gap) => {
    const write = (one) => Array.from({ length: 20 }, () => one.rcclAllreduce(second));
    const infoOf = () => ({ rccl: { version: '2' }, gpu_runtime: { backend: 'made-up', version: '1' }, ...gap });
    return (await summaryOf(writeJob(2, write, infoOf))).verdict;
  };
  const origin = { boot_ns: '0', real_ns: '0' };
  expect(await verdictOf({})).not.toContain('not measured');
  expect(await verdictOf({ origin, gpu_stopped: { boot_ns: `${5 * second}` } })).toContain(
    '75% of the job is after the tracing of RCCL kernels had stopped',
  );
});
