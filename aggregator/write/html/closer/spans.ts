// Stretches of time. It runs in the browser too.
import type { Span } from '../../../model/work-table.ts';

export const lengthOf = ({ startNs, endNs }: Span): number => endNs - startNs;
export const middleOf = ({ startNs, endNs }: Span): number => (startNs + endNs) / 2;

/** Its length is negative if they do not meet. */
export const overlap = (a: Span, b: Span): Span => ({
  startNs: Math.max(a.startNs, b.startNs),
  endNs: Math.min(a.endNs, b.endNs),
});

export const meets = (a: Span, b: Span): boolean => lengthOf(overlap(a, b)) >= 0;
