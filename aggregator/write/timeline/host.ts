// A process's calls and ranges: a track for each thread.
import { Api, domainOfApi } from '../../../tables/records.ts';
import { type Batch, unrecordedCall } from '../../model/batch.ts';
import type { Arrows } from './arrows.ts';
import type { Labels } from './labels.ts';
import { Lanes } from './lanes.ts';
import { EventType, type PerfettoFile, TextKind } from './perfetto.ts';
import type { RankTracks, Span } from './tracks.ts';

const launchesWork = /Launch|Memcpy|Memset/;

export class HostCalls {
  /** By thread; those of ranges that may end on any thread are under -1. */
  private readonly lanes = new Map<number, Lanes>();
  private readonly launches = new Map<string, boolean>();
  private readonly arrival: number;

  constructor(
    private readonly file: PerfettoFile,
    private readonly labels: Labels,
    private readonly arrows: Arrows,
    private readonly tracks: RankTracks,
    private readonly pid: number,
  ) {
    this.arrival = file.intern(TextKind.name, 'message received');
  }

  write({ call, texts }: Batch, span: Span, unfinished: boolean): void {
    const { file, labels, arrows } = this;
    const { first, entries } = arrows;
    const { keys } = labels;
    let lastThread = Number.NaN;
    let lanes: Lanes | undefined;
    for (let row = 0; row < call.length; row++) {
      const startNs = Math.round(call.start[row]);
      const endNs = Math.max(startNs, Math.round(call.end[row]));
      if (!span.holds(startNs, endNs) || (endNs === startNs && texts[call.name[row]] === unrecordedCall)) continue;
      const api = call.api[row];
      const thread = api === Api.startedRange ? -1 : call.thread[row];
      if (!lanes || thread !== lastThread) lanes = this.lanesOf(thread);
      lastThread = thread;
      const track = lanes.trackFor(startNs, endNs);
      const name = labels.name(call.name[row]);
      const site = call.site[row] && labels.site(call.site[row]);
      const category = labels.category(api, call.name[row]);
      const launches =
        call.correlation[row] !== 0 && domainOfApi[api] !== 'marker' && this.isLaunch(texts[call.name[row]]);
      let [leaving, arriving] = [0, 0];
      for (let at = first[row]; at >= 0; at = entries[at + 2]) {
        if (entries[at + 3]) arriving++;
        else leaving++;
      }

      file.open(endNs > startNs ? EventType.begin : EventType.instant, track, startNs, leaving + 1);
      file.name(name, category);
      if (site) file.annotateText(keys.site, site);
      if (call.bytes[row] > 0) file.annotateNumber(keys.bytes, call.bytes[row]);
      if (call.repeats[row] > 0) file.annotateNumber(keys.calls, call.repeats[row] + 1);
      if (unfinished || call.unfinished[row]) file.annotateNumber(keys.unfinished, 1);
      if (launches) {
        arrows.identifyLaunch(call.correlation[row]);
        file.flow(arrows.high, arrows.low, false);
      }
      if (leaving) this.addFlows(row, 0);
      file.close();
      // A receive may begin before its send, so the arrow ends on a mark at its end.
      if (arriving) {
        file.open(EventType.instant, track, endNs, arriving);
        file.name(this.arrival, category);
        this.addFlows(row, 1);
        file.close();
      }
      if (endNs > startNs) file.end(track, endNs);
    }
  }

  writeArrival(thread: number, ns: number, high: number, low: number): void {
    this.file.open(EventType.instant, this.lanesOf(thread).trackFor(ns, ns), ns, 1);
    this.file.name(this.arrival, this.labels.categories[Api.mpi]);
    this.file.flow(high, low, true);
    this.file.close();
  }

  private addFlows(row: number, arriving: number): void {
    const { first, entries } = this.arrows;
    for (let at = first[row]; at >= 0; at = entries[at + 2]) {
      if (entries[at + 3] === arriving) this.file.flow(entries[at], entries[at + 1], arriving === 1);
    }
  }

  private isLaunch(name: string): boolean {
    const known = this.launches.get(name) ?? launchesWork.test(name);
    this.launches.set(name, known);
    return known;
  }

  private lanesOf(thread: number): Lanes {
    let lanes = this.lanes.get(thread);
    if (!lanes) {
      const name = thread === -1 ? 'ranges' : `thread ${thread}`;
      lanes = new Lanes(() => this.tracks.add(name, thread === this.pid ? 'mainThread' : 'thread'), true);
      this.lanes.set(thread, lanes);
    }
    return lanes;
  }
}
