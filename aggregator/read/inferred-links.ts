// Gives a link to the kernels that were matched by their ends.
import type { Batch } from '../model/batch.ts';
import type { TracedProcess } from '../model/job.ts';
import { inferredLink, type MatchedStrays } from '../model/strays.ts';
import { loadPart } from '../store/scratch.ts';

/** What it returns takes the process's batches before their times are aligned. */
export function strayLinker({ matchedStrays }: TracedProcess): (batch: Batch) => Batch {
  if (!matchedStrays) return (batch) => batch;
  const { start: starts, end: ends } = loadPart<MatchedStrays>(matchedStrays).columns;
  return (batch) => {
    const { length, start, end } = batch.kernel;
    // A column of zeros may be shared.
    const link = batch.kernel.link.slice();
    for (let row = 0; row < length; row++) {
      if (link[row] !== 0) continue;
      let low = 0;
      for (let high = starts.length; low < high; ) {
        const middle = (low + high) >> 1;
        if (starts[middle] < start[row]) low = middle + 1;
        else high = middle;
      }
      while (starts[low] === start[row] && ends[low] !== end[row]) low++;
      if (starts[low] === start[row]) link[row] = inferredLink(low);
    }
    return { ...batch, kernel: { ...batch.kernel, link } };
  };
}
