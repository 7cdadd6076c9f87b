import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { generateJob } from '../../bench/generate/job.ts';
import { Api } from '../../tables/records.ts';
import { writeScript } from '../launcher/support.ts';
import { cli, mustRun, rocprofHpc, summaryOf } from '../support/cli.ts';
import { describeOnCluster } from '../support/cluster.ts';
import { traceOf } from '../support/jobs.ts';
import { anyMpi, compile, mpirun } from '../support/mpi.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';

const steps = await compile(anyMpi, 'test/slurm/steps.c');
const srun = `srun --mpi=${anyMpi.srunMpi}`;

test("a packed bundle reports the same without the app's binary", async () => {
  const folder = scratchFolder();
  const [app, traces, bundle] = ['app', 'traces', 'job.tar'].map((name) => join(folder, name));
  copyFileSync(steps, app);
  await mpirun(anyMpi, 2, [rocprofHpc, '-d', traces, app, '3']);
  const before = await summaryOf(traces);
  expect(before.sites).toContainEqual(expect.objectContaining({ name: 'MPI_Allreduce', function: 'main', line: 19 }));
  await mustRun([rocprofHpc, 'pack', traces, '-o', bundle]);
  rmSync(app);
  expect((await summaryOf(traces)).sites[0].line).toBeNull();
  rmSync(traces, { recursive: true });
  expect(await summaryOf(bundle)).toEqual(before);
  expect((await mustRun(['tar', '-tf', bundle])).stdout.split('\n')).toHaveLength(3);
  expect(await cli(['pack', bundle, '-o', join(folder, 'absent/again.tar')])).toMatchObject({ exitCode: 1 });
  expect(readdirSync(folder)).toEqual(['job.tar']);
});

