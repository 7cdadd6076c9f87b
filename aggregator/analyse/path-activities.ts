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
  const calls = new PathCalls(onHost, onGpu, gpuIdle.totalNs > 0 ? onHost.united(gpuIdle) : onHost);
  for (const batch of read([onHost, onGpu])) calls.add(batch);
  const { blocked } = calls;
  let creditedNs = 0;
  const credit = (kind: string, name: string, site: string, ns: number): void => {
    if (ns > 0) addTo(into, [kind, name, site].join('\0'), ns);
    if (kind !== 'range') creditedNs += ns;
  };
  for (const [number, { api, name, site }] of calls.activities.all.entries()) {
    credit(isRange(api) ? 'range' : 'call', name, site, calls.insideNs[number]);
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

/** Deals the time in which the path is the host's among the calls and the work before them. */
class PathCalls {
  readonly activities = new Activities((kind) => this.start(kind));
  /** By activity. */
  readonly insideNs: number[] = [];
  readonly beforeNs: number[] = [];
  private readonly blocks: boolean[] = [];
  /** Where the host was in a call that waits for the GPU. */
  readonly blocked = new Stretches();
  private lastEndNs = Number.NEGATIVE_INFINITY;

  /** `own` is `onHost` and the part of `onGpu` in which the GPU stood idle. */
  constructor(
    private readonly onHost: Stretches,
    private readonly onGpu: Stretches,
    private readonly own: Stretches,
  ) {}

  add({ call, texts }: Batch): void {
    const { length, start, end, api: apis, name, site } = call;
    const { activities, insideNs, beforeNs, blocks } = this;
    let { lastEndNs } = this;
    // Most calls lie in the same piece as the call before, wholly on the path or wholly off it.
    let piece = this.own.pieceAt(lastEndNs);
    for (let row = 0; row < length; row++) {
      const api = apis[row] | 0;
      if (isRange(api)) this.addRange(call, row, texts);
      // The rank's threads count as one: each moment goes to the first call that ends after it.
      if (!(communicates(api) || api === Api.hipRuntime) || end[row] <= lastEndNs) continue;
      const staysInPiece = end[row] <= piece.untilNs;
      if (piece.isCovered || !staysInPiece) {
        const number = activities.of(api, name[row] | 0, site[row] | 0, texts);
        const fromNs = Math.max(start[row], lastEndNs);
        if (staysInPiece && !blocks[number]) {
          beforeNs[number] += fromNs - lastEndNs;
          insideNs[number] += end[row] - fromNs;
        } else {
          this.addCall(number, lastEndNs, fromNs, end[row]);
          piece = this.own.pieceAt(end[row]);
        }
      }
      lastEndNs = end[row];
    }
    this.lastEndNs = lastEndNs;
  }

  private addRange({ start, end, api, name }: Batch['call'], row: number, texts: readonly string[]): void {
    const number = this.activities.of(api[row] | 0, name[row] | 0, 0, texts);
    this.insideNs[number] += this.onHost.overlap(start[row], end[row]) + this.onGpu.overlap(start[row], end[row]);
  }

  private addCall(number: number, lastEndNs: number, startNs: number, endNs: number): void {
    this.beforeNs[number] += this.own.overlap(lastEndNs, startNs);
    this.insideNs[number] += this.own.overlap(startNs, endNs);
    if (!this.blocks[number]) return;
    this.onHost.within(startNs, endNs, (from, to) => this.blocked.add(from, to));
    this.insideNs[number] -= this.onHost.overlap(startNs, endNs);
  }

  private start(kind: Kind): void {
    this.blocks.push(blocksOnGpu(kind));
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
