import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installed } from '../../aggregator/base/installation.ts';
import { compile } from '../support/mpi.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';

export const sumWith = (mpi) => compile(mpi, 'test/launcher/sum.c');

export const oddName = `it's "a" $HOME *`;

/** A folder of that name, with an install and a copy of `program` in it. */
export function oddInstall(program) {
  const cwd = join(scratchFolder(), oddName);
  const isNeeded = (path) => !/\/dist\/(objects|zstd)/.test(path);
  for (const part of ['bin', 'dist', 'launcher', 'templates', 'package.json']) {
    cpSync(installed(part), join(cwd, part), { recursive: true, filter: isNeeded });
  }
  cpSync(program, join(cwd, 'my app'));
  return { cwd, front: join(cwd, 'bin/rocprof-hpc'), app: join(cwd, 'my app') };
}

export const infosIn = (folder) =>
  tracesIn(folder)
    .map((path) => readTrace(path).info)
    .sort((a, b) => a.rank - b.rank);

export const ranksIn = (folder) => infosIn(folder).map(({ rank }) => rank);

/** The summary that a merge left in `folder`. */
export const writtenSummary = (folder) => JSON.parse(readFileSync(join(folder, 'report/summary.json'), 'utf8'));

export function writeScript(folder, name, body) {
  writeFileSync(join(folder, name), `#!/bin/bash\n${body}\n`, { mode: 0o755 });
  return join(folder, name);
}

/** Resolves once the subprocess has printed `text` that many times. */
export function printed(subprocess, text, times = 1) {
  let output = '';
  return new Promise((resolve, reject) => {
    subprocess.stdout.on('data', (chunk) => {
      output += chunk;
      if (output.split(text).length > times) resolve();
    });
    subprocess.on('close', () => reject(new Error(`it ended before printing ${text}`)));
  });
}
