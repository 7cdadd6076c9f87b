// The steps became slower, and no rank is behind it.
import { largest, median, sum } from '../../base/numbers.ts';
import { formatCount, formatDuration, formatPercent } from '../../base/units.ts';
import { type Cells, lengthOver, overlapOf, spanOver, stepsIn, sumOver, type WorkRow } from '../../model/work-table.ts';
import { leastChange, paceOf, type Stretch, stepTimesIn } from '../../steps/pace.ts';
import type { Finder, Found } from '../evidence.ts';
import { type Explanation, isSlightQueueing, past, queuedIn } from '../explain.ts';
import type { Timing } from '../timing.ts';
import { whenIn, windowOf } from '../when.ts';

/** Slow stretches in a row, and the pace that the job had kept before. */
interface Spell extends Cells {
  before: Stretch;
}

/** Of the job. Between the two, it must be more than single ranks lose now and then. */
const [leastShare, plainShare] = [0.01, 0.1];
const leastNs = 20e6;
const mostSpells = 2;

const remedies = {
  work: 'Look at what changed in the problem or on the nodes at that time.',
  gpu: "Check the GPUs' clocks for heat or a power cap, and whether the data makes the kernels do more.",
  communication: 'Look at the size of the messages, and at other traffic on the network at that time.',
};

export const slowdown: Finder = async ({ merge: { summary }, timing }) => {
  if (!timing) return [];
  const { work } = timing.results;
  const meanStepIn = (cells: Cells): number => {
    const times = stepTimesIn(work, cells).sort();
    // A long step or two among them are stalls.
    const mostNs = Math.max(3 * median(times), times.at(-3) ?? 0);
    return sum(times.map((ns) => Math.min(ns, mostNs))) / times.length;
  };
  const costOf = (spell: Spell): number => (meanStepIn(spell) - meanStepIn(spell.before)) * stepsIn(work, spell);
  const blamedIn = (spell: Spell): number =>
    timing.culprits.reduce((all, { cells, isLocal, costNs, excessNs }) => {
      const share = overlapOf(cells, spell) / (cells.to - cells.from);
      return all + (costNs ?? excessNs) * (isLocal ? Math.min(1, 2 * share) : share);
    }, 0);
  const noiseNs = largest(timing.groups.map(({ inSteps }) => inSteps?.wanderNs ?? 0));
  const spells = spellsOf(paceOf(work))
    .filter(
      (spell) =>
        costOf(spell) >= Math.max(leastNs, leastShare * timing.workNs, Math.min(noiseNs, plainShare * timing.workNs)) &&
        blamedIn(spell) < costOf(spell) / 2,
    )
    .sort((a, b) => costOf(b) - costOf(a));

  const found: Found[] = [];
  for (const spell of spells.slice(0, mostSpells)) {
    const [costNs, afterNs, beforeNs] = [
      Math.round(costOf(spell)),
      median(stepTimesIn(work, spell)),
      median(stepTimesIn(work, spell.before)),
    ];
    const { said, ...more } = await whatGrew(spell, timing);
    if (queuedIn(more) > 0 && isSlightQueueing(costNs, timing.workNs)) continue;
    const text =
      `${whenIn(work, spell)}, steps take ${formatPercent(afterNs / beforeNs - 1)} longer, ${formatDuration(afterNs)} against ` +
      `${formatDuration(beforeNs)}, and no rank stands out from its peers. ${said} The earlier pace would save ` +
      `${formatDuration(costNs)}, ${formatPercent(costNs / summary.job.wall_ns)} of the job.`;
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

function spellsOf(pace: Stretch[]): Spell[] {
  const spells: Spell[] = [];
  const length = ({ from, to }: Cells): number => to - from;
  const all = largest(pace.map(({ to }) => to)) - (pace[0]?.from ?? 0);
  let before: Stretch | undefined;
  for (const stretch of pace) {
    const last = spells.at(-1);
    if (!before || stretch.stepNs < (1 + leastChange) * before.stepNs) {
      // A few fast steps set no standard.
      if (length(stretch) >= all / 10 && (!before || length(stretch) > length(before) / 2)) before = stretch;
    } else if (last?.to === stretch.from) last.to = stretch.to;
    else spells.push({ from: stretch.from, to: stretch.to, before });
  }
  return spells;
}

/** By the middle rank of the role whose work grew most, over equally many steps of each pace. */
async function whatGrew(
  spell: Spell,
  { results: { work, roles }, groups, explainer }: Timing,
): Promise<{ said: string } & Pick<Explanation, 'functions' | 'evidence'>> {
  const length = Math.min(spell.to - spell.from, spell.before.to - spell.before.from);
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
  const remedy = remedies[!isWork ? 'communication' : isGpu ? 'gpu' : 'work'];
  const how = isGpu
    ? `runs the same kernels on the same sizes ${Number(evidence.kernel_time_ratio).toFixed(2)} times as long`
    : clause;
  return {
    said: `${grew}: over ${formatCount(stepsIn(work, later))} of those steps, a typical rank (${row.rank}) ${how}. ${evidence.system ? advice : remedy}`,
    ...(functions && { functions }),
    evidence: { grew: isWork ? 'work' : 'communication', ...evidence },
  };
}
