// What the job's times say, for the findings about lost time: suspects from own work, priced by one replay.
import { findingTable } from '../../tables/findings.ts';
import { largest, median, sum } from '../base/numbers.ts';
import type { Merge } from '../model/merge.ts';
import type { Change } from '../model/scenario.ts';
import type { Finding } from '../model/summary.ts';
import { ranksMissingCalls } from '../model/unseen.ts';
import {
  allCells,
  judgedCells,
  lengthOver,
  overlapOf,
  type Role,
  recordedOver,
  sumOver,
  type WorkTable,
} from '../model/work-table.ts';
import type { Results } from '../summarise/job-samples.ts';
import { divide, type Explanation, isSlightQueueing, lookThere, queuedIn } from './explain/explain.ts';
import { Explainer, type Part } from './explain/explainer.ts';
import { findIo, type IoSuspect } from './host/io-suspect.ts';
import { findPauses, type PauseSuspect } from './host/pause-suspect.ts';
import { askPrice, holdsSpell, leftAfter } from './host/reliefs.ts';
import { askStarvedPrice, findStarvation, type StarvedSuspect } from './host/starved-suspect.ts';
import { findSlowLinks, type SlowLink } from './network/slow-links.ts';
import { type Price, Prices } from './prices.ts';
import { aroundSteps, type Culprit, findCulprits } from './work/culprits.ts';
import { type PeerGroup, peerGroupsOf } from './work/peer-groups.ts';
import { findSpells, type Spell } from './work/spells.ts';
import { findUnevenness, meanWorkOf, ranksOf, type Unevenness } from './work/unevenness.ts';

export interface Timing {
  results: Results;
  /** The time in which waiting could be seen. */
  workNs: number;
  groups: PeerGroup[];
  culprits: ExplainedCulprit[];
  /** The traces can tell how the work is divided. */
  judgesDivision: boolean;
  /** Those that cost enough. */
  unevenness: (Unevenness & Price)[];
  spells: Spell[];
  links: SlowLink[];
  io: (IoSuspect & Price) | undefined;
  pauses: (PauseSuspect & Price) | undefined;
  starved: (StarvedSuspect & Price) | undefined;
  /** Why the replay gives no prices, or null. */
  doubt: string | null;
  explainer: Explainer;
}

type Suspect = Culprit & { explanation: Explanation };

export type ExplainedCulprit = Suspect & Price;

type Mend = Required<Extract<Change, { kind: 'likePeers' | 'redeal' | 'scale' }>>;

/** Among more, dividing a culprit's excess saves as good as all of it. */
const mostSharing = 128;
/** By a greater factor, the peers' noise would grow with their work. */
const mostHandedOut = 1.25;
/** Without a replay, only so much of a rank's excess is taken to have delayed the job. */
const unpricedShare = 0.25;
/** No way of dividing work does better. */
const evenEnough = 0.02;
const muchWaiting = 0.1;

export const explainsLostTime = ({ kind }: Finding): boolean => findingTable[kind].about === 'time';

/** A worker's one delay, in code that all of them run, is the task's and not the worker's. */
export const drewLongTask = ({ kind, taskNs, explanation: { evidence } }: Suspect): boolean =>
  kind === 'stall' && taskNs !== undefined && !evidence.system && evidence.function_median_ns !== 0;

