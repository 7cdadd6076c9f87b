// The recorder under real MPI and real Slurm.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rocprofHpc, summaryOf } from '../support/cli.ts';
import { describeOnCluster } from '../support/cluster.ts';
import { anyMpi, compile, mpiFamilies, mpiNamed, mpirun } from '../support/mpi.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';
import { countOf, probeLibrary, programs, until } from './support.ts';

const byRank = (folder) =>
  tracesIn(folder)
    .map(readTrace)
    .sort((a, b) => a.info.rank - b.info.rank);

describe.each(mpiFamilies)('under $name', (mpi) => {
  async function job(words, { traced = true, env = {} } = {}) {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'file'), '');
    const command = [...(traced ? [rocprofHpc] : []), await compile(mpi, `${programs}/job.c`), ...words];
    return { ...(await mpirun(mpi, 2, command, { cwd, env })), cwd, traces: byRank(cwd) };
  }

  test('a fault inside MPI ends the job as it does without us, and the trace names the call', async () => {
    const [traced, bare] = [await job(['fault']), await job(['fault'], { traced: false })];
    const backtrace = ({ stderr }) => /Process received signal|Caught signal 11/.test(stderr);
    expect([traced.exitCode, backtrace(traced)]).toEqual([bare.exitCode, backtrace(bare)]);
    expect(traced.traces[1].info.ending).toMatchObject({ how: 'SIGSEGV', call: 'MPI_Scan' });
    expect(countOf(traced.traces[1], 'MPI_Allreduce')).toBe(1);
  });

  async function habits(steps) {
    const command = [await compile(mpi, `${programs}/habits.c`, ['-fPIC', '-DWITH_MPI']), ...steps.split(' ')];
    const [cwd, elsewhere] = [scratchFolder(), scratchFolder()];
    const seen = ({ stdout, exitCode }) => [stdout.split('\n').sort(), exitCode];
    const traced = await mpirun(mpi, 2, [rocprofHpc, ...command], { cwd });
    return { cwd, traced: seen(traced), bare: seen(await mpirun(mpi, 2, command, { cwd: elsewhere })) };
  }

  test.each([
    'init sum fork ticks 1 leave system true vfork false cd / handle 10 raise 10 sum finalize exec /bin/sh',
    'init sum in-thread sum finalize reuse-descriptors closed-pages exit 0',
  ])('%s prints and ends as it does without us', async (steps) => {
    const { cwd, traced, bare } = await habits(steps);
    expect(traced).toEqual(bare);
    expect(bare).toEqual([expect.arrayContaining(['sum 2']), 0]);
    expect((await summaryOf(cwd)).calls).toContainEqual(expect.objectContaining({ name: 'MPI_Allreduce', count: 4 }));
  });

  test("a stack overflow is named in the report, though the MPI's own handler is set", async () => {
    const { cwd, exitCode } = await job(['overflow']);
    expect(exitCode).toBe((await job(['overflow'], { traced: false })).exitCode);
    expect((await summaryOf(cwd)).findings).toContainEqual(
      expect.objectContaining({ ranks: [1], text: expect.stringMatching(/first: it got SIGSEGV \(stack overflow\)/) }),
    );
  });

  test('MPI_Abort is the ending, whatever follows it', async () => {
    const { exitCode, traces } = await job(['abort']);
    expect([exitCode, traces[1].info.ending.how]).toEqual([3, 'MPI_Abort(3)']);
  });

  test('an exit without MPI_Finalize keeps its trace', async () => {
    const { traces } = await job(['no-finalize']);
    const exited = traces.filter(({ info }) => info.ending?.how === 'exit');
    expect(exited.map((trace) => countOf(trace, 'MPI_Allreduce'))).toContain(1);
  });

  test('a folder that is removed during the run costs one message for the job', async () => {
    const cwd = scratchFolder();
    const program = await compile(mpi, `${programs}/habits.c`, ['-fPIC', '-DWITH_MPI']);
    const steps = ['init', 'system', 'until [ -e removed ]; do sleep 0.1; done', 'sum', 'finalize'];
    const running = mpirun(mpi, 2, [rocprofHpc, '-d', 'out', program, ...steps], { cwd });
    await until(() => tracesIn(cwd).length === 2);
    rmSync(join(cwd, 'out'), { recursive: true });
    writeFileSync(join(cwd, 'removed'), '');
    const { stdout, stderr, exitCode } = await running;
    expect([stdout.match(/sum 2/g).length, exitCode]).toEqual([2, 0]);
    expect(stderr.match(/^rocprof-hpc: .*/gm)).toEqual([expect.stringContaining(`${cwd}/out: No such file`)]);
  });

  test('a folder that cannot be made costs one message for the job', async () => {
    const { stdout, stderr, exitCode, cwd } = await job([], { env: { ROCPROF_OUTPUT_PATH: 'file/out' } });
    expect([stdout, exitCode]).toEqual(['sum 1\nsum 1', 0]);
    expect(stderr.match(/^rocprof-hpc: .*/gm)).toEqual([expect.stringContaining(`${cwd}/file/out: Not a directory`)]);
  });
});

