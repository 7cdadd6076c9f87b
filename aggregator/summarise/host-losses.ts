// Each rank's time in I/O and in Python's garbage collection.
import { sum } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { judgedCells, sumOver } from '../model/work-table.ts';
import { isSharedFileCall, type Stop } from '../profile/host-stops.ts';
import { seriesAt } from '../profile/time-curve.ts';

export interface HostLoss {
  /** From MPI_Init to MPI_Finalize. */
  wholeNs: number;
  /** In `judgedCells`. */
  judgedNs: number;
}

export interface IoLoss extends HostLoss {
  /** The part that lies in MPI-IO's calls, and so counts as communication. The rest is part of its own work. */
  inCalls: HostLoss;
}

/** By cell of the table of work, for the rank at that index. Undefined if it has none. */
export function stopsByCell({ ranks, work }: PassResults, at: number, stop: Stop): Float64Array | undefined {
  const { curve, stops } = ranks[at];
  const own = stops?.[stop]?.points;
  if (!own) return undefined;
  const points = new Float64Array(2 * curve.length);
  points.set(curve.points.subarray(0, curve.length));
  points.set(own, curve.length);
  const [untilNs] = seriesAt({ ...curve, points }, work.rows[at].edgesNs);
  return untilNs.subarray(1).map((ns, cell) => Math.max(0, ns - untilNs[cell]));
}

/** The time that lies in no cell, since the trace has it only in totals. */
export function summedStopsNs({ ranks }: PassResults, at: number, stop: Stop): number {
  const { ns = 0, points = [0] } = ranks[at].stops?.[stop] ?? {};
  return Math.max(0, ns - (points[points.length - 1] - points[0]));
}

export function lossOf(results: PassResults, at: number, stop: Stop): HostLoss {
  const byCell = stopsByCell(results, at, stop);
  const { work, ranks } = results;
  const judgedNs = byCell ? sumOver(byCell, judgedCells(work)) : 0;
  return { wholeNs: ranks[at].stops?.[stop]?.ns ?? 0, judgedNs };
}

/** Of all ranks in MPI-IO's collective calls, for each other. */
export function waitingOnFilesNs({ endpoints, causes }: PassResults): number {
  return sum(
    endpoints.catalogue.places.map(({ name }, at) => (isSharedFileCall(name) ? causes.byPlaceNs[at] || 0 : 0)),
  );
}

/** As `results.ranks`. Waiting in MPI-IO's collective calls is left out. Null for a rank whose I/O was not looked at. */
export function ioByRank(results: PassResults): (IoLoss | null)[] {
  const { ranks, plan } = results;
  const watched = new Set(plan.job.processes.flatMap(({ main, info, rank }) => (main && info.io ? rank : [])));
  const sharedNs = sum(ranks.map(({ stops }) => stops?.sharedFiles?.ns ?? 0));
  const waiting = sharedNs > 0 ? Math.min(1, waitingOnFilesNs(results) / sharedNs) : 0;
  return ranks.map(({ rank, stops }, at) => {
    if (!stops?.files && !watched.has(rank)) return null;
    const shared = lossOf(results, at, 'sharedFiles');
    const withoutWaiting = ({ wholeNs, judgedNs }: HostLoss): HostLoss => ({
      wholeNs: Math.max(0, Math.round(wholeNs - waiting * shared.wholeNs)),
      judgedNs: Math.max(0, Math.round(judgedNs - waiting * shared.judgedNs)),
    });
    return {
      ...withoutWaiting(lossOf(results, at, 'files')),
      inCalls: withoutWaiting(lossOf(results, at, 'fileCalls')),
    };
  });
}

/** As `results.ranks`. It is part of their own work. Null for a rank without samples. */
export function collectingByRank(results: PassResults): (HostLoss | null)[] {
  return results.ranks.map(({ samples }, at) => (samples ? lossOf(results, at, 'collecting') : null));
}
