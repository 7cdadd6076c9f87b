// What the back end must not cost the job.
import { describe, expect, test } from 'vitest';
import { profile } from '../stand-ins/rocprofiler/rocm.ts';

const names = (rows) => rows.map(({ name }) => name);
const dispatches = ({ kernel }) => kernel.map(({ dispatch }) => dispatch);

// The stand-in aborts where the real SDK may hang: when a context starts on interposed queues that are live.
describe('an SDK that interposes on queues by default', () => {
  const steps = 'saxpy pause stencil sync resume saxpy sync';
  const telling = { STAND_IN_TELL_INTERPOSITION: '1' };

  test('is told to intercept them', async () => {
    const { stdout, exitCode, trace } = await profile('1.3.2', [], steps, telling);
    expect([stdout, exitCode, dispatches(trace)]).toEqual(['intercepted', 0, [1, 3]]);
  });

  test('is left alone when no kernel is traced', async () => {
    expect((await profile('1.3.2', ['--kernel-trace=no'], steps, telling)).stdout).toBe('interposed');
  });

  test.each([
    [[], [1, 3], 1],
    [['--selected-regions'], [3], 0],
  ])('keeps the user’s own choice, and pauses still hold: %j', async (options, kernels, scratches) => {
    const env = { ...telling, ROCPROFILER_QUEUE_INTERPOSITION: '1' };
    const { stdout, exitCode, trace } = await profile('1.3.2', [...options, '--scratch-memory-trace'], steps, env);
    expect([stdout, exitCode, dispatches(trace), trace.memory.length]).toEqual(['interposed', 0, kernels, scratches]);
  });

  test('stops keeping memory at --max-sdk-memory all the same', async () => {
    const env = { STAND_IN_COUNT_CORRELATIONS: '1', ROCPROFILER_QUEUE_INTERPOSITION: '1' };
    const run = await profile('1.3.2', ['--max-sdk-memory', '5600'], 'mark 110*saxpy await-stop 500*saxpy sync', env);
    expect([run.stdout, run.trace.kernel.length]).toEqual(['110', 100]);
  });
});

describe('RCCL', () => {
  test.each(['count', 'hidden'])('calls cost the SDK no memory, after %s', async (first) => {
    const steps = `${first} communicator 1000*poll 50*alltoall sync`;
    const { stdout, trace } = await profile('1.0.0', [], steps, { STAND_IN_COUNT_CORRELATIONS: '1' });
    // One for each kernel's launch, and the synchronisation.
    expect(stdout).toBe('51');
    expect([trace.collective.filter(({ operation }) => operation === 'alltoall').length, trace.message]).toEqual([
      50,
      [],
    ]);
    expect(new Set(trace.kernel.map(({ link }) => link)).size).toBe(50);
  });

  test('that is linked statically is still recorded past --max-sdk-memory', async () => {
    const { trace } = await profile('1.0.0', ['--max-sdk-memory', '560'], 'hidden communicator 30*allreduce sync');
    expect(trace.info.gpu_stopped).toBeDefined();
    expect(names(trace.call).filter((name) => name === 'ncclAllReduce')).toHaveLength(30);
  });

  test.each(['rccl-again', 'another-rccl'])('gets its own calls, once each, after %s', async (step) => {
    const { trace, exitCode } = await profile('1.0.0', [], `hidden communicator ${step} allreduce sync`);
    expect([exitCode, trace.kernel.length]).toEqual([0, 1]);
    expect(names(trace.call)).toEqual(['ncclCommInitRank', 'ncclAllReduce', 'hipDeviceSynchronize']);
  });
});

test('a child that is forked while a kernel runs exits with its status, after its own handlers', async () => {
  const { stdout, trace } = await profile('1.0.0', [], 'saxpy farewell fork sync');
  expect([stdout.split('\n'), dispatches(trace)]).toEqual([['farewell', '7', 'farewell'], [1]]);
});

const everything = 'malloc upload stream push saxpy stencil pop communicator allreduce unload sync 20*saxpy sync free';
const everyService = ['-s', '--pmc', 'SQ_WAVES', '--max-sdk-memory', '1k'];

test('an app that traps every floating-point exception runs on', async () => {
  const { exitCode, trace } = await profile('1.0.0', everyService, `trap ${everything}`);
  expect([exitCode, names(trace.kernel)[0]]).toEqual([0, 'saxpy(int, float)']);
});

test.each([
  ['from the start', `starve ${everything}`],
  ['midway', `count starve ${everything}`],
])('a back end that gets no memory %s says so, and the app runs on', async (_, steps) => {
  const { exitCode, stderr, trace } = await profile('1.0.0', everyService, steps);
  expect(stderr).toMatch(/GPU work is not recorded/);
  expect([exitCode, names(trace.call)]).toEqual([0, expect.arrayContaining(['step', 'ncclAllReduce'])]);
});
