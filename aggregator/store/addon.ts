// The exports of native/addon/.
import { createRequire } from 'node:module';
import type { EndpointColumns } from '../../tables/endpoints.ts';
import { installed } from '../base/installation.ts';
import type { Batch } from '../model/batch.ts';
import type { NodeClock } from '../model/job.ts';

export const envelopeBytes = 48;

/** A frame as its envelope describes it. `offset` and `bytes` place its body in the file. */
export interface FrameEntry {
  version: number;
  kind: number;
  index: number;
  offset: number;
  bytes: number;
  rows: number;
  firstNs: number;
  lastNs: number;
}

/** A body that cannot be decoded throws an error for which `isDamage` holds. */
export interface Decoder {
  info(body: Uint8Array): string;
  /**
   * Returns each table's row count, and then the places in `pool` of the texts that the caller's list lacks, which has
   * so many `texts`. The pool outlasts the list, since the next trace has much the same.
   */
  open(body: Uint8Array, pool: string[], texts: number): Uint32Array;
  /**
   * Lays a table's columns `stride` apart from `at` on, with `shiftNs` added to the times. Returns a bit for each column
   * that it left unwritten because it is all 0. Those are never times or texts.
   */
  fill(table: number, target: Float64Array, at: number, stride: number, shiftNs: number): number;
  /** The next frame starts a new list. Returns whether it starts a new pool too. */
  forgetTexts(): boolean;
}

/** Both return an envelope and its body. */
export interface Encoder {
  info(json: string, index: number, nowNs: number): Buffer;
  /** `tables` holds each table's rows end to end. */
  tables(texts: string[], tables: Float64Array[], kind: number, index: number, nowNs: number): Buffer;
}

/** native/merge/record_file.h. */
export interface RecordWriter {
  add(records: Float64Array, partitions: Int32Array, count: number): void;
  /** Returns how many records each partition holds. */
  close(): Float64Array;
}

/** native/merge/endpoint_file.h. */
export interface EndpointWriter {
  close(): void;
}

/** What the texts of the batch at hand mean to an `EndpointDecoder`, which asks once for each. */
export interface EndpointNumbers {
  seat(descriptor: number): {
    key: number;
    communicator: number;
    member: number;
    size: number;
    isRccl: boolean;
    matchable: boolean;
    holdsTheJob: boolean;
    /** `communicator` stands for many. */
    folded: boolean;
    /** The members from one up to the other are known to be on its node. */
    nearFrom: number;
    nearTo: number;
  };
  shape(operation: number, datatype: number, reduction: number): { number: number; holdsAll: boolean };
  thread(id: number): number;
}

/** The way from a batch's calls to their places in the task's catalogue. */
export interface CallPlaces {
  activityOfCall: Int32Array;
  placeOfActivity: Float64Array;
  /** By call, where there are polls: when the wait that ends in it began, and `EndpointFlag`s for what it completes. */
  polled?: { fromNs: Float64Array; flags: Int32Array };
}

/** native/merge/endpoint_decoder.h. */
export interface EndpointDecoder {
  add(batch: Batch, places: CallPlaces): void;
  addKernels(kernels: Batch['kernel']): void;
  addSeat(descriptor: number): void;
  addOpen(state: Batch, places: CallPlaces): void;
  forgetDescriptors(): void;
  /**
   * Returns how many kernels found no call; the place, or -1, and the start of the first call whose kernel never ended;
   * and then the fields of each `Seat` in order.
   */
  finish(cutOff: boolean, mostFolded: number): Float64Array;
}

/** From a task's numbers to the job's. `threads` holds the number, the rank and the node of each. */
export type Renumbering = Record<'threads' | 'communicators' | 'places' | 'shapes', Int32Array>;

/** native/merge/join.h. */
export interface Join {
  /** `keys` go by communicator, and may be empty if none is folded. */
  open(renumberings: Renumbering[], clocks: Clock[], keys: Float64Array): void;
  /** `partition` counts within the shelf that has these `paths`. */
  load(paths: string[], partition: number, acrossNodes: boolean): number;
  nextMessages(columns: EndpointColumns, capacity: number): number;
  nextCollectives(columns: EndpointColumns, capacity: number, ends: Int32Array): number;
}

type Clock = Record<'knotsNs' | 'correctionsNs', Float64Array>;

export function clockOf({ knotsNs, correctionsNs }: NodeClock): Clock {
  return { knotsNs: new Float64Array(knotsNs), correctionsNs: new Float64Array(correctionsNs) };
}

/** native/merge/replayer.h. */
export interface ReplayRules {
  tracksPerRank: number;
  /** A `Network` for each scenario. Without any, work is only measured. */
  networks: Float64Array;
  /** By scenario and rank: 1 if that network is the rank's. */
  onNetworks: Uint8Array;
  /** By rank, and one more; and by row. */
  firstRows: Int32Array;
  endsNs: Float64Array;
  /** By place: the first of its exchange. */
  exchanges: Int32Array;
  /** In order of row, key and scenario. */
  edits: Float64Array;
  /** Where each gap of a thinned job starts and ends. No time in one is work. */
  gapsNs: Float64Array;
  /** What a `TransferKey` goes by, and the judged time. If that `isPart`, no other transfers are summed or changed. */
  transfers: { groupOfRank: Uint8Array; binNs: number; startNs: number; endNs: number; isPart: boolean };
  /** For some of those keys: that, and what its transfers' times are multiplied by in each scenario. */
  factors: Float64Array;
}

export interface ReplayArrays {
  /** These two are changed in place. The shifts go by track and scenario. */
  tracks: Float64Array;
  shifts: Float64Array;
  /** For each open one, by id: that, its latest post in the real run, and the same in each scenario. */
  slots: Float64Array;
  /** In order: a track, a `WorkKey.named`, and the time in that since the track's last work ended. */
  named: Float64Array;
}

interface Addon {
  /** Goes through the buckets from `first` on, which have `counts` moments. */
  replay(
    rules: ReplayRules,
    state: ReplayArrays,
    paths: string[],
    first: number,
    counts: Float64Array,
  ): Pick<ReplayArrays, 'slots' | 'named'> & { cells: Float64Array };
  /** `frames` holds the fields of each `FrameEntry` in order. */
  index(descriptor: number, offset: number, bytes: number): { frames: Float64Array; damagedBytes: number };
  Decoder: new () => Decoder;
  Encoder: new () => Encoder;
  RecordWriter: new (path: string, partitions: number, fields: number, sorts: number) => RecordWriter;
  readRecords(
    paths: string[],
    partition: number,
    count: number,
    fields: number,
    target: Float64Array,
    sorted: boolean,
  ): void;
  /** The descriptor of a new file that lies on no disk. */
  memoryFile(): number;
  EndpointDecoder: new (writer: EndpointWriter, numbers: EndpointNumbers, tracesKernels: boolean) => EndpointDecoder;
  EndpointWriter: new (shelves: string[], partitions: number) => EndpointWriter;
  Join: new () => Join;
  /** What is no C++ symbol stays as it is. */
  demangle(symbol: string): string;
  /** `alignTime` of each, in place. */
  align(clock: Clock, times: Float64Array): void;
}

let loaded: Addon | undefined;

export function addon(): Addon {
  loaded ??= createRequire(import.meta.url)(installed('dist/trace.node')) as Addon;
  return loaded;
}

export function isDamage(error: unknown): error is Error {
  return (error as NodeJS.ErrnoException).code === 'DAMAGED_FRAME';
}
