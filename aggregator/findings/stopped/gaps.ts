// Collectives that some members lack, although their traces are whole and end normally.

import { addTo, sum } from '../../base/numbers.ts';
import { formatCount } from '../../base/units.ts';
import type { Collective, LooseEnds } from '../../model/matches.ts';
import type { Merge } from '../../model/merge.ts';
import type { Mismatch } from './mismatches.ts';
import type { Positions } from './positions.ts';
import type { Wording } from './wording.ts';

export interface Gap {
  collective: Collective;
  present: number[];
  lacking: number[];
  /** It is the job's doing. Traces that do not cover the whole run may just cover different steps. */
  isCertain: boolean;
}

export function findGaps(merge: Merge, looseEnds: LooseEnds, positions: Positions, mismatches: Mismatch[]): Gap[] {
  const isCertain = merge.job.processes[0].info.coversWholeRun === true;
  const missing = new Set(merge.summary.missing_ranks);
  const disagreeing = new Set(mismatches.map(({ collective }) => collective.communicator.key));
  const lacks = (rank: number, { communicator, sequence }: Collective): boolean => {
    const { life, process } = positions.get(rank) ?? {};
    if (life !== 'finished' || !process || process.damage.length > 0 || process.info.summed) return false;
    if (process.info.unseen_waits_ns) return false;
    const seats = looseEnds.progress[process.index].communicators;
    return !isCertain || seats.some(({ key, posted }) => key === communicator.key && posted < sequence);
  };
  const gaps = looseEnds.collectives.flatMap((collective): Gap[] => {
    const { communicator, members } = collective;
    const present = new Set(members.map(({ rank }) => rank));
    const allEnded = [...present].every((rank) => positions.get(rank)?.life === 'finished');
    if (!communicator.known || disagreeing.has(communicator.key) || !allEnded) return [];
    // Another tool's kernels may have had their partners among the ranks that left no file.
    if (!isCertain && communicator.inferred && communicator.ranks.some((rank) => missing.has(rank))) return [];
    const lacking = communicator.ranks.filter((rank) => !present.has(rank) && lacks(rank, collective));
    return lacking.length > 0 ? [{ collective, present: [...present], lacking, isCertain }] : [];
  });
  // An event that was dropped on import accounts for one.
  const counts = new Map<number, number>();
  for (const { lacking } of gaps) for (const rank of lacking) addTo(counts, rank, 1);
  const isUnexplained = (rank: number): boolean =>
    (counts.get(rank) as number) > (positions.get(rank)?.process?.info.dropped_events ?? 0);
  return gaps.filter(({ lacking }) => lacking.some(isUnexplained));
}

/** The first gap's call, and a sentence that counts them all. */
export function describeGaps(
  [{ collective }]: Gap[],
  { summary }: Merge,
  wording: Wording,
): { call: string; count: string } {
  const unmatched = sum(summary.collectives.map((row) => row.unmatched));
  return {
    call: `${wording.placeOf(collective.members[0].place)} (collective no. ${collective.sequence} on ${collective.communicator.label})`,
    count: `In all, ${formatCount(unmatched)} ${unmatched === 1 ? 'collective is' : 'collectives are'} unmatched and left out of the waiting times.`,
  };
}
