// Polls in a tight loop are counted, and only a sample of them is timed.
import { expect, test } from 'vitest';
import { anyMpi, mpiFamilies } from '../support/mpi.ts';
import { has, launch, preload, preloaded, program, record, recorded, tallied } from './support.ts';

const polls = (mpi) => program(mpi, 'polls.c', ['-ldl']);

function expectSoundRows(rows) {
  const ends = new Map();
  for (const { thread, start, end, idle, repeats, shortest, longest } of rows) {
    expect(start).toBeGreaterThanOrEqual(ends.get(thread) ?? start);
    ends.set(thread, end);
    expect(idle).toBeGreaterThanOrEqual(0);
    if (repeats === 0) continue;
    expect(end - start - idle).toBeGreaterThanOrEqual(shortest * (repeats + 1));
    expect(end - start - idle).toBeLessThanOrEqual(longest * (repeats + 1));
  }
}

test.each(mpiFamilies)('polling under $name folds into a few rows that keep its count', async (mpi) => {
  const { folder, traces } = await record(mpi, 1, [await polls(mpi), 'shapes']);
  expect(recorded(traces)).toEqual(tallied(folder));
  expect(traces[0].call.length).toBeLessThan(300);
  expectSoundRows(traces[0].call);
});

test.each(mpiFamilies)('the poll that succeeds under $name has its message', async (mpi) => {
  const { folder, traces } = await record(mpi, 1, [await polls(mpi), 'successes']);
  expect(recorded(traces)).toEqual(tallied(folder));
  const taken = traces[0].message.filter((row) => has('receive')(row) && has('completed')(row)).slice(0, 40);
  expect(taken.map(({ tag, bytes }) => [tag, bytes])).toEqual(taken.map((_, at) => [at + 1, 4 * (at + 1)]));
  expect(taken).toHaveLength(40);
  expectSoundRows(traces[0].call);
});

// The loop lasts a second. The documented bound is an eighth of that plus 16 ms; the rest is for the average.
test.for([
  ['all alike', 1, 0, 'inside'],
  ['one in 300 is long', 300, 100_000, 'inside'],
  ['one in 3,000 is very long', 3000, 2_000_000, 'inside'],
  ['one in 3,000 is followed by work', 3000, 2_000_000, 'after'],
])('the time in polls is right when %s', { retry: 2 }, async ([, ...pace]) => {
  const standIn = await program(anyMpi, 'slow_polls.c', ['-shared', '-fPIC']);
  const command = [await polls(anyMpi), 'paced', ...pace.map(String)];
  const { stdout, traces, folder } = await launch(anyMpi, 1, preloaded(command, [preload, standIn]));
  expect(recorded(traces)).toEqual(tallied(folder));
  const rows = traces[0].call.filter(({ name }) => name === 'MPI_Iprobe');
  const insideNs = rows.reduce((sum, { start, end, idle }) => sum + end - start - idle, 0);
  expect(Math.abs(insideNs - Number(stdout))).toBeLessThan(1.8e8);
});

test('polls outside a collection period are left out', async () => {
  const env = { ROCPROF_COLLECTION_PERIOD: '0:1500000000:1' };
  const { call } = (await launch(anyMpi, 1, preloaded([await polls(anyMpi), 'spins']), env)).traces[0];
  const endNs = Math.max(0, ...call.filter(({ name }) => name === 'MPI_Test').map(({ end }) => end));
  expect(endNs).toBeGreaterThan(0);
  expect(endNs).toBeLessThan(1.75e9);
});

test('polls before a long silence are all in the trace of a rank that is then killed', async () => {
  const { traces, folder } = await launch(anyMpi, 1, preloaded([await polls(anyMpi), 'stops']));
  expect(recorded(traces)).toEqual(tallied(folder));
});

test('a rank that is killed while it spins has lost less than a second, and shows what it awaits', async () => {
  const { call, state } = (await launch(anyMpi, 1, preloaded([await polls(anyMpi), 'spins']))).traces[0];
  const rows = call.filter(({ name }) => name === 'MPI_Test');
  expect(rows.at(-1).end - rows[0].start).toBeGreaterThan(1.5e9);
  expect(state).toMatchObject({ call: [{ name: 'MPI_Test', start: rows[0].start }], message: [{ tag: 1 }] });
  expectSoundRows(call);
});
