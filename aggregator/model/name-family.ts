// Ranges whose names differ only in their numbers are a family. Where one of those numbers is a counter, as in
// "step 17", the names share a row of the summary: "step N". "layer 3" keeps its own, for there are few and they recur.

/** A family with more rows than this has a counter. */
export const mostRowsOfFamily = 256;

/** Past this many rows, the rest are one. */
export const mostRows = 10_000;
export const otherNames = '(other names)';

/** The digits of `conv2d` are part of a word. */
const number = /(?<!\d)\d+(?![\dA-Za-z])/g;
const numberOrCounter = new RegExp(`(${number.source}|N)`);

export const familyOf = (name: string): string => name.replace(number, 'N');

/** All of a family have as many, and the numbers are those at odd indexes. */
const partsOf = (name: string): string[] => name.split(numberOrCounter);

/** The row that would hold both, which are of one family. */
export function commonRow(one: string, other: string): string {
  const others = partsOf(other);
  return partsOf(one)
    .map((part, index) => (part === others[index] ? part : 'N'))
    .join('');
}

export const holds = (row: string, name: string): boolean => commonRow(row, name) === row;

export class NameFamily {
  rows = new Set<string>();
  /** Indexes of parts. */
  private readonly counters = new Set<number>();
  private allCount = false;

  constructor(private readonly family: string) {}

  rowOf(name: string): string {
    if (this.allCount) return this.family;
    if (this.counters.size === 0) return name;
    const parts = partsOf(name);
    for (const index of this.counters) parts[index] = 'N';
    return parts.join('');
  }

  add(name: string): void {
    const row = this.rowOf(name);
    if (this.rows.has(row)) return;
    this.rows.add(row);
    // It may have been folded before.
    for (const [index, part] of partsOf(row).entries()) if (part === 'N' && index % 2 === 1) this.fold(index);
    while (this.rows.size > mostRowsOfFamily) this.foldWidest();
  }

  /** Takes the number with the most values for a counter. */
  foldWidest(): void {
    const rows = [...this.rows].map(partsOf);
    const widths = rows[0].map((_, index) => new Set(rows.map((parts) => parts[index])).size);
    this.fold(widths.reduce((widest, width, index) => (width > widths[widest] ? index : widest), 0));
  }

  private fold(index: number): void {
    if (this.counters.has(index)) return;
    this.counters.add(index);
    this.rows = new Set([...this.rows].map((row) => this.rowOf(row)));
    this.allCount = 2 * this.counters.size + 1 === partsOf(this.family).length;
  }
}
