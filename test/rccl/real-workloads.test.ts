// Traces of PyTorch and JAX on an H100 or H200 (see fixtures/README.md), through the merge.
import { describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { sum } from '../../aggregator/base/numbers.ts';
import { summaryOf } from '../support/jobs.ts';

const summaryOfFixture = (name) => summaryOf(installed('test/rccl/fixtures', name));
const naming = ({ findings }) => findings.filter(({ ranks }) => ranks.length > 0);
const error = (measured, expected) => Math.abs(measured / expected - 1);

describe('rank 1 sleeps 100 ms before each of 40 steps', () => {
  // With 4 steps of warm-up. Inference makes 4 all-reduces in all ranks' group and 2 in each pair, and 7 before capturing.
  test.each([
    ['inference', 44 * 8 + 7, ['default_pg', 'pair (ranks 0-1)', 'pair (ranks 2-3)']],
    ['compiled', 44 * 4, ['default_pg']],
    ['jax', 44 * 4, ['all ranks']],
  ])('%s: all is matched, and it is named with its cost', async (name, count, groups) => {
    const summary = await summaryOfFixture(`${name}-late-4`);
    const reductions = summary.collectives.filter(({ op }) => op === 'allreduce');
    expect(reductions.map(({ communicator }) => communicator).sort()).toEqual(groups);
    expect(sum(reductions.map((row) => row.count))).toBe(count);
    expect(reductions.filter(({ unmatched, inferred }) => unmatched || inferred)).toEqual([]);
    expect(summary.unlinked_kernels).toBe(0);
    expect(naming(summary)).toMatchObject([{ kind: 'straggler', ranks: [1] }]);
    expect(error(naming(summary)[0].cost_ns, 40 * 100e6)).toBeLessThan(0.1);
  });
});

test('so it is in FSDP, where it also stalls with another rank in the first step', async () => {
  const named = naming(await summaryOfFixture('fsdp-late-4'));
  expect(named).toMatchObject([{ kind: 'straggler', ranks: [1], functions: ['hold_up', '<module>'] }]);
  expect(error(named[0].cost_ns, 40 * 100e6)).toBeLessThan(0.1);
});

test('a kernel that is stuck in the first launch of a graph is named with its rank', async () => {
  expect(naming(await summaryOfFixture('stuck-in-graph-4-live'))).toMatchObject([
    { kind: 'hang', ranks: [1], text: expect.stringContaining('spin_kernel') },
  ]);
});

test('a healthy job that replays graphs and is cancelled names nobody', async () => {
  const summary = await summaryOfFixture('inference-cancelled-4');
  expect(naming(summary)).toEqual([]);
  expect(summary.findings.map(({ kind }) => kind)).not.toContain('hang');
});

describe('idle GPUs', () => {
  // The gains are those of the mended reruns.
  test.each([
    ['slow-input-1', 'host', 'load_batch', 3.309e9 - 1.041e9],
    ['slow-input-4', 'host', 'load_batch', 3.623e9 - 2.459e9],
    ['item-1', 'synchronising', 'add_up_parts', 0.681e9 - 0.444e9],
    ['launches-1', 'launches', 'small_layers', 0.428e9 - 0.089e9],
  ])('%s gets one finding, for the reason %s in %s', async (name, reason, inside, gainNs) => {
    const { findings, efficiency } = await summaryOfFixture(name);
    expect(findings).toMatchObject([{ kind: 'gpu_idle', ranks: [], evidence: { reason, function: inside } }]);
    expect(error(findings[0].cost_ns, gainNs)).toBeLessThan(0.2);
    // The kernels of ranks that share a GPU overlap, and their sum would fill the steps.
    expect(efficiency.parallel).toBeLessThan(0.6);
  });

  test('the imports before the first sample are put on no line of the app’s', async () => {
    expect((await summaryOfFixture('healthy-input-1')).findings).toEqual([]);
  });

  test('what tracing adds to a graph’s launch gets a note and no finding', async () => {
    const { findings, notes } = await summaryOfFixture('healthy-graph-1');
    expect(findings).toEqual([]);
    expect(notes.join()).toContain('Launching graphs took up to');
  });
});
