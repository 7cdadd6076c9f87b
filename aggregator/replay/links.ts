// Who needs whom in messages and collectives, whether or not that made it wait. Sides are rows of a join.
import { EndpointFlag } from '../../tables/endpoints.ts';
import { MomentFlag, MomentKind, WorkKey } from '../../tables/replay.ts';
import { isMatched } from '../match/agreement.ts';
import type { Join } from '../match/join.ts';
import type { Detail } from '../model/thinning.ts';
import { releaseOf, slackOf, surelyEagerBytes } from '../waits/progress.ts';
import { leastHeldNs, nobody, releasersOf } from '../waits/releasers.ts';
import { shortestWaitNs } from '../waits/waits.ts';
import { apart, type Exchanges, joinPlaces } from './exchanges.ts';
import { collectiveLoad, messageLoad, sizeOnly } from './loads.ts';
import { type MomentWriter, noSlot, openingNs } from './moments.ts';

/** No MPI sends more than this without its receiver. */
const surelyRendezvousBytes = 65_536;
/** A shorter stay of a side that needs nobody counts as work. */
const leastStayNs = 2000;
/** In a scan, a member needs so many of those before it, and the latest. */
const mostEarlier = 8;
const never = Number.POSITIVE_INFINITY;

/** Sides of messages and collectives. */
export interface LinkCounts {
  known: number;
  unknown: number;
}

export class LinkWriter {
  readonly counts: LinkCounts = { known: 0, unknown: 0 };
  readonly exchanges: Exchanges;
  /** By place. */
  private readonly isSynchronous: boolean[];
  /** The rows that are still to be linked. */
  private needy = new Int32Array(0);
  /** The flags that tell what the collective at hand moves. */
  private load = 0;

  /** What ends outside the `detail` is left out. `errorsNs` has the bound on each node's clock. */
  constructor(
    private readonly join: Join,
    private readonly moments: MomentWriter,
    private readonly tracksPerRank: number,
    private readonly detail: Detail,
    private readonly errorsNs: Float64Array,
  ) {
    this.exchanges = apart(join.catalogue.places.length);
    this.isSynchronous = join.catalogue.places.map(({ name }) => name === 'MPI_Ssend');
  }

  addMessages(rows: number): void {
    const { flags, endNs, communicator, place } = this.join.sides;
    this.makeRoom();
    let sends = 0;
    for (let send = 0; send < rows; send += 2) {
      const receive = send + 1;
      const eitherFlags = flags[send] | flags[receive];
      if (eitherFlags & EndpointFlag.missing) this.addUnknown(flags[send] & EndpointFlag.missing ? receive : send);
      else if (eitherFlags & EndpointFlag.listened) this.addListened(send);
      else if (this.join.isRccl[communicator[send]] !== 1 || this.showsOrder(send, receive + 1)) {
        this.counts.known += 2;
        joinPlaces(this.exchanges, place[send], place[receive]);
        if (this.has(endNs[receive])) this.link(receive, send, messageLoad(this.join, receive, send));
        if (this.has(endNs[send])) this.needy[sends++] = send;
      }
    }
    // One side's moments pack better than both in turn.
    for (let at = 0; at < sends; at++) {
      const send = this.needy[at];
      const load = messageLoad(this.join, send, send + 1);
      if (this.needsReceiver(send, send + 1)) this.link(send, send + 1, load);
      else this.leaveAlone(send, load | MomentFlag.partial);
    }
  }

  addCollective(first: number): void {
    const { join } = this;
    const { readyNs, member, peerOrRoot, shape, communicator } = join.sides;
    const end = join.ends[first];
    if (!isMatched(join, first)) {
      for (let row = first; row < end; row++) this.addUnknown(row);
      return;
    }
    if (join.isRccl[communicator[first]] === 1 && !this.showsOrder(first, end)) return;
    this.counts.known += end - first;
    this.makeRoom();
    const { pattern, management } = join.operations[shape[first]];
    const local = management || join.catalogue.shapes[shape[first]].operation === 'file_all' ? MomentFlag.local : 0;
    this.load = local ? 0 : collectiveLoad(join, first);
    const root = first + peerOrRoot[first];
    const hasRoot = root >= first && root < end && member[root] === peerOrRoot[first];
    const isForAll = pattern === 'all' || pattern === 'neighbours' || (pattern !== 'prefix' && !hasRoot);
    let last = first;
    for (let row = first; row < end; row++) if (readyNs[row] > readyNs[last]) last = row;

    if (!isForAll || !this.meet(first, end, readyNs[last], local)) this.linkMembers(first, last, root, isForAll, local);
  }

