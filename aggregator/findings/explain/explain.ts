// What a slow rank did differently from its peers.
import { involvesOthers, isOfClass } from '../../../tables/mpi-classes.ts';
import { Api, Gauge } from '../../../tables/records.ts';
import { entry, median, sum } from '../../base/numbers.ts';
import { formatBytes, formatDuration, formatPercent } from '../../base/units.ts';
import type { Merge } from '../../model/merge.ts';
import { describeSite } from '../../model/names.ts';
import { blocksOnGpu, communicates, isRange } from '../../profile/activities.ts';
import type { Activity } from '../../profile/activity-sums.ts';
import { type RankProfile, rateOf } from '../../profile/profile.ts';
import { truncateKernelName } from '../../read/naming.ts';

type Profile = Pick<RankProfile, 'activities' | 'gauges'>;

export interface Explanation {
  /** What follows "It" or "Rank 3", such as "spends 2.4 times the median in kernel `force`". */
  clause: string;
  advice: string;
  evidence: Record<string, string | number>;
  functions?: string[];
  /** It is more of the work that the others do too, and the advice is to divide it. */
  divides?: boolean;
  /** The samples show it asleep for most of its excess; and for some of it. */
  isBlocked?: boolean;
  sleeps?: boolean;
}

/** What a rank is set beside, in words: they follow "more than", and "2.4 times". */
export interface Against {
  than: string;
  times: string;
  /** Only its time in communication is in question. */
  inCalls?: boolean;
  /** Counts and sizes are shares of sums by time, and so tell nothing. */
  lacksCounts?: boolean;
}

export const againstPeers: Against = { than: 'its peers', times: 'the median' };
export const past: Against = { than: 'before', times: 'as long as before' };

export const divide = 'Check how that work is divided among the ranks.';
export const lookThere = 'Find out what it does there that the others do not.';

/** What stack samples say: it is `unsampled` if the ranks have none that compare, and `unclear` if they name no function. */
export type Sampled = Explanation | 'unsampled' | 'unclear';

type Kind = 'kernel' | 'range' | 'host' | 'copy' | 'call' | 'blocked';

interface Difference {
  kind: Kind;
  activity: Activity;
  ownNs: number;
  usualNs: number;
  /** Its count or work-items over its peers'. */
  workRatio: number;
}

