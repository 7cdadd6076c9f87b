import type { Summary } from '../../model/summary.ts';
import { largestFirst } from '../groups.ts';
import type { Awaited } from './awaited.ts';
import type { Position, Positions } from './positions.ts';
import { endingOf, type Wording } from './wording.ts';

/** Like ranks together, most first, each group with the time that all of it has been there. */
export function groupStates(positions: Positions, awaited: Map<number, Awaited>, wording: Wording): Summary['states'] {
  const all = [...positions.values()];
  if (all.every(({ life }) => life === 'finished')) return [];
  return largestFirst(all, (position) => stateOf(position, wording)).map((group) => {
    const waits = new Set(group.map(({ rank }) => awaited.get(rank)));
    const awaits = new Set([...waits].flatMap((wait) => wait?.ranks ?? []));
    if (group.length === 1 && [...waits][0]?.any) awaits.delete(group[0].rank);
    return {
      ranks: group.map(({ rank }) => rank),
      state: stateOf(group[0], wording),
      for_ns: Math.round(group.reduce((least, one) => Math.min(least, timeThere(one)), Number.POSITIVE_INFINITY)),
      awaits: [...awaits].filter((rank) => rank >= 0).sort((a, b) => a - b),
    };
  });
}

export function stateOf(position: Position, wording: Wording): string {
  const { life, lastCall } = position;
  if (life === 'running') return wording.state(position);
  if (life === 'silent') return `last seen ${wording.state(position)}`;
  if (life === 'failed') return `${endingOf(position)} ${wording.state(position)}`;
  return endingOf(position) + (lastCall ? ` after ${wording.place(lastCall)}` : '');
}

export function timeThere({ life, call, lastCall, heardNs, behindNs, process }: Position): number {
  if (life === 'finished') return behindNs;
  return Math.max(0, call?.ageNs ?? (lastCall ? heardNs - lastCall.endNs : process.endNs - process.startNs));
}
