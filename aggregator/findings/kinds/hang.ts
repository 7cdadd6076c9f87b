// Waits that are overdue are followed through the wait-for graph, either into a deadlock or to ranks
// that wait for nobody. Those are at fault unless they get on, however many ranks wait in between.

import { involvesOthers } from '../../../tables/mpi-classes.ts';
import type { Merge } from '../../model/merge.ts';
import { ranksMissingCalls, showsLastKernels } from '../../model/unseen.ts';
import { communicates } from '../../profile/activities.ts';
import type { Finder, Found } from '../evidence.ts';
import { largestFirst } from '../groups.ts';
import { type Awaited, hasDroppedOut } from '../stopped/awaited.ts';
import { HangFindings } from '../stopped/hang-findings.ts';
import { findLeavers } from '../stopped/leavers.ts';
import { type Blocked, leastHangNs, type Position, type Positions, settledNs } from '../stopped/positions.ts';
import { getsOn } from '../stopped/progress.ts';
import { stateOf } from '../stopped/states.ts';
import { hangOnUnwatchedGpus } from '../stopped/unwatched-gpus.ts';
import { longestBefore, overdueFactor, type UsualNs } from '../stopped/usual-times.ts';
import { WaitGraph } from '../stopped/wait-graph.ts';
import type { Wording } from '../stopped/wording.ts';

const mostFindings = 5;

export const hang: Finder = async ({ merge, positions, awaited, wording }) => {
  const blocked = [...positions.values()].filter(
    (position): position is Blocked =>
      position.call !== undefined && position.call.ageNs >= settledNs && communicates(position.call.api),
  );
  const isHeldByKernel = ({ kernel }: Position): boolean => kernel?.before !== undefined && kernel.forNs >= leastHangNs;
  const isSuspect =
    blocked.some(({ call }) => call.ageNs >= leastHangNs) || [...positions.values()].some(isHeldByKernel);
  const found = isSuspect ? await new Hangs(merge, positions, blocked, awaited, wording).findings() : [];
  return found.length > 0 ? found : hangOnUnwatchedGpus(merge, positions, wording, longestBefore(merge.summary));
};

class Hangs {
  private readonly graph: WaitGraph;
  private readonly blocked: Map<number, Blocked>;
  private readonly leavers: Set<number>;

  constructor(
    private readonly merge: Merge,
    private readonly positions: Positions,
    blocked: Blocked[],
    private readonly awaited: Map<number, Awaited>,
    private readonly wording: Wording,
  ) {
    this.blocked = new Map(blocked.map((position) => [position.rank, position]));
    const lasting = [...awaited].filter(([rank]) => this.blocked.has(rank));
    const graphOf = (isFollowed: (rank: number, wait: Awaited) => boolean): WaitGraph =>
      new WaitGraph(merge.job.size, new Map(lasting.filter(([rank, wait]) => isFollowed(rank, wait))));
    const plain = graphOf((_, { why }) => why !== 'mismatch');
    const leavers = findLeavers(positions, new Map(lasting), plain.deadlocks());
    for (const rank of leavers) this.blocked.delete(rank);
    this.leavers = leavers;
    this.graph =
      leavers.size === 0
        ? plain
        : graphOf((rank, { why, ranks }) => !leavers.has(rank) && (why !== 'mismatch' || leavers.has(ranks[0])));
  }

