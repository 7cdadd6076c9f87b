// Finds the loops in which a thread polls and does nothing else, with or without naps. Such a loop is one long wait.
//
// A loop is a thread's polls in a row. It ends in the call that completes something, or at a call that is no poll.
import { EndpointFlag } from '../../tables/endpoints.ts';
import { isOfClass } from '../../tables/mpi-classes.ts';
import { Api, MessageFlag } from '../../tables/records.ts';
import { trafficOf } from '../../tables/traffic.ts';
import { StayKind, type Stays } from '../match/stays.ts';
import type { Batch } from '../model/batch.ts';
import type { CallPlaces } from '../store/addon.ts';
import { isRange, type Kind } from './activities.ts';
import type { Listeners } from './listeners.ts';
import { type Loop, Naps } from './naps.ts';
import type { TimeUse } from './time-use.ts';

/** Polls this close together leave no time for work. */
export const busyGapNs = 5000;
const mostBusyGapNs = 10 * busyGapNs;

enum Is {
  other = 0,
  test = 1,
  probe = 2,
  receive = 3,
  completion = 4,
  /** It says nothing of what the thread does between two polls. */
  range = 5,
}

interface OpenLoop extends Loop {
  thread: number;
  /** The row of the call that it waited for, or -1. */
  row: number;
  /** The time before it, if that followed a success of the same call: it may have been a nap too. */
  leadNs: number;
}

const isBusy = ({ betweenNs, gaps, lastGapNs }: Loop): boolean =>
  betweenNs < gaps * busyGapNs + mostBusyGapNs && !(lastGapNs >= mostBusyGapNs);

export class PollingLoops {
  /** Between polls that were not taken for waiting. */
  betweenPollsNs = 0;
  /** The part of it in loops that go on until they find what they ask for. */
  untilDoneNs = 0;
  /** By activity. */
  private readonly classes: Is[] = [];
  private hasPolls = false;
  private readonly open = new Map<number, OpenLoop>();
  private readonly naps: Naps;
  private polled = { fromNs: new Float64Array(0), flags: new Int32Array(0) };

  constructor(
    private readonly rank: { timeUse: TimeUse; stays: Stays },
    private readonly listeners: Listeners,
    private readonly placeOf: (activity: number) => number,
    samplePeriodNs: number,
  ) {
    this.naps = new Naps(samplePeriodNs);
  }

  /** Activities start in order. */
  start({ api, name }: Kind): void {
    let is = isRange(api) || api === Api.mark ? Is.range : Is.other;
    if (api === Api.mpi) {
      const traffic = trafficOf(name);
      if (isOfClass(name, 'poll')) is = isOfClass(name, 'probe') ? Is.probe : Is.test;
      else if (traffic === 'receive') is = Is.receive;
      else if (traffic === 'completion' || traffic === 'incidental') is = Is.completion;
    }
    this.hasPolls ||= is === Is.test || is === Is.probe;
    this.classes.push(is);
  }

  /** Adds the waiting loops that end in this batch to the time in communication. What it returns is reused. */
  add(batch: Batch, activities: Int32Array): CallPlaces['polled'] {
    const { call } = batch;
    if (!this.hasPolls && this.listeners.runs.size === 0) return undefined;
    if (this.polled.fromNs.length < call.length) {
      this.polled = { fromNs: new Float64Array(2 * call.length), flags: new Int32Array(2 * call.length) };
    }
    const { fromNs, flags } = this.polled;
    fromNs.set(call.start.subarray(0, call.length));
    const slow = this.findLoops(batch, activities);
    flags.fill(0, 0, call.length);
    this.naps.add(
      slow.filter(({ gaps }) => gaps > 0),
      batch,
      this.mainThread,
    );
    for (const loop of slow) {
      const nappedNs = this.naps.nappedNs(loop);
      this.betweenPollsNs += loop.betweenNs - nappedNs;
      if (nappedNs === 0 && this.naps.goesOnUntilDone(loop)) this.untilDoneNs += loop.betweenNs;
      const followsNap = loop.row >= 0 && nappedNs === loop.betweenNs && this.naps.isNap(loop.site, loop.leadNs);
      const leadNs = followsNap ? loop.leadNs : 0;
      if (nappedNs + leadNs > 0) {
        this.wait(loop, loop.startNs + loop.betweenNs - nappedNs - leadNs);
        flags[loop.row] = EndpointFlag.napped;
      } else if (loop.gaps > 0) this.leaveUnjudged(loop);
    }
    for (const [from, to] of this.listeners.runs) flags.fill(EndpointFlag.listened, from, to);
    return this.polled;
  }

