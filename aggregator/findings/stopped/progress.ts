// Whether a rank that others wait for is getting on. Polls that find nothing are no progress, and nor is computing.

import { isCommunicationKernel } from '../../../tables/kernels.ts';
import { isOfClass } from '../../../tables/mpi-classes.ts';
import { trafficOf } from '../../../tables/traffic.ts';
import type { Batch } from '../../model/batch.ts';
import type { Merge, Settings } from '../../model/merge.ts';
import { communicates } from '../../profile/activities.ts';
import { hasDroppedOut } from './awaited.ts';
import { leastHangNs, type Position, settledNs } from './positions.ts';
import { overdueFactor, type UsualNs } from './usual-times.ts';

/** A rank's trace may lag behind that of the one that waits for it. */
const leastStillNs = leastHangNs - settledNs;
/** How far back its pace is taken from, in times its present silence. */
const paceSpan = 4;

/**
 * It has communicated a moment ago, or since `awaitedFromNs` at intervals that make its present silence usual. If it waits
 * itself, that is not yet overdue.
 */
export function getsOn(merge: Merge, position: Position, awaitedFromNs: number, usualNs: UsualNs): boolean {
  const { life, process, heardNs, lastCall, call, kernel } = position;
  if (life === 'finished' || hasDroppedOut(position) || !lastCall) return false;
  // Its host may go on enqueueing for a long time.
  if (kernel && kernel.forNs >= leastStillNs && (kernel.before || kernel.forNs < overdueFactor * usualNs(kernel)))
    return kernel.forNs < overdueFactor * usualNs(kernel);
  if (call && communicates(call.api) && call.ageNs >= settledNs)
    return call.ageNs < Math.max(leastStillNs, overdueFactor * usualNs(call));
  const isPlain = isProgress(lastCall.name);
  if (isPlain && heardNs - lastCall.endNs < leastStillNs) return true;
  // The kernels of collectives may belong to no call, or end long after it.
  if (isPlain && !process.info.rccl && lastCall.endNs < awaitedFromNs + settledNs) return false;

  const silentNs = Math.max(heardNs - lastCall.endNs, leastHangNs);
  const startNs = Math.max(awaitedFromNs, heardNs - (paceSpan + 1) * silentNs);
  // Seconds are fine enough, and few.
  const seconds = new Set<number>();
  for (const batch of merge.events(process, { startNs, endNs: heardNs + 1 })) {
    for (const ns of endsOfCommunication(batch, merge.settings))
      if (ns > startNs) seconds.add(Math.round((heardNs - ns) / 1e9));
  }
  const agesNs = [...seconds].sort((a, b) => a - b).map((age) => age * 1e9);
  const [stillNs = Number.POSITIVE_INFINITY] = agesNs;
  return stillNs < leastStillNs || agesNs.some((ns, at) => at > 0 && stillNs < overdueFactor * (ns - agesNs[at - 1]));
}

/** Of RCCL's calls only those that move data count, since a watchdog makes others. */
const isProgress = (name: string): boolean =>
  name.startsWith('MPI') ? !isOfClass(name, 'poll') : trafficOf(name) !== 'other';

function* endsOfCommunication(
  { call, message, collective, kernel, total, texts }: Batch,
  settings: Settings,
): Generator<number> {
  for (const rows of [call, total]) {
    for (let row = 0; row < rows.length; row++) {
      if (communicates(rows.api[row]) && isProgress(texts[rows.name[row]])) yield rows.end[row];
    }
  }
  for (const rows of [message, collective]) for (let row = 0; row < rows.length; row++) yield call.end[rows.call[row]];
  const communicating: boolean[] = [];
  for (let row = 0; row < kernel.length; row++) {
    const text = kernel.symbol[row] || kernel.name[row];
    communicating[text] ??= isCommunicationKernel(texts[text], settings);
    // One that ran for so long was ended by a watchdog.
    if (kernel.end[row] - kernel.start[row] < leastHangNs && (communicating[text] || kernel.link[row]))
      yield kernel.end[row];
  }
}
