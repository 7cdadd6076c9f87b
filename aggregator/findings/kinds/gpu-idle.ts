// A GPU has nothing to run, though its rank waits for no other.
import { groupBy } from '../../base/lists.ts';
import { sum } from '../../base/numbers.ts';
import { formatDuration, formatPercent } from '../../base/units.ts';
import { warmCells } from '../../merge/stream-links.ts';
import type { IdlePiece } from '../../model/gpu-use.ts';
import type { Merge } from '../../model/merge.ts';
import { nameRanks } from '../../model/rank-list.ts';
import type { Change } from '../../model/scenario.ts';
import { judgedCells, stepsIn } from '../../model/work-table.ts';
import { gpuRanksOf } from '../../summarise/gpu-time.ts';
import { importing } from '../../summarise/named-stack.ts';
import type { Finder, Found } from '../evidence.ts';
import {
  commonIdle,
  faults,
  faultyNs,
  type IdleRank,
  leastIdleShare,
  shareTold,
  type Told,
} from '../gpus/common-idle.ts';
import { unevenDevices } from '../gpus/devices.ts';
import { hostDoing } from '../gpus/host-doing.ts';
import { idleWords } from '../gpus/idle-words.ts';
import { type Price, Prices, promise } from '../prices.ts';
import type { Timing } from '../timing.ts';

interface Suspect {
  reason: Told;
  members: IdleRank[];
  /** The one that the text describes. */
  typical: IdleRank;
}

/** Of the span, for one reason among several. */
const leastReasonShare = leastIdleShare / 2;
const leastCostNs = 2e6;
/** Without a replay, only so much of the idle time is taken to have delayed the job. */
const unpricedShare = 0.5;
/** Any short run on GPUs is largely start-up. So that is told if it is long, or if one line of the app's is most of the job. */
const longStartUp = { ns: 30e9, share: 0.2 };
const ownStartUp = { ns: 2e9, share: 0.5 };

export const gpuIdle: Finder = async ({ merge, timing }) => {
  const all = timing ? gpuRanksOf(timing.results) : [];
  if (!timing || all.length === 0) return [];
  const { work } = timing.results;
  const roles = commonIdle(timing, all);
  // Without steps, a few kernels in a long job say little about it.
  const leastNs = Math.max(leastCostNs, work.steps || work.isPart ? 0 : leastReasonShare * merge.summary.job.wall_ns);
  const isIdle = (one: IdleRank): boolean => faultyNs(one) >= Math.max(leastNs, leastIdleShare * one.spanNs);
  const inSteps = faults.flatMap((reason) =>
    suspectAmong(roles, reason, (one) => one.idleNs[reason] >= leastReasonShare * one.spanNs && isIdle(one)),
  );
  const found = await unevenDevices(merge, timing, ['idle', 'turns']);
  for (const [suspect, price] of await priced([...inSteps, ...(await slowStart(roles, merge, timing))], merge)) {
    found.push(await tell(suspect, price, all.length, merge, timing));
  }
  return found;
};

function typicalOf(all: IdleRank[], reason: Told): IdleRank {
  const ranks = all.some(({ trails }) => trails) ? all.filter(({ trails }) => trails) : all;
  return ranks.toSorted((a, b) => a.idleNs[reason] - b.idleNs[reason])[(ranks.length - 1) >> 1];
}

function suspectAmong(roles: IdleRank[][], reason: Told, isSuspect: (typical: IdleRank) => boolean): Suspect[] {
  const members = roles.filter((role) => isSuspect(typicalOf(role, reason))).flat();
  return members.length > 0 ? [{ reason, members, typical: typicalOf(members, reason) }] : [];
}

async function slowStart(roles: IdleRank[][], merge: Merge, { results }: Timing): Promise<Suspect[]> {
  const { ranks, job } = merge.summary;
  // A job that was cut short might have run for long.
  if (results.work.isPart || !ranks.every(({ complete }) => complete)) return [];
  const [long, own] = [longStartUp, ownStartUp].map(({ ns, share }) =>
    suspectAmong(roles, 'startUp', ({ idleNs }) => idleNs.startUp >= Math.max(ns, share * job.wall_ns)),
  );
  if (long.length > 0 || !own[0]?.typical.main.info.sampling) return long;
  const { frame, callee } = await hostDoing(merge, results, own[0].typical, 'startUp');
  return frame?.line && callee?.id !== importing.id ? own : [];
}

