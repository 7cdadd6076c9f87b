// The faults of examples/faults/hangs.c on real MPI. The jobs mostly sleep, so they all run at once.
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { meanShares, timeShares } from '../../aggregator/model/time-shares.ts';
import { debians } from '../python/pythons.ts';
import { standInProgram, startRanks } from '../rccl/jobs.ts';
import { cli, rocprofHpc } from '../support/cli.ts';
import { summaryOf } from '../support/jobs.ts';
import { anyMpi, mpiFamilies, mpiNamed, mpirun } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';
import { faultsProgram, findingsOf, lineOf, napping, startFault, untilStill } from './jobs.ts';

vi.setConfig({ maxConcurrency: 8 });

// The program's `sum` is a thin wrapper, so its callers are the sites.
const [inFault, inWarmUp] = [lineOf('  sum(MPI_COMM_WORLD);'), lineOf('step < kWarmUpSteps')];

beforeAll(() => Promise.all([napping(), ...mpiFamilies.map(faultsProgram)]));

/** The summaries while it hangs and after it was ended. */
async function hang(mpi, fault, meanwhile = () => {}, options = []) {
  const { folder, launcher } = await startFault(mpi, fault, options);
  const summaries = [];
  try {
    await untilStill(folder, 5.5);
    summaries.push(await summaryOf(folder, { live: true }));
    await meanwhile(folder);
  } finally {
    launcher.kill();
    await launcher;
  }
  return [...summaries, await summaryOf(folder)];
}

