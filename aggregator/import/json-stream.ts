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
/** An element that has not closed by then, although another seems to open, is taken for broken. */
const brokenBytes = 1 << 20;
const [newline, quote, backslash, comma, colon, openList, closeList, openObject, closeObject] =
  Buffer.from('\n"\\,:[]{}');
const byteOrderMark = Buffer.from('\ufeff');

export class JsonStream {
  /** Array elements that were no valid JSON or lacked a part, and were left out. */
  private unreadable = 0;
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

  /** What the next document is. Looking on to the end is also what tests an archive's checksum. */
  async document(): Promise<'object' | 'list' | 'other' | undefined> {
    await this.hold(byteOrderMark.length);
    if (this.bytes.subarray(this.at, this.at + byteOrderMark.length).equals(byteOrderMark))
      this.at += byteOrderMark.length;
    const next = await this.peek();
    return next === undefined ? next : next === openObject ? 'object' : next === openList ? 'list' : 'other';
  }

  /** How many elements were left out since it was last asked. */
  takeUnreadable(): number {
    const { unreadable } = this;
    this.unreadable = 0;
    return unreadable;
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

  /** Visits each element of the array that comes next, nulls aside. A broken one costs no other. */
  async visit<Element>(use: (element: Element) => void): Promise<void> {
    let joint: Buffer | undefined;
    let [singlyUntil, used] = [0, 0];
    let misfit: unknown;
    for await (const _ of this.elements()) {
      await this.hold(pieceBytes);
      let [end, piece]: [number, unknown[]?] = [this.at];
      if (this.passed + this.at >= singlyUntil) {
        if (joint) end += this.bytes.subarray(this.at, this.at + pieceBytes).lastIndexOf(joint) + 1;
        if (end > this.at) piece = this.parse(this.at, end);
        if (!piece) {
          end = this.pieceEnd();
          if (end > this.at) piece = this.parse(this.at, end);
          joint = (piece && this.jointAt(end)) ?? joint;
        }
        if (!piece) singlyUntil = this.passed + Math.max(end, this.at + 1);
      }
      if (piece) this.at = end;
      for (const element of piece ?? (await this.takeOne(joint))) {
        try {
          if (element !== null) use(element as Element);
          used++;
        } catch (error) {
          // Elements are used as they were parsed, so one of another shape shows as this.
          if (!(error instanceof TypeError)) throw error;
          this.unreadable++;
          misfit ??= error;
        }
      }
    }
    if (misfit && used === 0) throw misfit;
  }

  /** The end of the last element that closes within a piece, if one does. */
  private pieceEnd(): number {
    let last = this.at;
    for (let from = this.at; from === this.at || this.bytes[last] === comma; from = last + 1) {
      const end = this.valueEnd(from, this.at + pieceBytes);
      if (end < 0) break;
      last = end;
    }
    return last;
  }

  /**
   * The next element, or nothing if it is broken. Its own quotes and brackets may then mislead, so it ends where the
   * next one opens as it did.
   */
  private async takeOne(joint: Buffer | undefined): Promise<unknown[]> {
    const upTo = (end: number): unknown[] | undefined => {
      const element = end > this.at ? (this.parse(this.at, end) ?? this.parse(this.at, end, mended)) : undefined;
      if (element) this.at = end;
      return element;
    };
    const plain = upTo(this.valueEnd(this.at, this.at + pieceBytes));
    if (plain) return plain;
    await this.hold(brokenBytes);
    const text = this.bytes.toString('latin1', this.at, this.at + pieceBytes);
    const keys = [/^\{\s*("\w+")\s*:/.exec(text)?.[1], /"\w+"/.exec(`${joint}`)?.[0], '"ph"'].filter(Boolean);
    const opening = new RegExp(`(?<!^|:\\s*)\\{\\s*(?:${keys.join('|')})\\s*:`).exec(text);
    const closing = /(?<=\}\s*)\]\s*(?:,\s*"|\}\s*$)/.exec(text);
    const next = this.at + ((opening ?? closing)?.index ?? 0);
    const whole = upTo(next) ?? upTo(this.valueEnd(this.at, this.at + brokenBytes));
    if (whole) return whole;
    const end = next > this.at ? next : await this.holdValue();
    const element = upTo(end);
    this.at = end;
    if (!element) this.unreadable++;
    return element ?? [];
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

  /** The place of the delimiter after the value at `start`, or -1 if that is not held yet or not before `limit`. */
  private valueEnd(start: number, limit?: number): number {
    const bytes = this.bytes.subarray(0, limit);
    let depth = 0;
    for (let at = start; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === quote) {
        // No string holds a line's end, so a stray quote confuses only its own line.
        for (at++; at < bytes.length && bytes[at] !== quote && bytes[at] !== newline; at++) {
          if (bytes[at] === backslash) at++;
        }
      } else if (byte === openObject || byte === openList) {
        if (++depth <= jsonLimits.nesting) continue;
        if (limit) return -1;
        throw this.fault(`nesting is past the limit of ${jsonLimits.nesting} levels`);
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

  fault(what: string): InputError {
    return new InputError(`at byte ${this.passed + this.at}, ${what}`);
  }
}

/** PyTorch prints `inf` and `nan` as C does, and quotes and control characters in names as they are. */
function mended(list: string): string {
  return list
    .replace(/(":\s*)-?(?:inf|nan|Infinity|NaN)\b/g, '$1null')
    .replace(/(?<="name": ?").*?(?=",\s*"pid")/, (name) => JSON.stringify(name).slice(1, -1))
    .replace(/[^ -\uffff]/g, ' ')
    .replace(/,\s*\]$/, ']');
}
