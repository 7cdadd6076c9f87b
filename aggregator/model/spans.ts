// Stretches of time. It runs in the browser too.
import { partitionPoint } from '../base/lists.ts';
import { sum } from '../base/numbers.ts';
import type { Span } from './work-table.ts';

export const lengthOf = ({ startNs, endNs }: Span): number => endNs - startNs;
export const totalLengthOf = (spans: readonly Span[]): number => sum(spans.map(lengthOf));
export const middleOf = ({ startNs, endNs }: Span): number => (startNs + endNs) / 2;

/** Its length is negative if they do not meet. */
export const overlap = (a: Span, b: Span): Span => ({
  startNs: Math.max(a.startNs, b.startNs),
  endNs: Math.min(a.endNs, b.endNs),
});

export const meets = (a: Span, b: Span): boolean => lengthOf(overlap(a, b)) >= 0;

/** In order. Those that touch become one. */
export function joined(spans: readonly Span[]): Span[] {
  const apart: Span[] = [];
  for (const span of spans.toSorted((a, b) => a.startNs - b.startNs)) {
    const last = apart.at(-1);
    if (last && span.startNs <= last.endNs) last.endNs = Math.max(last.endNs, span.endNs);
    else apart.push({ ...span });
  }
  return apart;
}

/** The parts of the windows that lie in that time. */
export function windowsIn<One extends Span>(windows: readonly One[], { startNs, endNs }: Span): One[] {
  const found: One[] = [];
  for (let at = partitionPoint(windows, (one) => one.endNs <= startNs); windows[at]?.startNs < endNs; at++) {
    const one = windows[at];
    found.push({ ...one, startNs: Math.max(startNs, one.startNs), endNs: Math.min(endNs, one.endNs) });
  }
  return found;
}