  /** A helper that naps and polls while this thread works does not make the rank wait. */
  private get mainThread(): number {
    return this.listeners.mainThread;
  }

  /** Since when a thread that was last seen polling had done nothing else; Infinity if it works between its polls. */
  endUnfinished(thread: number): number {
    const loop = this.open.get(thread);
    if (!loop || thread !== this.mainThread) return Number.POSITIVE_INFINITY;
    if (isBusy(loop) || this.naps.sleepsIn(loop)) return loop.startNs;
    this.betweenPollsNs += loop.betweenNs;
    this.leaveUnjudged(loop);
    return Number.POSITIVE_INFINITY;
  }

  /** Returns the main thread's loops that are not busy. */
  private findLoops({ call, message, collective }: Batch, activities: Int32Array): OpenLoop[] {
    const { start, end, repeats, idle } = call;
    const { classes, open } = this;
    const completes = this.polled.flags.fill(0, 0, call.length);
    for (const rows of [message, collective]) {
      for (let row = 0; row < rows.length; row++)
        if (rows.flags[row] & MessageFlag.completed) completes[rows.call[row]] = 1;
    }
    const slow: OpenLoop[] = [];
    for (let row = 0; row < call.length; row++) {
      const is = classes[activities[row]];
      const polls = is === Is.test || is === Is.probe;
      if (is === Is.range || (!polls && open.size === 0)) continue;
      const thread = call.thread[row];
      let loop = open.get(thread);
      if (loop) {
        const gapNs = start[row] - loop.endNs;
        const followsWork = repeats[row] > 0 && gapNs > mostBusyGapNs + (4 * idle[row]) / repeats[row];
        if (polls && !followsWork) {
          loop.site = activities[row];
          loop.endNs = end[row];
          loop.gaps += 1 + repeats[row];
          loop.betweenNs += gapNs + idle[row];
          loop.lastGapNs = repeats[row] > 0 ? Number.NaN : gapNs;
          if (!completes[row]) continue;
        }
        // What a probe or a look at a request has found is taken by the next call.
        const takes = is === Is.completion || (is === Is.receive && classes[loop.site] === Is.probe);
        const isNext = takes && gapNs < Math.max(mostBusyGapNs, loop.lastGapNs / 4 || 0);
        if (completes[row] && (polls || isNext)) loop.row = row;
        loop.succeeded = loop.row >= 0 && loop.lastGapNs >= 0;
        this.close(loop, slow);
      }
      if (!polls || (completes[row] && loop?.row === row)) continue;
      const goesOn = completes[row - 1] && activities[row - 1] === activities[row] && call.thread[row - 1] === thread;
      const leadNs = goesOn ? start[row] - end[row - 1] : 0;
      if (completes[row] && (leadNs < mostBusyGapNs || thread !== this.mainThread)) continue;
      loop = {
        ...{
          thread,
          row: completes[row] ? row : -1,
          leadNs,
          site: activities[row],
          startNs: start[row],
          endNs: end[row],
        },
        ...{ gaps: repeats[row], betweenNs: idle[row], lastGapNs: Number.NaN, succeeded: false },
      };
      if (completes[row]) slow.push(loop);
      else open.set(thread, loop);
    }
    return slow;
  }

  private close(loop: OpenLoop, slow: OpenLoop[]): void {
    this.open.delete(loop.thread);
    if (isBusy(loop)) {
      if (loop.row >= 0 && loop.gaps > 0) this.wait(loop, loop.startNs);
      else this.leaveUnjudged(loop);
    } else if (loop.thread === this.mainThread) slow.push(loop);
    else this.betweenPollsNs += loop.betweenNs;
  }

  /** Its polls may have waited or moved data. Their time is put in one piece. */
  private leaveUnjudged({ thread, site, startNs, endNs, betweenNs }: OpenLoop): void {
    if (thread === this.mainThread)
      this.rank.stays.add(StayKind.inPolls, startNs, endNs - betweenNs, this.placeOf(site));
  }

  private wait({ thread, row, endNs }: OpenLoop, fromNs: number): void {
    this.polled.fromNs[row] = fromNs;
    if (thread === this.mainThread) this.rank.timeUse.addCommunication(fromNs, endNs);
  }
}
