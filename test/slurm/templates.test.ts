import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { listTemplates } from '../../slurm/template.ts';
import { writeScript } from '../launcher/support.ts';
import { roctxInclude, standInRoctx } from '../stand-ins/roctx/index.ts';
import { cli, mustRun, rocprofHpc } from '../support/cli.ts';
import { describeOnCluster } from '../support/cluster.ts';
import { anyMpi, compile } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';

const steps = await compile(anyMpi, 'test/slurm/steps.c');
const awkward = `it's "$(touch x)" @NODES@ \\ ; #`;
const patiently = { timeout: 100_000, interval: 250 };

test.each([...listTemplates().keys()])('the %s template passes shellcheck', async (name) => {
  const { stdout } = await mustRun([rocprofHpc, 'template', name, '-A', 'a b', '--after', '7', '--', './app', 'a b']);
  await mustRun(['shellcheck', '-'], { input: stdout });
  expect(stdout).toMatch(/^#!\/bin\/bash\n# .*\n#SBATCH/);
  expect(stdout).not.toMatch(/@[A-Z_]+@/);
});

test('a wrong name or value is refused in one line', async () => {
  expect(await cli(['template', 'gpus'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/^.*choose from .*gpu-lumi.*$/),
  });
  expect(await cli(['template', 'mpi', '-N', 'two'])).toMatchObject({ exitCode: 2, stdout: '' });
  expect(await cli(['template', 'mpi', '-A', 'a\nrm -rf x'])).toMatchObject({ exitCode: 2, stdout: '' });
});

describeOnCluster(
  'templates under Slurm',
  (cluster) => {
    async function submit(name, options, command, { wait = true, folder = scratchFolder(), env = {} } = {}) {
      const { stdout } = await mustRun([
        rocprofHpc,
        'template',
        name,
        `--srun=--mpi=${anyMpi.srunMpi}`,
        ...options,
        '--',
        ...command,
      ]);
      writeFileSync(join(folder, 'job.sbatch'), stdout);
      const submitted = await cluster.run(['sbatch', '--parsable', 'job.sbatch'], { cwd: folder, env });
      expect(submitted.exitCode, submitted.stderr).toBe(0);
      const id = submitted.stdout;
      const shown = async () => (await cluster.run(['scontrol', 'show', 'job', id])).stdout;
      if (wait)
        await vi.waitFor(
          async () => expect(await shown()).not.toMatch(/JobState=(PENDING|RUNNING|COMPLETING)/),
          patiently,
        );
      const log = () =>
        existsSync(join(folder, `slurm-${id}.out`)) ? readFileSync(join(folder, `slurm-${id}.out`), 'utf8') : '';
      const summary = async (job = id) => {
        const path = join(folder, `rocprof-hpc-${job}/report/summary.json`);
        await vi.waitFor(() => expect(existsSync(path), log()).toBe(true), patiently);
        return JSON.parse(readFileSync(path, 'utf8'));
      };
      return { id, folder, log, summary, shown };
    }
    const allreduces = ({ collectives }) => collectives.map(({ ranks, count }) => [ranks.length, count]);

    test.concurrent("mpi: words arrive as typed, and a failed step keeps the app's status and gets its report", async () => {
      const job = await submit('mpi', ['-N3', '-p', 'main', '-J', awkward, '-t', '7'], [steps, '5', '3', awkward]);
      expect(await job.shown()).toContain('ExitCode=3:0');
      expect(job.log()).toContain(`last argument <${awkward}>`);
      const summary = await job.summary();
      expect(allreduces(summary)).toEqual([[3, 5]]);
      expect(summary.job.slurm).toEqual({
        name: awkward,
        partition: 'main',
        node_list: 'node[1-3]',
        time_limit: '00:07:00',
        state: 'RUNNING',
      });
      expect(summary.job.lost_node_hours).toBeGreaterThan(0);
      expect(job.log()).toContain(summary.verdict.slice(0, 20));
    });

    test.concurrent.each([
      ['scancel', 'CANCELLED', (id) => ['scancel', id]],
      ['its time limit', 'TIMEOUT', (id) => ['scontrol', 'update', `JobId=${id}`, 'EndTime=now+1']],
    ])('mpi: a job ended by %s is still reported', async (_, state, ending) => {
      const job = await submit('mpi', ['-N2'], [steps, '100000'], { wait: false });
      await vi.waitFor(() => expect(job.log()).toMatch(/(rank . has.*){2}/s), patiently);
      await cluster.run(ending(job.id));
      const summary = await job.summary();
      expect(summary.job.slurm.state).toBe(state);
      expect(summary.ranks.map(({ complete }) => complete)).toEqual([false, false]);
    });

    test.concurrent('array: each task has its own report', async () => {
      const job = await submit(
        'array',
        ['--array', '0-1'],
        ['bash', '-c', `exec ${steps} $((SLURM_ARRAY_TASK_ID + 2))`],
      );
      const parts = [...(await job.shown()).matchAll(/^JobId=(\d+) .*ArrayTaskId=(\d+)/gm)];
      expect(parts).toHaveLength(2);
      for (const [, id, task] of parts) expect(allreduces(await job.summary(id))).toEqual([[1, Number(task) + 2]]);
    });

    test.concurrent('merge: it waits for the job, in another partition', async () => {
      const folder = scratchFolder();
      const wrapped = `srun --mpi=${anyMpi.srunMpi} ${rocprofHpc} ${steps} 50 1`;
      const first = (await cluster.run(['sbatch', '--parsable', '-N2', '--wrap', wrapped], { cwd: folder })).stdout;
      const summary = await (await submit('merge', ['--after', first, '-p', 'cpu', '-N2'], [], { folder })).summary(
        first,
      );
      expect(allreduces(summary)).toEqual([[2, 50]]);
      expect(summary.job.slurm.state).toBe('FAILED');
    });

    test.each([
      ['gpu', ['--gpus-per-node', '2', '--merge-partition', 'cpu'], 2],
      ['gpu-frontier', [], 8],
      ['gpu-lumi', [], 8],
      ['counters', ['--gpus-per-node', '2'], 2],
    ])('%s: it runs a rank on each stand-in GPU', async (name, options, ranks) => {
      const job = await submit(name, options, [steps, '2']);
      expect(await job.shown(), job.log()).toContain('ExitCode=0:0');
      const gpus = [...job.log().matchAll(/has GPU (\d+) /g)].map(([, gpu]) => Number(gpu));
      // `--gpu-bind=closest` needs a topology, and the test bed has none.
      if (name !== 'gpu-frontier') expect(gpus.sort()).toEqual([...Array(ranks).keys()]);
      const summary = await job.summary();
      expect(allreduces(summary)).toEqual([[ranks, 2]]);
      expect(summary.job.slurm.state).toBe(name === 'gpu' ? 'COMPLETED' : 'RUNNING');
    });

    test('torchrun: the workers of all nodes are one job', async () => {
      const worker = await compile(null, 'test/launcher/worker.c', [roctxInclude, await standInRoctx()]);
      const bin = scratchFolder();
      writeScript(
        bin,
        'torchrun',
        `exec ${installed('test/stand-ins/torchrun/torchrun')} "\${2#--nproc-per-node=}" "\${@:6}"`,
      );
      const env = { PATH: `${bin}:${process.env.PATH}` };
      const job = await submit('torchrun', ['-N2', '--gpus-per-node', '2'], [worker], { env });
      expect(await job.shown(), job.log()).toContain('ExitCode=0:0');
      expect((await job.summary()).nodes.map(({ ranks }) => ranks)).toEqual([
        [0, 1],
        [2, 3],
      ]);
    });
  },
  { cpus: 64, gpus: 8, conf: 'KillWait=2\nPartitionName=cpu Nodes=ALL State=UP' },
);
