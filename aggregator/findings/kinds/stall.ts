// A rank held the others up with one long delay.
import { formatDuration } from '../../base/units.ts';
import { type Span, spanOver } from '../../model/work-table.ts';
import type { Finder } from '../evidence.ts';
import { drewLongTask, type ExplainedCulprit, type Timing } from '../timing.ts';
import { moment, phaseOf, windowOf } from '../when.ts';
import { blame } from '../work/blame.ts';

export const stall: Finder = ({ merge: { summary }, timing }) => {
  if (!timing) return [];
  return timing.culprits
    .filter((culprit) => culprit.kind === 'stall' && !drewLongTask(culprit))
    .map((culprit) => {
      const span = delayOf(culprit, timing);
      const phase = culprit.taskNs ? '' : phaseOf(timing.results.work, culprit.cells);
      const when = `for ${formatDuration(culprit.excessNs)} from ${moment(span.startNs)} on${phase && `, ${phase}`}`;
      return {
        ...blame(culprit, timing, summary, (subject) => `${subject} held the others up once, ${when}`),
        window: windowOf(span),
      };
    });
};

/** The waiting for it tells the time more closely than the cells do. */
function delayOf({ rows: [row], cells, excessNs }: ExplainedCulprit, { results }: Timing): Span {
  const span = spanOver(row, cells);
  const { longestNs, longestEndNs } = results.causes.episodes;
  const [lengthNs, endNs] = [longestNs[row.rank], longestEndNs[row.rank]];
  const isThen = lengthNs >= excessNs / 2 && endNs - lengthNs / 2 > span.startNs && endNs - lengthNs / 2 < span.endNs;
  return isThen ? { startNs: endNs - lengthNs, endNs } : span;
}
