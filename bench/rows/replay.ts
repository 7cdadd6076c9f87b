// What the replay adds to the merge, beside a build that writes no moments and so has nothing to replay.
import { join } from 'node:path';
import type { Plugin } from 'esbuild';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { type Bench, bytesIn, over, type Row, withProgram } from '../bench.ts';
import { generateJob } from '../generate/job.ts';
import { plantedJob } from '../generate/planted-job.ts';
import { mpirun, runIn, wrapper } from '../mpi.ts';

type Cost = Record<'seconds' | 'scratchBytes' | 'kilobytes', number>;

const withoutLinks: Plugin = {
  name: 'without links',
  setup: (build) =>
    build.onLoad({ filter: /replay\/links\.ts$/ }, () => ({
      contents: `export class LinkWriter {
        counts = { known: 0, unknown: 0 }; exchanges = []; addMessages() {} addCollective() {} addHeld() {}
      }`,
    })),
};

export default async function measure(bench: Bench): Promise<Row[]> {
  const [program, halos, wide, gpus] = [join(bench.folder(), 'pair'), bench.folder(), bench.folder(), bench.folder()];
  generateJob(halos, { ranks: 500, steps: 1430, straggler: 37 });
  generateJob(wide, { ranks: 10_000, steps: 40, straggler: 37 });
  const training = { pattern: 'rccl-data-parallel', fault: 'slow-gpu', ranks: 32, steps: 2000, workNs: 10e6 } as const;
  plantedJob(1, 'common', training)?.record(gpus);
  const rows = [
    ...(await replayRows(bench, halos, '5 million calls of 500 made-up ranks')),
    ...(await replayRows(bench, wide, '2.8 million calls of 10,000 made-up ranks')),
    ...(await replayRows(bench, gpus, '2,000 training steps of 32 made-up GPUs')),
  ];
  await execa('mpicc.openmpi', ['-O2', installed('bench/programs/pair.c'), '-o', program]);
  for (const pattern of ['exchange', 'allreduce']) {
    const command = [...mpirun('openmpi', 2, 'shared'), ...wrapper('openmpi', 'ours'), program, pattern, '10000000'];
    const { traces } = await runIn(bench.folder(), command);
    rows.push(...(await replayRows(bench, traces, `10 million calls of 2 real ranks, ${pattern}`)));
  }
  return rows;
}

async function replayRows(bench: Bench, folder: string, what: string): Promise<Row[]> {
  const time = (args: string[], plugins: Plugin[]): Promise<Cost> =>
    withProgram('time-replay', async (path) => JSON.parse((await execa('node', [path, ...args])).stdout), plugins);
  const { ours, bare } = await bench.interleave(
    { ours: () => time([folder], []), bare: () => time([folder, 'bare'], [withoutLinks]) },
    Math.min(3, bench.rounds),
  );
  const unit = 'times';
  const overTraces = (costs: Cost[]): number[] => costs.map(({ scratchBytes }) => scratchBytes / bytesIn(folder));
  return [
    {
      ...{ what: `${what}: CPU time over that without a replay`, unit },
      ...{ ours: over(ours, bare, ({ seconds }) => seconds), target: { atMost: 1.5 } },
    },
    { what: 'the same of its memory', unit, ours: over(ours, bare, ({ kilobytes }) => kilobytes) },
    {
      ...{ what: 'its scratch files over the traces', unit, ours: overTraces(ours) },
      ...{ baselines: { 'without a replay': overTraces(bare) }, target: { atMost: 4 } },
    },
  ];
}
