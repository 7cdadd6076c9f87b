// What transfers cost the job. Each loss is priced with those before it mended, so that none is told twice: slow links,
// transfers that are slow at times or on some nodes, the latency of small ones, and what is left of the large ones.

import { largest, median, smallest, sum } from '../../base/numbers.ts';
import type { Merge } from '../../model/merge.ts';
import type { Change } from '../../model/scenario.ts';
import { totalLengthOf } from '../../model/spans.ts';
import { type Span, spanOver } from '../../model/work-table.ts';
import { type JobTransfers, sumOf, type TransferCell, typicalNs } from '../../replay/transfers.ts';
import type { Results } from '../../summarise/job-samples.ts';
import { postingNs, postsOf, type Size, transferTimes } from '../../summarise/transfers.ts';
import { type Price, Prices } from '../prices.ts';
import type { Timing } from '../timing.ts';
import { grewOutsideWork, isUnblamed, type Spell } from '../work/spells.ts';
import { Neighbours } from './neighbours.ts';
import { isCostly } from './slow-links.ts';
import { findSlowTransfers, type SlowTransfers, spansOf, usualNsOf } from './slow-transfers.ts';

export interface SlowLoss extends Price {
  /** The worst first. */
  slow: SlowTransfers[];
}

export interface SizeLoss extends Price {
  /** Where the steps became slower too, and this loss holds that. */
  spell?: Spell;
}

export interface NetworkLosses {
  transfers: JobTransfers;
  neighbours: Neighbours;
  /** Of the time that the usual rank could have run, in which it had no core. 0 if that is slight. */
  crowding: number;
  /** Each is there only if it costs enough. */
  inTime?: SlowLoss;
  betweenNodes?: SlowLoss;
  small?: SizeLoss;
  large?: SizeLoss;
  /** Those that these losses account for. */
  spells: Spell[];
}

/** Once the prices are settled: the price, if it is so much more than the least that is told. */
type Quote = (moreNs?: number) => Price | undefined;

/** Of the job. Every job spends some of its time on transfers. */
const leastShares = { slow: 0.03, small: 0.15, large: 0.25 };
/** On crowded nodes, a few turns without a core would add up to less. `many` is for the mean rank. */
const bars = { free: { ns: 100e6, many: 200 }, crowded: { ns: 300e6, many: 1000 } };
const leastCrowding = 0.1;
/** The typical transfer's time over the mean. Under it, the loss must be so much greater. */
const leastTypicalShare = 0.6;

