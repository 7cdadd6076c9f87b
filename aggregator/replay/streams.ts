// Who needs whom within a rank that has a GPU. Traces do not record events between streams, and by default no launches,
// so this is inferred from the order of launches and from what had just ended when something began.
import { MomentFlag, MomentKind, replayLimits, WorkKey } from '../../tables/replay.ts';
import type { Batch } from '../model/batch.ts';
import type { GpuUse, IdlePiece } from '../model/gpu-use.ts';
import type { Settings } from '../model/merge.ts';
import type { Thinning, Window } from '../model/thinning.ts';
import type { Span } from '../model/work-table.ts';
import { GpuEvent, GpuEvents, Is } from './gpu-events.ts';
import { IdleSweep } from './idle-sweep.ts';
import { idleKey, type MomentWriter, noSlot, openingNs, streamTracks } from './moments.ts';

const { mostLatencyNs, overlapNs } = replayLimits;
/** Both are powers of two. */
const mostRecent = 4096;
const mostLaunches = 1 << 17;
/** Kernels that were queued follow each other more closely. */
const leastGapNs = 10_000;
/** A kernel starts this soon after all that it needs. */
const mostLagNs = 20_000;
/** The host is behind so long a gap, even if it has not been heard of since its last launch. */
const hostGapNs = 200_000;
/** Of a silence of the host's, which must be so long. */
const silentWait = { busyShare: 0.9, leastNs: 1e6 };
const longAgo = Number.NEGATIVE_INFINITY;

const communicates = (is: Is): boolean => is === Is.operation || is === Is.stray;

/** The host's work before a launch or a wait is named by a place that no call of MPI has. */
const placeOf = (key: number): number => (WorkKey.kernel >> 1) | (key & ((WorkKey.kernel >> 1) - WorkKey.place));

/** The latest launches' times, by a number that rises. */
class Launches {
  private readonly entries = new Float64Array(3 * mostLaunches);
  private rank = 0;

  forget(): void {
    this.rank++;
  }

  set(number: number, ns: number): void {
    const at = 3 * (number & (mostLaunches - 1));
    this.entries[at] = this.rank;
    this.entries[at + 1] = number;
    this.entries[at + 2] = ns;
  }

  /** NaN if it is unknown. */
  get(number: number): number {
    const at = 3 * (number & (mostLaunches - 1));
    return this.entries[at] === this.rank && this.entries[at + 1] === number ? this.entries[at + 2] : Number.NaN;
  }
}

class Stream {
  id = Number.NaN;
  track = 0;
  /** Its latest kernels, as a ring of `GpuEvent`s. The last is not yet written, unless it is an operation. */
  readonly recent = new Float64Array(mostRecent * GpuEvent.fields);
  count = 0;
  last = 0;
  /** What the last one waits for, if that is still to be written. */
  slot = noSlot;
  /** By stream: the end of its last kernel that this one is known to come after. */
  readonly neededNs = new Float64Array(streamTracks);
  /** The rank's marked idle time when the last one began. */
  markedNs = 0;

  get endNs(): number {
    return this.recent[this.last + GpuEvent.end];
  }

  begin(track: number, ns: number): void {
    [this.id, this.track, this.count, this.last] = [Number.NaN, track, 0, 0];
    this.recent[GpuEvent.end] = ns;
    this.neededNs.fill(ns);
    this.markedNs = 0;
  }

  push(events: Float64Array, at: number): void {
    this.last = (this.count++ & (mostRecent - 1)) * GpuEvent.fields;
    for (let field = 0; field < GpuEvent.fields; field++) this.recent[this.last + field] = events[at + field];
  }

