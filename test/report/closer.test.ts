// What the page carries for its timeline, flame graphs and gauges, held against the summary.
import { describe, expect, test } from 'vitest';
import { addTo, sum } from '../../aggregator/base/numbers.ts';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { SliceField } from '../../aggregator/write/html/closer/data.ts';
import { closerData, jsonBytes } from '../../aggregator/write/html/closer/index.ts';
import { ms, simulate } from '../support/jobs.ts';
import { sampled } from '../support/samples.ts';
import { leakingJob, stalledJob } from './closer-jobs.ts';
import { gpuJob, ringJob, sampledJob } from './jobs.ts';

const closerOf = (folder) =>
  withMerge([folder], {}, async (merge) => ({ summary: merge.summary, ...(await closerData(merge, 9e6)) }));

function slicesOf({ ranks, labels }) {
  const slices = [];
  for (const { rank, tracks } of ranks) {
    for (const row of tracks.flatMap(({ rows }) => rows)) {
      for (let at = 0, endNs = 0; at < row.length; at += SliceField.count) {
        const startNs = endNs + row[at + SliceField.gap];
        endNs = startNs + row[at + SliceField.length];
        slices.push({ rank, startNs, endNs, ...labels[row[at + SliceField.label]] });
      }
    }
  }
  return slices;
}

function timesBy(slices, key) {
  const times = new Map();
  for (const slice of slices) addTo(times, slice[key], slice.endNs - slice.startNs);
  return times;
}

describe('the timeline', () => {
  test.each([ringJob, gpuJob])("of a small job has all of the summary's calls, kernels and waiting", async (job) => {
    const { summary, timeline } = await closerOf(job());
    expect(timeline.detail).toEqual([{ startNs: 0, endNs: summary.job.wall_ns }]);
    const slices = slicesOf(timeline);
    const events = slices.filter(({ kind }) => kind !== 'waiting');
    expect(timesBy(events, 'name')).toEqual(new Map(summary.calls.map(({ name, total_ns }) => [name, total_ns])));
    const waits = slices.filter(({ kind }) => kind === 'waiting');
    const waited = summary.ranks.filter(({ wait_ns }) => wait_ns > 0).map(({ rank, wait_ns }) => [rank, wait_ns]);
    expect(timesBy(waits, 'rank')).toEqual(new Map(waited));
  });

  test('folds hundreds of streams into a few tracks, and loses no kernel', async () => {
    const folder = simulate(1, function* (_, calls) {
      for (let at = 0; at < 400; at++)
        calls.writer.add('kernel', { start: at * ms, end: (at + 1) * ms, name: 'k', stream: Math.min(at + 1, 300) });
      calls.work(400 * ms);
      yield calls.collective();
    });
    const { timeline } = await closerOf(folder);
    const names = timeline.ranks[0].tracks.map(({ name }) => name);
    expect(names.slice(-2)).toEqual(['GPU 0 stream 300', '293 other streams']);
    expect(timesBy(slicesOf(timeline), 'name').get('k')).toBe(400 * ms);
  });

  test('of a larger job keeps to its room, and has every event where it says so', async () => {
    await withMerge([stalledJob()], {}, async (merge) => {
      const { summary } = merge;
      const [ranksRead, windowsRead] = [new Set(), []];
      const events = (process, window) => {
        ranksRead.add(process.rank);
        windowsRead.push(window.endNs - window.startNs);
        return merge.events(process, window);
      };
      const data = await closerData({ ...merge, events }, 80_000);
      const { ranks, detail, moments, momentOfFinding } = data.timeline;
      expect(jsonBytes(data)).toBeLessThan(80_000);
      expect([ranks.length, ranks[0].rank]).toEqual([16, 17]);
      expect(ranksRead).toEqual(new Set(ranks.map(({ rank }) => rank)));
      expect(Math.max(...windowsRead)).toBeLessThan(summary.job.wall_ns);

      const { kind, window } = summary.findings[0];
      expect([kind, moments[momentOfFinding[0]]]).toEqual([
        'stall',
        { title: '', startNs: window.start_ns, endNs: window.end_ns },
      ]);
      const typical = moments.find(({ title }) => title === 'A typical step');
      expect(typical.endNs - typical.startNs).toBe(summary.steps.median_ns);
      for (const { startNs, endNs } of moments)
        expect(detail.some((span) => span.startNs <= startNs && span.endNs >= endNs)).toBe(true);
      expect(sum(detail.map(({ startNs, endNs }) => endNs - startNs))).toBeLessThan(summary.job.wall_ns / 2);

      const inDetail = ({ startNs, endNs }) => detail.some((span) => startNs <= span.endNs && endNs >= span.startNs);
      const all = slicesOf((await closerData(merge, 9e6)).timeline);
      const byTime = (a, b) => a.rank - b.rank || a.startNs - b.startNs || a.name.localeCompare(b.name);
      expect(slicesOf(data.timeline).sort(byTime)).toEqual(all.filter(inDetail).sort(byTime));

      // Of a thinned trace, only its windows count as detail, and the typical step is taken from them.
      const windows = [{ start_ns: 2000 * ms, end_ns: 2100 * ms }];
      const thinned = (await closerData({ ...merge, summary: { ...summary, detail: { windows } } }, 9e6)).timeline;
      expect(thinned.detail).toEqual([{ startNs: 2000 * ms, endNs: 2100 * ms }]);
      const { startNs, endNs } = thinned.moments.find(({ title }) => title === 'A typical step');
      expect(startNs >= 2000 * ms && endNs <= 2100 * ms).toBe(true);
    });
  });
});