  /** `last` is the member that came last. */
  private linkMembers(first: number, last: number, root: number, isForAll: boolean, local: number): void {
    const { join } = this;
    const { readyNs, startNs, endNs, bytes, shape } = join.sides;
    const { pattern, synchronises } = join.operations[shape[first]];
    const end = join.ends[first];
    let needAll = 0;
    let needRoot = 0;
    let releaserOf: ((row: number) => number) | undefined;
    const { needy } = this;
    for (let row = first, latestBefore = first; row < end; row++) {
      // Trees and rings pass data from member to member: one that was still there when the last came was held by it.
      let wasHeld =
        this.stayedFor(row, last, readyNs[last]) &&
        ((last !== root && readyNs[last] - startNs[row] >= shortestWaitNs) || bytes[row] >= surelyRendezvousBytes);
      if (!this.has(endNs[row])) continue;
      if (!wasHeld && !isForAll && pattern !== 'prefix' && endNs[row] - startNs[row] >= leastHeldNs) {
        releaserOf ??= releasersOf(join, first);
        const releaser = releaserOf(row);
        wasHeld = releaser !== nobody && (pattern === 'toRoot' || releaser !== root);
      }
      if (pattern === 'prefix' && row > first) this.linkToEarlier(row, first, latestBefore);
      else if (isForAll || (pattern === 'toRoot' && row === root) || (wasHeld && pattern !== 'prefix')) {
        needy[needAll++] = row;
      } else if (pattern === 'fromRoot' && row !== root) needy[end - first - ++needRoot] = row;
      else this.leaveAlone(row, this.load);
      if (readyNs[row] > readyNs[latestBefore]) latestBefore = row;
    }
    if (needAll > 0) this.linkAll(0, needAll, first, end, synchronises === true, local);
    if (needRoot > 0) this.linkAll(end - first - needRoot, end - first, root, root + 1, true, 0);
  }

  /** A one-sided call that waited for that release. */
  addHeld(waiter: number, cause: number): void {
    if (this.has(this.join.sides.endNs[waiter])) this.link(waiter, cause, 0);
  }

  private has(endNs: number): boolean {
    return endNs < never && this.detail.holds(endNs);
  }

  private makeRoom(): void {
    if (this.needy.length < this.join.ends.length) this.needy = new Int32Array(this.join.ends.length);
  }

  /** Most collectives block, and have all members inside when the last comes. Those take half the moments. */
  private meet(first: number, end: number, fullNs: number, more: number): boolean {
    const { readyNs, startNs, endNs, flags, rank, place } = this.join.sides;
    for (let row = first; row < end; row++) {
      const isInside = readyNs[row] === startNs[row] && endNs[row] >= fullNs && this.has(endNs[row]);
      if (!isInside || flags[row] & EndpointFlag.onGpu) return false;
    }
    for (let row = first; row < end; row++) {
      this.moments.add(
        MomentKind.hostPost,
        fullNs,
        rank[row] * this.tracksPerRank,
        endNs[row] - fullNs,
        startNs[row] - fullNs,
        more | MomentFlag.meets | (row === end - 1 ? MomentFlag.last : 0) | this.load,
        keyOf(place[row], flags[row]),
      );
    }
    return true;
  }

  /** Without kernel times, RCCL's calls show the order of things only if all stayed until the last came. */
  private showsOrder(first: number, end: number): boolean {
    const { flags, readyNs, endNs } = this.join.sides;
    let allFlags = -1;
    let anyFlags = 0;
    let lastReadyNs = -never;
    let firstEndNs = never;
    for (let row = first; row < end; row++) {
      allFlags &= flags[row];
      anyFlags |= flags[row];
      lastReadyNs = Math.max(lastReadyNs, readyNs[row]);
      firstEndNs = Math.min(firstEndNs, endNs[row]);
    }
    if (allFlags & EndpointFlag.onGpu || (!(anyFlags & EndpointFlag.untimed) && firstEndNs >= lastReadyNs)) return true;
    if (!(allFlags & EndpointFlag.untimed) && !this.detail.excuses(lastReadyNs)) this.counts.unknown += end - first;
    return false;
  }

  /** Whether the waiter may still have been inside at that time of the cause's. */
  private stayedFor(waiter: number, cause: number, ns: number): boolean {
    const { sides } = this.join;
    return ns <= sides.endNs[waiter] || ns <= sides.endNs[waiter] + slackOf(sides, this.errorsNs, waiter, cause);
  }

  private needsReceiver(send: number, receive: number): boolean {
    const { readyNs, startNs, endNs, bytes, flags, place } = this.join.sides;
    if (!this.stayedFor(send, receive, readyNs[receive])) return false;
    if (bytes[send] >= surelyRendezvousBytes || flags[send] & EndpointFlag.onGpu) return true;
    if (this.isSynchronous[place[send]]) return true;
    // Its call's other messages explain the stay better than a fault of the clocks.
    if (flags[send] & EndpointFlag.amongOthers && readyNs[receive] > endNs[send]) return false;
    const releasedNs = releaseOf(this.join.sides, send, receive);
    if (releasedNs - startNs[send] < shortestWaitNs) return false;
    return (
      bytes[send] >= surelyEagerBytes || releasedNs > readyNs[receive] || !(flags[send] & EndpointFlag.amongOthers)
    );
  }

