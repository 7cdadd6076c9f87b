// The time and the bytes that recording adds to an MPI call, beside EZTrace's.
import { median } from '../../aggregator/base/numbers.ts';
import { added, type Bench, type Row } from '../bench.ts';
import {
  type CallCost,
  type Cores,
  callCost,
  compileCallCost,
  cpu,
  fourThreadRows,
  type Mpi,
  mpirun,
  type Tool,
  wall,
  wrapper,
} from '../mpi.ts';

const calls = 1_500_000;

export default async function measure(bench: Bench): Promise<Row[]> {
  const rows: Row[] = [];
  for (const mpi of ['openmpi', 'mpich'] as const) {
    const program = await compileCallCost(bench, mpi);
    const run: Run =
      (name, tool, cores, threads = 1) =>
      () =>
        callCost(bench, [
          ...mpirun(mpi, 1, cores),
          ...wrapper(mpi, tool),
          program,
          name,
          `${calls}`,
          `${threads}`,
          cores,
        ]);
    for (const name of ['allreduce', 'barrier', 'send', 'exchange', 'iprobe']) {
      rows.push(...(await oneThread(bench, mpi, name, run)));
    }
    if (mpi === 'openmpi') rows.push(...(await fourThreads(bench, run)));
  }
  return rows;
}

type Run = (name: string, tool: Tool, cores: Cores, threads?: number) => () => Promise<CallCost>;

const bytes = ({ traceBytes }: CallCost): number => traceBytes / calls;

async function oneThread(bench: Bench, mpi: Mpi, name: string, run: Run): Promise<Row[]> {
  const samples = await bench.interleave({
    clocks: run('clocks', 'bare', 'shared'),
    bare: run(name, 'bare', 'shared'),
    spare: run(name, 'ours', 'spare'),
    shared: run(name, 'ours', 'shared'),
    eztrace: run(name, 'eztrace', 'shared'),
  });
  const [spare, shared, EZTrace] = [samples.spare, samples.shared, samples.eztrace].map((tool) =>
    added(tool, samples.bare, wall),
  );
  const clocks = samples.clocks.map(wall);
  return [
    {
      what: `${mpi} ${name}, added with a core to spare`,
      unit: 'ns',
      ours: spare,
      baselines: { EZTrace, 'two clock reads': clocks },
      target: {
        atMost: Math.min(2 * median(clocks), median(EZTrace) / 5),
        why: 'twice the clocks and a fifth of EZTrace',
      },
    },
    {
      what: `${mpi} ${name}, added on the app's core`,
      unit: 'ns',
      ours: shared,
      baselines: {
        'CPU time': added(samples.shared, samples.bare, cpu),
        "EZTrace's CPU time": added(samples.eztrace, samples.bare, cpu),
      },
      target: { atMost: median(EZTrace) / 3, why: 'a third of EZTrace' },
    },
    {
      what: `${mpi} ${name}, trace for each call`,
      unit: 'B',
      ours: samples.shared.map(bytes),
      baselines: { EZTrace: samples.eztrace.map(bytes) },
      target: name === 'allreduce' || name === 'barrier' ? { atMost: 12 } : undefined,
    },
  ];
}

async function fourThreads(bench: Bench, run: Run): Promise<Row[]> {
  const samples = await bench.interleave({
    bare1: run('barrier', 'bare', 'spare'),
    ours1: run('barrier', 'ours', 'spare'),
    bare4: run('barrier', 'bare', 'free', 4),
    ours4: run('barrier', 'ours', 'free', 4),
  });
  return fourThreadRows('barrier', samples);
}
