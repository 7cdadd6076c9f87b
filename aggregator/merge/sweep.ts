// From the waits that matching found to root causes and the critical path, by passes over slices of time.
import { join } from 'node:path';
import { addTo } from '../base/numbers.ts';
import { PathWalk } from '../causes/critical-path.ts';
import { type Episodes, emptyEpisodes } from '../causes/episodes.ts';
import type { PathActivities } from '../causes/path-activities.ts';
import { addWaitTotals, emptyWaitTotals, type RootCauses, type SweepShape } from '../causes/root-causes.ts';
import { Seams } from '../causes/seams.ts';
import type { NodeClock } from '../model/job.ts';
import type { Thinning } from '../model/thinning.ts';
import { judgedCells, leftEarlyNs, type WorkTable } from '../model/work-table.ts';
import type { RankFigures } from '../profile/profile.ts';
import { discard } from '../store/scratch.ts';
import { addSpill, emptySpill, type Spill } from '../store/spill.ts';
import { estimateWaits } from './estimated-waits.ts';
import type { PathSamples } from './passes/follow-path.ts';
import type { History } from './passes/keep-history.ts';
import type { SettledSlice } from './passes/settle-waits.ts';
import { pathPartitions, pathWriter, type StoredPath } from './path-file.ts';
import type { Plan } from './plan.ts';
import { cutSlices, type Slice, SweptReader, type SweptWaits } from './slices.ts';
import type { RunPass } from './tasks.ts';

export interface Swept {
  causes: RootCauses;
  /** By slice. */
  waits: SweptWaits[];
  path: StoredPath;
  pathActivities: PathActivities;
  pathSamples: PathSamples[];
}

interface Matched {
  /** The waits, and how far back they look, by bucket. */
  found: Spill;
  reachesNs: Float64Array;
  ranks: RankFigures[];
  clocks: NodeClock[];
  places: number;
  work: WorkTable;
  thinning: Thinning | undefined;
  exposedNs: Float64Array;
}

/** As of a job without waits. */
export function unswept(plan: Plan, places: number): Swept {
  const { size } = plan.job;
  return {
    causes: {
      ...emptyWaitTotals(shapeOf(plan, places)),
      criticalNs: new Float64Array(size),
      episodes: emptyEpisodes(size),
    },
    waits: [],
    path: { segments: emptySpill(), trueUntilNs: new Float64Array(0) },
    pathActivities: new Map(),
    pathSamples: [],
  };
}

const shapeOf = ({ job, timeBins, ranksPerRow }: Plan, places: number): SweepShape => ({
  ranks: job.size,
  places,
  timeBins,
  ranksPerRow,
});

function judgedSpansOf(size: number, work: WorkTable): Float64Array {
  const { from, to } = judgedCells(work);
  const spansNs = new Float64Array(2 * size);
  for (const row of work.rows) spansNs.set([row.edgesNs[from], row.edgesNs[to] + leftEarlyNs(work, row)], 2 * row.rank);
  return spansNs;
}

export async function sweep(plan: Plan, scratch: string, run: RunPass, matched: Matched): Promise<Swept> {
  const { found, reachesNs, ranks, clocks, places, thinning } = matched;
  const slices = cutSlices(plan, found.counts, reachesNs);
  const settled = await settle(run, found, slices);

  const swept = unswept(plan, places);
  const { causes, waits, path, pathActivities } = swept;
  path.trueUntilNs = new Float64Array(slices.length);
  const { rank: lastRank, endNs } = ranks.reduce((a, b) => (b.endNs > a.endNs ? b : a));
  const surePath = pathWriter(plan, join(scratch, 'seams.path'), thinning?.windows);
  const walk = new PathWalk(surePath.add, endNs, lastRank);
  const seams = new Seams(plan.job.size, walk, endNs);
  const reader = new SweptReader();
  const delays: Spill[] = [];
  const judgedNs = judgedSpansOf(plan.job.size, matched.work);
  const shape = { ...shapeOf(plan, places), judgedNs, windows: thinning?.windows };
  await run('causes', slices.length, { shape, slices, settled, endNs }, (result, task) => {
    const slice = slices.length - 1 - task;
    const own = { settled: settled[slice].waits, overruled: result.overruled };
    const buckets = Array.from({ length: slices[slice].buckets }, (_, bucket) => ({
      untilNs: plan.bucketEdgesNs[slices[slice].firstBucket + bucket + 1],
      read: () => reader.read(own, bucket),
    }));
    path.trueUntilNs[slice] = seams.join(result, buckets.reverse());
    addWaitTotals(causes, result.totals);
    addSpill(path.segments, result.path);
    waits.unshift(own);
    delays.push(result.delays);
  });
  addWaitTotals(causes, seams.costs);
  if (thinning) estimateWaits(causes, { ...matched, thinning }, shape);
  walk.stayUntil((ranks.find(({ rank }) => rank === walk.point.rank) as RankFigures).startNs);
  addSpill(path.segments, surePath.close());

  await run('path', pathPartitions(plan), { path, delays, clocks }, ({ activities, samples, criticalNs, late }) => {
    for (const ofRank of samples) swept.pathSamples.push(ofRank);
    for (const [key, ns] of activities) addTo(pathActivities, key, ns);
    for (const [rank, ns] of criticalNs) causes.criticalNs[rank] += ns;
    for (const [field, byRank] of Object.entries(late?.episodes ?? {})) {
      causes.episodes[field as keyof Episodes].set(byRank, late?.firstRank);
    }
  });
  return swept;
}

async function settle(run: RunPass, found: Spill, slices: Slice[]): Promise<SettledSlice[]> {
  const histories: History[] = [];
  await run('history', slices.length - 1, { found, slices }, (history) => histories.push(history));
  const settled: SettledSlice[] = [];
  await run('settle', slices.length, { found, slices, histories }, (slice) => settled.push(slice));
  discard([found, ...histories.map(({ waits }) => waits)].flatMap(({ paths }) => paths));
  return settled;
}
