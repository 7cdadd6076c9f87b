import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { Api } from '../../tables/records.ts';
import { cli } from '../support/cli.ts';
import { ms, simulate, summaryOf, traceOf } from '../support/jobs.ts';
import { hasPerfetto, loadTimeline } from '../support/perfetto.ts';
import { scratchFolder } from '../support/traces.ts';

const upTo = (count, name) => Array.from({ length: count }, (_, index) => name(index));

/** Each rank's ranges last 1 µs more than the rank's before, and the first 20 launch a kernel each. */
function jobOf(...namesByRank) {
  const folder = scratchFolder();
  for (const [rank, names] of namesByRank.entries()) {
    const trace = traceOf(folder, rank, namesByRank.length);
    for (const [index, name] of names.entries()) {
      const span = { start: index * 1e4, end: index * 1e4 + (rank + 1) * 1e3 };
      trace.add('call', { ...span, api: Api.pushedRange, name });
      if (index < 20) trace.add('kernel', { ...span, name: `gemm_${index}`, range: name });
    }
    trace.close();
  }
  return folder;
}

const rowsOf = ({ calls }, wanted = 'marker') =>
  Object.fromEntries(calls.filter(({ domain }) => domain === wanted).map(({ name, count }) => [name, count]));

test.each([
  ['a counter', upTo(10, (step) => `step ${step}`), { 'step N': 10 }],
  ['a few phases', upTo(3, (phase) => `phase ${phase}`), { 'phase 0': 1, 'phase 1': 1, 'phase 2': 1 }],
  ['layers that recur', upTo(24, (at) => `layer ${at % 12}`), Object.fromEntries(upTo(12, (at) => [`layer ${at}`, 2]))],
  ['a counter that recurs', upTo(600, (at) => `step ${at >> 1}`), { 'step N': 600 }],
  ['two counters', upTo(90_000, (at) => `epoch ${Math.floor(at / 300)}/${at % 300}`), { 'epoch N/N': 90_000 }],
  [
    'a counter and a level',
    upTo(9000, (at) => `Level ${at % 2} t=${at}`),
    { 'Level 0 t=N': 4500, 'Level 1 t=N': 4500 },
  ],
  ['digits in a word', upTo(40, (at) => `conv${2 + (at % 2)}d #${at}`), { 'conv2d #N': 20, 'conv3d #N': 20 }],
])('the rows of %s', async (_, names, rows) => {
  expect(rowsOf(await summaryOf(jobOf(names)))).toEqual(rows);
});

test('ranks that made few steps join the row of those that made many, and its spread is exact', async () => {
  const steps = (count) => upTo(count, (step) => `step ${step}`);
  const summary = await summaryOf(jobOf(steps(3), steps(500), steps(5)));
  expect(summary.calls.filter(({ domain }) => domain === 'marker')).toMatchObject([
    { name: 'step N', count: 508, total_ns: 1018e3, spread: { ranks: 3, min_ns: 3e3, max_ns: 1e6, max_rank: 1 } },
  ]);
});

test('kernels keep their numbers, unless they are named after the ranges', async () => {
  const folder = jobOf(upTo(20, (step) => `step ${step}`));
  expect(Object.keys(rowsOf(await summaryOf(folder), 'kernel'))).toHaveLength(20);
  const settings = { ROCPROF_KERNEL_RENAME: '1' };
  expect(rowsOf(await summaryOf(folder, { settings }), 'kernel')).toEqual({ 'step N': 20 });
});

test('the verdict, the critical path and the efficiencies speak of the row', async () => {
  const folder = simulate(4, function* (rank, calls) {
    for (let step = 0; step < 40; step++) {
      calls.work((rank === 2 ? 30 : 10) * ms, `step ${step}`);
      yield calls.collective();
    }
  });
  const { verdict, critical_path, efficiency } = await summaryOf(folder);
  expect(verdict).toContain('3.0 times the median in range `step N`');
  expect(critical_path.activities.filter(({ kind }) => kind === 'range')).toMatchObject([{ name: 'step N' }]);
  expect(efficiency.ranges).toMatchObject([{ name: 'step N', load_balance: 0.5 }]);
});

test('past 10,000 names the rest are one row, no time is lost, and a note says so', async () => {
  const requests = (rank) => upTo(12_000, (at) => `request ${at.toString(36)}x${rank}y`);
  const summary = await summaryOf(jobOf(requests(0), requests(1)));
  const rows = summary.calls.filter(({ domain }) => domain === 'marker');
  expect(rows.length).toBeGreaterThan(9990);
  expect(rows.length).toBeLessThanOrEqual(10_001);
  expect(rows[0]).toMatchObject({ name: '(other names)', spread: { ranks: 2 } });
  expect(rows.reduce((sum, { total_ns }) => sum + total_ns, 0)).toBe(12_000 * 3e3);
  expect(summary.notes.join()).toContain('over 10,000 different names');
});

describe('30,000 steps', () => {
  const steps = 30_000;
  let folder = '';
  beforeAll(() => {
    folder = simulate(2, function* (_, calls) {
      for (let step = 0; step < steps; step++) {
        calls.work(1000, `step ${step}`);
        // Each uses texts that the last list of texts did not have.
        if (step % 3000 === 0) yield calls.collective('allreduce', [0, 1], { reduction: `op ${step}` });
      }
    });
  });

  test('are one row, all between them is matched, and no reader holds all their names', async () => {
    await withMerge([folder], {}, ({ summary, events, job }) => {
      expect(rowsOf(summary)).toEqual({ 'step N': 2 * steps });
      expect(summary.collectives).toMatchObject([{ count: 10, unmatched: 0 }]);
      const lengths = Array.from(events(job.processes[0]), ({ texts }) => texts.length);
      expect(Math.max(...lengths)).toBeLessThan(steps / 2);
    });
  });

  test('keep their names in a query', async () => {
    const sql = `SELECT count(DISTINCT name) AS names, arg_max(name, start_ns) AS last FROM calls WHERE domain = 'marker'`;
    const { stdout } = await cli(['query', folder, sql, '--json']);
    expect(JSON.parse(stdout)).toEqual([{ names: steps, last: 'step 29999' }]);
  });

  test.skipIf(!hasPerfetto)('and in the timeline', async () => {
    await cli(['report', folder, '--ranks', '1'], { reject: true });
    const { sql, errors } = await loadTimeline(join(folder, 'report/timeline.pftrace'));
    expect(errors).toEqual([]);
    expect(sql("SELECT count(DISTINCT name) AS names FROM slice WHERE name GLOB 'step *'")).toEqual([{ names: steps }]);
    expect(sql("SELECT name FROM slice WHERE name GLOB 'step *' ORDER BY ts DESC LIMIT 1")).toEqual([
      { name: 'step 29999' },
    ]);
  });
});
