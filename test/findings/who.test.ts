// Roles, the forms of imbalance, and prices that are held against reruns.
import { expect, test } from 'vitest';
import { plantedJob } from '../../bench/generate/planted-job.ts';
import { tryJob } from '../../bench/verdict/trial.ts';
import { SampleFlag } from '../../tables/records.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { sampled } from '../support/samples.ts';
import { gainOf, inLockStep, jitter } from './jobs.ts';

test('a server that waits by design adds nothing to the cost of a slow rank', async () => {
  const workers = [0, 1, 2, 3];
  const job = (slowMs) =>
    simulate(5, function* (rank, mpi) {
      for (let step = 0; step < 30; step++) {
        if (rank === 4) {
          for (const worker of workers) yield mpi.receive(worker);
          mpi.work(ms);
          continue;
        }
        mpi.work((rank === 2 ? slowMs : 30) * ms);
        yield mpi.collective('allreduce', workers);
        mpi.send(4);
      }
    });
  const summary = await summaryOf(job(40));
  expect(summary.roles).toMatchObject([{ ranks: workers }, { name: 'server', ranks: [4] }]);
  expect(summary.findings).toMatchObject([{ kind: 'straggler', ranks: [2] }]);
  expect(summary.findings[0].cost_ns / (await gainOf(summary, job(30)))).toBeCloseTo(1, 2);
  expect((await summaryOf(job(30))).findings).toEqual([]);
});

test('of two ranks with calls of their own, one is a role only if it shares no work with the other', async () => {
  const [pairs, mesh, extra] = ['pairs', 'mesh', 'extra'].map((name) => ['/app/md.py:3 main', `/app/md.py:9 ${name}`]);
  const job = (second) =>
    simulate(
      2,
      function* (rank, mpi) {
        // A made-up site is named after the length of its call's name.
        const { call } = mpi;
        mpi.call = (name, ...rest) => call.call(mpi, name.replace(/Send|Recv/, rank ? '$&_c' : '$&'), ...rest);
        for (let step = 0; step < 30; step++) {
          if (rank === 1) yield mpi.receive(0);
          else mpi.send(1);
          for (const [ns, stack] of rank === 0 ? [[20 * ms, pairs]] : second) mpi.run(ns, stack);
          if (rank === 0) yield mpi.receive(1);
          else mpi.send(0);
        }
      },
      () => sampled,
    );
  const apart = await summaryOf(job([[60 * ms, mesh]]));
  expect(apart.findings).toMatchObject([{ kind: 'imbalance', ranks: [1], evidence: { role: 'helper' } }]);
  expect(apart.findings[0].saving_ns / (30 * 20 * ms)).toBeCloseTo(1, 1);
  const slow = await summaryOf(
    job([
      [20 * ms, pairs],
      [40 * ms, extra],
    ]),
  );
  expect(slow.findings).toMatchObject([{ kind: 'straggler', ranks: [1] }]);
});

test('of two ranks, one that has all the work is promised half of it', async () => {
  const program = function* (rank, mpi) {
    mpi.caller = ['/app/md.py:3 main'];
    for (let step = 0; step < 30; step++) {
      mpi.run((rank === 0 ? 40 : 0.01) * ms, ['/app/md.py:3 main', '/app/md.py:9 pairs']);
      yield mpi.collective();
    }
  };
  const { findings } = await summaryOf(simulate(2, program, () => sampled));
  expect(findings).toMatchObject([{ kind: 'imbalance', ranks: [0], evidence: { idle_ranks: '1' } }]);
  expect(findings[0].text).toMatch(/^Rank 1 has next to no work: .* on rank 0, which spends .* in `pairs`/);
  expect(findings[0].saving_ns / (30 * 20 * ms)).toBeCloseTo(1, 1);
});

test('a rank without work is told of, and those with work are not blamed', async () => {
  const summary = await summaryOf(inLockStep(3, 40, (rank) => (rank === 2 ? 0.03 : 30)));
  expect(summary.findings).toMatchObject([{ kind: 'imbalance', ranks: [], evidence: { idle_ranks: '2' } }]);
  expect(summary.verdict).toMatch(/^Rank 2 has next to no work.* run on fewer ranks/);
  expect(summary.findings[0].saving_ns / summary.job.wall_ns).toBeCloseTo(1 / 3, 2);
});

