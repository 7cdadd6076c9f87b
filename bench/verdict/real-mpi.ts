// The cases of examples/faults/slow.c on real MPI, each once as it is and once with its delay taken out.
import { join } from 'node:path';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { withMerge } from '../../aggregator/commands/merge.ts';
import type { Bench } from '../bench.ts';
import { mpirun, runIn, wrapper } from '../mpi.ts';
import { judge, type Outcome } from './judge.ts';

export interface RealTrial extends Outcome {
  name: string;
  verdict: string;
}

/** Beside 20 ms of work, from 5% up. The shorter the delay, the more steps. */
const delays = [
  { ms: 1, steps: 100 },
  { ms: 4, steps: 60 },
  { ms: 20, steps: 30 },
];

export function lateRanks(stdout: string): { ranks: number[]; lateNs: number } {
  const lines = [...stdout.matchAll(/rank (\d+) was late by ([\d.]+) s/g)];
  const ranks = lines.map(([, rank]) => Number(rank)).sort((a, b) => a - b);
  return { ranks, lateNs: 1e9 * Math.max(...lines.map(([, , seconds]) => Number(seconds))) };
}

export async function tryRealJobs(bench: Bench): Promise<RealTrial[]> {
  const program = join(bench.folder(), 'slow');
  await execa('mpicc.openmpi', ['-g', '-O1', installed('examples/faults/slow.c'), '-o', program]);
  const names = (await execa(program, { reject: false })).stdout.split('\n').filter((name) => name !== 'slow-node');
  const trials: RealTrial[] = [];
  for (const [index, name] of names.entries()) {
    const { ms, steps } = delays[index % delays.length];
    const launch = async (delayMs: number) => {
      const app = [...wrapper('openmpi', 'ours'), program, name, `${delayMs}`, `${steps}`];
      const { stdout, traces } = await runIn(bench.folder(), [...mpirun('openmpi', 4, 'free'), ...app]);
      const seconds = [...stdout.matchAll(/took ([\d.]+) s/g)].map(([, text]) => Number(text));
      return { traces, culprits: lateRanks(stdout).ranks, ns: 1e9 * Math.max(...seconds) };
    };
    const { traces, culprits, ns } = await launch(ms);
    const summary = await withMerge([traces], {}, (merge) => merge.summary);
    const fault = culprits.length > 0 && {
      kinds: ['straggler' as const, 'stall' as const],
      mendedNs: ns - (await launch(0)).ns,
      planted: 'delay_if',
    };
    const outcome = judge(summary, { kinds: [], culprits, elapsedNs: ns, mendedNs: 0, ...fault });
    trials.push({ ...outcome, name: `${name}, ${ms} ms`, verdict: summary.verdict });
  }
  return trials;
}
