// The last pass, over the frames that the critical path runs through: what lies on it.

import { entry } from '../../base/numbers.ts';
import { addPathActivities, type PathActivities } from '../../causes/path-activities.ts';
import { Stretches } from '../../causes/stretches.ts';
import type { Batch } from '../../model/batch.ts';
import type { NodeClock } from '../../model/job.ts';
import { readEvents, readState } from '../../read/events.ts';
import { blocksOf, readBlocks, type Spill } from '../../store/spill.ts';
import { type Plan, ranksOfTask } from '../plan.ts';
import { Segment, segmentDoubles } from './sweep.ts';

/** A longer path is followed piece by piece. */
const mostSegmentsHeld = 1 << 18;

export function followPath(
  plan: Plan,
  { path, clocks }: { path: Spill; clocks: NodeClock[] },
  pathTask: number,
): PathActivities {
  const { pathSlices, job } = plan;
  const [task, slice] = [Math.floor(pathTask / pathSlices), pathTask % pathSlices];
  const fromNs = slice === 0 ? Number.NEGATIVE_INFINITY : Math.round((slice * job.endNs) / pathSlices);
  const toNs = slice === pathSlices - 1 ? Number.POSITIVE_INFINITY : Math.round(((slice + 1) * job.endNs) / pathSlices);
  const activities: PathActivities = new Map();
  const byRank = new Map<number, Stretches[]>();
  let held = 0;
  for (const [{ doubles }, bytes] of readBlocks(blocksOf(path, task), 'backwards')) {
    for (let at = bytes / 8 - segmentDoubles; at >= 0; at -= segmentDoubles) {
      const startNs = Math.max(fromNs, doubles[at + Segment.start]);
      const endNs = Math.min(toNs, doubles[at + Segment.end]);
      if (endNs <= startNs) continue;
      entry(byRank, doubles[at + Segment.rank] | 0, newStretches)[doubles[at + Segment.onGpu] | 0].add(startNs, endNs);
      held++;
    }
    if (held < mostSegmentsHeld) continue;
    follow(plan, clocks, task, byRank, activities);
    byRank.clear();
    held = 0;
  }
  follow(plan, clocks, task, byRank, activities);
  return activities;
}

const newStretches = (): Stretches[] => [new Stretches(), new Stretches()];

function follow(
  plan: Plan,
  clocks: NodeClock[],
  task: number,
  byRank: Map<number, Stretches[]>,
  activities: PathActivities,
): void {
  for (const processes of ranksOfTask(plan, task)) {
    const stretches = byRank.get(processes[0].rank);
    if (!stretches) continue;
    function* read(within: Stretches[]): Generator<Batch> {
      for (const process of processes) {
        // The time before a frame's first call belongs to that call.
        let fromNs = Number.NEGATIVE_INFINITY;
        const wanted = (firstNs: number, lastNs: number): boolean => {
          const startNs = Math.min(fromNs, firstNs);
          fromNs = lastNs;
          return within.some((one) => one.overlap(startNs, lastNs) > 0);
        };
        yield* readEvents(process, {
          settings: plan.settings,
          clock: clocks[process.node],
          wanted,
          need: { tables: ['call', 'kernel'], readOnly: true },
        });
        const state = readState(process, clocks[process.node]);
        if (state) yield state;
      }
    }
    addPathActivities(activities, read, stretches[0], stretches[1]);
  }
}
