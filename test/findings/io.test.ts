// Made-up jobs of 40 steps, with 20 ms of work and some I/O in each.
import { expect, test } from 'vitest';
import { Gauge, SampleFlag } from '../../tables/records.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { sampled } from '../support/samples.ts';

const steps = 40;
const [solve, dump] = ['9 solve', '30 dump'].map((line) => ['/app/cfd.py:3 main', `/app/cfd.py:${line}`]);
const none = { ns: 0, requests: 0, bytes: 0 };

/** `inStep` may return a call to wait for. `useOf` is laid over the info on a rank's files. */
function jobOf(inStep, useOf = () => ({})) {
  const infoOf = (rank) => ({
    ...sampled,
    io: { read: none, write: none, sync_ns: 0, other_ns: 0, files: [], ...useOf(rank) },
  });
  const program = function* (rank, mpi) {
    for (let step = 0; step < steps; step++) {
      mpi.run(20 * ms, solve);
      yield inStep(mpi, rank, step);
      yield mpi.collective();
    }
    const value = infoOf(rank).io.write?.bytes ?? 0;
    mpi.writer.add('sample', { time: mpi.now, gauge: Gauge.writeCallBytes, agent: -1, value });
  };
  return summaryOf(simulate(4, program, infoOf));
}

const writing = (msOf) => (mpi, rank, step) => mpi.run(msOf(rank, step) * ms, dump, SampleFlag.io);
const wrote = (requests, each, path = '/data/field.dat') => ({
  write: { ns: 1200 * ms, requests, bytes: requests * each },
  files: [{ path, ns: 1200 * ms, several: false }],
});

test('small writes are told with their function, files, size and rate', async () => {
  const { verdict, findings, time } = await jobOf(
    writing(() => 30),
    (rank) => wrote(300_000, 320, `/data/field-${rank}.dat`),
  );
  expect(findings).toMatchObject([{ kind: 'io', ranks: [], cost_ns: 1200 * ms, functions: ['dump'] }]);
  expect(verdict).toContain('spends 1.2 s on it, mostly writing in `dump` (cfd.py:30)');
  expect(verdict).toContain('`/data/field-0.dat` and others like it');
  expect(verdict).toContain('1,200,000 writes of 320 B on average, at 80 MB/s a rank. Write 1 MB or more');
  expect(time.losses.io_ns / ms).toBeCloseTo(1200, 0);
});

test.each([
  [{ sync_ns: 2000 * ms }, 'Sync less often'],
  [{ other_ns: 2000 * ms }, 'Keep files open'],
  [{}, 'The requests are large enough'],
])('the advice fits %j', async (more, advice) => {
  const use = () => ({ ...wrote(40, 8e6), ...more });
  expect(
    (
      await jobOf(
        writing(() => 30),
        use,
      )
    ).verdict,
  ).toContain(advice);
});

test('the first rank writes for all, but is slow if the others write as much, as any other rank is', async () => {
  const only = (writer) => writing((rank) => (rank === writer ? 30 : 0));
  const { findings } = await jobOf(only(0), (rank) => (rank === 0 ? wrote(40, 8e6) : {}));
  expect(findings).toMatchObject([{ kind: 'io', ranks: [0], cost_ns: 1200 * ms, saving_ns: 900 * ms }]);
  expect(findings[0].text).toMatch(/^Rank 0 writes for all.*Let each rank write its own part/);
  expect((await jobOf(only(0), () => wrote(40, 8e6))).findings).toMatchObject([{ kind: 'straggler', ranks: [0] }]);
  const other = await jobOf(only(2), (rank) => (rank === 2 ? wrote(40, 8e6) : {}));
  expect(other.findings).toMatchObject([{ kind: 'straggler', ranks: [2] }]);
});

test("the writing is taken from its own part of the step, and the samples' error is not left as uneven work", async () => {
  const gathered = await jobOf((mpi, rank) => {
    const gather = mpi.collective('gather');
    return () => gather() && (writing(() => (rank === 0 ? 30 : 0))(mpi) ?? true);
  });
  expect(gathered.findings).toMatchObject([{ kind: 'io', ranks: [0] }]);
  expect(gathered.findings[0].cost_ns / (1200 * ms)).toBeCloseTo(1, 1);
  const { findings } = await jobOf((mpi, rank, step) => {
    const sampledMs = [0, 10, 20][(rank + step) % 3];
    mpi.run(sampledMs * ms, dump, SampleFlag.io);
    mpi.run((20 - sampledMs) * ms, solve);
  });
  expect(findings[0].cost_ns / (400 * ms)).toBeCloseTo(1, 1);
});

test.each([
  ['in turn', (rank, step) => (step % 4 === rank ? 30 : 0), 1200],
  ['from half-way on', (_, step) => (step >= 20 ? 30 : 0), 600],
])('ranks that write %s get that one finding', async (_, msOf, costMs) => {
  expect((await jobOf(writing(msOf))).findings).toMatchObject([{ kind: 'io', ranks: [], cost_ns: costMs * ms }]);
});

test('writing costs nothing while a slower rank is awaited, and a little of it is no finding', async () => {
  const hidden = await jobOf((mpi, rank) =>
    rank === 3 ? mpi.run(60 * ms, solve) : writing(() => Number(rank === 0) * 10)(mpi),
  );
  expect(hidden.findings[0]).toMatchObject({ kind: 'straggler', ranks: [3] });
  expect((await jobOf(writing((_, step) => (step === 20 ? 60 : 0)))).findings).toEqual([]);
});

test('small MPI-IO writes need no samples, and are advised to become collective', async () => {
  const { findings } = await jobOf((mpi) => {
    for (let piece = 0; piece < 30; piece++) mpi.call('MPI_File_write_at', mpi.now + ms, 320);
  });
  expect(findings).toMatchObject([{ kind: 'io', cost_ns: 1200 * ms, evidence: { api: 'mpi-io', request_bytes: 320 } }]);
  expect(findings[0].text).toContain('MPI_File_write_at_all');
});

test('waiting in a collective write is no I/O', async () => {
  const collectively = (lateMs, writeMs) => (mpi, rank) => {
    mpi.run(rank === 1 ? lateMs * ms : 0, solve);
    const [finish, call] = [mpi.collective('file_all'), mpi.call];
    return () => {
      mpi.call = (_, end) => call.call(mpi, 'MPI_File_write_at_all', end + writeMs * ms, 8e6);
      const isDone = finish();
      mpi.call = call;
      return isDone;
    };
  };
  expect((await jobOf(collectively(30, 0))).findings).toMatchObject([{ kind: 'straggler', ranks: [1] }]);
  const { findings } = await jobOf(collectively(10, 30));
  expect(findings.map(({ kind }) => kind)).toEqual(['io', 'straggler']);
  expect(findings[0].cost_ns / ms).toBeCloseTo(1200, 0);
});

test("a secret in a file's name is masked, and damaged info is no error", async () => {
  const busy = writing(() => 30);
  const masked = await jobOf(busy, () => wrote(40, 8e6, '/cache/get?password=hunter22'));
  expect(masked.verdict).toContain('`/cache/get?password=***`');
  const damaged = await jobOf(busy, () => ({ read: null, write: 'x', files: [null, { path: 7 }] }));
  expect(damaged.findings).toMatchObject([{ kind: 'io', cost_ns: 1200 * ms }]);
});
