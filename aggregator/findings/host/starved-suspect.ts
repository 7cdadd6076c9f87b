// The lack of cores as a suspect: whom it strikes, which slow ranks it explains, and what it costs.
import { largest, median, sum } from '../../base/numbers.ts';
import type { PassResults } from '../../merge/run-passes.ts';
import type { Change } from '../../model/scenario.ts';
import { ranksMissingCalls } from '../../model/unseen.ts';
import { sumOver, type WorkRow } from '../../model/work-table.ts';
import { usefulNs } from '../../profile/profile.ts';
import { meanLostShare } from '../../profile/starvation.ts';
import { starvedByCell } from '../../summarise/starved-time.ts';
import type { Price, Prices } from '../prices.ts';
import type { Culprit } from '../work/culprits.ts';
import { askPrice, holdsExcess, longestOf, type Relief, reliefOf, timesIn } from './reliefs.ts';

export interface StarvedSuspect extends Relief {
  /** Those that lose much, the worst first, with the share of their time awake. */
  struck: { rank: number; share: number }[];
  /** Of the time that transfers take: how much is due to ranks that had no core to go on with. 0 if that is little. */
  transferShare: number;
}

const least = { share: 0.05, ns: 0.5e9 };
/** Of its own work. A rank that sleeps more than that only wakes late, which is `noise`. */
const leastAwake = 1 / 3;
/** With less, the transfers' time is left to the findings about the network. */
const leastOfTransfers = 0.5;
/** Of the worst rank's loss, for another to be named with it. */
const leastStruck = 1 / 3;

export function findStarvation(results: PassResults, culprits: Culprit[], jobNs: number): StarvedSuspect | undefined {
  const { ranks, work, causes } = results;
  // What looks like their work may be waiting, which loses nothing by the lack of a core.
  const unseen = new Set(ranksMissingCalls(results.plan.job));
  const shares = ranks.map(({ rank, starvation }) =>
    starvation && starvation.awakeShare >= leastAwake && !unseen.has(rank) ? meanLostShare(starvation) : 0,
  );
  const lostIn = (at: number, ns: number): number => shares[at] * (ranks[at].starvation?.awakeShare ?? 0) * ns;
  const transfersNs = ranks.map(({ rank, workCommunicationNs }) =>
    Math.max(0, workCommunicationNs - causes.waitNs[rank]),
  );
  const queuedNs = ranks.map((figures, at) => Math.min(transfersNs[at], lostIn(at, figures.workCommunicationNs)));
  // Between nodes, a rank may have had nothing to go on with.
  const holdsTransfers = results.plan.job.nodes.length === 1 && sum(queuedNs) >= leastOfTransfers * sum(transfersNs);
  const inTransfersNs = queuedNs.map((ns) => (holdsTransfers ? ns : 0));
  const lostNs = ranks.map((figures, at) => lostIn(at, usefulNs(figures)) + inTransfersNs[at]);
  const [roughNs, leastCostNs] = [largest(lostNs), Math.max(least.ns, least.share * jobNs)];
  if (!(roughNs >= leastCostNs)) return undefined;
  const times = ranks.map((figures, at) =>
    lostNs[at] > roughNs / 50 ? starvedByCell(figures, work.rows[at]) : undefined,
  );
  const mend = reliefOf(work, times);
  const explains = culprits.filter((culprit) => holdsExcess(mend, culprit) && isUsualOtherwise(mend, culprit));
  const worstShare = shares[lostNs.indexOf(roughNs)];
  const struck = [...ranks.keys()].filter((at) => times[at] && shares[at] >= leastStruck * worstShare);
  return {
    ...{ mend, longestNs: longestOf(times, work), moreNs: 0, roughNs, explains },
    leastCostNs: Math.min(leastCostNs, ...explains.map((one) => one.leastCostNs)),
    struck: struck.sort((a, b) => lostNs[b] - lostNs[a]).map((at) => ({ rank: ranks[at].rank, share: shares[at] })),
    transferShare: sum(inTransfersNs) / sum(transfersNs) || 0,
  };
}

/** On a crowded node, more work also means more time without a core. Such a rank is still a straggler. */
function isUsualOtherwise(mend: Relief['mend'], { rows: [own], peers, cells, excessNs }: Culprit): boolean {
  const timeIn = timesIn(mend);
  const shareOf = (row: WorkRow): number => timeIn(row, cells) / sumOver(row.workNs, cells);
  const usualNs = sumOver(own.workNs, cells) - excessNs;
  const byCoresNs = (usualNs * (1 - median(peers.map(shareOf)))) / (1 - shareOf(own)) - usualNs;
  return byCoresNs >= excessNs / 2;
}

/** The function gives it, after `settle`, with its price; or nothing if that is too little. */
export function askStarvedPrice(
  one: StarvedSuspect | undefined,
  prices: Prices,
  given: Change[],
): () => (StarvedSuspect & Price) | undefined {
  if (!one) return () => undefined;
  const inTransfers = one.transferShare > 0 ? prices.ask([{ kind: 'idealNetwork' }], [...given, one.mend]) : () => 0;
  const suspect = { ...one };
  const price = askPrice(suspect, prices, given);
  return () => {
    suspect.moreNs = one.transferShare * (inTransfers() ?? 0);
    return price();
  };
}