  /** The end of its last kernel that ended by `ns`, and may have been launched before one with these numbers. */
  endBefore(ns: number, number: number, dispatch: number): number {
    const { recent, count } = this;
    const oldest = Math.max(0, count - mostRecent);
    let low = oldest;
    // Most often it is the last of all.
    for (let high = count, tried = count - 1; low < high; tried = (low + high) >> 1) {
      const at = (tried & (mostRecent - 1)) * GpuEvent.fields;
      const precedes =
        recent[at + GpuEvent.number] !== 0 && number !== 0
          ? recent[at + GpuEvent.number] <= number
          : dispatch === 0 || recent[at + GpuEvent.dispatch] <= dispatch;
      if (precedes && recent[at + GpuEvent.end] <= ns) low = tried + 1;
      else high = tried;
    }
    return low > oldest ? recent[((low - 1) & (mostRecent - 1)) * GpuEvent.fields + GpuEvent.end] : longAgo;
  }
}

/** A rank, and the part of its time that is replayed. */
export interface Linked {
  hostTrack: number;
  startNs: number;
  untilNs: number;
  thinning: Thinning | undefined;
  /** The job has no other rank to wait for. */
  isAlone: boolean;
  settings: Settings;
  /** What the use of its GPUs is measured over. */
  span: Span;
  /** If it is given, what each idle stretch has more than this is marked as a piece of work, by its `idleKey`. */
  keptGapNs: number | undefined;
}

/** It takes rank after rank. */
export class StreamLinker {
  private readonly events = new GpuEvents(
    (at) => this.take(at),
    (window) => this.enter(window),
  );
  private moments!: MomentWriter;
  private isAlone = false;
  private readonly streams = Array.from({ length: streamTracks }, () => new Stream());
  /** How many of them have had a kernel. They are the first. */
  private used = 0;
  private hostTrack = 0;
  private startNs = longAgo;
  private readonly hostNeededNs = new Float64Array(streamTracks);
  private readonly byNumber = new Launches();
  private readonly byLink = new Launches();
  /** The host's latest stay in MPI or in a wait for its GPU. */
  private stayStartNs = longAgo;
  private stayEndNs = longAgo;
  /** The latest time of the host that a kernel is known to come after. */
  private linkedNs = longAgo;
  /** When the host was last heard of, and for how long the GPU has worked since. */
  private readonly silence = { fromNs: longAgo, busyNs: 0, busyUntilNs: longAgo };
  private idle!: IdleSweep;
  private keptGapNs = Number.POSITIVE_INFINITY;
  private markedNs = 0;
  private markedUntilNs = longAgo;

  link(moments: MomentWriter, linked: Linked, batches: Iterable<Batch>): GpuUse | undefined {
    const { hostTrack, startNs, untilNs, isAlone, span, keptGapNs = Number.POSITIVE_INFINITY } = linked;
    [this.idle, this.keptGapNs, this.markedNs] = [new IdleSweep(startNs, span), keptGapNs, 0];
    [this.moments, this.hostTrack, this.startNs, this.isAlone, this.used] = [moments, hostTrack, startNs, isAlone, 0];
    this.stayStartNs = this.stayEndNs = this.linkedNs = this.markedUntilNs = longAgo;
    Object.assign(this.silence, { fromNs: startNs, busyNs: 0, busyUntilNs: longAgo });
    this.hostNeededNs.fill(startNs);
    for (const [index, stream] of this.streams.entries()) stream.begin(hostTrack + 1 + index, startNs);
    for (const launches of [this.byNumber, this.byLink]) launches.forget();
    this.events.begin(startNs, untilNs, linked.settings, linked.thinning?.windows);
    for (const batch of batches) this.events.add(batch);
    this.events.release();
    for (const stream of this.streams) this.endWork(stream);
    return this.idle.finish(linked.thinning?.parts.findLast(({ weight }) => weight > 0)?.endNs);
  }

  /** Nothing in it needs what came before the gap, but each stream keeps its track. */
  private enter(window: Window): void {
    const { startNs } = window;
    this.idle.enter(window);
    this.endSilence(startNs);
    this.startNs = startNs;
    this.hostNeededNs.fill(startNs);
    for (const stream of this.streams) {
      const { id, track } = stream;
      this.endWork(stream);
      stream.begin(track, startNs);
      [stream.id, stream.markedNs] = [id, this.markedNs];
    }
  }

