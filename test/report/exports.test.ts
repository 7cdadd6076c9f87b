// Each export is read back by a reader that is not ours, and compared with the summary.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBConnection } from '@duckdb/node-api';
import Ajv from 'ajv';
import { parse } from 'csv-parse/sync';
import { beforeAll, describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { cli, mustRun, rocprofHpc, run, summaryOf } from '../support/cli.ts';
import { ms } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';
import { gpuJob, reportOf, ringJob, steps, totalsOf } from './jobs.ts';

const jobs = {};
beforeAll(() => Object.assign(jobs, { ring: ringJob(), gpu: gpuJob() }));
const exported = (job, format, more) => reportOf(job, { settings: { ROCPROF_OUTPUT_FORMAT: format }, ...more });

describe.skipIf(spawnSync('otf2-print', ['--version']).error)('otf2 (needs otf2-print)', () => {
  async function printed(job) {
    const { summary, folder } = await exported(job, 'otf2');
    const { stdout, stderr } = await mustRun(['otf2-print', '-Werror', '-A', join(folder, 'otf2/traces.otf2')]);
    expect(stderr).toBe('');
    expect(stdout).not.toContain('INVALID');
    const [totals, open] = [{}, {}];
    for (const [, kind, location, time, name] of stdout.matchAll(
      /^(ENTER|LEAVE) +(\d+) +(\d+) +Region: "(.*?)" <\d+>$/gms,
    )) {
      open[location] ??= [];
      if (kind === 'ENTER') {
        open[location].push([name, time]);
        continue;
      }
      const [entered, since] = open[location].pop();
      expect(entered).toBe(name);
      totals[name] = [(totals[name]?.[0] ?? 0) + 1, (totals[name]?.[1] ?? 0) + (time - since)];
    }
    expect(totals).toEqual(totalsOf(summary));
    return (pattern) => stdout.split('\n').filter((line) => pattern.test(line)).length;
  }

  test('has MPI and collective records', async () => {
    const count = await printed(jobs.ring);
    expect(count(/^MPI_SEND +0 .*Receiver: 3 .*Length: 1000$/)).toBe(steps);
    expect(count(/^MPI_IRECV +3 .*Sender: 0 .*Length: 1000/)).toBe(steps);
    expect(count(/^MPI_IRECV_REQUEST/)).toBe(8 * steps);
    expect(count(/^MPI_COLLECTIVE_END .*ALLREDUCE/)).toBe(4 * steps);
  });

  test('has GPU streams and RCCL collectives', async () => {
    const count = await printed(jobs.gpu);
    expect(count(/^LOCATION .*ACCELERATOR_STREAM/)).toBe(6);
    expect(count(/^LOCATION .*CPU_THREAD/)).toBe(2);
    expect(count(/^MPI_COLLECTIVE_END .*ALLREDUCE/)).toBe(2 * steps);
  });
});

test('without the OTF2 library, the message names its package and the earlier report stays', async () => {
  const folder = join(scratchFolder(), 'out');
  const path = scratchFolder();
  writeFileSync(join(path, 'otf2-config'), '#!/bin/sh\nexit 127\n', { mode: 0o755 });
  const env = { PATH: `${path}:${process.env.PATH}` };
  const attempt = (job) => run([rocprofHpc, 'report', job, '-d', folder, '--output-format', 'parquet,otf2'], { env });
  const first = await attempt(jobs.ring);
  expect(first.exitCode).toBe(1);
  expect(first.stderr.split('\n').at(-1)).toMatch(/needs OTF2 3.*libotf2-trace-dev/);
  const contents = () => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'latin1')]);
  const earlier = contents();
  expect(earlier.map(([name]) => name)).toEqual([
    '.rocprof-hpc-report',
    'report.html',
    'summary.json',
    'timeline.pftrace',
  ]);
  expect((await attempt(jobs.gpu)).exitCode).toBe(1);
  expect(contents()).toEqual(earlier);
});

test('parquet is divided by rank, and holds what the summary counts', async () => {
  const outputFolder = join(scratchFolder(), "it's here");
  const connection = await DuckDBConnection.create();
  const read = async (select, table, rest = '') => {
    const files = [join(outputFolder, 'parquet', table, '**/*.parquet')];
    return (await connection.runAndReadAll(`SELECT ${select} FROM read_parquet($1) ${rest}`, files)).getRows();
  };
  for (const job of [jobs.ring, jobs.gpu]) {
    const { summary } = await exported(job, 'PARQUET', { outputFolder });
    const totals = await read('name, count(*), sum(end_ns - start_ns)', 'calls', 'GROUP BY name');
    expect(Object.fromEntries(totals.map(([name, ...sums]) => [name, sums.map(Number)]))).toEqual(totalsOf(summary));
    expect(readdirSync(join(outputFolder, 'parquet/calls'))).toEqual(
      summary.ranks.map(({ rank }) => `first_rank=${rank}`),
    );
    const { matched, bytes } = summary.messages;
    expect((await read('count(*), sum(bytes)', 'messages'))[0].map(Number)).toEqual([matched, bytes]);
  }
  expect(await read('sum(value)', 'counters')).toEqual([[4 * steps]]);
});

