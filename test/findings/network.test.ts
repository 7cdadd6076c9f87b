// Latency and a slow network, on simulated jobs that are run again without their fault.
import { expect, test } from 'vitest';
import { NetworkJob } from '../../bench/generate/network-jobs.ts';
import { onThisThread } from '../../bench/verdict/trial.ts';
import { firstNicAgent, Gauge } from '../../tables/records.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

const usual = { ranks: 4, ranksPerNode: 1, steps: 40, workNs: 20 * ms, latencyNs: 50_000, noise: 0.003, bytes: 4e6 };
const chatty = { fault: 'chatty', steps: 12, exchanges: 100, latencyNs: 200_000 };
const slow = { node: 1, factor: 50, during: [10, 25] };

async function tried(recipe, options = {}) {
  const job = new NetworkJob(1, { ...usual, ...recipe });
  const folder = scratchFolder();
  const gainNs = job.record(folder) - job.mended();
  const summary = await summaryOf(folder, { runner: onThisThread, ...options });
  return { ...summary, error: Math.abs(summary.findings[0]?.cost_ns / gainNs - 1) };
}

test.each([
  [
    'allreduce',
    /MPI_Allreduce at \S+ is called 1,200 times a rank with 8 B, and takes 6\d\d µs a call\. Reduce several/,
  ],
  ['halo', /MPI_Waitall at \S+ is called 1,200 times a rank for 4 transfers of 8 B.* Pack the messages/],
  ['rccl', /ncclAllReduce at \S+ is called 1,200 times a rank with 8 B/],
])('many small transfers, as in %s, are latency', async (pattern, words) => {
  const { findings, verdict, error, ranks } = await tried({ ...chatty, pattern });
  expect(findings).toMatchObject([{ kind: 'latency', ranks: [] }]);
  expect(verdict).toMatch(words);
  expect(error).toBeLessThan(0.1);
  expect(ranks[0].latency_ns / findings[0].cost_ns).toBeCloseTo(1, 0);
});

test('fewer ranks are advised only where they would do as well', async () => {
  const little = await tried({ ...chatty, pattern: 'allreduce', workNs: 5 * ms });
  expect(little.verdict).toMatch(/Fewer ranks would do better, if the problem fits: one would take about 24\d ms/);
  const much = await tried({ ...chatty, pattern: 'allreduce', workNs: 100 * ms });
  expect(much.verdict).toMatch(/Fewer ranks would not do as well: 2 would take about 3\.2\d? s/);
});

test('a link that is slow for a while is found among collectives alone, and is no slowdown too', async () => {
  const { findings, verdict, error } = await tried({ ...slow, pattern: 'allreduce', fault: 'throttled' });
  expect(findings).toMatchObject([{ kind: 'slow_network', ranks: [], evidence: { slow: 'at_times' } }]);
  expect(findings[0].hosts).toBeUndefined();
  expect(verdict).toMatch(/^From step 11 .* to step 25 .* with 4 MB takes .* The times single out no node/);
  expect(error).toBeLessThan(0.1);
});

test.each([
  ['halo', 'throttled', { ranks: 12, ranksPerNode: 3 }, ['node1']],
  ['halo', 'bad-node', { ranks: 6 }, ['node1']],
  ['pairs', 'bad-node', { ranks: 6 }, ['node0', 'node1']],
])('in %s, %s, the nodes are named', async (pattern, fault, shape, hosts) => {
  const { findings, error } = await tried({ ...slow, ...shape, pattern, fault });
  expect(findings).toMatchObject([{ kind: 'slow_network', hosts }]);
  expect(error).toBeLessThan(0.1);
});

test('large transfers that are slow throughout are told with their site, size and rate', async () => {
  const { findings, verdict, error } = await tried({ ...slow, pattern: 'rccl', fault: 'slow-links' });
  expect(findings).toMatchObject([{ kind: 'slow_network', evidence: { slow: 'throughout', bytes_each: 3_997_696 } }]);
  expect(verdict).toMatch(/ncclAllReduce at \S+ is called 40 times a rank with 4 MB, .* which is 16\d MB\/s/);
  expect(error).toBeLessThan(0.1);
});

test('--analyse leaves out a slow network in another part', async () => {
  const recipe = { ...slow, pattern: 'allreduce', fault: 'throttled', during: [20, 40] };
  expect((await tried(recipe)).findings).toMatchObject([{ kind: 'slow_network' }]);
  expect((await tried(recipe, { analyse: { startNs: 0, endNs: 400 * ms } })).findings).toEqual([]);
});

test.each(['allreduce', 'pairs', 'halo', 'shift', 'rccl'])('a healthy job of %s has no finding', async (pattern) => {
  expect((await tried({ pattern, fault: 'none' })).findings).toEqual([]);
});

/** Two ranks on their own nodes trade a message in each of 60 steps. */
function trading(transferOf, more = () => {}) {
  const program = function* (rank, mpi) {
    for (let step = 0; step < 60; step++) {
      const [bytes, ns] = transferOf(step);
      mpi.work(100 * ms);
      mpi.send(1 - rank, bytes);
      yield mpi.receive(1 - rank, bytes, () => ns);
      more(rank, mpi, step);
    }
  };
  const networks = [{ name: 'mlx5_0:1', kind: 'infiniband' }];
  return summaryOf(
    simulate(2, program, (rank) => ({ host: `n${rank}`, networks })),
    { runner: onThisThread },
  );
}

test('messages that take longer because they have grown are no slow network', async () => {
  const { findings } = await trading((step) => (step < 30 ? [1e6, 2 * ms] : [1e7, 20 * ms]));
  expect(findings).toMatchObject([{ kind: 'slowdown' }]);
});

test('a few transfers that end at once do not make all the others slow', async () => {
  const nsOf = (step) => (step < 8 ? 0.1 : step >= 30 && step < 45 ? 50 : 2) * ms;
  const { findings } = await trading((step) => [1e6, nsOf(step)]);
  const window = { start_ns: expect.closeTo(3145 * ms, -8), end_ns: expect.closeTo(5295 * ms, -8) };
  expect(findings).toMatchObject([{ kind: 'slow_network', window }]);
});

test('a few long transfers are no slow network', async () => {
  const { findings } = await trading((step) => [1e6, step % 15 === 7 ? 200 * ms : 2 * ms]);
  expect(findings.map(({ kind }) => kind)).not.toContain('slow_network');
});

test.each([
  ['meanwhile', 40, ['n1']],
  ['long before', 2, ['n0', 'n1']],
])("errors that a NIC counted %s decide between a link's ends, or do not", async (_, faultyStep, hosts) => {
  const { findings, verdict } = await trading(
    (step) => [1e6, step >= 35 && step < 50 ? 50 * ms : 2 * ms],
    (rank, { writer, now }, step) => {
      const value = rank === 1 && step >= faultyStep ? 500 : 0;
      writer.add('sample', { time: now, gauge: Gauge.nicErrors, agent: firstNicAgent, value });
    },
  );
  expect(findings).toMatchObject([{ kind: 'slow_network', hosts }]);
  expect(verdict.includes('NIC mlx5_0:1 of n1 counted 500 errors')).toBe(hosts.length === 1);
});
