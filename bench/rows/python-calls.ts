// The time that recording adds to an MPI call from Python, by how many frames its path has.
import { installed } from '../../aggregator/base/installation.ts';
import { added, type Bench, type Row } from '../bench.ts';
import { mpirun, runIn, type Tool, wrapper } from '../mpi.ts';

export default async function measure(bench: Bench): Promise<Row[]> {
  const rows: Row[] = [];
  for (const frames of [3, 20, 100]) {
    const program = ['/usr/bin/python3', installed('bench/programs/call_cost.py'), `${frames}`];
    const run = (tool: Tool) => async () =>
      (await runIn(bench.folder(), [...mpirun('openmpi', 1, 'free'), ...wrapper('openmpi', tool), ...program])).stdout;
    const { bare, ours } = await bench.interleave({ bare: run('bare'), ours: run('ours') });
    const what = `mpi4py's barrier under ${frames} frames, added in the calling thread`;
    rows.push({ what, unit: 'ns', ours: added(ours, bare, Number) });
  }
  return rows;
}
