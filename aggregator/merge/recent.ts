// The steps of one rank's last minutes, at a cost that does not grow with the job's length.
import type { Job } from '../model/job.ts';
import { type Span, spanOver, stepsIn } from '../model/work-table.ts';
import { workTableOf } from '../steps/work-table.ts';
import { scanRanks } from './passes/scan.ts';
import { planMerge } from './plan.ts';

const longestNs = 600e9;
const mostRows = 500_000;
const mostCells = 512;

/** Of the job's first process, in that one's own time. */
export function recentSteps(job: Job): (Span & { count: number }) | undefined {
  const [main] = job.processes;
  const fromNs = main.endNs - Math.min(longestNs, (job.endNs * mostRows) / main.rows);
  const wanted = (_: number, lastNs: number): boolean => lastNs >= fromNs;
  const grain = { mostCells, gridNs: Math.ceil(job.endNs / 2) };
  const plan = { ...planMerge(job, main.info.configuration ?? {}), grain };
  const work = workTableOf(scanRanks(plan, [[main]], { partOf: () => ({ wanted }) }).ranks, grain);
  if (!work.steps) return undefined;
  const { startNs, endNs } = spanOver(work, work.steps);
  return { startNs: startNs - main.shiftNs, endNs: endNs - main.shiftNs, count: stepsIn(work, work.steps) };
}
