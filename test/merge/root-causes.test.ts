import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { summarySchema } from '../../aggregator/model/summary.ts';
import { readJob } from '../../aggregator/read/job.ts';
import { generateJob } from '../../bench/generate/job.ts';
import { Api, FrameKind, MessageFlag } from '../../tables/records.ts';
import { communicator, ms, simulate, summaryOf, traceOf } from '../support/jobs.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';

const inMs = (summary, field) => summary.ranks.map((rank) => Math.round(rank[field] / ms));
const culprits = ({ findings }) => findings.map(({ kind, ranks, cost_ns }) => [kind, ranks, Math.round(cost_ns / ms)]);
const sum = (values) => values.reduce((a, b) => a + b, 0);

function seeded(seed) {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

test('waiting is followed back along a chain to the rank that started it', async () => {
  const summary = await summaryOf(
    simulate(4, function* (rank, mpi) {
      for (let step = 0; step < 10; step++) {
        mpi.work(rank === 1 ? 50 * ms : 20 * ms, 'force');
        if (rank === 1) mpi.send(2);
        if (rank === 2) yield mpi.receive(1);
        mpi.work(rank === 1 ? 9 * ms : 10 * ms, 'update');
        yield mpi.collective();
      }
    }),
  );
  expect(summary.collectives[0].last[0]).toMatchObject({ rank: 2, count: 10 });
  expect(inMs(summary, 'wait_ns')).toEqual([300, 10, 300, 300]);
  expect(inMs(summary, 'caused_wait_ns')).toEqual([0, 910, 0, 0]);
  expect(inMs(summary, 'critical_path_ns')).toEqual([0, 500, 100, 0]);
  expect(summary.critical_path.activities).toContainEqual({ kind: 'range', name: 'force', time_ns: 500 * ms });
  expect(culprits(summary)).toEqual([['straggler', [1], 10 * (59 - 30)]]);
  expect(summary.verdict).toMatch(
    /^Rank 1 \(node n0\) made the others wait 303 ms each, .* 2\.5 times the median in range `force`/,
  );
  expect(summary.efficiency.ranges[0]).toMatchObject({ name: 'force', load_balance: 0.55, communication: 1 });
  expect(summarySchema.parse(summary)).toEqual(summary);
});

test('waiting that both ranks shared is not passed on', async () => {
  const summary = await summaryOf(
    simulate(3, function* (rank, mpi) {
      if (rank === 0) {
        mpi.work(30 * ms);
        mpi.send(1);
        mpi.send(2);
      } else {
        yield mpi.receive(0);
        mpi.work(rank === 1 ? 5 * ms : 0);
        yield mpi.collective('barrier', [1, 2]);
      }
      mpi.work(rank === 0 ? 5 * ms : 0);
    }),
  );
  expect(inMs(summary, 'caused_wait_ns')).toEqual([60, 5, 0]);
});

test('a Waitall waits for the latest of its messages, not for their sum', async () => {
  const summary = await summaryOf(
    simulate(3, function* (rank, mpi) {
      mpi.work([0, 10, 25][rank] * ms);
      if (rank === 0) yield mpi.receive([1, 2]);
      else mpi.send(0);
      mpi.work(rank === 1 ? 15 * ms : 0);
    }),
  );
  expect(inMs(summary, 'wait_ns')).toEqual([25, 0, 0]);
  expect(inMs(summary, 'caused_wait_ns')).toEqual([0, 0, 25]);
  expect(summary.sites[0]).toMatchObject({ name: 'MPI_Waitall', wait_ns: 25 * ms });
});

function bulkSynchronous(size, workMs, infoOf, steps = 24) {
  const program = function* (rank, mpi) {
    for (let step = 0; step < steps; step++) {
      mpi.work(Math.round(workMs(rank, step) * ms));
      yield mpi.collective();
    }
  };
  return summaryOf(simulate(size, program, infoOf));
}

test('a slow node is told from a slow rank', async () => {
  const random = seeded(7);
  const summary = await bulkSynchronous(
    6,
    (rank) => (rank >= 4 ? 30 : 20) + random() / 10,
    (rank) => ({ host: `n${rank >> 1}` }),
  );
  expect(summary.findings).toMatchObject([{ kind: 'straggler', ranks: [4, 5], evidence: { scope: 'node' } }]);
  expect(summary.findings[0].cost_ns / (240 * ms)).toBeCloseTo(1, 1);
  expect(summary.verdict).toMatch(/^Node n2 \(ranks 4-5\)/);
});

test('one long delay is a stall, not a straggler', async () => {
  const summary = await bulkSynchronous(4, (rank, step) => (rank === 3 && step === 5 ? 520 : 20));
  expect(culprits(summary)).toEqual([['stall', [3], 500]]);
  expect(summary.findings[0].window.start_ns / ms).toBeCloseTo(120, 1);
});

test('lateness that moves about names nobody', async () => {
  const inTurn = await bulkSynchronous(4, (rank, step) => (step % 4 === rank ? 40 : 20));
  expect(inTurn.findings).toMatchObject([{ kind: 'noise', ranks: [] }]);
  for (let seed = 1; seed <= 25; seed++) {
    const random = seeded(seed * 7919);
    const summary = await bulkSynchronous(2 + (seed % 7), () => 5 - 3 * Math.log(random()));
    expect(summary.findings.flatMap(({ ranks }) => ranks)).toEqual([]);
  }
});

function gpuJob(kernelsOf) {
  const program = function* (rank, mpi) {
    for (let step = 0; step < 12; step++) {
      for (const kernel of kernelsOf(rank)) mpi.kernel(...kernel);
      yield mpi.collective();
    }
  };
  return summaryOf(simulate(4, program, () => ({ gpu_runtime: { backend: 'made-up', version: '1' } })));
}

test('a rank that is blocked on its GPU is followed to the kernel', async () => {
  const summary = await gpuJob((rank) => [
    rank === 2 ? ['force_lj', 24 * ms, 128] : ['force_lj', 10 * ms],
    ['integrate', 5 * ms],
  ]);
  expect(summary.verdict).toMatch(
    /2\.4 times the median in kernel `force_lj`, with 2\.0 times the work, .* hipDeviceSynchronize/,
  );
  expect(summary.critical_path.activities[0]).toEqual({ kind: 'kernel', name: 'force_lj', time_ns: 288 * ms });
});

test('a GPU on which every kernel is slower is a slow GPU', async () => {
  const summary = await gpuJob((rank) => [10, 6].map((each) => [`kernel${each}`, each * (rank === 1 ? 1.5 : 1) * ms]));
  expect(summary.findings).toMatchObject([{ ranks: [1], evidence: { activity_kind: 'gpu', kernel_time_ratio: 1.5 } }]);
});

test('a slow link is told from a slow rank', async () => {
  const program = function* (rank, mpi) {
    for (let step = 0; step < 12; step++) {
      mpi.work(10 * ms);
      mpi.send((rank + 1) % 4, 1e6);
      yield mpi.receive((rank + 3) % 4, 1e6, () => (rank === 2 ? 5 * ms : 0.1 * ms));
      yield mpi.collective();
    }
  };
  const summary = await summaryOf(simulate(4, program, (rank) => ({ host: `n${rank}` })));
  expect(summary.findings).toMatchObject([{ kind: 'slow_link', ranks: [], evidence: { hosts: 'n1,n2' } }]);
  expect(summary.findings[0].cost_ns / (12 * 4.9 * ms)).toBeCloseTo(1, 1);
});

test.each([
  ['work hides it', 0, []],
  ['the ranks wait for a slower one for half of it', 2.45, [12 * 2.45 * ms]],
])('a slow link costs only what the job would gain, where %s', async (_, moreMs, costsNs) => {
  const program = function* (rank, mpi) {
    for (let step = 0; step < 12; step++) {
      mpi.work(10 * ms);
      mpi.send((rank + 1) % 4, 1e6);
      yield mpi.receive((rank + 3) % 4, 1e6, () => (rank === 2 ? 5 * ms : 0.1 * ms));
      mpi.work(rank === 2 ? 0 : (4.9 - moreMs) * ms);
      yield mpi.collective();
    }
  };
  const { findings } = await summaryOf(simulate(4, program, (rank) => ({ host: `n${rank}` })));
  const costs = findings.filter(({ kind }) => kind === 'slow_link').map(({ cost_ns }) => cost_ns);
  expect(costs).toEqual(costsNs.map((ns) => expect.closeTo(ns, -6.5)));
});

test('in any job all waiting is booked once, and the critical path is as long as the job', async () => {
  const step = fc.record({
    work: fc.array(fc.nat(9), { minLength: 5, maxLength: 5 }),
    kind: fc.nat(3),
    shift: fc.integer({ min: 1, max: 4 }),
  });
  const property = fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 12 }), async (steps) => {
    const folder = simulate(5, function* (rank, mpi) {
      for (const { work, kind, shift } of steps) {
        mpi.work(work[rank] * ms);
        const peers = kind === 2 ? [shift] : [shift, 5 - shift];
        if (kind < 2) {
          yield mpi.collective(
            'allreduce',
            kind === 0 ? undefined : [0, 1, 2, 3, 4].filter((other) => other < shift === rank < shift),
          );
          continue;
        }
        for (const peer of peers) mpi.send((rank + peer) % 5);
        yield mpi.receive(peers.map((peer) => (rank + 5 - peer) % 5));
      }
    });
    await withMerge([folder], {}, ({ summary, waits }) => {
      const waitNs = sum(summary.ranks.map((rank) => rank.wait_ns));
      expect(Math.abs(sum(summary.ranks.map((rank) => rank.caused_wait_ns)) - waitNs)).toBeLessThanOrEqual(
        5 + waitNs / 1e6,
      );
      expect(sum(Array.from(waits(), ({ startNs, endNs }) => endNs - startNs))).toBe(waitNs);
      expect(summary.critical_path.length_ns).toBe(summary.job.wall_ns);
      expect(summary.messages).toMatchObject({ unmatched: 0, backwards: 0 });
    });
  });
  await fc.assert(property, { seed: 5, numRuns: 30 });
});

