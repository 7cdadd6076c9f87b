// On seeded random jobs, however their time is cut into slices, the replay gives what a plain serial rerun gives.
import { expect, test } from 'vitest';
import { planMerge } from '../../aggregator/merge/plan.ts';
import { JobReplay } from '../../aggregator/merge/replay.ts';
import { passRunner, runPasses } from '../../aggregator/merge/run-passes.ts';
import { runTask } from '../../aggregator/merge/tasks.ts';
import { readJob } from '../../aggregator/read/job.ts';
import { ReplayState } from '../../aggregator/replay/state.ts';
import { seeded } from '../align/simulation.ts';
import { scratchFolder } from '../support/traces.ts';
import { rendezvousBytes, runSerially } from './serial-replay.ts';

const kinds = ['chain', 'halo', 'polled halo', 'allreduce', 'overlapped', 'bcast', 'reduce', 'scan'];

function randomJob(roll) {
  const size = 2 + roll(6);
  const world = [...Array(size).keys()];
  // Without collectives, a slice's guess seldom comes true.
  const known = roll(3) === 0 ? 2 : kinds.length;
  const steps = Array.from({ length: 20 + roll(60) }, () => ({
    kind: kinds[roll(known)],
    work: world.map(() => [0, 1].map(() => 4000 * (100 + roll(roll(10) === 0 ? 30_000 : 3000)))),
    shift: 1 + roll(size - 1),
    bytes: roll(2) ? 8 : rendezvousBytes,
    isSplit: roll(2) === 0,
  }));
  const program = (factors) => (rank, mpi) => {
    for (const { kind, work, shift, bytes, isSplit } of steps) {
      const [before, during] = work[rank].map((ns) => ns * factors[rank]);
      const members = world.filter((other) => !isSplit || other < shift === rank < shift);
      const [next, last] = [(rank + shift) % size, (rank + size - shift) % size];
      mpi.work(before);
      if (kind === 'chain') {
        if (rank >= shift) mpi.receive(last, bytes);
        if (rank + shift < size) mpi.send(next, bytes);
      } else if (kind.endsWith('halo')) {
        const requests = [mpi.irecv(last, bytes), mpi.isend(next, bytes)];
        mpi.work(bytes === 8 ? during : 0);
        mpi[kind === 'halo' ? 'wait' : 'poll'](requests);
      } else if (kind === 'overlapped') {
        const request = mpi.icollective('allreduce', members);
        mpi.work(during);
        mpi.wait([request]);
      } else mpi.collective(kind, members, { root: /bcast|reduce$/.test(kind) && kind !== 'allreduce' ? 0 : -1 });
    }
  };
  return { size, world, program };
}

async function replayInSlices(folder, cuts, scenarios) {
  const scratch = scratchFolder();
  const job = await readJob([folder], () => scratch, {});
  const bucketEdgesNs = [
    -Infinity,
    ...new Set(cuts.map((cut) => Math.round(cut * job.endNs)).sort((a, b) => a - b)),
    Infinity,
  ];
  const plan = { ...planMerge(job, {}), bucketEdgesNs, mostSlices: 4, leastReplayBuckets: 2 };
  const runner = async (_, pass, count) => {
    for (let task = count - 1; task >= 0; task--) runTask(scratch, pass, task);
  };
  const results = await runPasses(plan, scratch, runner, {});
  const replayed = await new JobReplay(results, passRunner(scratch, runner, undefined), undefined).replay(scenarios);
  return { ...replayed, transfers: results.links.transfers };
}

test('messages and collectives of every kind, with ranks made faster and slower', async ({ onTestFinished }) => {
  const jumps = { true: 0, false: 0 };
  const { jump } = ReplayState.prototype;
  ReplayState.prototype.jump = function (...guess) {
    const jumped = jump.apply(this, guess);
    jumps[jumped]++;
    return jumped;
  };
  onTestFinished(() => Object.assign(ReplayState.prototype, { jump }) && undefined);

  for (let seed = 1; seed <= 24; seed++) {
    const random = seeded(seed);
    const roll = (sides) => Math.floor(random() * sides);
    const { size, world, program } = randomJob(roll);
    const asItWas = world.map(() => 1);
    const real = runSerially(size, program(asItWas));
    const changes = [0, 1, 2].map(() => world.map(() => [0.25, 0.5, 1, 1, 2][roll(5)]));
    const scenarios = [
      ...changes.map((factors) => factors.map((factor, rank) => ({ kind: 'scale', ranks: [rank], factor }))),
      [{ kind: 'idealNetwork' }],
      [{ kind: 'balance', ranks: world, between: 'ranks' }],
    ];
    const folder = real.write();
    const whole = await replayInSlices(folder, [], scenarios);
    const cuts = Array.from({ length: 4 + roll(12) }, random);
    expect(await replayInSlices(folder, cuts, scenarios), `seed ${seed}`).toEqual(whole);

    const reruns = [
      ...changes.map((factors) => runSerially(size, program(factors))),
      runSerially(size, program(asItWas), { transferNs: 0 }),
    ];
    expect(Math.abs(whole.error * real.elapsedNs), `seed ${seed}`).toBeLessThan(2);
    for (const [at, { elapsedNs }] of reruns.entries()) {
      // The replay scales the 300 ns of each call that only posts too.
      const offNs = whole.savingsNs[at] - (real.elapsedNs - elapsedNs);
      expect(Math.abs(offNs), `seed ${seed}, scenario ${at}`).toBeLessThanOrEqual(at < 3 ? 80 * 600 : 2);
    }
  }
  expect(Math.min(jumps.true, jumps.false)).toBeGreaterThan(30);
});
