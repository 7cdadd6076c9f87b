// Which ranges share a row of the summary. Each rank first folds the counters in its own names. Each family is also
// summed as a whole, so that it can become one row, with its exact spread, if the ranks' rows do not fit together.
import { Api, domainOfApi } from '../../tables/records.ts';
import { groupBy } from '../base/lists.ts';
import { entry, sum } from '../base/numbers.ts';
import {
  commonRow,
  familyOf,
  holds,
  mostRows,
  mostRowsOfFamily,
  NameFamily,
  otherNames,
} from '../model/name-family.ts';
import type { Activity } from './activity-sums.ts';
import { absorb, ofOneRank, type Total } from './total.ts';

export interface NamedTotals {
  /** By domain and name, joined with a NUL. */
  calls: Map<string, Total>;
  /** The keys in `calls` of ranges. */
  ranges: Set<string>;
  /** By domain and family. */
  families: Map<string, { whole: Total; rows: Set<string> }>;
}

/** So many names that each occur only once have a counter too. */
const fewestSteps = 10;

const keyOf = (domain: string, name: string): string => `${domain}\0${name}`;

/** One rank's activities under the names of their rows. */
export function inRows(activities: Activity[]): Activity[] {
  const rows = new Map<Activity, string>();
  for (const [key, members] of byFamily(activities, ({ api }) => domainOfApi[api])) {
    if (members.length === 1) continue;
    const family = new NameFamily(key.slice(key.indexOf('\0') + 1));
    for (const { name } of members) family.add(name);
    const isOnceEach = sum(members.map(({ count }) => count)) === family.rows.size;
    if (isOnceEach && family.rows.size >= fewestSteps) family.foldWidest();
    for (const member of members) rows.set(member, family.rowOf(member.name));
  }
  return activities.map((activity) =>
    rows.has(activity) ? { ...activity, name: rows.get(activity) as string } : activity,
  );
}

export function familiesOfRank(calls: NamedTotals['calls']): NamedTotals['families'] {
  const families: NamedTotals['families'] = new Map();
  for (const [key, [first, ...others]] of byFamily([...calls.values()], ({ domain }) => domain)) {
    const whole = { ...first };
    for (const other of others) absorb(whole, other);
    families.set(key, { whole: ofOneRank(whole), rows: new Set([first, ...others].map(({ name }) => name)) });
  }
  return families;
}

/** Ranges and marks, and the kernels that `--kernel-rename` named after them. */
function byFamily<Row extends { name: string }>(rows: Row[], domainOf: (row: Row) => string): Map<string, Row[]> {
  const markers = rows.filter((row) => domainOf(row) === 'marker');
  const named = new Set(markers.map(({ name }) => familyOf(name)));
  const isRenamed = (row: Row): boolean => domainOf(row) === domainOfApi[Api.kernel] && named.has(familyOf(row.name));
  const all = markers.length > 0 ? [...markers, ...rows.filter(isRenamed)] : [];
  return groupBy(all, (row) => keyOf(domainOf(row), familyOf(row.name)));
}

/** `more` is used up. */
export function addFamilies({ families }: NamedTotals, more: NamedTotals['families']): void {
  for (const [key, added] of more) {
    const family = entry(families, key, () => added);
    if (family === added) continue;
    absorb(family.whole, added.whole);
    for (const row of added.rows) family.rows.add(row);
  }
}

/** Call it as the sums grow. */
export function boundRows(totals: NamedTotals): void {
  if (totals.calls.size > 2 * mostRows) settleRows(totals);
}

/** Call it once all ranks are added. */
export function settleRows(totals: NamedTotals): void {
  for (const family of totals.families.values()) {
    const rows = [...family.rows];
    const overlaps = (row: string): boolean => row.includes('N') && rows.some((one) => one !== row && holds(row, one));
    if (rows.length <= mostRowsOfFamily && !rows.some(overlaps)) continue;
    const name = rows.reduce(commonRow);
    const key = keyOf(family.whole.domain, name);
    if (removeRows(totals, family.whole.domain, rows)) totals.ranges.add(key);
    totals.calls.set(key, { ...family.whole, name });
    family.rows = new Set([name]);
  }
  foldShortest(totals);
}

function foldShortest(totals: NamedTotals): void {
  let room = mostRows;
  for (const [key, { whole, rows }] of [...totals.families].sort((a, b) => b[1].whole.totalNs - a[1].whole.totalNs)) {
    room -= rows.size;
    if (room >= 0 || rows.has(otherNames)) continue;
    removeRows(totals, whole.domain, [...rows]);
    totals.families.delete(key);
    const otherKey = keyOf(whole.domain, otherNames);
    const other = entry(totals.calls, otherKey, () => Object.assign(whole, { name: otherNames }));
    if (other === whole) continue;
    // Which ranks the two share is no longer known.
    const ranks = Math.max(other.ranks, whole.ranks);
    absorb(other, whole);
    Object.assign(other, { ranks, mostRankNs: Math.max(other.mostRankNs, Math.round(other.totalNs / ranks)) });
  }
  totals.ranges.delete(keyOf('marker', otherNames));
}

/** Returns whether any was a range. */
function removeRows({ calls, ranges }: NamedTotals, domain: string, rows: string[]): boolean {
  const keys = rows.map((row) => keyOf(domain, row));
  for (const key of keys) calls.delete(key);
  return keys.filter((key) => ranges.delete(key)).length > 0;
}

export const hasOtherNames = ({ calls }: NamedTotals): boolean => calls.has(keyOf('marker', otherNames));

/** The settled row of a range or kernel. */
export function rowOf(totals: NamedTotals, domain: 'marker' | 'kernel', name: string): string {
  const rows = totals.families.get(keyOf(domain, familyOf(name)))?.rows;
  if (!rows) return domain === 'marker' && hasOtherNames(totals) ? otherNames : name;
  return rows.has(name) ? name : ([...rows].find((row) => holds(row, name)) ?? name);
}