  private link(waiter: number, cause: number, load: number): void {
    const { sides } = this.join;
    const slot = this.moments.newSlot();
    // A receive after a probe or a loop of them is posted inside its own stay, and was ready from the start of that.
    this.post(cause, Math.min(releaseOf(sides, waiter, cause), sides.startNs[cause]), sides.endNs[waiter], slot);
    this.leave(waiter, slot, load | MomentFlag.last);
  }

  private linkToEarlier(waiter: number, first: number, latest: number): void {
    const { readyNs, endNs } = this.join.sides;
    const slot = this.moments.newSlot();
    const from = Math.max(first, waiter - mostEarlier);
    if (latest < from) this.post(latest, readyNs[latest], endNs[waiter], slot);
    for (let row = from; row < waiter; row++) this.post(row, readyNs[row], endNs[waiter], slot);
    this.leave(waiter, slot, this.load | MomentFlag.last);
  }

  /**
   * The rows in that part of `needy` need those from `first` up to `end`. One that came after a waiter had left was not
   * needed by it, unless it is `sure` to have been and their clocks differ.
   */
  private linkAll(from: number, to: number, first: number, end: number, sure: boolean, flags: number): void {
    const { calledNs, readyNs, endNs, node, flags: ownFlags } = this.join.sides;
    const { needy } = this;
    let firstOut = needy[from];
    let lastOut = firstOut;
    for (let at = from; at < to; at++) {
      if (endNs[needy[at]] < endNs[firstOut]) firstOut = needy[at];
      if (endNs[needy[at]] >= endNs[lastOut]) lastOut = needy[at];
    }
    const slot = this.moments.newSlot();
    for (let row = first; row < end; row++) {
      // One that held the others until its wait was needed at its post too, by those that left before.
      const holds = ownFlags[row] & EndpointFlag.nonBlocking && readyNs[row] > calledNs[row];
      const postedNs = holds ? calledNs[row] : readyNs[row];
      const isNeeded = this.stayedFor(firstOut, row, postedNs) || (sure && node[row] !== node[firstOut]);
      if (isNeeded) this.post(row, postedNs, endNs[firstOut], slot);
      else if (postedNs < endNs[lastOut]) this.post(row, postedNs, endNs[lastOut], slot);
      if (holds) this.post(row, readyNs[row], endNs[lastOut], slot);
    }
    for (let at = from; at < to; at++) {
      this.leave(needy[at], slot, this.load | flags | (needy[at] === lastOut ? MomentFlag.last : 0));
    }
  }

  /** The clocks may put it after the moment that needs it. The replay waits for it all the same. */
  private post(row: number, readyNs: number, neededNs: number, slot: number): void {
    const { startNs, endNs, flags, rank, place } = this.join.sides;
    const onGpu = flags[row] & EndpointFlag.onGpu;
    const ns = Math.min(onGpu ? readyNs + openingNs(endNs[row] - readyNs) : readyNs, neededNs - 1);
    const key = keyOf(place[row], flags[row]) | (readyNs < startNs[row] ? WorkKey.nonBlocking : 0);
    const kind = onGpu ? MomentKind.kernelPost : MomentKind.hostPost;
    this.moments.add(kind, ns, rank[row] * this.tracksPerRank, slot, readyNs - ns, 0, key);
  }

  private leave(row: number, slot: number, more: number): void {
    const { startNs, endNs, flags, rank, place } = this.join.sides;
    const onGpu = flags[row] & EndpointFlag.onGpu ? MomentFlag.onGpu : 0;
    this.moments.add(
      MomentKind.leave,
      endNs[row],
      rank[row] * this.tracksPerRank,
      slot,
      endNs[row] - startNs[row],
      more | onGpu,
      keyOf(place[row], flags[row]),
    );
  }

  private leaveAlone(row: number, more: number): void {
    const { startNs, endNs } = this.join.sides;
    if (endNs[row] - startNs[row] >= leastStayNs) this.leave(row, noSlot, more);
  }

  /** A listening thread is on no track, so its partner's stay is taken as it was. */
  private addListened(send: number): void {
    this.counts.known += 2;
    const { endNs, bytes } = this.join.sides;
    for (const row of [send, send + 1]) if (this.has(endNs[row])) this.leaveAlone(row, sizeOnly(bytes, row));
  }

  private addUnknown(row: number): void {
    const { endNs, flags } = this.join.sides;
    if (!this.has(endNs[row]) || flags[row] & EndpointFlag.untimed) return;
    // At the edge of a window, the stay is taken as it was.
    const isExcused = this.detail.excuses(endNs[row]);
    if (!isExcused) this.counts.unknown++;
    this.leaveAlone(row, isExcused ? MomentFlag.local : MomentFlag.unmatched);
  }
}

const keyOf = (place: number, flags: number): number =>
  (place * WorkKey.place) | (flags & EndpointFlag.collective ? WorkKey.collective : 0);
