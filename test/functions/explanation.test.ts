// The function by which a slow rank is explained, on made-up samples.
import { expect, test } from 'vitest';
import { addTo } from '../../aggregator/base/numbers.ts';
import { Comparison } from '../../aggregator/findings/explain/sampled-excess.ts';
import { SampleFlag } from '../../tables/records.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { periodNs, sampled } from '../support/samples.ts';

const { blocked, collecting } = SampleFlag;
const main = '/app/train.py:50 main';
const batch = [main, '/app/train.py:30 next_batch'];
const forward = [main, '/app/model.py:7 forward'];
const libc = '/lib/libc.so.6+0x110';
const getItem = '/usr/lib/python3.11/queue.py:171 Queue.get';

/** In each step all ranks work in `forward`, and rank 2 does `extra` too. */
async function findingOf(extra, { steps = 20, size = 4, infoOf = () => sampled } = {}) {
  function* program(rank, calls) {
    calls.caller = [main];
    for (let step = 0; step < steps; step++) {
      calls.run(40 * ms, [...forward, '/app/util.py:3 burn']);
      if (rank === 2) extra(calls, step);
      yield calls.collective();
    }
  }
  const { findings } = await summaryOf(simulate(size, program, infoOf));
  expect(findings).toMatchObject([{ ranks: [2] }]);
  return findings[0];
}

test("is the app's deepest function that holds the difference, with its line and its caller", async () => {
  const { text, functions, evidence } = await findingOf((calls) => {
    calls.run(150 * ms, [...batch, '/app/train.py:21 tokenize_documents', libc]);
    calls.run(40 * ms, [...batch, '/app/train.py:22 tokenize_documents', '/app/train.py:5 is_space']);
  });
  expect(text).toContain(
    'It spends 3.8 s more than its peers in `tokenize_documents` (train.py:21), called from `next_batch`. Removing',
  );
  expect(functions).toEqual(['tokenize_documents', 'next_batch']);
  expect(evidence).toMatchObject({ function_ns: 3800 * ms, function_median_ns: 0 });
});

test('is not a helper that all ranks use, where only this rank reaches its caller', async () => {
  const { functions } = await findingOf((calls) => calls.run(40 * ms, [...batch, '/app/util.py:3 burn']));
  expect(functions).toEqual(['next_batch', 'main']);
});

test('names two functions that share the difference', async () => {
  const { text, functions } = await findingOf((calls) => {
    calls.run(50 * ms, batch);
    calls.run(40 * ms, [main, '/app/log.py:9 write_log'], blocked);
  });
  expect(text).toMatch(/1 s more than its peers in `next_batch`.*, and 800 ms more in `write_log` .*, blocked\./);
  expect(functions).toEqual(['next_batch', 'write_log', 'main']);
});

test('follows a blocked main thread to the thread that is at work', async () => {
  const { text } = await findingOf((calls) => {
    calls.sample(calls.now + 50 * ms, [libc, '/app/load.py:4 produce', '/app/load.py:9 decode'], 0, 999);
    calls.run(50 * ms, [...batch, getItem, libc], blocked);
  });
  expect(text).toContain(
    "called from `main`, blocked in `Queue.get`, while its other threads spend 1 s more than its peers' in `decode`",
  );
});

