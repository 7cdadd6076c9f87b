/** The values by their keys, each list in the order given. */
export function groupBy<Value, Key>(values: Iterable<Value>, keyOf: (value: Value) => Key): Map<Key, Value[]> {
  const lists = new Map<Key, Value[]>();
  for (const value of values) append(lists, keyOf(value), value);
  return lists;
}

export function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

/** How many values at the front of the list pass a test that, once failed, fails for all the rest. */
export function partitionPoint<Value>(values: readonly Value[], passes: (value: Value) => boolean): number {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(values[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The index of the last edge at or before `ns`; -1 before the first. */
export const bucketAt = (edgesNs: number[], ns: number): number =>
  partitionPoint(edgesNs, (edgeNs) => edgeNs <= ns) - 1;

/** At most `most` of them, evenly spaced from the first. */
export const someOf = <Value>(all: readonly Value[], most: number): Value[] =>
  all.filter((_, at) => at % Math.ceil(all.length / most) === 0);
