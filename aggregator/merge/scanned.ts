// What the tasks of the scan add up to.
import { type CatalogueItems, joinCatalogues } from '../match/catalogue.ts';
import type { Endpoints } from '../match/join.ts';
import { alignTime } from '../model/align-time.ts';
import { addGaugeBands, type GaugeBands } from '../model/gauge-bands.ts';
import type { NodeClock, TracedProcess } from '../model/job.ts';
import type { LooseEnds } from '../model/matches.ts';
import { addTotals, emptyTotals, type JobTotals } from '../profile/totals.ts';
import type { ScannedRank, ScanResult } from './passes/scan.ts';
import type { Plan } from './plan.ts';

export interface Scanned {
  ranks: ScannedRank[];
  totals: JobTotals;
  /** Rows of ranks by bins of time. */
  exposedNs: Float64Array;
  gaugeBands: GaugeBands;
  /** Both go by process. */
  progress: LooseEnds['progress'];
  damage: TracedProcess['damage'][];
}

export function emptyScanned({ job, ranksPerRow, timeBins }: Plan): Scanned {
  const exposedNs = new Float64Array(Math.ceil(job.size / ranksPerRow) * timeBins.bins);
  return { ranks: [], totals: emptyTotals(), exposedNs, gaugeBands: new Map(), progress: [], damage: [] };
}

/** Results come in the order of their tasks, and their totals are used up. */
export function addScanned(into: Scanned, result: ScanResult): void {
  for (const rank of result.ranks) into.ranks.push(rank);
  addTotals(into.totals, result.totals);
  addGaugeBands(into.gaugeBands, result.gaugeBands);
  for (const [row, bins] of result.exposedNs) {
    for (let bin = 0; bin < bins.length; bin++) into.exposedNs[row * bins.length + bin] += bins[bin];
  }
  for (const { damage, progress } of result.processes) {
    into.progress.push(progress);
    into.damage.push(damage);
  }
}

export function endpointsOf(plan: Plan, tasks: { shelves: string[]; catalogue: CatalogueItems }[]): Endpoints {
  const catalogues = tasks.map(({ catalogue }) => catalogue);
  const shelves = tasks[0].shelves.map((_, shelf) => tasks.map((task) => task.shelves[shelf]));
  return { shelves, partitions: plan.partitions, catalogue: joinCatalogues(plan.job, catalogues) };
}

/** The scan ran before the clocks were known. */
export function alignScanned({ job }: Plan, { ranks, progress }: Scanned, clocks: NodeClock[]): void {
  const mains = job.processes.filter(({ main }) => main);
  for (const [index, rank] of ranks.entries()) {
    const clock = clocks[mains[index].node];
    // Shifted as a whole, so that its durations stay those of its own clock.
    const shiftNs = alignTime(clock, rank.endNs) - rank.endNs;
    for (const field of ['startNs', 'endNs', 'workStartNs', 'workEndNs'] as const) rank[field] += shiftNs;
    if (rank.summedFromNs !== null) rank.summedFromNs += shiftNs;
    const { points, length } = rank.curve;
    for (let at = 0; at < length; at++) points[at] = alignTime(clock, points[at]);
    rank.curve.thinned?.sampled.set(points.subarray(0, length));
  }
  for (const { index, node } of job.processes) {
    const { lastCall } = progress[index];
    if (lastCall) lastCall.endNs = alignTime(clocks[node], lastCall.endNs);
  }
}