  private take(at: number): void {
    const { records, showsSynchronising } = this.events;
    const is = records[at + GpuEvent.is];
    const startNs = records[at + GpuEvent.start];
    const endNs = records[at + GpuEvent.end];
    const idleNs = Math.max(0, this.idle.take(records, at) - this.keptGapNs);
    this.markedNs += idleNs;
    if (is === Is.launch && !showsSynchronising) this.guessSynchronising(startNs, true);
    if (showsSynchronising) this.followSilence(is, startNs, endNs);
    if (idleNs > 0) this.markedUntilNs = startNs;
    if (Number.isFinite(this.keptGapNs)) this.markHost(startNs, this.idle.spinningNs, 'spinning');
    if (is >= Is.work) this.start(records, at, idleNs);
    else if (is === Is.synchronised) this.synchronise(startNs, endNs, records[at + GpuEvent.key]);
    else if (is !== Is.launch) {
      if (is === Is.mpiCall && !showsSynchronising) this.guessSynchronising(startNs);
      this.markHost(startNs, idleNs);
      if (endNs < this.stayEndNs) return;
      this.stayStartNs = startNs;
      this.stayEndNs = endNs;
    } else if (records[at + GpuEvent.link] !== 0) this.byLink.set(records[at + GpuEvent.link], startNs);
    else this.byNumber.set(records[at + GpuEvent.number], startNs);
  }

  /** A mark within a stay would keep that from getting shorter, so only the part before the stay is marked. */
  private markHost(untilNs: number, idleNs: number, piece: IdlePiece = this.idle.reason): void {
    const ns = untilNs > this.stayStartNs && untilNs <= this.stayEndNs ? this.stayStartNs : untilNs;
    const lengthNs = idleNs - (untilNs - ns);
    if (lengthNs > 0) this.moments.add(MomentKind.kernelEnd, ns, this.hostTrack, noSlot, lengthNs, 0, idleKey(piece));
  }

  /** The host waited for all that had ended by then. */
  private synchronise(startNs: number, endNs: number, key: number): void {
    const { moments } = this;
    let slot = noSlot;
    for (let index = 0; index < this.used; index++) {
      const stream = this.streams[index];
      const { recent, last } = stream;
      const overNs = stream.endNs - endNs;
      const isEnding = overNs > 0 && overNs <= openingNs(endNs - recent[last + GpuEvent.start]);
      if (isEnding && !communicates(recent[last + GpuEvent.is])) recent[last + GpuEvent.end] = endNs;
      const neededNs = stream.endBefore(endNs, 0, 0);
      if (neededNs <= this.hostNeededNs[index]) continue;
      this.hostNeededNs[index] = neededNs;
      slot ||= moments.newSlot();
      moments.add(MomentKind.streamPost, neededNs, stream.track, slot, 0, 0, 0);
    }
    if (slot === noSlot) return;
    moments.add(MomentKind.synchronised, endNs, this.hostTrack, slot, endNs - startNs, MomentFlag.last, placeOf(key));
  }

  /**
   * Where no wait for the GPU is recorded, a host that calls MPI once its GPU is idle has waited for it. So has one that
   * was long silent, and launches the moment that its GPU falls idle.
   */
  private guessSynchronising(ns: number, isLaunch = false): void {
    let idleFromNs = longAgo;
    for (let index = 0; index < this.used; index++) idleFromNs = Math.max(idleFromNs, this.streams[index].endNs);
    const fromNs = Math.max(this.stayEndNs, this.linkedNs, this.startNs);
    if (isLaunch && (ns - idleFromNs > mostLagNs || idleFromNs - fromNs < hostGapNs)) return;
    if (idleFromNs <= ns && idleFromNs > fromNs) this.synchronise(fromNs, idleFromNs, 0);
  }

