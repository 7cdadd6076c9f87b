// The steps became slower, and no rank is behind it.
import { median } from '../../base/numbers.ts';
import { formatCount, formatDuration, formatPercent } from '../../base/units.ts';
import { lengthOver, overlapOf, spanOver, stepsIn, sumOver, type WorkRow } from '../../model/work-table.ts';
import { stepTimesIn } from '../../steps/pace.ts';
import type { Finder, Found } from '../evidence.ts';
import { type Explanation, isSlightQueueing, past, queuedIn } from '../explain/explain.ts';
import { promise } from '../prices.ts';
import type { Timing } from '../timing.ts';
import { whenIn, windowOf } from '../when.ts';
import { isUnblamed, type Spell } from '../work/spells.ts';

const mostSpells = 2;
const mostUnpriced = 10;
/** Whose traces are read again. */
const mostSteps = 100_000;

const remedies = {
  work: 'Look at what changed in the problem or on the nodes at that time.',
  gpu: "Check the GPUs' clocks for heat or a power cap, and whether the data makes the kernels do more.",
  oneNode: 'Look at the size of the messages, and at what else ran on the node at that time.',
  communication: 'Look at the size of the messages, and at other traffic on the network at that time.',
};

export const slowdown: Finder = async ({ merge: { summary }, timing, network }) => {
  if (!timing) return [];
  const { work } = timing.results;
  const spells = timing.spells.filter(
    (spell) => isUnblamed(spell, timing.culprits) && !network?.spells.includes(spell),
  );
  const found: Found[] = [];
  for (const spell of spells.slice(0, mostSpells)) {
    const [costNs, usualNs, beforeNs] = [
      spell.costNs(),
      median(stepTimesIn(work, spell)),
      median(stepTimesIn(work, spell.before)),
    ];
    // Where some long steps hold most of the loss, the usual step would not add up to the price.
    const meanNs = beforeNs + spell.lostNs / stepsIn(work, spell);
    const [afterNs, how] = usualNs < (beforeNs + meanNs) / 2 ? [meanNs, ' on average'] : [usualNs, ''];
    // With no replay to vouch for them, steps of so unlike lengths may be two parts of the program.
    if (costNs === null && usualNs > mostUnpriced * beforeNs) continue;
    const { said, ...more } = await whatGrew(spell, timing, summary.nodes.length);
    if (queuedIn(more) > 0 && isSlightQueueing(costNs ?? spell.lostNs, timing.workNs)) continue;
    const isShared = timing.culprits.some(({ cells }) => overlapOf(cells, spell) > 0);
    const nobody =
      work.rows.length < 2
        ? ''
        : isShared
          ? ', mostly with no rank behind it'
          : ', and no rank stands out from its peers';
    const price = { costNs, savingNs: costNs, doubt: timing.doubt, isAfterOthers: false };
    const text =
      `${whenIn(work, spell)}, steps take ${formatPercent(afterNs / beforeNs - 1)} longer${how}, ${formatDuration(afterNs)} against ` +
      `${formatDuration(beforeNs)}${nobody}. ${said} ${promise('The earlier pace', price, summary.job.wall_ns)}`;
    found.push({
      ranks: [],
      cost_ns: costNs,
      saving_ns: costNs,
      text,
      window: windowOf(spanOver(work, spell)),
      ...more,
    });
  }
  return found;
};

/** By the middle rank of the role whose work grew most, over equally many steps of each pace. */
async function whatGrew(
  spell: Spell,
  { results: { work, roles }, groups, explainer }: Timing,
  nodes: number,
): Promise<{ said: string } & Pick<Explanation, 'functions' | 'evidence'>> {
  const most = Math.ceil((mostSteps * (spell.to - spell.from)) / stepsIn(work, spell));
  const length = Math.min(spell.to - spell.from, spell.before.to - spell.before.from, most);
  const middle = spell.from + ((spell.to - spell.from - length) >> 1);
  const [earlier, later] = [spell.before.to - length, middle].map((from) => ({ from, to: from + length }));
  const growthOf = ({ workNs }: WorkRow): number => sumOver(workNs, later) - sumOver(workNs, earlier);
  const typical = groups
    .map(({ role, rows }) => ({ role, row: rows.toSorted((a, b) => growthOf(a) - growthOf(b))[rows.length >> 1] }))
    .reduce((a, b) => (growthOf(b.row) > growthOf(a.row) ? b : a));
  const { row, role } = typical;
  const grownNs = lengthOver(row, later) - lengthOver(row, earlier);
  const isWork = growthOf(row) >= grownNs / 2;
  const against = { ...past, inCalls: !isWork };
  const { clause, advice, functions, evidence } = await explainer.explain(
    [row, later],
    [[row, earlier]],
    isWork ? growthOf(row) : grownNs,
    against,
  );
  const grows = evidence.system ? 'takes longer' : 'grew';
  const grew = isWork
    ? `The work${roles.length > 1 ? ` of role "${role.name}"` : ''} ${grows}`
    : `Communication ${grows}`;
  const isGpu = evidence.activity_kind === 'gpu';
  const remedy = remedies[!isWork ? (nodes > 1 ? 'communication' : 'oneNode') : isGpu ? 'gpu' : 'work'];
  const how = isGpu
    ? `runs the same kernels on the same sizes ${Number(evidence.kernel_time_ratio).toFixed(2)} times as long`
    : clause;
  return {
    said: `${grew}: over ${formatCount(stepsIn(work, later))} of those steps, a typical rank (${row.rank}) ${how}. ${evidence.system ? advice : remedy}`,
    ...(functions && { functions }),
    evidence: { grew: isWork ? 'work' : 'communication', ...evidence },
  };
}
