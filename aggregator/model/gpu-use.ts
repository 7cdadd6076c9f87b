// What a rank's GPUs did, and why they did nothing. docs/methods/gpu-idle.md has the method.
import type { Instants } from './instants.ts';
import type { Span } from './work-table.ts';

/** Why none of a rank's GPUs runs a kernel, while its host is not in MPI. */
export const idleReasons = ['startUp', 'host', 'synchronising', 'launches', 'copies', 'queued'] as const;
export type IdleReason = (typeof idleReasons)[number];

/** What a replay can take off a rank. `spinning` is the host's work while its GPU does nothing but communicate. */
export type IdlePiece = IdleReason | 'spinning';

/** Each moment counts once, however many streams there are. */
export interface Occupancy {
  computeNs: number;
  /** In any kernel or copy. */
  busyNs: number;
}

export interface DeviceUse extends Occupancy {
  agent: number;
}

/** All but `startUp` is of the time in `span`. Its own occupancy is the time in which any of the devices was occupied. */
export interface GpuUse extends Occupancy {
  /** The steps, less those that warm up; without steps, from the first kernel to the last event. */
  span: Span;
  /** Those that ran a kernel at any time. */
  devices: DeviceUse[];
  idle: Record<IdleReason, { ns: number; count: number }>;
  /** Between two kernels that were queued. No program avoids it. */
  usualGapNs: number;
  /** At which it computed. */
  instants: Instants;
}

/** The idle time of that reason which a program could be without. */
export function avoidableNs({ idle, usualGapNs }: GpuUse, reason: IdleReason): number {
  const { ns, count } = idle[reason];
  return reason === 'copies' ? ns : Math.max(0, ns - count * usualGapNs);
}
