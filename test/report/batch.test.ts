import { copyFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

/** Adds a step of 20 reductions, `stepMs` apart, to the folder. A `slow` rank takes twice as long. */
function addStep(folder, run, startMs, stepMs, { size = 4, slow, ...info } = {}) {
  const origin = { boot_ns: `${5e9 + startMs * ms}`, real_ns: `${1_700_000_000_000 + startMs}000000` };
  const traces = simulate(
    size,
    function* (rank, calls) {
      for (let step = 0; step < 20; step++) {
        calls.work((rank === slow ? 2 : 1) * stepMs * ms);
        yield calls.collective();
      }
    },
    () => ({ run, job: run.split('.')[0], origin, command: [`/bin/app${run}`, 'x'], mpi: { version: '1' }, ...info }),
  );
  for (const file of readdirSync(traces)) copyFileSync(join(traces, file), join(folder, file));
}

const reported = async (...args) => JSON.parse((await cli(['report', '--json', ...args])).stdout);

test("a workflow's report has every step with its verdict, and details the longest", async () => {
  const folder = scratchFolder();
  addStep(folder, '6.0', -90_000, 3000);
  addStep(folder, '7.0', 0, 10, { size: 1 });
  addStep(folder, '7.1', 1200, 100, { slow: 2 });
  addStep(folder, '7.2', 6200, 25, { slow: 1 });
  addStep(folder, '7.3', 6700, 30);
  addStep(folder, '7.4', 7800, 10, { size: 2 });
  const { batch, job, findings } = await reported(folder);
  expect([job.run, findings]).toMatchObject(['7.1', [{ kind: 'straggler', ranks: [2] }]]);
  const inMs = (ns) => Math.round(ns / ms);
  expect(batch.steps.map((one) => [one.run, one.ranks, inMs(one.start_ns), inMs(one.wall_ns), one.kind])).toEqual([
    ['7.0', 1, 0, 200, null],
    ['7.1', 4, 1200, 4000, 'straggler'],
    ['7.2', 4, 6200, 1000, 'straggler'],
    ['7.3', 4, 6700, 600, null],
    ['7.4', 2, 7800, 200, null],
  ]);
  expect([inMs(batch.elapsed_ns), inMs(batch.between_ns)]).toEqual([8000, 2500]);

  const { stdout, stderr } = await cli(['report', folder, '-d', scratchFolder()]);
  expect(stdout).toMatch(/^Job step .*\n7\.0 .* No large loss.*\n7\.1 .* below\n7\.2 .* Rank 1 /);
  expect(stdout).toMatch(/for 2\.5 s of that \(31%\) none of them ran.*^Verdict +Rank 2 /ms);
  expect(stdout.trimEnd().split('\n').length).toBeLessThanOrEqual(46);
  expect(stderr.match(/--run \S+ picks/g)).toEqual(['--run 6.0 picks']);
  expect(await reported(folder, '--run', '7.4')).toMatchObject({ job: { run: '7.4' }, batch: null });
  expect((await summaryOf(folder, { live: true })).job.run).toBe('7.4');
});

test('an earlier attempt of a requeued job, and the agent that starts a step, are not what is detailed', async () => {
  const folder = scratchFolder();
  const slurm = { SLURM_RESTART_COUNT: '1' };
  addStep(folder, '7.0', 0, 100);
  addStep(folder, '7.agent', 5000, 50, { slurm, size: 1, mpi: undefined });
  addStep(folder, '7.1.1', 5100, 20, { slurm });
  expect((await summaryOf(folder)).job.run).toBe('7.1.1');
});

test("without a job's id, spawned ranks are a step of their parent's launch, and a stranger beside them is not", async () => {
  const folder = scratchFolder();
  const of = (launch) => ({ job: undefined, configuration: { ROCPROF_HPC_WRAPPED: launch } });
  addStep(folder, 'stranger', -100, 200, of('b'));
  addStep(folder, 'parent', 0, 100, { ...of('a'), size: 1 });
  addStep(folder, 'child', 100, 10, of('a'));
  addStep(folder, 'second', 1000, 10, of('a'));
  const { job, batch } = await reported(folder);
  expect([job.run, batch.steps.map(({ run }) => run)]).toEqual(['parent', ['parent', 'child', 'second']]);
});
