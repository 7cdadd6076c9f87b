import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { forbidding } from '../stacks/places.ts';
import { rcclInclude, standInRccl } from '../stand-ins/rccl/index.ts';
import { summaryOf } from '../support/jobs.ts';
import { compile } from '../support/mpi.ts';
import { runRanks, tracesByRank } from './jobs.ts';

const source = 'test/rccl/programs/newer-calls.cc';
const program = await compile(null, source, ['-std=c++17', '-g', rcclInclude, await standInRccl()]);

test("a communicator has the user's name, or its members and where it was made", async () => {
  const name = '=1+1 "<img src=x>\\\u001b[2J';
  const { folder } = await runRanks(2, [program, 'names', name]);
  const lines = readFileSync(installed(source), 'utf8').split('\n');
  const madeAt = (text) => `all ranks, made at newer-calls.cc:${1 + lines.findIndex((line) => line.includes(text))}`;
  const { collectives } = await summaryOf(folder);
  expect(collectives.map(({ communicator }) => communicator).sort()).toEqual(
    [
      name,
      'own (rank 0)',
      'own (rank 1)',
      madeAt('`older`'),
      'default_pg',
      'mesh (tp)',
      madeAt('group->Connect()'),
    ].sort(),
  );
});

test('a secret in a name is masked', async () => {
  const traces = tracesByRank((await runRanks(2, [program, 'names', 'password=hunter2'])).folder);
  expect(JSON.parse(traces[0].collective[0].communicator).title).toBe('password=***');
});

test('names are left out under a seccomp filter that kills on process_vm_readv', async () => {
  const command = [...(await forbidding('kill', 'process_vm_readv')), program, 'names', 'halo'];
  const traces = tracesByRank((await runRanks(2, command)).folder);
  expect(JSON.parse(traces[0].collective[0].communicator)).not.toHaveProperty('title');
});

test.each([1, 10_000])('a simulated group of %i collectives has no operations, and shifts none', async (count) => {
  const { folder } = await runRanks(2, [program, 'simulates', `${count}`], { kernels: true });
  const { collectives, messages, findings } = await summaryOf(folder);
  expect(collectives).toMatchObject([{ op: 'allreduce', count: 2, unmatched: 0, bytes: 8 }]);
  expect(messages).toMatchObject({ matched: 4, unmatched: 0 });
  expect(findings.map(({ kind }) => kind)).not.toContain('mismatch');
});

test('windows, puts and signals are calls, and a put has its bytes', async () => {
  const [{ call }] = tracesByRank((await runRanks(2, [program, 'puts'])).folder);
  expect(call.slice(1)).toMatchObject([
    { name: 'ncclCommWindowRegister', bytes: 0 },
    { name: 'ncclPutSignal', bytes: 40 },
    { name: 'ncclWaitSignal', bytes: 0 },
  ]);
});
