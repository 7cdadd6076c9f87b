// Time by function, on made-up samples whose sums are known.
import { expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { runTask } from '../../aggregator/merge/tasks.ts';
import { summarySchema } from '../../aggregator/model/summary.ts';
import { terminalSummary } from '../../aggregator/write/terminal/summary.ts';
import { FrameKind, Gauge, SampleFlag } from '../../tables/records.ts';
import { ms, simulate, summaryOf, traceOf } from '../support/jobs.ts';
import { SampleWriter, sampled } from '../support/samples.ts';
import { scratchFolder } from '../support/traces.ts';

const { blocked, collecting, inCall } = SampleFlag;
const main = '/app/run.py:5 main';
const libc = '/lib/libc.so.6+0x110';
const selfTimes = ({ functions }) =>
  Object.fromEntries(functions.filter(({ self_ns }) => self_ns).map(({ name, self_ns }) => [name, self_ns / ms]));

/** Each row is a thread, milliseconds, a stack and flags. A thread's rows follow each other, and 100 is the main one. */
function oneRank(rows) {
  const folder = scratchFolder();
  const writer = traceOf(folder, 0, 1, sampled);
  const samples = new SampleWriter(writer);
  const ends = new Map();
  for (const [thread, length, stack, flags] of rows) {
    const start = ends.get(thread) ?? 0;
    ends.set(thread, start + length * ms);
    samples.add(stack, { start, end: start + length * ms, thread, flags });
  }
  samples.flush();
  writer.close();
  return summaryOf(folder);
}

function* uneven(rank, calls) {
  calls.caller = [main];
  for (let step = 0; step < 10; step++) {
    calls.run(20 * ms, [main, '/app/run.py:9 solve']);
    calls.run((rank + 1) * 10 * ms, [main, '/app/run.py:11 solve', '/app/force.py:30 force']);
    calls.run(10 * ms, [main, '/app/run.py:11 solve', '/app/force.py:31 force']);
    yield calls.collective();
  }
}

test('sums self and total time over the ranks, with the busiest line and the spread', async () => {
  const summary = summarySchema.parse(await summaryOf(simulate(3, uneven, () => sampled)));
  const spread = { ranks: 3, min_ns: 200 * ms, mean_ns: 300 * ms, max_ns: 400 * ms, max_rank: 2 };
  expect(summary.functions).toMatchObject([
    { name: 'force', file: '/app/force.py', line: 30, language: 'python', called_from: 'solve', spread },
    { name: 'solve', line: 9, self_ns: 600 * ms, total_ns: 1500 * ms, self_spread: { max_ns: 200 * ms } },
    { name: 'main', self_ns: 0, total_ns: 1800 * ms, in_calls_ns: 300 * ms, self_spread: null },
  ]);
  const screen = terminalSummary(summary, { width: 110, bold: false });
  expect(screen).toMatch(/^force +force\.py:30 +900 ms +900 ms +300 ms +400 ms +2$/m);
  expect(screen).toContain('critical path: 67% in force, 33% in solve');
});

test("the critical path has only the late rank's functions", async () => {
  function* program(rank, calls) {
    calls.caller = [main];
    for (let step = 0; step < 6; step++) {
      if (rank === step % 2) calls.run(100 * ms, [main, `/app/run.py:${rank + 1} late${rank}`, libc], blocked);
      else calls.run(80 * ms, [main, '/app/run.py:3 early']);
      yield calls.collective();
    }
  }
  const { functions } = (await summaryOf(simulate(2, program, () => sampled))).critical_path;
  const rounded = functions.map(({ name, line, time_ns }) => [name, line, Math.round(time_ns / ms)]);
  expect(rounded.filter(([, , time]) => time).sort()).toEqual([
    ['late0', 1, 300],
    ['late1', 2, 300],
  ]);
});

test('waiting in a call that was booked on the next sample of own code goes back to the call', async () => {
  function* program(rank, calls) {
    for (let step = 0; step < 5; step++) {
      const start = calls.now;
      if (rank === 1) calls.work(500 * ms);
      yield calls.collective();
      if (rank === 1) continue;
      calls.samples.add([main, '/app/run.py:1 first'], { start, end: calls.now + 100 * ms, thread: calls.thread });
      calls.work(100 * ms);
      calls.run(100 * ms, [main, '/app/run.py:2 second']);
    }
  }
  const { first, second } = selfTimes(await summaryOf(simulate(2, program, () => sampled)));
  for (const time of [first, second]) expect(Math.abs(time / 500 - 1)).toBeLessThan(0.05);
});

test('a function far shorter than a period, between calls, keeps its share', async () => {
  function* program(rank, calls) {
    calls.caller = [main];
    for (let step = 0; step < 1000; step++) {
      calls.run(1.1 * ms, [main, '/app/run.py:1 brief']);
      calls.call('MPI_Send', calls.now + 7 * ms);
      calls.run(29 * ms, [main, '/app/run.py:2 long']);
      calls.call('MPI_Send', calls.now + (5.03 + rank) * ms);
    }
    yield calls.collective();
  }
  const { brief, long } = selfTimes(await summaryOf(simulate(1, program, () => sampled)));
  expect(Math.abs(brief / 1100 - 1)).toBeLessThan(0.05);
  expect(Math.abs(long / 29000 - 1)).toBeLessThan(0.005);
});

test('counts a recursive function once', async () => {
  const walk = ['/app/t.py:3 walk', '/app/t.py:8 visit'];
  const { functions } = await oneRank([[100, 50, [main, ...walk, ...walk, '/app/t.py:2 walk']]]);
  expect(functions.map(({ name, self_ns, total_ns }) => [name, self_ns / ms, total_ns / ms]).sort()).toEqual([
    ['main', 0, 50],
    ['visit', 0, 50],
    ['walk', 50, 50],
  ]);
});

test('leaves out idle helper threads, but no work of theirs and nothing of the main thread', async () => {
  const [gomp, openPal] = ['/lib/libgomp.so.1+0x110', '/lib/libopen-pal.so.40+0x110'];
  const summary = await oneRank([
    [100, 990, [main, '/app/io.py:2 read_input', libc], blocked],
    [100, 10, [main, '/lib/librocprof-hpc.so+0x110', openPal], inCall],
    [101, 1000, [libc, openPal, libc], blocked],
    [102, 1000, [libc, openPal]],
    [103, 1000, [libc, '/app/dog.py:4 watchdog', libc], blocked],
    [104, 300, [libc, gomp, '/app/run.py:20 region']],
    [104, 200, [libc, gomp, '/app/run.py:21 region', gomp]],
    [104, 500, [libc, gomp], blocked],
    [105, 400, [libc, '/lib/libopenblas.so.0+0x110']],
    [105, 600, [libc, '/lib/libopenblas.so.0+0x210', libc], blocked],
    [106, 700, [libc, '/app/io.py:7 prefetch', libc], blocked],
    [106, 100, [libc, '/app/io.py:8 prefetch']],
    [107, 1000, [libc, gomp, '/app/run.py:30 sleepy_region', libc], blocked],
    [108, 400, [libc, '/app/dog.py:9 crowded_watchdog', libc], blocked],
    [108, 200, []],
    [108, 400, [libc, '/app/dog.py:9 crowded_watchdog', libc], blocked],
  ]);
  expect(selfTimes(summary)).toEqual({
    read_input: 990,
    region: 300,
    'libopenblas.so.0+0x100': 400,
    prefetch: 800,
    sleepy_region: 1000,
  });
  expect(summary.functions.find(({ name }) => name === 'prefetch').blocked_ns).toBe(700 * ms);
});

test("the interpreter's time is Python's function's, with its comprehensions, but not that of collecting garbage or importing", async () => {
  const python = '/usr/bin/python3.11+0x110';
  const summary = await oneRank([
    [100, 30, [python, libc, python, main, python, python]],
    [100, 20, [python, libc, python, main, python], collecting],
    [100, 10, []],
    [100, 40, [main, python, '/app/run.py:6 main.<locals>.<genexpr>']],
    [100, 50, [main, '<frozen importlib._bootstrap>:1 _find_and_load', '<frozen importlib._bootstrap>:2 _call', libc]],
  ]);
  expect(selfTimes(summary)).toEqual({
    main: 70,
    '(importing modules)': 50,
    '(garbage collection)': 20,
    '(not seen)': 10,
  });
  expect(summary.functions).toHaveLength(4);
});

test('adds the totals of a capped trace, and not the latest stacks of its state', async () => {
  const folder = scratchFolder();
  const writer = traceOf(folder, 0, 1, sampled);
  const samples = new SampleWriter(writer);
  samples.add([main], { start: 0, end: 10 * ms, thread: 100 });
  samples.flush();
  for (const kind of [FrameKind.tail, FrameKind.tail, FrameKind.state]) {
    samples.add([main], { start: 10 * ms, end: 900 * ms, duration: 500 * ms, thread: 100 });
    writer.flush(kind);
  }
  writer.close(null);
  expect(selfTimes(await summaryOf(folder))).toEqual({ main: 510 });
});

test('senseless samples cost their names, and not the report', async () => {
  const folder = scratchFolder();
  const writer = traceOf(folder, 0, 1, sampled);
  const rows = [{ stack: 7 }, { stack: -3 }, { stack: 2 ** 40, offset: -1 }, { duration: -5 }, { flags: 2 ** 20 }];
  for (const row of rows) writer.add('stackSample', { start: 0, end: ms, duration: ms, thread: 100, ...row });
  writer.close();
  expect(selfTimes(await summaryOf(folder))).toEqual({ '(not seen)': 4 });
});

test('is the same in whatever order many tasks run', async () => {
  const folder = simulate(160, uneven, () => sampled);
  let tasks = 0;
  const backwards = async (scratch, pass, count) => {
    if (pass === 'scan') tasks = count;
    for (let task = count - 1; task >= 0; task--) runTask(scratch, pass, task);
  };
  const summary = await withMerge([folder], { runner: backwards }, (merge) => merge.summary);
  expect(tasks).toBeGreaterThan(1);
  expect(summary.functions[0].self_ns).toBe(((160 * 163) / 2) * 100 * ms);
  expect(summary).toEqual(await summaryOf(folder));
});

test('CPU time that no sample covers is said to be missing', async () => {
  function* program(rank, calls) {
    const gauge = (value) => calls.writer.add('sample', { time: calls.now, gauge: Gauge.cpuNs, agent: -1, value });
    gauge(0);
    calls.run(1000 * ms, [main]);
    gauge(rank === 1 ? 4000 * ms : 1000 * ms);
    yield calls.collective();
  }
  const { notes } = await summaryOf(simulate(2, program, () => sampled));
  expect(notes).toEqual([expect.stringMatching(/^Functions lack 75% or more of the CPU time of rank 1,/)]);
});
