// Holds a main thread's samples to the exact times of its calls.
//
// A running thread is sampled by its CPU time, and its wait for a core goes to the next sample. A rank that yields the
// core while it waits in MPI would so have that waiting booked on its own code. So a sample of own code counts for
// at most one period inside calls, and the time inside and outside them is then scaled to what the calls say.
import { SampleFlag } from '../../tables/records.ts';
import type { HostThread } from './host-thread.ts';

interface Row {
  key: number;
  flags: number;
  startNs: number;
  endNs: number;
}

/** A call is recorded only when it ends, so rows wait for a later one. */
const mostWaitingRows = 4096;

export class SampleBalance {
  private waiting: Row[] = [];
  private readonly sampled = { ownNs: 0, inCallsNs: 0, blockedInCallsNs: 0 };
  private ownWeightNs = 0;
  private callsNs = 0;

  constructor(
    private readonly periodNs: number,
    private readonly calls: HostThread,
    private readonly book: (key: number, ns: number) => void,
  ) {}

  add(row: Row): void {
    this.waiting.push(row);
  }

  /** Samples of which `callsNs` lay in calls, if that is known. */
  addSum(key: number, flags: number, ns: number, callsNs?: number): void {
    const { sampled } = this;
    const misplacedNs = Math.max(0, (callsNs ?? 0) - this.periodNs);
    const isOwn = (flags & (SampleFlag.blocked | SampleFlag.inCall)) === 0;
    if (isOwn) {
      sampled.ownNs += ns;
      this.ownWeightNs += ns - misplacedNs;
    } else if (!(flags & SampleFlag.blocked)) sampled.inCallsNs += ns;
    else if (flags & SampleFlag.inCall) sampled.blockedInCallsNs += ns;
    // A stack that lacks its outer frames does not show the call.
    else sampled.blockedInCallsNs += flags & SampleFlag.cut ? (callsNs ?? ns) : misplacedNs;
    this.book(key, isOwn ? ns - misplacedNs : ns);
  }

  settle(isLast: boolean): void {
    const { calls } = this;
    const knownUntilNs = calls.lastEndNs;
    const due = isLast ? this.waiting.length : this.waiting.length - mostWaitingRows;
    let at = 0;
    for (; at < this.waiting.length && (at < due || this.waiting[at].endNs <= knownUntilNs); at++) {
      const { key, flags, startNs, endNs } = this.waiting[at];
      const ns = endNs - startNs;
      const isInOpenCall = startNs >= knownUntilNs && flags & SampleFlag.inCall;
      const callsNs = isInOpenCall ? ns : calls.communicationUntil(endNs) - calls.communicationUntil(startNs);
      this.callsNs += callsNs;
      this.addSum(key, flags, ns, callsNs);
    }
    if (at > 0) this.waiting = this.waiting.slice(at);
  }

  /** The factors for what was booked of running samples. `unseenNs` is time in calls that has no sample to go to. */
  scales(callsNs = this.callsNs): { own: number; inCalls: number; unseenNs: number } {
    const { ownNs, inCallsNs, blockedInCallsNs } = this.sampled;
    const runningNs = ownNs + inCallsNs;
    // More than chance can have missed would be time in calls that were not recorded.
    const mostNs = Math.min(runningNs, ownNs + 3 * Math.sqrt(ownNs * this.periodNs));
    const measuredNs = Math.max(0, Math.min(mostNs, runningNs + blockedInCallsNs - callsNs));
    const outsideNs = Math.abs(measuredNs - ownNs) < this.periodNs / 2 ? ownNs : measuredNs;
    const insideNs = runningNs - outsideNs;
    return { own: outsideNs / this.ownWeightNs, inCalls: insideNs / inCallsNs, unseenNs: inCallsNs > 0 ? 0 : insideNs };
  }
}
