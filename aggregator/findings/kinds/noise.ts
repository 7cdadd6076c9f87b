// Much waiting, in which every rank takes its turn.
import { sum } from '../../base/numbers.ts';
import { formatPercent } from '../../base/units.ts';
import type { Finder } from '../evidence.ts';
import { explainsLostTime } from '../timing.ts';

export const noise: Finder = ({ timing }, earlier) => {
  if (!timing?.muchWaiting || earlier.some(explainsLostTime)) return [];
  const { byRankNs, meanNs, leastNs } = timing.muchWaiting;
  if (leastNs <= meanNs / 2) return [];
  const isPolling = sum(timing.results.ranks.map(({ pollingNs }) => pollingNs)) > sum(byRankNs) / 2;
  const advice = isPolling
    ? 'Most of it is busy polling, where any work between the polls counts as waiting too: see the call sites of the tests and probes.'
    : 'Look for system noise, too many ranks a core, work that varies from step to step, or steps that ranks take in turn.';
  const share = formatPercent(meanNs / timing.workNs);
  const text = `Ranks wait for each other ${share} of the time, but the lateness moves about and no rank stands out. ${advice}`;
  return [{ ranks: [], cost_ns: Math.round(leastNs), text }];
};
