// The watch on traces that grow between its looks, by a clock that the test sets.
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { judge } from '../../aggregator/commands/follow.ts';
import { isStillWritten } from '../../aggregator/findings/stopped/freshness.ts';
import { jobOf } from '../../aggregator/read/job.ts';
import { surveyEach } from '../../aggregator/read/survey.ts';
import { describeStandstill } from '../../aggregator/watch/standstill.ts';
import { Watch } from '../../aggregator/watch/watch.ts';
import { GrowingJob } from '../../bench/generate/growing-job.ts';
import { cli, mustRun } from '../support/cli.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';

/** `after(job, seconds, doing)` lets the job go on, looks, and gives the lines. */
function watching(folder, options = {}) {
  const judged = [];
  const counting = (traces, live) => {
    judged.push(traces);
    return judge(traces, live);
  };
  const watch = new Watch(() => [folder], counting, options);
  onTestFinished(() => watch.close());
  let nowMs = Date.now();
  // However long a look takes here, the watch has rested for longer.
  const look = async (seconds = 3600) => {
    nowMs += 1000 * seconds;
    const lines = [];
    await watch.look(nowMs, (line) => lines.push(line));
    return lines;
  };
  const after = (job, seconds, doing) => {
    job.advance(seconds, doing);
    return look();
  };
  return { watch, judged, look, after };
}

test.each([
  ['every event', {}],
  ['only totals, in slots', { summed: true }],
])('with %s, each change is told once: the pace, a hang, its end, and a death', async (_, shape) => {
  const folder = scratchFolder();
  const { watch, judged, look, after } = watching(folder);
  expect(await look()).toEqual([]);
  const job = new GrowingJob(folder, { ranks: 4, ...shape });
  const lines = async (seconds, doing) => {
    const all = [];
    for (let second = 0; second < seconds; second++) all.push(...(await after(job, 1, doing)));
    return all;
  };
  expect(await lines(10, { stepMs: 50 })).toEqual([]);
  expect(watch.running[0].describe()).toBe('10 s: 4 ranks running, a step takes 50 ms; 4 in their own code');
  expect(await lines(10, { stepMs: 100 })).toEqual([
    expect.stringMatching(
      /^pace: From (9\.\d+|10|10\.\d+) s into the job, steps take 100% longer: 100 ms, after 50 ms/,
    ),
  ]);
  expect([await lines(4, { absent: 3 }), judged.length]).toEqual([[], 0]);
  expect(await lines(2, { absent: 3 })).toEqual([expect.stringMatching(/^hang: .* rank 3 never/)]);
  expect(await lines(4, { absent: 3 })).toEqual([]);
  expect(await lines(2, { stepMs: 100 })).toEqual(['hang: It is over for rank 3.']);
  job.end('SIGSEGV', [1]);
  expect(await lines(1, { absent: 1 })).toEqual([expect.stringMatching(/^incomplete: Rank 1 .* SIGSEGV/)]);
});

test('of a long trace only the end is judged, and a wait as long as an early one is no hang', async () => {
  const folder = scratchFolder();
  const { judged, after } = watching(folder);
  const job = new GrowingJob(folder, { ranks: 2 });
  job.advance(10, { absent: 1 });
  await after(job, 400, { stepMs: 200 });
  expect(await after(job, 15, { absent: 1 })).toEqual([]);
  expect(await after(job, 10, { absent: 1 })).toEqual([expect.stringMatching(/^hang: .* waited 25 s/)]);
  const [{ bytes, excerpt }] = judged.at(-1);
  expect(excerpt.ranges.reduce((sum, [from, to]) => sum + to - from, 0)).toBeLessThan(bytes / 10);
});

test('the first word on a large job says who waits and who does not, unless such waits are usual', async () => {
  const folder = scratchFolder();
  const [{ watch, after }, job] = [watching(folder), new GrowingJob(folder, { ranks: 4 })];
  job.advance(1, { stepMs: 200 });
  await after(job, 6, { absent: 2 });
  const word = () => describeStandstill(watch.running[0].running);
  expect(word()).toMatch(/^3 of 4 ranks have waited up to 6 s in MPI_Allreduce; rank 2 is not waiting\./);
  job.advance(1, { stepMs: 200 });
  await after(job, 6, { absent: 2 });
  expect(word()).toBeUndefined();
});

