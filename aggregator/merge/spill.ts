// Fixed-size records on scratch disk, dealt into partitions by native/merge/spill.h. Each task writes one file and
// returns a list of its blocks; a later task reads one partition's blocks from all the files.
import { closeSync, openSync, readSync } from 'node:fs';
import { addon, type Blocks, type SpillWriter } from '../model/addon.ts';

/** Offsets in a list of blocks. */
enum Block {
  owner = 0,
  offset = 1,
  bytes = 2,
  fields = 3,
}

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

export interface SpillFile {
  path: string;
  /** Their owners are partitions. */
  blocks: Blocks;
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

  close(): SpillFile {
    this.flush();
    return { path: this.path, blocks: this.writer.close() };
  }

  private flush(): void {
    this.writer.add(this.records.bytes, this.partitions, this.used);
    this.used = 0;
  }
}

/** The blocks of many files, by partition. */
export interface Spill {
  paths: string[];
  /** Their owners are files. */
  blocks: Blocks;
  /** Where each partition's blocks start in that list, and where the last one's end. */
  starts: Uint32Array;
}

export function gatherSpill(files: SpillFile[], partitions: number): Spill {
  const starts = new Uint32Array(partitions + 1);
  for (const { blocks } of files) {
    for (let at = 0; at < blocks.length; at += Block.fields) starts[blocks[at + Block.owner] + 1] += Block.fields;
  }
  for (let partition = 0; partition < partitions; partition++) starts[partition + 1] += starts[partition];
  const all = new Float64Array(starts[partitions]);
  const next = starts.slice();
  for (const [file, { blocks }] of files.entries()) {
    for (let at = 0; at < blocks.length; at += Block.fields) {
      const to = next[blocks[at + Block.owner]];
      next[blocks[at + Block.owner]] += Block.fields;
      all[to + Block.owner] = file;
      all[to + Block.offset] = blocks[at + Block.offset];
      all[to + Block.bytes] = blocks[at + Block.bytes];
    }
  }
  return { paths: files.map(({ path }) => path), blocks: all, starts };
}

export const partitionCount = ({ starts }: Spill): number => starts.length - 1;

export const blocksOf = ({ blocks, starts }: Spill, partition: number, count = 1): Blocks =>
  blocks.subarray(starts[partition], starts[partition + count]);

export function bytesOf(blocks: Blocks): number {
  let bytes = 0;
  for (let at = Block.bytes; at < blocks.length; at += Block.fields) bytes += blocks[at];
  return bytes;
}

/** Each block of a spill that has one file, with its byte count. The records are reused for the next. */
export function* readBlocks(
  { paths: [path] }: Spill,
  blocks: Blocks,
  order: 'forwards' | 'backwards' = 'forwards',
): Generator<[Records, number]> {
  const descriptor = openSync(path, 'r');
  let records = new Records(0);
  try {
    for (let done = 0; done < blocks.length; done += Block.fields) {
      const at = order === 'forwards' ? done : blocks.length - Block.fields - done;
      const bytes = blocks[at + Block.bytes];
      if (records.bytes.length < bytes) records = new Records(1.25 * bytes);
      if (readSync(descriptor, records.bytes, 0, bytes, blocks[at + Block.offset]) < bytes) throw cutShort(path);
      yield [records, bytes];
    }
  } finally {
    closeSync(descriptor);
  }
}

export const cutShort = (path: string): Error => new Error(`the scratch file ${path} was cut short`);
