// Runs Slurm's own commands, whatever the user's variables say of their shape and their output.
import type { Options } from 'execa';

export interface Outcome {
  /** Undefined if it could not be run, or was ended. */
  exitCode?: number;
  stdout: string;
  /** Its last words, or why it did not run. */
  complaint: string;
}

const ofSlurm = /^(SLURMD?|SRUN|SBATCH|SINFO|SQUEUE|SACCT|SCONTROL)_|^LD_PRELOAD$/;
const findsController = /^SLURM_(CONF|CONF_SERVER|JWT|SACK_\w+)$/;
const admitsJob = /^SLURM_(ACCOUNT|CONSTRAINT|PARTITION|QOS|RESERVATION|WCKEY)$/;

export async function runProgram(program: string, args: string[], options: Options = {}): Promise<Outcome> {
  const { execa } = await import('execa');
  const stdin = options.input === undefined ? 'ignore' : 'pipe';
  const result = await execa(program, args, { reject: false, stdin, ...options });
  const lastLine = String(result.stderr ?? '')
    .trim()
    .split('\n')
    .at(-1);
  const silence = result.timedOut ? `${program} did not answer` : `${program} failed`;
  const complaint = result.code === 'ENOENT' ? `${program} is not on PATH` : lastLine || silence;
  return { exitCode: result.exitCode, stdout: String(result.stdout ?? ''), complaint };
}

export const insideJob = (): boolean => Boolean(process.env.SLURM_JOB_ID);

/** Options under which a command inherits none of Slurm's variables but the way to the controller, and `kept`. */
export function plainly(more: NodeJS.ProcessEnv = {}, kept?: RegExp): Options {
  const isKept = (name: string): boolean =>
    !ofSlurm.test(name) ||
    findsController.test(name) ||
    kept?.test(name) ||
    (name === 'SLURM_CLUSTERS' && !insideJob());
  const inherited = Object.entries(process.env).filter(([name]) => isKept(name));
  return { env: { ...Object.fromEntries(inherited), ...more }, extendEnv: false };
}

/** Gives the answer, with dates in Unix time. It is empty if there is none in time. */
export type Ask = (program: string, ...args: string[]) => Promise<string>;

export function askWithin(timeout: number): Ask {
  return async (program, ...args) => {
    const options: Options = { ...plainly({ SLURM_TIME_FORMAT: '%s' }), timeout, killSignal: 'SIGKILL' };
    const { exitCode, stdout } = await runProgram(program, args, options);
    return exitCode === 0 ? stdout : '';
  };
}

export const ask = askWithin(30_000);

const ownStep = [
  '--job-name=rocprof-hpc',
  '--mpi=none',
  '--export=ALL',
  '--kill-on-bad-exit=0',
  '--wait=0',
  '--cpu-bind=none',
];

/** A step of ours in a running job, beside whatever else runs in it. */
export function runStep(job: string, args: string[], options: Options = {}): Promise<Outcome> {
  return runProgram('srun', [...ownStep, '--overlap', ...args], { ...options, ...plainly({ SLURM_JOB_ID: job }) });
}

/** A job of ours, which waits in the queue. */
export function runJob(args: string[]): Promise<Outcome> {
  return runProgram('srun', [...ownStep, ...args], plainly({}, admitsJob));
}
