// Which part of a host's work was in a function. Samples are too few to tell that step by step, but a part that is the
// same in all steps would be wrong too: the function may be what makes some steps long, or have nothing to do with it.
import { sum } from '../base/numbers.ts';

/** One key's work in one stretch, and the samples' time in the function. */
export interface Sampled {
  sumNs: number;
  count: number;
  sampledNs: number;
}

const totalOf = (all: Sampled[], field: keyof Sampled): number => sum(all.map((one) => one[field]));

/** By key and stretch. A sample's time is only good to a period, so what exceeds a key's work goes to the other keys. */
export function partsOf(byKey: Map<number, Sampled[]>): Map<number, number[]> {
  const rooms = Array.from(byKey.values(), (all) => totalOf(all, 'sumNs') - totalOf(all, 'sampledNs'));
  const overNs = sum(rooms.map((ns) => Math.max(0, -ns)));
  const filled = Math.min(1, overNs / sum(rooms.map((ns) => Math.max(0, ns)))) || 0;
  return new Map(
    Array.from(byKey, ([key, all], at) => {
      const part = 1 - (Math.max(0, rooms[at]) * (1 - filled)) / totalOf(all, 'sumNs');
      return [key, byLength(all, part)];
    }),
  );
}

/** A line through how the function's time goes with the work's, as steep as the samples show beyond their noise. */
function byLength(all: Sampled[], part: number): number[] {
  const pieceNs = totalOf(all, 'sumNs') / totalOf(all, 'count');
  const longerNs = all.map(({ sumNs, count }) => sumNs - count * pieceNs);
  const moreNs = all.map(({ sumNs, sampledNs }) => sampledNs - part * sumNs);
  const product = (a: number[], b: number[]): number => sum(a.map((value, at) => value * b[at]));
  const noise = product(moreNs, moreNs) / all.length;
  const slope = product(longerNs, moreNs) / (product(longerNs, longerNs) + noise) || 0;
  const timesNs = all.map(({ sumNs }, at) => Math.max(0, Math.min(sumNs, part * sumNs + slope * longerNs[at])));
  const scale = (part * totalOf(all, 'sumNs')) / sum(timesNs) || 0;
  return all.map(({ sumNs }, at) => Math.min(1, (scale * timesNs[at]) / sumNs));
}
