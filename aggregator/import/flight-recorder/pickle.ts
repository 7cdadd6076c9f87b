// Reads a Python pickle that holds only data, in protocols 2 to 5. It has no instruction that names or calls anything.
import { InputError } from '../../base/errors.ts';

const mostContainers = 4e6;
const mostDepth = 32;
/** A pickle can repeat a part by reference, and so stand for far more than it holds. */
const mostValuesPerByte = 64;

/** GLOBAL, STACK_GLOBAL, INST, OBJ, NEWOBJ, NEWOBJ_EX, REDUCE, BUILD, PERSID, BINPERSID and the three EXT. */
const makesObjects = Buffer.from('c\x93io\x81\x92RbPQ\x82\x83\x84', 'latin1');

type Dictionary = Record<string, unknown>;

export const isPickle = (bytes: Buffer): boolean => bytes[0] === 0x80;

/** Tuples become arrays, dictionaries objects without a prototype, and long integers the nearest double. */
export function unpickle(bytes: Buffer): unknown {
  const value = new Unpickler(bytes).read();
  let left = mostValuesPerByte * bytes.length;
  const visit = (part: unknown, depth: number): void => {
    if (--left < 0 || depth > mostDepth) throw new InputError('its pickle is nested or repeated past all need');
    if (part && typeof part === 'object')
      for (const inner of Array.isArray(part) ? part : Object.values(part)) visit(inner, depth + 1);
  };
  visit(value, 0);
  return value;
}

class Unpickler {
  private at = 0;
  private containers = 0;
  private readonly stack: unknown[] = [];
  private readonly marks: number[] = [];
  private readonly memo = new Map<number, unknown>();

  constructor(private readonly bytes: Buffer) {}

  read(): unknown {
    for (let code = this.unsigned(1); code !== 0x2e; code = this.unsigned(1)) {
      const value = this.follow(code);
      if (value !== undefined) this.stack.push(value);
      if (
        this.containers + this.stack.length + this.marks.length > mostContainers ||
        this.memo.size > 4 * mostContainers
      )
        throw new InputError('its pickle holds too many values');
    }
    return this.pop(1)[0];
  }

  /** Returns what it puts on the stack, if anything. */
  private follow(code: number): unknown {
    const { stack, memo } = this;
    // biome-ignore format: a table
    switch (code) {
      case 0x80: return void this.take(1); // PROTO
      case 0x95: return void this.take(8); // FRAME
      case 0x28: return void this.marks.push(stack.length); // MARK
      case 0x4e: return null; // NONE
      case 0x88: return true; // NEWTRUE
      case 0x89: return false; // NEWFALSE
      case 0x4b: return this.unsigned(1); // BININT1
      case 0x4d: return this.unsigned(2); // BININT2
      case 0x4a: return this.bytes.readInt32LE(this.take(4)); // BININT
      case 0x8a: return this.signed(this.unsigned(1)); // LONG1
      case 0x47: return this.bytes.readDoubleBE(this.take(8)); // BINFLOAT
      case 0x8c: return this.text(this.unsigned(1)); // SHORT_BINUNICODE
      case 0x58: return this.text(this.unsigned(4)); // BINUNICODE
      case 0x7d: return this.counted(Object.create(null)); // EMPTY_DICT
      case 0x5d: case 0x29: return this.counted([]); // EMPTY_LIST, EMPTY_TUPLE
      case 0x85: case 0x86: case 0x87: return this.counted(this.pop(code - 0x84)); // TUPLE1 to TUPLE3
      case 0x74: return this.counted(this.popMarked()); // TUPLE
      case 0x61: return this.append(this.pop(1)); // APPEND
      case 0x65: return this.append(this.popMarked()); // APPENDS
      case 0x73: return this.set(this.pop(2)); // SETITEM
      case 0x75: return this.set(this.popMarked()); // SETITEMS
      case 0x71: return void memo.set(this.unsigned(1), stack.at(-1)); // BINPUT
      case 0x72: return void memo.set(this.unsigned(4), stack.at(-1)); // LONG_BINPUT
      case 0x94: return void memo.set(memo.size, stack.at(-1)); // MEMOIZE
      case 0x68: return this.recall(this.unsigned(1)); // BINGET
      case 0x6a: return this.recall(this.unsigned(4)); // LONG_BINGET
    }
    if (makesObjects.includes(code))
      throw new InputError('its pickle would run code, which no dump does; none was run');
    throw this.damage();
  }

  private take(count: number): number {
    if (this.at + count > this.bytes.length) throw new InputError('its pickle is cut short');
    this.at += count;
    return this.at - count;
  }

  private unsigned(width: number): number {
    return this.bytes.readUIntLE(this.take(width), width);
  }

  private signed(width: number): number {
    const digits = Buffer.from(this.bytes.subarray(this.take(width), this.at)).reverse();
    return Number(BigInt.asIntN(8 * width, BigInt(`0x0${digits.toString('hex')}`)));
  }

  private text(length: number): string {
    return this.bytes.toString('utf8', this.take(length), this.at);
  }

  private counted<Container>(container: Container): Container {
    this.containers++;
    return container;
  }

  private pop(count: number): unknown[] {
    if (!(count >= 0 && count <= this.stack.length)) throw this.damage();
    return this.stack.splice(this.stack.length - count);
  }

  private popMarked(): unknown[] {
    return this.pop(this.stack.length - (this.marks.pop() ?? Number.NaN));
  }

  private append(items: unknown[]): void {
    const list = this.stack.at(-1);
    if (!Array.isArray(list)) throw this.damage();
    for (const item of items) list.push(item);
  }

  private set(pairs: unknown[]): void {
    const dictionary = this.stack.at(-1);
    if (!dictionary || typeof dictionary !== 'object' || Array.isArray(dictionary)) throw this.damage();
    for (let at = 0; at < pairs.length; at += 2) {
      if (typeof pairs[at] === 'object') throw this.damage();
      (dictionary as Dictionary)[String(pairs[at])] = pairs[at + 1];
    }
  }

  private recall(key: number): unknown {
    const value = this.memo.get(key);
    if (value === undefined) throw this.damage();
    return value;
  }

  private damage(): InputError {
    return new InputError(`its pickle is damaged before byte ${this.at}`);
  }
}
