// What a rank did while the critical path ran through it.

import { isCommunicationKernel } from '../../tables/kernels.ts';
import { Api } from '../../tables/records.ts';
import { addTo, sum } from '../base/numbers.ts';
import { type Batch, unrecordedCall } from '../model/batch.ts';
import type { Settings } from '../model/merge.ts';
import { isRange } from '../profile/activities.ts';
import { Listeners } from '../profile/listeners.ts';
import type { SampleSums } from '../profile/samples.ts';
import { PathCalls, Time } from './path-calls.ts';
import { Stretches } from './stretches.ts';

/** Time by kind, name and site, joined with NULs. */
export type PathActivities = Map<string, number>;

/** The part of a rank's path that is the host's own code, between its calls. */
export interface HostOnPath {
  hostNs: number;
  /** Time in the GPU's runtime is then no part of it. */
  recordsGpuCalls: boolean;
}

/**
 * `onHost` are the rank's stretches of the path, and `onGpu` those in which its GPU was the late one. Where the host
 * only sat waiting for the GPU, the time goes to the kernels that ran meanwhile; where the GPU stood idle, to the host.
 * `samples` gets the part of each stack sample that lies in the host's stretches.
 */
export function addPathActivities(
  into: PathActivities,
  read: (within: Stretches[]) => Iterable<Batch>,
  onHost: Stretches,
  onGpu: Stretches,
  samples: SampleSums,
  settings: Settings,
): HostOnPath {
  const gpuIdle = onGpu.totalNs > 0 ? idleWithin(onGpu, read([onGpu])) : onGpu;
  const own = gpuIdle.totalNs > 0 ? onHost.united(gpuIdle) : onHost;
  const calls = new PathCalls(onHost, onGpu, own, new Listeners(samples.mainThread ?? undefined));
  for (const batch of read([onHost, onGpu])) {
    calls.add(batch);
    const { start, end, duration, thread } = batch.stackSample;
    const share = (row: number): number => own.overlap(start[row], end[row]) / (end[row] - start[row]);
    samples.add(batch.stackSample, (row) => (thread[row] === samples.mainThread ? duration[row] * share(row) : 0));
  }
  const host = { hostNs: 0, recordsGpuCalls: calls.activities.all.some(({ api }) => api === Api.hipRuntime) };
  // A trace of kernels alone says nothing of the host.
  const { all } = calls.activities;
  const showsHost = all.length === 0 || all.some(({ name }) => name !== unrecordedCall);
  const blocked = showsHost ? calls.blocked : own;
  let creditedNs = 0;
  const credit = (kind: string, name: string, site: string, ns: number): void => {
    if (ns > 0) addTo(into, [kind, name, site].join('\0'), ns);
    if (kind !== 'range') creditedNs += ns;
    if (kind === 'host' && ns > 0) host.hostNs += ns;
  };
  for (const [number, { api, name, site }] of showsHost ? all.entries() : []) {
    credit(isRange(api) ? 'range' : 'call', name, site, calls.sums[number * Time.fields + Time.inside]);
    credit('host', name, site, calls.sums[number * Time.fields + Time.before]);
  }
  if (showsHost) credit('host', 'the end', '', onHost.totalNs + gpuIdle.totalNs - blocked.totalNs - creditedNs);

  const gpuNs = blocked.totalNs + onGpu.totalNs - gpuIdle.totalNs;
  if (gpuNs === 0) return host;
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
  // Kernels that ran side by side share the time, and those that communicate get what the others leave.
  const computingNs = sum([...byName].map(([name, ns]) => (isCommunicationKernel(name, settings) ? 0 : ns)));
  const scales = [gpuNs / computingNs, Math.max(0, gpuNs - computingNs) / (kernelNs - computingNs)];
  for (const [name, ns] of byName)
    credit('kernel', name, '', Math.floor(ns * Math.min(1, scales[Number(isCommunicationKernel(name, settings))])));
  credit('call', 'waiting for the GPU while no kernel ran', '', Math.max(0, gpuNs - kernelNs));
  return host;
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