describe('the flame graphs', () => {
  const timeOf = ({ nodes }, { us }, wanted) => 1e3 * sum(us.filter((_, node) => nodes[node].name === wanted));

  test("have the summary's total of each function, and its least and greatest rank", async () => {
    const { summary, flames } = await closerOf(sampledJob());
    expect(summary.functions.length).toBe(4);
    for (const { name, total_ns, spread } of summary.functions) {
      expect(2 * timeOf(flames, flames.views[0], name)).toBe(total_ns);
      const byRank = flames.ranks.map(({ view }) => timeOf(flames, flames.views[view], name));
      expect([Math.min(...byRank), Math.max(...byRank)]).toEqual([spread.min_ns, spread.max_ns]);
    }
  });

  test('hold a straggler against its own role, and read a large role only in part', async () => {
    const workers = [...Array(299).keys()];
    function* program(rank, calls) {
      for (let step = 0; step < 12; step++) {
        if (rank === 299) {
          calls.run(10 * ms, ['/app/a.py:1 serve']);
          yield calls.receive([0]);
        } else {
          calls.run((rank === 7 ? 60 : 20) * ms, ['/app/a.py:5 solve']);
          yield calls.collective('allreduce', workers);
          if (rank === 0) calls.send(299);
        }
      }
    }
    const { summary, flames } = await closerOf(simulate(300, program, () => sampled));
    const { rank, view, peers } = flames.ranks[0];
    const role = summary.roles.find(({ ranks }) => ranks.includes(7));
    expect([rank, flames.views[peers].ranks]).toEqual([7, role.ranks.length - 1]);
    expect([view, peers].map((at) => timeOf(flames, flames.views[at], 'solve'))).toEqual([720 * ms, 240 * ms]);
    expect(timeOf(flames, flames.views[peers], 'serve')).toBe(0);
    expect(flames.views[0]).toMatchObject({ title: 'the whole job', ranks: 300, read: 256 });
    expect(flames.views.slice(1, 1 + summary.roles.length).map(({ title }) => title)).toEqual(
      summary.roles.map(({ name }) => name),
    );
  });
});

test("the gauges add up to the summary's use, and name the ranks with the least and the most", async () => {
  const { summary, gauges } = await closerOf(leakingJob());
  const titles = ['CPU (cores)', 'Memory (MB)', 'Written (MB/s)', 'NIC sent (MB/s)', 'GPU clock (MHz)'];
  expect(gauges.map(({ title }) => title)).toEqual(titles);
  const [cpu, memory, written, sent, clock] = gauges;
  const totalOf = ({ mean }) => (sum(mean) * summary.job.wall_ns) / 1e9 / mean.length;
  expect(totalOf(cpu)).toBeCloseTo(summary.ranks[0].cpu_ns / 1e9, 2);
  expect(totalOf(written)).toBeCloseTo(summary.ranks[0].written_bytes / 1e6, 2);
  expect(totalOf(sent)).toBeCloseTo(summary.nodes[0].nics[0].sent_bytes / 1e6, 2);
  expect(written.mean.map(Math.round)).toEqual([2, 2, 2, 2, 2, 0, 0, 0, 0, 0]);
  expect([memory.most.at(-1), memory.mostRank.at(-1)]).toEqual([summary.ranks[1].peak_memory_bytes / 1e6, 1]);
  expect([clock.least[4], clock.leastRank[4], clock.mean[4], clock.mostRank[4]]).toEqual([1000, 0, 1100, 2]);
});
