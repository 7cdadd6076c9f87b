// A pass over the ranks that have kernels, on the aligned clock: what their streams and hosts need of each other,
// and why their GPUs are idle.
import type { Batch } from '../../model/batch.ts';
import type { GpuUse } from '../../model/gpu-use.ts';
import type { NodeClock, TracedProcess } from '../../model/job.ts';
import type { Thinning } from '../../model/thinning.ts';
import { tracesKernels } from '../../profile/profile.ts';
import { readEvents } from '../../read/events.ts';
import { type Linked, StreamLinker } from '../../replay/streams.ts';
import type { Spill } from '../../store/spill.ts';
import { momentFile } from '../moment-file.ts';
import { knownUntilNs, ranksOfTask, type TaskPlan } from '../plan.ts';

export type Linking = Pick<Linked, 'startNs' | 'span' | 'keptGapNs'>;

/** Its memory passes from one task to the next. */
let linker: StreamLinker | undefined;

/** `linkings` goes by rank. `file` tells one run's files from another's. */
export function linkStreams(
  plan: TaskPlan,
  {
    clocks,
    linkings,
    file,
    thinning,
  }: { clocks: NodeClock[]; linkings: Map<number, Linking>; file: string; thinning?: Thinning },
  task: number,
  stem: string,
): { moments: Spill; use: Map<number, GpuUse> } {
  const { moments, close } = momentFile(plan, `${stem}-${file}`, plan.waitTasks + task);
  const use = new Map<number, GpuUse>();
  linker ??= new StreamLinker();
  for (const processes of ranksOfTask(plan, task)) {
    if (!tracesKernels(processes)) continue;
    const [{ rank }] = processes;
    const linked = {
      hostTrack: rank * plan.tracksPerRank,
      untilNs: knownUntilNs(plan),
      thinning,
      isAlone: plan.job.size === 1,
      settings: plan.settings,
    };
    const own = linker.link(
      moments,
      { ...linked, ...(linkings.get(rank) as Linking) },
      gpuBatches(plan, clocks, processes),
    );
    if (own) use.set(rank, own);
  }
  return { moments: close(), use };
}

/** Of all of a rank's processes, in step. */
export function gpuBatches({ settings }: TaskPlan, clocks: NodeClock[], processes: TracedProcess[]): Iterable<Batch> {
  const need = { tables: ['call', 'message', 'collective', 'kernel', 'memory'], readOnly: true } as const;
  return inStep(processes.map((one) => readEvents(one, { settings, clock: clocks[one.node], need })));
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
