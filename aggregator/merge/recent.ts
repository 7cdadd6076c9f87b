// What some ranks did in the last minutes, at a cost that does not grow with the job's length.
import { sum } from '../base/numbers.ts';
import type { Job, TracedProcess } from '../model/job.ts';
import type { Settings } from '../model/merge.ts';
import { paceOf } from '../steps/pace.ts';
import { workTableOf } from '../steps/work-table.ts';
import { type ScannedRank, scanRanks } from './passes/scan.ts';
import { type Plan, planMerge } from './plan.ts';

const longestNs = 600e9;
const mostRows = 2e6;
const mostCells = 512;

export interface Pace {
  stepNs: number;
  /** Its last change, if that lies in what was read. */
  change?: { atNs: number; beforeNs: number; lastedNs: number };
}

export function scanRecent(job: Job, settings: Settings, mains: TracedProcess[]): { plan: Plan; ranks: ScannedRank[] } {
  const processes = mains.map((one, index) => ({ ...one, index }));
  const lengthNs = Math.min(longestNs, (job.endNs * mostRows) / sum(mains.map(({ rows }) => rows)));
  const plan = {
    ...planMerge({ ...job, processes }, settings),
    grain: { mostCells, gridNs: Math.ceil(job.endNs / 2) },
  };
  const partOf = ({ endNs }: TracedProcess) => ({ wanted: (_: number, lastNs: number) => lastNs >= endNs - lengthNs });
  const each = processes.map((one) => [one]);
  return { plan, ranks: scanRanks(plan, each, { partOf }).ranks };
}

/** Ranks keep step, so one of them tells the job's. */
export function recentPace(job: Job, settings: Settings, main: TracedProcess): Pace | undefined {
  const { plan, ranks } = scanRecent(job, settings, [main]);
  const work = workTableOf(ranks, plan.grain);
  const [last, before] = paceOf(work).reverse();
  if (!last) return undefined;
  const [atNs, endNs] = [work.edgesNs[last.from], work.edgesNs[last.to]];
  return { stepNs: last.stepNs, change: before && { atNs, beforeNs: before.stepNs, lastedNs: endNs - atNs } };
}
