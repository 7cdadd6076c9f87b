import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Api } from '../../tables/records.ts';
import { summaryOf } from '../support/jobs.ts';
import { folderWith, imported, merged, pytorch } from './files.ts';

const epochUs = 1_700_000_000_000_000;

/** Steps of a broadcast and three all-reduces of one size, about 12 ms apart. Rank 1 comes 600 µs late. */
function training(rank, steps, offsetUs = 0, driftPpm = 0) {
  const clock = (us) => epochUs + Math.round(us * (1 + driftPpm / 1e6)) + offsetUs;
  return Array.from({ length: 4 * steps }, (_, id) => {
    const end = 3000 * id + ((id * id * 7919) % 1200) + ((rank * id) % 5);
    if (id % 4 === 0)
      return { id, label: 'broadcast', start: clock(end + rank * 200 - 20), end: clock(end + rank * 200) };
    return { id, start: clock(end - (rank === 1 ? 100 : 700)), end: clock(end) };
  });
}

const jobOf = (ranks, header = () => ({})) =>
  folderWith(
    Object.fromEntries(
      ranks.map((own, rank) => [`w${rank}.pt.trace.json.gz`, pytorch(rank, ranks.length, own, header(rank))]),
    ),
  );

/** For each number that the import gave, the ids of the collectives that got it. */
async function idsBySequence(ranks) {
  const ids = new Map();
  for (const [rank, { collective }] of (await imported(jobOf(ranks))).traces.entries()) {
    for (const [at, { sequence }] of collective.entries())
      ids.set(sequence, [...(ids.get(sequence) ?? []), ranks[rank][at].id]);
  }
  return [...ids.values()];
}

test('operators, ranges, runtime calls, kernels and copies are read to the nanosecond', async () => {
  const event = (cat, name, ts, dur, args = {}) => ({
    ph: 'X',
    cat,
    name,
    pid: 7,
    tid: 9,
    ts: `#${epochUs + Math.floor(ts)}.${ts % 1 ? '501' : '000'}`,
    dur,
    args,
  });
  const events = [
    event('kernel', 'gemm', 20.5, 1.002, { device: 1, stream: 7, correlation: 4, grid: [2, 3, 1], block: [64, 1, 1] }),
    event('cuda_runtime', 'cudaLaunchKernel', 11, 2, { correlation: 4 }),
    event('user_annotation', 'forward', 10, 9),
    event('cpu_op', 'aten::mm', 10.5, 4),
    event('gpu_memcpy', 'Memcpy DtoH (Device -> Pinned)', 30, 1, { device: 1, bytes: 64 }),
    event('gpu_user_annotation', 'forward', 20, 2),
  ];
  const header = {
    host_name: 'c7',
    baseTimeNanoseconds: '#1000000000000000001',
    deviceProperties: [{ id: 1, name: 'H100' }],
  };
  const [trace] = (await imported(folderWith({ 't.json': pytorch(3, 4, [], header, events) }))).traces;
  expect(trace.info).toMatchObject({
    host: 'c7',
    pid: 7,
    rank: 3,
    size: 4,
    origin: { real_ns: '2700000000000010001' },
    agents: [{ name: 'H100' }],
  });
  expect(trace.kernel).toMatchObject([
    { start: 10_501, end: 11_503, thread: 9, range: 'forward', gridX: 128, gridY: 3, agent: 1 },
  ]);
  expect(trace.call.map(({ api }) => api)).toEqual([Api.hipRuntime, Api.framework, Api.pushedRange]);
  expect(trace.memory).toMatchObject([{ name: 'MEMORY_COPY_DEVICE_TO_HOST', bytes: 64, source: 1, agent: -1 }]);
});