const particlesAndMesh = (particlesMs, meshMs) =>
  simulate(4, function* (rank, mpi) {
    const particles = [0, 1, 2];
    for (let step = 0; step < 40; step++) {
      if (rank === 3) {
        yield mpi.receive(particles);
        mpi.work(meshMs * ms);
        for (const peer of particles) mpi.send(peer);
        continue;
      }
      mpi.send(3);
      mpi.work(particlesMs * ms);
      yield mpi.receive(3);
      yield mpi.collective('allreduce', particles);
    }
  });

test.each([
  ['mesh', 20, 40, [3]],
  ['particle', 40, 16, [0, 1, 2]],
])('a heavier %s role is an imbalance between roles', async (_, particlesMs, meshMs, ranks) => {
  const summary = await summaryOf(particlesAndMesh(particlesMs, meshMs));
  expect(summary.roles.map((role) => role.ranks)).toEqual([[0, 1, 2], [3]]);
  expect(summary.findings).toMatchObject([{ kind: 'imbalance', ranks }]);
  expect(summary.verdict).toContain('Give that role more of the ranks');
  const evenMs = (3 * particlesMs + meshMs) / 4;
  expect(summary.findings[0].saving_ns / (await gainOf(summary, particlesAndMesh(evenMs, evenMs)))).toBeCloseTo(1, 2);
});

test('a role that idles a little is told of in the all-clear', async () => {
  const { verdict, roles } = await summaryOf(particlesAndMesh(40, 37));
  expect(roles[1].busy).toBeCloseTo(37 / 40, 2);
  expect(verdict).toMatch(/\(rank 3\) is busy 92% of that time/);
});

const withGpus = (size, program) => simulate(size, program, () => ({ recordsKernels: true }));

test('work that varies by step names no rank and no GPU', async () => {
  const job = (msOf) =>
    withGpus(4, function* (rank, mpi) {
      yield mpi.collective('barrier');
      for (let step = 0; step < 48; step++) {
        for (const name of ['forward', 'backward']) mpi.kernel(name, Math.round(msOf(rank, step) * ms));
        yield mpi.collective();
      }
    });
  const lengthMs = (rank, step) => 10 + 4 * ((rank + step + (step >> 2)) % 4) + (step % 7) / 2;
  const summary = await summaryOf(job(lengthMs));
  expect(summary.findings).toMatchObject([{ kind: 'imbalance', ranks: [], evidence: { uneven: 'steps' } }]);
  expect(summary.verdict).toContain('sorting or packing their inputs');
  const even = job((_, step) => 16 + (step % 7) / 2);
  expect(summary.findings[0].saving_ns / (await gainOf(summary, even))).toBeCloseTo(1, 1);
});

const onGpus = (scaleOf, itemsOf) =>
  withGpus(4, function* (rank, mpi) {
    for (let step = 0; step < 24; step++) {
      for (const name of ['force', 'update']) mpi.kernel(name, 10 * ms * scaleOf(rank, step), itemsOf(rank, step));
      yield mpi.collective();
    }
  });

test.each([
  ['every step', (rank) => (rank === 1 ? 2 : 1), () => 1.25],
  ['every fourth step', (rank, step) => (rank === 1 && step % 4 === 0 ? 3 : 1), (_, step) => (step % 4 ? 1 : 1.5)],
])('larger kernels in %s are no slow GPU, and the saving is that of dividing them', async (_, scaleOf, evenOf) => {
  const job = (of) => onGpus(of, (rank, step) => 64 * of(rank, step));
  const summary = await summaryOf(job(scaleOf));
  expect(summary.findings).toMatchObject([{ kind: 'straggler', ranks: [1], evidence: { activity_kind: 'kernel' } }]);
  expect(summary.verdict).toMatch(/times the work.* Dividing it evenly would save/);
  const [{ cost_ns, saving_ns }] = summary.findings;
  expect(
    cost_ns /
      (await gainOf(
        summary,
        job(() => 1),
      )),
  ).toBeCloseTo(1, 2);
  expect(saving_ns / (await gainOf(summary, job(evenOf)))).toBeCloseTo(1, 2);
});

test('two slow ranks of different roles, which hide each other, are both named', async () => {
  const summary = await summaryOf(
    withGpus(8, function* (rank, mpi) {
      for (let step = 0; step < 24; step++) {
        mpi.kernel(rank < 4 ? 'ocean' : 'air', Math.round((rank % 4 === 1 ? 30 : 20) * jitter(rank, step) * ms));
        yield mpi.collective();
      }
    }),
  );
  expect(summary.findings.map(({ ranks }) => ranks).sort()).toEqual([[1], [5]]);
  for (const { text, cost_ns } of summary.findings) {
    expect(text).toContain('once the other slow ranks are mended');
    expect(cost_ns / (24 * 10 * ms)).toBeCloseTo(1, 1);
  }
});

