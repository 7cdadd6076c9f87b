export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

export function largest(values: Iterable<number>): number {
  let most = Number.NEGATIVE_INFINITY;
  for (const value of values) if (value > most) most = value;
  return most;
}

export function smallest(values: Iterable<number>): number {
  let least = Number.POSITIVE_INFINITY;
  for (const value of values) if (value < least) least = value;
  return least;
}

export function median(values: ArrayLike<number>): number {
  const { length } = values;
  const sorted = length > 0 && length <= few.length ? sortFew(values) : Float64Array.from(values).sort();
  return (sorted[(length - 1) >> 1] + sorted[length >> 1]) / 2;
}

const few = new Float64Array(32);

/** Several times as fast as a typed array's own sort. NaN goes last, as it does there. */
function sortFew(values: ArrayLike<number>): Float64Array {
  for (let at = 0; at < values.length; at++) {
    let to = at;
    for (; to > 0 && (few[to - 1] > values[at] || Number.isNaN(few[to - 1])); to--) few[to] = few[to - 1];
    few[to] = values[at];
  }
  return few;
}

/**
 * The standard deviation of a series, from the differences between neighbouring sums of `length` values. A lasting shift
 * adds nothing to it, whereas noise that wanders counts for more in longer sums.
 */
export function scatterOf(values: Float64Array, length = 1): number {
  const sums = new Float64Array(Math.floor(values.length / length));
  if (sums.length < 2) return 0;
  for (let at = 0; at < sums.length * length; at++) sums[(at / length) | 0] += values[at];
  for (let at = 1; at < sums.length; at++) sums[at - 1] = Math.abs(sums[at] - sums[at - 1]);
  return (1.05 * sums[selectNth(sums, sums.length - 1, (sums.length - 2) >> 1)]) / Math.sqrt(length);
}

/** Reorders the first `count` values so that the one at `nth` is where sorting would put it, and returns `nth`. */
export function selectNth(values: Float64Array, count: number, nth: number): number {
  let low = 0;
  let high = count - 1;
  while (low < high) {
    const pivot = values[nth];
    let left = low;
    let right = high;
    while (left <= right) {
      while (values[left] < pivot) left++;
      while (values[right] > pivot) right--;
      if (left > right) break;
      const swapped = values[left];
      values[left++] = values[right];
      values[right--] = swapped;
    }
    if (right < nth) low = left;
    if (nth < left) high = right;
  }
  return nth;
}

/** The map's value for `key`, made first if it has none. */
export function entry<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

export function addTo<Key>(map: Map<Key, number>, key: Key, amount: number): void {
  map.set(key, (map.get(key) ?? 0) + amount);
}

/** The `count` entries with the greatest values, greatest first. */
export function top<Key>(map: Map<Key, number>, count: number): [Key, number][] {
  return [...map].sort((a, b) => b[1] - a[1]).slice(0, count);
}

/**
 * Chernoff's bound on the chance that `hits` of `trials` stand this far above `otherHits` of `otherTrials`, were both
 * drawn at one rate. The counts need not be whole.
 */
export function chanceOfExcess(hits: number, trials: number, otherHits: number, otherTrials: number): number {
  if (!(hits / trials > otherHits / otherTrials)) return 1;
  const rate = (hits + otherHits) / (trials + otherTrials);
  const term = (seen: number, expected: number): number => (seen > 0 ? seen * Math.log(seen / expected) : 0);
  const side = (seen: number, all: number): number => term(seen, all * rate) + term(all - seen, all * (1 - rate));
  return Math.exp(-side(hits, trials) - side(otherHits, otherTrials));
}

/** FNV-1a, in 32 bits. */
export function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash >>> 0;
}
