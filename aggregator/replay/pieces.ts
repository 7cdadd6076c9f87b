// How the pieces of one key's work change when their sum does. One call site may end phases of very different lengths,
// and time that is taken from the wrong ones only moves the waiting. So they come as near as they can to the peers'.
import { sum } from '../base/numbers.ts';

export interface Pieces {
  sumNs: number;
  count: number;
  longestNs: number;
  /** The sum of their lengths' squares. */
  squares: number;
}

/** The fields of an `Edit`. */
export type Rule = [factor: number, addNs: number, mostNs: number, curve: number];

/** Some ranks' pieces of one key. */
export interface Shape {
  longestNs: number;
  /** The squares over the sum's square: 1 for a single piece, and least for equal ones. */
  concentration: number;
}

const never = Number.POSITIVE_INFINITY;
/** By a greater factor, small work would pass on its noise enlarged. */
const mostFactor = 2;
/** Pieces that are on average this near to the longest count as equal. */
const nearLongest = 0.8;
const leastAlike = 0.7;

export const times = (factor: number): Rule => [factor, 0, never, 0];
export const always = (ns: number): Rule => [0, ns, never, 0];

/** `members` is not empty. */
export function shapeOf(members: Pieces[], typical: (values: number[]) => number): Shape {
  const weighted = sum(members.map(({ squares, sumNs }) => squares / sumNs || 0));
  return {
    longestNs: typical(members.map(({ longestNs }) => longestNs)),
    concentration: weighted / sum(members.map(({ sumNs }) => sumNs)) || 0,
  };
}

/** The length of the pieces that hold most of this work, if there is one. */
export function commonLengthOf(all: Pieces[]): number | undefined {
  const lengthOf = ({ squares, sumNs }: Pieces): number => squares / sumNs || 0;
  const timeOf = (some: Pieces[]): number => sum(some.map(({ sumNs }) => sumNs));
  let leftNs = timeOf(all) / 2;
  const middle = all
    .toSorted((a, b) => lengthOf(a) - lengthOf(b))
    .find(({ sumNs }) => {
      leftNs -= sumNs;
      return leftNs < 0;
    });
  const ns = middle ? lengthOf(middle) : 0;
  const alike = all.filter((one) => Math.min(lengthOf(one) / ns, ns / lengthOf(one)) >= nearLongest);
  return timeOf(alike) > leastAlike * timeOf(all) ? ns : undefined;
}

/** How many there are, if short ones count for as little as they weigh. */
export const weightedCountOf = ({ sumNs, squares }: Pieces): number => sumNs ** 2 / squares || 0;

export function ruleFor(own: Pieces, targetNs: number, usualShape: () => Shape | undefined): Rule {
  const { sumNs, count, longestNs, squares } = own;
  const factor = targetNs / sumNs;
  const usual = count > 1 && !(factor >= 1 && factor <= mostFactor) ? usualShape() : undefined;
  if (!(factor <= mostFactor)) return grown(own, targetNs, usual);
  if (!usual || longestNs === sumNs) return times(factor);
  // The longest gives up more than its share, as a stall does.
  const mostNs = Math.max(longestNs - (sumNs - targetNs), Math.min(longestNs, usual.longestNs));
  if (mostNs < factor * longestNs) return [(targetNs - mostNs) / (sumNs - longestNs), 0, mostNs, 0];
  if (squares > nearLongest * longestNs * sumNs) return times(factor);
  // Or less, because the shorter ones hold the excess.
  const curve = Math.min((mostNs / longestNs - factor) / (longestNs - squares / sumNs), targetNs / squares);
  return [factor - (curve * squares) / sumNs, 0, never, curve];
}

/** The pieces become as unequal as the usual ones are, and no more. */
function grown({ sumNs, count, longestNs, squares }: Pieces, targetNs: number, usual: Shape | undefined): Rule {
  const unequal = targetNs * Math.sqrt(((usual?.concentration ?? 0) - 1 / count) / (squares - sumNs ** 2 / count));
  const factor = usual && unequal > 1 && sumNs > 0 ? Math.min(unequal, targetNs / sumNs) : 1;
  const addNs = (targetNs - factor * sumNs) / count;
  return [
    factor,
    addNs,
    factor > 1 ? Math.max(longestNs + addNs, targetNs / count, (usual as Shape).longestNs) : never,
    0,
  ];
}

/** The squares are only estimated. */
export function apply(pieces: Pieces, [factor, addNs, mostNs, curve]: Rule): void {
  const { sumNs, count, longestNs, squares } = pieces;
  const uncutNs = (curve * longestNs + factor) * longestNs + addNs;
  pieces.sumNs = curve * squares + factor * sumNs + addNs * count - Math.max(0, uncutNs - mostNs);
  pieces.longestNs = Math.min(uncutNs, mostNs);
  const others = (squares - longestNs ** 2) * ((pieces.sumNs - pieces.longestNs) / (sumNs - longestNs)) ** 2;
  pieces.squares = pieces.longestNs ** 2 + (Number.isFinite(others) ? others : 0);
}
