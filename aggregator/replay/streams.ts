// Who needs whom within a rank that has a GPU. Traces do not record events between streams, and by default no launches,
// so this is inferred from the order of launches and from what had just ended when something began.
import { runsRcclOperation } from '../../tables/kernels.ts';
import { Api } from '../../tables/records.ts';
import { MomentFlag, MomentKind, replayLimits, WorkKey } from '../../tables/replay.ts';
import { partitionPoint } from '../base/lists.ts';
import type { Batch } from '../model/batch.ts';
import { blocksOnGpu } from '../profile/activities.ts';
import { kernelKey, type MomentWriter, noSlot, openingNs, streamTracks } from './moments.ts';

/** In the order that those of one nanosecond are taken. */
enum Is {
  synchronised = 0,
  launch = 1,
  mpiCall = 2,
  synchronising = 3,
  work = 4,
  operation = 5,
  /** A kernel of RCCL's that no call is known for. */
  stray = 6,
}

interface Event {
  ns: number;
  is: Is;
  startNs: number;
  endNs: number;
  /** Both rise in the order of launches, and are 0 where they are unknown. */
  number: number;
  dispatch: number;
  /** These are for work on a GPU. */
  stream: number;
  link: number;
  key: number;
}

interface Stream {
  id: number;
  track: number;
  /** The last of these is not yet written, if it is work. */
  recent: Event[];
  /** By stream: the end of its last kernel that this one is known to come after. */
  neededNs: Float64Array;
}

const { mostLatencyNs, overlapNs } = replayLimits;
/** Kernels reach the trace late and in no order, so this many events are held back. */
const heldEvents = 1 << 16;
const mostRecent = 4096;
/** Kernels that were queued follow each other more closely. */
const leastGapNs = 10_000;
/** A kernel starts this soon after all that it needs. */
const mostLagNs = 20_000;
/** The host is behind so long a gap, even if it has not been heard of since its last launch. */
const hostGapNs = 200_000;
/** A launch that takes so long waits for room in the queue. */
const slowCallNs = 200_000;

/** Whether `one` may have been launched before `other`. */
function mayPrecede(one: Event, other: Event): boolean {
  if (one.number !== 0 && other.number !== 0) return one.number <= other.number;
  return one.dispatch === 0 || other.dispatch === 0 || one.dispatch <= other.dispatch;
}

export class StreamLinker {
  private events: Event[] = [];
  private readonly streams: Stream[];
  private readonly host: Pick<Stream, 'neededNs'> = { neededNs: new Float64Array(streamTracks) };
  /** By number, or by link with a minus. The older go when the newer are many. */
  private launchesNs = [new Map<number, number>(), new Map<number, number>()];
  /** The host's latest stay in MPI or in a wait for its GPU. */
  private stay = { startNs: Number.NEGATIVE_INFINITY, endNs: Number.NEGATIVE_INFINITY };
  /** The latest time of the host that a kernel is known to come after. */
  private linkedNs = Number.NEGATIVE_INFINITY;
  private showsSynchronising = false;
  private showsHost = false;
  private texts: readonly string[] = [];
  private blocks: boolean[] = [];
  private kernels: { key: number; isOperation: boolean }[] = [];

  constructor(
    private readonly moments: MomentWriter,
    private readonly hostTrack: number,
    private readonly startNs: number,
    private readonly untilNs: number,
  ) {
    this.host.neededNs.fill(startNs);
    this.streams = Array.from({ length: streamTracks }, (_, index) => ({
      id: Number.NaN,
      track: hostTrack + 1 + index,
      recent: [],
      neededNs: new Float64Array(streamTracks).fill(startNs),
    }));
  }

