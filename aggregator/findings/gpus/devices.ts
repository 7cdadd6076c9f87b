// Sets the GPUs of one process beside each other.
import { largest, median, sum } from '../../base/numbers.ts';
import { formatDuration, formatPercent } from '../../base/units.ts';
import { agreeing, capitalised } from '../../base/words.ts';
import type { DeviceUse } from '../../model/gpu-use.ts';
import type { Merge } from '../../model/merge.ts';
import { formatRankList, nameRanks } from '../../model/rank-list.ts';
import type { Change } from '../../model/scenario.ts';
import { judgedCells, sumOver } from '../../model/work-table.ts';
import { type GpuRank, gpuRanksOf } from '../../summarise/gpu-time.ts';
import type { Found } from '../evidence.ts';
import { againstPeers, explain } from '../explain/explain.ts';
import { Prices, promise } from '../prices.ts';
import type { Timing } from '../timing.ts';
import { isSeenWhole } from './common-idle.ts';
import { profilesByDevice } from './device-profiles.ts';

/** `idle`: some have next to no work. `turns`: they work one after another. `slow`: some work longer than the others. */
type Form = 'idle' | 'turns' | 'slow';

interface Uneven {
  gpu: GpuRank;
  form: Form;
  odd: DeviceUse[];
  others: DeviceUse[];
  /** How much sooner the rank's kernels would be done. */
  gainNs: number;
}

/** Of the busiest GPU's work; of the time in which any computes; of the usual GPU's work. */
const [mostIdleShare, mostShareInTurns, leastSlowFactor] = [0.2, 0.6, 1.1];
/** Of the judged time. */
const leastGain: Record<Form, number> = { idle: 0.05, turns: 0.1, slow: 0.03 };

const timesOf = (devices: DeviceUse[]): number[] => devices.map(({ computeNs }) => computeNs);

function unevennessOf(gpu: GpuRank): Uneven[] {
  const { devices, use } = gpu;
  if (devices.length < 2 || !isSeenWhole(gpu)) return [];
  const times = timesOf(devices).sort((a, b) => a - b);
  const [mostNs, usualNs, meanNs] = [largest(times), times[(times.length - 1) >> 1], sum(times) / times.length];
  const split = (form: Form, isOdd: (ns: number) => boolean, gainNs: number): Uneven[] => {
    const [odd, others] = [true, false].map((is) => devices.filter(({ computeNs }) => isOdd(computeNs) === is));
    const isWorth = odd.length > 0 && gainNs >= leastGain[form] * (use.span.endNs - use.span.startNs);
    return isWorth ? [{ gpu, form, odd, others, gainNs }] : [];
  };
  // One GPU that takes many times as long as others that all have work is slow, and they are not idle.
  const isIdle = (ns: number): boolean =>
    ns < mostIdleShare * (usualNs < mostIdleShare ** 2 * mostNs ? mostNs : usualNs);
  if (times.some(isIdle)) return split('idle', isIdle, mostNs - meanNs);
  const inTurns = mostNs < mostShareInTurns * use.computeNs ? split('turns', () => true, use.computeNs - mostNs) : [];
  const isSlow = (ns: number): boolean => ns > Math.max(leastSlowFactor * usualNs, (usualNs + mostNs) / 2);
  return [...inTurns, ...split('slow', isSlow, mostNs - largest(times.filter((ns) => !isSlow(ns))))];
}

