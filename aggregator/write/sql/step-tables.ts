// The tables of steps, roles and own work, from which the verdict's figures can be worked out again.
import { formatRankList } from '../../model/rank-list.ts';
import { allCells, overlapOf, stepsIn, type WorkTable } from '../../model/work-table.ts';
import { type SqlTable, typed, type Value } from './table.ts';

/** `step` and `steps` for each cell. */
function stepsOfCells(work: WorkTable): [step: number | null, steps: number][] {
  return Array.from({ length: allCells(work).to }, (_, from) => {
    const cell = { from, to: from + 1 };
    return work.steps && overlapOf(work.steps, cell) ? [work.stepsBefore[from] + 1, stepsIn(work, cell)] : [null, 0];
  });
}

const spanOf = (edgesNs: Float64Array, cell: number): Value[] => [edgesNs[cell], edgesNs[cell + 1]].map(Math.round);

export const steps: SqlTable = {
  columns: typed('BIGINT', 'step steps start_ns end_ns'),
  fill({ work }, add) {
    for (const [cell, [step, count]] of stepsOfCells(work).entries()) {
      if (step !== null) add([step, count, ...spanOf(work.edgesNs, cell)]);
    }
  },
};

export const ownWork: SqlTable = {
  columns: { ...typed('INTEGER', 'rank'), ...typed('BIGINT', 'step steps start_ns end_ns work_ns kernel_ns') },
  rank: 'rank',
  fill({ work }, add) {
    const cells = stepsOfCells(work);
    for (const { rank, edgesNs, workNs, kernelNs } of work.rows) {
      for (const [cell, which] of cells.entries()) {
        add([
          rank,
          ...which,
          ...spanOf(edgesNs, cell),
          Math.round(workNs[cell]),
          kernelNs && Math.round(kernelNs[cell]),
        ]);
      }
    }
  },
};

export const roles: SqlTable = {
  columns: { ...typed('VARCHAR', 'name ranks'), ...typed('BIGINT', 'work_ns'), ...typed('DOUBLE', 'busy') },
  fill({ summary }, add) {
    for (const { name, ranks, work_ns, busy } of summary.roles) add([name, formatRankList(ranks), work_ns, busy]);
  },
};
