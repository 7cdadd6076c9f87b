// Past their size cap, traces of the first release keep only totals. Those have no steps and cannot be replayed, but still show uneven work.
import { largest, median, sum } from '../../base/numbers.ts';
import { formatDuration } from '../../base/units.ts';
import { knownUntilNs } from '../../merge/plan.ts';
import type { Merge } from '../../model/merge.ts';
import { ranksMissingCalls } from '../../model/unseen.ts';
import type { WorkRow } from '../../model/work-table.ts';
import { elapsedNs, usefulNs } from '../../profile/profile.ts';
import type { Results } from '../../summarise/job-samples.ts';
import type { Evidence, Found } from '../evidence.ts';
import type { Timing } from '../timing.ts';
import type { Culprit } from './culprits.ts';

/** Of the job. Totals tell no scatter, and hold its start-up and end. */
const leastShare = 0.1;
const leastNs = 50e6;

/** Each rank's own work past the detail, where the totals can be trusted. */
function restsOf({ job, summary }: Merge, { plan, work, ranks }: Results): ((row: WorkRow) => number) | undefined {
  if (!Number.isFinite(knownUntilNs(plan)) || work.isPart) return undefined;
  // A rank that hangs, or whose calls were lost, only seems to be working.
  if (!summary.ranks.every(({ complete }) => complete) || ranksMissingCalls(job).length > 0) return undefined;
  const restsNs = new Map(work.rows.map((row, at) => [row, Math.max(0, usefulNs(ranks[at]) - sum(row.workNs))]));
  return (row) => restsNs.get(row) as number;
}

/** A sentence to follow a straggler's price, which is only for the time with detail; or nothing. */
export function laterExcess({ rows, peers, excessNs }: Culprit, merge: Merge, { results }: Timing): string {
  const restOf = restsOf(merge, results);
  const laterNs = restOf ? restOf(rows[0]) - median(peers.map(restOf)) : 0;
  if (laterNs < excessNs / 10) return '';
  return ` That leaves out the time past the size cap, in which rank ${rows[0].rank} works a further ${formatDuration(laterNs)} more.`;
}

export function unevenPastDetail({ merge, timing }: Evidence): Found[] {
  const restOf = timing && restsOf(merge, timing.results);
  if (!timing || !restOf) return [];
  const { results, groups, culprits, explainer } = timing;
  const { ranks, plan } = results;
  const told = new Set(culprits.flatMap(({ kind, rows }) => (kind === 'straggler' ? rows : [])));
  const [worst] = groups
    .map(({ rows, idle }) => [...rows, ...idle].sort((a, b) => restOf(b) - restOf(a)))
    .filter((rows) => rows.length > 1 && !told.has(rows[0]))
    .map(([busiest, ...peers]) => ({ busiest, peers, excessNs: restOf(busiest) - median(peers.map(restOf)) }))
    .sort((a, b) => b.excessNs - a.excessNs);
  if (!worst || worst.excessNs < Math.max(leastNs, leastShare * largest(ranks.map(elapsedNs)))) return [];

  const { busiest, peers, excessNs } = worst;
  const ownNs = restOf(busiest);
  const savingNs = Math.round(ownNs - (ownNs + sum(peers.map(restOf))) / (peers.length + 1));
  const sampled = explainer.byFunction(busiest, peers, excessNs);
  const where = typeof sampled === 'object' ? sampled : undefined;
  const after = merge.summary.waiting ? `After the job's first ${formatDuration(plan.detailEndNs)}, rank` : 'Rank';
  const text =
    `${after} ${busiest.rank} works ${formatDuration(ownNs)} against its peers' ${formatDuration(ownNs - excessNs)}, ` +
    `but totals do not show who waited for whom.${where ? ` It ${where.clause}.` : ''} ` +
    `Check how the work is divided among the ranks: even work would save up to ${formatDuration(savingNs)}.`;
  return [
    {
      ...{ ranks: [], cost_ns: savingNs, saving_ns: savingNs, text },
      ...(where && { functions: where.functions }),
      evidence: { uneven: 'totals', busiest_rank: busiest.rank },
    },
  ];
}
