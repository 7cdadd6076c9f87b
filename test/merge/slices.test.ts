// However the time is cut into slices, the merge gives what one serial sweep gives.
import { copyFileSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { LocalRunner } from '../../aggregator/merge/local-runner.ts';
import { planMerge } from '../../aggregator/merge/plan.ts';
import { runPasses, runSurvey } from '../../aggregator/merge/run-passes.ts';
import { streamCriticalPath, streamWaits } from '../../aggregator/merge/streams.ts';
import { inputFile, runTask } from '../../aggregator/merge/tasks.ts';
import { readJob } from '../../aggregator/read/job.ts';
import { load } from '../../aggregator/store/scratch.ts';
import { RecordReader } from '../../aggregator/store/spill.ts';
import { Found } from '../../aggregator/waits/wait-record.ts';
import { generateJob } from '../../bench/generate/job.ts';
import { Api, MessageFlag } from '../../tables/records.ts';
import { seeded } from '../align/simulation.ts';
import { communicator, simulate, summaryOf, traceOf } from '../support/jobs.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';
import { sweepSerially } from './serial-sweep.ts';

const { posted, completed, receive } = MessageFlag;
const dice = (seed) => {
  const random = seeded(seed);
  return (sides) => Math.floor(random() * sides);
};

/** Merges with `cutsNs(job)` as the edges of buckets, and gives how many slices and waits that made. */
async function expectSerialResult(paths, cutsNs, tuning) {
  const scratch = scratchFolder();
  const job = await readJob([paths].flat(), () => scratch, {});
  const bucketEdgesNs = [-Infinity, ...new Set(cutsNs(job).sort((a, b) => a - b)), Infinity];
  const plan = { ...planMerge(job, {}), bucketEdgesNs, mostSlices: 1000, ...tuning };
  const found = [];
  const runner = async (_, pass, count) => {
    if (pass === 'settle') found.push(...waitsIn(load(scratch, inputFile(pass)).found));
    for (let task = count - 1; task >= 0; task--) runTask(scratch, pass, task);
  };
  const results = await runPasses(plan, scratch, runner, {});

  const { causes, ranks } = results;
  const last = ranks.reduce((a, b) => (b.endNs > a.endNs ? b : a));
  const serial = sweepSerially(
    found.sort((a, b) => a.end - b.end),
    {
      ...{ ranks: job.size, depth: plan.historyDepth, lastRank: last.rank, endNs: last.endNs },
      startOfRank: (wanted) => ranks.find(({ rank }) => rank === wanted).startNs,
    },
  );
  expect(Array.from(streamWaits(results), ({ onGpu, ...wait }) => wait)).toEqual(serial.waits);
  expect([[...causes.waitNs], [...causes.unseenNs]]).toEqual([serial.waitNs, serial.unseenNs]);
  const nearly = (ns) => expect.closeTo(ns, 1);
  expect([...causes.causedNs, causes.unblamedNs]).toEqual([...serial.causedNs, serial.unblamedNs].map(nearly));
  expect([...streamCriticalPath(results)].sort((a, b) => a.startNs - b.startNs)).toEqual(serial.path);
  const onPath = serial.waitNs.map(() => 0);
  for (const { rank, startNs, endNs } of serial.path) onPath[rank] += endNs - startNs;
  expect([...causes.criticalNs]).toEqual(onPath);
  for (const [field, byRank] of Object.entries(causes.episodes)) {
    expect([...byRank], field).toEqual(serial.episodes.map((episodes) => episodes[field]));
  }
  rmSync(scratch, { recursive: true });
  return { slices: results.waits.length, waits: serial.waits.length };
}

function* waitsIn(spill) {
  for (const bucket of spill.counts.keys()) {
    const records = new RecordReader().read(spill, bucket);
    for (let at = 0; at < records.length; at += Found.fields) {
      const wait = Object.fromEntries(Array.from({ length: Found.fields }, (_, i) => [Found[i], records[at + i]]));
      yield { ...wait, start: wait.end - wait.length };
    }
  }
}

const randomCuts = (roll, count, unitNs) => (job) =>
  Array.from({ length: count }, () => unitNs * roll(job.endNs / unitNs));

/** Times are whole microseconds where they can be, so that waits often end together, and right on a cut. */
async function expectOfRandomJobs(jobOf, seeds) {
  let slices = 0;
  for (let seed = 1; seed <= seeds; seed++) {
    const roll = dice(seed);
    const traces = tracesIn(jobOf(roll));
    const tuning = { leastSliceWaits: 1 + roll(12), historyDepth: [4, 8, 256][roll(3)], pathParts: 1 + roll(3) };
    const checking = expectSerialResult(traces.slice(roll(4) === 0 ? 1 : 0), randomCuts(roll, roll(40), 1000), tuning);
    slices += (await checking.catch((cause) => Promise.reject(new Error(`seed ${seed}`, { cause })))).slices;
  }
  expect(slices).toBeGreaterThan(5 * seeds);
}

test('jobs of chains, halos and collectives', () =>
  expectOfRandomJobs((roll) => {
    const size = 3 + roll(5);
    const world = [...Array(size).keys()];
    // Without collectives, claims and paths run on through many slices.
    const kinds = 2 + roll(3);
    const steps = Array.from({ length: 10 + roll(50) }, () => ({
      work: world.map(() => 1000 * roll(roll(10) === 0 ? 300 : 20)),
      kind: roll(kinds),
      shift: 1 + roll(size - 1),
    }));
    const nodes = 1 + roll(2);
    const program = function* (rank, mpi) {
      for (const { work, kind, shift } of steps) {
        mpi.work(work[rank]);
        if (kind === 0) {
          if (rank >= shift) yield mpi.receive(rank - shift);
          if (rank + shift < size) mpi.send(rank + shift);
        } else if (kind === 1) {
          for (const peer of [shift, size - shift]) mpi.send((rank + peer) % size);
          yield mpi.receive([shift, size - shift].map((peer) => (rank + size - peer) % size));
        } else {
          const half = world.filter((other) => other < shift === rank < shift);
          yield mpi.collective('allreduce', kind === 2 ? half : world);
        }
      }
    };
    return simulate(size, program, (rank) => ({ host: `n${rank % nodes}` }));
  }, 60));

test('jobs whose threads wait at once, for senders and receivers alike, at senseless times', () =>
  expectOfRandomJobs((roll) => {
    const folder = scratchFolder();
    const world = [...Array(3 + roll(4)).keys()];
    const writers = world.map((rank) => traceOf(folder, rank, world.length));
    const counts = new Map();
    const next = (key) => counts.set(key, (counts.get(key) ?? 0) + 1).get(key);
    for (let step = 0, steps = 10 + roll(40); step < steps; step++) {
      const pairs = world.flatMap((from) => world.flatMap((to) => (from !== to && roll(3) === 0 ? [[from, to]] : [])));
      const sequences = pairs.map((pair) => next(`${pair}`));
      for (const rank of world) {
        const writer = writers[rank];
        const call = (name, start, end) => writer.add('call', { start, end, api: Api.mpi, name, site: `${roll(2)}` });
        const rows = [...pairs.entries()]
          .filter(([, pair]) => pair.includes(rank))
          .map(([index, [from, to]]) => ({
            ...{ communicator: communicator(world, rank), sequence: sequences[index], request: next(rank) },
            ...(rank === to ? { peer: from, flags: receive } : { peer: to, flags: 0 }),
          }));
        const nowNs = 1000 * (50 * step + roll(60));
        for (const row of rows) {
          const postedNs = nowNs - 1000 * roll(5) + 5000;
          writer.add('message', { ...row, call: call('MPI_Start', postedNs, postedNs), flags: row.flags | posted });
        }
        const waitall = call('MPI_Waitall', nowNs + 5000, nowNs + 1000 * (5 + roll(roll(20) === 0 ? 900 : 70)));
        for (const row of rows) writer.add('message', { ...row, call: waitall, flags: row.flags | completed });
      }
    }
    for (const writer of writers) writer.close();
    return folder;
  }, 60));

const fixtures = ['test/fixtures/format-1', 'test/rccl/fixtures'].flatMap((folder) =>
  readdirSync(installed(folder)).flatMap((name) => (/\.(md|json\.gz)$/.test(name) ? [] : join(folder, name))),
);

test.each(fixtures)('the stored %s', async (fixture) => {
  for (const seed of [1, 2]) {
    await expectSerialResult(installed(fixture), randomCuts(dice(seed), 60, 1), { leastSliceWaits: 1 });
  }
});

test('a job of several groups of ranks on skewed nodes', async () => {
  const folder = scratchFolder();
  generateJob(folder, { ranks: 300, steps: 12, straggler: 37 });
  const tuning = { leastSliceWaits: 500, historyDepth: 4 };
  const { slices, waits } = await expectSerialResult(folder, randomCuts(dice(3), 40, 1), tuning);
  expect([slices > 5, waits > 7000]).toEqual([true, true]);
});

test('threads give the same summary, to the last digit, as tasks run one by one in another order', async () => {
  const folder = scratchFolder();
  generateJob(folder, { ranks: 100, steps: 800, straggler: 37 });
  const counts = new Map();
  const runner = async (scratch, pass, count) => {
    counts.set(pass, count);
    for (let task = count - 1; task >= 0; task--) runTask(scratch, pass, task);
  };
  expect(await summaryOf(folder, { runner })).toEqual(await summaryOf(folder));
  expect(Math.min(counts.get('settle'), counts.get('causes'))).toBeGreaterThan(1);
});

test('many traces are listed in tasks, to the same job as in one go, copies and secrets included', async () => {
  const [folder, ranks] = [scratchFolder(), 1800];
  for (let rank = 0; rank < ranks; rank++) {
    const writer = traceOf(folder, rank, ranks, { command: ['./app', '--password', 'hunter2'], host: `n${rank >> 3}` });
    writer.add('call', { end: 1000 + rank, api: Api.mpi, name: 'MPI_Barrier' });
    writer.close();
  }
  copyFileSync(tracesIn(folder)[0], join(folder, 'z-copy.rhpc.zst'));
  const [scratch, local] = [scratchFolder(), new LocalRunner()];
  const inTasks = async (traces) => {
    const surveys = await runSurvey(traces, () => scratch, local.run, {}).finally(() => local.close());
    expect(surveys).toHaveLength(8);
    return surveys;
  };
  const job = await readJob([folder], undefined, {}, inTasks);
  expect(job).toEqual(await readJob([folder], undefined, {}));
  expect(job.skipped).toMatchObject([{ code: 'copy' }]);
  expect(new Set(job.processes.map(({ info }) => info.command))).toEqual(new Set([['./app', '--password', '***']]));
});
