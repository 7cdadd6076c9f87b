// The last pass, over ranks again: what lies on the critical path, from the frames that it runs through; and each rank's
// delays, joined into episodes.

import { entry } from '../../base/numbers.ts';
import { EpisodeFinder, type Episodes } from '../../causes/episodes.ts';
import { addPathActivities, type HostOnPath, type PathActivities } from '../../causes/path-activities.ts';
import { Stretches } from '../../causes/stretches.ts';
import type { Batch } from '../../model/batch.ts';
import type { NodeClock } from '../../model/job.ts';
import { SampleSums } from '../../profile/samples.ts';
import { readEvents, readState } from '../../read/events.ts';
import type { StoredPart } from '../../store/scratch.ts';
import type { Spill } from '../../store/spill.ts';
import { readPath, type StoredPath, spanOfPartition } from '../path-file.ts';
import { ranksOfTask, type TaskPlan } from '../plan.ts';
import { SampleFile } from '../sample-file.ts';
import { bucketReader } from './keep-history.ts';

export interface PathSamples extends HostOnPath {
  stored: StoredPart;
}

export interface FollowedPath {
  activities: PathActivities;
  /** Of each rank that has any. */
  samples: PathSamples[];
  /** By rank. */
  criticalNs: Map<number, number>;
  /** Of the ranks from `firstRank` on. Only one task of those that share these ranks has it. */
  late?: { firstRank: number; episodes: Episodes };
}

/** `delays` go by slice, from the last to the first. */
export function followPath(
  plan: TaskPlan,
  { path, delays, clocks }: { path: StoredPath; delays: Spill[]; clocks: NodeClock[] },
  partition: number,
  stem: string,
): FollowedPath {
  const { task, fromNs, untilNs } = spanOfPartition(plan, partition);
  const byRank = new Map<number, Stretches[]>();
  readPath(path, partition, (rank, startNs, endNs, onGpu) =>
    entry(byRank, rank, newStretches)[Number(onGpu)].add(Math.max(fromNs, startNs), Math.min(untilNs, endNs)),
  );
  const activities: PathActivities = new Map();
  const samples = byRank.size > 0 ? follow(plan, clocks, task, byRank, activities, `${stem}.samples`) : [];
  return {
    activities,
    samples,
    criticalNs: new Map([...byRank].map(([rank, [onHost, onGpu]]) => [rank, onHost.totalNs + onGpu.totalNs])),
    late: partition % plan.pathParts === 0 ? findEpisodes(plan, task, delays) : undefined,
  };
}

function findEpisodes({ taskOfRank }: TaskPlan, task: number, delays: Spill[]): FollowedPath['late'] {
  const firstRank = taskOfRank.indexOf(task);
  const finder = new EpisodeFinder(firstRank, taskOfRank.lastIndexOf(task) + 1 - firstRank);
  for (const ofSlice of delays) finder.add(bucketReader.read(ofSlice, task));
  return { firstRank, episodes: finder.finish() };
}

const newStretches = (): Stretches[] => [new Stretches(), new Stretches()];

function follow(
  plan: TaskPlan,
  clocks: NodeClock[],
  task: number,
  byRank: Map<number, Stretches[]>,
  activities: PathActivities,
  samplesPath: string,
): PathSamples[] {
  const sampleFile = new SampleFile(samplesPath);
  const samples: PathSamples[] = [];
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
          need: { tables: ['call', 'kernel', 'stackSample'], readOnly: true },
        });
        const state = readState(process, clocks[process.node]);
        if (state) yield { ...state, stackSample: { ...state.stackSample, length: 0 } };
      }
    }
    const sums = new SampleSums(processes[0].info.pid);
    const host = addPathActivities(activities, read, stretches[0], stretches[1], sums, plan.settings);
    const stored = sampleFile.add(new Map([[processes[0], sums]]));
    if (stored) samples.push({ ...host, stored });
  }
  sampleFile.close();
  return samples;
}
