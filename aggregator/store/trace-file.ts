// Reads one trace in our format, frame by frame. Whatever is damaged is passed over and told to the caller.

import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { FrameKind, formatVersion } from '../../tables/records.ts';
import { sum } from '../base/numbers.ts';
import { type Batch, type TableName, tableLayouts } from '../model/batch.ts';
import type { Damage } from '../model/damage.ts';
import type { FilePart } from '../model/job.ts';
import type { ProcessInfo } from '../model/process-info.ts';

import { type SomeStacks, Stacks } from '../model/stacks.ts';
import { addon, type Decoder, envelopeBytes, type FrameEntry, isDamage } from './addon.ts';

// Decoders and their buffers are large, so they pass from one trace to the next.
interface Workspace {
  decoder: Decoder;
  pool: string[];
  body: Buffer;
  values: Float64Array;
}
const idleWorkspaces: Workspace[] = [];
/** Stands for every column that is all 0. */
let zeros = new Float64Array(0);

/** What spares work in decoding. */
export interface Need {
  /** The other tables may be left empty. */
  tables?: readonly TableName[];
  /** Only times and texts are changed in place, so the other columns may share memory. */
  readOnly?: boolean;
}

export class TraceFile {
  frames: FrameEntry[] = [];
  /** What is wrong with it so far. */
  readonly damage: Damage[] = [];
  private readonly descriptor: number;
  private readonly workspace: Workspace;
  private texts = [''];
  /** The frame that the decoder holds, and its tables' row counts. */
  private opened: { frame: FrameEntry; rows: number[] } | undefined;

  /** Of an excerpt. */
  private leftOut: { offset: number; lastNs: number } | undefined;
  /** A running process overwrites its slots, so those are read at once. */
  private readonly slotBodies = new Map<FrameEntry, Buffer>();

  constructor(private readonly part: Omit<FilePart, 'label'>) {
    this.descriptor = openSync(part.path, 'r');
    try {
      const damagedBytes = this.index(part.excerpt);
      if (damagedBytes > 0) this.damage.push({ code: 'bytes', bytes: damagedBytes });
    } catch (error) {
      closeSync(this.descriptor);
      throw error;
    }
    this.workspace = idleWorkspaces.pop() ?? {
      decoder: new (addon().Decoder)(),
      pool: [],
      body: Buffer.alloc(0),
      values: new Float64Array(0),
    };
  }

  close(): void {
    closeSync(this.descriptor);
    this.forgetTexts();
    idleWorkspaces.push(this.workspace);
  }

  /** The next batch starts a new list. */
  forgetTexts(): void {
    if (this.workspace.decoder.forgetTexts()) this.workspace.pool = [];
    this.texts = [''];
    this.opened = undefined;
  }

  /** All info frames laid over each other. It is partial if some are damaged. */
  info(): Partial<ProcessInfo> {
    const info = {};
    for (const frame of this.frames.filter(({ kind }) => kind === FrameKind.info).sort(byIndex)) {
      Object.assign(info, this.infoIn(frame));
    }
    return info;
  }

  infoIn(frame: FrameEntry): Partial<ProcessInfo> {
    this.opened = undefined;
    return this.unlessDamaged(frame, (body) => JSON.parse(this.workspace.decoder.info(body))) ?? {};
  }

  /** The event frames that `wanted` takes and the newest draft or tail, with `shiftNs` added to their times. */
  *events(shiftNs = 0, wanted: (frame: FrameEntry) => boolean = () => true, need: Need = {}): Generator<Batch> {
    const { leftOut } = this;
    if (leftOut && wanted({ ...this.frames[0], ...leftOut, firstNs: leftOut.lastNs })) this.index();
    for (const frame of this.frames) {
      const batch = frame.kind === FrameKind.events && wanted(frame) && this.decode(frame, shiftNs, need);
      if (batch) yield batch;
    }
    const tail = this.unfinishedEvents(shiftNs);
    if (tail) yield tail;
  }

  /** Those that follow the frames of events. */
  unfinishedEvents(shiftNs = 0): Batch | undefined {
    return this.firstIntact(this.drafts(), shiftNs) ?? this.newest(FrameKind.tail, shiftNs);
  }

