// The little of an ELF file that naming needs: its build id, sections and symbol table. 64-bit, little-endian.
import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { partitionPoint } from '../../base/lists.ts';
import type { Instruction } from '../../model/frames.ts';

interface Section {
  name: string;
  type: number;
  address: number;
  offset: number;
  bytes: number;
  link: number;
}

export type Address = Pick<Instruction, 'address' | 'entry'>;

const SectionType = { symbols: 2, note: 7, noBits: 8, dynamicSymbols: 11 };
const X86 = { machine: 62, call: 0xe8, lea: 0x8d, loadThirdArgument: 0xba, operand: 0xc7, fromHere: 0x05 };
const sectionHeaderBytes = 64;
const symbolBytes = 24;
const functionSymbol = 2;
const buildIdNote = 3;
const mostNameBytes = 1 << 16;

const wordAt = (bytes: Buffer, at: number): number => bytes.readUInt32LE(at) + bytes.readUInt32LE(at + 4) * 2 ** 32;
const padded = (bytes: number): number => Math.ceil(bytes / 4) * 4;

export class Elf {
  readonly buildId: string | null;
  /** The name and checksum of the file that holds its debug information. */
  readonly debugLink: { name: string; crc: number } | undefined;
  private readonly sections: Section[];
  private readonly isX86: boolean;

  /** Undefined for whatever is not such a file, or is damaged. */
  static at(path: string): Elf | undefined {
    try {
      const stats = statSync(path);
      return stats.isFile() ? new Elf(path, stats.size, stats.mtimeMs) : undefined;
    } catch {
      return undefined;
    }
  }

  private constructor(
    readonly path: string,
    private readonly bytes: number,
    readonly modifiedMs: number,
  ) {
    const header = this.read({ offset: 0, bytes: 64 });
    if (header.toString('latin1', 0, 6) !== '\x7fELF\x02\x01') throw new RangeError('not ELF');
    this.isX86 = header.readUInt16LE(18) === X86.machine;
    const count = header.readUInt16LE(60);
    const table = this.read({ offset: wordAt(header, 40), bytes: count * sectionHeaderBytes });
    const sectionAt = (index: number): Omit<Section, 'name'> => {
      const row = table.subarray(index * sectionHeaderBytes);
      return {
        type: row.readUInt32LE(4),
        address: wordAt(row, 16),
        offset: wordAt(row, 24),
        bytes: wordAt(row, 32),
        link: row.readUInt32LE(40),
      };
    };
    const names = this.read(sectionAt(header.readUInt16LE(62)));
    this.sections = Array.from({ length: count }, (_, index) => ({
      name: textAt(names, table.readUInt32LE(index * sectionHeaderBytes)),
      ...sectionAt(index),
    }));
    const notes = this.sections.filter(({ type }) => type === SectionType.note);
    this.buildId = notes.map((section) => buildIdIn(this.read(section))).find(Boolean) ?? null;
    const link = this.section('.gnu_debuglink');
    const content = link && this.read(link);
    this.debugLink = content && { name: textAt(content, 0), crc: content.readUInt32LE(content.length - 4) };
  }

  get hasLines(): boolean {
    return ['.debug_line', '.zdebug_line'].some((name) => this.section(name));
  }

  /** The last address in a section before the functions. No source line belongs to it. */
  get beforeCode(): number {
    const before = this.sections[this.sections.findIndex(({ name }) => name === '.text') - 1];
    return before?.address ? before.address + before.bytes - 1 : 0;
  }

  /** It has not been written to or replaced since its build id was read. */
  get isUnchanged(): boolean {
    return statSync(this.path).mtimeMs === this.modifiedMs;
  }

  /** `dwz` has moved part of its debug information to a file that several share. */
  get sharesDebugFile(): boolean {
    return this.section('.gnu_debugaltlink') !== undefined;
  }

  /** By address, the symbol of the function that holds it. A symbol without a size counts only at the function's entry. */
  functionsAt(addresses: Address[]): Map<number, { start: number; name: string }> {
    const sorted = addresses.toSorted((a, b) => a.address - b.address);
    const found = new Map<number, { start: number; name: string }>();
    for (const section of this.sections) {
      if (section.type !== SectionType.symbols && section.type !== SectionType.dynamicSymbols) continue;
      const [table, names] = [this.read(section), this.read(this.sections[section.link] ?? { offset: 0, bytes: 0 })];
      for (let at = 0; at + symbolBytes <= table.length; at += symbolBytes) {
        if ((table[at + 4] & 15) !== functionSymbol || table.readUInt16LE(at + 6) === 0) continue;
        const [start, bytes] = [wordAt(table, at + 8), wordAt(table, at + 16)];
        let name: string | undefined;
        for (let next = partitionPoint(sorted, ({ address }) => address < start); next < sorted.length; next++) {
          const { address, entry } = sorted[next];
          if (bytes > 0 ? address >= start + bytes : entry !== start) break;
          name ??= textAt(names, table.readUInt32LE(at)).replace(/@.*/s, '');
          const rival = found.get(address);
          if (!rival || start > rival.start || (start === rival.start && isPlainer(name, rival.name)))
            found.set(address, { start, name });
        }
      }
    }
    return found;
  }

  /** The x86-64 instructions that call one of these functions or load its address. */
  referencesTo(targets: Set<number>): { address: number; target: number }[] {
    const section = this.isX86 ? this.section('.text') : undefined;
    if (!section) return [];
    const code = this.read(section);
    const references = [];
    for (let at = 1; at + 4 <= code.length; at++) {
      const isRelative =
        code[at - 1] === X86.call || (code[at - 2] === X86.lea && (code[at - 1] & X86.operand) === X86.fromHere);
      if (!isRelative && code[at - 1] !== X86.loadThirdArgument) continue;
      const target = code.readInt32LE(at) + (isRelative ? section.address + at + 4 : 0);
      if (targets.has(target)) references.push({ address: section.address + at, target });
    }
    return references;
  }

  private section(wanted: string): Section | undefined {
    return this.sections.find(({ name, type }) => name === wanted && type !== SectionType.noBits);
  }

  /** Empty if that is not all in the file. */
  private read({ offset, bytes }: Pick<Section, 'offset' | 'bytes'>): Buffer {
    if (offset + bytes > this.bytes || bytes >= 2 ** 31) return Buffer.alloc(0);
    const [descriptor, content] = [openSync(this.path, 'r'), Buffer.allocUnsafe(bytes)];
    try {
      return content.subarray(0, readSync(descriptor, content, 0, bytes, offset));
    } finally {
      closeSync(descriptor);
    }
  }
}

/** Of a function's aliases, `read` is the one to show, not `__read` or `__GI___libc_read`. */
function isPlainer(name: string, other: string): boolean {
  const underscores = (text: string): number => text.search(/[^_]/);
  return (underscores(name) - underscores(other) || name.length - other.length || (name < other ? -1 : 1)) < 0;
}

function textAt(texts: Buffer, at: number): string {
  const text = texts.subarray(at, at + mostNameBytes);
  return text.toString('utf8', 0, Math.max(0, text.indexOf(0)));
}

function buildIdIn(notes: Buffer): string | undefined {
  for (let at = 0; at + 12 <= notes.length; ) {
    const [nameBytes, bytes, type] = [0, 4, 8].map((field) => notes.readUInt32LE(at + field));
    const content = at + 12 + padded(nameBytes);
    if (type === buildIdNote && textAt(notes, at + 12) === 'GNU')
      return notes.toString('hex', content, content + bytes);
    at = content + padded(bytes);
  }
  return undefined;
}
