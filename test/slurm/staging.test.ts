import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { mustRun, rocprofHpc, summaryOf } from '../support/cli.ts';
import { describeOnCluster, miniCluster } from '../support/cluster.ts';
import { anyMpi, compile } from '../support/mpi.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';

const steps = await compile(anyMpi, 'test/slurm/steps.c');
const srun = ['srun', '-N3', '--ntasks-per-node=2', `--mpi=${anyMpi.srunMpi}`];
const nodes = ['node1', 'node2', 'node3'];

describeOnCluster(
  'staging',
  (cluster) => {
    const onNode = (node, folder) => join(cluster.env.MINI_CLUSTER_DIR, 'state', node, folder);
    const staged = (stage) => nodes.flatMap((node) => tracesIn(onNode(node, stage)));
    const filesIn = (folder) => readdirSync(folder).filter((name) => name !== 'report');

    test.each([
      ['in each rank', (options) => [...srun, rocprofHpc, ...options, steps, '5']],
      ['around srun', (options) => [rocprofHpc, ...options, ...srun, steps, '5']],
    ])('%s, each node delivers one bundle and keeps nothing', async (_, command) => {
      const folder = scratchFolder();
      const { exitCode, stderr } = await cluster.run(command(['-d', folder, '--stage-dir', '/tmp/whole']));
      expect(exitCode, stderr).toBe(0);
      expect(filesIn(folder)).toEqual(nodes.map((node) => expect.stringMatching(`^${node}.*\\.tar$`)));
      expect(staged('/tmp/whole')).toEqual([]);
      const summary = await summaryOf(folder);
      expect(summary.ranks.map(({ complete }) => complete)).toEqual(Array(6).fill(true));
      expect(summary.collectives).toMatchObject([{ count: 5, unmatched: 0 }]);
    });

    /** Starts a job that hangs, waits until `status` shows what `isSeen` wants, and kills it with no warning. */
    async function crash(stage, isSeen) {
      const folder = scratchFolder();
      const job = cluster.run([...srun, rocprofHpc, '-d', folder, '--stage-dir', stage, steps, '5', 'hang']);
      const status = async () =>
        JSON.parse((await cluster.run([rocprofHpc, 'status', folder, '--json'])).stdout || 'null');
      const shows = (summary) => summary?.ranks.length === 6 && isSeen(summary);
      await vi.waitUntil(async () => shows(await status()), { timeout: 90_000, interval: 2000 });
      await cluster.run(['scancel', '--signal=KILL', `${(await status()).job.id}.0`]);
      await job;
      return folder;
    }

    describe('after a crash, gather', () => {
      const stage = '/tmp/crashed';
      const saved = scratchFolder();
      const gather = (args = [], before = []) => cluster.run([...before, rocprofHpc, 'gather', folder, ...args]);
      const left = () => nodes.filter((node) => tracesIn(onNode(node, stage)).length > 0);
      let folder = '';
      let places = [];
      beforeAll(async () => {
        folder = await crash(stage, ({ states }) => states.some(({ state }) => state.includes('MPI_Allreduce')));
        places = [folder, ...nodes.map((node) => onNode(node, stage))];
        for (const [index, place] of places.entries()) await mustRun(['cp', '-a', place, join(saved, `${index}`)]);
      });
      beforeEach(async () => {
        for (const [index, place] of places.entries()) {
          rmSync(place, { recursive: true });
          await mustRun(['cp', '-a', join(saved, `${index}`), place]);
        }
      });
      afterEach(async () => {
        await cluster.run(['scancel', '--user=root']);
        await cluster.run(['scontrol', 'update', 'NodeName=node2', 'State=RESUME']);
      });

      /** The id of a job that is running by then. */
      async function occupy(...shape) {
        const { stdout: id } = await cluster.run([
          'sbatch',
          '--parsable',
          '-o',
          '/dev/null',
          ...shape,
          '--wrap=sleep 99',
        ]);
        const states = async () => (await cluster.run(['squeue', '-h', '-j', id, '-o', '%T'])).stdout;
        await expect.poll(states, { timeout: 60_000, interval: 200 }).toMatch(/^(RUNNING\n?)+$/);
        return id;
      }

      test("fetches all, within the partition's limit, whatever srun's variables say", async () => {
        expect(staged(stage)).toHaveLength(6);
        const variables = ['SLURM_PARTITION=short', 'SLURM_STDOUTMODE=/dev/null', 'SLURM_MEM_PER_NODE=1T'];
        const { exitCode, stdout, stderr } = await gather([], ['env', ...variables]);
        expect([exitCode, stdout.split('\n').length, left()], stderr).toEqual([0, 3, []]);
        expect(filesIn(folder)).toHaveLength(3);
        expect((await summaryOf(folder)).collectives).toMatchObject([{ count: 5, unmatched: 1 }]);
      });

      test('names a drained node, and does not let it or a busy one hold up the rest', async () => {
        await cluster.run(['scontrol', 'update', 'NodeName=node2', 'State=DRAIN', 'Reason=test']);
        const busy = await occupy('-w', 'node3', '--exclusive');
        const gathering = gather();
        await expect.poll(left, { timeout: 60_000 }).toEqual(['node2', 'node3']);
        await cluster.run(['scancel', busy]);
        const { exitCode, stderr } = await gathering;
        expect([exitCode, left()]).toEqual([1, ['node2']]);
        expect(stderr).toContain('queueing for node3');
        expect(stderr).toMatch(/not all was gathered from node2 \(Slurm has it as drained\).* --local --stage-dir /);
      });

      test('visits every component of a heterogeneous job, from an ssh login that has only the id of its second', async () => {
        const id = await occupy('-N1', '--exclusive', ':', '-N2', '--exclusive');
        const login = [miniCluster, 'exec', 'node3', 'env', `SLURM_JOB_ID=${Number(id) + 1}`];
        const { exitCode, stderr } = await gather([], login);
        expect([exitCode, left()], stderr).toEqual([0, []]);
      });

      test('in a job on fewer nodes, says which it left', async () => {
        const { exitCode, stderr } = await gather([], ['salloc', '-w', 'node1']);
        expect([exitCode, left()]).toEqual([1, ['node2', 'node3']]);
        expect(stderr).toContain('from node2, node3 (it is not in this job');
      });
    });

    test('around srun, the merge first gathers what killed ranks left', async () => {
      const folder = scratchFolder();
      const app = `${steps} 5 hang & until ls ${folder}/$HOSTNAME-*.snapshot.tar; do sleep 0.2; done; kill -KILL $!`;
      const launch = [
        rocprofHpc,
        '-d',
        folder,
        '--stage-dir',
        '/tmp/killed',
        'srun',
        `--mpi=${anyMpi.srunMpi}`,
        'bash',
        '-c',
        app,
      ];
      const { stderr } = await cluster.run(['salloc', '-w', 'node1', ...launch]);
      expect(tracesIn(onNode('node1', '/tmp/killed')), stderr).toEqual([]);
      expect(filesIn(folder).filter((name) => name.endsWith('.tar'))).toEqual([
        expect.not.stringContaining('snapshot'),
      ]);
    });

    test('a hang shows while staged, and still after the staging folders are wiped', async () => {
      const folder = await crash('/tmp/wiped', ({ findings }) =>
        findings.some(({ kind, ranks }) => kind === 'hang' && `${ranks}` === '5'),
      );
      for (const node of nodes) rmSync(onNode(node, '/tmp/wiped'), { recursive: true });
      const summary = await summaryOf(folder);
      expect(summary.findings).toContainEqual(expect.objectContaining({ kind: 'hang', ranks: [5] }));
      expect(summary.calls).toContainEqual(expect.objectContaining({ name: 'MPI_Allreduce', count: 30 }));
    });
  },
  {
    conf: 'KillWait=2\nSchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1\nPartitionName=short Nodes=ALL MaxTime=5 State=UP',
  },
);
