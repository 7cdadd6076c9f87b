import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { onPath } from '../setup/mpis.ts';
import { run } from '../support/cli.ts';
import { mpiFamilies, mpiNamed, mpis } from '../support/mpi.ts';
import { expectCollectivesToMeet, expectMessagesToPair, program, record, recorded } from './support.ts';

const twice = (bytes = 0) => ({ count: 2, bytes: 2 * bytes });

describe.skipIf(!onPath('gfortran')).each(mpis)('Fortran (needs gfortran) under $name', (mpi) => {
  test.for([
    ['mpif.h', ['-fallow-argument-mismatch']],
    ['mpi', ['-DMODULE']],
    ['mpi_f08', ['-DF08']],
  ])('%s has each call counted once, at its own site', async ([, flags], { skip }) => {
    const path = await program(mpi, 'bindings.F90', flags).catch((error) => {
      skip(/different version of GNU Fortran/.test(error.message), 'its modules need another gfortran');
      throw error;
    });
    const { traces, folder } = await record(mpi, 2, [path]);
    expect(recorded(traces)).toEqual({
      MPI_Init: twice(),
      MPI_Comm_dup: twice(),
      MPI_Irecv: twice(),
      MPI_Isend: twice(24),
      MPI_Waitall: twice(24),
      MPI_Waitany: twice(),
      MPI_Sendrecv: twice(32),
      MPI_Allreduce: twice(40),
      MPI_Barrier: twice(),
      MPI_Iprobe: { count: 10_000, bytes: 0 },
      MPI_File_open: twice(),
      MPI_File_close: twice(),
      MPI_Comm_free: twice(),
      MPI_Finalize: twice(),
    });
    expect(new Set(traces[0].call.map(({ site }) => site.split('+')[0]))).toEqual(new Set([path]));
    expect(expectMessagesToPair(traces)).toBe(4);
    expect(expectCollectivesToMeet(traces)[1][0].datatype).toBe('MPI_DOUBLE_PRECISION');
    expect(existsSync(join(folder, 'named in Fortran'))).toBe(true);
  });
});

const python = '/usr/bin/python3';
const hasMpi4py = mpiNamed('openmpi4') && (await run([python, '-c', 'import mpi4py'])).exitCode === 0;

test.skipIf(!hasMpi4py)("mpi4py (Debian's) is recorded", async () => {
  const { traces } = await record(mpiNamed('openmpi4'), 2, [python, join(import.meta.dirname, 'programs/objects.py')]);
  expect(recorded(traces)).toMatchObject({ MPI_Allreduce: twice(40), MPI_Ssend: twice(24), MPI_Finalize: twice() });
  expect(expectMessagesToPair(traces)).toBe(4);
});

test.each(mpiFamilies)('threads under $name keep their messages and communicators apart', async (mpi) => {
  const { traces } = await record(mpi, 2, [await program(mpi, 'threads.c')]);
  expect(expectMessagesToPair(traces)).toBe(2 * 4 * 51);
  expect(expectCollectivesToMeet(traces)).toHaveLength(13);
  expect(new Set(traces[0].call.map(({ thread }) => thread)).size).toBe(5);
});
