// Walks a JSON document of any size. The caller steps through the outer objects, and long arrays come in pieces, each
// from one call of JSON.parse.
//
// Looking at every byte for the end of a piece would cost as much as parsing it. So the end is guessed: it is the last
// place in the window with the bytes that stood between two earlier elements, such as `},{"size":`. Text that starts at
// an element and parses as a list of values must end at one too, so a wrong guess only fails, and then we do look.
import type { Readable } from 'node:stream';
import { InputError } from '../base/errors.ts';

export const jsonLimits = { nesting: 200, valueBytes: 64 << 20 } as const;

const pieceBytes = 1 << 16;
const [newline, quote, backslash, comma, colon, openList, closeList, openObject, closeObject] =
  Buffer.from('\n"\\,:[]{}');
const byteOrderMark = Buffer.from('\ufeff');

export class JsonStream {
  /** Array elements that were no valid JSON, and were left out. */
  unreadable = 0;
  /** Matches a key and a number that a double would round, as two groups. Such numbers arrive as strings. */
  wideNumbers: RegExp | undefined;
  private readonly chunks: AsyncIterator<Buffer>;
  private bytes: Buffer = Buffer.alloc(0);
  private at = 0;
  private passed = 0;

  constructor(private readonly source: Readable) {
    this.chunks = source[Symbol.asyncIterator]();
  }

  close(): void {
    this.source.destroy();
  }

  async startsWithObject(): Promise<boolean> {
    await this.hold(byteOrderMark.length);
    if (this.bytes.subarray(0, byteOrderMark.length).equals(byteOrderMark)) this.at = byteOrderMark.length;
    return (await this.peek()) === openObject;
  }

  /** Reads on to the end, which is where an archive's checksum is tested. */
  async finish(): Promise<void> {
    if ((await this.peek()) !== undefined) throw this.fault('more follows the end of the JSON');
  }

  /** The keys of the object that comes next. The caller takes or skips each one's value. */
  async *keys(): AsyncGenerator<string> {
    await this.expect(openObject);
    while (await this.continuesUntil(closeObject)) {
      const key = String(await this.value());
      await this.expect(colon);
      yield key;
    }
  }

  /** Stops before each element of the array that comes next. */
  async *elements(): AsyncGenerator<void> {
    await this.expect(openList);
    while (await this.continuesUntil(closeList)) yield;
  }

  async value<Value>(): Promise<Value> {
    await this.peek();
    const end = await this.holdValue();
    const value = this.parse(this.at, end);
    if (value?.length !== 1) throw this.fault('this is no valid JSON');
    this.at = end;
    return value[0] as Value;
  }

  async skip(): Promise<void> {
    if ((await this.peek()) === openList) await this.visit(() => {});
    else this.at = await this.holdValue();
  }

  /** Visits each element of the array that comes next, nulls aside. */
  async visit<Element>(use: (element: Element) => void): Promise<void> {
    let joint: Buffer | undefined;
    for await (const _ of this.elements()) {
      await this.hold(pieceBytes);
      const window = this.bytes.subarray(this.at, this.at + pieceBytes);
      let end = this.at + (joint ? window.lastIndexOf(joint) + 1 : 0);
      let piece = end > this.at ? this.parse(this.at, end) : undefined;
      if (!piece) {
        const ends = await this.elementEnds();
        end = ends[ends.length - 1];
        piece = this.parse(this.at, end) ?? this.parseEach(ends);
        joint = this.jointAt(end) ?? joint;
      }
      this.at = end;
      for (const element of piece) if (element !== null) use(element as Element);
    }
  }

  /** Where each element ends, for a piece's worth of them. */
  private async elementEnds(): Promise<number[]> {
    const ends = [await this.holdValue()];
    for (let end = ends[0]; this.bytes[end] === comma && end - this.at < pieceBytes; ends.push(end)) {
      end = this.valueEnd(end + 1);
      if (end < 0) break;
    }
    return ends;
  }

  /** The bytes from an object's closing brace to the next one's first colon. */
  private jointAt(end: number): Buffer | undefined {
    const joint = /^\}\s*,\s*\{[^:]*:/.exec(this.bytes.toString('latin1', this.bytes.lastIndexOf('}', end), end + 200));
    return joint ? Buffer.from(joint[0], 'latin1') : undefined;
  }

