import { expect, test } from 'vitest';
import { folderWith, imported, rcclKernel } from './files.ts';
import { aboutGroup, allRanks, fileOf, filesOf, outcomeOf, Rank } from './steps.ts';

/** Rank 2's host spends 4 ms a step in `inner`, which gets the time at which that starts. */
function slowHost(inner, hasPython = true) {
  const ranks = allRanks.map((rank) => new Rank(rank));
  for (const one of ranks) {
    const frame = (name, us, dur) => hasPython && one.host('python_function', name, us, dur);
    frame('train.py(3): <module>', -5e5, 9e6);
    for (let step = 0; step < 12; step++) {
      const us = 7000 * step;
      const readyUs = us + 500 + (one.rank === 2 ? 4000 : 0);
      frame('train.py(20): step', us, 6990);
      frame('torch/utils/data/dataloader.py(700): __next__', us + 1, readyUs - us - 2);
      frame('data/images.py(41): load', us + 2, readyUs - us - 4);
      one.host('cpu_op', 'aten::stack', us + 3, 300);
      if (one.rank === 2) inner(one, frame, us + 400);
      one.kernel('gemm', readyUs, readyUs + 10, readyUs + 2000);
      one.kernel(rcclKernel, readyUs + 20, readyUs + 2005, us + 6900, 4, aboutGroup('0', allRanks));
      one.host('cuda_runtime', 'hipDeviceSynchronize', readyUs + 30, us + 6910 - readyUs - 30);
    }
  }
  return filesOf(ranks);
}

const inOperator = (one, frame, us) => {
  frame('data/images.py(77): resize', us, 4000);
  frame('<built-in method interpolate of type object at 0x7f00>', us + 1, 3998);
  one.host('cpu_op', 'aten::upsample', us + 2, 3996);
};
const asleep = (_, frame, us) => frame('<built-in function sleep>', us, 4000);

test.each([
  [
    'its function and operator',
    slowHost(inOperator),
    /48 ms more .* in `resize` \(.*images.py:77\), called from `load`, mostly in `aten::upsample`/,
  ],
  ['where it sleeps', slowHost(asleep), /in `load` \(.*images.py:41\), called from `step`, blocked in `sleep`/],
  ['its operator, without frames', slowHost(inOperator, false), /48 ms more than its peers in `aten::upsample`\./],
])('a slow host is explained by %s', async (_, files, text) => {
  const { summary } = await outcomeOf(files);
  expect(summary.findings.find(({ kind }) => kind === 'straggler')).toMatchObject({
    ranks: [2],
    text: expect.stringMatching(text),
  });
  expect(summary.job.wall_ns).toBeLessThan(85e6);
});

test('a grid counts work-items, whichever way its launch took it', async () => {
  const one = new Rank(0);
  one.kernel('a', 0, 9, 19, 7, { grid: [8, 2, 1], block: [64, 4, 1] }, 'hipModuleLaunchKernel');
  // It ends before its launch returns.
  one.kernel('b', 20, 21, 22, 7, { grid: [512, 8, 1], block: [64, 4, 1] }, 'hipExtModuleLaunchKernel');
  one.events.reverse();
  const [{ kernel }] = (await imported(folderWith({ 'a.json': fileOf(one, 1) }))).traces;
  expect(kernel).toMatchObject(Array(2).fill({ gridX: 512, gridY: 8, gridZ: 1, workgroupX: 64 }));
});
