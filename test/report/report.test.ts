import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { InputError, UsageError } from '../../aggregator/base/errors.ts';
import { shortName } from '../../aggregator/model/names.ts';
import { publish } from '../../aggregator/write/publish.ts';
import { progressOn } from '../../aggregator/write/terminal/progress.ts';
import { terminalSummary } from '../../aggregator/write/terminal/summary.ts';
import { generateJob } from '../../bench/generate/job.ts';
import { cli } from '../support/cli.ts';
import { simulate, traceOf } from '../support/jobs.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';
import { gpuJob, hostileName, longName, reportOf, ringJob } from './jobs.ts';

const results = ['.rocprof-hpc-report', 'report.html', 'summary.json', 'timeline.pftrace'];

test('report prints the verdict first, names what it passed over, and does not read its own results', async () => {
  const job = ringJob();
  writeFileSync(join(job, 'foreign.txt'), 'no trace');
  traceOf(job, 0, 1, { run: 'earlier', origin: { boot_ns: '1', real_ns: '1600000000000000000' } }).close();
  const json = await cli(['report', job, '--json']);
  expect(existsSync(join(job, 'report'))).toBe(false);

  await cli(['report', job, '--output-format', 'csv']);
  const { exitCode, stdout, stderr } = await cli(['report', job]);
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/^Verdict +Rank 2 \(node n1\) made the others wait/);
  expect(stdout).toMatch(/^MPI_Allreduce +48 +216 ms +6 µs +54 ms +72 ms +0$/m);
  expect(stdout).toMatch(/^mpi allreduce .* 12 +96 B +54 ms +500 ns +rank 2$/m);
  expect(stdout).toMatch(/^n1 +2-3 /m);
  expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]/u);
  expect(stderr).toMatch(/skipped .*foreign\.txt: /);
  expect(stderr).toMatch(/--run earlier picks another/);
  expect(stderr).toContain('rocprof-hpc: matching\n');
  expect(readdirSync(join(job, 'report')).filter((name) => name !== 'csv')).toEqual(results);
  expect(JSON.parse(readFileSync(join(job, 'report/summary.json'), 'utf8'))).toEqual(JSON.parse(json.stdout));
});

test('the summary shows counters and the hottest instructions', async () => {
  const folder = gpuJob();
  expect((await reportOf(folder)).printed).toMatch(/^SQ_WAVES +solver::apply<vector.*…> +24 +48 +2$/m);
  const sampled = scratchFolder();
  const trace = traceOf(sampled, 0, 1);
  trace.add('instruction', { kernel: 'gemm', instruction: 's_waitcnt 0', source: '/src/gemm.hip:41', count: 1200 });
  trace.close();
  const { printed } = await reportOf(sampled);
  expect(printed).toMatch(/^s_waitcnt 0 +gemm +gemm.hip:41 +1,200$/m);
  expect(printed).not.toMatch(/^Time/m);
});

test.each([80, 110])('the summary of any job fits one screen of %i columns', async (width) => {
  const { summary } = await reportOf(ringJob());
  const many = (rows) =>
    Array.from({ length: 5000 }, (_, index) => ({ ...rows[0], name: longName, host: `n${index}` }));
  const ranks = Array.from({ length: 5000 }, (_, index) => 2 * index);
  const text = `${hostileName} ${longName}`;
  const huge = {
    ...summary,
    ...Object.fromEntries(['calls', 'sites', 'collectives', 'nodes'].map((key) => [key, many(summary[key])])),
    verdict: longName,
    findings: many([{ kind: 'hang', ranks, text }]),
    states: many([{ ranks, state: text }]),
    notes: ranks.map(() => text),
  };
  const lines = terminalSummary(huge, { width, bold: false }).trimEnd().split('\n');
  expect(lines.length).toBeLessThanOrEqual(46);
  expect(Math.max(...lines.map((line) => line.length))).toBeLessThanOrEqual(width);
  expect(lines.filter((line) => /^(Calls|Call sites|Collectives|Nodes) \(\d of 5,000\)/.test(line))).toHaveLength(4);
});

test.each([
  [longName, 'solver::apply<vector<double, allocator<double> >, vector<d…>'],
  [
    'void at::native::(anonymous namespace)::fill<Pair<int, int>, 4>(int, Pair<int, int>) [clone .kd]',
    'at::native::fill<Pair<int, int>, 4>',
  ],
  ['ncclAllReduce', 'ncclAllReduce'],
])('a long name keeps what tells it apart: %#', (name, short) => expect(shortName(name)).toBe(short));

