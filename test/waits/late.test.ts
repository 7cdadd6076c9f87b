// A late rank on real MPI, whose peers wait for it in each way of late.c.
import { expect, test } from 'vitest';
import { rocprofHpc } from '../support/cli.ts';
import { besidesStarving, checkUnlessDisturbed } from '../support/disturbance.ts';
import { summaryOf } from '../support/jobs.ts';
import { anyMpi, compile, mpiFamilies, mpirun } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';

async function run(mpi, way, env = {}) {
  const folder = scratchFolder();
  const program = await compile(mpi, 'test/waits/late.c');
  const { exitCode, stdout, stderr } = await mpirun(mpi, 3, [rocprofHpc, '-d', folder, program, way], { env });
  expect(exitCode, stderr).toBe(0);
  return { folder, summary: await summaryOf(folder), lateNs: 1e9 * Number(/late by ([\d.]+)/.exec(stdout)[1]) };
}

const ways = [
  ['iallreduce', /^MPI_Wait$/],
  ['rendezvous', /^MPI_Waitall$/],
  ['persistent', /^MPI_Waitall$/],
  ['gather', /^MPI_Gather$/],
  ['probe_for_size', /^MPI_(Probe|Recv|Send)$/],
  ['naps', /^MPI_Test$/],
  ['probes', /^MPI_(Iprobe|Recv)$/],
  ['lock', /^MPI_(Win_(lock|flush|unlock)|Get)$/],
  ['epochs', /^MPI_(Win_(start|complete|wait)|Put)$/],
];
const cases = mpiFamilies.flatMap((mpi) => [
  ...ways
    .filter(([way]) => mpi === anyMpi || !/rendezvous|persistent|gather|probe/.test(way))
    .map(([way, calls]) => ({ mpi, way, calls })),
  // Open MPI needs no help from a target on the same node.
  ...(mpi.family === 'mpich' ? [{ mpi, way: 'flush', calls: /^MPI_(Win_|Accumulate)/ }] : []),
]);

test.each(cases)('waiting in $way under $mpi.name is traced to the late rank', ({ mpi, way, calls }) =>
  checkUnlessDisturbed(
    () => run(mpi, way),
    ({ summary: { ranks, sites, findings, verdict }, lateNs }) => {
      const waitedNs = sites.reduce((ns, { name, wait_ns }) => ns + (calls.test(name) ? wait_ns : 0), 0);
      // Each of its two peers waits as long as it is late, but for the first and last steps of a ring.
      expect(waitedNs).toBeGreaterThan(1.5 * lateNs);
      expect(ranks[2].caused_wait_ns).toBeGreaterThan(1.5 * lateNs);
      const blaming = besidesStarving({ findings }).filter(({ ranks }) => ranks.length > 0);
      expect(blaming, blaming.map(({ text }) => text).join('\n')).toMatchObject([{ kind: 'straggler', ranks: [2] }]);
      expect(Math.abs(blaming[0].cost_ns / lateNs - 1), verdict).toBeLessThan(0.2);
    },
  ),
);

test('work between polls is no waiting', () =>
  checkUnlessDisturbed(
    // A poll that yields the core would itself be the wait.
    () => run(anyMpi, 'work_between_polls', { OMPI_MCA_mpi_yield_when_idle: '0' }),
    ({ summary, lateNs }) => {
      expect(summary.sites.find(({ name }) => name === 'MPI_Test').wait_ns).toBeLessThan(lateNs / 4);
      expect(summary.notes.join()).toMatch(/of the job is in and between polls that failed/);
    },
  ));
