// The time and the bytes that recording adds to an RCCL call and to a ROCTx pair, on the stand-in libraries.
import { join } from 'node:path';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { median } from '../../aggregator/base/numbers.ts';
import { added, type Bench, type Row } from '../bench.ts';
import { type Cores, callCost, caller, compileCallCost, cpu, fourThreadRows, mpirun, wall } from '../mpi.ts';

const calls = 3_000_000;

export default async function measure(bench: Bench): Promise<Row[]> {
  const program = await compile(bench.folder());
  const clockReads = [...mpirun('openmpi', 1, 'shared'), await compileCallCost(bench, 'openmpi'), 'clocks'];
  const rows: Row[] = [];
  for (const [name, what] of Object.entries({ allreduce: 'ncclAllReduce', range: 'ROCTx push and pop' })) {
    const run = (traced: boolean, cores: Cores, threads: number) => () => {
      const pin = cores === 'shared' ? ['taskset', '-c', '0'] : [];
      const front = traced ? [installed('bin/rocprof-hpc')] : [];
      return callCost(bench, [...pin, ...front, program, name, `${calls}`, `${threads}`, cores]);
    };
    const samples = await bench.interleave({
      clocks: () => callCost(bench, [...clockReads, `${calls}`, '1', 'shared']),
      bare: run(false, 'shared', 1),
      spare: run(true, 'spare', 1),
      shared: run(true, 'shared', 1),
      bare4: run(false, 'free', 4),
      ours4: run(true, 'free', 4),
    });
    const clocks = samples.clocks.map(wall);
    rows.push(
      {
        what: `${what}, CPU time added in the calling thread`,
        unit: 'ns',
        ours: added(samples.spare, samples.bare, caller),
        target: { atMost: 2 * median(samples.clocks.map(cpu)), why: "twice the clocks' CPU time" },
      },
      {
        what: `${what}, added with a core to spare, in a loop that does nothing else`,
        unit: 'ns',
        ours: added(samples.spare, samples.bare, wall),
        baselines: { 'two clock reads': clocks },
        target: { atMost: 2 * median(clocks), why: 'twice the clocks' },
      },
      { what: `${what}, added on the app's core`, unit: 'ns', ours: added(samples.shared, samples.bare, wall) },
      ...fourThreadRows(what, { ...samples, bare1: samples.bare, ours1: samples.spare }),
      {
        what: `${what}, trace for each`,
        unit: 'B',
        ours: samples.shared.map(({ traceBytes }) => traceBytes / calls),
        target: name === 'allreduce' ? { atMost: 12 } : undefined,
      },
    );
  }
  return rows;
}

async function compile(folder: string): Promise<string> {
  const standIns = installed('test/stand-ins');
  const [rccl, roctx, program] = ['librccl.so', 'libroctx.so', 'rccl_cost'].map((name) => join(folder, name));
  const flags = ['-O2', '-pthread', `-I${standIns}/rccl`, `-I${standIns}/roctx`];
  await execa('g++', [...flags, '-std=c++17', '-shared', '-fPIC', `${standIns}/rccl/rccl.cc`, '-o', rccl]);
  await execa('gcc', [...flags, '-shared', '-fPIC', `${standIns}/roctx/roctx.c`, '-o', roctx]);
  await execa('g++', [...flags, installed('bench/programs/rccl_cost.cc'), rccl, roctx, '-o', program]);
  return program;
}
