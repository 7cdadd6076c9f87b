// Records of a few numbers each on scratch disk, dealt into partitions and packed by native/merge/record_file.h.
import { addon, type RecordWriter as NativeWriter } from './addon.ts';

export interface Spill {
  paths: string[];
  fields: number;
  /** By partition, in all the files together. */
  counts: Float64Array;
}

const batchRecords = 1024;

export class RecordWriter {
  readonly records: Float64Array;
  private readonly partitions = new Int32Array(batchRecords);
  private readonly writer: NativeWriter;
  private used = 0;

  /** With several `sorts`, a record's partition is given times that, plus its sort. Each sort is packed apart. */
  constructor(
    private readonly path: string,
    partitions: number,
    private readonly fields: number,
    sorts = 1,
  ) {
    this.records = new Float64Array(batchRecords * fields);
    this.writer = new (addon().RecordWriter)(path, partitions, fields, sorts);
  }

  /** Where in `records` a new record of this partition starts, to be filled before the next call. */
  reserve(partition: number): number {
    if (this.used === batchRecords) this.flush();
    this.partitions[this.used] = partition;
    return this.used++ * this.fields;
  }

  /** Records that lie end to end. One whose partition is negative is left out. */
  addAll(records: Float64Array, partitions: Int32Array, count: number): void {
    this.flush();
    this.writer.add(records, partitions, count);
  }

  close(): Spill {
    this.flush();
    return { paths: [this.path], fields: this.fields, counts: this.writer.close() };
  }

  private flush(): void {
    this.writer.add(this.records, this.partitions, this.used);
    this.used = 0;
  }
}

/** `more` joins `into`, which has the same partitions or is empty. */
export function addSpill(into: Spill, more: Spill): void {
  into.paths.push(...more.paths);
  into.fields = more.fields;
  if (into.counts.length === 0) into.counts = new Float64Array(more.counts.length);
  for (let partition = 0; partition < more.counts.length; partition++) into.counts[partition] += more.counts[partition];
}

export const emptySpill = (): Spill => ({ paths: [], fields: 0, counts: new Float64Array(0) });

/** Its memory passes from one reading to the next. */
export class RecordReader {
  private buffer = new Float64Array(0);

  /** A partition's records, end to end, as they were written or by their first fields. Equal ones keep their order. */
  read({ paths, fields, counts }: Spill, partition: number, order: 'written' | 'sorted' = 'written'): Float64Array {
    const count = counts[partition];
    if (this.buffer.length < count * fields) this.buffer = new Float64Array(Math.ceil(1.25 * count) * fields);
    if (count > 0) addon().readRecords(paths, partition, count, fields, this.buffer, order === 'sorted');
    return this.buffer.subarray(0, count * fields);
  }
}
