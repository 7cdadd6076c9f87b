// Graphs and unended kernels in the ROCm back end, on the stand-in SDK. There an all-reduce's kernel has two workgroups
// for each member.
import { describe, expect, test } from 'vitest';
import { operationsOf } from '../rccl/jobs.ts';
import { profile } from '../stand-ins/rocprofiler/rocm.ts';

/** Each operation's members and number, and the members that its kernels were made for. */
const replayed = (trace) =>
  operationsOf(trace).map(({ communicator, sequence, kernels }) =>
    [communicator.size, sequence, ...kernels.map(({ gridX }) => gridX / 512)].join(' '),
  );
const of = async (version, steps, options = []) => replayed((await profile(version, options, steps)).trace);

describe.concurrent.each(['0.6.0', '1.0.0'])('SDK %s', (version) => {
  test.for(['count', 'hidden'])('two graphs, with eager calls between, after %s', async (first, { expect }) => {
    const graphs = 'capture saxpy 2*allreduce end instantiate capture allreduce saxpy end instantiate';
    const steps = `${first} stream communicator ${graphs} replay allreduce switch 2*replay sync`;
    // Making the communicator was its first collective.
    expect(await of(version, steps)).toEqual([2, 3, 4, 5, 6, 7].map((sequence) => `4 ${sequence} 4`));
  });

  test('communicators on parallel branches, one with a kernel that is not named for RCCL', async ({ expect }) => {
    const capture = 'capture communicator allreduce three allreduce pair allreduce saxpy end';
    expect(await of(version, `stream ${capture} instantiate reverse replay sync`)).toEqual(['4 2 4', '3 2 3', '2 2 2']);
  });

  test('an update counts only if it succeeds', async ({ expect }) => {
    const [first, other] = ['communicator capture allreduce end instantiate', 'three capture allreduce end update'];
    const steps = `stream ${first} replay ${other} replay pair capture 2*allreduce end update replay sync`;
    expect(await of(version, steps)).toEqual(['4 2 4', '3 2 3', '3 3 3']);
  });

  test('captures and replays in a pause still count', async ({ expect }) => {
    const steps = 'stream pair pause capture allreduce end instantiate 3*replay resume replay sync';
    expect(await of(version, steps)).toEqual(['2 5 2']);
  });

  test("the queue's first kernel that has not ended is in the state", async ({ expect }) => {
    const { trace } = await profile(version, [], 'saxpy sync stream push stencil saxpy terminate');
    expect(trace.state.kernel).toMatchObject([
      { name: 'void solver::stencil<double>(double*)', stream: 1, range: 'step', dispatch: 2 },
    ]);
  });
});

test('replays are still numbered past --max-sdk-memory', async () => {
  const steps = 'stream communicator capture allreduce end instantiate replay sync 100*saxpy 2*replay allreduce sync';
  expect(await of('1.0.0', steps, ['--max-sdk-memory', '2K'])).toEqual(['4 2 4', '4 3', '4 4', '4 5']);
});

test('captures, replays and ranges cost the SDK no memory past --max-sdk-memory', async () => {
  const steps = 'hidden stream communicator 200*saxpy capture allreduce end instantiate 1000*replay 500*mark';
  const env = { STAND_IN_COUNT_CORRELATIONS: '1' };
  const { stdout, trace } = await profile('1.0.0', ['--max-sdk-memory', '5600'], steps, env);
  const marks = trace.call.filter(({ name }) => name === 'here');
  expect([stdout, replayed(trace).at(-1), marks.length, trace.info.unseen]).toEqual(['101', '4 1001', 500, undefined]);
});

test('a launch that fails leaves the numbers in doubt', async () => {
  const { trace } = await profile('1.0.0', [], 'stream communicator capture allreduce end instantiate bad-replay');
  expect(trace.info.unseen).toMatchObject([{ what: 'rccl', text: expect.stringContaining('a launch of their graph') }]);
});

// The budget is for 20,000 calls. The next window opens within about 2 s, but only when the program awaits it.
describe.concurrent('past half of --max-sdk-memory', () => {
  const inWindows = (before, after) =>
    profile('1.0.0', ['--max-sdk-memory', '1120000'], `stream ${before} hold-window 10000*saxpy ${after}`, {
      STAND_IN_COUNT_CORRELATIONS: '1',
    });

  test('the GPU is seen again in the next window, and the numbers hold', async ({ expect }) => {
    const before = 'communicator capture allreduce end instantiate replay';
    const after = 'sync 2*replay allreduce 9000*stencil sync await-window replay allreduce sync';
    const { trace, stdout } = await inWindows(before, after);
    expect(replayed(trace)).toEqual(['4 2 4', '4 3', '4 4', '4 5', '4 6 4', '4 7 4']);
    expect([stdout, trace.kernel.length, trace.info.gpu_stopped]).toEqual(['10004', 10000, undefined]);
    expect(trace.call.filter(({ name }) => name === 'hipDeviceSynchronize')).toHaveLength(3);
    expect(trace.info.gpu_windows).toEqual([
      [0, expect.any(Number)],
      [trace.kernel.at(-2).start, null],
    ]);
  });

  test('a window takes only a small part of the rest', async ({ expect }) => {
    const { trace, stdout } = await inWindows('count', 'sync await-window hold-window 9000*saxpy');
    const rest = Number(stdout) - 10001;
    expect([rest > 16, rest < 2500, trace.info.gpu_stopped]).toEqual([true, true, undefined]);
  });

  test('a window that opens inside a launch gives no kernel to another operation', async ({ expect }) => {
    const capture = 'capture communicator allreduce capture-await-window three allreduce end instantiate';
    const { trace } = await inWindows(capture, 'replay sync');
    expect(replayed(trace)).toEqual(['4 2', '3 2']);
    expect(trace.kernel.filter(({ name }) => name.startsWith('nccl'))).toEqual([]);
  });
});
