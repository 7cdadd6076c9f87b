// A wait, as it is spilled between the passes. All fields are whole numbers, which pack best.
//
// The offsets are enums because the bundler writes those into the loops that use them, and looks constants up.

/** A wait as one match shows it, from the start of the waiter's call. */
export enum Found {
  end = 0,
  length = 1,
  rank = 2,
  /** -1 where the evidence does not carry the blame. */
  cause = 3,
  flags = 4,
  /** When the cause last kept step with the waiting rank. It is no later than the wait's start. */
  since = 5,
  /** In a collective, the median of its members' waits: no more than that can be won back. 0 in a message. */
  typical = 6,
  fields = 7,
}

/** A wait once it is cut to fit between its rank's others, and weighed against its cause's. */
export enum Settled {
  end = 0,
  length = 1,
  rank = 2,
  cause = 3,
  flags = 4,
  /** How much of it the job could win back, were the cause's own work on time. */
  gain = 5,
  /** How much of it the cause merely passed on. Where that is 0, so are the next two. */
  inherited = 6,
  /** How long the cause had itself waited, in the `interval` before this wait's end. */
  causeWaited = 7,
  interval = 8,
  fields = 9,
}

/** Those before `unseen` are the indexes of `waitKinds`. */
export enum WaitKind {
  late_sender = 0,
  late_receiver = 1,
  collective = 2,
  one_sided = 3,
  unended = 4,
  /** A stay in a call whose partner is not in the traces. It is no measured wait, but it is not the rank's own work. */
  unseen = 5,
  /** The same in one-sided calls, and in polls. */
  inWindow = 6,
  inPolls = 7,
}

export enum WaitFlag {
  kindMask = 7,
  onGpu = 8,
  /** The cause's kernel started well after its call: its GPU was the late one. */
  causeOnGpu = 16,
}

/** The place is above the flags. */
export enum WaitPlace {
  shift = 5,
}
