import { existsSync, mkdirSync } from 'node:fs';
import { cpus, release } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { Gauge } from '../../tables/records.ts';
import { mustRun } from '../support/cli.ts';
import { scratchFolder } from '../support/traces.ts';
import { start, until } from './support.ts';

const nodes = 'class/kfd/kfd/topology/nodes';

async function traceWhen(ready, steps, options) {
  const running = await start('events', `${steps} wait`, options);
  await until(() => running.read().find(ready));
  return (await running.finish()).trace;
}

describe.concurrent('the node', () => {
  test('the machine, the binding and the options are recorded', async () => {
    const cpu = (await mustRun(['sh', '-c', 'taskset -cp $$'])).stdout.match(/: (\d+)/)[1];
    const env = { ROCPROF_STATS: '1', SLURM_JOB_ID: '5', SLURM_ARRAY_TASK_ID: '2', SLURM_JWT: 'secret' };
    const { info } = await traceWhen(({ info }) => info.affinity, 'ticks 1', { env, before: ['taskset', '-c', cpu] });
    expect(info.machine).toMatchObject({ kernel: release(), cpus: cpus().length });
    if (process.arch === 'x64') expect(info.machine.cpu_model).toBe(cpus()[0].model.trim());
    expect(info.affinity.cpus).toBe(cpu);
    expect(info.command.slice(1)).toEqual(['ticks', '1', 'wait']);
    expect(info.ancestors[0].pid).toBe(process.pid);
    expect(info.configuration).toMatchObject({ ROCPROF_STATS: '1', ROCPROF_OUTPUT_PATH: 'rocprof-hpc-%job%' });
    expect(info.slurm).toEqual({ SLURM_JOB_ID: '5', SLURM_ARRAY_TASK_ID: '2' });
    expect(info.libraries.some(({ path }) => path.includes('/libc.so'))).toBe(true);
  });

  test('only variables that bear on speed are kept, and no secret', async () => {
    const kept = {
      LOADEDMODULES: 'rocm/6.4:cray-mpich/8',
      MPICH_GPU_SUPPORT_ENABLED: '1',
      OMPI_MCA_btl: 'self,"tcp"\n',
      FI_CXI_RX_MATCH_MODE: 'hybrid',
      FI_CXI_DEFAULT_TX_CREDITS: '64',
      NCCL_IB_PKEY: '1',
      HSA_XNACK: '1',
      OMP_NUM_THREADS: '7',
      ROCR_VISIBLE_DEVICES: '4',
    };
    const masked = ['NCCL_API_KEY', 'FI_AUTH', 'HSA_token', 'OMP_PASSWORD'];
    const secrets = [
      ...['HF_TOKEN', 'HOME', 'AWS_SECRET_ACCESS_KEY', ...masked],
      ...['OMPI_MCA_orte_precondition_transports', 'OMPI_MCA_mca_base_env_list', 'ROCPROF_TOKEN'],
    ].map((name) => [name, 'hush']);
    const env = { ...kept, ...Object.fromEntries(secrets), NCCL_STORE: 'redis://me:hush@store', UCX_X: 'a,token=hush' };
    const { info } = await traceWhen(({ info }) => info.environment, 'ticks 1', { env });
    expect(info.environment).toEqual({
      ...kept,
      ...Object.fromEntries(masked.map((name) => [name, '***'])),
      NCCL_STORE: 'redis://***@store',
      UCX_X: 'a,token=***',
      LD_PRELOAD: expect.any(String),
    });
    expect(JSON.stringify(info)).not.toContain('hush');
  });

  test('agents, networks and the sensors of the GPU in use come from sysfs', async () => {
    const gpu = (location) =>
      `simd_count 440\nsimd_per_cu 4\ngfx_target_version 90010\nlocation_id ${location}\nunique_id 18446744073709551615\n`;
    const device = 'bus/pci/devices/0000:c1:00.0';
    const sysfs = {
      [`${nodes}/0/properties`]: 'cpu_cores_count 64\nsimd_count 0\n',
      [`${nodes}/1/properties`]: '',
      [`${nodes}/2/properties`]: gpu(0xc100),
      [`${nodes}/2/caches/0/properties`]: 'level 2\nsize 8192\nsibling_map 1,0\n',
      [`${nodes}/2/mem_banks/0/properties`]: 'size_in_bytes 68702699520\n',
      [`${nodes}/10/properties`]: gpu(0xc600),
      [`${nodes}/10/io_links/0/properties`]: 'type 2\nnode_to 0\n',
      [`${device}/numa_node`]: '3\n',
      [`${device}/hwmon/hwmon4/freq1_input`]: '1700000000\n',
      [`${device}/hwmon/hwmon4/power1_average`]: '91000000\n',
      [`${device}/hwmon/hwmon4/temp1_input`]: '43000\n',
      'bus/pci/devices/0000:c6:00.0/hwmon/hwmon5/temp1_input': '30000\n',
      'class/cxi/cxi0/dev': '',
      'class/infiniband/mlx5_0/dev': '',
      'devices/system/node/node0/cpulist': '100000\n',
      'devices/system/node/node1/cpulist': '0-9999\n',
    };
    const sampled = ({ sample }) => sample.some(({ agent }) => agent >= 0);
    const options = { files: sysfs, env: { ROCPROF_HPC_SYSFS: '.' } };
    const { info, sample } = await traceWhen(sampled, 'each 1 kernels 2', options);
    expect(info.agents).toMatchObject([
      { id: 0, type: 'CPU', logical_id: 0, type_index: 0, properties: { cu_count: 64 } },
      {
        ...{ id: 2, type: 'GPU', name: 'gfx90a', pci: '0000:c1:00.0', numa_node: 3, uuid: 'GPU-ffffffffffffffff' },
        properties: { cu_count: 110, unique_id: '18446744073709551615' },
        caches: [{ level: 2, size: 8192 }],
        mem_banks: [{ size_in_bytes: 68702699520 }],
      },
      { id: 10, logical_id: 2, type_index: 2, numa_node: 0, io_links: [{ type: 2, node_to: 0 }] },
    ]);
    expect(info.networks).toEqual([
      { name: 'mlx5_0', kind: 'infiniband' },
      { name: 'cxi0', kind: 'cxi' },
    ]);
    expect(info.affinity.numa_nodes).toBe('1');
    const readings = sample.filter(({ agent }) => agent >= 0).map(({ agent, gauge, value }) => [agent, gauge, value]);
    expect(readings.slice(0, 3)).toEqual([
      [2, Gauge.gpuClockMhz, 1700],
      [2, Gauge.gpuPowerMilliwatts, 91_000],
      [2, Gauge.gpuMillidegrees, 43_000],
    ]);
    expect(readings.filter(([agent]) => agent !== 2)).toEqual([]);
  });

  const topologies = installed('../shared/data/kfd-topology');
  describe.skipIf(!existsSync(topologies))('real topologies (need ../shared/data)', () => {
    test.each([
      ['mi300x-cpx', { cpus: 2, gpus: 63, name: 'gfx942', units: 38, caches: 0, xgmi: 3906, devices: 8 }],
      ['mi210-8gpu', { cpus: 2, gpus: 8, name: 'gfx90a', units: 104, caches: 0, xgmi: 24, devices: 8 }],
      ['mi308-cpx', { cpus: 2, gpus: 32, name: 'gfx942', units: 20, caches: 46, xgmi: 992, devices: 8 }],
      ['vega10-2gpu', { cpus: 1, gpus: 2, units: 64, caches: 96, xgmi: 0 }],
    ])('%s', async (name, expected) => {
      const sysfs = scratchFolder();
      mkdirSync(join(sysfs, 'class/kfd/kfd'), { recursive: true });
      await mustRun(['tar', '-xf', join(topologies, `${name}.tar.gz`), '-C', join(sysfs, 'class/kfd/kfd')]);
      const { info } = await traceWhen(({ info }) => info.agents, 'ticks 1', { env: { ROCPROF_HPC_SYSFS: sysfs } });
      const gpus = info.agents.filter(({ type }) => type === 'GPU');
      expect({
        cpus: info.agents.length - gpus.length,
        gpus: gpus.length,
        name: gpus[0].name,
        units: gpus[0].properties.cu_count,
        caches: gpus[0].caches.length,
        xgmi: info.agents.flatMap(({ io_links }) => io_links).filter(({ type }) => type === 11).length,
        devices: new Set(gpus.map(({ uuid }) => uuid)).size,
      }).toMatchObject(expected);
    });
  });
});
