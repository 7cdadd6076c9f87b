// Work that is divided unevenly, with no rank to blame.
import { largest, median, sum } from '../../base/numbers.ts';
import { formatDuration } from '../../base/units.ts';
import { agreeing, capitalised } from '../../base/words.ts';
import { formatRankList, nameRanks } from '../../model/rank-list.ts';
import type { Finding } from '../../model/summary.ts';
import { type Cells, judgedCells, spanOver, sumOver, type WorkRow } from '../../model/work-table.ts';
import type { Evidence, Finder, Found } from '../evidence.ts';
import { againstPeers, past } from '../explain/explain.ts';
import { isOfIdleGpus } from '../gpus/uneven-hosts.ts';
import { promise } from '../prices.ts';
import { drewLongTask, explainsLostTime, type Timing } from '../timing.ts';
import { phaseOf, windowOf } from '../when.ts';
import { unevenPastDetail } from '../work/past-detail.ts';
import type { PeerGroup } from '../work/peer-groups.ts';
import { workInTurns } from '../work/turns.ts';
import {
  isNoise,
  isWithinSteps,
  lackOfCores,
  leadingUnevenness,
  meanWorkOf,
  ranksOf,
  type Unevenness,
} from '../work/unevenness.ts';

interface Told extends Partial<Pick<Found, 'ranks' | 'functions' | 'evidence' | 'window'>> {
  what: string;
  advice: string;
}

type Of<Cause> = Extract<Unevenness, { cause: Cause }>;
type Roles = Pick<Of<'role'>, 'heavy' | 'light'>;

export const imbalance: Finder = async (evidence, earlier) => {
  const found = [...(await inDetail(evidence, earlier)), ...longTasks(evidence), ...unevenPastDetail(evidence)];
  return found.length > 0 || earlier.some(explainsLostTime) ? found : workInTurns(evidence);
};

async function inDetail({ merge: { summary }, timing }: Evidence, earlier: readonly Finding[]): Promise<Found[]> {
  const found = timing && leadingUnevenness(timing.unevenness);
  if (!timing || !found || isNoise(found)) return [];
  if (isOfIdleGpus(earlier, timing.results.work, found.costNs ?? found.roughNs)) return [];
  const {
    what,
    advice,
    ranks = [],
    functions,
    evidence,
    window,
  } = await tell(found, timing, judgedCells(timing.results.work));
  return [
    {
      ...{ ranks, cost_ns: found.costNs, saving_ns: found.savingNs },
      text: `${capitalised(what)}. ${advice} ${promise(found.cause === 'delay' ? 'Removing that' : 'Even work', found, summary.job.wall_ns)}`,
      ...(functions && { functions }),
      ...(window && { window }),
      evidence: { uneven: found.cause, ...evidence },
    },
  ];
}

function longTasks({ merge: { summary }, timing }: Evidence): Found[] {
  if (!timing) return [];
  return timing.culprits.filter(drewLongTask).map((drawn) => {
    const [{ rank }, usualNs] = [drawn.rows[0], drawn.taskNs?.[1] ?? 0];
    const waitNs = timing.results.causes.episodes.longestNs[rank];
    const text =
      `The tasks are uneven, and no rank is slow: the others wait ${formatDuration(waitNs)} for one that rank ${rank} drew, where the ` +
      `mean task takes ${formatDuration(usualNs)}. Deal long tasks first, or split them. ${promise('Even work', drawn, summary.job.wall_ns)}`;
    const evidence = { uneven: 'tasks', busiest_rank: rank };
    return { ranks: [], cost_ns: drawn.costNs, saving_ns: drawn.savingNs, text, evidence };
  });
}

function tell(found: Timing['unevenness'][number], timing: Timing, cells: Cells): Told | Promise<Told> {
  if (found.cause === 'idle') return tellIdle(found, timing, cells);
  if (found.cause === 'delay') return tellDelay(found, timing, cells);
  if (found.cause === 'role') return tellRole(found, cells);
  if (found.cause === 'ranks') return tellRanks(found, timing, cells);
  return isWithinSteps(found) ? tellPhases(found, cells) : tellSteps(found, timing, cells);
}

function tellPhases({ group, waitNs }: Of<'steps'>, cells: Cells): Told {
  const [waited, worked] = [waitNs, meanWorkOf(group.rows, cells)].map(formatDuration);
  return {
    what: `the work is even over a whole step, but not within it, and no rank is slow: the median rank waits ${waited} for the others, and the mean work is ${worked}`,
    advice: 'Balance each part of the step on its own; the call sites with the most waiting end those parts.',
    evidence: { uneven: 'phases' },
  };
}

