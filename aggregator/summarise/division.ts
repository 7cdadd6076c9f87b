// The job's elapsed time, divided into useful work and named losses: those of its mean rank.
import { sum } from '../base/numbers.ts';
import type { Summary } from '../model/summary.ts';
import { lossShares, meanShares, sharesInJob, timeShares } from '../model/time-shares.ts';

/** With `--analyse`, of that part. */
export function divideTime(summary: Summary): Summary['time'] {
  const { job, analysed } = summary;
  const elapsedNs = Math.round(analysed ? analysed.end_ns - analysed.start_ns : job.wall_ns);
  const parts = meanShares(analysed ? timeShares(summary) : sharesInJob(summary, elapsedNs));
  const losses = Object.entries(lossShares).map(([field, share]) => [field, Math.floor(parts[share] * elapsedNs)]);
  return {
    elapsed_ns: elapsedNs,
    useful_ns: elapsedNs - sum(losses.map(([, ns]) => ns as number)),
    losses: Object.fromEntries(losses),
  };
}

/** Until the losses are known, and for good if the traces' calls have no lengths. */
export function undividedTime(): Summary['time'] {
  const losses = Object.keys(lossShares).map((field) => [field, 0]);
  return { elapsed_ns: 0, useful_ns: 0, losses: Object.fromEntries(losses) };
}