test('a job of many tasks, on skewed nodes, gives exact counts and its planted straggler', async () => {
  const folder = scratchFolder();
  generateJob(folder, { ranks: 100, steps: 400, straggler: 37 });
  const summary = await summaryOf(folder);
  expect(summary.messages).toMatchObject({ matched: 80_000, unmatched: 0, uncertain: 0, backwards: 0 });
  expect(summary.collectives.map(({ count, unmatched }) => [count, unmatched])).toEqual(Array(3).fill([400, 0]));
  expect(summary.findings).toMatchObject([{ kind: 'straggler', ranks: [37] }]);
  const mended = scratchFolder();
  generateJob(mended, { ranks: 100, steps: 400 });
  const gainNs = summary.job.wall_ns - (await readJob([mended], scratchFolder, {})).endNs;
  expect(summary.findings[0].cost_ns / gainNs).toBeCloseTo(1, 1);
});

test('a rank that waited for one without a trace is not blamed', async () => {
  const folder = simulate(4, function* (rank, mpi) {
    for (let step = 0; step < 12; step++) {
      mpi.work(rank === 3 ? 80 * ms : 10 * ms);
      if (rank < 3) yield mpi.receive(rank === 2 ? 3 : 2);
      mpi.work(100);
      for (const peer of [[], [], [0, 1], [2]][rank]) mpi.send(peer);
    }
  });
  const summary = await summaryOf(tracesIn(folder).slice(0, 3));
  expect(summary.findings.filter(({ kind }) => kind !== 'incomplete').flatMap(({ ranks }) => ranks)).toEqual([]);
  expect(inMs(summary, 'caused_wait_ns')).toEqual([0, 0, 0]);
  expect(summary.notes.join()).toContain('in calls whose partners are unknown');
});

