// A pass over the ranks that have kernels, on the aligned clock: what their streams and hosts need of each other.
import type { Batch } from '../../model/batch.ts';
import type { NodeClock } from '../../model/job.ts';
import { tracesKernels } from '../../profile/profile.ts';
import { readEvents } from '../../read/events.ts';
import { StreamLinker } from '../../replay/streams.ts';
import type { Spill } from '../../store/spill.ts';
import { momentFile } from '../moment-file.ts';
import { ranksOfTask, type TaskPlan } from '../plan.ts';

/** Its memory passes from one task to the next. */
let linker: StreamLinker | undefined;

/** `startsNs` goes by track. */
export function linkStreams(
  plan: TaskPlan,
  { clocks, startsNs }: { clocks: NodeClock[]; startsNs: Float64Array },
  task: number,
  stem: string,
): Spill {
  const { moments, close } = momentFile(plan, stem, plan.waitTasks + task);
  linker ??= new StreamLinker();
  const need = { tables: ['call', 'message', 'collective', 'kernel', 'memory'], readOnly: true } as const;
  for (const processes of ranksOfTask(plan, task)) {
    if (!tracesKernels(processes)) continue;
    const host = processes[0].rank * plan.tracksPerRank;
    const traces = processes.map((one) => readEvents(one, { settings: plan.settings, clock: clocks[one.node], need }));
    const rank = { hostTrack: host, startNs: startsNs[host], untilNs: plan.detailEndNs, isAlone: plan.job.size === 1 };
    linker.link(moments, rank, inStep(traces));
  }
  return close();
}

function* inStep(traces: Iterator<Batch>[]): Generator<Batch> {
  const readers = traces.map((batches) => ({ batches, reachedNs: Number.NEGATIVE_INFINITY }));
  while (readers.length > 0) {
    const [reader] = readers.sort((a, b) => a.reachedNs - b.reachedNs || 0);
    const { done, value } = reader.batches.next();
    if (done) readers.shift();
    else {
      yield value;
      reader.reachedNs = value.kernel.end.at(-1) ?? value.call.end.at(-1) ?? reader.reachedNs;
    }
  }
}
