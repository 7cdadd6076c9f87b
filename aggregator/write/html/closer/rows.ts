// Deals a track's slices into rows, each under those that it overlaps.
export interface Slice {
  startNs: number;
  endNs: number;
  label: number;
  bytes: number;
  calls: number;
}

/** The rows are as `SliceField` describes them. Of two slices with the same times, the later is the outer. */
export function rowsOf(slices: Slice[], mostRows: number): { rows: number[][]; leftOut: number } {
  const rows: number[][] = [];
  const endsNs: number[] = [];
  let leftOut = 0;
  for (const slice of slices.reverse().sort((a, b) => a.startNs - b.startNs || b.endNs - a.endNs)) {
    const { startNs, endNs, label, bytes, calls } = slice;
    const free = endsNs.findIndex((ns) => ns <= startNs);
    const row = free < 0 ? rows.length : free;
    if (row >= mostRows) leftOut++;
    else {
      rows[row] ??= [];
      rows[row].push(startNs - (endsNs[row] ?? 0), endNs - startNs, label, bytes, calls);
      endsNs[row] = endNs;
    }
  }
  return { rows, leftOut };
}
