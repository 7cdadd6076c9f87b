// What the machine does to the ranks is held against none of them, and hides no fault that is greater.
import { expect, test } from 'vitest';
import { chance, normal } from '../../bench/generate/chance.ts';
import { plantedJob } from '../../bench/generate/planted-job.ts';
import { tryJob } from '../../bench/verdict/trial.ts';
import { Gauge } from '../../tables/records.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { sampled } from '../support/samples.ts';
import { inLockStep, jitter } from './jobs.ts';

const named = async (job) => (await summaryOf(job)).findings.flatMap(({ ranks }) => ranks);

test('cores whose speed drifts by a few percent name nobody, and hide no slow rank', async () => {
  const drift = (seed, rank, step) =>
    Array.from({ length: 30 }, (_, ago) => 0.012 * 0.9 ** ago * normal(seed, rank, step - ago, 1)).reduce(
      (a, b) => a + b,
    );
  const job = (seed, slow) =>
    inLockStep(8, 50, (rank, step) => 20 * (1 + drift(seed, rank, step)) * (rank === 1 ? slow : 1));
  for (let seed = 1; seed <= 10; seed++) expect(await named(job(seed, 1)), `seed ${seed}`).toEqual([]);
  expect(await named(job(1, 1.15))).toEqual([1]);
});

test('of two ranks, one is not slow because the other became faster', async () => {
  const job = (own, other) =>
    inLockStep(2, 60, (rank, step) => 20 * jitter(rank, step) * (step < 30 ? 1 : [own, other][rank]));
  expect(await named(job(1, 0.8))).toEqual([]);
  expect(await named(job(1.25, 1))).toEqual([0]);
});

test('one slow step is no stall, but a short delay that is much of a short job is', async () => {
  const job = (steps) =>
    inLockStep(4, steps, (rank, step) => 10 * jitter(rank, step) + (rank === 2 && step === 9 ? 15 : 0));
  expect(await named(job(100))).toEqual([]);
  expect((await summaryOf(job(20))).findings).toMatchObject([{ kind: 'stall', ranks: [2] }]);
});

test('a few spikes that all strike one rank name it', async () => {
  const job = inLockStep(4, 43, (rank, step) => 100 * jitter(rank, step) + (rank === 0 && step % 10 === 2 ? 60 : 0));
  expect((await summaryOf(job)).findings).toMatchObject([{ kind: 'straggler', ranks: [0] }]);
});

test('work that varies is told of where it costs little, and the jitter of equal work is not', async () => {
  const job = (size, spread) => inLockStep(size, 100, (rank, step) => 20 * (1 + spread * chance(1, rank, step)));
  const [{ evidence, cost_ns }] = (await summaryOf(job(2, 0.2))).findings;
  expect(evidence.uneven).toBe('steps');
  expect(cost_ns).toBeLessThan(0.04 * 100 * 20 * ms);
  expect((await summaryOf(job(16, 0.12))).findings).toEqual([]);
});

/** Each rank spins as it waits, and stands ready without a core for `queuedMs` of each step's work. */
function queueing(queuedMs) {
  const program = function* (rank, mpi) {
    let queuedNs = 0;
    const read = () => {
      mpi.writer.add('sample', { time: mpi.now, gauge: Gauge.runQueueNs, agent: -1, value: queuedNs });
      mpi.writer.add('sample', { time: mpi.now, gauge: Gauge.cpuNs, agent: -1, value: mpi.now - queuedNs });
    };
    read();
    for (let step = 0; step < 60; step++) {
      const ns = Math.round(queuedMs(rank, step) * ms);
      mpi.run(20 * ms + ns, ['/app/md.py:3 main', '/app/md.py:9 pairs']);
      queuedNs += ns;
      yield mpi.collective();
      if (step % 30 === 29) read();
    }
  };
  return summaryOf(simulate(4, program, () => sampled));
}

test('a rank without a core is told as that, and its code is not blamed', async () => {
  const { findings, verdict } = await queueing((rank) => (rank === 1 ? 20 : 0));
  expect(findings).toMatchObject([{ kind: 'straggler', ranks: [1], evidence: { system: 'descheduled' } }]);
  expect(verdict).toContain(
    'It is descheduled: it stands ready without a core 50% of the time, 1.2 s more than its peers',
  );
  expect(verdict).not.toContain('pairs');
});

test('a moment without a core names nobody, and ranks that all lack cores are noise', async () => {
  const once = await queueing((rank, step) => (rank === 1 && step === 20 ? 90 : 0));
  expect(once.findings.flatMap(({ ranks }) => ranks)).toEqual([]);
  const { findings, verdict } = await queueing((rank, step) => 20 * chance(1, rank, step));
  expect(findings).toMatchObject([{ kind: 'noise', ranks: [] }]);
  expect(verdict).toMatch(/stand ready without a core about \d\d% of their working time/);
});

test.each([
  ['naps in which no sample fell', 1_000_167, 'common'],
  ["the steps of a chain's last rank, which begin with its call", 807, 'odd'],
])('%s are held against nobody', async (_, seed, family) => {
  expect(await tryJob(plantedJob(seed, family))).toMatchObject({ isRight: true, accusesInnocent: false });
});
