import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { tableLayouts } from '../../aggregator/model/batch.ts';
import { TraceWriter } from '../../aggregator/store/trace-writer.ts';
import { readTrace, scratchFolder } from '../support/traces.ts';

const info = {
  source: 'rocprof-hpc',
  host: 'c01',
  pid: 7,
  rank: 3,
  rank_source: 'mpi',
  origin: { boot_ns: '17280000000000001', real_ns: null },
};

const integer = fc.oneof(fc.integer({ min: -2, max: 2 }), fc.nat(), fc.maxSafeInteger());
const values = { text: fc.string({ unit: 'binary', maxLength: 12 }), real: fc.double() };
const event = fc.oneof(
  ...tableLayouts.map(({ name: table, columns }) =>
    fc.record({
      table: fc.constant(table),
      row: fc.record(Object.fromEntries(columns.map(({ name, type }) => [name, values[type] ?? integer]))),
      endsFrame: fc.nat(9).map((value) => value === 0),
    }),
  ),
);

test('any run of events survives writer and reader', () => {
  const folder = scratchFolder();
  let serial = 0;
  fc.assert(
    fc.property(fc.array(event, { maxLength: 120, size: 'max' }), (events) => {
      const path = join(folder, `${serial++}.rhpc.zst`);
      const writer = new TraceWriter(path, info);
      const written = Object.fromEntries(tableLayouts.map(({ name }) => [name, []]));
      const calls = [];
      for (const { table, row, endsFrame } of events) {
        if ('call' in row) {
          writer.add(table, { ...row, call: writer.add('call', { name: 'parent' }) });
          written[table].push({ ...row, call: calls.push('parent') - 1 });
        } else {
          writer.add(table, row);
          written[table].push({ ...row });
          if (table === 'call') calls.push('own');
        }
        if (endsFrame) writer.flush();
      }
      writer.close();
      const { info: readInfo, damage, state: _, ...read } = readTrace(path);
      expect({ ...read, call: read.call.filter((_, index) => calls[index] === 'own') }).toEqual(written);
      expect(readInfo).toMatchObject(info);
      expect(damage).toEqual([]);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('a long trace keeps its order across frames, and zstd accepts it', () => {
  const path = join(scratchFolder(), 'long.rhpc.zst');
  const writer = new TraceWriter(path, info);
  const sequences = [0, 0, 0];
  const expected = [];
  for (let i = 0; i < 20_000; i++) {
    const peer = (i * i) % 3;
    const row = { start: i * 1000 + (i % 97), end: i * 1000 + 100 + (i % 701), name: `range ${i % 600}` };
    writer.add('message', { call: writer.add('call', row), peer, sequence: ++sequences[peer] });
    expected.push([row.start, row.end, row.name, sequences[peer]].join());
  }
  writer.close();
  const { call, message } = readTrace(path);
  const read = message.map((row) =>
    [call[row.call].start, call[row.call].end, call[row.call].name, row.sequence].join(),
  );
  expect(read).toEqual(expected);
  expect(execFileSync('zstd', ['-dc', path], { encoding: 'latin1' })).toMatch(/^\{"format":1,/);
});
