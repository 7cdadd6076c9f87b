// Whether the machine took the cores from a real job. Only then may a test that failed run its job again.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { Gauge } from '../../tables/records.ts';
import { readTrace, tracesIn } from './traces.ts';

const [mostQueued, mostStolenMs, mostTries] = [0.1, 20, 3];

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

/** So far, from all cores. No counter of a process shows it. */
const takenByHypervisorMs = () => 10 * Number(readFileSync('/proc/stat', 'utf8').split(/\s+/)[8]);

/**
 * `launch` gives a job. One that fails `check` is run again only if a hypervisor took its cores or, where it has a
 * `folder` of traces, other programs did.
 */
export async function checkUnlessDisturbed(launch, check, stolenSoFarMs = takenByHypervisorMs) {
  for (let tries = 1; ; tries++) {
    const beforeMs = stolenSoFarMs();
    const job = await launch();
    try {
      return await check(job);
    } catch (error) {
      const [stolenMs, queued] = [stolenSoFarMs() - beforeMs, job?.folder ? disturbanceOf(job.folder) : 0];
      if ((queued <= mostQueued && stolenMs <= mostStolenMs) || tries === mostTries) throw error;
      const took = `other programs took ${queued.toFixed(2)} cores, and a hypervisor ${stolenMs} ms`;
      console.warn(`Once more, as ${took}: ${error.message}`);
    }
  }
}

/** A test's body that must hold beside any other program, and is excused only by a hypervisor. */
export const unlessStolen =
  (body) =>
  (...args) =>
    checkUnlessDisturbed(
      () => undefined,
      () => body(...args),
    );

/** Real jobs share their cores with other tests, so this finding is true in any of them now and then. */
export const besidesStarving = ({ findings }) => findings.filter(({ kind }) => kind !== 'cpu_starved');
