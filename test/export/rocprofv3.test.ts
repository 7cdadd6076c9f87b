import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { beforeAll, describe, expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { openDatabase } from '../../aggregator/import/rocprofv3/sqlite.ts';
import writeCsv from '../../aggregator/write/formats/csv.ts';
import writeJson from '../../aggregator/write/formats/json.ts';
import writeRocpd from '../../aggregator/write/formats/rocpd.ts';
import { fixed, scientific } from '../../aggregator/write/rocprofv3/figures.ts';
import { writeStatistics } from '../../aggregator/write/rocprofv3/statistics.ts';
import { Api } from '../../tables/records.ts';
import { imported } from '../import/files.ts';
import { mustRun } from '../support/cli.ts';
import { summaryOf, traceOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

const awkward = '=SUM(A1), "quoted"\nand é';
const parts = {
  properties: { hive_id: '12609507387757274807' },
  caches: [{ level: 2, type: 9 }],
  mem_banks: [],
  io_links: [],
};
const agents = [
  { id: 0, type: 'CPU', name: 'EPYC', logical_id: 0, type_index: 0, ...parts },
  { id: 5, type: 'GPU', name: 'gfx942', logical_id: 2, type_index: 1, ...parts },
];
const rowsOf = (path) => parse(readFileSync(path), { columns: true });

function job() {
  const folder = scratchFolder();
  for (const rank of [0, 1]) {
    const counters = [{ name: 'SQ_WAVES', summable: true }];
    const trace = traceOf(folder, rank, 2, { agents, counters, gpu_runtime: { backend: 'test', version: '1' } });
    const thread = 100 + rank;
    trace.add('call', {
      start: 10,
      end: 30 + rank,
      thread,
      api: Api.hipRuntime,
      name: 'hipLaunchKernel',
      correlation: 1,
    });
    trace.add('call', {
      start: 40,
      end: 140,
      thread,
      api: Api.mpi,
      name: 'MPI_Test',
      repeats: 3,
      idle: 60,
      shortest: 10,
      longest: 10,
    });
    trace.add('call', { start: 5, end: 150, thread, api: Api.pushedRange, name: awkward });
    trace.add('call', { start: 160, end: 160, thread, api: Api.mark, name: 'done' });
    for (const [index, ns] of [1000, 2000, 6e9 * rank + 3000].entries()) {
      const dispatch = { start: 1e4 * (index + 1), end: 1e4 * (index + 1) + ns, thread, agent: 5, dispatch: index + 1 };
      trace.add('kernel', {
        ...dispatch,
        name: 'k<1, 2>(int)',
        symbol: '_Z1k.kd',
        kernelId: 3,
        queue: 1,
        lds: 100,
        gridX: 8,
        gridY: 2,
        gridZ: 1,
      });
      for (const value of [1, 2])
        trace.add('counter', {
          ...dispatch,
          kernel: 'k<1, 2>(int)',
          name: 'SQ_WAVES',
          dimensions: `SE=${value}`,
          value,
        });
    }
    trace.add('memory', {
      start: 200,
      end: 260,
      thread,
      api: Api.memoryCopy,
      name: 'MEMORY_COPY_HOST_TO_DEVICE',
      agent: 5,
      source: -1,
      bytes: 64,
    });
    trace.add('memory', {
      start: 300,
      end: 307,
      thread,
      api: Api.scratch,
      name: 'SCRATCH_MEMORY_ALLOC',
      agent: 5,
      source: -1,
      bytes: 32,
    });
    trace.close();
  }
  return folder;
}

let traces: string;
let out: string;
let summary: Awaited<ReturnType<typeof summaryOf>>;

beforeAll(async () => {
  [traces, out] = [job(), scratchFolder()];
  summary = await withMerge([traces], { settings: { ROCPROF_STATS: '1' } }, async (merge) => {
    for (const write of [writeCsv, writeJson, writeRocpd]) await write(merge, out);
    return merge.summary;
  });
});

const totalsOf = (calls) => Object.fromEntries(calls.map(({ name, count, total_ns }) => [name, [count, total_ns]]));

test.each(['csv/rank-*_trace.csv', 'csv/job_*_trace.csv', 'json/rank-*', 'json/job_*_trace.json', 'rocpd/*.db'])(
  "%s, read by Python, has the summary's totals",
  async (files) => {
    const events = JSON.parse(
      (await mustRun(['python3', join(import.meta.dirname, 'read-back.py'), join(out, files)])).stdout,
    );
    const totals = {};
    for (const [, name, count, ns] of events)
      totals[name] = [count + (totals[name]?.[0] ?? 0), ns + (totals[name]?.[1] ?? 0)];
    // In CSV, an apostrophe keeps a spreadsheet from running the name.
    const shown = summary.calls.map((call) =>
      call.name === awkward && files.endsWith('csv') ? { ...call, name: `'${awkward}` } : call,
    );
    expect(totals).toEqual(totalsOf(shown));
    expect(events.filter(([, , , ns]) => ns > 6e9).map(([rank]) => rank)).toEqual([1]);
  },
);

test.each(['csv', 'json', 'rocpd'])('%s is read back by the importer, from a read-only folder', async (format) => {
  chmodSync(join(out, format), 0o555);
  const again = await summaryOf(join(out, format)).finally(() => chmodSync(join(out, format), 0o755));
  const withoutPolling = ({ calls }) => totalsOf(calls.filter(({ name }) => name !== 'MPI_Test'));
  expect(withoutPolling(again)).toEqual(withoutPolling(summary));
  expect(again.ranks).toMatchObject([{ rank: 0, gpus: [5] }, { rank: 1 }]);
  expect(again.counters).toMatchObject([{ name: 'SQ_WAVES', dispatches: 6, total: 18 }]);
  expect(again.nodes[0].agents[1]).toMatchObject({ id: 5, name: 'gfx942', properties: parts.properties });
});

test("a rocpd database's environment gives the rank and the job, and nothing more is kept", async () => {
  const folder = scratchFolder();
  await withMerge([traces], {}, (merge) => writeRocpd(merge, folder));
  const database = await openDatabase(join(folder, 'rocpd/rank-1_results.db'), { readOnly: false });
  const { name } = database.get("SELECT name FROM sqlite_master WHERE name LIKE 'rocpd_info_process_%'");
  const variables = {
    SLURM_PROCID: '0',
    SLURM_JOB_ID: '77',
    OMPI_COMM_WORLD_RANK: '6',
    OMPI_COMM_WORLD_SIZE: '8',
    API_KEY: 'hidden',
  };
  database.run(`UPDATE ${name} SET environment = ?`, JSON.stringify(variables));
  database.close();
  const { info } = (await imported(folder)).traces[1];
  expect(info).toMatchObject({ rank: 6, size: 8, job: '77' });
  expect(JSON.stringify(info)).not.toContain('hidden');
});

test("the CSV files have ROCm 7's columns and spelling", () => {
  expect(readFileSync(join(out, 'csv/rank-0_counter_collection.csv'), 'utf8').split('\n').slice(0, 2)).toEqual([
    '"Correlation_Id","Dispatch_Id","Agent_Id","Queue_Id","Process_Id","Thread_Id","Grid_Size","Kernel_Id","Kernel_Name","Workgroup_Size","LDS_Block_Size","Scratch_Size","VGPR_Count","Accum_VGPR_Count","SGPR_Count","Counter_Name","Counter_Value","Start_Timestamp","End_Timestamp"',
    expect.stringMatching(/^0,1,"Agent 2",1,100,100,16,3,"k<1, 2>\(int\)",0,512,0,0,0,0,"SQ_WAVES",3.000000,\d+,\d+$/),
  ]);
  expect(Object.keys(rowsOf(join(out, 'csv/rank-0_agent_info.csv'))[0])).toHaveLength(53);
});

test.each([
  ['absolute', 'Agent 5'],
  ['relative', 'Agent 2'],
  ['type-relative', 'GPU 1'],
])('--agent-index %s', async (index, name) => {
  const folder = scratchFolder();
  await withMerge([traces], { settings: { ROCPROF_AGENT_INDEX: index } }, (merge) => writeCsv(merge, folder));
  expect(rowsOf(join(folder, 'csv/rank-0_kernel_trace.csv'))[0].Agent_Id).toBe(name);
});

describe('statistics', () => {
  const statistics = async (settings) => {
    const folder = scratchFolder();
    const printed = await withMerge([traces], { settings }, (merge) => writeStatistics(merge, folder));
    return {
      printed,
      files: readdirSync(folder, { recursive: true }),
      read: (name) => readFileSync(join(folder, 'stats', name), 'utf8'),
    };
  };

  test('--stats writes them for each rank and over the job, right past 2^32 ns', async () => {
    const { read, printed } = await statistics({ ROCPROF_STATS: '1' });
    expect(printed).toBeUndefined();
    expect(read('rank-0_kernel_stats.csv').split('\n')[1]).toBe(
      '"k<1, 2>(int)",3,6000,2000.000000,100.00,1000,3000,1000.000000',
    );
    expect(read('job_kernel_stats.csv')).toMatch(
      /,6,6000012000,1000002000.000000,100.00,1000,6000003000,2449490232.68\d{4}\n/,
    );
    expect(read('rank-0_mpi_api_stats.csv')).toContain('"MPI_Test",4,40,10.000000,100.00,10,10,0.00000000e+00');
    expect(read('rank-0_domain_stats.csv')).toContain('"SCRATCH_MEMORY",1,7,7.000000,0.1116,7,7,');
    expect(read('job_kernel_stats.csv')).toBe(readFileSync(join(out, 'csv/job_kernel_stats.csv'), 'utf8'));
  });

  test('the tables come per domain, per group and for all, in the unit asked for', async () => {
    const { printed, read } = await statistics({
      ROCPROF_STATS_SUMMARY: '1',
      ROCPROF_STATS_SUMMARY_PER_DOMAIN: '1',
      ROCPROF_STATS_SUMMARY_GROUPS: 'HIP_API|KERNEL.*##@@##KERNEL',
      ROCPROF_STATS_SUMMARY_UNITS: 'usec',
    });
    expect(printed.stream).toBe('stderr');
    expect(printed.text.match(/(?<=ROCPROFV3 ).*(?=SUMMARY:)/g).join('/')).toBe(
      'HIP_API /MARKER_API /KERNEL_DISPATCH /MEMORY_COPY /SCRATCH_MEMORY /MPI_API /HIP_API + KERNEL_DISPATCH /',
    );
    expect(printed.text).toContain('"KERNEL" matches none of');
    expect(read('rank-0_summary.txt')).toContain(
      `| ${'k<1, 2>(int)'.padEnd(40)} | KERNEL_DISPATCH |               3 |               6 |       2.000e+00 |     99.667774 |               1 |               3 |       1.000e+00 |`,
    );
  });

  test('a named output file takes the place of printing, and without options nothing is written', async () => {
    const named = await statistics({ ROCPROF_STATS_SUMMARY: '1', ROCPROF_STATS_SUMMARY_OUTPUT: 'times' });
    expect([named.printed, named.read('job_times.txt')]).toEqual([
      undefined,
      expect.stringContaining('ROCPROFV3 SUMMARY:'),
    ]);
    expect((await statistics({})).files).toEqual([]);
  });

  test('ties round to even, as in C', () => {
    expect([fixed(1 / 128, 6), fixed(3 / 128, 6), scientific(12_345, 3), scientific(0, 8)]).toEqual([
      '0.007812',
      '0.023438',
      '1.234e+04',
      '0.00000000e+00',
    ]);
  });
});
