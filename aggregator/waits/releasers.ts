// Who held a member of a collective, where the operation alone does not say: in a tree, a chain or a neighbourhood.
// A member that leaves just after another's arrival was held by it.
import { partitionPoint } from '../base/lists.ts';
import type { Join } from '../match/join.ts';

export const nobody = -1;
/** A member that need not wait can stay this long by itself. */
export const leastHeldNs = 20_000;

/** Of the collective that begins at that row of the join. */
export function releasersOf({ sides, ends }: Join, first: number): (row: number) => number {
  const { readyNs, startNs, endNs } = sides;
  const rows = Array.from({ length: ends[first] - first }, (_, index) => first + index);
  rows.sort((a, b) => readyNs[a] - readyNs[b]);
  return (row) => {
    const latest = rows[partitionPoint(rows, (other) => readyNs[other] <= endNs[row]) - 1];
    const wasHeld = latest !== undefined && endNs[row] - readyNs[latest] < (readyNs[latest] - startNs[row]) / 4;
    return wasHeld ? latest : nobody;
  };
}
