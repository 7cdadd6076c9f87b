// Many small messages or collectives take the time.
import { trafficOf } from '../../../tables/traffic.ts';
import { sum } from '../../base/numbers.ts';
import { formatCount, formatDuration, formatPercent } from '../../base/units.ts';
import type { Finding } from '../../model/summary.ts';
import { allCells, sumOver, type WorkRow } from '../../model/work-table.ts';
import type { Finder } from '../evidence.ts';
import {
  crowdedCores,
  describeCalls,
  slowerSteps,
  type TransferSite,
  transferSitesOf,
} from '../network/transfer-sites.ts';
import { promise } from '../prices.ts';
import type { Timing } from '../timing.ts';

const remedies = {
  sums: 'Reduce several values in one call, or less often, as a solver with fewer iterations does.',
  collectives: 'Pass more in each call, or call less often.',
  messages: 'Pack the messages for each partner into one, or exchange less often.',
};
/** A job that takes up to so much longer does as well, or nearly. */
const [asWell, nearly] = [1.1, 1.35];
const mostlyOne = 0.8;

export const latency: Finder = async ({ merge, timing, network }) => {
  if (!timing || !network?.small) return [];
  const { results } = timing;
  const { sites, all, isFar } = await transferSitesOf(merge, results, network, 'small');
  const [site, next] = sites;
  const shareOf = ({ ns }: TransferSite): string => formatPercent(ns / all.ns);
  const calls =
    site.ns >= mostlyOne * all.ns
      ? describeCalls(site)
      : `a rank makes ${formatCount(all.calls / results.ranks.length)} such calls, of ${formatDuration(all.ns / all.calls)} each. ` +
        `${describeCalls(site)}. That is ${shareOf(site)} of their time${next ? `, and ${next.words} has ${shareOf(next)}` : ''}`;
  const traffic = trafficOf(site.name);
  const remedy = remedies[traffic === 'reduction' ? 'sums' : traffic === 'collective' ? 'collectives' : 'messages'];
  const fewer = onFewerRanks(timing);
  const text =
    `The job is bound by the latency of small transfers${isFar ? ' between nodes' : ''}: ${calls}. ` +
    `${slowerSteps(network.small, results.work)}${remedy}${isFar ? ' Or use fewer nodes.' : ''} ${crowdedCores(network)}` +
    `${promise('Ending that latency', network.small, merge.summary.job.wall_ns)} ${fewer.said}`;
  const evidence = {
    ...{ call: site.words, calls: site.calls, bytes_each: Math.round(site.bytes / site.operations) },
    ...{ each_ns: Math.round(site.ns / site.calls), fewer_ranks: fewer.ranks, fewer_ranks_ns: Math.round(fewer.ns) },
  };
  const [{ costNs, savingNs }, { functions }] = [network.small, site];
  return [{ ranks: [], cost_ns: costNs, saving_ns: savingNs, text, ...(functions && { functions }), evidence }];
};

/**
 * Between so many calls, the system's work for the network lands on the ranks unevenly. So beside latency, a far smaller
 * difference in work is told only if a function or a kernel holds it.
 */
export function withoutEchoesOfLatency(findings: Finding[]): Finding[] {
  const leastNs = (findings.find(({ kind }) => kind === 'latency')?.cost_ns ?? 0) / 4;
  const isEcho = ({ kind, cost_ns, functions, evidence }: Finding): boolean =>
    ['straggler', 'noise', 'imbalance'].includes(kind) &&
    (cost_ns ?? leastNs) < leastNs &&
    !functions &&
    !evidence?.activity_kind;
  return findings.filter((finding) => !isEcho(finding));
}

/** The work is taken to divide perfectly, but of a GPU's rank only its kernels. One rank needs no transfers, and half the ranks as long for theirs. */
function onFewerRanks({ results: { work, plan }, workNs }: Timing): { said: string; ranks: number; ns: number } {
  const meanOf = (partOf: (row: WorkRow) => Float64Array): number =>
    sum(work.rows.map((row) => sumOver(partOf(row), allCells(work)))) / work.rows.length;
  const dividedNs = meanOf((row) => row.kernelNs ?? row.workNs);
  const { size } = plan.job;
  const half = Math.ceil(size / 2);
  const aloneNs = meanOf((row) => row.workNs) + (size - 1) * dividedNs;
  const [ranks, ns] =
    aloneNs <= asWell * workNs || half === 1 ? [1, aloneNs] : [half, workNs + dividedNs * (size / half - 1)];
  const how =
    ns < workNs / asWell
      ? 'do better'
      : ns <= asWell * workNs
        ? 'do as well'
        : ns <= nearly * workNs
          ? 'do nearly as well'
          : 'not do as well';
  const fits = ns <= nearly * workNs ? ', if the problem fits' : '';
  const said = `Fewer ranks would ${how}${fits}: ${ranks === 1 ? 'one' : ranks} would take about ${formatDuration(ns)}, against ${formatDuration(workNs)}.`;
  return { said, ranks, ns };
}
