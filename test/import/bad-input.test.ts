import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { JsonStream, jsonLimits } from '../../aggregator/import/json-stream.ts';
import { summarySchema } from '../../aggregator/model/summary.ts';
import { summaryOf } from '../support/jobs.ts';
import { folderWith, imported, pytorch, rocprofv3, stencil } from './files.ts';

const manyKernels = (count) =>
  Array.from({ length: count }, (_, index) => [
    stencil,
    100 * ((index * 7919) % count),
    100 * ((index * 7919) % count) + 11,
  ]);
const { files } = rocprofv3({ kernels: manyKernels(3) });
const table = files['kernel_trace.csv'];
const outcome = async (name, contents) => {
  const { traces, skipped } = await imported(folderWith({ [name]: contents }));
  return {
    kernels: traces[0]?.kernel,
    said: [...skipped.map(({ reason }) => reason), ...(traces[0]?.info.notices ?? [])].join(),
  };
};

test('a long array comes out as JSON.parse gives it, whatever its elements look like inside', async () => {
  const decoy = fc.constantFrom({ a: [{ a: 1 }, { a: 2 }] }, { a: '},{"a":' }, { a: '\\"]é€' });
  const elements = fc.array(fc.oneof(decoy, fc.record({ a: fc.jsonValue({ maxDepth: 3 }) })), { minLength: 1 });
  const property = fc.asyncProperty(
    elements,
    fc.nat(2),
    fc.integer({ min: 999, max: 99_999 }),
    async (some, indent, chunk) => {
      const text = JSON.stringify(
        {
          list: Array(Math.ceil(2e5 / JSON.stringify(some).length))
            .fill(some)
            .flat(),
          next: [{ a: 0 }, { a: 1 }],
        },
        null,
        indent,
      );
      const bytes = Buffer.from(text);
      const json = new JsonStream(
        Readable.from(
          Array.from({ length: Math.ceil(bytes.length / chunk) }, (_, at) =>
            bytes.subarray(at * chunk, (at + 1) * chunk),
          ),
        ),
      );
      const read = {};
      for await (const key of json.keys()) {
        read[key] = [];
        await json.visit((element) => read[key].push(element));
      }
      expect(JSON.stringify(read, null, indent) === text).toBe(true);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test('more rows than memory holds at once come out complete and in order of time', async () => {
  const { kernels } = await outcome(
    'a_results.json',
    rocprofv3({ kernels: manyKernels(90_000) }).files['results.json'],
  );
  expect(kernels.length).toBe(90_000);
  expect(kernels.findIndex(({ start, end }, index) => start !== 100 * index || end !== start + 11)).toBe(-1);
});

test("rocprofv3's JSON that was saved again with sorted keys reads the same", async () => {
  const text = files['results.json'];
  const sorted = (_, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a.localeCompare(b)))
      : value;
  expect(await outcome('a.json', JSON.stringify(JSON.parse(text), sorted))).toEqual(await outcome('a.json', text));
});

test('a file that names no process still gives a summary that keeps to the schema', async () => {
  const summary = await summaryOf(folderWith({ 'kernel_trace.csv': table }));
  expect(summarySchema.safeParse(summary).error).toBeUndefined();
});

describe('a cut file', () => {
  test.each(['results.json', 'kernel_trace.csv'])('%s gives only whole rows, at any byte', async (name) => {
    const text = files[name];
    for (let length = 0; length < text.length - 1; length += 23) {
      const { kernels = [], said } = await outcome(`a_${name}`, text.slice(0, length));
      expect(kernels.filter(({ start, end, name }) => end - start !== 11 || name !== stencil)).toEqual([]);
      // Nothing shows that a table was cut between two rows, or inside a row's last number.
      if (name.endsWith('json') || kernels.length === 0) expect(said).not.toBe('');
    }
  });

  test('that was packed keeps what is intact, and is an incomplete trace', async () => {
    const packed = gzipSync(rocprofv3({ kernels: manyKernels(2000) }).files['results.json']);
    const summary = await summaryOf(folderWith({ 'a_results.json.gz': packed.subarray(0, packed.length / 2) }));
    expect(summary.calls[0].count).toBeGreaterThan(700);
    expect(summary.calls[0].total_ns).toBe(11 * summary.calls[0].count);
    expect(summary.findings).toMatchObject([{ kind: 'incomplete', text: expect.stringMatching(/^The files .* cut/) }]);
    expect(summary.notes.join()).toMatch(/a_results.json.gz is read only in part: it is cut short/);
  });

  test('gives way to the same process in another format', async () => {
    const folder = folderWith({ 'a_results.json': files['results.json'].slice(0, -200), 'a_kernel_trace.csv': table });
    const { traces, skipped } = await imported(folder);
    expect([traces[0].kernel.length, skipped[0].reason]).toEqual([3, expect.stringContaining('is read in its place')]);
  });
});

test.each([
  ['a.json', '{"name": "my-app"}', /neither rocprofv3's JSON nor a trace of PyTorch/],
  ['a.json', '', /neither/],
  ['a.json.gz', Buffer.from('plain text'), /gzip data is damaged/],
  ['a.json', `{"traceEvents": [${'['.repeat(1e6)}`, /nesting is past the limit of 200 levels/],
  ['a.json', '{"rocprofiler-sdk-tool": [{"agents": 7}]}', /unknown layout/],
  ['a.csv', 'step,loss\n1,2\n', /no header of rocprofv3's CSV/],
  ['a.csv', `${table.split('\n')[0]}\n"${'x'.repeat(3e6)}`, /past the limit of 1 MiB/],
  [
    'a.csv',
    table.replaceAll(/5\d{12}/g, '5E+12'),
    /row 2 has "5E\+12" for start_timestamp.*a spreadsheet has rounded it/,
  ],
  ['a.csv', table.replace('End_Timestamp', 'Until'), /header lacks the column end_timestamp/],
  ['a.db', 'SQLite it is not, whatever its name', /database cannot be read/],
])('%s is named with the cause (%#)', async (name, contents, message) => {
  expect(await outcome(name, contents)).toEqual({ kernels: undefined, said: expect.stringMatching(message) });
});

test('a value past the limit is refused', async () => {
  const { said } = await outcome('a.json.gz', `{"traceEvents": ["${'x'.repeat(jsonLimits.valueBytes + 2e6)}"]}`);
  expect(said).toMatch(/past the limit of 64 MiB/);
});

test("PyTorch's invalid JSON costs at most the event, which is counted", async () => {
  const text = pytorch(
    0,
    1,
    [1, 2, 3].map((step) => ({ start: 100 * step, end: 100 * step + 5, args: { speed: step } })),
  );
  const { kernels, said } = await outcome(
    'a.json',
    text.replace('"speed": 1', '"speed": inf').replace('"speed": 2', '"speed": 0x2'),
  );
  expect([kernels.length, said]).toEqual([2, expect.stringContaining('1 event is unreadable')]);
});

test.each([
  ['semicolons and CRLF', table.replace(/,(?! )/g, ';').replaceAll('\n', '\r\n')],
  ['tabs without quotes', table.replace(/,(?! )/g, '\t').replaceAll('"', '')],
  ['a title, a byte order mark and empty rows', `\ufeffKernels of run 7\n\n${table.replaceAll('\n', '\n,,,\n\n')}`],
  ['a header in lower case with spaces', table.replace(/^.*/, (header) => header.toLowerCase().replaceAll('_', ' '))],
  ['groups of digits', table.replace(/5\d{12}/g, (digits) => `"${BigInt(digits).toLocaleString('en')}"`)],
  ['exponents that keep every digit', table.replace(/5(\d{12})/g, '5.$1E+12')],
  ['a row of totals', `${table}Total,,3,12963,6,3,,0,15000000000300,15000000000333,,,,,,,,\n`],
  ['UTF-16', Buffer.from(`\ufeff${table}`, 'utf16le')],
])('a table saved with %s reads the same', async (_, saved) => {
  const clean = await outcome('a_kernel_trace.csv', table);
  expect(clean.kernels).toHaveLength(3);
  expect(await outcome('a_kernel_trace.CSV', saved)).toEqual(clean);
});

test('quotes in a name, which rocprofv3 does not double, leave the other columns in place', async () => {
  const { kernels } = await outcome('a.csv', table.replaceAll(stencil, 'say "a", then b'));
  expect(kernels.map(({ start, end, name }) => [end - start, name])).toEqual(Array(3).fill([11, 'say "a", then b']));
});

test('a bad row costs that row alone, and is named', async () => {
  const { kernels, said } = await outcome('a.csv', table.replace(/5\d{12}/, 'n/a'));
  expect([kernels.length, said]).toEqual([2, expect.stringContaining('row 2 has "n/a" for start_timestamp')]);
});

test.each(['say "a" twice', 'a 5" disk'])(
  "a quote in PyTorch's name %s, which it does not escape, is kept",
  async (name) => {
    const event = (text) =>
      `{\n "ph": "X", "cat": "kernel", "name": "${text}", "pid": 0, "tid": 7,\n "ts": 9, "dur": 1\n}`;
    const { kernels, said } = await outcome('a.json', `{"traceEvents": [${[name, 'next'].map(event)}]}`);
    expect([kernels.map((kernel) => kernel.name), said]).toEqual([[name, 'next'], '']);
  },
);
