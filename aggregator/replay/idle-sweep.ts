// Goes through a rank's events in order of time, and gives each stretch in which its GPUs run no kernel a reason.
import { entry, sum } from '../base/numbers.ts';
import { type GpuUse, type IdleReason, idleReasons, type Occupancy } from '../model/gpu-use.ts';
import { markInstants, noInstants } from '../model/instants.ts';
import type { Window } from '../model/thinning.ts';
import type { Span } from '../model/work-table.ts';
import { agentOf, GpuEvent, Is } from './gpu-events.ts';

/** No launch takes so long. Before a small kernel, or after a synchronisation, a framework may need up to the second. */
const [mostLaunchGapNs, mostFrameworkGapNs] = [200_000, 1e6];
const mostSmallKernelNs = 50_000;
/** A shorter copy moves a few numbers, and its cost is the wait for them. */
const leastCopyNs = 10_000;
/** With its host waiting for so long, a GPU has work that it does not start. */
const leastQueuedNs = 50_000;
/** Queued kernels were 1 µs apart on an H100, and 3.8 µs on an MI300. */
const [gapBinNs, gapBins, commonGapNs] = [100, 50, 2000];
const longAgo = Number.NEGATIVE_INFINITY;

const lengthIn = ({ startNs, endNs }: Span, fromNs: number, toNs: number): number =>
  Math.max(0, Math.min(endNs, toNs) - Math.max(startNs, fromNs));

class Occupied implements Occupancy {
  computeNs = 0;
  busyNs = 0;
  ranKernels = false;
  computesUntilNs = longAgo;
  private busyUntilNs = longAgo;

  add(is: Is, startNs: number, endNs: number, span: Span, weight: number): void {
    this.ranKernels ||= is !== Is.copy;
    this.busyNs += weight * lengthIn(span, Math.max(startNs, this.busyUntilNs), endNs);
    this.busyUntilNs = Math.max(endNs, this.busyUntilNs);
    if (is !== Is.work) return;
    this.computeNs += weight * lengthIn(span, Math.max(startNs, this.computesUntilNs), endNs);
    this.computesUntilNs = Math.max(endNs, this.computesUntilNs);
  }
}

export class IdleSweep {
  /** Of the latest stretch in which the GPUs had nothing at all to do. */
  reason: IdleReason = 'startUp';
  /** Of the latest copy. */
  copyReason: IdleReason = 'startUp';
  /** Before the latest event: how long the host worked while its GPUs only communicated. */
  spinningNs = 0;
  /** The host's latest wait for its GPU. */
  readonly wait: Span = { startNs: longAgo, endNs: longAgo };
  /** What each moment stands for. */
  weight = 1;
  private readonly span: Span;
  private readonly idle = Object.fromEntries(idleReasons.map((one) => [one, { ns: 0, count: 0 }])) as GpuUse['idle'];
  private readonly all = new Occupied();
  private readonly devices = new Map<number, Occupied>();
  private readonly shortGaps = new Int32Array(gapBins);
  private readonly instants = noInstants();
  private reachedNs: number;
  private spunNs = longAgo;
  private lastKernelNs = 0;
  private lastLaunch = 0;
  private kernelsUntilNs = longAgo;
  private operationsUntilNs = longAgo;
  private copiesUntilNs = longAgo;
  private mpiUntilNs = longAgo;
  /** How far ahead of its GPU the host would be without that wait. */
  private leadNs = 0;
  private hasRunSinceWait = true;

  /** A `span` that starts at infinity does so with the first kernel. `onIdle` is told of each stretch that counts. */
  constructor(
    startNs: number,
    span: Span,
    private readonly onIdle?: (reason: IdleReason, fromNs: number, toNs: number) => void,
  ) {
    this.reachedNs = startNs;
    this.span = { ...span };
  }

  /** The time before it is not known to be idle. */
  enter({ startNs, weight }: Window): void {
    this.addCopying(this.copiesUntilNs);
    [this.reachedNs, this.weight, this.leadNs] = [Math.max(startNs, this.reachedNs), weight, 0];
  }

  /** Returns the length of the idle stretch that this event ends, if it counts. Its `reason` is then set. */
  take(events: Float64Array, at: number): number {
    const is = events[at + GpuEvent.is];
    const startNs = events[at + GpuEvent.start];
    const endNs = events[at + GpuEvent.end];
    this.spinningNs = is === Is.synchronised ? 0 : this.spunUntil(startNs);
    if (is === Is.synchronising) this.addWait(startNs, endNs, events[at + GpuEvent.number] !== 0);
    if (is !== Is.mpiCall && is < Is.work) return 0;
    if (is === Is.work) this.noteGap(startNs, endNs, events[at + GpuEvent.number]);
    const idleNs = this.advance(is, startNs, endNs);
    if (is === Is.mpiCall) {
      this.mpiUntilNs = Math.max(endNs, this.mpiUntilNs);
      return idleNs;
    }
    if (is === Is.copy) {
      if (endNs > this.copiesUntilNs) this.copyReason = this.whyCopying(startNs, endNs);
      this.copiesUntilNs = Math.max(endNs, this.copiesUntilNs);
    } else {
      if (!Number.isFinite(this.span.startNs)) this.span.startNs = Math.min(this.span.endNs, startNs);
      this.kernelsUntilNs = Math.max(endNs, this.kernelsUntilNs);
      if (is === Is.operation) this.operationsUntilNs = Math.max(endNs, this.operationsUntilNs);
      this.hasRunSinceWait = true;
    }
    if (is === Is.work)
      markInstants(this.instants, Math.max(startNs, this.span.startNs), Math.min(endNs, this.span.endNs));
    this.all.add(is, startNs, endNs, this.span, this.weight);
    entry(this.devices, agentOf(events[at + GpuEvent.stream]), newOccupied).add(
      is,
      startNs,
      endNs,
      this.span,
      this.weight,
    );
    return idleNs;
  }

