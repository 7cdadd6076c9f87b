// Who, if anyone, made the job slow. Somebody is always last, so a rank is named only on three kinds of evidence:
//
// 1. It is the root cause of waiting that cost a real share of the job (root-causes.ts).
// 2. It waits less than its peers by a like amount. In a pipeline, or where ranks take turns, all cause waiting and
//    all wait alike.
// 3. Its share of the late episodes is beyond chance. Episodes count by their weight: a thousand short ones and one
//    long one are about one.

import { entry, median, sum } from '../base/numbers.ts';
import type { RootCauses } from '../causes/root-causes.ts';
import type { Job } from '../model/job.ts';

export interface Culprit {
  /** `stall` is a single long delay. */
  kind: 'straggler' | 'stall';
  /** The costliest first. */
  ranks: number[];
  /** Set when they are all the ranks of this node. */
  node?: number;
  costNs: number;
  episodes: number;
}

const leastShareOfJob = 0.04;
const leastStallShare = 0.15;
const leastStallNs = 200e6;
const falseAlarms = 0.01;
const mostCulprits = 8;

export function findCulprits(job: Job, causes: RootCauses, workNs: number): Culprit[] {
  const { episodes } = causes;
  const waitNs = causes.waitNs.map((ns, rank) => ns + causes.unseenNs[rank]);
  const mains = job.processes.filter(({ main }) => main);
  if (mains.length < 2) return [];
  const waits = Float64Array.from(mains, ({ rank }) => waitNs[rank]).sort();
  // The median of the others is at the middle of all, or one place up for a rank in the lower half.
  const usualWaitNs = median(waits.subarray(1));
  const excessNs = (rank: number): number => usualWaitNs - waitNs[rank];
  const suspects = mains.filter(({ rank }) => excessNs(rank) >= leastShareOfJob * workNs);

  const judge = (ranks: number[], choices: number): Culprit | undefined => {
    ranks.sort((a, b) => episodes.totalNs[b] - episodes.totalNs[a]);
    const over = (byRank: Float64Array): number => sum(ranks.map((rank) => byRank[rank]));
    const lateNs = over(episodes.totalNs);
    const extraNs = Math.max(...ranks.slice(0, 64).map(excessNs));
    if (lateNs < leastShareOfJob * workNs || extraNs < lateNs / 4) return undefined;
    const longestNs = episodes.longestNs[ranks[0]];
    const weighted = lateNs ** 2 / over(episodes.squares);
    const allLateNs = sum(episodes.totalNs);
    const chance = ranks.length / mains.length;
    const isBeyondChance = binomialTail(weighted, (weighted * allLateNs) / lateNs, chance) < falseAlarms / choices;
    const isPlain = weighted >= 2.5 && lateNs >= 0.9 * allLateNs && lateNs >= 0.1 * workNs;
    const count = over(episodes.count);
    if (weighted >= 2.5 && (isBeyondChance || isPlain))
      return { kind: 'straggler', ranks, costNs: lateNs, episodes: count };
    const restNs = lateNs - longestNs;
    const restIsHabit =
      restNs >= leastShareOfJob * workNs && restNs ** 2 / (over(episodes.squares) - longestNs ** 2) >= 5;
    if (restIsHabit && restNs >= 0.9 * (allLateNs - longestNs))
      return { kind: 'straggler', ranks, costNs: lateNs, episodes: count };
    const isLong = longestNs >= Math.max(leastStallNs, leastStallShare * workNs);
    const covered = over(episodes.covered);
    // The covering episode also spans the work between the delays, so what it waited less than its peers is the cost.
    if (isLong && covered >= 5)
      return { kind: 'straggler', ranks, costNs: Math.min(lateNs, extraNs), episodes: count + covered };
    return isLong
      ? { kind: 'stall', ranks, costNs: weighted < 1.5 ? longestNs : lateNs, episodes: Math.round(weighted) }
      : undefined;
  };

  // Ranks that are slow together take turns at being last, so they are judged together: by node first, then by how
  // much they stand out.
  const culprits: Culprit[] = [];
  const suspectsOn = new Map<number, number[]>();
  const ranksOn = new Map<number, number[]>();
  for (const { rank, node } of suspects) entry(suspectsOn, node, () => []).push(rank);
  for (const { rank, node } of mains) entry(ranksOn, node, () => []).push(rank);
  const named = new Set<number>();
  for (const [node, ranks] of suspectsOn) {
    const excesses = ranks.map(excessNs);
    const isWholeNode = ranks.length > 1 && ranks.length === ranksOn.get(node)?.length;
    const culprit = isWholeNode && Math.min(...excesses) >= Math.max(...excesses) / 2 && judge(ranks, job.nodes.length);
    if (!culprit) continue;
    culprits.push({ ...culprit, node });
    for (const rank of ranks) named.add(rank);
  }
  const left = suspects.map(({ rank }) => rank).filter((rank) => !named.has(rank));
  left.sort((a, b) => excessNs(b) - excessNs(a));
  while (left.length > 0 && culprits.length < mostCulprits) {
    const alike = left.findIndex((rank) => excessNs(rank) < 0.8 * excessNs(left[0]));
    const group = left.splice(0, alike < 0 ? left.length : alike);
    // One that never kept anyone waiting only has less to wait for.
    const late = group.filter((rank) => episodes.count[rank] > 0);
    const together = late.length > 1 ? judge(late, mains.length ** Math.min(3, late.length)) : undefined;
    const guilty =
      together?.kind === 'straggler'
        ? [together]
        : late.slice(0, mostCulprits).map((rank) => judge([rank], mains.length));
    culprits.push(...guilty.filter((culprit) => culprit !== undefined));
  }
  return culprits;
}

/** Chernoff's bound on the chance of `hits` or more in `trials`, which need not be whole. */
function binomialTail(hits: number, trials: number, chance: number): number {
  const share = Math.min(1, hits / trials);
  if (share <= chance) return 1;
  const rest = share < 1 ? (1 - share) * Math.log((1 - share) / (1 - chance)) : 0;
  return Math.exp(-trials * (share * Math.log(share / chance) + rest));
}
