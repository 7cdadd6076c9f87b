// The findings about lost time, each with its evidence, its cost and what to try.

import { largest, median, sum } from '../base/numbers.ts';
import { formatDuration, formatPercent } from '../base/units.ts';
import { loadProfile, type ScannedRank } from '../merge/passes/scan.ts';
import { spanOf } from '../merge/plan.ts';
import type { PassResults } from '../merge/run-passes.ts';
import type { Merge } from '../model/merge.ts';
import { describeSite } from '../model/names.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { Finding, Summary } from '../model/summary.ts';
import { elapsedNs, usefulNs } from '../profile/profile.ts';
import { explain } from './explain.ts';
import { findSlowLinks } from './slow-links.ts';
import { type Culprit, findCulprits } from './stragglers.ts';

const mostPeers = 15;
/** Below this, waiting that is nobody's fault is not worth a finding. */
const leastFaultlessShare = 0.25;
const leastFaultlessNs = 100e6;

export async function findSlowness(
  results: PassResults,
  summary: Summary,
  locate: Merge['locate'],
): Promise<Finding[]> {
  const { job } = results.plan;
  if (job.processes.some(({ info }) => info.serialised)) return [];
  if (!summary.waiting) return summary.efficiency ? describeUnevenWork(results.ranks, summary) : [];
  const workNs = workOf(results);
  const findings = findSlowLinks(results.messages.links, job, workNs);

  const culprits = findCulprits(job, results.causes, workNs);
  const named = new Set(culprits.flatMap(({ ranks }) => ranks));
  const innocent = results.ranks.filter(({ rank }) => !named.has(rank));
  const step = Math.ceil(innocent.length / mostPeers);
  const peers = culprits.length > 0 ? innocent.filter((_, index) => index % step === 0).map(loadProfile) : [];

  for (const culprit of culprits) {
    const own = results.ranks.find(({ rank }) => rank === culprit.ranks[0]) as ScannedRank;
    const explanation = await explain(loadProfile(own), peers, culprit.costNs, locate);
    // Extra time inside a call that involves other ranks may be their fault, or the network's.
    if (explanation.evidence.activity_kind === 'call' && involvesOthers(String(explanation.evidence.activity)))
      continue;
    findings.push(await describeCulprit(culprit, explanation, results, summary, locate));
  }
  return findings.length > 0 ? findings : describeFaultless(results, summary, workNs);
}

function involvesOthers(call: string): boolean {
  return /^(MPI_|nccl)/.test(call) && !/^MPI_File_i?(read|write)(_at)?(_c)?$/.test(call);
}

/** The time in which waiting could be seen. */
function workOf({ ranks, plan }: PassResults): number {
  return largest(
    ranks.map(({ workStartNs, workEndNs, pausedNs }) =>
      Math.max(1, Math.min(workEndNs, plan.detailEndNs) - workStartNs - pausedNs),
    ),
  );
}

