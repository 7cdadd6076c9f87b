// Where each thread of a process was when it was last heard of.
import { moduleRoles } from '../../tables/libraries.ts';
import { SampleFlag } from '../../tables/records.ts';
import { instructionsOf } from '../model/frames.ts';
import type { TracedProcess } from '../model/job.ts';
import type { Merge } from '../model/merge.ts';
import type { RawStack } from '../model/outline.ts';
import { isRange } from './activities.ts';

export interface ThreadStack extends RawStack {
  thread: number;
  /** The outer callers are missing. */
  cut: boolean;
  /** How long it had been there. */
  forNs: number;
  /** The recorded call that it was in. */
  call: string | undefined;
}

/** A thread that ran unseen, as where the kernel gives no samples, has no instructions unless it was in a call. */
export function latestStacks(merge: Pick<Merge, 'state' | 'stacks'>, process: TracedProcess): ThreadStack[] {
  const state = process.info.sampling && merge.state(process);
  if (!state) return [];
  const { stackSample: sample, call, texts, recordedSites } = state;
  const outermostCalls = new Map<number, number>();
  for (let row = 0; row < call.length; row++) {
    const other = outermostCalls.get(call.thread[row]);
    if (!isRange(call.api[row]) && (other === undefined || call.start[row] < call.start[other]))
      outermostCalls.set(call.thread[row], row);
  }
  const sites = [...outermostCalls.values()].flatMap((row) => recordedSites?.get(call.site[row]) ?? []);
  const stacks = merge.stacks(process, { nodes: sample.stack.subarray(0, sample.length), sites });
  return Array.from({ length: sample.length }, (_, row): ThreadStack => {
    const [thread, flags] = [sample.thread[row], sample.flags[row]];
    const sampled = {
      thread,
      instructions: instructionsOf(stacks, sample.stack[row], sample.offset[row]),
      blocked: (flags & SampleFlag.blocked) !== 0,
      cut: (flags & SampleFlag.cut) !== 0,
      forNs: sample.end[row] - sample.start[row],
      call: undefined,
    };
    const open = outermostCalls.get(thread);
    if (open === undefined && process.info.ending && flags & SampleFlag.inCall) {
      // It was seen in our handler of the signal that ended it.
      const handler = sampled.instructions.findLastIndex(({ module }) => moduleRoles.recorder.test(module));
      return { ...sampled, instructions: sampled.instructions.slice(handler + 1), blocked: false };
    }
    if (open === undefined) return sampled;
    const inCall = { ...sampled, call: texts[call.name[open]], forNs: call.end[open] - call.start[open] };
    if (flags & SampleFlag.inCall && !sampled.cut) return inCall;
    // The sample is older than the call, or does not reach out of the library.
    const path = stacks.callPaths.get(recordedSites?.get(call.site[open]) ?? '');
    if (path) return { ...inCall, instructions: instructionsOf(stacks, path), blocked: false, cut: false };
    return flags & SampleFlag.inCall || sampled.instructions.length === 0 ? inCall : sampled;
  });
}
