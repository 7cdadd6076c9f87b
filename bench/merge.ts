// Times a command as a process of its own.
import { execa } from 'execa';
import { installed } from '../aggregator/base/installation.ts';
import type { Summary } from '../aggregator/model/summary.ts';

export interface MergeCost {
  seconds: number;
  megabytes: number;
  summary: Summary;
}

const tellPeak = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

export async function timeOf(run: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await run();
  return (performance.now() - start) / 1000;
}

/** It may open only 256 files at once. */
export async function timeCommand(args: string[]): Promise<Omit<MergeCost, 'summary'> & { stdout: string }> {
  const command = [process.execPath, '--import', tellPeak, installed('dist/command.js'), ...args];
  const env = { NODE_EXTRA_CA_CERTS: undefined };
  const { stdout, stderr, durationMs } = await execa('prlimit', ['--nofile=256', ...command], { env });
  return { seconds: durationMs / 1000, megabytes: Number(stderr.split('\n').at(-1)) / 1000, stdout };
}

/** Fails unless it matches everything and names just the `straggler`. */
export async function timeMerge(folder: string, straggler?: number): Promise<MergeCost> {
  const { stdout, ...cost } = await timeCommand(['report', folder, '--json']);
  const summary: Summary = JSON.parse(stdout);
  const named = summary.findings.flatMap(({ ranks }) => ranks).join();
  if (summary.messages.unmatched > 0 || (straggler !== undefined && named !== `${straggler}`)) {
    throw new Error(`the merge went wrong: ${summary.verdict}`);
  }
  return { ...cost, summary };
}
