// GPUs that have nothing to run: why, at what cost, and what that does to the efficiencies.
import { describe, expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { chance } from '../../bench/generate/chance.ts';
import { GpuJob } from '../../bench/generate/gpu-jobs.ts';
import { tryGpuJob } from '../../bench/verdict/idle-gpus.ts';
import { onThisThread } from '../../bench/verdict/trial.ts';
import { Api, Gauge, SampleFlag } from '../../tables/records.ts';
import { ms, summaryOf, traceOf } from '../support/jobs.ts';
import { SampleWriter, sampled } from '../support/samples.ts';
import { scratchFolder } from '../support/traces.ts';

const small = { steps: 25, workNs: 20 * ms, weight: 0.6, noise: 0.01, ranks: 2 };
const kindsOf = ({ findings }) => findings.map(({ kind }) => kind);
const quickly = (folder) => summaryOf(folder, { runner: onThisThread });

describe.each([
  { readsLoss: true, recordsLaunches: false },
  { readsLoss: false, recordsLaunches: true },
])('in a simulated job with %o', (options) => {
  test.each([
    ['slow input', /Meanwhile the host is blocked in `load_batch` \(load_batch.py:2\)/],
    ['item in a loop', /waits for its GPU in hipDeviceSynchronize, from `add_up` \(add_up.py:2\).* 5\d a step/],
    ['tiny kernels', /launches kernels more slowly than they run, from `forward`.*: 201 a step/],
    ['copies in the way', /mostly MEMORY_COPY_HOST_TO_DEVICE, 360 MB a step at 20 GB\/s/],
  ] as const)('%s is told, and priced as its rerun', async (name, words) => {
    const { summary, isRight, namesFunction, costError } = await tryGpuJob(
      new GpuJob(name, 1, { ...small, ...options }),
    );
    expect({ isRight, namesFunction }).toEqual({ isRight: true, namesFunction: true });
    expect(summary.verdict).toMatch(words);
    expect(summary.findings[0].ranks).toEqual([]);
    expect(Math.abs(costError)).toBeLessThan(0.2);
  });
});

test.each(['large kernels', 'input behind kernels', 'tiny kernels from a graph'] as const)(
  'a job with %s gets no finding',
  async (name) => {
    expect((await tryGpuJob(new GpuJob(name, 1, { ...small, readsLoss: true }))).summary.findings).toEqual([]);
  },
);

describe('idle time that not all ranks have', () => {
  const delayed = async (name, more) => {
    const [job, folder] = [new GpuJob(name, 1, { ...small, ranks: 4, readsLoss: true }), scratchFolder()];
    const gainNs = job.run(false, folder, more) - job.run(true, undefined, more);
    return { gainNs, ...(await quickly(folder)) };
  };

  test("is a straggler's, and the GPUs that wait for it are not blamed", async () => {
    const { findings } = await delayed('large kernels', (rank) => (rank === 2 ? 30 * ms : 0));
    expect(findings).toMatchObject([{ kind: 'straggler', ranks: [2] }]);
  });

  test('is left out where it falls on another rank in each step', async () => {
    const summary = await delayed('large kernels', (rank, step) => (rank === step % 4 ? 60 * ms : 0));
    expect(kindsOf(summary)).not.toContain('gpu_idle');
    expect(summary.findings).toHaveLength(1);
  });

  test('is one finding where the input is slow by chance', async () => {
    const more = (rank, step) => 120 * ms * chance(1, rank, step);
    const { findings, job } = await delayed('large kernels', more);
    expect(findings).toMatchObject([{ kind: 'gpu_idle', ranks: [] }]);
    const mendedNs = new GpuJob('large kernels', 1, { ...small, ranks: 4, readsLoss: true }).run(true);
    expect(findings[0].cost_ns / (job.wall_ns - mendedNs)).toBeCloseTo(1, 1);
  });

  test('is told with the ranks that have it, where those are most', async () => {
    const { findings } = await delayed('large kernels', (rank) => (rank < 3 ? 60 * ms : 0));
    expect(findings).toMatchObject([{ kind: 'gpu_idle', ranks: [0, 1, 2] }]);
  });

  test('is a slowdown where it sets in on the way', async () => {
    expect(kindsOf(await delayed('large kernels', (_, step) => (step > 12 ? 60 * ms : 0)))).toEqual(['slowdown']);
  });

  test('is not in the price of a slow input that all have', async () => {
    const { findings, gainNs } = await delayed('slow input', (rank) => (rank === 2 ? 30 * ms : 0));
    expect(findings).toMatchObject([{ kind: 'gpu_idle' }, { kind: 'straggler', ranks: [2] }]);
    expect(findings[0].cost_ns / gainNs).toBeCloseTo(1, 1);
  });
});

/** One rank's trace, in a job of `size`. `step` writes the events of a step that starts at the given time. */
function written(stepNs, step, { info = {}, startNs = 0, folder = scratchFolder(), rank = 0, size = 1 } = {}) {
  const writer = traceOf(folder, rank, size, { recordsKernels: true, ...info });
  const samples = new SampleWriter(writer);
  const kernel = (start, ns, agent = 2, name = 'gemm') =>
    writer.add('kernel', { start, end: start + ns, name, agent, stream: agent, gridX: 64, gridY: 1, gridZ: 1 });
  for (let number = 0; number < 20; number++) step(startNs + number * stepNs, { writer, samples, kernel, number });
  samples.flush();
  writer.close();
  return folder;
}

const synchronise = (writer, start, end) =>
  writer.add('call', { start, end, api: Api.hipRuntime, name: 'hipDeviceSynchronize', thread: 100 });

describe('one rank whose steps are 60 ms of input, 10 of a copy and 30 of kernels', () => {
  const loader = '/venv/lib/python3.12/site-packages/torch/utils/data/dataloader.py:700 _BaseDataLoaderIter.__next__';
  const step = (ns, { writer, samples, kernel }) => {
    const input = { start: ns, end: ns + 60 * ms, thread: 100 };
    writer.add('call', { ...input, api: Api.pushedRange, name: 'fetch' });
    samples?.add(['/app/train.py:9 main', '/app/train.py:31 train', loader], { ...input, flags: SampleFlag.blocked });
    writer.add('memory', { start: input.end, end: ns + 70 * ms, api: Api.memoryCopy, name: 'copy', agent: 2 });
    kernel(ns + 70 * ms, 30 * ms);
    synchronise(writer, input.end + 1000, ns + 100 * ms);
    writer.add('call', { start: ns, end: ns + 100 * ms, thread: 100, api: Api.pushedRange, name: 'step' });
  };

  test('is useful only in its kernels, in every figure', () =>
    withMerge([written(100 * ms, step, { info: sampled })], { runner: onThisThread }, ({ summary, heatMap }) => {
      const { efficiency, roles, time, verdict } = summary;
      const near = (value) => expect.closeTo(value, 2);
      expect(efficiency).toMatchObject({
        ...{ parallel: near(0.3), load_balance: 1, communication: near(0.75), orchestration: near(0.4) },
        ranges: [{ name: 'step', parallel: near(0.3) }],
      });
      expect(roles[0].busy).toBeCloseTo(0.3);
      expect(time.useful_ns / time.elapsed_ns).toBeCloseTo(0.3);
      const meanOf = (cells) => cells.reduce((a, b) => a + b) / heatMap.bins;
      expect([heatMap.shares.idle, heatMap.shares.copies].map(meanOf)).toEqual([near(0.6), near(0.1)]);
      expect(verdict).toMatch(
        /^The GPU is idle for 60% of the steps' time\. Meanwhile the host waits for input in `train` \(train.py:31\), called from `main`, mostly in `_BaseDataLoaderIter.__next__`\. Removing that would save 1\.2 s, 60% of the job\./,
      );
    }));

  test('is explained by its innermost range, without samples', async () => {
    const unsampled = (ns, tools) => step(ns, { ...tools, samples: undefined });
    const { verdict } = await quickly(written(100 * ms, unsampled));
    expect(verdict).toContain('Meanwhile the host is in range `fetch`.');
  });

  test('is not blamed for time in which its kernels were not recorded', async () => {
    expect(kindsOf(await quickly(written(100 * ms, step, { info: { gpu_gap_ns: 1200 * ms } })))).not.toContain(
      'gpu_idle',
    );
  });
});

describe('start-up', () => {
  const startingIn = (stack, startNs) => {
    const step = (ns, { writer, samples, kernel, number }) => {
      if (number === 0) samples.add(['/app/train.py:9 main', ...stack], { start: 0, end: ns, thread: 100 });
      kernel(ns + 10_000, 49.99 * ms);
      synchronise(writer, ns + 5000, ns + 50 * ms);
    };
    return quickly(written(50 * ms, step, { info: sampled, startNs }));
  };
  const imports = ['<frozen importlib._bootstrap>:1360 _find_and_load'];

  test("is told where it is most of the job, in the app's own code", async () => {
    const { findings } = await startingIn(['/app/data.py:12 build_index'], 5000 * ms);
    expect(findings).toMatchObject([{ functions: ['build_index', 'main'], evidence: { reason: 'start_up' } }]);
    expect(findings[0].cost_ns / (5000 * ms)).toBeCloseTo(1, 1);
  });

  test('is told of imports only if it is long', async () => {
    expect((await startingIn(imports, 5000 * ms)).findings).toEqual([]);
    expect((await startingIn(imports, 40_000 * ms)).verdict).toMatch(/^The GPU is idle for 40 s of start-up/);
  });
});

describe('a process with eight GPUs', () => {
  const agents = Array.from({ length: 8 }, (_, at) => ({ id: 2 + at, type: 'GPU', type_index: at, pci: `0:${at}` }));
  /** Each GPU runs two kernels of half of its time, from its start on. */
  const driving = (stepMs, msOf, startMsOf = (_) => 0, more = {}) =>
    written(
      stepMs * ms + 20_000,
      (ns, { writer, kernel }) => {
        for (const { id, type_index: gpu } of agents.filter(({ type_index }) => msOf(type_index) > 0)) {
          const [start, halfNs] = [ns + 10_000 + startMsOf(gpu) * ms, (msOf(gpu) * ms) / 2];
          kernel(start, halfNs, id, 'gemm');
          kernel(start + halfNs, halfNs, id, 'attention');
          writer.add('sample', {
            time: ns,
            gauge: Gauge.gpuClockMhz,
            agent: id,
            value: msOf(gpu) === 15 ? 1400 : 2100,
          });
        }
        synchronise(writer, ns + 5000, ns + stepMs * ms + 15_000);
      },
      { info: { agents }, ...more },
    );

  test('gets no finding if they work alike', async () => {
    const { findings, efficiency } = await quickly(driving(10.2, (gpu) => 10 + gpu / 40));
    expect(findings).toEqual([]);
    expect(efficiency.parallel).toBeGreaterThan(0.98);
  });

  test('has a slow one named', async () => {
    const { findings, verdict } = await quickly(driving(15, (gpu) => (gpu === 5 ? 15 : 10)));
    expect(findings).toMatchObject([{ kind: 'straggler', ranks: [0], gpus: [7] }]);
    expect(verdict).toMatch(
      /^GPU 5 of rank 0 .* GPU 5 is slow: .* take 1.50 times the median, at 1400 MHz against 2100/,
    );
    expect(findings[0].cost_ns / (20 * 5 * ms)).toBeCloseTo(1, 1);
  });

  test('does not hide seven idle ones behind a busy one', async () => {
    const { findings, efficiency, time, roles } = await quickly(driving(16, (gpu) => (gpu === 0 ? 16 : 0.01)));
    expect(findings).toMatchObject([{ kind: 'gpu_idle', ranks: [0], gpus: [3, 4, 5, 6, 7, 8, 9] }]);
    expect(findings[0].cost_ns / (20 * 14 * ms)).toBeCloseTo(1, 1);
    for (const share of [
      efficiency.parallel,
      efficiency.load_balance,
      time.useful_ns / time.elapsed_ns,
      roles[0].busy,
    ]) {
      expect(share).toBeCloseTo(1 / 8);
    }
  });

  test('is told if they work in turn', async () => {
    const { findings, verdict } = await quickly(
      driving(
        16,
        () => 2,
        (gpu) => 2 * gpu,
      ),
    );
    expect(verdict).toMatch(/^The 8 GPUs of rank 0 \(node n0\) work in turn/);
    expect(findings[0].cost_ns / (20 * 14 * ms)).toBeCloseTo(1, 1);
  });

  test('is not blamed for a GPU that it only touches, and another rank works on', async () => {
    const folder = driving(10, (gpu) => [10][gpu], undefined, { size: 2 });
    driving(10, (gpu) => [0.01, 10][gpu], undefined, { size: 2, rank: 1, folder });
    const summary = await quickly(folder);
    expect(kindsOf(summary)).not.toContain('gpu_idle');
    expect(summary.efficiency.parallel).toBeGreaterThan(0.98);
  });
});
