// Made-up jobs for the findings about lost time.
import { ms, simulate, summaryOf } from '../support/jobs.ts';

/** In each step a rank works, and then all meet. */
export function inLockStep(size, steps, workMs, infoOf?) {
  const program = function* (rank, mpi) {
    for (let step = 0; step < steps; step++) {
      mpi.work(Math.round(workMs(rank, step) * ms));
      yield mpi.collective();
    }
  };
  return simulate(size, program, infoOf);
}

/** Up to 1% more, and the same in every run. */
export const jitter = (rank, step) => 1 + (((rank + 3) * (step + 5) * 7919) % 101) / 10_000;

/** How much shorter the traces in `rerun` are. */
export const gainOf = async ({ job }, rerun) => job.wall_ns - (await summaryOf(rerun)).job.wall_ns;
