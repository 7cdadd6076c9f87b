// Threads stand ready without a core, or the job leaves cores idle.
import { isDeepStrictEqual } from 'node:util';
import { largest, sum } from '../../base/numbers.ts';
import { formatPercent } from '../../base/units.ts';
import { agreeing, capitalised, counted } from '../../base/words.ts';
import type { Merge } from '../../model/merge.ts';
import { formatRankList, nameRanks } from '../../model/rank-list.ts';
import type { Finding } from '../../model/summary.ts';
import type { Span } from '../../model/work-table.ts';
import type { RankFigures } from '../../profile/profile.ts';
import type { Finder, Found } from '../evidence.ts';
import { distinctRanks } from '../groups.ts';
import { type Crowding, crowdingOf, heldCoresOf, type Seat, seatsOf, threadSetting } from '../host/core-pools.ts';
import { idleCores } from '../host/idle-cores.ts';
import { isToldAsIdleGpu } from '../host/reliefs.ts';
import { promise } from '../prices.ts';
import type { Timing } from '../timing.ts';
import { moment, windowOf } from '../when.ts';

export const cpuStarved: Finder = ({ merge, timing }, earlier) => {
  // Ranks that hang may spin, and lose nothing by the lack of a core.
  if (!timing || earlier.some(({ kind }) => kind === 'hang')) return [];
  return timing.starved ? [withoutCores(merge, timing, timing.starved, earlier)] : idleCores(merge, timing);
};

function withoutCores(
  { summary }: Merge,
  { results }: Timing,
  starved: NonNullable<Timing['starved']>,
  earlier: readonly Finding[],
): Found {
  const { struck } = starved;
  const isPriced = isToldAsIdleGpu(earlier, starved.costNs ?? starved.roughNs);
  const costNs = isPriced ? null : starved.costNs;
  const price = isPriced
    ? "Its cost is part of the GPUs' idle time."
    : promise('A core for each thread', starved, summary.job.wall_ns);
  const [worst] = struck;
  const node = seatsOf(results).get(results.plan.nodeOfRank[worst.rank]) as Seat[];
  const seat = node.find(({ rank }) => rank === worst.rank) as Seat;
  const crowding = crowdingOf(seat, node);
  const ranks = distinctRanks(struck.map(({ rank }) => rank));
  const areAll = ranks.length > 1 && ranks.length === results.ranks.length;
  const spell = spellOf(results.ranks.find(({ rank }) => rank === worst.rank) as RankFigures);
  const share = sum(struck.map((one) => one.share)) / struck.length;
  const lacks = `${agreeing(ranks, 'stands', 'stand')} ready without a core ${formatPercent(share)} of the time`;
  const when = spell ? `, mostly from ${moment(spell.startNs)} to ${moment(spell.endNs)}` : '';
  const [why, advice] = explain(crowding, seat, node, ranks);
  const named = new Set(ranks);
  return {
    ranks: areAll ? [] : ranks,
    cost_ns: costNs,
    saving_ns: costNs,
    text: `${areAll ? 'The ranks' : capitalised(nameRanks(ranks))} ${lacks}${when}. ${why} ${price} ${advice}`,
    hosts: [...new Set(summary.ranks.flatMap(({ rank, host }) => (named.has(rank) ? host : [])))],
    ...(spell && { window: windowOf(spell) }),
    evidence: {
      cause: crowding.cause,
      starved_share: share,
      busy_threads: crowding.threads,
      cpus: crowding.cpus.length,
    },
  };
}

/** Where nearly all of it lies in a part of the run. */
function spellOf({ starvation, workStartNs, workEndNs }: RankFigures): Span | undefined {
  const shares = starvation?.lostShares ?? [];
  const isHigh = (share: number): boolean => share >= largest(shares) / 4;
  const [from, to] = [shares.findIndex(isHigh), shares.findLastIndex(isHigh) + 1];
  const timeAt = (part: number): number => workStartNs + (part * (workEndNs - workStartNs)) / shares.length;
  return to - from <= 0.7 * shares.length ? { startNs: timeAt(from), endNs: timeAt(to) } : undefined;
}

function explain(
  { cause, ranks, cpus, threads, cores }: Crowding,
  own: Seat,
  node: Seat[],
  struck: number[],
): [why: string, advice: string] {
  const { host, limits, machine } = own.info;
  const where = `${agreeing(cpus, 'CPU', 'CPUs')} ${formatRankList(cpus, 4)} of ${host}`;
  const subject = isDeepStrictEqual(ranks, struck)
    ? agreeing(ranks, 'It', 'They')
    : capitalised(`${ranks.length < struck.length ? 'for example, ' : ''}${nameRanks(ranks)}`);
  const runs = `${subject} ${agreeing(ranks, 'runs', 'run')} ${counted(threads, 'busy thread')}`;
  if (cause === 'quota') {
    return [
      `${runs} on ${host}, but the job's cgroup allows the time of ${((limits?.millicores ?? 0) / 1000).toFixed(2)} cores.`,
      "Raise the container's CPU limit, or run fewer threads.",
    ];
  }
  if (cause === 'others') {
    return [
      `${runs} on ${where} and ${agreeing(ranks, 'gets', 'get')} ${cores.toFixed(2)} cores, so something else runs there.`,
      "Look on that node for other jobs, leftover processes or the app's own child processes, and bind the ranks apart from them.",
    ];
  }
  const idle = Math.floor(
    heldCoresOf(node, machine?.cpus) - Math.max(cpus.length, sum(node.map((seat) => seat.cores))),
  );
  const why = `${runs} on ${where}${idle > 0 ? `, while the job leaves ${counted(idle, 'core')} there unused` : ''}.`;
  if (own.busyThreads === 1) {
    return [
      why,
      idle > 0
        ? 'Give each rank a core of its own: srun --cpu-bind=cores, or mpirun --bind-to core.'
        : 'Spread the ranks over more nodes.',
    ];
  }
  const wider = `srun --cpus-per-task=${own.busyThreads}, or mpirun --map-by slot:PE=${own.busyThreads}`;
  return [why, `Give each rank ${own.busyThreads} cores (${wider}), or run fewer threads (${threadSetting(own)}).`];
}
