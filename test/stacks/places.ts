// Runs programs/places.c with the library preloaded.
import { chmodSync } from 'node:fs';
import { expect } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { launch } from '../recorder/support.ts';
import { roctxInclude, standInRoctx } from '../stand-ins/roctx/index.ts';
import { compile } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';
import { namerOf } from './support.ts';

export async function placesProgram(flags = ['-O2'], source = 'places.c') {
  return compile(null, `test/stacks/programs/${source}`, [...flags, roctxInclude, await standInRoctx(), '-ldl']);
}

/** Words that run the rest under a filter that does `how`, "refuse" or "kill", on a system call. */
export const forbidding = async (how, call) => [await compile(null, 'test/stacks/programs/forbidding.c'), how, call];

/** `said` has what it printed. `timeIn` sums the samples whose own functions match. Other options are `launch`'s. */
export async function sampled(steps, { flags, source, user, ...options } = {}) {
  const program = await placesProgram(flags, source);
  // A session of its own gets its share of the cores, whatever runs beside it.
  const settings = { library: installed('dist/librocprof-hpc.so'), before: ['setsid'], ...options };
  if (user) {
    settings.cwd = scratchFolder();
    chmodSync(settings.cwd, 0o777);
    // It keeps the right to read the checkout, and no other.
    const reading = ['--inh-caps=+dac_read_search', '--ambient-caps=+dac_read_search'];
    settings.before.push('setpriv', `--reuid=${user}`, '--regid=65534', '--clear-groups', ...reading);
  }
  const result = await (await launch([program, ...steps.split(' ')], settings)).finish();
  expect(result.exitCode, result.stderr).toBe(0);
  const trace = result.traces.find(({ call, total }) => [...call, ...total].some(({ name }) => name === 'start'));
  const { ofStack } = await namerOf(program, trace.path);
  const lines = result.stdout.split('\n').map((line) => line.split(' '));
  const timeIn = (place, isWanted = () => true) =>
    trace.stackSample
      .filter((row) => place.test(ofStack(row.stack)) && isWanted(row))
      .reduce((sum, { duration }) => sum + duration, 0);
  return { ...result, trace, timeIn, said: Object.fromEntries(lines.map(([step, ns]) => [step, Number(ns)])) };
}
