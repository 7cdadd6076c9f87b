// Where a rank's time went, in parts that add up to its time in the steps, or in a job without steps.
import { exposedWaitNs, judgedRanks } from '../model/judged-time.ts';
import type { Summary } from '../model/summary.ts';

export const shareNames = {
  compute: 'compute',
  overlapped: 'compute with communication',
  transfer: 'transfer',
  communication: 'waiting or transfer (not measured)',
  waiting: 'waiting',
  setup: 'MPI start-up and end',
  copies: 'copies',
  idle: 'GPU idle',
} as const;

export type Share = keyof typeof shareNames;
export type TimeShares = Record<Share, number>;

export const shares = Object.keys(shareNames) as Share[];

/** By rank. */
export function timeShares(summary: Summary): TimeShares[] {
  return judgedRanks(summary).map(sharesOf);
}

export function allMatched({ messages, collectives }: Summary): boolean {
  return messages.unmatched === 0 && collectives.every(({ unmatched }) => unmatched === 0);
}

function sharesOf(rank: Summary['ranks'][number]): TimeShares {
  const inCalls = rank.exposed_comm_ns ?? rank.mpi_ns ?? 0;
  // Waiting for the others in MPI_Finalize stays waiting.
  const setup = Math.max(0, Math.min(rank.setup_ns ?? 0, inCalls - (rank.wait_ns ?? 0)));
  const exposed = inCalls - setup;
  // Each part of communication is taken to be hidden under compute alike.
  const hidden = rank.overlapped_comm_ns ?? 0;
  const waiting = Math.min(exposed, exposedWaitNs(rank));
  const unmeasured = rank.unmeasured_ns === null ? 1 : rank.unmeasured_ns / (exposed + hidden || 1);
  const communication = Math.min(exposed - waiting, exposed * unmeasured);
  return {
    compute: rank.compute_ns ?? Math.max(0, rank.wall_ns - inCalls),
    overlapped: hidden,
    transfer: exposed - waiting - communication,
    communication,
    waiting,
    setup,
    copies: rank.copy_ns ?? 0,
    idle: rank.idle_ns ?? 0,
  };
}

/** Each part as a fraction of all these ranks' time. */
export function meanShares(ranks: readonly TimeShares[]): TimeShares {
  const sums = shares.map((share) => ranks.reduce((sum, rank) => sum + rank[share], 0));
  const whole = sums.reduce((sum, each) => sum + each, 0) || 1;
  return Object.fromEntries(shares.map((share, index) => [share, sums[index] / whole])) as TimeShares;
}
