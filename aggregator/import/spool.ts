// Holds one process's rows on disk and gives them back in order of time, in bounded memory: they are written in sorted
// runs, which are then merged.
import { appendFileSync, closeSync, openSync, readSync, rmSync } from 'node:fs';
import { type Kind, layouts, type ReplayedRow, type SpooledRow, Tape } from './spool-layouts.ts';

const kinds = Object.keys(layouts) as Kind[];
// A stored row is its time, its kind and its columns, of which `start` and `end` come first.
const widths = kinds.map((kind) => 2 + Object.keys(layouts[kind].read(new Tape())).length);
const widest = Math.max(...widths);
const runValues = 1 << 20;
const readValues = 1 << 12;

interface Cursor {
  values: Float64Array;
  at: number;
  held: number;
  /** The part of the file, in values, that is still to be read. */
  next: number;
  end: number;
}

export class Spool {
  private readonly counts = kinds.map(() => 0);
  private readonly tape = new Tape();
  private readonly runEnds = [0];
  private rowStarts: number[] = [];
  private isLeftOut: ((start: number, end: number) => boolean) | undefined;

  constructor(private readonly path: string) {}

  count(kind: Kind): number {
    return this.counts[kinds.indexOf(kind)];
  }

  /** Rows of equal time keep their order. */
  add<Of extends Kind>(kind: Of, row: SpooledRow<Of>, time: number = row.end): void {
    const { tape } = this;
    const index = kinds.indexOf(kind);
    if (tape.at + widest > tape.values.length) this.makeRoom();
    this.rowStarts.push(tape.at);
    layouts[kind].write(tape.put(time).put(index), row);
    this.counts[index]++;
  }

  /** Puts what is in memory on disk. */
  release(): void {
    this.writeRun();
    this.tape.values = new Float64Array(0);
    this.tape.at = 0;
  }

  /** No later replay visits the events with such times. Counters may have none, and stay. */
  leaveOut(isLeftOut: (start: number, end: number) => boolean): void {
    this.isLeftOut = isLeftOut;
  }

  remove(): void {
    rmSync(this.path, { force: true });
  }

  /** Visits the rows in order of time. */
  replay(visitors: { [Of in Kind]?: (row: ReplayedRow<Of>) => void }): void {
    this.release();
    if (this.runEnds.length === 1) return;
    const { tape } = this;
    const readers = kinds.map((kind) => ({
      read: layouts[kind].read,
      isEvent: kind !== 'counter' && kind !== 'frameStart',
      visit: visitors[kind] as ((row: object) => void) | undefined,
    }));
    const descriptor = openSync(this.path, 'r');
    try {
      const cursors = this.runEnds.slice(1).map((end, run) => {
        return { values: new Float64Array(readValues), at: 0, held: 0, next: this.runEnds[run], end };
      });
      // The earliest cursor comes last. It mostly stays there, since files are nearly in order.
      const queue = cursors.filter((cursor) => refill(descriptor, cursor)).sort((a, b) => (precedes(a, b) ? 1 : -1));
      while (queue.length > 0) {
        const cursor = queue[queue.length - 1];
        const kind = cursor.values[cursor.at + 1];
        tape.values = cursor.values;
        tape.at = cursor.at + 2;
        const { visit, read, isEvent } = readers[kind];
        if (visit && !(isEvent && this.isLeftOut?.(tape.values[tape.at], tape.values[tape.at + 1]))) visit(read(tape));
        cursor.at += widths[kind];
        if (!refill(descriptor, cursor)) {
          queue.pop();
          continue;
        }
        let place = queue.length - 1;
        for (; place > 0 && precedes(queue[place - 1], cursor); place--) queue[place] = queue[place - 1];
        queue[place] = cursor;
      }
    } finally {
      closeSync(descriptor);
      this.release();
    }
  }

  private makeRoom(): void {
    const { values } = this.tape;
    if (values.length < runValues) {
      this.tape.values = new Float64Array(Math.max(4 * values.length, readValues));
      this.tape.values.set(values);
    } else this.writeRun();
  }

  private writeRun(): void {
    if (this.rowStarts.length === 0) return;
    const { values, at: used } = this.tape;
    const sorted = new Float64Array(used);
    let to = 0;
    for (const start of this.rowStarts.sort((a, b) => values[a] - values[b])) {
      for (let at = start, end = start + widths[values[start + 1]]; at < end; at++) sorted[to++] = values[at];
    }
    appendFileSync(this.path, new Uint8Array(sorted.buffer));
    this.runEnds.push(this.runEnds[this.runEnds.length - 1] + used);
    this.rowStarts = [];
    this.tape.at = 0;
  }
}

function precedes(a: Cursor, b: Cursor): boolean {
  return (a.values[a.at] - b.values[b.at] || a.end - b.end) < 0;
}

/** Sees to it that the cursor holds a whole row. False at the end of its run. */
function refill(descriptor: number, cursor: Cursor): boolean {
  if (cursor.held - cursor.at < widest && cursor.next < cursor.end) {
    const from = cursor.next - (cursor.held - cursor.at);
    cursor.held = Math.min(readValues, cursor.end - from);
    readSync(descriptor, cursor.values, 0, 8 * cursor.held, 8 * from);
    cursor.next = from + cursor.held;
    cursor.at = 0;
  }
  return cursor.at < cursor.held;
}
