import { expect, test } from 'vitest';
import { summaryOf } from '../support/cli.ts';
import { anyMpi } from '../support/mpi.ts';
import { expectMessagesToPair, has, pairedMessages, program, record } from './support.ts';

async function alone(which) {
  const { folder, traces } = await record(anyMpi, 1, [await program(anyMpi, 'one_rank.c'), which]);
  return { folder, traces, ...traces[0] };
}

test('MPI_Pcontrol leaves calls out, and the numbering goes on', async () => {
  const { message, collective } = await alone('pauses');
  expect(message.map(({ bytes, sequence }) => `${bytes} ${sequence}`)).toEqual(['4 1', '4 1', '12 3', '12 3']);
  expect(collective.map(({ operation, sequence }) => `${operation} ${sequence}`)).toEqual(['barrier 2', 'finalize 3']);
});

test('wildcards and cancellations in any order are numbered as MPI matched them', async () => {
  const { traces, folder } = await alone('shuffled');
  expect(expectMessagesToPair(traces)).toBe(3000);
  expect((await summaryOf(folder)).messages).toMatchObject({ matched: 3000, unmatched: 0, bytes: 2 * 3000 * 3001 });
});

test('channels past the limit are marked as uncertain, and the earlier ones still count', async () => {
  const { message } = await alone('many-tags');
  const last = message.slice(-4).map((row) => [row.sequence, has('uncertain')(row)]);
  expect(last).toEqual([
    [2, false],
    [2, false],
    [1, true],
    [1, true],
  ]);
});

test('a wildcard that holds up too many receives is given up on, and they say so', async () => {
  const { traces, message } = await alone('late-wildcard');
  expect(pairedMessages(traces).filter(({ send, receive }) => send && receive)).toHaveLength(10_001);
  const numbered = message.filter((row) => has('receive')(row) && row.sequence > 0);
  expect(numbered.filter(has('uncertain'))).toHaveLength(10_001);
});
