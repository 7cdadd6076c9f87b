// What the tables rest on: short names, and lists of ranks.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isAmong, runsOf } from '../../aggregator/model/rank-runs.ts';
import { shortNames } from '../../aggregator/model/short-names.ts';

const elementwise = (functor, type, lambda) =>
  `void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl_nocast<at::native::${functor}(at::TensorIteratorBase&)::{lambda()#${lambda}}::operator()() const::{lambda(${type})#1}> >(int)`;

test('names that would be shortened alike get the words that tell them apart', () => {
  const names = [
    elementwise('direct_copy', 'int', 7),
    elementwise('direct_copy', 'int', 9),
    elementwise('threshold', 'int', 7),
    'plain',
  ];
  expect([...shortNames(names).values()]).toEqual([
    'elementwise_kernel…direct_copy…7',
    'elementwise_kernel…direct_copy…9',
    'elementwise_kernel…threshold',
    'plain',
  ]);
});

test('no two names get the same short one, whatever they are made of', () => {
  const words = fc.array(fc.constantFrom('int', 'float', 'a::Long_name_of_a_functor', '4', '8'), { maxLength: 12 });
  const forms = [
    (parts) => `void k<${'int, '.repeat(15)}${parts.join(', ')}>(int)`,
    (parts) => `Cijk_${'MT_'.repeat(20)}${parts.join('_')}_SN_1LDSB0_WGM`,
  ];
  const differ = fc.property(fc.array(words, { maxLength: 30 }), fc.constantFrom(...forms), (lists, form) => {
    const shorts = shortNames(lists.map(form));
    expect(new Set(shorts.values()).size).toBe(shorts.size);
  });
  fc.assert(differ, { seed: 20 });
});

test('runs hold just the ranks that they were made of', () => {
  const all = [...Array(40).keys()];
  const hold = fc.property(fc.subarray(all), (ranks) => {
    expect(all.filter((rank) => isAmong(runsOf(ranks.toReversed()), rank))).toEqual(ranks);
  });
  fc.assert(hold, { seed: 20 });
  expect(runsOf(all.map((index) => 3 + 8 * index))).toEqual([[3, 315, 8]]);
});
