// A short job of very many ranks, where each trace costs more than its events do.
import type { Bench, Row } from '../bench.ts';
import { generateJob } from '../generate/job.ts';
import { besideBase, scratchRow, taskRows, timeTasks } from '../merge.ts';

export default async function measure(bench: Bench): Promise<Row[]> {
  const [folder, straggler] = [bench.folder(), 37];
  generateJob(folder, { ranks: 75_000, steps: 40, straggler });
  const { ours, rows } = await besideBase(bench, folder, { straggler, mostTime: 1 / 3, mostMemory: 1 });
  const tasks = await timeTasks(folder);
  return [
    { what: 'time for 75,000 ranks and 21 million calls', unit: 's', ours: ours.map(({ seconds }) => seconds) },
    ...rows,
    ...taskRows(tasks),
    scratchRow(tasks, folder),
  ];
}
