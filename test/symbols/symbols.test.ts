// Symbols are right or absent. `nm` of the unstripped binary says which function each byte belongs to.
import { copyFileSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { qualifiedName } from '../../aggregator/model/names.ts';
import { Elf } from '../../aggregator/read/symbols/elf.ts';
import { isLibrary } from '../../aggregator/read/symbols/frames.ts';
import { JobSymbols } from '../../aggregator/read/symbols/job-symbols.ts';
import { inSource } from '../../aggregator/read/symbols/source-names.ts';
import { onPath } from '../../build/conda.ts';
import { mustRun } from '../support/cli.ts';
import { compile } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';
import { buildIdOf, bytesOf, lineIn, sourceOf } from './support.ts';

const build = (name, ...flags) => compile(null, sourceOf(name), ['-fopenmp', '-rdynamic', ...flags]);
const plain = await build('plain.c');
const plainId = await buildIdOf(plain);

/** The frames of each instruction, in a job that starts now and has loaded `libraries`. */
async function framesOf(instructions, libraries, { settings = {}, startedMs = Date.now() + 1, cwd } = {}) {
  const info = { libraries, cwd, origin: { real_ns: `${startedMs}000000` } };
  const symbols = new JobSymbols([{ info }], new Map(), settings);
  await symbols.resolve(instructions);
  return instructions.map((instruction) => symbols.framesAt(instruction));
}

async function framesIn(binary, pattern) {
  return framesOf(await bytesOf(binary, pattern), [{ path: binary, build_id: await buildIdOf(binary) }]);
}

/** Of `hidden` in plain.c, which the job loaded from `path`. */
async function hiddenAt(path, options) {
  return framesOf(await bytesOf(plain, /^hidden/, path), [{ path, build_id: plainId }], options);
}

const namesOf = (stacks) => [...new Set(stacks.map((frames) => frames.at(-1).name))];
const linesOf = (stacks) => stacks.map((frames) => frames.map(({ name, line }) => `${name}:${line}`).join(' in '));
const inlinedLine = `inlined:${lineIn('plain.c', 'inlined')} in hidden:${lineIn('plain.c', 'hidden')}`;

function expectNameless(stacks) {
  expect(namesOf(stacks)).toEqual([`app+0x${hiddenEntry.toString(16)}`]);
  expect(stacks.flat().filter(({ named, file, line }) => named || file || line)).toEqual([]);
}
const [{ entry: hiddenEntry }] = await bytesOf(plain, /^hidden/);

async function stripped(...flags) {
  const app = join(scratchFolder(), 'app');
  await mustRun(['objcopy', '--strip-all', ...flags, plain, app]);
  return app;
}

async function debugFileAt(path, binary = plain) {
  mkdirSync(dirname(path), { recursive: true });
  await mustRun(['objcopy', '--only-keep-debug', '--compress-debug-sections', binary, path]);
  return path;
}

/** Leaves only these programs on PATH. */
async function onlyTools(...tools) {
  const folder = scratchFolder();
  for (const tool of [...tools, 'nm', 'readelf'])
    symlinkSync((await mustRun(['sh', '-c', `command -v ${tool}`])).stdout, join(folder, tool));
  vi.stubEnv('PATH', folder);
  vi.stubEnv('ROCM_PATH', folder);
}
afterEach(() => vi.unstubAllEnvs());

describe('lines and inlined frames', () => {
  for (const tool of ['addr2line', 'llvm-symbolizer']) {
    test.skipIf(!onPath(tool))(`come from ${tool}`, async () => {
      await onlyTools(tool);
      const stacks = await hiddenAt(plain);
      expect(linesOf(stacks)).toContain(inlinedLine);
      expect(namesOf(stacks)).toEqual(['hidden']);
      expect(stacks.find((frames) => frames.length === 2)).toMatchObject([
        { file: sourceOf('plain.c'), language: 'c', own: true, inlined: true },
        { inlined: false },
      ]);
    });
  }

  test('are never those of a function that the linker dropped', async () => {
    const source = join(scratchFolder(), 'dropped.c');
    writeFileSync(
      source,
      `volatile int sink;\nint main() { return sink; }\nvoid dropped() {\n${'sink++;\n'.repeat(1000)}}\n`,
    );
    const app = `${source}.out`;
    await mustRun(['gcc', '-g', '-ffunction-sections', '-Wl,--gc-sections', source, '-o', app]);
    const wrongLines = async () =>
      linesOf(await framesIn(app, /^main$/)).filter((line) => !/^main:(2|null)$/.test(line));
    expect(await wrongLines()).toEqual([]);
    await onlyTools('addr2line');
    expect(await wrongLines()).toEqual([]);
  });

  test('are absent without either tool, and the names are not', async () => {
    await onlyTools();
    expect(new Set(linesOf(await hiddenAt(plain)))).toEqual(new Set(['hidden:null']));
  });

  test.skipIf(!onPath('clang'))("are read from clang's DWARF 5", async () => {
    const app = join(scratchFolder(), 'app');
    await mustRun(['clang', '-O1', '-gdwarf-5', sourceOf('plain.c'), '-o', app]);
    expect(linesOf(await framesIn(app, /^hidden/))).toContain(inlinedLine);
  });
});

describe('a stripped binary', () => {
  test('names its exported functions, and no static one after its neighbour', async () => {
    const app = await stripped();
    expectNameless(await hiddenAt(app));
    const exported = await bytesOf(plain, /^exported$/, app);
    expect(namesOf(await framesOf(exported, [{ path: app, build_id: plainId }]))).toEqual(['exported']);
  });

  test('has lines from the debug file that it links to, unless that is of another build', async () => {
    const file = await debugFileAt(join(scratchFolder(), 'app.debug'));
    const app = await stripped(`--add-gnu-debuglink=${file}`);
    const beside = await debugFileAt(join(dirname(app), '.debug/app.debug'), await build('plain.c', '-O2'));
    expectNameless(await hiddenAt(app));
    renameSync(file, beside);
    expect(linesOf(await hiddenAt(app))).toContain(inlinedLine);
  });

  test('has lines from a tree of build ids on the symbol path', async () => {
    const root = scratchFolder();
    await debugFileAt(join(root, `.build-id/${plainId.slice(0, 2)}/${plainId.slice(2)}.debug`));
    const settings = { ROCPROF_HPC_SYMBOL_PATH: `/absent:${root}` };
    expect(linesOf(await hiddenAt(await stripped(), { settings }))).toContain(inlinedLine);
  });
});

describe('a binary that is no longer the one that ran', () => {
  test('gives nothing when it is gone or rebuilt', async () => {
    const app = join(scratchFolder(), 'app');
    expectNameless(await hiddenAt(app));
    copyFileSync(await build('plain.c', '-O2'), app);
    expectNameless(await hiddenAt(app));
  });

  test('is found by its build id in the working folder or on the symbol path, as after a broadcast', async () => {
    const folder = scratchFolder();
    copyFileSync(plain, join(folder, 'app'));
    expect(linesOf(await hiddenAt('/absent/app', { cwd: folder }))).toContain(inlinedLine);
    for (const path of [folder, plain]) {
      const settings = { ROCPROF_HPC_SYMBOL_PATH: path };
      expect(linesOf(await hiddenAt('/absent/slurm_bcast_7.0', { settings }))).toContain(inlinedLine);
    }
  });

  test('is told by its age if it has no build id', async () => {
    const app = await stripped();
    await mustRun(['objcopy', '--remove-section=.note.gnu.build-id', plain, app]);
    const [bytes, libraries] = [await bytesOf(plain, /^hidden/, app), [{ path: app, build_id: null }]];
    expect(linesOf(await framesOf(bytes, libraries))).toContain(inlinedLine);
    expectNameless(await framesOf(bytes, libraries, { startedMs: Date.now() - 60_000 }));
  });

  test('is never read past its end when it is damaged', async () => {
    const [app, whole, bytes] = [await stripped(), readFileSync(plain), await bytesOf(plain, /^hidden/)];
    const headerOrTable = fc.oneof(fc.nat(63), fc.integer({ min: whole.length - 4000, max: whole.length - 1 }));
    const edits = fc.array(fc.tuple(headerOrTable, fc.nat(255)), { maxLength: 30 });
    const isRead = (changes, lost) => {
      const content = Buffer.from(whole);
      for (const [at, value] of changes) content[at] = value;
      writeFileSync(app, content.subarray(0, whole.length - lost));
      return (Elf.at(app)?.functionsAt(bytes).size ?? 0) <= bytes.length;
    };
    fc.assert(fc.property(edits, fc.constantFrom(0, 0, 0, 1, 700, 9000), isRead), { seed: 1, numRuns: 300 });
    rmSync(app);
  });
});

test.each([
  ['/lib64/libc-2.28.so', true],
  ['/opt/cray/pe/lib64/libmpifort_cray.so.12', true],
  ['/home/me/pytorch/torch/distributed/distributed_c10d.py', true],
  ['/opt/site/mpi4py/MPI.cpython-311-x86_64-linux-gnu.so', true],
  ['/env/lib/python3.12/site-packages/jax_plugins/xla_rocm60/xla_rocm_plugin.so', true],
  ['/home/me/torch/train.py', false],
  ['/env/lib/python3.12/site-packages/my_model/train.py', false],
  ['/home/me/lib/libc_kernels.so', false],
  ['/usr/lib/x86_64-linux-gnu/liblammps.so.0', false],
])('%s is a library: %s', (path, expected) => {
  expect(isLibrary(path)).toBe(expected);
});

describe('names are those of the source', () => {
  test('in C, where an OpenMP region is part of its function', async () => {
    const [region, [[outside]]] = [await framesIn(plain, /^parallel\._omp_fn/), await framesIn(plain, /^parallel$/)];
    expect(linesOf(region)).toContain(`parallel:${lineIn('plain.c', 'region')}`);
    expect(new Set(region.flat().map(({ id }) => id))).toEqual(new Set([outside.id]));
  });

  test.skipIf(!onPath('clang')).each(['-O0', '-O2 -g', '-O2 -fno-pie -no-pie'])(
    "and so is clang's, with %s",
    async (flags) => {
      const app = join(scratchFolder(), 'app');
      // It is never run, so it needs no OpenMP runtime.
      const unlinked = ['-Xclang', '-fopenmp', '-Wl,--unresolved-symbols=ignore-all'];
      await mustRun(['clang', ...flags.split(' '), ...unlinked, sourceOf('plain.c'), '-o', app]);
      const [region, [[outside]]] = [
        await framesIn(app, /^\.omp_outlined|^parallel\.omp_outlined/),
        await framesIn(app, /^parallel$/),
      ];
      expect(new Set(region.flat().map(({ name, id }) => `${name} ${id}`))).toEqual(
        new Set([`parallel ${outside.id}`]),
      );
    },
  );

  test('in C++', async () => {
    const app = await build('classes.cc');
    const names = [];
    for (const symbol of [/Grid/, /relax/, /sweep.*_omp_fn/]) names.push(...namesOf(await framesIn(app, symbol)));
    expect(names).toEqual([
      'field::Grid<float>::operator()(int) const',
      'field::(anonymous namespace)::relax(double)',
      'field::sweep(int)',
    ]);
    expect(names.map(qualifiedName)).toEqual(['field::Grid<…>::operator()', 'field::relax', 'field::sweep']);
  });

  test.skipIf(!onPath('gfortran'))('in Fortran, with debug information or without', async () => {
    for (const flags of [[], ['-g0']]) {
      const app = await build('procedures.f90', '-O0', ...flags);
      const names = [];
      for (const symbol of [/take_step$/, /_omp_fn/, /^inner/, /^outside/, /^MAIN/])
        names.push(...namesOf(await framesIn(app, symbol)));
      expect(names).toEqual(['heat_flow::take_step', 'heat_flow::take_step', 'inner', 'outside', 'main']);
    }
  });

  test.each([
    ['_QMheat_flowPtake_step', 'a.f90', 'heat_flow::take_step'],
    ['_QMheat_flowFtake_stepPinner', '', 'heat_flow::take_step::inner'],
    ['heat_flow_mp_take_step_', '', 'heat_flow::take_step'],
    ['take_step$heat_flow_', '', 'heat_flow::take_step'],
    ['solve.omp_outlined', 'a.c', 'solve'],
    ['.omp_outlined..3', 'a.c', '(OpenMP region)'],
    ['_Z5solvei.isra.0.cold', '', 'solve(int)'],
    ['ends_so_', 'a.c', 'ends_so_'],
  ])('of other compilers: %s', (symbol, file, name) => {
    expect(inSource(symbol, file).name).toBe(name);
  });
});
