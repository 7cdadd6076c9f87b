// Runs the programs of programs/ with the library preloaded, and gives their stacks as text.
import { readFileSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { expect } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { withTrace } from '../../aggregator/store/trace-file.ts';
import { preload } from '../rccl/jobs.ts';
import { launch } from '../recorder/support.ts';
import { rcclInclude, standInRccl } from '../stand-ins/rccl/index.ts';
import { compile } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';

export const programOf = (name) => installed('test/python/programs', name);

export async function extension() {
  return compile(null, programOf('extension.c'), ['-shared', '-fPIC', rcclInclude, await standInRccl()]);
}

/** `FILE:LINE` of the line that ends in the comment `# word`. */
export function lineOf(name, word) {
  const lines = readFileSync(programOf(name), 'utf8').split('\n');
  return `${programOf(name)}:${lines.findIndex((line) => line.endsWith(`# ${word}`)) + 1}`;
}

/** Innermost first. A frame is `FILE:LINE FUNCTION`, or the name of its binary. */
export function framesIn(path) {
  const stacks = withTrace({ path, offset: 0, bytes: statSync(path).size }, (trace) => trace.stacks());
  const ofStack = (stack) =>
    stacks
      .framesOf(stack)
      .map(({ module, address, function: name }) => (name ? `${module}:${address} ${name}` : basename(module)));
  return { ofStack, ofSite: (site) => ofStack(stacks.callPaths.get(site)) };
}

export const isPython = (frame) => frame.includes(' ');

/** Options are `launch`'s. */
export async function recorded(command, { env, ...options } = {}) {
  const all = { EXTENSION: await extension(), STAND_IN_RCCL_DIR: scratchFolder(), PYTHONUTF8: '1', ...env };
  const result = await (await launch(command, { library: preload, env: all, ...options })).finish();
  expect(result.exitCode, result.stderr).toBe(0);
  const [trace] = result.traces.sort((a, b) => b.call.length - a.call.length);
  expect(trace.damage).toEqual([]);
  return { ...result, trace, ...framesIn(trace.path) };
}
