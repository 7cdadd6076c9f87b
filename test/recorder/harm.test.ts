// Each program runs with and without the library, and must print and end the same.
import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { onPath } from '../setup/mpis.ts';
import { roctxInclude, standInRoctx } from '../stand-ins/roctx/index.ts';
import { mustRun, rocprofHpc, summaryOf } from '../support/cli.ts';
import { compile } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';
import { countOf, expectSame, launch, probeLibrary, programs, record, shim, start, until } from './support.ts';

const { SIGTERM, SIGSEGV, SIGUSR1, SIGPIPE } = constants.signals;

async function unharmed(steps, options = {}) {
  const traced = await record('habits', steps, options);
  expectSame(traced, await record('habits', steps, { ...options, library: null }));
  return { ...traced, trace: traced.traces.find(({ info }) => info.ancestors[0].pid === process.pid) };
}

describe.concurrent('the app is not harmed, and its trace says how it ended', () => {
  const exit = (status) => ({ how: 'exit', status });
  test.each([
    ['ticks 7', exit(0)],
    ['ticks 7 buffered word exit 3', exit(3)],
    ['ticks 7 buffered lost _exit 4', exit(4)],
    ['ticks 7 quick_exit 6', exit(6)],
    ['ticks 7 in-thread exit 7', exit(7)],
    ['ticks 3 buffered first outlive-main sleep 50 ticks 4 buffered second', exit(0)],
    ['at-the-end 3 ticks 1', exit(0)],
    ['ticks 7 inside exit 2', { ...exit(2), call: 'outer' }],
    ['ticks 3 cd / ticks 4', exit(0)],
    ['cd / ticks 7', exit(0)],
    ['ticks 7 sleep 100 descriptors', exit(0)],
    ['errno 7', exit(0)],
    ['ticks 3 system true vfork false vfork no-such-program ticks 4', exit(0)],
    ['ticks 3 fork raise 15 leave fork exit 1 leave ticks 4', exit(0)],
    ['ticks 7 exec /bin/sh', { how: 'exec' }],
    ['ticks 3 exec /no/such/program exec /etc ticks 4', exit(0)],
    [`ignore ${SIGPIPE} ticks 7 dispositions raise ${SIGPIPE}`, exit(0)],
    [`ticks 3 handle ${SIGTERM} dispositions raise ${SIGTERM} ticks 4`, exit(0)],
    [`handle ${SIGUSR1} ticks 3 raise ${SIGUSR1} ticks 4`, exit(0)],
    ['ticks 7 sigwait', exit(0)],
    [`ticks 7 raise ${SIGTERM} say survived`, { how: 'SIGTERM' }],
    ['ticks 7 inside fault 8', { how: 'SIGSEGV', call: 'outer' }],
    ['ticks 7 in-thread inside fault 8', { how: 'SIGSEGV', call: 'outer' }],
    ['ticks 7 inside overflow', { how: 'SIGSEGV (stack overflow)', call: 'outer' }],
    ['in-thread ticks 7 overflow', { how: 'SIGSEGV (stack overflow)' }],
    [`handle ${SIGSEGV} ticks 7 overflow`, { how: 'SIGSEGV (stack overflow)' }],
    [`ticks 7 handle ${SIGSEGV} handle ${SIGSEGV} dispositions overflow`, { how: 'SIGSEGV (stack overflow)' }],
    [`ticks 3 handle ${SIGSEGV} raise ${SIGSEGV} raise ${SIGSEGV} ticks 4`, exit(0)],
    ['ticks 3 closed-pages ticks 4', exit(0)],
    ['ticks 7 abort', { how: 'SIGABRT' }],
    [`handle-and-die ${SIGSEGV} ticks 7 inside fault 8`, { how: 'SIGSEGV', call: 'outer' }],
    [`ticks 7 handle-and-die ${SIGTERM} raise ${SIGTERM}`, { how: 'SIGTERM' }],
  ])('%s', async (steps, ending) => {
    const { traces, trace } = await unharmed(steps);
    expect(traces).toHaveLength(1);
    expect(trace.damage).toEqual([]);
    expect(countOf(trace, 'tick')).toBe(7);
    expect(trace.info.ending).toMatchObject(ending);
  });

  test('a handler that runs once is not run again', async () => {
    const { signal, stdout } = await unharmed(`ticks 1 handle-once ${SIGSEGV} fault 8`);
    expect([signal, stdout]).toEqual(['SIGSEGV', 'handled']);
  });

  test('it exits or is ended while another thread is posting', async () => {
    for (const end of ['exit 3', `raise ${SIGTERM}`]) {
      const { trace } = await unharmed(`ticks 1 busy-thread sleep 30 ${end}`);
      expect([trace.damage, trace.info.ending.how]).toEqual([[], end === 'exit 3' ? 'exit' : 'SIGTERM']);
    }
  });

  test('a forked child that makes events gets a trace of its own, and prints no second hint', async () => {
    const { traces, trace } = await unharmed('ticks 3 inside fork ticks 5 leave ticks 1');
    const child = traces.find((each) => each.path !== trace.path);
    expect([countOf(trace, 'tick'), countOf(child, 'tick')]).toEqual([4, 5]);
    expect(child.info).toMatchObject({ ending: exit(5), ancestors: { 0: { pid: trace.info.pid } } });
  });

  test('it forks again and again while a thread is posting', async () => {
    const { traces } = await unharmed('ticks 1 busy-thread fork-often');
    expect(traces.flatMap(({ damage }) => damage)).toEqual([]);
    expect(traces.length).toBeGreaterThan(1);
  });

  test.each([
    ['a new kernel', {}],
    ['an old kernel', { SHIM_SHARED_DESCRIPTORS: 'old' }],
    ['a container that forbids unshare', { SHIM_SHARED_DESCRIPTORS: '1' }],
  ])('it closes every descriptor and opens its own, on %s', async (_, env) => {
    const running = await start('habits', 'ticks 3 wait reuse-descriptors ticks 4', { env, preload: [await shim()] });
    await until(() => running.read().find(({ info }) => info.affinity));
    const { trace, folder } = await running.finish();
    expect(readFileSync(join(folder, 'own.txt'), 'utf8')).toBe('');
    expect([trace.damage, countOf(trace, 'tick'), trace.info.ending.how]).toEqual([[], 7, 'exit']);
  });

  test('a standard error that nobody reads does not end it', async () => {
    const running = await start('habits', 'wait ticks 7', { env: { ROCPROF_HPC_MAX_TRACE_SIZE: 'lots' } });
    running.child.stderr.destroy();
    running.child.stdin.end();
    expect((await running.child).exitCode).toBe(0);
  });

  test('after SIGKILL, what was a second old is there', async () => {
    const running = await start('habits', 'ticks 5 say started sleep 900 ticks 2 inside wait');
    await until(() => running.read().find(({ state }) => state.call.length > 0));
    running.child.kill('SIGKILL');
    const { trace } = await running.finish();
    expect([trace.damage, countOf(trace, 'tick'), trace.info.ending]).toEqual([[], 7, undefined]);
    expect(trace.state.call).toMatchObject([{ name: 'outer' }]);
  });

  test('nothing happens in a process that makes no event', async () => {
    const running = await start('habits', 'say started wait');
    await running.said('started');
    expect(readdirSync(`/proc/${running.child.pid}/task`)).toHaveLength(1);
    expect(readFileSync(`/proc/${running.child.pid}/status`, 'utf8')).toMatch(/SigCgt:\s0+\n/);
    const { folder, stderr } = await running.finish();
    expect([readdirSync(folder), stderr]).toEqual([[], '']);
  });

  test('two installations are preloaded', async () => {
    const second = join(scratchFolder(), 'librocprof-hpc.so');
    copyFileSync(await probeLibrary(), second);
    const traced = await record('habits', `ticks 7 dispositions raise ${SIGTERM}`, { preload: [second] });
    expectSame(traced, await record('habits', `dispositions raise ${SIGTERM}`, { library: null }));
    expect(traced.traces.map((trace) => countOf(trace, 'tick'))).toEqual([7]);
  });

  test.each(['address', 'thread'])('it is built with the %s sanitizer', async (sanitizer) => {
    const program = await compile(null, `${programs}/events.c`, ['-fPIC', `-fsanitize=${sanitizer}`]);
    const options = { env: { ASAN_OPTIONS: 'verify_asan_link_order=0' }, before: ['setarch', '-R'] };
    const command = [program, ...'ticks 7 names 30000 name 5000 each 0 threads 2 sleep 100 say done'.split(' ')];
    const traced = await (await launch(command, options)).finish();
    expectSame(traced, await (await launch(command, { ...options, library: null })).finish());
    expect([countOf(traced.trace, 'tick'), traced.trace.info.ending.status]).toEqual([7, 0]);
  });

  test.each([
    ['is built with ThreadSanitizer', ['-fsanitize=thread']],
    ['brings its own zstd and C++ runtime', ['-DOWN_LIBRARIES', '-rdynamic']],
  ])('it uses ROCTx from several threads, and %s', async (_, flags) => {
    const program = await compile(null, `${programs}/guest.c`, [roctxInclude, await standInRoctx(), ...flags]);
    const options = { library: null, before: ['setarch', '-R'] };
    const traced = await (await launch([rocprofHpc, program], options)).finish();
    expectSame(traced, await (await launch([program], options)).finish());
    const markers = (await summaryOf(traced.folder)).calls.filter(({ name }) => /^\d+$/.test(name));
    expect(`${markers.reduce((sum, { count }) => sum + count, 0)} events`).toBe(traced.stdout);
  });

  test.skipIf(!onPath('python3'))("it uses Python's multiprocessing and signals (needs python3)", async () => {
    const command = ['python3', installed(programs, 'workers.py')];
    const traced = await (await launch(command)).finish();
    expectSame(traced, await (await launch(command, { library: null })).finish());
    expect(traced.stdout).toMatch(/interrupted$/);
    expect(traced.traces.map(({ call }) => call[0].bytes).sort()).toEqual([1, 2]);
  });

  test.skipIf(!onPath('gfortran'))("gfortran's handler still prints its backtrace (needs gfortran)", async () => {
    const program = await compile(null, `${programs}/fault.f90`, ['-O0', await probeLibrary()]);
    const { stderr, signal, trace } = await (await launch([program])).finish();
    expect(stderr).toContain('Program received signal SIGSEGV');
    expect([signal, trace.info.ending.how, countOf(trace, 'tick')]).toEqual(['SIGSEGV', 'SIGSEGV', 1]);
  });

  test.each(readdirSync(installed('dist')).filter((file) => /^lib.*\.so$/.test(file)))(
    '%s neither shows nor needs a zstd or a C++ runtime',
    async (library) => {
      const names = async (flag) =>
        (await mustRun(['nm', '-D', '--format=just-symbols', flag, installed('dist', library)])).stdout.split('\n');
      const wrapped =
        /^(p?mpi|nccl|cupti|roctx|dlsym$|f?exec|_exit$|quick_exit$|unshare$|setns$|sigaction$|(__sysv_)?signal$)/i;
      const hooks = /^(rocprof_hpc_|rocprofiler_((force_)?configure|register_library_api_table)$|InitializeInjection)/;
      const allowed = [wrapped, hooks, /^(__gmon_start__|__cxa_finalize)$/];
      expect((await names('--defined-only')).filter((name) => !allowed.some((one) => one.test(name)))).toEqual([]);
      expect((await names('--undefined-only')).filter((name) => /^_Z.*@|ZSTD|GLIBCXX|CXXABI/.test(name))).toEqual([]);
    },
  );

  test("the preload takes no memory from the C library, so none reaches its own heap's `free`", async () => {
    const { stdout } = await mustRun(['nm', '-Du', '--format=just-symbols', installed('dist/librocprof-hpc.so')]);
    const allocating =
      /^_*(calloc|(posix_)?memalign|strn?dup|canonicalize_file_name|get_current_dir_name|getline|getdelim|v?asprintf|scandir|backtrace_symbols|open_memstream)\b/;
    expect(stdout).toContain('malloc');
    expect(stdout.split('\n').filter((name) => allocating.test(name))).toEqual([]);
  });
});
