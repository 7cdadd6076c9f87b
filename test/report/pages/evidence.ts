// The findings' links, and what they lead to.
import { expect, test } from 'vitest';
import { formatDuration } from '../../../aggregator/base/units.ts';
import { nameRanks } from '../../../aggregator/model/rank-list.ts';
import { goBack } from '../../support/browsers.ts';
import { hostileName } from '../jobs.ts';
import { hung, ring, sampled, slowing, twoFaults } from './reports.ts';

/** Runs in the page: follows every link, and tells what is then at the top of the window. */
async function followAll() {
  const targets = [];
  for (const link of document.querySelectorAll('.evidence a')) {
    link.click();
    await null;
    const section = document.activeElement;
    const { top, bottom } = section.querySelector('.shows').getBoundingClientRect();
    const first = (selector) =>
      section
        .querySelector(selector)
        ?.textContent.replace(/\(incomplete\)|rank|◀/g, '')
        .trim();
    targets.push({
      link: link.hash,
      id: section.id,
      isInView: top > 0 && bottom < innerHeight,
      says: section.querySelector('.shows').textContent,
      leading: first('tr.marked:first-child td, figure:first-child .last.marked, .pointer'),
      red: [...section.querySelectorAll('.arrivals .marked')].map((row) => row.textContent),
    });
  }
  return targets;
}

const withRanks = ['states', 'time', 'heat-map', 'critical-path', 'collectives'];

export default function (visit) {
  test.each([
    ['a straggler and a stall', twoFaults, ['stall', 'straggler']],
    ['a hang', hung, ['hang', 'incomplete']],
  ])('every evidence link shows its finding: %s', async (_, report, kinds) => {
    const { file, summary } = await report();
    await visit(file, async (page) => {
      const targets = await page.evaluate(followAll);
      const findingOf = ({ link }) => summary.findings[link.split('=')[1] - 1];
      expect(new Set(targets.map(findingOf))).toEqual(new Set(summary.findings));
      expect(summary.findings.map(({ kind }) => kind)).toEqual(expect.arrayContaining(kinds));
      for (const target of targets) {
        const [{ link, id, isInView, says, leading, red }, { ranks, window }] = [target, findingOf(target)];
        expect([link.startsWith(`#${id}?`), isInView], link).toEqual([true, true]);
        if (window) expect(says).toContain(`${formatDuration(window.start_ns)} to ${formatDuration(window.end_ns)}`);
        expect(
          red.filter((label) => !ranks.includes(Number(label.slice(5)))),
          link,
        ).toEqual([]);
        if (ranks.length === 0) continue;
        expect(says).toContain(nameRanks(ranks));
        if (withRanks.includes(id)) expect(leading, link).toBe(String(ranks[0]));
      }
    });
  });

  test('Back restores the marks, and an address opens its finding', async () => {
    const { file, summary } = await twoFaults();
    const straggler = summary.findings.findIndex(({ kind }) => kind === 'straggler') + 1;
    const marks = (texts) => texts('#time .marked td:first-child');
    await visit(file, async (page, texts) => {
      expect(await marks(texts)).toEqual(['3']);
      expect(await page.innerText('#critical-path .shows')).toMatch(/on this rank for (9\d|100)% of that time/);
      await page.locator(`a[href="#critical-path?finding=${straggler}"]`).first().press('Enter');
      await page.locator('#critical-path .shows', { hasText: 'straggler' }).waitFor();
      await page.locator('nav a', { hasText: 'Nodes' }).press('Enter');
      await goBack(page);
      expect(await marks(texts)).toEqual(['1']);
      await goBack(page);
      expect(await marks(texts)).toEqual(['3']);
    });
    await visit(file, async (_, texts) => expect(await marks(texts)).toEqual(['1']), `#time?finding=${straggler}`);
  });

  test('the verdict leads to its evidence, and all of it works by keyboard', async () => {
    const { file, summary } = await ring();
    await visit(file, async (page, texts) => {
      expect((await texts('.verdict p')).join(' ')).toBe(summary.verdict.replaceAll('`', ''));
      await page.locator('.verdict a', { hasText: 'Ranks over time' }).press('Enter');
      for (const key of ['Tab', 'Tab', 'Shift+ArrowRight']) await page.keyboard.press(key);
      expect(await texts('#heat-map output')).toEqual([expect.stringMatching(/^rank 2 at 68.* ms: useful work 100%/)]);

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
    await visit((await sampled()).file, async (page, texts) => {
      expect(await texts('.findings p')).toEqual(['Slow in solve.']);
      expect(await texts('.findings code')).toEqual(['solve']);
      await page.locator('.evidence a', { hasText: 'Functions' }).press('Enter');
      expect(await texts('#functions .marked code')).toEqual(['solve']);
      expect((await texts('#functions tbody tr:nth-child(2) td')).map((text) => text.trim())).toEqual([
        'load\ndata.py:21',
        '840 ms',
        '840 ms',
        '840 ms',
        '0 ns',
        '240 ms – 600 ms',
        '+180 ms',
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
    const { file, summary } = await slowing();
    await visit(file, async (page, texts) => {
      await page.locator('.verdict a', { hasText: 'Steps and roles' }).press('Enter');
      await page.locator('#steps .plot').press('ArrowRight');
      expect((await texts('#steps .u-value')).slice(0, 2)).toEqual(['1', '3 ms']);
      const change = await texts('#steps table[aria-label^=Changes] td');
      expect(change).toEqual([String(summary.steps.changes[0].step), expect.any(String), '3 ms', '9 ms']);
      expect(await texts('#steps table[aria-label=Roles] td:nth-child(2)')).toEqual(['0-3', '4']);
    });
  });
}
