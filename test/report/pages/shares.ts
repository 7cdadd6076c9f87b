// The charts and tiles against summary.json.
import { expect, test } from 'vitest';
import { formatDuration, formatPercent } from '../../../aggregator/base/units.ts';
import { gpu, hung, sleeping } from './reports.ts';

const lossNames = {
  waiting_ns: 'waiting',
  latency_ns: 'small messages',
  transfer_ns: 'transfer',
  io_ns: 'I/O',
  blocked_ns: 'sleep or blocking',
  copies_ns: 'copies',
  gpu_idle_ns: 'GPU idle',
  start_up_ns: 'start-up and end',
};

/** `useful work 30%, waiting 70%` as fractions by name. */
const parsed = (words) =>
  Object.fromEntries([...words.matchAll(/([a-zA-Z][^:,]*?) ([\d.]+)%/g)].map(([, name, part]) => [name, part / 100]));

/** Runs in the page: what it draws, and what the heat map says of each cell. */
async function readCharts() {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const colours = (id) => all(`#${id} .legend li`).map((li) => [li.textContent, li.firstChild.style.background]);
  const names = new Map(colours('division').map(([text, colour]) => [colour, text.replace(/ [\d.]+%$/, '')]));
  const drawn = (bar) =>
    all('i', bar).map((i) => [
      names.get(i.style.background),
      i.getBoundingClientRect().width / bar.getBoundingClientRect().width,
    ]);
  const grid = document.querySelector('#heat-map .cells');
  const [box, canvas] = [grid.getBoundingClientRect(), grid.querySelector('canvas')];
  const cells = [];
  for (let row = 0, rows = all('hr', grid).length + 1; row < rows; row++) {
    for (let bin = 0; bin < canvas.width; bin++) {
      const [clientX, clientY] = [
        box.left + (box.width * (bin + 0.5)) / canvas.width,
        box.top + (box.height * (row + 0.5)) / rows,
      ];
      grid.dispatchEvent(new PointerEvent('pointermove', { clientX, clientY }));
      await null;
      cells.push(document.querySelector('#heat-map output').textContent);
    }
  }
  const pixels = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data;
  const painted = {};
  for (let at = 0; at < pixels.length; at += 4) {
    const name = names.get(`rgb(${pixels[at]}, ${pixels[at + 1]}, ${pixels[at + 2]})`);
    painted[name] = (painted[name] ?? 0) + 4 / pixels.length;
  }
  return {
    legend: colours('division').map(([text]) => text),
    division: Object.fromEntries(drawn(document.querySelector('#division .stack'))),
    tiles: Object.fromEntries(
      all('#verdict .figures div').map((tile) => [tile.children[0].textContent, tile.children[1].textContent]),
    ),
    bars: Object.fromEntries(
      all('#time tbody tr').map((row) => [Number.parseInt(row.textContent, 10), row.querySelector('.stack').ariaLabel]),
    ),
    cells,
    painted,
  };
}

export default function (visit) {
  test.each([
    ['GPUs', gpu],
    ['sleeping ranks', sleeping],
    ['a hang', hung],
  ])('every chart and tile has the words and shares of summary.json: %s', async (_, report) => {
    const { file, summary } = await report();
    const { time, efficiency, ranks } = summary;
    const parts = [
      ['useful work', time.useful_ns],
      ...Object.entries(lossNames).map(([key, name]) => [name, time.losses[key]]),
    ];
    const expected = Object.fromEntries(parts.map(([name, ns]) => [name, ns / time.elapsed_ns]));
    await visit(file, async (page) => {
      const { legend, division, tiles, bars, cells, painted } = await page.evaluate(readCharts);
      const shown = Object.entries(expected).filter(([name, part]) => part >= 0.0005 || name === 'useful work');
      expect(legend).toEqual(shown.map(([name, part]) => `${name} ${formatPercent(part)}`));
      expect(tiles).toMatchObject({
        Waiting: formatPercent(expected.waiting),
        'Parallel efficiency': formatPercent(efficiency.parallel),
        'Load balance': formatPercent(efficiency.load_balance),
      });
      const inCells = cells.map((words) => parsed(words.split(': ')[1]));
      expect(Object.keys(expected)).toEqual(expect.arrayContaining([...new Set(inCells.flatMap(Object.keys))]));
      for (const [name, part] of Object.entries(expected)) {
        expect(division[name] ?? 0, name).toBeCloseTo(part, 2);
        const told = inCells.reduce((sum, cell) => sum + (cell[name] ?? 0), 0) / cells.length;
        expect(Math.abs(told - part), name).toBeLessThan(0.01);
        // A pixel on the border of two shares has neither's colour.
        expect(Math.abs((painted[name] ?? 0) - part), name).toBeLessThan(0.04);
      }
      for (const row of ranks) {
        const { wall_ns, wait_ns } = report === hung ? row : row.in_steps;
        expect(Math.abs((parsed(bars[row.rank]).waiting ?? 0) - wait_ns / wall_ns)).toBeLessThan(0.006);
      }
      if (report !== hung) return;
      expect(tiles.Waiting).toBe('71%');
      expect(cells[64]).toMatch(/^rank 0 at .* waiting 100%$/);
    });
  });

  test("the collectives' waiting and transfer are both the mean member's", async () => {
    const { file, summary } = await gpu();
    const [{ wait_ns, transfer_ns, ranks }] = summary.collectives;
    await visit(file, async (_, texts) => {
      const [titles, cells] = [await texts('#communication th.figure'), await texts('#communication td.figure')];
      const row = Object.fromEntries(titles.map((title, index) => [title, cells[index]]));
      expect([row['Waiting a rank'], row['Transfer a rank']]).toEqual(
        [wait_ns / ranks.length, transfer_ns].map(formatDuration),
      );
      // Each is what the division of the time has.
      const { waiting_ns, latency_ns, transfer_ns: large } = summary.time.losses;
      expect([waiting_ns, latency_ns + large].map(formatDuration)).toEqual(['30 ms', '12 ms']);
      expect([row['Waiting a rank'], row['Transfer a rank']]).toEqual(['30 ms', '12 ms']);
    });
  });

  test('tiles and bars explain themselves to the keyboard, and every share stands out from the page', async () => {
    await visit((await gpu()).file, async (page, texts) => {
      expect((await texts('#verdict .figures div'))[2]).toMatch(
        /^Parallel efficiency\n.*\nUseful work of the mean GPU/,
      );
      await page.locator('#time th button').last().focus();
      await page.keyboard.press('Tab');
      expect(await page.innerText('[role=tooltip]')).toMatch(/^useful work \d+%, .*GPU idle \d+%$/);
      await page.keyboard.press('Escape');
      const { mouseOnly, colours } = await page.evaluate(() => ({
        mouseOnly: document.querySelectorAll('main [title], [role=tooltip]').length,
        colours: [document.body, ...document.querySelectorAll('#division .legend i')].map(
          (one) => getComputedStyle(one).backgroundColor,
        ),
      }));
      expect(mouseOnly).toBe(0);
      const [background, ...shares] = colours.map(luminance);
      for (const share of shares) expect(Math.max(share / background, background / share)).toBeGreaterThan(3);
    });
  });
}

/** As WCAG has it, with its flare. */
function luminance(colour) {
  const [red, green, blue] = /^rgb\((\d+), (\d+), (\d+)\)$/
    .exec(colour)
    .slice(1)
    .map((byte) => ((byte / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
}