export async function timingOf(merge: Merge, results: Results): Promise<Timing | undefined> {
  const { job, summary } = merge;
  if (!results.matchedAll || job.processes.some(({ info }) => info.serialised || !info.recordsDurations))
    return undefined;
  const { work } = results;
  const recordedNs = (cells = allCells(work)): number =>
    Math.max(1, largest(work.rows.map((row) => recordedOver(row, cells))));
  const workNs = recordedNs();
  const endsWhole = summary.ranks.every(({ complete }) => complete);
  const explainer = new Explainer(results, merge);
  const groups = await groupsOf(results, explainer);
  const standingOut: Suspect[] = [];
  for (const culprit of findCulprits(results, groups, workNs, endsWhole)) {
    const { rows, peers, cells, excessNs } = culprit;
    const others = peers.map((peer): Part => [peer, cells]);
    const explanation = await explainer.explain([rows[0], cells], others, excessNs);
    const queuedNs = queuedIn(explanation);
    const { queuedShare } = groups.find((group) => group.rows.includes(rows[0])) as PeerGroup;
    const mayQueue =
      !explanation.isBlocked && !rows[0].kernelNs && queuedShare * sumOver(rows[0].workNs, cells) > excessNs;
    const isQueueing = mayQueue || (queuedNs > 0 && excessNs - queuedNs < Math.max(queuedNs, culprit.leastCostNs));
    if (!isQueueing || !isSlightQueueing(excessNs, workNs)) standingOut.push({ ...culprit, explanation });
  }
  // A rank that hangs, or whose calls were lost, only seems to be working.
  const meets = results.ranks.some(({ split }) => split.exposedNs > 0);
  const isEven = ranksMissingCalls(job).length > 0 || !(endsWhole || work.steps) || !summary.efficiency || !meets;
  // How work is divided cannot be told from a few of the ranks.
  const judgesDivision = !isEven && 2 * work.rows.length > job.size;
  const uneven = judgesDivision
    ? findUnevenness(results, groups, standingOut, recordedNs(judgedCells(work)), aroundSteps(work, endsWhole))
    : [];
  const [onFiles, pausing] = [
    findIo(results, standingOut, workNs),
    await findPauses(merge, results, standingOut, uneven),
  ];
  const starving = findStarvation(results, standingOut, workNs);
  const suspects = standingOut.filter(
    (one) => ![onFiles, pausing, starving].some((relief) => relief?.explains.includes(one)),
  );

  const prices = new Prices();
  const mends = suspects.map((culprit) => mendOf(culprit, work));
  const asked = suspects.map((culprit, at) => {
    const { rows, peers, cells, kind, node, explanation: told } = culprit;
    const divides = told.divides === true && node === undefined && kind === 'straggler' && !culprit.taskNs;
    // A lesser culprit hides behind a greater one, and two that are equal behind each other.
    const quotes = [suspects.slice(0, at), suspects.toSpliced(at, 1)].map((others) => {
      const given = others
        .filter((other) => overlapOf(other.cells, cells) > 0)
        .map((one) => mends[suspects.indexOf(one)]);
      const cost = prices.ask([mends[at]], given);
      if (!divides) return { cost, saving: cost, given };
      const sharing = rows.length + peers.length;
      const saving =
        sharing <= mostSharing
          ? prices.ask(handOut(culprit, mends[at]), given)
          : () => scaled(cost(), peers.length / sharing);
      return { cost, saving, given };
    });
    return { culprit, told, divides, quotes };
  });
  const inSteps = (changes: Change[]): Change[] => changes.map((change) => ({ cells: judgedCells(work), ...change }));
  const [slowSpells, links] = [
    findSpells(work, groups, standingOut, workNs, prices),
    findSlowLinks(results, workNs, prices),
  ];
  const ioPrice = askPrice(onFiles, prices, mends);
  const pausePrice = askPrice(pausing, prices, onFiles ? [...mends, onFiles.mend] : mends);
  const starvedPrice = askStarvedPrice(starving, prices, [
    ...mends,
    ...[onFiles, pausing].flatMap((one) => one?.mend ?? []),
  ]);
  const evenOut = (given: Change[]) =>
    uneven.map(({ remedies }) => {
      const gains = remedies.map((changes) => prices.ask(inSteps(changes), given));
      return () => gains.map((gain) => gain()).reduce((a, b) => (a === null || b === null ? null : Math.max(a, b)));
    });
  const [evened, evenedAfter] = [
    evenOut(mends),
    evenOut([...mends, ...[onFiles, pausing, starving].flatMap((one) => one?.mend ?? [])]),
  ];
  await prices.settle(merge);

  const { doubt } = prices;
  const [io, pauses, starved] = [ioPrice(), pausePrice(), starvedPrice()];
  const reliefs = [io, pauses, starved].filter((one) => one !== undefined);
  const priced = asked.map(({ culprit, told, divides, quotes }): ExplainedCulprit => {
    const { cost, saving, given } = quotes.find(({ cost }) => (cost() ?? 0) >= culprit.leastCostNs) ?? quotes[0];
    const [costNs, savingNs] = [cost(), saving()];
    const isWorthDividing = divides && (costNs === null || savingNs === null || savingNs >= costNs / 5);
    const advice = told.advice === divide && !isWorthDividing ? lookThere : told.advice;
    return {
      ...{ ...culprit, costNs, savingNs: isWorthDividing ? savingNs : costNs, isAfterOthers: given.length > 0 },
      doubt,
      explanation: { ...told, advice, divides: isWorthDividing },
    };
  });
  const costly = priced.filter(
    ({ costNs, excessNs, leastCostNs }) => (costNs ?? unpricedShare * excessNs) >= leastCostNs,
  );
  const unevenness = uneven
    .map((one, at) => {
      const costNs =
        reliefs.length > 0 ? leftAfter(reliefs, one.roughNs, evened[at](), evenedAfter[at]()) : evened[at]();
      return { ...one, costNs, savingNs: costNs, doubt, isAfterOthers: costly.length > 0 };
    })
    .filter(({ costNs, roughNs, leastCostNs }) => (costNs ?? roughNs / 2) >= leastCostNs);
  const culprits =
    costly.length + unevenness.length + reliefs.length > 0
      ? costly
      : priced.filter((one) => isAwaited(one, results, workNs));
  const spells = slowSpells.filter((spell) => !reliefs.some((relief) => holdsSpell(relief, spell, work)));
  return {
    results,
    workNs,
    groups,
    culprits,
    judgesDivision,
    unevenness,
    spells,
    links,
    io,
    pauses,
    starved,
    doubt,
    explainer,
  };
}

