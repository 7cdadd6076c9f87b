// Runs the pass over the ranks' streams, which gives the replay's moments within each rank, and the use of its GPUs.
import { median } from '../base/numbers.ts';
import type { GpuUse } from '../model/gpu-use.ts';
import {
  type Cells,
  judgedCells,
  lengthOver,
  type Span,
  spanOver,
  type WorkRow,
  type WorkTable,
} from '../model/work-table.ts';
import { stepTimesIn } from '../steps/pace.ts';
import { isOutOfRoom } from '../store/scratch.ts';
import { addSpill, emptySpill, type Spill } from '../store/spill.ts';
import type { Linking } from './passes/link-streams.ts';
import { scanTasks } from './plan.ts';
import type { PassResults } from './run-passes.ts';
import type { RunPass } from './tasks.ts';

export interface Streams {
  moments: Spill;
  /** By rank, of those that ran a kernel. */
  use: Map<number, GpuUse>;
}

type Known = Pick<PassResults, 'plan' | 'clocks' | 'ranks' | 'work' | 'thinning'>;

/** The first steps load and compile kernels. */
const [mostWarmUpCells, leastWarmUpFactor] = [3, 3];

/** With the use of the GPUs `known` from an earlier run, their idle time is cut into pieces that a change can shorten. */
export async function streamsOf(
  { plan, clocks, ranks, work, thinning }: Known,
  run: RunPass,
  known?: Streams['use'],
): Promise<Streams> {
  const streams: Streams = { moments: emptySpill(), use: new Map() };
  if (plan.tracksPerRank === 1) return streams;
  const spanOf = measuredSpans(work);
  const linkings = new Map<number, Linking>();
  for (const [at, { rank, workStartNs }] of ranks.entries()) {
    const [span, keptGapNs] = [spanOf(work.rows[at]), known?.get(rank)?.usualGapNs];
    linkings.set(rank, { startNs: Math.round(workStartNs), span, keptGapNs });
  }
  const input = { clocks, linkings, thinning, file: known ? 'marked' : 'plain' };
  await run('streams', scanTasks(plan), input, ({ moments, use }) => {
    addSpill(streams.moments, moments);
    for (const [rank, one] of use) streams.use.set(rank, one);
  });
  return streams;
}

/** A full disk costs only the replay and the reasons for idle time. */
export const streamsIfRoom = (known: Known, run: RunPass): Promise<Streams | undefined> =>
  streamsOf(known, run).catch((error) => {
    if (isOutOfRoom(error)) return undefined;
    throw error;
  });

/** What the use of each rank's GPUs is measured over, as `IdleSweep` takes it. */
export function measuredSpans(work: WorkTable): (row: WorkRow) => Span {
  const cells = warmCells(work);
  return (row) => ({ ...spanOver(row, cells), ...(!work.steps && !work.isPart && { startNs: Infinity }) });
}

export function warmCells(work: WorkTable): Cells {
  const { from, to } = judgedCells(work);
  if (!work.steps || work.isPart) return { from, to };
  const stepsIn = (cell: number): number => work.stepsBefore[cell + 1] - work.stepsBefore[cell];
  const longNs = leastWarmUpFactor * median(stepTimesIn(work, work.steps));
  let first = from;
  for (let cell = from; cell < Math.min(from + mostWarmUpCells, (from + to) / 2 - 1); cell++) {
    if (lengthOver(work, { from: cell, to: cell + 1 }) > longNs * stepsIn(cell)) first = cell + 1;
  }
  return { from: first, to };
}
