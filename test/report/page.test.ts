import { existsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { reportPage } from '../../aggregator/write/html/report-page.ts';
import { mustRun, rocprofHpc } from '../support/cli.ts';
import { scratchFolder } from '../support/traces.ts';
import { gpuJob, hostileName, longName, reportOf, ringJob, sampledJob, slowingJob } from './jobs.ts';

const executablePath = ['/usr/bin/chromium', '/usr/bin/chromium-browser', '/usr/bin/google-chrome'].find(existsSync);

describe.skipIf(!executablePath)('the pages (need Chromium)', () => {
  let browser = null;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser?.close());

  /** Runs `use` on the page, which may neither complain nor ask for anything. */
  async function visit(file, use, options = {}) {
    const page = await browser.newPage(options);
    const [complaints, requests] = [[], []];
    page.on('console', (message) => complaints.push(message.text()));
    page.on('pageerror', (error) => complaints.push(error.message));
    page.on('request', (request) => requests.push(request.url()));
    await page.goto(pathToFileURL(file).href);
    await use(page, (selector) => page.locator(selector).allInnerTexts());
    expect(await page.innerText('main')).not.toMatch(/NaN|undefined|\[object/);
    expect(complaints).toEqual([]);
    expect(requests).toEqual([pathToFileURL(file).href]);
    await page.close();
  }

  test('the verdict leads to its evidence, and all of it works by keyboard', async () => {
    const { folder, summary } = await reportOf(ringJob());
    await visit(join(folder, 'report.html'), async (page, texts) => {
      expect((await texts('.verdict p')).join(' ')).toBe(summary.verdict.replaceAll('`', ''));
      await page.locator('.verdict a', { hasText: 'Ranks over time' }).press('Enter');
      await page.keyboard.press('Tab');
      for (const key of ['ArrowDown', 'ArrowDown', 'ArrowDown', 'Shift+ArrowRight']) await page.keyboard.press(key);
      expect(await texts('#heat-map output')).toEqual([expect.stringMatching(/^rank 2 at .*: 100% compute/)]);
      expect(await texts('#time .marked td:first-child')).toEqual(['2']);
      expect(new Set(await texts('#collectives .last'))).toEqual(new Set(['rank 2']));

      await page.locator('.matrix .cells').press('ArrowRight');
      await page.keyboard.press('ArrowRight');
      expect(await texts('.matrix output')).toEqual(['rank 0 to rank 1: 12 kB in 12 messages']);

      await page.locator('#calls th button', { hasText: 'Count' }).press('Enter');
      await page.keyboard.press('Enter');
      expect((await texts('#calls td:first-child'))[0]).toBe('MPI_Finalize');
      await page.locator('#ranges input').fill('SCRIPT');
      expect(await page.locator('#ranges td:first-child').allTextContents()).toEqual([hostileName]);
      expect(await page.locator('img').count()).toBe(0);
    });
  });

  test('a finding leads to the functions, with its own marked at the top, and their names stay text', async () => {
    const file = join(scratchFolder(), 'report.html');
    await withMerge([sampledJob()], {}, (merge) => {
      const findings = [{ kind: 'straggler', ranks: [1], cost_ns: 1, text: 'Slow in `solve`.', functions: ['solve'] }];
      writeFileSync(file, reportPage({ ...merge, summary: { ...merge.summary, findings } }));
    });
    await visit(file, async (page, texts) => {
      expect(await texts('.findings p')).toEqual(['Slow in solve.']);
      expect(await texts('.findings code')).toEqual(['solve']);
      await page.locator('.evidence a', { hasText: 'Functions' }).press('Enter');
      expect(page.url()).toMatch(/#functions$/);
      expect(await texts('#functions .marked code')).toEqual(['solve']);
      expect((await texts('#functions tbody tr:nth-child(2) td')).map((text) => text.trim())).toEqual([
        'load\ndata.py:21',
        '840 ms',
        '840 ms',
        '840 ms',
        '0 ns',
        '240 ms – 600 ms',
        'rank 1',
      ]);
      expect(await texts('#critical-path table[aria-label^=Functions] tbody tr:first-child td')).toEqual([
        'load\ndata.py:21',
        expect.stringContaining('600 ms'),
      ]);
      await page.locator('#functions input').fill('script solve.py');
      expect(await page.locator('#functions td code').allTextContents()).toEqual([hostileName]);
      expect(await page.locator('img').count()).toBe(0);
    });
  });

  test('a finding leads to the steps, their change of pace and the roles', async () => {
    const { folder, summary } = await reportOf(slowingJob());
    await visit(join(folder, 'report.html'), async (page, texts) => {
      await page.locator('.verdict a', { hasText: 'Steps and roles' }).press('Enter');
      await page.locator('#steps .plot').press('ArrowRight');
      expect((await texts('#steps .u-value')).slice(0, 2)).toEqual(['1', '3 ms']);
      const change = await texts('#steps table[aria-label^=Changes] td');
      expect(change).toEqual([String(summary.steps.changes[0].step), expect.any(String), '3 ms', '9 ms']);
      expect(await texts('#steps table[aria-label=Roles] td:nth-child(2)')).toEqual(['0-3', '4']);
    });
  });

  test('a GPU job shows kernels, counters, bandwidth and links, dark on a dark screen and light in print', async () => {
    const { folder } = await reportOf(gpuJob());
    const check = async (page, texts) => {
      await page.locator('#kernels summary', { hasText: 'solver::apply<vector<double' }).press('Enter');
      expect(await texts('#kernels details > code')).toEqual([longName]);
      expect((await texts('#counters td')).slice(2, 4)).toEqual(['24', '48']);
      expect((await texts('#collectives figcaption'))[0]).toMatch(/Rank 1 came 5 ms .* busy with solver::apply/);
      expect((await texts('.gpus li'))[1]).toMatch(/GPU 1 rank 1\s+192 GB\s+XGMI to GPU 0/);
      await page.locator('#communication .plot').press('ArrowRight');
      expect(await page.innerText('#communication .u-legend')).toMatch(/up to 8 B.*within a node\s*8 kB\/s/s);

      const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
      expect(await background()).toBe('rgb(18, 22, 28)');
      await page.emulateMedia({ media: 'print' });
      expect(await background()).toBe('rgb(255, 255, 255)');
    };
    await visit(join(folder, 'report.html'), check, { colorScheme: 'dark' });
  });

  test('10,000 ranks with their hardware and 30,000 long names stay under 10 MB', async () => {
    const file = join(scratchFolder(), 'report.html');
    await withMerge([gpuJob()], {}, (merge) => {
      const { summary } = merge;
      const many = (length, make) => Array.from({ length }, (_, index) => make(index));
      const agents = summary.nodes[0].agents.map((agent) => ({ ...agent, caches: many(600, (size) => ({ size })) }));
      const large = {
        ...summary,
        job: { ...summary.job, size: 10_000 },
        ranks: many(10_000, (rank) => ({ ...summary.ranks[rank === 7777 ? 1 : 0], rank, host: `n${rank >> 3}` })),
        nodes: many(1250, (node) => ({ ...summary.nodes[0], host: `n${node}`, agents })),
        calls: many(30_000, (index) => ({ ...summary.calls[index % summary.calls.length], name: longName + index })),
      };
      writeFileSync(file, reportPage({ ...merge, summary: large }));
    });
    expect(statSync(file).size).toBeLessThan(10e6);
    await visit(file, async (page, texts) => {
      expect((await texts('#time td:first-child'))[0]).toBe('7777');
      expect(await page.locator('#time canvas').count()).toBe(2);
      await page.locator('#nodes input').fill('rank 7777');
      expect(await texts('#nodes h3 b')).toEqual(['n972']);
      expect(await page.innerText('#kernels')).toContain('summary.json has them all');
    });
  });

  test('diff has a page', async () => {
    const folder = scratchFolder();
    await mustRun([rocprofHpc, 'diff', gpuJob(), ringJob(), '-d', folder]);
    await visit(join(folder, 'diff.html'), async (page, texts) => {
      expect((await texts('.figures dd')).slice(0, 2)).toEqual(['129 ms', '120 ms']);
      await page.locator('#calls input').fill('force');
      expect((await texts('#calls td')).slice(0, 6).map((text) => text.trim())).toEqual([
        'force',
        'range',
        '0 → 12',
        '0 ns',
        '54 ms',
        '+54 ms',
      ]);
      await page.locator('#sites input').fill('MPI_Allreduce');
      expect((await texts('#sites td')).slice(1, 3).map((text) => text.trim())).toEqual(['app+0x13', 'MPI_Allreduce']);
    });
  });
});
