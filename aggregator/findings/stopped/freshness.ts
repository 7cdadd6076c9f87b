import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { FrameKind } from '../../../tables/records.ts';
import type { TracedProcess } from '../../model/job.ts';
import { withTrace } from '../../store/trace-file.ts';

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
  while (!watched.some(hasChanged)) {
    if (Date.now() > untilMs) return false;
    await sleep(100);
  }
  return true;
}

/** An idle or a thinned rank only overwrites its slots, so its trace need not grow. */
function hasChanged({ trace, info: { slots }, shiftNs, endNs }: TracedProcess): boolean {
  try {
    if (statSync(trace.path).size !== trace.bytes) return true;
    const { offset = -1, bytes = -1 } = slots ?? {};
    if (![offset, bytes].every((one) => Number.isInteger(one) && one > 0) || offset + bytes > trace.bytes) return false;
    return withTrace({ ...trace, excerpt: { ranges: [[offset, offset + bytes]] } }, ({ frames }) =>
      frames.some(({ kind, lastNs }) => kind === FrameKind.state && shiftNs + lastNs > endNs),
    );
  } catch (error) {
    // The file has been moved since.
    if ((error as NodeJS.ErrnoException).syscall) return false;
    throw error;
  }
}
