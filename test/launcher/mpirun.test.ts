// Both forms under the launchers of real MPIs, on one machine.
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { join, relative } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { cli, rocprofHpc, run, summaryOf } from '../support/cli.ts';
import { anyMpi, compile, mpiEnvironment, mpirun, mpis } from '../support/mpi.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';
import { infosIn, oddInstall, oddName, printed, ranksIn, sumWith, writeScript, writtenSummary } from './support.ts';

const around = (args, cwd, env = {}) => cli(args, { cwd, env: { ...mpiEnvironment, ...env } });

describe.each(mpis)('$name', (mpi) => {
  test('in each rank: rank 0 names the command that merges', async () => {
    const cwd = scratchFolder();
    const { stdout, stderr, exitCode } = await mpirun(mpi, 2, [rocprofHpc, await sumWith(mpi)], { cwd });
    expect([stdout, exitCode]).toEqual(['sum 1', 0]);
    expect(stderr.match(/rocprof-hpc report .*/g)).toEqual([expect.stringMatching(/rocprof-hpc-0\/?$/)]);
    expect(ranksIn(join(cwd, 'rocprof-hpc-0'))).toEqual([0, 1]);
  });

  test('counter passes in each rank run, or are refused before the app starts', async () => {
    const command = [rocprofHpc, '--pmc', 'A', '--pmc', 'B', '--', await sumWith(mpi)];
    const { stdout, stderr } = await mpirun(mpi, 1, command, { cwd: scratchFolder() });
    expect([stdout, stderr.includes('--spread-counters')]).toEqual(
      mpi.name === 'openmpi5' ? ['sum 0\nsum 0', false] : ['', true],
    );
  });

  test('around `a : b`, with a script that changes folder, into a folder with odd letters', async () => {
    const [cwd, sum] = [scratchFolder(), await sumWith(mpi)];
    const binder = writeScript(cwd, 'bind', 'cd /; "$@"');
    const result = await around(['-d', oddName, mpi.launcher, '-n', '1', sum, ':', '-n', '1', binder, sum], cwd);
    expect(result).toMatchObject({ stdout: 'sum 1', exitCode: 0 });
    expect(result.stderr).toContain('MPI_Allreduce');
    expect(result.stderr).not.toContain('to merge');
    expect(ranksIn(join(cwd, oddName))).toEqual([0, 1]);
    expect(writtenSummary(join(cwd, oddName)).ranks).toMatchObject([{ complete: true }, { complete: true }]);
  });
});

const sum = await sumWith(anyMpi);
const launch = (ranks, ...args) => [anyMpi.launcher, '-n', String(ranks), sum, ...args];
const traced = (folder, ranks) => vi.waitUntil(() => tracesIn(folder).length === ranks, { timeout: 60_000 });

test('a failed job keeps its status and gets its report', async () => {
  const cwd = scratchFolder();
  expect((await around(launch(1, '3'), cwd)).exitCode).toBe(3);
  expect(writtenSummary(join(cwd, 'rocprof-hpc-0')).job.command).toEqual([sum, '3']);
});

test('SIGUSR1 and SIGTERM reach the ranks, and the report is of this run though a newer one is there', async () => {
  const cwd = scratchFolder();
  const older = around(['-d', 'out', ...launch(2, '0', 'wait')], cwd);
  await printed(older, 'awaiting USR1', 2);
  await traced(cwd, 2);
  await mpirun(anyMpi, 1, [rocprofHpc, '-d', 'out', sum], { cwd });
  if (anyMpi.name !== 'openmpi5') {
    const answered = printed(older, 'awaiting TERM', 2);
    process.kill(older.pid, 'SIGUSR1');
    await answered;
  }
  process.kill(older.pid, 'SIGTERM');
  await older;
  expect(writtenSummary(join(cwd, 'out')).ranks).toMatchObject([{ complete: false }, { complete: false }]);

  expect((await summaryOf(join(cwd, 'out'))).job.size).toBe(1);
  const { stderr, exitCode } = await cli(['report', 'out', '--run', 'absent'], { cwd });
  const [first] = stderr.split('--run takes ')[1].split(', ');
  expect([exitCode, (await summaryOf(join(cwd, 'out'), '--run', first)).job.size]).toEqual([2, 2]);
});

