// A job as the replay sees it: tracks, on which work is done, and moments at which one track needs another.
//
// A rank has a track for its host and, in a job with kernels, some for its streams. A dependency is a slot: some
// moments post to it, and later ones wait for the latest of those.
// aggregator/replay/ says what the moments are, and native/merge/replayer.h goes through them. Both derive from this file.

export enum Moment {
  /** Its time, times `MomentKind.count`, plus its kind. */
  order = 0,
  track = 1,
  slot = 2,
  /** How long the work or the stay lasted that ends here. In a post: from here to its real time. */
  length = 3,
  flags = 4,
  /** Names the work that ends here: see `WorkKey`. In an opening: how long the operation stays open. */
  key = 5,
  fields = 6,
}

/** In the order that those of one nanosecond can follow from each other. */
export enum MomentKind {
  /** Time in a function that a scenario names. It belongs to the host's work that is going on. */
  named = 0,
  /** Of a kernel that computes, or of a gap before one. It waits for its slot at its start. */
  kernelEnd = 1,
  /** The end of a call or kernel that communicates. */
  leave = 2,
  streamPost = 3,
  /** The end of the host's wait for its GPU. */
  synchronised = 4,
  hostPost = 5,
  /** Of any other kernel. Its stream has stood still since its last moment. */
  kernelStart = 6,
  /** By the kernel that a stream of this rank has open. */
  kernelPost = 7,
  count = 8,
}

export enum MomentFlag {
  /** No later moment needs the slot. */
  last = 1,
  /** The track is the host's, and stands for the streams that have this operation open. */
  onGpu = 2,
  /** The kernel that starts is a message or a collective. */
  opens = 4,
  /** Its time is not the network's, and may be any. */
  local = 8,
  /** Its partners are unknown, so nothing explains the stay. */
  unmatched = 16,
  /**
   * A post and its leave in one, for a blocking collective whose members are all inside at this time. They follow each
   * other, `length` leads to the call's start and `slot` to its end.
   */
  meets = 32,
  /** Latency, or else size, sets the time of its transfer. With neither, its stay does not show that time. */
  small = 64,
  large = 128,
  /** A partner is on another node. */
  far = 256,
  /** Much of the transfer may lie outside the stay. */
  partial = 512,
  /** Above the flags: its size in bytes, as a float without its `replayLimits.lostSizeBits`. */
  sizeShift = 10,
}

/** The host's work is named by the place of the call that ends it, and a kernel's by a hash of its name. */
export enum WorkKey {
  collective = 1,
  /** The call only posts. */
  nonBlocking = 2,
  /** Times the place. */
  place = 4,
  /**
   * The work leads from one exchange into another, whichever of its calls ends it. The place is the exchange's first,
   * and `from` times a hash of the one before is added.
   */
  enters = 1 << 25,
  from = 1 << 18,
  /** The stream stood still before the kernel, for no reason that the trace shows. */
  gap = collective,
  kernel = 1 << 27,
  /** Times a number from 1: the part of the work that was in that one of the scenarios' names. */
  named = 1 << 28,
  count = 2 ** 31,
}

/** What a replay knows of a track, besides its shifts. */
export enum Track {
  /** How far it has come, in the real run's time. */
  at = 0,
  /** Of its latest kernel that communicates. */
  opened = 1,
  closes = 2,
  /** Of the host's latest call. */
  exchange = 3,
  /** 1 once a moment has touched it. */
  used = 4,
  /** From here on they are sums: all that was taken for transfer so far, and its parts in small and large ones. */
  transfer = 5,
  small = 6,
  large = 7,
  /** The same two, within the time that the job is judged by. */
  judgedSmall = 8,
  judgedLarge = 9,
  fields = 10,
}

/** The stays with one `TransferKey`. A stay is a call or a kernel, with all the messages or collectives that it ends. */
export enum Transfers {
  key = 0,
  stays = 1,
  operations = 2,
  /** The stays whose operations were all `MomentFlag.partial`. */
  partial = 3,
  bytes = 4,
  /** From when the last partner came. */
  ns = 5,
  /** The sum of their logarithms to base 2, times `replayLimits.logUnit`. */
  logs = 6,
  fields = 7,
}

/** The sum of a stay's properties, each times its number here. Only a far one has a bin of time and a group of ranks. */
export enum TransferKey {
  bin = 1,
  group = 128,
  far = 1 << 13,
  small = 1 << 14,
  /** How many bits its size in bytes has. */
  size = 1 << 15,
  place = 1 << 21,
}

/** One rank's work of one `WorkKey` in one stretch of its run, which is a row. */
export enum Cell {
  row = 0,
  key = 1,
  sum = 2,
  count = 3,
  longest = 4,
  squares = 5,
  fields = 6,
}

/** Each piece of work in a cell, of length `x`, takes `min(curve * x * x + factor * x + add, most)` in that scenario. */
export enum Edit {
  row = 0,
  key = 1,
  scenario = 2,
  factor = 3,
  add = 4,
  most = 5,
  curve = 6,
  fields = 7,
}

/**
 * A scenario's network. Between two times, the transfer of `leastBytes` or more takes `factor` times as long, but no
 * less than `nsPerByte` needs.
 */
export enum Network {
  factor = 0,
  nsPerByte = 1,
  leastBytes = 2,
  from = 3,
  until = 4,
  fields = 5,
}

export const replayLimits = {
  /** GPUs' times are this uncertain, so a kernel may seem to start before the one that it needs has ended. */
  overlapNs: 100_000,
  /** No network or scheduler explains a longer stay, once the partners have come, than this and so much a byte. */
  mostLatencyNs: 20e6,
  mostNsPerByte: 200,
  mostFarNsPerByte: 2000,
  lostSizeBits: 15,
  logUnit: 1024,
} as const;
