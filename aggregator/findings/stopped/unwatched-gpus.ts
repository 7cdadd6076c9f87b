// A hang that began between two windows of GPU tracing. No kernel shows then, only that the hosts wait for their GPUs.
import { Api } from '../../../tables/records.ts';
import { smallest } from '../../base/numbers.ts';
import { formatDuration } from '../../base/units.ts';
import { agreeing, capitalised } from '../../base/words.ts';
import type { Merge } from '../../model/merge.ts';
import { nameRanks } from '../../model/rank-list.ts';
import { endsBetweenGpuWindows } from '../../model/unseen.ts';
import type { Found } from '../evidence.ts';
import { largestFirst } from '../groups.ts';
import { type Blocked, leastHangNs, type Position, type Positions } from './positions.ts';
import { getsOn } from './progress.ts';
import { overdueFactor, type UsualNs } from './usual-times.ts';
import type { Wording } from './wording.ts';

/** Longer than for other hangs, since such a GPU may still be working through its queue. */
const leastWaitNs = 2 * leastHangNs;

export function hangOnUnwatchedGpus(merge: Merge, positions: Positions, wording: Wording, usualNs: UsualNs): Found[] {
  const all = [...positions.values()];
  const waits = (position: Position): position is Blocked =>
    position.call?.api === Api.hipRuntime && endsBetweenGpuWindows(position.process) && !!position.lastCall;
  const waiters = all.filter(waits);
  const isOverdue = ({ call }: Blocked): boolean => call.ageNs >= Math.max(leastWaitNs, overdueFactor * usualNs(call));
  if (waiters.length === 0 || !waiters.every(isOverdue)) return [];
  const fromNs = smallest(waiters.map(({ call }) => call.startNs));
  if (all.some((position) => !waits(position) && getsOn(merge, position, fromNs, usualNs))) return [];

  const [group] = largestFirst(waiters, ({ call }) => wording.call(call));
  const [{ call, heardNs, life }] = group;
  const ranks = group.map(({ rank }) => rank);
  const waitedNs = smallest(group.map(({ call }) => call.ageNs));
  const has = life === 'running' ? agreeing(ranks, 'has', 'have') : 'had';
  const text =
    `${capitalised(nameRanks(ranks))} ${has} waited ${formatDuration(waitedNs)} for ${agreeing(ranks, 'its GPU', 'their GPUs')} ` +
    `in ${wording.call(call)}, far longer than ever before. The GPU was not being traced when that began, so no kernel ` +
    'or rank is named. With --max-sdk-memory 0 it is traced throughout.';
  const evidence = { call: wording.call(call), waiting_ranks: waiters.length };
  return [
    { ranks: [], cost_ns: Math.round(waitedNs), text, window: { start_ns: call.startNs, end_ns: heardNs }, evidence },
  ];
}
