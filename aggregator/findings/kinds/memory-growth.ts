// A rank's memory keeps growing or nears its limit, or the lack of it has killed a rank.
import { largest, sum } from '../../base/numbers.ts';
import { formatBytes, formatDuration, formatPercent } from '../../base/units.ts';
import { agreeing, capitalised, counted } from '../../base/words.ts';
import { nameRanks } from '../../model/rank-list.ts';
import type { Growth } from '../../profile/memory-trend.ts';
import type { Evidence, Finder, Found } from '../evidence.ts';
import { distinctRanks } from '../groups.ts';
import { type Member, type Pool, poolsOf, rateOf } from '../host/memory.ts';
import { moment, windowOf } from '../when.ts';

type Limited = Pool & Required<Pick<Pool, 'limit'>>;

const nearlyFull = 0.9;
/** A killed rank's last reading is up to so old. */
const unseenNs = 2e9;

const findLeak =
  'Look for arrays, lists or caches that grow in each step, and for MPI requests, types or communicators that are never freed.';
const makeRoom = 'Ask for more memory (sbatch --mem), or put fewer ranks on a node.';

export const memoryGrowth: Finder = (evidence) => {
  const pools = evidence.timing ? poolsOf(evidence.timing.results) : [];
  const limited = pools.filter((pool): pool is Limited => pool.limit !== undefined);
  return [killed(limited, evidence) ?? growing(pools, evidence) ?? nearLimit(limited) ?? []].flat();
};

/** For a job that is running: memory that will be used up before then, or nearly is. */
export function runningOut(pools: Pool[], beforeNs: number): Found | undefined {
  const limited = pools.filter((pool): pool is Limited => pool.limit !== undefined);
  const filling = limited.filter(({ limit }) => limit.fullAtNs !== null && limit.fullAtNs < beforeNs);
  return growing(filling, { positions: new Map() }) ?? nearLimit(limited);
}

function killed(pools: Limited[], evidence: Evidence): Found | undefined {
  const struck = pools.filter((pool) => silentIn(pool, evidence).length > 0 && ranOut(pool));
  if (struck.length === 0) return undefined;
  const [pool] = struck;
  const [silent, [first]] = [silentIn(pool, evidence), takersOf(pool)];
  const kills = largest(pool.members.map(({ oomKills }) => oomKills));
  const text = [
    `The job most likely ran out of memory: ${nameRanks(ranksOf(silent))} fell silent ${moment(largest(silent.map(({ endNs }) => endNs)))} into it.`,
    `By then ${formatPercent(pool.limit.mostUsedBytes / pool.limit.bytes)} of ${nameLimit(pool)} was in use${kills > 0 ? `, and the kernel counted ${counted(kills, 'kill')} for lack of memory` : ''}.`,
    first.growth
      ? describeGrowth(first, first.growth)
      : `Rank ${first.rank} held the most there, ${formatBytes(first.peakBytes)}.`,
    struck.length > 1 && `${capitalised(counted(struck.length - 1, 'other limit'))} ran out too.`,
    first.growth ? findLeak : makeRoom,
  ];
  return finding(struck, struck.flatMap(takersOf), text, 'killed');
}

const silentIn = ({ members }: Pool, { positions }: Pick<Evidence, 'positions'>): Member[] =>
  members.filter(({ rank, info }) => info.recordsEnding && positions.get(rank)?.life === 'silent');

/** On a node that it shares, a kill may be another job's. */
function ranOut({ members, limit, bytesPerNs }: Limited): boolean {
  const latest = Math.max(bytesPerNs, sum(members.map(({ latestBytesPerNs }) => Math.max(0, latestBytesPerNs))));
  const sinceNs = largest(members.map(({ endNs }) => endNs)) - limit.used.atNs;
  const reachedBytes = limit.used.bytes + latest * unseenNs + bytesPerNs * Math.max(0, sinceNs);
  const wasCounted = members.some(({ oomKills }) => oomKills > 0);
  return wasCounted ? !limit.isNode || reachedBytes >= limit.bytes / 4 : reachedBytes >= 0.97 * limit.bytes;
}

