// The report's estimate of what recording cost, over the time that it really added to a loop of MPI calls.
import { rmSync } from 'node:fs';
import type { Bench, Row } from '../bench.ts';
import { type Cores, compileCallCost, mpirun, runIn, summaryOf, type Tool, wrapper } from '../mpi.ts';

// Enough that start-up, which the loop's time leaves out, hardly counts.
const callsOf = { allreduce: 4e6, exchange: 4e6, iprobe: 2e7 };

export default async function measure(bench: Bench): Promise<Row[]> {
  const program = await compileCallCost(bench, 'openmpi');
  const rows: Row[] = [];
  for (const [name, calls] of Object.entries(callsOf)) {
    const run = (tool: Tool, cores: Cores) => async () => {
      const folder = bench.folder();
      const launcher = [...mpirun('openmpi', 1, cores), ...wrapper('openmpi', tool)];
      const { stdout, traces } = await runIn(folder, [...launcher, program, name, `${calls}`, '1', cores]);
      const estimateNs = tool === 'ours' ? (await summaryOf(traces)).job.overhead_ns : null;
      rmSync(folder, { recursive: true });
      return { wallNs: JSON.parse(stdout).wallNs, estimateNs: (estimateNs ?? 0) / calls };
    };
    const { bare, ...traced } = await bench.interleave({
      bare: run('bare', 'shared'),
      'with a core to spare': run('ours', 'spare'),
      "on the app's core": run('ours', 'shared'),
    });
    for (const [where, samples] of Object.entries(traced)) {
      rows.push({
        what: `${name} ${where}, estimated for a call`,
        unit: 'ns',
        ours: samples.map(({ estimateNs }) => estimateNs),
        baselines: { measured: samples.map(({ wallNs }, round) => wallNs - bare[round].wallNs) },
      });
    }
  }
  return rows;
}
