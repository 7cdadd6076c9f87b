// The cases of examples/faults/io.c and pauses.py on two ranks of real MPI, each as it is and mended.
import { join } from 'node:path';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { withMerge } from '../../aggregator/commands/merge.ts';
import type { FindingKind } from '../../tables/findings.ts';
import type { Bench } from '../bench.ts';
import { mpirun, runIn, wrapper } from '../mpi.ts';
import { judge } from './judge.ts';
import type { RealTrial } from './real-mpi.ts';

/** The function that each case's finding is to name first. */
const planted: Record<string, string> = {
  'small-writes': 'write_records',
  syncs: 'write_and_sync',
  'small-reads': 'read_records',
  'one-writer': 'write_for_all',
  'mpi-small-writes': 'write_by_mpi',
  'mpi-small-collectives': 'write_together',
  collector: '(garbage collection)',
  'collector-by-chance': '(garbage collection)',
  cache: 'rebuild_cache',
  server: 'call_server',
};

export async function tryHostFaults(bench: Bench): Promise<RealTrial[]> {
  const io = join(bench.folder(), 'io');
  await execa('mpicc.openmpi', ['-g', '-O1', installed('examples/faults/io.c'), '-o', io]);
  const programs: [FindingKind, string[]][] = [
    ['io', [io]],
    ['pauses', ['/usr/bin/python3', installed('examples/faults/pauses.py')]],
  ];
  const trials: RealTrial[] = [];
  for (const [kind, [file, ...words]] of programs) {
    const launch = async (...more: string[]) => {
      const app = [...wrapper('openmpi', 'ours'), file, ...words, ...more];
      const { stdout, traces } = await runIn(bench.folder(), [...mpirun('openmpi', 2, 'shared'), ...app]);
      return { traces, ns: 1e9 * Number(/took ([\d.]+) s/.exec(stdout)?.[1]) };
    };
    for (const name of (await execa(file, words, { reject: false })).stdout.split('\n')) {
      const { traces, ns } = await launch(name);
      const summary = await withMerge([traces], {}, (merge) => merge.summary);
      const fault = name in planted && {
        ...{ kinds: [kind], culprits: name === 'one-writer' ? [0] : [], planted: planted[name] },
        mendedNs: ns - (await launch(name, 'mended')).ns,
      };
      const outcome = judge(summary, { kinds: [], culprits: [], elapsedNs: ns, mendedNs: 0, ...fault });
      trials.push({ ...outcome, name: `${kind}: ${name}`, verdict: summary.verdict });
    }
  }
  return trials;
}
