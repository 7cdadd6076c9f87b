// A step of a batch job that makes no event adds a line to one file, and ends as it would have.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { compile } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';
import { programs } from './support.ts';

async function step(words, variables = {}) {
  const [cwd, program] = [scratchFolder(), await compile(null, `${programs}/plain.c`, ['-rdynamic'])];
  const env = { PATH: process.env.PATH, PBS_JOBID: '7', ROCPROF_OUTPUT_PATH: 'traces', ...variables };
  const { exitCode, stdout, stderr } = await cli([program, ...words], { cwd, env, extendEnv: false });
  expect({ exitCode, stdout, stderr }).toEqual({ exitCode: 3, stdout: '', stderr: '' });
  return cwd;
}

describe.concurrent('a step without events', () => {
  test('is noted, though its environment can no longer be read', async () => {
    const line = readFileSync(join(await step(['drop-variable']), 'traces/steps.rhpc.jsonl'), 'utf8');
    expect(JSON.parse(line)).toMatchObject({ job: '7', size: 1, status: 3 });
  });

  test.each([
    ['its file server never answers', { STUCK: '1' }],
    ['its folder cannot be made', { ROCPROF_OUTPUT_PATH: '/dev/null/traces' }],
    ['it is in no batch job', { PBS_JOBID: '' }],
  ])('ends and leaves nothing where %s', async (_, variables) => {
    expect(readdirSync(await step([], variables))).toEqual([]);
  });
});
