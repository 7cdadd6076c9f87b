// Made-up jobs through the recorder's own thinning, on a clock that the driver sets.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sum } from '../../aggregator/base/numbers.ts';
import { withTrace } from '../../aggregator/store/trace-file.ts';
import { type LongJob, writeLongJob } from '../../bench/generate/long-job.ts';
import { readTrace, scratchFolder } from '../support/traces.ts';
import { countOf } from './support.ts';

const hour = 3600;
const day = { ranks: 2, seconds: 24 * hour, stepMs: 500, limit: 300_000 };

async function written(job: LongJob) {
  const folder = scratchFolder();
  const steps = await writeLongJob(folder, job);
  const pathOf = (rank) => join(folder, `rank-${rank}.rhpc.zst`);
  return { steps, pathOf, traceOf: (rank) => ({ bytes: statSync(pathOf(rank)).size, ...readTrace(pathOf(rank)) }) };
}

const sumOf = (rows, column) => sum(rows.map((row) => row[column]));

describe.concurrent('thinning', () => {
  test.each([
    ['a day', day],
    ['a day at the least limit', { ...day, limit: 16_000 }],
    ['a day with --summary-only', { ...day, summaryOnly: true }],
    ['a busy minute', { ...day, seconds: 60, stepMs: 0.1, limit: 100_000 }],
    ['three months', { ...day, seconds: 90 * 24 * hour, stepMs: 60_000 }],
  ])('%s stays under its limit, with exact totals and stretches that cover it', async (_, job) => {
    const { steps, traceOf } = await written(job);
    const trace = traceOf(0);
    const { call, total, stretch, sample, info } = trace;
    expect([trace.damage, info.ending.how]).toEqual([[], 'exit']);
    expect(trace.bytes).toBeLessThanOrEqual(job.limit);
    expect([countOf(trace, 'MPI_Sendrecv'), countOf(trace, 'MPI_Allreduce')]).toEqual([steps, steps]);
    expect([0, ...stretch.map(({ end }) => end)]).toEqual([...stretch.map(({ start }) => start), info.ending.at_ns]);
    expect([sumOf(stretch, 'calls'), sumOf(stretch, 'operations')]).toEqual([2 * steps + 2, 3 * steps]);
    expect(sumOf(stretch, 'inCalls')).toBe(sum(call.map(({ start, end }) => end - start)) + sumOf(total, 'duration'));
    const times = sample.map(({ time }) => time);
    expect(times).toEqual(times.toSorted((a, b) => a - b));
    expect(times.filter((ns) => ns > info.ending.at_ns / 2).length).toBeGreaterThan(32);
    expect(call.at(-1)?.name).toBe(job.summaryOnly ? undefined : 'MPI_Finalize');
  });

  test('ranks with unlike rates and clocks share whole windows, to the end of the day', async () => {
    const { traceOf } = await written({ ...day, ranks: 10, limit: 1e6, chatter: 10, skewMs: 500 });
    const [calm, busy] = [traceOf(0), traceOf(9)];
    const stepsIn = ({ collective, call }, [from, to]) =>
      collective.filter((row) => call[row.call].end > from && call[row.call].end <= to).map((row) => row.sequence);
    const shared = busy.info.windows.flatMap(([from, to]) =>
      calm.info.windows.map(([a, b]) => [Math.max(from, a), Math.min(to, b)]).filter(([a, b]) => a < b),
    );
    for (const window of shared) {
      const steps = stepsIn(calm, window);
      expect(steps).toEqual(stepsIn(busy, window));
      expect(steps.at(-1) - steps[0] + 1).toBe(steps.length);
      expect(steps.length).toBeGreaterThanOrEqual(Math.floor((window[1] - window[0]) / 0.51e9));
    }
    expect(shared.filter(([from]) => from > 12 * hour * 1e9).length).toBeGreaterThanOrEqual(4);
  });

  test("a summary-only trace shows a late straggler's own work, and where it was", async () => {
    const { traceOf } = await written({
      ...day,
      summaryOnly: true,
      straggler: { rank: 1, fromS: 20 * hour, factor: 2 },
    });
    const [peer, straggler] = [traceOf(0), traceOf(1)];
    const waits = ({ stretch }) => stretch.slice(100).filter(({ start, end, inCalls }) => inCalls > (end - start) / 4);
    expect(waits(straggler)).toEqual([]);
    expect(Math.abs(waits(peer)[0].start / 1e9 - 20 * hour)).toBeLessThan(hour / 3);
    const refining = straggler.stackSample.filter(({ stack }) => stack === 3);
    expect(sumOf(refining, 'duration') / 1e9 / hour).toBeCloseTo(2, 1);
  });

  test('killed after any write, a trace has each step once, and never loses any', async () => {
    const job = { ranks: 1, seconds: 60, stepMs: 0.25, limit: 300_000, writeSeconds: 3 };
    let last = { steps: 0, windows: 0 };
    for (let killedAfter = 10; killedAfter < 36; killedAfter++) {
      const { pathOf } = await written({ ...job, killedAfter });
      last = withTrace({ path: pathOf(0), offset: 0, bytes: statSync(pathOf(0)).size }, (trace) => {
        let [steps, sequence] = [0, 0];
        for (const { collective, total, texts } of trace.events()) {
          steps += collective.length + sum(total.count.filter((_, row) => texts[total.name[row]] === 'MPI_Allreduce'));
          sequence = collective.sequence.at(-1) ?? sequence;
        }
        expect([trace.damage, steps]).toEqual([[], sequence]);
        expect(steps).toBeGreaterThanOrEqual(last.steps);
        return { steps, windows: trace.info().windows?.length ?? 0 };
      });
    }
    expect(last.windows).toBeGreaterThan(1);
  });
});