/** Of two ranks, one is idle only if the other computes what both could. If that one sleeps or holds its GPU up, it is slow. */
async function groupsOf(results: Results, explainer: Explainer): Promise<PeerGroup[]> {
  const [groups, cells] = [peerGroupsOf(results), judgedCells(results.work)];
  const working: Role[] = [];
  for (const { role, rows, idle } of groups.filter(({ rows, idle }) => rows.length === 1 && idle.length === 1)) {
    const excessNs = sumOver(rows[0].workNs, cells) - sumOver(idle[0].workNs, cells);
    const { evidence, functions, sleeps } = await explainer.explain([rows[0], cells], [[idle[0], cells]], excessNs);
    const sharesKernels = evidence.kernel_time_ratio !== undefined || evidence.work_ratio !== undefined;
    // A third role shows how much work is usual.
    const isUsual = groups.some((other) => other.role !== role && meanWorkOf(other.rows, cells) >= excessNs / 2);
    if (!isUsual && !(rows[0].kernelNs ? sharesKernels : functions && !sleeps)) working.push(role);
  }
  return working.length > 0 ? peerGroupsOf(results, working) : groups;
}

/** A first or last step may count as start-up or end, so those are mended too, unless they hold more than a step's excess. */
function mendOf(suspect: Suspect, work: WorkTable): Mend {
  const { rows, peers, cells, isLocal, excessNs, taskNs } = suspect;
  const all = allCells(work);
  if (taskNs && !drewLongTask(suspect)) return { kind: 'redeal', ranks: ranksOf(rows), peers: ranksOf(peers), cells };
  if (taskNs) {
    // With the long task divided, all would do an equal part and end together. The others' steps end before it does.
    const dealt = { ...cells, to: all.to };
    const ranks = ranksOf([...rows, ...peers]);
    const eachNs = sum([...rows, ...peers].map(({ workNs }) => sumOver(workNs, dealt))) / ranks.length;
    const gainNs = Math.min(excessNs, lengthOver(work, dealt) - eachNs);
    return { kind: 'scale', ranks, factor: 1 - gainNs / lengthOver(work, all), cells: all };
  }
  const outsideNs = sumOver(rows[0].workNs, all) - median(peers.map(({ workNs }) => sumOver(workNs, all))) - excessNs;
  const isAll = !isLocal && Math.abs(outsideNs) <= largest(rows[0].workNs.subarray(cells.from, cells.to));
  return { kind: 'likePeers', ranks: ranksOf(rows), peers: ranksOf(peers), cells: isAll ? all : cells };
}

/** Once the culprit works as its peers do, gives all of them a part of what it had more. */
function handOut({ rows, peers, cells, isFitful }: Culprit, mend: Mend): Change[] {
  const ranks = ranksOf([...rows, ...peers]);
  const peersNs = peers.map(({ workNs }) => sumOver(workNs, cells));
  const [ownNs, othersNs] = [rows, peers].map((some) => some.map(({ workNs }) => sumOver(workNs, mend.cells)));
  const factor = (sum(ownNs) + sum(othersNs)) / (rows.length * median(othersNs) + sum(othersNs));
  const even: Change = { kind: 'balance', ranks, between: 'ranks', cells };
  if (factor > mostHandedOut) return [isFitful ? { ...even, between: 'steps' } : even];
  const more: Change = { kind: 'scale', ranks, factor, cells: mend.cells };
  const areEven = largest(peersNs) * peers.length <= (1 + evenEnough) * sum(peersNs);
  return areEven ? [mend, more] : [mend, even, more];
}

const scaled = (ns: number | null, factor: number): number | null => (ns === null ? null : Math.round(ns * factor));

export const causedBy = ({ rows }: Culprit, { causes }: Results): number =>
  sum(rows.map(({ rank }) => causes.causedNs[rank]));

/** Where nothing else is found, a rank behind most of much waiting is told of, though mending it gains little. */
function isAwaited(culprit: Culprit, results: Results, jobNs: number): boolean {
  const allNs = (results.ranks.length - culprit.rows.length) * jobNs;
  return causedBy(culprit, results) >= Math.max(sum(results.causes.waitNs) / 2, muchWaiting * allNs);
}