test('where the replay is in doubt, the rank is named and the figures are held back', async () => {
  const summary = await summaryOf(
    simulate(4, function* (rank, mpi) {
      for (let step = 0; step < 20; step++) {
        mpi.work((rank === 2 ? 30 : 20) * ms);
        yield mpi.collective('allreduce', mpi.world, { sequence: 0 });
      }
    }),
  );
  expect(summary.findings).toMatchObject([{ kind: 'straggler', ranks: [2], cost_ns: null, saving_ns: null }]);
  expect(summary.verdict).toContain('The replay gives no saving for this job');
});

test('a slow link whose messages delay nobody costs nothing', async () => {
  const program = function* (rank, mpi) {
    mpi.caller = ['/app/md.py:3 main'];
    for (let step = 0; step < 12; step++) {
      mpi.send((rank + 1) % 4, 1e6);
      yield mpi.receive((rank + 3) % 4, 1e6, () => (rank === 2 ? 5 : 0.1) * ms);
      mpi.work((rank === 2 ? 35 : 40) * ms);
      yield mpi.collective();
    }
  };
  const { findings } = await summaryOf(simulate(4, program, (rank) => ({ host: `n${rank}` })));
  expect(findings).toEqual([]);
});

test("a slow rank's long start-up is priced apart from its steps", async () => {
  const { findings } = await summaryOf(
    simulate(4, function* (rank, mpi) {
      mpi.work((rank === 0 ? 3000 : 10) * ms);
      yield mpi.collective('barrier');
      for (let step = 0; step < 40; step++) {
        mpi.work((rank === 0 ? 40 : 20) * ms);
        yield mpi.collective();
      }
    }),
  );
  expect(findings.map(({ kind, cost_ns }) => [kind, Math.round(cost_ns / ms)])).toEqual([
    ['stall', 2990],
    ['straggler', 800],
  ]);
});

test('a rank that is slow only past a size cap gets no all-clear', async () => {
  const capped = () => ({ summed: { reason: 'size cap', from_ns: 201 * ms } });
  const job = (slowMs) => inLockStep(4, 50, (rank, step) => (rank === 1 && step >= 10 ? slowMs : 20), capped);
  const { findings, verdict } = await summaryOf(job(40));
  expect(findings).toMatchObject([{ kind: 'imbalance', evidence: { uneven: 'totals', busiest_rank: 1 } }]);
  expect(findings[0].saving_ns / ms).toBeCloseTo(40 * 15, 0);
  expect(verdict).toMatch(/^After the job's first 201 ms, rank 1 works 1\.6 s against its peers' 799 ms/);
  expect((await summaryOf(job(20))).findings).toEqual([]);
  const always = await summaryOf(inLockStep(4, 50, (rank) => (rank === 1 ? 40 : 20), capped));
  expect(always.findings).toMatchObject([{ kind: 'straggler', ranks: [1] }]);
  expect(always.verdict).toContain('past the size cap, in which rank 1 works a further 900 ms more');
});

test('a slow rank does not hide that another has no work', async () => {
  const { findings } = await summaryOf(inLockStep(6, 40, (rank) => [36, 30, 30, 30, 30, 0.03][rank]));
  expect(findings).toMatchObject([{ kind: 'straggler', ranks: [0] }, { evidence: { idle_ranks: '5' } }]);
  expect(findings.map(({ cost_ns }) => Math.round(cost_ns / 40 / ms))).toEqual([6, 5]);
});

test('work that is even over a step but not within it gets no all-clear', async () => {
  const job = (heavyMs, lightMs) =>
    simulate(4, function* (rank, mpi) {
      yield mpi.collective('bcast');
      for (let step = 0; step < 40; step++) {
        mpi.work((rank < 2 ? heavyMs : lightMs) * ms);
        yield mpi.collective('barrier');
        mpi.work((rank < 2 ? lightMs : heavyMs) * ms);
        yield mpi.collective();
      }
    });
  const summary = await summaryOf(job(30, 10));
  expect(summary.findings).toMatchObject([{ kind: 'imbalance', ranks: [], evidence: { uneven: 'phases' } }]);
  expect(summary.findings[0].saving_ns / (await gainOf(summary, job(20, 20)))).toBeCloseTo(1, 1);
});

