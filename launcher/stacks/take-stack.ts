// For a running rank whose trace has no stack: takes one from outside, on its own node, with the site's tools.
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import type { Options } from 'execa';
import type { ProcessInfo } from '../../aggregator/commands/vocabulary.ts';
import { installed } from '../../aggregator/commands/vocabulary.ts';
import { type Outcome, runProgram } from '../../slurm/commands.ts';
import { runBeside } from '../../slurm/reach.ts';

const timeoutMs = 90_000;

/** The stack as the tool printed it, or why there is none. */
export async function takeStack(info: ProcessInfo): Promise<string> {
  const { host, pid, origin } = info;
  // These come from a trace, and go into a command line.
  if (!/^\w[\w.-]*$/.test(host) || !Number.isInteger(pid)) return 'The trace names no usable host and pid.';
  const startedBySeconds = String(BigInt(origin.boot_ns) / 1_000_000_000n + 1n);
  const input = readFileSync(installed('launcher/stacks/print-stack.sh'));
  const command = ['sh', '-s', String(pid), startedBySeconds];
  const { exitCode, stdout, complaint } = await runOnHost(info, command, { input, timeout: timeoutMs });
  if (exitCode === 0) return stdout;
  return `${stdout || complaint}\nNo stack was taken. On ${host}, try: gdb -batch -ex 'thread apply all bt' -p ${pid}`;
}

function runOnHost(info: ProcessInfo, command: string[], options: Options): Promise<Outcome> {
  if (info.host === hostname()) return runProgram(command[0], command.slice(1), options);
  if (info.slurm?.SLURM_JOB_ID) return runBeside(info, command, options);
  return runProgram('ssh', ['-o', 'BatchMode=yes', '-o', 'ConnectTimeout=10', info.host, ...command], options);
}
