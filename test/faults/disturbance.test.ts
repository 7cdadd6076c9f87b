import { expect, test } from 'vitest';
import { Gauge } from '../../tables/records.ts';
import { checkUnlessDisturbed, disturbanceOf } from '../support/disturbance.ts';
import { traceOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

/** For a second, each rank runs and queues for these shares of the time. */
function jobOf(ranks, running, queued) {
  const folder = scratchFolder();
  for (let rank = 0; rank < ranks; rank++) {
    const trace = traceOf(folder, rank, ranks);
    for (const time of [0, 1e9]) {
      trace.add('sample', { time, gauge: Gauge.cpuNs, agent: -1, value: running * time });
      trace.add('sample', { time, gauge: Gauge.runQueueNs, agent: -1, value: queued * time });
    }
    trace.close();
  }
  return { folder };
}

test('ranks that crowd only one another are not disturbed', () => {
  expect(disturbanceOf(jobOf(4, 0.5, 0.5).folder, 2)).toBe(0);
  expect(disturbanceOf(jobOf(4, 0.25, 0.75).folder, 2)).toBe(2);
});

test.each([
  ['a quiet', 0, 0, 1],
  ['a crowded', 0.5, 0, 3],
  ['a stalled virtual', 0, 50, 3],
])('a check that fails on %s machine', async (_, queued, stolenMs, expected) => {
  let tries = 0;
  const checked = checkUnlessDisturbed(
    () => jobOf(1, 0.5, queued),
    () => expect(++tries).toBe(0),
    () => tries * stolenMs,
  );
  await expect(checked).rejects.toThrow();
  expect(tries).toBe(expected);
});