  /**
   * The latest frame from which on there are `wanted` rows of these tables, and how many of its own those take.
   * Undefined if there are fewer in all. Damage is left for `events` to tell.
   */
  lastFrames(tables: readonly TableName[], wanted: number): { from: FrameEntry; rows: number } | undefined {
    const known = this.damage.length;
    let rows = wanted;
    const from = this.frames.findLast((frame) => {
      if (frame.kind !== FrameKind.events || frame.version > formatVersion) return false;
      const counts = this.unlessDamaged(frame, (body) => this.open(frame, body)) ?? [];
      const own = sum(counts.filter((_, table) => tables.includes(tableLayouts[table].name)));
      if (own >= rows) return true;
      rows -= own;
      return false;
    });
    this.damage.length = known;
    if (!this.leftOut || (from && from.offset > this.leftOut.offset)) return from && { from, rows };
    this.index();
    return this.lastFrames(tables, wanted);
  }

  /** Its arrays are its own, and outlast the file. */
  state(shiftNs = 0): Batch | undefined {
    const { workspace } = this;
    const shared = workspace.values;
    workspace.values = new Float64Array(0);
    const state = this.newest(FrameKind.state, shiftNs);
    workspace.values = shared;
    return state;
  }

  /** What `stackSample` rows and call sites refer to. */
  stacks(): Stacks {
    const stacks = new Stacks();
    for (const frame of this.frames.filter(({ kind }) => kind === FrameKind.stacks).sort(byIndex)) {
      const batch = this.decode(frame, 0);
      if (batch) stacks.add(batch);
    }
    return stacks;
  }

  /** It stops reading once it has them. */
  someStacks({ nodes, sites }: SomeStacks): Stacks {
    const stacks = new Stacks();
    const missing = {
      nodes: new Set(nodes),
      sites: new Set(sites),
    };
    missing.nodes.delete(0);
    const frames = this.frames.filter(({ kind }) => kind === FrameKind.stacks).sort(byIndex);
    for (const frame of frames.reverse()) {
      if (missing.nodes.size + missing.sites.size === 0) break;
      const batch = this.decode(frame, 0, { readOnly: true });
      if (batch) stacks.addMissing(batch, missing);
    }
    return stacks;
  }

  /** The keys of `stacks().callPaths`, for less work. */
  sitesWithPaths(): string[] {
    const sites: string[] = [];
    for (const frame of this.frames) {
      const batch = frame.kind === FrameKind.stacks && this.decode(frame, 0, { tables: ['callPath'] });
      if (batch)
        for (let row = 0; row < batch.callPath.length; row++) sites.push(batch.texts[batch.callPath.site[row]]);
    }
    return sites;
  }

  /** Returns how many bytes are damaged. A slot that is overwritten meanwhile would look so, and is read anew. */
  private index(excerpt?: FilePart['excerpt']): number {
    for (let tries = 1; ; tries++) {
      const changedMs = fstatSync(this.descriptor).mtimeMs;
      const damagedBytes = this.findFrames(excerpt);
      this.slotBodies.clear();
      for (const frame of inSlots(this.frames)) {
        this.slotBodies.set(frame, this.read(frame, Buffer.allocUnsafe(frame.bytes)));
      }
      const isSteady = this.slotBodies.size === 0 || fstatSync(this.descriptor).mtimeMs === changedMs;
      if (isSteady || tries === mostTries) return damagedBytes;
    }
  }

  private findFrames(excerpt?: FilePart['excerpt']): number {
    const { offset, bytes } = this.part;
    const ranges = excerpt?.ranges ?? [[offset, offset + bytes]];
    const found = ranges.map(([from, to]) => addon().index(this.descriptor, from, to - from));
    [this.frames, this.leftOut] = [
      ([] as FrameEntry[]).concat(...found.map(({ frames }) => entriesOf(frames))),
      excerpt?.leftOut,
    ];
    return sum(found.map(({ damagedBytes }) => damagedBytes));
  }

  /** Of the event frame that is still to come, from the latest. */
  private drafts(): FrameEntry[] {
    const written = this.frames.findLast(({ kind }) => kind === FrameKind.events)?.index ?? -1;
    const drafts = this.frames.filter(({ kind, index }) => kind === FrameKind.draft && index > written);
    return drafts.sort((a, b) => byIndex(b, a) || b.lastNs - a.lastNs);
  }

  private read({ bytes, offset }: FrameEntry, into: Buffer): Buffer {
    return into.subarray(0, readSync(this.descriptor, into, 0, bytes, offset));
  }

  private newest(wantedKind: number, shiftNs: number): Batch | undefined {
    const frames = this.frames.filter(({ kind }) => kind === wantedKind).sort(byIndex);
    return this.firstIntact(frames.reverse(), shiftNs);
  }

  private firstIntact(frames: FrameEntry[], shiftNs: number): Batch | undefined {
    for (const frame of frames) {
      const batch = this.decode(frame, shiftNs);
      if (batch) return batch;
    }
    return undefined;
  }

