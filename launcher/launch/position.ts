// Where rocprof-hpc stands: in a rank, around a launcher, or between two launchers.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { installed } from '../../aggregator/commands/vocabulary.ts';
import { launchers } from '../../tables/launchers.ts';

export function isLauncher([program, ...args]: string[]): boolean {
  const pattern = readFileSync(installed('launcher/shell/launchers.pattern'), 'utf8').replace(/\n$/, '');
  return new RegExp(pattern).test(`${basename(program)} ${args.slice(0, 2).join(' ')} `);
}

/**
 * The shell of `srun --pty` is a task too, but the only one that runs what the user types. The tasks of the steps that
 * it starts inherit its variable, but not its terminal.
 */
export function isOneOfSeveralTasks(environment: NodeJS.ProcessEnv): boolean {
  const isUsersShell = environment.SLURM_PTY_PORT && hasTerminal();
  const counted = present(environment).filter(({ name }) => name !== 'slurm' || !isUsersShell);
  return counted.some(
    ({ name, size }) => name !== 'environment' && Number(size.map((key) => environment[key]).find(Boolean)) > 1,
  );
}

/** Whether to leave notices to another rank. Which rank this is, only the recorder decides. */
export function isLaterTask(environment: NodeJS.ProcessEnv): boolean {
  return present(environment).some(({ rank }) => Number(environment[rank]) > 0);
}

/** A second MPI_Init in one task hangs under PMI 1 and 2, and fails under every PMIx server but Open MPI 5's. */
export function startsMpiOnlyOnce({ PMI_FD, PMIX_NAMESPACE }: NodeJS.ProcessEnv): boolean {
  return Boolean(PMI_FD || (PMIX_NAMESPACE && !PMIX_NAMESPACE.startsWith('prte')));
}

function hasTerminal(): boolean {
  const [, , , , terminal] = readFileSync('/proc/self/stat', 'utf8')
    .replace(/^.*\) /s, '')
    .split(' ');
  return terminal !== '0';
}

function present(environment: NodeJS.ProcessEnv): typeof launchers {
  return launchers.filter(({ rank, marker }) => environment[rank] && (!marker || environment[marker]));
}
