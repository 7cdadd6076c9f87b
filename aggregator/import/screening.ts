// Finds the events of a capture whose times only the other events show to be impossible, and leaves them out.
//
// - A stray lies far from all the rest, as with a clock that was not set.
// - An overrun goes on while later kernels of its stream, or later runtime calls of its thread, come and go.
// - An open end reaches far past everything else, as where the profiler never saw a call return.
import { Api } from '../../tables/records.ts';
import { partitionPoint } from '../base/lists.ts';
import { entry, largest, sum } from '../base/numbers.ts';
import { formatDuration } from '../base/units.ts';
import type { Capture } from './capture.ts';
import type { ReplayedRow } from './spool-layouts.ts';

interface Event {
  start: number;
  end: number;
  name: string;
}

interface Cluster {
  first: number;
  last: number;
  count: number;
}

const minuteNs = 60e9;
const dayNs = 1440 * minuteNs;
/** A gap parts strays from the rest if it is so many times the rest's length, and they are at most this share. */
const [strayLengths, strayShare] = [1000, 0.1];
/** No machine has been up for less, so a later clock that reads 0 was not read at all. */
const leastUptimeNs = 10e9;
/** Stamps are off by some microseconds, and a kernel may begin while the one before it drains. */
const slackNs = 200e3;
/** Where more overlap than this, they are not of one stream after all. */
const overrunShare = 0.1;
const leastOpenNs = 100e6;
const mostOpen = 256;

/** Events that cannot enclose each other. They are added in order of their ends. */
class Lane {
  readonly overruns: Event[] = [];
  count = 0;
  lastStart = Number.NEGATIVE_INFINITY;
  private readonly recent: Event[] = [];
  private settledStart = Number.NEGATIVE_INFINITY;

  add(event: Event): void {
    const { recent } = this;
    while (recent.length > 0 && recent[0].end < event.end - slackNs) {
      this.settledStart = Math.max(this.settledStart, (recent.shift() as Event).start);
    }
    if (event.start < this.settledStart) this.overruns.push(event);
    recent.push(event);
    this.count++;
  }
}

export function screen(capture: Capture): void {
  if (capture.isScreened) return;
  capture.isScreened = true;
  const zeroNs = capture.zeroNs;
  const clusters = new Map<number, Cluster>();
  const [streams, threads] = [new Map<string, Lane>(), new Map<number, Lane>()];
  const copies = new Lane();
  let drainedNs = Number.NEGATIVE_INFINITY;
  let latest: { event: Event; lane: Lane; isRange: boolean }[] = [];
  const note = (event: Event, lane: Lane, isRange = false): void => {
    const { start } = event;
    const key = start <= zeroNs ? Number.NEGATIVE_INFINITY : Math.floor(start / minuteNs);
    const cluster = clusters.get(key);
    if (cluster) {
      cluster.first = Math.min(cluster.first, start);
      cluster.last = Math.max(cluster.last, start);
      cluster.count++;
    } else clusters.set(key, { first: start, last: start, count: 1 });
    lane.lastStart = Math.max(lane.lastStart, start);
    if (latest.push({ event, lane, isRange }) > 2 * mostOpen) latest = latest.slice(mostOpen);
  };
  const kernel = (row: ReplayedRow<'kernel'>): void => {
    // Where streams share a queue and are not told apart, computing goes on beside a collective.
    const lane = entry(streams, `${row.agent} ${row.queue} ${row.stream} ${row.link > 0}`, newLane);
    if (row.queue || row.stream || capture.source === 'pytorch') lane.add(row);
    note(row, lane);
  };
  capture.rows.replay({
    call: (row) => {
      const lane = entry(threads, row.thread, newLane);
      // CUDA's driver is called from inside its runtime.
      if (row.api === Api.hipRuntime && !/^cu[A-Z]/.test(row.name)) lane.add(row);
      if (row.name.endsWith('DeviceSynchronize')) drainedNs = row.end;
      note(row, lane, row.api !== Api.hipRuntime && row.api !== Api.framework);
    },
    kernel,
    countedKernel: capture.rows.count('kernel') === 0 ? kernel : undefined,
    memory: (row) => note(row, copies),
    hostCollective: (row) => note(row, entry(threads, row.thread, newLane)),
  });
  if (clusters.size === 0) return;
  const calling = new Lane();
  for (const call of capture.rcclCalls) note(call, calling, true);

  const body = bodyOf(clusters);
  const reasons = new Map<number, Map<number, string>>();
  const blame = ({ start, end }: Event, why: string): unknown =>
    entry(reasons, end, () => new Map()).set(start, `claims ${formatDuration(end - start)}, ${why}`);
  const open = latest.filter(({ event }) => event.end > body.last && event.start <= body.last);
  const farNs = Math.max(60 * minuteNs, strayLengths * (body.last - body.first));
  // A thread that made no later call may really have stood there, and a range may hold work that was not traced.
  // But the GPU's work has ended once a wait for the whole device returns.
  const mayLast = ({ event, lane, isRange }: (typeof open)[0]): boolean =>
    (isRange || (event.start >= lane.lastStart && !('agent' in event && event.start < drainedNs))) &&
    event.end - body.last < farNs;
  const endNs = largest([body.last, ...open.filter(mayLast).map(({ event }) => event.end)]);
  for (const { event } of open) {
    if (event.end - endNs > Math.max(leastOpenNs, endNs - body.first)) blame(event, 'far past all other events');
  }
  for (const [lanes, what] of [
    [streams, 'stream'],
    [threads, 'thread'],
  ] as const) {
    for (const { overruns, count } of lanes.values()) {
      if (overruns.length <= overrunShare * count) for (const one of overruns) blame(one, `while its ${what} went on`);
    }
  }
  if (reasons.size > 0 || body.count < sum([...clusters.values()].map(({ count }) => count))) {
    leaveOut(capture, (start, end) =>
      start < body.first || start > body.last ? 'lies far from all other events' : reasons.get(end)?.get(start),
    );
  }
  measureGaps(capture);
}

