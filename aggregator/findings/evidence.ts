// What the kinds of finding judge, worked out once for all of them.

import type { LooseEnds } from '../model/matches.ts';
import type { Merge } from '../model/merge.ts';
import type { Finding } from '../model/summary.ts';
import type { Results } from '../summarise/job-samples.ts';
import { findNetworkLosses, type NetworkLosses } from './network/network-losses.ts';
import { type Awaited, findAwaited } from './stopped/awaited.ts';
import { findGaps, type Gap } from './stopped/gaps.ts';
import { findMismatches, type Mismatch } from './stopped/mismatches.ts';
import { findPositions, type Positions } from './stopped/positions.ts';
import { Wording } from './stopped/wording.ts';
import { type Timing, timingOf } from './timing.ts';

export interface Evidence {
  merge: Merge;
  /** The job may still be running, so a trace without an end is no fault. */
  live: boolean;
  positions: Positions;
  /** By blocked rank. */
  awaited: Map<number, Awaited>;
  mismatches: Mismatch[];
  gaps: Gap[];
  /** Absent where times are no evidence. */
  timing: Timing | undefined;
  /** Absent too where no transfers were seen. */
  network: NetworkLosses | undefined;
  wording: Wording;
}

/** A finding, but for its kind. */
export type Found = Omit<Finding, 'kind'>;

/** What each file of kinds/ exports. `earlier` has the findings of the kinds before it in tables/findings.ts. */
export type Finder = (evidence: Evidence, earlier: readonly Finding[]) => Found[] | Promise<Found[]>;

export async function gatherEvidence(
  merge: Merge,
  looseEnds: LooseEnds,
  live: boolean,
  results: Results | undefined,
): Promise<Evidence> {
  const positions = findPositions(merge, looseEnds, live);
  const mismatches = findMismatches(looseEnds);
  const timing = results && (await timingOf(merge, results));
  return {
    ...{ merge, live, positions, mismatches },
    awaited: findAwaited(merge, looseEnds, positions, mismatches),
    gaps: findGaps(merge, looseEnds, positions, mismatches),
    timing,
    network: timing && (await findNetworkLosses(merge, timing)),
    wording: await Wording.of(merge, positions, looseEnds),
  };
}
