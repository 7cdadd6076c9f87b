// Where a staged job's traces still lie, going by the snapshots that its nodes left.
import type { ProcessInfo } from '../model/process-info.ts';
import { readProcesses } from './processes.ts';

export interface Staged {
  folders: string[];
  hosts: string[];
  /** The newest of those processes that ran under Slurm. */
  inSlurm?: ProcessInfo;
}

export async function findStaged(path: string): Promise<Staged> {
  const snapshots = (await readProcesses(path))
    .filter(({ summed }) => summed?.reason === 'snapshot')
    .sort((a, b) => Number(a.origin.real_ns) - Number(b.origin.real_ns));
  return {
    folders: [...new Set(snapshots.flatMap(({ stage_folder }) => stage_folder ?? []))],
    hosts: [...new Set(snapshots.map(({ host }) => host))].sort(),
    inSlurm: snapshots.findLast(({ slurm }) => slurm),
  };
}
