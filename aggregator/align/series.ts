// Differences between two nodes' clocks over time, thinned as they come so that memory does not grow with the events.

/** Points in order of time, end to end: time, difference, time, difference … */
export type Series = number[];

/** A list of doubles from the start: loops that see lists of small integers too are compiled again and again. */
export const emptySeries = (): Series => [0.5].slice(1);

/** The place of the first point that is later than `ns`. */
export function indexAfter(series: Series, ns: number): number {
  let high = series.length >> 1;
  if (high === 0 || series[series.length - 2] <= ns) return series.length;
  let low = 0;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (series[2 * middle] <= ns) low = middle + 1;
    else high = middle;
  }
  return 2 * low;
}

/**
 * Adds an upper bound, keeping the lower convex hull of each window. A straight line that passes under the hull passes
 * under every point, so this loses nothing whatever the drift, and the order of adding does not matter.
 */
export function addBound(series: Series, windowNs: number, ns: number, bound: number): void {
  const startNs = Math.floor(ns / windowNs) * windowNs;
  const endNs = startNs + windowNs;
  let to = indexAfter(series, ns);
  let from = to;
  if (from > 0 && series[from - 2] === ns) {
    if (series[from - 1] <= bound) return;
    from -= 2;
  }
  const hasBoth = from > 0 && series[from - 2] >= startNs && to < series.length && series[to] < endNs;
  if (hasBoth && !isBelow(ns, bound, series[from - 2], series[from - 1], series[to], series[to + 1])) return;
  while (from >= 4 && series[from - 4] >= startNs) {
    if (isBelow(series[from - 2], series[from - 1], series[from - 4], series[from - 3], ns, bound)) break;
    from -= 2;
  }
  while (to + 2 < series.length && series[to + 2] < endNs) {
    if (isBelow(series[to], series[to + 1], ns, bound, series[to + 2], series[to + 3])) break;
    to += 2;
  }
  replace(series, from, to, ns, bound);
}

/** Adds a point, keeping the earliest of each slot. */
export function addPoint(series: Series, slotNs: number, ns: number, difference: number): void {
  const startNs = Math.floor(ns / slotNs) * slotNs;
  const at = indexAfter(series, ns);
  if (at > 0 && series[at - 2] >= startNs) {
    if (series[at - 2] === ns) series[at - 1] = Math.min(series[at - 1], difference);
    return;
  }
  replace(series, at, at < series.length && series[at] < startNs + slotNs ? at + 2 : at, ns, difference);
}

function isBelow(x: number, y: number, leftX: number, leftY: number, rightX: number, rightY: number): boolean {
  return (y - leftY) * (rightX - leftX) < (rightY - leftY) * (x - leftX);
}

function replace(series: Series, from: number, to: number, ns: number, value: number): void {
  if (to === from + 2) {
    series[from] = ns;
    series[from + 1] = value;
  } else if (to === series.length) {
    while (series.length > from) series.pop();
    series.push(ns, value);
  } else series.splice(from, to - from, ns, value);
}