  /**
   * A host may also wait for its GPU in no call of the runtime, as JAX does. It has, if the GPU worked through nearly all
   * of a long silence, and then stood still until the host gave it more.
   */
  private followSilence(is: Is, startNs: number, endNs: number): void {
    const { silence } = this;
    const { fromNs, busyNs, busyUntilNs } = silence;
    const isFed = is === Is.launch ? startNs > busyUntilNs : is >= Is.work && startNs - busyUntilNs >= hostGapNs;
    const isWait = isFed && busyNs >= Math.max(silentWait.leastNs, silentWait.busyShare * (startNs - fromNs));
    if (isWait) this.synchronise(Math.max(fromNs, this.linkedNs), busyUntilNs, 0);
    if (is < Is.work || isWait) this.endSilence(is < Is.work ? endNs : startNs);
    if (is < Is.work) return;
    silence.busyNs += Math.max(0, endNs - Math.max(startNs, busyUntilNs, silence.fromNs));
    silence.busyUntilNs = Math.max(endNs, busyUntilNs);
  }

  private endSilence(ns: number): void {
    const { silence } = this;
    if (ns > silence.fromNs) [silence.fromNs, silence.busyNs] = [ns, Math.max(0, silence.busyUntilNs - ns)];
  }

  /** Its own, if that is free; else the one that has been idle longest. */
  private streamOf(events: Float64Array, at: number): Stream {
    const { streams, used } = this;
    let idlest = streams[0];
    for (let index = 0; index < used; index++) {
      const stream = streams[index];
      const isFree = stream.endNs <= events[at + GpuEvent.start] + overlapNs;
      if (stream.id === events[at + GpuEvent.stream] && isFree) return stream;
      if (stream.endNs < idlest.endNs) idlest = stream;
    }
    const stream = used < streamTracks ? streams[this.used++] : idlest;
    stream.id = events[at + GpuEvent.stream];
    return stream;
  }

  /** `idleNs` is to be marked before it. */
  private start(events: Float64Array, at: number, idleNs: number): void {
    const { moments } = this;
    const stream = this.streamOf(events, at);
    const { recent, last, track, endNs: freeNs } = stream;
    const seenNs = events[at + GpuEvent.start];
    const endNs = events[at + GpuEvent.end];
    const link = events[at + GpuEvent.link];
    if (endNs <= freeNs) return;
    const isFirst = stream.count === 0;
    const isSameStream = !isFirst && recent[last + GpuEvent.stream] === events[at + GpuEvent.stream];
    if (link !== 0 && isSameStream && link === recent[last + GpuEvent.link]) {
      recent[last + GpuEvent.end] = endNs;
      return;
    }
    this.endWork(stream);
    const latestNs = Math.max(freeNs, seenNs + openingNs(endNs - seenNs));
    const isShared = communicates(events[at + GpuEvent.is]);
    const wasIdle = isShared || isFirst || seenNs - freeNs >= leastGapNs;

    let slot = noSlot;
    let readyNs = freeNs;
    for (let index = 0; index < this.used; index++) {
      const other = this.streams[index];
      if (other === stream || other.endNs <= stream.neededNs[index] || (!wasIdle && other.endNs < freeNs)) continue;
      const neededNs = other.endBefore(latestNs, events[at + GpuEvent.number], events[at + GpuEvent.dispatch]);
      if (neededNs <= stream.neededNs[index] || (!wasIdle && (neededNs < freeNs || neededNs > seenNs))) continue;
      stream.neededNs[index] = neededNs;
      if (neededNs === other.endNs) stream.markedNs = Math.max(stream.markedNs, other.markedNs);
      readyNs = Math.max(readyNs, neededNs);
      slot ||= moments.newSlot();
      moments.add(MomentKind.streamPost, neededNs, other.track, slot, 0, 0, 0);
    }
    const key = events[at + GpuEvent.key] | 0;
    let launchNs = this.launchOf(events, at, readyNs);
    // A mark needs room between the end of a stay and the launch.
    if (idleNs > 0 && launchNs === this.stayEndNs && launchNs < seenNs) launchNs++;
    if (!Number.isNaN(launchNs)) {
      this.linkedNs = Math.max(this.linkedNs, launchNs);
      readyNs = Math.max(readyNs, launchNs);
      slot ||= moments.newSlot();
      moments.add(MomentKind.hostPost, launchNs, this.hostTrack, slot, 0, 0, placeOf(key) | WorkKey.nonBlocking);
    }

    const gapNs = seenNs - readyNs;
    if (readyNs >= this.markedUntilNs) stream.markedNs = this.markedNs;
    // In a trace of kernels alone, a long gap may as well be a wait in something that was not recorded.
    const isOwnGap = this.events.showsHost || this.isAlone || gapNs <= mostLatencyNs;
    const markedNs = isOwnGap ? Math.max(0, Math.min(gapNs - this.keptGapNs, this.markedNs - stream.markedNs)) : 0;
    stream.markedNs = this.markedNs;
    // The host loses all of the idle time. What the stream loses of it comes after the launch, or would count twice.
    const beforeLaunchNs = Number.isNaN(launchNs) ? 0 : Math.max(0, idleNs - markedNs);
    this.markHost(launchNs, beforeLaunchNs);
    this.markHost(seenNs, idleNs - beforeLaunchNs);
    if (markedNs > 0) {
      moments.add(MomentKind.kernelEnd, seenNs, track, slot, markedNs, 0, idleKey(this.idle.reason));
      slot = noSlot;
    } else if (gapNs > mostLagNs) {
      if (isOwnGap) {
        moments.add(MomentKind.kernelEnd, seenNs, track, slot, gapNs, 0, key | WorkKey.gap);
      } else {
        moments.add(MomentKind.kernelStart, readyNs, track, slot, 0, MomentFlag.last, 0);
        moments.add(MomentKind.leave, seenNs, track, noSlot, gapNs, MomentFlag.unmatched, key | WorkKey.gap);
      }
      slot = noSlot;
    }
    const startNs = isShared ? latestNs : Math.max(readyNs, seenNs);
    if (events[at + GpuEvent.is] === Is.operation) {
      moments.add(MomentKind.kernelStart, startNs, track, slot, 0, MomentFlag.last | MomentFlag.opens, endNs - seenNs);
    } else if (isShared && slot !== noSlot) {
      moments.add(MomentKind.kernelStart, startNs, track, slot, 0, MomentFlag.last, 0);
    }
    stream.slot = slot;
    stream.push(events, at);
    recent[stream.last + GpuEvent.start] = startNs;
    if (events[at + GpuEvent.is] === Is.copy && Number.isFinite(this.keptGapNs)) {
      recent[stream.last + GpuEvent.key] = idleKey(this.idle.copyReason);
    }
  }