test('paused time is left out of the shares', async () => {
  const summary = await bulkSynchronous(
    4,
    (rank, step) => (step === 0 ? 60_000 : rank === 3 ? 40 : 20),
    () => ({ paused_ns: 60_000 * ms }),
  );
  expect(culprits(summary)).toEqual([['straggler', [3], 460]]);
  expect(summary.efficiency.load_balance).toBeCloseTo(0.625, 3);
  expect(summary.verdict).toContain('wait 460 ms each');
});

test('times that counters disturbed give no verdict', async () => {
  const summary = await bulkSynchronous(
    4,
    (rank) => (rank === 3 ? 40 : 20),
    () => ({ serialised: true }),
  );
  expect(summary.findings).toEqual([]);
  expect(summary.verdict).toMatch(/^There is no verdict on time/);
});

test('waiting is judged only up to where a trace was capped', async () => {
  const capped = () => ({ summed: { reason: 'size cap', from_ns: 401 * ms } });
  const summary = await bulkSynchronous(4, (rank, step) => (rank === (step < 10 ? 3 : 1) ? 40 : 20), capped);
  expect(culprits(summary)).toEqual([
    ['imbalance', [], 14 * 15],
    ['straggler', [3], 200],
  ]);
  expect(summary.findings[1].text).toContain(
    "wait 200 ms each in the job's first 401 ms. It spends 2.0 times the median",
  );
});

