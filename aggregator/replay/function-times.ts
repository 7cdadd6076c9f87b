// When the ranks' main threads were in a function, outside recorded calls, as their stack samples tell.
import { SampleFlag } from '../../tables/records.ts';
import { MomentKind, WorkKey } from '../../tables/replay.ts';
import { JobStacks } from '../model/job-stacks.ts';
import type { Merge } from '../model/merge.ts';
import { type MomentWriter, noSlot } from './moments.ts';

export type SampleSource = Pick<Merge, 'job' | 'events' | 'stacks' | 'symbols'>;

/** A row of many periods is spread over at most so many moments. */
const mostPoints = 64;

/** Each of `names` gets the `WorkKey.named` of its place in that list. */
export async function addFunctionTimes(
  moments: MomentWriter,
  { job, events, stacks, symbols }: SampleSource,
  names: string[],
  tracksPerRank: number,
): Promise<void> {
  const processes = job.processes.filter(({ main, info }) => main && info.sampling);
  const all = new JobStacks();
  function* samples() {
    for (const process of processes) {
      const idOf = all.adopt(stacks(process));
      for (const { stackSample: rows } of events(process)) {
        for (let row = 0; row < rows.length; row++) {
          if (rows.thread[row] !== process.info.pid || rows.flags[row] & SampleFlag.inCall) continue;
          yield { process, rows, row, stack: idOf(rows.stack[row], rows.offset[row]) };
        }
      }
    }
  }
  const sampled = new Set<number>();
  for (const { stack } of samples()) sampled.add(stack);
  await symbols.resolve(all.instructions());
  const keysOf = (stack: number): number[] => {
    const frames = all.instructionsOf(stack).flatMap((instruction) => symbols.framesAt(instruction));
    return names.flatMap((name, at) => (frames.some((frame) => frame.name === name) ? (at + 1) * WorkKey.named : []));
  };
  const keys = new Map([...sampled].map((stack) => [stack, keysOf(stack)]));

  for (const { process, rows, row, stack } of samples()) {
    const periods = Math.round(rows.duration[row] / (process.info.sampling?.period_ns ?? 1));
    const points = Math.max(1, Math.min(mostPoints, periods));
    const [track, eachNs] = [process.rank * tracksPerRank, Math.round(rows.duration[row] / points)];
    for (const key of keys.get(stack) ?? []) {
      for (let point = 0.5; point < points; point++) {
        const ns = Math.round(rows.start[row] + ((rows.end[row] - rows.start[row]) * point) / points);
        moments.add(MomentKind.named, ns, track, noSlot, eachNs, 0, key);
      }
    }
  }
}
