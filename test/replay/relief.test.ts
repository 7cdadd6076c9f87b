// Time that is taken off the hosts' work, in made-up jobs whose rerun without it is known.
import { expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { ms, simulate } from '../support/jobs.ts';

const everyone = [0, 1, 2, 3];

/** Two phases of 10 ms a step, of which the first has `moreMs` more. Gives the savings in ms. */
function savingsOf(steps, moreMs, changesOf) {
  const folder = simulate(4, function* (rank, calls) {
    for (let step = 0; step < steps; step++) {
      calls.work((10 + moreMs(rank, step)) * ms);
      yield calls.collective('barrier');
      calls.work(10 * ms);
      yield calls.collective();
    }
  });
  return withMerge([folder], {}, async ({ work, replay }) => {
    const byCell = work.rows.map(({ workNs }) =>
      workNs.map((ns, cell) => Math.max(0, ns - 20 * ms * (work.stepsBefore[cell + 1] - work.stepsBefore[cell]))),
    );
    const { savingsNs } = await replay(changesOf(byCell).map((change) => [{ kind: 'relieve', ...change }]));
    return savingsNs.map((ns) => Math.round(ns / ms));
  });
}

test('time off all ranks is saved, off one only as far as the others let it, and no more than there is', async () => {
  const savings = await savingsOf(
    20,
    () => 0,
    () => [
      { ranks: everyone, ns: everyone.map(() => 100 * ms) },
      { ranks: [1], ns: [100 * ms] },
      { ranks: everyone, ns: everyone.map(() => 9000 * ms) },
    ],
  );
  expect(savings).toEqual([100, 0, 400]);
});

test.each([40, 2000])('pauses in turn are taken from the pieces that hold them, in %i steps', async (steps) => {
  const [saving] = await savingsOf(
    steps,
    (rank, step) => (step % 4 === rank ? 30 : 0),
    (ns) => [{ ranks: everyone, ns, fromLongest: true }],
  );
  expect(saving).toBe(steps * 30);
});

test('time that is booked a step late is still found', async () => {
  const [saving] = await savingsOf(
    40,
    (rank, step) => (step % 4 === rank && step < 36 ? 30 : 0),
    (ns) => [{ ranks: everyone, ns: ns.map((own) => own.map((_, cell) => own[cell - 1] ?? 0)), fromLongest: true }],
  );
  expect(saving).toBe(36 * 30);
});
