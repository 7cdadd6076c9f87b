// Whether a thread sleeps or works between the polls of its loops, by the site at which they end.
//
// A sample's time is only good to a few periods, but the sums are exact. So a site is judged on all its loops so far.
import { Gauge, SampleFlag } from '../../tables/records.ts';
import { partitionPoint } from '../base/lists.ts';
import { entry } from '../base/numbers.ts';
import type { Batch } from '../model/batch.ts';

export interface Loop {
  /** The activity of its last poll. */
  site: number;
  startNs: number;
  endNs: number;
  /** The stretches between its polls: how many, their sum, and the last, which alone was timed by itself. */
  gaps: number;
  betweenNs: number;
  lastGapNs: number;
  /** It ended because a poll found what it asked for. */
  succeeded: boolean;
}

const newSite = () => ({
  ...{ betweenNs: 0, succeededNs: 0, successes: 0, lastGapsNs: 0, mostGaps: 0 },
  /** Of the loops that samples have reached: their time between polls, and the sleep in and around them. */
  ...{ sampledNs: 0, asleepNs: 0, sampledUntilNs: Number.NEGATIVE_INFINITY },
  /** Before the latest reading of the gauges, and since. */
  ...{ gaugedGaps: 0, laterGaps: 0 },
});

/** A loop with longer gaps shows that it is one only by going round a few times. */
const briefGapNs = 2e6;

const pollsUntilDone = (site: ReturnType<typeof newSite>): boolean =>
  site.succeededNs >= site.betweenNs / 2 && (site.mostGaps >= 3 || site.lastGapsNs < briefGapNs * site.successes);

const leastAsleepShare = 0.25;
/** With no samples, a longer gap is not taken for a nap. */
const mostUnsampledNapNs = 10e6;
/** In so many periods, samples miss every nap once in 3,000 times. */
const fewestPeriods = 8;
const mostHeld = 1 << 16;

export class Naps {
  private readonly sites = new Map<number, ReturnType<typeof newSite>>();
  private unsampled: Loop[] = [];
  /** The thread's sleeps outside calls. */
  private sleeps: { startNs: number; endNs: number }[] = [];
  private keptFromNs = Number.NEGATIVE_INFINITY;
  private sampledUntilNs = Number.NEGATIVE_INFINITY;
  private cpuNs = 0;
  private queuedNs = 0;
  private switches = Number.POSITIVE_INFINITY;

  /** `periodNs` is the sampler's, or 0. */
  constructor(private readonly periodNs: number) {}

  /** Takes the thread's loops that ended in this batch. */
  add(loops: Loop[], { stackSample, sample }: Batch, thread: number): void {
    let gaugedNs = Number.NEGATIVE_INFINITY;
    for (let row = 0; row < sample.length; row++) {
      if (sample.gauge[row] === Gauge.cpuNs) this.cpuNs = sample.value[row];
      if (sample.gauge[row] === Gauge.runQueueNs) this.queuedNs = sample.value[row];
      if (sample.gauge[row] !== Gauge.voluntarySwitches) continue;
      [gaugedNs, this.switches] = [sample.time[row], sample.value[row]];
      for (const site of this.sites.values()) [site.gaugedGaps, site.laterGaps] = [site.gaugedGaps + site.laterGaps, 0];
    }
    for (const loop of loops) {
      const site = entry(this.sites, loop.site, newSite);
      site.betweenNs += loop.betweenNs;
      site[loop.endNs <= gaugedNs ? 'gaugedGaps' : 'laterGaps'] += loop.gaps;
      if (this.periodNs > 0 && this.unsampled.length < mostHeld) this.unsampled.push(loop);
      if (!loop.succeeded) continue;
      site.succeededNs += loop.betweenNs;
      site.successes++;
      site.lastGapsNs += loop.lastGapNs;
      site.mostGaps = Math.max(site.mostGaps, loop.gaps);
    }
    for (let row = 0; row < stackSample.length; row++) {
      const [startNs, endNs] = [stackSample.start[row], stackSample.end[row]];
      if (stackSample.thread[row] !== thread || stackSample.duration[row] < (endNs - startNs) / 2) continue;
      this.sampledUntilNs = endNs;
      if ((stackSample.flags[row] & (SampleFlag.blocked | SampleFlag.inCall)) !== SampleFlag.blocked) continue;
      const last = this.sleeps.at(-1);
      if (last && last.endNs >= startNs) last.endNs = Math.max(last.endNs, endNs);
      else this.sleeps.push({ startNs, endNs });
    }
    this.weighSleeps();
  }