/** One finding for each of these forms that some rank has, which tells of the rank where it costs most. */
export async function unevenDevices(merge: Merge, timing: Timing, forms: Form[]): Promise<Found[]> {
  const { work } = timing.results;
  const cells = judgedCells(work);
  const all = gpuRanksOf(timing.results).flatMap(unevennessOf);
  const prices = new Prices();
  const asked = forms.flatMap((wanted) => {
    const alike = all.filter(({ form }) => form === wanted).sort((a, b) => b.gainNs - a.gainNs);
    const changes = alike.map(({ gpu: { main, index }, gainNs }): Change => {
      const factor = Math.max(0, 1 - gainNs / sumOver(work.rows[index].workNs, cells));
      return { kind: 'scale', ranks: [main.rank], factor, cells };
    });
    return alike.length > 0 ? [{ alike, cost: prices.ask(changes) }] : [];
  });
  if (asked.length === 0) return [];
  await prices.settle(merge);
  const found: Found[] = [];
  for (const { alike, cost } of asked) {
    const [worst, costNs] = [alike[0], cost()];
    if (costNs !== null && costNs < worst.gainNs / 10) continue;
    const { what, action, advice, evidence } = await tell(worst, merge);
    const ranks = alike.map(({ gpu }) => gpu.main.rank).sort((a, b) => a - b);
    const more = ranks.filter((rank) => rank !== worst.gpu.main.rank);
    const also =
      more.length > 0 ? ` ${capitalised(nameRanks(more))} ${agreeing(more, 'has', 'have')} such GPUs too.` : '';
    const price = { costNs, savingNs: costNs, doubt: prices.doubt, isAfterOthers: false };
    const first = alike.find(({ gpu }) => gpu.main.rank === ranks[0]) as Uneven;
    found.push({
      ...{ ranks, cost_ns: costNs, saving_ns: costNs },
      text: `${what}${also} ${promise(action, price, merge.summary.job.wall_ns)} ${advice}`,
      hosts: [...new Set(alike.map(({ gpu }) => gpu.main.info.host))],
      gpus: first.odd.map(({ agent }) => agent),
      evidence: { scope: 'gpu', excess_ns: Math.round(worst.gainNs), ...evidence },
    });
  }
  return found;
}

async function tell({ gpu, form, odd, others, gainNs }: Uneven, merge: Merge) {
  const { main, use, devices } = gpu;
  const numberOf = ({ agent }: DeviceUse): number =>
    main.info.agents?.find(({ id }) => id === agent)?.type_index ?? agent;
  const named = (some: DeviceUse[]): string => `${agreeing(some, 'GPU', 'GPUs')} ${formatRankList(some.map(numberOf))}`;
  const rank = `rank ${main.rank} (node ${main.info.host})`;
  const shareOf = (some: DeviceUse[]): string =>
    formatPercent(sum(timesOf(some)) / some.length / (use.span.endNs - use.span.startNs));
  if (form === 'idle') {
    return {
      what: `${named(odd)} of ${rank} ${agreeing(odd, 'has', 'have')} next to nothing to run: ${agreeing(odd, 'it computes', 'they compute')} ${shareOf(odd)} of the time, and its ${named(others)} ${shareOf(others)}.`,
      action: 'Even work',
      advice: 'Check which device each piece of work is sent to, or ask for fewer GPUs.',
      evidence: { reason: 'other_gpus' },
    };
  }
  if (form === 'turns') {
    const atOnce = (sum(timesOf(devices)) / use.computeNs).toFixed(1);
    return {
      what: `The ${devices.length} GPUs of ${rank} work in turn: each computes ${shareOf(devices)} of the time, and ${atOnce} at once.`,
      action: 'Running them side by side',
      advice: "Launch every GPU's work before waiting for any, or pass on smaller parts, as a pipeline does.",
      evidence: { reason: 'turns' },
    };
  }
  const slowest = odd.reduce((a, b) => (b.computeNs > a.computeNs ? b : a));
  const [own, ...peers] = profilesByDevice(merge, gpu, [slowest, ...others]);
  const against = { ...againstPeers, than: 'the others' };
  const { clause, advice, evidence } = await explain(own, peers, gainNs, 'unclear', merge.locate, against);
  const [ownTime, usualTime] = [slowest.computeNs, median(timesOf(others))].map(formatDuration);
  const why = clause.replace(/^has a slow GPU/, 'is slow');
  return {
    what: `${named(odd)} of ${rank} ${agreeing(odd, 'computes for', 'compute for up to')} ${ownTime}, against ${usualTime} on its ${named(others)}. ${named([slowest])} ${why}.`,
    action: 'Removing that',
    advice: advice.replace('among the ranks', 'among the GPUs'),
    evidence,
  };
}
