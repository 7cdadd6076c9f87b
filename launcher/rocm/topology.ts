// The node's AMD GPUs, as the driver lists them.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { settingOf } from '../../tables/options.ts';
import type { Variables } from './installation.ts';

export const sysfsPath = (variables: Variables, path: string): string =>
  join(settingOf(variables, 'ROCPROF_HPC_SYSFS'), path);

/** A device cgroup hides the GPUs of other jobs and tasks, whose properties then cannot be read. */
export function countGpus(variables: Variables): { usable: number; hidden: number } {
  const nodes = sysfsPath(variables, 'class/kfd/kfd/topology/nodes');
  const count = { usable: 0, hidden: 0 };
  for (const node of existsSync(nodes) ? readdirSync(nodes) : []) {
    try {
      if (/^simd_count [1-9]/m.test(readFileSync(join(nodes, node, 'properties'), 'utf8'))) count.usable++;
    } catch {
      count.hidden++;
    }
  }
  return count;
}
