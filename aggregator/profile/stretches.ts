// A rank's use of time from its `stretch` rows, which go on where its events were thinned out.
import { largest, sum } from '../base/numbers.ts';
import type { Columns } from '../model/batch.ts';
import { lengthOf, totalLengthOf, windowsIn } from '../model/spans.ts';
import { withoutSlivers } from '../model/thinning.ts';
import type { Span } from '../model/work-table.ts';
import { Spread } from './spread.ts';

const amounts = [
  'paused',
  'inCalls',
  'betweenPolls',
  'calls',
  'operations',
  'kernels',
  'gpuCompute',
  'gpuCommunication',
] as const;
type Stretch = Span & Record<(typeof amounts)[number], number>;

/** What the rank's single events say, and sums cannot. */
export interface Shares {
  /** Of its time in calls: what counts as communication. */
  inCalls: number;
  /** Of its time between polls: what is waiting. */
  betweenPolls: number;
  /** The time that they cover together, over their sum. */
  communication: number;
  compute: number;
  /** Of the time in which kernels compute: what has communication beside it, and how long copies run with nothing beside them. */
  overlapped: number;
  copies: number;
}

export class Stretches {
  /** By process, the main one first. */
  private readonly all: Stretch[][] = [];
  /** The longest time over which something is only an average. */
  resolutionNs = 0;

  /** Before `fromNs` the rank's single events tell more. */
  constructor(private readonly fromNs: number) {}

  /** Later rows are the next process's. */
  begin(): void {
    this.all.push([]);
  }

  add(rows: Columns<'stretch'>): void {
    for (let row = 0; row < rows.length; row++) {
      const stretch = { startNs: rows.start[row], endNs: rows.end[row] } as Stretch;
      for (const amount of amounts) stretch[amount] = rows[amount][row];
      if (stretch.endNs <= stretch.startNs) continue;
      this.all[this.all.length - 1].push(stretch);
      this.resolutionNs = Math.max(this.resolutionNs, stretch.endNs - Math.max(this.fromNs, stretch.startNs));
    }
  }

  get isEmpty(): boolean {
    return !this.all[0]?.length;
  }

  totalOf(amount: (typeof amounts)[number]): number {
    return sum(this.all.flat().map((stretch) => stretch[amount]));
  }

  /** Of the main process, before each of these times. */
  until(amount: (typeof amounts)[number], timesNs: ArrayLike<number>): Float64Array {
    const spread = new Spread();
    for (const stretch of this.all[0]) spread.add(stretch.startNs, stretch.endNs, stretch[amount]);
    return spread.until(timesNs);
  }

  inCallsOver({ startNs, endNs }: Span): number {
    const [beforeNs, untilNs] = this.until('inCalls', [startNs, endNs]);
    return untilNs - beforeNs;
  }

  /** Where a process's GPU was traced only in these windows, each stands for the time up to the next. */
  fillGpuGaps(process: number, windows: Span[]): void {
    const runs: Stretch[][] = [];
    const stretches = this.all[process];
    const later = withoutSlivers(windowsIn(windows.slice(1), { startNs: 0, endNs: stretches.at(-1)?.endNs ?? 0 }));
    for (const stretch of stretches) {
      const opens = later.some(({ startNs }) => startNs >= stretch.startNs && startNs < stretch.endNs);
      if (runs.length === 0 || opens || stretch.endNs <= windows[0].endNs) runs.push([]);
      runs[runs.length - 1].push(stretch);
    }
    const meetsOnGpu = this.totalOf('gpuCommunication') > 0;
    for (const run of runs) {
      const span = { startNs: run[0].startNs, endNs: run[run.length - 1].endNs };
      const tracedNs = totalLengthOf(windowsIn(windows, span));
      if (meetsOnGpu) this.resolutionNs = Math.max(this.resolutionNs, lengthOf(span));
      for (const amount of ['kernels', 'gpuCompute', 'gpuCommunication'] as const) {
        const rate = tracedNs > 0 ? sum(run.map((stretch) => stretch[amount])) / tracedNs : 0;
        for (const stretch of run) stretch[amount] = rate * lengthOf(stretch);
      }
    }
  }

  /** What grows evenly with the rank's steps, however long it waits or polls. */
  progress(): Spread {
    const amount = (['operations', 'calls'] as const).find((one) => this.totalOf(one) > 0) ?? 'kernels';
    const spread = new Spread();
    for (const stretch of this.all.flat()) spread.add(stretch.startNs, stretch.endNs, stretch[amount]);
    return spread;
  }

  /** The four series of `TimeUse.coveredUntil`. */
  series(shares: Shares): Spread[] {
    const [main] = this.all;
    const byMain = (nsOf: (stretch: Stretch) => number): number[] => {
      const times = this.all.length > 1 ? overMain(this.all, nsOf) : main.map(nsOf);
      return movedBack(times, main);
    };
    const communication = byMain(
      ({ inCalls, betweenPolls, gpuCommunication }) =>
        shares.communication * (shares.inCalls * inCalls + shares.betweenPolls * betweenPolls + gpuCommunication),
    );
    const compute = byMain(({ gpuCompute }) => shares.compute * gpuCompute);
    const series = Array.from({ length: 4 }, () => new Spread());
    for (const [at, { startNs, endNs }] of main.entries()) {
      const [inCommunication, inCompute] = [communication[at], compute[at]];
      const either = largest([inCommunication + (1 - shares.overlapped) * inCompute, inCommunication, inCompute]);
      for (const [one, ns] of [inCommunication, inCompute, either, either + shares.copies * inCompute].entries()) {
        series[one].add(startNs, endNs, Math.min(endNs - startNs, ns));
      }
    }
    return series;
  }
}

/** Of all processes, by the stretches of the first. */
function overMain(all: Stretch[][], nsOf: (stretch: Stretch) => number): number[] {
  const spread = new Spread();
  for (const stretch of all.flat()) spread.add(stretch.startNs, stretch.endNs, nsOf(stretch));
  const until = spread.until([all[0][0].startNs, ...all[0].map(({ endNs }) => endNs)]);
  return all[0].map((_, at) => until[at + 1] - until[at]);
}

/** A long kernel counts where it ends. What a stretch cannot hold lay in the one before. */
function movedBack(timesNs: number[], stretches: Span[]): number[] {
  for (let at = timesNs.length - 1; at >= 0; at--) {
    const overNs = Math.max(0, timesNs[at] - (stretches[at].endNs - stretches[at].startNs));
    timesNs[at] -= overNs;
    if (at > 0) timesNs[at - 1] += overNs;
  }
  return timesNs;
}
