// The package outside the checkout.
import { chmodSync, cpSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { mustRun, run } from '../support/cli.ts';
import { anyMpi, mpiEnvironment } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';
import { sumWith, writtenSummary } from './support.ts';

/** Words that drop root's rights. None if there are no such rights, or if nobody else may run this Node. */
async function asNobody() {
  const words = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];
  return (await run([...words, process.execPath, '--version'])).failed ? [] : words;
}

test('a missing compiler is named', async () => {
  const { stderr, exitCode } = await run(['sh', installed('build/check-tools')], { env: { CXX: 'absent++ -O2' } });
  expect([stderr, exitCode]).toEqual([expect.stringContaining('PATH lacks: absent++.'), 1]);
});

test("npm pack's files run the main job for another user, from a read-only prefix, through a link on PATH, with no node_modules", async () => {
  const folder = scratchFolder();
  const [root, links, cwd] = ['package', 'links', 'work'].map((name) => join(folder, name));
  const packed = await mustRun(['npm', 'pack', '--silent', '--pack-destination', folder], { cwd: installed() });
  await mustRun(['tar', 'xf', packed.stdout], { cwd: folder });

  // Compiling again would take minutes, so the native products are this checkout's.
  for (const name of readdirSync(installed('dist')).filter((file) => /^(lib)?rocprof-hpc|\.node$/.test(file))) {
    cpSync(installed('dist', name), join(root, 'dist', name));
  }
  symlinkSync(installed('node_modules'), join(root, 'node_modules'));
  await mustRun(['npm', 'run', 'build', '--', 'bundle'], { cwd: root });
  rmSync(join(root, 'node_modules'));

  for (const made of [links, cwd]) mkdirSync(made);
  symlinkSync(join(root, 'bin/rocprof-hpc'), join(links, 'rocprof-hpc'));
  const listing = async () => (await mustRun(['find', root, '-printf', '%p %T@\\n'])).stdout;
  const before = await listing();
  chmodSync(root, 0o555);
  chmodSync(folder, 0o755);
  chmodSync(cwd, 0o777);
  cpSync(await sumWith(anyMpi), join(cwd, 'sum'));
  const env = { ...mpiEnvironment, PATH: `${links}:${process.env.PATH}`, HOME: cwd };
  const result = await run([...(await asNobody()), 'rocprof-hpc', anyMpi.launcher, '-n', '2', './sum'], { cwd, env });
  chmodSync(root, 0o755);
  expect(result).toMatchObject({ stdout: 'sum 1', exitCode: 0 });
  expect(writtenSummary(join(cwd, 'rocprof-hpc-0')).ranks).toHaveLength(2);
  expect(await listing()).toBe(before);
});
