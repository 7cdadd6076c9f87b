// The heat map against the division of the time, on jobs whose losses come at known moments.
import { expect, test } from 'vitest';
import { sum } from '../../aggregator/base/numbers.ts';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { jobShares, shares } from '../../aggregator/model/time-shares.ts';
import { thinJob } from '../../bench/generate/thinned.ts';
import { SampleFlag } from '../../tables/records.ts';
import { ms, simulate } from '../support/jobs.ts';
import { sampled } from '../support/samples.ts';
import { scratchFolder } from '../support/traces.ts';

/** Holds the map's means to the summary, and gives a share's cells by rank. */
const mapOf = (folder) =>
  withMerge([folder], {}, ({ heatMap: { shares: layers, rows, bins }, summary }) => {
    for (const share of shares)
      expect(sum(layers[share] ?? []) / (rows * bins), share).toBeCloseTo(jobShares(summary.time)[share], 2);
    return (share, rank) => [...layers[share].subarray(rank * bins, (rank + 1) * bins)];
  });

test('start-up and a checkpoint are where they happened', async () => {
  function* program(rank, calls) {
    calls.call('MPI_Init', 200 * ms);
    for (let step = 0; step < 40; step++) {
      calls.run(20 * ms, ['/app/cfd.py:9 solve']);
      if (step === 20 && rank === 0) calls.run(280 * ms, ['/app/cfd.py:30 dump'], SampleFlag.io);
      yield calls.collective();
    }
  }
  const cells = await mapOf(simulate(2, program, () => sampled));
  // A bin is 10 ms, and the checkpoint lasts from 620 to 900 ms.
  expect(cells('setup', 0)[10]).toBeCloseTo(1);
  expect([cells('io', 0)[40], cells('io', 0)[110], cells('compute', 0)[40]]).toEqual([0, 0, expect.closeTo(1)]);
  expect(cells('io', 0)[75]).toBeGreaterThan(0.9);
  expect(cells('waiting', 1)[75]).toBeCloseTo(1);
});

test('a thinned job waits between its windows too', async () => {
  const whole = simulate(2, function* (rank, calls) {
    for (let step = 0; step < 1000; step++) {
      calls.work((rank + 1) * 5 * ms);
      yield calls.collective();
    }
  });
  const thinned = thinJob(whole, scratchFolder(), { startNs: 500 * ms, everyNs: 2000 * ms, windowNs: 200 * ms });
  const waiting = (await mapOf(thinned))('waiting', 0);
  expect(waiting.slice(1, -1).filter((share) => Math.abs(share - 0.5) > 0.1)).toEqual([]);
});