test('long pauses that the ranks make in turn get no all-clear', async () => {
  const { findings } = await summaryOf(inLockStep(4, 80, (rank, step) => (step % 4 === rank ? 100 : 5)));
  expect(findings.map(({ ranks }) => ranks)).toEqual([[]]);
  expect(findings[0].saving_ns / (80 * (100 - 115 / 4) * ms)).toBeCloseTo(1, 1);
});

test('ranks that work in turn get no all-clear', async () => {
  const job = (inTurn) =>
    simulate(4, function* (rank, mpi) {
      for (let step = 0; step < 30; step++) {
        mpi.work(10 * ms);
        if (inTurn && rank > 0) yield mpi.receive(rank - 1);
        mpi.work(5 * ms);
        if (inTurn && rank < 3) mpi.send(rank + 1);
        yield mpi.collective('barrier');
      }
    });
  const summary = await summaryOf(job(true));
  expect(summary.findings).toMatchObject([{ kind: 'imbalance', ranks: [], evidence: { uneven: 'turns' } }]);
  expect(summary.findings[0].saving_ns / (await gainOf(summary, job(false)))).toBeCloseTo(1, 1);
});

test('of workers that share a counter, a slow one is named, and one that drew a long task is not', async () => {
  const job = (tasksMs) =>
    simulate(4, function* (rank, mpi) {
      for (const taskMs of tasksMs(rank)) {
        mpi.call('MPI_Fetch_and_op', mpi.now + 1000);
        mpi.work(taskMs * ms);
      }
      yield mpi.collective('finalize');
    });
  const tasks = (count, taskMs) => Array(count).fill(taskMs);
  const slow = await summaryOf(job((rank) => (rank === 2 ? tasks(30, 20) : tasks(40, 15))));
  expect(slow.findings).toMatchObject([{ kind: 'straggler', ranks: [2] }]);
  const long = await summaryOf(job((rank) => (rank === 2 ? [...tasks(36, 15), 360] : tasks(40, 15))));
  expect(long.findings).toMatchObject([{ kind: 'imbalance', ranks: [], evidence: { uneven: 'tasks' } }]);
  expect(long.findings[0].saving_ns / ms).toBeCloseTo(900 - 2700 / 4, -1);
});

test.each([
  ['a master with one busy and one idle worker', { pattern: 'master-workers', ranks: 3, fault: 'no-work' }],
  ['a slow worker of a queue', { pattern: 'task-queue', ranks: 8, fault: 'steady', delay: 0.4 }],
])('%s is told and priced as its rerun has it', async (_, recipe) => {
  const { isRight, costError } = await tryJob(plantedJob(1, 'common', { ...recipe, steps: 30, noise: 0.01 }));
  expect(isRight).toBe(true);
  expect(Math.abs(costError)).toBeLessThan(0.1);
});

test('of two ranks with little to do, one that sleeps is slow, and the other is not idle', async () => {
  const program = function* (rank, mpi) {
    for (let step = 0; step < 30; step++) {
      mpi.run((rank === 1 ? 40 : 0.01) * ms, ['/app/md.py:3 main', '/app/md.py:9 load'], SampleFlag.blocked);
      yield mpi.collective();
    }
  };
  expect((await summaryOf(simulate(2, program, () => sampled))).findings).toMatchObject([
    { kind: 'straggler', ranks: [1] },
  ]);
});

test.each([
  ['in start-up', 1, 0],
  ['after the last step', 0, 1],
])('uneven work %s gets no all-clear', async (phase, before, after) => {
  const job = (choreMs) =>
    simulate(6, function* (rank, mpi) {
      mpi.work(before * choreMs(rank) * ms);
      yield mpi.collective('barrier');
      for (let step = 0; step < 40; step++) {
        mpi.work(20 * ms);
        yield mpi.collective();
      }
      mpi.work(after * choreMs(rank) * ms);
    });
  expect((await summaryOf(job((rank) => 30 * rank))).verdict).toContain('Outside the steps the ranks wait 75 ms each');
  const summary = await summaryOf(job((rank) => 200 * rank));
  expect(summary.findings).toMatchObject([
    { kind: 'imbalance', ranks: [], text: expect.stringContaining(`uneven ${phase}`) },
  ]);
  expect(
    summary.findings[0].saving_ns /
      (await gainOf(
        summary,
        job(() => 500),
      )),
  ).toBeCloseTo(1, 1);
});
