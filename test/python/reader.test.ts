import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { mustRun, run } from '../support/cli.ts';
import { scratchFolder } from '../support/traces.ts';
import { debians, pythons } from './pythons.ts';

const cwd = installed();
const compiler = ['g++', '-std=c++17', '-Inative', '-Idist/generated'];

describe("the reader's offsets are those of the headers", () => {
  const readers = join(scratchFolder(), 'print-layout.o');
  beforeAll(() =>
    mustRun([...compiler, '-c', '-fPIC', '-fno-exceptions', 'test/python/programs/print-layout.cc', '-o', readers], {
      cwd,
    }),
  );

  test.for(pythons.filter((python) => python !== debians))('of $name', async (python, { skip }) => {
    skip(python.isMissing, 'needs that Python');
    const include = join(python.folder, 'include');
    const headers = readdirSync(include).find((name) => name.startsWith('python3'));
    const library = join(scratchFolder(), 'layout.so');
    const sources = ['test/python/programs/layout.c', readers];
    await mustRun(['gcc', '-w', '-shared', '-fPIC', `-I${join(include, headers)}`, ...sources, '-o', library], { cwd });
    const { stdout } = await mustRun([python.program], { env: { LD_PRELOAD: library } });
    const [byHeaders, byReader] = stdout.split('\n').map((line) => line.trim().split(' '));
    expect(byHeaders).toHaveLength(34);
    expect(byReader).toEqual(byHeaders);
  });
});

// For a long run, set FUZZ_SECONDS.
test('the reader survives senseless memory under the sanitizers', { timeout: 0 }, async () => {
  const fuzzer = join(scratchFolder(), 'fuzzer');
  const flags = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all'];
  await mustRun([...compiler, ...flags, 'test/python/programs/fuzz-reader.cc', '-o', fuzzer], { cwd });
  const rounds = 1000 * Number(process.env.FUZZ_SECONDS ?? 1);
  const { exitCode, stdout, stderr } = await run([fuzzer, `${rounds}`], { timeout: 0 });
  expect(exitCode, stderr).toBe(0);
  // Both outcomes are common, so the damage neither misses the frames nor always stops the reader at once.
  for (const count of stdout.split(' ')) expect(Number(count)).toBeGreaterThan(rounds);
});
