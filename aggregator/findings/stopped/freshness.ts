import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TracedProcess } from '../../model/job.ts';

/** A trace that is older than this is no longer being written. */
export const staleNs = 60e9;

/** How long ago a trace was last written. The node's clock and the file server's can each be wrong, so both are asked. */
export function ageOf(process: TracedProcess): number {
  // Another tool's file was converted just now.
  const file = process.info.recordsEnding ? statSync(process.trace.path, { throwIfNoEntry: false }) : undefined;
  const byServerNs = (file?.mtimeMs ?? 0) * 1e6;
  return Math.max(0, Date.now() * 1e6 - Math.max(writtenNs(process), byServerNs));
}

/** In Unix time, by its node's clock. */
const writtenNs = ({ info, endNs, shiftNs }: TracedProcess): number => Number(info.origin.real_ns) + endNs - shiftNs;

/** Ranks write once a second. */
const mostSilentMs = 2500;
const mostWatched = 16;

/** Whether a trace that has no end has changed since it was read. One that was written just now is given time to. */
export async function isStillWritten(processes: TracedProcess[]): Promise<boolean> {
  const unended = processes.filter(({ info, trace }) => info.recordsEnding && !info.ending && trace.offset === 0);
  const watched = unended.sort((a, b) => writtenNs(b) - writtenNs(a)).slice(0, mostWatched);
  if (watched.length === 0) return false;
  const untilMs = Math.min(Date.now(), writtenNs(watched[0]) / 1e6) + mostSilentMs;
  const hasChanged = ({ trace }: TracedProcess): boolean =>
    (statSync(trace.path, { throwIfNoEntry: false })?.size ?? trace.bytes) !== trace.bytes;
  while (!watched.some(hasChanged)) {
    if (Date.now() > untilMs) return false;
    await sleep(100);
  }
  return true;
}
