// The native code, compiled with sanitizers. Their first report ends the process.
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { generateJob } from '../../bench/generate/job.ts';
import { nonsenseJobs } from '../format/nonsense.ts';
import { debians } from '../python/pythons.ts';
import { programOf, recorded } from '../python/support.ts';
import { standInProgram } from '../rccl/jobs.ts';
import { onPath } from '../setup/mpis.ts';
import { placesProgram } from '../stacks/places.ts';
import { programOnCupti } from '../stand-ins/cupti/index.ts';
import { programOn } from '../stand-ins/rocprofiler/rocm.ts';
import { mustRun, run } from '../support/cli.ts';
import { summaryOf } from '../support/jobs.ts';
import { anyMpi, compile, mpirun } from '../support/mpi.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';
import { countOf, launch, sanitized, start } from './support.ts';

// MPI, Node and the stand-ins are not compiled with a sanitizer, and what they leak or race on is theirs. Faults are
// left to our own handler.
const env = {
  ASAN_OPTIONS: 'detect_leaks=0 handle_segv=0',
  UBSAN_OPTIONS: 'print_stacktrace=1',
  TSAN_OPTIONS: 'halt_on_error=1 ignore_noninstrumented_modules=1 die_after_fork=0 atexit_sleep_ms=0 handle_segv=0',
};

// ThreadSanitizer cannot cope with the widest address randomisation.
const before = ['setarch', '-R'];

const report = /Sanitizer|runtime error/;
const { SIGSEGV, SIGTERM } = constants.signals;
const cupti = 'librocprof-hpc-cupti.so';
const hasCupti = existsSync(installed('dist', cupti));
const products = [
  'probed/librocprof-hpc.so',
  'librocprof-hpc-rocprofiler.so',
  'trace.node',
  ...(hasCupti ? [cupti] : []),
];

function expectClean({ stderr, exitCode }) {
  expect(stderr).not.toMatch(report);
  expect(exitCode, stderr).toBe(0);
}