test.each([
  [{ settings: { ROCPROF_OUTPUT_FORMAT: 'csv,xml' } }, /unknown output format 'xml': use csv, /],
  [{ settings: { ROCPROF_HPC_TIMELINE_BUDGET: '12' } }, /budget '12' is no size of 50 kB or more/],
  [{ ranks: [9, 10] }, /no trace of ranks 9-10; choose from 0-3/],
  [{ time: { startNs: 5e9, endNs: 6e9 } }, /--time selects nothing.*within the job's 120 ms/],
])('a wrong request is refused, and nothing is written: %j', async (options, cause) => {
  const outputFolder = join(scratchFolder(), 'out');
  const error = await reportOf(ringJob(), { outputFolder, ...options }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(cause);
  expect(existsSync(outputFolder)).toBe(false);
});

test("a report never replaces the user's file of the same name, and does replace its own beside other files", async () => {
  const [traces, outputFolder] = [ringJob(), scratchFolder()];
  writeFileSync(join(outputFolder, 'summary.json'), 'mine');
  await expect(reportOf(traces, { outputFolder })).rejects.toThrow(/summary.json is in the way/);
  expect(readFileSync(join(outputFolder, 'summary.json'), 'utf8')).toBe('mine');
  renameSync(join(outputFolder, 'summary.json'), join(outputFolder, 'mine.json'));
  await reportOf(traces, { outputFolder });
  writeFileSync(join(outputFolder, 'summary.json'), 'stale');
  await reportOf(traces, { outputFolder });
  expect(readFileSync(join(outputFolder, 'summary.json'), 'utf8')).toContain('verdict');
});

test("results leave the user's own files alone, and clear away what a killed merge left", async () => {
  const folder = scratchFolder();
  mkdirSync(join(folder, `.partial-${hostname()}-99999999`));
  mkdirSync(join(folder, 'csv'));
  writeFileSync(join(folder, 'csv/mine'), '');
  const write = (name) => publish(folder, async (staging) => mkdirSync(join(staging, name)));
  await expect(write('csv')).rejects.toThrow(/csv is in the way/);
  await write('json');
  await write('json');
  expect(readdirSync(folder, { recursive: true }).sort()).toEqual([
    'csv',
    'csv/mine',
    'json',
    'json/.rocprof-hpc-report',
  ]);
  await expect(publish(join(folder, 'csv/mine/out'), async () => {})).rejects.toThrow(InputError);
});

test.each([
  ['SIGINT', 'matching'],
  ['SIGKILL', 'writing csv'],
])('a merge that gets %s while %s leaves the traces and the earlier report as they were', async (signal, step) => {
  const [job, scratch] = [scratchFolder(), scratchFolder()];
  generateJob(job, { ranks: 8, steps: 4000 });
  await reportOf(ringJob(), { outputFolder: join(job, 'report') });
  const files = [...tracesIn(job), ...results.map((name) => join(job, 'report', name))];
  const contents = () => files.map((file) => readFileSync(file, 'base64'));
  const before = contents();
  const merge = cli(['report', job, '--output-format', 'csv'], { env: { TMPDIR: scratch } });
  merge.stderr.on('data', (text) => String(text).includes(step) && merge.kill(signal));
  const ended = await merge;
  expect(ended.signal, ended.stderr).toBe(signal);
  expect(contents()).toEqual(before);
  await expect.poll(() => readdirSync(scratch), { timeout: 30_000 }).toEqual([]);
});

test('waiting is counted in node-hours and GPU-hours, each rank by its share of them', async () => {
  const hour = 3600e9;
  const hosts = ['shared', 'shared', 'own', 'no-gpu', 'late'];
  const job = simulate(
    hosts.length,
    function* (rank, mpi) {
      if (hosts[rank] !== 'no-gpu') mpi.kernel('force', hosts[rank] === 'late' ? 2 * hour : hour);
      yield mpi.collective();
    },
    (rank) => ({ host: hosts[rank] }),
  );
  const { summary, printed } = await reportOf(job);
  expect(summary.job.lost_node_hours).toBeCloseTo(1 / 2 + 1 / 2 + 1 + 2, 3);
  expect(summary.job.lost_gpu_hours).toBeCloseTo(1 / 2 + 1 / 2 + 1, 3);
  expect(printed).toMatch(/2\.00\s+GPU-hours/);
});

test('progress is a bar on a terminal, and plain lines in a log', () => {
  vi.stubEnv('TERM', 'xterm');
  vi.useFakeTimers();
  const [bar, log] = [true, false].map((isTTY) => {
    let text = '';
    const progress = progressOn({ isTTY, columns: 80, write: (more) => (text += more) });
    progress.update('listing', 0, 1);
    for (let done = 0; done < 4; done++) {
      progress.update('reading', done, 4);
      vi.advanceTimersByTime(6000);
    }
    progress.clear();
    return text;
  });
  vi.useRealTimers();
  expect(bar).toContain(`\r${'█'.repeat(15)}${'░'.repeat(15)}  50% reading`);
  expect(bar.endsWith('\r\x1b[K')).toBe(true);
  expect(log).toBe('rocprof-hpc: reading\nrocprof-hpc: reading, 50%\n');
});
