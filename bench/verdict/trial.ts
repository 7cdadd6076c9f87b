// One try at one seeded job: write it, merge it, rerun it, judge it.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { runTask } from '../../aggregator/merge/tasks.ts';
import type { TaskRunner } from '../../aggregator/model/merge.ts';
import type { Summary } from '../../aggregator/model/summary.ts';
import { type Family, type PlantedJob, plantedJob, type Recipe } from '../generate/planted-job.ts';
import { judge, type Outcome, type Truth } from './judge.ts';

export interface Trial extends Outcome {
  recipe: Recipe;
  truth: Truth;
  findings: Summary['findings'];
}

/** Starting threads would take longer than a small job's merge. */
export const onThisThread: TaskRunner = async (scratch, pass, count) => {
  for (let task = 0; task < count; task++) await runTask(scratch, pass, task);
};

/** The traces stay in `keep`, if that is given. */
export async function tryJob(job: PlantedJob, keep?: string): Promise<Trial> {
  const folder = keep ?? mkdtempSync(join(tmpdir(), 'rocprof-hpc-trial-'));
  try {
    mkdirSync(folder, { recursive: true });
    const { recipe, fault, planted } = job;
    const elapsedNs = job.record(folder);
    const summary = await withMerge([folder], { runner: onThisThread }, (merge) => merge.summary);
    const mendedNs = fault.kinds.length > 0 ? elapsedNs - job.mended() : 0;
    const dividedNs = fault.isNeeded || fault.sharers.length === 0 ? mendedNs : elapsedNs - job.divided();
    const overloaded = recipe.fault === 'no-work' ? [...Array(recipe.ranks).keys()] : [];
    const truth = { kinds: fault.kinds, culprits: fault.culprits, overloaded, elapsedNs, mendedNs, dividedNs, planted };
    return { recipe, truth, findings: summary.findings, ...judge(summary, truth) };
  } finally {
    if (!keep) rmSync(folder, { recursive: true, force: true });
  }
}

export async function trySeeds(family: Family, first: number, count: number, mostRanks = Infinity): Promise<Trial[]> {
  const trials: Trial[] = [];
  for (let seed = first; trials.length < count; seed++) {
    const job = plantedJob(seed, family);
    if (job && job.recipe.ranks <= mostRanks) trials.push(await tryJob(job));
  }
  return trials;
}
