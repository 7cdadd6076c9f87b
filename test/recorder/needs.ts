// Runs programs/needs.c through the front, under limits.
import { roctxInclude, standInRoctx } from '../stand-ins/roctx/index.ts';
import { rocprofHpc } from '../support/cli.ts';
import { compile } from '../support/mpi.ts';
import { launch, programs } from './support.ts';

export async function needsProgram(flags = []) {
  return compile(null, `${programs}/needs.c`, ['-fPIC', roctxInclude, await standInRoctx(), '-lm', ...flags]);
}

/**
 * Takes `steps` with and without us. `limits` are the words of `ulimit`, `flags` the compiler's and `options` ours;
 * the rest is for `launch`.
 */
export async function withAndWithout(steps, { limits, flags, options = [], before = [], ...rest } = {}) {
  const command = [await needsProgram(flags), ...steps.split(' ')];
  const limited = limits ? ['bash', '--norc', '-c', `ulimit ${limits} && exec "$@"`, 'bash'] : [];
  const take = async (words) =>
    (await launch(words, { library: null, before: [...before, ...limited], ...rest })).finish();
  return { traced: await take([rocprofHpc, ...options, ...command]), bare: await take(command) };
}
