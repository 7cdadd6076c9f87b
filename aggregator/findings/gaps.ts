// Collectives that some members lack, although their traces are whole and end normally.

import { sum } from '../base/numbers.ts';
import { formatCount } from '../base/units.ts';
import { agreeing, capitalised } from '../base/words.ts';
import type { Collective, LooseEnds } from '../model/matches.ts';
import type { Merge } from '../model/merge.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { Finding } from '../model/summary.ts';
import type { Mismatch } from './mismatches.ts';
import type { Positions } from './positions.ts';
import type { Wording } from './wording.ts';

interface Gap {
  collective: Collective;
  present: number[];
  lacking: number[];
}

/** Another tool's files may just cover different steps. Our recorder numbers every call, so there it is the job's doing. */
export function gapFindings(
  merge: Merge,
  looseEnds: LooseEnds,
  positions: Positions,
  mismatches: Mismatch[],
  wording: Wording,
): Finding[] {
  const isOurs = merge.job.processes[0].info.source === 'rocprof-hpc';
  const disagreeing = new Set(mismatches.map(({ collective }) => collective.communicator.key));
  const lacks = (rank: number, { communicator, sequence }: Collective): boolean => {
    const { life, process } = positions.get(rank) ?? {};
    if (life !== 'finished' || !process || process.damage.length > 0 || process.info.summed) return false;
    const seats = looseEnds.progress[process.index].communicators;
    return !isOurs || seats.some(({ key, posted }) => key === communicator.key && posted < sequence);
  };
  const gaps = looseEnds.collectives.flatMap((collective): Gap[] => {
    const { communicator, members } = collective;
    const present = new Set(members.map(({ rank }) => rank));
    const allEnded = [...present].every((rank) => positions.get(rank)?.life === 'finished');
    if (!communicator.known || disagreeing.has(communicator.key) || !allEnded) return [];
    const lacking = communicator.ranks.filter((rank) => !present.has(rank) && lacks(rank, collective));
    return lacking.length > 0 ? [{ collective, present: [...present], lacking }] : [];
  });
  if (gaps.length === 0) return [];

  const [{ collective, present, lacking }] = gaps;
  const call = `${wording.placeOf(collective.members[0].place)} (collective no. ${collective.sequence} on ${collective.communicator.label})`;
  const unmatched = sum(merge.summary.collectives.map((row) => row.unmatched));
  const count = `In all, ${formatCount(unmatched)} ${unmatched === 1 ? 'collective is' : 'collectives are'} unmatched and left out of the waiting times.`;
  const rankSet = (ranksOf: (gap: Gap) => number[]): number[] =>
    [...new Set(gaps.flatMap(ranksOf))].sort((a, b) => a - b);
  if (!isOurs) {
    const text =
      `The ${agreeing(lacking, 'file', 'files')} of ${nameRanks(lacking)} ${agreeing(lacking, 'lacks', 'lack')} ${call}, ` +
      `which ${nameRanks(present)} made. ${count} Profile the same steps on every rank.`;
    return [{ kind: 'incomplete', ranks: rankSet((gap) => gap.lacking), cost_ns: null, text }];
  }
  const text =
    `${capitalised(nameRanks(lacking))} ended without ${call}, which ${nameRanks(present)} made. ${count} ` +
    'Unless recording was paused there, look for a branch that skips or adds a call.';
  const minority = (gap: Gap): number[] =>
    gap.lacking.length === gap.present.length
      ? []
      : gap.lacking.length < gap.present.length
        ? gap.lacking
        : gap.present;
  return [{ kind: 'mismatch', ranks: rankSet(minority), cost_ns: null, text }];
}
