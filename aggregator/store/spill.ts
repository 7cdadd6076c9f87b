// Fixed-size records on scratch disk, dealt into partitions by native/merge/spill.h.
import { closeSync, openSync, readSync } from 'node:fs';
import { addon, type SpillWriter } from './addon.ts';

/** One buffer seen as doubles, integers and floats, so that a record can mix them. */
export class Records {
  readonly doubles: Float64Array;
  readonly integers: Int32Array;
  readonly floats: Float32Array;
  readonly bytes: Uint8Array;

  constructor(byteLength: number) {
    const buffer = new ArrayBuffer(8 * Math.ceil(byteLength / 8));
    this.doubles = new Float64Array(buffer);
    this.integers = new Int32Array(buffer);
    this.floats = new Float32Array(buffer);
    this.bytes = new Uint8Array(buffer);
  }
}

export interface Spill {
  paths: string[];
  /** By partition, in all the files together. */
  bytes: Float64Array;
}

const batchRecords = 2048;

export class RecordWriter {
  readonly records: Records;
  private readonly partitions = new Uint32Array(batchRecords);
  private readonly writer: SpillWriter;
  private used = 0;

  constructor(
    private readonly path: string,
    partitions: number,
    recordBytes: number,
  ) {
    this.records = new Records(batchRecords * recordBytes);
    this.writer = new (addon().SpillWriter)(path, partitions, recordBytes);
  }

  /** The index in `records` of a new record of this partition, to be filled before the next call. */
  reserve(partition: number): number {
    if (this.used === batchRecords) this.flush();
    this.partitions[this.used] = partition;
    return this.used++;
  }

  close(): Spill {
    this.flush();
    return { paths: [this.path], bytes: this.writer.close() };
  }

  private flush(): void {
    this.writer.add(this.records.bytes, this.partitions, this.used);
    this.used = 0;
  }
}

/** `more` joins `into`, which has the same partitions or is empty. */
export function addSpill(into: Spill, more: Spill): void {
  into.paths.push(...more.paths);
  into.bytes = more.bytes.map((bytes, partition) => bytes + (into.bytes[partition] ?? 0));
}

export const emptySpill = (): Spill => ({ paths: [], bytes: new Float64Array(0) });

/** Stretches of one file. */
export interface Blocks {
  path: string;
  /** The offset and the byte count of each. */
  list: ArrayLike<number>;
}

/** Of a spill that has one file. */
export const blocksOf = ({ paths: [path] }: Spill, partition: number): Blocks => ({
  path,
  list: addon().blocksOf(path, partition),
});

/** Each block with its byte count. The records are reused for the next. */
export function* readBlocks(
  { path, list }: Blocks,
  order: 'forwards' | 'backwards' = 'forwards',
): Generator<[Records, number]> {
  const descriptor = openSync(path, 'r');
  let records = new Records(0);
  try {
    for (let done = 0; done < list.length; done += 2) {
      const at = order === 'forwards' ? done : list.length - 2 - done;
      const bytes = list[at + 1];
      if (records.bytes.length < bytes) records = new Records(1.25 * bytes);
      if (readSync(descriptor, records.bytes, 0, bytes, list[at]) < bytes) throw cutShort(path);
      yield [records, bytes];
    }
  } finally {
    closeSync(descriptor);
  }
}

export const cutShort = (path: string): Error => new Error(`the scratch file ${path} was cut short`);