const archive = '/usr/lib/x86_64-linux-gnu/libmpich.a';

test.skipIf(!existsSync(archive))("beside a statically linked MPI (Debian's MPICH), the rest is recorded", async () => {
  const [cwd, mpi] = [scratchFolder(), mpiNamed('mpich4')];
  const libraries = [archive, '-lucp', '-lucs', '-l:libhwloc.so.15', '-lm', '-Wl,--as-needed'];
  const program = await compile(mpi, `${programs}/habits.c`, ['-s', '-fPIC', '-DWITH_MPI', ...libraries]);
  const command = ['env', `LD_PRELOAD=${await probeLibrary()}`, program, ...'init sum ticks 7 finalize'.split(' ')];
  const { stdout, stderr } = await mpirun(mpi, 2, command, { cwd });
  expect([stdout, stderr.match(/linked statically/g).length]).toEqual(['sum 2\nsum 2', 1]);
  expect(byRank(cwd).map((trace) => [trace.info.rank, countOf(trace, 'tick')])).toEqual([
    [0, 7],
    [1, 7],
  ]);
});

describeOnCluster('under Slurm', (cluster) => {
  async function inBatch(script, ...options) {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'job.sh'), `#!/bin/sh\n${script}\n`);
    const { stdout } = await cluster.run(['sbatch', '--parsable', '-N3', ...options, 'job.sh'], { cwd });
    return { cwd, id: stdout };
  }
  const ended = (cwd, count) => until(() => byRank(cwd).filter(({ info }) => info.ending).length === count);

  test('ranks without MPI are told by the innermost launcher, and share no file on nodes with equal pids', async () => {
    const ticks = `env LD_PRELOAD=${await probeLibrary()} ${await compile(null, `${programs}/events.c`, ['-fPIC'])} ticks 1`;
    const { cwd, id } = await inBatch(
      [
        'export ROCPROF_OUTPUT_FILE_NAME=same',
        `ROCPROF_OUTPUT_PATH=srun RANK=0 WORLD_SIZE=1 srun --mpi=none ${ticks}`,
        `ROCPROF_OUTPUT_PATH=mpirun ${anyMpi.launcher} -n 6 ${ticks}`,
      ].join('\n'),
      '--ntasks-per-node=2',
    );
    await ended(cwd, 12);
    for (const launch of ['srun', 'mpirun']) {
      const infos = byRank(join(cwd, launch)).map(({ info }) => info);
      expect(infos.map(({ rank, size, job }) => [rank, size, job])).toEqual(
        [0, 1, 2, 3, 4, 5].map((rank) => [rank, 6, id]),
      );
      expect(new Set(infos.map(({ run }) => run)).size).toBe(1);
      expect(new Set(infos.map(({ host }) => host)).size).toBe(3);
    }
  });

  test('after scancel each rank says where it was', async () => {
    const program = await compile(anyMpi, `${programs}/job.c`);
    const { cwd, id } = await inBatch(`srun -n3 --mpi=${anyMpi.srunMpi} ${rocprofHpc} ${program} hang`);
    await until(() => byRank(cwd).filter(({ state }) => state.call[0]?.name === 'MPI_Barrier').length === 2);
    await cluster.run(['scancel', id]);
    await ended(cwd, 3);
    expect(byRank(cwd).map(({ info: { ending, run } }) => [ending.how, ending.call, run])).toEqual([
      ['SIGTERM', 'MPI_Barrier', `${id}.0`],
      ['SIGTERM', 'MPI_Barrier', `${id}.0`],
      ['SIGTERM', undefined, `${id}.0`],
    ]);
  });
});
