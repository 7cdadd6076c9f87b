// A pass over the ranks that have kernels, on the aligned clock: what their streams and hosts need of each other.
import type { NodeClock } from '../../model/job.ts';
import { tracesKernels } from '../../profile/profile.ts';
import { readEvents } from '../../read/events.ts';
import { StreamLinker } from '../../replay/streams.ts';
import type { Spill } from '../../store/spill.ts';
import { momentFile } from '../moment-file.ts';
import { ranksOfTask, type TaskPlan } from '../plan.ts';

/** `startsNs` goes by track. */
export function linkStreams(
  plan: TaskPlan,
  { clocks, startsNs }: { clocks: NodeClock[]; startsNs: Float64Array },
  task: number,
  stem: string,
): Spill {
  const { moments, close } = momentFile(plan, stem, plan.waitTasks + task);
  for (const processes of ranksOfTask(plan, task)) {
    if (!tracesKernels(processes)) continue;
    const host = processes[0].rank * plan.tracksPerRank;
    const linker = new StreamLinker(moments, host, startsNs[host], plan.detailEndNs);
    const need = { tables: ['call', 'message', 'collective', 'kernel', 'memory'], readOnly: true } as const;
    // A rank's traces are read in step with each other.
    const readers = processes.map((process) => ({
      batches: readEvents(process, { settings: plan.settings, clock: clocks[process.node], need }),
      reachedNs: Number.NEGATIVE_INFINITY,
    }));
    while (readers.length > 0) {
      const [reader] = readers.sort((a, b) => a.reachedNs - b.reachedNs || 0);
      const { done, value } = reader.batches.next();
      if (done) readers.shift();
      else {
        linker.add(value);
        reader.reachedNs = value.kernel.end.at(-1) ?? value.call.end.at(-1) ?? reader.reachedNs;
      }
    }
    linker.finish();
  }
  return close();
}