describeOnCluster(
  "Slurm's view, and the merge as its tasks",
  (cluster) => {
    const report = async (args, env = {}) => {
      const { exitCode, stdout, stderr } = await cluster.run([rocprofHpc, 'report', '--json', ...args], { env });
      expect(exitCode, stderr).toBe(0);
      return { summary: JSON.parse(stdout), stderr };
    };

    /** A folder to put first on PATH, with a script in place of one of Slurm's commands. */
    function shadow(name, script) {
      const folder = scratchFolder();
      writeScript(folder, name, script);
      return { folder, env: { PATH: `${folder}:${process.env.PATH}` } };
    }

    test('the distributed merge equals the local one, though one of its tasks was killed', async () => {
      const folder = scratchFolder();
      generateJob(folder, { ranks: 64, steps: 500, straggler: 9 });
      // Every task of the real srun starts through this, and the first to be number 1 dies.
      const task = 'if [[ $SLURM_PROCID == 1 ]] && mkdir "$0/killed" 2>/dev/null; then kill -KILL $$; fi; exec "$@"';
      const { folder: bin, env } = shadow(
        'srun',
        `echo "\${*: -2}" >>"\${0%/*}/steps"; exec /usr/bin/srun "\${@:1:$#-5}" bash -c '${task}' "\${0%/*}" "\${@: -5}"`,
      );
      // As at a site that wants a count of nodes. Each has four CPUs.
      writeScript(bin, 'salloc', '[[ $* == *--nodes=2* ]] && exec /usr/bin/salloc "$@"');
      const { summary, stderr } = await report([folder, '--distributed=6'], env);
      expect(stderr).toMatch(/1 of 3 tasks of the merge's scan pass failed/);
      expect(readFileSync(join(bin, 'steps'), 'utf8')).toMatch(/^scan 0,1,2\nscan 1\nclocks /);
      expect(summary).toEqual(await summaryOf(folder));
      expect(summary.findings).toMatchObject([{ kind: 'straggler', ranks: [9] }]);
      expect(readdirSync(folder)).toHaveLength(64);
    });

    test('what-if gives the same answer as Slurm tasks', async () => {
      const folder = scratchFolder();
      generateJob(folder, { ranks: 64, steps: 500, straggler: 9 });
      const asked = [rocprofHpc, 'what-if', folder, '--json', '--like-peers', '9', '--ideal-network'];
      const { stdout } = await cluster.run([...asked, '--distributed=2']);
      expect(JSON.parse(stdout).saving_ns).toBeGreaterThan(0);
      expect(stdout).toBe((await mustRun(asked)).stdout);
    });

    async function batch(script, options = []) {
      const folder = scratchFolder();
      writeFileSync(join(folder, 'job'), `#!/bin/bash\n${script}\n`);
      const { stdout: id } = await cluster.run(['sbatch', '--parsable', ...options, 'job'], { cwd: folder });
      const queued = async () => (await cluster.run(['squeue', '--noheader', '--jobs', id])).stdout;
      return {
        id,
        traces: join(folder, 't'),
        ended: () => expect.poll(queued, { timeout: 90_000, interval: 250 }).toBe(''),
      };
    }
    const profiled = (count) => `${rocprofHpc} -d t ${steps} ${count}`;
    const runsOf = ({ job, other_runs }) =>
      [...other_runs.map(({ name, ranks }) => [name, ranks]), [job.run, job.size]].sort(([a], [b]) =>
        a.localeCompare(b, 'en', { numeric: true }),
      );

    test('steps stay apart; Slurm is asked only on request, its answer is kept, and a slow one costs nothing else', async () => {
      const { id, traces, ended } = await batch(`${srun} ${profiled(2)}\n${srun} -N1 -n1 ${profiled(3)}`, [
        '-N2',
        '-J',
        'two steps',
      ]);
      await ended();
      const { folder: bin, env } = shadow('scontrol', 'touch "$(dirname "$0")/asked"; exec sleep 60');
      const unasked = (await report([traces], env)).summary;
      expect(readdirSync(bin)).toEqual(['scontrol']);
      expect(runsOf(unasked)).toEqual([
        [`${id}.0`, 2],
        [`${id}.1`, 1],
      ]);
      expect(unasked.job.slurm).toMatchObject({ name: 'two steps', state: null });
      expect((await report([traces, '--ask-slurm'], env)).summary).toEqual(unasked);
      expect(readdirSync(bin)).toContain('asked');
      await cluster.run([rocprofHpc, 'report', traces, '--ask-slurm']);
      expect((await summaryOf(traces)).job.slurm).toMatchObject({ name: 'two steps', state: 'COMPLETED' });
    });

    test("a job of the same id, on another cluster or at another time, is a stranger's", async () => {
      const { id, ended } = await batch('true', ['-J', 'theirs']);
      await ended();
      const { stdout } = await cluster.run(['scontrol', 'show', 'job', id], { env: { SLURM_TIME_FORMAT: '%s' } });
      const start = Number(/StartTime=(\d+)/.exec(stdout)[1]);
      const viewOf = async (SLURM_CLUSTER_NAME, seconds, env) => {
        const folder = scratchFolder();
        const origin = { boot_ns: '0', real_ns: `${seconds}000000000` };
        const writer = traceOf(folder, 0, 1, { job: id, origin, slurm: { SLURM_JOB_ID: id, SLURM_CLUSTER_NAME } });
        writer.add('call', { end: 1000, api: Api.mpi, name: 'MPI_Barrier' });
        writer.close();
        return (await report([folder, '--ask-slurm'], env)).summary.job.slurm.name;
      };
      expect(await viewOf('mini', start)).toBe('theirs');
      expect(await viewOf('another', start)).toBeNull();
      expect(await viewOf('mini', start - 3600)).toBeNull();

      // The test bed keeps no accounts, so this stands in for sacct.
      const rows = [`mini|100|200|p|n1|5:00|NODE_FAIL|ours`, `mini|${start}|Unknown|p|n1|5:00|RUNNING|theirs`];
      const { env } = shadow('sacct', rows.map((row) => `echo '${id}|${row}'`).join('\n'));
      expect([await viewOf('mini', 150, env), await viewOf('another', 150, env)]).toEqual(['ours', null]);
    });

    test("a requeued job's attempts stay apart, and one job stands by for them all", async () => {
      const script = `${rocprofHpc} stand-by t\n${srun} ${profiled('$((2 + SLURM_RESTART_COUNT))')}\n[[ $SLURM_RESTART_COUNT ]] || { scontrol requeue $SLURM_JOB_ID; sleep 60; }`;
      const { id, traces, ended } = await batch(script, ['-N2', '--requeue']);
      const shown = async () => (await cluster.run(['scontrol', 'show', 'job', id])).stdout;
      await expect.poll(shown, { timeout: 60_000, interval: 250 }).toMatch(/JobState=PENDING.*Restarts=1/s);
      // Slurm would hold it for two minutes. Within the same second, its nodes would refuse it.
      await cluster.run(['scontrol', 'update', `JobId=${id}`, 'StartTime=now+3']);
      await ended();
      const summary = await summaryOf(traces);
      expect(runsOf(summary)).toEqual([
        [`${id}.0`, 2],
        [expect.stringMatching(`^${id}\\.\\d\\.1$`), 2],
      ]);
      expect(summary.collectives).toMatchObject([{ count: 3 }]);
      const jobs = (await cluster.run(['squeue', '--noheader', '--states=all', '--format=%j %Z'])).stdout.split('\n');
      expect(jobs.filter((job) => job === `rocprof-hpc-merge ${dirname(traces)}`)).toHaveLength(1);
    });

    test("status takes a stack in a heterogeneous job's second component", async () => {
      const hung = `env ROCPROF_HPC_STACK_RATE=0 ${profiled(1)} hang`;
      const { id, traces } = await batch(`${srun} ${hung} : ${hung}`, ['-N1', '-n1', ':', '-N1', '-n1']);
      const status = async (...args) => (await cluster.run([rocprofHpc, 'status', traces, ...args])).stdout;
      await expect.poll(status, { timeout: 60_000, interval: 500 }).toMatch(/2 ranks on 2 nodes.* in MPI_Allreduce/s);
      const { stacks } = JSON.parse(await status('--stacks', '--json'));
      await cluster.run(['scancel', id]);
      expect(stacks).toContainEqual(expect.objectContaining({ rank: 1, text: expect.stringMatching(/^#\d.* main/m) }));
    });

    test("a heterogeneous job's parts are one run when launched together, and apart otherwise", async () => {
      const script = `${srun} --het-group=1 ${profiled(2)}\n${srun} ${profiled(4)} : ${profiled(4)}`;
      const { id, traces } = await batch(script, ['-N1', '-n1', ':', '-N1', '-n2']);
      // Before Slurm 24.05, srun's PMIx plugin may hang once a heterogeneous step's tasks have ended, with any program
      // (SchedMD's ticket 16817). So this waits for the ranks, and not for the job.
      const endings = () => tracesIn(traces).map((trace) => readTrace(trace).info.ending);
      const exit = expect.objectContaining({ how: 'exit', status: 0 });
      await expect.poll(endings, { timeout: 90_000, interval: 250 }).toEqual(Array(5).fill(exit));
      await cluster.run(['scancel', id]);
      const summary = await summaryOf(traces);
      expect(
        runsOf(summary)
          .map(([, ranks]) => ranks)
          .sort(),
      ).toEqual([2, 3]);
      const [together] = runsOf(summary).find(([, ranks]) => ranks === 3);
      expect((await summaryOf(traces, '--run', together)).collectives).toMatchObject([{ count: 4, ranks: [0, 1, 2] }]);
    });
  },
  { conf: 'KillWait=2\nSchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1' },
);