describe.each([
  ['address,undefined', 'libasan.so'],
  ['thread', 'libtsan.so'],
])('with -fsanitize=%s', (sanitizers, runtime) => {
  let [built, runtimePath, library] = ['', '', ''];
  const packageCopy = scratchFolder();
  beforeAll(async () => {
    built = await sanitized(sanitizers, products);
    runtimePath = (await mustRun(['gcc', `-print-file-name=${runtime}`])).stdout;
    library = `${runtimePath}:${built}/probed/librocprof-hpc.so`;
    const isWanted = (path) => !/dist\/(objects|zstd|lib)/.test(path);
    for (const part of ['package.json', 'dist']) {
      cpSync(installed(part), join(packageCopy, part), { recursive: true, filter: isWanted });
    }
    cpSync(join(built, 'trace.node'), join(packageCopy, 'dist/trace.node'));
  }, 900_000);

  /** Merges each path through the sanitized addon, in one process. */
  async function merged(...paths) {
    const script = `import { readSummary } from './dist/api.js';
      for (const path of process.argv.slice(2)) console.log(JSON.stringify(await readSummary(path)));`;
    writeFileSync(join(packageCopy, 'merge.js'), script);
    const node = [...before, 'env', `LD_PRELOAD=${runtimePath}`, process.execPath];
    const result = await run([...node, 'merge.js', ...paths], { cwd: packageCopy, env });
    expectClean(result);
    return result.stdout.split('\n').map((line) => JSON.parse(line));
  }

  test.each([
    ['events', 'each 3000 threads 4 turns 3 each 2 short-threads 80 name 70000 pause 1 ticks 9 pause 0', {}, 12_160],
    ['events', 'each 9000 hook inside collective 1 kernels 2 sleep 1100', { ROCPROF_HPC_MAX_TRACE_SIZE: '8K' }, 9000],
    ['events', 'expect-rank names 9000 rank 1 2 ticks 5', { ROCPROF_HPC_SUMMARY_ONLY: '1' }, 5],
    ['habits', 'ticks 3 exec /etc system true dispositions at-the-end 1 in-thread ticks 1', {}, 6],
  ])('%s %s', async (program, steps, variables, least) => {
    const result = await (await start(program, steps, { library, before, env: { ...env, ...variables } })).finish();
    expectClean(result);
    expect(countOf(result.trace, 'tick')).toBeGreaterThanOrEqual(least);
  });

  test.each([
    ['ticks 3 busy-thread fork ticks 5 leave vfork true fork leave', { how: 'exit' }],
    [`ticks 3 busy-thread sleep 30 inside raise ${SIGTERM}`, { how: 'SIGTERM' }],
    ['ticks 3 in-thread inside fault 8', { how: 'SIGSEGV' }],
    [`ticks 3 handle-and-die ${SIGSEGV} fault 8`, { how: 'SIGSEGV' }],
    ['ticks 3 closed-pages abort', { how: 'SIGABRT' }],
    ['ticks 3 exec /bin/sh', { how: 'exec' }],
  ])('forks and signals: %s', async (steps, ending) => {
    const { stderr, traces } = await (await start('habits', steps, { library, before, env })).finish();
    expect(stderr).not.toMatch(report);
    expect(traces.find(({ info }) => info.ancestors[0].pid === process.pid).info.ending).toMatchObject(ending);
  });

  test('the sampler, on senseless stacks, unloaded libraries and forks', async () => {
    const steps = `${process.arch === 'x64' ? 'generated 300 ' : ''}unloading 300 forking 200 recurse 100 threaded 100`;
    const variables = { ...env, ROCPROF_HPC_STACK_RATE: '1000', PLUG_IN: await placesProgram(['-shared', '-fPIC']) };
    const command = [await placesProgram(), ...steps.split(' ')];
    const result = await (await launch(command, { library, before, env: variables })).finish();
    expectClean(result);
    expect(result.trace.stackSample.filter(({ stack }) => stack).length).toBeGreaterThan(5);
  });

  test.skipIf(debians.isMissing)("Python's frames, torn and freed (needs Debian's Python)", async () => {
    const command = [debians.program, programOf('restless.py'), process.env.FUZZ_SECONDS ?? '0.5'];
    const result = await recorded(command, { library, before, env: { ...env, ROCPROF_HPC_STACK_RATE: '1000' } });
    expectClean(result);
    expect(result.trace.info.python.read).toBe(true);
  });

  test('the unwinder, on changed tables and torn stacks', async () => {
    const fuzzer = join(await sanitized(sanitizers, ['probed/fuzz-unwinder']), 'probed/fuzz-unwinder');
    const result = await run([...before, fuzzer, '1', '10000'], { env });
    expectClean(result);
    // Some are sound enough to lead far.
    for (const count of result.stdout.split(' ')) expect(Number(count)).toBeGreaterThan(500);
  });

  test('staging', async () => {
    const variables = { ...env, ROCPROF_HPC_STAGE_DIR: 'stage', ROCPROF_OUTPUT_PATH: 'out' };
    const result = await (await start('events', 'ticks 9000 sleep 2200', { library, before, env: variables })).finish();
    expectClean(result);
    expect((await mustRun(['sh', '-c', 'tar -tf out/*.tar'], { cwd: result.folder })).stdout).toMatch(/\.rhpc\.zst$/);
  });

  const jobs = [installed('test/fixtures/format-1/chain.tar'), installed('test/fixtures/format-1/capped.rhpc.zst')];

  test.for([
    ['messages.c', 2],
    ['collectives.c', 3],
    ['communicators.c', 4],
    ['threads.c', 2],
    ['bindings.F90', 2, '-fallow-argument-mismatch'],
    ['bindings.F90', 2, '-DF08'],
  ])('MPI: %s on %i ranks (%$)', async ([name, ranks, ...flags], { skip }) => {
    skip(name.endsWith('.F90') && !onPath('gfortran'), 'needs gfortran');
    const cwd = scratchFolder();
    const program = await compile(anyMpi, `test/mpi/programs/${name}`, flags);
    expectClean(
      await mpirun(anyMpi, ranks, [...before, 'env', `LD_PRELOAD=${library}`, program], { cwd, env, timeout: 60_000 }),
    );
    expect(tracesIn(cwd).map((path) => readTrace(path).call.at(-1).name)).toEqual(Array(ranks).fill('MPI_Finalize'));
    jobs.push(cwd);
  });

  test.each(['shapes', 'successes'])('MPI polling: %s', async (name) => {
    const cwd = scratchFolder();
    const command = [
      'env',
      `LD_PRELOAD=${library}`,
      await compile(anyMpi, 'test/mpi/programs/polls.c', ['-ldl']),
      name,
    ];
    expectClean(await mpirun(anyMpi, 1, [...before, ...command], { cwd, env }));
    expect(readTrace(tracesIn(cwd)[0]).call.some(({ repeats }) => repeats > 0)).toBe(true);
  });

  test.each([
    ['tour', 4],
    ['several-gpus', 1],
  ])('RCCL and ROCTx: %s', async (name, size) => {
    const command = [await standInProgram(), name];
    const job = { ...env, WORLD_SIZE: `${size}`, STAND_IN_RCCL_DIR: scratchFolder() };
    const runRank = async (_, rank) =>
      (await launch(command, { library, before, env: { ...job, RANK: `${rank}` } })).finish();
    for (const result of await Promise.all(Array.from({ length: size }, runRank))) {
      expectClean(result);
      expect(countOf(result.trace, 'ncclAllReduce')).toBeGreaterThan(0);
    }
  });

  test('the rocprofiler-sdk back end', async () => {
    const steps = 'count malloc upload saxpy stream second-gpu push stencil pop download sync free'.split(' ');
    const variables = { ...env, ROCP_TOOL_LIBRARIES: join(built, products[1]), ROCPROF_HIP_RUNTIME_API_TRACE: '1' };
    const result = await (await launch([programOn('1.0.0'), ...steps], { library, before, env: variables })).finish();
    expectClean(result);
    expect(result.trace.kernel).toHaveLength(2);
  });

  test.skipIf(!hasCupti)('the CUPTI back end (needs a CUDA toolkit)', async () => {
    const { program, variables } = await programOnCupti(join(built, cupti));
    const result = await (await launch([program], { library, before, env: { ...env, ...variables } })).finish();
    expectClean(result);
    const { kernel, memory } = result.trace;
    expect(new Set(kernel.map(({ name, range }) => `${name} in ${range}`))).toEqual(
      new Set(['saxpy(float*) in step', 'last in ']),
    );
    expect([kernel.length, memory.length, countOf(result.trace, 'cuMemcpyHtoD')]).toEqual([2001, 2000, 2000]);
  });

  test("the addon merges the jobs above, a GPU's, one that takes threads and one that is cut as the plain one does, and survives nonsense", async () => {
    const [cut, threaded] = [join(scratchFolder(), 'cut.tar'), scratchFolder()];
    generateJob(threaded, { ranks: 160, steps: 10, straggler: 3 });
    writeFileSync(cut, readFileSync(jobs[0]).subarray(0, 9000));
    const paths = [...jobs, installed('test/rccl/fixtures/ddp-2'), threaded, cut];
    const figures = ({ calls, collectives, messages, findings }) => ({ calls, collectives, messages, findings });
    const plain = [];
    for (const path of paths) plain.push(JSON.parse(JSON.stringify(await summaryOf(path))));
    expect((await merged(...paths, ...nonsenseJobs(12))).slice(0, paths.length).map(figures)).toEqual(
      plain.map(figures),
    );
  });
});
