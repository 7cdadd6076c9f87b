// What a timeline holds when the job is larger than its budget: whole ranks first, those at fault ahead of typical
// ones, and then further ranks around the moments that the findings point to.

import type { Merge } from '../../model/merge.ts';
import { joined } from '../../model/spans.ts';
import type { Summary } from '../../model/summary.ts';

export interface Window {
  startNs: number;
  endNs: number;
}

/** What the user asked for. */
export interface Selection {
  ranks: number[];
  window: Window;
}

export interface Plan {
  /** Ranks that are shown for all of the selected time. */
  whole: number[];
  /** Ranks that are shown only in `moments`, which are apart and in order. */
  glimpsed: number[];
  moments: Window[];
}

const bytesPerEvent = 52;
/** For a message's or a collective's row: its arrow, and often a wait. */
const bytesPerOtherRow = 28;
const bytesPerProcess = 400;
/** A timeline that must be cut anyway need not fill its budget, and a smaller one is quicker to write and to open. */
const shareWhenCut = 0.7;
const shareForWholeRanks = 0.7;
const fewestGlimpsed = 4;
const mostGlimpsed = 128;
const fewestMoments = 2;

/** A plan that should come to less than `limit` bytes. */
export function planTimeline(merge: Merge, { ranks, window }: Selection, limit: number): Plan {
  const allRows = merge.job.processes.reduce((sum, process) => sum + process.rows, 0);
  const eventShare = Math.min(1, merge.summary.job.events / (allRows || 1));
  const bytesPerRow = eventShare * bytesPerEvent + (1 - eventShare) * bytesPerOtherRow;
  const rows = new RowScale(merge);
  const [from, to] = [rows.shareBefore(window.startNs), rows.shareBefore(window.endNs)];
  const costs = new Map(ranks.map((rank) => [rank, 0]));
  for (const { rank, rows: count } of merge.job.processes) {
    const cost = costs.get(rank);
    if (cost !== undefined) costs.set(rank, cost + count * bytesPerRow * (to - from) + bytesPerProcess);
  }
  const costOf = (some: number[]): number => some.reduce((sum, rank) => sum + (costs.get(rank) ?? 0), 0);
  if (costOf(ranks) <= limit) return { whole: ranks, glimpsed: [], moments: [] };

  const bytes = limit * shareWhenCut;
  const waiting = byInterest(merge.summary, ranks);
  const take = (room: number, costShare: number, fewest: number, most: number): number[] => {
    let [count, cost] = [0, 0];
    for (; count < Math.min(most, waiting.length); count++) {
      cost += costOf([waiting[count]]) * costShare;
      if (cost > room && count >= fewest) break;
    }
    return waiting.splice(0, count);
  };
  const whole = take(bytes * shareForWholeRanks, 1, 0, ranks.length);
  const room = bytes - costOf(whole);
  const wanted = momentsOf(merge.summary, window).map(({ startNs, endNs }) => ({
    from: rows.shareBefore(startNs),
    to: rows.shareBefore(endNs),
  }));
  if (wanted.length === 0) wanted.push({ from: (from + to) / 2, to: (from + to) / 2 });
  const needed = wanted.reduce((sum, moment) => sum + moment.to - moment.from, 0);
  const most = Math.min(mostGlimpsed, Math.floor(room / (4 * bytesPerProcess)));
  const glimpsed = take(room, needed / (to - from), fewestGlimpsed, most);
  if (glimpsed.length === 0) return { whole, glimpsed, moments: [] };

  // Room to spare widens each moment on both sides. If there is too little, each keeps its end, where the waiting ends.
  const affordable = (room / costOf(glimpsed)) * (to - from);
  const margin = Math.max(0, affordable - needed) / wanted.length / 2;
  const moments = wanted.map((moment) => {
    const length = Math.min(
      to - from,
      (moment.to - moment.from) * Math.min(1, affordable / (needed || 1)) + 2 * margin,
    );
    const start = Math.max(from, Math.min(moment.to + margin, to) - length);
    return {
      startNs: Math.max(window.startNs, rows.timeAt(start)),
      endNs: Math.min(window.endNs, rows.timeAt(start + length)),
    };
  });
  return { whole, glimpsed, moments: joined(moments) };
}

/** Ranks at fault alternate with typical ones, so that each has something to be compared with. */
export function byInterest(summary: Summary, ranks: number[]): number[] {
  const selected = new Set(ranks);
  const blamed = [
    ...summary.findings.flatMap((finding) => finding.ranks.slice(0, 8)),
    ...summary.worst_collectives.slice(0, fewestMoments).map(({ last_rank }) => last_rank),
  ];
  const atFault = new Set(blamed.filter((rank) => selected.has(rank)));
  const others = summary.ranks
    .filter(({ rank }) => selected.has(rank) && !atFault.has(rank))
    .sort((a, b) => (a.wait_ns ?? 0) - (b.wait_ns ?? 0))
    .map(({ rank }) => rank);
  const fromMedian = others.map((_, step) => others[(others.length >> 1) + (step % 2 ? -(step + 1) / 2 : step / 2)]);
  const paired = [...atFault].flatMap((rank, index) => [rank, ...fromMedian.slice(index, index + 1)]);
  // Neighbours in rank are the likeliest partners, and an arrow needs both of its ends.
  const neighbours = [...atFault].flatMap((rank) => [rank - 1, rank + 1]).filter((rank) => selected.has(rank));
  return [...new Set([...paired, ...neighbours, ...fromMedian, ...ranks])];
}

function momentsOf({ findings, worst_collectives }: Summary, within: Window): Window[] {
  const ofFindings = findings.flatMap(({ window }) => (window ? [[window.start_ns, window.end_ns]] : []));
  const ofCollectives = worst_collectives.map(({ members }) => [
    Math.min(...members.map(({ called_ns }) => called_ns)),
    Math.max(...members.map(({ end_ns }) => end_ns)),
  ]);
  const clipped = [...ofFindings, ...ofCollectives.slice(0, Math.max(0, fewestMoments - ofFindings.length))]
    .map(([start, end]) => ({ startNs: Math.max(start, within.startNs), endNs: Math.min(end, within.endNs) }))
    .filter(({ startNs, endNs }) => startNs <= endNs);
  return joined(clipped);
}

/** Converts between times and the share of the job's rows that come before them. */
export class RowScale {
  private readonly before = [0];
  private readonly sliceNs: number;

  constructor({ job }: Merge) {
    // The extra row keeps the scale rising where nothing happens.
    const total = job.rowDensity.reduce((sum, rows) => sum + rows + 1, 0);
    for (const rows of job.rowDensity) this.before.push(this.before[this.before.length - 1] + (rows + 1) / total);
    this.sliceNs = Math.max(1, job.endNs) / job.rowDensity.length;
  }

  shareBefore(ns: number): number {
    const position = Math.max(0, Math.min(ns / this.sliceNs, this.before.length - 1));
    const slice = Math.min(Math.floor(position), this.before.length - 2);
    return this.before[slice] + (position - slice) * (this.before[slice + 1] - this.before[slice]);
  }

  timeAt(share: number): number {
    const slice = Math.max(
      0,
      this.before.findLastIndex((before, index) => before <= share && index < this.before.length - 1),
    );
    return (slice + (share - this.before[slice]) / (this.before[slice + 1] - this.before[slice])) * this.sliceNs;
  }
}
