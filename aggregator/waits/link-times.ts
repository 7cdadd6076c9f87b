// How long large messages take between each pair of nodes, by their size.
import { type EndpointColumns, EndpointFlag } from '../../tables/endpoints.ts';

export interface LinkTime {
  from: number;
  to: number;
  sizeClass: number;
  count: number;
  bytes: number;
  ns: number;
  /** The best of them: a busy receiver can make any one message slow, but only the link makes all of them slow. */
  leastNsPerByte: number;
}
export type LinkTimes = Map<number, LinkTime>;

export const leastTimedBytes = 1 << 15;
const mostLinks = 1 << 17;

export function timeLink(links: LinkTimes, sides: EndpointColumns, send: number, receive: number): void {
  const { startNs, readyNs, endNs, node } = sides;
  const bytes = sides.bytes[send];
  if (bytes < leastTimedBytes || sides.flags[receive] & EndpointFlag.amongOthers) return;
  // Data may move only while both sides are inside MPI; or it may have moved before, and then this time is too short.
  const bothInsideNs = Math.max(startNs[send], startNs[receive]);
  const ns = endNs[receive] - bothInsideNs;
  if (ns <= 0 || ns < bothInsideNs - Math.max(readyNs[send], readyNs[receive])) return;
  const sizeClass = Math.floor(Math.log2(bytes) / 2);
  addLinkTime(links, {
    from: node[send],
    to: node[receive],
    sizeClass,
    count: 1,
    bytes,
    ns,
    leastNsPerByte: ns / bytes,
  });
}

export function addLinkTimes(into: LinkTimes, more: LinkTimes): void {
  for (const link of more.values()) addLinkTime(into, link);
}

function addLinkTime(links: LinkTimes, added: LinkTime): void {
  const key = (added.from * 2 ** 20 + added.to) * 32 + added.sizeClass;
  const link = links.get(key);
  if (!link) {
    if (links.size < mostLinks) links.set(key, added);
    return;
  }
  link.count += added.count;
  link.bytes += added.bytes;
  link.ns += added.ns;
  link.leastNsPerByte = Math.min(link.leastNsPerByte, added.leastNsPerByte);
}
