import { statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { generateJob } from '../../bench/generate/job.ts';
import { Api, MessageFlag } from '../../tables/records.ts';
import { rocprofHpc } from '../support/cli.ts';
import { communicator, ms, traceOf } from '../support/jobs.ts';
import { anyMpi, compile, mpirun } from '../support/mpi.ts';
import { hasPerfetto, loadTimeline } from '../support/perfetto.ts';
import { scratchFolder } from '../support/traces.ts';
import { gpuJob, hostileName, longName, reportOf, ringJob, sampledJob, steps, totalsOf } from './jobs.ts';

/** Loads the timeline without error, with the view `placed`: slices with their track, rank and node. */
async function timelineOf(path, options) {
  const made = await reportOf(path, options);
  const file = join(made.folder, 'timeline.pftrace');
  const { sql, errors } = await loadTimeline(file);
  expect(errors).toEqual([]);
  sql(`CREATE VIEW placed AS SELECT slice.*, track.name AS track, rank.name AS rank, node.name AS node FROM slice
    JOIN track ON track.id = track_id LEFT JOIN track rank ON rank.id = track.parent_id
    LEFT JOIN track node ON node.id = rank.parent_id`);
  const values = (text) => sql(text).map(Object.values);
  const arrows = (where = 'true') =>
    values(`SELECT a.rank, a.name AS source, b.rank AS other, b.name, count(*) FROM flow JOIN placed a ON a.id = slice_out
      JOIN placed b ON b.id = slice_in WHERE ${where} GROUP BY 1, 2, 3, 4`);
  const totals = values(`SELECT name, count(*), sum(dur) FROM slice WHERE name != 'message received'
    AND category IN ('mpi', 'rccl', 'marker', 'hip', 'cuda', 'kernel', 'memory_copy') GROUP BY name`);
  const byName = Object.fromEntries(totals.map(([name, ...figures]) => [name, figures]));
  return { ...made, values, arrows, totals: byName, bytes: statSync(file).size };
}

describe.skipIf(!hasPerfetto)("the timeline in Perfetto's trace processor", () => {
  test('holds an MPI job by node, rank and thread, with arrows, waiting and the critical path', async () => {
    const { summary, values, arrows, totals } = await timelineOf(ringJob());
    expect(totals).toEqual(totalsOf(summary));
    expect(values("SELECT DISTINCT node, rank, track FROM placed WHERE category = 'mpi' ORDER BY 2")).toEqual(
      [0, 1, 2, 3].map((rank) => [`n${rank >> 1}`, `rank ${rank}`, 'thread 0']),
    );
    const neighbours = [0, 1, 2, 3].flatMap((rank) =>
      [(rank + 1) % 4, (rank + 3) % 4].sort().map((peer) => [rank, peer]),
    );
    expect(arrows("a.name = 'MPI_Send'")).toEqual(
      neighbours.map(([from, to]) => [`rank ${from}`, 'MPI_Send', `rank ${to}`, 'message received', steps]),
    );
    expect(arrows("a.name = 'MPI_Allreduce' AND b.rank = 'rank 2'").reduce((sum, row) => sum + row[4], 0)).toBe(steps);
    expect(values("SELECT rank, sum(dur) FROM placed WHERE track = 'waiting' GROUP BY rank")).toEqual(
      summary.ranks.filter(({ wait_ns }) => wait_ns > 0).map(({ rank, wait_ns }) => [`rank ${rank}`, wait_ns]),
    );
    const path = values(
      "SELECT name, sum(dur) FROM placed WHERE track = 'Critical path' GROUP BY name ORDER BY 2 DESC",
    );
    expect(path[0]).toEqual(['on rank 2', summary.ranks[2].critical_path_ns]);
    expect(
      values(
        "SELECT DISTINCT extract_arg(arg_set_id, 'debug.bytes'), extract_arg(arg_set_id, 'debug.site') FROM slice WHERE name = 'MPI_Send'",
      ),
    ).toEqual([[1000, 'app+0x8']]);
    expect(values("SELECT name FROM track WHERE name = 'Left out'")).toEqual([]);
  });

  test('has an arrow for each message of a real job, on communicators of every kind', async () => {
    const folder = scratchFolder();
    const program = await compile(anyMpi, 'test/mpi/programs/communicators.c');
    expect((await mpirun(anyMpi, 4, [rocprofHpc, '-d', folder, program])).exitCode).toBe(0);
    const { summary, arrows, totals } = await timelineOf(folder);
    expect(totals).toEqual(totalsOf(summary));
    expect(summary.messages.matched).toBeGreaterThan(0);
    expect(arrows("b.name = 'message received'").reduce((sum, row) => sum + row[4], 0)).toBe(summary.messages.matched);
  });

  test('gives each stream a track, joins calls to kernels and ranks to ranks, and splits waiting from transfer', async () => {
    const { summary, values, arrows, totals } = await timelineOf(gpuJob());
    expect(totals).toEqual(totalsOf(summary));
    expect(
      values("SELECT DISTINCT track, name FROM placed WHERE category = 'kernel' AND rank = 'rank 1' ORDER BY 1"),
    ).toEqual([
      ['GPU 1 stream 1', longName],
      ['GPU 1 stream 7', 'ncclDevKernel'],
    ]);
    expect(arrows("a.rank = 'rank 0'")).toEqual([
      ['rank 0', 'hipLaunchKernel', 'rank 0', longName, steps],
      ['rank 0', 'ncclAllReduce', 'rank 0', 'ncclDevKernel', steps],
      ['rank 0', 'ncclDevKernel', 'rank 1', 'ncclDevKernel', steps],
    ]);
    expect(
      values("SELECT rank, name, sum(dur) FROM placed WHERE category = 'phase' AND depth = 1 GROUP BY 1, 2"),
    ).toEqual([
      ['rank 0', 'transfer', steps * ms],
      ['rank 0', 'waiting', steps * 5 * ms],
      ['rank 1', 'transfer', steps * ms],
    ]);
    expect(
      values("SELECT DISTINCT extract_arg(arg_set_id, 'debug.bytes') FROM slice WHERE category = 'memory_copy'"),
    ).toEqual([[2 ** 33]]);
  });

  test('keeps the times of any slices, however they overlap, and hundreds of arrows into one call', async () => {
    const slices = fc.sample(fc.tuple(fc.nat(60), fc.nat(12)), { seed: 7, numRuns: 400 });
    const late = 2 ** 45;
    const folder = scratchFolder();
    const trace = traceOf(folder, 0, 1);
    for (const [index, [start, length]] of slices.entries()) {
      trace.add('call', { start, end: start + length, api: Api.pushedRange, name: `${index}` });
    }
    const { posted, completed, receive, numbered } = MessageFlag;
    const on = { communicator: communicator([0], 0) };
    for (let sequence = 1; sequence <= 300; sequence++) {
      const call = trace.add('call', { start: late + sequence, end: late + sequence + 1, name: 'MPI_Send' });
      trace.add('message', { call, flags: posted | completed, sequence, ...on });
    }
    const call = trace.add('call', { start: late + 500, end: late + 600, name: 'MPI_Waitall' });
    for (let request = 1; request <= 300; request++) {
      trace.add('message', { call, flags: receive | completed, sequence: request % 300, request, ...on });
    }
    trace.add('message', { call, flags: receive | numbered, sequence: 300, request: 300, ...on });
    trace.close();
    const { values, arrows } = await timelineOf(folder);
    expect(values("SELECT ts, dur FROM slice WHERE category = 'marker' ORDER BY CAST(name AS INT)")).toEqual(slices);
    expect(values("SELECT ts FROM slice WHERE name = 'MPI_Waitall'")).toEqual([[late + 500]]);
    expect(arrows()).toEqual([['rank 0', 'MPI_Send', 'rank 0', 'message received', 300]]);
  });

  test('stays within its budget, keeps the straggler whole, and says what is left out', async () => {
    const folder = scratchFolder();
    generateJob(folder, { ranks: 24, steps: 200, straggler: 13 });
    const budget = (bytes) => timelineOf(folder, { settings: { ROCPROF_HPC_TIMELINE_BUDGET: bytes } });
    const { summary, printed, values, bytes } = await budget('800K');
    expect(bytes).toBeLessThanOrEqual(800e3);
    expect(bytes).toBeGreaterThan(400e3);
    const reductions = Object.fromEntries(
      values("SELECT rank, count(*) FROM placed WHERE name = 'MPI_Allreduce' GROUP BY 1"),
    );
    expect(reductions['rank 13']).toBe(400);
    expect(Object.values(reductions).filter((count) => count === 400).length).toBeGreaterThan(1);
    const [{ start_ns, end_ns }] = summary.worst_collectives[0].members;
    const [[seen]] = values(
      `SELECT count(DISTINCT rank) FROM placed WHERE category = 'mpi' AND ts < ${end_ns} AND ts + dur > ${start_ns}`,
    );
    expect(seen).toBe(24);
    expect(summary.notes[0]).toMatch(/left out to keep the timeline within 800 kB/);
    expect(printed).toContain('left out to keep the timeline');
    expect(values("SELECT name FROM placed WHERE track = 'Left out'")).toEqual([[summary.notes[0]]]);

    const small = await budget('50K');
    expect(small.bytes).toBeLessThanOrEqual(50e3);
    expect(small.values("SELECT DISTINCT rank FROM placed WHERE category = 'mpi'")).toContainEqual(['rank 13']);
  });

  const stackTimes = `SELECT placed.depth, placed.name, parent.name AS caller, count(*), sum(placed.dur) FROM placed
    LEFT JOIN slice parent ON parent.id = placed.parent_id WHERE placed.category = 'stack' AND rank = 'rank 1'
    GROUP BY 1, 2, 3 ORDER BY 1, 2`;

  test("nests each thread's stacks, but for idle helpers', and cuts them with the rest", async () => {
    const { values, summary, totals } = await timelineOf(sampledJob());
    expect(totals).toEqual(totalsOf(summary));
    expect(values("SELECT DISTINCT track FROM placed WHERE category = 'stack' ORDER BY 1").flat()).toEqual([
      'stack of thread 100',
      'stack of thread 101',
    ]);
    expect(values(stackTimes)).toEqual([
      [0, 'main', null, 1, steps * 80 * ms],
      [1, 'load', 'main', steps, steps * 50 * ms],
      [1, 'solve', 'main', steps, steps * 30 * ms],
      [2, hostileName, 'solve', steps, steps * 20 * ms],
      [2, 'libc.so.6', 'load', steps, steps * 50 * ms],
    ]);
    const cut = await timelineOf(sampledJob(), { time: { startNs: 25 * ms, endNs: 45 * ms } });
    expect(cut.values(stackTimes).filter(([depth]) => depth === 1)).toEqual([
      [1, 'load', 'main', 1, 15 * ms],
      [1, 'solve', 'main', 1, 5 * ms],
    ]);
  });

  test('thins the stacks to a quarter of its budget, keeps their whole time, and says so', async () => {
    const settings = { ROCPROF_HPC_TIMELINE_BUDGET: '600k' };
    const { values, summary, totals } = await timelineOf(sampledJob(1000), { settings });
    expect(totals).toEqual(totalsOf(summary));
    expect(summary.notes[0]).toMatch(/it holds stacks only every \d+ ms\./);
    const [[slices]] = values("SELECT count(*) FROM slice WHERE category = 'stack'");
    expect(slices).toBeLessThan(150e3 / 50);
    expect(values(stackTimes)[0]).toEqual([0, 'main', null, 1, 80_000 * ms]);
  });

  test('is cut by ranks and time', async () => {
    const time = { startNs: 21 * ms, endNs: 39 * ms };
    const { summary, values } = await timelineOf(ringJob(), { ranks: [1, 2, 77], time });
    expect(values("SELECT rank, count(*) FROM placed WHERE name = 'force' GROUP BY 1")).toEqual([
      ['rank 1', 2],
      ['rank 2', 2],
    ]);
    expect(summary.notes[0]).toContain('only ranks 1-2 for 0.021-0.039 s, as asked');
    expect(summary.ranks).toHaveLength(4);
  });
});
