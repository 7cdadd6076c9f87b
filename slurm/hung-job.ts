// What the watch asks of Slurm: whether a job goes on, and to end a step that hangs.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ProcessInfo } from '../aggregator/commands/vocabulary.ts';
import { ask, plainly, runProgram } from './commands.ts';
import { type Fields, showJobOf } from './records.ts';

/** As Slurm's own `KillWait`. */
const graceSeconds = 30;
const askEveryMs = 15_000;

/** Its components, or none. Ids repeat, so it must be the very job that the process ran in. */
async function jobUnderWay(info: ProcessInfo): Promise<Fields[]> {
  const components = info.slurm?.SLURM_JOB_ID ? await showJobOf(info) : [];
  return /^(RUNNING|SUSPENDED)/.test(components[0]?.JobState ?? '') ? components : [];
}

/** Gives a function that tells whether a process's job may start more steps. A job does not wait for itself. */
export function askingWhetherJobGoesOn(): (info: ProcessInfo) => Promise<boolean> {
  let confirmedMs = Number.NEGATIVE_INFINITY;
  return async (info) => {
    if (info.slurm?.SLURM_JOB_ID === process.env.SLURM_JOB_ID) return false;
    if (Date.now() - confirmedMs < askEveryMs) return true;
    if ((await jobUnderWay(info)).length === 0) return false;
    confirmedMs = Date.now();
    return true;
  };
}

/**
 * Only the ranks' step is ended, so that the job's script can go on to write the report. With `onlyJob`, other jobs
 * that write to the same folder are left alone.
 */
export async function endHungStep(
  ranks: ProcessInfo[],
  print: (text: string) => void,
  onlyJob?: string,
): Promise<void> {
  const components = await jobUnderWay(ranks[0]);
  if (components.length === 0) return print('Slurm does not show these ranks as a running job, so nothing is ended.');
  const job = ranks[0].slurm?.SLURM_JOB_ID as string;
  if (onlyJob && !components.some(({ JobId }) => JobId === onlyJob))
    return print(`These ranks are of another job, ${job}, so nothing is ended.`);
  const ids = new Set(ranks.map(({ slurm }) => slurm?.SLURM_STEP_ID ?? ''));
  const steps = [...ids].filter((id) => /^\d+$/.test(id)).map((id) => `${job}.${id}`);
  const cancel = async (...args: string[]): Promise<void> => {
    const { exitCode, complaint } = await runProgram('scancel', args, plainly());
    if (exitCode !== 0) print(`It could not be ended: ${complaint}`);
  };
  if (steps.length === 0) {
    print(`Its ranks are in no job step, so job ${job} is cancelled, as asked.`);
    // One task of an array has the id of the whole array.
    const [{ ArrayJobId, ArrayTaskId }] = components;
    return cancel(ArrayJobId ? `${ArrayJobId}_${ArrayTaskId}` : job);
  }
  print(`Ending step ${steps.join(', ')}, as asked.`);
  // After SIGTERM the ranks finish their traces.
  await cancel('--signal=TERM', ...steps);
  for (let waited = 0; waited < graceSeconds; waited += 2) {
    await sleep(2000);
    const listed = (await ask('squeue', '--noheader', '--steps', `--jobs=${job}`, '--format=%i')).split('\n');
    if (listed.length > 0 && listed[0] !== '' && !listed.some((id) => ids.has(id.replace(/^.*\.|\+.*/g, '')))) return;
  }
  await runProgram('scancel', ['--quiet', ...steps], plainly());
}
