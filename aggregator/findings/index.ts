// What went wrong with a job, other than slowness: hangs, mismatches, lost traces and bad placement.
import type { LooseEnds } from '../model/matches.ts';
import type { Merge } from '../model/merge.ts';
import type { Finding, Summary } from '../model/summary.ts';
import { findAwaited } from './awaited.ts';
import { damageFindings } from './damage.ts';
import { endingFindings } from './endings.ts';
import { gapFindings } from './gaps.ts';
import { hangFindings } from './hangs.ts';
import { findMismatches, mismatchFindings } from './mismatches.ts';
import { placementFindings } from './placement.ts';
import { findPositions } from './positions.ts';
import { groupStates } from './states.ts';
import { uniformityFindings } from './uniformity.ts';
import { Wording } from './wording.ts';

/** With `live`, the job may still be running, so a trace without an end is no fault. */
export async function diagnose(
  merge: Merge,
  looseEnds: LooseEnds,
  live: boolean,
): Promise<{ findings: Finding[]; states: Summary['states'] }> {
  const positions = findPositions(merge, looseEnds, live);
  const mismatches = findMismatches(looseEnds);
  const awaited = findAwaited(merge, looseEnds, positions, mismatches);
  const wording = await Wording.of(merge, positions, looseEnds);
  const findings = [
    ...hangFindings(merge, positions, awaited, wording),
    ...mismatchFindings(mismatches, wording),
    ...gapFindings(merge, looseEnds, positions, mismatches, wording),
    ...endingFindings(merge, positions, wording),
    ...damageFindings(merge, live),
    ...placementFindings(merge),
    ...uniformityFindings(merge.job),
  ];
  return { findings, states: groupStates(positions, awaited, wording) };
}
