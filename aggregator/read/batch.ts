// The runs that are one job's steps: those of one attempt of a batch job, or a run and what it spawned.
import { largest } from '../base/numbers.ts';
import type { BatchStep } from '../model/job.ts';
import type { PlainStep } from './plain-steps.ts';
import { areSiblings, type FoundRun, outlineOf, spanOf } from './runs.ts';

const infoOf = ({ families }: FoundRun) => families[0].main.info;

/** Job ids repeat, on another cluster and when a job is requeued. */
function attemptOf(run: FoundRun): string {
  const { SLURM_CLUSTER_NAME, SLURM_RESTART_COUNT } = infoOf(run).slurm ?? {};
  return JSON.stringify([run.job, SLURM_CLUSTER_NAME, SLURM_RESTART_COUNT]);
}

/** With no job id, only a common launcher tells that two runs which overlap are not strangers. */
function areOfOneLaunch(a: FoundRun, b: FoundRun): boolean {
  const [one, other] = [a, b].map(spanOf);
  if (one.endMs < other.startMs || other.endMs < one.startMs) return false;
  const [launch, otherLaunch] = [a, b].map((run) => infoOf(run).configuration?.ROCPROF_HPC_WRAPPED);
  return launch ? launch === otherLaunch : a.families.some(({ main }) => areSiblings(main, b.families[0].main));
}

/** Those of `one`'s job, oldest first. Other tools' files may cover any part of a run, so each of those is alone. */
export function stepsBeside(one: FoundRun, runs: FoundRun[]): FoundRun[] {
  const isTimed = (run: FoundRun): boolean => Boolean(infoOf(run).coversWholeRun && infoOf(run).origin.real_ns);
  if (!isTimed(one)) return [one];
  const timed = runs.filter(isTimed);
  if (one.job !== null) return timed.filter((run) => attemptOf(run) === attemptOf(one));
  const unnamed = timed.filter(({ job }) => job === null);
  // The children of one parent need not overlap each other.
  const parent = longestOf(unnamed.filter((run) => run === one || areOfOneLaunch(run, one)));
  return unnamed.filter((run) => run === parent || run === one || areOfOneLaunch(parent, run));
}

/** A process that only starts a step, as torchrun's agent does, outlasts it and is passed over. */
export function longestOf(runs: FoundRun[]): FoundRun {
  const spans = runs.map(spanOf);
  const communicates = runs.map((run) => Boolean(infoOf(run).mpi ?? infoOf(run).rccl));
  const inner = spans.filter((_, at) => communicates[at]);
  const lengthsMs = spans.map(({ startMs, endMs }, at) => {
    const onlyStarts = !communicates[at] && inner.some((span) => startMs <= span.startMs && span.endMs <= endMs);
    return onlyStarts ? -1 : endMs - startMs;
  });
  return runs[Math.max(0, lengthsMs.lastIndexOf(largest(lengthsMs)))];
}

/** By their start. */
export function batchOf(steps: FoundRun[], plain: PlainStep[]): BatchStep[] {
  const all = [
    ...steps.map((step) => ({
      run: outlineOf(step),
      nodes: new Set(step.families.map(({ main }) => main.info.host)).size,
      traces: step.families.flatMap(({ main, others }) => [main, ...others].map(({ trace }) => trace)),
      ...spanOf(step),
    })),
    ...plain.map(({ name, program, size, ...step }) => ({
      run: { name, job: steps[0].job, command: [program], ranks: size, started: new Date(step.startMs).toISOString() },
      traces: [],
      ...step,
    })),
  ].sort((a, b) => a.startMs - b.startMs);
  const nsOf = (ms: number): number => Math.round(1e6 * (ms - all[0].startMs));
  return all.map(({ startMs, endMs, ...step }) => ({ ...step, startNs: nsOf(startMs), endNs: nsOf(endMs) }));
}
