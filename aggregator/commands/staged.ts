// Where a staged job's traces still lie, going by the snapshots that its nodes left.
import { discover } from '../read/discover.ts';
import { survey } from '../read/survey.ts';

export async function findStaged(path: string): Promise<{ folders: string[]; hosts: string[]; fromSlurm: boolean }> {
  const { traces, skipped } = await discover([path]);
  const snapshots = survey(traces, skipped, () => {}).filter(({ info }) => info.summed?.reason === 'snapshot');
  return {
    folders: [...new Set(snapshots.flatMap(({ info }) => info.stage_folder ?? []))],
    hosts: [...new Set(snapshots.map(({ info }) => info.slurm?.SLURMD_NODENAME ?? info.host))],
    fromSlurm: snapshots.some(({ info }) => info.slurm),
  };
}