export async function explain(
  own: Profile,
  peers: Profile[],
  costNs: number,
  sampled: Sampled,
  locate: Merge['locate'],
  against: Against,
): Promise<Explanation> {
  // Against peers, time in a call that involves other ranks may be their fault, or the network's.
  const isShared = ({ kind, activity }: Difference): boolean =>
    kind === 'call' && (activity.api === Api.kernel || involvesOthers(activity.name));
  const differences = compare(own, peers).filter((one) => isShared(one) === (against.inCalls ?? false));
  const best = (kind: Kind): Difference | undefined => differences.find((difference) => difference.kind === kind);
  const weighty = (difference: Difference | undefined): difference is Difference =>
    difference !== undefined && excess(difference) >= (against.inCalls ? 0 : costNs / 3);
  const at = async (site: string): Promise<string> => describeSite(site, (await locate([site])).get(site));

  const slowGpu = !against.inCalls && explainSlowGpu(differences, own, peers, costNs, against);
  if (slowGpu) return slowGpu;
  // Ranges nest: of those that hold the excess, the shortest is the innermost.
  const ranges = differences.filter(({ kind }) => kind === 'range');
  const range = ranges.filter((one) => excess(one) >= 0.8 * excess(ranges[0])).sort((a, b) => a.ownNs - b.ownNs)[0];
  const found = [best('kernel'), best('copy'), range, best('host'), best('call'), best('blocked')].find(weighty);
  const ofHost = typeof sampled === 'object' && sampled.isBlocked ? [explainSystem] : [explainSystem, explainQueue];
  const ofSystem = against.inCalls ? [explainQueue] : found?.kind === 'kernel' ? [] : ofHost;
  const system = ofSystem.map((tell) => tell(own, peers, costNs, against)).find(Boolean);
  // Time without a core falls in whatever code was running.
  if (system && queuedIn(system) >= (2 / 3) * costNs) return system;
  if (typeof sampled === 'object' && (!found || isOwnCode(found))) {
    const inRange = found?.kind === 'range' ? `, in range \`${found.activity.name}\`` : '';
    const figures = found ? evidenceOf(found) : { activity_kind: 'function' };
    return {
      clause: `${sampled.clause}${inRange}${system ? `, and ${system.clause}` : ''}`,
      advice: system?.advice ?? sampled.advice,
      evidence: { ...figures, ...sampled.evidence, ...system?.evidence },
      functions: sampled.functions,
      divides: !system && sampled.divides,
      isBlocked: sampled.isBlocked,
      sleeps: sampled.sleeps,
    };
  }
  if (!found) {
    const advice =
      sampled === 'unsampled'
        ? 'Record it with stack samples, or mark its phases with ROCTx ranges, to see where.'
        : 'No one function stands out in the stack samples; a longer run or a higher --stack-rate would show smaller differences.';
    return (
      system ?? {
        clause: `does more between its communication calls than ${against.than}, in no one place`,
        advice,
        evidence: {},
      }
    );
  }

  // Ranks on a boundary reach their calls in another order, so a site may show more than the rank's whole excess.
  if (found.kind === 'host') found.usualNs = Math.max(found.usualNs, found.ownNs - costNs);
  const { kind, activity, ownNs, usualNs, workRatio } = found;
  const amount =
    usualNs > ownNs / 20
      ? `${(ownNs / usualNs).toFixed(ownNs < 1.5 * usualNs ? 2 : 1)} times ${against.times}`
      : `${formatDuration(excess(found))} more than ${against.than}`;
  const name =
    activity.api === Api.kernel && activity.name.length > 60 ? truncateKernelName(activity.name) : activity.name;
  const call = activity.site ? `${name} at ${await at(activity.site)}` : name;
  const after = activity.afterSite && (await at(activity.afterSite));
  const before = after && !call.endsWith(` ${after}`) ? `between ${after} and` : 'before';
  const where: Record<Kind, string> = {
    kernel: `in kernel \`${name}\``,
    copy: `in ${name}`,
    range: `in range \`${name}\``,
    host: `in its own code ${before} ${call}`,
    call: `in ${call}`,
    blocked: `blocked on its GPU in ${call}`,
  };
  const blocked = best('blocked');
  const through = kind === 'kernel' && weighty(blocked) ? `, which its host waits for in ${blocked.activity.name}` : '';
  const hasMoreWork =
    kind !== 'host' && !against.lacksCounts && workRatio > 1 + Math.min(0.2, (ownNs / usualNs - 1) / 2);
  const more =
    hasMoreWork && Number.isFinite(workRatio)
      ? `, with ${workRatio.toFixed(workRatio < 1.5 ? 2 : 1)} times the work`
      : '';
  const divides = !system && kind !== 'call' && more !== '';
  const advice =
    kind === 'call' ? 'Look at what that call moves or touches on this rank.' : divides ? divide : lookThere;
  return {
    clause: `spends ${amount} ${where[kind]}${more}${through}${system ? `, and ${system.clause}` : ''}`,
    advice: system?.advice ?? advice,
    evidence: { ...evidenceOf(found), ...(more && { work_ratio: workRatio }), ...system?.evidence },
    divides,
  };
}

export const queuedIn = ({ evidence }: Pick<Explanation, 'evidence'>): number => Number(evidence.run_queue_ns ?? 0);

/** Every rank of a busy machine is without a core now and then, so that is no finding until it is much. */
export const isSlightQueueing = (ns: number, jobNs: number): boolean => ns < Math.max(200e6, 0.05 * jobNs);

const isOwnCode = ({ kind }: Difference): boolean => kind === 'range' || kind === 'host';

const evidenceOf = ({ kind, activity, ownNs, usualNs }: Difference): Explanation['evidence'] => ({
  ...{ activity_kind: kind, activity: activity.name },
  ...{ own_ns: ownNs, median_ns: usualNs },
});

