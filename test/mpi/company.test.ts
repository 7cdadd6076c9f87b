// The app behaves as it would without us, whatever else is in the process or the job.
import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { onPath } from '../setup/mpis.ts';
import { run } from '../support/cli.ts';
import { anyMpi, compile, mpiFamilies, mpiNamed, mpis } from '../support/mpi.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';
import { launch, pairedMessages, preload, preloaded, program, record, recorded, tallied } from './support.ts';

const shared = ['-shared', '-fPIC'];

test.each(mpis)('calls that fail under $name fail alike, and are counted', async (mpi) => {
  const path = await program(mpi, 'errors.cc', ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX']);
  const [bare, { stdout, folder, traces }] = await Promise.all([launch(mpi, 2, [path]), record(mpi, 2, [path])]);
  expect(stdout).toBe(bare.stdout);
  expect(stdout).toMatch(/after 19 errors$/);
  const { MPI_Allreduce, MPI_Bcast, MPI_Comm_free } = tallied(folder);
  expect(recorded(traces)).toMatchObject({ MPI_Allreduce, MPI_Bcast, MPI_Comm_free });
  expect(pairedMessages(traces).map(({ send, receive }) => [send.bytes, receive.sequence])).toEqual([
    [20, 1],
    [24, 2],
    [28, 3],
    [32, 4],
  ]);
  expect(traces[0].collective.map(({ operation }) => operation)).toEqual(['allreduce', 'allreduce', 'finalize']);
});

test.each(mpis)('a truncation under $name with statuses ignored ends as it does without us', async (mpi) => {
  const path = await program(mpi, 'truncations.c');
  const bare = await launch(mpi, 2, [path]);
  const { stdout, traces } = await record(mpi, 2, [path]);
  // The limit that docs/mpi.md states for MPICH 5.
  const seen = (text) => (mpi.name === 'mpich5' ? text.replace(/^(way 6.*) \d$/gm, '$1') : text);
  expect(seen(stdout)).toBe(seen(bare.stdout));
  const pairs = pairedMessages(traces);
  expect(pairs).toHaveLength(3 * stdout.split('\n').length);
  const wildcards = pairs.filter(({ send }) => send.tag === 2);
  expect(new Set(wildcards.map(({ receive }) => receive.bytes))).toEqual(new Set([12]));
  expect(pairs.filter(({ receive }) => !receive)).toEqual([]);
});

test.skipIf(!onPath('gfortran')).each(mpis)('so does one in Fortran (needs gfortran) under $name', async (mpi) => {
  const path = await program(mpi, 'truncation.f90', ['-fallow-argument-mismatch']);
  const [bare, wrapped] = await Promise.all([launch(mpi, 2, [path]), record(mpi, 2, [path])]);
  expect(wrapped.stdout).toBe(bare.stdout);
  expect(bare.stdout.split('\n')).toHaveLength(2);
});

test.each(mpiFamilies)('a job under $name ends when only one rank is wrapped', async (mpi) => {
  const path = await program(mpi, 'communicators.c');
  const { exitCode, traces } = await launch(mpi, 3, [path, ':', '-n', '1', ...preloaded([path])]);
  expect(exitCode).toBe(0);
  expect(traces.map(({ info }) => [info.rank, info.size])).toEqual([[3, 4]]);
});

test('two copies of the library record each call once', async () => {
  const copy = join(scratchFolder(), 'librocprof-hpc.so');
  copyFileSync(preload, copy);
  const { folder, traces } = await launch(anyMpi, 2, preloaded([await program(anyMpi, 'messages.c')], [preload, copy]));
  expect(recorded(traces)).toEqual(tallied(folder));
});

describe.each(mpiFamilies)('another PMPI tool under $name', (mpi) => {
  test.each(['before', 'after'])('works when it is preloaded %s us', async (place) => {
    const tool = await program(mpi, 'other_tool.c', shared);
    const libraries = place === 'before' ? [tool, preload] : [preload, tool];
    const { stdout, folder, traces } = await launch(mpi, 2, preloaded([await program(mpi, 'messages.c')], libraries));
    expect(stdout).toBe('4 barriers');
    expect(recorded(traces)).toMatchObject(tallied(folder));
  });
});

test('an unknown MPI gets all its arguments, and one notice', async () => {
  const library = await program(null, 'unknown_mpi.c', shared);
  const path = await program(null, 'unknown_mpi.c', ['-DPROGRAM', library]);
  const { stdout, stderr } = await run(preloaded([path]), { cwd: scratchFolder() });
  expect(stdout).toBe('42\n78');
  expect(stderr).toMatch(/^rocprof-hpc: [^\n]*MPI calls are not recorded$/);
});

const archive = '/usr/lib/x86_64-linux-gnu/libmpich.a';

test.skipIf(!existsSync(archive))("a statically linked MPI (Debian's MPICH) gets one notice", async () => {
  const libraries = [archive, '-lucp', '-lucs', '-l:libhwloc.so.15', '-lm', '-Wl,--as-needed'];
  const path = await program(mpiNamed('mpich4'), 'messages.c', ['-s', ...libraries]);
  const { exitCode, stderr } = await launch(mpiNamed('mpich4'), 2, preloaded([path]));
  expect(exitCode).toBe(0);
  expect(stderr).toMatch(/^rocprof-hpc: MPI is linked statically[^\n]*$/);
});

test.each([null, ...mpiFamilies])('a program that asks for MPI gets the true answer (%$)', async (mpi) => {
  const path = await compile(mpi, 'test/mpi/programs/asks_for_mpi.c', ['-Wl,--no-as-needed']);
  const cwd = scratchFolder();
  const [bare, wrapped] = await Promise.all([run([path]), run(preloaded([path]), { cwd })]);
  expect(bare.stdout).toContain(`weak: ${mpi ? '1 1' : '0 0'}`);
  expect([wrapped.stdout, wrapped.stderr, tracesIn(cwd)]).toEqual([bare.stdout, '', []]);
});
