// The job's sums. Adding is associative, so tasks sum their own ranks first.

import { domainOfCall } from '../../tables/records.ts';
import { joinedKey } from '../base/keys.ts';
import { addTo } from '../base/numbers.ts';
import { unrecordedCall } from '../model/batch.ts';
import type { Spread, Summary } from '../model/summary.ts';
import { isRange } from './activities.ts';
import type { Activity } from './activity-sums.ts';
import { addCounterTotals, type CounterTotals } from './counters.ts';
import { addFamilies, boundRows, familiesOfRank, inRows, type NamedTotals } from './name-rows.ts';
import type { RankProfile } from './profile.ts';
import { addTotal, ofOneRank, type Total } from './total.ts';

export interface JobTotals extends NamedTotals {
  sites: Map<string, Total>;
  counters: CounterTotals;
  instructions: Map<string, number>;
}

export function emptyTotals(): JobTotals {
  return {
    calls: new Map(),
    sites: new Map(),
    ranges: new Set(),
    families: new Map(),
    counters: new Map(),
    instructions: new Map(),
  };
}

export function addRank(into: JobTotals, { activities, counters, instructions, figures }: RankProfile): void {
  const own = { calls: new Map<string, Total>(), sites: new Map<string, Total>() };
  for (const activity of inRows(activities)) {
    const { api, name, site, count } = activity;
    if (count === 0 || name === unrecordedCall) continue;
    const domain = domainOfCall(api, name) ?? 'other';
    const key = joinedKey(domain, name);
    addTotal(own.calls, key, totalOf(activity, domain, figures.rank));
    if (site && domain !== 'marker') addTotal(own.sites, joinedKey(key, site), totalOf(activity, domain, figures.rank));
    if (isRange(api)) into.ranges.add(key);
  }
  addFamilies(into, familiesOfRank(own.calls));
  for (const part of ['calls', 'sites'] as const) {
    own[part].forEach((total, key) => {
      addTotal(into[part], key, ofOneRank(total));
    });
  }
  for (const [key, samples] of instructions) addTo(into.instructions, key, samples);
  addCounterTotals(into.counters, counters);
  boundRows(into);
}

function totalOf(activity: Activity, domain: Total['domain'], rank: number): Total {
  const { name, site, recordedSite, count, totalNs, minNs, maxNs, deviations, bytes } = activity;
  const workNs = activity.usefulNs ?? activity.workNs;
  return {
    domain,
    name,
    site,
    recordedSite,
    recordedSiteNs: totalNs,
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
  addFamilies(into, more.families);
  boundRows(into);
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
