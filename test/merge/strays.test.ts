// Kernels of collectives that belong to no call, in our own traces: matched by their ends.
import { expect, test } from 'vitest';
import { Api } from '../../tables/records.ts';
import { ms, summaryOf, traceOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

const engine = 'void vllm::cross_device_reduce_1stage<float, 4>(float*)';
const steps = 60;

/** Each group of ranks computes for `workOf(rank)` ms and a little, and then meets in `name` for 0.1 ms. */
function served(name, groups, workOf, { infoOf = () => ({}), options = {} } = {}) {
  const folder = scratchFolder();
  for (const group of groups) {
    for (const rank of group) {
      const info = { gpu_runtime: { backend: 'cupti', version: '13' }, ...infoOf(rank) };
      const writer = traceOf(folder, rank, groups.flat().length, info);
      const ownNs = (one, step) => Math.round((workOf(one) + 0.02 * Math.sin(7 * step + 3 * one) ** 2) * ms);
      for (let step = 0, start = 0; step < steps; step++) {
        const ready = start + ownNs(rank, step);
        const end = start + Math.max(...group.map((one) => ownNs(one, step))) + 0.1 * ms;
        writer.add('kernel', { start, end: ready, name: 'gemm', stream: 1 });
        writer.add('kernel', { start: ready, end, name, stream: 1 });
        writer.add('call', { start, end, api: Api.hipRuntime, name: 'cudaStreamSynchronize', thread: 100 + rank });
        start = end;
        // This one has no partners.
        if (rank === 0 && step === steps - 1) writer.add('kernel', { start, end: start + 1000, name, stream: 1 });
      }
      writer.close('exit');
    }
  }
  return summaryOf(folder, options);
}

const stragglers = ({ findings }) => findings.filter(({ kind }) => kind === 'straggler');
const lateRank1 = (rank) => (rank === 1 ? 15 : 10);

test.each([
  ["an engine's own", engine, {}],
  ['replayed', 'ncclDevKernel_AllReduce_Sum_f32_RING_LL', {}],
  ['on two nodes', engine, { infoOf: (rank) => ({ host: `n${rank >> 1}` }) }],
])('a late rank is named with its cost, in all-reduces that are %s', async (_, name, more) => {
  const summary = await served(name, [[0, 1, 2, 3]], lateRank1, more);
  expect(summary.collectives).toMatchObject([
    { op: 'allreduce', ranks: [0, 1, 2, 3], count: steps, unmatched: 0, inferred: true },
  ]);
  expect(summary.unlinked_kernels).toBe(1);
  expect(stragglers(summary)).toMatchObject([{ ranks: [1] }]);
  expect(stragglers(summary)[0].cost_ns / (steps * 5 * ms)).toBeCloseTo(1, 1);
});

test('a healthy job names nobody', async () => {
  const summary = await served(engine, [[0, 1, 2, 3]], () => 10);
  expect([summary.collectives[0].count, summary.findings]).toEqual([steps, []]);
});

test('replicas that serve side by side are groups of their own', async () => {
  const { collectives, ranks } = await served(
    engine,
    [
      [0, 1],
      [2, 3],
    ],
    lateRank1,
  );
  expect(collectives.map(({ ranks, count }) => `${ranks} ${count}`).sort()).toEqual([`0,1 ${steps}`, `2,3 ${steps}`]);
  expect(ranks.map(({ wait_ns }) => Math.round(wait_ns / steps / ms))).toEqual([5, 0, 0, 0]);
});

test('replicas on many nodes that keep the same pace are not taken for one group', async () => {
  const nodes = Array.from({ length: 8 }, (_, node) => [2 * node, 2 * node + 1]);
  const infoOf = (rank) => ({ host: `n${rank >> 1}` });
  const { collectives } = await served(engine, nodes, (rank) => 0.1 + 0.004 * rank, { infoOf });
  expect(collectives.map(({ ranks, count }) => `${ranks} ${count}`).sort()).toEqual(
    nodes.map((pair) => `${pair} ${steps}`).sort(),
  );
});

test("the user's own kernel is matched once it is named", async () => {
  const options = { settings: { ROCPROF_HPC_COMMUNICATION_KERNELS: 'exchange' } };
  expect((await served('exchange(int)', [[0, 1]], lateRank1)).collectives).toEqual([]);
  expect((await served('exchange(int)', [[0, 1]], lateRank1, { options })).collectives).toMatchObject([
    { count: steps },
  ]);
});
