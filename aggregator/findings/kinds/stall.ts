// A rank held the others up with one long delay.
import { formatDuration } from '../../base/units.ts';
import { blame } from '../blame.ts';
import type { Finder } from '../evidence.ts';

export const stall: Finder = ({ merge: { summary }, timing }) => {
  if (!timing) return [];
  return timing.culprits
    .filter(({ kind }) => kind === 'stall')
    .map((culprit) =>
      blame(culprit, timing.results.causes, summary, ({ longestNs, longestFromNs }) => {
        const when = culprit.episodes > 1 ? `${culprit.episodes} times, longest` : 'once,';
        return `held the others up ${when} for ${formatDuration(longestNs)} from ${formatDuration(longestFromNs)} on`;
      }),
    );
};
