// A rank, several alike or a node works longer than its peers again and again, and the job waits for it.
import { sum } from '../../base/numbers.ts';
import { formatDuration, formatPercent } from '../../base/units.ts';
import { agreeing } from '../../base/words.ts';
import { knownUntilNs, spanOf } from '../../merge/plan.ts';
import type { Merge } from '../../model/merge.ts';
import { spanOver, sumOver } from '../../model/work-table.ts';
import type { Finder, Found } from '../evidence.ts';
import { unevenDevices } from '../gpus/devices.ts';
import { causedBy, type ExplainedCulprit, type Timing } from '../timing.ts';
import { slowerBy, whenIn, windowOf } from '../when.ts';
import { blame, placeOfMostWaiting } from '../work/blame.ts';
import { laterExcess } from '../work/past-detail.ts';

export const straggler: Finder = async ({ merge, timing }) => {
  if (!timing) return [];
  const { work } = timing.results;
  const slow = timing.culprits.flatMap(({ cells, isLocal }) => (isLocal ? cells : []));
  const found: Found[] = await unevenDevices(merge, timing, ['slow']);
  // A rank that is late because one of its GPUs is has been told of.
  const told = new Set(found.flatMap(({ ranks }) => ranks));
  const isTold = ({ rows, explanation }: ExplainedCulprit): boolean =>
    rows.every(({ rank }) => told.has(rank)) && /^(gpu|kernel)/.test(`${explanation.evidence.activity_kind}`);
  for (const culprit of timing.culprits.filter((one) => one.kind === 'straggler' && !isTold(one))) {
    const { cells, isLocal } = culprit;
    const harm =
      perTask(culprit) || (!isLocal && !work.isPart && (await waitingFor(culprit, timing, merge))) || moreWork(culprit);
    const slower = isLocal ? slowerBy(work, cells, slow) : 0;
    const pace = slower >= 0.02 ? `steps take ${formatPercent(slower)} longer: ` : '';
    const when = isLocal ? `${whenIn(work, cells)}, ${pace}` : '';
    const blamed = blame(culprit, timing, merge.summary, (subject) => `${when}${subject} ${harm}`);
    found.push({
      ...blamed,
      text: blamed.text + laterExcess(culprit, merge, timing),
      ...((isLocal || work.isPart) && { window: windowOf(spanOver(work, cells)) }),
    });
  }
  return found;
};

/** A node is one. */
const subjectsOf = ({ rows, node }: ExplainedCulprit): unknown[] => (node === undefined ? rows : [node]);

function perTask(culprit: ExplainedCulprit): string {
  if (!culprit.taskNs) return '';
  const [own, usual] = culprit.taskNs.map(formatDuration);
  return `${agreeing(subjectsOf(culprit), 'takes', 'take up to')} ${own} a task against the other workers' ${usual}`;
}

function moreWork(culprit: ExplainedCulprit): string {
  const [{ rows, cells, excessNs }, subjects] = [culprit, subjectsOf(culprit)];
  const ownNs = sumOver(rows[0].workNs, cells);
  const [works, peers] = [agreeing(subjects, 'works', 'work up to'), agreeing(subjects, 'its', 'their')];
  return `${works} ${formatDuration(ownNs)} against ${peers} peers' ${formatDuration(ownNs - excessNs)}`;
}

/** Empty where little waiting could be traced to it. */
async function waitingFor(culprit: ExplainedCulprit, timing: Timing, merge: Merge): Promise<string> {
  const { causes, plan, ranks } = timing.results;
  const causedNs = causedBy(culprit, timing.results);
  if (causedNs < culprit.excessNs / 4) return '';
  const others = ranks.length - culprit.rows.length;
  const each = `${formatDuration(causedNs / others)}${others > 1 ? ' each' : ''}`;
  const span = Number.isFinite(knownUntilNs(plan)) ? ` in ${spanOf(plan)}` : '';
  // A place with the most waiting of all is also where most waited for the rank that caused most of it.
  const place = await placeOfMostWaiting(timing, merge);
  const isKnown = causedNs > sum(causes.waitNs) / 2 && place !== '';
  const where = isKnown && !culprit.explanation.clause.includes(place) ? `, above all in ${place}` : '';
  return `made the others wait ${each}${span}${where}`;
}
