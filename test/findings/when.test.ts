// Start-up, steps and end; findings that are local in time; and judging one part of a run.
import { expect, test } from 'vitest';
import { plantedJob } from '../../bench/generate/planted-job.ts';
import { cli } from '../support/cli.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';
import { gainOf, inLockStep, jitter } from './jobs.ts';

const slowForAWhile = (factor) =>
  inLockStep(8, 200, (rank, step) => 20 * jitter(rank, step) * (rank === 5 && step >= 120 && step < 140 ? factor : 1));

test('shares and efficiencies leave out start-up and the end', async () => {
  const job = simulate(4, function* (rank, mpi) {
    mpi.work(3000 * ms);
    yield mpi.collective('barrier');
    for (let step = 0; step < 20; step++) {
      mpi.work((rank === 0 ? 50 : 25) * ms);
      yield mpi.collective();
    }
    mpi.work(500 * ms);
  });
  const { steps, efficiency } = await summaryOf(job);
  expect(steps.count).toBe(20);
  expect([steps.start_ns, steps.median_ns, steps.end_ns].map((ns) => Math.round(ns / ms))).toEqual([3000, 50, 4000]);
  expect(efficiency.load_balance).toBeCloseTo(0.625, 3);
  const { stdout } = await cli(['report', job]);
  expect(stdout).toContain('20 steps, median 50 ms; start-up 3 s, end 500 ms');
  expect(stdout).toMatch(/^Savings .* the job's own length within 0\.1%$/m);
  expect(stdout).toMatch(/^In steps {2}62% useful work, 37% waiting;/m);
  expect(stdout).toMatch(/^Time +92% useful work, 8.3% waiting, of the job/m);
});

test('a rank that is 35% slower for a tenth of the run is named, with when', async () => {
  const summary = await summaryOf(slowForAWhile(1.35));
  expect(summary.findings).toMatchObject([{ kind: 'straggler', ranks: [5] }]);
  expect(summary.verdict).toMatch(
    /^From step 121 \(2\.42 s\) to step 140 \(2\.96 s\), steps take 3[45]% longer: rank 5 /,
  );
  const [{ window, cost_ns }] = summary.findings;
  expect([window.start_ns, window.end_ns].map((ns) => Math.round(ns / 10 / ms))).toEqual([242, 296]);
  expect(cost_ns / (await gainOf(summary, slowForAWhile(1)))).toBeCloseTo(1, 1);
});

test('one long delay is found where the ranks meet only by row and by column', async () => {
  const all = [...Array(16).keys()];
  const job = (delayMs) =>
    simulate(16, function* (rank, mpi) {
      const [row, column] = [all.filter((one) => one >> 2 === rank >> 2), all.filter((one) => one % 4 === rank % 4)];
      for (let step = 0; step < 40; step++) {
        mpi.work(Math.round((10 * jitter(rank, step) + (rank === 6 && step === 17 ? delayMs : 0)) * ms));
        mpi.site = 'app+0x100';
        yield mpi.collective('allreduce', row);
        mpi.work(10 * ms);
        mpi.site = 'app+0x200';
        yield mpi.collective('allreduce', column);
      }
    });
  const summary = await summaryOf(job(300));
  expect(summary.findings).toMatchObject([{ kind: 'stall', ranks: [6] }]);
  expect(summary.verdict).toContain('in step 18');
  expect(summary.findings[0].cost_ns / (await gainOf(summary, job(0)))).toBeCloseTo(1, 1);
});

test('a change of pace on all ranks is a slowdown, with what grew', async () => {
  const job = (moreMs) =>
    simulate(4, function* (rank, mpi) {
      for (let step = 0; step < 100; step++) {
        mpi.work(Math.round(10 * jitter(rank, step) * ms), 'force');
        mpi.work((step < 60 ? 10 : 10 + moreMs) * ms, 'neighbours');
        yield mpi.collective();
      }
    });
  const summary = await summaryOf(job(6));
  expect(summary.findings).toMatchObject([{ kind: 'slowdown', ranks: [], evidence: { grew: 'work' } }]);
  expect(summary.verdict).toMatch(/^From step 61 \(1\.2 s\) on, steps take 30% longer, .* in range `neighbours`/);
  expect(summary.steps.changes).toMatchObject([{ step: 61 }]);
  expect(summary.findings[0].cost_ns / (await gainOf(summary, job(0)))).toBeCloseTo(1, 1);
});

test('a slowdown that lies mostly in some long steps is told by the mean step, which adds up to its price', async () => {
  const { findings } = await summaryOf(inLockStep(4, 400, (_, step) => (step < 200 ? 20 : step % 5 ? 22 : 42)));
  expect(findings).toMatchObject([{ kind: 'slowdown', text: expect.stringMatching(/30% longer on average/) }]);
  expect(findings[0].cost_ns / (200 * 6 * ms)).toBeCloseTo(1, 1);
});

test('slower messages are a slowdown of communication', async () => {
  const summary = await summaryOf(
    simulate(4, function* (rank, mpi) {
      for (let step = 0; step < 100; step++) {
        mpi.work(10 * ms);
        mpi.send((rank + 1) % 4);
        yield mpi.receive((rank + 3) % 4, 8, () => (step < 50 ? 1 : 6) * ms);
      }
    }),
  );
  expect(summary.findings).toMatchObject([{ kind: 'slowdown', evidence: { grew: 'communication' } }]);
  expect(summary.verdict).toContain('6.0 times as long as before in MPI_Recv');
});

test('--analyse judges only its part', async () => {
  const job = inLockStep(4, 100, (rank, step) => (rank === (step < 50 ? 1 : 3) ? 40 : 20));
  const { stdout } = await cli(['report', job, '--json', '--analyse', '2.4s:']);
  const { steps, analysed, findings } = JSON.parse(stdout);
  expect(steps.count).toBe(40);
  expect(analysed.start_ns / ms).toBeCloseTo(2400, 0);
  expect(findings).toMatchObject([{ kind: 'straggler', ranks: [3] }]);
  expect(findings[0].cost_ns / ms).toBeCloseTo(40 * 20, 0);

  const whole = await summaryOf(job);
  expect(whole.findings.map(({ ranks }) => ranks).sort()).toEqual([[1], [3]]);
  const apart = await summaryOf(
    inLockStep(4, 90, (rank, step) => ((step < 30 ? rank === 1 : step >= 60 && rank === 2) ? 50 : 20)),
  );
  expect(apart.findings.map(({ text }) => /steps take (\d+)% longer/.exec(text)[1])).toEqual(['150', '150']);
  const healthy = await summaryOf(slowForAWhile(2), { analyse: { startNs: 0, endNs: 2000 * ms } });
  expect(healthy.findings).toEqual([]);
});

test('a part of a step or two names nobody for a slight difference', async () => {
  const job = inLockStep(4, 50, (rank, step) => (rank === step % 4 ? 24 : 20) * jitter(rank, step));
  const { findings } = await summaryOf(job, { analyse: { startNs: 500 * ms, endNs: 520 * ms } });
  expect(findings).toEqual([]);
});

test.each(['9s:10s', '2:1', 'soon'])('--analyse %s is refused in one line', async (span) => {
  const { exitCode, stderr } = await cli(['report', inLockStep(2, 5, () => 10), '--json', '--analyse', span]);
  expect(exitCode).toBe(2);
  expect(stderr.trim().split('\n').at(-1)).toMatch(/^rocprof-hpc: --analyse/);
});

test('a pipeline on GPUs has steps and not microbatches, and when all slow down no GPU is blamed', async () => {
  const folder = scratchFolder();
  plantedJob(1, 'common', { pattern: 'rccl-pipeline', fault: 'slowdown', ranks: 4, steps: 40, delay: 0.3 }).record(
    folder,
  );
  const { steps, findings, verdict } = await summaryOf(folder);
  expect(steps.count).toBe(40);
  expect(findings).toMatchObject([{ kind: 'slowdown', ranks: [] }]);
  expect(verdict).toMatch(/the same kernels on the same sizes 1\.\d\d times as long\. Check the GPUs' clocks/);
});

test("a delay on both sides of the last step's end is one stall", async () => {
  const { findings } = await summaryOf(
    simulate(4, function* (rank, mpi) {
      for (let step = 0; step < 20; step++) {
        const ns = (rank === 2 && step === 19 ? 510 : 10) * ms;
        mpi.work(ns);
        yield mpi.collective();
        mpi.work(ns);
      }
    }),
  );
  expect(findings).toMatchObject([{ kind: 'stall', ranks: [2] }]);
  expect(findings[0].cost_ns / ms).toBeCloseTo(1000, 0);
});

const solver = (outerMs) =>
  simulate(4, function* (rank, mpi) {
    yield mpi.collective('bcast');
    for (let step = 0; step < 60; step++) {
      mpi.work(Math.round(outerMs(rank, step) * jitter(rank, step) * ms));
      for (let left = 3 + ((step * step) % 7); left > 0; left--) {
        mpi.send((rank + 1) % 4);
        yield mpi.receive((rank + 3) % 4);
        mpi.work(3 * ms);
        yield mpi.collective();
      }
    }
  });

test("a solver's iterations are no steps, where only a long stretch of work parts one solve from the next", async () => {
  const { steps, findings, verdict } = await summaryOf(solver((rank, step) => (rank === 2 && step >= 30 ? 33 : 25)));
  expect(steps.count).toBe(60);
  expect(findings).toMatchObject([{ kind: 'straggler', ranks: [2] }]);
  expect(verdict).toMatch(/^From step 31 /);
});

test.each([
  ['several solvers that go on until they converge', 12, 12],
  ['a few calls more now and then, as for new neighbour lists', 1, 12 * 19.5],
])('the steps are found among %s', async (_, otherRounds, count) => {
  const { steps } = await summaryOf(
    simulate(2, function* (_rank, mpi) {
      function* iterate(site, rounds) {
        mpi.site = site;
        for (let round = 0; round < rounds; round++) {
          mpi.work(ms);
          yield mpi.collective();
        }
      }
      for (let step = 0; step < 12; step++) {
        yield* iterate('app+0x100', 1);
        yield* iterate('app+0x200', otherRounds > 1 ? otherRounds + (step % 3) : 1);
        yield* iterate('app+0x300', 18 + (step % 4));
      }
    }),
  );
  expect(steps.count).toBe(count);
});

test('long pauses of one rank make no steps of their own', async () => {
  const { steps, findings } = await summaryOf(
    inLockStep(4, 80, (rank, step) => (rank === 1 && step % 4 === 0 ? 100 : 5)),
  );
  expect(steps.count).toBe(80);
  expect(findings).toMatchObject([{ kind: 'straggler', ranks: [1] }]);
});

test('a rank that slows the steps of a halo exchange is named, and is given no price far under the true one', async () => {
  const [folder, job] = [scratchFolder(), plantedJob(5141, 'common')];
  const gainNs = job.record(folder) - job.mended();
  const { findings } = await summaryOf(folder);
  expect(findings).toMatchObject([{ kind: 'straggler', ranks: job.fault.culprits }]);
  expect(findings[0].cost_ns ?? gainNs).toBeGreaterThan(0.8 * gainNs);
});
