// The checks that keep CI honest, each seen to fail.
import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test, vi } from 'vitest';
import { createEnvironment } from '../../build/conda.ts';
import { mustRun, run } from '../support/cli.ts';
import { scratchFolder } from '../support/traces.ts';
import { findMpis } from './mpis.ts';

const inCheckout = (path) => join(import.meta.dirname, '../..', path);

test('a file left in the checkout fails CI, by name', async () => {
  const cwd = scratchFolder();
  await mustRun(['git', 'init'], { cwd });
  await mustRun([inCheckout('.ci/check-clean')], { cwd });
  writeFileSync(join(cwd, 'tally-0'), '');
  expect(await run([inCheckout('.ci/check-clean')], { cwd })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('tally-0'),
  });
});

test('tests run outside the checkout, where the programs that they start may write', () => {
  expect(relative(inCheckout(''), process.cwd())).toMatch(/^\.\.\//);
});

// Tests that run under each MPI at hand are not even listed for one that was installed but is not found.
test.runIf(process.env.CI && process.getuid() === 0)('CI has all four MPIs', () => {
  expect(findMpis().map(({ family }) => family)).toEqual(['openmpi', 'openmpi', 'mpich', 'mpich']);
});

test.each([
  ['needs ../shared/data', 0],
  ['names a GPU, and needs gfortran', 1],
])('a skipped suite that %s is named, and the exit status is %i', async (reason, exitCode) => {
  const cwd = scratchFolder();
  writeFileSync(
    join(cwd, 'a.test.js'),
    `test('runs', () => {}); describe.skip('${reason}', () => test('it', () => {}));`,
  );
  const vitest = [inCheckout('node_modules/.bin/vitest'), 'run', '--globals'];
  expect(await run([...vitest, '--reporter', inCheckout('test/setup/skips.ts')], { cwd })).toMatchObject({
    exitCode,
    stderr: expect.stringContaining(`${reason} > it`),
  });
});

test('a failed install is not taken for a finished one', async ({ onTestFinished }) => {
  const bin = scratchFolder();
  const folder = join(bin, 'environment');
  const standIn = `#!/bin/sh\nmkdir -p ${folder}/conda-meta && touch ${folder}/conda-meta/history\nexit 1\n`;
  writeFileSync(join(bin, 'micromamba'), standIn);
  chmodSync(join(bin, 'micromamba'), 0o755);
  vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
  onTestFinished(() => vi.unstubAllEnvs());
  await expect(createEnvironment(folder, ['zstd'])).rejects.toThrow('exit code 1');
  expect(existsSync(folder)).toBe(false);
});
