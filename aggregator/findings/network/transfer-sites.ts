// The call sites whose transfers take most time, and the words that findings about transfers share.
import { trafficOf } from '../../../tables/traffic.ts';
import { joinedKey } from '../../base/keys.ts';
import { groupBy } from '../../base/lists.ts';
import { addTo, entry, largest, median, sum } from '../../base/numbers.ts';
import { formatBytes, formatCount, formatDuration, formatPercent } from '../../base/units.ts';
import { unrecordedCall } from '../../model/batch.ts';
import type { Place } from '../../model/matches.ts';
import type { Merge } from '../../model/merge.ts';
import { describeSite, qualifiedName } from '../../model/names.ts';
import type { WorkTable } from '../../model/work-table.ts';
import { sumOf } from '../../replay/transfers.ts';
import { stepTimesIn } from '../../steps/pace.ts';
import type { Results } from '../../summarise/job-samples.ts';
import { postsOf, type Size } from '../../summarise/transfers.ts';
import { whenIn } from '../when.ts';
import type { NetworkLosses, SizeLoss } from './network-losses.ts';
import { usualNsOf } from './slow-transfers.ts';

const figures = ['calls', 'operations', 'bytes', 'ns', 'farNs'] as const;
/** Summed over the ranks. */
type Figures = Record<(typeof figures)[number], number>;

export interface NamedSite {
  name: string;
  /** `MPI_Allreduce at solve.c:88` */
  words: string;
  /** The app's own that makes the call, if it is known. */
  functions?: string[];
}

export interface TransferSite extends NamedSite, Figures {
  /** How many ranks make the call. */
  callers: number;
}

const mostNamed = 200;
/** Of the time, since mixed calls and posts do not tell where their messages go. */
const leastFar = 0.25;

/** The longest come first, and those that have the same words are one. What is told as slow counts at its usual speed. */
export async function transferSitesOf(
  merge: Merge,
  results: Results,
  losses: NetworkLosses,
  size: Size,
): Promise<{ sites: TransferSite[]; all: Figures; isFar: boolean }> {
  const slow = [losses.inTime, losses.betweenNodes].flatMap((loss) => loss?.slow ?? []);
  const mended = new Map(
    slow.flatMap(({ cells, usual }) => cells.map((cell) => [cell, { ...cell, ns: usualNsOf(cell, usual) }])),
  );
  const byPlace = new Map<string, Place & Figures>();
  const rowOf = ({ name, site }: Place): Figures =>
    entry(byPlace, joinedKey(name, site), () => ({ name, site, ...added([]) }));
  for (const { place, isSmall, isFar, cells } of losses.transfers.kinds) {
    if (isSmall !== (size === 'small')) continue;
    const [row, more] = [rowOf(merge.placeOf(place)), sumOf(cells.map((cell) => mended.get(cell) ?? cell))];
    Object.assign(row, added([row, { ...more, calls: more.stays, farNs: isFar ? more.ns : 0 }]));
  }
  if (results.thinning && !results.work.isPart) holdToTotals(byPlace, merge, results, losses);
  const staying = added([...byPlace.values()]);
  for (const posts of postsOf(results, size)) {
    const row = rowOf(posts);
    Object.assign(row, { calls: posts.count, operations: posts.count, bytes: posts.bytes, ns: row.ns + posts.ns });
  }
  const rows = [...byPlace.values()].filter(({ calls }) => calls > 0).sort((a, b) => b.ns - a.ns);
  const callers = new Map(
    Array.from(results.totals.sites.values(), ({ name, site, ranks }) => [joinedKey(name, site), ranks]),
  );
  const named = await nameSites(rows.slice(0, mostNamed), merge);
  const sites = [...groupBy(named, ({ words }) => words).values()].map((same) => ({
    ...{ ...same[0], ...added(same) },
    callers: largest(same.map(({ name, site }) => callers.get(joinedKey(name, site)) ?? results.ranks.length)),
  }));
  return { sites: sites.sort((a, b) => b.ns - a.ns), all: added(rows), isFar: staying.farNs > leastFar * staying.ns };
}

/** The windows of a thinned job only estimate how often a collective was called, and the totals know. */
function holdToTotals(byPlace: Map<string, Figures>, merge: Merge, { totals }: Results, losses: NetworkLosses): void {
  const estimates = new Map<string, number>();
  for (const { place, cells } of losses.transfers.kinds) {
    const { name, site } = merge.placeOf(place);
    if (['collective', 'reduction'].includes(trafficOf(name)))
      addTo(estimates, joinedKey(name, site), sumOf(cells).stays);
  }
  for (const { name, site, count } of totals.sites.values()) {
    const [row, estimate] = [byPlace.get(joinedKey(name, site)), estimates.get(joinedKey(name, site))];
    if (row && estimate) for (const field of figures) row[field] *= count / estimate;
  }
}

const added = (rows: Figures[]): Figures =>
  Object.fromEntries(figures.map((field) => [field, sum(rows.map((row) => row[field]))])) as Figures;

export async function nameSites<One extends Place>(places: One[], { locate }: Merge): Promise<(One & NamedSite)[]> {
  const locations = await locate(places.map(({ site }) => site));
  return places.map((place) => {
    const { name, site } = place;
    if (!site) return { ...place, words: name === unrecordedCall ? "RCCL's kernel" : name };
    const location = locations.get(site);
    const words = `${name} at ${describeSite(site, location)}`;
    return { ...place, words, ...(location?.function && { functions: [qualifiedName(location.function)] }) };
  });
}

/** `MPI_Allreduce at solve.c:88 is called 5,000 times a rank with 8 B, and takes 45 µs a call` */
export function describeCalls({ words, callers, calls, operations, bytes, ns }: TransferSite): string {
  const each = formatBytes(Math.round(bytes / operations));
  const load =
    operations >= 3 * calls
      ? ` for ${formatCount(operations / calls)} transfers of ${each}`
      : bytes > 0
        ? ` with ${each}`
        : '';
  const count = Math.round(calls / callers);
  return `${words} is called ${count <= 1 ? 'once' : `${formatCount(count)} times`} a rank${load}, and takes ${formatDuration(ns / calls)} a call`;
}

/** This and the next are a sentence and a space, or nothing. */
export function slowerSteps({ spell }: SizeLoss, work: WorkTable): string {
  if (!spell) return '';
  const ratio = median(stepTimesIn(work, spell)) / median(stepTimesIn(work, spell.before));
  return `${whenIn(work, spell)}, communication grows, and steps take ${formatPercent(ratio - 1)} longer. `;
}

export const crowdedCores = ({ crowding }: NetworkLosses): string =>
  crowding > 0
    ? `The ranks also lack a core ${formatPercent(crowding)} of the time, which slows transfers: check their binding. `
    : '';