describe('without metadata', () => {
  test('the match is inferred and said to be, and the late rank is found under a clock 40 ms off', async () => {
    const summary = await summaryOf(jobOf([training(0, 8), training(1, 8, 40_000), training(2, 8, -900)]));
    const allreduce = summary.collectives.find(({ op }) => op === 'allreduce');
    expect(allreduce).toMatchObject({
      inferred: true,
      count: 24,
      unmatched: 0,
      bytes: 24 * 4000,
      last: [{ rank: 1, count: 24 }],
    });
    expect(allreduce.start_spread_ns / (24 * 600e3)).toBeCloseTo(1, 1);
    expect(summary.collectives.find(({ op }) => op === 'broadcast')).toMatchObject({ count: 8, unmatched: 0 });
    expect(summary.nodes).toHaveLength(3);
    expect(summary.notes.join()).toContain('inferred');
  });

  test('traces that start at different steps, with equal counts, are not shifted', async () => {
    const { summary, instances } = await merged(jobOf([training(0, 8).slice(0, 24), training(1, 8).slice(8)]));
    expect(instances.map(({ members }) => members.map(({ rank }) => rank).join(''))).toEqual([
      ...Array(8).fill('0'),
      ...Array(16).fill('01'),
      ...Array(8).fill('1'),
    ]);
    expect(summary.notes.join()).toMatch(/16 of 32 collectives .* left unmatched \(8 not in ranks 0-1\)/);
    expect(summary.findings.filter(({ kind }) => kind === 'hang' || kind === 'mismatch')).toEqual([]);
  });

  test('a missing rank leaves all unmatched, and is named', async () => {
    const summary = await summaryOf(
      folderWith({ 'a.json': pytorch(0, 3, training(0, 2)), 'b.json': pytorch(2, 3, training(2, 2)) }),
    );
    expect(summary.missing_ranks).toEqual([1]);
    expect(summary.collectives.find(({ op }) => op === 'allreduce')).toMatchObject({
      count: 0,
      unmatched: 6,
      bytes: 6 * 4000,
    });
  });

  test('clocks that drift apart by more than a kernel lasts are followed', async () => {
    const ids = await idsBySequence([training(0, 500), training(1, 500, 2500, 300)]);
    expect(ids).toEqual(Array.from({ length: 2000 }, (_, id) => [id, id]));
  });

  test('whatever is lacking, no two collectives are confused, and every all-reduce finds its partners', async () => {
    const rank = fc.record({
      from: fc.nat(12),
      lacking: fc.array(fc.nat(59), { maxLength: 5 }),
      offsetUs: fc.integer({ min: -5e4, max: 5e4 }),
    });
    const property = fc.asyncProperty(fc.array(rank, { minLength: 2, maxLength: 4 }), async (plans) => {
      const ranks = plans.map(({ from, lacking, offsetUs }, index) =>
        training(index, 15, offsetUs).filter(({ id }) => id >= from && !lacking.includes(id)),
      );
      const ids = await idsBySequence(ranks);
      expect(ids.filter((same) => new Set(same).size > 1)).toEqual([]);
      const allreduces = ids.map(([id]) => id).filter((id) => id % 4 !== 0);
      expect(allreduces.length).toBe(new Set(allreduces).size);
    });
    await fc.assert(property, { seed: 4, numRuns: 25 });
  });
});

describe('with metadata', () => {
  const about = (name, ranks, more) => ({
    'Collective name': 'allreduce',
    dtype: 'BFloat16',
    'In msg nelems': 8,
    'Group size': ranks.length,
    'Process Group Name': name,
    'Process Group Ranks': `[${ranks}]`,
    ...more,
  });
  const at = (step, args) => ({ start: epochUs + 1000 * step, end: epochUs + 1000 * step + 50, args });

  test('groups and numbers decide, even where two groups end together', async () => {
    const ranks = [0, 1, 2, 3].map((rank) => {
      const [name, members] = rank % 2 ? ['odd', [1, 3]] : ['even', [0, 2]];
      return [11, 12, 13]
        .filter((Seq) => rank !== 3 || Seq !== 12)
        .map((Seq) => at(Seq, about(name, members, { Seq })));
    });
    const { collectives } = await summaryOf(jobOf(ranks));
    expect(collectives.sort((a, b) => a.ranks[0] - b.ranks[0])).toMatchObject([
      { ranks: [0, 2], inferred: false, count: 3, unmatched: 0, bytes: 48 },
      { ranks: [1, 3], inferred: false, count: 2, unmatched: 1 },
    ]);
  });

  test('sends and receives become messages, and do not count among the collectives', async () => {
    const [send, receive] = [
      { 'Collective name': 'send', 'Dst Rank': 2 },
      { 'Collective name': 'recv', 'Src Rank': 1 },
    ];
    const own = (side) => [at(1, about('p', [1, 2], { ...side, Seq: 1 })), at(2, about('p', [1, 2], { Seq: 1 }))];
    const summary = await summaryOf(jobOf([training(0, 1).slice(1, 2), own(send), own(receive)]));
    expect(summary.messages).toMatchObject({ matched: 1, unmatched: 0, bytes: 16 });
    expect(summary.collectives.find(({ inferred }) => !inferred)).toMatchObject({ count: 1, ranks: [1, 2] });
  });
});

test("a schedule's cycles are separate runs, of which the newest is taken", async () => {
  const files = [0, 1].flatMap((cycle) =>
    [0, 1].map((rank) => [`w${rank}.${cycle}.json`, pytorch(rank, 2, training(rank, 1 + cycle, 1e7 * cycle))]),
  );
  const summary = await summaryOf(folderWith(Object.fromEntries(files)));
  expect(summary.other_runs).toMatchObject([{ name: 'pytorch', ranks: 2 }]);
  expect(summary.collectives.find(({ op }) => op === 'allreduce')).toMatchObject({ count: 6, unmatched: 0 });
});
