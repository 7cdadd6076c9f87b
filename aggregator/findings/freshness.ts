import { statSync } from 'node:fs';
import type { TracedProcess } from '../model/job.ts';

/** A trace that is older than this is no longer being written. */
export const staleNs = 60e9;

/** How long ago a trace was last written. The node's clock and the file server's can each be wrong, so both are asked. */
export function ageOf({ info, endNs, shiftNs, trace }: TracedProcess): number {
  const byNodeNs = Number(info.origin.real_ns) + endNs - shiftNs;
  const byServerNs = (statSync(trace.path, { throwIfNoEntry: false })?.mtimeMs ?? 0) * 1e6;
  return Math.max(0, Date.now() * 1e6 - Math.max(byNodeNs, byServerNs));
}
