import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { rocprofHpc } from '../support/cli.ts';
import { describeOnCluster } from '../support/cluster.ts';
import { summaryOf } from '../support/jobs.ts';
import { anyMpi } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';
import { faultsProgram, findingsOf, napping, untilStill } from './jobs.ts';

describeOnCluster(
  'a hung job on two nodes',
  (cluster) => {
    /** Calls `end` with its id once it has hung, and gives the summary. */
    async function hangUntil(end) {
      const folder = scratchFolder();
      const srun = ['srun', '-N2', '-n4', '--overcommit', `--mpi=${anyMpi.srunMpi}`];
      const job = cluster.run([...srun, rocprofHpc, '-d', folder, await faultsProgram(anyMpi), 'absent'], {
        env: { ...(await napping()), ROCPROF_HPC_STACK_RATE: '0' },
      });
      try {
        await untilStill(folder, 5.5);
        await end((await summaryOf(folder, { live: true })).job.id, folder);
        await Promise.race([job, sleep(100_000, null, { ref: false })]);
      } finally {
        job.kill();
      }
      const summary = await summaryOf(folder);
      expect(findingsOf(summary, 'hang')).toMatchObject([{ ranks: [3] }]);
      expect(findingsOf(summary, 'incomplete')).toMatchObject([
        { ranks: [], text: expect.stringMatching(/SIGTERM .* time limit/) },
      ]);
    }

    test.concurrent('without samples, gives a stack from its node through srun, and a report after scancel', () =>
      hangUntil(async (id, folder) => {
        const { stdout } = await cluster.run([rocprofHpc, 'status', folder, '--stacks']);
        await cluster.run(['scancel', id]);
        expect(stdout).toMatch(/^Stack of rank 3 \(pid \d+ on node[24]\)[\s\S]* get_stuck /m);
      }));

    test.concurrent('gives a report after its time limit', () =>
      hangUntil((id) => cluster.run(['scontrol', 'update', `JobId=${id}`, 'EndTime=now+1'])));
  },
  { nodes: 4 },
);
