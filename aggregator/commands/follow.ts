// `rocprof-hpc status --follow`: looks at a running job again and again, and prints what begins or ends.
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../base/errors.ts';
import { formatDuration } from '../base/units.ts';
import type { ProcessInfo } from '../model/process-info.ts';
import type { Judge, WatchedRun } from '../watch/run.ts';
import { Watch, type WatchOptions } from '../watch/watch.ts';
import { canRedraw } from '../write/terminal/progress.ts';
import { clip, harmless, tell } from '../write/terminal/text.ts';
import { readStates } from './merge.ts';

export interface FollowOptions extends Pick<WatchOptions, 'run' | 'launch' | 'inJob'> {
  /** In seconds. Once a hang has lasted so long, `endHung` is called with its ranks, or else the following ends. */
  mostHung?: number;
  endHung?(ranks: ProcessInfo[], print: (text: string) => void): Promise<void>;
  /** Asked while nothing is running: whether more of this process's job may follow. */
  goesOn?(info: ProcessInfo): Promise<boolean>;
  /** Takes each line in place of standard output. */
  write?(text: string): void;
}

const leastPauseMs = 1000;
/** A pause that ends so late was a suspension of the whole job. */
const leastSuspendedMs = 10_000;
const hangStatus = 4;

/** Gives the exit status, once the job has ended or has hung for too long. With `inJob` it goes on until it is ended. */
export async function follow(paths: () => string[], options: FollowOptions): Promise<number> {
  const { mostHung, inJob } = options;
  const mostHungNs = mostHung === undefined ? Number.POSITIVE_INFINITY : mostHung * 1e9;
  const [watch, screen] = [new Watch(paths, judge, { ...options, mostHungNs }), screenOf(options)];
  const ended = new Set<WatchedRun>();
  let wokenMs = Number.NEGATIVE_INFINITY;
  for (let looks = 0; ; looks++) {
    const startMs = Date.now();
    await watch.look(startMs, screen.print);
    const workMs = Date.now() - startMs;
    const { running, latest } = watch;
    for (const run of running) {
      if (Math.min(run.hungNs, 1e6 * (startMs - wokenMs)) < mostHungNs || ended.has(run)) continue;
      screen.print(`The hang has lasted ${formatDuration(run.hungNs)}.`);
      if (!options.endHung) return hangStatus;
      ended.add(run);
      await options.endHung(
        run.ranks.map(({ info }) => info),
        screen.print,
      );
    }
    if (inJob || watch.isBehind) screen.show('');
    else if (running.length > 0) screen.show(running[running.length - 1].describe());
    else if (!latest) looks === 0 && tell(`waiting for traces in ${paths().join(', ')}`);
    else if (await options.goesOn?.(latest.ranks[0].info)) screen.show("Waiting for the job's next step");
    else {
      screen.print(`The job has ended. Its last run took ${formatDuration(latest.wallNs)}.`);
      return ended.size > 0 ? hangStatus : 0;
    }
    // It rests for as long as it has worked, so it takes half a core at most.
    const pauseMs = Math.max(leastPauseMs, workMs);
    const dueMs = Date.now() + pauseMs;
    await sleep(pauseMs);
    if (Date.now() - dueMs > leastSuspendedMs) wokenMs = Date.now();
  }
}

export const judge: Judge = async (traces, live) => {
  try {
    return (await readStates([], { listed: { traces, attachments: [] }, live })).summary.findings;
  } catch (error) {
    // A file may be moved or replaced at any moment.
    if (error instanceof InputError || (error as NodeJS.ErrnoException).syscall) return undefined;
    throw error;
  }
};

/** Printed lines stay. On a terminal that the job does not write to, one more is kept up to date below them. */
function screenOf({ inJob, write }: FollowOptions): Record<'print' | 'show', (text: string) => void> {
  const isLive = !inJob && canRedraw(process.stdout);
  const [wipe, put] = [isLive ? '\r\x1b[K' : '', write ?? ((text: string) => process.stdout.write(text))];
  return {
    print: (text) => put(`${wipe}rocprof-hpc ${new Date().toTimeString().slice(0, 8)} ${harmless(text)}\n`),
    show: (text) => isLive && put(wipe + clip(text, (process.stdout.columns || 80) - 1)),
  };
}
