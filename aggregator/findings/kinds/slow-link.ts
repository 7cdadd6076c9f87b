// Finds pairs of nodes whose large messages take far longer than messages of that size take elsewhere.
import { addTo, entry, largest, median, sum } from '../../base/numbers.ts';
import { formatCount, formatDuration } from '../../base/units.ts';
import type { LinkTime } from '../../waits/link-times.ts';
import type { Finder } from '../evidence.ts';

const leastMessages = 8;
const slowFactor = 3;
const leastShareOfJob = 0.02;

export const slowLink: Finder = async ({ merge: { job, summary, replay }, timing }) => {
  if (!timing || !summary.waiting) return [];
  const { results, workNs } = timing;
  const byClass = new Map<number, LinkTime[]>();
  for (const link of results.messages.links.values())
    if (link.count >= leastMessages) entry(byClass, link.sizeClass, () => []).push(link);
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
    entry(groups, nodes.join(), () => []).push(link);
  }
  if (groups.size === 0) return [];
  // A slow message that delays nobody costs nothing.
  const [mostNs] = (await replay([[{ kind: 'idealNetwork' }]])).savingsNs;
  return [...groups].flatMap(([key, group]) => {
    const nodes = key.split(',').map(Number);
    const total = (field: 'count' | 'bytes' | 'ns' | 'usualNs'): number => sum(group.map((link) => link[field]));
    // A node's ranks receive side by side, and so do the nodes.
    const lostByNode = new Map<number, number>();
    for (const { to, ns, usualNs } of group) addTo(lostByNode, to, (ns - usualNs) / ranksOn[to]);
    const lostNs = Math.round(Math.min(mostNs ?? workNs, largest(lostByNode.values())));
    if (lostNs < leastShareOfJob * workNs) return [];
    const hosts = nodes.map((node) => job.nodes[node].host);
    const rate = (ns: number): string => `${Number((total('bytes') / ns).toPrecision(2))} GB/s`;
    const text =
      `${formatCount(total('count'))} large messages ${nodes.length === 1 ? 'to and from' : 'between'} ${hosts.join(' and ')} ` +
      `moved at ${rate(total('ns'))}, against ${rate(total('usualNs'))} between other nodes, which cost about ` +
      `${formatDuration(lostNs)}. Test that connection, or exclude ${nodes.length === 1 ? 'the node' : 'one of the nodes'}.`;
    return [{ ranks: [], cost_ns: lostNs, saving_ns: lostNs, text, hosts, evidence: { hosts: hosts.join() } }];
  });
};
