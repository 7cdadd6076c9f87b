// Sets a rank beside its peers, or beside its own past, over the whole run or a part of it.
import { join } from 'node:path';
import { domainOfApi } from '../../tables/records.ts';
import { entry } from '../base/numbers.ts';
import { loadProfile } from '../merge/passes/scan.ts';
import { profileWithin, type WindowProfile } from '../merge/window-profile.ts';
import type { Merge } from '../model/merge.ts';
import { allCells, type Cells, lengthOver, spanOver, type WorkRow } from '../model/work-table.ts';
import { rowOf } from '../profile/name-rows.ts';
import type { Results } from '../summarise/job-samples.ts';
import { type Against, againstPeers, type Explanation, explain, type Sampled } from './explain.ts';
import { explainFunctions } from './explain-functions.ts';

/** A rank in some cells. */
export type Part = [WorkRow, Cells];

const mostPeers = 15;
/** Those whose traces are read again. */
const mostRows = 4e6;

const someOf = <One>(all: One[], most = mostPeers): One[] =>
  all.filter((_, index) => index % Math.ceil(all.length / most) === 0);

export class Explainer {
  private readonly profiles = new Map<string, WindowProfile>();

  constructor(
    private readonly results: Results,
    private readonly merge: Merge,
  ) {}

  /** What holds the `excessNs` of the first over the others. */
  explain(own: Part, others: Part[], excessNs: number, against: Against = againstPeers): Promise<Explanation> {
    const { work, plan } = this.results;
    const all = allCells(work);
    // The scan's profile will do, if what lies outside the cells could not pass for the excess.
    const isWhole =
      !work.isPart &&
      others.every(([, cells]) => cells === own[1]) &&
      lengthOver(own[0], all) - lengthOver(...own) < excessNs / 4;
    const rows = plan.job.processes.find(({ rank }) => rank === own[0].rank)?.rows ?? 0;
    const most = isWhole ? mostPeers : Math.max(3, Math.min(mostPeers, mostRows / rows));
    const [profile, ...compared] = [own, ...someOf(others, most)].map((part) => this.profileOf(part, isWhole));
    // In a short part, the peers may only have waited.
    const wholePeer = isWhole || others[0][0] === own[0] ? undefined : this.wholeProfileOf(others[0][0]);
    const sampled = against.inCalls
      ? 'unclear'
      : explainFunctions(this.results, profile, compared, excessNs, against, wholePeer);
    return explain(profile, compared, excessNs, sampled, this.merge.locate, against);
  }

  /** By the samples of the whole run, which go on where a trace keeps only totals. */
  byFunction(own: WorkRow, peers: WorkRow[], excessNs: number): Sampled {
    const [profile, ...compared] = [own, ...someOf(peers)].map((row) => this.wholeProfileOf(row));
    return explainFunctions(this.results, profile, compared, excessNs, againstPeers);
  }

  private wholeProfileOf(row: WorkRow): WindowProfile {
    return this.profileOf([row, allCells(this.results.work)], true);
  }

  private profileOf([row, cells]: Part, isWhole: boolean): WindowProfile {
    const { plan, clocks, ranks, work, totals } = this.results;
    const key = isWhole ? `${row.rank}` : `${row.rank}-${cells.from}-${cells.to}`;
    return entry(this.profiles, key, () => {
      const scanned = ranks[work.rows.indexOf(row)];
      const profile = isWhole
        ? { ...loadProfile(plan, scanned), rank: row.rank, samples: scanned.samples }
        : profileWithin(plan, clocks, row.rank, spanOver(row, cells), join(this.merge.scratch, `part-${key}.samples`));
      for (const activity of profile.activities) {
        const domain = domainOfApi[activity.api];
        if (domain === 'marker' || domain === 'kernel') activity.name = rowOf(totals, domain, activity.name);
      }
      return profile;
    });
  }
}
