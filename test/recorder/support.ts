// Runs the programs of programs/ with the library preloaded.
import { mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { mustRun, run } from '../support/cli.ts';
import { compile } from '../support/mpi.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';

export const programs = 'test/recorder/programs';

/** The library with the probe's wrappers in it. */
export async function probeLibrary() {
  return join(await make('probe.mk', 'plain', ['probed/librocprof-hpc.so']), 'probed/librocprof-hpc.so');
}

/** The folder in which `products` have been compiled anew with `sanitizers`. */
export async function sanitized(sanitizers, products) {
  const [name, settings] = [sanitizers.replace(',', '-'), [`SANITIZERS=${sanitizers}`]];
  await make('sanitized.mk', name, [], [...settings, 'headers']);
  return make('sanitized.mk', name, products, settings);
}

async function make(makefile, name, products, words = []) {
  const [cwd, folder] = [installed('native'), `../.cache/probe/${name}`];
  mkdirSync(join(cwd, folder), { recursive: true });
  const settings = ['ZSTD=../dist/zstd/lib', `PROBE=${folder}/probed`, ...(name === 'plain' ? [] : [`OUT=${folder}`])];
  const command = ['make', '-sf', `../test/recorder/${makefile}`, `-j${availableParallelism()}`, ...settings, ...words];
  // The sanitizers' builds take minutes, beside tests that measure delays. MPICH gives each rank a session, and between
  // sessions only the niceness of the session counts.
  const lowest = '{ echo 19 >/proc/self/autogroup; } 2>/dev/null; exec nice -n 19 "$@"';
  const yielding = name === 'plain' ? [] : ['setsid', '--wait', 'sh', '-c', lowest, 'sh'];
  await mustRun(['flock', folder, ...yielding, ...command, ...products.map((product) => `${folder}/${product}`)], {
    cwd,
    timeout: 900_000,
  });
  return join(cwd, folder);
}

let plainLibrary: Promise<string> | undefined;

export function shim() {
  return compile(null, `${programs}/system-shim.c`, ['-shared', '-fPIC', '-ldl']);
}

/**
 * Starts `command` in a new folder, with only the variables of `env`. The options are `env`, `preload` (further
 * libraries), `library` (null for none), `before` (words before the command), `files` to make first, and `cwd`.
 */
export async function launch(command, { env = {}, preload = [], before = [], files = {}, ...options } = {}) {
  if (options.library === undefined) plainLibrary ??= probeLibrary();
  const library = options.library === undefined ? await plainLibrary : options.library;
  const folder = options.cwd ?? scratchFolder();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const preloaded = `LD_PRELOAD=${[library, ...preload].filter(Boolean).join(':')}`;
  const child = run([...before, 'env', preloaded, ...command], {
    cwd: folder,
    env: { PATH: process.env.PATH, ...env },
    extendEnv: false,
    stdin: 'pipe',
  });
  const read = () => tracesIn(folder).map((path) => ({ path, ...readTrace(path) }));
  let output = '';
  child.stdout.on('data', (data) => {
    output += data;
  });
  return {
    folder,
    child,
    read,
    said: (word) => until(() => output.includes(word)),
    /** Lets a `wait` step go on, and gives the result with `traces`, and the first of them as `trace`. */
    async finish() {
      child.stdin.end();
      const result = await child;
      const traces = read();
      return { ...result, folder, traces, trace: traces[0] };
    },
  };
}

/** `steps` are those of programs/PROGRAM.c, as one text or a list. */
export async function start(program, steps, options = {}) {
  const path = await compile(null, `${programs}/${program}.c`, ['-fPIC']);
  return launch([path, ...(Array.isArray(steps) ? steps : steps.split(' '))], options);
}

export async function record(program, steps, options = {}) {
  return (await start(program, steps, options)).finish();
}

/** Two results of one program, with and without the library. */
export function expectSame(traced, bare) {
  const seen = ({ stdout, stderr, exitCode, signal }) => ({
    stdout,
    stderr: stderr.replace(/^rocprof-hpc: to merge the traces.*\n?/m, ''),
    exitCode,
    signal,
  });
  expect(seen(traced)).toEqual(seen(bare));
  expect(bare.exitCode).not.toBe(99);
}

/** Gives what `look` gives, once that is truthy. */
export async function until(look) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; ) {
    const found = look();
    if (found) return found;
    await new Promise((resolve) => setTimeout(resolve, 25));
  }
  throw new Error(`never came true: ${look}`);
}

/** Events of that name, in rows of their own or in totals. */
export function countOf(trace, name) {
  const rows = [...trace.call, ...trace.kernel, ...trace.total].filter((row) => row.name === name);
  return rows.reduce((sum, row) => sum + (row.count ?? 1), 0);
}
