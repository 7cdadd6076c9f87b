// A master gives each task to whoever is free, so mending a worker changes who does which. The replay keeps all partners,
// and cannot. So the tasks are dealt anew here, and every worker's work is scaled by what that gains.
import { Api } from '../../tables/records.ts';
import { sum } from '../base/numbers.ts';
import type { Merge } from '../model/merge.ts';
import type { Change } from '../model/scenario.ts';
import { totalLengthOf, windowsIn } from '../model/spans.ts';
import type { Thinning } from '../model/thinning.ts';
import { judgedCells, type Span, spanOver, type WorkTable } from '../model/work-table.ts';

interface Task extends Span {
  rank: number;
  /** When its worker ended the one before. */
  freeNs: number;
  /** With the slow workers mended. */
  mendedNs: number;
}

/** Of a longer job, only the first part is read. */
const mostRows = 1_000_000;
/** A shorter time between two calls belongs to getting the next task. */
const leastOfUsual = 0.02;

const longestFirst = (a: Span, b: Span): number => b.endNs - b.startNs - (a.endNs - a.startNs);

export function redealt(
  { ranks, peers, cells }: Extract<Change, { kind: 'redeal' }>,
  work: WorkTable,
  { job, events }: Pick<Merge, 'job' | 'events'>,
  thinning?: Thinning,
): Change {
  const [slow, workers] = [new Set(ranks), new Set([...ranks, ...peers])];
  const processes = job.processes.filter(({ main, rank }) => main && workers.has(rank));
  const span = spanOver(work, cells ?? judgedCells(work));
  // Tasks can be dealt anew only where none is missing.
  const { startNs, endNs } = windowsIn(thinning?.windows ?? [], span).sort(longestFirst)[0] ?? span;
  const share = Math.min(1, mostRows / sum(processes.map(({ rows }) => rows)));
  const window = { startNs, endNs: startNs + share * (endNs - startNs) };
  const pieces: Task[] = [];
  for (const process of processes) {
    let leftNs = Number.NEGATIVE_INFINITY;
    for (const { call } of events(process, window)) {
      for (let row = 0; row < call.length; row++) {
        if (call.api[row] !== Api.mpi) continue;
        const [fromNs, toNs] = [leftNs, call.start[row]];
        leftNs = Math.max(leftNs, call.end[row]);
        if (fromNs < startNs || fromNs >= window.endNs || toNs <= fromNs) continue;
        pieces.push({ rank: process.rank, startNs: fromNs, endNs: toNs, freeNs: startNs, mendedNs: toNs - fromNs });
      }
    }
  }
  const usual = pieces.filter(({ rank }) => !slow.has(rank)).map(({ mendedNs }) => mendedNs);
  const leastNs = (leastOfUsual * sum(usual.map((ns) => ns * ns))) / sum(usual);
  const tasks = pieces.filter(({ mendedNs }) => mendedNs >= leastNs);
  for (const [at, task] of tasks.entries()) if (tasks[at - 1]?.rank === task.rank) task.freeNs = tasks[at - 1].endNs;
  mend(tasks, slow);

  const rounds = roundsOf(tasks.sort((a, b) => a.startNs - b.startNs));
  const realNs = totalLengthOf(rounds);
  const factor = sum(rounds.map((round) => lengthOf(round, workers.size))) / realNs || 1;
  return { kind: 'scale', ranks: [...workers], factor, cells: cells ?? judgedCells(work) };
}

/** A slow worker's longest tasks become as long as the others' longest, and so on down. */
function mend(tasks: Task[], slow: Set<number>): void {
  const byLength = tasks.toSorted((a, b) => a.mendedNs - b.mendedNs);
  const usualNs = byLength.filter(({ rank }) => !slow.has(rank)).map(({ mendedNs }) => mendedNs);
  for (const rank of slow) {
    const own = byLength.filter((task) => task.rank === rank);
    for (const [at, task] of own.entries()) {
      task.mendedNs = usualNs[Math.floor(((at + 0.5) * usualNs.length) / own.length)];
    }
  }
}

type Round = Span & { tasks: Task[] };

/** Where no worker has a task, the master has waited for all of them. */
function roundsOf(tasks: Task[]): Round[] {
  const rounds: Round[] = [];
  for (const task of tasks) {
    if (!(task.startNs < (rounds.at(-1)?.endNs ?? Number.NaN))) rounds.push({ ...task, tasks: [] });
    const round = rounds[rounds.length - 1];
    round.tasks.push(task);
    round.endNs = Math.max(round.endNs, task.endNs);
  }
  return rounds;
}

/** Each task goes to the worker that is free first, and is as long in coming as it was. */
function lengthOf({ startNs, tasks }: Round, workers: number): number {
  // A heap, with the first that is free on top.
  const freesNs = new Float64Array(Math.min(workers, tasks.length));
  let lengthNs = 0;
  for (const task of tasks) {
    const endNs = freesNs[0] + task.startNs - Math.max(startNs, task.freeNs) + task.mendedNs;
    lengthNs = Math.max(lengthNs, endNs);
    let at = 0;
    for (let child = 1; child < freesNs.length; at = child, child = 2 * at + 1) {
      if (freesNs[child + 1] < freesNs[child]) child++;
      if (freesNs[child] >= endNs) break;
      freesNs[at] = freesNs[child];
    }
    freesNs[at] = endNs;
  }
  return lengthNs;
}
