// A wait, as it is spilled between the passes.
import type { Records } from '../merge/spill.ts';
import { type Wait, waitKinds } from '../model/matches.ts';

export const waitBytes = 48;
export const waitDoubles = waitBytes / 8;
export const waitIntegers = waitBytes / 4;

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

export const WaitKind = Object.fromEntries(waitKinds.map((kind, index) => [kind, index])) as Record<
  (typeof waitKinds)[number],
  number
>;
/** A stay in a call whose partner is not in the traces. It is no measured wait, but it is not the rank's own work. */
export const unseenKind = 3;
export const waitKindMask = 3;
export const waitOnGpu = 4;
/** The cause's kernel started well after its call: its GPU was the late one. */
export const causeOnGpu = 8;
/** The place is above the flags. */
export const placeShift = 4;

export function readWait({ doubles, integers }: Records, record: number, wait: Wait): Wait {
  const time = record * waitDoubles;
  const field = record * waitIntegers;
  wait.rank = integers[field + WaitField.rank];
  wait.cause = integers[field + WaitField.cause];
  wait.startNs = doubles[time + WaitTime.start];
  wait.endNs = doubles[time + WaitTime.end];
  wait.kind = integers[field + WaitField.flags] & waitKindMask;
  wait.onGpu = (integers[field + WaitField.flags] & waitOnGpu) !== 0;
  wait.place = integers[field + WaitField.flags] >>> placeShift;
  return wait;
}
