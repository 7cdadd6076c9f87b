// What the job's times say, for the findings about lost time.

import { findingTable } from '../../tables/findings.ts';
import { involvesOthers } from '../../tables/mpi-classes.ts';
import { domainOfApi } from '../../tables/records.ts';
import { largest, median, sum } from '../base/numbers.ts';
import { loadProfile, type ScannedRank } from '../merge/passes/scan.ts';
import type { PassResults } from '../merge/run-passes.ts';
import type { Merge } from '../model/merge.ts';
import { describeSite } from '../model/names.ts';
import type { Finding } from '../model/summary.ts';
import { ranksMissingCalls } from '../model/unseen.ts';
import { rowOf } from '../profile/name-rows.ts';
import type { Results } from '../summarise/job-samples.ts';
import { type Culprit, findCulprits } from './culprits.ts';
import { type Explanation, explain } from './explain.ts';
import { explainFunctions } from './explain-functions.ts';

export interface Timing {
  results: Results;
  /** The time in which waiting could be seen. */
  workNs: number;
  culprits: ExplainedCulprit[];
  /** Present if ranks wait for each other much of the time, for partners that are known. */
  muchWaiting: { byRankNs: number[]; meanNs: number; leastNs: number } | undefined;
}

export interface ExplainedCulprit extends Culprit {
  explanation: Explanation;
  /** The call in which the others waited for it longest. */
  waitedIn: string;
}

const mostPeers = 15;

/** Enough of them to compare a rank with. */
export function somePeers(ranks: ScannedRank[]): ScannedRank[] {
  const step = Math.ceil(ranks.length / mostPeers);
  return ranks.filter((_, index) => index % step === 0);
}

/** Below this, lost time that is nobody's fault is not worth a finding. */
export const leastFaultlessNs = (spanNs: number): number => Math.max(100e6, 0.25 * spanNs);

export const explainsLostTime = ({ kind }: Finding): boolean => findingTable[kind].about === 'time';

export async function timingOf({ job, summary, locate }: Merge, results: Results): Promise<Timing | undefined> {
  if (job.processes.some(({ info }) => info.serialised)) return undefined;
  const workNs = largest(
    results.ranks.map(({ workStartNs, workEndNs, pausedNs }) =>
      Math.max(1, Math.min(workEndNs, results.plan.detailEndNs) - workStartNs - pausedNs),
    ),
  );
  if (!summary.waiting) return { results, workNs, culprits: [], muchWaiting: undefined };
  const unseen = new Set(ranksMissingCalls(job));
  const seen = findCulprits(job, results.causes, workNs).filter(({ ranks }) => !ranks.some((rank) => unseen.has(rank)));
  const culprits = await explainCulprits(seen, results, locate);
  return { results, workNs, culprits, muchWaiting: unseen.size > 0 ? undefined : muchWaitingIn(results, workNs) };
}

async function explainCulprits(
  culprits: Culprit[],
  results: Results,
  locate: Merge['locate'],
): Promise<ExplainedCulprit[]> {
  const { plan, ranks, causes, endpoints, totals } = results;
  const profileOf = (rank: ScannedRank): ReturnType<typeof loadProfile> => {
    const profile = loadProfile(plan, rank);
    for (const activity of profile.activities) {
      const domain = domainOfApi[activity.api];
      if (domain === 'marker' || domain === 'kernel') activity.name = rowOf(totals, domain, activity.name);
    }
    return profile;
  };
  const named = new Set(culprits.flatMap((culprit) => culprit.ranks));
  const peers = somePeers(ranks.filter(({ rank }) => !named.has(rank)));
  const profiles = culprits.length > 0 ? peers.map(profileOf) : [];

  const explained: ExplainedCulprit[] = [];
  for (const culprit of culprits) {
    const own = ranks.find(({ rank }) => rank === culprit.ranks[0]) as ScannedRank;
    const sampled = explainFunctions(results, own, peers, culprit.costNs);
    const explanation = await explain(profileOf(own), profiles, culprit.costNs, sampled, locate);
    // Extra time inside a call that involves other ranks may be their fault, or the network's.
    const { activity_kind, activity } = explanation.evidence;
    if (activity_kind === 'call' && involvesOthers(String(activity))) continue;
    const { name, site } = endpoints.catalogue.places[causes.episodes.place[own.rank]];
    const waitedIn = site ? `${name} at ${describeSite(site, (await locate([site])).get(site))}` : name;
    explained.push({ ...culprit, explanation, waitedIn });
  }
  return explained;
}

function muchWaitingIn({ ranks, causes }: PassResults, workNs: number): Timing['muchWaiting'] {
  const byRankNs = ranks.map(({ rank }) => causes.waitNs[rank]);
  const isBlind = causes.unblamedNs > sum(byRankNs) / 2;
  if (isBlind || median(byRankNs) < leastFaultlessNs(workNs)) return undefined;
  return { byRankNs, meanNs: sum(byRankNs) / byRankNs.length, leastNs: -largest(byRankNs.map((ns) => -ns)) };
}
