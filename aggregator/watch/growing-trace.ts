// One trace that is still being written. Each reading takes only what was appended since the last, and the two slots
// that are overwritten in place.
import { Api, FrameKind } from '../../tables/records.ts';
import { largest, smallest } from '../base/numbers.ts';
import { leastHangNs } from '../findings/stopped/positions.ts';
import { leastUsualNs } from '../findings/stopped/usual-times.ts';
import type { Batch } from '../model/batch.ts';
import type { ByteRange, FilePart } from '../model/job.ts';
import { identityKeys, type ProcessInfo } from '../model/process-info.ts';
import { communicates, isRange } from '../profile/activities.ts';
import { type Surveyed, surveyEach } from '../read/survey.ts';
import { envelopeBytes, type FrameEntry } from '../store/addon.ts';
import { type TraceFile, withTrace } from '../store/trace-file.ts';
import { MemoryLog } from './memory-log.ts';
import type { Tally } from './tally.ts';

/** A call that has not returned, or a kernel that has not ended. */
export interface Wait {
  name: string;
  site: string;
  ageNs: number;
}

/** What tells runs apart, and whether they have ended. The rest of 10,000 ranks' info would fill the memory. */
const keptKeys = new Set([
  ...identityKeys,
  'command',
  'ancestors',
  'slurm',
  'rccl',
  'limits',
  'ending',
  'summed',
  'configuration',
]);
const recentFrames = 16;
const leastLongNs = leastUsualNs([leastHangNs]);

const rangeOf = ({ offset, bytes }: FrameEntry): ByteRange => [offset - envelopeBytes, offset + bytes];

export class GrowingTrace {
  /** Absent until it has said whose it is. */
  surveyed: Surveyed | undefined;
  /** The oldest first. */
  waits: Wait[] = [];
  readonly memory = new MemoryLog();
  /** It has been seen to grow. */
  hasGrown = false;
  /** For how long it had not been written at the last visit, and the most after which it was written again. */
  silentMs = 0;
  longestSilentMs = 0;

  /** From its origin. */
  lastNs = Number.NEGATIVE_INFINITY;
  private grownAtMs = 0;
  private place = new Place();

  constructor(private part: FilePart) {}

  /**
   * `part` is the trace as it now stands, in a file that was last written at `writtenMs`. `tally` is given the new
   * events. Returns whether `surveyed` says something new.
   */
  read(part: FilePart, writtenMs: number, nowMs: number, tally?: Tally): boolean {
    // A snapshot, or a trace that has given its room back, is written anew each time and so read whole.
    const wasRewritten = this.place.isRewritten;
    if (wasRewritten || part.bytes < this.part.bytes) this.forgetPlace();
    this.part = part;
    const [{ place }, beforeNs] = [this, this.lastNs];
    const isNews = withTrace({ ...part, excerpt: { ranges: place.unread(part) } }, (file) => {
      const fresh = file.frames.filter((frame) => frame.offset >= place.readUntil || place.isInSlots(frame));
      this.lastNs = Math.max(beforeNs, largest(fresh.map(({ lastNs }) => lastNs)));
      const keys = place.advance(file, fresh, part.offset);
      this.waits = waitsIn(file.state(), this.lastNs) ?? this.waits;
      this.readEvents(file, wasRewritten ? [] : fresh, tally);
      return !this.surveyed || keys.some((key) => keptKeys.has(key));
    });
    const before = this.surveyed;
    if (isNews) this.surveyed = surveyedOf(this.end()) ?? before;
    if (this.surveyed) Object.assign(this.surveyed, { trace: part, lastNs: this.lastNs });
    if (!before) {
      // The node's clock and the file server's can each be wrong.
      this.grownAtMs = nowMs - Math.max(0, Date.now() - Math.max(writtenMs, this.heardMs));
    } else if (this.lastNs > beforeNs) {
      this.longestSilentMs = Math.max(this.longestSilentMs, this.silentMs);
      [this.hasGrown, this.grownAtMs] = [true, nowMs];
    }
    this.passOver(nowMs);
    return isNews && JSON.stringify(before?.info) !== JSON.stringify(this.surveyed?.info);
  }

  /** Its file has not changed. */
  passOver(nowMs: number): void {
    this.silentMs = nowMs - this.grownAtMs;
  }

  /** When it last wrote, in Unix time by its node's clock. */
  get heardMs(): number {
    return (Number(this.surveyed?.info.origin.real_ns ?? 0) + this.lastNs) / 1e6;
  }

  /** The trace for a reader of its end: with its info, its stacks, its longest calls and its last frames. */
  end(): FilePart {
    return { ...this.part, excerpt: this.place.excerpt(this.part) };
  }

  /** The longest that such a call has taken, if that is near to a hang; else 0. */
  longestNs(name: string): number {
    return this.place.longest.get(name)?.ns ?? 0;
  }

  /** A count that begins now must begin with the frames that have been read. */
  forgetPlace(): void {
    this.place = new Place();
  }

  private readEvents(file: TraceFile, fresh: FrameEntry[], tally: Tally | undefined): void {
    const frames = fresh.filter(({ kind }) => kind === FrameKind.events);
    for (const frame of frames) {
      const isLong = frame.lastNs - frame.firstNs >= leastLongNs;
      const isCounted = tally?.wants(this.lastNs - frame.lastNs);
      if (!isLong && !isCounted && frame !== frames.at(-1)) continue;
      const tables = isLong || isCounted ? (['sample', 'call', 'kernel', 'total'] as const) : (['sample'] as const);
      const batch = file.decode(frame, 0, { tables, readOnly: true });
      if (!batch) continue;
      if (isLong) this.place.keepIfLongest(frame, batch);
      if (isCounted) tally?.add(batch);
      this.memory.add(batch.sample);
    }
    const unfinished = file.unfinishedEvents();
    if (!unfinished) return;
    tally?.addUnfinished(unfinished);
    this.memory.add(unfinished.sample);
  }
}

