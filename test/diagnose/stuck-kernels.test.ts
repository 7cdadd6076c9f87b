// Hangs on the GPU, where the traces say which kernel has not ended. `report` and `status` must agree on each.
import { describe, expect, test } from 'vitest';
import { readStates } from '../../aggregator/commands/merge.ts';
import { Api, MessageFlag } from '../../tables/records.ts';
import { summaryOf } from '../support/jobs.ts';
import { findingsOf } from './jobs.ts';
import { second, writeJob } from './written-job.ts';

const withKernels = () => ({ gpu_runtime: { backend: 'rocprofiler-sdk', version: '1' }, rccl: { version: '2' } });
const [rccl, engine] = ['ncclDevKernel_Generic', 'void vllm::cross_device_reduce_1stage<float, 4>(float*)'];

/** Writes the state of a rank whose GPU stands at these kernels, which were launched now unless they say otherwise. */
function standAt(one, untilNs, kernels, how = null) {
  const open = (ns) => {
    for (const row of kernels) one.trace.add('kernel', { start: one.nowNs, end: untilNs, ...row });
    one.call('hipStreamSynchronize', ns, Api.hipRuntime);
  };
  one.standStill(untilNs, open, how);
}

async function judge(size, write, infoOf = withKernels) {
  const folder = writeJob(size, write, infoOf);
  const summary = await summaryOf(folder, { live: true });
  const hangs = findingsOf(summary, 'hang');
  expect(findingsOf((await readStates([folder], { live: true })).summary, 'hang')).toEqual(hangs);
  return { ...summary, hangs };
}

describe("rank 1's own kernel runs on and on", () => {
  const stuck =
    (hasCalled, usualNs = 1e6) =>
    (one, rank) => {
      one.kernel('solve(float*)', usualNs);
      one.rcclAllreduce();
      if (hasCalled || rank !== 1) one.rcclAllreduce(null);
      standAt(one, usualNs + 20 * second, [rank === 1 ? { name: 'solve(float*)' } : { name: rccl, link: 2 }]);
    };

  test.each([
    [true, 'made the matching call, but never got to run it'],
    [false, 'never entered it'],
  ])('it is named with the kernel (has called: %s)', async (hasCalled, omission) => {
    const { hangs, states, ranks } = await judge(4, stuck(hasCalled));
    expect(hangs).toMatchObject([{ ranks: [1], evidence: { kernel: 'solve(float*)' } }]);
    expect(hangs[0].text).toContain(
      `rank 1 ${omission}. The GPU of rank 1 (on n0) has been at the kernel \`solve\` for 20`,
    );
    expect(states[1]).toMatchObject({ ranks: [1], state: expect.stringContaining('with its GPU at kernel solve') });
    expect(ranks.map(({ wait_ns }) => Math.round(wait_ns / second))).toEqual([20, 0, 20, 20]);
    expect(ranks.map(({ compute_ns }) => Math.round(compute_ns / second))).toEqual([0, 20, 0, 0]);
  });

  test('not while that kernel has taken almost as long before', async () => {
    expect((await judge(4, stuck(true, 15 * second))).hangs).toEqual([]);
  });

  test('it is named when the next stage of a pipeline waits for its message', async () => {
    const { hangs } = await judge(2, (one, rank) => {
      one.rcclAllreduce();
      const call = one.call(rank ? 'ncclSend' : 'ncclRecv', 1e3, Api.rccl);
      const flags = MessageFlag.posted | (rank ? 0 : MessageFlag.receive);
      const communicator = one.communicator('rccl', 'a');
      one.trace.add('message', { call, flags, communicator, peer: 1 - rank, sequence: 1, bytes: 8, link: 2 });
      standAt(one, 20 * second, [rank ? { name: 'solve(float*)' } : { name: rccl, link: 2 }]);
    });
    expect(hangs).toMatchObject([{ ranks: [1], text: expect.stringMatching(/waited 20.* in ncclRecv.*`solve`/) }]);
  });

  test("it is named when the others wait in an engine's kernel, which has no call", async () => {
    const { hangs } = await judge(4, (one, rank) => {
      one.rcclAllreduce();
      one.kernel(engine, 1e5);
      standAt(one, 20 * second, [{ name: rank === 1 ? 'solve(float*)' : engine }]);
    });
    expect(hangs).toMatchObject([{ ranks: [1], text: expect.stringMatching(/cross_device_reduce_1stage.*`solve`/) }]);
  });
});

