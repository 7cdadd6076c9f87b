// A wait, as it is spilled between the passes.

import type { Wait } from '../model/matches.ts';
import type { Records } from '../store/spill.ts';

// Its numbers are enums because the bundler writes those into the loops that use them, and looks constants up.
export enum WaitSize {
  bytes = 48,
  doubles = bytes / 8,
  integers = bytes / 4,
  /** Until the forward sweep, it lacks its last two fields. */
  unsettledBytes = bytes - 8,
}

/** Offsets among its doubles. `since` is when the cause last kept step with the waiting rank. */
export enum WaitTime {
  start = 0,
  end = 1,
  since = 2,
}

/**
 * Offsets among its 32-bit fields. The last three are floats, which the forward sweep settles.
 * - `gain`: the share of it that the job could win back, were the cause's own work on time.
 * - `own`: the share that is the cause's own doing.
 * - `inherited`: the share that falls on each nanosecond that the cause had itself waited.
 */
export enum WaitField {
  rank = 6,
  cause = 7,
  flags = 8,
  gain = 9,
  own = 10,
  inherited = 11,
}

/** All but the last are the indexes of `waitKinds`. */
export enum WaitKind {
  late_sender = 0,
  late_receiver = 1,
  collective = 2,
  /** A stay in a call whose partner is not in the traces. It is no measured wait, but it is not the rank's own work. */
  unseen = 3,
}

export enum WaitFlag {
  kindMask = 3,
  onGpu = 4,
  /** The cause's kernel started well after its call: its GPU was the late one. */
  causeOnGpu = 8,
}

/** The place is above the flags. */
export const placeShift = 4;

export function readWait({ doubles, integers }: Records, record: number, wait: Wait): Wait {
  const time = record * WaitSize.doubles;
  const field = record * WaitSize.integers;
  wait.rank = integers[field + WaitField.rank];
  wait.cause = integers[field + WaitField.cause];
  wait.startNs = doubles[time + WaitTime.start];
  wait.endNs = doubles[time + WaitTime.end];
  wait.kind = integers[field + WaitField.flags] & WaitFlag.kindMask;
  wait.onGpu = (integers[field + WaitField.flags] & WaitFlag.onGpu) !== 0;
  wait.place = integers[field + WaitField.flags] >>> placeShift;
  return wait;
}
