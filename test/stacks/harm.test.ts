// What an unwinder could trip over. The sanitized runs are in ../recorder/sanitizers.test.ts.
import { describe, expect, test } from 'vitest';
import { placesProgram, sampled } from './places.ts';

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
