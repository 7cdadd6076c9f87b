// Whether the ranks stop in turn: in Python's garbage collection, or in one function.
import { largest, median, sum } from '../../base/numbers.ts';
import type { Frame } from '../../model/frames.ts';
import type { Merge } from '../../model/merge.ts';
import { judgedCells, lengthOver, sumOver } from '../../model/work-table.ts';
import { stopsByCell } from '../../summarise/host-losses.ts';
import type { Results } from '../../summarise/job-samples.ts';
import type { Culprit } from '../work/culprits.ts';
import type { Unevenness } from '../work/unevenness.ts';
import { findPausingFunction } from './pause-function.ts';
import { type HostTimes, holdsExcess, longestOf, type Relief, reliefOf, timesIn } from './reliefs.ts';

export interface PauseSuspect extends Relief {
  /** Where they stop, if not in the collector. */
  frame?: Frame;
  /** The mean rank's time there. */
  meanNs: number;
  /** The mean length of one, or 0 if they are too short to tell. */
  eachNs: number;
}

/** Of the steps' time. */
const [leastShare, leastNs] = [0.05, 100e6];
/** The rank that pauses second most has this share of the first one's. Otherwise that one is a straggler. */
const leastSecond = 0.25;

export async function findPauses(
  merge: Merge,
  results: Results,
  culprits: Culprit[],
  uneven: Unevenness[],
): Promise<PauseSuspect | undefined> {
  const { work, ranks, causes } = results;
  const cells = judgedCells(work);
  const leastCostNs = Math.max(leastNs, leastShare * lengthOver(work, cells));
  const suspectOf = (times: HostTimes, eachNs: number, frame?: Frame): PauseSuspect | undefined => {
    const mend = { ...reliefOf(work, times, eachNs > 0), cells };
    const timeIn = timesIn(mend);
    const byRankNs = work.rows.map((row) => timeIn(row, cells));
    const meanNs = sum(byRankNs) / ranks.length;
    const waitNs = eachNs > 0 ? median(ranks.map(({ rank }) => causes.judgedWaitNs[rank])) : 0;
    const [roughNs, mostNs] = [Math.min(sum(byRankNs), meanNs + waitNs), largest(byRankNs)];
    const pausing = byRankNs.filter((ns) => ns >= leastSecond * mostNs).length;
    if (roughNs < leastCostNs || pausing < Math.min(2, ranks.length)) return undefined;
    const isOneOfThem = ({ rows }: Culprit): boolean => pausing > rows.length;
    const explains = culprits.filter((one) => isOneOfThem(one) && holdsExcess(mend, one));
    return {
      mend,
      longestNs: longestOf(times, work),
      moreNs: 0,
      roughNs,
      leastCostNs,
      explains,
      frame,
      meanNs,
      eachNs,
    };
  };

  const collected = ranks.map((_, at) => stopsByCell(results, at, 'collecting'));
  const collector = collected.some((byCell) => byCell && sumOver(byCell, cells) > 0)
    ? suspectOf(collected, longCollectionNs(results))
    : undefined;
  if (collector) return collector;
  const isRestless = uneven.some(({ cause }) => cause === 'steps') || culprits.some(({ isFitful }) => isFitful);
  const found = isRestless ? await findPausingFunction(merge, results) : undefined;
  return found && suspectOf(found.byRankNs, found.eachNs, found.frame);
}

/** The mean length of those that span several samples, if they hold most of the time; else 0. */
function longCollectionNs({ ranks }: Results): number {
  const all = ranks.flatMap(({ stops }) => stops?.collecting ?? []);
  const longNs = sum(all.map(({ long }) => long.ns));
  return 2 * longNs >= sum(all.map(({ ns }) => ns)) ? longNs / sum(all.map(({ long }) => long.count)) : 0;
}