  /** When the host launched it at the latest. NaN if that is unknown or tells nothing. */
  private launchOf(events: Float64Array, at: number, readyNs: number): number {
    const { stayStartNs, stayEndNs, linkedNs } = this;
    const { showsSynchronising } = this.events;
    const startNs = events[at + GpuEvent.start];
    let recordedNs = this.byNumber.get(events[at + GpuEvent.number]);
    // A host whose waits for its GPU are not recorded would seem to work right up to its next call of RCCL.
    if (Number.isNaN(recordedNs) && showsSynchronising) recordedNs = this.byLink.get(events[at + GpuEvent.link]);
    if (!Number.isNaN(recordedNs)) return Math.min(recordedNs, startNs);
    if (stayEndNs > startNs) return stayStartNs > linkedNs ? stayStartNs : Number.NaN;
    const gapNs = startNs - readyNs;
    const isFirstSinceStay = stayEndNs > linkedNs && (gapNs >= leastGapNs || stayEndNs >= readyNs);
    return isFirstSinceStay || (gapNs >= hostGapNs && showsSynchronising) ? startNs : Number.NaN;
  }

  private endWork({ track, recent, last, count, slot, endNs }: Stream): void {
    const is = recent[last + GpuEvent.is];
    if (count === 0 || is === Is.operation) return;
    const lengthNs = endNs - recent[last + GpuEvent.start];
    const key = recent[last + GpuEvent.key] | 0;
    if (!communicates(is)) this.moments.add(MomentKind.kernelEnd, endNs, track, slot, lengthNs, 0, key);
    else this.moments.add(MomentKind.leave, endNs, track, noSlot, lengthNs, MomentFlag.unmatched, key);
  }
}
