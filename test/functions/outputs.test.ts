// Functions in `query`, Parquet and `diff`.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBConnection } from '@duckdb/node-api';
import { expect, test } from 'vitest';
import { compare } from '../../aggregator/compare/compare.ts';
import { diffLines } from '../../aggregator/write/terminal/diff.ts';
import { SampleFlag } from '../../tables/records.ts';
import { cli } from '../support/cli.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { sampled } from '../support/samples.ts';
import { scratchFolder } from '../support/traces.ts';

const main = '/app/run.py:5 main';
const odd = "=it's\x1b[2J";

/** Rank 1 does everything twice. */
function jobOf(stacks, size = 2) {
  function* program(rank, calls) {
    calls.caller = [main];
    for (const [time, frame, flags] of stacks) calls.run((1 + (rank % 2)) * time * ms, [main, frame], flags);
    yield calls.collective();
  }
  return simulate(size, program, () => sampled);
}

const job = jobOf([
  [100, '/app/force.py:30 force'],
  [50, `/app/io.py:3 ${odd}`, SampleFlag.blocked],
]);

test("query's samples add up to its functions, and Parquet's to the summary", async () => {
  const sql = `SELECT rank, name, f.line, self_ns, stack, blocked, duration_ns FROM functions f
    JOIN samples s USING (rank) WHERE name = function AND NOT in_call AND NOT idle AND main ORDER BY self_ns, name`;
  const rows = JSON.parse((await cli(['query', job, sql, '--json'])).stdout);
  expect(rows.map((row) => [row.rank, row.name, row.line, row.self_ns / ms, row.stack, row.blocked])).toEqual([
    [0, odd, 3, 50, `main;${odd}`, true],
    [1, odd, 3, 100, `main;${odd}`, true],
    [0, 'force', 30, 100, 'main;force', false],
    [1, 'force', 30, 200, 'main;force', false],
  ]);
  expect(rows.map(({ duration_ns }) => duration_ns)).toEqual(rows.map(({ self_ns }) => self_ns));

  const folder = scratchFolder();
  const { stdout } = await cli(['report', job, '--output-format', 'parquet', '-d', folder]);
  expect(stdout).toMatch(/^=it's\\x1b\[2J +io\.py:3 +150 ms +100%/m);
  const select = 'SELECT name, sum(total_ns)::DOUBLE FROM read_parquet($1) GROUP BY name';
  const files = [join(folder, 'parquet/functions/**/*.parquet')];
  const totals = (await (await DuckDBConnection.create()).runAndReadAll(select, files)).getRows();
  expect(Object.fromEntries(totals)).toEqual({ main: 600 * ms, force: 300 * ms, [odd]: 150 * ms });
});

test('diff pairs functions over moved lines, namesakes, a rebuild and another size', async () => {
  const stacksOf = (forceMs, line, offset) => [
    [forceMs, `/app/force.py:${line} force`],
    [40, '/app/a.py:1 step'],
    [forceMs / 5, '/app/b.py:1 step'],
    [60, `/app/libown.so+${offset}`],
  ];
  const [a, b] = [jobOf(stacksOf(100, 30, '0x110')), jobOf(stacksOf(300, 44, '0x510'), 4)];
  const diff = compare({ path: 'a', summary: await summaryOf(a) }, { path: 'b', summary: await summaryOf(b) });
  expect(diff.functions.map(({ name, file, a_ns, b_ns }) => [name, file, a_ns / ms, b_ns / ms])).toEqual([
    ['force', '/app/force.py', 150, 450],
    ['step', '/app/b.py', 30, 90],
    ['main', '/app/run.py', 0, 0],
    ['(nameless in libown.so)', null, 90, 90],
    ['step', '/app/a.py', 60, 60],
  ]);
  expect(diff.verdict).toContain('In B, rank 1 spends 600 ms in `force`, against at most 200 ms in A.');
  expect(diffLines(diff, 110).join('\n')).toMatch(/^force +force\.py:44 +150 ms +450 ms +\+300 ms +\+300 ms$/m);
});

test('diff takes a summary from before there were functions, and says what it cannot compare', async () => {
  const kept = join(scratchFolder(), 'summary.json');
  writeFileSync(kept, JSON.stringify({ ...(await summaryOf(job)), functions: undefined }));
  expect(JSON.parse((await cli(['diff', kept, job, '--json'])).stdout)).toMatchObject({
    functions: [],
    notes: ['Only B has stack samples, so functions are not compared.'],
  });
});
