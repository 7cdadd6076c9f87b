// The seeded part of `npm run bench -- verdict`, on small jobs. docs/methods/accuracy.md has the rates on jobs of all sizes.
import { beforeAll, expect, test } from 'vitest';
import { describe } from '../../bench/verdict/describe.ts';
import { ratesOf, targets } from '../../bench/verdict/rates.ts';
import { trySeeds } from '../../bench/verdict/trial.ts';

let trials = [];
beforeAll(async () => {
  trials = await trySeeds('common', 1, 150, 8);
}, 600_000);

test.each(targets)('$what', ({ rate, atLeast = 0, atMost = 100 }) => {
  const flawed = trials.map(describe).flatMap(({ flaws, line }) => (flaws.length > 0 ? line : []));
  const percent = ratesOf(trials)[rate];
  expect(percent, flawed.join('\n')).toBeGreaterThanOrEqual(atLeast);
  expect(percent, flawed.join('\n')).toBeLessThanOrEqual(atMost);
});
