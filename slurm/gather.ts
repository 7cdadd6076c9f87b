// Fetches the traces that a crash left in the nodes' staging folders.

import { findStaged } from '../aggregator/commands/staged.ts';
import { InputError, installed, UsageError } from '../aggregator/commands/vocabulary.ts';
import { insideJob, type Outcome, runSlurm, runStep } from './commands.ts';

export interface GatherOptions {
  /** An output folder, whose snapshots name the nodes and the staging folder. */
  path?: string;
  stageDir?: string;
  nodelist?: string;
  /** This machine only, without Slurm. */
  local?: boolean;
  srun: string[];
}

/** Returns a line for each bundle delivered. */
export async function gather({ path, stageDir, nodelist, local, srun }: GatherOptions): Promise<string[]> {
  const staged = path ? await findStaged(path) : undefined;
  const folders = stageDir ? [stageDir] : (staged?.folders ?? []);
  if (!staged && !stageDir)
    throw new UsageError("name the job's output folder, or its staging folder with --stage-dir");
  const lines: string[] = [];
  for (const folder of folders) {
    const deliver = [installed('dist/rocprof-hpc-deliver'), folder];
    const hosts = nodelist ?? (insideJob() || !staged?.fromSlurm ? undefined : staged.hosts.join());
    let outcome: Outcome;
    if (local || (!insideJob() && !hosts)) {
      outcome = await runSlurm(deliver[0], deliver.slice(1));
    } else {
      const nodes = hosts ? [`--nodelist=${hosts}`] : [`--nodes=${process.env.SLURM_JOB_NUM_NODES}`];
      outcome = await runStep([...nodes, '--ntasks-per-node=1', '--time=30', ...srun, ...deliver]);
    }
    if (outcome.exitCode !== 0) {
      throw new InputError(
        `not all of ${folder} was gathered (${outcome.complaint}); what is left stays there for another try`,
      );
    }
    lines.push(...outcome.stdout.split('\n').filter(Boolean));
  }
  return lines;
}