  add({ call, message, collective, kernel, memory, texts }: Batch): void {
    if (texts !== this.texts) [this.texts, this.blocks, this.kernels] = [texts, [], []];
    for (let row = 0; row < call.length; row++) {
      const [api, startNs, endNs] = [call.api[row], call.start[row], call.end[row]];
      // An empty call stands in for one that was not recorded.
      this.showsHost ||= endNs > startNs;
      if (api === Api.mpi) this.hold(startNs, Is.mpiCall, startNs, endNs, 0);
      if (api !== Api.hipRuntime && api !== Api.rccl) continue;
      const name = call.name[row];
      this.blocks[name] ??= blocksOnGpu({ api, name: texts[name] }) && !texts[name].includes('Async');
      const isPolling = call.repeats[row] > 0;
      if (this.blocks[name] || isPolling || endNs - startNs >= slowCallNs) {
        this.showsSynchronising ||= api === Api.hipRuntime;
        this.hold(startNs, Is.synchronising, startNs, endNs, 0);
        if (endNs > startNs) this.hold(endNs, Is.synchronised, startNs, endNs, kernelKey(texts[name]));
      }
      if (call.correlation[row] !== 0) this.hold(startNs, Is.launch, startNs, endNs, call.correlation[row]);
    }
    for (const { length, link, call: calls } of [message, collective]) {
      for (let row = 0; row < length; row++) {
        const [startNs, endNs] = [call.start[calls[row]], call.end[calls[row]]];
        if (link[row] !== 0 && endNs > startNs) this.hold(startNs, Is.launch, startNs, endNs, -link[row]);
      }
    }
    for (let row = 0; row < kernel.length; row++) {
      const [name, symbol] = [texts[kernel.name[row]], texts[kernel.symbol[row] || kernel.name[row]]];
      this.kernels[kernel.name[row]] ??= {
        key: kernelKey(name),
        isOperation: runsRcclOperation(symbol),
      };
      const { key, isOperation } = this.kernels[kernel.name[row]];
      const is = kernel.link[row] !== 0 ? Is.operation : isOperation ? Is.stray : Is.work;
      const [number, dispatch] = [kernel.correlation[row], kernel.dispatch[row]];
      const stream = kernel.agent[row] + 1024 * (kernel.stream[row] || -kernel.queue[row]);
      this.hold(
        kernel.start[row],
        is,
        kernel.start[row],
        kernel.end[row],
        number,
        stream,
        kernel.link[row],
        key,
        dispatch,
      );
    }
    for (let row = 0; row < memory.length; row++) {
      if (memory.api[row] !== Api.memoryCopy) continue;
      const stream = Math.max(memory.agent[row], memory.source[row]) + 1024 * memory.stream[row];
      const [startNs, key] = [memory.start[row], kernelKey(texts[memory.name[row]])];
      this.hold(startNs, Is.work, startNs, memory.end[row], memory.correlation[row], stream, 0, key);
    }
    if (this.events.length > 2 * heldEvents) this.take(this.events.length - heldEvents);
  }

  finish(): void {
    this.take(this.events.length);
    for (const stream of this.streams) this.endWork(stream);
  }

  private hold(
    ns: number,
    is: Is,
    startNs: number,
    endNs: number,
    number: number,
    stream = 0,
    link = 0,
    key = 0,
    dispatch = 0,
  ): void {
    if (endNs < this.untilNs && startNs >= this.startNs && (endNs > startNs || is < Is.work)) {
      this.events.push({ ns, is, startNs, endNs, number, dispatch, stream, link, key });
    }
  }

  private take(count: number): void {
    const sorted = this.events.sort((a, b) => a.ns - b.ns || a.is - b.is);
    this.events = sorted.splice(count);
    for (const event of sorted) {
      if (event.is >= Is.work) this.start(event);
      else if (event.is === Is.synchronised) this.synchronise(event.startNs, event.endNs, event.number);
      else if (event.is === Is.launch) this.noteLaunch(event);
      else {
        if (event.is === Is.mpiCall && !this.showsSynchronising) this.guessSynchronising(event.startNs);
        if (event.endNs >= this.stay.endNs) this.stay = event;
      }
    }
  }

  private noteLaunch({ number, startNs }: Event): void {
    if (this.launchesNs[0].size > heldEvents) this.launchesNs = [new Map(), this.launchesNs[0]];
    this.launchesNs[0].set(number, startNs);
  }

  /** The host waited for all that had ended by then. */
  private synchronise(startNs: number, endNs: number, key: number): void {
    let slot = noSlot;
    for (const [index, { track, recent }] of this.streams.entries()) {
      const last = recent.at(-1);
      if (last?.is === Is.work && last.endNs > endNs && last.endNs - endNs <= openingNs(endNs - last.startNs)) {
        last.endNs = endNs;
      }
      const needed = recent.findLast((event) => event.endNs <= endNs);
      if (!needed || needed.endNs <= this.host.neededNs[index]) continue;
      this.host.neededNs[index] = needed.endNs;
      slot ||= this.moments.newSlot();
      this.moments.add(MomentKind.streamPost, needed.endNs, track, slot, 0, 0, 0);
    }
    if (slot === noSlot) return;
    // Its key is a place that no call of MPI has.
    const place = (WorkKey.kernel >> 1) | ((key % (WorkKey.kernel >> 1)) & ~3);
    this.moments.add(MomentKind.synchronised, endNs, this.hostTrack, slot, endNs - startNs, MomentFlag.last, place);
  }

  /** Where no call of HIP is recorded, a host that calls MPI once its GPU is idle has waited for it. */
  private guessSynchronising(ns: number): void {
    const idleFromNs = Math.max(...this.streams.map((stream) => this.endOf(stream)));
    const fromNs = Math.max(this.stay.endNs, this.linkedNs, this.startNs);
    if (idleFromNs <= ns && idleFromNs > fromNs) this.synchronise(fromNs, idleFromNs, 0);
  }

  private endOf({ recent }: Stream): number {
    return recent.at(-1)?.endNs ?? this.startNs;
  }

  /** Its own, if that is free; else the one that has been idle longest. */
  private streamOf({ stream: id, startNs }: Event): Stream {
    const own = this.streams.find((stream) => stream.id === id && this.endOf(stream) <= startNs + overlapNs);
    const stream = own ?? this.streams.reduce((a, b) => (this.endOf(b) < this.endOf(a) ? b : a));
    stream.id = id;
    return stream;
  }

