// The job's steps and roles, from what the scan and the matching found.
import type { MergeOptions } from '../model/merge.ts';
import { judgedCells, type Role, sumOver, type WorkTable } from '../model/work-table.ts';
import { rolesOf } from '../steps/roles.ts';
import { workTableOf } from '../steps/work-table.ts';
import { type MessagePairs, partnersOf } from '../waits/partners.ts';
import type { ScannedRank } from './passes/scan.ts';
import type { Plan } from './plan.ts';

export interface Stepped {
  /** Its rows go as `Scanned.ranks`. */
  work: WorkTable;
  roles: Role[];
}

const nobody = new Set<number>();

export function stepsAndRoles(
  { job, grain, thinning }: Plan,
  ranks: ScannedRank[],
  pairs: MessagePairs,
  only?: MergeOptions['analyse'],
): Stepped {
  const work = workTableOf(ranks, grain, only);
  const partners = partnersOf(pairs, job.size);
  const mains = job.processes.filter(({ main }) => main);
  const actors = ranks.map(({ rank, habits }, index) => ({
    ...{ rank, habits, program: mains[index].info.command?.[0] ?? '' },
    partners: partners.get(rank) ?? nobody,
    workNs: sumOver(work.rows[index].workNs, judgedCells(work)),
  }));
  return { work, roles: rolesOf(actors, thinning !== undefined && partners.size === 0) };
}
