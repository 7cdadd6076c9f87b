// What reading the gauges takes of a core, in the rank that also reads its node's.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { sum } from '../../aggregator/base/numbers.ts';
import type { Bench, Row } from '../bench.ts';
import { startIn, wrapper } from '../mpi.ts';

const seconds = 5;

function ownThreadsNs(pid: number): number {
  const read = (thread: string, file: string): string => readFileSync(`/proc/${pid}/task/${thread}/${file}`, 'utf8');
  const own = readdirSync(`/proc/${pid}/task`).filter((thread) => read(thread, 'comm').trim() === 'rocprof-hpc');
  return sum(own.map((thread) => Number.parseInt(read(thread, 'schedstat'), 10)));
}

// MPICH starts one rank without a launcher. It makes few calls and has no stack samples, so the gauges are most of the work.
export default async function measure(bench: Bench): Promise<Row[]> {
  const program = join(bench.folder(), 'resources');
  await execa('mpicc.mpich', ['-O1', '-pthread', installed('examples/faults/resources.c'), '-o', program]);
  const run = async (): Promise<number> => {
    const job = startIn(bench.folder(), [
      ...wrapper('mpich', 'ours'),
      '--stack-rate',
      '0',
      '--',
      program,
      'healthy-constant',
    ]);
    await sleep(3000);
    const beforeNs = ownThreadsNs(job.pid as number);
    await sleep(1000 * seconds);
    const usedNs = ownThreadsNs(job.pid as number) - beforeNs;
    await job;
    return (100 * usedNs) / (1e9 * seconds);
  };
  const { ours } = await bench.interleave({ ours: run });
  return [
    {
      what: "the recorder's threads, reading and writing the gauges",
      unit: '% of a core',
      ours,
      target: { atMost: 0.1 },
    },
  ];
}
