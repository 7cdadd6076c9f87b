// What passes through the addon and the scratch files comes back as it went in.
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { LocalRunner } from '../../aggregator/merge/local-runner.ts';
import { runTask } from '../../aggregator/merge/tasks.ts';
import { alignTime } from '../../aggregator/model/align-time.ts';
import { addon, clockOf } from '../../aggregator/store/addon.ts';
import { addSpill, emptySpill, RecordReader, RecordWriter } from '../../aggregator/store/spill.ts';
import { generateJob } from '../../bench/generate/job.ts';
import { Api, MessageFlag } from '../../tables/records.ts';
import { communicator, simulate, summaryOf, traceOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

const { posted, completed, receive } = MessageFlag;

/** Whole numbers up to 2^bits, mostly just around a power of two. */
const upTo = (bits) =>
  fc
    .tuple(fc.nat(bits), fc.integer({ min: -2, max: 1 }))
    .map(([power, off]) => Math.max(0, Math.min(2 ** bits, 2 ** power + off)));

test('a message keeps every field, however large', async () => {
  const message = fc.record({
    gap: upTo(42),
    toStart: upTo(36),
    length: upTo(36),
    bytes: upTo(40),
    tag: upTo(30),
    sequence: upTo(31),
  });
  // Every other hundred is a run of one channel's messages, which are stored together.
  const samples = fc
    .sample(message, { seed: 5, numRuns: 3000 })
    .map((one, index) =>
      index % 200 < 100 ? one : { ...one, gap: one.gap % 2 ** 33, bytes: 8, tag: 3, sequence: 1000 + index },
    );
  const folder = scratchFolder();
  const expected = [];
  for (const rank of [0, 1]) {
    const writer = traceOf(folder, rank, 2);
    let now = 0;
    for (const [index, { gap, toStart, length, bytes, tag, sequence }] of samples.entries()) {
      const [calledNs, startNs, endNs] = [now + gap, now + gap + toStart, now + gap + toStart + length];
      const row = {
        communicator: communicator([0, 1], rank),
        peer: 1 - rank,
        tag,
        sequence: sequence + 1,
        bytes,
        request: index + 1,
      };
      const call = (start, end) =>
        writer.add('call', { start, end, thread: 7 + ((index >> 5) % 3), api: Api.mpi, name: 'MPI_Any' });
      writer.add('message', { ...row, call: call(calledNs, calledNs), flags: posted | (rank * receive) });
      writer.add('message', { ...row, call: call(startNs, endNs), flags: completed | (rank * receive) });
      now = endNs;
      expected.push([rank, 7 + ((index >> 5) % 3), tag, sequence + 1, calledNs, startNs, endNs, bytes].join());
    }
    writer.close();
  }
  const found = await withMerge([folder], {}, (merge) =>
    Array.from(merge.messages(), ({ tag, sequence, send, receive }) =>
      [send, receive].map((end) =>
        [end.rank, end.thread, tag, sequence, end.calledNs, end.startNs, end.endNs, end.bytes].join(),
      ),
    ),
  );
  expect(found.flat().sort()).toEqual(expected.sort());
});

test('records come back by partition, in order of time, and equal ones in the order written', async () => {
  const time = fc.oneof(fc.nat(5), fc.integer(), upTo(51));
  const folder = scratchFolder();
  for (const [files, count] of [
    [1, 0],
    [1, 1],
    [3, 50],
    [2, 20_000],
  ]) {
    const times = fc.sample(time, { seed: count, numRuns: files * count });
    const written = Array.from({ length: files }, (_, file) => {
      const writer = new RecordWriter(join(folder, `${count}-${file}`), 3, 2);
      for (let index = file * count; index < (file + 1) * count; index++) {
        writer.records.set([times[index], index], writer.reserve(index % 3));
      }
      return writer.close();
    });
    const spill = emptySpill();
    for (const file of written) addSpill(spill, file);
    for (const partition of [0, 1, 2]) {
      const records = new RecordReader().read(spill, partition, 'sorted');
      const expected = [...times.keys()].filter((index) => index % 3 === partition).sort((a, b) => times[a] - times[b]);
      expect([...records.filter((_, at) => at % 2 === 1)]).toEqual(expected);
    }
  }
});

test('packing loses nothing of any column of numbers', () => {
  const signed = fc.tuple(upTo(53), fc.constantFrom(1, -1)).map(([value, sign]) => sign * value + 0);
  const anyNumber = fc.oneof({ arbitrary: signed, weight: 200 }, fc.double({ noNaN: true }));
  const steady = fc
    .tuple(signed, fc.integer(), fc.array(fc.nat(3), { maxLength: 150, size: 'max' }))
    .map(([first, step, noise]) => noise.map((off, at) => first + at * step + (step % 2) * off));
  const repeating = fc
    .array(fc.tuple(anyNumber, fc.nat(40)))
    .map((stretches) => stretches.flatMap(([value, count]) => Array(count).fill(value)));
  const long = { minLength: 30, maxLength: 150, size: 'max' } as const;
  const jumping = fc
    .tuple(upTo(30), fc.nat(4), fc.array(fc.oneof({ arbitrary: fc.nat(900), weight: 12 }, fc.integer()), long))
    .map(([pace, zeros, offs]) => {
      let value = 0;
      return offs.map((off) => {
        value += (pace + off) * 2 ** zeros;
        return value;
      });
    });
  const spiky = fc.array(fc.oneof({ arbitrary: fc.nat(50), weight: 10 }, signed), long);
  const few = fc
    .array(signed, { minLength: 2, maxLength: 14 })
    .chain((some) => fc.array(fc.constantFrom(...some), long));
  const path = join(scratchFolder(), 'records');
  const column = fc.oneof(
    steady,
    repeating,
    jumping,
    spiky,
    few,
    fc.array(anyNumber),
    fc.array(upTo(12), { maxLength: 150, size: 'max' }),
  );
  const property = fc.property(column, (values) => {
    const writer = new RecordWriter(path, 1, 10);
    for (const value of values) writer.records.set(Array(10).fill(value), writer.reserve(0));
    const read = new RecordReader().read(writer.close(), 0);
    expect(Array.from(read, (value) => value + 0)).toEqual(values.flatMap((value) => Array(10).fill(value + 0)));
  });
  fc.assert(property, { seed: 7, numRuns: 700 });
});

test('a full scratch disk is told by its code', () => {
  const writer = new RecordWriter('/dev/full', 1, 8);
  writer.reserve(0);
  expect(() => writer.close()).toThrow(expect.objectContaining({ code: 'ENOSPC' }));
});

test('the addon aligns times to the very values of alignTime', () => {
  const knot = fc.tuple(fc.integer({ min: 1e8, max: 3e8 }), fc.double({ min: -4e7, max: 4e7, noNaN: true }));
  const times = fc.array(fc.oneof(fc.integer({ min: -1e9, max: 4e9 }), fc.constant(Number.POSITIVE_INFINITY)));
  const property = fc.property(fc.array(knot, { minLength: 1 }), times, (knots, values) => {
    let ns = -2e8;
    const knotsNs = knots.map(([stepNs]) => {
      ns += stepNs;
      return ns;
    });
    const clock = { knotsNs, correctionsNs: knots.map(([, correction]) => correction) };
    const aligned = Float64Array.from([...values, ...knotsNs]);
    addon().align(clockOf(clock), aligned);
    expect([...aligned]).toEqual([...values, ...knotsNs].map((one) => alignTime(clock, one) + 0));
  });
  fc.assert(property, { seed: 6, numRuns: 200 });
});

test.each(['scan-1', 'scan-2', 'waits-1'])(
  'a merge whose task %s fails on any thread ends with that error',
  async (task) => {
    const local = new LocalRunner();
    const runner = (scratch, ...rest) => {
      mkdirSync(join(scratch, `${task}.result.part`), { recursive: true });
      return local.run(scratch, ...rest);
    };
    await expect(summaryOf(jobOfSeveralTasks(), { runner }).finally(() => local.close())).rejects.toThrow(/EISDIR/);
  },
);

test('endpoints leave the scratch disk while they are matched, unless the caller needs them', async () => {
  const folder = scratchFolder();
  generateJob(folder, { ranks: 100, steps: 400 });
  for (const isNeeded of [true, false]) {
    const counts = [];
    const runner = async (scratch, pass, count, onTaskDone) => {
      for (let task = 0; task < count; task++) {
        runTask(scratch, pass, task);
        onTaskDone();
        if (pass === 'waits') counts.push(readdirSync(scratch).filter((name) => name.endsWith('.endpoints')).length);
      }
    };
    const { messages } = await summaryOf(folder, { runner, needsMatches: () => isNeeded });
    expect(messages).toMatchObject({ matched: 80_000, unmatched: 0 });
    expect([new Set(counts).size > 2, counts.at(-1) === 0]).toEqual([!isNeeded, !isNeeded]);
  }
});

test('a progress callback that throws fails the merge', async () => {
  const onProgress = (stage, done) => {
    if (stage === 'reading traces' && done > 0) throw new Error('enough');
  };
  await expect(summaryOf(jobOfSeveralTasks(), { onProgress })).rejects.toThrow('enough');
});

test('a caller may change any column of a batch in place', async () => {
  const folder = simulate(1, function* () {});
  const idle = await withMerge([folder], {}, ({ job, events }) =>
    Array.from(events(job.processes[0]), ({ call }) => {
      call.repeats.fill(1);
      return [...call.idle];
    }),
  );
  expect([idle, (await summaryOf(folder)).job.events]).toEqual([[[0]], 1]);
});

let severalTasks = '';
function jobOfSeveralTasks() {
  if (!existsSync(severalTasks)) {
    severalTasks = scratchFolder();
    generateJob(severalTasks, { ranks: 300, steps: 45 });
  }
  return severalTasks;
}
