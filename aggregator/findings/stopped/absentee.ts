// What is known of a rank that others wait for in vain.

import { formatDuration, formatPercent } from '../../base/units.ts';
import { agreeing, listed } from '../../base/words.ts';
import type { Merge } from '../../model/merge.ts';
import { largestFirst } from '../groups.ts';
import { hasDroppedOut } from './awaited.ts';
import { leastHangNs, type Position, settledNs } from './positions.ts';
import { recentOf } from './recent.ts';
import { timeThere } from './states.ts';
import { endingOf, type Wording } from './wording.ts';

const threadStates: Readonly<Record<string, string>> = {
  R: 'running',
  S: 'sleeping',
  D: 'in uninterruptible sleep (disk, file system or driver)',
  T: 'stopped',
  t: 'stopped by a debugger',
  Z: 'ended',
};
const mostThreadGroups = 3;

/** Goes on from `rank 3 never entered it, and`. The ranks are all in one state. */
export function absenteeState(group: Position[], wording: Wording): string {
  const [position] = group;
  const { life, call, lastCall, range, behindNs } = position;
  const time = formatDuration(timeThere(position));
  if (life === 'finished') {
    const after = lastCall ? ` after ${wording.place(lastCall)}` : '';
    return `${endingOf(position)} ${time} earlier${after}`;
  }
  if (life !== 'running' && behindNs >= leastHangNs - settledNs) {
    return `${endingOf(position)} ${formatDuration(behindNs)} earlier, ${wording.whereabouts(position)}`;
  }
  const isLive = life === 'running';
  if (call)
    return `${isLive ? agreeing(group, 'has', 'have') : 'had'} been ${wording.whereabouts(position)} for ${time}`;
  if (!lastCall) return `made no MPI or RCCL call in ${time}`;
  const inRange = range ? `, inside range "${range}"` : '';
  return `last left ${wording.place(lastCall)} ${time} ${isLive ? 'ago' : 'before the end'}${inRange}`;
}

/** A sentence on whether it computes or sleeps, or nothing if the trace does not say. */
export function absenteeActivity(merge: Merge, position: Position): string {
  const { process, life, rank } = position;
  if (life === 'finished' || hasDroppedOut(position)) return '';
  const threads = process.info.threads ?? [];
  const describe = ({ state, waiting_in }: (typeof threads)[number]): string =>
    (threadStates[state] ?? state) +
    (waiting_in ? ` in ${waiting_in.replace(/^__\w+?_sys_|^do_(sys_)?|\..*/g, '')}` : '');
  const main = threads.find(({ id }) => id === process.info.pid);
  const others = largestFirst(
    threads.filter((thread) => thread !== main),
    describe,
  ).map((group) => `${group.length} ${describe(group[0])}`);
  const share = recentOf(merge, process, position.heardNs).cpuShare;
  const is = life === 'running' ? 'is' : 'was';
  const facts = [
    ...(share === undefined ? [] : [`it ${is} using ${formatPercent(share)} of a core`]),
    ...(main ? [`its main thread ${is} ${describe(main)}`] : []),
  ];
  const more = others.length > 0 ? ` (other threads: ${listed(others, mostThreadGroups)})` : '';
  return facts.length === 0 ? '' : ` Rank ${rank} ${is} on ${process.info.host}, where ${listed(facts)}${more}.`;
}
