// A rank, several alike or a node keeps the others waiting again and again.
import { formatPercent } from '../../base/units.ts';
import { spanOf } from '../../merge/plan.ts';
import { blame } from '../blame.ts';
import type { Finder } from '../evidence.ts';

export const straggler: Finder = ({ merge: { summary }, timing }) => {
  if (!timing) return [];
  const { causes, plan } = timing.results;
  return timing.culprits
    .filter(({ kind }) => kind === 'straggler')
    .map((culprit) =>
      blame(culprit, causes, summary, ({ row, causedNs }) => {
        const { ranks, explanation, waitedIn } = culprit;
        const spanNs = Math.min(summary.job.wall_ns, plan.detailEndNs) - row.paused_ns;
        const share = formatPercent(Math.min(1, causedNs / (summary.ranks.length - ranks.length) / spanNs));
        const where = explanation.clause.includes(waitedIn) ? '' : `, above all in ${waitedIn}`;
        return `made the others wait ${share} of ${spanOf(plan)}${where}`;
      }),
    );
};
