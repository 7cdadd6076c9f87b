// An endpoint is one rank's side of a message or a collective. native/merge/ decodes endpoints from traces, moves them
// through scratch files and hands the matched ones to the analysis as these columns. Both sides derive from this file.

export const endpointColumns = {
  /** Start of the call that posted it. */
  calledNs: Float64Array,
  /** When it was ready for its partners: `calledNs`, or the start of its kernel. See also waits/progress.ts. */
  readyNs: Float64Array,
  /** The call or the loop of polls that completed it, or its kernel. `endNs` is Infinity if its end was never seen. */
  startNs: Float64Array,
  endNs: Float64Array,
  /** When it last kept step with its partners: what made it late lies after that. */
  sinceNs: Float64Array,
  bytes: Float64Array,
  /** Its part of a kernel that serves several operations. */
  share: Float32Array,
  flags: Int32Array,
  rank: Int32Array,
  node: Int32Array,
  /** These four are numbers in the job's catalogue. */
  thread: Int32Array,
  communicator: Int32Array,
  place: Int32Array,
  shape: Int32Array,
  sequence: Uint32Array,
  /** Indexes among the communicator's members. */
  member: Int32Array,
  peerOrRoot: Int32Array,
  tagOrCount: Int32Array,
} as const;

export type EndpointColumns = {
  readonly [Name in keyof typeof endpointColumns]: (typeof endpointColumns)[Name]['prototype'];
};

export enum EndpointFlag {
  collective = 1,
  receive = 2,
  onGpu = 4,
  uncertain = 8,
  unmatchable = 16,
  /** An RCCL operation that ran no kernel. */
  untimed = 32,
  /** `calledNs` is only a stand-in. */
  callUnseen = 64,
  /** The call that completed it also completed messages of other peers, which may have held it up. */
  amongOthers = 128,
  /** The row stands for an end of a message that was not found, and holds nothing else. */
  missing = 256,
  /** One call posted this collective, and another completed it. */
  nonBlocking = 512,
  /** Its stay is a loop of polls with naps, so it may have slept through the end of the transfer. */
  napped = 1024,
  /** A thread that only listens completed it, so its rank did not wait. */
  listened = 2048,
}

/**
 * A partition is stored as two: the endpoints that may have a partner on another node, and then those known not to,
 * which the pass over clocks need not read.
 */
export const partsOfPartition = 2;