test('is garbage collection, wherever that is set off', async () => {
  const { text, functions } = await findingOf((calls, step) =>
    calls.run(50 * ms, step % 2 ? batch : forward, collecting),
  );
  expect(text).toMatch(/1 s more than its peers in Python's garbage collection\. .*gc\.freeze/);
  expect(functions).toEqual(['(garbage collection)']);
});

test('explains a stall too', async () => {
  const checkpoint = [main, '/app/io.py:12 save', libc];
  const finding = await findingOf((calls, step) => step === 9 && calls.run(600 * ms, checkpoint, blocked));
  expect(finding).toMatchObject({ kind: 'stall', functions: ['save', 'main'] });
});

test('is none where the samples are few, the time is all over, or the peers have no samples', async () => {
  const seldom = () => ({ sampling: { period_ns: 50 * periodNs } });
  const allOver = (calls, step) => calls.run(50 * ms, [main, `/app/train.py:${step} part${step}`]);
  const inBatch = (calls) => calls.run(50 * ms, batch);
  for (const { text, functions } of [
    await findingOf(inBatch, { infoOf: seldom }),
    await findingOf(allOver),
    await findingOf(inBatch, { infoOf: (rank) => (rank === 2 ? sampled : {}) }),
  ]) {
    expect(functions).toBeUndefined();
    expect(text).toMatch(/in its own code before MPI_Allreduce/);
    expect(text).not.toContain('ROCTx');
  }
});

test('is no function that peers may have run unseen, as where the kernel refused them samples', async () => {
  const functionsOf = async (flags) => {
    function* program(rank, calls) {
      for (let step = 0; step < 20; step++) {
        calls.run(200 * ms, rank === 0 ? forward : []);
        if (rank === 0) calls.run(50 * ms, batch, flags);
        yield calls.collective();
      }
    }
    const { findings } = await summaryOf(simulate(3, program, () => sampled));
    expect(findings).toMatchObject([{ ranks: [0] }]);
    return findings[0].functions;
  };
  expect(await functionsOf(0)).toBeUndefined();
  expect(await functionsOf(blocked)).toEqual(['next_batch', 'main']);
});

test('ignores what a rank does after MPI_Finalize', async () => {
  function* program(rank, calls) {
    calls.call('MPI_Init', ms);
    for (let step = 0; step < 20; step++) {
      calls.run((rank === 0 ? 90 : 40) * ms, forward);
      yield calls.collective();
    }
    yield calls.collective('finalize');
    if (rank === 0) calls.run(9000 * ms, [main, '/app/io.py:3 plot']);
  }
  const { findings } = await summaryOf(simulate(3, program, () => sampled));
  expect(findings).toMatchObject([{ ranks: [0], functions: ['forward', 'main'] }]);
});

test('explains an imbalance over many ranks', async () => {
  function* program(rank, calls) {
    calls.caller = [main];
    for (let step = 0; step < 12; step++) {
      calls.run(20 * ms, batch);
      calls.run((rank + 3 * ((rank + step) % 4)) * 10 * ms, forward);
      yield calls.collective();
    }
  }
  const { findings } = await summaryOf(simulate(24, program, () => sampled));
  expect(findings).toMatchObject([{ kind: 'imbalance', functions: ['forward', 'main'] }]);
  expect(findings[0].text).toMatch(/Rank 23 spends [\d.]+ s more than the lighter half in `forward` \(model\.py:7\)/);
});

test('among ranks whose samples differ only by chance, a function is named at most once in a hundred', () => {
  let seed = 1;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  const stacks = Array.from({ length: 12 }, (_, index) => ({ frames: [{ id: `f${index}` }], kind: 0 }));
  const draw = (samples, extraShare) => {
    const times = new Map();
    for (let count = 0; count < samples; count++) {
      addTo(times, stacks[random() < extraShare ? 5 : Math.floor(12 * random() ** 2)], periodNs);
    }
    return times;
  };
  const named = (samples, peers, extraShare) =>
    Array.from({ length: 500 }, () => {
      const ranks = [draw(samples, extraShare), ...Array.from({ length: peers }, () => draw(samples, 0))];
      return Comparison.of(ranks, periodNs, 'main', 0).slowFunction(({ frames }) => frames, periodNs)?.key;
    }).filter(Boolean);
  for (const samples of [8, 40, 400]) {
    for (const peers of [1, 7]) expect(named(samples, peers, 0).length).toBeLessThanOrEqual(5);
  }
  expect(named(200, 3, 0.25).filter((key) => key === 'f5').length).toBeGreaterThan(490);
});
