// Graphs and unended kernels in the CUPTI back end, on the stand-ins for CUDA and RCCL.
import { existsSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { programOnCupti } from '../stand-ins/cupti/index.ts';
import { rcclInclude, standInRccl } from '../stand-ins/rccl/index.ts';
import { cli } from '../support/cli.ts';
import { summaryOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';
import { operationsOf, tracesByRank } from './jobs.ts';

const backEnd = installed('dist/librocprof-hpc-cupti.so');

describe.skipIf(!existsSync(backEnd))('NCCL in graphs (needs a CUDA toolkit)', () => {
  let [built, tour] = [undefined, ''];

  async function record(size, name) {
    const folder = scratchFolder();
    const env = { ROCPROF_OUTPUT_PATH: folder, STAND_IN_RCCL_DIR: scratchFolder(), WORLD_SIZE: `${size}` };
    Object.assign(env, { LD_LIBRARY_PATH: built.variables.LD_LIBRARY_PATH });
    const start = (_, rank) => cli([built.program, name], { env: { ...env, RANK: `${rank}` } });
    await Promise.all(Array.from({ length: size }, start));
    return folder;
  }

  beforeAll(async () => {
    built = await programOnCupti(backEnd, 'graphs.cc', [rcclInclude, await standInRccl()]);
    tour = await record(4, 'tour');
  });

  test('each replay has its operations as they were last captured, and each of those its own kernel', () => {
    const step = [1, 2, 3, 5, 4];
    const traces = tracesByRank(tour);
    expect(traces).toHaveLength(4);
    for (const trace of traces) {
      const operations = operationsOf(trace);
      expect(operations.map(({ count }) => count)).toEqual([...step, ...step, ...step, 6, 7, 8, 9, 10]);
      for (const { communicator, kernels } of [...operations, ...operationsOf(trace, 'message')]) {
        expect(kernels).toMatchObject([{ name: `ncclDevKernel_${communicator.size === 4 ? 'world' : 'half'}` }]);
      }
    }
  });

  test('a replay has the site of its capture', () => {
    const [trace] = tracesByRank(tour);
    const captures = trace.call
      .filter(({ name, bytes }) => name === 'ncclAllReduce' && bytes === 0)
      .map(({ site }) => site);
    // The tour captures the counts in order, but for 5, which it calls eagerly.
    const counts = [1, 2, 3, 4, 6, 7, 8, 9, 10];
    expect(new Set(captures).size).toBe(counts.length);
    for (const { count, call } of operationsOf(trace)) expect(captures.indexOf(call.site)).toBe(counts.indexOf(count));
  });

  test('the merge matches them, with their bytes', async () => {
    const summary = await summaryOf(tour);
    const reductions = summary.collectives.filter(({ op }) => op === 'allreduce');
    expect(
      reductions.map(({ ranks, count, unmatched, bytes }) => [`${ranks}`, count, unmatched, bytes]).sort(),
    ).toEqual([
      ['0,1,2,3', 13, 0, 4 * (3 * (1 + 3 + 5) + 6 + 8 + 9 + 10)],
      ['0,1', 7, 0, 4 * (3 * (2 + 4) + 7)],
      ['2,3', 7, 0, 4 * (3 * (2 + 4) + 7)],
    ]);
    expect(reductions.every(({ inferred, transfer_ns }) => !inferred && transfer_ns > 0)).toBe(true);
    expect(summary.messages).toMatchObject({ matched: 12, unmatched: 0 });
    expect(summary.unlinked_kernels).toBe(0);
  });

  test('a kernel that has not ended is in the state', async () => {
    const [{ state, kernel }] = tracesByRank(await record(1, 'terminated'));
    expect([kernel, state.kernel]).toMatchObject([[], [{ name: 'spin', link: 0 }]]);
    expect(state.kernel[0].end).toBeGreaterThan(state.kernel[0].start);
  });

  test.each([
    ['in-graph', ['layer']],
    ['idle', []],
  ])('so is that of a graph, and none that was only captured: %s', async (program, names) => {
    const [{ state }] = tracesByRank(await record(1, program));
    expect(state.kernel.map(({ name }) => name)).toEqual(names);
  });

  test('its name is not trusted to point anywhere', async () => {
    const [{ state, info }] = tracesByRank(await record(1, 'nameless'));
    expect([state.kernel, info.ending]).toMatchObject([[], { how: 'SIGTERM' }]);
  });
});
