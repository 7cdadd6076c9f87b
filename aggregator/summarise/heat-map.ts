// The division of the time, by rank and moment. Communication, kernels, copies, waiting, I/O, collections, the lack of
// cores and pauses in recording are placed when they happened. The other shares are known only for a rank's steps and
// for the rest of its run, so within those they divide what is left of a cell in the same proportions throughout.
import { sum } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import type { HeatMap } from '../model/merge.ts';
import type { Summary } from '../model/summary.ts';
import { rankShares, type Share, type TimeShares } from '../model/time-shares.ts';
import { judgedCells, type Span, spanOver } from '../model/work-table.ts';
import { seriesAt, spanOfCurve } from '../profile/time-curve.ts';
import { type GpuRank, gpuRanksOf, meanDeviceShare } from './gpu-time.ts';
import { stopsByCell } from './host-losses.ts';
import { starvedByCell } from './starved-time.ts';

/** Nanoseconds by bin, for each of some shares. */
class Layers extends Map<Share, Float64Array> {
  constructor(
    private readonly bins: number,
    private readonly binNs: number,
  ) {
    super();
  }

  of(share: Share): Float64Array {
    if (!this.has(share)) this.set(share, new Float64Array(this.bins));
    return this.get(share) as Float64Array;
  }

  /** `ns` of the share, evenly over that time. */
  add(share: Share, fromNs: number, toNs: number, ns = toNs - fromNs): void {
    if (!(ns > 0 && toNs > fromNs)) return;
    const [bins, binNs, layer, rate] = [this.bins, this.binNs, this.of(share), ns / (toNs - fromNs)];
    for (let bin = Math.max(0, Math.floor(fromNs / binNs)); bin < bins && bin * binNs < toNs; bin++)
      layer[bin] += rate * (Math.min(toNs, (bin + 1) * binNs) - Math.max(fromNs, bin * binNs));
  }
}

/** Of a row's ranks, in or outside communication: what has its moments, and the proportions of the rest. */
type Side = Record<'placed' | 'spread', Layers>;

interface Row {
  traced: number;
  waitingNs: number;
  inCalls: Side;
  outsideCalls: Side;
  /** `setup` is before a rank began and after it ended, and `unrecorded` past its detail. */
  absent: Layers;
}

const kindsOfTransfer = ['latency', 'transfer', 'communication'] as const;
const ownTime = ['compute', 'blocked', 'io', 'collecting', 'starved', 'unrecorded'] as const;

export function heatMapOf(results: PassResults, summary: Summary): HeatMap {
  const { plan, ranks, exposedNs, causes } = results;
  const { ranksPerRow, timeBins } = plan;
  const { bins, binNs } = timeBins;
  const layers = (): Layers => new Layers(bins, binNs);
  const side = (): Side => ({ placed: layers(), spread: layers() });
  const rows = Array.from(
    { length: Math.ceil(plan.job.size / ranksPerRow) },
    (): Row => ({ traced: 0, waitingNs: 0, inCalls: side(), outsideCalls: side(), absent: layers() }),
  );
  const gpus = new Map(gpuRanksOf(results).map((gpu) => [gpu.index, gpu]));
  for (const [index, { rank }] of ranks.entries())
    addRank(rows[Math.floor(rank / ranksPerRow)], results, summary, index, gpus.get(index));

  const shares: HeatMap['shares'] = {};
  for (const [at, row] of rows.entries()) {
    if (row.traced === 0) continue;
    const [exposed, waited] = [exposedNs, causes.heatNs].map((all) => all.subarray(at * bins, (at + 1) * bins));
    const waiting = fitted(waited, exposed, row.inCalls.placed.of('setup'), row.waitingNs);
    for (let bin = 0; bin < bins; bin++) {
      const give = (share: Share, ns: number): number => {
        if (!(ns > 0)) return 0;
        shares[share] ??= new Float32Array(rows.length * bins);
        shares[share][at * bins + bin] += ns / (binNs * row.traced);
        return ns;
      };
      const presentNs =
        binNs * row.traced - give('setup', row.absent.of('setup')[bin]) - row.absent.of('unrecorded')[bin];
      const inCallsNs = Math.min(presentNs, exposed[bin]);
      const waitingNs = give('waiting', Math.min(inCallsNs, waiting[bin]));
      divide(inCallsNs - waitingNs, row.inCalls, bin, 'communication', give);
      divide(presentNs - inCallsNs, row.outsideCalls, bin, 'compute', give);
    }
  }
  return { rows: rows.length, ranksPerRow, ...timeBins, shares };
}

/**
 * Waits, made to add up to `totalNs`. There are more where kernels hide them, and fewer in a thinned trace or where a
 * clock is off by a bin. The other communication then takes the rest.
 */
function fitted(waitedNs: Float64Array, exposedNs: Float64Array, setupNs: Float64Array, totalNs: number): Float64Array {
  const placed = waitedNs.map((ns, bin) => Math.min(ns, exposedNs[bin]));
  const placedNs = sum(placed);
  if (placedNs >= totalNs) return placed.map((ns) => ns && (ns * totalNs) / placedNs);
  const roomNs = exposedNs.map((ns, bin) => Math.max(0, ns - placed[bin] - setupNs[bin]));
  const share = Math.min(1, (totalNs - placedNs) / sum(roomNs));
  return placed.map((ns, bin) => ns + share * roomNs[bin]);
}

