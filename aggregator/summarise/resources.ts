// What the job used of its nodes' GPUs and NICs.

import { groupBy } from '../base/lists.ts';
import { largest, smallest, sum } from '../base/numbers.ts';
import type { Agent } from '../model/process-info.ts';
import type { Summary } from '../model/summary.ts';
import type { GpuUsage, Usage } from '../profile/usage.ts';

type Node = Summary['nodes'][number];

/** The time that one reading stands for. */
const readingNs = 1e9;

/** Ranks that share a GPU read the same sensors, and so do the partitions of one device. */
export function summariseSensors(usages: Usage[], agents: Map<number, Agent>, jobNs: number): Node['gpu_sensors'] {
  const deviceOf = ({ agent }: GpuUsage): string | number => agents.get(agent)?.pci?.slice(0, -1) ?? agent;
  const devices = groupBy(
    usages.flatMap(({ gpus }) => gpus),
    deviceOf,
  );
  return Array.from(devices.values(), (readers) => {
    const longest = readers.reduce((a, b) => (b.endNs - b.startNs > a.endNs - a.startNs ? b : a));
    const spanNs = largest(readers.map(({ endNs }) => endNs)) - smallest(readers.map(({ startNs }) => startNs));
    const { meanMhz, meanWatts, mostDegrees } = longest;
    return {
      gpu: smallest(readers.map(({ agent }) => agent)),
      mean_mhz: meanMhz,
      mean_watts: meanWatts,
      max_celsius: mostDegrees,
      energy_joules: meanWatts === null ? null : (meanWatts * Math.min(jobNs, spanNs + readingNs)) / 1e9,
    };
  }).sort((a, b) => a.gpu - b.gpu);
}

export function summariseNics(usages: Usage[]): Node['nics'] {
  return (usages.find(({ nics }) => nics.length > 0)?.nics ?? []).map((nic) => ({
    name: nic.name,
    kind: nic.kind,
    sent_bytes: nic.sentBytes,
    received_bytes: nic.receivedBytes,
    errors: nic.errors,
    wait_ticks: nic.waitTicks,
  }));
}

export function energyOf(nodes: Node[]): number | null {
  const joules = nodes.flatMap(({ gpu_sensors }) => gpu_sensors.flatMap(({ energy_joules }) => energy_joules ?? []));
  return joules.length > 0 ? sum(joules) : null;
}
