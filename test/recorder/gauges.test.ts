import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Gauge } from '../../tables/records.ts';
import { record, start, until } from './support.ts';

const lastOf = ({ sample }, gauge, agent = -1) =>
  sample.findLast((row) => row.gauge === gauge && row.agent === agent)?.value;

/** Runs in a made-up sysfs, in which `later` replaces some of `files` once they have been read. */
async function traceIn(files, later, env = {}) {
  const running = await start('events', 'ticks 1 wait', { files, env: { ROCPROF_HPC_SYSFS: '.', ...env } });
  await until(() => running.read().find((trace) => lastOf(trace, Gauge.limitUsedBytes) !== undefined));
  for (const [name, text] of Object.entries(later)) writeFileSync(join(running.folder, name), text);
  return (await running.finish()).trace;
}

const [port, telemetry, ethernet] = [
  'class/infiniband/mlx5_0/ports/1/counters',
  'class/cxi/cxi0/device/telemetry',
  'class/net/eno1',
];

const interfaceFiles = (folder, state) => ({
  [`${folder}/operstate`]: `${state}\n`,
  [`${folder}/type`]: '1\n',
  [`${folder}/statistics/tx_bytes`]: '9000\n',
  [`${folder}/statistics/rx_errors`]: '5\n',
  [`${folder}/statistics/tx_dropped`]: '5\n',
});

const nics = {
  [`${port}/port_xmit_data`]: '18446744073709550000\n',
  [`${port}/port_rcv_data`]: '700\n',
  [`${port}/port_xmit_wait`]: 'N/A (no PMA)\n',
  [`${telemetry}/hni_sts_tx_ok_octets`]: '100@1700000000.000000001\n',
  [`${telemetry}/hni_tx_paused_0`]: '0@1700000000.000000001\n',
  [`${telemetry}/hni_tx_paused_1`]: '10@1700000000.000000001\n',
  ...{ ...interfaceFiles(ethernet, 'up'), [`${ethernet}/device/vendor`]: '' },
  ...{ ...interfaceFiles('class/net/eno2', 'down'), 'class/net/eno2/device/vendor': '' },
  ...interfaceFiles('class/net/bond0', 'up'),
};

describe.concurrent('gauges', () => {
  test("a NIC's counts start at 0, are in bytes, survive a reset, and are left out where it has none", async () => {
    const trace = await traceIn(nics, {
      [`${port}/port_xmit_data`]: '18446744073709550100\n',
      [`${port}/port_rcv_data`]: '30\n',
      [`${telemetry}/hni_sts_tx_ok_octets`]: '150@1700000001.000000001\n',
      [`${telemetry}/hni_tx_paused_0`]: '7@1700000001.000000001\n',
      [`${telemetry}/hni_tx_paused_1`]: '12@1700000001.000000001\n',
      [`${ethernet}/statistics/tx_bytes`]: '9500\n',
      [`${ethernet}/statistics/rx_errors`]: '6\n',
      [`${ethernet}/statistics/tx_dropped`]: '7\n',
    });
    const gauges = [Gauge.nicSentBytes, Gauge.nicReceivedBytes, Gauge.nicErrors, Gauge.nicWaitTicks];
    const counts = trace.info.networks.map(({ name }, at) => [
      name,
      ...gauges.map((one) => lastOf(trace, one, -2 - at)),
    ]);
    expect(counts).toEqual([
      ['mlx5_0', 400, 120, undefined, undefined],
      ['cxi0', 50, undefined, undefined, 9],
      ['eno1', 500, undefined, 3, undefined],
    ]);
  });

  test("a node's other ranks leave the NICs alone", async () => {
    const trace = await traceIn(nics, {}, { RANK: '1', WORLD_SIZE: '2', LOCAL_RANK: '1' });
    expect(trace.info).toMatchObject({ local_rank: 1, networks: { length: 3 } });
    expect(trace.sample.filter(({ agent }) => agent < -1)).toEqual([]);
  });

  test('the limits of cgroup v2, the use without cached files, and the kills since the start', async () => {
    const files = {
      'fs/cgroup/memory.max': '200000000\n',
      'fs/cgroup/memory.stat': 'anon 5000\nfile 90000\nanon_thp 1\nshmem 300\n',
      'fs/cgroup/memory.events': 'max 9\noom 4\noom_kill 2\noom_group_kill 0\n',
      'fs/cgroup/cpu.max': '50000 100000\n',
    };
    const trace = await traceIn(files, { 'fs/cgroup/memory.events': 'max 9\noom 5\noom_kill 3\n' });
    expect(trace.info.limits).toEqual({ memory_bytes: 200e6, memory_group: '/', millicores: 500 });
    expect([lastOf(trace, Gauge.limitUsedBytes), lastOf(trace, Gauge.oomKills)]).toEqual([5300, 1]);
  });

  test('the limit of cgroup v1', async () => {
    const files = {
      'fs/cgroup/memory/memory.limit_in_bytes': '300000000\n',
      'fs/cgroup/memory/memory.stat': 'rss 1\ntotal_cache 90000\ntotal_rss 7000\ntotal_rss_huge 1\ntotal_shmem 20\n',
      'fs/cgroup/cpu/cpu.cfs_quota_us': '-1\n',
      'fs/cgroup/cpu/cpu.cfs_period_us': '100000\n',
    };
    const trace = await traceIn(files, {});
    expect(trace.info.limits).toEqual({ memory_bytes: 300e6, memory_group: '/memory/' });
    expect(lastOf(trace, Gauge.limitUsedBytes)).toBe(7020);
  });

  test("without one, the limit is the node's memory, and the recorder's own writes do not count", async () => {
    const files = {
      'fs/cgroup/memory.max': 'max\n',
      'fs/cgroup/memory/memory.limit_in_bytes': '9223372036854771712\n',
    };
    const { trace } = await record('events', 'ticks 1000 sleep 900', { files, env: { ROCPROF_HPC_SYSFS: '.' } });
    const [, kibibytes] = readFileSync('/proc/meminfo', 'utf8').match(/MemTotal: *(\d+)/);
    expect(trace.info.limits).toEqual({ memory_bytes: 1024 * kibibytes });
    expect(lastOf(trace, Gauge.limitUsedBytes)).toBeLessThan(1024 * kibibytes);
    expect(lastOf(trace, Gauge.writeCallBytes)).toBeLessThan(100);
    expect(lastOf(trace, Gauge.peakResidentBytes)).toBeGreaterThan(lastOf(trace, Gauge.privateBytes));
  });
});
