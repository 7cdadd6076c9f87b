// The timeline, the flame graphs, the gauges, the steps and the tree of stacks, as a reader uses them.
import { expect, test } from 'vitest';
import { formatCount, formatDuration } from '../../../aggregator/base/units.ts';
import { leakingJob, stalledJob, stuckJob } from '../closer-jobs.ts';
import { hostileName, longName, sampledJob } from '../jobs.ts';
import { changed, gpu, reported } from './reports.ts';

const stalled = changed(stalledJob, () => ({ detail: { windows: [{ start_ns: 0, end_ns: 1.5e9 }] } }));
const [leaking, stuck, loading] = [leakingJob, stuckJob, sampledJob].map(reported);

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** The canvas has its width, and with it its picture, one frame after it is laid out. */
async function canvasBox(page) {
  await page.waitForFunction(() => document.querySelector('#timeline canvas').width > 0);
  await page.evaluate(() => document.querySelector('#timeline .lanes').scrollIntoView({ block: 'center' }));
  return page.evaluate(() => document.querySelector('#timeline canvas').getBoundingClientRect().toJSON());
}

export default function (visit) {
  test('the timeline opens at a stall, names a kernel, and zooms and moves by keyboard and mouse', async () => {
    const { file, summary } = await stalled();
    await visit(file, async (page, texts) => {
      const [told, shown] = ['#timeline output', '#timeline .overview > span'].map((it) => () => page.innerText(it));
      const firstTick = async () => Number.parseFloat((await texts('#timeline .tick'))[0]);
      await page.locator('.verdict a', { hasText: 'Timeline' }).press('Enter');
      expect((await texts('#timeline .names b'))[0]).toBe('rank 17');
      expect(await texts('#timeline .marked')).toEqual(['rank 17']);
      const box = await canvasBox(page);

      await page.locator('#timeline .lanes').press('ArrowDown');
      await press(page, 'ArrowDown');
      const longest = summary.calls.find(({ name }) => name === 'step N').max_ns;
      expect(await told()).toMatch(new RegExp(`^rank 17, ranges: ${formatDuration(longest)} from .* · step 100$`));
      await press(page, 'ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowDown');
      expect(await told()).toMatch(/^rank \d+, waiting: 500 ms from .* · waiting for rank 17$/);
      await press(page, 'ArrowUp', 'ArrowRight', 'Enter');
      expect(await told()).toMatch(/^rank \d+, calls: 500 ns from .* · 8 B · MPI_Allreduce · from app\+0x13$/);
      expect(await shown()).toBe('700 ns shown');
      await press(page, '-');
      expect(await shown()).toBe('1.4 µs shown');
      await press(page, '0');
      expect(await shown()).toBe(`${formatDuration(summary.job.wall_ns)} shown`);
      expect(await texts('#timeline .stage .gap')).toEqual(['not recorded in detail']);

      await page.mouse.move(box.left + box.width / 4, box.top + 27);
      await page.mouse.wheel(0, -100);
      await expect.poll(shown, { timeout: 60_000 }).not.toBe(`${formatDuration(summary.job.wall_ns)} shown`);
      await page.locator('#timeline button', { hasText: 'Stall on rank 17' }).press('Enter');
      const [before, { left, top, width }] = [await firstTick(), await canvasBox(page)];
      await page.mouse.move(left + width / 2, top + 27);
      await page.mouse.down();
      await page.mouse.move(left + width / 4, top + 27);
      await page.mouse.up();
      await expect.poll(firstTick, { timeout: 60_000 }).toBeGreaterThan(before);
      // Whether two real clicks make a double one would depend on the machine's speed.
      await page.dispatchEvent('#timeline .stage', 'dblclick', { clientX: left + width / 4, clientY: top + 27 });
      expect([await told(), await shown()]).toEqual([expect.stringMatching(/step 100$/), '707 ms shown']);
      expect(await page.innerText('#timeline .held')).toMatch(
        /^This page has the events of ranks 3-18, for 0.00 s to 1.50 s of the job/,
      );
    });

    await visit((await gpu()).file, async (page, texts) => {
      const { left, top, width } = await canvasBox(page);
      const line = (await texts('#timeline .names > *')).indexOf('GPU 1 stream 1');
      const [x, y] = [width / 2, 18 * line + 1];
      await page.mouse.move(left + x, top + y + 4);
      await page.locator('#timeline output', { hasText: 'stream' }).waitFor();
      expect(await page.innerText('#timeline output')).toMatch(/^rank 1, GPU 1 stream 1: 7 ms from /);
      expect(await page.innerText('#timeline output')).toContain(longName);
      const painted = await page.evaluate(
        ([x, y]) => document.querySelector('#timeline canvas').getContext('2d').getImageData(x, y, 1, 1).data.join(),
        [x, y],
      );
      const entry = await page
        .locator('#timeline .legend li', { hasText: 'kernel' })
        .locator('i')
        .getAttribute('style');
      expect(painted).toBe(`${entry.match(/\d+/g)},255`);
    });
  });

  test("the flame graph opens with a straggler against its peers, and has the summary's times", async () => {
    const { file, summary } = await loading();
    await visit(file, async (page, texts) => {
      const { spread, total_ns } = summary.functions.find(({ name }) => name === 'load');
      const [own, peers] = [spread.max_ns, spread.min_ns].map(formatDuration);
      await page.locator('.verdict a', { hasText: 'Flame graph' }).press('Enter');
      expect(await page.innerText('#flame .shows')).toContain('rank 1 against its peers');
      expect(await texts('#flame .named')).toContain('load +360 ms');
      await page.locator('#flame .flames').press('ArrowDown');
      await press(page, 'ArrowDown', 'ArrowDown', 'ArrowDown');
      expect(await page.innerText('#flame output')).toMatch(
        new RegExp(`^${own}, .* its peers ${peers} .* load · data.py`),
      );
      await press(page, 'Enter');
      expect(await texts('#flame .flames i')).not.toContain('solve');
      await page.locator('#flame select').selectOption({ label: 'the whole job' });
      await page.locator('#flame .flames i', { hasText: 'load' }).hover();
      await page.locator('#flame output', { hasText: 'data.py' }).waitFor();
      expect(await page.innerText('#flame output')).toMatch(new RegExp(`^${formatDuration(total_ns / 2)}, .* load `));
      expect(await page.locator('#flame .flames i').allTextContents()).toContain(hostileName);
      expect(await page.locator('img').count()).toBe(0);
    });
  });

  test('a gauge names the rank with the most', async () => {
    const { file, summary } = await leaking();
    await visit(file, async (page, texts) => {
      await page.locator('#gauges .plot[aria-label^=Memory]').press('Shift+ArrowRight');
      const read = await texts('#gauges .plot[aria-label^=Memory] .u-value');
      expect(read).toEqual([
        '9.5 s',
        '433',
        `${formatCount(summary.ranks[1].peak_memory_bytes / 1e6)} (rank 1)`,
        '100 (rank 0)',
      ]);
    });
  });

  test("a hang's tree of stacks has the absent rank first, and the summary's states", async () => {
    const { file, summary } = await stuck();
    await visit(file, async (page, texts) => {
      await page.locator('.verdict a', { hasText: 'Their last stacks' }).press('Enter');
      expect(summary.states.map(({ ranks }) => ranks).sort()).toEqual([[0, 1, 2, 4, 5], [3]]);
      expect(await texts('#stacks li b')).toEqual(['rank 3', 'ranks 0-2,4-5']);
      expect(await texts('#stacks .marked b')).toEqual(['rank 3']);
      expect(await page.locator('#stacks code').allTextContents()).toEqual([
        expect.stringContaining(`main (train.py:38) › ${hostileName}`),
        'main (train.py:40) › reduce (train.py:30) › MPI_Allreduce',
      ]);
      expect(await page.locator('img').count()).toBe(0);
    });
  });
}
