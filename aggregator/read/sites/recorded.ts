// What a job's traces hold of call paths and samples, before anything has a name.
import { FrameKind, SampleFlag } from '../../../tables/records.ts';
import { addTo, entry, largest } from '../../base/numbers.ts';
import { type Instruction, instructionsOf } from '../../model/frames.ts';
import type { TracedProcess } from '../../model/job.ts';
import { withTrace } from '../../store/trace-file.ts';

/** By call site as it was recorded, in their order; innermost first. Of ranks that are alike, one is read. */
export function readCallPaths(processes: TracedProcess[]): Map<string, Instruction[]> {
  const paths = new Map<string, Instruction[]>();
  const read = new Set(['']);
  for (const { trace, callPathsDigest } of processes) {
    if (read.has(callPathsDigest)) continue;
    read.add(callPathsDigest);
    withTrace(trace, (file) => {
      if (file.sitesWithPaths().every((site) => paths.get(site)?.length)) return;
      const stacks = file.stacks();
      for (const [site, node] of stacks.callPaths) if (!paths.get(site)?.length) paths.set(site, stacks.framesOf(node));
    });
  }
  return new Map([...paths].filter(([, path]) => path.length > 0).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export interface SomeSamples {
  stacks: { instructions: Instruction[]; ns: number }[];
  /** For how long they cover a thread of each process, added up. */
  spanNs: number;
  periodNs: number;
  /** Of the time for which threads ran, what the samples saw and what they did not. */
  seenNs: number;
  unseenNs: number;
}

const mostProcesses = 4;
const mostFrames = 256;

/** Spread over the ranks and the run, and as quickly read in a job of any size. */
export function readSomeSamples(processes: TracedProcess[]): SomeSamples {
  const sampled = processes.filter(({ info, callPathsDigest }) => info.sampling && callPathsDigest);
  const some: SomeSamples = { stacks: [], spanNs: 0, periodNs: 0, seenNs: 0, unseenNs: 0 };
  for (const { trace, info } of spreadOver(sampled, mostProcesses)) {
    withTrace(trace, (file) => {
      const frames = file.frames.filter(({ kind }) => kind === FrameKind.events);
      const wanted = new Set(spreadOver(frames, mostFrames));
      const [byStack, byThread] = [new Map<number, Map<number, number>>(), new Map<number, number>()];
      for (const { stackSample } of file.events(0, (frame) => wanted.has(frame), { tables: ['stackSample'] })) {
        const { length, stack, offset, thread, duration, flags } = stackSample;
        for (let row = 0; row < length; row++) {
          const byOffset = entry(byStack, stack[row], () => new Map());
          addTo(byOffset, offset[row], duration[row]);
          addTo(byThread, thread[row], duration[row]);
          if (!(flags[row] & SampleFlag.blocked)) some[stack[row] ? 'seenNs' : 'unseenNs'] += duration[row];
        }
      }
      const stacks = file.stacks();
      for (const [stack, byOffset] of byStack)
        for (const [offset, ns] of byOffset)
          some.stacks.push({ instructions: instructionsOf(stacks, stack, offset), ns });
      some.spanNs += largest([0, ...byThread.values()]);
      some.periodNs = Math.max(some.periodNs, info.sampling?.period_ns ?? 0);
    });
  }
  return some;
}

function spreadOver<Value>(values: Value[], most: number): Value[] {
  const count = Math.min(most, values.length);
  return Array.from({ length: count }, (_, index) => values[Math.floor((index * values.length) / count)]);
}
