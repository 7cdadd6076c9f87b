// What samples and call paths add, beside a run with `--stack-rate 0` and beside 5f385ca, which had neither.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { median } from '../../aggregator/base/numbers.ts';
import { added, type Bench, bytesIn, type Row } from '../bench.ts';
import { callCost, caller, compileCallCost, cpu, meltInput, runIn, startIn, wrapper } from '../mpi.ts';

const ours = wrapper('openmpi', 'ours');
const unsampled = ['env', 'ROCPROF_HPC_STACK_RATE=0', ...ours];

export default async function measure(bench: Bench): Promise<Row[]> {
  return [...(await samples(bench)), ...(bench.base ? await callPaths(bench, bench.base) : [])];
}

async function samples(bench: Bench): Promise<Row[]> {
  const gaps = join(bench.folder(), 'gaps');
  await execa('mpicc.mpich', ['-O2', installed('bench/programs/gaps.c'), '-o', gaps]);
  const lost = (front: string[]) => async () => Number((await runIn(bench.folder(), [...front, gaps, '1'])).stdout);
  // The machine's own interruptions vary by more than the default rate's take.
  const tenfold = ['env', 'ROCPROF_HPC_STACK_RATE=970', ...ours];
  const loop = await bench.interleave({ on: lost(tenfold), off: lost(unsampled) }, 3 * bench.rounds);
  const melt = await bench.interleave({ on: () => lammps(bench, ours), off: () => lammps(bench, unsampled) });
  const interrupts = added(loop.on, loop.off, (percent) => percent / 10);
  const threads = added(melt.on, melt.off, ({ percent }) => percent);
  return [
    {
      what: 'LAMMPS melt, CPU time that sampling adds',
      unit: '%',
      ours: threads.map((percent) => percent + median(interrupts)),
      baselines: { 'on our threads': threads, "in the kernel's interrupts of a loop": interrupts },
      target: { atMost: 0.5 },
    },
    {
      what: 'LAMMPS melt, trace that sampling adds in a second',
      unit: 'B',
      ours: added(melt.on, melt.off, ({ bytes }) => bytes).map((bytes, round) => bytes / melt.on[round].seconds),
      target: { atMost: 1000 },
    },
  ];
}

/** One rank on one core. `percent` is our threads' CPU time over the app's, by the last look at them. */
async function lammps(bench: Bench, front: string[]): Promise<{ percent: number; bytes: number; seconds: number }> {
  const folder = bench.folder();
  writeFileSync(join(folder, 'in.melt'), meltInput());
  const run = startIn(folder, ['taskset', '-c', '0', ...front, 'lmp', '-in', 'in.melt']);
  let percent = Number.NaN;
  while (!(await Promise.race([run, setTimeout(200)]))) percent = ownPercent(`/proc/${run.pid}/task`) ?? percent;
  return { percent, bytes: bytesIn(join(folder, 'traces')), seconds: (await run).durationMs / 1000 };
}

function ownPercent(tasks: string): number | undefined {
  const ns = { ours: 0, app: 0 };
  try {
    for (const thread of readdirSync(tasks)) {
      const [name, times] = ['comm', 'schedstat'].map((file) => readFileSync(join(tasks, thread, file), 'utf8'));
      ns[name === 'rocprof-hpc\n' ? 'ours' : 'app'] += Number.parseInt(times, 10);
    }
  } catch {
    return undefined;
  }
  return ns.ours ? (100 * ns.ours) / ns.app : undefined;
}

async function callPaths(bench: Bench, base: string): Promise<Row[]> {
  const program = await compileCallCost(bench, 'mpich');
  const rows: Row[] = [];
  for (const name of ['allreduce', 'deep-allreduce', 'exchange', 'iprobe']) {
    const run = (front: string[]) => () => callCost(bench, [...front, program, name, '1500000', '1', 'spare']);
    const { now, before } = await bench.interleave(
      { now: run(ours), before: run([join(base, 'bin/rocprof-hpc')]) },
      3 * bench.rounds,
    );
    rows.push({
      what: `${name}, added to the calling thread since 5f385ca`,
      unit: 'ns',
      ours: added(now, before, caller),
      baselines: { 'to all threads': added(now, before, cpu) },
      target: { atMost: 5 },
    });
  }
  return rows;
}
