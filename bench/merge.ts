// Times a command as a process of its own.
import { join } from 'node:path';
import { execa } from 'execa';
import { installed } from '../aggregator/base/installation.ts';
import { sum } from '../aggregator/base/numbers.ts';
import type { Summary } from '../aggregator/model/summary.ts';
import { type Bench, bytesIn, over, type Row, withProgram } from './bench.ts';

export interface Cost {
  seconds: number;
  cpuSeconds: number;
  megabytes: number;
}

/** In CPU time of the one thread that runs them all. */
export interface TaskTimes {
  passes: { pass: string; beforeSeconds: number; taskSeconds: number[] }[];
  afterSeconds: number;
  scratchBytes: number;
}

const tellUsage = 'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))';
const env = { NODE_EXTRA_CA_CERTS: undefined };

export async function timeOf(run: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await run();
  return (performance.now() - start) / 1000;
}

/** It may open only 256 files at once. */
export async function timeCommand(
  args: string[],
  checkout = installed(),
  more = {},
): Promise<Cost & { stdout: string }> {
  const command = ['--nofile=256', process.execPath, '--import', tellUsage, join(checkout, 'dist/command.js'), ...args];
  const { stdout, stderr, durationMs } = await execa('prlimit', command, { env: { ...env, ...more }, maxBuffer: 1e9 });
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.slice(stderr.lastIndexOf('\n') + 1));
  return {
    seconds: durationMs / 1000,
    cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
    megabytes: maxRSS / 1000,
    stdout,
  };
}

/** Fails unless it matches everything and names just the `straggler`. */
export async function timeMerge(
  folder: string,
  straggler?: number,
  checkout?: string,
): Promise<Cost & { summary: Summary }> {
  const { stdout, ...cost } = await timeCommand(['report', folder, '--json'], checkout);
  const summary: Summary = JSON.parse(stdout);
  const named = summary.findings.flatMap(({ ranks }) => ranks).join();
  if (summary.messages.unmatched > 0 || (straggler !== undefined && named !== `${straggler}`)) {
    throw new Error(`the merge went wrong: ${summary.verdict}`);
  }
  return { ...cost, summary };
}

/** It has no folder for scratch files. */
export const timeStatus = (folder: string): ReturnType<typeof timeCommand> =>
  timeCommand(['status', folder], undefined, { TMPDIR: join(folder, 'absent') });

/** Our merges of the folder, and with `--base` rows for their ratios to that one's. */
export async function besideBase(
  bench: Bench,
  folder: string,
  { straggler, mostTime, mostMemory }: { straggler?: number; mostTime: number; mostMemory?: number },
): Promise<{ ours: Cost[]; rows: Row[] }> {
  const variants: Record<string, () => Promise<Cost>> = { ours: () => timeMerge(folder, straggler) };
  if (bench.base) variants.base = () => timeMerge(folder, straggler, bench.base);
  const { ours, base } = await bench.interleave(variants, Math.min(3, bench.rounds));
  const rowsOf = (what: string, unit: string, figure: keyof Cost, atMost?: number): Row[] => [
    { what, unit, ours: ours.map((cost) => cost[figure]), baselines: { '5f385ca': base.map((cost) => cost[figure]) } },
    {
      what: `${what} over 5f385ca's`,
      unit: 'times',
      ours: over(ours, base, (cost) => cost[figure]),
      target: atMost === undefined ? undefined : { atMost },
    },
  ];
  if (!base) return { ours, rows: [] };
  const time = [...rowsOf('its time', 's', 'seconds', mostTime), ...rowsOf('its CPU time', 's', 'cpuSeconds')];
  return { ours, rows: [...time, ...rowsOf('its memory', 'MB', 'megabytes', mostMemory)] };
}

export const timeTasks = (folder: string): Promise<TaskTimes> =>
  withProgram('time-tasks', async (program) =>
    JSON.parse((await execa(process.execPath, [program, folder], { env })).stdout),
  );

export function scratchRow({ scratchBytes }: TaskTimes, folder: string): Row {
  const ours = [scratchBytes / bytesIn(folder)];
  return { what: 'its scratch files at their largest, over the traces', unit: 'times', ours, target: { atMost: 4 } };
}

/** All that is no task counts as unshared, from Node's start on, and so does a pass of one task. */
export function taskRows({ passes, afterSeconds }: TaskTimes, atMost?: number): Row[] {
  const betweenSeconds = sum(passes.map(({ beforeSeconds }) => beforeSeconds)) + afterSeconds;
  const inTasks = (some: TaskTimes['passes']): number => sum(some.flatMap(({ taskSeconds }) => taskSeconds));
  const unsharedSeconds = betweenSeconds + inTasks(passes.filter(({ taskSeconds }) => taskSeconds.length === 1));
  return [
    ...passes.map(({ pass, beforeSeconds, taskSeconds }) => ({
      what: `the ${taskSeconds.length} tasks of its pass "${pass}"`,
      unit: 's',
      ours: [sum(taskSeconds)],
      baselines: { each: taskSeconds, 'unshared before them': [beforeSeconds] },
    })),
    {
      what: `the part that more cores cannot share, ${unsharedSeconds.toPrecision(3)} s`,
      unit: '%',
      ours: [(100 * unsharedSeconds) / (betweenSeconds + inTasks(passes))],
      target: atMost === undefined ? undefined : { atMost },
    },
  ];
}
