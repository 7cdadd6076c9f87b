// Public traces of real GPUs, which are not part of the project. The expected figures were computed from the same files.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { writeStatistics } from '../../aggregator/write/rocprofv3/statistics.ts';
import { summaryOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';
import { hasRealData, merged, realData } from './files.ts';

const rowsOf = (path) => parse(readFileSync(path), { columns: true, cast: true });
const spread = (members, key) =>
  Math.max(...members.map((one) => one[key])) - Math.min(...members.map((one) => one[key]));

/** Each file has a clock of its own, which the merge may move by as much as the kernels' ends differ. */
function expectCollectives(folder, instances, clockErrorNs) {
  const expected = rowsOf(join(folder, 'expected_collectives.csv'));
  expect(instances.map(({ matched }) => matched)).toEqual(expected.map(() => true));
  for (const [index, { members }] of instances.entries()) {
    expect(Math.abs(spread(members, 'startNs') - expected[index].start_spread_ns)).toBeLessThan(clockErrorNs);
    expect(members.reduce((a, b) => (b.startNs > a.startNs ? b : a)).rank).toBe(expected[index].last_rank_to_start);
  }
}

describe.skipIf(!hasRealData)('the real traces in ../shared/data', () => {
  test('4 MI300 ranks: all 21 collectives match, and rank 3 is late', async () => {
    const folder = realData('kineto-rccl-4rank-mi300');
    const { summary, instances } = await merged(folder);
    expectCollectives(folder, instances, 15_000);
    expect(summary.ranks.map(({ kernel_ns }) => kernel_ns)).toEqual([112_105_851, 90_696_309, 93_476_308, 45_703_413]);
    expect(summary.ranks.map(({ exposed_comm_ns }) => exposed_comm_ns)).toEqual([
      41_067_730, 37_330_342, 39_780_546, 3_383_902,
    ]);
    // Its GPU is busy for 48 ms of 136, and the others' hosts are as slow, so it is the launches that cost most.
    expect(summary.findings[0]).toMatchObject({ kind: 'gpu_idle', evidence: { reason: 'launches', rank: 3 } });
    const late = summary.findings.find(({ kind }) => kind === 'straggler');
    expect(late.ranks).toEqual([3]);
    // Rank 0's host waits in a copy for an all-reduce that rank 3 joins 2.8 ms after the others. And the job cannot end
    // before rank 1, which ends 3.4 ms early and is blocked on its GPU for 2.3 ms in all.
    expect(late.cost_ns).toBeGreaterThan(2.7e6);
    expect(late.cost_ns).toBeLessThan(5.7e6);
  });

  test('8 V100 ranks without metadata: all 8 match by inference', async () => {
    const folder = realData('kineto-nccl-8rank-v100');
    const { summary, instances } = await merged(folder);
    expectCollectives(folder, instances, 5000);
    expect(summary.ranks.map(({ exposed_comm_ns }) => exposed_comm_ns / 1000)).toEqual([
      5537, 11_056, 3217, 9450, 6550, 6211, 3289, 1580,
    ]);
    expect(summary.collectives.every(({ inferred }) => inferred)).toBe(true);
    // It is one step of ranks that are all alike.
    expect(summary).toMatchObject({ steps: null, roles: [{ name: 'compute' }] });
  });

  test('2 of 128 ranks: only the 5 true pairs share a number, and nobody is blamed', async () => {
    const folder = realData('kineto-nccl-2of128');
    const { summary, instances } = await merged(folder);
    const [first, second] = [0, 1].map((rank) =>
      instances.filter(({ members }) => members.some((one) => one.rank === rank)),
    );
    const pairs = instances
      .filter(({ members }) => members.length === 2)
      .map((one) => [first.indexOf(one), second.indexOf(one)]);
    expect(pairs).toEqual(rowsOf(join(folder, 'expected_pairs.csv')).map((row) => [row.rank0_index, row.rank1_index]));
    expect(summary.missing_ranks).toHaveLength(126);
    expect(summary.ranks.map(({ exposed_comm_ns }) => exposed_comm_ns / 1000)).toEqual([336_983, 303_523]);
    // The files have no kernel for half of their time.
    expect(summary.findings.filter(({ kind }) => kind !== 'incomplete')).toMatchObject([
      { kind: 'gpu_idle', ranks: [], cost_ns: null },
    ]);
  });

  test('the MI350X JSON gives its 43,915 dispatches, and a deviation where rocprofv3 overflows', async () => {
    const out = scratchFolder();
    const summary = await withMerge(
      [realData('rocprofv3-json-mi350x-rccl')],
      { settings: { ROCPROF_STATS: '1' } },
      (merge) => {
        writeStatistics(merge, out);
        return merge.summary;
      },
    );
    expect(summary.findings).toMatchObject([{ kind: 'gpu_idle', evidence: { reason: 'host' } }]);
    const rows = rowsOf(join(out, 'stats/job_kernel_stats.csv'));
    expect(rowsOf(join(out, 'stats/job_domain_stats.csv'))).toMatchObject([
      { Calls: 43_915, TotalDurationNs: 4_441_741_378 },
    ]);
    expect([rows.length, rows[0].Calls, rows[0].StdDev]).toEqual([80, 1310, expect.closeTo(31_156_657.18, 1)]);
    expect(summary.ranks).toMatchObject([{ kernel_ns: 4_441_741_378, gpus: [2] }]);
    expect([summary.nodes[0].agents.length, summary.att_files[0].files.length]).toEqual([10, 80]);
  });

  test("our statistics equal rocprofv3's own, row for row", async () => {
    const [folder, out] = [realData('rocprofv3-csv-mi350-stats'), scratchFolder()];
    await withMerge([folder], { settings: { ROCPROF_STATS: '1' } }, (merge) => writeStatistics(merge, out));
    for (const table of ['kernel_stats.csv', 'domain_stats.csv']) {
      const [ours, theirs] = [join(out, `stats/rank-0_${table}`), join(folder, `3785403_${table}`)];
      // rocprofv3 has no order for rows that tie.
      expect(readFileSync(ours, 'utf8').split('\n').sort()).toEqual(readFileSync(theirs, 'utf8').split('\n').sort());
      expect(rowsOf(ours).map((row) => row.TotalDurationNs)).toEqual(rowsOf(theirs).map((row) => row.TotalDurationNs));
    }
  });

  test.each([
    ['hit_rate', { TCP_TOTAL_CACHE_ACCESSES_sum: 325_956_147_421 }],
    ['lds_conflict', { SQ_INSTS_LDS: 1, SQ_LDS_BANK_CONFLICT: 1 }],
  ])("the counter totals of %s equal the CSV's", async (run, expected) => {
    const paths = ['agent_info', 'counter_collection'].map((table) =>
      realData(`rocprofv3-counters-gfx950/${run}_${table}.csv`),
    );
    const totals = {};
    for (const { name, total } of (await summaryOf(paths)).counters) totals[name] = (totals[name] ?? 0) + total;
    expect(totals).toEqual(expected);
  });
});
