// `rocprof-hpc what-if` as a user runs it, on made-up jobs whose answers are known.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { generateJob } from '../../bench/generate/job.ts';
import { folderWith, hasRealData, pytorch, realData } from '../import/files.ts';
import { cli, mustRun, rocprofHpc } from '../support/cli.ts';
import { ms, simulate } from '../support/jobs.ts';
import { sampled } from '../support/samples.ts';
import { scratchFolder } from '../support/traces.ts';

const [force, update] = ['force', 'update'].map((name) => ['/app/md.py:3 main', `/app/md.py:9 ${name}_atoms`]);

/** In each of 20 steps, rank 2 takes 60 ms in `force_atoms` and the others 20. All then take 20 in `update_atoms`. */
const jobWith = (info = {}) =>
  simulate(
    4,
    function* (rank, calls) {
      for (let step = 0; step < 20; step++) {
        calls.run((rank === 2 ? 60 : 20) * ms, force);
        calls.run(20 * ms, update);
        yield calls.collective();
      }
    },
    () => ({ ...sampled, ...info }),
  );
const job = jobWith();

async function answerTo(path, ...args) {
  const { exitCode, stdout, stderr } = await cli(['what-if', path, '--json', ...args]);
  return { exitCode, complaint: stderr.split('\n').at(-1), ...JSON.parse(stdout) };
}
const savingsMs = ({ changes }) => changes.map(({ text, saving_ns }) => [text, Math.round(saving_ns / ms)]);

test('each change is priced alone and all together, and no file is left', async () => {
  const [before, TMPDIR] = [readdirSync(job), scratchFolder()];
  const asked = ['--like-peers', '2', '--faster', 'update=2', '--ideal-network'];
  const { exitCode, stdout } = await cli(['what-if', job, ...asked], { env: { TMPDIR } });
  expect(stdout.split('\n').map((line) => line.split(/ {2,}/))).toEqual([
    ['The job took 1.6 s. Its unchanged replay is off by 0.0%.'],
    [''],
    ['with', 'it takes', 'saving', 'of the job'],
    ['rank 2 like its peers', '800 ms', '800 ms', '50%'],
    ['update_atoms 2 times as fast', '1.4 s', '200 ms', '12%'],
    ['an ideal network', '1.6 s', '10 µs', '0.0%'],
    ['all of these', '600 ms', '1 s', '63%'],
  ]);
  expect([exitCode, readdirSync(job), readdirSync(TMPDIR)]).toEqual([0, before, []]);
});

test('a function is sped up in the steps that it is in, though they differ in length', async () => {
  const folder = simulate(
    2,
    function* (rank, calls) {
      for (let step = 0; step < 40; step++) {
        calls.run(20 * ms, force);
        if (step >> 3 === 3 * rank) calls.run(60 * ms, update);
        yield calls.collective();
      }
    },
    () => sampled,
  );
  const { changes } = await answerTo(folder, '--faster', 'force=2,update=2');
  expect(changes.map(({ saving_ns }) => saving_ns / ms)).toEqual([400, 480].map((each) => expect.closeTo(each, -1.5)));
});

test('lists and names may be typed in other ways', async () => {
  const answer = await answerTo(job, '--like-peers', '[2 3,]', '--faster', 'FORCE = 1e0x, `update_atoms`=2×');
  expect(savingsMs(answer)).toEqual([
    ['ranks 2-3 like their peers', 800],
    ['force_atoms 1 times as fast', 0],
    ['update_atoms 2 times as fast', 200],
  ]);
});

test('a bundle gives the answer of its folder, and a factor under 1 a loss', async () => {
  const bundle = join(scratchFolder(), 'job.tar');
  await mustRun([rocprofHpc, 'pack', job, '-o', bundle]);
  const asked = ['--balanced', '--faster', 'force_atoms=0.5'];
  const answer = await answerTo(job, ...asked);
  expect(answer).toMatchObject({ exitCode: 0, replay_error: 0, held_back: null, notes: [] });
  expect(savingsMs(answer)).toEqual([
    ['the work balanced', 600],
    ['only over the whole run', 600],
    ['force_atoms 0.5 times as fast', -1200],
  ]);
  expect(Math.round(answer.replayed_ns / ms)).toBe(1600);
  expect(await answerTo(bundle, ...asked)).toEqual(answer);
});

