// All that knows Slurm.
import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { type ReportOptions, report } from '../aggregator/commands/report.ts';
import { InputError, installed } from '../aggregator/commands/vocabulary.ts';
import { insideJob, runProgram } from './commands.ts';
import { allocationFor, slurmRunner } from './distributed.ts';
import { askSlurm } from './job-view.ts';

export interface SlurmOptions {
  /** Merge as Slurm tasks: so many at once, or as many as the allocation holds. */
  distributed?: true | number;
  /** Ask Slurm about the job, even from outside one. */
  ask?: boolean;
}

const ownJobTasks = 16;

/** `report`, with Slurm's view of the job where it may be asked for. */
export async function reportWithSlurm(
  paths: string[],
  options: ReportOptions,
  { distributed, ask }: SlurmOptions,
): Promise<void> {
  const keptIn = isFolder(paths[0]) && !options.json ? paths[0] : undefined;
  await distribute(paths[0], distributed, (where) =>
    report(paths, {
      ...options,
      ...((ask || insideJob()) && { askSlurm: (job, stored) => askSlurm(job, stored, keptIn) }),
      ...where,
    }),
  );
}

/** Runs a command that merges `path`, with the options that make Slurm run its tasks if that is asked for. */
export async function distribute(
  path: string,
  distributed: SlurmOptions['distributed'],
  merge: (where: Pick<ReportOptions, 'runner' | 'scratchParent'>) => Promise<unknown>,
): Promise<void> {
  const width = distributed === true ? undefined : distributed;
  if (distributed && !insideJob()) return repeatInAllocation(width ?? ownJobTasks);
  // The nodes can read the traces, so they can read what lies beside them.
  await merge(distributed ? { runner: slurmRunner(width), scratchParent: isFolder(path) ? path : dirname(path) } : {});
}

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

/** Runs this very command again under salloc, so that the passes wait in the queue only once. */
async function repeatInAllocation(tasks: number): Promise<void> {
  const command = [installed('bin/rocprof-hpc'), ...process.argv.slice(2)];
  const args = ['--job-name=rocprof-hpc-merge', ...(await allocationFor(tasks)), ...command];
  const { exitCode, complaint } = await runProgram('salloc', args, { stdout: 'inherit', stderr: 'inherit' });
  if (exitCode === undefined) throw new InputError(`${complaint}; merge without --distributed`);
  process.exitCode = exitCode;
}