const excess = ({ ownNs, usualNs }: Difference): number => ownNs - usualNs;

/** The ways in which an activity takes a rank's time without waiting for another rank. */
function timesOf(activity: Activity): [Kind, number][] {
  const { api, name, totalNs, workNs } = activity;
  if (api === Api.kernel) return [workNs > 0 ? ['kernel', workNs] : ['call', totalNs]];
  if (api === Api.memoryCopy) return [['copy', totalNs]];
  if (isRange(api)) return [['range', workNs]];
  if (api === Api.hipRuntime)
    return [
      ['host', workNs],
      [blocksOnGpu(activity) ? 'blocked' : 'call', totalNs],
    ];
  if (!communicates(api)) return [];
  return isOfClass(name, 'init', 'finalize')
    ? [['host', workNs]]
    : [
        ['host', workNs],
        ['call', totalNs],
      ];
}

/** Greatest excess first. */
function compare(own: Profile, peers: Profile[]): Difference[] {
  const tabulate = ({
    activities,
  }: Profile): Map<string, { kind: Kind; activity: Activity; ns: number; work: number }> => {
    const table = new Map();
    for (const activity of activities) {
      for (const [kind, ns] of timesOf(activity)) {
        const key = [kind, activity.name, kind === 'range' ? '' : activity.site].join('\0');
        const row = entry(table, key, () => ({ kind, activity, ns: 0, work: 0 }));
        // A site has an activity for each call path.
        if (activity.workNs > row.activity.workNs) row.activity = activity;
        row.ns += ns;
        row.work += activity.workItems || activity.bytes || activity.count;
      }
    }
    return table;
  };
  const tables = peers.map(tabulate);
  const ownTable = tabulate(own);
  // Ranks may do the same work before calls on different lines, so the sites that only one side has count as one.
  const onlyIn = (table: typeof ownTable, others: (typeof ownTable)[]): number =>
    sum([...table].map(([key, row]) => (row.kind === 'host' && !others.some((other) => other.has(key)) ? row.ns : 0)));
  const elsewhere = median(tables.map((table) => onlyIn(table, [ownTable]))) / onlyIn(ownTable, tables);
  const differences = [...ownTable].map(([key, { kind, activity, ns, work }]) => {
    const rows = tables.map((table) => table.get(key));
    if (kind === 'host' && !rows.some(Boolean))
      return { kind, activity, ownNs: ns, usualNs: ns * elsewhere || 0, workRatio: 1 };
    const compared = kind === 'host' ? rows.filter(Boolean) : rows;
    const usual = (field: 'ns' | 'work'): number => median(compared.map((row) => row?.[field] ?? 0));
    return { kind, activity, ownNs: ns, usualNs: usual('ns'), workRatio: work / usual('work') };
  });
  return differences.sort((a, b) => excess(b) - excess(a));
}