  async findings(): Promise<Found[]> {
    const { graph, awaited } = this;
    const tell = new HangFindings(this.merge, graph, this.blocked, awaited, this.leavers, this.wording);
    // A deadlock never ends, so it need not outlast the call's usual time.
    const deadlocks = graph.deadlocks().filter((ranks) => tell.longest(ranks) >= leastHangNs);
    const explained = new Set(graph.behind(deadlocks.flat()));
    const usualNs = longestBefore(this.merge.summary);
    const overdue = [...this.blocked.values()].filter(
      ({ rank, call }) => !explained.has(rank) && call.ageNs >= Math.max(leastHangNs, overdueFactor * usualNs(call)),
    );
    const roots = this.stillRoots(overdue, usualNs);
    const isWaiter = (rank: number): boolean => this.blocked.has(rank) && (awaited.has(rank) || !graph.isAwaited(rank));
    const missingCalls = new Set(ranksMissingCalls(this.merge.job));
    const unseen = roots.filter((rank) => !isWaiter(rank) && missingCalls.has(rank));
    const stopped = roots.flatMap((rank) =>
      isWaiter(rank) || missingCalls.has(rank) ? [] : (this.positions.get(rank) ?? []),
    );
    const absentees = this.exceptUnseenWaiters(stopped);
    const unwatched = absentees.length > 0 ? [] : stopped.map(({ rank }) => rank);
    const untraced = roots.filter((rank) => !this.positions.has(rank));
    const stalled = tell.blockedOf(roots.filter(isWaiter));
    const causeOf = ({ rank, call }: Blocked): string =>
      awaited.get(rank)?.why === 'mismatch' ? `${call.needs[0].communicator.key}` : this.wording.call(call);
    const absences: Found[] = [];
    for (const group of largestFirst(absentees, (position) => stateOf(position, this.wording)).slice(0, mostFindings))
      absences.push(await tell.absence(group));
    const inKernel = [...this.positions.values()].filter(
      ({ kernel }) => kernel && kernel.forNs >= Math.max(leastHangNs, overdueFactor * usualNs(kernel)),
    );
    const found = [
      ...(deadlocks.length > 0 ? [tell.deadlock(deadlocks)] : []),
      ...absences,
      ...(untraced.length > 0 ? [tell.untraced(untraced)] : []),
      ...(unseen.length > 0 ? [tell.unseen(unseen)] : []),
      ...(unwatched.length > 0 ? [tell.unwatched(unwatched)] : []),
      ...largestFirst(stalled, causeOf)
        .slice(0, mostFindings)
        .map((group) => tell.stall(group, inKernel)),
    ];
    const held = inKernel.filter(({ kernel }) => kernel?.before);
    return found.length === 0 && held.length > 0 ? [tell.kernel(held)] : found;
  }

  /** The ranks at which these waits end, but for the waits that will be over if the job goes on as it does. */
  private stillRoots(overdue: Blocked[], usualNs: UsualNs): number[] {
    const { graph, merge, positions } = this;
    const waiters = overdue.map(({ rank }) => rank);
    const fromNs = overdue.reduce((least, { call }) => Math.min(least, call.startNs), Number.POSITIVE_INFINITY);
    const moves = (position?: Position): boolean =>
      position !== undefined && !this.leavers.has(position.rank) && getsOn(merge, position, fromNs, usualNs);
    const roots = graph.rootsOf(waiters);
    const moving = new Set(roots.filter((rank) => moves(positions.get(rank))));
    // A call with no recorded partner may await any rank.
    const aimless = overdue.filter(
      ({ rank, call }) => !this.awaited.has(rank) && (call.onGpu || involvesOthers(call.name)),
    );
    if (aimless.length > 0 && [...positions.values()].some(moves)) for (const { rank } of aimless) moving.add(rank);
    return graph.rootsOf(waiters, [...moving]);
  }

  /** One that has made the calls that others wait in, and whose kernels are not traced, may be waiting like them. */
  private exceptUnseenWaiters(stopped: Position[]): Position[] {
    const plain = [...this.awaited].filter(([rank, { why }]) => why !== 'stuck' || !this.blocked.get(rank)?.call.onGpu);
    const missed = new Set([...new Set(plain.map(([, wait]) => wait))].flatMap(({ ranks }) => ranks));
    return stopped.filter(
      (one) => showsLastKernels(one.process) || missed.has(one.rank) || one.life === 'finished' || hasDroppedOut(one),
    );
  }
}