export async function findNetworkLosses(merge: Merge, timing: Timing): Promise<NetworkLosses | undefined> {
  const { results, workNs, links, culprits } = timing;
  const transfers = results.links?.transfers;
  // Transfers that stand still for the lack of a core are in the cost of that.
  if (!transfers || !merge.summary.waiting || timing.starved?.transferShare) return undefined;
  const queued = median(results.ranks.map(({ cores }) => cores.queued / (cores.ran + cores.queued) || 0));
  const crowding = queued >= leastCrowding ? queued : 0;
  const bar = crowding > 0 ? bars.crowded : bars.free;
  const neighbours = new Neighbours(results, merge.summary);
  const suspects = findSlowTransfers(results, transfers, neighbours, crowding > 0);
  const leastOf = (form: keyof typeof leastShares): number => Math.max(bar.ns, leastShares[form] * workNs);

  const prices = new Prices();
  const mended: Change[] = links.filter((link) => isCostly(link, workNs)).map(({ mend }) => mend);
  /** `roughNs` decides where the replay is in doubt. */
  const ask = (changes: Change[], leastNs: number, roughNs: number): Quote => {
    const cost = prices.ask(changes, [...mended]);
    return (moreNs = 0) => {
      const price = { costNs: cost(), savingNs: cost(), doubt: prices.doubt, isAfterOthers: false };
      return (price.costNs ?? roughNs) >= leastNs + moreNs ? price : undefined;
    };
  };
  const slowQuotes = [suspects.inTime, suspects.betweenNodes].map((slow) => {
    if (sum(slow.map(({ lostNs }) => lostNs)) < leastOf('slow')) return undefined;
    const mend = faster(
      slow.flatMap(({ cells, usual }) => cells.map((cell) => [cell, usualNsOf(cell, usual) / cell.ns || 0])),
    );
    const quote = ask([mend], leastOf('slow'), roughLossOf(slow));
    mended.push(mend);
    return quote;
  });
  const sizeQuotes = (['small', 'large'] as const).map((size) => {
    const cells = transfers.kinds.flatMap(({ isSmall, cells }) => (isSmall === (size === 'small') ? cells : []));
    const timesNs = transferTimes(results, size)?.[results.work.isPart ? 'judged' : 'job'] ?? [];
    // A rank may also wait for the transfers of others, but the one that waits least does so only for that long.
    const leastWaitNs = smallest(results.ranks.map(({ rank }) => results.causes.waitNs[rank]));
    if (Math.min(sum(timesNs), largest(timesNs) + leastWaitNs) < leastOf(size)) return undefined;
    if (size === 'small' && sumOf(cells).operations < bar.many * results.ranks.length) return undefined;
    // A few long interruptions are not what the many transfers take.
    const postsNs = sum(postsOf(results, size).map(({ ns }) => ns));
    const typicalShare =
      (postsNs + sum(cells.map((cell) => cell.stays * typicalNs(cell)))) / (postsNs + sumOf(cells).ns);
    const changes = [faster(cells.map((cell) => [cell, 0])), ...withoutPosts(results, size)];
    return ask(
      changes,
      leastOf(size) * Math.max(1, leastTypicalShare / typicalShare),
      mended.length > 0 ? 0 : sum(timesNs) / results.ranks.length,
    );
  });
  if ([...slowQuotes, ...sizeQuotes].some(Boolean)) await prices.settle(merge);

  const [inTime, betweenNodes] = [suspects.inTime, suspects.betweenNodes].map((slow, at) => {
    const price = slowQuotes[at]?.();
    return price && { ...price, slow };
  });
  const explained = timing.spells.filter(
    (spell) => inTime && lostIn(spanOver(results.work, spell), inTime) >= spell.lostNs / 2,
  );
  const grown = timing.spells.filter(
    (spell) => !explained.includes(spell) && isUnblamed(spell, culprits) && grewOutsideWork(spell, results.work),
  );
  // Transfers that take the time only since the steps became slower are left to `slowdown`.
  const grownNs = sum(grown.map((spell) => spell.costNs() ?? spell.lostNs));
  const [small, large]: (SizeLoss | undefined)[] = sizeQuotes.map((quote) => quote?.(grownNs));
  const greater = (large?.costNs ?? 0) > (small?.costNs ?? 0) ? large : (small ?? large);
  if (greater) greater.spell = grown.at(0);
  const spells = greater ? [...explained, ...grown] : explained;
  return { transfers, neighbours, crowding, inTime, betweenNodes, small, large, spells };
}

/** What the ranks lost that lost most. */
const roughLossOf = (slow: SlowTransfers[]): number =>
  sum(slow.map(({ nodes, lostNs }) => (nodes === slow[0].nodes ? lostNs : 0)));

function lostIn({ startNs, endNs }: Span, { slow, costNs }: SlowLoss): number {
  const spans = spansOf(slow);
  const withinNs = sum(spans.map((span) => Math.max(0, Math.min(endNs, span.endNs) - Math.max(startNs, span.startNs))));
  return ((costNs ?? roughLossOf(slow)) * withinNs) / totalLengthOf(spans);
}

const faster = (cells: [TransferCell, factor: number][]): Change => ({
  kind: 'fasterTransfers',
  factors: new Map(cells.map(([{ key }, factor]) => [key, factor])),
});

function withoutPosts(results: Results, size: Size): Change[] {
  const timesNs = postingNs(results, postsOf(results, size));
  const ranks = [...timesNs.keys()].filter((rank) => timesNs[rank] > 0);
  return ranks.length > 0 ? [{ kind: 'relieve', ranks, ns: ranks.map((rank) => timesNs[rank]) }] : [];
}
