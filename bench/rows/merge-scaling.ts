// The merge of 100 million calls, beside jobs of a tenth of the events and a tenth of the ranks. At most three rounds,
// since making them takes minutes, and 5f385ca needs 8 GB of scratch disk.
import { type Bench, over, type Row } from '../bench.ts';
import { generateJob } from '../generate/job.ts';
import { besideBase, type Cost, scratchRow, taskRows, timeMerge, timeStatus, timeTasks } from '../merge.ts';

const straggler = 37;

export default async function measure(bench: Bench): Promise<Row[]> {
  const [folder, fewEvents, fewRanks] = [bench.folder(), bench.folder(), bench.folder()];
  generateJob(folder, { ranks: 10_000, steps: 1430, straggler });
  generateJob(fewEvents, { ranks: 10_000, steps: 143, straggler });
  generateJob(fewRanks, { ranks: 1000, steps: 1430, straggler });
  const { ours: large, rows } = await besideBase(bench, folder, { straggler, mostTime: 1 / 3, mostMemory: 1 });
  const smaller = await bench.interleave(
    { events: () => timeMerge(fewEvents, straggler), ranks: () => timeMerge(fewRanks, straggler) },
    large.length,
  );
  const { status } = await bench.interleave({ status: () => timeStatus(folder) }, large.length);
  const tasks = await timeTasks(folder);
  return [
    {
      what: 'time for 10,000 ranks and 100 million calls',
      unit: 's',
      ours: large.map(({ seconds }) => seconds),
      baselines: {
        'a tenth of the events': smaller.events.map(({ seconds }) => seconds),
        'of the ranks': smaller.ranks.map(({ seconds }) => seconds),
      },
    },
    { what: 'its peak memory', unit: 'MB', ours: large.map(({ megabytes }) => megabytes), target: { atMost: 1000 } },
    ...rows,
    ...Object.entries(smaller).map(([what, costs]) => ({
      what: `its time over that of a tenth of the ${what}`,
      unit: 'times',
      ours: over<Cost>(large, costs, ({ seconds }) => seconds),
      target: { atMost: 12 },
    })),
    {
      what: 'its memory over that of a tenth of the events',
      unit: 'times',
      ours: over(large, smaller.events, ({ megabytes }) => megabytes),
      target: { atMost: 1.1, why: 'no more, within what garbage collection varies by' },
    },
    ...taskRows(tasks, 2),
    scratchRow(tasks, folder),
    {
      what: 'status on it, over the merge',
      unit: 'times',
      ours: over(status, large, ({ seconds }) => seconds),
      target: { atMost: 0.25 },
    },
  ];
}
