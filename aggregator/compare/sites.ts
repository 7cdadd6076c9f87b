// How the time at each call site changed. The source may have been edited between the runs.
import { groupBy } from '../base/lists.ts';
import { sum } from '../base/numbers.ts';
import { baseName } from '../model/names.ts';
import type { Compared } from './compared.ts';
import { byLargestChange, callKey, change, leastSiteCoverage } from './times.ts';
import type { SiteChange } from './types.ts';

type Site = Compared['sites'][number];
type Frame = Site['path'][number];

const positionOf = ({ line, address }: Frame): number => line ?? Number(address.split('+').at(-1));

/** Nothing but its offset tells one nameless function from another. */
const functionOf = (frame: Frame): string =>
  `${frame.function ?? baseName(frame.address)}\0${baseName(frame.file ?? '')}`;

export function siteChanges(a: Compared, b: Compared): SiteChange[] {
  const [before, after] = [asSeenIn(b, a), asSeenIn(a, b)].map((sites) =>
    groupBy(sites, (site) => `${callKey(site)}\0${functionOf(site)}`),
  );
  return [...new Set([...before.keys(), ...after.keys()])]
    .flatMap((key) => pairs(before.get(key) ?? [], after.get(key) ?? []))
    .filter(([was, is]) => (was.length > 0 || isAbsent(is, b, a)) && (is.length > 0 || isAbsent(was, a, b)))
    .map(([was, is]) => changeOf(was, a, is, b))
    .sort((one, other) => weightOf(other) - weightOf(one) || byLargestChange(one, other));
}

/** An RCCL call is brief however long its kernel waits. */
const weightOf = ({ change_ns, wait_change_ns }: SiteChange): number =>
  Math.max(Math.abs(change_ns), Math.abs(wait_change_ns ?? 0));

/** A function can be a thin wrapper in one run and a site in the other. Then it is the site in both. */
function asSeenIn(other: Compared, { sites }: Compared): Site[] {
  const theirs = new Set(other.sites.map((site) => `${callKey(site)}\0${functionOf(site)}`));
  return sites.map((site) => ({
    ...site,
    ...site.path.find((frame) => theirs.has(`${callKey(site)}\0${functionOf(frame)}`)),
  }));
}

/** Of one call in one function. Lines that have moved are paired in order, or if there are more or fewer, summed. */
function pairs(before: Site[], after: Site[]): [Site[], Site[]][] {
  const [was, is] = [before, after].map((sites) =>
    groupBy(
      sites.toSorted((a, b) => positionOf(a) - positionOf(b)),
      positionOf,
    ),
  );
  const positions = new Set([...was.keys(), ...is.keys()]);
  if (positions.size === Math.max(was.size, is.size))
    return Array.from(positions, (position) => [was.get(position) ?? [], is.get(position) ?? []]);
  const moved = [...is.values()];
  return was.size === is.size ? Array.from(was.values(), (sites, index) => [sites, moved[index]]) : [[before, after]];
}

/** A summary lists only the longest sites. One that it lacks took no time only if little of that call's is unlisted. */
function isAbsent(sites: Site[], run: Compared, other: Compared): boolean {
  const timeIn = (rows: Pick<Site, 'domain' | 'name' | 'total_ns'>[], { ranks }: Compared): number =>
    sum(rows.filter((row) => callKey(row) === callKey(sites[0])).map(({ total_ns }) => total_ns)) / ranks.length;
  return timeIn(other.calls, other) - timeIn(other.sites, other) <= (1 - leastSiteCoverage) * timeIn(sites, run);
}

function changeOf(was: Site[], a: Compared, is: Site[], b: Compared): SiteChange {
  const perRank = (field: 'total_ns' | 'count' | 'wait_ns'): [number, number] => [
    sum(was.map((site) => site[field] ?? 0)) / a.ranks.length,
    sum(is.map((site) => site[field] ?? 0)) / b.ranks.length,
  ];
  const lineOf = (sites: Site[]): number | null =>
    new Set(sites.map(({ line }) => line)).size === 1 ? sites[0].line : null;
  const [{ domain, name, address, function: caller, file }] = [...is, ...was];
  const [a_count, b_count] = perRank('count');
  const hasWaits = [...was, ...is].every(({ wait_ns }) => wait_ns !== null);
  return {
    ...{ domain, name, address, function: caller, file, line: lineOf(is.length > 0 ? is : was), a_line: lineOf(was) },
    ...{ ...change(...perRank('total_ns')), a_count, b_count },
    wait_change_ns: hasWaits ? change(...perRank('wait_ns')).change_ns : null,
  };
}
