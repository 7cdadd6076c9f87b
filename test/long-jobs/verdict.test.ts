// Made-up jobs, judged whole and thinned, and held against their reruns.
import { describe, expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import type { Summary } from '../../aggregator/model/summary.ts';
import { GpuJob } from '../../bench/generate/gpu-jobs.ts';
import { writeLongJob } from '../../bench/generate/long-job.ts';
import { plantedJob } from '../../bench/generate/planted-job.ts';
import { thinJob } from '../../bench/generate/thinned.ts';
import { onThisThread } from '../../bench/verdict/trial.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

const s = 1000 * ms;
const judged = (folder, options = {}) => summaryOf(folder, { runner: onThisThread, ...options });
const thinned = (folder, how) => thinJob(folder, scratchFolder(), how);
const inWindows = { startNs: 4 * s, everyNs: 4 * s, windowNs: 0.8 * s };
const summaryOnly = { startNs: 0, everyNs: 4 * s, windowNs: 0 };
const expectNear = (value, wanted, share) => expect(Math.abs(value / wanted - 1)).toBeLessThan(share);
const told = ({ findings }) => findings.map(({ kind, ranks }) => [kind, ranks]);

/** 600 steps of about 60 ms on two nodes. `moreMs` is a rank's further work in a step, which is -1 in start-up. */
function solver(moreMs) {
  function* program(rank, calls) {
    calls.work(moreMs(rank, -1) * ms);
    yield calls.collective('barrier');
    for (let step = 0; step < 600; step++) {
      calls.work((60 + ((7 * step + 3 * rank) % 5) / 10 + moreMs(rank, step)) * ms);
      calls.send((rank + 1) % 4);
      yield calls.receive((rank + 3) % 4);
      yield calls.collective();
    }
  }
  return simulate(4, program, (rank) => ({ host: `n${rank >> 1}` }));
}

describe('rank 0 reads input for 3 s, and rank 1 costs 12 s in the last third', () => {
  const job = () =>
    solver((rank, step) => (step < 0 ? 3000 * Number(rank === 0) : 60 * Number(rank === 1 && step >= 400)));
  let whole: Summary;

  test.each([
    ['in windows, on skewed clocks', { ...inWindows, skewNs: 200 * ms }],
    ['with no window after the start', { ...inWindows, windowNs: 0 }],
    ['with detail that ends while rank 0 reads', { startNs: 2 * s, everyNs: 4 * s, windowNs: 0 }],
    ['with only a summary', summaryOnly],
  ])('%s', async (_, how) => {
    const folder = job();
    whole ??= await judged(folder);
    const summary = await judged(thinned(folder, how));
    const [first] = summary.findings;
    expect(told(summary)).toEqual([['straggler', [1]]]);
    expect(summary.verdict).toBe(first.text);
    expectNear(first.cost_ns, 12 * s, 0.05);
    expectNear(first.window.start_ns, 27 * s, 0.1);
    expect(summary.steps.count).toBe(600);
    expectNear(summary.steps.changes.at(-1).after_ns, 120 * ms, 0.05);
    expectNear(summary.time.useful_ns, whole.time.useful_ns, 0.01);
    const totals = ({ calls }) => calls.map(({ name, count, total_ns }) => [name, count, total_ns]);
    expect(totals(summary)).toEqual(totals(whole));
    expect(summary.detail.whole_run).toBe(true);
    if (summary.detail.windows.length > 1)
      expectNear(summary.time.losses.waiting_ns, whole.time.losses.waiting_ns, 0.02);
  });

  test('a part that holds no window is judged by own work', async () => {
    const analyse = { startNs: 37 * s, endNs: 39.9 * s };
    const summary = await judged(thinned(job(), { ...inWindows, everyNs: 8 * s }), { analyse });
    expect(told(summary)).toEqual([['straggler', [1]]]);
    expectNear(summary.findings[0].cost_ns, (summary.analysed.end_ns - summary.analysed.start_ns) / 2, 0.1);
  });
});

test("through the recorder's own thinning, a rank that turns slow in its twentieth hour is named, with when and why", async () => {
  const [folder, straggler] = [scratchFolder(), { rank: 3, fromS: 19.5 * 3600, factor: 1.5 }];
  const steps = await writeLongJob(folder, { ranks: 4, seconds: 86_400, stepMs: 1000, limit: 200_000, straggler });
  const summary = await judged(folder);
  const [{ cost_ns, window, functions }] = summary.findings;
  expect(told(summary)).toEqual([['straggler', [3]]]);
  expect(functions[0]).toBe('refine');
  expectNear(cost_ns, (86_400 - straggler.fromS) * (1 - 1 / straggler.factor) * s, 0.05);
  expect(Math.abs(window.start_ns - straggler.fromS * s)).toBeLessThan(1800 * s);
  expect(summary.steps.count).toBe(steps);
});

test('the gaps of a healthy job are no work, wait or mismatch, and the report says where the detail is', async () => {
  const folder = thinned(
    solver(() => 0),
    { ...inWindows, skewNs: 200 * ms },
  );
  await withMerge([folder], { runner: onThisThread }, ({ summary, criticalPath }) => {
    expect(summary).toMatchObject({ all_clear: true, findings: [], steps: { count: 600, changes: [] } });
    expect(summary.messages.unmatched).toBe(0);
    expect(summary.collectives.every(({ unmatched }) => unmatched === 0)).toBe(true);
    expect(Math.abs(summary.replay_error)).toBeLessThan(0.001);
    const { windows, share } = summary.detail;
    expect(windows.length).toBeGreaterThan(7);
    // Only the overlap of the two nodes' windows counts.
    expect(windows[1].end_ns - windows[1].start_ns).toBeLessThan(0.79 * s);
    expect(summary.notes.join()).toContain(`Full detail covers ${Math.round(100 * share)}% of the run (size cap)`);
    const isKnown = ({ startNs, endNs }) =>
      windows.some((one) => endNs <= one.end_ns && Math.max(0, startNs) >= one.start_ns);
    expect([...criticalPath()].every(isKnown)).toBe(true);
  });
});

test('a mismatch is told after any number of windows whose edges leave collectives unmatched', async () => {
  function* program(rank, calls) {
    for (let step = 0; step < 600; step++) {
      calls.work(60 * ms);
      yield calls.collective(rank === 1 && step === 599 ? 'barrier' : 'allreduce');
    }
  }
  // The last window holds the job's end, and odd ranks have longer ones.
  const summary = await judged(thinned(simulate(3, program), { ...inWindows, everyNs: 3.95 * s }));
  expect(told(summary)).toEqual([['mismatch', [1]]]);
});

test('a summary alone tells a change of pace, and gives no all-clear without one', async () => {
  const slower = await judged(
    thinned(
      solver((_, step) => 30 * Number(step >= 300)),
      summaryOnly,
    ),
  );
  expect(told(slower)).toEqual([['slowdown', []]]);
  expectNear(slower.findings[0].cost_ns, 9 * s, 0.05);
  const steady = await judged(
    thinned(
      solver(() => 0),
      summaryOnly,
    ),
  );
  expect(steady).toMatchObject({ all_clear: false, findings: [], detail: { share: 0, windows: [] } });
  expect(steady.verdict).toContain("only the ranks' own work and the pace were checked");
});

test.each([
  ['between two windows', 170],
  ['across the edge of one', 200],
])('one long delay %s costs what it lasts', async (_, at) => {
  const summary = await judged(
    thinned(
      solver((rank, step) => 2000 * Number(rank === 2 && step === at)),
      inWindows,
    ),
  );
  expect(summary.findings.map(({ ranks }) => ranks)).toEqual([[2]]);
  expectNear(summary.findings[0].cost_ns, 2 * s, 0.1);
  expectNear(summary.ranks[0].wait_ns, 2.1 * s, 0.1);
});

test('a rank with more work that nobody waits for is not blamed', async () => {
  function* program(rank, calls) {
    for (let step = 0; step < 600; step++) {
      // Rank 1's further work lies beside the others' output, which takes longer.
      calls.work((rank === 1 ? 40 : 30) * ms);
      if (rank !== 1) calls.call('MPI_File_write_at', calls.now + 30 * ms);
      yield calls.collective();
    }
  }
  const summary = await judged(thinned(simulate(4, program), inWindows));
  expect(summary.findings.filter(({ kind }) => kind === 'straggler')).toEqual([]);
});

test('without partners, a master that works more than its workers is no straggler', async () => {
  function* program(rank, calls) {
    for (let step = 0; step < 200; step++) {
      calls.site = rank === 0 ? 'app+0x100' : 'app+0x200';
      calls.work((rank === 0 ? 90 : 60) * ms);
      if (rank > 0) calls.send(0);
      yield calls.receive(rank === 0 ? [1, 2, 3] : 0);
      for (const worker of rank === 0 ? [1, 2, 3] : []) calls.send(worker);
    }
  }
  const summary = await judged(thinned(simulate(4, program), summaryOnly));
  expect(summary.roles.map(({ name, ranks }) => [name, ranks])).toEqual([
    ['master', [0]],
    ['worker', [1, 2, 3]],
  ]);
  expect(summary.findings.filter(({ kind }) => kind === 'straggler')).toEqual([]);
});

describe.each([
  ['thinned traces', false],
  ['a GPU that is traced only in windows', true],
])('with %s', (_, onlyGpu) => {
  const cut = (folder, elapsedNs) =>
    thinned(folder, { startNs: elapsedNs / 20, everyNs: elapsedNs / 12.3, windowNs: elapsedNs / 30, onlyGpu });

  test('a slow GPU is named and priced as its rerun', async () => {
    const job = plantedJob(5, 'common', { pattern: 'rccl-data-parallel', fault: 'slow-gpu', ranks: 4, steps: 150 });
    const folder = scratchFolder();
    const elapsedNs = job.record(folder);
    const summary = await judged(cut(folder, elapsedNs));
    expect(told(summary)).toEqual([['straggler', job.fault.culprits]]);
    expect(summary.findings[0].evidence.activity_kind).toBe('gpu');
    expectNear(summary.findings[0].cost_ns, elapsedNs - job.mended(), 0.1);
    expect(summary.notes.join().includes('the totals of kernels and copies cover only')).toBe(onlyGpu);
  });

  test.each(['slow input', 'large kernels'])('a GPU is idle only where it is seen to be: %s', async (name) => {
    const job = new GpuJob(name, 3, { ranks: 2, steps: 200, workNs: 20 * ms });
    const folder = scratchFolder();
    const elapsedNs = job.run(false, folder);
    const summary = await judged(cut(folder, elapsedNs));
    expect(told(summary)).toEqual(job.fault ? [['gpu_idle', []]] : []);
    if (job.fault) expectNear(summary.findings[0].cost_ns, elapsedNs - job.run(true), 0.1);
    expectNear(summary.time.useful_ns, 200 * 20 * ms, 0.1);
  });
});
