// Which ranks send messages to which, again and again.
import { EndpointFlag } from '../../tables/endpoints.ts';
import { formatLimits } from '../../tables/records.ts';
import { addTo, entry } from '../base/numbers.ts';
import type { Join } from '../match/join.ts';

/** Messages by sender times `ranks`, plus receiver. */
export type MessagePairs = Map<number, number>;

/** Past this, most ranks talk to many, and the pairs tell no roles. */
const mostPairs = 200_000;
const { ranks } = formatLimits;

export function countPairs({ sides: { rank, flags } }: Join, rows: number, pairs: MessagePairs): void {
  for (let send = 0; send < rows && pairs.size < mostPairs; ) {
    const [first, sender, receiver] = [send, rank[send], rank[send + 1]];
    do send += 2;
    while (send < rows && rank[send] === sender && rank[send + 1] === receiver);
    if ((flags[first] | flags[first + 1]) & EndpointFlag.missing || sender === receiver) continue;
    addTo(pairs, sender * ranks + receiver, (send - first) / 2);
  }
}

export function addPairs(into: MessagePairs, more: MessagePairs): void {
  for (const [pair, count] of more) if (into.size < mostPairs) addTo(into, pair, count);
}

/** By rank, in either direction. Ranks with none are left out. */
export function partnersOf(pairs: MessagePairs, size: number): Map<number, Set<number>> {
  const partners = new Map<number, Set<number>>();
  if (pairs.size >= mostPairs) return partners;
  const ends = (pair: number): number[] => [Math.floor(pair / ranks), pair % ranks];
  const most = new Float64Array(size);
  for (const [pair, count] of pairs) for (const rank of ends(pair)) most[rank] = Math.max(most[rank], count);
  for (const [pair, count] of pairs) {
    const [sender, receiver] = ends(pair);
    // The rest is start-up, or output now and then.
    if (count < 3 || count < 0.05 * Math.min(most[sender], most[receiver])) continue;
    entry(partners, sender, () => new Set()).add(receiver);
    entry(partners, receiver, () => new Set()).add(sender);
  }
  return partners;
}
