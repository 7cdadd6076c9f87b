// Runs programs, rocprof-hpc among them, as a user would.
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';

export const rocprofHpc = installed('bin/rocprof-hpc');

/**
 * Runs `[program, ...arguments]` with execa's `options` (`cwd`, `env` …), and gives `{ exitCode, stdout, stderr }`.
 * A failure is a result, not an exception. Until it is awaited, it is the subprocess, with `pid` and `kill`.
 */
export function run([program, ...args], options = {}) {
  const stdin = 'input' in options ? {} : { stdin: 'ignore' };
  return execa(program, args, { reject: false, timeout: 120_000, ...stdin, ...options });
}

/** As `run`, but a failure throws, with the output in its message. */
export function mustRun(command, options = {}) {
  return run(command, { reject: true, ...options });
}

export function cli(args, options = {}) {
  return run([rocprofHpc, ...args], options);
}

/** The summary of the traces at `path`, from `report --json`. */
export async function summaryOf(path, ...args) {
  return JSON.parse((await mustRun([rocprofHpc, 'report', path, '--json', ...args])).stdout);
}
