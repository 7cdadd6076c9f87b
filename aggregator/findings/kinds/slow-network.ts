// Transfers take longer than their like do at other times or on other nodes; or large ones take the time throughout.
import { largest, smallest, sum } from '../../base/numbers.ts';
import { formatBytes, formatCount, formatDuration } from '../../base/units.ts';
import { agreeing, listed } from '../../base/words.ts';
import type { Merge } from '../../model/merge.ts';
import type { Span } from '../../model/work-table.ts';
import { sumOf } from '../../replay/transfers.ts';
import type { Finder, Found } from '../evidence.ts';
import type { NetworkLosses, SizeLoss, SlowLoss } from '../network/network-losses.ts';
import { busiestNic, nicSignsOf } from '../network/nics.ts';
import { asSeenFrom, cellsDuring, spansOf, usualNsOf } from '../network/slow-transfers.ts';
import { crowdedCores, describeCalls, nameSites, slowerSteps, transferSitesOf } from '../network/transfer-sites.ts';
import { promise } from '../prices.ts';
import type { Timing } from '../timing.ts';
import { whenIn, windowOf } from '../when.ts';

const mostNamed = 4;
const leastBesideLarge = 0.25;
/** A lack of cores makes the typical transfer take no more than so many times as long. */
const mostByCores = 10;

export const slowNetwork: Finder = async ({ merge, timing, network }) => {
  if (!timing || !network) return [];
  const { inTime, betweenNodes, large } = network;
  const found: Found[] = [];
  if (inTime) found.push(await tellSlow(inTime, spansOf(inTime.slow), merge, timing, network));
  if (betweenNodes) found.push(await tellSlow(betweenNodes, [], merge, timing, network));
  if (!large) return found;
  // What the same transfers cost at their usual speed must not push the fault from the first place.
  const fault = found.find(
    ({ cost_ns }) => (cost_ns ?? 0) >= leastBesideLarge * (large.costNs ?? Number.POSITIVE_INFINITY),
  );
  if (fault)
    fault.text +=
      ` Even then, large transfers would cost ${formatDuration(large.costNs ?? 0)}. ${slowerSteps(large, timing.results.work)}`.trimEnd();
  else found.push(await tellLarge(large, merge, timing, network));
  return found;
};

/** Without `spans`, they are slow throughout. */
async function tellSlow(
  loss: SlowLoss,
  spans: Span[],
  merge: Merge,
  { results }: Timing,
  network: NetworkLosses,
): Promise<Found> {
  const { job, summary } = merge;
  const [{ kind }] = loss.slow;
  const worst = loss.slow.filter((one) => one.kind === kind);
  const all = sumOf(worst.flatMap(({ cells }) => cells));
  const usualNs = sum(worst.map(({ cells, usual }) => usualNsOf(sumOf(cells), usual)));
  const [{ words, functions }] = await nameSites([merge.placeOf(kind.place)], merge);
  const hostsOf = (nodes: number[]): string[] =>
    [...new Set(nodes)].sort((a, b) => a - b).map((node) => job.nodes[node].host);
  const [common, slowHosts] = [network.neighbours.commonTo(loss.slow), worst.flatMap(({ nodes }) => nodes)].map(
    hostsOf,
  );
  const span = {
    startNs: smallest(spans.map(({ startNs }) => startNs)),
    endNs: largest(spans.map(({ endNs }) => endNs)),
  };
  const isLocal = spans.length > 0;
  const { said, faulty } = nicSignsOf(results, isLocal ? span : undefined);
  const areFew = common.length <= mostNamed && (common.length < job.nodes.length || common.length === 2);
  const isFaulty = faulty !== undefined && (common.length === 0 || common.includes(job.nodes[faulty].host));
  const hosts = isFaulty ? hostsOf([faulty]) : areFew ? common : [];

  const work = asSeenFrom(results, worst[0].nodes[0]);
  const when = isLocal
    ? `${whenIn(work, cellsDuring(work, span))}, the network is slow${spans.length > 1 ? ` in ${spans.length} stretches` : ''}`
    : 'The network is slower for some nodes than for others';
  const isPart = !isLocal || (hosts.length > 0 && slowHosts.length < job.nodes.length);
  const load = all.bytes > 0 ? ` with ${formatBytes(Math.round(all.bytes / all.stays))}` : '';
  const ratio = all.ns / usualNs;
  const times =
    `takes ${formatDuration(all.ns / all.stays)}${isPart ? ` on ${listed(slowHosts, mostNamed)}` : ''}, ` +
    `${ratio < 10 ? ratio.toFixed(1) : formatCount(ratio)} times the ${formatDuration(usualNs / all.stays)} that it takes ${isLocal ? 'at other times' : 'on the others'}`;
  const traffic = isLocal ? ', and look at other traffic at that time' : '';
  const where =
    areFew && common.length > 0
      ? `${listed(common)} ${agreeing(common, 'takes', 'each take')} part in all the slow transfers.`
      : 'The times single out no node.';
  const test =
    hosts.length === 1
      ? `Test the connection of ${hosts[0]} or exclude it`
      : hosts.length > 1
        ? 'Test their connections'
        : 'Test the links in pairs';
  return {
    ...{ ranks: [], cost_ns: loss.costNs, saving_ns: loss.savingNs },
    text: `${when}: ${words}${load} ${times}. ${where} ${said}${test}${traffic}. ${ratio < mostByCores ? crowdedCores(network) : ''}${promise('The usual speed', loss, summary.job.wall_ns)}`,
    ...(functions && { functions }),
    ...(hosts.length > 0 && { hosts }),
    ...(isLocal && { window: windowOf(span) }),
    evidence: {
      ...{
        slow: isLocal ? 'at_times' : 'on_nodes',
        call: words,
        calls: all.stays,
        bytes_each: Math.round(all.bytes / all.stays),
      },
      ...{ each_ns: Math.round(all.ns / all.stays), usual_ns: Math.round(usualNs / all.stays) },
    },
  };
}

async function tellLarge(price: SizeLoss, merge: Merge, { results }: Timing, network: NetworkLosses): Promise<Found> {
  const { sites, isFar } = await transferSitesOf(merge, results, network, 'large');
  const [site] = sites;
  const rate = Math.round((1e9 * site.bytes) / site.ns);
  const nics = isFar ? nicSignsOf(results).said || busiestNic(results) : '';
  const advice = isFar
    ? 'If the links should give far more, test them in pairs, and check that the fast network is used. Else send less, or overlap it with work.'
    : 'They stay within a node, so its memory or its own links set that rate. Send less, or overlap it with work.';
  const text =
    `Large transfers${isFar ? ' between nodes' : ''} take the time: ${describeCalls(site)}, which is ` +
    `${formatBytes(rate)}/s. ${nics}${slowerSteps(price, results.work)}${advice} ${crowdedCores(network)}${promise('Hiding all of them', price, merge.summary.job.wall_ns)}`;
  return {
    ...{ ranks: [], cost_ns: price.costNs, saving_ns: price.savingNs, text },
    ...(site.functions && { functions: site.functions }),
    evidence: {
      ...{ slow: 'throughout', call: site.words, calls: site.calls, bytes_each: Math.round(site.bytes / site.calls) },
      ...{ each_ns: Math.round(site.ns / site.calls), bytes_per_second: rate },
    },
  };
}