describe("rank 1's kernel sticks while the GPUs of some ranks are between two windows", () => {
  const hangsWithout = async (unwatched, usualNs = 1e6) => {
    const write = (one, rank) => {
      one.call('hipStreamSynchronize', usualNs, Api.hipRuntime);
      one.rcclAllreduce();
      one.nowNs += second;
      one.rcclAllreduce(null);
      const kernel = rank === 1 ? { name: 'solve(float*)' } : { name: rccl, link: 2 };
      standAt(one, usualNs + 20 * second, unwatched.includes(rank) ? [] : [kernel]);
    };
    const windows = { gpu_windows: [[0, usualNs + 1e8]] };
    return (await judge(4, write, (rank) => ({ ...withKernels(), ...(unwatched.includes(rank) && windows) }))).hangs;
  };

  test('of all ranks: the hang is told, and nobody is named', async () => {
    const text = expect.stringMatching(
      /^Ranks 0-3 have waited 19.* for their GPUs in hipStreamSynchronize.*not being traced/,
    );
    expect(await hangsWithout([0, 1, 2, 3])).toMatchObject([{ ranks: [], text }]);
  });

  test('of all ranks, which have waited almost as long before: no hang', async () => {
    expect(await hangsWithout([0, 1, 2, 3], 15 * second)).toEqual([]);
  });

  test('of an innocent rank: only rank 1 is named', async () => {
    expect(await hangsWithout([2])).toMatchObject([{ ranks: [1] }]);
  });

  test('of both: nobody is named', async () => {
    expect(await hangsWithout([1, 2])).toMatchObject([{ ranks: [] }]);
  });
});

test('if all ranks stand at a kernel of their own, it is named and none of them', async () => {
  const { hangs } = await judge(4, (one) => {
    one.rcclAllreduce();
    one.rcclAllreduce(null);
    standAt(one, 20 * second, [{ name: 'solve(float*)' }]);
  });
  expect(hangs).toMatchObject([
    { ranks: [], text: expect.stringContaining('of ranks 0-3 have been at the kernel `solve`') },
  ]);
});

test('neither a kernel that runs beside the work nor one queued behind the collective is blamed', async () => {
  const { hangs } = await judge(4, (one, rank) => {
    one.rcclAllreduce();
    one.nowNs = 9 * second;
    one.kernel('gemm', 1e6, { dispatch: 5 });
    one.rcclAllreduce(null);
    const others = [
      { name: 'proxy', start: 0, dispatch: 1 },
      { name: 'gemm', start: 10 * second, dispatch: 7 },
    ];
    standAt(one, 30 * second, [{ name: rccl, link: 2, dispatch: 6 }, ...(rank === 1 ? others : [])]);
  });
  expect(hangs).toMatchObject([{ ranks: [], text: expect.stringContaining('Every partner has made its call') }]);
});

describe('a healthy job that is cancelled is no hang', () => {
  const hangsOf = async (write, infoOf = withKernels) =>
    findingsOf(await summaryOf(writeJob(4, write, infoOf)), 'hang');

  test('with its host 30 s of replays ahead of its GPU', async () => {
    const write = (one, rank) => {
      for (let replay = 0; replay < 600 - rank; replay++) one.rcclAllreduce(null);
      for (let link = 1; link <= 300; link++) {
        one.kernel('gemm', 0.099 * second);
        one.kernel(rccl, 1e6, { link });
      }
      standAt(one, one.nowNs + 5e7, [{ name: 'gemm', start: 0 }], 'SIGTERM');
    };
    expect(await hangsOf(write)).toEqual([]);
  });

  test.each([0, 20])('whose replays have no links, and that has been idle for %i s', async (idle) => {
    const write = (one) => {
      one.rcclAllreduce();
      one.rcclAllreduce(null);
      for (let replay = 0; replay < 100; replay++) {
        one.kernel('gemm', 1e8);
        one.kernel(rccl, 1e6);
      }
      one.standStill(one.nowNs + idle * second, undefined, 'SIGTERM');
    };
    expect(await hangsOf(write)).toEqual([]);
  });

  test.each([
    ['no longer traced', { gpu_stopped: { boot_ns: '5002000000' } }],
    ['not traced until the next window', { gpu_windows: [[0, 2e6]] }],
  ])('whose kernels are %s', async (_, info) => {
    const write = (one, rank) => {
      one.rcclAllreduce();
      for (let step = 0; step < 200 + rank; step++) {
        one.nowNs += 1e8;
        one.rcclAllreduce(null);
      }
      one.standStill(one.nowNs + 1e6, undefined, 'SIGTERM');
    };
    expect(await hangsOf(write, () => ({ ...withKernels(), ...info }))).toEqual([]);
  });

  test('whose last collective ran between two windows', async () => {
    const write = (one) => {
      one.rcclAllreduce();
      one.nowNs = second;
      one.rcclAllreduce(null);
      one.nowNs = 2 * second;
      one.kernel('gemm', 1e6);
      one.standStill(30 * second, undefined, 'SIGTERM');
    };
    const gpu_windows = [
      [0, 1e8],
      [2 * second, null],
    ];
    expect(await hangsOf(write, () => ({ ...withKernels(), gpu_windows }))).toEqual([]);
    expect(await hangsOf(write)).toHaveLength(1);
  });
});
