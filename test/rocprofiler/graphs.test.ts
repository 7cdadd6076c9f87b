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

test.for([
  ['allreduce', ['rccl']],
  ['saxpy', undefined],
])('replays of %s take at most a quarter more than --max-sdk-memory', async ([captured, unseen]) => {
  const steps = `stream communicator capture ${captured} end instantiate 1000*replay`;
  const env = { STAND_IN_COUNT_CORRELATIONS: '1' };
  const { stdout, trace } = await profile('1.0.0', ['--max-sdk-memory', '5600', '--kernel-trace=no'], steps, env);
  expect(stdout).toBe('125');
  expect(trace.info.unseen?.map(({ what }) => what)).toEqual(unseen);
});
