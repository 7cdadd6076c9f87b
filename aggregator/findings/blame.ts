// The finding that names a culprit: who, what it did to the others, why, and what to try.
import { sum } from '../base/numbers.ts';
import { formatDuration } from '../base/units.ts';
import { capitalised } from '../base/words.ts';
import type { RootCauses } from '../causes/root-causes.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { Summary } from '../model/summary.ts';
import type { Found } from './evidence.ts';
import type { ExplainedCulprit } from './timing.ts';

interface Harm {
  /** The first culprit's. */
  row: Summary['ranks'][number];
  causedNs: number;
  longestNs: number;
  longestFromNs: number;
}

/** `describe` gives what follows "Rank 3". */
export function blame(
  { ranks, node, costNs, episodes, explanation: { clause, advice, evidence, functions } }: ExplainedCulprit,
  causes: RootCauses,
  summary: Summary,
  describe: (harm: Harm) => string,
): Found {
  const [first] = ranks;
  const row = summary.ranks.find(({ rank }) => rank === first) as Harm['row'];
  const gpu = summary.nodes.find(({ host }) => host === row.host)?.agents.find(({ id }) => id === row.gpus[0]);
  const onGpu = row.gpus.length === 1 ? `, GPU ${gpu?.type_index ?? row.gpus[0]}` : '';
  const subject =
    node !== undefined
      ? `Node ${row.host} (${nameRanks(ranks)})`
      : `${capitalised(nameRanks(ranks))}${ranks.length === 1 ? ` (node ${row.host}${onGpu})` : ''}`;
  const causedNs = sum(ranks.map((rank) => causes.causedNs[rank]));
  const [longestNs, endNs] = [causes.episodes.longestNs[first], causes.episodes.longestEndNs[first]];
  const longestFromNs = Math.round(endNs - longestNs);
  const isNode = node !== undefined && evidence.system === undefined;
  const action = isNode ? 'All its ranks are slow alike: check the node, or exclude it.' : advice;
  return {
    ranks: ranks.toSorted((a, b) => a - b),
    cost_ns: Math.round(costNs),
    text:
      `${subject} ${describe({ row, causedNs, longestNs, longestFromNs })}. ${ranks.length === 1 ? 'It' : `Rank ${first}`} ${clause}. ` +
      `Removing that would save up to ${formatDuration(costNs)}. ${action}`,
    ...(functions && { functions }),
    window: { start_ns: longestFromNs, end_ns: endNs },
    evidence: {
      scope: node === undefined ? 'rank' : 'node',
      caused_wait_ns: Math.round(causedNs),
      episodes,
      ...evidence,
    },
  };
}
