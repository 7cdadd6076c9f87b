// Ranks stop in turn and hold up the rest.
import { SampleFlag } from '../../../tables/records.ts';
import { formatDuration, formatPercent } from '../../base/units.ts';
import { judgedCells, lengthOver } from '../../model/work-table.ts';
import { garbageCollection } from '../../summarise/named-stack.ts';
import type { Finder } from '../evidence.ts';
import { located, mainPlaceOf, ownStacks } from '../explain/own-place.ts';
import { isToldAsIdleGpu } from '../host/reliefs.ts';
import { promise } from '../prices.ts';

/** What they cost, over one rank's own. Pauses at the same time cost no more than that. */
const leastInTurn = 1.25;
/** Of the steps' time, for collections that hold nobody else up. */
const leastTogether = 0.15;

const collectLess = 'Call gc.freeze() after start-up, or keep fewer objects alive';

export const pauses: Finder = ({ merge: { summary }, timing }, earlier) => {
  if (!timing?.pauses) return [];
  const { results, pauses: found } = timing;
  const { meanNs, eachNs, costNs, savingNs } = found;
  const [lostNs, stepsNs] = [costNs ?? found.roughNs, lengthOver(results.work, judgedCells(results.work))];
  const isInTurn = found.frame !== undefined || lostNs >= leastInTurn * meanNs;
  if (!isInTurn && (meanNs < leastTogether * stepsNs || isToldAsIdleGpu(earlier, lostNs))) return [];

  if (earlier.some(({ kind, functions }) => kind === 'gpu_idle' && found.frame && functions?.[0] === found.frame.name))
    return [];

  const collectingNs = results.ranks.map(({ stops }) => stops?.collecting?.ns ?? 0);
  const frame =
    found.frame ?? mainPlaceOf(ownStacks(results, collectingNs).filter(([{ kind }]) => kind & SampleFlag.collecting));
  const where = found.frame
    ? located(found.frame)
    : `Python's garbage collection${frame ? `, set off in ${located(frame)}` : ''}`;
  const length = eachNs > 0 ? `, about ${formatDuration(eachNs)} at a time` : '';
  const spent = `spends ${formatDuration(meanNs)} there${length}`;
  const what = isInTurn
    ? `The ranks stop in turn in ${where}, and each holds up the rest. The mean rank ${spent}.`
    : `The ranks spend ${formatPercent(meanNs / stepsNs)} of their time in ${where}. The mean rank ${spent}.`;
  const together = `${formatDuration(Math.max(0, lostNs - meanNs))} of that`;
  const advice = found.frame
    ? `Take that work out of the steps, or let all ranks do it in the same step, which would save ${together}.`
    : isInTurn
      ? `${collectLess}. Or call gc.disable(), and gc.collect() on all ranks in the same step, which would save at least ${together}.`
      : `${collectLess}, or collect less often with gc.set_threshold().`;
  return [
    {
      ...{ ranks: [], cost_ns: costNs, saving_ns: savingNs },
      text: `${what} ${promise('Ending those pauses', found, summary.job.wall_ns)} ${advice}`,
      functions: [...(found.frame ? [] : [garbageCollection.name]), ...(frame ? [frame.name] : [])],
      evidence: {
        cause: found.frame ? 'function' : 'garbage_collection',
        mean_rank_ns: Math.round(meanNs),
        pause_ns: eachNs > 0 ? Math.round(eachNs) : null,
      },
    },
  ];
};
