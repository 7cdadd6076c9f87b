import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputError } from '../../aggregator/base/errors.ts';
import { unpickle } from '../../aggregator/import/flight-recorder/pickle.ts';
import { mustRun } from '../support/cli.ts';
import { pickled } from './dumps.ts';

const bytes = (text) => Buffer.from(text, 'latin1');

test("Python's pickles of plain data are read in each protocol", async () => {
  const value =
    '{"é": [None, True, -1, 300, -2**40, 2**60, 0.5, (), (1,), (1, 2, 3, 4)], "a": shared, "b": {1: shared}}';
  const script = `import pickle\nshared = ["x" * 300]\nfor p in 2, 3, 4, 5: print(pickle.dumps(${value}, p).hex())`;
  const shared = ['x'.repeat(300)];
  const { stdout } = await mustRun(['python3', '-c', script]);
  expect(stdout.split('\n').map((hex) => unpickle(Buffer.from(hex, 'hex')))).toEqual(
    Array(4).fill({
      é: [null, true, -1, 300, -(2 ** 40), 2 ** 60, 0.5, [], [1], [1, 2, 3, 4]],
      a: shared,
      b: { 1: shared },
    }),
  );
});

test('no key reaches a prototype', () => {
  const read = unpickle(pickled(JSON.parse('{"__proto__": {"x": 1}}')));
  expect([Object.keys(read), read.x]).toEqual([['__proto__'], undefined]);
});

test.each([
  ['is deep', `N${'\x85'.repeat(100_000)}.`],
  ['holds itself', ']q\0h\0a.'],
  ['doubles itself again and again', `N${'q\0h\0\x86'.repeat(30)}.`],
])('a pickle that %s is refused', (_, text) => {
  expect(() => unpickle(bytes(text))).toThrow('nested or repeated');
});

test('damage anywhere gives a value or a plain refusal', () => {
  const whole = pickled({ entries: [{ name: 'x', sizes: [[1, 2]], retired: true }] });
  const damaged = fc.property(fc.nat(whole.length - 1), fc.nat(255), (at, byte) => {
    try {
      unpickle(Buffer.from(whole).fill(byte, at, at + 1));
    } catch (error) {
      expect(error).toBeInstanceOf(InputError);
    }
  });
  fc.assert(damaged, { numRuns: 2000, seed: 1 });
});
