// Sums over ranks, with the spread between them. Adding is associative, so tasks sum their own ranks first.
import { type Domain, domainOfApi } from '../../tables/records.ts';
import { addTo, entry } from '../base/numbers.ts';
import { unrecordedCall } from '../model/batch.ts';
import type { Spread, Summary } from '../model/summary.ts';
import { isRange } from './activities.ts';
import type { Activity } from './activity-sums.ts';
import { addCounterTotals, type CounterTotals } from './counters.ts';
import type { RankProfile } from './profile.ts';

export interface Total extends Omit<Activity, 'api' | 'workItems' | 'afterSite'> {
  domain: Domain | 'other';
  ranks: number;
  /** Extremes of a rank's sum. */
  leastRankNs: number;
  mostRankNs: number;
  mostRank: number;
  mostRankWorkNs: number;
}

export interface JobTotals {
  calls: Map<string, Total>;
  sites: Map<string, Total>;
  /** The keys in `calls` of ranges. */
  ranges: Set<string>;
  counters: CounterTotals;
  instructions: Map<string, number>;
}

export function emptyTotals(): JobTotals {
  return { calls: new Map(), sites: new Map(), ranges: new Set(), counters: new Map(), instructions: new Map() };
}

export function addRank(into: JobTotals, { activities, counters, instructions, figures }: RankProfile): void {
  const own = { calls: new Map<string, Total>(), sites: new Map<string, Total>() };
  for (const activity of activities) {
    const { api, name, site, count } = activity;
    if (count === 0 || name === unrecordedCall) continue;
    const domain = domainOfApi[api] ?? 'other';
    const key = `${domain}\0${name}`;
    addTotal(own.calls, key, totalOf(activity, domain, figures.rank));
    if (site && domain !== 'marker') addTotal(own.sites, `${key}\0${site}`, totalOf(activity, domain, figures.rank));
    if (isRange(api)) into.ranges.add(key);
  }
  for (const part of ['calls', 'sites'] as const) {
    own[part].forEach((total, key) => {
      total.ranks = 1;
      total.leastRankNs = total.mostRankNs = total.totalNs;
      total.mostRankWorkNs = total.workNs;
      addTotal(into[part], key, total);
    });
  }
  for (const [key, samples] of instructions) addTo(into.instructions, key, samples);
  addCounterTotals(into.counters, counters);
}

function totalOf(activity: Activity, domain: Total['domain'], rank: number): Total {
  const { name, site, count, totalNs, minNs, maxNs, deviations, bytes, workNs } = activity;
  return {
    domain,
    name,
    site,
    count,
    totalNs,
    minNs,
    maxNs,
    deviations,
    bytes,
    workNs,
    ranks: 1,
    leastRankNs: totalNs,
    mostRankNs: totalNs,
    mostRank: rank,
    mostRankWorkNs: workNs,
  };
}

/** `more` is used up. */
export function addTotals(into: JobTotals, more: JobTotals): void {
  for (const [key, total] of more.calls) addTotal(into.calls, key, total);
  for (const [key, total] of more.sites) addTotal(into.sites, key, total);
  for (const key of more.ranges) into.ranges.add(key);
  for (const [key, samples] of more.instructions) addTo(into.instructions, key, samples);
  addCounterTotals(into.counters, more.counters);
}

function addTotal(totals: Map<string, Total>, key: string, added: Total): void {
  const total = entry(totals, key, () => added);
  if (total === added) return;
  const gapNs = added.totalNs / added.count - total.totalNs / total.count;
  total.deviations += added.deviations + (gapNs ** 2 * total.count * added.count) / (total.count + added.count);
  total.count += added.count;
  total.totalNs += added.totalNs;
  total.bytes += added.bytes;
  total.workNs += added.workNs;
  total.ranks += added.ranks;
  total.minNs = Math.min(total.minNs, added.minNs);
  total.maxNs = Math.max(total.maxNs, added.maxNs);
  total.leastRankNs = Math.min(total.leastRankNs, added.leastRankNs);
  if (added.mostRankNs > total.mostRankNs) [total.mostRankNs, total.mostRank] = [added.mostRankNs, added.mostRank];
  total.mostRankWorkNs = Math.max(total.mostRankWorkNs, added.mostRankWorkNs);
}

export function longestFirst(totals: Iterable<Total>): Total[] {
  return [...totals].sort((a, b) => b.totalNs - a.totalNs || (a.name < b.name ? -1 : Number(a.name > b.name)));
}

export function spreadOf({ ranks, leastRankNs, totalNs, mostRankNs, mostRank }: Total): Spread {
  return { ranks, min_ns: leastRankNs, mean_ns: Math.round(totalNs / ranks), max_ns: mostRankNs, max_rank: mostRank };
}

export function summariseCalls(totals: JobTotals): Summary['calls'] {
  return longestFirst(totals.calls.values()).map((total) => ({
    domain: total.domain,
    name: total.name,
    count: total.count,
    total_ns: total.totalNs,
    min_ns: total.minNs,
    max_ns: total.maxNs,
    stddev_ns: total.count > 1 ? Math.sqrt(total.deviations / (total.count - 1)) : 0,
    bytes: total.bytes,
    spread: spreadOf(total),
  }));
}
