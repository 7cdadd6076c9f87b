// Large messages between some nodes take far longer than elsewhere, and the job waits for them.
import { formatCount, formatDuration } from '../../base/units.ts';
import type { Finder } from '../evidence.ts';
import { isCostly } from '../network/slow-links.ts';

export const slowLink: Finder = ({ merge: { job, summary }, timing }) => {
  if (!timing || !summary.waiting) return [];
  return timing.links
    .filter((link) => isCostly(link, timing.workNs))
    .map(({ nodes, count, bytes, ns, usualNs, costNs }) => {
      const lostNs = costNs();
      const hosts = nodes.map((node) => job.nodes[node].host);
      const rate = (timeNs: number): string => `${Number((bytes / timeNs).toPrecision(2))} GB/s`;
      const text =
        `${formatCount(count)} large messages ${nodes.length === 1 ? 'to and from' : 'between'} ${hosts.join(' and ')} ` +
        `moved at ${rate(ns)}, against ${rate(usualNs)} between other nodes, which cost about ` +
        `${formatDuration(lostNs)}. Test that connection, or exclude ${nodes.length === 1 ? 'the node' : 'one of the nodes'}.`;
      return { ranks: [], cost_ns: lostNs, saving_ns: lostNs, text, hosts, evidence: { hosts: hosts.join() } };
    });
};
