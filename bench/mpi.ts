// Runs programs under Debian's MPIs, which EZTrace is built for: bare, with us, or with EZTrace.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa, type ResultPromise } from 'execa';
import { installed } from '../aggregator/base/installation.ts';
import { median } from '../aggregator/base/numbers.ts';
import type { Summary } from '../aggregator/model/summary.ts';
import { added, type Bench, bytesIn, type Row } from './bench.ts';

export type Mpi = 'openmpi' | 'mpich';
export type Tool = 'bare' | 'ours' | 'eztrace';

/** `shared`: a tool's threads run on the app's core. `spare`: they have another. `free`: nothing is pinned. */
export type Cores = 'shared' | 'spare' | 'free';

const environment = {
  OMPI_ALLOW_RUN_AS_ROOT: '1',
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: '1',
  OMPI_MCA_pml: 'ob1',
  OMPI_MCA_btl: 'self,vader',
  OMPI_MCA_rmaps_base_oversubscribe: '1',
  UCX_TLS: 'self,sm',
  OMP_NUM_THREADS: '1',
};

export function wrapper(mpi: Mpi, tool: Tool): string[] {
  return { bare: [], ours: [installed('bin/rocprof-hpc')], eztrace: ['eztrace', '-t', mpi] }[tool];
}

export function mpirun(mpi: Mpi, ranks: number, cores: Cores): string[] {
  return [`mpiexec.${mpi}`, '-n', String(ranks), '-bind-to', cores === 'shared' ? 'hwthread' : 'none'];
}

/** Traces go to a folder of their own under `folder`. */
export function startIn(folder: string, [file, ...args]: string[]): ResultPromise<{ stdin: 'ignore' }> {
  const traces = join(folder, 'traces');
  const env = { ...environment, ROCPROF_OUTPUT_PATH: traces, EZTRACE_TRACE_DIR: traces };
  return execa(file, args, { cwd: folder, env, stdin: 'ignore', timeout: 600_000 });
}

export async function runIn(folder: string, command: string[]): Promise<{ stdout: string; traces: string }> {
  return { stdout: (await startIn(folder, command)).stdout, traces: join(folder, 'traces') };
}

export function meltInput(): string {
  return readFileSync('/usr/share/lammps/examples/melt/in.melt', 'utf8').replace(/^run\s.*/m, 'run 4000');
}

export async function compileCallCost(bench: Bench, mpi: Mpi): Promise<string> {
  const path = join(bench.folder(), 'call_cost');
  await execa(`mpicc.${mpi}`, ['-O2', '-pthread', installed('bench/programs/call_cost.c'), '-o', path]);
  return path;
}

/** What bench/programs/call_cost.c prints, and the size of the trace. */
export interface CallCost {
  wallNs: number;
  cpuNs: number;
  /** The part of it in the threads that make the calls. */
  callerNs: number;
  peakBytes: number;
  started: number;
  ended: number;
  traceBytes: number;
}

export const wall = ({ wallNs }: CallCost): number => wallNs;
export const cpu = ({ cpuNs }: CallCost): number => cpuNs;
export const caller = ({ callerNs }: CallCost): number => callerNs;

type Runs = Record<'bare1' | 'ours1' | 'bare4' | 'ours4', CallCost[]>;

/** By CPU time, which does not depend on how many cores the threads find. */
export function fourThreadRows(what: string, { bare1, ours1, bare4, ours4 }: Runs): Row[] {
  return Object.entries({ 'the calling threads': caller, 'all threads': cpu }).map(([where, measure]) => {
    const alone = added(ours1, bare1, measure);
    return {
      what: `${what} from 4 threads, CPU time added in ${where}`,
      unit: 'ns',
      ours: added(ours4, bare4, measure),
      baselines: { '1 thread': alone },
      target: { atMost: median(alone) },
    };
  });
}

export async function summaryOf(traces: string): Promise<Summary> {
  return JSON.parse((await execa(installed('bin/rocprof-hpc'), ['report', traces, '--json'])).stdout);
}

export async function callCost(bench: Bench, command: string[]): Promise<CallCost> {
  const folder = bench.folder();
  const { stdout } = await runIn(folder, command);
  const traceBytes = bytesIn(folder);
  rmSync(folder, { recursive: true });
  return { ...JSON.parse(/^\{.*\}$/m.exec(stdout)?.[0] ?? stdout), traceBytes };
}
