// Leaves aside the captures that are no ranks: copies of others, and the helpers and front ends that ran beside a job.
import { append, groupBy } from '../base/lists.ts';
import { median } from '../base/numbers.ts';
import type { Job } from '../model/job.ts';
import { skip } from '../model/skipped.ts';
import type { Capture } from './capture.ts';

/** Of the kernels of a typical rank. A process that runs more, and does not communicate, may be a rank all the same. */
const mostOfHelper = 0.1;

export function overlap({ spanNs: a }: Capture, { spanNs: b }: Capture): boolean {
  return a !== undefined && b !== undefined && a[0] <= b[1] && b[0] <= a[1];
}

/**
 * Captures whose events begin, end and last alike to the nanosecond are one process, unless their ranks differ. So is
 * a cut file that begins as a whole one does.
 */
export function withoutCopies(captures: Capture[], skipped: Job['skipped']): Capture[] {
  const kept = new Set<Capture>();
  const byStart = new Map<bigint | string, Capture[]>();
  const tellsLess = ({ info, label, whole, isJoined }: Capture): number =>
    4 * Number(!whole) + Number(info.rank === undefined) + Number(!/\.json|\.db/.test(label)) + Number(isJoined);
  const contentsOf = ({ firstNs, lastNs, kernelSum }: Capture): string =>
    `${Math.round(lastNs - firstNs)} ${kernelSum}`;
  for (const capture of captures.toSorted((a, b) => tellsLess(a) - tellsLess(b))) {
    const { spanNs, epochNs, info, label, whole } = capture;
    // Joining files loses the header that has the epoch.
    const key = spanNs ? spanNs[0] - epochNs : label;
    const original = byStart
      .get(key)
      ?.find(
        (other) =>
          (info.rank === undefined || other.info.rank === info.rank) &&
          (other.epochNs === epochNs || other.epochNs * epochNs === 0n) &&
          (!spanNs || contentsOf(other) === contentsOf(capture) || (!whole && other.info.pid === info.pid)),
      );
    if (original) skipped.push(skip(label, 'sameProcess', original.label));
    else {
      append(byStart, key, capture);
      kept.add(capture);
    }
  }
  return captures.filter((capture) => kept.has(capture));
}

/** One that has a rank is left aside only where a worker has that rank at the same time. */
export function withoutHelpers(captures: Capture[], skipped: Job['skipped']): Capture[] {
  const communicating = captures.filter(({ rcclKernels, rcclCalls }) => rcclKernels.length + rcclCalls.length > 0);
  const workers = new Set(communicating.length > 0 ? communicating : captures.filter(({ appKernels }) => appKernels));
  if (workers.size === 0) return captures;
  const mostKernels = mostOfHelper * median([...workers].map(({ appKernels }) => appKernels));
  const byRank = groupBy(workers, ({ info }) => info.rank);
  return captures.filter((capture) => {
    const { info, appKernels, rows, instructions, label } = capture;
    if (workers.has(capture) || appKernels > mostKernels || rows.count('counter') + instructions.size > 0) return true;
    if (info.rank !== undefined && !byRank.get(info.rank)?.some((worker) => overlap(worker, capture))) return true;
    const lacks =
      communicating.length > 0 ? 'it takes part in no collective or message' : 'it runs no kernel of its own';
    skipped.push(skip(label, 'bystander', `${lacks}, like a helper or a front end`));
    return false;
  });
}
