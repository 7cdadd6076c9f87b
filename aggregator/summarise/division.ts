// The job's elapsed time, divided into useful work and named losses: those of its mean rank.
import { sum } from '../base/numbers.ts';
import { inSteps } from '../model/judged-time.ts';
import type { Summary } from '../model/summary.ts';
import { lossShares, meanShares, sharesOf, type TimeShares } from '../model/time-shares.ts';

type Divided = Pick<Summary, 'ranks' | 'analysed'> & { job: Pick<Summary['job'], 'wall_ns'> };

/** With `--analyse`, of that part. */
export function divideTime({ job, ranks, analysed }: Divided): Summary['time'] {
  const elapsedNs = Math.round(analysed ? analysed.end_ns - analysed.start_ns : job.wall_ns);
  const parts = meanShares(
    ranks.map((row): TimeShares => {
      if (analysed) return sharesOf(inSteps(row));
      const own = sharesOf(row);
      // A rank that starts late or ends early holds its place in the job all the same.
      return { ...own, setup: own.setup + Math.max(0, elapsedNs - row.wall_ns) };
    }),
  );
  const losses = Object.entries(lossShares).map(([field, share]) => [field, Math.floor(parts[share] * elapsedNs)]);
  return {
    elapsed_ns: elapsedNs,
    useful_ns: elapsedNs - sum(losses.map(([, ns]) => ns as number)),
    losses: Object.fromEntries(losses),
  };
}
