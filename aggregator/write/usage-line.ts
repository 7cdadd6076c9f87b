// What the job used of its nodes, in a line. It runs in the browser too.
import { largest, sum } from '../base/numbers.ts';
import { formatBytes, formatEnergy } from '../base/units.ts';
import type { Summary } from '../model/summary.ts';

/** Less is only programs and libraries being loaded. */
const leastToldBytes = 1e6;

/** Empty for traces without gauges. */
export function describeUsage({ ranks, nodes, job }: Pick<Summary, 'ranks' | 'nodes' | 'job'>): string {
  const gauged = ranks.filter(({ cpu_ns }) => typeof cpu_ns === 'number');
  if (gauged.length === 0) return '';
  const totalOf = (field: 'cpu_ns' | 'wall_ns' | 'read_bytes' | 'written_bytes'): number =>
    sum(gauged.map((rank) => rank[field] ?? 0));
  const fullest = gauged.reduce((a, b) => ((b.peak_memory_bytes ?? 0) > (a.peak_memory_bytes ?? 0) ? b : a));
  const [read, written] = [totalOf('read_bytes'), totalOf('written_bytes')];
  const sensors = nodes.flatMap(({ gpu_sensors }) => gpu_sensors);
  const valuesOf = (field: keyof (typeof sensors)[number]): number[] => sensors.flatMap((gpu) => gpu[field] ?? []);
  const [mhz, watts, degrees] = [valuesOf('mean_mhz'), valuesOf('mean_watts'), valuesOf('max_celsius')];
  const gpus = [
    mhz.length > 0 && `${Math.round(sum(mhz) / mhz.length)} MHz`,
    watts.length > 0 && `${Math.round(sum(watts) / watts.length)} W`,
    degrees.length > 0 && `up to ${Math.round(largest(degrees))} °C`,
    job.energy_joules !== null && `${formatEnergy(job.energy_joules)} in all`,
  ].filter(Boolean);
  return [
    `${(totalOf('cpu_ns') / Math.max(1, totalOf('wall_ns'))).toFixed(2)} cores a rank`,
    fullest.peak_memory_bytes && `peak memory ${formatBytes(fullest.peak_memory_bytes)} (rank ${fullest.rank})`,
    read >= leastToldBytes && `${formatBytes(read)} read`,
    written >= leastToldBytes && `${formatBytes(written)} written`,
    gpus.length > 0 && `GPUs at ${gpus.join(', ')}`,
  ]
    .filter(Boolean)
    .join('; ');
}
