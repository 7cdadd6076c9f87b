// The gauges in the summary, in `query` and in the timeline.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GaugeSeries } from '../../aggregator/model/gauge-series.ts';
import { describeUsage } from '../../aggregator/write/usage-line.ts';
import { Gauge } from '../../tables/records.ts';
import { cli } from '../support/cli.ts';
import { simulate, summaryOf } from '../support/jobs.ts';
import { hasPerfetto, loadTimeline } from '../support/perfetto.ts';
import { reportOf } from './jobs.ts';

const gpu = (id, pci) => ({ id, pci, type: 'GPU', type_index: id - 2, caches: [], mem_banks: [], io_links: [] });
const info = {
  agents: [gpu(2, '0000:c1:00.0'), gpu(3, '0000:c1:00.1'), gpu(4, '0000:c6:00.0')],
  networks: [{ name: 'cxi0', kind: 'cxi' }],
  limits: { memory_bytes: 8e9 },
};

/** For 10 s. Ranks 0 and 1 share a GPU, rank 2 has another partition of it, and rank 3 a GPU of its own. */
function gaugedJob() {
  const program = function* (rank, mpi) {
    for (let second = 1; second <= 10; second++) {
      mpi.work(1e9);
      const add = (gauge, value, agent = -1) => mpi.writer.add('sample', { time: second * 1e9, gauge, agent, value });
      add(Gauge.cpuNs, second * 0.5e9);
      add(Gauge.residentBytes, rank === 1 && second === 4 ? 900e6 : 100e6);
      add(Gauge.readBytes, 0);
      add(Gauge.writtenBytes, Math.min(second, 5) * 2e6);
      const agent = [2, 2, 3, 4][rank];
      add(Gauge.gpuPowerMilliwatts, agent === 4 ? 100e3 : 260e3, agent);
      add(Gauge.gpuClockMhz, 1700, agent);
      add(Gauge.gpuMillidegrees, 40e3 + second * 1000, agent);
      if (rank === 0) add(Gauge.nicSentBytes, second * 7e6, -2);
      yield mpi.collective();
    }
  };
  return simulate(4, program, () => info);
}

test("the summary has each rank's use, and the energy of each GPU once", async () => {
  const summary = await summaryOf(gaugedJob());
  const use = { cpu_ns: 5e9, system_ns: null, peak_memory_bytes: 900e6, read_bytes: 0, written_bytes: 10e6 };
  expect(summary.ranks[1]).toMatchObject(use);
  expect(summary.nodes[0]).toMatchObject({
    memory_limit_bytes: 8e9,
    gpu_sensors: [
      { gpu: 2, mean_mhz: 1700, mean_watts: 260, max_celsius: 50, energy_joules: 2600 },
      { gpu: 4, energy_joules: 1000 },
    ],
    nics: [{ name: 'cxi0', kind: 'cxi', sent_bytes: 70e6, errors: null }],
  });
  expect(summary.job.energy_joules).toBe(3600);
  expect(describeUsage(summary)).toMatch(
    /^0\.5\d cores a rank; peak memory 900 MB \(rank 1\); 40 MB written; GPUs at 1700 MHz, 180 W, up to 50 °C, 1 Wh in all$/,
  );
});

test('a trace without gauges has nulls and no line', async () => {
  const summary = await summaryOf(simulate(2, function* () {}));
  expect([summary.ranks[0].cpu_ns, summary.job.energy_joules, describeUsage(summary)]).toEqual([null, null, '']);
});

test('query has each reading, and the sums by rank', async () => {
  const sql = `SELECT (SELECT arg_max(time_ns, value) FROM gauges WHERE name = 'resident_bytes') // 1000000 AS ms,
    (SELECT max(peak_memory_bytes) FROM ranks) AS peak, (SELECT max(value) FROM gauges WHERE nic = 'cxi0') AS sent,
    (SELECT max(value) FROM gauges WHERE gpu = 4 AND name = 'gpu_milliwatts') AS power`;
  const { stdout } = await cli(['query', gaugedJob(), sql, '--json']);
  expect(JSON.parse(stdout)).toMatchObject([{ peak: 900e6, sent: 70e6, power: 100e3, ms: 4000 }]);
});

test.skipIf(!hasPerfetto)("the timeline has rates and levels as counters in Perfetto's trace processor", async () => {
  const { sql, errors } = await loadTimeline(join((await reportOf(gaugedJob())).folder, 'timeline.pftrace'));
  expect(errors).toEqual([]);
  const rows = sql(`SELECT track.name, group_concat(round(value, 2), ' ') FROM counter JOIN track ON track.id = track_id
    JOIN track rank ON rank.id = track.parent_id WHERE rank.name = 'rank 0' GROUP BY 1`);
  expect(Object.fromEntries(rows.map(Object.values))).toEqual({
    'CPU (cores)': '0.5',
    'Memory (MB)': '100.0',
    'Written (MB/s)': '2.0 0.0',
    'GPU 0 clock (MHz)': '1700.0',
    'GPU 0 power (W)': '260.0',
    'GPU 0 temperature (°C)': '41.0 42.0 43.0 44.0 45.0 46.0 47.0 48.0 49.0 50.0',
    'cxi0 sent (MB/s)': '7.0',
  });
});

test.each([1, 9, 10, 17, 1000])('of %i readings, a series keeps few, evenly spaced, with both ends', (count) => {
  const series = new GaugeSeries(8);
  for (let at = 0; at < count; at++) series.add(at, 3 * at);
  const { timesNs, values } = series;
  expect(timesNs.length).toBeLessThanOrEqual(9);
  expect(timesNs.slice(0, -1)).toEqual(timesNs.slice(0, -1).map((_, at) => at * timesNs[1]));
  expect([values[0], series.last, series.at((count - 1) / 2)]).toEqual([0, 3 * (count - 1), 1.5 * (count - 1)]);
});
