// The last pass, over the frames that the critical path runs through: what lies on it.

import { addPathActivities, type PathActivities } from '../../analyse/path-activities.ts';
import { Stretches } from '../../analyse/stretches.ts';
import type { Batch } from '../../model/batch.ts';
import type { NodeClock } from '../../model/job.ts';
import { entry } from '../../model/numbers.ts';
import { readEvents, readState } from '../../read/events.ts';
import { type Plan, ranksOfTask } from '../plan.ts';
import { blocksOf, readBlocks, type Spill } from '../spill.ts';
import { Segment, segmentDoubles } from './sweep.ts';

export function followPath(
  plan: Plan,
  { path, clocks }: { path: Spill; clocks: NodeClock[] },
  task: number,
): PathActivities {
  const byRank = new Map<number, Stretches[]>();
  for (const [{ doubles }, bytes] of readBlocks(path, blocksOf(path, task), 'backwards')) {
    for (let at = bytes / 8 - segmentDoubles; at >= 0; at -= segmentDoubles) {
      const hostAndGpu = entry(byRank, doubles[at + Segment.rank], () => [new Stretches(), new Stretches()]);
      hostAndGpu[doubles[at + Segment.onGpu]].add(doubles[at + Segment.start], doubles[at + Segment.end]);
    }
  }

  const activities: PathActivities = new Map();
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
        yield* readEvents(process, { settings: plan.settings, clock: clocks[process.node], wanted });
        const state = readState(process, clocks[process.node]);
        if (state) yield state;
      }
    }
    addPathActivities(activities, read, stretches[0], stretches[1]);
  }
  return activities;
}
