import { describe, expect, test } from 'vitest';
import {
  allAbis,
  expectCollectivesToMeet,
  expectMessagesToPair,
  program,
  record,
  recorded,
  tallied,
} from './support.ts';

async function checked(mpi, ranks, source) {
  const { folder, traces } = await record(mpi, ranks, [await program(mpi, source)]);
  expect(recorded(traces)).toEqual(tallied(folder));
  return { traces, messages: expectMessagesToPair(traces), collectives: expectCollectivesToMeet(traces) };
}

describe.each(allAbis)('exact counts and bytes under $name', (mpi) => {
  test('point-to-point', async () => {
    const { messages, traces } = await checked(mpi, 2, 'messages.c');
    expect(messages).toBe(43);
    expect(traces[0].info.mpi.version).toMatch(new RegExp(`^(Open MPI v|MPICH Version: )${mpi.major}\\.`));
  });

  test('collectives', async () => {
    const { collectives } = await checked(mpi, 3, 'collectives.c');
    const described = (name) =>
      new Set(
        collectives
          .flat()
          .filter(({ operation }) => operation === name)
          .map(({ count, datatype, reduction, root, bytes }) => [count, datatype, reduction, root, bytes].join(' ')),
      );
    expect(described('allreduce')).toEqual(new Set(['7 MPI_DOUBLE MPI_SUM -1 56']));
    expect(described('reduce')).toEqual(new Set(['3 MPI_INT MPI_MAX 1 12']));
    expect(described('gather')).toEqual(new Set(['2 MPI_INT  1 24']));
    expect(described('scatter')).toEqual(new Set(['2 MPI_INT  1 24']));
    expect(described('allgatherv')).toEqual(new Set(['-1 MPI_INT  -1 24']));
  });

  test('communicators', async () => {
    const { messages, collectives } = await checked(mpi, 4, 'communicators.c');
    expect(messages).toBe(64);
    const broadcast = collectives.find(([{ operation }]) => operation === 'bcast');
    expect(JSON.parse(broadcast[0].communicator)).toMatchObject({ members: '0,2,1,3', firstGroup: 2 });
    expect(broadcast.map(({ root }) => root)).toEqual([3, -1, 3, 3]);
  });

  test('windows and files', async () => {
    const { messages, collectives } = await checked(mpi, 2, 'windows_and_files.c');
    expect(messages).toBe(0);
    expect(collectives.map(([{ operation }]) => operation).join(' ')).toBe(
      'comm_create win_fence win_fence comm_create file_all barrier file_all file_all finalize',
    );
  });

  test('the forms of MPI 4', async () => {
    const { collectives } = await checked(mpi, 2, 'newer_forms.c');
    expect(collectives.filter(([{ operation }]) => operation === 'bcast')).toHaveLength(2);
  });
});

test.each(allAbis.filter(({ major }) => major >= 5))('sessions under $name', async (mpi) => {
  expect((await checked(mpi, 2, 'sessions.c')).messages).toBe(2);
});
