// What the app inherits through bin/rocprof-hpc.
import { copyFileSync, cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { noteInstallInFront } from '../../build/front.ts';
import { cli, mustRun, rocprofHpc, run } from '../support/cli.ts';
import { scratchFolder } from '../support/traces.ts';
import { oddInstall, printed, writeScript } from './support.ts';

const library = installed('dist/librocprof-hpc.so');
const folder = scratchFolder();
const noNode = { ROCPROF_HPC_NODE: writeScript(folder, 'no-node', 'echo Node was started >&2; exit 99') };

describe.each([
  ['no options', []],
  ['options', ['--mpi-trace']],
])('with %s', (_, options) => {
  test('the app has the pid, the input and the exit status', async () => {
    const app = cli([...options, 'sh', '-c', 'echo $$; cat; exit 7'], { input: 'typed' });
    expect(await app).toMatchObject({ stdout: `${app.pid}\ntyped`, stderr: '', exitCode: 7 });
  });

  test('descriptors, ignored signals, exported functions and odd bytes reach it', async () => {
    const inner = `cat <&3; cat <&11; module; kill -HUP $$; printf %s "$1" | od -An -tx1`;
    const outer = `module() { echo loaded; }; export -f module; trap '' HUP; "$@" $'\\xff \\n' 3<<<three 11<<<eleven`;
    const { stdout } = await run(['bash', '-c', outer, '-', rocprofHpc, ...options, 'bash', '-c', inner, '-']);
    expect(stdout).toBe('three\neleven\nloaded\n ff 20 0a');
  });

  test("the environment gains only our variables, and keeps the user's preload", async () => {
    const env = { LD_PRELOAD: 'libm.so.6', NODE_OPTIONS: '--no-such-option', NODE_EXTRA_CA_CERTS: '/x', file: 'mine' };
    const before = (await run(['bash', '-c', 'exec env -0'], { env })).stdout.split('\0');
    const after = (await cli([...options, 'env', '-0'], { env })).stdout.split('\0');
    const others = (entries) => entries.filter((entry) => !/^(_=|ROCP|LD_PRELOAD|ASAN_|\w+_INJECTION64)/.test(entry));
    expect(others(after).sort()).toEqual(others(before).sort());
    expect(after).toContain(`LD_PRELOAD=${library}:libm.so.6`);
  });

  test("the app's own libstdc++, too old for Node, reaches the app alone", async () => {
    const libraries = scratchFolder();
    await mustRun(['gcc', '-shared', '-xc', '/dev/null', '-o', join(libraries, 'libstdc++.so.6')]);
    const result = await cli([...options, 'printenv', 'LD_LIBRARY_PATH'], { env: { LD_LIBRARY_PATH: libraries } });
    expect(result).toMatchObject({ stdout: libraries, stderr: '', exitCode: 0 });
  });

  test('wrapped twice, it is preloaded once', async () => {
    expect((await cli([...options, rocprofHpc, ...options, 'printenv', 'LD_PRELOAD'])).stdout).toBe(library);
  });

  test('ROCPROF_HPC_DISABLE leaves it untouched', async () => {
    const { stdout } = await cli([...options, 'env'], { env: { ROCPROF_HPC_DISABLE: '1' } });
    expect(stdout.match(/^(ROCP|LD_PRELOAD|ASAN).*/gm)).toEqual(['ROCPROF_HPC_DISABLE=1']);
  });

  test('a bare name is looked for in the working folder after PATH, but only under a launcher', async () => {
    const cwd = scratchFolder();
    for (const name of ['app', 'echo']) writeScript(cwd, name, 'echo "here $1"');
    const task = (name) => cli([...options, name, 'a b'], { cwd, env: { SLURM_PROCID: '0' } });
    expect(await Promise.all([task('app'), task('echo'), cli([...options, 'app'], { cwd })])).toMatchObject([
      { stdout: 'here a b', stderr: '' },
      { stdout: 'a b' },
      { exitCode: 2, stderr: expect.stringContaining('write ./app') },
    ]);
  });

  test('a missing program gets one line', async () => {
    const { stderr, exitCode } = await cli([...options, './absent'], { cwd: folder });
    expect([stderr, exitCode]).toEqual([
      `rocprof-hpc: there is no program './absent'; check its path from ${folder}`,
      2,
    ]);
  });
});

test('without options it starts no Node, through a symlink too', async () => {
  symlinkSync(rocprofHpc, join(folder, 'link'));
  const result = await run(['./link', '--', 'printenv', 'LD_PRELOAD'], { env: noNode, cwd: folder });
  expect(result).toMatchObject({ stdout: library, stderr: '' });
});

test('a link to its folder works, and a preloaded LeakSanitizer finds nothing of ours to report', async () => {
  symlinkSync(installed('bin'), join(folder, 'bin'));
  const LD_PRELOAD = (await run(['gcc', '-print-file-name=libasan.so'])).stdout;
  const app = ['--mpi-trace', 'sh', '-c', 'echo $LD_PRELOAD'];
  const result = await run([join(folder, 'bin/rocprof-hpc'), ...app], { env: { LD_PRELOAD } });
  expect(result).toMatchObject({ stdout: `${library}:${LD_PRELOAD}`, stderr: '', exitCode: 0 });
});

describe('a copy of the front, as a launcher makes', () => {
  const copyOf = (front) => {
    const copy = join(scratchFolder(), 'rocprof-hpc');
    copyFileSync(front, copy);
    return copy;
  };
  const root = async (copy, env) =>
    (await mustRun([copy, 'printenv', 'LD_LIBRARY_PATH'], { env: { ...env, LD_LIBRARY_PATH: '' } })).stdout;

  test('finds the folder of the build, and that of a moved install on PATH, behind itself and another install', async () => {
    const { cwd, front } = oddInstall('/bin/true');
    await noteInstallInFront(cwd, cwd);
    expect(await root(copyOf(front))).toBe(`${cwd}/dist`);
    await noteInstallInFront(cwd, null);
    const copy = copyOf(front);
    const PATH = [join(copy, '..'), installed('bin'), join(cwd, 'bin'), process.env.PATH].join(':');
    expect(await root(copy, { PATH })).toBe(`${cwd}/dist`);
  });

  test.each([[[]], [['-d', 'out', '--']]])('with no install to be found, %j still starts the app', async (options) => {
    const lost = scratchFolder();
    cpSync(installed('bin'), join(lost, 'bin'), { recursive: true });
    await noteInstallInFront(lost, lost);
    expect(await run([join(lost, 'bin/rocprof-hpc'), ...options, 'sh', '-c', 'echo "$0"; exit 7', '--'])).toMatchObject(
      {
        stdout: '--',
        stderr: expect.stringMatching(/^rocprof-hpc: this copy cannot find its install.*$/),
        exitCode: 7,
      },
    );
  });

  test("the build's note is no change to a checkout, and hides no edit", async () => {
    const cwd = scratchFolder();
    const git = async (...args) => (await mustRun(['git', ...args], { cwd })).stdout;
    for (const part of ['bin', '.gitattributes']) cpSync(installed(part), join(cwd, part), { recursive: true });
    await git('init');
    await git('add', '.');
    await noteInstallInFront(cwd, '/a/$place');
    expect(await git('status', '--porcelain', 'bin')).toBe('A  bin/rocprof-hpc');
    expect(await git('show', ':bin/rocprof-hpc')).not.toContain('/a/');
    const front = join(cwd, 'bin/rocprof-hpc');
    writeFileSync(front, `${readFileSync(front)}# edited\n`);
    await noteInstallInFront(cwd, '/another/place');
    expect(await git('status', '--porcelain', 'bin')).toBe('AM bin/rocprof-hpc');
  });
});

test('a pass that is asked to stop is the last, even if it ends well', async () => {
  const app = `trap 'exit 0' TERM; echo started; while ((SECONDS < 60)); do sleep 0.02; done`;
  const job = cli(['--pmc', 'A', '--pmc', 'B', '--', 'bash', '-c', app]);
  await printed(job, 'started');
  process.kill(job.pid, 'SIGTERM');
  expect(await job).toMatchObject({ stdout: 'started', exitCode: 0 });
});

test('--preload goes in front', async () => {
  const { stdout } = await cli(['--preload', 'libm.so.6', '--', 'printenv', 'LD_PRELOAD']);
  expect(stdout).toBe(`libm.so.6:${library}`);
});

test.each([
  ['export LD_PRELOAD=libm.so.6; printenv LD_PRELOAD; :', `${library}:libm.so.6`],
  ['env LD_PRELOAD=libm.so.6 printenv LD_PRELOAD', `${library}:libm.so.6`],
  ['LD_PRELOAD=libm.so.6:$LD_PRELOAD printenv LD_PRELOAD', `libm.so.6:${library}`],
  ['LD_PRELOAD=libasan.so.8 ASAN_OPTIONS=detect_leaks=0 printenv LD_PRELOAD', `libasan.so.8:${library}`],
  ['LD_PRELOAD=libm.so.6 ROCPROF_HPC_DISABLE=1 printenv LD_PRELOAD', 'libm.so.6'],
  ['env -i LD_PRELOAD=libm.so.6 printenv LD_PRELOAD', 'libm.so.6'],
  ['LD_PRELOAD= printenv LD_PRELOAD', ''],
])('a script that replaces LD_PRELOAD keeps our library, unless it wants none: %s', async (script, expected) => {
  for (const shell of ['bash', 'sh']) expect((await mustRun([rocprofHpc, shell, '-c', script])).stdout).toBe(expected);
});

test('a library that only the app can load goes in --preload, and reaches none of our programs', async () => {
  const cwd = scratchFolder();
  const gcc = (input, ...flags) => mustRun(['gcc', '-xc', '-', ...flags], { input, cwd });
  await gcc('extern int of_app; int* tool = &of_app;', '-shared', '-fPIC', '-o', 'tool.so');
  await gcc('int of_app = 7; int main() { return of_app; }', '-rdynamic', '-o', 'app');
  const byVariable = cli(['./app'], { cwd, env: { ROCPROF_PRELOAD: join(cwd, 'tool.so') } });
  for (const job of [cli(['--preload', './tool.so', '--', './app'], { cwd }), byVariable]) {
    expect(await job).toMatchObject({ exitCode: 7, stderr: '' });
  }
});

describe('site defaults', () => {
  const file = join(folder, 'defaults.conf');
  const show = ['printenv', 'ROCPROF_HPC_MAX_TRACE_SIZE', 'ROCPROF_HPC_STAGE_DIR'];
  const text =
    '\ufeff# ours\r\nROCPROF_HPC_MAX_TRACE_SIZE = 5000 # small\r\n\r\nexport ROCPROF_HPC_STAGE_DIR="/a b/$(id)"';
  writeFileSync(file, text);

  test('need no Node, and are not run', async () => {
    const { stdout } = await cli(show, { env: { ...noNode, ROCPROF_HPC_DEFAULTS: file } });
    expect(stdout).toBe('5000\n/a b/$(id)');
  });

  test("lose to the user's variables and flags", async () => {
    const env = { ROCPROF_HPC_DEFAULTS: file, ROCPROF_HPC_MAX_TRACE_SIZE: '2M' };
    expect((await cli(['--stage-dir', '/mine', ...show], { env })).stdout).toBe('2000000\n/mine');
  });

  test.each([
    ['\nPATH=/tmp\n', 'wrong:3: expected a line such as'],
    ['# ours\rROCPROF_STATS=1\r', 'wrong:2: its lines end in CR alone'],
    ['ROCPROF_HPC_MAX_TRACE_SIZE=large\n', 'ROCPROF_HPC_MAX_TRACE_SIZE'],
    ['ROCPROF_MPI_RANK_VAR=MY_RANK\n', 'give both', ''],
  ])('stop no job with %j: the first task names the fault, and the rest holds', async (wrong, message, kept = '/s') => {
    writeFileSync(`${file}.wrong`, `ROCPROF_HPC_STAGE_DIR=/s\n${wrong}`);
    const app = ['--mpi-trace', 'sh', '-c', 'echo $ROCPROF_HPC_STAGE_DIR$ROCPROF_HPC_MAX_TRACE_SIZE; exit 7'];
    const task = (PMI_RANK) => cli(app, { env: { ROCPROF_HPC_DEFAULTS: `${file}.wrong`, PMI_RANK } });
    expect(await Promise.all(['0', '1'].map(task))).toMatchObject([
      { stdout: kept, exitCode: 7, stderr: expect.stringContaining(message) },
      { stdout: kept, exitCode: 7, stderr: '' },
    ]);
  });

  test('stop no job if they cannot be read, and hide no fault of the user', async () => {
    const unread = await cli(['echo', 'ran'], { env: { ROCPROF_HPC_DEFAULTS: folder } });
    expect(unread).toMatchObject({ stdout: 'ran', stderr: expect.stringMatching(/^rocprof-hpc: cannot read .*$/) });
    const refused = await cli(['--max-trace-size', 'large', 'echo', 'ran'], { env: { ROCPROF_HPC_DEFAULTS: file } });
    expect(refused).toMatchObject({ stdout: '', exitCode: 2, stderr: expect.stringContaining('--max-trace-size') });
  });
});

describe('around a launcher', () => {
  test('it has the input and the descriptors, and its status is ours', async () => {
    const launcher = writeScript(scratchFolder(), 'mpirun', 'cat; cat <&5; exit 9');
    const result = await run(['bash', '-c', '"$@" 5<<<five', '-', rocprofHpc, launcher], {
      input: 'in\n',
      cwd: folder,
    });
    expect(result).toMatchObject({ stdout: 'in\nfive', exitCode: 9 });
    expect(result.stderr).toMatch(/^rocprof-hpc: no trace of this launch is in rocprof-hpc-%job%; .*mpirun failed$/);
  });

  test('each signal is passed on, once', async () => {
    const signals = ['USR1', 'USR2', 'HUP', 'INT', 'QUIT', 'TERM'];
    const traps = signals.map((name) => `trap 'echo got ${name}; ((++seen))' ${name}`).join('\n');
    const body = `${traps}\necho ready\nuntil ((seen == 6 || SECONDS > 60)); do sleep 0.02; done; exit 5`;
    const job = cli([writeScript(scratchFolder(), 'srun', body)], { cwd: folder, detached: true });
    await printed(job, 'ready');
    for (const name of signals) {
      const answer = printed(job, `got ${name}`);
      process.kill(job.pid, `SIG${name}`);
      await answer;
    }
    const { stdout, exitCode } = await job;
    expect([stdout.split('\n').slice(1), exitCode]).toEqual([signals.map((name) => `got ${name}`), 5]);
  });
});
