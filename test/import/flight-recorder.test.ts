import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { summaryOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';
import { pickled, startNs, writeDumps } from './dumps.ts';

const blamed = ({ findings }) => findings.map(({ kind, ranks }) => `${kind} ${ranks}`.trim());
const blamedIn = async (...job) => blamed(await summaryOf(writeDumps(...job)));

const groups = { low: [0, 1], high: [2, 3] };
const pairOf = (rank) => (rank < 2 ? 'low' : 'high');

/** Ten steps, each with a collective of all, one of a pair, and a batch of messages round a ring. */
function warmUp(recorder, rank) {
  for (let step = 0; step < 10; step++) {
    recorder.collective();
    recorder.collective('_all_gather_base', pairOf(rank));
    exchange(recorder, rank);
  }
  recorder.state = 'scheduled';
}

function exchange(recorder, rank) {
  recorder.messages([
    ['send', (rank + 1) % 4],
    ['recv', (rank + 3) % 4],
  ]);
}

function lacksRank2(recorder, rank) {
  warmUp(recorder, rank);
  if (rank !== 2) recorder.collective();
}

describe.each([
  ['pickles', {}],
  ['JSON of a ring that has wrapped', { json: true, kept: 13 }],
  ['dumps of the unfinished entries', { onlyActive: true }],
])('in %s', (_, form) => {
  const options = { groups, ...form };

  test('a healthy job names nobody', async () => {
    const summary = await summaryOf(writeDumps(4, warmUp, options));
    expect(summary).toMatchObject({ findings: [], all_clear: false, waiting: null, efficiency: null });
    expect(summary.verdict).toContain('hangs and mismatches, and these name no rank');
    expect(summary.messages.unmatched).toBe(0);
    expect(summary.collectives.filter(({ unmatched }) => unmatched)).toEqual([]);
  });

  test('a rank is named through the group that waits for it', async () => {
    const run = (recorder, rank) => {
      warmUp(recorder, rank);
      if (rank === 3) return;
      recorder.state = rank === 2 ? 'scheduled' : 'completed';
      recorder.collective('_all_gather_base', pairOf(rank));
      recorder.state = 'scheduled';
      recorder.collective();
    };
    expect(await blamedIn(4, run, options)).toEqual(['hang 3']);
  });

  test('a rank that leaves out a batch of messages is named', async () => {
    const run = (recorder, rank) => {
      warmUp(recorder, rank);
      if (rank === 3) recorder.state = 'completed';
      if (rank !== 1) exchange(recorder, rank);
      recorder.state = 'scheduled';
      if (rank !== 1) recorder.collective();
    };
    expect(await blamedIn(4, run, options)).toEqual(['hang 1']);
  });

  test('a partner that has done its part of a batch is not awaited', async () => {
    const run = (recorder, rank) => {
      warmUp(recorder, rank);
      if (rank === 3) recorder.state = 'completed';
      if (rank !== 1) exchange(recorder, rank);
      recorder.state = 'scheduled';
      if (rank === 0 || rank === 3) recorder.collective('all_reduce', 'ends');
    };
    expect(await blamedIn(4, run, { ...options, groups: { ...groups, ends: [0, 3] } })).toEqual(['hang 1']);
  });

  test.each([
    ['operation', 'broadcast', {}],
    ['count', 'all_reduce', { input_sizes: [[4, 9]] }],
    ['type', 'all_reduce', { input_dtypes: ['Half'] }],
  ])('another %s is a mismatch', async (differs_in, name, fields) => {
    const run = (recorder, rank) => {
      warmUp(recorder, rank);
      rank === 1 ? recorder.collective(name, 'default_pg', fields) : recorder.collective();
    };
    const { findings } = await summaryOf(writeDumps(4, run, options));
    expect(findings).toMatchObject([{ kind: 'mismatch', ranks: [1], evidence: { differs_in, sequence: 11 } }]);
  });
});

test("a hang has its group, its line and the dumps' timeout", async () => {
  const { verdict, notes } = await summaryOf(writeDumps(4, lacksRank2, { groups }));
  expect(verdict).toMatch(
    /^Ranks 0-1,3 had waited 10.* min in ncclAllReduce no. 11 of default_pg at train.py:40; rank 2 never/,
  );
  expect(notes[0]).toContain('read as written at the timeout');
});

test('the one rank without a dump is named', async () => {
  expect(await blamedIn(4, lacksRank2, { groups, without: [2] })).toEqual(['hang 2', 'incomplete 2']);
  expect(await blamedIn(4, lacksRank2, { groups, without: [0] })).toEqual(['hang 2', 'incomplete 0']);
  expect(await blamedIn(4, lacksRank2, { groups, without: [0, 2] })).toEqual(['hang', 'incomplete 0,2']);
});

test('a dump that an earlier run left is not taken for the missing one', async () => {
  const earlier = (recorder) => {
    recorder.nowNs -= 3600e9;
    for (let step = 0; step < 50; step++) recorder.collective();
  };
  const folder = writeDumps(4, lacksRank2, { groups, without: [2], folder: writeDumps(4, earlier) });
  const summary = await summaryOf(folder);
  expect(blamed(summary)).toEqual(['hang 2', 'incomplete 2']);
  expect(summary.skipped_files).toMatchObject([{ reason: expect.stringContaining('older than') }]);
});

test('dumps of a job that gets on name nobody', async () => {
  expect(await blamedIn(4, lacksRank2, { groups, writtenNs: startNs + 1e9 })).toEqual([]);
  const apart = (recorder, rank) => {
    for (let step = 0; step < 10 + 3 * rank; step++) recorder.collective();
    recorder.state = 'scheduled';
    recorder.collective();
  };
  expect(await blamedIn(4, apart)).toEqual([]);
});

test('a collective that all have entered is a hang only if the files show a timeout', async () => {
  const run = (recorder, rank) => {
    warmUp(recorder, rank);
    recorder.collective();
    // A host that has run ahead blames nobody.
    if (rank === 0) recorder.collective('broadcast', 'low');
  };
  expect(await blamedIn(4, run, { groups })).toEqual([]);
  expect(await blamedIn(4, run, { groups, writtenNs: startNs + 610e9 })).toEqual(['hang']);
});

test('a GPU that never started its part is named', async () => {
  const run = (recorder, rank) => {
    warmUp(recorder, rank);
    recorder.collective('all_reduce', 'default_pg', rank === 1 ? {} : { state: 'started' });
  };
  expect(await blamedIn(4, run, { groups })).toEqual(['hang 1']);
});

test('groups in different orders, and two sends, are deadlocks', async () => {
  const orders = (recorder, rank) => {
    recorder.state = 'scheduled';
    for (const group of rank ? ['low', 'default_pg'] : ['default_pg', 'low']) recorder.collective('all_reduce', group);
  };
  const sends = (recorder, rank) => {
    recorder.state = 'scheduled';
    recorder.messages([['send', 1 - rank]]);
  };
  for (const run of [orders, sends])
    expect((await summaryOf(writeDumps(2, run, { groups: { low: [0, 1] } }))).verdict).toContain(
      '0-1 had been deadlocked',
    );
});

test('uneven all-to-alls and coalesced collectives are no mismatch', async () => {
  const run = (recorder, rank) => {
    recorder.collective('all_to_all', 'default_pg', { input_sizes: [[rank + 1]] });
    recorder.collective('_broadcast_oop', 'default_pg', { state: 'scheduled', retired: false });
    recorder.add(recorder.groups[0], 'ALLGATHER_coalesced', { input_sizes: [] });
  };
  const { findings, collectives } = await summaryOf(writeDumps(3, run));
  expect([findings, collectives.map(({ op, count }) => `${op} ${count}`)]).toEqual([
    [],
    ['allgather 1', 'alltoallv 1'],
  ]);
});

test('packed and cut dumps', async () => {
  const folder = writeDumps(4, lacksRank2, { groups });
  const [first, second] = [0, 1].map((rank) => join(folder, `trace_rank_${rank}`));
  writeFileSync(first, gzipSync(readFileSync(first)));
  renameSync(first, `${first}.gz`);
  writeFileSync(second, readFileSync(second).subarray(0, 3000));
  const summary = await summaryOf(folder);
  expect(blamed(summary)).toEqual(['hang 2', 'incomplete 1']);
  expect(summary.skipped_files).toEqual([{ file: second, reason: 'its pickle is cut short' }]);
});

test.each([
  ['dump_0', Buffer.from('\x80\x02}X\x09\0\0\0pg_configcbuiltins\nprint\n)Rs.', 'latin1'), 'would run code'],
  ['dump_0', pickled({ pg_config: {}, entries: [{ record_id: 0, process_group: ['0'], seq_id: 1 }] }), 'PyTorch 2.4'],
  ['dump_0.json', '{"pg_config": {}, "entries": [7]}', 'entries.0 is not as'],
  ['rank_5.json', '{"pg_config": {"0": {"ranks": "[0, 1]"}}}', 'rank 5, which is no member'],
])('a bad %s is refused with its reason', async (name, contents, reason) => {
  const folder = scratchFolder();
  writeFileSync(join(folder, name), contents);
  await expect(summaryOf(folder)).rejects.toThrow(reason);
});

const real = installed('../shared/data/flight-recorder');

test.skipIf(!existsSync(real)).each(['gpu_error_2nd', 'lock_gil_1st'])(
  'the ranks that were made to fail in %s are named (needs ../shared)',
  async (name) => {
    const { findings } = await summaryOf(join(real, name));
    expect(findings).toMatchObject([{ kind: 'hang', ranks: [9, 14] }]);
  },
);
