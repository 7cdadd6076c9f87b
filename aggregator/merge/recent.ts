// What a rank did in the last minutes, at a cost that does not grow with the job's length.
import { Gauges } from '../model/gauge-series.ts';
import type { Job, TracedProcess } from '../model/job.ts';
import type { Settings } from '../model/merge.ts';
import { type MemoryTrend, memoryTrendOf } from '../profile/memory-trend.ts';
import { readEvents } from '../read/events.ts';
import { paceOf } from '../steps/pace.ts';
import { workTableOf } from '../steps/work-table.ts';
import { scanRanks } from './passes/scan.ts';
import { planMerge } from './plan.ts';

const longestNs = 600e9;
const mostRows = 2e6;
const mostCells = 512;

export interface Pace {
  stepNs: number;
  /** Its last change, if that lies in what was read. */
  change?: { atNs: number; beforeNs: number; lastedNs: number };
}

const since =
  (ns: number) =>
  (_: number, lastNs: number): boolean =>
    lastNs >= ns;

/** Ranks keep step, so one of them tells the job's. */
export function recentPace(job: Job, settings: Settings, main: TracedProcess): Pace | undefined {
  const processes = [{ ...main, index: 0 }];
  const wanted = since(main.endNs - Math.min(longestNs, (job.endNs * mostRows) / main.rows));
  const grain = { mostCells, gridNs: Math.ceil(job.endNs / 2) };
  const plan = { ...planMerge({ ...job, processes }, settings), grain };
  const work = workTableOf(scanRanks(plan, [processes], { partOf: () => ({ wanted }) }).ranks, grain);
  const [last, before] = paceOf(work).reverse();
  if (!last) return undefined;
  const [atNs, endNs] = [work.edgesNs[last.from], work.edgesNs[last.to]];
  return { stepNs: last.stepNs, change: before && { atNs, beforeNs: before.stepNs, lastedNs: endNs - atNs } };
}

export function recentMemory(settings: Settings, main: TracedProcess): MemoryTrend | null {
  const [gauges, span] = [new Gauges(mostCells), { startNs: main.endNs - longestNs, endNs: main.endNs }];
  const reading = { settings, wanted: since(span.startNs), need: { tables: ['sample'] as const } };
  for (const { sample } of readEvents(main, reading)) gauges.add(sample);
  return memoryTrendOf(gauges, span);
}
