import { groupBy } from '../base/lists.ts';

/** Items with equal keys together, the largest group first. */
export function largestFirst<Item>(items: Iterable<Item>, keyOf: (item: Item) => unknown): Item[][] {
  return [...groupBy(items, keyOf).values()].sort((a, b) => b.length - a.length);
}

/** Those outside the largest group. In a tie nobody is the odd one out. */
export function minorityOf<Item>(groups: readonly Item[][]): Item[] {
  return groups.length > 1 && groups[0].length > groups[1].length ? groups.slice(1).flat() : [];
}

/** Each once, in order. */
export function distinctRanks(ranks: Iterable<number>): number[] {
  return [...new Set(ranks)].sort((a, b) => a - b);
}
