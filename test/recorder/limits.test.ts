import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';

import { sum } from '../../aggregator/base/numbers.ts';
import { withTrace } from '../../aggregator/store/trace-file.ts';
import { FrameKind } from '../../tables/records.ts';
import { readTrace, tracesIn } from '../support/traces.ts';
import { countOf, record, shim, start, until } from './support.ts';

const sizeOf = ({ path }) => statSync(path).size;

describe.concurrent('limits', () => {
  test('in a thinned trace, totals stay exact and the latest events are kept', async () => {
    const steps = 'ticks 300000 collective 7 ticks 200000 each 30000 kernels 2 collective 8 name 5';
    const { trace } = await record('events', steps, { env: { ROCPROF_HPC_MAX_TRACE_SIZE: '100K' } });
    expect(trace.damage).toEqual([]);
    expect(sizeOf(trace)).toBeLessThanOrEqual(100_000);
    expect(spawnSync('zstd', ['--test', trace.path]).status).toBe(0);
    expect([countOf(trace, 'tick'), countOf(trace, 'kernel'), countOf(trace, 'barrier')]).toEqual([500_000, 30_000, 2]);
    const ticks = [...trace.call, ...trace.total].filter(({ name }) => name === 'tick');
    expect(ticks.reduce((sum, { bytes }) => sum + bytes, 0)).toBe(8 * 500_000);
    expect(trace.call.at(-1).name).toBe('fghij');
    expect(trace.collective.map(({ communicator, call }) => [communicator, trace.call[call].bytes])).toEqual([
      ['communicator 7', 7],
      ['communicator 8', 8],
    ]);
    expect(trace.info.summed.reason).toBe('size cap');
    expect(sum(trace.stretch.map(({ kernels }) => kernels))).toBe(30_000);
    expect(Math.min(...trace.total.map(({ end }) => end))).toBeGreaterThan(trace.info.summed.from_ns);
  });

  test('a thinned trace that is killed while a slot is being written falls back on the other', async () => {
    // Too small for a window, so all that follows the start is in the slots.
    const running = await start('events', 'ticks 400000 inside wait', { env: { ROCPROF_HPC_MAX_TRACE_SIZE: '40K' } });
    const drafts = (path) =>
      withTrace({ path, offset: 0, bytes: sizeOf({ path }) }, ({ frames }) =>
        frames.filter(({ kind }) => kind === FrameKind.draft).sort((a, b) => a.lastNs - b.lastNs),
      );
    const isPastTicks = (trace) => trace.state.call.length === 1 && countOf(trace, 'tick') === 400_000;
    const { path } = await until(() => running.read().find(isPastTicks));
    const seenNs = (await until(() => drafts(path).at(-1))).lastNs;
    await until(() => drafts(path).filter(({ lastNs }) => lastNs > seenNs).length === 2);
    running.child.kill('SIGKILL');
    await running.finish();
    const bytes = readFileSync(path);
    const { offset } = drafts(path).at(-1);
    writeFileSync(path, bytes.fill(0, offset + 20, offset + 40));
    const trace = readTrace(path);
    expect(trace.damage).toHaveLength(1);
    expect([countOf(trace, 'tick'), trace.state.call[0].name]).toEqual([400_000, 'outer']);
  });

  test('a summary-only trace holds totals and stretches, and no events', async () => {
    const { trace } = await record('events', 'ticks 1000000', { env: { ROCPROF_HPC_SUMMARY_ONLY: '1' } });
    expect([trace.call, countOf(trace, 'tick')]).toEqual([[], 1_000_000]);
    expect(trace.info).toMatchObject({ summed: { reason: 'summary only', from_ns: 0 }, windows: [] });
    expect(trace.stretch.at(-1).end).toBeGreaterThanOrEqual(trace.total.at(-1).end);
  });

  test.each([
    ['2M', 2e6, 7000],
    ['40K', 40_000, 3000],
  ])('totals of names without end are bounded, and add up, in %s', async (limit, mostBytes, mostInFrame) => {
    const env = { ROCPROF_HPC_SUMMARY_ONLY: '1', ROCPROF_HPC_MAX_TRACE_SIZE: limit };
    const { trace } = await record('events', 'names 100000 ticks 3', { env });
    expect(sizeOf(trace)).toBeLessThanOrEqual(mostBytes);
    expect(trace.total.length).toBeLessThan(mostInFrame * (trace.info.ending.event_frames + 1));
    expect([sum(trace.total.map(({ count }) => count)), countOf(trace, 'tick')]).toEqual([100_003, 3]);
    expect(countOf(trace, '(other names)')).toBeGreaterThan(0);
  });

  test.each(['stuck', 'full'])('while the disk is %s the app goes on, and its events are summed', async (trouble) => {
    const options = { env: { SHIM_DISK: trouble }, preload: [await shim()], files: { trouble: '' } };
    const running = await start('events', 'noise 250000 say done wait', options);
    await running.said('done');
    rmSync(join(running.folder, 'trouble'));
    running.child.stdin.end();
    const { stderr } = await running.child;
    const [path] = tracesIn(running.folder);
    withTrace({ path, offset: 0, bytes: sizeOf({ path }) }, (trace) => {
      let [detailed, summed] = [0, 0];
      for (const { call, total } of trace.events()) {
        detailed += call.length;
        summed += total.count.reduce((sum, count) => sum + count, 0);
      }
      expect(summed).toBeGreaterThan(0);
      expect(detailed + summed).toBe(250_000);
      expect(trace.info().summed.reason).toBe('slow disk');
      expect(trace.damage).toEqual([]);
    });
    expect(stderr.match(/No space left/g) ?? []).toHaveLength(trouble === 'full' ? 1 : 0);
  });

  test.each([
    ['busy threads', 'each 300000 threads 8 each 50000 kernels 1'],
    ['500 threads', 'each 2000 threads 500'],
    ['threads that come and go', 'each 200 short-threads 3000'],
    ['names without end', 'noise 300000'],
  ])('memory stays under 16 MB with %s', async (_, steps) => {
    const options = { env: { ROCPROF_HPC_MAX_TRACE_SIZE: '100K' } };
    const peak = async (library) => Number((await record('events', `${steps} peak`, { ...options, library })).stdout);
    const added = (await peak(undefined)) - (await peak(null));
    expect(added).toBeGreaterThan(0);
    expect(added).toBeLessThan(16e6);
  });

  test('a cap that is no size is named, and the default applies', async () => {
    const { stderr, trace } = await record('events', 'ticks 9', { env: { ROCPROF_HPC_MAX_TRACE_SIZE: 'lots' } });
    expect(stderr).toContain('ROCPROF_HPC_MAX_TRACE_SIZE=lots is not a size');
    expect(trace.call).toHaveLength(9);
  });
});
