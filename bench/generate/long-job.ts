// A made-up job of any length, whose traces the recorder's own thinning writes. In each step a rank works in `solve`,
// and then calls MPI_Sendrecv and MPI_Allreduce. A straggler's extra work is in `refine`.
import { mkdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';

export interface LongJob {
  ranks: number;
  seconds: number;
  stepMs: number;
  /** As `--max-trace-size`, in bytes. */
  limit?: number;
  summaryOnly?: boolean;
  /** Its work takes `factor` times as long. */
  straggler?: { rank: number; fromS: number; toS?: number; factor: number };
  /** The same for all ranks. */
  pace?: { fromS: number; factor: number };
  /** How far the wall clocks of the nodes, of 8 ranks each, are apart at most. */
  skewMs?: number;
  /** Each node's second rank makes this many further calls in a step. */
  chatter?: number;
  /** The recorder's own 0.75, unless that would make over 1,000 writes. */
  writeSeconds?: number;
  /** Each rank dies after this many writes to its file. */
  killedAfter?: number;
}

/** Writes the traces into `folder`, and gives the number of steps. */
export async function writeLongJob(folder: string, job: LongJob): Promise<number> {
  const { straggler, pace, ...plain } = job;
  const parts = Math.min(availableParallelism(), Math.ceil(job.ranks / 16));
  const settings = {
    ...{ limit: 0, summaryOnly: false, skewMs: 2, chatter: 0, killedAfter: 0, parts },
    writeSeconds: Math.max(0.75, job.seconds / 1000),
    ...plain,
    ...{ straggler: straggler?.rank ?? -1, stragglerFactor: straggler?.factor ?? 1 },
    ...{ stragglerFrom: straggler?.fromS ?? 0, stragglerTo: straggler?.toS ?? job.seconds },
    ...{ paceFrom: pace?.fromS ?? 0, paceFactor: pace?.factor ?? 1 },
  };
  const words = Object.entries(settings).map(([name, value]) => `${name}=${Number(value)}`);
  built ??= buildDriver();
  const driver = await built;
  const runs = Array.from({ length: parts }, (_, part) => execa(driver, [...words, `part=${part}`], { cwd: folder }));
  return Number((await Promise.all(runs))[0].stdout);
}

let built: Promise<string> | undefined;

async function buildDriver(): Promise<string> {
  const folder = installed('.cache/long-job');
  mkdirSync(folder, { recursive: true });
  const make = ['make', '-sf', '../bench/programs/long-job.mk', 'ZSTD=../dist/zstd/lib', '../.cache/long-job/driver'];
  await execa('flock', [folder, ...make], { cwd: installed('native') });
  return `${folder}/driver`;
}
