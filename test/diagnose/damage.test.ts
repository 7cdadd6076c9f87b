import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { summaryOf } from '../support/jobs.ts';
import { tracesIn } from '../support/traces.ts';
import { findingsOf } from './jobs.ts';
import { second, writeJob } from './written-job.ts';

function steps(one) {
  for (let step = 0; step < 3; step++) {
    one.allreduce(3 * second);
    one.trace.flush();
  }
}

const incompleteIn = async (folder) => findingsOf(await summaryOf(folder), 'incomplete');

test('a whole job has no finding and no states', async () => {
  expect(await summaryOf(writeJob(3, steps))).toMatchObject({ findings: [], states: [] });
});

test('a trace that is cut or changed anywhere is named, and nobody is blamed for a hang or a mismatch', async () => {
  const folder = writeJob(3, steps);
  const path = tracesIn(folder)[1];
  const whole = readFileSync(path);
  for (let at = 0; at < whole.length; at += 67) {
    for (const bytes of [whole.subarray(0, at), Buffer.from(whole).fill(whole[at] ^ 0x10, at, at + 1)]) {
      writeFileSync(path, bytes);
      const { findings } = await summaryOf(folder);
      expect(findings, `byte ${at}`).toMatchObject([{ kind: 'incomplete', ranks: [1] }]);
    }
  }
});

test('a missing trace is named, unless --ranks left it out', async () => {
  const folder = writeJob(4, steps, (rank) => rank !== 3 && { configuration: { ROCPROF_HPC_RANKS: '0-2' } });
  expect(await incompleteIn(folder)).toEqual([]);
  rmSync(tracesIn(folder)[1]);
  expect(await incompleteIn(folder)).toMatchObject([
    { ranks: [1], text: expect.stringContaining('no readable trace') },
  ]);
});

test('lost events are counted', async () => {
  const folder = writeJob(2, steps, (rank) => ({ lost_events: 1500 * rank }));
  expect(await incompleteIn(folder)).toMatchObject([{ ranks: [1], text: expect.stringContaining('1,500 events') }]);
});

test('when all ranks fall silent together, none is at fault, and a live job has no finding at all', async () => {
  const folder = writeJob(4, (one, rank) => one.standStill(2 * second + rank * 2e8));
  expect(await incompleteIn(folder)).toMatchObject([
    {
      ranks: [],
      text: expect.stringMatching(/cannot be told; each was last seen in its own code .* \(ranks 0-3\)/),
      evidence: { first_rank: null, how: null },
    },
  ]);
  expect((await summaryOf(folder, { live: true })).findings).toEqual([]);
});