/** Several kernels, all slower by a like factor with no more work, point at the GPU and not at the code. */
function explainSlowGpu(
  differences: Difference[],
  own: Profile,
  peers: Profile[],
  costNs: number,
  { times }: Against,
): Explanation | undefined {
  const kernels = differences.filter(({ kind, usualNs }) => kind === 'kernel' && usualNs > 0);
  const usualNs = sum(kernels.map((kernel) => kernel.usualNs));
  const ratio = sum(kernels.map(({ ownNs }) => ownNs)) / usualNs;
  const weighty = kernels.filter((kernel) => kernel.usualNs >= 0.05 * usualNs);
  const isAlike = (one: Difference): boolean =>
    one.ownNs / one.usualNs - 1 > (ratio - 1) / 2 && Math.abs(one.workRatio - 1) < Math.min(0.05, (ratio - 1) / 4);
  const mean = ({ gauges }: Profile, gauge: number): number =>
    (gauges[gauge]?.sum ?? Number.NaN) / (gauges[gauge]?.count ?? 1);
  const [clock, usualClock] = [
    mean(own, Gauge.gpuClockMhz),
    median(peers.map((peer) => mean(peer, Gauge.gpuClockMhz))),
  ];
  const isThrottled = clock < 0.93 * usualClock;
  if (!((ratio - 1) * usualNs >= costNs / 3) || !weighty.every(isAlike) || (weighty.length < 2 && !isThrottled))
    return undefined;
  const degrees = mean(own, Gauge.gpuMillidegrees) / 1000;
  const heat = degrees > 0 ? ` and ${Math.round(degrees)} °C` : '';
  const readings = isThrottled ? `, at ${Math.round(clock)} MHz${heat} against ${Math.round(usualClock)} MHz` : '';
  if (!isThrottled && !weighty.every(({ activity }) => activity.workItems > 0)) {
    return {
      clause: `spends ${ratio.toFixed(2)} times ${times} in all its kernels alike, on sizes that the trace does not give`,
      advice: 'Check whether its input is larger, and if not, what else runs on its GPU or throttles it.',
      evidence: { activity_kind: 'kernels', kernel_time_ratio: ratio },
    };
  }
  return {
    clause: `has a slow GPU: the same kernels on the same sizes take ${ratio.toFixed(2)} times ${times}${readings}`,
    advice: 'Check that GPU for throttling or another user, or exclude its node.',
    evidence: { activity_kind: 'gpu', kernel_time_ratio: ratio },
  };
}

/** Whether paging or the disks, and not the code, took the time. */
function explainSystem(own: Profile, peers: Profile[], costNs: number, { than }: Against): Explanation | undefined {
  const grown = ({ gauges }: Profile, gauge: number): number =>
    (gauges[gauge]?.last ?? 0) - (gauges[gauge]?.first ?? 0);
  const beyondPeers = (gauge: number): number => {
    const usual = median(peers.map((peer) => grown(peer, gauge)));
    return grown(own, gauge) > 2 * usual ? grown(own, gauge) - usual : 0;
  };
  const [faults, ioWaitNs] = [Gauge.majorFaults, Gauge.ioWaitNs].map(beyondPeers);
  const ioBytes = beyondPeers(Gauge.readBytes) + beyondPeers(Gauge.writtenBytes);
  const [faultNs, ioNsPerByte] = [200e3, 1];
  if (faults * faultNs >= costNs / 3) {
    const resident = formatBytes(own.gauges[Gauge.residentBytes]?.last ?? 0);
    const clause = `is short of memory: it had ${faults} more major page faults than ${than}, with ${resident} resident`;
    return {
      clause,
      advice: 'Give it more memory or less data.',
      evidence: { system: 'memory', major_faults: faults },
    };
  }
  if (Math.max(ioWaitNs, ioBytes * ioNsPerByte) >= costNs / 3) {
    const clause = `is held up by I/O: it moves ${formatBytes(ioBytes)} more than ${than}`;
    return {
      clause,
      advice: 'Spread that I/O over the ranks or overlap it.',
      evidence: { system: 'io', io_bytes: ioBytes },
    };
  }
  return undefined;
}

function explainQueue(own: Profile, peers: Profile[], costNs: number, { than }: Against): Explanation | undefined {
  // The readings are far apart, and two ranks' need not span the same time.
  const queue = own.gauges[Gauge.runQueueNs];
  const usualShare = median(peers.map(({ gauges }) => rateOf(gauges[Gauge.runQueueNs])));
  const queuedNs = queue ? Math.round((rateOf(queue) - usualShare) * (queue.lastNs - queue.firstNs)) : 0;
  // The gauge is summed over the threads, so with several awake it may be another's.
  if (!(queuedNs >= costNs / 3) || rateOf(queue) + rateOf(own.gauges[Gauge.cpuNs]) > 1.25) return undefined;
  return {
    clause: `is descheduled: it stands ready without a core ${formatPercent(rateOf(queue))} of the time, ${formatDuration(queuedNs)} more than ${than}`,
    advice: 'Check its CPU binding and what else runs on that core.',
    evidence: { system: 'descheduled', run_queue_ns: queuedNs },
  };
}
