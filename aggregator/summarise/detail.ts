// Which stretches of a job have full detail, and what its figures rest on elsewhere.
import { largest, sum } from '../base/numbers.ts';
import { formatCount, formatDuration, formatPercent } from '../base/units.ts';
import { listed } from '../base/words.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { nameRanks } from '../model/rank-list.ts';
import { joined, lengthOf, totalLengthOf, windowsIn } from '../model/spans.ts';
import type { Summary } from '../model/summary.ts';
import { detailOf } from '../model/thinning.ts';
import { splitOver } from '../profile/time-curve.ts';

export const roomierFolder = 'The rest of the disk or quota was left to the program; name a roomier folder with -d.';

export function summariseDetail({ plan, ranks, thinning = plan.thinning }: PassResults): Summary['detail'] {
  const job = { startNs: 0, endNs: largest(ranks.map(({ endNs }) => endNs)) };
  if (plan.detailEndNs >= plan.job.endNs) return null;
  const windows = windowsIn(joined(thinning?.windows ?? [{ startNs: 0, endNs: plan.detailEndNs }]), job);
  return {
    share: totalLengthOf(windows) / lengthOf(job) || 0,
    windows: windows.map(({ startNs, endNs }) => ({ start_ns: Math.round(startNs), end_ns: Math.round(endNs) })),
    whole_run: thinning !== undefined,
  };
}

/** All ranks' exposed communication in the parts of the run that have no window. */
export function unsampledNs({ ranks, thinning }: PassResults): number {
  const parts = thinning?.parts.filter(({ weight }) => weight === 0) ?? [];
  return sum(parts.flatMap((part) => ranks.map(({ curve }) => splitOver(curve, part).exposedNs)));
}

/** Then the little waiting that was seen says nothing of where the job waits. */
export const isMostlyUnsampled = (results: PassResults): boolean =>
  2 * unsampledNs(results) > sum(results.ranks.map(({ split }) => split.exposedNs));

export function notesOnThinning({ plan }: PassResults, { detail }: Summary): string[] {
  if (!detail?.whole_run) return [];
  const { processes } = plan.job;
  const reasons = new Set(processes.flatMap(({ info }) => info.summed?.reason ?? []));
  reasons.delete('slow disk');
  reasons.delete('snapshot');
  const onGpu = processes.flatMap((one) => (one.info.gpu_windows ? [{ one, windows: one.info.gpu_windows }] : []));
  const why = listed([...reasons, ...(onGpu.length > 0 ? ["the GPU tracer's memory"] : [])]);
  const notes: string[] = [];
  if (why) notes.push(`${whereDetailIs(detail, why)}${reasons.has('disk space') ? ` ${roomierFolder}` : ''}`);
  if (onGpu.length > 0) {
    const shares = onGpu.map(
      ({ one, windows }) => totalLengthOf(windowsIn(detailOf(one, windows), one)) / lengthOf(one),
    );
    const ranks = nameRanks([...new Set(onGpu.map(({ one }) => one.rank))]);
    notes.push(
      `On ${ranks}, the totals of kernels and copies cover only the ${formatPercent(sum(shares) / shares.length)} of the run ` +
        "in which the GPU was traced. The GPU's share of the time is estimated from that.",
    );
  }
  return notes;
}

function whereDetailIs({ share, windows }: NonNullable<Summary['detail']>, why: string): string {
  const whole = 'Totals of calls, own work and steps cover the whole run';
  if (windows.length === 0) {
    return `No stretch has full detail (${why}). ${whole}, and prices come from own work alone.`;
  }
  const hasStart = windows[0].start_ns === 0;
  const later = windows.slice(Number(hasStart));
  const parts = [
    hasStart && `the first ${formatDuration(windows[0].end_ns)}`,
    later.length > 0 &&
      `${formatCount(later.length)} ${later.length > 1 ? 'windows' : 'window'} up to ${formatDuration(later[later.length - 1].end_ns)}`,
  ];
  return (
    `Full detail covers ${formatPercent(share)} of the run (${why}): ${listed(parts.filter((part) => part !== false))}. ` +
    `${whole}; waiting and prices are estimates. Messages, collectives, the critical path and the timeline cover only the detail.`
  );
}