/** How far a file has been read, and which of its earlier frames still matter. */
class Place {
  readUntil = 0;
  isRewritten = false;
  private slots: ByteRange | undefined;
  private state: FrameEntry | undefined;
  private leftOut: FrameEntry | undefined;
  private readonly recent: FrameEntry[] = [];
  /** The first frame, and those of stacks. */
  private readonly lasting: ByteRange[] = [];
  private readonly byInfoKey = new Map<string, FrameEntry>();
  readonly longest = new Map<string, { ns: number; frame: FrameEntry }>();

  isInSlots({ offset }: FrameEntry): boolean {
    return this.slots !== undefined && offset >= this.slots[0] && offset < this.slots[1];
  }

  /** The last frame of events tells whether a draft is void. */
  unread(part: FilePart): ByteRange[] {
    return this.joined(part, this.recent.slice(-1).map(rangeOf));
  }

  excerpt(part: FilePart): FilePart['excerpt'] {
    if (this.isRewritten) return undefined;
    const longest = Array.from(this.longest.values(), ({ frame }) => frame);
    const frames = [...this.byInfoKey.values(), ...longest, ...(this.state ? [this.state] : [])];
    // One range is looked through faster than many.
    const last: ByteRange[] = this.recent.slice(0, 1).map((frame) => [rangeOf(frame)[0], this.readUntil]);
    return { ranges: this.joined(part, [...this.lasting, ...frames.map(rangeOf), ...last]), leftOut: this.leftOut };
  }

  /** Returns the keys of the info that it has not read before. In a bundle, the trace's `start` is not 0. */
  advance(file: TraceFile, fresh: FrameEntry[], start: number): string[] {
    const keys: string[] = [];
    for (const frame of fresh) {
      if (frame.kind === FrameKind.stacks || this.readUntil === 0) this.lasting.push(rangeOf(frame));
      // A frame that is half written is read again.
      this.readUntil = Math.max(this.readUntil, frame.offset + frame.bytes);
      if (frame.kind === FrameKind.tail) this.isRewritten = true;
      if (frame.kind === FrameKind.state && frame.index >= (this.state?.index ?? 0)) this.state = frame;
      if (frame.kind === FrameKind.events && this.recent.push(frame) > recentFrames) this.leftOut = this.recent.shift();
      if (frame.kind !== FrameKind.info) continue;
      const info = file.infoIn(frame);
      const { offset = -1, bytes = -1 } = info.slots ?? {};
      if ([offset, bytes].every((count) => Number.isSafeInteger(count) && count >= 0))
        this.slots = [start + offset, start + offset + bytes];
      for (const key in info) {
        if (frame.index <= (this.byInfoKey.get(key)?.index ?? -1)) continue;
        this.byInfoKey.set(key, frame);
        keys.push(key);
      }
    }
    return keys;
  }

  /** A wait is a hang only if it is longer than its like has been. */
  keepIfLongest(frame: FrameEntry, { call, kernel, total, texts }: Batch): void {
    const note = (name: number, ns: number): void => {
      if (ns >= leastLongNs && ns > (this.longest.get(texts[name])?.ns ?? 0))
        this.longest.set(texts[name], { ns, frame });
    };
    for (let row = 0; row < call.length; row++)
      if (communicates(call.api[row]) || call.api[row] === Api.hipRuntime)
        note(call.name[row], call.end[row] - call.start[row]);
    for (let row = 0; row < kernel.length; row++) note(kernel.name[row], kernel.end[row] - kernel.start[row]);
    for (let row = 0; row < total.length; row++)
      if (!isRange(total.api[row])) note(total.name[row], total.longest[row]);
  }

  /** With the slots and all that is unread, in order and without overlap. */
  private joined({ offset, bytes }: FilePart, some: ByteRange[]): ByteRange[] {
    const end = offset + bytes;
    const all = [...some, ...(this.slots ? [this.slots] : []), [Math.max(offset, this.readUntil), end]];
    const ranges: ByteRange[] = [];
    for (const [from, to] of all.sort((a, b) => a[0] - b[0])) {
      const last = ranges.at(-1);
      if (last && from <= last[1]) last[1] = Math.min(end, Math.max(last[1], to));
      else if (from < end) ranges.push([from, Math.min(end, to)]);
    }
    return ranges;
  }
}

function surveyedOf(part: FilePart): Surveyed | undefined {
  const [surveyed] = surveyEach([part]);
  if ('code' in surveyed) return undefined;
  const { ROCPROF_HPC_WRAPPED = '' } = surveyed.info.configuration ?? {};
  // With the same keys in the same order they share a shape, which makes each look at all ranks several times as fast.
  const info = Object.fromEntries([...keptKeys].map((key) => [key, surveyed.info[key as keyof ProcessInfo]]));
  info.configuration = { ROCPROF_HPC_WRAPPED };
  return Object.assign(surveyed, { density: [], info });
}

function waitsIn(state: Batch | undefined, nowNs: number): Wait[] | undefined {
  if (!state) return undefined;
  const { call, kernel, texts } = state;
  const waits: Wait[] = [];
  for (let row = 0; row < call.length; row++) {
    if (communicates(call.api[row]))
      waits.push({ name: texts[call.name[row]], site: texts[call.site[row]], ageNs: nowNs - call.start[row] });
  }
  if (kernel.length > 0) waits.push({ name: 'a kernel', site: '', ageNs: nowNs - smallest(kernel.start) });
  return waits.sort((a, b) => b.ageNs - a.ageNs);
}
