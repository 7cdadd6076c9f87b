import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { listTemplates } from '../../slurm/template.ts';
import { napping } from '../diagnose/jobs.ts';
import { writeScript } from '../launcher/support.ts';
import { roctxInclude, standInRoctx } from '../stand-ins/roctx/index.ts';
import { cli, mustRun, rocprofHpc } from '../support/cli.ts';
import { describeOnCluster } from '../support/cluster.ts';
import { anyMpi, compile } from '../support/mpi.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';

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
    async function submit(
      name,
      options,
      command,
      { wait = true, folder = scratchFolder(), env = {}, setup = '' } = {},
    ) {
      const { stdout } = await mustRun([
        rocprofHpc,
        'template',
        name,
        `--srun=--mpi=${anyMpi.srunMpi}`,
        ...options,
        '--',
        ...command,
      ]);
      writeFileSync(join(folder, 'job.sbatch'), stdout.replace('# Load your modules here.', setup));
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
      [
        'scancel, once its log has named the rank that hangs',
        'CANCELLED',
        / hang: .* rank 1 never/,
        (id) => ['scancel', id],
      ],
      [
        'its time limit',
        'TIMEOUT',
        /(rank . has.*){2}/s,
        (id) => ['scontrol', 'update', `JobId=${id}`, 'EndTime=now+1'],
      ],
    ])('mpi: a job ended by %s is still reported', async (_, state, awaited, ending) => {
      const job = await submit('mpi', ['-N2'], [steps, '5', 'hang'], { wait: false, env: await napping() });
      await vi.waitFor(() => expect(job.log()).toMatch(awaited), patiently);
      await cluster.run(ending(job.id));
      const summary = await job.summary();
      expect(summary.job.slurm.state).toBe(state);
      expect(summary.ranks.map(({ complete }) => complete)).toEqual([false, false]);
    });

    test.concurrent('mpi: on request a staged job that hangs is ended, and writes its own report', async () => {
      const options = ['-N2', '--end-on-hang=5', '--stage-dir=/tmp/hung'];
      const job = await submit('mpi', options, [steps, '5', 'hang'], { env: await napping() });
      expect(job.log()).toMatch(new RegExp(` hang: .* Ending step ${job.id}\\.0, as asked`, 's'));
      expect(await job.shown()).toContain('JobState=FAILED');
      expect((await job.summary()).job.slurm.state).toBe('RUNNING');
    });

    test.concurrent('with no template, the form around srun names the rank that hangs too', async () => {
      const launch = [rocprofHpc, 'srun', '-N2', `--mpi=${anyMpi.srunMpi}`, steps, '5', 'hang'];
      const job = cluster.run(launch, { cwd: scratchFolder(), env: await napping() });
      let log = '';
      job.stderr.on('data', (text) => {
        log += text;
      });
      await vi
        .waitFor(() => expect(log).toMatch(/ hang: .* rank 1 never/), patiently)
        .finally(() => process.kill(job.pid, 'SIGTERM'));
      await job;
    });

    test.concurrent("mpi: the stand-by job fits a short partition, ignores sbatch's variables and writes to the job's own log", async () => {
      const setup = 'export SBATCH_WAIT=1 SBATCH_ARRAY_INX=0-1 SBATCH_MEM_PER_NODE=1T SBATCH_ERROR=elsewhere';
      const options = ['-p', 'short', '-t', '2', '--tasks-per-node=2', '--sbatch=--output=100%%j.log'];
      const job = await submit('mpi', options, [steps, '100000'], { wait: false, setup });
      const log = () => readFileSync(join(job.folder, '100%j.log'), 'utf8');
      await vi.waitFor(() => expect(log()).toMatch(/(rank . has.*){2}/s), patiently);
      await cluster.run(['scancel', job.id]);
      const { verdict } = await job.summary();
      await vi.waitFor(() => expect(log()).toContain(verdict.slice(0, 20)), patiently);
      expect(readdirSync(job.folder).sort()).toEqual(['100%j.log', 'job.sbatch', `rocprof-hpc-${job.id}`]);
    });

    test.concurrent('mpi: it gathers what a killed rank left in a staging folder that only a variable names', async () => {
      const snapshot = 'ls rocprof-hpc-*/*.snapshot.tar';
      const app = ['bash', '-c', `${steps} 5 hang & until ${snapshot}; do sleep 0.2; done; kill -KILL $!`];
      const job = await submit('mpi', [], app, { env: { ROCPROF_HPC_STAGE_DIR: '/tmp/by-default' } });
      const names = readdirSync(join(job.folder, `rocprof-hpc-${job.id}`));
      expect(names.filter((name) => name.endsWith('.tar'))).toEqual([expect.not.stringContaining('snapshot')]);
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

    test.concurrent('merge: it waits for a workflow, in another partition, and gives each step a row', async () => {
      const folder = scratchFolder();
      const srun = `srun --mpi=${anyMpi.srunMpi}`;
      const wrapped = [
        `srun ${rocprofHpc} ${writeScript(folder, 'prepare', 'ls; ls; exit 3')}`,
        `${srun} ${rocprofHpc} ${writeScript(folder, 'solve', `ls; ${steps} 50; ls`)}`,
        `${rocprofHpc} srun -N1 hostname`,
        `${rocprofHpc} date`,
        `${srun} ${rocprofHpc} ${steps} 50 1`,
      ].join('\n');
      const first = (await cluster.run(['sbatch', '--parsable', '-N2', '--wrap', wrapped], { cwd: folder })).stdout;
      const summary = await (await submit('merge', ['--after', first, '-p', 'cpu', '-N2'], [], { folder })).summary(
        first,
      );
      expect(allreduces(summary)).toEqual([[2, 50]]);
      expect(summary.job.slurm.state).toBe('FAILED');
      const solver = basename(steps);
      expect(summary.batch.steps.map(({ run, program, ranks }) => `${run} ${program} ${ranks}`)).toEqual(
        ['0 prepare 2', `1 ${solver} 2`, '2 hostname 1', 'batch date 1', `3 ${solver} 2`].map(
          (row) => `${first}.${row}`,
        ),
      );
      expect(summary.batch.steps[0].verdict).toMatch(/^It exited with status 3\. No MPI/);
      expect(tracesIn(folder)).toHaveLength(4);
    });

    /** What Slurm shows of the job that stands by for a job with these options, which runs `setup` first. */
    async function standByOf(options, setup = '', flags = '') {
      const folder = scratchFolder();
      const shown = 'scontrol show job $(squeue -h -o "%A %E" | grep "afterany:$SLURM_JOB_ID(" | cut -d " " -f 1)';
      const script = `${setup}\n${rocprofHpc} stand-by ${flags} t && ${shown}; ${rocprofHpc} stand-by --cancel`;
      const { stdout, stderr } = await cluster.run(['salloc', ...options, 'bash', '-c', script], { cwd: folder });
      return stdout || stderr;
    }

    test('the stand-by job keeps the constraint, and a reservation only if that will last', async () => {
      const scontrol = (line) => mustRun(['scontrol', ...line.split(' ')], { env: cluster.env });
      await scontrol('update NodeName=node3 AvailableFeatures=fast ActiveFeatures=fast');
      await scontrol('create Reservation=own Users=root Nodes=node3 StartTime=now Duration=60 Flags=IGNORE_JOBS');
      const job = ['--constraint=fast', '--reservation=own', '-n4'];
      const [early, late] = [await standByOf([...job, '-t9']), await standByOf([...job, '-t58'])];
      await scontrol('delete Reservation=own');
      expect(early).toMatch(/TimeLimit=00:09:00 .*Deadline=2.* NumCPUs=4 .* Features=fast .* Reservation=own/s);
      expect(late).toMatch(/TimeLimit=00:31:00 .* Features=fast /s);
      expect(late).not.toContain('Reservation=');
    });

    test("the stand-by job fits another partition's limit, and takes GPUs only where a site insists", async () => {
      const other = await standByOf(['--gpus-per-node=1'], '', '-p short');
      expect(other).toMatch(/TimeLimit=00:05:00 .* Partition=short /s);
      expect(other).not.toContain('gpu');
      const bin = scratchFolder();
      writeScript(
        bin,
        'sbatch',
        '[[ $* == *--nodes=* && $* == *--gpus* ]] && exec /usr/bin/sbatch "$@"; echo no >&2; exit 1',
      );
      const site = `PATH=${bin}:$PATH SLURM_GPUS_ON_NODE=1; export SLURM_GPUS_ON_NODE`;
      expect(await standByOf(['--gpus-per-node=1'], site)).toContain('TresPerNode=gres:gpu:1');
      expect(await standByOf([], site, '-p short')).toContain('no job stands by to write the report (no)');
    });

    test('gpu: a Slurm that can share bound GPUs binds them, and Cray MPICH takes GPU buffers if the app has its library', async () => {
      const bin = scratchFolder();
      // This Slurm cannot, so a stand-in claims a later release and names a GPU as that would.
      const task =
        'while [[ $1 == -* ]]; do echo "$1"; shift; done; CUDA_VISIBLE_DEVICES=5 ROCR_VISIBLE_DEVICES=5 "$@"';
      writeScript(bin, 'srun', `[[ $1 == --version ]] && exec echo slurm 24.11.3\nexport SLURM_LOCALID=2\n${task}`);
      const [transport, app] = [join(bin, 'libmpi_gtl_hsa.so'), join(bin, 'app')];
      await mustRun(['gcc', '-shared', '-xc', '/dev/null', '-o', transport]);
      const input = 'int system(const char*); int main(void) { return system("env"); }';
      await mustRun(['gcc', '-xc', '-', '-xnone', '-Wl,--no-as-needed', transport, '-o', app], { input });
      const log = (await submit('gpu', [], [app], { setup: `PATH=${bin}:$PATH` })).log();
      expect(log).toContain('--gpu-bind=single:1\n--gres-flags=allow-task-sharing\n');
      expect(log.match(/^(\w+_VISIBLE_DEVICES|MPICH_GPU_SUPPORT_ENABLED)=.*/gm).sort()).toEqual([
        'MPICH_GPU_SUPPORT_ENABLED=1',
        'ROCR_VISIBLE_DEVICES=5',
      ]);
    });

    test.each([
      ['gpu', ['--gpus-per-node', '2', '--merge-partition', 'cpu'], 2],
      ['gpu-frontier', [], 8],
      ['gpu-lumi', [], 8],
      ['counters', ['--gpus-per-node', '2'], 2],
    ])('%s: it runs a rank on each stand-in GPU', async (name, options, ranks) => {
      const show = 'echo "<$SLURMD_TRES_BIND|$MPICH_GPU_SUPPORT_ENABLED>"; exec "$@"';
      const job = await submit(name, options, ['bash', '-c', show, '-', steps, '2']);
      expect(await job.shown(), job.log()).toContain('ExitCode=0:0');
      const gpus = [...job.log().matchAll(/has GPU (\d+) /g)].map(([, gpu]) => Number(gpu));
      expect(gpus.sort()).toEqual([...Array(ranks).keys()]);
      expect(job.log()).toContain(name === 'gpu-frontier' ? '<gpu:closest|>' : '<|>');
      const summary = await job.summary();
      expect(allreduces(summary)).toEqual([[ranks, 2]]);
      expect(summary.job.slurm.state).toBe(name === 'gpu' ? 'COMPLETED' : 'RUNNING');
    });

    test("pytorch: srun starts the workers, with torchrun's variables and every GPU", async () => {
      const folder = scratchFolder();
      const names = 'RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE MASTER_ADDR ROCR_VISIBLE_DEVICES'.split(' ');
      writeScript(folder, 'python3', `echo "$2:${names.map((name) => ` $${name}`).join('')}"`);
      const job = await submit('pytorch', ['-N2', '--gpus-per-node=2'], [], { setup: `PATH=${folder}:$PATH` });
      const first = /BatchHost=(\w+)/.exec(await job.shown())[1];
      const expected = [0, 1, 2, 3].map((rank) => `train.py: ${rank} 4 ${rank % 2} 2 ${first} 0,1`);
      expect(
        job
          .log()
          .match(/^train.*/gm)
          ?.sort(),
        job.log(),
      ).toEqual(expected);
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
  {
    cpus: 64,
    gpus: 8,
    conf: 'KillWait=2\nPartitionName=cpu Nodes=ALL State=UP\nPartitionName=short Nodes=ALL MaxTime=5 State=UP',
  },
);
