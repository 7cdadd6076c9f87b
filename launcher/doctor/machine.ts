// The machine's MPI, Slurm and clock.
import { existsSync, readFileSync } from 'node:fs';
import { execa } from 'execa';
import { findProgram } from '../programs.ts';
import type { Variables } from '../rocm/installation.ts';
import { sysfsPath } from '../rocm/topology.ts';
import type { Finding } from './finding.ts';

export function mpiLauncher(variables: Variables): string | undefined {
  return findProgram('mpirun', variables) ?? findProgram('mpiexec', variables);
}

/** On a Cray, `cc` is the MPI compiler. */
export function mpiCompiler(variables: Variables): string | undefined {
  return variables.MPICC || findProgram(variables.CRAYPE_VERSION ? 'cc' : 'mpicc', variables);
}

export async function describeMpi(variables: Variables): Promise<Finding> {
  const [launcher, compiler] = [mpiLauncher(variables), mpiCompiler(variables)];
  const parts = [
    variables.CRAY_MPICH_VERSION && `Cray MPICH ${variables.CRAY_MPICH_VERSION}`,
    launcher && `${await versionOf(launcher, variables)} (${launcher})`,
    compiler && `compiler ${compiler}`,
  ].filter(Boolean);
  return { subject: 'MPI', text: parts.join(', ') || "none on PATH; an app's own MPI is found when it runs" };
}

export async function describeSlurm(variables: Variables): Promise<Finding> {
  const srun = findProgram('srun', variables);
  const place = variables.SLURM_JOB_ID ? `in job ${variables.SLURM_JOB_ID}` : 'outside a job';
  return { subject: 'Slurm', text: srun ? `${await versionOf(srun, variables)} (${srun}), ${place}` : 'none on PATH' };
}

export function describeClock(variables: Variables): Finding {
  const path = sysfsPath(variables, 'devices/system/clocksource/clocksource0/current_clocksource');
  const source = existsSync(path) ? readFileSync(path, 'utf8').trim() : 'unknown';
  const slow = ['hpet', 'acpi_pm', 'jiffies'].includes(source);
  return {
    subject: 'Clock source',
    text: slow ? `${source}, which is slow to read: each event will cost more` : source,
  };
}

async function versionOf(program: string, env: Variables): Promise<string> {
  const { stdout, failed } = await execa(program, ['--version'], { env, reject: false, timeout: 10_000 });
  if (failed) return 'version unknown';
  const hydra = /^HYDRA.*\n\s*Version:\s*(\S+)/.exec(stdout);
  return hydra ? `MPICH ${hydra[1]}` : stdout.split('\n')[0].replace(/^\S+ \((.*?)\)/, '$1');
}
