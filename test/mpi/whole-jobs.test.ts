// Whole jobs, from the command line to the summary.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rocprofHpc, summaryOf } from '../support/cli.ts';
import { describeOnCluster } from '../support/cluster.ts';
import { mpiFamilies, mpiNamed, mpirun } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';
import { program, reported, tallied } from './support.ts';

const input = '/usr/share/lammps/examples/melt/in.melt';
const lammps = ['/usr/bin/lmp', '-in', input, '-screen', 'none', '-log'];
const lacksLammps = !existsSync(input) || !existsSync(lammps[0]);

function expectAllMatched(summary, size) {
  expect(summary.ranks.map(({ complete }) => complete)).toEqual(Array(size).fill(true));
  expect(summary.messages.unmatched).toBe(0);
  expect(summary.collectives.filter(({ unmatched }) => unmatched > 0)).toEqual([]);
  expect(summary.findings.filter(({ kind }) => ['mismatch', 'hang', 'incomplete'].includes(kind))).toEqual([]);
}

/** `launch` runs a command on `size` ranks in the folder. */
async function expectLammpsUnchanged(size, launch) {
  const folder = scratchFolder();
  const results = async (wrapper, log) => {
    expect((await launch([...wrapper, ...lammps, log], folder)).exitCode).toBe(0);
    return /^\s*Step .*?^Loop time/ms.exec(readFileSync(join(folder, log), 'utf8'))[0];
  };
  expect(await results([rocprofHpc, '-d', 'traces'], 'traced.log')).toBe(await results([], 'bare.log'));
  const summary = await summaryOf(join(folder, 'traces'));
  expectAllMatched(summary, size);
  const { MPI_Send, MPI_Sendrecv, MPI_Wait } = reported(summary);
  expect(summary.messages.matched).toBe(MPI_Send.count + MPI_Sendrecv.count);
  expect(MPI_Wait.bytes).toBe(MPI_Send.bytes);
  return summary;
}

describe.each(mpiFamilies)('the summary under $name', (mpi) => {
  test.each([
    ['messages.c', 2, 43],
    ['collectives.c', 3, 0],
    ['communicators.c', 4, 64],
    ['windows_and_files.c', 2, 0],
    ['newer_forms.c', 2, mpi.name === 'openmpi4' ? 0 : mpi.family === 'mpich' ? 9 : 8],
  ])('has the counts and bytes of %s', async (source, size, messages) => {
    const cwd = scratchFolder();
    await mpirun(mpi, size, [rocprofHpc, '-d', 'traces', await program(mpi, source)], { cwd, reject: true });
    const summary = await summaryOf(join(cwd, 'traces'));
    expect(reported(summary)).toEqual(tallied(cwd));
    expect(summary.messages.matched).toBe(messages);
    expectAllMatched(summary, size);
  });
});

test.skipIf(lacksLammps)("Debian's LAMMPS under mpirun gives the same results, with all matched", async () => {
  await expectLammpsUnchanged(4, (command, cwd) => mpirun(mpiNamed('openmpi4'), 4, command, { cwd }));
});

describeOnCluster('on three Slurm nodes', (cluster) => {
  test.skipIf(lacksLammps)("Debian's LAMMPS gives the same results, with all matched", async () => {
    const srun = ['srun', '-N3', '-n3', '--mpi=pmix'];
    const { nodes } = await expectLammpsUnchanged(3, (command, cwd) => cluster.run([...srun, ...command], { cwd }));
    expect(nodes).toHaveLength(3);
  });
});
