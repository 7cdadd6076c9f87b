// Each rank's time in small and in large transfers, without its waiting for others.
import { isOfClass } from '../../tables/mpi-classes.ts';
import { joinedKey } from '../base/keys.ts';
import { addTo, sum } from '../base/numbers.ts';
import { knownUntilNs } from '../merge/plan.ts';
import type { PassResults } from '../merge/run-passes.ts';
import type { Place } from '../model/matches.ts';
import type { TimeSplit } from '../profile/time-use.ts';
import { mostSmallBytes } from '../replay/loads.ts';
import { sumOf } from '../replay/transfers.ts';

export type Size = 'small' | 'large';

export interface Posts extends Place {
  count: number;
  bytes: number;
  ns: number;
}

/** By rank: over the whole job, and within the time that it is judged by. */
export type TransferTimes = Record<'job' | 'judged', Float64Array>;

/** The time in calls that begin a transfer, as far as the replay takes it for work: non-blocking ones, and brief sends. */
export function postsOf({ totals, endpoints, causes, links, plan, work }: PassResults, size: Size): Posts[] {
  // The totals reach past a size cap, and beyond a part of the job.
  if (Number.isFinite(knownUntilNs(plan)) || work.isPart) return [];
  const keys = endpoints.catalogue.places.map(({ name, site }) => joinedKey(name, site));
  const knownNs = new Map(keys.map((key, place) => [key, causes.byPlaceNs[place]]));
  for (const { place, cells } of links?.transfers?.kinds ?? []) addTo(knownNs, keys[place], sumOf(cells).ns);
  return [...totals.sites.values()]
    .filter(
      ({ name, count, bytes }) => isOfClass(name, 'post') && bytes <= count * mostSmallBytes.mpi === (size === 'small'),
    )
    .map(({ name, site, count, bytes, totalNs }) => ({
      ...{ name, site, count, bytes },
      ns: Math.max(0, totalNs - (knownNs.get(joinedKey(name, site)) ?? 0)),
    }));
}

/** By rank: its part of these, by how much of its communication nothing else accounts for. */
export function postingNs({ plan, ranks, causes, links }: PassResults, posts: Posts[]): Float64Array {
  const restsNs = new Float64Array(plan.job.size);
  if (!links?.transfers) return restsNs;
  const { small, large } = links.transfers.byRank;
  for (const { rank, split, setupNs } of ranks) {
    const knownNs = setupNs + causes.waitNs[rank] + causes.unseenNs[rank] + small[rank] + large[rank];
    restsNs[rank] = Math.max(0, communicationNs(split) - knownNs);
  }
  const share = Math.min(1, sum(posts.map(({ ns }) => ns)) / sum(restsNs)) || 0;
  return restsNs.map((ns) => Math.round(ns * share));
}

/**
 * As much is taken to be hidden by kernels as of all communication, and that is left out. Null until the job has been
 * replayed, and where it cannot be.
 */
export function transferTimes(results: PassResults, size: Size): TransferTimes | null {
  const byRank = results.links?.transfers?.byRank;
  if (!byRank) return null;
  const [staysNs, judgedNs] = [byRank[size], size === 'small' ? byRank.judgedSmall : byRank.judgedLarge];
  const whole = postingNs(results, postsOf(results, size));
  const judged = new Float64Array(whole.length);
  for (const { rank, split, setupNs } of results.ranks) {
    const share = Math.min(1, (whole[rank] + staysNs[rank]) / (communicationNs(split) - setupNs)) || 0;
    whole[rank] = Math.round(share * Math.max(0, split.exposedNs - setupNs));
    judged[rank] = Math.round(whole[rank] * (staysNs[rank] > 0 ? judgedNs[rank] / staysNs[rank] : 1));
  }
  return { job: whole, judged };
}

const communicationNs = ({ exposedNs, overlappedNs }: TimeSplit): number => exposedNs + (overlappedNs ?? 0);
