// However a library is loaded, its calls reach the MPI that they would reach without us. They are recorded, or we say so.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { mustRun } from '../support/cli.ts';
import { besidesStarving } from '../support/disturbance.ts';
import { summaryOf } from '../support/jobs.ts';
import { anyMpi, mpiFamilies, mpiNamed } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';
import {
  expectCollectivesToMeet,
  launch,
  noticesIn,
  preload,
  preloaded,
  program,
  recorded,
  tallied,
} from './support.ts';

const shared = ['-shared', '-fPIC'];
const loader = (mpi = null, flags = []) => program(mpi, 'loader.c', ['-Wl,--no-as-needed', '-ldl', ...flags]);
const plugIn = (mpi, second = false) => program(mpi, 'plug_in.c', [...shared, ...(second ? ['-DSECOND'] : [])]);
const callsOf = ({ call }) => call.map(({ name }) => name.slice(4)).join(' ');
const lines = (text) => text.split('\n').sort();

/** One rank for each command line. */
function launchEach(mpi, [first, ...more]) {
  return launch(mpi, 1, [...preloaded(first), ...more.flatMap((command) => [':', '-n', '1', ...preloaded(command)])]);
}

describe.each(mpiFamilies)('under $name', (mpi) => {
  test("a plug-in's calls are recorded from its constructor on, however it binds", async () => {
    const [linked, unlinked, first, second] = await Promise.all([
      loader(mpi),
      loader(),
      plugIn(mpi),
      plugIn(mpi, true),
    ]);
    const steps = (host, one, other) => [host, `${one}=${first}`, 'start', `${other}=${second}`, 'b_sum'];
    const end = ['b_sum_by_handle', 'close', `deep=${second}`, 'finish'];
    const { exitCode, stderr, traces } = await launchEach(mpi, [
      [...steps(linked, 'now', 'deep'), ...end],
      [...steps(linked, 'lazy', 'lazy-deep'), ...end],
      [...steps(unlinked, 'lazy-deep', 'now'), ...end],
    ]);
    expect([exitCode, noticesIn(stderr)]).toEqual([0, '']);
    expect(traces.map(callsOf)).toEqual(Array(3).fill('Init Barrier Allreduce Allreduce Barrier Finalize'));
    expect(traces.map(({ info }) => info.unseen)).toEqual(Array(3).fill(undefined));
    expectCollectivesToMeet(traces);
  });
});

test('a plug-in that passes another tool by is recorded, and still passes it by', async () => {
  const tool = await program(anyMpi, 'other_tool.c', shared);
  const steps = [await loader(anyMpi), `now=${await plugIn(anyMpi)}`, 'start', `deep=${await plugIn(anyMpi, true)}`];
  const { stdout, traces } = await launch(anyMpi, 1, preloaded([...steps, 'finish'], [preload, tool]));
  expect([stdout, callsOf(traces[0])]).toEqual(['0 barriers', 'Init Barrier Finalize']);
});

test('a rank whose calls may have passed us by is told of, and not accused', async () => {
  const [first, second] = [await plugIn(anyMpi), await plugIn(anyMpi, true)];
  const steps = [`now=${first}`, 'start', `deep=${second}`, 'b_sum', 'b_broadcast', 'finish'];
  // A program built with -pg takes the call by which a new library tells of itself.
  const hosts = [await loader(anyMpi, ['-pg']), await loader(anyMpi), await loader(anyMpi)];
  const { stderr, traces, folder } = await launchEach(
    anyMpi,
    hosts.map((host) => [host, ...steps]),
  );
  expect(noticesIn(stderr)).toMatch(/^rocprof-hpc: [^\n]*RTLD_DEEPBIND[^\n]*$/);
  expect(traces.slice(0, 2).map(callsOf)).toEqual([
    'Init Allreduce Bcast Finalize',
    'Init Barrier Allreduce Bcast Finalize',
  ]);
  const { findings, notes } = await summaryOf(folder);
  expect(besidesStarving({ findings }).filter(({ kind }) => kind !== 'binding')).toEqual([]);
  expect(notes).toContainEqual(expect.stringMatching(/^On rank 0, .*RTLD_DEEPBIND/));
});

