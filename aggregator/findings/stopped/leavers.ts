// Ranks that went to MPI_Finalize while others still need them. They wait there too, but will never come back.
import { isOfClass } from '../../../tables/mpi-classes.ts';
import { trafficOf } from '../../../tables/traffic.ts';
import { agreeing } from '../../base/words.ts';
import type { Awaited } from './awaited.ts';
import type { Position, Positions } from './positions.ts';

export const isFinalizing = (position: Position | undefined): boolean =>
  position?.call !== undefined && isOfClass(position.call.name, 'finalize');

/** None where they are most of the job, or where a message went astray: then the fault may be the waiter's. */
export function findLeavers(positions: Positions, awaited: Map<number, Awaited>, deadlocks: number[][]): Set<number> {
  const leavers = new Set<number>();
  const waitsOf = (ranks: Iterable<number>): Set<Awaited> =>
    new Set([...ranks].flatMap((rank) => (isFinalizing(positions.get(rank)) ? [] : (awaited.get(rank) ?? []))));
  const finalizingIn = ({ ranks }: Awaited): number[] => ranks.filter((rank) => isFinalizing(positions.get(rank)));
  for (const wait of waitsOf(awaited.keys())) {
    if (wait.why === 'mismatch') for (const rank of finalizingIn(wait)) leavers.add(rank);
  }
  for (const deadlock of deadlocks) {
    for (const wait of waitsOf(deadlock)) {
      if (wait.stray && wait.stray.tag !== wait.need.tag) continue;
      for (const rank of finalizingIn(wait)) {
        // A spare rank is among those that a receive from any sender awaits, and was never meant to send.
        const tookPart = trafficOf(positions.get(rank)?.lastCall?.name ?? '') !== 'other';
        if (!wait.any || tookPart || deadlock.length === 2) leavers.add(rank);
      }
    }
  }
  return 2 * leavers.size <= positions.size ? leavers : new Set();
}

export function adviceOnLeaving(leavers: Position[]): string {
  const they = agreeing(leavers, 'it', 'they');
  return leavers[0]?.process.info.python
    ? `In Python an uncaught exception ends so: look for a traceback in the job's output, and run "python -m mpi4py" to have one end the job.`
    : `Look for an error or a branch on which ${they} left: the job's output may say.`;
}
