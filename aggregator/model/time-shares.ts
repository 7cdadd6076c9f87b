// Where a rank's time went: useful work and named losses, which add up. It runs in the browser too.
import { exposedWaitNs, type Judged, judgedRanks } from './judged-time.ts';
import type { Summary } from './summary.ts';

export const shareNames = {
  compute: 'useful work',
  overlapped: 'useful work beside communication',
  waiting: 'waiting',
  latency: 'small messages',
  transfer: 'transfer',
  communication: 'waiting or transfer (not measured)',
  io: 'I/O',
  starved: 'lack of cores',
  blocked: 'sleep or blocking',
  collecting: 'garbage collection',
  copies: 'copies',
  idle: 'GPU idle',
  setup: 'start-up and end',
  unrecorded: 'not recorded',
} as const;

export type Share = keyof typeof shareNames;
export type TimeShares = Record<Share, number>;

export const shares = Object.keys(shareNames) as Share[];

/** The share that each of `time.losses` sums. */
export const lossShares = {
  waiting_ns: 'waiting',
  latency_ns: 'latency',
  transfer_ns: 'transfer',
  unmeasured_ns: 'communication',
  io_ns: 'io',
  cpu_starved_ns: 'starved',
  blocked_ns: 'blocked',
  garbage_collection_ns: 'collecting',
  copies_ns: 'copies',
  gpu_idle_ns: 'idle',
  start_up_ns: 'setup',
  unrecorded_ns: 'unrecorded',
} as const satisfies Record<keyof Summary['time']['losses'], Share>;

export interface RankShares {
  whole: TimeShares[];
  /** Over the steps, if the job has any. Else it is `whole` itself. */
  judged: TimeShares[];
}

const known = new WeakMap<Summary['ranks'], RankShares>();

/** By rank. They are worked out once, so the rows must have their losses. */
export function rankShares(summary: Judged): RankShares {
  if (!known.has(summary.ranks)) {
    const [whole, rows] = [summary.ranks.map(sharesOf), judgedRanks(summary)];
    known.set(summary.ranks, { whole, judged: rows === summary.ranks ? whole : rows.map(sharesOf) });
  }
  return known.get(summary.ranks) as RankShares;
}

export const timeShares = (summary: Judged): TimeShares[] => rankShares(summary).judged;

/** Over all of the job's time. A rank that starts late or ends early holds its place in the job all the same. */
export function sharesInJob(summary: Judged, elapsedNs: number): TimeShares[] {
  const absentNs = (index: number): number => Math.max(0, elapsedNs - summary.ranks[index].wall_ns);
  return rankShares(summary).whole.map((own, index) => ({ ...own, setup: own.setup + absentNs(index) }));
}

/** For a chart, in which useful work is one part whatever runs beside it. */
export const usefulAsOne = (parts: TimeShares): TimeShares => ({
  ...parts,
  compute: parts.compute + parts.overlapped,
  overlapped: 0,
});

export function allMatched({ messages, collectives }: Summary): boolean {
  return messages.unmatched === 0 && collectives.every(({ unmatched }) => unmatched === 0);
}

/** Hands out parts of some time, none greater than what is left of it. */
function pot(leftNs: number): (ns?: number | null) => number {
  return (ns = leftNs) => {
    const takenNs = Math.max(0, Math.min(leftNs, ns ?? 0));
    leftNs -= takenNs;
    return takenNs;
  };
}

/** Samples, gauges and calls may each claim the same moment. It goes to the most exact of them. */
export function sharesOf(rank: Summary['ranks'][number]): TimeShares {
  const inCalls = rank.exposed_comm_ns ?? rank.mpi_ns ?? 0;
  const hidden = rank.overlapped_comm_ns ?? 0;
  const ofCalls = pot(inCalls);
  // Waiting for the others in MPI_Finalize stays waiting.
  const inSetup = ofCalls(Math.min(rank.setup_ns ?? 0, inCalls - (rank.wait_ns ?? 0)));
  const exposed = inCalls - inSetup;
  const waiting = ofCalls(exposedWaitNs(rank));
  const inFileCalls = ofCalls(rank.mpi_io_ns);
  // Each part of communication is taken to be hidden under compute alike.
  const unmeasured = rank.unmeasured_ns === null ? 1 : rank.unmeasured_ns / (exposed + hidden || 1);
  const communication = ofCalls(exposed * unmeasured);

  const computeNs = rank.compute_ns ?? Math.max(0, rank.wall_ns - inCalls);
  const hasGpu = (rank.idle_ns ?? rank.copy_ns) !== null;
  // Where an imported file lacks many kernels, none of the time between the others is known to be idle.
  const unknownNs =
    hasGpu && rank.idle_ns === null ? rank.wall_ns - computeNs - hidden - inCalls - (rank.copy_ns ?? 0) : null;
  // What holds up a GPU's host is a loss only while the GPU has nothing to run.
  const ofHost = pot(rank.idle_ns ?? unknownNs ?? computeNs);
  const [unrecorded, beforeKernels] = [ofHost(unknownNs ?? rank.unrecorded_ns), ofHost(rank.idle_outside_steps_ns)];
  const ofOwnWork = [rank.io_ns, rank.garbage_collection_ns, rank.cpu_starved_ns, rank.blocked_ns];
  const [io, collecting, starved, blocked] = ofOwnWork.map((ns) => ofHost(hasGpu ? 0 : (ns ?? 0)));
  const busy = Math.max(0, 1 - (rank.other_gpus_idle_ns ?? 0) / (computeNs + hidden || 1));
  return {
    compute: hasGpu ? busy * computeNs : ofHost(),
    overlapped: busy * hidden,
    waiting,
    latency: ofCalls(rank.latency_ns),
    transfer: ofCalls(),
    communication,
    io: io + inFileCalls,
    starved,
    blocked,
    collecting,
    copies: rank.copy_ns ?? 0,
    idle: hasGpu ? ofHost() + (1 - busy) * (computeNs + hidden) : 0,
    setup: inSetup + beforeKernels,
    unrecorded,
  };
}

/** Each part as a fraction of all these ranks' time. */
export function meanShares(ranks: readonly TimeShares[]): TimeShares {
  const sums = shares.map((share) => ranks.reduce((sum, rank) => sum + rank[share], 0));
  const whole = sums.reduce((sum, each) => sum + each, 0) || 1;
  return Object.fromEntries(shares.map((share, index) => [share, sums[index] / whole])) as TimeShares;
}

/** The job's division, as fractions of its elapsed time. */
export function jobShares({ elapsed_ns, useful_ns, losses }: Summary['time']): TimeShares {
  const parts = { ...meanShares([]), compute: useful_ns / (elapsed_ns || 1) };
  for (const [field, share] of Object.entries(lossShares)) {
    parts[share] = losses[field as keyof typeof losses] / (elapsed_ns || 1);
  }
  return parts;
}
