// Pairs sends with receives. A channel delivers in order, so all that is unknown is where each trace joins it.
import { append, groupBy } from '../../base/lists.ts';
import { median } from '../../base/numbers.ts';
import { alignMembers, type Member, spreadOf } from './align.ts';
import type { RcclKernel, Transfer } from './model.ts';

/** One rank's kernels that send or receive. */
export interface Party extends Member {
  rank: number;
}

/** A rank's transfers on one channel, each as a kernel of its own. */
interface End extends Party {
  transfers: Transfer[];
}

/** Past so many ranks that could be the peer, ends would agree by chance. */
const mostCandidates = 64;
/** Wall clocks differ by about this. */
const clockErrorNs = 1e6;

/** The ends under each key. A transfer without one is left out. */
function endsBy(parties: Party[], keyOf: (transfer: Transfer, rank: number, kernel: RcclKernel) => string | undefined) {
  const ends = new Map<string, End[]>();
  for (const party of parties) {
    const own = party.kernels
      .toSorted((a, b) => a.start - b.start)
      .flatMap((kernel) => (kernel.transfers ?? []).map((transfer) => ({ kernel, transfer })));
    const sideOf = ({ kernel, transfer }: (typeof own)[0]): string => {
      const key = keyOf(transfer, party.rank, kernel);
      return key === undefined ? '' : `${Number(transfer.receives)}${key}`;
    };
    for (const [side, some] of groupBy(own, sideOf)) {
      const kernels = some.map(({ kernel, transfer }) => ({ ...kernel, operation: 'send', count: transfer.count }));
      if (side) append(ends, side.slice(1), { ...party, kernels, transfers: some.map(({ transfer }) => transfer) });
    }
  }
  return [...ends.values()];
}

const receives = ({ transfers }: End): boolean => transfers[0].receives;

/**
 * A label such as `nccl:send 0->1` counts within a group that it does not name. The peer is the rank with the opposite
 * label: the one that a group puts there, or else the one whose kernels end nearest.
 */
export function resolvePeers(parties: Party[], groups: number[][]): void {
  const labelOf = ({ peer, between }: Transfer, _: number, { library }: RcclKernel) =>
    peer === undefined && between ? `${library} ${between}` : undefined;
  for (const ends of endsBy(parties, labelOf)) {
    const free = new Set(ends.filter(receives));
    for (const sender of ends.filter((end) => !receives(end))) {
      const [from, to] = sender.transfers[0].between as [number, number];
      const placed = new Set(groups.flatMap((ranks) => (ranks[from] === sender.rank ? ranks[to] : [])));
      if (from === sender.rank) placed.add(to);
      const others = [...free].filter(({ rank }) => rank !== sender.rank);
      const likely = others.filter(({ rank }) => placed.has(rank));
      const receiver = nearestOf(sender, likely.length > 0 ? likely : others, likely.length === 1);
      if (!receiver) continue;
      free.delete(receiver);
      for (const transfer of sender.transfers) transfer.peer = receiver.rank;
      for (const transfer of receiver.transfers) transfer.peer = sender.rank;
    }
  }
}

function nearestOf(sender: End, candidates: End[], isSure: boolean): End | undefined {
  if (isSure || candidates.length > mostCandidates) return isSure ? candidates[0] : undefined;
  const scored = candidates.flatMap((end) => {
    const pairs = alignMembers([sender, end]).filter(({ kernels }) => kernels.length === 2);
    const isPlausible = pairs.length >= Math.min(sender.kernels.length, end.kernels.length) / 2;
    return isPlausible ? { end, apartNs: median(pairs.map(spreadOf)) } : [];
  });
  return scored.sort((a, b) => a.apartNs - b.apartNs)[0]?.end;
}

/** Gives a number on its channel to each transfer whose peer is known. False if some have theirs alone. */
export function numberTransfers(parties: Party[]): boolean {
  let areAllPaired = true;
  const channelOf = ({ peer, receives }: Transfer, rank: number) =>
    peer === undefined ? undefined : `${receives ? [peer, rank] : [rank, peer]}`;
  for (const ends of endsBy(parties, channelOf)) {
    const [first, second] = ends;
    const partners = second ? partnersOf(first, second) : [];
    let last = first.transfers.length;
    for (const [index, transfer] of first.transfers.entries()) transfer.sequence = index + 1;
    for (const [index, transfer] of second?.transfers.entries() ?? []) {
      const partner = first.transfers[partners[index] ?? -1];
      transfer.sequence = partner?.sequence ?? ++last;
      if (partner) [transfer.bytes, partner.bytes] = [transfer.bytes ?? partner.bytes, partner.bytes ?? transfer.bytes];
    }
    areAllPaired &&= last === first.transfers.length && last === second?.transfers.length;
  }
  return areAllPaired;
}

/**
 * For each transfer of `second`, the index of its partner. A small send ends before its receive begins, and a batch
 * ends with its last transfer. So ends only tell the offset between the two, and order does the rest.
 */
function partnersOf(first: End, second: End): (number | undefined)[] {
  const indexes = new Map([first, second].flatMap(({ kernels }) => kernels.map((one, index) => [one, index] as const)));
  const anchors = alignMembers([first, second])
    .filter(({ kernels }) => kernels.length === 2)
    .map(({ kernels: [a, b] }) => {
      const [at, partner] = [indexes.get(b) as number, indexes.get(a) as number];
      return { at, offset: partner - at, apartNs: Math.abs(a.end + first.shiftNs - b.end - second.shiftNs) };
    })
    .sort((a, b) => a.at - b.at);
  const { length } = second.kernels;
  const shifted = anchors.filter(({ offset, apartNs }) => offset !== 0 && apartNs < clockErrorNs);
  if (length === first.kernels.length && shifted.length <= length / 2) return [...second.kernels.keys()];
  const partners: (number | undefined)[] = [];
  const taken = new Set<number>();
  for (const [index, { at, offset }] of anchors.entries()) {
    const [before, after] = [anchors[index - 1], anchors[index + 1]];
    const until = !after ? length : after.offset === offset ? after.at : at + 1;
    for (let own = before ? at : 0; own < until; own++) {
      if (!taken.has(own + offset)) partners[own] = own + offset;
      taken.add(own + offset);
    }
  }
  return partners;
}