function remedyOf({ reason, members, typical: { idleNs } }: Suspect): Change[] {
  const feed = (some: IdleRank[], piece: IdlePiece, share: number): Change => ({
    ...{ kind: 'feedGpus', ranks: some.map(({ main }) => main.rank) },
    ...{ reason: piece, share },
  });
  const byShare = groupBy(members, (one) => Math.round(100 * shareTold(one, reason)) / 100);
  const changes = Array.from(byShare, ([share, some]) => feed(some, reason, share));
  if (reason !== 'host' && reason !== 'launches') return changes;
  // A host that is too slow for its GPU is so too while that waits for another rank.
  return [...changes, feed(members, 'spinning', idleNs[reason] / (idleNs.host + idleNs.launches))];
}

/** Those that cost enough. */
async function priced(suspects: Suspect[], merge: Merge): Promise<[Suspect, Price][]> {
  if (suspects.length === 0) return [];
  const prices = new Prices();
  const costs = suspects.map((suspect) => prices.ask(remedyOf(suspect)));
  await prices.settle(merge);
  const shares = suspects.map(
    ({ typical, reason }, at) => (costs[at]() ?? unpricedShare * typical.idleNs[reason]) / typical.spanNs,
  );
  const areCostly = sum(shares.filter((_, at) => suspects[at].reason !== 'startUp')) >= leastIdleShare;
  return suspects.flatMap((suspect, at): [Suspect, Price][] => {
    const price = { costNs: costs[at](), savingNs: costs[at](), doubt: prices.doubt, isAfterOthers: false };
    return shares[at] >= leastReasonShare && (areCostly || suspect.reason === 'startUp') ? [[suspect, price]] : [];
  });
}

const during: Record<Told, string> = {
  startUp: '',
  host: '',
  synchronising: ', after synchronisations',
  launches: ', between small kernels',
  copies: ', during copies',
};

async function tell(
  suspect: Suspect,
  price: Price,
  gpuRanks: number,
  merge: Merge,
  { results }: Timing,
): Promise<Found> {
  const { reason, members, typical } = suspect;
  const [{ work }, jobNs] = [results, merge.summary.job.wall_ns];
  const cells = warmCells(work);
  const doing = await hostDoing(merge, results, typical, reason);
  const steps = reason === 'startUp' ? 0 : stepsIn(work, cells);
  const { why, action, advice, functions, evidence } = await idleWords(merge, reason, typical, doing, steps);
  const idle = members.filter(({ idleNs }) => typical.trails || idleNs[reason] >= typical.idleNs[reason] / 4);
  const ranks = idle.length < gpuRanks ? idle.map(({ main }) => main.rank).sort((a, b) => a - b) : [];
  const whose = ranks.length > 0 ? ` of ${nameRanks(ranks)}` : '';
  const subject = idle.length === 1 && typical.devices.length === 1 ? `GPU${whose} is` : `GPUs${whose} are`;
  const idleNs = Math.round(shareTold(typical, reason) * typical.use.idle[reason].ns);
  const time = work.steps
    ? `the steps' time${cells.from > judgedCells(work).from ? ' past warm-up' : ''}`
    : `the time${work.isPart ? '' : ' from the first kernel on'}`;
  const length =
    reason === 'startUp'
      ? `${formatDuration(idleNs)} of start-up, ${formatPercent(idleNs / jobNs)} of the job`
      : `${formatPercent(idleNs / typical.spanNs)} of ${time}`;
  const trailing = typical.trails
    ? ` That is on rank ${typical.main.rank}, which the others wait for, though their hosts are as slow.`
    : '';
  return {
    ...{ ranks, cost_ns: price.costNs, saving_ns: price.savingNs },
    text: `The ${subject} idle for ${length}${during[reason]}.${trailing} ${why} ${promise(action, price, jobNs)} ${advice}`,
    ...(functions && { functions }),
    evidence: {
      reason: reason === 'startUp' ? 'start_up' : reason,
      idle_ns: idleNs,
      rank: typical.main.rank,
      ...evidence,
    },
  };
}