function divide(
  ns: number,
  side: Side,
  bin: number,
  otherwise: Share,
  give: (share: Share, ns: number) => number,
): void {
  let leftNs = ns;
  for (const [share, layer] of side.placed) leftNs -= give(share, Math.min(leftNs, layer[bin]));
  const weight = sum(Array.from(side.spread.values(), (layer) => layer[bin]));
  if (weight === 0) give(otherwise, leftNs);
  else for (const [share, layer] of side.spread) give(share, (leftNs * layer[bin]) / weight);
}

function addRank(row: Row, results: PassResults, summary: Summary, index: number, gpu: GpuRank | undefined): void {
  const { plan, ranks, work } = results;
  const { startNs, endNs, workStartNs, workEndNs, curve, split } = ranks[index];
  const { whole, judged } = rankShares(summary);
  const detailEndNs = spanOfCurve(curve).endNs;
  row.traced++;
  row.waitingNs += whole[index].waiting;
  row.absent.add('setup', 0, startNs);
  row.absent.add('setup', endNs, plan.timeBins.bins * plan.timeBins.binNs);
  row.absent.add('unrecorded', detailEndNs, workEndNs);
  row.inCalls.placed.add('setup', startNs, workStartNs);
  row.inCalls.placed.add('setup', workEndNs, endNs);

  const steps = whole === judged ? { startNs, endNs } : spanOver(work.rows[index], judgedCells(work));
  const [inSteps, inAll] = [{ ...judged[index] }, { ...whole[index] }];
  /** Takes what it places off the shares that are left to be spread. */
  const place = (side: Side, share: Share, byCell: ArrayLike<number> | null | undefined): void => {
    const { edgesNs } = work.rows[index];
    for (let cell = 0; byCell && cell < byCell.length; cell++) {
      side.placed.add(share, edgesNs[cell], edgesNs[cell + 1], byCell[cell]);
      inAll[share] -= byCell[cell];
      if (edgesNs[cell] >= steps.startNs && edgesNs[cell] < steps.endNs) inSteps[share] -= byCell[cell];
    }
  };
  const spread = (side: Side, kinds: readonly Share[], during: Span, part: TimeShares): void => {
    const outsideNs = during.startNs - startNs + (endNs - during.endNs);
    for (const share of kinds) {
      const rate = (inAll[share] - Math.max(0, part[share])) / (outsideNs || 1);
      side.spread.add(share, during.startNs, during.endNs, part[share]);
      side.spread.add(share, startNs, during.startNs, rate * (during.startNs - startNs));
      side.spread.add(share, during.endNs, endNs, rate * (endNs - during.endNs));
    }
  };
  const inFileCalls = stopsByCell(results, index, 'fileCalls');
  place(row.inCalls, 'io', inFileCalls);
  spread(row.inCalls, kindsOfTransfer, steps, inSteps);
  place(row.outsideCalls, 'unrecorded', work.rows[index].pausedNs);
  if (split.idleNs !== null) {
    addGpu(row.outsideCalls, results, index, gpu, inAll);
    return;
  }
  const inFiles = stopsByCell(results, index, 'files')?.map((ns, cell) => ns - (inFileCalls?.[cell] ?? 0));
  place(row.outsideCalls, 'io', inFiles);
  place(row.outsideCalls, 'collecting', stopsByCell(results, index, 'collecting'));
  place(row.outsideCalls, 'starved', starvedByCell(ranks[index], work.rows[index]));
  spread(row.outsideCalls, ownTime, steps, inSteps);
}

function addGpu(
  { placed, spread }: Side,
  results: PassResults,
  index: number,
  gpu: GpuRank | undefined,
  all: TimeShares,
): void {
  const { rank, startNs, endNs, curve } = results.ranks[index];
  const { bins, binNs } = results.plan.timeBins;
  const edgesNs = Float64Array.from({ length: bins + 1 }, (_, edge) => edge * binNs);
  const [, inKernels, inEither, inAny] = seriesAt(curve, edgesNs);
  const [compute, copies, busy] = [placed.of('compute'), placed.of('copies'), gpu ? meanDeviceShare(gpu) : 1];
  for (let bin = 0; bin < bins; bin++) {
    compute[bin] += busy * (inKernels[bin + 1] - inKernels[bin]);
    copies[bin] += inAny[bin + 1] - inAny[bin] - (inEither[bin + 1] - inEither[bin]);
  }
  const during = gpu?.use.span ?? { startNs, endNs };
  for (const share of ['idle', 'unrecorded'] as const) spread.add(share, during.startNs, during.endNs, all[share]);
  spread.add('setup', startNs, during.startNs);
  spread.add(results.plan.cutOffNs.has(rank) ? 'idle' : 'setup', during.endNs, endNs);
}
