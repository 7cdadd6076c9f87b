// Splits each collective into waiting and transfer. A collective is named by its first row in the join.
import { EndpointFlag } from '../../tables/endpoints.ts';
import { entry, selectNth } from '../base/numbers.ts';
import { isMatched, isOneOperation, membersAgree } from '../match/agreement.ts';
import type { Join } from '../match/join.ts';
import { collectiveAt, memberAt } from '../match/objects.ts';
import {
  type CollectiveTotal,
  emptyCollectiveTotals,
  emptyLateness,
  emptySizeClass,
  type Instance,
  isAmongWorst,
  keepLoose,
  keepWorst,
  type SizeClass,
  totalOf,
} from './collective-totals.ts';
import { CollectiveProgress, isNonBlocking } from './progress.ts';
import { leastHeldNs, nobody, releasersOf } from './releasers.ts';
import { WaitKind } from './wait-record.ts';
import { shortestWaitNs, type WaitSpiller, waitFor } from './waits.ts';

const mostMembersShown = 48;
const never = Number.POSITIVE_INFINITY;

/** A total, with the size class that it last used. */
interface TotalAtHand {
  total: CollectiveTotal;
  bytes: number;
  sizeClass: SizeClass | undefined;
}

export class CollectiveAnalyser {
  readonly totals = emptyCollectiveTotals();
  /** By communicator and shape. */
  private readonly atHand: (TotalAtHand | undefined)[][];
  /** By row. */
  private waitsNs = new Float64Array(0);
  private causes = new Int32Array(0);
  private readonly progress: CollectiveProgress;
  private scratch = new Float64Array(0);

  constructor(
    private readonly join: Join,
    private readonly waits: WaitSpiller,
  ) {
    this.progress = new CollectiveProgress(join, waits.errorsNs);
    this.atHand = join.catalogue.communicators.map(() => []);
  }

  add(first: number): void {
    const { join } = this;
    const { readyNs, endNs, flags, share, bytes: sizes, shape, communicator } = join.sides;
    const end = join.ends[first];
    const isHeld = isNonBlocking(join.sides, first) && this.progress.settle(first);
    let earliest = first;
    let last = first;
    let bytes = 0;
    let anyFlags = 0;
    let firstEndNs = never;
    let lastEndNs = -never;
    let shortestNs = never;
    for (let row = first; row < end; row++) {
      if (readyNs[row] < readyNs[earliest]) earliest = row;
      if (readyNs[row] > readyNs[last]) last = row;
      if (sizes[row] > bytes) bytes = sizes[row];
      if (endNs[row] < firstEndNs) firstEndNs = endNs[row];
      if (endNs[row] > lastEndNs) lastEndNs = endNs[row];
      if (endNs[row] - readyNs[row] < shortestNs) shortestNs = endNs[row] - readyNs[row];
      anyFlags |= flags[row];
    }
    const matched = isMatched(join, first);
    const atHand = this.atHand[communicator[first]][shape[first]] ?? this.fetchTotal(first);
    const { total } = atHand;
    const { detail } = this.waits;
    const hasDetail = detail.holds(endNs[last]);
    const isWhole = matched && lastEndNs < never;
    // Few are kept, and the edges of windows must not crowd out a mismatch or a hang.
    if (!isWhole && !(detail.isPast(readyNs[earliest], lastEndNs) && membersAgree(join, first))) this.keepLoose(first);
    if (matched) {
      total.count++;
      total.bytes += bytes;
    } else if (hasDetail) this.addUnmatched(first, total);
    if (anyFlags & EndpointFlag.untimed || !hasDetail || !(matched || this.isPartial(first))) return;

    const { pattern, management } = join.operations[shape[first]];
    const spreadNs = readyNs[last] - readyNs[earliest];
    if (this.causes.length < join.ends.length) this.makeRoom(join.ends.length);
    const waitNs =
      spreadNs < shortestWaitNs && pattern !== 'neighbours' ? 0 : this.addWaits(first, last, matched, isHeld);
    if (anyFlags & EndpointFlag.napped) this.waits.addNaps(first, end);
    // An RCCL call usually only enqueues. Its host times tell of waiting only where all stayed until the last came.
    const showsTransfer = join.isRccl[communicator[first]] === 0 || (flags[last] & EndpointFlag.onGpu) !== 0;
    if (!showsTransfer && firstEndNs < readyNs[last]) return;
    total.timed++;
    total.waitNs += part(waitNs, share[last]);
    if (!isWhole) return;

    total.startSpreadNs += part(spreadNs, share[last]);
    // Where all wait for all, the shortest stay is free of waiting and needs no common clock.
    let transferNs: number | null = pattern === 'all' ? shortestNs : lastEndNs - readyNs[last];
    if (!showsTransfer) transferNs = null;
    else if (anyFlags & EndpointFlag.nonBlocking) transferNs = this.watchedNs(first, last, pattern === 'all');
    if (transferNs !== null) {
      const sizeClass = (bytes === atHand.bytes && atHand.sizeClass) || fetchSizeClass(atHand, bytes);
      sizeClass.count++;
      sizeClass.bytes += bytes;
      sizeClass.transferNs += part(transferNs, share[last]);
    }
    if (end - first === 1) return;
    const gpuWasLate = this.addLateness(total, first, last);
    if (waitNs > 0 && !management && isAmongWorst(this.totals, waitNs)) {
      this.keepWorst(total, first, last, { bytes, waitNs, transferNs, gpuWasLate });
    }
  }