async function tellIdle({ idle, busy }: Of<'idle'>, { explainer }: Timing, cells: Cells): Promise<Told> {
  const [ownNs, othersNs] = [idle, busy].map((rows) => meanWorkOf(rows, cells));
  const [own, others] = [ownNs, othersNs].map(formatDuration);
  const lacking = `${nameRanks(ranksOf(idle))} ${agreeing(idle, 'has', 'have')} next to no work: ${own}, against`;
  const told = {
    advice: 'Divide the problem so that every rank gets a part, or run on fewer ranks.',
    evidence: { idle_ranks: formatRankList(ranksOf(idle)) },
  };
  if (busy.length > 1) return { ...told, what: `${lacking} a mean of ${others} on the others` };
  const { clause, functions } = await explainer.explain([busy[0], cells], [[idle[0], cells]], othersNs - ownNs, {
    ...againstPeers,
    than: `rank ${idle[0].rank}`,
  });
  return {
    ...told,
    what: `${lacking} ${others} on rank ${busy[0].rank}, which ${clause}`,
    ranks: ranksOf(busy),
    functions,
  };
}

const nameOf = ({ role }: PeerGroup): string => `role "${role.name}" (${nameRanks(role.ranks)})`;
const isStage = ({ role }: PeerGroup): boolean => role.isStage;

function heavier({ heavy, light }: Roles, cells: Cells): string {
  const [most, least] = [heavy, light].map(({ rows }) => formatDuration(meanWorkOf(rows, cells)));
  return `${nameOf(heavy)} has more work: ${most} a rank, against ${least} in ${nameOf(light)}`;
}

const moveWork = ({ heavy }: Roles): string =>
  isStage(heavy)
    ? 'move layers or other work from that stage to the others'
    : 'give that role more of the ranks, or move work from it';

function tellRole(found: Of<'role'>, cells: Cells): Told {
  const { name, ranks } = found.heavy.role;
  return { what: heavier(found, cells), advice: `${capitalised(moveWork(found))}.`, ranks, evidence: { role: name } };
}

async function tellDelay(
  { group, cells, roughNs }: Of<'delay'>,
  { explainer, results }: Timing,
  steps: Cells,
): Promise<Told> {
  const [row] = group.rows;
  const from = cells.from > steps.from ? cells.from - 1 : cells.to;
  const { clause, functions } = await explainer.explain([row, cells], [[row, { from, to: from + 1 }]], roughNs, past);
  return {
    what: `${nameOf(group)} held the others up for ${formatDuration(roughNs)} ${phaseOf(results.work, cells)}. It ${clause}`,
    advice: 'Share that work out, or overlap it with the steps.',
    ...{ ranks: group.role.ranks, functions, window: windowOf(spanOver(row, cells)) },
  };
}

async function tellRanks(
  { group, roughNs, cells: part }: Of<'ranks'>,
  { explainer, results: { work } }: Timing,
  steps: Cells,
): Promise<Told> {
  const cells = part ?? steps;
  const { rows } = group;
  const workOf = ({ workNs }: WorkRow): number => sumOver(workNs, cells);
  const [most, ...others] = rows.toSorted((a, b) => workOf(b) - workOf(a));
  const lighter = others.slice(others.length >> 1);
  const { clause, functions, evidence } = await explainer.explain(
    [most, cells],
    lighter.map((row) => [row, cells]),
    workOf(most) - median(lighter.map(workOf)),
    { than: 'the lighter half', times: 'as long as the lighter half' },
  );
  const [least, mean] = [workOf(others[others.length - 1]), meanWorkOf(rows, cells)].map(formatDuration);
  const where =
    evidence.system || (evidence.activity_kind && evidence.activity_kind !== 'gpu')
      ? `. Rank ${most.rank} ${clause}`
      : '';
  return {
    what: `the work is uneven${part ? ` ${phaseOf(work, part)}` : ''}, though no few ranks stand out: from ${least} to ${formatDuration(workOf(most))} a rank, with a mean of ${mean}${where}`,
    advice: `${lackOfCores(group, cells, roughNs)}Check how the problem is divided among the ranks.`,
    functions,
    ...(part && { window: windowOf(spanOver(work, part)) }),
  };
}

function tellSteps({ group, roles: role, roughNs }: Of<'steps'>, { results }: Timing, cells: Cells): Told {
  let mostNs = 0;
  for (let cell = cells.from; cell < cells.to; cell++) mostNs += largest(group.rows.map(({ workNs }) => workNs[cell]));
  const among = results.roles.length > 1 ? ` in ${nameOf(group)}` : '';
  const [most, mean] = [mostNs, meanWorkOf(group.rows, cells)].map(formatDuration);
  const waitNs = sum(group.rows.map(({ rank }) => results.causes.judgedWaitNs[rank])) / group.rows.length;
  // Where a cell is many steps, the busiest of a cell says little.
  const shown =
    results.work.stepsBefore[cells.from + 1] - results.work.stepsBefore[cells.from] === 1
      ? `the busiest ranks of each step${among} work ${most} in all, against a mean of ${mean}`
      : `ranks${among} wait ${formatDuration(waitNs)} each for one another, and work ${mean}`;
  const cores = lackOfCores(group, cells, roughNs);
  const how = group.rows[0].kernelNs ? 'sorting or packing their inputs by size' : 'balancing the load more often';
  return {
    what: `the work varies from step to step, and no rank is slow: ${shown}${role ? `. Also, ${heavier(role, cells)}` : ''}`,
    advice: `${cores}Give the ranks equal work in each step, as by ${how}${role ? `, and ${moveWork(role)}` : ''}.`,
  };
}
