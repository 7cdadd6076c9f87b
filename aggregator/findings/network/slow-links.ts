// Pairs of nodes whose large messages take far longer than messages of that size take elsewhere, and what that costs.
import { append } from '../../base/lists.ts';
import { addTo, largest, median, sum } from '../../base/numbers.ts';
import type { PassResults } from '../../merge/run-passes.ts';
import type { Change } from '../../model/scenario.ts';
import { type LinkTime, leastTimedBytes } from '../../waits/link-times.ts';
import type { Prices } from '../prices.ts';

/** One node's connection, or that between two. */
export interface SlowLink extends Record<'count' | 'bytes' | 'ns' | 'usualNs', number> {
  nodes: number[];
  mend: Change;
  /** Once the prices are settled. Where the replay gives none, it is what the receivers lost. */
  costNs(): number;
}

const leastMessages = 8;
const slowFactor = 3;
/** The others are priced together. */
const mostPriced = 4;
const leastShareOfJob = 0.02;

export const isCostly = ({ costNs }: SlowLink, jobNs: number): boolean => costNs() >= leastShareOfJob * jobNs;

export function findSlowLinks(results: PassResults, jobNs: number, prices: Prices): SlowLink[] {
  const { job, nodeOfRank } = results.plan;
  const byClass = new Map<number, LinkTime[]>();
  for (const link of results.messages.links.values())
    if (link.count >= leastMessages) append(byClass, link.sizeClass, link);
  const slow = [...byClass.values()].flatMap((peers) => {
    if (peers.length < 3) return [];
    // One bad node spoils half the pairs of a small job, so the faster quarter sets the standard.
    const faster = peers.toSorted((a, b) => a.leastNsPerByte - b.leastNsPerByte).slice(0, Math.ceil(peers.length / 2));
    const best = median(faster.map((link) => link.leastNsPerByte));
    const usual = median(faster.map((link) => link.ns / link.bytes));
    return peers
      .filter((link) => link.leastNsPerByte > slowFactor * best && link.ns / link.bytes > slowFactor * usual)
      .map((link) => ({ ...link, usualNs: usual * link.bytes }));
  });

  const ranksOn = job.nodes.map(() => 0);
  for (const { main, node } of job.processes) if (main) ranksOn[node]++;
  const partners = job.nodes.map(() => new Set<number>());
  for (const { from, to } of slow) {
    partners[from].add(to);
    partners[to].add(from);
  }
  // Slow pairs that share a node point at that node's own connection.
  const groups = new Map<string, typeof slow>();
  for (const link of slow) {
    const [fromCount, toCount] = [partners[link.from].size, partners[link.to].size];
    const nodes =
      fromCount === toCount ? [link.from, link.to].sort((a, b) => a - b) : [fromCount > toCount ? link.from : link.to];
    append(groups, nodes.join(), link);
  }
  const found = [...groups].map(([key, group]) => {
    const total = (field: 'count' | 'bytes' | 'ns' | 'usualNs'): number => sum(group.map((link) => link[field]));
    const [count, bytes, ns, usualNs] = [total('count'), total('bytes'), total('ns'), total('usualNs')];
    // A node's ranks receive side by side, and so do the nodes.
    const lostByNode = new Map<number, number>();
    for (const link of group) addTo(lostByNode, link.to, (link.ns - link.usualNs) / ranksOn[link.to]);
    const lostNs = Math.round(Math.min(jobNs, largest(lostByNode.values())));
    return { nodes: key.split(',').map(Number), count, bytes, ns, usualNs, lostNs, group };
  });
  const worst = found.sort((a, b) => b.lostNs - a.lostNs);
  const mends = worst.map(({ group, bytes, ns, usualNs }): Change => {
    const ends = new Set(group.flatMap(({ from, to }) => [from, to]));
    const ranks = [...nodeOfRank.keys()].filter((rank) => ends.has(nodeOfRank[rank]));
    return {
      kind: 'fasterLinks',
      ranks,
      factor: usualNs / ns,
      leastBytes: leastTimedBytes,
      nsPerByte: usualNs / bytes,
    };
  });
  const all = prices.ask(mends);
  return worst.map(({ lostNs, group, ...rest }, at) => {
    const link = { ...rest, mend: mends[at] };
    if (at >= mostPriced) return { ...link, costNs: () => Math.min(lostNs, all() ?? lostNs) };
    // Links that are equally slow hide behind each other.
    const [alone, last] = [[], mends.toSpliced(at, 1)].map((given) => prices.ask([mends[at]], given));
    return { ...link, costNs: () => Math.max(alone() ?? lostNs, last() ?? 0) };
  });
}
