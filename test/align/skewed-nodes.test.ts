// The test cluster's nodes share a wall clock and never drift, so a preloaded library gives them clocks that do.
import { expect, test } from 'vitest';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { alignTime } from '../../aggregator/model/align-time.ts';
import { rocprofHpc } from '../support/cli.ts';
import { describeOnCluster } from '../support/cluster.ts';
import { anyMpi, compile } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';

const day = 86400;
process.env.MINI_CLUSTER_OFFSETS = `7 ${200 * day} ${3 * day}`;
const skews = { node2: { wallNs: 40e6, ppm: 50 }, node3: { wallNs: -40e6, ppm: -50 } };

describeOnCluster('nodes 200 days apart, with wall clocks 40 ms off and 50 ppm of drift', (cluster) => {
  test('are aligned to their true offsets', async () => {
    const folder = scratchFolder();
    const program = await compile(anyMpi, 'test/align/chatter.c');
    const env = {
      LD_PRELOAD: await compile(null, 'test/align/skew.c', ['-shared', '-fPIC']),
      SKEW: Object.entries(skews)
        .map(([host, { wallNs, ppm }]) => `${host}:${wallNs}:${ppm}`)
        .join(' '),
      SKEW_SINCE: `${Date.now()}000000`,
    };
    const inRank = ['env', ...Object.entries(env).map((entry) => entry.join('=')), rocprofHpc, '-d', folder, program];
    expect(await cluster.run(['srun', '-N3', '-n3', `--mpi=${anyMpi.srunMpi}`, ...inRank])).toMatchObject({
      exitCode: 0,
    });

    const { summary, job, clocks } = await withMerge([folder], {}, async (merge) => merge);
    expect(summary.messages).toMatchObject({ matched: 8000, backwards: 0 });
    const [reference] = job.processes;
    const zeroNs = Number(BigInt(reference.info.origin.real_ns) - BigInt(env.SKEW_SINCE)) - reference.shiftNs;
    for (const [node, { host, clock }] of [...summary.nodes.entries()].slice(1)) {
      const apartNs = BigInt(cluster.offsets[host].boottime - cluster.offsets.node1.boottime) * 1_000_000_000n;
      const driftedNs = (ns) => ((zeroNs + ns) * skews[host].ppm) / 1e6;
      const middleNs = job.endNs / 2;
      const guessNs = Number(job.nodes[0].bootNsAtZero + apartNs - job.nodes[node].bootNsAtZero);
      const errorNs = Math.abs(alignTime(clocks[node], middleNs + guessNs + driftedNs(middleNs)) - middleNs);
      expect(Math.abs(guessNs)).toBeGreaterThan(39e6);
      expect(errorNs).toBeLessThan(Math.min(10e3, clock.error_ns));
      expect(Math.abs(clock.offset_ns - Number(apartNs) - driftedNs(middleNs))).toBeLessThan(clock.error_ns);
      expect(clock.drift_ppm).toBeCloseTo(skews[host].ppm, -1.5);
    }
  });
});
