// `rocprof-hpc status --follow`: looks at a running job again and again, and prints what begins or ends.
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../base/errors.ts';
import { largest } from '../base/numbers.ts';
import { formatDuration } from '../base/units.ts';
import { counted } from '../base/words.ts';
import { ageOf, staleNs } from '../findings/freshness.ts';
import { News } from '../findings/news.ts';
import { type Pace, recentPace } from '../merge/recent.ts';
import { formatRankList } from '../model/rank-list.ts';
import type { Summary } from '../model/summary.ts';
import { canRedraw } from '../write/terminal/progress.ts';
import { clip, harmless, tell } from '../write/terminal/text.ts';
import { readStates } from './merge.ts';

export interface FollowOptions {
  run?: string;
  /** In seconds. */
  exitOnHang?: number;
}

const leastPauseMs = 2000;
const hangStatus = 4;

/** Gives the exit status, once the job has ended or has hung for too long. */
export async function follow(paths: string[], { run, exitOnHang }: FollowOptions): Promise<number> {
  const [news, screen] = [new News(), liveScreen(process.stdout)];
  for (let hasSpoken = false; ; hasSpoken = true) {
    const startMs = Date.now();
    const states = await readStates(paths, { run, live: true }).catch((error) => {
      // The job may not have begun, or its files are being delivered.
      if (!(error instanceof InputError)) throw error;
      if (!hasSpoken) tell(`waiting for traces in ${paths.join(', ')}`);
    });
    if (states) {
      const { summary, job, settings } = states;
      const running = job.processes.filter((one) => one.main && !one.info.ending && ageOf(one) < staleNs);
      const pace = running.length > 0 ? recentPace(job, settings, running[running.length >> 1]) : undefined;
      for (const line of [...news.since(summary, pace), ...news.onMemory(summary, settings, running)])
        screen.print(line);
      if (running.length === 0) {
        screen.print(`The job has ended, after ${formatDuration(summary.job.wall_ns)}.`);
        return 0;
      }
      const hungNs = largest(summary.findings.map(({ kind, cost_ns }) => (kind === 'hang' && cost_ns) || 0));
      if (exitOnHang !== undefined && hungNs > 0 && hungNs >= exitOnHang * 1e9) {
        screen.print(`The hang has lasted ${formatDuration(hungNs)}.`);
        return hangStatus;
      }
      screen.show(describe(summary, running.length, pace));
    }
    // It rests for as long as it has worked, so it takes half a core at most.
    await sleep(Math.max(leastPauseMs, Date.now() - startMs));
  }
}

function describe({ job, states }: Summary, running: number, pace: Pace | undefined): string {
  const places = states.slice(0, 3).map(({ ranks, state }) => `${formatRankList(ranks, 3)} ${state}`);
  const step = pace ? `, a step takes ${formatDuration(pace.stepNs)}` : '';
  return `${formatDuration(job.wall_ns)}: ${counted(running, 'rank')} running${step}; ${places.join('; ')}`;
}

/** Printed lines stay. On a terminal, one more is kept up to date below them. */
function liveScreen(stream: NodeJS.WriteStream): Record<'print' | 'show', (text: string) => void> {
  const isLive = canRedraw(stream);
  const wipe = isLive ? '\r\x1b[K' : '';
  return {
    print: (text) => stream.write(`${wipe}rocprof-hpc ${new Date().toTimeString().slice(0, 8)} ${harmless(text)}\n`),
    show: (text) => isLive && stream.write(wipe + clip(text, (stream.columns || 80) - 1)),
  };
}