test("in a job, an earlier attempt's hang is passed over, and each step that starts is watched", async () => {
  const folder = scratchFolder();
  new GrowingJob(folder, { ranks: 2, run: '7.0' }).advance(90, { absent: 1 });
  const { watch, look, after } = watching(folder, { inJob: true });
  expect([await look(), watch.running]).toEqual([[], []]);
  const first = new GrowingJob(folder, { ranks: 2, run: '7.0.1' });
  await after(first, 1, { stepMs: 10 });
  first.end('exit');
  expect([await look(), watch.runs.size]).toEqual([[], 0]);
  const second = new GrowingJob(folder, { ranks: 3, run: '7.1.1' });
  second.advance(1, { stepMs: 10 });
  expect(await after(second, 6, { absent: 2 })).toEqual([
    expect.stringMatching(/^\(run 7\.1\.1\) hang: .* rank 2 never/),
  ]);
});

test("a node's snapshot is followed as it is replaced, and then its bundle", async () => {
  const [folder, stage] = [scratchFolder(), scratchFolder()];
  const { watch, look } = watching(folder);
  const job = new GrowingJob(stage, { ranks: 3, snapshots: true });
  const publish = async (name) => {
    await mustRun(['tar', '-cf', join(folder, '.partial'), ...readdirSync(stage)], { cwd: stage });
    renameSync(join(folder, '.partial'), join(folder, name));
    return look(10);
  };
  job.advance(2, { stepMs: 10 });
  expect(await publish('node.snapshot.tar')).toEqual([]);
  job.advance(6, { absent: 0 });
  expect(await publish('node.snapshot.tar')).toEqual([expect.stringMatching(/^hang: .* rank 0 never/)]);
  job.end('SIGTERM');
  rmSync(join(folder, 'node.snapshot.tar'));
  expect(await publish('node.tar')).toEqual([expect.stringMatching(/^incomplete: .* SIGTERM/)]);
  expect(watch.runs.size).toBe(0);
});

test('in a bundle, the slots of each trace are its own', async () => {
  const [folder, stage] = [scratchFolder(), scratchFolder()];
  const job = new GrowingJob(stage, { ranks: 3, summed: true });
  job.advance(2, { stepMs: 200 });
  job.advance(6, { absent: 0 });
  await mustRun(['tar', '-cf', join(folder, 'node.tar'), ...readdirSync(stage).sort()], { cwd: stage });
  expect(await watching(folder).look()).toEqual([expect.stringMatching(/^hang: Ranks 1-2 .* rank 0 never/)]);
});

test('a trace that does not grow is still written if its slots are', async () => {
  const folder = scratchFolder();
  const job = new GrowingJob(folder, { ranks: 1, summed: true });
  job.advance(2, { stepMs: 200 });
  const [path] = tracesIn(folder);
  const bytes = statSync(path).size;
  const { processes } = jobOf(surveyEach([{ label: path, path, offset: 0, bytes }])[0]);
  // A week later, it is given no time to change.
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 7 * 86_400_000 });
  onTestFinished(() => vi.useRealTimers());
  expect(await isStillWritten(processes)).toBe(false);
  job.advance(1, { stepMs: 200 });
  expect([await isStillWritten(processes), statSync(path).size]).toEqual([true, bytes]);
});

test('memory that would run out within the hour is told once, and slower growth is not', async () => {
  const linesAt = async (leakPerSecond) => {
    const folder = scratchFolder();
    const [{ after }, job] = [watching(folder), new GrowingJob(folder, { ranks: 2, limitBytes: 20e9 })];
    const lines = [];
    for (let look = 0; look < 20; look++) lines.push(...(await after(job, 2, { stepMs: 100, leakPerSecond })));
    return lines;
  };
  expect(await linesAt(20e6)).toEqual([expect.stringMatching(/^memory_growth: .* rank 1 .* 20 MB a second/)]);
  expect(await linesAt(2e6)).toEqual([]);
});

test('--exit-on-hang gives 4 for a job that still hangs, and 0 once it has ended, whatever else lies there', async () => {
  const folder = scratchFolder();
  const job = new GrowingJob(folder, { ranks: 2 });
  job.advance(1, { stepMs: 50 });
  job.advance(90, { absent: 1 });
  mkdirSync(join(folder, 'a.tar'));
  for (const name of ['b.tar', 'c.snapshot.tar', 'd.rhpc.zst']) writeFileSync(join(folder, name), 'no trace');
  const watch = () => cli(['status', folder, '--exit-on-hang=60']);
  expect(await watch()).toMatchObject({ exitCode: 4, stdout: expect.stringMatching(/hang: .*has lasted 90 s/s) });
  job.end('SIGTERM');
  expect(await watch()).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('The job has ended') });
});
