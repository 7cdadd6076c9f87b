// The timeline's tree, node > rank > thread or stream, and the stretches of time in which each rank is shown.
import type { Job } from '../../model/job.ts';
import type { PerfettoFile } from './perfetto.ts';
import type { Plan, Window } from './plan.ts';

const orderInRank = { mainThread: 0, waiting: 1, mainStack: 2, thread: 3, gpu: 4, stack: 5, counter: 6 } as const;

/** One of a rank's windows. An event that touches several belongs to the first. */
export class Span {
  constructor(
    readonly window: Window,
    private readonly earlierEndNs: number,
  ) {}

  holds(startNs: number, endNs: number): boolean {
    return startNs <= this.window.endNs && endNs >= this.window.startNs && startNs > this.earlierEndNs;
  }
}

export class RankTracks {
  constructor(
    private readonly file: PerfettoFile,
    private readonly parent: number,
    readonly spans: Span[],
  ) {}

  add(name: string, kind: keyof typeof orderInRank): number {
    return this.file.track(name, this.parent, orderInRank[kind], kind === 'counter');
  }
}

export function spansOf(windows: Window[]): Span[] {
  return windows.map((window, index) => new Span(window, windows[index - 1]?.endNs ?? Number.NEGATIVE_INFINITY));
}

/** By rank, for those in the plan. */
export function declareRanks(file: PerfettoFile, job: Job, plan: Plan, selected: Window): (RankTracks | undefined)[] {
  const [whole, moments] = [spansOf([selected]), spansOf(plan.moments)];
  const spans = new Map([
    ...plan.whole.map((rank) => [rank, whole] as const),
    ...plan.glimpsed.map((rank) => [rank, moments] as const),
  ]);
  const nodes: number[] = [];
  const ranks = new Array<RankTracks | undefined>(job.size).fill(undefined);
  for (const { rank, node } of job.processes) {
    const shown = spans.get(rank);
    if (!shown || ranks[rank]) continue;
    nodes[node] ??= file.track(job.nodes[node].host, 0, node + 1);
    ranks[rank] = new RankTracks(file, file.track(`rank ${rank}`, nodes[node], rank), shown);
  }
  return ranks;
}