describe.concurrent('planted faults', () => {
  test.each([
    [
      'chain',
      [1],
      /Rank 2 ha\w+ waited .* in MPI_Recv at hangs.c:\d+; rank 1 never sent .* Ranks 0,3 ha\w+ been held up/,
    ],
    ['subcommunicator', [2], /Rank 0 ha\w+ waited .* in MPI_Allreduce no. 1 of .*; rank 2 never entered it/],
    ['halo', [1], /Ranks 0,2 ha\w+ waited .* in MPI_Waitall .*; rank 1 never sent/],
    ['polling', [2], /Ranks 0-1,3 ha\w+ waited .* in MPI_Test for allreduce no. 8/],
    ['left-early', [1], /^Rank 1 left early: it called MPI_Finalize .* Rank 0 ha\w+ waited .* in MPI_Recv .* held up/],
    ['receive-ring', [0, 1, 2, 3], /deadlocked .* rank 0 waits in MPI_Recv .* for rank 1.* rank 3 waits .* for rank 0/],
    ['head-to-head', [1, 2], /Ranks 1-2 ha\w+ been deadlocked .* MPI_Ssend/],
    ['wrong-tag', [2], /for rank 0 \(tag 8\).* Rank 0 did send a message with tag 7/],
    ['one-result-too-many', [0], /rank 0 waits in MPI_Recv .* for any sender/],
    ['communicator-order', [1], /deadlocked .* same order/],
    ['skipped-collective', [3], /^Rank 3 left early: .* Ranks 0-2 ha\w+ waited .* in MPI_Allreduce no. 8/],
    ['wrong-operation', [2], /mend that mismatch/],
  ])('%s hangs, live and afterwards', async (fault, ranks, text) => {
    for (const summary of await hang(anyMpi, fault)) {
      const hangs = findingsOf(summary, 'hang');
      expect(hangs).toMatchObject([{ ranks, text: expect.stringMatching(text) }]);
      // The fault comes at the start, so it has cost nearly all the time since MPI_Init.
      const startUpNs = summary.calls.find(({ name }) => name === 'MPI_Init').max_ns;
      expect(hangs[0].cost_ns).toBeGreaterThan(Math.max(5e9, 0.9 * (summary.job.wall_ns - startUpNs) - 1e9));
      expect(findingsOf(summary, 'mismatch')).toMatchObject(/skipped|operation/.test(fault) ? [{ ranks }] : []);
      const { waiting, transfer } = meanShares(timeShares(summary));
      expect(summary.waiting.unended_ns).toBeGreaterThan(3 * 4e9);
      expect(transfer).toBeLessThan(waiting / 10);
    }
  });

  test('a server and a spare rank beside ranks that get on are no hang, and a report says that the job runs', async () => {
    const { folder, launcher } = await startFault(anyMpi, 'idle-ranks');
    try {
      await untilStill(folder, 5.5, 2);
      const { findings, notes, states } = await summaryOf(folder);
      expect(findings.filter(({ kind }) => /hang|incomplete/.test(kind))).toEqual([]);
      expect(notes[0]).toMatch(/^The job is still running/);
      expect(states.filter(({ for_ns }) => for_ns > 5e9).map(({ ranks }) => ranks)).toEqual([[2], [3]]);
    } finally {
      launcher.kill();
      await launcher;
    }
    const ended = await summaryOf(folder);
    expect(findingsOf(ended, 'hang')).toEqual([]);
    expect(ended.notes.join()).not.toMatch(/still running/);
  });

  test.for(['recv(source=1)', 'Barrier()'])(
    'an exception in mpi4py leaves the other rank in %s',
    async (call, { skip }) => {
      const mpi = mpiNamed('openmpi4');
      skip(!mpi || debians.isMissing, "needs Debian's Open MPI and mpi4py");
      const folder = scratchFolder();
      const code = `from mpi4py.MPI import COMM_WORLD as world\nworld.Barrier()\n1 / (1 - world.rank)\nworld.${call}`;
      const launcher = mpirun(mpi, 2, [rocprofHpc, '-d', folder, debians.program, '-c', code], {
        env: await napping(),
      });
      try {
        await untilStill(folder, 5.5, 2);
        const summary = await summaryOf(folder, { live: true });
        expect(summary.verdict).toMatch(/^Rank 1 left early: .* uncaught exception/);
        expect(findingsOf(summary, 'hang')).toMatchObject([{ ranks: [1] }]);
      } finally {
        launcher.kill();
        await launcher;
      }
    },
  );

  test('with totals alone, the absent rank and its last call are still found', async () => {
    for (const summary of await hang(anyMpi, 'halo', undefined, ['--summary-only'])) {
      expect(findingsOf(summary, 'hang')).toMatchObject([
        { ranks: [1], text: expect.stringContaining('last left MPI_Allreduce') },
      ]);
    }
  });

  test('a rank that is absent from an RCCL collective of the stand-in is named', async () => {
    const { folder, ranks } = await startRanks(3, [await standInProgram(), 'hang'], { kernels: true });
    try {
      await untilStill(folder, 5.5, 3);
      const hangs = findingsOf(await summaryOf(folder, { live: true }), 'hang');
      expect(hangs).toMatchObject([{ ranks: [1], text: expect.stringMatching(/^Ranks 0,2 .* in ncclAllReduce/) }]);
    } finally {
      for (const rank of ranks) rank.kill();
      await Promise.all(ranks);
    }
  });

  test.each(mpiFamilies.slice(1))('the absent rank is named under $name too', async (mpi) => {
    for (const summary of await hang(mpi, 'absent'))
      expect(findingsOf(summary, 'hang')).toMatchObject([{ ranks: [3] }]);
  });

  test('without samples, status names the absent rank and asks a debugger for its stack', async () => {
    const look = async (folder) => {
      const [text, json] = await Promise.all([cli(['status', folder, '--stacks']), cli(['status', folder, '--json'])]);
      expect(text).toMatchObject({ exitCode: 0, stderr: '' });
      expect(text.stdout).toMatch(new RegExp(`^0-2 +[\\d.]+ s +3 +in MPI_Allreduce no. 8 at ${inFault}$`, 'm'));
      expect(text.stdout).toMatch(/^Stack of rank 3 [\s\S]* get_stuck /m);
      expect(JSON.parse(json.stdout).findings).toMatchObject([{ kind: 'hang', ranks: [3] }]);
    };
    const [live, ended] = await hang(anyMpi, 'absent', look, ['--stack-rate', '0']);
    const expected = `in MPI_Allreduce no. 8 at ${inFault}; rank 3 never entered it, and last left MPI_Allreduce at ${inWarmUp}`;
    expect(live.findings).toMatchObject([{ ranks: [3], text: expect.stringContaining(expected) }]);
    expect(live.findings[0].text).toContain('main thread is sleeping');
    expect(findingsOf(ended, 'hang')).toMatchObject([{ ranks: [3] }]);
    expect(findingsOf(ended, 'incomplete')).toMatchObject([{ ranks: [] }]);
  });

  test.each([
    ['wrong-count', 'mismatch', [3], /Rank 3 passed a count of 8 .* where ranks 0-2 passed a count of 4/],
    ['wrong-type', 'mismatch', [1], /Rank 1 passed MPI_FLOAT .* where ranks 0,2-3 passed MPI_INT/],
    ['wrong-root', 'mismatch', [3], /Rank 3 passed root 3 /],
    ['wrong-reduction', 'mismatch', [0], /Rank 0 passed MPI_MAX /],
    ['same-core', 'binding', [0, 1, 2, 3], /pinned to the same CPU \d+ of/],
    ['segfault', 'incomplete', [2], /^Rank 2 .* ended first: it got SIGSEGV .* in MPI_Allreduce no. 8/],
    ['abort', 'incomplete', [2], /^Rank 2 .* ended first: it called MPI_Abort\(3\)/],
    ['killed', 'incomplete', [2], /^Rank 2 .* ended first: it fell silent .* after MPI_Allreduce/],
    ['early-exit', 'incomplete', [2], /^Rank 2 .* ended first: it exited .* did not call MPI_Finalize/],
  ])('%s is found', async (fault, kind, ranks, text) => {
    const { folder, launcher } = await startFault(anyMpi, fault);
    await launcher;
    const summary = await summaryOf(folder);
    expect(findingsOf(summary, kind)).toMatchObject([{ ranks, text: expect.stringMatching(text) }]);
  });

  test('a healthy job has none of these findings, and status says that it is over', async () => {
    const { folder, launcher } = await startFault(anyMpi, 'none');
    expect((await launcher).exitCode).toBe(0);
    const { findings, states } = await summaryOf(folder);
    expect(findings.filter(({ kind }) => /hang|mismatch|incomplete|binding/.test(kind))).toEqual([]);
    expect(states).toEqual([]);
    expect((await cli(['status', folder, '--stacks'])).stdout).toMatch(/ended normally[\s\S]*no stack to take/);
  });
});