  /** A non-blocking transfer is timed only by a member that was awake in its wait for most of it. */
  private watchedNs(first: number, last: number, isForAll: boolean): number | null {
    const { readyNs, startNs, endNs, flags } = this.join.sides;
    let watchedNs: number | null = null;
    for (let row = first; row < this.join.ends[first]; row++) {
      const ns = endNs[row] - readyNs[last];
      if (ns < 0 || endNs[row] - startNs[row] < ns / 2 || flags[row] & EndpointFlag.napped) continue;
      if (watchedNs === null || ns < watchedNs === isForAll) watchedNs = ns;
    }
    return watchedNs;
  }

  private fetchTotal(first: number): TotalAtHand {
    const { sides, catalogue } = this.join;
    const [communicator, shape] = [sides.communicator[first], sides.shape[first]];
    const total = totalOf(this.totals, catalogue.communicators[communicator].key, catalogue.shapes[shape].operation);
    const atHand = { total, bytes: Number.NaN, sizeClass: undefined };
    this.atHand[communicator][shape] = atHand;
    return atHand;
  }

  private keepLoose(first: number): void {
    const { sides, catalogue } = this.join;
    const { key } = catalogue.communicators[sides.communicator[first]];
    keepLoose(this.totals, key, sides.sequence[first], () => collectiveAt(this.join, first));
  }

  private addUnmatched(first: number, total: CollectiveTotal): void {
    if (!this.waits.detail.excuses(this.join.sides.endNs[first])) {
      total.unmatched++;
      total.unmatchedBytes += this.join.sides.bytes[first];
    }
    if (total.operation === 'finalize') return;
    for (let row = first; row < this.join.ends[first]; row++) {
      this.waits.addUnmatched(this.join.sides, row, WaitKind.collective);
    }
  }

  /** With members missing, the waiting among the rest is real, but whose fault it was is unknown. */
  private isPartial(first: number): boolean {
    const { sides, ends, catalogue } = this.join;
    const count = ends[first] - first;
    return (
      count > 1 && count < catalogue.communicators[sides.communicator[first]].size && isOneOperation(this.join, first)
    );
  }

  /** Leaves each member's wait in `waitsNs`, and returns their sum. */
  private addWaits(first: number, last: number, matched: boolean, isHeld: boolean): number {
    const { sides, ends, isRccl, operations } = this.join;
    const { waitsNs, scratch, causes, waits } = this;
    const end = ends[first];
    const waitsForAll = operations[sides.shape[first]].pattern === 'all';
    if (!waitsForAll) this.findCauses(first, last);
    const inRccl = isRccl[sides.communicator[first]] === 1;
    let waiters = 0;
    let sumNs = 0;
    for (let row = first; row < end; row++) {
      if (waitsForAll) causes[row] = isHeld ? this.progress.causeOf(row) : last;
      const cause = causes[row];
      let lengthNs = 0;
      if (cause !== nobody) {
        lengthNs = waitFor(
          sides,
          row,
          cause,
          isHeld ? this.progress.releaseOf(row, cause) : sides.readyNs[cause],
          inRccl,
        );
      }
      waitsNs[row] = lengthNs;
      sumNs += lengthNs;
      if (lengthNs > 0) scratch[waiters++] = lengthNs;
    }
    if (waiters === 0) return 0;
    const typicalNs = scratch[selectNth(scratch, waiters, waiters >> 1)];
    for (let row = first; row < end; row++) {
      if (waitsNs[row] > 0) waits.add(row, causes[row], waitsNs[row], typicalNs, WaitKind.collective, matched);
    }
    return sumNs;
  }

  private makeRoom(rows: number): void {
    [this.waitsNs, this.scratch, this.causes] = [new Float64Array(rows), new Float64Array(rows), new Int32Array(rows)];
  }

