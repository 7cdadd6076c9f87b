// Real MPI jobs that hang, told from their traces alone: while they run, and after SIGKILL.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli, rocprofHpc, run } from '../support/cli.ts';
import { summaryOf } from '../support/jobs.ts';
import { anyMpi, mpiNamed, mpirun } from '../support/mpi.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';
import { findingsOf, lineOf, napping, startFault, untilStill } from './jobs.ts';

/** What `status --stacks` prints while it hangs, and the hang's finding once every rank was killed. */
async function hang({ folder, launcher }) {
  let printed = '';
  try {
    await untilStill(folder, 5.5);
    printed = (await cli(['status', folder, '--stacks'], { reject: true })).stdout;
    for (const pid of tracesIn(folder).map((path) => readTrace(path).info.pid)) process.kill(pid, 'SIGKILL');
  } finally {
    launcher.kill();
    await launcher;
  }
  const [finding] = findingsOf(await summaryOf(folder), 'hang');
  expect(printed).not.toContain('Stack of rank');
  expect(readTrace(tracesIn(folder)[0]).info.ending ?? null).toBe(null);
  return { printed, live: printed.replaceAll('\n', ' '), finding };
}

const python = '/usr/bin/python3';
const hasMpi4py = mpiNamed('openmpi4') && (await run([python, '-c', 'import mpi4py'])).exitCode === 0;

describe.concurrent("a hang names the absent rank's line", () => {
  test('where it sleeps, and the tree shows who is where', async () => {
    const { printed, live, finding } = await hang(await startFault(anyMpi, 'absent'));
    const [sleeping, calling] = [lineOf('pause();'), lineOf('if (rank == 3) get_stuck()')];
    const where = `in \`get_stuck\` (${sleeping}), called from \`absent\` (${calling}), and blocked there in \`pause\`.`;
    expect(live).toContain(`Rank 3 is ${where}`);
    expect(finding).toMatchObject({ ranks: [3], functions: ['get_stuck'], text: expect.stringContaining(where) });
    const tree = printed.slice(printed.indexOf('ranks  main threads')).split('\n');
    expect(tree.slice(1).map((line) => line.replace(/[\d.]+ s\]/, 'some s]'))).toEqual([
      `0-3    main (${lineOf('fault->run()')})`,
      expect.stringMatching(/^0-2 {4}├ absent \(hangs.c:\d+\) > sum \(hangs.c:\d+\) > MPI_Allreduce$/),
      `3      └ absent (${calling}) > get_stuck (${sleeping}) > pause  [blocked for some s]`,
      '',
      expect.stringMatching(/^Not shown: \d+ idle helper threads of ranks 0-3\.$/),
    ]);
  });

  test.each([[[]], [['--summary-only']]])('where it computes for ever, with options %j', async (options) => {
    const { live, finding } = await hang(await startFault(anyMpi, 'endless-loop', options));
    const where = `in \`converge\` (${lineOf('while (error > 1)')}), called from \`endless_loop\``;
    expect(live).toContain(`Rank 3 is ${where}`);
    expect(finding.text).toContain(`Rank 3 was ${where}`);
    expect(finding.text).toContain('running there');
  });

  test.skipIf(!hasMpi4py)("in Python (Debian's mpi4py)", async () => {
    const folder = scratchFolder();
    const command = [rocprofHpc, '-d', folder, python, join(import.meta.dirname, 'stuck.py')];
    const launcher = mpirun(mpiNamed('openmpi4'), 4, command, { env: await napping() });
    const { printed, live, finding } = await hang({ folder, launcher });
    const where = 'in `next_batch` (stuck.py:9), called from `train` (stuck.py:15), and blocked there in `Queue.get`.';
    expect(live).toContain(`Rank 3 is ${where}`);
    expect(finding.text).toContain(`Rank 3 was ${where}`);
    expect(printed).toMatch(/^0-2 +├ train \(stuck.py:16\) > MPI_Barrier$/m);
  });
});
