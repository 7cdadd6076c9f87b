// Takes a running rank's stack from outside, on its own node, with the tools that the site has there.
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { execa } from 'execa';
import type { ProcessInfo } from '../../aggregator/commands/vocabulary.ts';
import { installed } from '../../aggregator/commands/vocabulary.ts';

const timeoutMs = 90_000;

/** The stack as the tool printed it, or why there is none. */
export async function takeStack({ host, pid, slurm, origin }: ProcessInfo): Promise<string> {
  // These come from a trace, and go into a command line.
  if (!/^\w[\w.-]*$/.test(host) || !Number.isInteger(pid)) return 'The trace names no usable host and pid.';
  const startedBySeconds = String(BigInt(origin.boot_ns) / 1_000_000_000n + 1n);
  const [program, ...args] = [...wayTo(host, slurm?.SLURM_JOB_ID), 'sh', '-s', String(pid), startedBySeconds];
  const input = readFileSync(installed('launcher/stacks/print-stack.sh'));
  const result = await execa(program, args, { input, all: true, reject: false, timeout: timeoutMs });
  if (!result.failed) return result.all;
  const why = result.all || result.shortMessage?.split('\n').at(-1);
  return `${why}\nNo stack was taken. On ${host}, try: gdb -batch -ex 'thread apply all bt' -p ${pid}`;
}

function wayTo(host: string, slurmJob: string | undefined): string[] {
  if (host === hostname()) return [];
  if (slurmJob === undefined) return ['ssh', '-o', 'BatchMode=yes', '-o', 'ConnectTimeout=10', host];
  const node = host.split('.')[0];
  return ['srun', `--jobid=${slurmJob}`, '--overlap', '--mpi=none', '--nodes=1', '--ntasks=1', `--nodelist=${node}`];
}