test('--ranks traces only those, and a fixed name is never shared', async () => {
  const cwd = scratchFolder();
  await around(['--ranks', '0,2-3', '-d', 'out', '-o', 'same', ...launch(4)], cwd);
  expect(ranksIn(join(cwd, 'out'))).toEqual([0, 2, 3]);
  expect(writtenSummary(join(cwd, 'out')).ranks.map(({ rank }) => rank)).toEqual([0, 2, 3]);
});

test('path keys are filled in, and the merge finds their folders', async () => {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, 'old-sum'));
  const keys = ['-d', '%env{CASE}%-{tag}/%size%', '-o', '%h/r%rank%_%arg1%_%pid%'];
  await around([...keys, ...launch(2, '0')], cwd, { CASE: 'a b' });
  const names = tracesIn(cwd).map((path) => relative(cwd, path));
  for (const [rank, { pid }] of infosIn(cwd).entries()) {
    expect(names[rank]).toMatch(new RegExp(`^a_b-sum/2/${hostname()}/r${rank}_0_${pid}`));
  }
  expect(writtenSummary(join(cwd, 'a_b-sum/2')).ranks).toHaveLength(2);
});

test('each counter pass is a run with its own folder and report, until one fails', async () => {
  const cwd = scratchFolder();
  const passes = ['-d', 'out', '--pmc', 'A', '--pmc', 'B', '--'];
  expect(await around([...passes, ...launch(1)], cwd)).toMatchObject({ stdout: 'sum 0\nsum 0', exitCode: 0 });
  expect(infosIn(join(cwd, 'out/pass_2'))[0].configuration.ROCPROF_COUNTERS).toBe('pmc: B');
  expect(existsSync(join(cwd, 'out/pass_2/report/report.html'))).toBe(true);
  expect(await cli([...passes, 'sh', '-c', 'echo once; exit 4'])).toMatchObject({ stdout: 'once', exitCode: 4 });
});

test('ROCPROF_HPC_DISABLE around a launcher writes nothing', async () => {
  const cwd = scratchFolder();
  const result = await around(['-d', 'out', ...launch(1)], cwd, { ROCPROF_HPC_DISABLE: '1' });
  expect([result.stdout, result.stderr, readdirSync(cwd)]).toEqual(['sum 0', '', []]);
});

test('an install, an app and a working folder with odd letters work in both forms', async () => {
  const [{ cwd, front, app }, env] = [oddInstall(sum), mpiEnvironment];
  await run([front, anyMpi.launcher, '-n', '2', app], { cwd, env });
  expect(writtenSummary(join(cwd, 'rocprof-hpc-0')).ranks).toHaveLength(2);
  const { stderr } = await mpirun(anyMpi, 2, [front, '-d', oddName, app], { cwd });
  const hint = `"$0" ${/rocprof-hpc (report .*)/.exec(stderr)[1]} --json`;
  expect(JSON.parse((await run(['sh', '-c', hint, front], { cwd })).stdout).ranks).toHaveLength(2);
});

test('an app with AddressSanitizer, linked or preloaded, is traced', async () => {
  const cwd = scratchFolder();
  const env = { ...mpiEnvironment, ASAN_OPTIONS: 'detect_leaks=0' };
  const linked = await compile(anyMpi, 'test/launcher/sum.c', ['-fsanitize=address']);
  const LD_PRELOAD = (await run(['gcc', '-print-file-name=libasan.so'])).stdout;
  const results = [
    await mpirun(anyMpi, 1, [rocprofHpc, linked], { cwd, env }),
    await mpirun(anyMpi, 1, ['env', `LD_PRELOAD=${LD_PRELOAD}`, rocprofHpc, '--mpi-trace', sum], { cwd, env }),
  ];
  expect(results).toMatchObject(Array(2).fill({ stdout: 'sum 0', exitCode: 0 }));
  expect(ranksIn(cwd)).toEqual([0, 0]);
});
