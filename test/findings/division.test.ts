import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sum } from '../../aggregator/base/numbers.ts';
import { sharesOf } from '../../aggregator/model/time-shares.ts';
import { Gauge } from '../../tables/records.ts';
import { sleepingJob } from '../report/jobs.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';

const jobOf = (workOf, size = 4) =>
  simulate(size, function* (rank, calls) {
    for (let step = 0; step < 20; step++) {
      calls.work(workOf(rank, step));
      yield calls.collective();
    }
  });

test("a job's useful work and losses are its mean rank's, and add up to its elapsed time", async () => {
  const { time, job, all_clear } = await summaryOf(jobOf((rank) => (rank === 2 ? 50 : 10) * ms));
  expect(time.useful_ns + sum(Object.values(time.losses))).toBe(job.wall_ns);
  expect([time.useful_ns, time.losses.waiting_ns].map((ns) => Math.round(ns / ms))).toEqual([400, 600]);
  expect(all_clear).toBe(false);
});

test("a rank's parts add up whatever its samples and gauges claim, and none is negative", () => {
  const ns = fc.integer({ min: 0, max: 1000 });
  const claimed = ['wait_ns', 'setup_ns', 'unmeasured_ns', 'latency_ns', 'mpi_io_ns', 'io_ns', 'cpu_starved_ns'];
  claimed.push('garbage_collection_ns', 'blocked_ns', 'unrecorded_ns', 'other_gpus_idle_ns', 'idle_outside_steps_ns');
  const claims = fc.record(Object.fromEntries(claimed.map((name) => [name, fc.option(ns)])));
  const gpu = fc.option(fc.record({ overlapped_comm_ns: ns, copy_ns: ns, idle_ns: ns }));
  const addsUp = fc.property(ns, ns, gpu, claims, (compute_ns, exposed_comm_ns, onGpu, fields) => {
    const wall_ns = compute_ns + exposed_comm_ns + sum(Object.values(onGpu ?? {}));
    const none = { overlapped_comm_ns: null, copy_ns: null, idle_ns: null };
    const parts = Object.values(sharesOf({ wall_ns, compute_ns, exposed_comm_ns, ...none, ...onGpu, ...fields }));
    expect(sum(parts)).toBeCloseTo(wall_ns, 6);
    expect(Math.min(...parts)).toBeGreaterThanOrEqual(0);
  });
  fc.assert(addsUp, { seed: 17, numRuns: 500 });
});

test('sleep makes a rank late, and is no work in the parallel efficiency', async () => {
  const { efficiency, time } = await summaryOf(sleepingJob());
  expect(time.useful_ns / time.elapsed_ns).toBeCloseTo(0.1875);
  const near = (value) => expect.closeTo(value, 2);
  expect(efficiency).toMatchObject({ parallel: near(0.1875), load_balance: near(0.75), running: near(0.25) });
});

test('an all-clear says what was checked, and what the traces could not tell', async () => {
  const { verdict, all_clear } = await summaryOf(jobOf(() => 10 * ms));
  expect(all_clear).toBe(true);
  expect(verdict).toMatch(/^No large loss was found: 100% .* Checked: stragglers, .* Not in the traces: I\/O, starved/);
});

test('a large loss that no finding explains gets no all-clear', async () => {
  const slowToStart = simulate(2, function* (_, calls) {
    calls.call('MPI_Init', 6000 * ms);
    for (let step = 0; step < 20; step++) {
      calls.work(200 * ms);
      yield calls.collective();
    }
  });
  const { verdict, all_clear, findings } = await summaryOf(slowToStart);
  expect([all_clear, findings]).toEqual([false, []]);
  expect(verdict).toMatch(/^Only 40% of the job is useful work\. The largest loss is start-up and end, 60% or 6 s/);
});

test('a usual start-up that dwarfs the other losses is left out of their shares', async () => {
  const brief = simulate(2, function* (_, calls) {
    calls.call('MPI_Init', 1000 * ms);
    for (let step = 0; step < 2; step++) {
      calls.work(6 * ms);
      calls.call('MPI_Win_fence', calls.now + 4 * ms);
    }
    yield calls.collective();
  });
  expect((await summaryOf(brief)).verdict).toMatch(/^Apart from start-up and the end, only 60% .*, 40% or 8 ms/);
});

test.each([
  ['no thread runs', 0, /^Only 2\d% .* The largest loss is sleep or blocking, 7\d%/],
  ['another thread works meanwhile', 0.75, /^No large loss/],
])('ranks that sleep for three quarters of each step, while %s', async (_, otherCores, verdict) => {
  const sleepy = simulate(2, function* (__, calls) {
    for (let step = 0; step < 20; step++) {
      calls.work(1000 * ms);
      yield calls.collective();
      const [mainCpuNs, cpuNs] = [0.25, 0.25 + otherCores].map((cores) => Math.round(cores * calls.now));
      const readings = { mainCpuNs, cpuNs, runQueueNs: 0, mainRunQueueNs: 0, busyThreads: 1 };
      for (const [name, value] of Object.entries(readings))
        calls.writer.add('sample', { time: calls.now, gauge: Gauge[name], agent: -1, value });
    }
  });
  expect((await summaryOf(sleepy)).verdict).toMatch(verdict);
});
