// Real Slurm on one machine, from test/mini-cluster.
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { afterAll, beforeAll, describe } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { mpiEnvironment, onPath } from '../setup/mpis.ts';
import { mustRun, run } from './cli.ts';

export const miniCluster = installed('test/mini-cluster');

const lack = process.getuid() !== 0 ? 'root' : onPath('slurmctld') ? null : 'Slurm';

/**
 * A suite with a cluster of its own, skipped by name where there can be none. `define` gets the cluster, whose
 * `run(command, options)` is that of cli.ts with the cluster's `env`, and whose `offsets` give each node's
 * `{ monotonic, boottime }` in seconds. `settings` are `nodes` (3), each node's `cpus` and stand-in `gpus`, and `conf`,
 * further lines of slurm.conf.
 */
export function describeOnCluster(title, define, { nodes = 3, conf = 'KillWait=2', cpus = '', gpus = '' } = {}) {
  describe.skipIf(lack)(lack ? `${title} (needs ${lack})` : title, () => {
    const cluster = {
      env: {},
      offsets: {},
      run(command, options = {}) {
        if (!cluster.env.SLURM_CONF) throw new Error('the cluster is not up');
        return run(command, { ...options, env: { ...cluster.env, ...options.env } });
      },
    };
    const env = { MINI_CLUSTER_CONF: conf, MINI_CLUSTER_CPUS: String(cpus), MINI_CLUSTER_GPUS: String(gpus) };
    beforeAll(async () => {
      env.MINI_CLUSTER_DIR = mkdtempSync('/var/tmp/rocprof-hpc-cluster-');
      chmodSync(env.MINI_CLUSTER_DIR, 0o755);
      await mustRun([miniCluster, 'up', String(nodes)], { env, cwd: installed() });
      const exported = await mustRun([miniCluster, 'env'], { env });
      for (const [, name, value] of exported.stdout.matchAll(/^export (\w+)=(.*)$/gm)) {
        cluster.env[name] = value.replaceAll('\\', '');
      }
      cluster.env = { ...mpiEnvironment, ...cluster.env };
      for (const line of (await mustRun([miniCluster, 'offsets'], { env })).stdout.split('\n')) {
        const [node, monotonic, boottime] = line.split(' ');
        cluster.offsets[node] = { monotonic: Number(monotonic), boottime: Number(boottime) };
      }
    });
    afterAll(async () => {
      await mustRun([miniCluster, 'down'], { env });
      rmSync(env.MINI_CLUSTER_DIR, { recursive: true, force: true });
    });
    define(cluster);
  });
}
