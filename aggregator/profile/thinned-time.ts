// Lets a thinned rank's use of time go on through the gaps. Its sums are read as its single events say they should be.
import { isOfClass } from '../../tables/mpi-classes.ts';
import { Api } from '../../tables/records.ts';
import { sum } from '../base/numbers.ts';
import type { Activity } from './activity-sums.ts';
import { busyGapNs } from './polling.ts';
import type { RankTally } from './rank-tally.ts';
import type { Stretches } from './stretches.ts';

/** `asleepNs` is its main thread's, outside calls. */
export function followStretches(
  tally: RankTally,
  stretches: Stretches,
  activities: Activity[],
  asleepNs: number,
): void {
  const { timeUse, hasGpu } = tally;
  const totalOf = (field: 'totalNs' | 'count', counts: (activity: Activity) => boolean): number =>
    sum(activities.map((activity) => (counts(activity) ? activity[field] : 0)));
  const [mpiNs, rcclNs] = [Api.mpi, Api.rccl].map((wanted) => totalOf('totalNs', ({ api }) => api === wanted));

  const betweenNs = stretches.totalOf('betweenPolls');
  const polls = totalOf('count', ({ api, name }) => api === Api.mpi && isOfClass(name, 'poll'));
  const wasSeen = tally.foldedIdleNs > 0;
  // Where no loop of polls was seen, only one that is tight or naps is known to be waiting, and any other may be.
  const notWaiting = wasSeen
    ? Math.min(1, tally.betweenPollsNs / tally.foldedIdleNs)
    : Number(betweenNs > Math.max(polls * busyGapNs, 2 * asleepNs));
  const untilDone = wasSeen ? tally.untilDoneNs / tally.betweenPollsNs || 0 : 1;
  tally.betweenPollsNs = Math.max(tally.betweenPollsNs, notWaiting * betweenNs);
  tally.untilDoneNs = untilDone * tally.betweenPollsNs;

  const covered = timeUse.inEventsUntil([Number.MAX_VALUE]).map(([ns]) => ns);
  const [communicationNs, computeNs = 0, eitherNs = 0, anyNs = 0] = covered;
  const series = stretches.series({
    // A rank with a GPU waits for RCCL in its kernels.
    inCalls: hasGpu && rcclNs > 0 ? mpiNs / (mpiNs + rcclNs) : 1,
    betweenPolls: 1 - notWaiting,
    communication:
      (hasGpu && stretches.totalOf('gpuCommunication') > 0 && communicationNs / timeUse.sums.communicationNs) || 1,
    compute: computeNs / timeUse.sums.computeNs || 1,
    overlapped: computeNs > 0 ? (communicationNs + computeNs - eitherNs) / computeNs : 0,
    copies: computeNs > 0 ? (anyNs - eitherNs) / computeNs : 0,
  });
  // A call that outlasts the start is no row, and would look like work up to there.
  const start = tally.windows?.find(({ startNs }) => startNs <= 0);
  timeUse.follow((start && tally.lastEndsNs.get(start)) ?? 0, series);
}
