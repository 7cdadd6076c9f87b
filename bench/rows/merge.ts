// The merge's speed on real runs beside otf2-print, and on a made-up job with all that the analysis looks for.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { median } from '../../aggregator/base/numbers.ts';
import type { Bench, Row } from '../bench.ts';
import { callsPerStep, generateJob } from '../generate/job.ts';
import { besideBase, scratchRow, timeMerge, timeOf, timeTasks } from '../merge.ts';
import { mpirun, runIn, type Tool, wrapper } from '../mpi.ts';

const callsPerSecond = { atLeast: 5 };

export default async function measure(bench: Bench): Promise<Row[]> {
  const program = join(bench.folder(), 'pair');
  await execa('mpicc.openmpi', ['-O2', installed('bench/programs/pair.c'), '-o', program]);
  const rows: Row[] = [];
  for (const [pattern, millions] of [
    ['exchange', 30],
    ['allreduce', 30],
    ['exchange', 3],
  ] as const) {
    rows.push(
      ...(await besideOtf2(
        bench,
        [program, pattern, `${millions}000000`],
        `${millions} million calls of 2 real ranks, ${pattern}`,
      )),
    );
  }
  return [...rows, ...(await madeUp(bench))];
}

async function besideOtf2(bench: Bench, app: string[], what: string): Promise<Row[]> {
  const traceWith = async (tool: Tool): Promise<string> =>
    (await runIn(bench.folder(), [...mpirun('openmpi', 2, 'shared'), ...wrapper('openmpi', tool), ...app])).traces;
  const [ours, theirs] = [await traceWith('ours'), await traceWith('eztrace')];
  let calls = 0;
  const samples = await bench.interleave({
    ours: async () => {
      const { seconds, summary } = await timeMerge(ours);
      calls = summary.job.events;
      return seconds;
    },
    otf2: () => timeOf(() => execa('otf2-print', ['--silent', join(theirs, 'pair_trace/eztrace_log.otf2')])),
  });
  rmSync(theirs, { recursive: true });
  const { rows: ratios } = bench.base ? await besideBase(bench, ours, { mostTime: 1 }) : { rows: [] };
  return [
    {
      what: `merge of ${what}`,
      unit: 's',
      ours: samples.ours,
      baselines: { 'otf2-print --silent': samples.otf2 },
      target: { atMost: median(samples.otf2) },
    },
    {
      what: 'the same as a rate',
      unit: 'M calls/s',
      ours: samples.ours.map((seconds) => calls / seconds / 1e6),
      target: callsPerSecond,
    },
    ...ratios,
    scratchRow(await timeTasks(ours), ours),
  ];
}

async function madeUp(bench: Bench): Promise<Row[]> {
  const [folder, ranks, steps] = [bench.folder(), 1000, 1430];
  generateJob(folder, { ranks, steps, straggler: 37 });
  const { merge } = await bench.interleave({ merge: () => timeMerge(folder, 37) }, Math.min(3, bench.rounds));
  const ours = merge.map(({ seconds }) => (ranks * steps * callsPerStep) / seconds / 1e6);
  return [
    { what: 'merge of 10 million calls of 1,000 ranks on 125 nodes', unit: 'M calls/s', ours, target: callsPerSecond },
  ];
}
