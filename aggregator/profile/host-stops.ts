// When a rank's host was reading or writing files, or collecting Python's garbage. Most ranks have none of either.
import { ioModules } from '../../tables/libraries.ts';
import { isOfClass } from '../../tables/mpi-classes.ts';
import { SampleFlag } from '../../tables/records.ts';
import { entry } from '../base/numbers.ts';
import type { Batch } from '../model/batch.ts';
import type { TracedProcess } from '../model/job.ts';
import type { Stacks } from '../model/stacks.ts';
import type { Span } from '../model/work-table.ts';
import { withTrace } from '../store/trace-file.ts';
import { Coverage, type TimeBins } from './coverage.ts';
import { Spread } from './spread.ts';
import type { TimeCurve } from './time-curve.ts';

/**
 * - `files`: all I/O. `fileCalls`: the part in MPI-IO's calls.
 * - `sharedFiles`: the part of that in collective ones, whose members may also wait for each other.
 * - `collecting`: Python's garbage collection.
 */
export type Stop = 'files' | 'fileCalls' | 'sharedFiles' | 'collecting';

export interface StopTime {
  /** Between MPI_Init and MPI_Finalize. */
  ns: number;
  /** The running total at the times of the rank's curve. It lacks what is only in totals, unless the job was thinned. */
  points: Float64Array;
  /** The stops that span several samples in a row. */
  long: { count: number; ns: number };
}

export type Stops = Partial<Record<Stop, StopTime>>;

interface Tally extends Pick<StopTime, 'long'> {
  coverage: Coverage;
  summed: Spread;
  /** The latest samples in a row. */
  run: Span;
}

export const isSharedFileCall = (name: string): boolean => isOfClass(name, 'file') && !isOfClass(name, 'partnerless');

// Ranks share their lists.
const listsWithIoLibrary = new WeakMap<object, boolean>();

function hasIoLibrary(libraries: { path: string }[]): boolean {
  const has = listsWithIoLibrary.get(libraries) ?? libraries.some(({ path }) => ioModules.test(path));
  listsWithIoLibrary.set(libraries, has);
  return has;
}

/** But for Python's importing of them. */
function stacksInIoLibraries({ nodes }: Stacks): Set<number> {
  const [inside, importing] = [new Set<number>(), new Set<number>()];
  const isLibrary = new Map<string, boolean>();
  for (const [id, { parent, module }] of nodes) {
    if (importing.has(parent) || module.startsWith('<frozen importlib')) importing.add(id);
    else if (inside.has(parent) || entry(isLibrary, module, () => ioModules.test(module))) inside.add(id);
  }
  return inside;
}

export class HostStops {
  private readonly times = new Map<Stop, Tally>();
  private texts: readonly string[] = [];
  private knownTexts = 0;
  /** By the index of an MPI-IO call's name. */
  private readonly stopsOfName = new Map<number, Stop[]>();
  private usesMpiIo = false;
  private readonly mainThread: number;
  private readonly periodNs: number;
  private readonly inLibrary: Set<number> | undefined;
  private readonly newTime = (): Tally => ({
    ...{ coverage: new Coverage(this.timeBins), summed: new Spread() },
    ...{ long: { count: 0, ns: 0 }, run: { startNs: 0, endNs: 0 } },
  });

  constructor(
    { info, trace }: TracedProcess,
    private readonly timeBins: TimeBins,
    private readonly isThinned: boolean,
  ) {
    this.mainThread = info.pid;
    this.periodNs = info.sampling?.period_ns ?? 0;
    if (this.periodNs > 0 && info.libraries && hasIoLibrary(info.libraries)) {
      this.inLibrary = stacksInIoLibraries(withTrace(trace, (file) => file.stacks()));
    }
  }

  /** Of the rank's main process. */
  add(batch: Batch): void {
    this.addCalls(batch);
    const { length, start, end, duration, thread, stack, flags } = batch.stackSample;
    for (let row = 0; row < length; row++) {
      let own = flags[row];
      if (this.inLibrary?.has(stack[row]) && thread[row] === this.mainThread) own |= SampleFlag.io;
      if (!(own & (SampleFlag.io | SampleFlag.collecting)) || own & SampleFlag.inCall) continue;
      // Any thread that collects holds Python's lock. A sample without a stack does not show that it lies in a call.
      const stop = own & SampleFlag.collecting && !(own & SampleFlag.blocked) ? 'collecting' : 'files';
      if (stop === 'files' && (!(own & SampleFlag.io) || (stack[row] === 0 && this.usesMpiIo))) continue;
      this.book(stop, start[row], end[row], duration[row]);
    }
  }

  /** Undefined if it has none. */
  finish({ points, length }: TimeCurve, { startNs, endNs }: Span): Stops | undefined {
    if (this.times.size === 0) return undefined;
    const stops: Stops = {};
    for (const [stop, { coverage, summed, long }] of this.times) {
      const [beforeNs, untilNs] = coverage.coveredUntil([startNs, endNs]);
      const ns = Math.min(untilNs - beforeNs + summed.total, endNs - startNs);
      const timesNs = [...points.subarray(0, length)];
      const [inRows, inSums] = [coverage.coveredUntil(timesNs), this.isThinned ? summed.until(timesNs) : []];
      const all = inRows.map((rowsNs, at) => rowsNs + (inSums[at] ?? 0));
      stops[stop] = { ns: this.isThinned ? all[length - 1] - all[0] : ns, long, points: all };
      coverage.finish();
    }
    return stops;
  }

  private addCalls({ call, total, texts }: Batch): void {
    const { stopsOfName } = this;
    if (texts !== this.texts) {
      [this.texts, this.knownTexts] = [texts, 0];
      stopsOfName.clear();
    }
    for (; this.knownTexts < texts.length; this.knownTexts++) {
      const name = texts[this.knownTexts];
      if (!name.startsWith('MPI_File_')) continue;
      stopsOfName.set(
        this.knownTexts,
        isSharedFileCall(name) ? ['files', 'fileCalls', 'sharedFiles'] : ['files', 'fileCalls'],
      );
    }
    if (stopsOfName.size === 0) return;
    this.usesMpiIo = true;
    for (let row = 0; row < call.length; row++) {
      const stops = call.thread[row] === this.mainThread ? stopsOfName.get(call.name[row]) : undefined;
      if (stops) for (const stop of stops) this.timeOf(stop).coverage.add(call.start[row], call.end[row]);
    }
    for (let row = 0; row < total.length; row++) {
      for (const stop of stopsOfName.get(total.name[row]) ?? []) {
        this.timeOf(stop).summed.add(total.start[row], total.end[row], total.duration[row]);
      }
    }
  }

  private book(stop: Stop, startNs: number, endNs: number, ns: number): void {
    const tally = this.timeOf(stop);
    const { coverage, run, long } = tally;
    // A sum of samples is spread over its span.
    if (ns < endNs - startNs - this.periodNs / 2) {
      tally.summed.add(startNs, endNs, ns);
      return;
    }
    coverage.add(startNs, endNs);
    if (Math.abs(startNs - run.endNs) > this.periodNs / 2) run.startNs = run.endNs = startNs;
    const [beforeNs, afterNs] = [run.endNs - run.startNs, endNs - run.startNs].map((length) =>
      length > 1.5 * this.periodNs ? length : 0,
    );
    run.endNs = endNs;
    long.count += Number(beforeNs === 0 && afterNs > 0);
    long.ns += afterNs - beforeNs;
  }

  private timeOf(stop: Stop): Tally {
    return entry(this.times, stop, this.newTime);
  }
}