function growing(pools: Pool[], evidence: Pick<Evidence, 'positions'>): Found | undefined {
  const fullAt = ({ limit }: Pool): number => limit?.fullAtNs ?? Number.MAX_VALUE;
  const some = pools.filter((pool) => pool.growing.length > 0);
  if (some.length === 0) return undefined;
  some.sort((a, b) => fullAt(a) - fullAt(b) || rateOf(b.growing[0]) - rateOf(a.growing[0]));
  const [pool] = some;
  const [all, [first], { limit }] = [some.flatMap((one) => one.growing), pool.growing, pool];
  const others = ranksOf(all.filter((member) => member !== first));
  const text = [
    describeGrowth(first, first.growth as Growth),
    others.length > 0 && `So does that of ${nameRanks(others)}.`,
    limit &&
      `At ${agreeing(pool.growing, 'that rate', 'their rates')}, ${nameLimit({ ...pool, limit })} would be used up ${formatDuration(fullAt(pool))} into the job.`,
    limit && silentIn(pool, evidence).length > 0 && 'So memory is not the likely cause of the kill.',
    findLeak,
  ];
  return { ...finding(some, all, text, 'growing'), window: windowOf(first.growth as Growth) };
}

/** What others hold of a node's memory is not this job's to mend. */
function nearLimit(pools: Limited[]): Found | undefined {
  const shareOf = ({ limit }: Limited): number => limit.mostUsedBytes / limit.bytes;
  const isOurs = ({ limit, members }: Limited): boolean =>
    sum(members.map(({ peakBytes }) => peakBytes)) >= limit.mostUsedBytes / 2;
  const full = pools
    .filter((pool) => shareOf(pool) >= nearlyFull && isOurs(pool))
    .sort((a, b) => shareOf(b) - shareOf(a));
  if (full.length === 0) return undefined;
  const [pool] = full;
  const [first] = takersOf(pool);
  const text = [
    `${capitalised(nameLimit(pool))} was ${formatPercent(shareOf(pool))} used, so a slightly larger run would be killed.`,
    `Rank ${first.rank} held the most there, ${formatBytes(first.peakBytes)}.`,
    full.length > 1 && `${capitalised(counted(full.length - 1, 'other limit'))} came as near.`,
    makeRoom,
  ];
  return finding(full, full.flatMap(takersOf), text, 'near limit');
}

/** Those that grow, or else that hold the most. */
function takersOf({ members, growing }: Pool): Member[] {
  const bySize = members.toSorted((a, b) => b.peakBytes - a.peakBytes);
  return growing.length > 0 ? growing : bySize.filter(({ peakBytes }) => peakBytes >= bySize[0].peakBytes / 2);
}

function describeGrowth({ rank, info }: Member, { bytesPerNs, bytes, startNs, endNs }: Growth): string {
  const [unitNs, unit] = endNs - startNs > 600e9 ? [60e9, 'minute'] : [1e9, 'second'];
  return `The memory of rank ${rank} (node ${info.host}) keeps growing, by ${formatBytes(bytesPerNs * unitNs)} a ${unit}, and has reached ${formatBytes(bytes)}.`;
}

const nameLimit = ({ host, limit }: Limited): string =>
  limit.isNode
    ? `the memory of ${host} (${formatBytes(limit.bytes)})`
    : `the limit of ${formatBytes(limit.bytes)} on ${host}`;

const ranksOf = (members: Member[]): number[] => distinctRanks(members.map(({ rank }) => rank));

/** The figures are those of the first pool and the first member. */
function finding(pools: Pool[], members: Member[], sentences: (string | false | undefined)[], memory: string): Found {
  const [{ limit }] = pools;
  return {
    ranks: ranksOf(members),
    cost_ns: null,
    text: sentences.filter(Boolean).join(' '),
    hosts: [...new Set(pools.map(({ host }) => host))],
    evidence: {
      memory,
      bytes_per_second: members[0].growth && Math.round(1e9 * rateOf(members[0])),
      limit_bytes: limit?.bytes ?? null,
      used_bytes: limit?.mostUsedBytes ?? null,
      full_at_ns: limit?.fullAtNs ? Math.round(limit.fullAtNs) : null,
    },
  };
}