  /** Undefined if no kernel ran. Its windows may stand for a time past its last event. */
  finish(knownUntilNs = longAgo): GpuUse | undefined {
    const { span, idle, all, shortGaps } = this;
    if (!all.ranKernels) return undefined;
    this.addCopying(this.copiesUntilNs);
    span.endNs = Math.min(span.endNs, Math.max(this.reachedNs, this.kernelsUntilNs, this.mpiUntilNs, knownUntilNs));
    const devices = [...this.devices]
      .filter(([, { ranKernels }]) => ranKernels)
      .map(([agent, { computeNs, busyNs }]) => ({ agent, computeNs, busyNs }))
      .sort((a, b) => a.agent - b.agent);
    const usualGapNs = usualGapOf(shortGaps);
    return { span, idle, devices, computeNs: all.computeNs, busyNs: all.busyNs, usualGapNs, instants: this.instants };
  }

  /** A kernel was queued if the one before took long, if one call launched both, or if the host waits for them. */
  private noteGap(startNs: number, endNs: number, launch: number): void {
    const gapNs = startNs - this.kernelsUntilNs;
    const isOneLaunch = launch !== 0 && launch === this.lastLaunch;
    const isAwaited = this.wait.startNs < this.kernelsUntilNs && this.wait.endNs > startNs;
    const wasQueued = this.lastKernelNs >= mostSmallKernelNs || isOneLaunch || isAwaited;
    if (wasQueued && gapNs > 0 && gapNs < gapBins * gapBinNs) this.shortGaps[Math.floor(gapNs / gapBinNs)]++;
    this.lastKernelNs = endNs - startNs;
    this.lastLaunch = launch;
  }

  private spunUntil(ns: number): number {
    const fromNs = Math.max(this.spunNs, this.all.computesUntilNs, this.wait.endNs, this.mpiUntilNs);
    this.spunNs = Math.max(ns, this.spunNs);
    return lengthIn(this.span, fromNs, Math.min(ns, this.operationsUntilNs));
  }

  /** A call that is only slow counts if the GPU was at work when it began. */
  private addWait(startNs: number, endNs: number, blocksByName: boolean): void {
    if (!blocksByName && startNs > Math.max(this.kernelsUntilNs, this.copiesUntilNs) + mostLaunchGapNs) return;
    this.leadNs = (this.hasRunSinceWait ? 0 : this.leadNs) + endNs - startNs;
    if (this.hasRunSinceWait) this.wait.startNs = startNs;
    this.wait.endNs = Math.max(endNs, this.wait.endNs);
    this.hasRunSinceWait = false;
  }

  private advance(is: Is, startNs: number, endNs: number): number {
    this.addCopying(startNs);
    const fromNs = Math.max(this.reachedNs, this.kernelsUntilNs, this.mpiUntilNs);
    this.reachedNs = Math.max(startNs, this.reachedNs);
    if (startNs <= fromNs) return 0;
    const gapNs = startNs - fromNs;
    this.reason = this.whyIdle(is, fromNs, startNs, endNs);
    this.leadNs = Math.max(0, this.leadNs - gapNs);
    return this.book(this.reason, fromNs, startNs);
  }

  private addCopying(untilNs: number): void {
    const fromNs = Math.max(this.reachedNs, this.kernelsUntilNs, this.mpiUntilNs);
    const toNs = Math.min(untilNs, this.copiesUntilNs);
    if (toNs <= fromNs) return;
    this.book(this.copyReason, fromNs, toNs);
    this.reachedNs = toNs;
  }

  /** The event from `toNs` to `endNs` ends the stretch. */
  private whyIdle(is: Is, fromNs: number, toNs: number, endNs: number): IdleReason {
    const { wait, leadNs } = this;
    const gapNs = toNs - fromNs;
    if ((fromNs + toNs) / 2 < this.span.startNs) return 'startUp';
    const waitedNs = is !== Is.mpiCall && wait.endNs > toNs ? toNs - Math.max(fromNs, wait.startNs) : 0;
    if (waitedNs >= Math.max(leastQueuedNs, gapNs / 2)) {
      return is === Is.copy && endNs - toNs >= leastCopyNs ? 'copies' : 'queued';
    }
    if (gapNs >= mostFrameworkGapNs || fromNs === this.mpiUntilNs) return 'host';
    if (leadNs >= gapNs / 2 || (wait.endNs > fromNs && gapNs < mostLaunchGapNs)) return 'synchronising';
    return is !== Is.mpiCall && (gapNs < mostLaunchGapNs || endNs - toNs < mostSmallKernelNs) ? 'launches' : 'host';
  }

  private whyCopying(startNs: number, endNs: number): IdleReason {
    if (startNs < this.span.startNs) return 'startUp';
    if (endNs - startNs >= leastCopyNs) return 'copies';
    return this.wait.endNs > startNs ? 'synchronising' : 'launches';
  }

  private book(reason: IdleReason, fromNs: number, toNs: number): number {
    if ((fromNs + toNs) / 2 >= this.span.endNs) return 0;
    this.idle[reason].ns += this.weight * (toNs - fromNs);
    this.idle[reason].count += this.weight;
    this.onIdle?.(reason, fromNs, toNs);
    return toNs - fromNs;
  }
}

const newOccupied = (): Occupied => new Occupied();

/** A quarter of the gaps before queued kernels are no longer. */
function usualGapOf(counts: Int32Array): number {
  let shorter = sum(counts) / 4;
  if (shorter < 2) return commonGapNs;
  let bin = 0;
  for (; shorter >= counts[bin]; bin++) shorter -= counts[bin];
  return bin * gapBinNs;
}
