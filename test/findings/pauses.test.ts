// Ranks that stop in turn, in made-up jobs of 30 ms of work a step, and the jobs that only look like them.
import { expect, test } from 'vitest';
import { chance } from '../../bench/generate/chance.ts';
import { SampleFlag } from '../../tables/records.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { sampled } from '../support/samples.ts';
import { jitter } from './jobs.ts';

const inStep = (line) => ['/app/train.py:3 main', `/app/train.py:${line}`];
const [forward, refresh] = [inStep('9 forward'), inStep('20 refresh')];
const collecting = { stack: forward, flags: SampleFlag.collecting };

function jobOf(size, steps, pauseMs, { stack, flags = 0 }, workMs = (rank, step) => 30 * jitter(rank, step)) {
  const program = function* (rank, mpi) {
    for (let step = 0; step < steps; step++) {
      mpi.run(Math.round(workMs(rank, step) * ms), forward);
      mpi.run(pauseMs(rank, step) * ms, stack, flags);
      yield mpi.collective();
    }
  };
  return summaryOf(simulate(size, program, () => sampled));
}

const inTurn = (size, lengthMs) => (rank, step) => (step % size === rank ? lengthMs : 0);
const byChance = (rank, step) => (chance(3, rank, step) < 0.1 ? 40 + 80 * chance(4, rank, step) : 0);
const kindsOf = ({ findings }) => findings.map(({ kind }) => kind);

test.each([
  ['the collector, of two ranks', 2, 40, inTurn(2, 172), collecting],
  ['the collector, by chance', 8, 60, byChance, collecting],
  ['the collector, where a cell is several steps', 2, 1100, inTurn(2, 45), collecting],
  ['a function', 4, 40, inTurn(4, 75), { stack: refresh }],
  ['a function that sleeps, by chance', 12, 60, byChance, { stack: refresh, flags: SampleFlag.blocked }],
])('%s: the one finding names it, and costs what a rerun gains', async (_, size, steps, pauseMs, place) => {
  const [{ findings, job }, mended] = [
    await jobOf(size, steps, pauseMs, place),
    await jobOf(size, steps, () => 0, place),
  ];
  const functions = place === collecting ? ['(garbage collection)', 'forward'] : ['refresh'];
  expect(findings).toMatchObject([{ kind: 'pauses', ranks: [], functions }]);
  expect(Math.abs(findings[0].cost_ns / (job.wall_ns - mended.job.wall_ns) - 1)).toBeLessThan(0.1);
  expect(mended.findings).toEqual([]);
});

test("the collector's pauses hold up a job on GPUs", async () => {
  const program = function* (rank, mpi) {
    for (let step = 0; step < 40; step++) {
      mpi.run(inTurn(4, 172)(rank, step) * ms, forward, SampleFlag.collecting);
      mpi.kernel('gemm', 60 * ms);
      yield mpi.collective();
    }
  };
  const { findings, ranks } = await summaryOf(simulate(4, program, () => ({ ...sampled, recordsKernels: true })));
  expect(findings).toMatchObject([{ kind: 'pauses', evidence: { cause: 'garbage_collection' } }]);
  expect(findings[0].cost_ns / (40 * 172 * ms)).toBeCloseTo(1, 1);
  expect(ranks[1].garbage_collection_ns / (10 * 172 * ms)).toBeCloseTo(1, 1);
});

test('delays that fall in the usual work are noise', async () => {
  expect(kindsOf(await jobOf(4, 40, inTurn(4, 75), { stack: forward }))).toEqual(['noise']);
});

test('one rank that collects is a straggler, and one that does so once a stall', async () => {
  const often = await jobOf(4, 40, (rank, step) => (rank === 2 && step % 2 ? 80 : 0), collecting);
  expect(often.findings).toMatchObject([{ kind: 'straggler', ranks: [2] }]);
  const once = await jobOf(4, 40, (rank, step) => (rank === 2 && step === 9 ? 800 : 0), collecting);
  expect(once.findings).toMatchObject([{ kind: 'stall', ranks: [2] }]);
});

test('work that varies is an imbalance, though short collections are spread over it', async () => {
  const workMs = (rank, step) => 40 + 80 * chance(1, rank, step);
  expect(kindsOf(await jobOf(8, 60, () => 3, collecting, workMs))).toEqual(['imbalance']);
});

test('ranks that stop together hold nobody up, and only a collector that takes much is told of', async () => {
  const together = (lengthMs) => (_, step) => (step % 10 === 5 ? lengthMs : 0);
  expect(kindsOf(await jobOf(4, 60, together(200), { stack: refresh }))).toEqual([]);
  expect(kindsOf(await jobOf(4, 60, together(30), collecting))).toEqual([]);
  expect((await jobOf(4, 60, together(200), collecting)).verdict).toMatch(
    /^The ranks spend 40% of their time in Python's/,
  );
});

test('a function that runs in every step, and longer in some, is work that varies', async () => {
  const varying = (rank, step) => 12 + Math.round(60 * chance(5, rank, step) ** 3);
  const workMs = (rank, step) => 50 * jitter(rank, step);
  expect(kindsOf(await jobOf(6, 60, varying, { stack: refresh }, workMs))).not.toContain('pauses');
});
