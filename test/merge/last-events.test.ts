// What `status` reads from the traces' last events is what the whole merge finds.
import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { expect, test, vi } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { readStates, withMerge } from '../../aggregator/commands/merge.ts';
import { report } from '../../aggregator/commands/report.ts';
import { runTask } from '../../aggregator/merge/tasks.ts';
import { summarySchema } from '../../aggregator/model/summary.ts';
import { TraceFile } from '../../aggregator/store/trace-file.ts';
import { generateJob } from '../../bench/generate/job.ts';
import { MessageFlag } from '../../tables/records.ts';
import { seeded } from '../align/simulation.ts';
import { second, writeJob } from '../diagnose/written-job.ts';
import { summaryOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

const open = { flags: MessageFlag.posted };
const openReceive = { flags: MessageFlag.posted | MessageFlag.receive };
const withKernels = () => ({ gpu_runtime: { backend: 'rocprofiler-sdk', version: '1' }, rccl: { version: '2' } });

const faultsOf = ({ findings, states }) => ({
  states,
  findings: findings.filter(({ kind }) => ['hang', 'mismatch', 'incomplete'].includes(kind)),
});

async function expectSameFaults(folder, firstRows) {
  const whole = faultsOf(await summaryOf(folder, { live: true }));
  for (const rows of firstRows) {
    expect(faultsOf((await readStates([folder], { live: true, firstRows: rows })).summary), `${rows}`).toEqual(whole);
  }
  return whole.findings;
}

/** Steps of all-reduces and a ring of messages, in frames that differ from rank to rank. */
function work(one, rank, steps, random, library = 'mpi') {
  for (let step = 0; step < steps; step++) {
    if (library === 'rccl') one.rcclAllreduce();
    else one.allreduce();
    one.message('send', (rank + 1) % 4);
    one.message('receive', (rank + 3) % 4);
    if (random() < 0.1) one.trace.flush();
  }
}

/** Each ends a rank's trace, after `work(steps)` of its own choosing. They give the finding and whom it names. */
const faults = {
  'a rank stays away from a collective': [
    ['hang', [3]],
    (one, rank, work) => {
      work(40);
      one.standStill(9 * second, (ns) => rank === 3 || one.allreduce(ns, open));
    },
  ],
  'the absent rank has long only sent messages to itself': [
    ['hang', [3]],
    (one, rank, work) => {
      work(5);
      for (let step = 0; rank === 3 && step < 100; step++) for (const kind of ['send', 'receive']) one.message(kind, 3);
      one.standStill(9 * second, (ns) => rank === 3 || one.allreduce(ns, open));
    },
  ],
  'a root went on long ago, and another rank is absent': [
    ['hang', [3]],
    (one, rank, work) => {
      const bcast = { operation: 'bcast', root: 0 };
      work(5);
      if (rank === 0) one.allreduce(1e3, bcast);
      for (let step = 0; rank === 0 && step < 100; step++) for (const kind of ['send', 'receive']) one.message(kind, 0);
      one.standStill(9 * second, (ns) => rank % 3 === 0 || one.allreduce(ns, { ...bcast, ...open }));
    },
  ],
  'a message has the wrong tag': [
    ['hang', [1]],
    (one, rank, work) => {
      work(40);
      if (rank === 1) one.message('send', 0, 1e3, { tag: 7 });
      one.standStill(9 * second, (ns) => rank > 0 || one.message('receive', 1, ns, { ...openReceive, tag: 8 }));
    },
  ],
  'a rank has been out of step for a while': [
    ['mismatch', [2]],
    (one, rank, work) => {
      work(40);
      for (let step = 0; step < 7; step++) one.allreduce(1e6, rank === 2 ? { count: 8, bytes: 32 } : {});
      one.standStill(2 * second);
    },
  ],
  'the hosts queue many kernels behind one that never ends': [
    ['hang', [1]],
    (one, rank, work) => {
      work(30, 'rccl');
      for (let step = 0; rank !== 1 && step < 50; step++) {
        one.rcclAllreduce(null);
        if (step % 7 === rank) one.trace.flush();
      }
      one.standStill(9 * second);
    },
  ],
  'a rank never uses the RCCL communicator that the others wait on': [
    ['hang', [1]],
    (one, rank, work) => {
      one.rcclAllreduce(1e6, 'b');
      work(30, 'rccl');
      if (rank !== 1) one.rcclAllreduce(null, 'b');
      one.standStill(9 * second);
    },
  ],
  'a call took as long before, at the very start': [
    undefined,
    (one, rank, work) => {
      one.allreduce(20 * second);
      work(40);
      one.standStill(50 * second, (ns) => rank === 3 || one.allreduce(ns, open));
    },
  ],
  'the ranks were last heard of at different steps': [
    undefined,
    (one, rank, work) => {
      work(30 + 9 * rank, 'rccl');
      one.standStill(second);
    },
  ],
};

test.each(Object.entries(faults))('%s', async (_, [expected, write]) => {
  for (const seed of [1, 2]) {
    const random = seeded(seed);
    const writeRank = (one, rank) => write(one, rank, (steps, library) => work(one, rank, steps, random, library));
    const findings = await expectSameFaults(writeJob(4, writeRank, withKernels), [1, 3, 20]);
    expect(findings.map(({ kind, ranks }) => [kind, ranks])).toEqual(expected ? [expected] : []);
  }
});

const stored = readdirSync(installed('test/rccl/fixtures')).filter((name) => !name.includes('.'));

test.each(stored)('the stored GPU job %s', async (name) => {
  await expectSameFaults(installed('test/rccl/fixtures', name), [1, 64]);
});

test('a hung job ten times as long has no more frames decoded, and needs no scratch disk', async () => {
  const framesOf = async (steps) => {
    const folder = writeJob(4, (one, rank) => {
      work(one, rank, steps, () => (one.sequences.world % 50 === 0 ? 0 : 1));
      one.standStill(60 * second, (ns) => rank === 3 || one.message('receive', (rank + 3) % 4, ns, openReceive));
    });
    const decode = vi.spyOn(TraceFile.prototype, 'open');
    const { summary } = await readStates([folder], { live: true, scratchParent: '/nowhere' });
    expect(summary.findings).toMatchObject([{ kind: 'hang', ranks: [3] }]);
    const frames = decode.mock.calls.length;
    decode.mockRestore();
    return frames;
  };
  expect(await framesOf(2000)).toBe(await framesOf(200));
});

/** The task's file is on a full disk. */
const fillingAt = (file) => async (scratch, pass, count) => {
  if (file.startsWith(pass)) symlinkSync('/dev/full', join(scratch, file));
  for (let task = 0; task < count; task++) runTask(scratch, pass, task);
};

test.each(['scan-0-0.endpoints', 'waits-0.waits', 'causes-0.result.part'])(
  'with no room for %s, a report has the totals and says what it lacks',
  async (file) => {
    const [folder, outputFolder] = [scratchFolder(), scratchFolder()];
    generateJob(folder, { ranks: 9, steps: 200, straggler: 3 });
    const quiet = { output: new PassThrough(), onProgress: () => {} };
    const summary = await report([folder], { runner: fillingAt(file), outputFolder, ...quiet });
    const whole = await summaryOf(folder);
    const timesOf = ({ ranks }) => ranks.map(({ wall_ns, mpi_ns, compute_ns }) => [wall_ns, mpi_ns, compute_ns]);
    expect([summary.calls, timesOf(summary)]).toEqual([whole.calls, timesOf(whole)]);
    expect(summarySchema.parse(summary)).toMatchObject({ waiting: null, critical_path: null, collectives: [] });
    expect(summary.verdict).toMatch(/^There is no verdict on time: .* scratch disk/);
    expect(summary.notes[0]).toMatch(/lacks messages, collectives, waiting.*\(ENOSPC\); set TMPDIR/);
    expect(readdirSync(outputFolder)).toContain('report.html');
  },
);

test('with no room, a report still names who hangs the job, and nothing passes for all the messages', async () => {
  const [, write] = faults['a rank stays away from a collective'];
  const folder = writeJob(4, (one, rank) => write(one, rank, (steps) => work(one, rank, 5 * steps, seeded(1))));
  const runner = fillingAt('waits-0.waits');
  await withMerge([folder], { runner, mayLackWaits: true, live: true }, async ({ summary, messages }) => {
    expect(faultsOf(summary)).toEqual(faultsOf(await summaryOf(folder, { live: true })));
    expect(summary.verdict).toContain('rank 3 never entered it');
    expect(messages).toThrow(/ENOSPC/);
  });
  await expect(summaryOf(folder, { runner })).rejects.toThrow(/scratch files .*ENOSPC/);
});
