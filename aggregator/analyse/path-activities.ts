// What a rank did while the critical path ran through it.
import { Api } from '../../tables/records.ts';
import type { Batch } from '../model/batch.ts';
import { addTo } from '../model/numbers.ts';
import { Activities, blocksOnGpu, communicates, isRange, type Kind } from './activities.ts';
import { Stretches } from './stretches.ts';

/** Time by kind, name and site, joined with NULs. */
export type PathActivities = Map<string, number>;

/**
 * `onHost` are the rank's stretches of the path, and `onGpu` those in which its GPU was the late one. Where the host
 * only sat waiting for the GPU, the time goes to the kernels that ran meanwhile; where the GPU stood idle, to the host.
 */
export function addPathActivities(
  into: PathActivities,
  read: (within: Stretches[]) => Iterable<Batch>,
  onHost: Stretches,
  onGpu: Stretches,
): void {
  const gpuIdle = onGpu.totalNs > 0 ? idleWithin(onGpu, read([onGpu])) : onGpu;
  const calls = new PathCalls(onHost, onGpu, gpuIdle);
  for (const batch of read([onHost, onGpu])) calls.add(batch);
  const { blocked } = calls;
  let creditedNs = 0;
  const credit = (kind: string, name: string, site: string, ns: number): void => {
    if (ns > 0) addTo(into, [kind, name, site].join('\0'), ns);
    if (kind !== 'range') creditedNs += ns;
  };
  for (const [number, { api, name, site }] of calls.activities.all.entries()) {
    if (isRange(api)) credit('range', name, '', calls.insideNs[number]);
    else credit('call', name, site, calls.insideNs[number]);
    credit('host', name, site, calls.beforeNs[number]);
  }
  credit('host', 'the end', '', onHost.totalNs + gpuIdle.totalNs - blocked.totalNs - creditedNs);

  const gpuNs = blocked.totalNs + onGpu.totalNs - gpuIdle.totalNs;
  if (gpuNs === 0) return;
  const byName = new Map<string, number>();
  let kernelNs = 0;
  for (const { kernel, texts } of read([blocked, onGpu])) {
    for (let row = 0; row < kernel.length; row++) {
      const ns =
        blocked.overlap(kernel.start[row], kernel.end[row]) + onGpu.overlap(kernel.start[row], kernel.end[row]);
      if (ns > 0) addTo(byName, texts[kernel.name[row]], ns);
      kernelNs += ns;
    }
  }
  // Kernels that ran side by side share the time.
  const scale = Math.min(1, gpuNs / kernelNs);
  for (const [name, ns] of byName) credit('kernel', name, '', Math.floor(ns * scale));
  credit('call', 'waiting for the GPU while no kernel ran', '', Math.max(0, gpuNs - kernelNs));
}

enum Role {
  none = 0,
  range = 1,
  call = 2,
  blocksOnGpu = 3,
}

// By row of the batch at hand: how much of the path lies before its start, and before its end.
let untilStartNs = new Float64Array(0);
let untilEndNs = new Float64Array(0);

/** Deals the time in which the path is the host's among the calls and the work before them. */
class PathCalls {
  readonly activities = new Activities((kind) => this.start(kind));
  /** By activity. */
  readonly insideNs: number[] = [];
  readonly beforeNs: number[] = [];
  private readonly roles: Role[] = [];
  /** Where the host was in a call that waits for the GPU. */
  readonly blocked = new Stretches();
  private lastEndNs = Number.NEGATIVE_INFINITY;
  private dealtNs = 0;

  constructor(
    private readonly onHost: Stretches,
    private readonly onGpu: Stretches,
    private readonly gpuIdle: Stretches,
  ) {}

  add({ call, texts }: Batch): void {
    if (untilEndNs.length < call.length) {
      untilStartNs = new Float64Array(2 * call.length);
      untilEndNs = new Float64Array(2 * call.length);
    }
    untilStartNs.fill(0, 0, call.length);
    untilEndNs.fill(0, 0, call.length);
    for (const stretches of [this.onHost, this.gpuIdle]) {
      stretches.addCoveredBefore(call.start, untilStartNs);
      stretches.addCoveredBefore(call.end, untilEndNs);
    }
    this.deal(call, this.activities.ofCalls(call, texts), untilStartNs, untilEndNs);
  }

  private deal(
    { length, start, end }: Batch['call'],
    numbers: Int32Array,
    untilStart: Float64Array,
    untilEnd: Float64Array,
  ): void {
    const { roles, insideNs, beforeNs } = this;
    for (let row = 0; row < length; row++) {
      const number = numbers[row];
      const role = roles[number];
      if (role === Role.range)
        insideNs[number] += this.onHost.overlap(start[row], end[row]) + this.onGpu.overlap(start[row], end[row]);
      // The rank's threads count as one: each moment goes to the first call that ends after it.
      if (role < Role.call || end[row] <= this.lastEndNs) continue;
      const untilCallNs = Math.max(untilStart[row], this.dealtNs);
      beforeNs[number] += untilCallNs - this.dealtNs;
      insideNs[number] += untilEnd[row] - untilCallNs;
      if (role === Role.blocksOnGpu) insideNs[number] -= this.block(Math.max(start[row], this.lastEndNs), end[row]);
      this.lastEndNs = end[row];
      this.dealtNs = untilEnd[row];
    }
  }

  private block(startNs: number, endNs: number): number {
    this.onHost.within(startNs, endNs, (from, to) => this.blocked.add(from, to));
    return this.onHost.overlap(startNs, endNs);
  }

  private start(kind: Kind): void {
    const isCall = communicates(kind.api) || kind.api === Api.hipRuntime;
    this.roles.push(
      isRange(kind.api) ? Role.range : blocksOnGpu(kind) ? Role.blocksOnGpu : isCall ? Role.call : Role.none,
    );
    this.insideNs.push(0);
    this.beforeNs.push(0);
  }
}

function idleWithin(stretches: Stretches, batches: Iterable<Batch>): Stretches {
  const starts: number[] = [];
  const ends: number[] = [];
  for (const { kernel } of batches) {
    for (let row = 0; row < kernel.length; row++) {
      if (stretches.overlap(kernel.start[row], kernel.end[row]) === 0) continue;
      starts.push(kernel.start[row]);
      ends.push(kernel.end[row]);
    }
  }
  // With both sorted, no kernel runs between one end and the next start.
  const gapStarts = Float64Array.from([Number.NEGATIVE_INFINITY].concat(ends)).sort();
  const gapEnds = Float64Array.from(starts.concat(Number.POSITIVE_INFINITY)).sort();
  const idle = new Stretches();
  for (const [gap, startNs] of gapStarts.entries()) {
    if (startNs < gapEnds[gap]) stretches.within(startNs, gapEnds[gap], (from, to) => idle.add(from, to));
  }
  return idle;
}
