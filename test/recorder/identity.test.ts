import { readdirSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { run } from '../support/cli.ts';
import { compile } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';
import { countOf, launch, programs, record, start, until } from './support.ts';

const variables = (text) => Object.fromEntries(text.split(' ').map((pair) => pair.split('=')));
const srun = 'SLURM_JOB_ID=77 SLURM_STEP_ID=2 SLURM_PROCID=5 SLURM_LOCALID=1 SLURM_STEP_NUM_TASKS=8 SLURM_NTASKS=16';
const sbatch = 'SLURM_JOB_ID=77 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NTASKS=16';
const openMpi =
  'OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=2 PMIX_RANK=3 PMIX_NAMESPACE=9';
const torchrun = 'RANK=6 WORLD_SIZE=32 LOCAL_RANK=2 TORCHELASTIC_RESTART_COUNT=1 TORCHELASTIC_RUN_ID';
const who = ({ info }) => [info.rank_source, info.rank, info.size, info.local_rank, info.job, info.run];
const _ = undefined;

describe.concurrent('who a process is', () => {
  test.each([
    ['A=1', ['none', 0, _, _, _, _]],
    [sbatch, ['none', 0, _, _, '77', _]],
    [srun, ['slurm', 5, 8, 1, '77', '77.2']],
    [`${srun} SLURM_RESTART_COUNT=1 PMIX_RANK=5 PMI_RANK=5`, ['slurm', 5, 8, 1, '77', '77.2.1']],
    [`${srun} ${openMpi}`, ['openmpi', 3, 4, 2, '77', '9']],
    [`${srun} PMI_RANK=7 PMI_SIZE=9 MPI_LOCALRANKID=0`, ['hydra', 7, 9, 0, '77', _]],
    [`${srun} ${torchrun}=abc`, ['torchrun', 6, 32, 2, '77', 'abc']],
    [`${torchrun}=none`, ['torchrun', 6, 32, 2, _, _]],
    [
      'PALS_RANKID=9 PMI_RANK=9 PMI_SIZE=12 PALS_LOCAL_RANKID=1 PALS_APID=a PBS_JOBID=4.s',
      ['pals', 9, 12, 1, '4.s', 'a'],
    ],
    [`${srun} FLUX_TASK_RANK=2 FLUX_JOB_SIZE=3 FLUX_TASK_LOCAL_ID=0 FLUX_JOB_ID=f1`, ['flux', 2, 3, 0, '77', 'f1']],
    ['PMIX_RANK=4 PMIX_NAMESPACE=n', ['pmix', 4, _, _, _, 'n']],
    ['PMI_RANK=1 PMI_SIZE=2', ['pmi', 1, 2, _, _, _]],
    ['RANK=1 WORLD_SIZE=2', ['environment', 1, 2, _, _, _]],
    ['RANK=captain WORLD_SIZE=2', ['none', 0, _, _, _, _]],
    ['ROCPROF_MPI_RANK_VAR=R ROCPROF_MPI_SIZE_VAR=S R=2 S=3 PMIX_RANK=0', ['environment', 2, 3, _, _, _]],
  ])('%s', async (given, expected) => {
    expect(who((await record('events', 'ticks 1', { env: variables(given) })).trace)).toEqual(expected);
  });

  test.each([
    [`${torchrun}=abc`, openMpi, 'openmpi'],
    [openMpi, srun, 'slurm'],
    [srun, 'RANK=1 WORLD_SIZE=2', 'environment'],
  ])('under %s, %s is the inner launcher', async (outer, inner, source) => {
    const before = ['sh', '-c', `${inner} "$@"; true`, 'sh'];
    expect((await record('events', 'ticks 1', { env: variables(outer), before })).trace.info.rank_source).toBe(source);
  });

  test("MPI's word is the last, and moves a trace that has been named", async () => {
    const running = await start('events', 'expect-rank ticks 2 wait rank 3 4 ticks 1', { env: variables(srun) });
    await until(() => running.read().find(({ path }) => path.includes('rank-5.')));
    const { traces } = await running.finish();
    expect(traces.map(who)).toEqual([['mpi', 3, 4, 1, '77', '77.2']]);
    expect([traces[0].path.includes('/rank-3.'), countOf(traces[0], 'tick')]).toEqual([true, 3]);
  });

  test.each([
    ['0-3,64', 'ticks 2', 0],
    ['1-9:2', 'ticks 2', 1],
    ['3', 'expect-rank ticks 1 rank 3 4 ticks 1', 1],
    ['5', 'expect-rank ticks 1 sleep 900 rank 3 4 ticks 100000', 0],
  ])('the ranks %s, where the launcher says 5: %s', async (ranks, steps, count) => {
    const { traces } = await record('events', steps, { env: { ...variables(srun), ROCPROF_HPC_RANKS: ranks } });
    expect(traces.map((trace) => countOf(trace, 'tick'))).toEqual(count ? [2] : []);
  });

  test('ROCPROF_HPC_DISABLE leaves nothing', async () => {
    const { folder, stderr } = await record('events', 'ticks 9', { env: { ROCPROF_HPC_DISABLE: '1' } });
    expect([readdirSync(folder), stderr]).toEqual([[], '']);
  });
});

describe.concurrent('where its trace goes', () => {
  const host = hostname();
  test.each([
    ['', '', `rocprof-hpc-77/${host}/rank-5`],
    ['out/%job%-%size%', '{rank}_%nid%_{hostname}', `out/77-8/5_5_${host}`],
    ['%j_%s', '%r_%h.%p', `77_8/5_${host}.PID`],
    ['%tag%', '%arg1%-%arg9%-/%args%+%argt%', 'events/ticks-ticks_1+eventsticks_1'],
    ['%env{X}%', '$env{X}-%ENV{UNSET}%-%q{X}-$ENV{X}', 'a_b_%rank%/a_b_%rank%--a_b_%rank%-a_b_%rank%'],
    ['%cwd%/here', '%launch_date%-%launch_time%', 'here/YEAR-in YEAR'],
    ["it's $HOME", '100%', "it's $HOME/100%"],
    ['d', '%rnak%', 'd/%rnak%'],
  ])('-d %s -o %s', async (folder, name, expected) => {
    const formats = { ROCPROF_DATE_FORMAT: '%Y', ROCPROF_TIME_FORMAT: 'in %Y', X: ' /a b/%rank%' };
    const env = { ...variables(srun), ...formats, ROCPROF_OUTPUT_PATH: folder, ROCPROF_OUTPUT_FILE_NAME: name };
    const result = await record('events', 'ticks 1', { env });
    const { pid, origin } = result.trace.info;
    const path = expected.replace('PID', pid).replaceAll('YEAR', new Date(origin.real_ns / 1e6).getFullYear());
    expect(relative(result.folder, result.trace.path)).toBe(`${path}.${pid}.rhpc.zst`);
  });

  test('a mistyped key is named', async () => {
    const { stderr } = await record('events', 'ticks 1', { env: { ROCPROF_OUTPUT_FILE_NAME: '%rnak%' } });
    expect(stderr).toContain('%rnak% is not a path key');
  });

  test('the keys of the process tree', async () => {
    const env = { ROCPROF_OUTPUT_FILE_NAME: '%ppid%-%pgid%-%psid%-%psize%-%nid%' };
    const { trace } = await record('events', 'ticks 1', { env, before: ['setsid', 'sh', '-c', '"$@"; true', 'sh'] });
    const [{ pid }, shell] = [trace.info, trace.info.ancestors[0].pid];
    expect(trace.path).toMatch(new RegExp(`/${shell}-${shell}-${shell}-[01]-${pid}\\.`));
  });

  test('a name that is taken is left alone', async () => {
    const env = { ROCPROF_OUTPUT_PATH: '.', ROCPROF_OUTPUT_FILE_NAME: 'same' };
    const before = ['sh', '-c', ': > same.$$.rhpc.zst; exec "$@"', 'sh'];
    const { traces } = await record('events', 'ticks 3', { env, before });
    expect(traces.map((trace) => countOf(trace, 'tick')).sort()).toEqual([0, 3]);
  });

  test('rank 0 prints a command for the folder of the whole job', async () => {
    const env = { ROCPROF_OUTPUT_PATH: "it's/%job%/%hostname%/x" };
    const { stderr, folder } = await record('events', 'ticks 1', { env });
    const [, quoted] = /^rocprof-hpc: to merge the traces, run: rocprof-hpc report (.*)$/.exec(stderr);
    expect((await run(['sh', '-c', `echo ${quoted}`])).stdout).toBe(join(folder, "it's/0"));
  });

  test.each([
    [srun, 0],
    [`${srun} ROCPROF_HPC_RANKS=7,5`, 1],
    ['ROCPROF_HPC_WRAPPED=id', 0],
  ])('with %s there are %i hints', async (given, hints) => {
    const { stderr } = await record('events', 'ticks 1', { env: variables(given) });
    expect(stderr.match(/to merge/g) ?? []).toHaveLength(hints);
  });

  test('a program that a rank starts is told by its ancestors, and repeats no hint', async () => {
    const child = await compile(null, `${programs}/events.c`, ['-fPIC']);
    const { traces, stderr } = await record('habits', ['ticks', '1', 'system', `exec ${child} ticks 2`]);
    const [first, second] = traces.sort((a, b) => a.call.length - b.call.length);
    expect(second.info.ancestors[0]).toEqual({ pid: first.info.pid, name: 'habits' });
    expect(stderr.match(/to merge/g)).toHaveLength(1);
  });

  test('the launch folder holds, wherever the process starts', async () => {
    const from = scratchFolder();
    const { traces } = await record('events', 'ticks 1', { env: { ROCPROF_HPC_LAUNCH_FOLDER: from } });
    expect([traces, readdirSync(from)]).toEqual([[], ['rocprof-hpc-0']]);
  });

  test('a folder that is removed is named once', async () => {
    const running = await start('events', 'ticks 1 wait ticks 100000 say done', {
      env: { ROCPROF_OUTPUT_PATH: 'out' },
    });
    await until(() => running.read().length);
    rmSync(join(running.folder, 'out'), { recursive: true });
    const { stdout, stderr, exitCode } = await running.finish();
    expect([stdout, exitCode]).toEqual(['done', 0]);
    expect(stderr).toMatch(new RegExp(`^rocprof-hpc: cannot write traces to ${running.folder}/out: No such[^\n]*$`));
  });

  test.for([
    ['ro', 'Read-only file system'],
    ['size=8k', 'No space left on device'],
  ])('a file system mounted %s is named once', async ([options, cause], { skip }) => {
    const mount = [
      'unshare',
      '-rm',
      'sh',
      '-c',
      `mkdir out && mount -t tmpfs -o ${options} none out && exec "$@"`,
      'sh',
    ];
    const trial = await (await launch(['true'], { before: mount, library: null })).finish();
    skip(trial.exitCode !== 0, 'needs mount namespaces');
    const env = { ROCPROF_OUTPUT_PATH: 'out' };
    const { stderr, stdout, folder } = await record('events', 'noise 200000 say done', { env, before: mount });
    expect(stdout).toBe('done');
    expect(stderr).toMatch(new RegExp(`^rocprof-hpc: cannot write traces to ${folder}/out: ${cause}[^\n]*$`));
  });
});
