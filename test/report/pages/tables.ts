// Searching, sorting and paging, at the largest size, and the details of a GPU job.
import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { longName } from '../jobs.ts';
import { gpu, large } from './reports.ts';

/** Runs in the page: the first two cells of the first row, or the first node, after each search. */
async function search(searches) {
  const firsts = [];
  for (const [id, text] of searches) {
    const box = document.querySelector(`#${id} input`);
    box.value = text;
    box.dispatchEvent(new Event('input'));
    await null;
    const [first, second] = document.querySelectorAll(`#${id} .table tr:first-child td, #${id} h3 b`);
    firsts.push(id === 'communication' ? second.textContent : (first.querySelector('summary') ?? first).textContent);
  }
  return firsts;
}

export default function (visit, engine) {
  test('75,000 ranks and 30,000 long names fit 10 MB, and can be searched, sorted and paged', async () => {
    const { file } = await large();
    expect(statSync(file).size).toBeLessThan(10e6);
    await visit(file, async (page, texts) => {
      expect((await texts('#time td:first-child'))[0]).toBe('7777');
      expect(await page.locator('#time canvas').count()).toBe(2);
      expect(await page.innerText('#kernels')).toContain('summary.json has them all');

      await page.locator('#time button', { hasText: 'Next' }).focus();
      for (let press = 0; press < 6; press++) await page.keyboard.press('Enter');
      expect(await texts('#time button:focus, #time .pager span')).toEqual(['Next', '37 to 42 of 75,000']);
      expect(await texts('#time td:first-child')).toEqual(['35', '36', '37', '38', '39', '40']);

      const shorts = await texts('#kernels summary');
      expect(shorts).toEqual([...Array(10).keys()].map((index) => `apply…Tile${index}`));
      await page.locator('#kernels th button', { hasText: 'Total by rank' }).press('Enter');
      expect(new Set(await texts('#kernels .range'))).toEqual(new Set(['0 ns – 9 ms']));

      const cases = [
        ['time', '7', '7'],
        ['nodes', '7', 'n0'],
        ['kernels', 'apply…Tile123', 'apply…Tile123'],
        ...['rank 60000', '60,000', '60000'].flatMap((text) => [
          ['time', text, '60000'],
          ['nodes', text, 'n7500'],
          ['communication', text, 'even'],
          ['kernels', text, 'apply…Tile50'],
        ]),
      ];
      expect(await page.evaluate(search, cases)).toEqual(cases.map(([, , first]) => first));
    });
  });

  test('a GPU job shows kernels, counters, bandwidth and links, in the colours of the screen or of paper', async () => {
    await visit((await gpu()).file, async (page, texts) => {
      await page.locator('#kernels summary', { hasText: 'solver::apply<vector<double' }).press('Enter');
      expect(await texts('#kernels details > code')).toEqual([longName]);
      expect((await texts('#counters td')).slice(2, 4)).toEqual(['24', '48']);
      expect((await texts('#collectives figcaption'))[0]).toMatch(/Rank 1 came 5 ms .* busy with solver::apply/);
      expect((await texts('.gpus li'))[1]).toMatch(/GPU 1 rank 1\s+192 GB\s+XGMI to GPU 0/);
      await page.locator('#communication .plot').press('ArrowRight');
      expect(await page.innerText('#communication .u-legend')).toMatch(/up to 8 B.*within a node\s*8 kB\/s/s);

      const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
      expect(await background()).toBe(engine === 'Firefox' ? 'rgb(18, 22, 28)' : 'rgb(255, 255, 255)');
      // Firefox cannot be told to act as a printer.
      if (engine === 'Firefox') return;
      await page.emulateMedia({ media: 'print', colorScheme: 'dark' });
      const onPaper = await background();
      await page.emulateMedia({ media: 'screen', colorScheme: 'light' });
      expect(onPaper).toBe('rgb(255, 255, 255)');
    });
  });
}