describe('query', () => {
  const query = (job, sql, ...flags) => cli(['query', job, sql, ...flags]);

  test('offers the documented tables', async () => {
    const { stdout } = await query(
      jobs.ring,
      `SELECT (SELECT count(*) FROM calls WHERE name = 'MPI_Send' AND domain = 'mpi' AND bytes = 1000) AS sends,
        (SELECT count(*) FROM Messages WHERE matched AND source = 2 AND receive_end_ns > send_start_ns) AS messages,
        (SELECT sum(start_spread_ns) FROM collectives WHERE op = 'allreduce' AND last_rank = 2) AS spread,
        (SELECT count(*) FROM collective_members WHERE op = 'allreduce') AS members,
        (SELECT sum(end_ns - start_ns) FROM waits) = (SELECT sum(wait_ns) FROM ranks) AS waiting,
        (SELECT max(ranks) FROM nodes) AS placed, (SELECT sum(value) FROM counters) AS counted, 1.5 AS decimal`,
      '--json',
    );
    const counts = { sends: 8 * steps, messages: 2 * steps, spread: 6 * ms * steps, members: 4 * steps };
    expect(JSON.parse(stdout)).toEqual([{ ...counts, waiting: true, placed: '2-3', counted: null, decimal: 1.5 }]);
  });

  test('keeps names as text in a table and in CSV', async () => {
    const sql = "SELECT name, -count(*) AS n FROM calls WHERE domain = 'marker' GROUP BY name ORDER BY name";
    const [table, csv] = await Promise.all([query(jobs.ring, sql), query(jobs.ring, sql, '--csv')]);
    expect(table.stdout.split('\n')).toHaveLength(4);
    expect(table.stdout).toContain('\\x1b[2J\\x0a  -24');
    expect(parse(csv.stdout).slice(2)).toEqual([
      ["'=1+1", '-24'],
      ['force', '-48'],
    ]);
  });

  test('ends quietly when its reader has seen enough', async () => {
    const script = 'set -o pipefail; "$0" query "$1" "FROM range(1000000)" --csv | head -1';
    const { exitCode, stdout, stderr } = await run(['bash', '-c', script, rocprofHpc, jobs.ring]);
    expect([exitCode, stdout]).toEqual([0, 'range']);
    expect(stderr).not.toContain('EPIPE');
  });

  test.each([
    ['SELEC 1', /syntax error.*SELEC/],
    ['SELECT * FROM kernels', /kernels does not exist.*The tables are calls, /],
    ['SELECT nam FROM calls', /"nam" not found.*name/],
    [' ', /is empty/],
  ])('refuses %j in one line, before merging', async (sql, cause) => {
    const { exitCode, stdout, stderr } = await query(jobs.ring, sql);
    expect([exitCode, stdout, stderr.split('\n').length]).toEqual([2, '', 1]);
    expect(stderr).toMatch(cause);
  });
});

describe('the package', () => {
  test('publishes a JSON Schema that summaries meet', async () => {
    const schema = JSON.parse(readFileSync(installed('dist/summary.schema.json'), 'utf8'));
    const meets = new Ajv({ allowUnionTypes: true }).compile(schema);
    for (const job of [jobs.ring, jobs.gpu]) {
      const summary = await summaryOf(job);
      expect([meets(summary), meets.errors]).toEqual([true, null]);
      expect(meets({ ...summary, ranks: [{ rank: 'first' }] })).toBe(false);
    }
  });

  test('is a typed library that reads a job', async () => {
    const cwd = scratchFolder();
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(installed(), join(cwd, 'node_modules/rocprof-hpc'));
    const program = `import { domainOfApi, readSummary, type Summary, withJob } from 'rocprof-hpc';
      const path = ${JSON.stringify(jobs.gpu)};
      const summary: Summary = await readSummary(path);
      // @ts-expect-error: a figure may not have been measured
      const measured: number = summary.ranks[1].kernel_ns;
      const added = await withJob(path, (job) => {
        let [ns, domain] = [0, ''];
        for (const { kernel, call } of job.events({ ranks: [1] })) {
          for (let row = 0; row < kernel.length; row++) ns += kernel.end[row] - kernel.start[row];
          domain = domainOfApi[call.api[0]];
        }
        return [ns, domain];
      });
      console.log(measured, ...added);`;
    writeFileSync(join(cwd, 'use.mts'), program);
    await mustRun(
      [installed('node_modules/.bin/tsc'), '--ignoreConfig', '--strict', '--module', 'nodenext', 'use.mts'],
      { cwd },
    );
    const { stdout } = await mustRun([process.execPath, 'use.mjs'], { cwd });
    expect(stdout).toBe(`${8 * ms * steps} ${8 * ms * steps} hip`);
  });
});
