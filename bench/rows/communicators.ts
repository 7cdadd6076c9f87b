// The merge's memory on a real job that makes and frees 100,000 communicators, beside one with a tenth of them.
import { join } from 'node:path';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { sum } from '../../aggregator/base/numbers.ts';
import { type Bench, over, type Row } from '../bench.ts';
import { timeMerge } from '../merge.ts';
import { mpirun, runIn, wrapper } from '../mpi.ts';

export default async function measure(bench: Bench): Promise<Row[]> {
  const program = join(bench.folder(), 'communicators');
  await execa('mpicc.openmpi', ['-O2', installed('bench/programs/communicators.c'), '-o', program]);
  const mergeOf = async (count: number): Promise<() => Promise<number>> => {
    const command = [...mpirun('openmpi', 2, 'shared'), ...wrapper('openmpi', 'ours'), program, `${count}`];
    const { traces } = await runIn(bench.folder(), command);
    return async () => {
      const { megabytes, summary } = await timeMerge(traces);
      const matched = sum(summary.collectives.map((row) => (row.op === 'allreduce' ? row.count : 0)));
      if (matched !== count) throw new Error(`${matched} of ${count} all-reduces are matched`);
      return megabytes;
    };
  };
  const { many, few } = await bench.interleave({ many: await mergeOf(100_000), few: await mergeOf(10_000) });
  return [
    { what: 'memory to merge 100,000 communicators', unit: 'MB', ours: many, baselines: { 'a tenth of them': few } },
    { what: 'over that of a tenth of them', unit: 'times', ours: over(many, few, Number), target: { atMost: 1.5 } },
  ];
}
