// Why ranks lack cores, and which cores the job holds and leaves idle.
import { groupBy } from '../../base/lists.ts';
import { sum } from '../../base/numbers.ts';
import type { PassResults } from '../../merge/run-passes.ts';
import type { ProcessInfo } from '../../model/process-info.ts';
import { cpusOf, type Starvation } from '../../profile/starvation.ts';

export interface Seat extends Starvation {
  rank: number;
  info: ProcessInfo;
}

/** By node. */
export function seatsOf({ plan, ranks }: PassResults): Map<number, Seat[]> {
  const mains = plan.job.processes.filter(({ main }) => main);
  const seats = ranks.flatMap(({ rank, starvation }, index): Seat | [] =>
    starvation ? { ...starvation, rank, info: mains[index].info } : [],
  );
  return groupBy(seats, ({ rank }) => plan.nodeOfRank[rank]);
}

export interface Crowding {
  /** `threads`: the job's own are more than the CPUs. `quota`: a cgroup holds them back. `others`: neither. */
  cause: 'threads' | 'quota' | 'others';
  /** The rank and those whose CPUs overlap its own, with their CPUs, their busy threads and the cores that they got. */
  ranks: number[];
  cpus: number[];
  threads: number;
  cores: number;
}

export function crowdingOf(own: Seat, node: Seat[]): Crowding {
  const allowed = new Set(cpusOf(own.info));
  const overlapping = node.filter((seat) => seat === own || cpusOf(seat.info).some((cpu) => allowed.has(cpu)));
  const confined = overlapping.filter(({ info }) => cpusOf(info).every((cpu) => allowed.has(cpu)));
  const [narrow, wide] = [confined, overlapping].map((seats) => ({
    ranks: seats.map(({ rank }) => rank),
    cpus: [...new Set(seats.flatMap(({ info }) => cpusOf(info)))],
    threads: sum(seats.map(({ busyThreads }) => busyThreads)),
    cores: sum(seats.map(({ cores }) => cores)),
  }));
  const quota = (own.info.limits?.millicores ?? Number.POSITIVE_INFINITY) / 1000;
  const usedCores = sum(node.map(({ cores }) => cores));
  if (quota < Math.min(wide.cpus.length, sum(node.map(({ busyThreads }) => busyThreads))) && usedCores >= 0.8 * quota) {
    return { cause: 'quota', ...wide };
  }
  const crowded = [narrow, wide].find(({ cpus, threads }) => cpus.length > 0 && threads > cpus.length);
  return crowded ? { cause: 'threads', ...crowded } : { cause: 'others', ...wide };
}

export const threadSetting = ({ info }: Seat): string =>
  `OMP_NUM_THREADS is ${info.environment?.OMP_NUM_THREADS ?? 'not set'}`;

/** Whole cores: Slurm's allocation on the node. Without one, `cpus`, or else those that the ranks are bound to, if any. */
export function heldCoresOf(node: Seat[], cpus?: number): number {
  const { environment, machine } = node[0].info;
  const all = machine?.cpus ?? 0;
  const byList = new Map(node.map(({ info }) => [info.affinity?.busy_cpus ?? info.affinity?.cpus, info]));
  const bound = new Set([...byList.values()].flatMap(cpusOf));
  const isBound = byList.size > 1 || bound.size < all;
  const held = Math.min(all, Number(environment?.SLURM_CPUS_ON_NODE) || cpus || (isBound ? bound.size : 0));
  return Math.floor(held / (machine?.cpus_per_core ?? 1));
}
