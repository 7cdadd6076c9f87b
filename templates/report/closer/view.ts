// The stretch of time that the timeline shows, and its axis.

import { lengthOf, middleOf } from '../../../aggregator/model/spans.ts';
import type { Span } from '../../../aggregator/model/work-table.ts';

const shortestNs = 50;

/** From 0 at its start to 1 at its end. */
export const placeIn = (view: Span, ns: number): number => (ns - view.startNs) / lengthOf(view);

/** As long as wanted, with `ns` at that `place`, as far as the job allows. */
export function viewAt(ns: number, place: number, wantedNs: number, jobNs: number): Span {
  const length = Math.min(jobNs, Math.max(shortestNs, wantedNs));
  const startNs = Math.max(0, Math.min(jobNs - length, ns - place * length));
  return { startNs, endNs: startNs + length };
}

/** With some room on both sides. */
export const viewOf = (span: Span, jobNs: number): Span => viewAt(middleOf(span), 0.5, 1.4 * lengthOf(span), jobNs);

/** A time from the job's start, with the digits that tell it from one `apartNs` away. */
export function formatMoment(ns: number, apartNs: number, untilNs = ns): string {
  const [unit, unitNs] = untilNs >= 1e9 ? ['s', 1e9] : untilNs >= 1e6 ? ['ms', 1e6] : ['µs', 1e3];
  const digits = Math.ceil(Math.log10(unitNs / Math.max(1, apartNs)) - 1e-9);
  return `${(ns / unitNs).toFixed(Math.max(0, digits))} ${unit}`;
}

/** At most `most` round times. */
export function ticksIn(view: Span, most: number): { ns: number; label: string }[] {
  const power = 10 ** Math.floor(Math.log10(lengthOf(view) / most));
  const step = power * ([1, 2, 5].find((factor) => lengthOf(view) / (power * factor) <= most) ?? 10);
  const first = Math.ceil(view.startNs / step);
  return Array.from({ length: Math.floor(view.endNs / step) - first + 1 }, (_, at) => {
    const ns = (first + at) * step;
    return { ns, label: formatMoment(ns, step, view.endNs) };
  });
}

/** The parts of the view that lie in none of the spans, which are apart and in order. */
export function gapsIn(view: Span, spans: Span[]): Span[] {
  return [...spans, undefined]
    .map((next, at) => ({
      startNs: Math.max(view.startNs, spans[at - 1]?.endNs ?? 0),
      endNs: Math.min(view.endNs, next?.startNs ?? view.endNs),
    }))
    .filter((gap) => lengthOf(gap) > 0);
}
