// The finding that names a culprit: who, what it did to the others, why, and what to try.
import { largest, sum } from '../../base/numbers.ts';
import { formatDuration } from '../../base/units.ts';
import { capitalised } from '../../base/words.ts';
import { unrecordedCall } from '../../model/batch.ts';
import type { Merge } from '../../model/merge.ts';
import { describeSite } from '../../model/names.ts';
import { nameRanks } from '../../model/rank-list.ts';
import type { Summary } from '../../model/summary.ts';
import { lengthOver, sumOver, type WorkRow } from '../../model/work-table.ts';
import type { Found } from '../evidence.ts';
import { promise } from '../prices.ts';
import { causedBy, type ExplainedCulprit, type Timing } from '../timing.ts';
import { lackOfCores, ranksOf } from './unevenness.ts';

/** Empty if that call was not recorded. */
export async function placeOfMostWaiting({ results: { causes } }: Timing, merge: Merge): Promise<string> {
  const { name, site } = merge.placeOf(causes.byPlaceNs.indexOf(largest(causes.byPlaceNs)));
  if (name === unrecordedCall) return '';
  return site ? `${name} at ${describeSite(site, (await merge.locate([site])).get(site))}` : name;
}

/** `open` makes the first sentence from "rank 3 (node n1)". */
export function blame(
  culprit: ExplainedCulprit,
  timing: Timing,
  summary: Summary,
  open: (subject: string) => string,
): Found {
  const { rows, node, excessNs, costNs, savingNs, explanation } = culprit;
  const { clause, advice, evidence, functions, divides } = explanation;
  const ranks = ranksOf(rows);
  const named = new Set(ranks);
  const places = summary.ranks.filter(({ rank }) => named.has(rank));
  const first = places.find(({ rank }) => rank === rows[0].rank) as Summary['ranks'][number];
  const gpu = summary.nodes.find(({ host }) => host === first.host)?.agents.find(({ id }) => id === first.gpus[0]);
  const onGpu = first.gpus.length === 1 ? `, GPU ${gpu?.type_index ?? first.gpus[0]}` : '';
  const subject =
    node !== undefined
      ? `node ${first.host} (${nameRanks(ranks)})`
      : `${nameRanks(ranks)}${ranks.length === 1 ? ` (node ${first.host}${onGpu})` : ''}`;
  const isNode = node !== undefined && evidence.system === undefined;
  const action = isNode ? 'All its ranks are slow alike: check the node, or exclude it.' : advice;
  const saving = promise(divides ? 'Dividing it evenly' : 'Removing that', culprit, summary.job.wall_ns);
  const group = timing.groups.find((one) => one.rows.includes(rows[0]));
  const isOnHost = group && !evidence.system && !explanation.isBlocked && rows[0].kernelNs === null;
  const cores = isOnHost ? lackOfCores(group, culprit.cells, 2 * excessNs) : '';
  const isHidden = costNs !== null && costNs < culprit.leastCostNs;
  const { work } = timing.results;
  const fills = (row: WorkRow): boolean => sumOver(row.workNs, culprit.cells) >= 0.9 * lengthOver(work, culprit.cells);
  const hiding =
    isHidden && work.rows.some((row) => !named.has(row.rank) && fills(row))
      ? "the others' own work hides that"
      : 'the replay finds other waits behind it';
  const little = `Yet ${hiding}: without it the job would be only ${formatDuration(costNs ?? 0)} shorter.`;
  const remedy = isHidden ? little : divides ? `${action} ${saving}` : `${saving} ${action}`;
  return {
    ...{ ranks, cost_ns: costNs, saving_ns: savingNs },
    text: `${capitalised(open(subject))}. ${ranks.length === 1 ? 'It' : `Rank ${first.rank}`} ${clause}. ${cores}${remedy}`,
    ...(functions && { functions }),
    hosts: [...new Set(places.map(({ host }) => host))],
    ...(places[0].gpus.length > 0 && { gpus: places[0].gpus }),
    evidence: {
      scope: node === undefined ? 'rank' : 'node',
      excess_ns: Math.round(excessNs),
      caused_wait_ns: Math.round(causedBy(culprit, timing.results)),
      episodes: sum(ranks.map((rank) => timing.results.causes.episodes.count[rank])),
      ...evidence,
    },
  };
}
