import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { cli } from '../support/cli.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

const hourNs = 3600e9;
const folder = scratchFolder();

/** Four ranks on a node and a GPU each. The slow one's kernel takes 1 h in all, and the others' half of that. */
async function reportOf(job, slow) {
  const agents = [{ id: 2, type: 'GPU', name: 'gfx942', type_index: 0, caches: [], mem_banks: [], io_links: [] }];
  const traces = simulate(
    4,
    function* (rank, calls) {
      for (let step = 0; step < 20; step++) {
        calls.kernel('solve', (rank === slow ? 180_000 : 90_000) * ms);
        yield calls.collective();
      }
    },
    (rank) => ({ host: `n${rank}`, job, run: `${job}.0`, agents }),
  );
  mkdirSync(join(folder, job));
  writeFileSync(join(folder, job, 'summary.json'), JSON.stringify(await summaryOf(traces)));
  return join(folder, job, 'summary.json');
}

const files = [await reportOf('1', 2), await reportOf('2', 2), await reportOf('3', 1), await reportOf('4', null)];

async function rowsOf(paths, sql) {
  const { stdout, stderr, exitCode } = await cli(['query', ...paths, sql, '--json']);
  expect(exitCode, stderr).toBe(0);
  return { rows: JSON.parse(stdout), stderr };
}

test("the site's two queries give the hours lost by cause, and who is named again", async () => {
  const queries = readFileSync(installed('docs/site.md'), 'utf8').matchAll(/summary\.json "([^"]+)"/g);
  const [lost, named] = await Promise.all([...queries].map(([, sql]) => rowsOf(files, sql)));
  expect(lost.rows).toEqual([{ kind: 'straggler', jobs: 3, gpu_hours: 3 * 4 * 0.5 }]);
  expect(named.rows).toEqual(['n2', 'n2:0'].map((name) => ({ named: name, jobs: 2, kinds: 'straggler' })));
});

test("a broken file and a copy are named and left out, and an older release's summary is a row", async () => {
  const [cut, copy] = ['cut.json', 'copy.json'].map((name) => join(folder, name));
  writeFileSync(cut, readFileSync(files[0]).subarray(0, 900));
  copyFileSync(files[3], copy);
  const { time: _, all_clear: __, ...older } = JSON.parse(readFileSync(files[1], 'utf8'));
  writeFileSync(join(folder, 'older.json'), JSON.stringify(older));
  const paths = [cut, join(folder, '4'), copy, join(folder, 'older.json')];
  const { rows, stderr } = await rowsOf(paths, 'SELECT job, gpus, useful_ns, all_clear FROM jobs ORDER BY job');
  expect(rows).toEqual([
    { job: '2', gpus: 4, useful_ns: null, all_clear: null },
    { job: '4', gpus: 4, useful_ns: expect.closeTo(hourNs / 2, -5), all_clear: true },
  ]);
  expect(stderr).toMatch(/cut\.json cannot be read as JSON.*copy\.json is of the same run as /s);
});

test("a table of one job's traces is refused for a summary, with the way to it", async () => {
  const { stderr, exitCode } = await cli(['query', files[0], 'FROM calls']);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('are jobs, findings; the others need traces')]);
});
