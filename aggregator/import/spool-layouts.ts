// How each kind of row lies in a spool. The columns are spelt out: a loop over their names costs a fifth of an import.
import { formatLimits } from '../../tables/records.ts';
import type { TableName } from '../model/batch.ts';
import type { Row } from '../store/trace-writer.ts';

// UTF-8 takes up to three bytes for each of a string's units.
const longestText = formatLimits.textBytes / 4;

/** A place in an array of doubles, in which a text is its number. */
export class Tape {
  values: Float64Array = new Float64Array(0);
  at = 0;
  private readonly texts = [''];
  private readonly textIds = new Map([['', 0]]);

  /** What is no number becomes 0. */
  put(value: number | undefined): this {
    this.values[this.at++] = Number(value) || 0;
    return this;
  }

  putText(text = ''): this {
    let id = this.textIds.get(text);
    if (id === undefined) {
      id = this.texts.push(String(text ?? '').slice(0, longestText)) - 1;
      this.textIds.set(text, id);
    }
    return this.put(id);
  }

  take(): number {
    return this.values[this.at++];
  }

  takeText(): string {
    return this.texts[this.take()];
  }
}

type Timed<Name extends TableName> = { -readonly [Column in keyof Row<Name>]: Row<Name>[Column] } & {
  start: number;
  end: number;
};

const call = {
  write(tape: Tape, row: Timed<'call'>): void {
    tape.put(row.start).put(row.end).put(row.thread);
    tape.put(row.api).put(row.correlation).putText(row.name);
  },
  read: (tape: Tape) => ({
    start: tape.take(),
    end: tape.take(),
    thread: tape.take(),
    api: tape.take(),
    correlation: tape.take(),
    name: tape.takeText(),
  }),
};

const kernel = {
  write(tape: Tape, row: Timed<'kernel'>): void {
    tape.put(row.start).put(row.end).put(row.thread);
    tape.put(row.agent).put(row.queue).put(row.stream);
    tape.put(row.dispatch).put(row.kernelId).put(row.correlation);
    tape.put(row.link).put(row.gridX).put(row.gridY);
    tape.put(row.gridZ).put(row.workgroupX).put(row.workgroupY);
    tape.put(row.workgroupZ).put(row.lds).put(row.scratch);
    tape.put(row.vgprs).put(row.agprs).put(row.sgprs);
    tape.putText(row.name).putText(row.symbol).putText(row.range);
  },
  read: (tape: Tape) => ({
    start: tape.take(),
    end: tape.take(),
    thread: tape.take(),
    agent: tape.take(),
    queue: tape.take(),
    stream: tape.take(),
    dispatch: tape.take(),
    kernelId: tape.take(),
    correlation: tape.take(),
    link: tape.take(),
    gridX: tape.take(),
    gridY: tape.take(),
    gridZ: tape.take(),
    workgroupX: tape.take(),
    workgroupY: tape.take(),
    workgroupZ: tape.take(),
    lds: tape.take(),
    scratch: tape.take(),
    vgprs: tape.take(),
    agprs: tape.take(),
    sgprs: tape.take(),
    name: tape.takeText(),
    symbol: tape.takeText(),
    range: tape.takeText(),
  }),
};

const memory = {
  write(tape: Tape, row: Timed<'memory'>): void {
    tape.put(row.start).put(row.end).put(row.thread);
    tape.put(row.api).put(row.agent).put(row.source);
    tape.put(row.queue).put(row.stream).put(row.correlation);
    tape.put(row.bytes).put(row.address).putText(row.name);
  },
  read: (tape: Tape) => ({
    start: tape.take(),
    end: tape.take(),
    thread: tape.take(),
    api: tape.take(),
    agent: tape.take(),
    source: tape.take(),
    queue: tape.take(),
    stream: tape.take(),
    correlation: tape.take(),
    bytes: tape.take(),
    address: tape.take(),
    name: tape.takeText(),
  }),
};

const counter = {
  write(tape: Tape, row: Timed<'counter'> & { correlation?: number }): void {
    tape.put(row.start).put(row.end).put(row.thread);
    tape.put(row.agent).put(row.dispatch).put(row.value).put(row.correlation);
    tape.putText(row.kernel).putText(row.name).putText(row.symbol).putText(row.range);
  },
  read: (tape: Tape) => ({
    start: tape.take(),
    end: tape.take(),
    thread: tape.take(),
    agent: tape.take(),
    dispatch: tape.take(),
    value: tape.take(),
    correlation: tape.take(),
    kernel: tape.takeText(),
    name: tape.takeText(),
    symbol: tape.takeText(),
    range: tape.takeText(),
  }),
};

/**
 * `rangeStart` is a call in which others may lie, placed at its start, and `frameStart` the same for a Python function.
 * `hostCollective` is written only once it is matched. `countedKernel` is a dispatch as its counters describe it.
 */
export const layouts = {
  rangeStart: call,
  frameStart: call,
  call,
  hostCollective: call,
  kernel,
  countedKernel: kernel,
  memory,
  counter,
};

export type Kind = keyof typeof layouts;
export type SpooledRow<Of extends Kind> = Parameters<(typeof layouts)[Of]['write']>[1];
export type ReplayedRow<Of extends Kind> = ReturnType<(typeof layouts)[Of]['read']>;