  decode(frame: FrameEntry, shiftNs: number, need: Need = {}): Batch | undefined {
    if (frame.version > formatVersion) return undefined;
    return this.unlessDamaged(frame, (body) => {
      const { workspace } = this;
      const rows = this.open(frame, body);
      const size = tableLayouts.reduce((sum, { columns }, table) => sum + strideOf(rows[table]) * columns.length, 0);
      if (workspace.values.length < size) workspace.values = new Float64Array(Math.ceil(size * 1.25));
      const batch: Record<string, unknown> = { ...emptyBatch, texts: this.texts };
      for (let table = 0, at = 0; table < rows.length; table++) {
        const { name, columns } = tableLayouts[table];
        const length = rows[table];
        if (length === 0 || need.tables?.includes(name) === false) continue;
        const unwritten = workspace.decoder.fill(table, workspace.values, at, strideOf(length), shiftNs);
        if (zeros.length < length) zeros = new Float64Array(2 * length);
        const views: Record<string, unknown> = { ...emptyBatch[name], length };
        for (let column = 0; column < columns.length; column++, at += strideOf(length)) {
          const isZero = (unwritten >> column) & 1;
          const view = isZero && need.readOnly ? zeros.subarray(0, length) : workspace.values.subarray(at, at + length);
          views[columns[column].name] = isZero && !need.readOnly ? view.fill(0) : view;
        }
        batch[name] = views;
      }
      return batch as Batch;
    });
  }

  private open(frame: FrameEntry, body: Buffer): number[] {
    if (this.opened?.frame === frame) return this.opened.rows;
    this.opened = undefined;
    const { decoder, pool } = this.workspace;
    const figures = decoder.open(body, pool, this.texts.length);
    for (let at = tableLayouts.length; at < figures.length; at++) this.texts.push(pool[figures[at]]);
    this.opened = { frame, rows: tableLayouts.map((_, table) => figures[table]) };
    return this.opened.rows;
  }

  private unlessDamaged<Result>(frame: FrameEntry, use: (body: Buffer) => Result): Result | undefined {
    const { workspace } = this;
    if (workspace.body.length < frame.bytes) workspace.body = Buffer.allocUnsafeSlow(frame.bytes + (1 << 16));
    const body = this.slotBodies.get(frame) ?? this.read(frame, workspace.body);
    try {
      return use(body);
    } catch (error) {
      if (!isDamage(error) && !(error instanceof SyntaxError)) throw error;
      this.damage.push({ code: 'frame', cause: error.message });
      return undefined;
    }
  }
}

/** Opens the trace for as long as `use` runs. */
export function withTrace<Result>(part: Omit<FilePart, 'label'>, use: (trace: TraceFile) => Result): Result {
  const trace = new TraceFile(part);
  try {
    return use(trace);
  } finally {
    trace.close();
  }
}

const mostTries = 3;

/** A slot ends with a state, an info and padding. So may the file, which makes three such places that can change. */
function inSlots(frames: FrameEntry[]): FrameEntry[] {
  const slots: FrameEntry[][] = [];
  for (let at = frames.length - 1; at > 0 && slots.length < 3; at--) {
    const { kind, offset, bytes } = frames[at];
    if (kind !== FrameKind.info || frames[at - 1].kind !== FrameKind.state) continue;
    const next = frames.at(at + 1);
    if (next?.offset === offset + bytes + envelopeBytes) continue;
    const before = frames[at - 2]?.kind;
    slots.push(frames.slice(before === FrameKind.draft || before === FrameKind.tail ? at - 2 : at - 1, at + 1));
  }
  return slots.flat();
}

const byIndex = (a: FrameEntry, b: FrameEntry): number => a.index - b.index;

/** An odd number of cache lines. Full frames have 2^13 rows, and columns that far apart evict each other. */
const strideOf = (rows: number): number => ((rows + 7) & ~7) | 8;

function entriesOf(fields: Float64Array): FrameEntry[] {
  const frames: FrameEntry[] = [];
  for (let at = 0; at < fields.length; ) {
    const next = (): number => fields[at++];
    frames.push({
      version: next(),
      kind: next(),
      index: next(),
      offset: next(),
      bytes: next(),
      rows: next(),
      firstNs: next(),
      lastNs: next(),
    });
  }
  return frames;
}

const emptyBatch = Object.fromEntries([
  ['texts', []],
  ...tableLayouts.map(({ name, columns }) => [
    name,
    Object.fromEntries([['length', 0], ...columns.map((column) => [column.name, zeros])]),
  ]),
]);
