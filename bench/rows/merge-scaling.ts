// The merge of 100 million calls, beside jobs of a tenth of the events and a tenth of the ranks. At most three rounds,
// since making and merging them takes a quarter of an hour and 8 GB of scratch disk.
import type { Bench, Row } from '../bench.ts';
import { generateJob } from '../generate/job.ts';
import { type MergeCost, timeMerge } from '../merge.ts';

export default async function measure(bench: Bench): Promise<Row[]> {
  const mergeOf = (ranks: number, steps: number): (() => Promise<MergeCost>) => {
    const folder = bench.folder();
    generateJob(folder, { ranks, steps, straggler: 37 });
    return () => timeMerge(folder, 37);
  };
  const merges = { large: mergeOf(10_000, 1430), events: mergeOf(10_000, 143), ranks: mergeOf(1000, 1430) };
  const { large, ...smaller } = await bench.interleave(merges, Math.min(3, bench.rounds));
  const all = (costs: MergeCost[], figure: 'seconds' | 'megabytes'): number[] => costs.map((cost) => cost[figure]);
  const over = (costs: MergeCost[], figure: 'seconds' | 'megabytes'): number[] =>
    costs.map((cost, round) => large[round][figure] / cost[figure]);
  return [
    {
      what: 'time for 10,000 ranks and 100 million calls',
      unit: 's',
      ours: all(large, 'seconds'),
      baselines: {
        'a tenth of the events': all(smaller.events, 'seconds'),
        'of the ranks': all(smaller.ranks, 'seconds'),
      },
    },
    { what: 'its peak memory', unit: 'MB', ours: all(large, 'megabytes'), target: { atMost: 1000 } },
    ...Object.entries(smaller).map(([what, costs]) => ({
      what: `its time over that of a tenth of the ${what}`,
      unit: 'times',
      ours: over(costs, 'seconds'),
      target: { atMost: 12 },
    })),
    {
      what: 'its memory over that of a tenth of the events',
      unit: 'times',
      ours: over(smaller.events, 'megabytes'),
      target: { atMost: 1.1, why: 'no more, within what garbage collection varies by' },
    },
  ];
}
