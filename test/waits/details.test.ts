// What the summary says of time that it could not judge, and the names and bases of its figures.
import { describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { meanShares, timeShares } from '../../aggregator/model/time-shares.ts';
import { terminalSummary } from '../../aggregator/write/terminal/summary.ts';
import { Api, MessageFlag } from '../../tables/records.ts';
import { second, writeJob } from '../diagnose/written-job.ts';
import { rocprofHpc } from '../support/cli.ts';
import { ms, simulate, summaryOf } from '../support/jobs.ts';
import { anyMpi, compile, mpirun } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';

const fixture = (name) => summaryOf(installed('test/rccl/fixtures', name));
const sharesOf = async (folder) => meanShares(timeShares(await summaryOf(folder)));
const printed = (summary) => terminalSummary(summary, { width: 140, bold: false });
const withKernels = () => ({ gpu_runtime: { backend: 'rocprofiler-sdk', version: '1' }, rccl: { version: '2' } });

describe('what was not measured is no transfer', () => {
  test('a deadlock is waiting', async () => {
    const write = (one, rank) => {
      one.allreduce();
      const open = { flags: MessageFlag.posted | MessageFlag.receive };
      one.standStill(9 * second, (ns) => one.message('receive', 1 - rank, ns, open), 'SIGTERM');
    };
    const { waiting, transfer } = await sharesOf(writeJob(2, write));
    expect([waiting, transfer]).toEqual([expect.closeTo(1, 3), expect.closeTo(0, 3)]);
  });

  test('replays that cannot be matched are not measured', async () => {
    const write = (one) => {
      one.rcclAllreduce();
      for (let step = 0; step < 20; step++) {
        one.kernel('gemm', 10 * ms);
        one.kernel('ncclDevKernel_SendRecv', 30 * ms);
      }
    };
    const { communication, transfer } = await sharesOf(writeJob(2, write, withKernels));
    expect([communication, transfer]).toEqual([expect.closeTo(0.75, 1), expect.closeTo(0, 2)]);
  });

  test('nor are polls with work between them', async () => {
    const write = (one) => {
      one.allreduce(1e3);
      one.trace.add('call', { start: 1e3, end: second, name: 'MPI_Test', thread: 1, repeats: 9, idle: 0.6 * second });
      one.nowNs = second;
    };
    const { communication, transfer } = await sharesOf(writeJob(2, write));
    expect([communication, transfer]).toEqual([expect.closeTo(0.4, 2), expect.closeTo(0, 2)]);
  });

  /** Rank 1 asks for the message a second after rank 0 sent it. */
  const blockedSend = (block) => (one, rank) => {
    one.allreduce();
    one.nowNs += rank * second;
    const call = one.call(rank ? 'ncclRecv' : 'ncclSend', 1e3, Api.rccl);
    const flags = MessageFlag.posted | (rank ? MessageFlag.receive : 0);
    const communicator = one.communicator('rccl', 'a');
    one.trace.add('message', { call, flags, communicator, peer: 1 - rank, sequence: 1, bytes: 1e6, link: 1 });
    block(one, (1 - rank) * second + ms);
  };

  test("a blocked RCCL send's kernel waits", async () => {
    const write = blockedSend((one, ns) => one.kernel('ncclDevKernel_SendRecv', ns, { link: 1 }));
    const { waiting, transfer } = await sharesOf(writeJob(2, write, withKernels));
    expect([waiting, transfer]).toEqual([expect.closeTo(0.5, 2), expect.closeTo(0, 2)]);
  });

  test('without kernels, the end of its group is not measured', async () => {
    const write = blockedSend((one, ns) => one.call('ncclGroupEnd', ns, Api.rccl));
    const { communication, transfer } = await sharesOf(writeJob(2, write));
    expect([communication, transfer]).toEqual([expect.closeTo(0.5, 2), expect.closeTo(0, 2)]);
  });

  test('a note gives it as a share of the job, start-up included', async () => {
    const write = (one, rank) => {
      one.call('MPI_Init', 8 * second);
      one.allreduce();
      one.message('receive', 1 - rank, 2 * second);
    };
    const { notes } = await summaryOf(writeJob(2, write));
    expect(notes).toContain('20% of the job is in calls whose partners are unknown, where waiting is not measured.');
  });
});

test('messages are counted once, however many requests are open', async () => {
  const folder = scratchFolder();
  const program = await compile(anyMpi, 'test/waits/many-requests.c');
  expect((await mpirun(anyMpi, 2, [rocprofHpc, '-d', folder, program], { timeout: 60_000 })).exitCode).toBe(0);
  expect((await summaryOf(folder)).messages).toMatchObject({ matched: 300_000, unmatched: 0 });
});

describe('a job on real NCCL', async () => {
  const summary = await fixture('ddp-2');

  test("has no figure for the recording's cost", () => {
    expect(summary.job.overhead_ns).toBeNull();
    expect(printed(summary)).not.toContain('recording cost');
  });

  test('names communicators by their ranks, and CUDA as CUDA', () => {
    expect(new Set(summary.collectives.map(({ communicator }) => communicator))).toEqual(new Set(['all ranks']));
    const domains = summary.calls.flatMap(({ name, domain }) => (name.startsWith('cuda') ? domain : []));
    expect(new Set(domains)).toEqual(new Set(['cuda']));
  });

  test('shows bandwidth for large collectives, and latency for small ones', () => {
    expect(printed(summary)).toMatch(/^rccl allreduce .* \d+ MB\/s /m);
    expect(printed(summary)).toMatch(/^rccl allgather .* 16 B +[\d.]+ \S?s +[\d.]+ ms /m);
  });
});

test("a CPU job has no note on kernels, and a collective's waiting is a member's", async () => {
  const folder = simulate(4, function* (rank, calls) {
    calls.work(rank === 3 ? 400 * ms : 0);
    yield calls.collective();
  });
  const summary = await summaryOf(folder);
  expect(summary.notes.join()).not.toContain('kernels');
  expect(printed(summary)).toMatch(/^mpi allreduce .* 8 B +300 ms +500 ns /m);
});

test('a thread that only listens hides no work', async () => {
  const program = function* (rank, calls) {
    for (let step = 0; step < 20; step++) {
      const start = calls.now;
      calls.work(rank === 2 ? 15 * ms : 10 * ms);
      calls.send((rank + 1) % 4);
      yield calls.collective();
      const call = calls.writer.add('call', { start, end: calls.now, thread: 7, api: Api.mpi, name: 'MPI_Recv' });
      const flags = MessageFlag.posted | MessageFlag.completed | MessageFlag.receive;
      calls.message(call, { flags, peer: (rank + 3) % 4, sequence: step + 1, bytes: 8 });
    }
  };
  const { findings, ranks, critical_path } = await summaryOf(simulate(4, program));
  expect(findings).toMatchObject([{ kind: 'straggler', ranks: [2], cost_ns: 100 * ms }]);
  expect(ranks.map(({ wait_ns }) => wait_ns)).toEqual([100 * ms, 100 * ms, 0, 100 * ms]);
  expect(JSON.stringify(critical_path)).not.toContain('MPI_Recv');
});

test("a spare rank's stay in MPI_Finalize is waiting in the steps' shares", async () => {
  const program = function* (rank, calls) {
    for (let step = 0; rank < 3 && step < 20; step++) {
      calls.work(10 * ms);
      yield calls.collective('allreduce', [0, 1, 2]);
    }
  };
  const { compute, waiting } = await sharesOf(simulate(4, program));
  expect([compute, waiting]).toEqual([expect.closeTo(0.75, 2), expect.closeTo(0.25, 2)]);
});
