// How the time of a mean rank changed.

import { groupBy } from '../base/lists.ts';
import { sum } from '../base/numbers.ts';
import { jobShares, shares } from '../model/time-shares.ts';
import type { Compared } from './compared.ts';
import type { CallChange, CollectiveChange, PartChange, ShareChange, TimeChange } from './types.ts';

type RankRow = Compared['ranks'][number];

/** A summary lists only the longest call sites, so they speak for a call only if they hold nearly all of its time. */
export const leastSiteCoverage = 0.95;

export const callKey = ({ domain, name }: { domain: string; name: string }): string => `${domain} ${name}`;

const partsOfRank: Record<PartChange['name'], (row: RankRow) => number | null> = {
  compute: ({ compute_ns, overlapped_comm_ns }) =>
    compute_ns === null ? null : compute_ns + (overlapped_comm_ns ?? 0),
  transfer: ({ exposed_comm_ns, wait_ns }) =>
    exposed_comm_ns === null ? null : Math.max(0, exposed_comm_ns - (wait_ns ?? 0)),
  waiting: ({ wait_ns }) => wait_ns,
  copies: ({ copy_ns }) => copy_ns,
  idle: ({ idle_ns }) => idle_ns,
};

export function partChanges(a: Compared, b: Compared): PartChange[] {
  const changes = Object.entries(partsOfRank).flatMap(([name, partOf]) => {
    const [before, after] = [a, b].map(({ ranks }) => mean(ranks.flatMap((row) => partOf(row) ?? [])));
    const isMeasured = before !== undefined && after !== undefined && before + after > 0;
    return isMeasured ? [{ name: name as PartChange['name'], ...change(before, after) }] : [];
  });
  return changes.sort(byLargestChange);
}

/** The summary of an older release has no division of the time, so then only the coarse parts compare. */
export function shareChanges(a: Compared, b: Compared): ShareChange[] {
  if (!a.time || !b.time) return partChanges(a, b).map(({ name, ...times }) => ({ share: name, ...times }));
  const [before, after] = [a.time, b.time].map(
    (time) => (share: ShareChange['share']) => jobShares(time)[share] * time.elapsed_ns,
  );
  return shares
    .map((share) => ({ share, ...change(before(share), after(share)) }))
    .filter(({ a_ns, b_ns }) => a_ns + b_ns > 0)
    .sort(byLargestChange);
}

export function callChanges(a: Compared, b: Compared): CallChange[] {
  const [before, after] = [a, b].map(callsPerRank);
  const absent = { ns: 0, count: 0, waitNs: 0 };
  const changes = [...new Map([...before, ...after])].map(([key, { domain, name }]): CallChange => {
    const [was, is] = [before.get(key) ?? absent, after.get(key) ?? absent];
    const time = change(was.ns, is.ns);
    const waitNs = was.waitNs === null || is.waitNs === null ? null : Math.round(is.waitNs - was.waitNs);
    const parts = { wait_change_ns: waitNs, transfer_change_ns: waitNs === null ? null : time.change_ns - waitNs };
    return { domain, name, ...time, a_count: was.count, b_count: is.count, ...parts };
  });
  return changes.sort(byLargestChange);
}

/** Communicators are named anew in each run, so the rows of one operation are taken together. */
export function collectiveChanges(a: Compared, b: Compared): CollectiveChange[] {
  const operationOf = ({ library, op }: Compared['collectives'][number]): string => `${library} ${op}`;
  const [before, after] = [a, b].map(({ collectives }) => groupBy(collectives, operationOf));
  const changes = [...new Map([...before, ...after])].map(([key, [{ library, op }]]): CollectiveChange => {
    const changeOf = (nsOf: (row: Compared['collectives'][number]) => number): TimeChange =>
      change(
        sum((before.get(key) ?? []).map(nsOf)) / a.ranks.length,
        sum((after.get(key) ?? []).map(nsOf)) / b.ranks.length,
      );
    const wait = changeOf(({ wait_ns }) => wait_ns ?? 0);
    return { library, op, wait, transfer: changeOf(({ transfer_ns, ranks }) => (transfer_ns ?? 0) * ranks.length) };
  });
  const size = ({ wait, transfer }: CollectiveChange): number =>
    Math.abs(wait.change_ns) + Math.abs(transfer.change_ns);
  return changes.filter((one) => size(one) > 0).sort((one, other) => size(other) - size(one));
}

function callsPerRank({ calls, sites, ranks }: Compared) {
  const measured = groupBy(
    sites.filter(({ domain, wait_ns }) => domain === 'mpi' && wait_ns !== null),
    callKey,
  );
  return new Map(
    calls.map(({ domain, name, total_ns, count }) => {
      const own = measured.get(callKey({ domain, name })) ?? [];
      const isCovered = own.length > 0 && sum(own.map((site) => site.total_ns)) >= leastSiteCoverage * total_ns;
      const waitNs = isCovered ? sum(own.map(({ wait_ns }) => wait_ns ?? 0)) / ranks.length : null;
      return [
        callKey({ domain, name }),
        { domain, name, ns: total_ns / ranks.length, count: count / ranks.length, waitNs },
      ];
    }),
  );
}

export function change(beforeNs: number, afterNs: number): TimeChange {
  const [a_ns, b_ns] = [Math.round(beforeNs), Math.round(afterNs)];
  return { a_ns, b_ns, change_ns: b_ns - a_ns };
}

export const byLargestChange = (a: TimeChange, b: TimeChange): number => Math.abs(b.change_ns) - Math.abs(a.change_ns);
const mean = (values: number[]): number | undefined => (values.length > 0 ? sum(values) / values.length : undefined);
