// What an unwinder could trip over, and the system calls that it needs. The sanitized runs are in ../recorder/sanitizers.test.ts.
import { describe, expect, test } from 'vitest';
import { forbidding, placesProgram, sampled } from './places.ts';

const env = { ROCPROF_HPC_STACK_RATE: '1000' };

describe.concurrent('the app ends well, and is sampled again afterwards', () => {
  test.for([
    ['generated code on senseless stacks', 'generated'],
    ['a library that keeps being unloaded', 'unloading'],
    ['forks', 'forking'],
    ['a stack of its own', 'coroutine'],
  ])('%s', async ([, step], { skip }) => {
    skip(step === 'generated' && process.arch !== 'x64', 'needs x86-64');
    const PLUG_IN = await placesProgram(['-shared', '-fPIC']);
    const { timeIn, trace } = await sampled(`${step} 700 idle 200`, { env: { ...env, PLUG_IN } });
    expect(trace.damage).toEqual([]);
    expect(timeIn(/^main idle rest$/)).toBeGreaterThan(150e6);
  });
});

describe.concurrent.each(['perf_event_open', 'process_vm_readv', 'sched_setattr', 'close_range', 'quotactl_fd'])(
  'the app outlives a seccomp filter that kills on %s',
  (call) => {
    test('which it inherits, and the other calls still serve', async () => {
      const { trace, timeIn } = await sampled('compute 100 idle 300', { before: await forbidding('kill', call) });
      expect(trace.info.ending).toMatchObject({ how: 'exit', status: 0 });
      expect(trace.info.sampling.refused !== undefined).toBe(/^p/.test(call));
      expect(timeIn(/^main idle rest$/) > 0).toBe(call !== 'process_vm_readv');
    });

    test('which it adds itself, and the trace says that samples are missing', async () => {
      const { trace } = await sampled('compute 100 idle 100', { env: { KILLING_CALL: call } });
      expect(trace.info).toMatchObject({
        ending: { how: 'exit', status: 0 },
        sampling: { refused: expect.stringMatching(/forbids/) },
      });
    });
  },
);
