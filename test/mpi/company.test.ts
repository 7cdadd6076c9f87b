// The app behaves as it would without us, whatever else is in the process or the job.
import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { onPath } from '../setup/mpis.ts';
import { rocprofHpc, run } from '../support/cli.ts';
import { summaryOf } from '../support/jobs.ts';
import { anyMpi, compile, mpiFamilies, mpiNamed, mpis } from '../support/mpi.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';
import {
  launch,
  noticesIn,
  pairedMessages,
  preload,
  preloaded,
  program,
  record,
  recorded,
  tallied,
} from './support.ts';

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
  expect(stdout).toBe(bare.stdout);
  const pairs = pairedMessages(traces);
  expect(pairs).toHaveLength(3 * stdout.split('\n').length);
  const wildcards = pairs.filter(({ send, receive }) => send.tag === 2 && receive);
  expect(new Set(wildcards.map(({ receive }) => receive.bytes))).toEqual(new Set([12]));
  // MPICH 5 frees the other request, and nobody learns what it received.
  const freed = mpi.name === 'mpich5' ? stdout.match(/^way 6.* 1$/gm) : [];
  expect(pairs.filter(({ receive }) => !receive)).toHaveLength(freed.length);
});

test.skipIf(!onPath('gfortran')).each(mpis)('so does one in Fortran (needs gfortran) under $name', async (mpi) => {
  const path = await program(mpi, 'truncation.f90', ['-fallow-argument-mismatch']);
  const [bare, wrapped] = await Promise.all([launch(mpi, 2, [path]), record(mpi, 2, [path])]);
  expect(wrapped.stdout).toBe(bare.stdout);
  expect(bare.stdout.split('\n')).toHaveLength(2);
});

test.each(mpiFamilies)('calls under $name raise no floating-point flag, and take little stack', async (mpi) => {
  const path = await program(mpi, 'guest.c', ['-lm']);
  const [bare, wrapped] = [await launch(mpi, 1, [path]), await record(mpi, 1, [path])];
  expect(recorded(wrapped.traces)).toEqual(tallied(wrapped.folder));
  const [[bareFlags, bareBytes], [flags, bytes]] = [bare, wrapped].map(({ stdout }) => stdout.split(' ').map(Number));
  expect([bareFlags, flags]).toEqual([0, 0]);
  expect(bytes - bareBytes).toBeLessThan(4096);
});

test('a program that has left us no memory goes on', async () => {
  const { exitCode, stdout, stderr } = await launch(anyMpi, 1, preloaded([await program(anyMpi, 'starved.c')]));
  expect([exitCode, stdout]).toEqual([0, 'done']);
  expect(stderr).toContain('recording stops here and the program goes on: the process is out of memory');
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
  const cwd = scratchFolder();
  const { stdout, stderr } = await run(preloaded([path]), { cwd });
  expect(stdout).toBe('42\n78');
  expect(noticesIn(stderr)).toMatch(/^rocprof-hpc: [^\n]*MPI calls are not recorded$/);
  expect((await summaryOf(cwd)).notes).toContainEqual(expect.stringMatching(/^On rank 0, .*not Open MPI/));
});

const archive = '/usr/lib/x86_64-linux-gnu/libmpich.a';

test.skipIf(!existsSync(archive))("a statically linked MPI (Debian's MPICH) gets one notice", async () => {
  const libraries = [archive, '-lucp', '-lucs', '-l:libhwloc.so.15', '-lm', '-Wl,--as-needed'];
  const path = await program(mpiNamed('mpich4'), 'messages.c', ['-s', ...libraries]);
  const { exitCode, stderr, folder } = await launch(mpiNamed('mpich4'), 2, preloaded([path]));
  expect(exitCode).toBe(0);
  expect(noticesIn(stderr)).toMatch(/^rocprof-hpc: MPI is linked statically[^\n]*$/);
  expect((await summaryOf(folder)).notes).toContainEqual(expect.stringMatching(/^On ranks 0-1, MPI is linked stat/));
});

test.each([
  [[], ['-static'], 1],
  [['-d', 'traces'], ['-static-pie'], 1],
  [[], [], 0],
])('a wholly static program gets one notice (%j %j)', async (options, flags, notices) => {
  const path = await program(null, 'unknown_mpi.c', [
    '-DPROGRAM',
    await program(null, 'unknown_mpi.c', ['-c']),
    ...flags,
  ]);
  const { stdout, stderr } = await launch(anyMpi, 2, [rocprofHpc, ...options, path]);
  expect(stdout.match(/42/g)).toHaveLength(2);
  expect(stderr.split('linked statically')).toHaveLength(1 + notices);
});

test.each([null, ...mpiFamilies])('a program that asks for MPI gets the true answer (%$)', async (mpi) => {
  const path = await compile(mpi, 'test/mpi/programs/asks_for_mpi.c', ['-Wl,--no-as-needed']);
  const cwd = scratchFolder();
  const [bare, wrapped] = await Promise.all([run([path]), run(preloaded([path]), { cwd })]);
  expect(bare.stdout).toContain(`weak: ${mpi ? '1 1' : '0 0'}`);
  expect([wrapped.stdout, wrapped.stderr, tracesIn(cwd)]).toEqual([bare.stdout, '', []]);
});
