import { knownUntilNs } from '../merge/plan.ts';
import type { PassResults } from '../merge/run-passes.ts';
import type { HeatMap } from '../model/merge.ts';
import { seriesAt } from '../profile/time-curve.ts';
import { gpuRanksOf, meanDeviceShare } from './gpu-time.ts';

export function heatMapOf(results: PassResults): HeatMap {
  const { plan, ranks, exposedNs, causes } = results;
  const { ranksPerRow, timeBins } = plan;
  const rows = Math.ceil(plan.job.size / ranksPerRow);
  const traced = new Float64Array(rows);
  for (const { rank } of ranks) traced[Math.floor(rank / ranksPerRow)]++;
  const share = (ns: number, cell: number): number =>
    Math.min(1, ns / (timeBins.binNs * traced[Math.floor(cell / timeBins.bins)]));
  // A GPU that computes while a collective waits loses nothing, so only exposed time counts as waiting.
  const waiting = Float32Array.from(causes.heatNs, (ns, cell) => share(Math.min(ns, exposedNs[cell]), cell));
  const transfer = Float32Array.from(exposedNs, (ns, cell) => Math.max(0, share(ns, cell) - waiting[cell]));
  const idleNs = withoutKernelsNs(results, exposedNs.length);
  const idle = Float32Array.from(idleNs, (ns, cell) => share(Math.max(0, ns - exposedNs[cell]), cell));
  return { rows, ranksPerRow, ...timeBins, transfer, waiting, idle };
}

/** By cell: the time in which GPUs compute nothing, and ranks without one communicate. */
function withoutKernelsNs(results: PassResults, cells: number): Float64Array {
  const { ranksPerRow, timeBins } = results.plan;
  const { bins, binNs } = timeBins;
  const byCell = new Float64Array(cells);
  if (results.ranks.every(({ split }) => split.idleNs === null)) return byCell;
  const shares = new Map(gpuRanksOf(results).map((gpu) => [gpu.index, meanDeviceShare(gpu)]));
  const edgesNs = Float64Array.from({ length: bins + 1 }, (_, edge) =>
    Math.min(knownUntilNs(results.plan), edge * binNs),
  );
  for (const [index, { rank, curve, split }] of results.ranks.entries()) {
    const [communication, compute] = seriesAt(curve, edgesNs);
    const first = Math.floor(rank / ranksPerRow) * bins;
    for (let bin = 0; bin < bins; bin++) {
      byCell[first + bin] +=
        split.idleNs === null
          ? communication[bin + 1] - communication[bin]
          : edgesNs[bin + 1] - edgesNs[bin] - (shares.get(index) ?? 1) * (compute[bin + 1] - compute[bin]);
    }
  }
  return byCell;
}
