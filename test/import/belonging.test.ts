// Which files, and which parts of a file, are the job.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { openDatabase } from '../../aggregator/import/rocprofv3/sqlite.ts';
import { TraceWriter } from '../../aggregator/store/trace-writer.ts';
import { summaryOf } from '../support/jobs.ts';
import { folderWith, imported, json } from './files.ts';
import { bootUs, fileOf, filesOf, outcomeOf, Rank, tableOf, tablesOf, training } from './steps.ts';

const asControl = { verdict: 'straggler 2', matched: ['0,1,2,3: 12'] };
const byTime = (events) => events.sort((a, b) => a.ts - b.ts);

describe('a joined file is split', () => {
  const each = (change) => training().flatMap(({ rank, events }) => events.map((event) => change(event, rank)));
  const withRank = (event, rank) => ({ ...event, args: { ...event.args, rank } });

  test.each([
    ['by the rank in each event', 'all.json', () => json({ traceEvents: byTime(each(withRank)) })],
    ["under the first file's header", 'rank0-3.json', () => fileOf({ rank: 0, events: each(withRank) }, 4)],
    [
      'by names of processes, in a bare list',
      'all.json',
      () => json(byTime(each((one, rank) => ({ ...one, pid: `rank ${rank}` })))),
    ],
    ['by process ids alone', 'all.json', () => json({ traceEvents: each((event) => event) })],
    ['into the documents that follow each other', 'all.json', () => Object.values(filesOf(training())).join('\n')],
    ['where its header comes again', 'all.csv', () => Object.values(tablesOf(training())).join('')],
    [
      'by its column of ranks',
      'job_kernel_trace.csv',
      () => `Rank,${tableOf(...training()).replace(/^Agent (\d)/gm, (cell, id) => `${id - 2},${cell}`)}`,
    ],
  ])('%s', async (_, name, contents) => {
    expect(await outcomeOf({ [name]: contents() })).toMatchObject(asControl);
  });

  test('or refused, if nothing tells whose a kernel is', async () => {
    const folder = folderWith({ 'all.json': json({ traceEvents: byTime(each((event) => event)) }) });
    await expect(summaryOf(folder)).rejects.toThrow(/joins several processes.*Give the files that it was made from/);
  });

  test('and is left aside, like a cut copy, beside the files that it was made from', async () => {
    const files = filesOf(training(), undefined, { baseTimeNanoseconds: '#1700000000000000000' });
    const copies = {
      'all.json': json({ traceEvents: each(withRank) }),
      'old/1.json': files['rank1.json'].slice(0, 3000),
    };
    const { traces, skipped } = await imported(folderWith({ ...files, ...copies }));
    expect([traces.length, skipped.map(({ code }) => code)]).toEqual([4, Array(5).fill('sameProcess')]);
  });
});

