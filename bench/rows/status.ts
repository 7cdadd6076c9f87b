// `status` on a hung job, beside its merge, and beside the same job a tenth as long.
import { type Bench, over, type Row } from '../bench.ts';
import { generateJob } from '../generate/job.ts';
import { type Cost, timeCommand, timeStatus } from '../merge.ts';

export default async function measure(bench: Bench): Promise<Row[]> {
  const [long, short] = [bench.folder(), bench.folder()];
  const shape = { ranks: 256, straggler: 37, hangs: true };
  generateJob(long, { ...shape, steps: 20_000 });
  generateJob(short, { ...shape, steps: 2000 });
  const statusOf = async (folder: string): Promise<Cost> => {
    const { stdout, ...cost } = await timeStatus(folder);
    if (!/^hang: .*\brank 37\b/im.test(stdout)) throw new Error(`status went wrong: ${stdout}`);
    return cost;
  };
  const costs = await bench.interleave<'long' | 'short' | 'merge', Cost>({
    long: () => statusOf(long),
    short: () => statusOf(short),
    merge: () => timeCommand(['report', long, '--json']),
  });
  const seconds = (cost: Cost): number => cost.seconds;
  return [
    {
      what: 'status on a hung job of 256 ranks and 36 million calls, with no scratch disk',
      unit: 's',
      ours: costs.long.map(seconds),
      baselines: { 'its merge': costs.merge.map(seconds), 'a tenth as long': costs.short.map(seconds) },
    },
    { what: 'over its merge', unit: 'times', ours: over(costs.long, costs.merge, seconds), target: { atMost: 0.25 } },
    {
      what: 'over that of a job a tenth as long',
      unit: 'times',
      ours: over(costs.long, costs.short, seconds),
      target: { atMost: 1.25, why: 'about the same' },
    },
  ];
}