  /** Polls that only drive a transfer along are spread over the work, and go on whatever they find. */
  goesOnUntilDone({ site: number, succeeded }: Loop): boolean {
    const site = this.sites.get(number);
    return site !== undefined && succeeded && pollsUntilDone(site);
  }

  /** How much of the time between its polls was naps, counted from its end. */
  nappedNs(loop: Loop): number {
    const { gaps, betweenNs } = loop;
    const napNs = this.goesOnUntilDone(loop) ? this.napNsAt(loop.site) : 0;
    // Work between a first poll and the loop proper is folded in with the naps.
    return betweenNs > 2 * gaps * napNs ? Math.round(gaps * napNs) : betweenNs;
  }

  /** Of the time after a poll that found only some of what its loop awaits. */
  isNap(site: number, ns: number): boolean {
    return ns > 0 && ns < 2 * this.napNsAt(site);
  }

  /** 0 if the thread does not nap there. */
  private napNsAt(number: number): number {
    const site = this.sites.get(number);
    if (!site || !pollsUntilDone(site)) return 0;
    const napNs = site.lastGapsNs / site.successes;
    const sleeps =
      site.sampledNs > 0
        ? this.sleepsEnough(site.asleepNs, site.sampledNs) || site.sampledNs < fewestPeriods * this.periodNs
        : napNs <= mostUnsampledNapNs;
    return sleeps && this.switches >= site.gaugedGaps / 2 ? napNs : 0;
  }

  /** Of a loop that never ended. */
  sleepsIn({ startNs, endNs, gaps, betweenNs }: Loop): boolean {
    if (this.switches < gaps / 2) return false;
    if (this.sampledUntilNs <= startNs) return betweenNs <= gaps * mostUnsampledNapNs;
    const fromNs = Math.max(startNs, this.keptFromNs);
    const asleepNs = this.sleeps.reduce((ns, one) => ns + Math.max(0, one.endNs - Math.max(fromNs, one.startNs)), 0);
    const sampledShare = (Math.min(endNs, this.sampledUntilNs) - fromNs) / (endNs - startNs);
    return this.sleepsEnough(asleepNs, sampledShare * betweenNs);
  }

  /** Samples count a wait for a core as running, and on a crowded node that is longer than a short nap. */
  private sleepsEnough(asleepNs: number, ofNs: number): boolean {
    const ranShare = this.cpuNs / (this.cpuNs + this.queuedNs) || 1;
    return asleepNs >= leastAsleepShare * (asleepNs + (ofNs - asleepNs) * Math.max(0.25, ranShare));
  }

  private weighSleeps(): void {
    const { sleeps, periodNs } = this;
    const reached = partitionPoint(this.unsampled, ({ endNs }) => endNs <= this.sampledUntilNs + periodNs);
    for (const { site: number, startNs, endNs, betweenNs } of this.unsampled.splice(0, reached)) {
      const site = entry(this.sites, number, newSite);
      // A short loop may have no sample of its own. A long one is judged without its edges, which a sleep beside it blurs.
      const marginNs = endNs - startNs < 4 * periodNs ? 2 * periodNs : -1.5 * periodNs;
      const [fromNs, untilNs] = [Math.max(site.sampledUntilNs, startNs - marginNs), endNs + marginNs];
      let at = partitionPoint(sleeps, (sleep) => sleep.endNs <= fromNs);
      for (; at < sleeps.length && sleeps[at].startNs < untilNs; at++) {
        site.asleepNs += Math.max(0, Math.min(untilNs, sleeps[at].endNs) - Math.max(fromNs, sleeps[at].startNs));
      }
      site.sampledNs += marginNs > 0 ? betweenNs : betweenNs * (1 + (2 * marginNs) / (endNs - startNs));
      site.sampledUntilNs = Math.max(fromNs, untilNs);
    }
    if (sleeps.length <= mostHeld) return;
    this.sleeps = sleeps.slice(mostHeld / 2);
    this.keptFromNs = this.sleeps[0].startNs;
  }
}