  private start(event: Event): void {
    const { moments } = this;
    const stream = this.streamOf(event);
    const before = stream.recent.at(-1);
    const freeNs = this.endOf(stream);
    const lengthNs = event.endNs - event.startNs;
    if (event.link !== 0 && event.link === before?.link && before.stream === event.stream) {
      before.endNs = Math.max(before.endNs, event.endNs);
      return;
    }
    if (event.endNs <= freeNs) return;
    this.endWork(stream);
    const latestNs = Math.max(freeNs, event.startNs + openingNs(lengthNs));
    const communicates = event.is !== Is.work;
    const wasIdle = communicates || !before || event.startNs - freeNs >= leastGapNs;

    let slot = noSlot;
    let readyNs = freeNs;
    for (const [index, other] of this.streams.entries()) {
      if (other === stream || other.recent.length === 0) continue;
      const count = partitionPoint(other.recent, (one) => one.endNs <= latestNs && mayPrecede(one, event));
      const endNs = count > 0 ? other.recent[count - 1].endNs : this.startNs;
      if (endNs <= stream.neededNs[index] || (!wasIdle && (endNs < freeNs || endNs > event.startNs))) continue;
      stream.neededNs[index] = endNs;
      readyNs = Math.max(readyNs, endNs);
      slot ||= moments.newSlot();
      moments.add(MomentKind.streamPost, endNs, other.track, slot, 0, 0, 0);
    }
    const launchNs = this.launchOf(event, readyNs);
    if (launchNs !== undefined) {
      this.linkedNs = Math.max(this.linkedNs, launchNs);
      readyNs = Math.max(readyNs, launchNs);
      slot ||= moments.newSlot();
      const place = (WorkKey.kernel >> 1) | ((event.key % (WorkKey.kernel >> 1)) & ~3) | WorkKey.nonBlocking;
      moments.add(MomentKind.hostPost, launchNs, this.hostTrack, slot, 0, 0, place);
    }

    const startNs = communicates ? latestNs : Math.max(readyNs, event.startNs);
    const opens = event.is === Is.operation ? MomentFlag.opens : 0;
    const { track } = stream;
    if (event.startNs - readyNs > mostLagNs) {
      moments.add(MomentKind.kernelStart, readyNs, track, slot, readyNs - freeNs, MomentFlag.last, 0);
      this.addGap(track, event, event.startNs - readyNs);
      if (opens) moments.add(MomentKind.kernelStart, startNs, track, noSlot, 0, opens, lengthNs);
    } else if (slot !== noSlot || opens) {
      moments.add(MomentKind.kernelStart, startNs, track, slot, startNs - freeNs, MomentFlag.last | opens, lengthNs);
    }
    event.startNs = startNs;
    if (stream.recent.push(event) > 2 * mostRecent) stream.recent.splice(0, mostRecent);
  }

  /** In a trace of kernels alone, a long gap may as well be a wait in something that was not recorded. */
  private addGap(track: number, { startNs, key }: Event, gapNs: number): void {
    const isWork = this.showsHost || gapNs <= mostLatencyNs;
    const kind = isWork ? MomentKind.kernelEnd : MomentKind.leave;
    this.moments.add(kind, startNs, track, noSlot, gapNs, isWork ? 0 : MomentFlag.unmatched, key | WorkKey.gap);
  }

  /** When the host launched it at the latest, if that is known and tells anything. */
  private launchOf({ number, link, startNs }: Event, readyNs: number): number | undefined {
    // A host whose waits for its GPU are not recorded would seem to work right up to its next call of RCCL.
    const recordedNs = this.recordedNs(number) ?? (this.showsSynchronising ? this.recordedNs(-link) : undefined);
    if (recordedNs !== undefined) return Math.min(recordedNs, startNs);
    const { stay, linkedNs } = this;
    if (stay.endNs > startNs) return stay.startNs > linkedNs ? stay.startNs : undefined;
    const gapNs = startNs - readyNs;
    const isFirstSinceStay = stay.endNs > linkedNs && (gapNs >= leastGapNs || stay.endNs >= readyNs);
    return isFirstSinceStay || (gapNs >= hostGapNs && this.showsSynchronising) ? startNs : undefined;
  }

  private recordedNs(number: number): number | undefined {
    return this.launchesNs[0].get(number) ?? this.launchesNs[1].get(number);
  }

  private endWork({ track, recent }: Stream): void {
    const last = recent.at(-1);
    if (!last || last.is === Is.operation) return;
    const lengthNs = last.endNs - last.startNs;
    if (last.is === Is.work) this.moments.add(MomentKind.kernelEnd, last.endNs, track, noSlot, lengthNs, 0, last.key);
    else this.moments.add(MomentKind.leave, last.endNs, track, noSlot, lengthNs, MomentFlag.unmatched, last.key);
  }
}
