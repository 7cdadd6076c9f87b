// Outcomes to the detector's rates, and those to a table.
import { groupBy } from '../../aggregator/base/lists.ts';
import type { Outcome } from './judge.ts';

/** In percent, and NaN where no job counts. */
export type Rates = ReturnType<typeof ratesOf>;

export const targets: ({ rate: keyof Rates; what: string } & ({ atLeast: number } | { atMost: number }))[] = [
  { rate: 'culprit', what: 'the right culprit, and nobody else', atLeast: 97 },
  { rate: 'right', what: 'the same, with the faults that have no culprit', atLeast: 97 },
  { rate: 'innocent', what: 'an innocent rank accused', atMost: 0.499 },
  { rate: 'function', what: 'the right function', atLeast: 90 },
  { rate: 'cost50', what: "the cost's error, median", atMost: 10 },
  { rate: 'cost90', what: "the cost's error, nine in ten", atMost: 20 },
  { rate: 'saving50', what: "the saving's error, median", atMost: 10 },
  { rate: 'saving90', what: "the saving's error, nine in ten", atMost: 20 },
  { rate: 'replay50', what: "the unchanged replay's error, median", atMost: 1 },
];

export function ratesOf(outcomes: Outcome[]) {
  const figures = (key: keyof Outcome): number[] =>
    outcomes.flatMap(({ [key]: value }) => (value === undefined ? [] : [100 * Math.abs(Number(value))]));
  const share = (key: keyof Outcome): number => (100 * figures(key).filter(Boolean).length) / figures(key).length;
  const within = (key: keyof Outcome, part: number): number =>
    figures(key).sort((a, b) => a - b)[Math.ceil(part * figures(key).length) - 1] ?? Number.NaN;
  return {
    culprit: share('namesCulprit'),
    right: share('isRight'),
    innocent: share('accusesInnocent'),
    alarm: share('raisesAlarm'),
    function: share('namesFunction'),
    cost50: within('costError', 0.5),
    cost90: within('costError', 0.9),
    saving50: within('savingError', 0.5),
    saving90: within('savingError', 0.9),
    replay50: within('replayError', 0.5),
  };
}

export function tableOf<One extends Outcome>(
  outcomes: One[],
  title: string,
  classOf: (outcome: One) => string,
): string {
  const line = (name: string, cells: string[]): string =>
    name.padEnd(32) + cells.map((cell) => cell.padStart(9)).join('');
  const classes = [...groupBy(outcomes, classOf)].sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }));
  const rows = classes.map(([name, some]) => {
    const rates = Object.values(ratesOf(some)).map((rate) => (Number.isNaN(rate) ? '-' : rate.toFixed(1)));
    return line(name, [`${some.length}`, `${some.filter(({ isHarmless }) => isHarmless).length}`, ...rates]);
  });
  return [line(title, ['jobs', 'harmless', ...Object.keys(ratesOf([]))]), ...rows].join('\n');
}
