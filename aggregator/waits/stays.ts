// Judges the stays of match/stays.ts. A one-sided call that ends just after a rank let go of what it needs has waited
// for that rank. A call that never ended has waited too. Of the rest, nothing is known.
import { EndpointFlag } from '../../tables/endpoints.ts';
import { partitionPoint } from '../base/lists.ts';
import { entry, largest, sum } from '../base/numbers.ts';
import type { Join } from '../match/join.ts';
import { Stay, StayKind } from '../match/stays.ts';
import { alignTime } from '../model/align-time.ts';
import type { NodeClock } from '../model/job.ts';
import { WaitKind } from './wait-record.ts';
import { shortestWaitNs, type WaitSpiller } from './waits.ts';

/** By `StayKind`. */
const withoutPartner = [WaitKind.unended, WaitKind.unseen, WaitKind.unseen, WaitKind.inWindow, WaitKind.inPolls];
const mostCandidates = 16;
/** Of the wait, how much more a stay may last. Calling MPI is commoner than the other releases, and so proves less. */
const mostAfter = { returns: 0.25, other: 0.5 };
/** The rows of the join that it borrows. */
const [waiter, cause] = [0, 1];

export class StayAnalyser {
  private records: Float64Array = new Float64Array(0);
  private readonly widestErrorNs: number;

  /** `onHeld` is told of the rows of a waiter and its cause. */
  constructor(
    private readonly join: Pick<Join, 'sides' | 'catalogue'>,
    private readonly waits: WaitSpiller,
    private readonly ranks: { nodeOfRank: Int32Array; taskOfRank: Int32Array },
    private readonly clocks: NodeClock[],
    private readonly onHeld: (waiter: number, cause: number) => void,
  ) {
    this.widestErrorNs = largest(waits.errorsNs);
  }

  /** Takes one partition, and changes it. */
  add(records: Float64Array): void {
    this.records = records;
    const releases = new Map<number, number[]>();
    for (let at = 0; at < records.length; at += Stay.fields) {
      const clock = this.clocks[this.nodeAt(at)];
      const startNs = alignTime(clock, records[at + Stay.end] - records[at + Stay.length]);
      records[at + Stay.end] = alignTime(clock, records[at + Stay.end]);
      records[at + Stay.length] = records[at + Stay.end] - startNs;
      if (records[at + Stay.kind] >= StayKind.returns) entry(releases, records[at + Stay.target], () => []).push(at);
    }
    for (const list of releases.values()) list.sort((a, b) => records[a + Stay.end] - records[b + Stay.end]);
    for (let at = 0; at < records.length; at += Stay.fields) {
      const kind = records[at + Stay.kind];
      if (kind < withoutPartner.length) {
        this.fill(waiter, at);
        this.waits.addUnseen(this.join.sides, waiter, withoutPartner[kind]);
        this.waits.write();
      } else if (kind < StayKind.returns) this.addHeld(at, releases.get(records[at + Stay.target]) ?? []);
    }
  }

  private addHeld(stay: number, releases: number[]): void {
    const { records, waits } = this;
    const [endNs, lengthNs] = [records[stay + Stay.end], records[stay + Stay.length]];
    const node = this.nodeAt(stay);
    const slackWith = (errorNs: number): number => Math.min(waits.errorsNs[node] + errorNs, lengthNs / 4);
    const latestNs = endNs + slackWith(this.widestErrorNs);
    const after = partitionPoint(releases, (at) => records[at + Stay.end] <= latestNs);
    const candidates = releases.slice(Math.max(0, after - mostCandidates), after);
    const isReturn = (at: number): boolean => records[at + Stay.kind] === StayKind.returns;
    // An access of several round trips may need the target to call MPI as many times.
    const absences = candidates.filter((at) => isReturn(at) && records[at + Stay.end] > endNs - lengthNs);
    const absentNs = sum(absences.map((at) => records[at + Stay.length]));
    const release = candidates.findLast((at) => {
      const afterNs = endNs - records[at + Stay.end];
      const waitNs = lengthNs - afterNs;
      const slackNs = this.nodeAt(at) === node ? 0 : slackWith(waits.errorsNs[this.nodeAt(at)]);
      const share = isReturn(at) ? mostAfter.returns : mostAfter.other;
      const heldLongEnough = (isReturn(at) ? absentNs : records[at + Stay.length]) >= waitNs / 2;
      return afterNs >= -slackNs && afterNs < share * waitNs && heldLongEnough && this.releases(at, stay);
    });
    if (release === undefined) return;
    const { readyNs, startNs, sinceNs } = this.join.sides;
    this.fill(waiter, stay);
    this.fill(cause, release);
    sinceNs[cause] = startNs[cause];
    readyNs[cause] = startNs[cause] = records[release + Stay.end];
    const waitNs = Math.min(readyNs[cause], endNs) - startNs[waiter];
    if (waitNs >= shortestWaitNs) waits.add(waiter, cause, waitNs, 0, WaitKind.one_sided, true);
    waits.write();
    this.onHeld(waiter, cause);
  }

  /** Whether it is of the kind that the stay needs. */
  private releases(release: number, stay: number): boolean {
    const { records } = this;
    const [kind, needs] = [records[release + Stay.kind], records[stay + Stay.kind]];
    if (records[release + Stay.rank] === records[stay + Stay.rank]) return false;
    if (kind === StayKind.returns) return true;
    if (records[release + Stay.window] !== records[stay + Stay.window]) return false;
    if (needs === StayKind.onPost) return kind === StayKind.posts;
    if (needs === StayKind.onOrigins) return kind === StayKind.completes;
    return kind === StayKind.unlocks && records[release + Stay.exclusive] + records[stay + Stay.exclusive] > 0;
  }

  private fill(row: number, at: number): void {
    const { records } = this;
    const { sides, catalogue } = this.join;
    const rank = records[at + Stay.rank];
    sides.endNs[row] = records[at + Stay.end];
    sides.startNs[row] = records[at + Stay.end] - records[at + Stay.length];
    sides.calledNs[row] = sides.readyNs[row] = sides.sinceNs[row] = sides.startNs[row];
    sides.rank[row] = rank;
    sides.node[row] = this.nodeAt(at);
    sides.place[row] = catalogue.renumbering[this.ranks.taskOfRank[rank]].places[records[at + Stay.place]];
    sides.flags[row] = records[at + Stay.kind] === StayKind.inKernel ? EndpointFlag.onGpu : 0;
    sides.bytes[row] = 0;
  }

  private nodeAt(at: number): number {
    return this.ranks.nodeOfRank[this.records[at + Stay.rank]];
  }
}
