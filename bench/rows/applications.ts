// The slowdown of Debian's LAMMPS and HPCC on two pinned ranks, and the size of their traces.
//
// Two bare runs on a shared machine differ by more than the 1% that is in question, so each figure stands beside that
// difference. Our share of the CPU's samples does not depend on the machine's speed, and resolves a tenth of a percent.
// It cannot see what the app loses to colder caches.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { type Bench, bytesIn, type Row } from '../bench.ts';
import { meltInput, mpirun, runIn, summaryOf, type Tool, wrapper } from '../mpi.ts';

interface Application {
  name: string;
  command: string[];
  input: [name: string, text: string];
  /** What the app times itself, and the lines of its output file that give the seconds. */
  timer: { part: string; file: string; lines: RegExp };
  bytesTarget?: number;
}

export default async function measure(bench: Bench): Promise<Row[]> {
  const hpcc = readFileSync('/usr/share/doc/hpcc/examples/_hpccinf.txt', 'utf8')
    .replace(/^\d+(\s+Ns)/m, '2000$1')
    .replace(/^\d+(\s+Ps)/m, '1$1');
  const applications: Application[] = [
    {
      name: 'LAMMPS melt',
      command: ['lmp', '-in', 'in.melt'],
      input: ['in.melt', meltInput()],
      timer: { part: 'its loop', file: 'log.lammps', lines: /^Loop time of (\S+)/gm },
      bytesTarget: 6,
    },
    {
      name: 'HPCC',
      command: ['hpcc'],
      input: ['hpccinf.txt', hpcc],
      timer: {
        part: 'RandomAccess, which polls',
        file: 'hpccoutf.txt',
        lines: /^MPIRandomAccess(?:_LCG)?_time=(\S+)/gm,
      },
    },
  ];
  const rows: Row[] = [];
  for (const application of applications) {
    rows.push(...(await slowdowns(bench, application)), await cpuShare(bench, application));
  }
  return rows;
}

async function run(bench: Bench, { command, input, timer }: Application, tool: Tool, before: string[] = []) {
  const folder = bench.folder();
  writeFileSync(join(folder, input[0]), input[1]);
  const launcher = [...before, ...mpirun('openmpi', 2, 'shared'), ...wrapper('openmpi', tool)];
  const startMs = performance.now();
  const { traces } = await runIn(folder, [...launcher, ...command]);
  const wallMs = performance.now() - startMs;
  const timings = [...readFileSync(join(folder, timer.file), 'utf8').matchAll(timer.lines)];
  const sample = {
    wallMs,
    ownSeconds: timings.reduce((sum, [, seconds]) => sum + Number(seconds), 0),
    bytes: tool === 'bare' ? 0 : bytesIn(traces),
    summary: tool === 'ours' ? await summaryOf(traces) : undefined,
  };
  rmSync(folder, { recursive: true });
  return sample;
}

async function slowdowns(bench: Bench, application: Application): Promise<Row[]> {
  const { name, timer, bytesTarget } = application;
  const { bare, ours, again, eztrace } = await bench.interleave({
    bare: () => run(bench, application, 'bare'),
    ours: () => run(bench, application, 'ours'),
    again: () => run(bench, application, 'bare'),
    eztrace: () => run(bench, application, 'eztrace'),
  });
  const slowdown = (what: string, key: 'wallMs' | 'ownSeconds'): Row => {
    const of = (samples: typeof bare) => samples.map((sample, round) => 100 * (sample[key] / bare[round][key] - 1));
    const baselines = { 'a second bare run': of(again), EZTrace: of(eztrace) };
    return { what: `${name}, slowdown of ${what}`, unit: '%', ours: of(ours), baselines };
  };
  const calls = ours.map(({ summary }) => summary?.calls.reduce((sum, { count }) => sum + count, 0) ?? 0);
  const perCall = (samples: typeof bare): number[] => samples.map(({ bytes }, round) => bytes / calls[round]);
  return [
    { ...slowdown('the whole launch', 'wallMs'), target: { atMost: 1 } },
    slowdown(timer.part, 'ownSeconds'),
    {
      what: `${name}, trace for each MPI call`,
      unit: 'B',
      ours: perCall(ours),
      baselines: { EZTrace: perCall(eztrace) },
      target: bytesTarget ? { atMost: bytesTarget } : undefined,
    },
  ];
}

/** The samples in our library or on our threads, over those of the app. It needs Linux's `perf`. */
async function cpuShare(bench: Bench, application: Application): Promise<Row> {
  const data = join(bench.folder(), 'perf.data');
  const [shares, estimates]: number[][] = [[], []];
  for (let round = 0; round < Math.min(bench.rounds, 3); round++) {
    const perf = ['perf', 'record', '--quiet', '--event=cpu-clock', '--freq=2000', `--output=${data}`];
    const { summary } = await run(bench, application, 'ours', perf);
    const { stdout } = await execa('perf', ['script', `--input=${data}`, '--fields=comm,ip,dso'], { lines: true });
    const inRanks = stdout.filter((line) =>
      [application.command[0], 'rocprof-hpc'].includes(line.trim().split(' ')[0]),
    );
    const ours = inRanks.filter((line) => /^\s*rocprof-hpc |\/librocprof-hpc\.so\)$/.test(line)).length;
    shares.push((100 * ours) / (inRanks.length - ours));
    estimates.push((100 * (summary?.job.overhead_ns ?? 0)) / (summary?.job.wall_ns ?? 0));
  }
  return {
    what: `${application.name}, our CPU time beside the app's`,
    unit: '%',
    ours: shares,
    baselines: { "the report's estimate": estimates },
    target: { atMost: 1 },
  };
}
