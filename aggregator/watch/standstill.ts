// What the calls in progress alone say of a job that stands still. It blames nobody, since nothing has been matched.
import { groupBy } from '../base/lists.ts';
import { largest } from '../base/numbers.ts';
import { formatCount, formatDuration } from '../base/units.ts';
import { agreeing } from '../base/words.ts';
import { leastHangNs, settledNs } from '../findings/stopped/positions.ts';
import { overdueFactor } from '../findings/stopped/usual-times.ts';
import { nameRanks } from '../model/rank-list.ts';
import type { Rank } from './run.ts';

/** Undefined unless most ranks wait, and their commonest wait is overdue. */
export function describeStandstill(running: Rank[]): string | undefined {
  const waits = ({ trace }: Rank): boolean => (trace.waits.at(0)?.ageNs ?? 0) >= settledNs;
  const waiting = running.filter(waits);
  if (2 * waiting.length <= running.length) return undefined;
  const [[name, alike]] = [...groupBy(waiting, ({ trace }) => trace.waits[0].name)].sort(
    (a, b) => b[1].length - a[1].length,
  );
  const ageNs = largest(alike.map(({ trace }) => trace.waits[0].ageNs));
  const usualNs = largest(running.map(({ trace }) => trace.longestNs(name)));
  if (ageNs < Math.max(leastHangNs, overdueFactor * usualNs)) return undefined;
  const others = running.flatMap((rank) => (waits(rank) ? [] : rank.info.rank));
  const rest = others.length > 0 ? `; ${nameRanks(others)} ${agreeing(others, 'is', 'are')} not waiting` : '';
  const who = `${formatCount(alike.length)} of ${formatCount(running.length)} ranks`;
  return `${who} have waited up to ${formatDuration(ageNs)} in ${name}${rest}. The cause follows.`;
}
