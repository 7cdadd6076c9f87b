// Call sites in made-up jobs. Their frames are Python's, which have names without a binary.
import { copyFileSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { pack } from '../../aggregator/commands/pack.ts';
import { compare } from '../../aggregator/compare/compare.ts';
import { attachmentsOf, readAttachments } from '../../aggregator/read/attachments.ts';
import { Api, FrameKind, MessageFlag } from '../../tables/records.ts';
import { cli } from '../support/cli.ts';
import { communicator, ms, summaryOf, traceOf } from '../support/jobs.ts';
import { compile } from '../support/mpi.ts';
import { SampleWriter, sampled } from '../support/samples.ts';
import { scratchFolder } from '../support/traces.ts';
import { buildIdOf, bytesOf, sourceOf } from './support.ts';

const mpi4py = '/env/lib/python3.11/site-packages/mpi4py/MPI.so+0x1234';
const torch = '/env/lib/python3.11/site-packages/torch';
const at = (line, name) => `/app/a.py:${line} ${name}`;

/**
 * Each rank does its list of `{ path, ms, name }`, a call, or `{ work, ms }`, sampled work. Paths and stacks are
 * outermost first. With `hangs`, the last of a list is an all-reduce that only that rank has reached.
 */
function job(lists, { hangs = false } = {}) {
  const [folder, keys] = [scratchFolder(), []];
  for (const [rank, list] of lists.entries()) {
    const writer = traceOf(folder, rank, lists.length, sampled);
    const samples = new SampleWriter(writer);
    let now = 0;
    for (const [index, { path, work, name = 'MPI_Barrier', api = Api.mpi, ms: length = 1 }] of list.entries()) {
      const row = { start: now, end: now + length * ms, thread: 1 };
      now = row.end;
      if (work) samples.add(work, row);
      if (work) continue;
      if (!keys.includes(path.join())) keys.push(path.join());
      const site = `${mpi4py}#${String(keys.indexOf(path.join())).padStart(10, '0')}`;
      samples.addCallPath(site, path);
      const isOpen = hangs && index === list.length - 1;
      if (isOpen) samples.flush();
      const call = writer.add('call', { ...row, api, name, site });
      if (!isOpen) continue;
      const world = communicator([...lists.keys()], rank);
      writer.add('collective', {
        call,
        flags: MessageFlag.posted,
        communicator: world,
        operation: 'allreduce',
        sequence: 1,
        root: -1,
      });
      writer.flush(FrameKind.state);
    }
    samples.flush();
    writer.close(hangs ? null : 'exit');
  }
  return folder;
}

const sitesOf = async (...lists) => (await summaryOf(job(lists))).sites;
const placesOf = async (list) => (await sitesOf(list)).map((site) => `${site.function}:${site.line}`).sort();
const call = (...path) => ({ path: [...path, mpi4py] });
const busyMain = { work: [at(2, 'main')], ms: 1000 };

describe("a site is the app's own", () => {
  test('above libraries, with the path on which a rank spent longest', async () => {
    const through = (name) => call(at(3, 'main'), at(21, 'train'), `${torch}/distributed/c10d.py:9 ${name}`);
    const sites = await sitesOf([
      through('brief'),
      { ...through('long'), ms: 5 },
      { ...through('other'), name: 'MPI_Bcast' },
    ]);
    const own = { address: '/app/a.py:21', function: 'train', file: '/app/a.py', line: 21 };
    const inMpi4py = { address: mpi4py.replace('1234', '1235'), function: null, file: null, line: null };
    expect(sites).toMatchObject([
      { name: 'MPI_Barrier', ...own, count: 2, path: [own, { function: 'long', line: 9 }, inMpi4py] },
      { name: 'MPI_Bcast', ...own, count: 1, path: [own, { function: 'other' }, inMpi4py] },
    ]);
  });

  test('in one row for all paths to a line, whose spread is that of the ranks', async () => {
    const from = (line, length) => ({ ...call(at(line, 'main'), at(21, 'solve')), ms: length });
    expect(await sitesOf([from(3, 10), from(4, 30)], [from(3, 35)], [from(4, 5), from(5, 1)])).toMatchObject([
      { line: 21, count: 5, total_ns: 81 * ms, spread: { ranks: 3, min_ns: 6 * ms, max_ns: 40 * ms, max_rank: 0 } },
    ]);
  });

  test('without the frames of the profiler and of the GPU tools below it', async () => {
    const path = [at(3, 'main'), '/rocm/libamdhip64.so.6+0x110', '/rocm/librocprofiler-sdk.so.0+0x210'];
    const [site] = await sitesOf([
      { path: [...path, '/x/librocprof-hpc-rocprofiler.so+0x310'], name: 'hipFree', api: Api.hipRuntime },
    ]);
    expect(site.path.map(({ address }) => address)).toEqual(['/app/a.py:3', '/rocm/libamdhip64.so.6+0x111']);
  });

  test("unless the path has none of the app's code", async () => {
    expect(await placesOf([call(`${torch}/a.py:1 run`, `${torch}/b.py:2 watch`)])).toEqual(['null:null']);
    const path = [`${torch}/b.py:2 watch`, '/rocm/libamdhip64.so.6+0x110'];
    expect(await placesOf([{ path, name: 'hipFree', api: Api.hipRuntime }])).toEqual(['watch:2']);
  });
});

describe('a thin wrapper', () => {
  const twice = (...inner) => [call(at(3, 'main'), ...inner), call(at(4, 'main'), ...inner)];

  test('is passed over, however many layers it has', async () => {
    const layers = [at(10, 'total'), at(20, 'reduce'), at(30, 'communicate')];
    expect(await placesOf([busyMain, ...twice(...layers)])).toEqual(['main:3', 'main:4']);
  });

  test('may take any time inside the library that it calls', async () => {
    const pickling = { work: [at(3, 'main'), at(10, 'total'), mpi4py], ms: 1000 };
    expect(await placesOf([pickling, ...twice(at(10, 'total'))])).toEqual(['main:3', 'main:4']);
  });

  test('does no work, in itself or below', async () => {
    for (const work of [[at(9, 'step')], [at(9, 'step'), at(50, 'force')]]) {
      const list = [busyMain, { work: [at(3, 'main'), ...work], ms: 50 }, ...twice(at(10, 'step'))];
      expect(await placesOf(list)).toEqual(['step:10']);
    }
  });

  test('is called from at least two places, and from as many as it has calls', async () => {
    expect(await placesOf([busyMain, call(at(3, 'main'), at(10, 'once'))])).toEqual(['once:10']);
    const exchange = [10, 11, 12].flatMap((line) => twice(at(line, 'halo')));
    expect(await placesOf([busyMain, ...exchange])).toEqual(['halo:10', 'halo:11', 'halo:12']);
  });

  test('needs two calling functions where no samples saw the work', async () => {
    expect(await placesOf(twice(at(10, 'step')))).toEqual(['step:10']);
    expect(await placesOf([{ work: [], ms: 1000 }, ...twice(at(10, 'step'))])).toEqual(['step:10']);
    const fromTwo = [at(5, 'one'), at(7, 'other')].map((caller) => call(at(3, 'main'), caller, at(10, 'total')));
    expect(await placesOf(fromTwo)).toEqual(['one:5', 'other:7']);
  });

  test('is no function that only calls itself, or one that calls it back', async () => {
    const calls = [1, 2, 3].map((depth) =>
      call(
        at(3, 'main'),
        ...Array(depth)
          .fill([at(5, 'f'), at(7, 'g')])
          .flat(),
      ),
    );
    const itself = [0, 2].map((depth) => call(at(4, 'main'), ...Array(depth).fill(at(11, 'h')), at(12, 'h')));
    expect(await placesOf([busyMain, ...calls, ...itself])).toEqual(['g:7', 'h:12']);
  });
});

test('every output shows the own site, and none the key of a path', async () => {
  const open = { ...call(at(3, 'main'), at(21, 'solve')), name: 'MPI_Allreduce', ms: 120_000 };
  const early = call(at(2, 'main'), at(11, 'load'));
  const other = { ...call(at(4, 'main'), at(40, 'stray')), name: 'MPI_Wait', ms: 120_000 };
  const traces = job(
    [
      [early, open],
      [early, { ...open, path: open.path.with(0, at(5, 'main')) }],
      [early, other],
    ],
    { hangs: true },
  );
  const report = join(scratchFolder(), 'report');
  const [text, status, query] = await Promise.all([
    cli(['report', traces, '-d', report]),
    cli(['status', traces]),
    cli(['query', traces, "select distinct site, function || '@' || line from calls join sites using (site)"]),
  ]);
  expect(text.stdout).toContain('load a.py:11');
  expect(status.stdout).toContain('a.py:21');
  expect(query.stdout).toMatch(/\/app\/a.py:11 +load@11/);
  const files = ['summary.json', 'timeline.pftrace'].map((name) => readFileSync(join(report, name), 'latin1'));
  expect(files[1]).toContain('load a.py:11');
  for (const output of [text.stdout, status.stdout, query.stdout, ...files]) expect(output).not.toMatch(/#0{9}/);
});

describe('diff by call site', () => {
  const solve = (line, length) => ({ ...call(at(3, 'main'), at(line, 'solve')), ms: length });
  const changes = async (before, after, edit = (summary) => summary) => {
    const [a, b] = [await summaryOf(job([before])), await summaryOf(job([after, after]))];
    const { sites } = compare({ path: 'a', summary: edit(a) }, { path: 'b', summary: b });
    return sites.map((site) => [site.function, site.a_line, site.line, site.change_ns / ms]);
  };

  test("gives a rank's change at each line, largest first", async () => {
    expect(await changes([solve(10, 5), solve(20, 5)], [solve(10, 4), solve(20, 50), solve(30, 7)])).toEqual([
      ['solve', 20, 20, 45],
      ['solve', null, 30, 7],
      ['solve', 10, 10, -1],
    ]);
  });

  test('follows lines that an edit has moved, and sums those that it cannot pair', async () => {
    const before = [solve(10, 5), solve(20, 5)];
    expect(await changes(before, [solve(20, 6), solve(30, 9)])).toEqual([
      ['solve', 20, 30, 4],
      ['solve', 10, 20, 1],
    ]);
    expect(await changes(before, [solve(11, 5), solve(21, 5), solve(31, 3)])).toEqual([['solve', null, null, 3]]);
  });

  test('takes a function that is a wrapper in only one run as the site in both', async () => {
    const from = (line) => ({ ...call(at(line, 'main'), at(10, 'total')), ms: 5 });
    expect(await changes([busyMain, from(3)], [busyMain, from(3), from(4)])).toEqual([['total', 10, 10, 5]]);
  });

  test('calls no site new that the other summary may only have left out', async () => {
    const both = [solve(10, 9), solve(20, 5)];
    const cut = (summary) => ({ ...summary, sites: summary.sites.slice(0, 1) });
    expect(await changes(both, both, cut)).toEqual([['solve', 10, 10, 0]]);
  });

  test('is printed, from a summary without paths too', async () => {
    const [old, summary] = [join(scratchFolder(), 'old.json'), await summaryOf(job([[solve(10, 5)]]))];
    writeFileSync(old, JSON.stringify({ ...summary, sites: summary.sites.map(({ path: _, ...site }) => site) }));
    const { stdout } = await cli(['diff', old, job([[solve(10, 8)]])]);
    expect(stdout).toMatch(/By call site.*\nsolve a\.py:10 +MPI_Barrier +5.* 8.* \+3/);
  });
});

test('symbols too many for one file of a bundle are all read back', async () => {
  const linesAt = (address) => [{ symbol: `${address}`.padEnd(4000, 'x'), file: 'a.c', line: address }];
  const symbols = new Map([['c0ffee', new Map(Array.from({ length: 5000 }, (_, at) => [at, linesAt(at)]))]]);
  const folder = scratchFolder();
  const parts = attachmentsOf({ symbols, slurm: {} }).map((attachment, index) => {
    const path = join(folder, `${index}`);
    writeFileSync(path, JSON.stringify(attachment));
    return { label: path, path, offset: 0, bytes: statSync(path).size };
  });
  expect(parts).toHaveLength(2);
  expect((await readAttachments(parts, [])).symbols).toEqual(symbols);
});

test('symbols that make no sense are passed over, and the job is reported', async () => {
  const traces = job([[call(at(3, 'main'))]]);
  const symbols = { c0ffee: { texts: [], frames: { 1: { length: 1e12 } } } };
  writeFileSync(join(traces, 'job.rhpc.json'), JSON.stringify({ symbols }));
  expect(await summaryOf(traces)).toMatchObject({
    sites: [{ function: 'main' }],
    skipped_files: [{ reason: expect.stringContaining('not lists') }],
  });
});

test("a bundle names a killed rank's latest stack, which no sample or call has", async () => {
  const [app, bundle, traces] = [join(scratchFolder(), 'app'), join(scratchFolder(), 'job.tar'), scratchFolder()];
  copyFileSync(await compile(null, sourceOf('plain.c'), ['-fopenmp', '-rdynamic']), app);
  const writer = traceOf(traces, 0, 1, { ...sampled, libraries: [{ path: app, build_id: await buildIdOf(app) }] });
  const samples = new SampleWriter(writer);
  const stack = [(await bytesOf(app, /^main$/))[9], (await bytesOf(app, /^hidden/))[9]];
  samples.add(stack, { start: 0, end: 9000 * ms, thread: 100 });
  writer.flush(FrameKind.state);
  samples.flush();
  writer.close(null);
  await pack(traces, bundle);
  rmSync(app);
  expect((await cli(['status', bundle, '--stacks'])).stdout).toMatch(/main.*plain\.c:\d+[\s\S]*hidden.*plain\.c:\d+/);
});
