// pprof/: the sampled stacks of the whole job and of each rank, for pprof and speedscope.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SampleFlag } from '../../../tables/records.ts';
import { groupBy } from '../../base/lists.ts';
import { entry } from '../../base/numbers.ts';
import type { TracedProcess } from '../../model/job.ts';
import { JobStacks } from '../../model/job-stacks.ts';
import type { Merge } from '../../model/merge.ts';
import { type ProfileSample, pprofOf } from '../pprof.ts';
import { tell } from '../terminal/text.ts';

type Sum = Omit<ProfileSample, 'locations'> & { stack: number };

const unseen = [{ id: '', name: '(no stack)', file: null, line: null }];

export default async function writePprof(merge: Merge, parent: string): Promise<void> {
  const processes = merge.job.processes.filter(({ info }) => info.sampling);
  if (processes.length === 0) tell('these traces have no sampled stacks, so pprof/job.pb.gz is empty');
  const folder = join(parent, 'pprof');
  mkdirSync(folder, { recursive: true });
  const stacks = new JobStacks();
  const write = (name: string, sums: Iterable<Sum>): void => {
    const periodNs = processes[0]?.info.sampling?.period_ns ?? 0;
    const profile = pprofOf(samplesOf(merge, stacks, sums), periodNs, merge.summary.job.wall_ns);
    writeFileSync(join(folder, `${name}.pb.gz`), profile);
  };
  // Each trace is read twice, so that symbols are looked up at once and only one rank's sums are held.
  const ofJob = sumsOf(merge, stacks, processes, () => 'other');
  await merge.symbols.resolve(stacks.instructions());
  write('job', ofJob);
  for (const [rank, own] of groupBy(processes, (process) => process.rank))
    write(`rank-${rank}`, sumsOf(merge, stacks, own, String));
}

function sumsOf(
  merge: Merge,
  stacks: JobStacks,
  processes: TracedProcess[],
  nameOf: (thread: number) => string,
): Iterable<Sum> {
  const sums = new Map<string, Sum>();
  for (const process of processes) {
    const idOf = stacks.adopt(merge.stacks(process));
    const known = new Map<string, Sum>();
    for (const { stackSample: sample } of merge.events(process)) {
      for (let row = 0; row < sample.length; row++) {
        const sum = entry(known, `${sample.thread[row]} ${sample.stack[row]} ${sample.offset[row]}`, () => {
          const thread = process.main && sample.thread[row] === process.info.pid ? 'main' : nameOf(sample.thread[row]);
          const stack = idOf(sample.stack[row], sample.offset[row]);
          return entry(sums, `${thread} ${stack}`, () => ({ thread, stack, runningNs: 0, blockedNs: 0 }));
        });
        sum[sample.flags[row] & SampleFlag.blocked ? 'blockedNs' : 'runningNs'] += sample.duration[row];
      }
    }
  }
  return sums.values();
}

/** The sleep of helper threads is left out: it would outweigh all the rest. */
function* samplesOf({ symbols }: Merge, stacks: JobStacks, sums: Iterable<Sum>): Generator<ProfileSample> {
  for (const sum of sums) {
    const locations = stacks.instructionsOf(sum.stack).map((instruction) => symbols.framesAt(instruction));
    const isHelper = sum.thread !== 'main' && !locations.some((frames) => frames.some(({ own }) => own));
    const blockedNs = isHelper ? 0 : sum.blockedNs;
    if (sum.runningNs + blockedNs > 0)
      yield { ...sum, blockedNs, locations: locations.length > 0 ? locations : [unseen] };
  }
}
