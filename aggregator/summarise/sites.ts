// The longest call sites.
import type { PassResults } from '../merge/run-passes.ts';
import type { Summary } from '../model/summary.ts';
import type { Total } from '../profile/total.ts';
import { longestFirst, spreadOf } from '../profile/totals.ts';
import type { CallSites } from '../read/sites/call-sites.ts';

const mostSites = 200;

export async function summariseSites(
  results: PassResults,
  callSites: CallSites,
  hasWaits: boolean,
): Promise<Summary['sites']> {
  const { places } = results.endpoints.catalogue;
  const waits = new Map(places.map(({ name, site }, place) => [`${name}\0${site}`, results.causes.byPlaceNs[place]]));
  const waitOf = ({ domain, name, site, totalNs }: Total): number | undefined => {
    const ns = waits.get(`${name}\0${site}`);
    // An estimate may overshoot.
    return ns && results.thinning && domain === 'mpi' ? Math.min(ns, totalNs) : ns;
  };
  // An RCCL call is brief however long its kernel waits.
  const sites = longestFirst(results.totals.sites.values())
    .sort((a, b) => Math.max(b.totalNs, waitOf(b) ?? 0) - Math.max(a.totalNs, waitOf(a) ?? 0))
    .slice(0, mostSites);
  const paths = await callSites.framesOf(sites.map(({ recordedSite }) => recordedSite));
  return sites.map((total, index) => ({
    domain: total.domain,
    name: total.name,
    ...(paths[index].at(0) ?? { address: '', function: null, file: null, line: null }),
    address: total.site,
    path: paths[index],
    count: total.count,
    total_ns: total.totalNs,
    wait_ns: hasWaits ? (waitOf(total) ?? null) : null,
    spread: spreadOf(total),
  }));
}
