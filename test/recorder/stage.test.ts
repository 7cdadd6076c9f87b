import {
  chmodSync,
  existsSync,
  lchownSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { mustRun, run, summaryOf } from '../support/cli.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';
import { countOf, start, until } from './support.ts';

const own = `rocprof-hpc-${process.getuid()}`;

/** A job on one node, with an output folder `out` and a staging folder `stage-5`. */
function node(variables = {}) {
  const cwd = scratchFolder();
  const [out, stage] = [join(cwd, 'out'), join(cwd, 'stage-5')];
  const env = { ROCPROF_OUTPUT_PATH: 'out', ROCPROF_HPC_STAGE_DIR: 'stage-%job%', SLURM_JOB_ID: '5', ...variables };
  const delivered = () => (existsSync(out) ? readdirSync(out).filter((name) => name[0] !== '.') : []);
  return {
    ...{ cwd, out, stage, delivered },
    rank: (rank, steps, program = 'events') =>
      start(program, steps, { cwd, env: { ...env, RANK: String(rank), WORLD_SIZE: '2' } }),
    staged: (count) => until(() => existsSync(stage) && tracesIn(stage).length === count),
    left: () => readdirSync(join(stage, own)),
    deliver: () => run([installed('dist/rocprof-hpc-deliver'), 'stage-5'], { cwd }),
    async unpacked() {
      const [tar, ...others] = delivered();
      expect(others).toEqual([]);
      const folder = scratchFolder();
      await mustRun(['tar', '-xf', join(out, tar), '-C', folder]);
      return tracesIn(folder).map((path) => ({ path, ...readTrace(path) }));
    },
  };
}

describe.concurrent('staging', () => {
  test('the last process to end delivers one bundle, and nothing is left on the node', async () => {
    const job = node({ ROCPROF_OUTPUT_FILE_NAME: `${'long'.repeat(30)}-%rank%` });
    const [first, second] = [await job.rank(0, 'ticks 30000 wait'), await job.rank(1, 'noise 100000 ticks 2 wait')];
    await job.staged(2);
    expect(statSync(join(job.stage, own)).mode & 0o777).toBe(0o700);
    first.child.stdin.end();
    await first.child;
    expect((await job.deliver()).stdout).toBe('');
    expect(job.delivered().filter((name) => !name.endsWith('.snapshot.tar'))).toEqual([]);
    await second.finish();
    expect(readdirSync(job.out)).toEqual([expect.stringMatching(new RegExp(`^${hostname()}-\\w+\\.tar$`))]);
    const traces = await job.unpacked();
    expect(traces.map((trace) => [trace.damage, countOf(trace, 'tick'), trace.info.ending.how])).toEqual([
      [[], 30_000, 'exit'],
      [[], 2, 'exit'],
    ]);
    expect(traces[1].path).toContain(`${'long'.repeat(30)}-1.`);
    expect(job.left()).toEqual([]);
    expect((await summaryOf(job.out)).ranks.map(({ complete }) => complete)).toEqual([true, true]);
  });

  test('processes that are ended together deliver once', async () => {
    const job = node();
    const ranks = await Promise.all([0, 1, 2, 3, 4, 5].map((rank) => job.rank(rank, 'ticks 3 inside wait')));
    await job.staged(6);
    for (const { child } of ranks) child.kill('SIGTERM');
    await Promise.all(ranks.map(({ child }) => child));
    expect((await job.unpacked()).map(({ info }) => info.ending.how)).toEqual(Array(6).fill('SIGTERM'));
  });

  test('a child that outlives its rank does not hold the delivery up', async () => {
    const job = node();
    await (await job.rank(0, ['ticks', '3', 'sleep', '300', 'system', 'sleep 2 >&- 2>&- &'], 'habits')).finish();
    expect(await job.unpacked()).toHaveLength(1);
  });

  test('a snapshot stands in for the traces until what a crash left is delivered', async () => {
    const job = node();
    const ranks = [await job.rank(0, 'collective 4 ticks 50000 inside wait'), await job.rank(1, 'ticks 7 wait')];
    let snapshots = [];
    while (snapshots.length < 2 || snapshots[0].state.call.length === 0) {
      await until(() => job.delivered().length);
      snapshots = await job.unpacked();
    }
    expect(job.delivered()[0]).toMatch(/\.snapshot\.tar$/);
    expect(snapshots.map((trace) => countOf(trace, 'tick'))).toEqual([50_000, 7]);
    expect(snapshots[0]).toMatchObject({
      damage: [],
      collective: [{ communicator: 'communicator 4' }],
      state: { call: [{ name: 'outer' }] },
      info: { pid: ranks[0].child.pid, summed: { reason: 'snapshot' }, stage_folder: job.stage, machine: {} },
    });
    for (const { child } of ranks) child.kill('SIGKILL');
    await Promise.all(ranks.map(({ child }) => child));
    expect((await summaryOf(job.out)).calls.find(({ name }) => name === 'tick').count).toBe(50_007);

    const { stdout, exitCode } = await job.deliver();
    expect([stdout, exitCode]).toEqual([join(job.out, job.delivered()[0]), 0]);
    const traces = await job.unpacked();
    expect(traces.map(({ call }) => call.length)).toEqual([50_001, 7]);
    expect(traces[0].info.origin).toEqual(snapshots[0].info.origin);
    expect([job.left(), await job.deliver()]).toMatchObject([[], { stdout: '', exitCode: 0 }]);
  });

  test('traces stay on the node until the output folder takes them', async () => {
    const job = node();
    writeFileSync(job.out, '');
    const { stderr, exitCode } = await (await job.rank(1, 'ticks 3')).finish();
    expect([stderr, exitCode]).toEqual([expect.stringContaining(`traces stay in ${job.stage} on ${hostname()}`), 0]);
    expect(await job.deliver()).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(job.out) });
    rmSync(job.out);
    expect((await job.deliver()).exitCode).toBe(0);
    expect((await job.unpacked()).map((trace) => countOf(trace, 'tick'))).toEqual([3]);
  });

  test('there is nothing to deliver where nothing was staged', async () => {
    expect(await node().deliver()).toMatchObject({ stdout: '', stderr: '', exitCode: 0 });
  });

  test("the user's own link is followed", async () => {
    const job = node();
    symlinkSync('elsewhere/../local', job.stage);
    await (await job.rank(0, 'ticks 3')).finish();
    expect([(await job.unpacked()).length, readdirSync(join(job.cwd, 'local'))]).toEqual([1, [own]]);
  });

  const stranger = 12345;
  const plantings = {
    'a link in place of the private folder': ({ stage }, target) => {
      mkdirSync(stage);
      symlinkSync(target, join(stage, own));
    },
    'a private folder that is open to others': ({ stage }) => {
      mkdirSync(join(stage, own), { recursive: true });
      chmodSync(join(stage, own), 0o777);
    },
    "another user's folder (needs root)": ({ stage }) => {
      mkdirSync(join(stage, own), { recursive: true, mode: 0o700 });
      lchownSync(join(stage, own), stranger, stranger);
    },
    "another user's link on the way (needs root)": ({ stage }, target) => {
      symlinkSync(target, stage);
      lchownSync(stage, stranger, stranger);
    },
  };
  test.for(Object.keys(plantings))('%s is refused, and the trace goes to the output folder', async (name, { skip }) => {
    skip(name.includes('needs root') && process.getuid() !== 0);
    const job = node();
    const target = scratchFolder();
    plantings[name](job, target);
    const { stderr, traces } = await (await job.rank(0, 'ticks 3')).finish();
    expect(stderr.match(/cannot stage in/g)).toHaveLength(1);
    expect(traces.map(({ path }) => path.startsWith(job.out))).toEqual([true]);
    expect(readdirSync(target)).toEqual([]);
    expect((await job.deliver()).exitCode).toBe(1);
  });
});