test('an MPI in a namespace of its own is told of', async () => {
  const mpi = mpiFamilies.at(-1);
  const command = [await loader(), `namespace=${await plugIn(mpi)}`, 'start', 'sum', 'finish'];
  const { stdout, stderr, folder } = await launch(mpi, 2, preloaded(command));
  expect(stdout).toBe('sum 2\nsum 2');
  expect(noticesIn(stderr)).toMatch(/^rocprof-hpc: [^\n]*dlmopen[^\n]*$/);
  const { notes, verdict } = await summaryOf(folder);
  expect(notes).toContainEqual(expect.stringMatching(/^On ranks 0-1, .*dlmopen/));
  expect(verdict).toMatch(/^There is no verdict on time/);
});

test("a serial stub and an MPI each get their own library's calls, whichever is loaded first", async () => {
  const stub = await program(null, 'serial_stub.c', shared);
  const solver = await program(null, 'serial_stub.c', [...shared, '-DSOLVER', stub]);
  const [host, real] = [await loader(), await plugIn(anyMpi)];
  const { stdout, stderr, traces } = await launchEach(anyMpi, [
    [host, `lazy=${solver}`, 'solve', `lazy=${real}`, 'start', 'sum', 'finish'],
    [host, `lazy=${real}`, `now=${solver}`, 'solve', 'start', 'sum', 'finish'],
    [host, `now=${real}`, `global=${solver}`, 'solve', 'start', 'sum', 'finish'],
  ]);
  const ofOne = 'stub init\nstub barrier\nstub allreduce\nstub barrier\nsum 3';
  expect([lines(stdout), noticesIn(stderr)]).toEqual([lines(Array(3).fill(ofOne).join('\n')), '']);
  expect(traces.map(callsOf)).toEqual(Array(3).fill('Init Allreduce Finalize'));
});

test.skipIf(mpiFamilies.length < 2)(
  'two MPIs each get their own calls, and the second is told of once it starts',
  async () => {
    const [host, first, second] = [await loader(), await plugIn(mpiFamilies[0]), await plugIn(mpiFamilies[1], true)];
    const load = [host, `lazy=${first}`, `now=${second}`, 'start'];
    const { stdout, traces } = await launchEach(mpiFamilies[0], [
      [...load, 'b_start', 'b_sum', 'sum', 'b_finish', 'finish'],
      // One that has been unloaded no longer counts as the first.
      [host, `now=${second}`, 'close', ...load.slice(1), 'sum', 'finish'],
    ]);
    expect(lines(stdout)).toEqual(['sum 1', 'sum 2', 'sum 2']);
    expect(traces.map(callsOf)).toEqual(Array(2).fill('Init Allreduce Finalize'));
    expect(traces.map(({ info }) => info.unseen)).toEqual([
      [{ what: 'mpi', text: expect.stringContaining('second MPI') }],
      undefined,
    ]);
  },
);

describe.skipIf(!mpiNamed('openmpi5'))('a library in front of Open MPI', () => {
  const mpi = mpiNamed('openmpi5');
  const libraries = join(mpi?.launcher ?? '', '../../lib');

  /** messages.c on a new libmpi, behind which lies the real one as `change` leaves it. */
  async function launchBehind(change) {
    const folder = scratchFolder();
    const real = readFileSync(join(libraries, 'libmpi.so.40'), 'latin1');
    writeFileSync(join(folder, 'libbak.so.40'), change(real.replace('libmpi.so.40\0', 'libbak.so.40\0')), 'latin1');
    const front = [join(import.meta.dirname, 'programs/split_library.c'), '-Wl,-soname,libmpi.so.40', 'libbak.so.40'];
    await mustRun(['gcc', ...shared, '-o', 'libmpi.so.40', ...front], { cwd: folder });
    const environment = ['env', `LD_LIBRARY_PATH=${folder}:${libraries}`];
    const path = await program(mpi, 'messages.c', ['-Wl,--enable-new-dtags']);
    return launch(mpi, 2, [...environment, ...preloaded([path], [preload, join(folder, 'libmpi.so.40')])]);
  }

  test('is Open MPI if it only has its variables elsewhere, as in version 6', async () => {
    const { traces, folder } = await launchBehind((real) => real.replace('PMPI_Comm_rank\0', 'QMPI_Comm_rank\0'));
    expect(recorded(traces)).toEqual(tallied(folder));
  });

  test('is unknown if a whole MPI lies behind it, since it may translate the ABI', async () => {
    const { traces } = await launchBehind((real) => real);
    expect(traces.map(({ call, info }) => [call.length, info.unseen.length])).toEqual(Array(2).fill([0, 1]));
  });
});
