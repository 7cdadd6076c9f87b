// Perfetto's protobuf format: a stream of packets that describe tracks, intern texts and carry events.
// Field numbers are those of protos/perfetto/trace/ in github.com/google/perfetto.

import { writeFileSync } from 'node:fs';
import protobuf, { type Writer } from 'protobufjs/minimal.js';
import { entry } from '../../base/numbers.ts';

export const EventType = { begin: 1, end: 2, instant: 3, counter: 4 } as const;

/** The fields of InternedData. */
export const TextKind = { category: 1, name: 2, annotation: 3, value: 29 } as const;

export class OverBudget extends Error {}

const varint = (field: number): number => field << 3;
const nested = (field: number): number => (field << 3) | 2;
const bufferBytes = 1 << 20;
const mostFlows = 4096;
/** With no more arrows than this, an event and its packet are shorter than 128 bytes. */
const fewFlows = 4;
const longestEvent = 256 + 10 * mostFlows;
const longestText = 4096;
/** Past this many of a kind they are forgotten, and written again under new ids if they recur. */
const mostKnownTexts = 1 << 13;
/** A text of no more characters than this makes a packet shorter than 128 bytes. */
const shortText = 32;

/**
 * An event is `open`, then its fields, then `close`. There are millions, so they are encoded in place, which is several
 * times as fast as the library that encodes the other packets.
 */
export class PerfettoFile {
  private readonly bytes = new Uint8Array(bufferBytes + longestEvent);
  private readonly buffer = Buffer.from(this.bytes.buffer);
  private readonly view = new DataView(this.bytes.buffer);
  private readonly texts = new Map<number, { ids: Map<string, number>; count: number }>();
  private at = 0;
  private flushed = 0;
  private tracks = 0;
  private packetAt = 0;
  private eventAt = 0;
  private lengthBytes = 1;
  private flowsLeft = 0;

  /** Throws `OverBudget` rather than write more than `budget` bytes. */
  constructor(
    private readonly descriptor: number,
    private readonly budget: number,
  ) {
    this.packet((packet) => packet.uint32(varint(13)).uint32(1));
  }

  get size(): number {
    return this.flushed + this.at;
  }

  /** Returns the track's id. Children are shown by `order`, and namesakes among them as one track. */
  track(name: string, parent: number, order: number, isCounter = false): number {
    const id = ++this.tracks;
    this.packet((packet) => {
      packet.uint32(nested(60)).fork().uint32(varint(1)).uint32(id).uint32(nested(2)).string(name);
      if (parent) packet.uint32(varint(5)).uint32(parent);
      if (isCounter) packet.uint32(nested(8)).uint32(0);
      packet.uint32(varint(11)).uint32(3).uint32(varint(12)).int32(order).ldelim();
    });
    return id;
  }

  /** Call it before `open`. */
  intern(kind: number, text: string): number {
    const known = entry(this.texts, kind, () => ({ ids: new Map(), count: 0 }));
    const id = known.ids.get(text);
    if (id) return id;
    if (known.ids.size === mostKnownTexts) known.ids.clear();
    known.ids.set(text, ++known.count);
    this.putText(kind, known.count, text.slice(0, longestText));
    return known.count;
  }

  /** `flows` is how many arrows will be added. */
  open(type: number, track: number, ns: number, flows = 0): void {
    if (this.at >= bufferBytes) this.flush();
    const { bytes, view } = this;
    this.lengthBytes = flows > fewFlows ? 3 : 1;
    this.flowsLeft = mostFlows;
    let at = this.at;
    bytes[at] = 0x0a;
    at += 1 + this.lengthBytes;
    this.packetAt = at;
    bytes[at] = 0x40;
    at = this.putLong(at + 1, ns);
    // Sequence 1, whose interned texts it needs.
    view.setUint32(at, 0x50016802);
    bytes[at + 4] = 0x5a;
    at += 5 + this.lengthBytes;
    this.eventAt = at;
    view.setUint32(at, 0x48005800 | (type << 16));
    this.at = this.put(at + 3, track);
  }

  name(name: number, category: number): void {
    this.bytes[this.at] = 0x50;
    const at = this.put(this.at + 1, name);
    this.bytes[at] = 0x18;
    this.at = this.put(at + 1, category);
  }

