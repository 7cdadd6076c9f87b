// The merge at the end of a wrapped launcher, run with that launch's variables.
import { basename, isAbsolute, relative } from 'node:path';
import { findLaunch } from '../aggregator/commands/launch.ts';
import { nameRanks, quote, tell } from '../aggregator/commands/vocabulary.ts';
import { insideJob } from '../slurm/commands.ts';
import { gather } from '../slurm/gather.ts';
import { reportWithSlurm } from '../slurm/index.ts';
import { settingOf } from '../tables/options.ts';
import { candidateFolders } from './launch-folders.ts';

export async function mergeLaunch(launcher: string, exitStatus: string): Promise<void> {
  const launch = settingOf(process.env, 'ROCPROF_HPC_WRAPPED');
  const template = settingOf(process.env, 'ROCPROF_OUTPUT_PATH');
  const { folders, ranks, size } = await findLaunch(candidateFolders(template), launch, Number.parseInt(launch, 10));
  const paths = folders.map((folder) => (isAbsolute(template) ? folder : relative('.', folder) || '.'));
  if (paths.length === 0) {
    const chosen = process.env.ROCPROF_HPC_RANKS ? `one of ranks ${process.env.ROCPROF_HPC_RANKS}` : 'a process';
    const advice = `${chosen} must call MPI, RCCL, ROCTx or a GPU, on a node that shares the folder, and no script may unset LD_PRELOAD`;
    return tell(`no trace of this launch is in ${template}; ${exitStatus === '0' ? advice : `${launcher} failed`}`);
  }
  const startsOneNode = /^(torchrun|python)/.test(basename(launcher));
  const later = `rocprof-hpc report ${paths.map(quote).join(' ')}`;
  if (startsOneNode && ranks.length < size && !process.env.ROCPROF_HPC_RANKS && exitStatus === '0') {
    return tell(`this node ran ${nameRanks(ranks)} of ${size}; when the others have ended, merge with: ${later}`);
  }
  // A time limit can end this merge too, so the way to repeat it is given first.
  if (exitStatus !== '0') tell(`${launcher} ended with status ${exitStatus}; merging, as with: ${later}`);
  if (insideJob() && process.env.ROCPROF_HPC_STAGE_DIR) await gatherLeftovers(paths);
  await reportWithSlurm(paths, { launch, output: process.stderr }, {});
}

/** What killed ranks left on their nodes, which many sites wipe when the job ends. */
async function gatherLeftovers(paths: string[]): Promise<void> {
  for (const path of paths) for (const problem of (await gather({ path, srun: [] })).problems) tell(problem);
}