test('repeated delays stay a straggler though other ranks sit in MPI_Finalize through all of them', async () => {
  const folder = simulate(4, function* (rank, mpi) {
    for (let step = 0; step < 12; step++) {
      mpi.work(rank === 3 ? 170 * ms : 20 * ms);
      yield mpi.collective('allreduce', rank % 2 ? [1, 3] : [0, 2]);
    }
    mpi.work(rank === 3 ? 100 : 0);
  });
  expect(culprits(await summaryOf(folder))).toEqual([['straggler', [3], 1800]]);
});

test('a call that never returned lies on the critical path under its own name', async () => {
  const folder = scratchFolder();
  for (const rank of [0, 1]) {
    const writer = traceOf(folder, rank, 2);
    const call = writer.add('call', { start: rank * ms, end: 2 * ms, api: Api.mpi, name: 'MPI_Barrier' });
    const flags = MessageFlag.posted | MessageFlag.completed;
    writer.add('collective', {
      call,
      flags,
      communicator: communicator([0, 1], rank),
      operation: 'barrier',
      sequence: 1,
      root: -1,
    });
    writer.flush();
    writer.add('call', { start: 2 * ms, end: 90 * ms, api: Api.mpi, name: 'MPI_Recv' });
    writer.flush(FrameKind.state);
    writer.close(null);
  }
  const [longest] = (await summaryOf(folder)).critical_path.activities;
  expect(longest).toEqual({ kind: 'call', name: 'MPI_Recv', time_ns: 88 * ms });
});

test('a long path of few ranks is followed in slices that add up to it', async () => {
  const folder = scratchFolder();
  generateJob(folder, { ranks: 2, steps: 32_000, straggler: 1 });
  const tasks = new Map();
  const { critical_path } = await summaryOf(folder, { onProgress: (stage, _, count) => tasks.set(stage, count) });
  expect(tasks.get('following the critical path')).toBeGreaterThan(tasks.get('reading traces'));
  expect(critical_path.activities.reduce((sum, { time_ns }) => sum + time_ns, 0)).toBe(critical_path.length_ns);
  const [force] = critical_path.activities;
  expect(force).toMatchObject({ kind: 'host', name: 'MPI_Irecv at made-up+0x20' });
  expect(force.time_ns / 32_000 / 527_000).toBeCloseTo(1, 2);
});
