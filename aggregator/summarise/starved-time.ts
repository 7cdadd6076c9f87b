// The part of each rank's own work in which it stood ready without a core.
import { sum } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { allCells, judgedCells, sumOver, type WorkRow } from '../model/work-table.ts';
import type { RankFigures } from '../profile/profile.ts';

/** By cell. A host's lack of a core takes nothing from the time in which its kernels run. */
export function starvedByCell(figures: RankFigures, { edgesNs, workNs, kernelNs }: WorkRow): Float64Array | undefined {
  if (!figures.starvation) return undefined;
  const { lostShares, awakeShare } = figures.starvation;
  const partNs = (figures.workEndNs - figures.workStartNs) / lostShares.length;
  const partAt = (ns: number): number =>
    Math.max(0, Math.min(lostShares.length - 1, Math.floor((ns - figures.workStartNs) / partNs)));
  return workNs.map((ns, cell) => {
    const shares = lostShares.slice(partAt(edgesNs[cell]), partAt(edgesNs[cell + 1]) + 1);
    return (Math.max(0, ns - (kernelNs?.[cell] ?? 0)) * awakeShare * sum(shares)) / shares.length;
  });
}

/** By the index of the rank; null without the gauges. */
export function starvedNsOf({ ranks, work }: PassResults, over: 'job' | 'judged'): (number | null)[] {
  const cells = over === 'job' ? allCells(work) : judgedCells(work);
  return ranks.map((figures, index) => {
    if (!figures.starvation) return null;
    const [row, { lostShares, awakeShare }] = [work.rows[index], figures.starvation];
    if (lostShares.length > 1) return sumOver(starvedByCell(figures, row) as Float64Array, cells);
    const hostNs = sumOver(row.workNs, cells) - (row.kernelNs ? sumOver(row.kernelNs, cells) : 0);
    return Math.max(0, hostNs) * awakeShare * lostShares[0];
  });
}
