// A part of the run, in words and as a finding's window.
import { median } from '../base/numbers.ts';
import { formatCount, formatDuration } from '../base/units.ts';
import type { Finding } from '../model/summary.ts';
import { type Cells, type Span, stepsIn, type WorkTable } from '../model/work-table.ts';
import { stepTimesIn } from '../steps/pace.ts';

export const windowOf = ({ startNs, endNs }: Span): Finding['window'] => ({
  start_ns: Math.round(startNs),
  end_ns: Math.round(endNs),
});

/** Since the job's start, as `13:02` or `1:13:02` once that is a minute. */
export function moment(ns: number): string {
  if (ns < 60e9) return formatDuration(ns);
  const seconds = Math.round(ns / 1e9);
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60].slice(seconds < 3600 ? 1 : 0);
  return parts.map((part, at) => String(part).padStart(at > 0 ? 2 : 1, '0')).join(':');
}

/** `From step 4,100 (13:02) on` */
export function whenIn(work: WorkTable, cells: Cells): string {
  const { steps, stepsBefore, edgesNs } = work;
  const [from, to] = [moment(edgesNs[cells.from]), moment(edgesNs[cells.to])];
  if (!steps || stepsIn(work, cells) === 0) return `From ${from} to ${to}`;
  const first = `step ${formatCount(stepsBefore[cells.from] + 1)} (${from})`;
  return cells.to === steps.to
    ? `From ${first} ${work.isPart ? 'to the end of that part' : 'on'}`
    : `From ${first} to step ${formatCount(stepsBefore[cells.to])} (${to})`;
}

/** `in step 6`, `in start-up` or the like; empty for a job without steps. */
export function phaseOf(work: WorkTable, cells: Cells): string {
  if (!work.steps) return '';
  if (stepsIn(work, cells) === 0) return cells.from < work.steps.from ? 'in start-up' : 'after the last step';
  const [first, last] = [work.stepsBefore[cells.from] + 1, work.stepsBefore[cells.to]].map(formatCount);
  return first === last ? `in step ${first}` : `in steps ${first} to ${last}`;
}

/** The median step in these cells over that of the steps outside all the `slow` ones, less 1. */
export function slowerBy(work: WorkTable, cells: Cells, slow: Cells[]): number {
  const { steps } = work;
  if (!steps || stepsIn(work, cells) === 0) return 0;
  const isPlain = (_: number, at: number): boolean =>
    slow.every(({ from, to }) => steps.from + at < from || steps.from + at >= to);
  return median(stepTimesIn(work, cells)) / median(stepTimesIn(work, steps).filter(isPlain)) - 1;
}
