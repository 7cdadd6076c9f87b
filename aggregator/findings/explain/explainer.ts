// Sets a rank beside its peers, or beside its own past, over the whole run or a part of it.

import { join } from 'node:path';
import { Api, domainOfApi } from '../../../tables/records.ts';
import { someOf } from '../../base/lists.ts';
import { entry } from '../../base/numbers.ts';
import { loadProfile } from '../../merge/passes/scan.ts';
import { profileWithin, type WindowProfile, withWholeSums } from '../../merge/window-profile.ts';
import type { TracedProcess } from '../../model/job.ts';
import type { Merge } from '../../model/merge.ts';
import { lengthOf, totalLengthOf, windowsIn } from '../../model/spans.ts';
import { detailOf } from '../../model/thinning.ts';
import { allCells, type Cells, lengthOver, type Span, spanOver, type WorkRow } from '../../model/work-table.ts';
import { blocksOnGpu } from '../../profile/activities.ts';
import type { Activity } from '../../profile/activity-sums.ts';
import { rowOf } from '../../profile/name-rows.ts';
import type { Results } from '../../summarise/job-samples.ts';
import { type Against, againstPeers, type Explanation, explain, type Sampled } from './explain.ts';
import { explainFunctions } from './explain-functions.ts';

/** A rank in some cells. */
export type Part = [WorkRow, Cells];

const mostPeers = 15;
/** Those whose traces are read again. */
const mostRows = 4e6;

/** Ranks whose GPUs were traced for unlike parts of that time compare only once each stands for all of it. */
function fillGpuGaps(activities: Activity[], process: TracedProcess, span: Span): void {
  const tracedNs = totalLengthOf(windowsIn(detailOf(process, process.info.gpu_windows ?? []), span));
  for (const activity of tracedNs > 0 ? activities : []) {
    const isOnGpu = activity.api === Api.kernel || activity.api === Api.memoryCopy;
    if (!isOnGpu && (activity.api !== Api.hipRuntime || blocksOnGpu(activity))) continue;
    const fields = ['count', 'totalNs', 'bytes', 'workItems', ...(isOnGpu ? ['workNs' as const] : [])] as const;
    for (const field of fields) activity[field] *= lengthOf(span) / tracedNs;
  }
}

export class Explainer {
  private readonly profiles = new Map<string, WindowProfile>();

  constructor(
    private readonly results: Results,
    private readonly merge: Merge,
  ) {}

  /** What holds the `excessNs` of the first over the others. */
  explain(own: Part, others: Part[], excessNs: number, against: Against = againstPeers): Promise<Explanation> {
    const { work, plan, clocks } = this.results;
    const all = allCells(work);
    // The scan's profile will do, if what lies outside the cells could not pass for the excess.
    const isWhole =
      !work.isPart &&
      others.every(([, cells]) => cells === own[1]) &&
      lengthOver(own[0], all) - lengthOver(...own) < excessNs / 4;
    const rows = plan.job.processes.find(({ rank }) => rank === own[0].rank)?.rows ?? 0;
    const most = isWhole ? mostPeers : Math.max(3, Math.min(mostPeers, mostRows / rows));
    const isAgainstPeers = plan.thinning && !isWhole && others[0][0] !== own[0];
    const span = isAgainstPeers ? withWholeSums(plan, clocks, own[0].rank, spanOver(...own)) : undefined;
    const [profile, ...compared] = [own, ...someOf(others, most)].map((part) => this.profileOf(part, isWhole, span));
    // In a short part, the peers may only have waited.
    const wholePeer = isWhole || others[0][0] === own[0] ? undefined : this.wholeProfileOf(others[0][0]);
    const sampled = against.inCalls
      ? 'unclear'
      : explainFunctions(this.results, profile, compared, excessNs, against, wholePeer);
    const lacksCounts = plan.thinning !== undefined && others[0][0] === own[0];
    return explain(profile, compared, excessNs, sampled, this.merge.locate, { ...against, lacksCounts });
  }

  /** By the samples of the whole run, which go on where a trace keeps only totals. */
  byFunction(own: WorkRow, peers: WorkRow[], excessNs: number): Sampled {
    const [profile, ...compared] = [own, ...someOf(peers, mostPeers)].map((row) => this.wholeProfileOf(row));
    return explainFunctions(this.results, profile, compared, excessNs, againstPeers);
  }

  private wholeProfileOf(row: WorkRow): WindowProfile {
    return this.profileOf([row, allCells(this.results.work)], true);
  }

  private profileOf([row, cells]: Part, isWhole: boolean, span: Span = spanOver(row, cells)): WindowProfile {
    const { plan, clocks, ranks, work, totals } = this.results;
    const key = isWhole ? `${row.rank}` : `${row.rank}-${span.startNs}-${span.endNs}`;
    return entry(this.profiles, key, () => {
      const scanned = ranks[work.rows.indexOf(row)];
      const profile = isWhole
        ? { ...loadProfile(plan, scanned), rank: row.rank, samples: scanned.samples }
        : profileWithin(plan, clocks, row.rank, span, join(this.merge.scratch, `part-${key}.samples`));
      for (const activity of profile.activities) {
        const domain = domainOfApi[activity.api];
        if (domain === 'marker' || domain === 'kernel') activity.name = rowOf(totals, domain, activity.name);
      }
      for (const process of plan.job.processes.filter(({ rank, info }) => rank === row.rank && info.gpu_windows)) {
        fillGpuGaps(profile.activities, process, isWhole ? process : span);
      }
      return profile;
    });
  }
}
