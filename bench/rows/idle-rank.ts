// How fast the trace of an idle rank grows: the difference between a long and a short run, scaled to a day.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import type { Bench, Row } from '../bench.ts';
import { mpirun, runIn, wrapper } from '../mpi.ts';

const [shortSeconds, longSeconds, daySeconds] = [10, 100, 86_400];

// Sizes hardly vary, so there is one round.
export default async function measure(bench: Bench): Promise<Row[]> {
  const program = join(bench.folder(), 'idle');
  await execa('mpicc.mpich', ['-O1', installed('bench/programs/idle.c'), '-o', program]);
  const bytesByRank = async (ranks: number, seconds: number, period = seconds): Promise<number[]> => {
    const command = [
      ...mpirun('mpich', ranks, 'free'),
      ...wrapper('mpich', 'ours'),
      program,
      `${seconds}`,
      `${period}`,
    ];
    const { traces } = await runIn(bench.folder(), command);
    const files = readdirSync(traces, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.zst'));
    return files.sort().map((file) => statSync(join(traces, file)).size);
  };
  const megabytesADay = async (ranks: number, period?: number): Promise<number[]> => {
    const [short, long] = await Promise.all(
      [shortSeconds, longSeconds].map((seconds) => bytesByRank(ranks, seconds, period)),
    );
    return long.map((bytes, rank) => ((bytes - short[rank]) * daySeconds) / (longSeconds - shortSeconds) / 1e6);
  };
  const [[asleep, waiting], [calling]] = await Promise.all([megabytesADay(2), megabytesADay(1, 1)]);
  const row = (what: string, megabytes: number): Row => ({
    what: `the trace of a rank that ${what}`,
    unit: 'MB a day',
    ours: [megabytes],
  });
  const target = { atMost: 5 };
  return [
    { ...row('is asleep', asleep), target },
    { ...row('spins in one MPI call', waiting), target },
    row('makes one call a second', calling),
  ];
}