const newLane = (): Lane => new Lane();

/** The starts without the strays. */
function bodyOf(byMinute: Map<number, Cluster>): Cluster {
  const atZero = byMinute.get(Number.NEGATIVE_INFINITY);
  const clusters = [...byMinute.values()].sort((a, b) => a.first - b.first);
  if (atZero && clusters[1]?.first - atZero.last > leastUptimeNs) clusters.shift();
  const mostStrays = strayShare * sum(clusters.map(({ count }) => count));
  let [from, to, strays] = [0, clusters.length - 1, 0];
  // First as many as could be strays are set aside. Then those come back that are near what is left.
  while (from < to) {
    const isFirst = clusters[from].count <= clusters[to].count;
    strays += clusters[isFirst ? from : to].count;
    if (strays > mostStrays) break;
    if (isFirst) from++;
    else to--;
  }
  const isNear = (before: number): boolean =>
    clusters[before + 1].first - clusters[before].last <
    Math.min(dayNs, Math.max(minuteNs, strayLengths * (clusters[to].last - clusters[from].first)));
  for (;;) {
    if (from > 0 && isNear(from - 1)) from--;
    else if (to < clusters.length - 1 && isNear(to)) to++;
    else break;
  }
  const count = sum(clusters.slice(from, to + 1).map(({ count }) => count));
  return { first: clusters[from].first, last: clusters[to].last, count };
}

function leaveOut(capture: Capture, whyImpossible: (start: number, end: number) => string | undefined): void {
  [capture.firstNs, capture.lastNs] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  const keeps = ({ start, end, name }: Event): boolean => {
    const why = whyImpossible(start, end);
    if (why) capture.drop(name, why);
    else capture.cover(start, end);
    return !why;
  };
  const kernel = (row: ReplayedRow<'kernel'>): unknown =>
    keeps(row) || capture.dropKernel(row.correlation, row.link > 0);
  const counted = capture.rows.count('kernel') === 0 ? kernel : undefined;
  capture.rows.replay({ call: keeps, kernel, countedKernel: counted, memory: keeps, hostCollective: keeps });
  capture.rcclCalls = capture.rcclCalls.filter(keeps);
  capture.leaveOut((start, end) => whyImpossible(start, end) !== undefined);
}

/** Where a kernel was left out, the GPU was not idle. Ids of launches count up, and so place it among the others. */
function measureGaps(capture: Capture): void {
  const untimed = capture.untimed.filter(Boolean).sort((a, b) => a - b);
  if (untimed.length === 0) return;
  let [newest, busyUntilNs, gapNs] = [0, capture.firstNs, 0];
  const untimedUpTo = (id: number): number => partitionPoint(untimed, (one) => one <= id);
  capture.rows.replay({
    kernel: ({ start, end, correlation }) => {
      if (untimedUpTo(correlation) > untimedUpTo(newest)) gapNs += Math.max(0, start - busyUntilNs);
      [newest, busyUntilNs] = [Math.max(newest, correlation), end];
    },
  });
  if (gapNs > 0) capture.info.gpu_gap_ns = gapNs;
  if (untimedUpTo(newest) < untimed.length && capture.lastNs > busyUntilNs) capture.kernelsEndNs = busyUntilNs;
}
