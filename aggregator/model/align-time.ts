import type { NodeClock } from './job.ts';

/** A node's first-guess time on the job's clock, in whole nanoseconds. It never decreases as `ns` grows. */
export function alignTime(clock: NodeClock, ns: number): number {
  const { knotsNs, correctionsNs } = clock;
  const last = knotsNs.length - 1;
  if (ns <= knotsNs[0]) return Math.round(ns + correctionsNs[0]);
  if (ns >= knotsNs[last]) return Math.round(ns + correctionsNs[last]);
  const knot = knotBefore(knotsNs, ns);
  const slope = (correctionsNs[knot + 1] - correctionsNs[knot]) / (knotsNs[knot + 1] - knotsNs[knot]);
  return Math.round(ns + (correctionsNs[knot] + (ns - knotsNs[knot]) * slope));
}

export const corrects = ({ correctionsNs }: NodeClock): boolean => correctionsNs.some(Boolean);

/** The first knot of the stretch that holds `ns`, or of the nearest one. Knots are almost evenly spaced. */
export function knotBefore(knotsNs: readonly number[], ns: number): number {
  const last = knotsNs.length - 1;
  const guess = Math.floor(((ns - knotsNs[0]) / (knotsNs[last] - knotsNs[0])) * last);
  let knot = Math.max(0, Math.min(last - 1, guess));
  while (knot > 0 && knotsNs[knot] > ns) knot--;
  while (knot < last - 1 && knotsNs[knot + 1] <= ns) knot++;
  return knot;
}
