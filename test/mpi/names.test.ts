import { expect, test } from 'vitest';
import { summaryOf } from '../support/jobs.ts';
import { mpis } from '../support/mpi.ts';
import { program, record } from './support.ts';

test.each(mpis)('a communicator has its latest name, or where it was made, under $name', async (mpi) => {
  const { folder } = await record(mpi, 2, [await program(mpi, 'named.c', ['-g'])]);
  const { collectives, calls } = await summaryOf(folder);
  expect(Object.fromEntries(collectives.map(({ communicator, count }) => [communicator, count]))).toEqual({
    'halo "x"': 2,
    solver: 1,
    'MPI_Comm_dup at named.c:17 (all ranks)': 1,
  });
  expect(calls.map(({ name }) => name)).not.toContain('MPI_Comm_set_name');
});
