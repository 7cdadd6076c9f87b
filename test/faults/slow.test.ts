import { expect, test } from 'vitest';
import { rocprofHpc, run } from '../support/cli.ts';
import { describeOnCluster } from '../support/cluster.ts';
import { summaryOf } from '../support/jobs.ts';
import { anyMpi, compile, mpirun } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';

const program = await compile(anyMpi, 'examples/faults/slow.c');
const cases = (await run([program])).stdout.split('\n');

async function profile(name, launch = (command) => mpirun(anyMpi, 4, command)) {
  const folder = scratchFolder();
  const { stdout, exitCode } = await launch([rocprofHpc, '-d', folder, program, name]);
  expect(exitCode).toBe(0);
  const planted = [...stdout.matchAll(/rank (\d+) was late by ([\d.]+) s/g)];
  const ranks = planted.map(([, rank]) => Number(rank)).sort();
  return {
    summary: await summaryOf(folder),
    ranks,
    costNs: 1e9 * Math.max(...planted.map(([, , seconds]) => seconds)),
  };
}

function expectCulprit({ summary, ranks, costNs }, kind) {
  expect(summary.findings.filter((finding) => finding.ranks.length > 0)).toMatchObject([{ kind, ranks }]);
  expect(Math.abs(summary.findings[0].cost_ns / costNs - 1), summary.verdict).toBeLessThan(0.1);
  expect(summary.messages.unmatched).toBe(0);
}

// What else runs on the machine is a real cause of waiting, so a disturbed job gets further tries.
const options = { retry: 2 };

test.each(cases.filter((name) => !/^healthy|slow-node/.test(name)))(
  '%s: the planted rank and cost are found',
  options,
  async (name) => {
    expectCulprit(await profile(name), name === 'one-stall' ? 'stall' : 'straggler');
  },
);

test.each(cases.filter((name) => name.startsWith('healthy')))('%s: nobody is named', options, async (name) => {
  const { summary } = await profile(name);
  expect(
    summary.findings.flatMap(({ ranks }) => ranks),
    summary.verdict,
  ).toEqual([]);
  expect(summary.waiting).not.toBeNull();
});

describeOnCluster('on three nodes', (cluster) => {
  const srun = (command) => cluster.run(['srun', '-N3', '--ntasks-per-node=2', `--mpi=${anyMpi.srunMpi}`, ...command]);

  test('a slow node is named as a node', options, async () => {
    const result = await profile('slow-node', srun);
    expectCulprit(result, 'straggler');
    expect(result.summary.verdict).toMatch(/^Node node3 \(ranks 4-5\)/);
  });

  test('a chain across nodes is followed to its start', options, async () => {
    const result = await profile('chain', srun);
    expectCulprit(result, 'straggler');
    expect(result.summary.verdict).toMatch(/^Rank 1 \(node node1\) .* slow\.c:\d+/);
  });
});
