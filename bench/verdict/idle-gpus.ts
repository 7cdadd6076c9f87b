// Simulated jobs whose GPUs are idle, each held against its mended rerun, and healthy ones.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withMerge } from '../../aggregator/commands/merge.ts';
import type { Summary } from '../../aggregator/model/summary.ts';
import { type GpuCaseName, GpuJob, gpuCases } from '../generate/gpu-jobs.ts';
import { judge, type Outcome } from './judge.ts';
import { onThisThread } from './trial.ts';

type GpuTrial = Outcome & { name: string };

export async function tryGpuJob(job: GpuJob): Promise<Outcome & { summary: Summary }> {
  const folder = mkdtempSync(join(tmpdir(), 'rocprof-hpc-trial-'));
  try {
    const { fault } = job;
    const elapsedNs = job.run(false, folder);
    const summary = await withMerge([folder], { runner: onThisThread }, (merge) => merge.summary);
    const truth = fault
      ? { kinds: ['gpu_idle' as const], mendedNs: elapsedNs - job.run(true), planted: fault.in }
      : { kinds: [], mendedNs: 0 };
    const outcome = judge(summary, { culprits: [], elapsedNs, ...truth });
    const isRight = outcome.isRight && summary.findings[0].evidence?.reason === fault?.reason;
    return { ...outcome, isRight, summary };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** So many seeds of each case. */
export async function tryGpuJobs(firstSeed: number, seeds: number): Promise<GpuTrial[]> {
  const trials: GpuTrial[] = [];
  for (const [at, name] of (Object.keys(gpuCases) as GpuCaseName[]).entries()) {
    for (let seed = firstSeed + at * seeds; seed < firstSeed + (at + 1) * seeds; seed++) {
      trials.push({ name, ...(await tryGpuJob(new GpuJob(name, seed))) });
    }
  }
  return trials;
}
