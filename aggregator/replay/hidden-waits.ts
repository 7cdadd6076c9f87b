// A wait whose cause the links miss is taken for transfer, which no change of work shortens. It gives itself away: the
// rank that the others wait for comes last, and so has far less of it.
import { largest, median, sum } from '../base/numbers.ts';
import { formatDuration } from '../base/units.ts';
import type { Replayed, Scenario } from '../model/scenario.ts';
import { allCells, type Role, sumOver, type WorkTable } from '../model/work-table.ts';

const leastRatio = 4;
/** By how much a saving may be too low: of itself, and of the job. */
const [mostOff, mostOffOfJob] = [0.25, 0.01];

/** Holds back the savings that may be far too low: those of scenarios that take work off such a rank. */
export function withoutDoubtful(
  { work, roles }: { work: WorkTable; roles: Role[] },
  scenarios: readonly Scenario[],
  savingsNs: number[],
  jobNs: number,
  transferNs: (rank: number) => number,
): Pick<Replayed, 'doubt' | 'savingsNs'> {
  const rowOf = new Map(work.rows.map((row) => [row.rank, row]));
  /** By the busiest rank of a change: what it would work less, and what the replay saves at best. */
  const relieved = new Map<number, { lessNs: number; savingNs: number; within: number[] }>();
  for (const [scenario, changes] of scenarios.entries()) {
    for (const change of changes) {
      if (change.kind !== 'likePeers' && change.kind !== 'balance') continue;
      const cells = change.cells ?? allCells(work);
      const workOf = (rank: number): number => sumOver(rowOf.get(rank)?.workNs ?? [], cells) || 0;
      const worksNs = change.ranks.map(workOf);
      const mostNs = largest(worksNs);
      const afterNs = change.kind === 'likePeers' ? median(change.peers.map(workOf)) : sum(worksNs) / worksNs.length;
      const rank = change.ranks[worksNs.indexOf(mostNs)];
      const { lessNs = 0, savingNs = 0, within = [] } = relieved.get(rank) ?? {};
      relieved.set(rank, {
        lessNs: Math.max(lessNs, mostNs - afterNs),
        savingNs: Math.max(savingNs, savingsNs[scenario]),
        within: [...within, scenario],
      });
    }
  }
  const kept: Pick<Replayed, 'doubt' | 'savingsNs'> = { doubt: null, savingsNs: [...savingsNs] };
  for (const [rank, { lessNs, savingNs, within }] of relieved) {
    const peers = roles.find(({ ranks }) => ranks.includes(rank))?.ranks.filter((other) => other !== rank) ?? [];
    const [ownNs, othersNs] = [transferNs(rank), largest(peers.map(transferNs))];
    const offNs = Math.min(lessNs - savingNs, othersNs - ownNs);
    if (othersNs > leastRatio * ownNs && offNs > Math.max(mostOff * savingNs, mostOffOfJob * jobNs)) {
      for (const scenario of within) kept.savingsNs[scenario] = null;
      kept.doubt ??= `peers of rank ${rank} stay up to ${formatDuration(othersNs - ownNs)} longer in their calls than it does, and the traces do not show for whom`;
    }
  }
  return kept;
}