  private parse(start: number, end: number, mend = (text: string): string => text): unknown[] | undefined {
    const text = mend(`[${this.bytes.toString('utf8', start, end)}]`);
    try {
      return JSON.parse(this.wideNumbers ? text.replace(this.wideNumbers, '$1"$2"') : text);
    } catch {
      return undefined;
    }
  }

  /** PyTorch prints `inf` and `nan` as C does, and quotes and control characters in names as they are. */
  private parseEach(ends: number[]): unknown[] {
    const mend = (text: string): string =>
      text
        .replace(/(":\s*)-?(?:inf|nan|Infinity|NaN)\b/g, '$1null')
        .replace(/(?<="name": ").*?(?=",\s+"pid")/, (name) => JSON.stringify(name).slice(1, -1))
        .replace(/[^ -\uffff]/g, ' ');
    return ends.flatMap((end, index) => {
      const element = this.parse(index === 0 ? this.at : ends[index - 1] + 1, end, mend);
      if (!element) this.unreadable++;
      return element ?? [];
    });
  }

  /** Reads until the whole of the next value is held, and returns its end. */
  private async holdValue(): Promise<number> {
    for (;;) {
      const end = this.valueEnd(this.at);
      if (end === this.at) throw this.fault('this is no valid JSON');
      if (end >= 0) return end;
      const held = this.bytes.length - this.at;
      if (held > jsonLimits.valueBytes)
        throw this.fault(`a value is past the limit of ${jsonLimits.valueBytes >> 20} MiB`);
      await this.hold(Math.min(2 * held, jsonLimits.valueBytes) + 1);
      if (this.bytes.length - this.at === held) throw this.cutShort();
    }
  }

  /** The place of the delimiter after the value at `start`, or -1 if that is not held yet. */
  private valueEnd(start: number): number {
    const { bytes } = this;
    let depth = 0;
    for (let at = start; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === quote) {
        // No string holds a line's end, so a stray quote confuses only its own line.
        for (at++; at < bytes.length && bytes[at] !== quote && bytes[at] !== newline; at++) {
          if (bytes[at] === backslash) at++;
        }
      } else if (byte === openObject || byte === openList) {
        if (++depth > jsonLimits.nesting) throw this.fault(`nesting is past the limit of ${jsonLimits.nesting} levels`);
      } else if (byte === closeObject || byte === closeList) {
        if (depth-- === 0) return at;
      } else if (depth === 0 && (byte === comma || byte === colon)) return at;
    }
    return -1;
  }

  private async continuesUntil(closer: number): Promise<boolean> {
    if ((await this.peek()) === comma) this.at++;
    const next = await this.peek();
    if (next === undefined) throw this.cutShort();
    if (next === closer) this.at++;
    return next !== closer;
  }

  private async expect(byte: number): Promise<void> {
    const next = await this.peek();
    if (next === undefined) throw this.cutShort();
    if (next !== byte) throw this.fault(`the JSON should have '${String.fromCharCode(byte)}' here`);
    this.at++;
  }

  /** The next byte that is no blank. */
  private async peek(): Promise<number | undefined> {
    do {
      while (this.at < this.bytes.length && this.bytes[this.at] <= 0x20) this.at++;
      if (this.at < this.bytes.length) return this.bytes[this.at];
      await this.hold(1);
    } while (this.at < this.bytes.length);
    return undefined;
  }

  /** Holds that many unread bytes, or all that are left. */
  private async hold(wanted: number): Promise<void> {
    let held = this.bytes.length - this.at;
    if (held >= wanted) return;
    const parts = [this.bytes.subarray(this.at)];
    while (held < wanted) {
      const chunk = await this.chunks.next();
      if (chunk.done) break;
      parts.push(chunk.value);
      held += chunk.value.length;
    }
    this.passed += this.at;
    this.bytes = Buffer.concat(parts);
    this.at = 0;
  }

  private cutShort(): InputError {
    return new InputError(`it is cut short after ${this.passed + this.bytes.length} bytes`);
  }

  private fault(what: string): InputError {
    return new InputError(`at byte ${this.passed + this.at}, ${what}`);
  }
}
