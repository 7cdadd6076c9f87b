// Ranks with even work that still wait much, since each needs what another is yet to make.
import { sum } from '../../base/numbers.ts';
import { formatDuration, formatPercent } from '../../base/units.ts';
import { lengthOver, sumOver } from '../../model/work-table.ts';
import type { Evidence, Found } from '../evidence.ts';
import { placeOfMostWaiting } from './blame.ts';

/** Of the steps' time. Every pipeline has a bubble, and with next to no work the ranks wait for the network. */
const [leastWaiting, leastWork] = [0.2, 0.05];
const leastNs = 100e6;

export async function workInTurns({ merge, timing }: Evidence): Promise<Found[]> {
  const steps = timing?.results.work.steps;
  if (!timing?.judgesDivision || !steps) return [];
  const { work, causes } = timing.results;
  const spanNs = lengthOver(work, steps);
  const worksNs = work.rows.map(({ workNs }) => sumOver(workNs, steps));
  const busiest = worksNs.reduce((best, ns, at) => (ns > worksNs[best] ? at : best), 0);
  const [{ rank }, ownNs] = [work.rows[busiest], worksNs[busiest]];
  const waitNs = causes.judgedWaitNs[rank];
  const costNs = Math.round(Math.min(waitNs, sum(worksNs) - ownNs));
  if (costNs < Math.max(leastNs, leastWaiting * spanNs) || ownNs < leastWork * spanNs) return [];
  const place = await placeOfMostWaiting(timing, merge);
  const text =
    `The ranks work in turn, and no rank is slow: even the busiest, rank ${rank}, works ${formatDuration(ownNs)} and waits ` +
    `${formatDuration(waitNs)}.${place && ` Most waiting is in ${place}.`} Let them work at once: send before the work that does not ` +
    'need it, pass on smaller parts or more microbatches, or replace a chain of messages by a collective. ' +
    `That would save up to ${formatDuration(costNs)}, ${formatPercent(costNs / merge.summary.job.wall_ns)} of the job.`;
  return [{ ranks: [], cost_ns: costNs, saving_ns: costNs, text, evidence: { uneven: 'turns', busiest_rank: rank } }];
}
