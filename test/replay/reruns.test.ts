// Made-up jobs whose rerun with the change is known to the nanosecond.
import { expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { answerTo } from '../../aggregator/commands/what-if.ts';
import { runTask } from '../../aggregator/merge/tasks.ts';
import { plantedJob } from '../../bench/generate/planted-job.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';
import { rendezvousBytes, runSerially } from './serial-replay.ts';

const replayed = (folder, scenarios) => withMerge([folder], {}, (merge) => merge.replay(scenarios));
const likePeers = (rank, peers, cells?) => [{ kind: 'likePeers', ranks: [rank], peers, cells }];

test('the next slowest rank limits what mending the slowest gains', async () => {
  const folder = simulate(5, function* (rank, calls) {
    for (let step = 0; step < 20; step++) {
      calls.work([30, 16, 10, 10, 10][rank] * ms);
      yield calls.collective();
    }
  });
  const everyone = [0, 1, 2, 3, 4];
  const { error, savingsNs } = await replayed(folder, [
    likePeers(0, [2, 3, 4]),
    likePeers(1, [2, 3, 4]),
    [{ kind: 'balance', ranks: everyone, between: 'ranks' }],
    [{ kind: 'scale', ranks: [4], factor: 4 }],
    [{ kind: 'idealNetwork' }],
  ]);
  expect(error).toBe(0);
  expect(savingsNs).toEqual([20 * 14 * ms, 0, 20 * 14.8 * ms, -20 * 10 * ms, 20 * 500]);
});

const stepping = (size, steps, workMs, infoOf?) =>
  simulate(
    size,
    function* (rank, calls) {
      for (let step = 0; step < steps; step++) {
        calls.work(workMs(rank, step) * ms);
        yield calls.collective();
      }
    },
    infoOf,
  );

test.each([4, 64])('a change in five steps is made in just those on each of %i ranks', async (size) => {
  const folder = stepping(size, 120, (rank, step) => (rank === 1 && step >= 33 && step < 38 ? 22 : 10));
  const everyone = [...Array(size).keys()];
  const { savingsNs } = await withMerge([folder], {}, ({ work, replay }) => {
    const from = work.rows[1].workNs.indexOf(22 * ms);
    const cells = { from, to: from + 5 };
    return replay([
      likePeers(1, [0, 2, 3], cells),
      [{ kind: 'balance', ranks: [0, 1, 2, 3], between: 'ranks', cells }],
      [{ kind: 'scale', ranks: everyone, factor: 0.5, cells }],
      [{ kind: 'balance', ranks: everyone, between: 'steps' }],
    ]);
  });
  expect(savingsNs.slice(0, 3)).toEqual([5 * 12 * ms, 5 * 9 * ms, 5 * 11 * ms]);
  expect(savingsNs[3] / ms).toBeCloseTo(5 * (12 - 12 / size), 3);
});

test('without steps, one long piece of work is held against its match on the peers', async () => {
  const folder = simulate(3, function* (rank, calls) {
    yield calls.collective('barrier');
    calls.work((rank === 0 ? 900 : 200) * ms);
    if (rank === 0) calls.send(1);
    if (rank === 1) yield calls.receive(0);
    calls.work(rank === 1 ? 50 * ms : 0);
  });
  const { savingsNs } = await replayed(folder, [likePeers(0, [2])]);
  expect(Math.round(savingsNs[0] / ms)).toBe(700);
});

test.each([
  ['killed', {}],
  ['capped', { summed: { reason: 'size cap', from_ns: 601 * ms } }],
])('a rank that only waits for the end does not hide the gain of a job that was %s', async (how, info) => {
  const folder = simulate(
    4,
    function* (rank, calls) {
      for (let step = 0; step < 20 && rank < 3; step++) {
        calls.work((rank === 0 ? 30 : 10) * ms);
        yield calls.collective('allreduce', [0, 1, 2]);
      }
      if (how === 'capped') calls.work(5 * ms);
      else Object.assign(calls, { finalized: true, ending: 'SIGTERM' });
      if (rank === 3) calls.work(600 * ms, 'idle');
    },
    () => info,
  );
  const { savingsNs } = await replayed(folder, [likePeers(0, [1, 2])]);
  expect(savingsNs).toEqual([20 * 20 * ms]);
});

test('work that ends in a send on one rank and in a receive on the other is the same work', async () => {
  const run = (workMs) =>
    runSerially(2, (rank, mpi) => {
      for (let step = 0; step < 20; step++) {
        mpi.work(workMs[rank] * ms);
        for (const sender of [1, 0]) {
          if (rank === sender) mpi.send(1 - rank, rendezvousBytes);
          else mpi.wait([mpi.irecv(sender, rendezvousBytes)]);
          mpi.work(1000);
        }
      }
    });
  const [real, even] = [run([30, 10]), run([20, 20])];
  const balances = ['ranks', 'steps'].map((between) => [{ kind: 'balance', ranks: [0, 1], between }]);
  const { savingsNs } = await replayed(real.write(), balances);
  for (const ns of savingsNs) expect(ns / (real.elapsedNs - even.elapsedNs)).toBeCloseTo(1, 2);
});

test.each([
  ['molecules', 'no-work'],
  ['solver', 'no-work'],
  ['molecules', 'steady'],
])(
  'where the pieces of a step differ, as in %s, dividing the work after %s keeps them apart',
  async (pattern, fault) => {
    const job = plantedJob(3, 'common', {
      pattern,
      fault,
      ranks: 4,
      steps: 30,
      noise: 0.005,
      delay: 0.3,
      spot: 'function',
    });
    const folder = scratchFolder();
    const gainNs = job.record(folder) - job.divided();
    const { savingsNs } = await withMerge([folder], {}, ({ work, replay }) =>
      replay([[{ kind: 'balance', ranks: [0, 1, 2, 3], between: 'ranks', cells: work.steps }]]),
    );
    expect(Math.abs(savingsNs[0] / gainNs - 1)).toBeLessThan(0.1);
  },
);

test("a wait is linked though the nodes' clocks put its end just before the partner's coming", async () => {
  const ring = { pattern: 'ring', fault: 'stall', steps: 22, workNs: 150 * ms, delay: 0.07, noise: 0.005 };
  const job = plantedJob(31, 'common', { ...ring, ranks: 32, ranksPerNode: 2, bytes: 135_536 });
  const folder = scratchFolder();
  const gainNs = job.record(folder) - job.mended();
  const peers = [...Array(32).keys()].filter((rank) => !job.fault.culprits.includes(rank));
  const { savingsNs } = await replayed(folder, [likePeers(job.fault.culprits[0], peers)]);
  expect(savingsNs[0] / gainNs).toBeCloseTo(1, 1);
});

test.each([
  ['a slow rank in sends and receives between poorly aligned nodes', 5141, 'common'],
  ['a slow rank in a sweep', 296, 'common'],
  ['a slow rank at the corner of a sweep', 1184, 'common'],
  ['a slow rank at the end of a stream, whose clocks are off in a row', 1027, 'odd'],
  ['a slow rank whose pieces differ in length', 38, 'odd'],
  ['a slow rank whose shorter pieces hold the excess', 798, 'odd'],
  ['a rank without work among pieces that differ in length', 378, 'odd'],
] as const)('%s is priced as its rerun', async (_, seed, family) => {
  const job = plantedJob(seed, family);
  const folder = scratchFolder();
  const gainNs = job.record(folder) - job.mended();
  const { culprits, sharers } = job.fault;
  const peers = sharers.filter((rank) => !culprits.includes(rank));
  const { savingsNs } = await withMerge([folder], {}, ({ work, replay }) =>
    replay([
      culprits.length > 0
        ? likePeers(culprits[0], peers, work.steps)
        : [{ kind: 'balance', ranks: sharers, between: 'ranks', cells: work.steps }],
    ]),
  );
  expect(Math.abs(savingsNs[0] / gainNs - 1)).toBeLessThan(0.1);
});

test('a slowdown of a stream, whose ranks come to it one after the other, is priced as its rerun', async () => {
  const job = plantedJob(27, 'odd');
  const folder = scratchFolder();
  const gainNs = job.record(folder) - job.mended();
  const { findings } = await summaryOf(folder);
  expect(findings).toMatchObject([{ kind: 'slowdown' }]);
  expect(findings[0].cost_ns / gainNs).toBeCloseTo(1, 1);
});

test.each([
  ['is held back where the peers wait for it unseen', 10, null],
  ['is given where they are slower to receive by far less', 0.5, 20 * 9.5 * ms],
])("a slow rank's price %s", async (_, stayMs, savingNs) => {
  const folder = simulate(4, function* (rank, calls) {
    for (let step = 0; step < 20; step++) {
      calls.send((rank + 1) % 4);
      yield calls.receive((rank + 3) % 4, 8, () => (rank === 1 ? 1000 : stayMs * ms));
      calls.work((rank === 1 ? 20 : 10) * ms);
      yield calls.collective();
    }
  });
  const { savingsNs, doubt } = await replayed(folder, [likePeers(1, [0, 2, 3])]);
  expect(savingsNs).toEqual([savingNs && expect.closeTo(savingNs, -6)]);
  expect(doubt).toEqual(savingNs ? null : expect.stringContaining('peers of rank 1 stay up to 200 ms longer'));
});

test("a slow worker's tasks are dealt anew, for the verdict and for what-if alike", async () => {
  const job = plantedJob(5135, 'common');
  const folder = scratchFolder();
  const gainNs = job.record(folder) - job.mended();
  const pricesNs = await withMerge([folder], {}, async (merge) => [
    merge.summary.findings[0].cost_ns,
    (await answerTo(merge, { likePeers: job.fault.culprits })).saving_ns,
  ]);
  for (const ns of pricesNs) expect(ns / gainNs).toBeCloseTo(1, 1);
});

test('balancing a pipeline whose stages are equal gains nothing', async () => {
  const folder = runSerially(4, (rank, mpi) => {
    for (let step = 0; step < 20; step++) {
      if (rank > 0) mpi.receive(rank - 1, 8);
      mpi.work(20 * ms);
      if (rank < 3) mpi.send(rank + 1, 8);
      mpi.collective('allreduce', [0, 1, 2, 3], { root: -1 });
    }
  }).write();
  const { savingsNs } = await replayed(folder, [[{ kind: 'balance', ranks: [0, 1, 2, 3], between: 'steps' }]]);
  expect(Math.abs(savingsNs[0])).toBeLessThan(ms);
});

test('a scratch disk that fills during the replay costs only the figures', async () => {
  const folder = runSerially(2, (rank, gpu) => {
    for (let step = 0; step < 20; step++) {
      gpu.kernel('main', (rank === 1 ? 30 : 10) * ms);
      gpu.allreduceOnGpu(1);
      gpu.synchronise();
    }
  }).write();
  const runner = async (scratch, pass, count) => {
    if (pass === 'streams') throw Object.assign(new Error('full'), { code: 'ENOSPC' });
    for (let task = 0; task < count; task++) runTask(scratch, pass, task);
  };
  const { findings, replay_error } = await summaryOf(folder, { runner });
  expect(findings).toMatchObject([
    { ranks: [1], saving_ns: null, text: expect.stringContaining('no room for the replay') },
  ]);
  expect(replay_error).toBeNull();
});

test('an empty rank, which makes other calls than its peer, takes its part where the peer works', async () => {
  const folder = simulate(2, function* (rank, calls) {
    for (let step = 0; step < 40; step++) {
      // The halo goes one way, and the forces on it come back.
      for (const [phase, sender] of [0, 1, 0].entries()) {
        calls.site = `app+0x${phase + 1}${rank}0`;
        calls.work(rank === 1 ? 2000 : phase === 1 ? 10 * ms : 2000);
        if (rank === sender) calls.send(1 - rank);
        else yield calls.receive(1 - rank);
      }
      calls.site = 'app+0x900';
      yield calls.collective();
    }
  });
  const { savingsNs } = await replayed(folder, [[{ kind: 'balance', ranks: [0, 1], between: 'ranks' }]]);
  expect(savingsNs[0] / (40 * 5 * ms)).toBeCloseTo(1, 1);
});
