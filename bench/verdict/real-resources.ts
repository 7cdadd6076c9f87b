// The cases of examples/faults/resources.c on real MPI. One that lacks cores is run again mended, which is also a healthy job.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { sum } from '../../aggregator/base/numbers.ts';
import { withMerge } from '../../aggregator/commands/merge.ts';
import type { Summary } from '../../aggregator/model/summary.ts';
import type { Bench } from '../bench.ts';
import { mpirun, runIn, wrapper } from '../mpi.ts';
import { judge, type Outcome } from './judge.ts';
import type { RealTrial } from './real-mpi.ts';

interface Run {
  summary: Summary;
  stdout: string;
}

/** Those that a finding must name. Where all lack cores, it names none. */
const starvedRanks: Record<string, number[]> = { 'cpu-two-threads': [0], 'cpu-neighbour': [1] };

export async function tryResourceJobs(bench: Bench): Promise<RealTrial[]> {
  const program = join(bench.folder(), 'resources');
  await execa('mpicc.openmpi', ['-g', '-O1', '-pthread', installed('examples/faults/resources.c'), '-o', program]);
  const trials: RealTrial[] = [];
  for (const [name, ranks] of (await execa(program)).stdout.split('\n').map((line) => line.split(' '))) {
    const launch = async (...more: string[]): Promise<Run> => {
      const command = [
        ...mpirun('openmpi', Number(ranks), 'free'),
        ...wrapper('openmpi', 'ours'),
        program,
        name,
        ...more,
      ];
      const { stdout, traces } = await runIn(bench.folder(), command);
      return { stdout, summary: await withMerge([traces], {}, (merge) => merge.summary) };
    };
    const add = (label: string, { summary }: Run, outcome: Outcome): number =>
      trials.push({ ...outcome, name: label, verdict: summary.verdict });
    const run = await launch();
    if (!name.startsWith('cpu')) {
      add(name, run, judgeMemory(run));
      continue;
    }
    const mended = await launch('mended');
    const [elapsedNs, mendedNs] = [lengthOf(run), lengthOf(run) - lengthOf(mended)];
    add(
      name,
      run,
      judge(run.summary, { kinds: ['cpu_starved'], culprits: starvedRanks[name] ?? [], elapsedNs, mendedNs }),
    );
    add(`${name}, mended`, mended, judgeMemory(mended));
  }
  return trials;
}

const lengthOf = ({ stdout }: Run): number =>
  1e9 * Math.max(...Array.from(stdout.matchAll(/took ([\d.]+) s/g), ([, seconds]) => Number(seconds)));

/** In place of a cost's error it has that of the rate, and in place of a saving's, that of the time until the limit. */
function judgeMemory(run: Run): Outcome {
  const { summary, stdout } = run;
  const planted = Array.from(stdout.matchAll(/rank (\d+) grew by (\d+)/g), (found) => found.slice(1).map(Number));
  const finding = summary.findings.find(({ kind }) => kind === 'memory_growth');
  const healthy = judge(summary, { kinds: [], culprits: [], elapsedNs: lengthOf(run), mendedNs: 0 });
  if (planted.length === 0) return { ...healthy, raisesAlarm: summary.findings.length > 0 };
  // Taking more memory takes time too, so a rank that leaks may rightly be named by another finding.
  const named = summary.findings.flatMap(({ ranks }) => ranks);
  const accusesInnocent = named.some((rank) => !planted.some(([one]) => one === rank));
  const isRight = !accusesInnocent && finding?.ranks.length === planted.length;
  const { bytes_per_second: rate, full_at_ns: fullAtNs, limit_bytes: limit } = finding?.evidence ?? {};
  const roomBytes = Math.min(Number(limit), availableBytes());
  return {
    ...{ ...healthy, raisesAlarm: undefined, accusesInnocent, isRight, namesCulprit: isRight },
    ...(finding && {
      costError: Number(rate) / planted[0][1] - 1,
      savingError: (Number(fullAtNs) / 1e9 / roomBytes) * sum(planted.map(([, bytes]) => bytes)) - 1,
    }),
  };
}

const availableBytes = (): number =>
  1024 * Number(/MemAvailable: *(\d+)/.exec(readFileSync('/proc/meminfo', 'utf8'))?.[1]);
