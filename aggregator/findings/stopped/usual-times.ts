// How long a call or a kernel usually takes, and so when it is overdue.
import type { Summary } from '../../model/summary.ts';
import { leastHangNs, type OpenCall } from './positions.ts';

/** The longest that a call or a kernel like this has taken before. */
export type UsualNs = (stay: Pick<OpenCall, 'name'> & Partial<OpenCall>) => number;

/** A stay is overdue at this many times the longest of its kind before. */
export const overdueFactor = 2;

/** Given how long the open calls have lasted: no earlier call that is briefer than this makes any of them usual. */
export function leastUsualNs(openNs: number[]): number {
  // These are on the ranks' own clocks.
  const drift = 0.99;
  const longNs = openNs.filter((ns) => ns >= drift * leastHangNs);
  return (drift * longNs.reduce((least, ns) => Math.min(least, ns), Number.POSITIVE_INFINITY)) / overdueFactor;
}

/** For a kernel only the mean is known without the hang itself, which an abort may have put among the kernels. */
export function longestBefore({ calls, collectives }: Summary): UsualNs {
  const longest = new Map(calls.map(({ name, max_ns }) => [name, max_ns]));
  const means = new Map<string, number>();
  for (const { communicator, op, count, ranks, wait_ns, transfer_ns } of collectives) {
    if (count > 0) means.set(`${communicator} ${op}`, ((wait_ns ?? 0) / ranks.length + (transfer_ns ?? 0)) / count);
  }
  const longestOverMean = 3;
  return ({ name, onGpu, needs = [] }) =>
    onGpu && needs.length > 0
      ? longestOverMean * (means.get(`${needs[0].communicator.label} ${needs[0].operation}`) ?? 0)
      : (longest.get(name) ?? 0);
}