async function describeCulprit(
  { kind, ranks, node, costNs, episodes }: Culprit,
  { clause, advice, evidence }: Awaited<ReturnType<typeof explain>>,
  { causes, endpoints, plan }: PassResults,
  summary: Summary,
  locate: Merge['locate'],
): Promise<Finding> {
  const [first] = ranks;
  const row = summary.ranks.find(({ rank }) => rank === first) as Summary['ranks'][number];
  const gpu = summary.nodes.find(({ host }) => host === row.host)?.agents.find(({ id }) => id === row.gpus[0]);
  const onGpu = row.gpus.length === 1 ? `, GPU ${gpu?.type_index ?? row.gpus[0]}` : '';
  const subject =
    node !== undefined
      ? `Node ${row.host} (${nameRanks(ranks)})`
      : `R${nameRanks(ranks).slice(1)}${ranks.length === 1 ? ` (node ${row.host}${onGpu})` : ''}`;
  const causedNs = sum(ranks.map((rank) => causes.causedNs[rank]));
  const share = formatPercent(
    Math.min(
      1,
      causedNs /
        (summary.ranks.length - ranks.length) /
        (Math.min(summary.job.wall_ns, plan.detailEndNs) - row.paused_ns),
    ),
  );
  const endNs = causes.episodes.longestEndNs[first];
  const window = { start_ns: Math.round(endNs - causes.episodes.longestNs[first]), end_ns: endNs };
  const { name, site } = endpoints.catalogue.places[causes.episodes.place[first]];
  const waitedIn = site ? `${name} at ${describeSite(site, (await locate([site])).get(site))}` : name;
  const when = episodes > 1 ? `${episodes} times, longest` : 'once,';
  const harm =
    kind === 'stall'
      ? `held the others up ${when} for ${formatDuration(causes.episodes.longestNs[first])} from ${formatDuration(window.start_ns)} on`
      : `made the others wait ${share} of ${spanOf(plan)}`;
  const waiters = clause.includes(waitedIn) ? '' : `, above all in ${waitedIn}`;
  const isNode = node !== undefined && evidence.system === undefined;
  const action = isNode ? 'All its ranks are slow alike: check the node, or exclude it.' : advice;
  return {
    kind,
    ranks: ranks.toSorted((a, b) => a - b),
    cost_ns: Math.round(costNs),
    text:
      `${subject} ${harm}${kind === 'stall' ? '' : waiters}. ${ranks.length === 1 ? 'It' : `Rank ${first}`} ${clause}. ` +
      `Removing that would save up to ${formatDuration(costNs)}. ${action}`,
    window,
    evidence: {
      scope: node === undefined ? 'rank' : 'node',
      caused_wait_ns: Math.round(causedNs),
      episodes,
      ...evidence,
    },
  };
}

/** Much waiting and no culprit: the work is spread unevenly over many ranks, or lateness moves about. */
function describeFaultless({ ranks, causes }: PassResults, summary: Summary, workNs: number): Finding[] {
  const waits = ranks.map(({ rank }) => causes.waitNs[rank]);
  const meanNs = sum(waits) / waits.length;
  const isBlind = causes.unblamedNs > sum(waits) / 2;
  const leastCostNs = Math.max(leastFaultlessNs, leastFaultlessShare * workNs);
  if (isBlind || median(waits) < leastCostNs) return describeUnevenWork(ranks, summary);
  const leastNs = -largest(waits.map((ns) => -ns));
  const share = formatPercent(meanNs / workNs);
  if (leastNs > meanNs / 2) {
    const isPolling = sum(ranks.map(({ pollingNs }) => pollingNs)) > sum(waits) / 2;
    const advice = isPolling
      ? 'Most of it is busy polling, where any work between the polls counts as waiting too: see the call sites of the tests and probes.'
      : 'Look for system noise, too many ranks a core, work that varies from step to step, or steps that ranks take in turn.';
    const text = `Ranks wait for each other ${share} of the time, but the lateness moves about and no rank stands out. ${advice}`;
    return [{ kind: 'noise', ranks: [], cost_ns: Math.round(leastNs), text }];
  }
  const idle = ranks.filter((_, index) => waits[index] > Math.max(meanNs, median(waits) * 0.9)).map(({ rank }) => rank);
  const text =
    `Ranks wait for each other ${share} of the time because the work is uneven, though no few ranks stand out: ` +
    `${nameRanks(idle)} waited most. Spreading it evenly would save up to ${formatDuration(meanNs - leastNs)}.`;
  return [{ kind: 'imbalance', ranks: [], cost_ns: Math.round(meanNs - leastNs), text }];
}

/** Where waiting was not seen, the ranks' time outside communication can still show uneven work. */
function describeUnevenWork(ranks: ScannedRank[], summary: Summary): Finding[] {
  // A rank that hangs, or whose calls were lost, only seems to be working.
  if (!summary.ranks.every(({ complete }) => complete)) return [];
  const useful = ranks.map(usefulNs);
  const [mostNs, usualNs] = [largest(useful), median(useful)];
  if (mostNs - usualNs < Math.max(leastFaultlessNs, leastFaultlessShare * largest(ranks.map(elapsedNs)))) return [];
  const text =
    `Rank ${ranks[useful.indexOf(mostNs)].rank} works for ${formatDuration(mostNs)} outside communication, against a median of ` +
    `${formatDuration(usualNs)}, but the traces do not show who waited for whom. Check how the work is divided among the ranks.`;
  return [{ kind: 'imbalance', ranks: [], cost_ns: Math.round(mostNs - usualNs), text }];
}
