// Time by function, from the ranks' samples.
import { partitionPoint } from '../base/lists.ts';
import { addTo, entry, top } from '../base/numbers.ts';
import type { Frame } from '../model/frames.ts';
import type { Spread, Summary } from '../model/summary.ts';
import { SampleKind } from '../profile/samples.ts';
import type { Results } from './job-samples.ts';
import { type NamedStack, ownFunctionOf } from './named-stack.ts';

type FunctionRow = Summary['functions'][number];

/** By self time, and as many more by total time. */
const mostFunctions = 250;
const mostHeldStacks = 1 << 16;

/** A time summed over the ranks. */
class OverRanks {
  /** Of the rank at hand. */
  rankNs = 0;
  ns = 0;
  private readonly extremes = { ranks: 0, min_ns: 0, max_ns: 0, max_rank: 0 };

  endRank(rank: number): void {
    const { extremes, rankNs } = this;
    if (rankNs === 0) return;
    extremes.min_ns = extremes.ranks++ === 0 ? rankNs : Math.min(extremes.min_ns, rankNs);
    if (rankNs > extremes.max_ns) [extremes.max_ns, extremes.max_rank] = [rankNs, rank];
    this.ns += rankNs;
    this.rankNs = 0;
  }

  spread(): Spread {
    const { ranks, min_ns, max_ns, max_rank } = this.extremes;
    return { ranks, min_ns, mean_ns: Math.round(this.ns / ranks), max_ns, max_rank };
  }
}

class FunctionSum {
  readonly self = new OverRanks();
  readonly total = new OverRanks();
  blockedNs = 0;
  inCallsNs = 0;
  /** A line has one frame for each function that it was inlined into. */
  readonly selfByLine = new Map<Frame, number>();
  readonly totalByLine = new Map<Frame, number>();
  readonly byCaller = new Map<string, number>();

  row(): FunctionRow {
    const { name, file, line, language, module, own } = busiestLine(
      this.self.ns > 0 ? this.selfByLine : this.totalByLine,
    );
    return {
      ...{ name, file, line, language, module: module || null, own },
      called_from: top(this.byCaller, 1)[0]?.[0] ?? null,
      ...{ self_ns: this.self.ns, total_ns: this.total.ns, blocked_ns: this.blockedNs, in_calls_ns: this.inCallsNs },
      spread: this.total.spread(),
      self_spread: this.self.ns > 0 ? this.self.spread() : null,
    };
  }
}

/** The frames are one function's. */
export function busiestLine(times: Map<Frame, number>): Frame {
  const keyOf = ({ file, line }: Frame): string => `${file}:${line}`;
  const byLine = new Map<string, number>();
  for (const [frame, ns] of times) addTo(byLine, keyOf(frame), frame.line ? ns : 0);
  const [[busiest]] = top(byLine, 1);
  return [...times.keys()].find((frame) => keyOf(frame) === busiest) as Frame;
}

/** A stack's functions, each once however often it recurs. */
interface Counted {
  sums: FunctionSum[];
  self: FunctionSum | undefined;
  ns: number;
}

class FunctionSums {
  private readonly sums = new Map<string, FunctionSum>();
  /** What needs no spread is booked once for all ranks. */
  private readonly held = new Map<NamedStack, Counted>();

  addRank(rank: number, times: Map<NamedStack, number>): void {
    const touched: FunctionSum[] = [];
    for (const [stack, ns] of times) {
      if (stack.rest) continue;
      const counted = entry(this.held, stack, () => this.count(stack));
      counted.ns += ns;
      if (counted.self) counted.self.self.rankNs += ns;
      for (const sum of counted.sums) {
        if (sum.total.rankNs === 0) touched.push(sum);
        sum.total.rankNs += ns;
      }
    }
    for (const { self, total } of touched) {
      self.endRank(rank);
      total.endRank(rank);
    }
    if (this.held.size > mostHeldStacks) this.book();
  }

  /** Most self time first. */
  rows(most = Number.POSITIVE_INFINITY): FunctionRow[] {
    this.book();
    const byTotal = [...this.sums.values()].sort((a, b) => b.total.ns - a.total.ns);
    const bySelf = byTotal.toSorted((a, b) => b.self.ns - a.self.ns);
    const longest = new Set(byTotal.slice(0, most));
    return bySelf.filter((sum, at) => (at < most && sum.self.ns > 0) || longest.has(sum)).map((sum) => sum.row());
  }

  private count({ frames, kind }: NamedStack): Counted {
    const sums = frames.map(({ id }) => entry(this.sums, id, () => new FunctionSum()));
    return { sums: [...new Set(sums)], self: kind & SampleKind.inCall ? undefined : sums.at(-1), ns: 0 };
  }

  private book(): void {
    for (const [{ frames, kind }, { self, ns }] of this.held) {
      const seen = new Set<string>();
      let caller: Frame | undefined;
      for (const frame of frames) {
        const sum = this.sums.get(frame.id) as FunctionSum;
        if (!seen.has(frame.id)) {
          addTo(sum.totalByLine, frame, ns);
          if (caller) addTo(sum.byCaller, caller.name, ns);
          if (!self) sum.inCallsNs += ns;
        }
        seen.add(frame.id);
        if (frame.own && frame.named) caller = frame;
      }
      if (self) addTo(self.selfByLine, frames[frames.length - 1], ns);
      if (self && kind & SampleKind.blocked) self.blockedNs += ns;
    }
    this.held.clear();
  }
}

export function summariseFunctions({ ranks, samples }: Results): Summary['functions'] {
  const sums = new FunctionSums();
  for (const rank of ranks) if (rank.samples) sums.addRank(rank.rank, samples.read(rank.samples));
  return sums.rows(mostFunctions);
}

/** All of each rank's. */
export function* functionsByRank({ ranks, samples }: Results): Generator<[number, FunctionRow[]]> {
  for (const rank of ranks.filter((one) => one.samples)) {
    const sums = new FunctionSums();
    sums.addRank(rank.rank, samples.read(rank.samples));
    yield [rank.rank, sums.rows()];
  }
}

export function stackTimesOf({ ranks, samples }: Results, rank: number): [NamedStack, number][] {
  const found = ranks.at(partitionPoint(ranks, (one) => one.rank < rank));
  return found?.rank === rank ? [...samples.read(found.samples)].filter(([{ rest }]) => !rest) : [];
}

/** Deals each rank's own time on the critical path among the app's functions that its samples there were in. */
export function functionsOnPath(
  { pathSamples, samples }: Results,
  most: number,
): NonNullable<Summary['critical_path']>['functions'] {
  const byFunction = new Map<string, number>();
  const lines = new Map<string, Map<Frame, number>>();
  for (const { stored, hostNs, recordsGpuCalls } of pathSamples) {
    const times = [...samples.read(stored)].filter(
      ([{ kind, inGpuRuntime }]) => !(kind & SampleKind.inCall) && !(inGpuRuntime && recordsGpuCalls),
    );
    const scale = hostNs / times.reduce((all, [, ns]) => all + ns, 0);
    for (const [stack, ns] of times) {
      const frame = ownFunctionOf(stack) ?? stack.frames[stack.frames.length - 1];
      addTo(byFunction, frame.id, ns * scale);
      addTo(entry(lines, frame.id, newTimes), frame, ns * scale);
    }
  }
  return top(byFunction, most).map(([id, ns]) => {
    const { name, file, line } = busiestLine(lines.get(id) as Map<Frame, number>);
    return { name, file, line, time_ns: Math.round(ns) };
  });
}

const newTimes = (): Map<Frame, number> => new Map();