  annotateNumber(key: number, value: number): void {
    const { at } = this;
    this.view.setUint32(at, 0x22000800 | key);
    this.bytes[at + 4] = 0x18;
    this.at = value < 2 ** 28 ? this.put(at + 5, value) : this.putLong(at + 5, value);
    this.bytes[at + 1] = this.at - at - 2;
  }

  annotateText(key: number, value: number): void {
    const { at } = this;
    this.view.setUint32(at, 0x22000800 | key);
    this.view.setUint16(at + 4, 0x8801);
    this.at = this.put(at + 6, value);
    this.bytes[at + 1] = this.at - at - 2;
  }

  /** An arrow joins the events that give the same two words, in order of time. */
  flow(high: number, low: number, endsHere: boolean): void {
    if (this.flowsLeft-- <= 0) return;
    this.view.setUint16(this.at, endsHere ? 0x8103 : 0xf902);
    this.view.setInt32(this.at + 2, low, true);
    this.view.setInt32(this.at + 6, high, true);
    this.at += 10;
  }

  close(): void {
    this.putLength(this.packetAt);
    this.putLength(this.eventAt);
  }

  end(track: number, ns: number): void {
    this.open(EventType.end, track, ns);
    this.close();
  }

  /** A counter's value from then on. */
  count(track: number, ns: number, value: number): void {
    this.open(EventType.counter, track, ns);
    this.view.setUint16(this.at, 0xe102);
    this.view.setFloat64(this.at + 2, value, true);
    this.at += 10;
    this.close();
  }

  /** A slice with nothing but a name. */
  slice(track: number, name: number, category: number, startNs: number, endNs: number): void {
    this.open(EventType.begin, track, startNs);
    this.name(name, category);
    this.close();
    this.end(track, endNs);
  }

  flush(): void {
    if (this.size > this.budget) throw new OverBudget();
    writeFileSync(this.descriptor, this.bytes.subarray(0, this.at));
    this.flushed += this.at;
    this.at = 0;
  }

  private packet(fill: (packet: Writer) => void): void {
    const packet = protobuf.Writer.create().uint32(nested(1)).fork().uint32(varint(10)).uint32(1);
    fill(packet);
    const encoded = packet.ldelim().finish();
    if (this.at + encoded.length > bufferBytes) this.flush();
    this.bytes.set(encoded, this.at);
    this.at += encoded.length;
  }

  /** Every range may have a name of its own, so these too are encoded in place. */
  private putText(kind: number, id: number, text: string): void {
    if (this.at >= bufferBytes) this.flush();
    this.lengthBytes = text.length > shortText ? 3 : 1;
    const packetAt = this.begin(1);
    this.putField(10, 1);
    this.putField(13, 2);
    const dataAt = this.begin(12);
    const entryAt = this.begin(kind);
    this.putField(1, id);
    const textAt = this.begin(2);
    this.at += this.buffer.write(text, textAt);
    for (const bodyAt of [textAt, entryAt, dataAt, packetAt]) this.putLength(bodyAt);
  }

  /** Leaves room for a field's length, and returns where its body starts. */
  private begin(field: number): number {
    this.at = this.put(this.at, nested(field)) + this.lengthBytes;
    return this.at;
  }

  private putField(field: number, value: number): void {
    this.at = this.put(this.put(this.at, varint(field)), value);
  }

  private put(from: number, value: number): number {
    let at = from;
    let rest = value | 0;
    for (; rest > 0x7f; rest >>>= 7) this.bytes[at++] = rest | 0x80;
    this.bytes[at] = rest;
    return at + 1;
  }

  /** A varint may be longer than it needs, so the low 28 bits take one store. */
  private putLong(at: number, value: number): number {
    const whole = value > 0 ? Math.floor(value + 0.5) : 0;
    const high = Math.floor(whole / 2 ** 28);
    const low = (whole - high * 2 ** 28) | 0;
    const spread = (low & 0x7f) | ((low << 1) & 0x7f00) | ((low << 2) & 0x7f0000) | ((low << 3) & 0x7f000000);
    this.view.setInt32(at, spread | 0x80808080, true);
    return this.put(at + 4, high);
  }

  private putLength(bodyAt: number): void {
    const length = this.at - bodyAt;
    if (this.lengthBytes === 1) this.bytes[bodyAt - 1] = length;
    else this.bytes.set([length | 0x80, (length >> 7) | 0x80, length >> 14], bodyAt - 3);
  }
}