  /** Whom each member needs, where not all need all. */
  private findCauses(first: number, last: number): void {
    const { sides, ends, operations, catalogue } = this.join;
    const { readyNs, startNs, endNs, member } = sides;
    const { causes } = this;
    const end = ends[first];
    const { pattern } = operations[sides.shape[first]];
    let root = end - 1;
    while (root >= first && member[root] !== sides.peerOrRoot[first]) root--;
    if (root < first) root = nobody;
    let releaserOf: ((row: number) => number) | undefined;
    for (let row = first, latestSoFar = first; row < end; row++) {
      if (readyNs[row] > readyNs[latestSoFar]) latestSoFar = row;
      let cause = nobody;
      if (pattern === 'prefix') cause = latestSoFar;
      else if (pattern === 'toRoot' && row === root) cause = last;
      // A broadcast passes from member to member: one that is still in it when the last comes was held by that one.
      else if (pattern === 'fromRoot' && endNs[row] >= readyNs[last]) cause = last;
      else {
        if (pattern === 'neighbours' || endNs[row] - startNs[row] >= leastHeldNs) {
          releaserOf ??= releasersOf(this.join, first);
          cause = releaserOf(row);
        }
        if (cause === nobody && pattern === 'fromRoot') cause = root;
        if (cause === nobody && pattern === 'neighbours') this.waits.addUnseen(sides, row);
      }
      causes[row] = cause;
    }
    if (catalogue.communicators[sides.communicator[first]].firstGroup === undefined) return;
    causes.fill(nobody, first, end);
    for (let row = first; row < end; row++) this.waits.addUnseen(sides, row);
  }

  /**
   * The last member's lateness is its GPU's as far as its kernel sat longer in the queue than the others' did, and
   * otherwise its host's. Returns whether it was mostly the GPU's.
   */
  private addLateness(total: CollectiveTotal, first: number, last: number): boolean {
    const { readyNs, calledNs, flags, share, rank } = this.join.sides;
    const lateness = entry(total.last, rank[last], emptyLateness);
    lateness.count++;
    if (flags[last] & EndpointFlag.callUnseen) return false;
    const { scratch } = this;
    const lateNs = readyNs[last] - scratch[this.selectTypical(first, last, false)];
    if (!(flags[last] & EndpointFlag.onGpu)) {
      lateness.hostLateNs += part(lateNs, share[last]);
      return false;
    }
    const queuedLongerNs = readyNs[last] - calledNs[last] - scratch[this.selectTypical(first, last, true)];
    const gpuBusyNs = Math.max(0, Math.min(lateNs, queuedLongerNs));
    lateness.gpuBusyNs += part(gpuBusyNs, share[last]);
    lateness.hostLateNs += part(lateNs - gpuBusyNs, share[last]);
    return gpuBusyNs > lateNs / 2;
  }

  /** Where in `scratch` it leaves the median of when the others were ready, or of how long after their calls. */
  private selectTypical(first: number, last: number, sinceCall: boolean): number {
    const { readyNs, calledNs } = this.join.sides;
    const { scratch } = this;
    let count = 0;
    for (let row = first, end = this.join.ends[first]; row < end; row++) {
      if (row !== last) scratch[count++] = readyNs[row] - (sinceCall ? calledNs[row] : 0);
    }
    return selectNth(scratch, count, count >> 1);
  }

  private keepWorst(
    { communicator, operation }: CollectiveTotal,
    first: number,
    last: number,
    figures: Pick<Instance, 'bytes' | 'waitNs' | 'transferNs' | 'gpuWasLate'>,
  ): void {
    const { flags, sequence, rank, calledNs, startNs, endNs } = this.join.sides;
    const members = this.rowsToShow(first, last).map((row) => ({
      rank: rank[row],
      called_ns: calledNs[row],
      start_ns: startNs[row],
      end_ns: endNs[row],
      wait_ns: this.waitsNs[row],
    }));
    const latest = Object.assign(memberAt(this.join, last), { callSeen: !(flags[last] & EndpointFlag.callUnseen) });
    keepWorst(this.totals, [{ communicator, operation, sequence: sequence[first], last: latest, members, ...figures }]);
  }

  /** The latest half, and an even sample of the rest. */
  private rowsToShow(first: number, last: number): number[] {
    const readyNs = this.join.sides.readyNs.subarray(first, this.join.ends[first]);
    const half = Math.min(readyNs.length, mostMembersShown / 2);
    const step = Math.ceil((readyNs.length - half) / half);
    this.scratch.set(readyNs);
    const lateNs = this.scratch[selectNth(this.scratch, readyNs.length, readyNs.length - half)];
    const rows: number[] = [];
    for (let index = 0, early = 0; index < readyNs.length; index++) {
      if (
        readyNs[index] > lateNs ||
        first + index === last ||
        early++ % step === 0 ||
        readyNs.length <= mostMembersShown
      )
        rows.push(first + index);
    }
    return rows;
  }
}

const part = (ns: number, share: number): number => (share === 1 ? ns : Math.round(ns * share));

function fetchSizeClass(atHand: TotalAtHand, bytes: number): SizeClass {
  atHand.bytes = bytes;
  atHand.sizeClass = entry(atHand.total.sizes, bytes === 0 ? 0 : 2 ** Math.ceil(Math.log2(bytes)), emptySizeClass);
  return atHand.sizeClass;
}
