// Whether other programs took the cores from a real job, by its ranks' own gauges.
import { availableParallelism } from 'node:os';
import { Gauge } from '../../tables/records.ts';
import { readTrace, tracesIn } from '../support/traces.ts';

const [mostShare, mostTries] = [0.1, 3];

/**
 * The ranks' time in the run queue that they cannot have caused one another, over the job's length. While all `cores`
 * run ranks, at most the other ranks queue.
 */
export function disturbanceOf(folder, cores = availableParallelism()) {
  const traces = tracesIn(folder).map(readTrace);
  const ratesOf = (gauge) =>
    traces.reduce((total, { sample }) => {
      const readings = sample.filter((row) => row.gauge === gauge);
      const [first, last] = [readings[0], readings.at(-1)];
      return total + (readings.length > 1 ? (last.value - first.value) / (last.time - first.time) : 0);
    }, 0);
  return ratesOf(Gauge.runQueueNs) - (ratesOf(Gauge.cpuNs) * Math.max(0, traces.length - cores)) / cores;
}

/** `launch` gives a job with its `folder`. One that fails `check` is run again only if the machine disturbed it. */
export async function checkUnlessDisturbed(launch, check) {
  for (let tries = 1; ; tries++) {
    const job = await launch();
    try {
      return check(job);
    } catch (error) {
      const disturbance = disturbanceOf(job.folder);
      if (disturbance <= mostShare || tries === mostTries) throw error;
      console.warn(`Once more: other programs kept ${disturbance.toFixed(1)} ranks off the cores on average.`);
    }
  }
}
