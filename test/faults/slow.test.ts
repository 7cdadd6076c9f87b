import { expect, test } from 'vitest';
import { lateRanks } from '../../bench/verdict/real-mpi.ts';
import { rocprofHpc, run } from '../support/cli.ts';
import { describeOnCluster } from '../support/cluster.ts';
import { besidesStarving, checkUnlessDisturbed } from '../support/disturbance.ts';
import { summaryOf } from '../support/jobs.ts';
import { anyMpi, compile, mpirun } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';

const program = await compile(anyMpi, 'examples/faults/slow.c');
const cases = (await run([program])).stdout.split('\n');

function profile(name, check, launch = (command) => mpirun(anyMpi, 4, command)) {
  return checkUnlessDisturbed(async () => {
    const folder = scratchFolder();
    const { stdout, exitCode } = await launch([rocprofHpc, '-d', folder, program, name]);
    expect(exitCode).toBe(0);
    return { folder, summary: await summaryOf(folder), ...lateRanks(stdout) };
  }, check);
}

function expectCulprit({ summary, ranks, lateNs }, kind) {
  expect(
    besidesStarving(summary).filter((finding) => finding.ranks.length > 0),
    summary.verdict,
  ).toMatchObject([{ kind, ranks }]);
  expect(Math.abs(besidesStarving(summary)[0].cost_ns / lateNs - 1), summary.verdict).toBeLessThan(0.1);
  expect(summary.messages.unmatched).toBe(0);
}

test.each(cases.filter((name) => !/^healthy|slow-node/.test(name)))('%s: the planted rank and cost are found', (name) =>
  profile(name, (job) => expectCulprit(job, name.endsWith('stall') ? 'stall' : 'straggler')),
);

test.each(cases.filter((name) => name.startsWith('healthy')))('%s: nobody is named', (name) =>
  profile(name, ({ summary }) => {
    expect(
      besidesStarving(summary).flatMap(({ ranks }) => ranks),
      summary.verdict,
    ).toEqual([]);
    expect(summary.waiting).not.toBeNull();
  }),
);

describeOnCluster('on three nodes', (cluster) => {
  const srun = (command) => cluster.run(['srun', '-N3', '--ntasks-per-node=2', `--mpi=${anyMpi.srunMpi}`, ...command]);
  const says = (verdict) => (job) => {
    expectCulprit(job, 'straggler');
    expect(besidesStarving(job.summary)[0].text).toMatch(verdict);
  };

  test('a slow node is named as a node', () => profile('slow-node', says(/^Node node3 \(ranks 4-5\)/), srun));

  test('a chain across nodes is followed to its start', () =>
    profile('chain', says(/^Rank 1 \(node node1\) .* slow\.c:\d+/), srun));
});
