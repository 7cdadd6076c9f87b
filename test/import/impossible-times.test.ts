import { describe, expect, test } from 'vitest';
import { folderWith, imported, rcclKernel } from './files.ts';
import { bootUs, fileOf, filesOf, outcomeOf, Rank, tableOf, tablesOf, training } from './steps.ts';

const spanOf = ({ kernel, call }) => Math.max(...[...kernel, ...call].map(({ end }) => end));
const traceOf = async (files) => (await imported(folderWith(files))).traces[0];
const rowsIn = ({ kernel, call }) => kernel.length + call.filter(({ name }) => !/^nccl|^\(/.test(name)).length;

describe.each([
  ['the boot clock', bootUs],
  ['the wall clock', 1.7e15],
])('under %s', (_, fromUs) => {
  const first = () => training({ fromUs })[0];
  const extra = (one, cat, ts, dur) => one.events.unshift({ ...one.events[0], cat, name: 'odd', ts, dur, args: {} });

  test.each([
    ['a kernel without times', (one) => Object.assign(one.named('gemm')[3], { ts: 0, dur: 0 }), -1, /no times/],
    ['a kernel without a start', (one) => extra(one, 'kernel', 0, fromUs + 50), 0, /far from|went on/],
    ['a kernel that outlasts the job', (one) => (one.named('gemm')[3].dur = 2e6), -1, /2 s, while its stream went on/],
    ['a kernel that covers the next', (one) => (one.named('gemm')[3].dur = 19e3), -1, /while its stream went on/],
    ['a last kernel that outlasts a wait for it', (one) => (one.named('gemm')[11].dur = 2e6), -1, /far past all other/],
    ['a launch that covers later ones', (one) => (one.events[0].dur = 30e3), -1, /while its thread went on/],
    ['an operator that never ended', (one) => extra(one, 'cpu_op', fromUs + 5, 9e6), 0, /far past all other/],
    ['an overflowed duration', (one) => extra(one, 'cpu_op', fromUs, 2 ** 53), 0, /overflowed/],
    ['a negative duration', (one) => extra(one, 'gpu_memcpy', fromUs, -4), 0, /ends before it starts/],
    ['a first event on another clock', (one) => extra(one, 'cpu_op', 12, 3), 0, /far from all other/],
    ['an event of the far future', (one) => extra(one, 'kernel', 2 ** 64 / 1000, 3), 0, /far from all other/],
    ['a time that is no number', (one) => extra(one, 'kernel', null, 3), 0, /no times/],
  ])('%s is dropped, counted and costs no other', async (_, spoil, more, why) => {
    const [clean, spoilt] = [first(), first()];
    spoil(spoilt);
    const [before, after] = await Promise.all([clean, spoilt].map((one) => traceOf({ 'a.json': fileOf(one, 1) })));
    expect(after.info).toMatchObject({ dropped_events: 1, ending: { how: 'exit' } });
    expect(after.info.notices[0]).toMatch(why);
    expect(rowsIn(after)).toBe(rowsIn(before) + more);
    expect(Math.abs(spanOf(after) - spanOf(before))).toBeLessThan(20e3);
  });
});

test('what is only long, late or side by side stays', async () => {
  const one = new Rank(0);
  one.kernel('init', 0, 5, 9);
  one.host('user_annotation', 'train', 90e6, 700e6);
  for (let step = 0; step < 30; step++) {
    const us = 90e6 + 1e4 * step;
    one.kernel('gemm', us, us + 5, us + 9000);
    // The branches of a graph can be reported on one stream.
    one.kernel('branch', us + 10, us + 100, us + 200);
  }
  one.kernel(rcclKernel, 90.4e6, 90.4e6 + 5, 690e6, 4);
  one.host('cuda_runtime', 'hipDeviceSynchronize', 90.5e6, 599.6e6);
  const { info, kernel } = await traceOf({ 'a.json': fileOf(one, 1) });
  expect([info.dropped_events, kernel.length]).toEqual([undefined, 62]);
});

test('bad rows of a table are a note, and the straggler stays the verdict', async () => {
  const files = tablesOf(training());
  const [zero, word] = Object.keys(files);
  files[zero] = files[zero].replace(/,\d{13},\d{13}/, ',0,0');
  files[word] = files[word].replace(/,\d{13}\n/, ',n/a\n');
  const { verdict, said, summary } = await outcomeOf(files);
  expect([verdict, summary.ranks.every(({ complete }) => complete)]).toEqual(['straggler 2', true]);
  expect(summary.job.wall_ns).toBeLessThan(105e6);
  expect(said).toMatch(/ranks 0-1, 2 events are unreadable or have impossible times/);
});

test("a collective's dropped kernel costs that collective, and gives a healthy job no finding", async () => {
  const ranks = training({ slow: -1 });
  ranks[1].named(rcclKernel)[5].dur = -1;
  expect(await outcomeOf(filesOf(ranks))).toMatchObject({ kinds: [], matched: ['0,1,2,3: 11 -1'] });
});

test('a GPU whose later kernels have no times is not called idle', async () => {
  const ranks = training({ slow: -1, steps: 16 });
  for (const { events } of ranks) {
    for (const kernel of events.filter(({ cat }) => cat === 'kernel').slice(16))
      Object.assign(kernel, { ts: 0, dur: 0 });
  }
  const { kinds, said, summary } = await outcomeOf(filesOf(ranks));
  expect([kinds, summary.ranks[0].idle_ns, summary.all_clear]).toEqual([[], null, false]);
  expect(summary.time.losses.gpu_idle_ns).toBe(0);
  expect(summary.time.useful_ns / summary.time.elapsed_ns).toBeCloseTo(0.47, 1);
  expect(said).toMatch(/64 events are unreadable or have impossible times/);
});

test.each([
  ['its later kernels', (kernels) => kernels.slice(12)],
  ['all its kernels', (kernels) => kernels],
  ['every other collective', (kernels) => kernels.filter((_, index) => index % 4 === 1)],
])('a rank that has no times for %s is not blamed for its waiting', async (_, some) => {
  const ranks = training();
  for (const kernel of some(ranks[1].events.filter(({ cat }) => cat === 'kernel'))) kernel.dur = -1;
  const { summary } = await outcomeOf(filesOf(ranks));
  expect(summary.findings).toMatchObject([{ kind: 'straggler', ranks: [2] }]);
});

describe.each([
  ['first', 0],
  ['middle', 700],
  ['last', 1500],
])('the %s event of a list', (_, at) => {
  const event = (name, index) =>
    `{\n  "ph": "X", "cat": "kernel", "name": "${name}", "pid": 0, "tid": 7,\n  "ts": ${9 + index}, "dur": 1, "args": {"a": [1]}\n}`;
  const good = Array.from({ length: 1500 }, (_, index) => event('k', index));

  test.each([
    ['has bare quotes around a bracket', event('s.split("[")', 2000), 0],
    ['has them around a brace', event('say "}" twice', 2000), 0],
    ['is cut off', `${event('k', 2000).slice(0, 30)}}`, 1],
    ['has lost a bracket', event('k', 2000).replace('[1]', '[1'), 1],
    ['is overwritten', `{${'\0'.repeat(300)}}`, 1],
  ])('that %s costs at most itself', async (_, bad, lost) => {
    const text = `{"traceEvents": [${good.toSpliced(at, 0, bad).join(',\n')}], "distributedInfo": {"rank": 5}}`;
    const { info, kernel } = await traceOf({ 'a.json': text });
    expect([kernel.length, info.dropped_events ?? 0, info.rank, info.ending.how]).toEqual([
      1501 - lost,
      lost,
      5,
      'exit',
    ]);
  });
});

test('an operator inside itself counts once, and a GPU without a name gets a word', async () => {
  const [one] = training({ levels: [[[0]]], steps: 3 });
  for (const [ts, dur] of [
    [5, 80],
    [0, 90],
    [0, 100],
    [200, 10],
  ])
    one.host('cpu_op', 'aten::copy_', ts, dur);
  const { summary } = await outcomeOf({ 'a.json': fileOf(one, 1, { deviceProperties: [{ id: 0, name: '' }] }) });
  expect(summary.calls.find(({ name }) => name === 'aten::copy_')).toMatchObject({ count: 2, total_ns: 110e3 });
  expect(summary.nodes[0].agents[0].name).toBe('unnamed GPU');
});

test('a table that is mostly bad rows is no whole file', async () => {
  const table = tableOf(training()[0]).replace(/,\d{13}(?=\n.*gemm)|(?<=gemm.*),\d{13}(?=\n[\s\S]{500})/g, ',x');
  expect((await traceOf({ 'a_kernel_trace.csv': table })).info.ending).toBeUndefined();
});
