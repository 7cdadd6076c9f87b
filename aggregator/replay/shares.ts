// Which of a rank's pieces of work give up time, or take more, when its total changes.
import { WorkKey } from '../../tables/replay.ts';
import { append } from '../base/lists.ts';
import { addTo, entry, sum } from '../base/numbers.ts';
import type { Exchanges } from './exchanges.ts';

/** By key. */
export type Times = Map<number, number>;

/** How some ranks share out their time. */
export interface Shared {
  byKey: Times;
  byExchange: Times;
}

/** With less of an exchange's work, a piece only lies between two of its calls. */
const leastPart = 0.05;
const leastMatched = 0.92;
/** A rank with still less work has only the time between its calls, which does not show where work would go. */
const mostScaleOfPieces = 200;

const enters = (key: number): boolean => key >= WorkKey.enters && key < 2 * WorkKey.enters;

export class Sharer {
  constructor(private readonly exchanges: Exchanges) {}

  usualOf(members: Times[], typical: (values: number[]) => number): Shared {
    const byExchange = members.map((times) => this.summed(times));
    return { byKey: typicalOf(members, typical), byExchange: typicalOf(byExchange, typical) };
  }

  /**
   * Brings `own` to `totalNs`: among its exchanges, and then within each. At the edge of a sweep a rank has other
   * exchanges than usual, and then `byPieces` may know what to expect of each key.
   */
  share(own: Times, usual: Shared, totalNs: number, byPieces: () => Times | undefined): Times {
    const sums = this.summed(own);
    const scale = Math.max(1, totalNs / sum(sums.values()));
    let matchedNs = 0;
    for (const [exchange, ns] of sums) matchedNs += Math.min(scale * ns, usual.byExchange.get(exchange) ?? 0);
    const isUnlike = own.size > 1 && scale < mostScaleOfPieces && matchedNs < leastMatched * totalNs;
    const expected = isUnlike ? byPieces() : undefined;
    if (expected) return towards(own, expected, totalNs, 0);
    const parts = new Map<number, Times>();
    for (const [key, ns] of own) entry(parts, this.exchangeOf(key), () => new Map()).set(key, ns);
    const targetsNs: Times = new Map();
    for (const [exchange, partNs] of towards(sums, usual.byExchange, totalNs, 0)) {
      const part = parts.get(exchange) as Times;
      if (part.size === 1) for (const key of part.keys()) targetsNs.set(key, partNs);
      else for (const [key, ns] of towards(part, usual.byKey, partNs, leastPart)) targetsNs.set(key, ns);
    }
    return targetsNs;
  }

  /** Work that no message ends is one of its own. */
  private exchangeOf(key: number): number {
    if (enters(key)) return key % WorkKey.from;
    const first = key & WorkKey.collective ? undefined : this.exchanges[Math.floor(key / WorkKey.place)];
    return first === undefined ? key : first * WorkKey.place;
  }

  private summed(times: Times): Times {
    const sums: Times = new Map();
    for (const [key, ns] of times) addTo(sums, this.exchangeOf(key), ns);
    return sums;
  }
}

/** A member that lacks a key has no work of it. */
function typicalOf(members: Times[], typical: (values: number[]) => number): Times {
  const all = new Map<number, number[]>();
  for (const times of members) for (const [key, ns] of times) append(all, key, ns);
  const typicalNs: Times = new Map();
  for (const [key, values] of all) {
    while (values.length < members.length) values.push(0);
    typicalNs.set(key, typical(values));
  }
  return typicalNs;
}

/** First where it differs that way from what is usual, but for keys with less than `least` of it; then in proportion. */
function towards(own: Times, usualNs: Times, totalNs: number, least: number): Times {
  let [ownNs, aloneNs, matchedNs] = [0, 0, 0];
  for (const [key, ns] of own) {
    ownNs += ns;
    if (usualNs.has(key)) matchedNs += Math.min(ns, usualNs.get(key) as number);
    else aloneNs += ns;
  }
  // The keys that the others lack stand together for what is left of `totalNs`.
  const kept = Math.min(1, Math.max(0, totalNs - matchedNs) / aloneNs) || 0;
  const way = Math.sign(totalNs - ownNs);
  const roomOf = (key: number, ns: number): number =>
    ns < least * ownNs && !enters(key) ? 0 : Math.max(0, way * ((usualNs.get(key) ?? kept * ns) - ns));
  let roomNs = 0;
  for (const [key, ns] of own) roomNs += roomOf(key, ns);
  const used = Math.min(1, Math.abs(totalNs - ownNs) / roomNs) || 0;
  const targetsNs: Times = new Map();
  for (const [key, ns] of own) targetsNs.set(key, ns + way * used * roomOf(key, ns));
  if (used < 1 && roomNs > 0) return targetsNs;
  // If most of its work has no room, that has other keys than usual, and takes what is left alone.
  const full = [...own.keys()].filter((key) => roomOf(key, own.get(key) as number) === 0);
  const timeOf = (keys: number[]): number => sum(keys.map((key) => targetsNs.get(key) as number));
  const takers = way > 0 && timeOf(full) > ownNs / 2 ? full : [...own.keys()];
  const [leftNs, takersNs] = [totalNs - sum(targetsNs.values()), timeOf(takers)];
  for (const key of takers) {
    const ns = targetsNs.get(key) as number;
    targetsNs.set(key, ns + leftNs * (takersNs > 0 ? ns / takersNs : 1 / takers.length));
  }
  return targetsNs;
}
