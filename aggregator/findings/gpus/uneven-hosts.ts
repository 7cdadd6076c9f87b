// Hosts that are too slow for their GPUs seldom are so evenly. That is one cause, and is told once.
import { largest, sum } from '../../base/numbers.ts';
import type { Finding } from '../../model/summary.ts';
import { judgedCells, type WorkTable } from '../../model/work-table.ts';
import { isToldAsIdleGpu } from '../host/reliefs.ts';

/** Whether work that is uneven, at this cost, is that of hosts whose idle GPUs have been told of. */
export function isOfIdleGpus(earlier: readonly Finding[], work: WorkTable, costNs: number): boolean {
  if (!isToldAsIdleGpu(earlier, costNs)) return false;
  const { from, to } = judgedCells(work);
  let unevenNs = 0;
  for (let cell = from; cell < to; cell++) {
    const kernelsNs = work.rows.flatMap(({ kernelNs }) => kernelNs?.[cell] ?? []);
    unevenNs += largest(kernelsNs) - sum(kernelsNs) / kernelsNs.length;
  }
  return unevenNs < costNs / 2;
}
