// Which nodes a node's transfers of one kind may go to, and so whose connection could slow them.
import { trafficOf } from '../../../tables/traffic.ts';
import { entry } from '../../base/numbers.ts';
import type { PassResults } from '../../merge/run-passes.ts';
import type { Summary } from '../../model/summary.ts';
import { type LikeTransfers, sumOf } from '../../replay/transfers.ts';
import { partnersOf } from '../../waits/partners.ts';

export class Neighbours {
  private byMessages?: Map<number, Set<number>>;

  constructor(
    private readonly results: PassResults,
    private readonly summary: Summary,
  ) {}

  /** The members of one collective leave it at different times, so only those of different communicators can be compared. */
  canCompare(kind: LikeTransfers, some: number[], others: number[]): boolean {
    if (!this.isCollective(kind)) return true;
    const reached = this.around(kind, some);
    return reached.size > 0 && others.some((node) => !reached.has(node));
  }

  /** The nodes that take part in each of these. */
  commonTo(transfers: { kind: LikeTransfers; nodes: number[] }[]): number[] {
    let common = [...this.results.plan.job.nodes.keys()];
    for (const { kind, nodes } of transfers) {
      // Of a group of several nodes, it is not known which were slow.
      if (nodes.length > 1) return [];
      const reached = this.around(kind, nodes);
      common = common.filter((node) => reached.has(node));
    }
    return common;
  }

  private isCollective({ place }: LikeTransfers): boolean {
    return ['reduction', 'collective'].includes(trafficOf(this.results.endpoints.catalogue.places[place].name));
  }

  /** With those nodes themselves. Empty where their partners are unknown. */
  private around(kind: LikeTransfers, nodes: number[]): Set<number> {
    const { nodeOfRank } = this.results.plan;
    if (!this.isCollective(kind))
      return new Set(nodes.flatMap((node) => [...(this.messagePartners().get(node) ?? [])]));
    const { bytes, operations } = sumOf(kind.cells);
    const isAlike = ({ up_to_bytes }: { up_to_bytes: number }): boolean =>
      up_to_bytes >= bytes / operations / 2 && up_to_bytes <= (4 * bytes) / operations;
    const own = new Set(nodes);
    return new Set(
      this.summary.collectives
        .filter(
          (row) => row.nodes > 1 && row.sizes.some(isAlike) && row.ranks.some((rank) => own.has(nodeOfRank[rank])),
        )
        .flatMap(({ ranks }) => ranks.map((rank) => nodeOfRank[rank])),
    );
  }

  private messagePartners(): Map<number, Set<number>> {
    if (this.byMessages) return this.byMessages;
    const { plan, messages } = this.results;
    this.byMessages = new Map();
    for (const [rank, partners] of partnersOf(messages.pairs, plan.job.size)) {
      const nodes = entry(this.byMessages, plan.nodeOfRank[rank], () => new Set([plan.nodeOfRank[rank]]));
      for (const partner of partners) nodes.add(plan.nodeOfRank[partner]);
    }
    return this.byMessages;
  }
}