test("PyTorch's traces are priced by their kernels", async () => {
  const files = [0, 1].map((rank) => {
    const [gemmUs, startsUs] = [rank === 0 ? 4000 : 9000, Array.from({ length: 10 }, (_, step) => 100 + 1e4 * step)];
    const collectives = startsUs.map((ts) => ({ start: ts + gemmUs, end: ts + 9950 }));
    const host = { ph: 'X', cat: 'cuda_runtime', pid: 100 + rank, tid: 100 + rank, name: 'hipDeviceSynchronize' };
    const onGpu = { ph: 'X', cat: 'kernel', pid: 0, tid: 4, name: 'gemm', args: { device: 0, stream: 4 } };
    const more = startsUs.flatMap((ts) => [
      { ...onGpu, ts, dur: gemmUs - 30 },
      { ...host, ts, dur: gemmUs - 20 },
      { ...host, ts: ts + gemmUs, dur: 9960 - gemmUs },
    ]);
    return [`rank${rank}.json`, pytorch(rank, 2, collectives, {}, more)];
  });
  const answer = await answerTo(folderWith(Object.fromEntries(files)), '--like-peers', '1', '--faster', 'gemm=3');
  expect(savingsMs(answer)).toEqual([
    ['rank 1 like its peers', 50],
    ['gemm 3 times as fast', 60],
  ]);
});

test.skipIf(!hasRealData)('the MI300 traces in ../shared/data replay within 1%', async () => {
  const answer = await answerTo(realData('kineto-rccl-4rank-mi300'), '--ideal-network');
  expect(Math.abs(answer.replay_error)).toBeLessThan(0.01);
});

test('a size cap limits the change to the part in detail, and the answer says so', async () => {
  const capped = jobWith({ summed: { reason: 'size cap', from_ns: 801 * ms } });
  const answer = await answerTo(capped, '--like-peers', '2');
  expect(savingsMs(answer)).toEqual([['rank 2 like its peers', 400]]);
  expect(answer.notes).toEqual([expect.stringContaining("the job's first 801 ms")]);
});

test('a hung job is priced up to its last events', async () => {
  const folder = scratchFolder();
  generateJob(folder, { ranks: 8, steps: 200, straggler: 5, hangs: true });
  const answer = await answerTo(folder, '--like-peers', '5');
  // The straggler takes 120 µs more a step, and the slowest of the others about 10.
  expect(answer.saving_ns / (200 * 110_000)).toBeCloseTo(1, 1);
  expect(answer.replayed_ns).toBeGreaterThan(60e9);
  expect(answer.notes).toEqual([expect.stringContaining('ranks 0-7 did not end whole')]);
});

describe.concurrent('the figures are held back', () => {
  const withoutRank = () => {
    const folder = jobWith();
    rmSync(join(folder, readdirSync(folder)[1]));
    return folder;
  };
  const waitingForNobody = () =>
    simulate(2, function* (rank, calls) {
      calls.work(100 * ms);
      if (rank === 0) calls.send(1);
      else yield calls.receive(0, 8, () => 300 * ms);
    });
  test.each([
    ['with only totals', () => jobWith({ summed: { reason: 'summary only', from_ns: 0 } }), 'no single messages'],
    ["without a rank's trace", withoutRank, '100% of its messages and collectives are unknown'],
    [
      'for a wait that nothing explains',
      waitingForNobody,
      '280 ms of it are waits for something that was not recorded',
    ],
  ])('%s', async (_, make, why) => {
    expect(await answerTo(make(), '--balanced')).toMatchObject({
      ...{
        exitCode: 1,
        saving_ns: null,
        replayed_ns: null,
        changes: expect.arrayContaining([expect.objectContaining({ saving_ns: null })]),
      },
      held_back: expect.stringContaining(why),
      complaint: expect.stringContaining('this job cannot be priced'),
    });
  });
});

test.concurrent.each([
  [[], 'say what to change'],
  [['--like-peers', 'two'], 'Give ranks such as 0-3,64'],
  [['--like-peers', '3-5'], 'there is no trace of ranks 4-5; the job has ranks 0-3'],
  [['--like-peers', '0-3'], 'no other rank does what ranks 0-3 do'],
  [['--faster', 'force_atoms'], 'Give a name and a factor'],
  [['--faster', 'force_atoms=0'], 'Give a name and a factor'],
  [['--faster', 'atoms=2'], "'atoms' is a part of several names"],
  [['--faster', 'MPI_Allreduce=2'], "no kernel or function that computes is called 'MPI_Allreduce'; there are '"],
  [['--faster', 'force=2', '--faster', 'force_atoms=3'], "'force_atoms' is given twice"],
])('%j is refused', async (args, why) => {
  const { exitCode, stdout, stderr } = await cli(['what-if', job, ...args]);
  expect([exitCode, stdout, stderr.split('\n').at(-1)]).toEqual([2, '', expect.stringContaining(why)]);
});