describe('left aside and named', () => {
  const frontEnd = new Rank(9);
  frontEnd.host('cpu_op', 'aten::empty', 900, 9e5);
  const helper = new Rank(0);
  helper.kernel('__amd_rocclr_fillBufferAligned', 3e6, 3e6, 3e6 + 3);

  test.each([
    ['a front end that began last', { ...filesOf(training()), 'server.json': json({ traceEvents: frontEnd.events }) }],
    ['one that has a rank too', { ...filesOf(training()), 'server.json': fileOf({ ...frontEnd, rank: 0 }, 4) }],
    ['a helper with a lower process id', { ...tablesOf(training()), 'n1/850_kernel_trace.csv': tableOf(helper) }],
  ])('is %s', async (_, files) => {
    const { summary, ...outcome } = await outcomeOf(files);
    expect(outcome).toMatchObject({
      ...asControl,
      said: expect.stringMatching(/(server.json|850): .*not one of the job's ranks/),
    });
    expect(summary.other_runs).toEqual([]);
  });

  test('is no rank that only has little to do', async () => {
    const { traces, skipped } = await imported(folderWith(filesOf([...training(), { ...frontEnd, rank: 4 }])));
    expect([traces.length, skipped]).toEqual([5, []]);
  });
});

describe('replicas that ran at once', () => {
  // Their files begin in the order 0a, 0b, 1b, 1a.
  const replicas = (pathOf) =>
    Object.fromEntries(
      [1, -1].flatMap((slow, replica) =>
        training({ levels: [[[0, 1]]], slow }).map((one) => {
          one.host(
            'cpu_op',
            'aten::empty',
            [
              [-900, -100],
              [-700, -500],
            ][replica][one.rank],
            5,
          );
          return [pathOf(replica, one.rank), fileOf(one, 2)];
        }),
      ),
    );

  test.each([
    ['a word of their names', (replica, rank) => `dp${replica}_tp${rank}.json`, 'dp1'],
    ['their folders', (replica, rank) => `engine${replica}/rank${rank}.json`, 'engine1'],
    ['their ends', (replica, rank) => `w${7 * replica + 3 * rank}.json`, 'pytorch-2'],
  ])('are parted by %s', async (_, pathOf, other) => {
    const folder = folderWith(replicas(pathOf));
    const { summary, ...outcome } = await outcomeOf(folder);
    expect(outcome).toMatchObject({ verdict: 'straggler 1', matched: ['0,1: 12'] });
    expect(summary.other_runs).toMatchObject([{ name: other, ranks: 2 }]);
    const picked = await withMerge([folder], { run: other }, (merge) => merge.summary);
    expect(picked).toMatchObject({ findings: [], collectives: [{ count: 12, unmatched: 0 }] });
  });
});

test("one rank's file of a later cycle is not taken for the job", async () => {
  const later = fileOf(training({ fromUs: bootUs + 6e7 })[3], 4);
  const { summary, ...outcome } = await outcomeOf({ ...filesOf(training()), 'rank3.later.json': later });
  expect([outcome, summary.other_runs]).toMatchObject([asControl, [{ ranks: 1 }]]);
});

test("the host is the one in TensorBoard's file name, if the process id there is the file's", async () => {
  const pathOf = (rank) => `gpu_a.site_${rank < 3 ? 900 + rank : 17}.1700000000000.pt.trace.json`;
  const { traces } = await imported(folderWith(filesOf(training({ steps: 1 }), pathOf)));
  expect(traces.map(({ info }) => info.host)).toEqual([...Array(3).fill('gpu_a.site'), 'host-of-rank-3']);
});

test('our own trace is read under any name', async () => {
  const folder = folderWith({ 'notes.txt': 'These are notes, and no trace.' });
  const info = { source: 'rocprof-hpc', host: 'n1', pid: 5, rank: 0, origin: { boot_ns: '1', real_ns: null } };
  const writer = new TraceWriter(join(folder, 'rank0.trace'), info);
  writer.add('call', { start: 0, end: 9, name: 'MPI_Init' });
  writer.close();
  expect(await summaryOf(folder)).toMatchObject({ ranks: [{ pid: 5 }], skipped_files: [{ reason: 'not a trace' }] });
});

describe('a format that is not read is named, with the way to one that is', () => {
  const chrome = (args) => json({ traceEvents: [{}, { ph: 'X', name: 'k', pid: 1, tid: 1, ts: 5, dur: 1, args }] });

  test.each([
    [
      'results.csv',
      '"Index","KernelName","gpu-id","BeginNs","EndNs"\n0,"k",2,5,9\n',
      /rocprof v1.*rocprofv3 --kernel-trace/,
    ],
    ['results.json', chrome({ BeginNs: '5', EndNs: '9' }), /rocprof v1/],
    ['report1.nsys-rep', 'NVIDIA Tegra Profiler Report', /Nsight Systems.*srun rocprof-hpc/],
    ['out.pftrace', 'packets of a trace', /Perfetto.*--output-format/],
    ['trace.json.gz', chrome({ hlo_op: 'dot.1' }), /JAX/],
    ['viz.json', chrome({}), /Chrome's format without the events of PyTorch/],
    ['traces.tar.gz', 'packed', /unpack it/],
  ])('%s', async (name, contents, message) => {
    const folder = folderWith({ 'a.log': 'output of the job', [name]: contents });
    await expect(summaryOf(folder)).rejects.toThrow(message);
  });

  test('a database, by its tables', async () => {
    const folder = folderWith({});
    const database = await openDatabase(join(folder, 'trace.db'), {});
    database.exec('CREATE TABLE rocpd_api (id); CREATE TABLE rocpd_op (id)');
    database.close();
    await expect(summaryOf(folder)).rejects.toThrow(/rocmProfileData/);
  });
});
