// Ranks that are alike but for interruptions, which strike now one and now another.
import { sum } from '../../base/numbers.ts';
import { formatDuration } from '../../base/units.ts';
import { judgedCells } from '../../model/work-table.ts';
import type { Finder } from '../evidence.ts';
import { isOfIdleGpus } from '../gpus/uneven-hosts.ts';
import { promise } from '../prices.ts';
import { isNoise, lackOfCores, leadingUnevenness } from '../work/unevenness.ts';

export const noise: Finder = ({ merge: { summary }, timing }, earlier) => {
  const found = timing && leadingUnevenness(timing.unevenness);
  if (!timing || found?.cause !== 'steps' || !isNoise(found)) return [];
  const { ranks, causes, work } = timing.results;
  if (isOfIdleGpus(earlier, work, found.costNs ?? found.roughNs)) return [];
  const waitNs = sum(causes.judgedWaitNs);
  const isPolling = sum(ranks.map(({ pollingNs }) => pollingNs)) > waitNs / 2;
  const advice = isPolling
    ? 'Most of the waiting is busy polling, where any work between the polls counts as waiting too: see the call sites of the tests and probes.'
    : 'Look for system noise, too many ranks a core, or short pauses or work that fall to the ranks in turn, as to a root.';
  const waiting =
    waitNs > 0
      ? `Ranks wait ${formatDuration(waitNs / ranks.length)} each for one another`
      : 'Ranks are held up in turn';
  const text = `${waiting}, but the lateness moves about and no rank stands out. ${promise('Ending that', found, summary.job.wall_ns)} ${lackOfCores(found.group, judgedCells(work), found.roughNs)}${advice}`;
  return [{ ranks: [], cost_ns: found.costNs, saving_ns: found.savingNs, text }];
};
