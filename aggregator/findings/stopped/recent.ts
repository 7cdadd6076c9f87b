// How a rank spent its last few seconds.
import { Gauge } from '../../../tables/records.ts';
import type { TracedProcess } from '../../model/job.ts';
import type { Merge } from '../../model/merge.ts';

export interface Recent {
  /** Of one core. */
  cpuShare: number | undefined;
  /** The mean time between its polls. */
  pollGapNs: number | undefined;
}

export const recentNs = 4e9;

export function recentOf(merge: Merge, process: TracedProcess, heardNs: number): Recent {
  const window = { startNs: heardNs - recentNs, endNs: heardNs + 1 };
  const readings: { ns: number; cpuNs: number }[] = [];
  let [polls, idleNs] = [0, 0];
  for (const { sample, call } of merge.events(process, window)) {
    for (let row = 0; row < sample.length; row++) {
      const isWanted = sample.gauge[row] === Gauge.cpuNs && sample.time[row] >= window.startNs;
      if (isWanted) readings.push({ ns: sample.time[row], cpuNs: sample.value[row] });
    }
    for (let row = 0; row < call.length; row++) {
      if (call.end[row] < window.startNs) continue;
      polls += call.repeats[row];
      idleNs += call.idle[row];
    }
  }
  const [first, last] = [readings.at(0), readings.at(-1)];
  return {
    cpuShare: first && last && last.ns > first.ns ? (last.cpuNs - first.cpuNs) / (last.ns - first.ns) : undefined,
    pollGapNs: polls > 0 ? idleNs / polls : undefined,
  };
}
