import { describe, expect, test } from 'vitest';
import { Api, FrameKind, Gauge, MessageFlag } from '../../tables/records.ts';
import { summaryOf } from '../support/jobs.ts';
import { findingsOf } from './jobs.ts';
import { second, writeJob } from './written-job.ts';

const open = { flags: MessageFlag.posted };
const openReceive = { flags: MessageFlag.posted | MessageFlag.receive };
const withKernels = () => ({ gpu_runtime: { backend: 'rocprofiler-sdk', version: '1' }, rccl: { version: '2' } });
const hangsIn = async (folder) => findingsOf(await summaryOf(folder, { live: true }), 'hang');

/** Rank 3 stays away from the second all-reduce. */
function absence(usualNs, waitNs, infoOf) {
  const write = (one, rank) => {
    one.allreduce(usualNs);
    one.standStill(usualNs + waitNs, (ns) => rank === 3 || one.allreduce(ns, open));
  };
  return writeJob(4, write, infoOf);
}

describe('a wait is a hang', () => {
  test('not before 5 s, though the states show it', async () => {
    const summary = await summaryOf(absence(1e6, 4.9 * second), { live: true });
    expect(summary.findings.map(({ kind }) => kind)).toEqual([]);
    expect(summary.states).toEqual([
      { ranks: [0, 1, 2], state: 'in MPI_Allreduce no. 2 at app+0x10', for_ns: 4.9 * second, awaits: [3] },
      { ranks: [3], state: 'in its own code after MPI_Allreduce at app+0x10', for_ns: 4.9 * second, awaits: [] },
    ]);
  });

  test('not while the call has taken almost as long before', async () => {
    expect(await hangsIn(absence(20 * second, 30 * second))).toEqual([]);
  });

  test('once it is far beyond that, with the threads of the absent rank', async () => {
    const threads = [
      { id: 103, name: 'app', state: 'D', waiting_in: 'ptlrpc_set_wait' },
      { id: 104, name: 'worker', state: 'S' },
    ];
    const hangs = await hangsIn(absence(20 * second, 540 * second, () => ({ threads })));
    expect(hangs).toMatchObject([{ ranks: [3], cost_ns: 540 * second }]);
    expect(hangs[0].text).toContain(
      'Ranks 0-2 have waited 9 min in MPI_Allreduce no. 2 at app+0x10; rank 3 never entered it, and last left MPI_Allreduce at app+0x10 9 min ago.',
    );
    expect(hangs[0].text).toMatch(/main thread is in uninterruptible sleep .* in ptlrpc_set_wait.*1 sleeping/);
  });

  test.each([
    ['in polls with no time between them', 100, 1, 1],
    ['in polls with sleep between them', 1e6, 0, 1],
    ['not in polls with work between them', 1e6, 1, 0],
  ])('%s', async (_, gapNs, cpuShare, hangs) => {
    const write = (one) => {
      for (let end = second; end <= 9 * second; end += second) {
        const polls = { repeats: second / gapNs, idle: 0.99 * second, shortest: 1, longest: 1 };
        one.trace.add('call', { start: end - second, end, name: 'MPI_Iprobe', ...polls });
        one.trace.add('sample', { time: end, gauge: Gauge.cpuNs, agent: -1, value: cpuShare * end });
      }
      one.trace.flush();
      const call = one.call('MPI_Iprobe', 9 * second);
      one.trace.add('message', { call, communicator: one.communicator('mpi', '1'), peer: -1, ...openReceive });
      one.trace.flush(FrameKind.state);
      one.close(null);
    };
    expect(await hangsIn(writeJob(2, write))).toHaveLength(hangs);
  });

  test('not on a listening thread of a rank that gets on', async () => {
    const folder = writeJob(2, (one) => {
      for (let step = 0; step < 20; step++) one.allreduce(second);
      one.nowNs = 0;
      one.standStill(20 * second, (ns) => one.message('receive', -1, ns, { ...openReceive, sequence: 0 }));
    });
    expect(await hangsIn(folder)).toEqual([]);
  });
});

describe('a server that waits for a worker', () => {
  /** The worker, rank 1, sends to rank 2 at each step for a minute, and is then silent. */
  function served(stepNs, silentNs, peer = 1) {
    return writeJob(3, (one, rank) => {
      while (rank > 0 && one.nowNs < 60 * second) {
        one.nowNs += stepNs;
        one.message(rank === 1 ? 'send' : 'receive', 3 - rank);
      }
      const untilNs = Math.ceil((60 * second) / stepNs) * stepNs + silentNs;
      one.standStill(untilNs, (ns) => rank === 0 && one.message('receive', peer, ns, openReceive));
    });
  }

  test.each([
    ['is in no hang while that gets on', 1e8, 0.05, []],
    ['nor within one of its long steps', 20 * second, 15, []],
    ['is in one once it stops', 1e8, 6, [{ ranks: [1] }]],
    ['or misses its long steps', 20 * second, 50, [{ ranks: [1] }]],
  ])('%s', async (_, stepNs, silence, hangs) => {
    expect(await hangsIn(served(stepNs, silence * second))).toMatchObject(hangs);
  });

  test('or any other is in no hang while one of them gets on', async () => {
    const write = (one, rank) => {
      while (rank === 1 && one.nowNs < 9 * second) one.message('send', 1, 1e8);
      one.standStill(9 * second, (ns) => rank === 0 && one.message('receive', -1, ns, openReceive));
    };
    expect(await hangsIn(writeJob(3, write))).toEqual([]);
  });

  test('is in a hang if the worker only polls in vain', async () => {
    const write = (one, rank) => {
      for (let end = second; rank === 1 && end <= 9 * second; end += second) {
        one.trace.add('call', { start: end - second, end, name: 'MPI_Iprobe', repeats: 9, idle: 0.99 * second });
      }
      one.standStill(9 * second, (ns) => rank === 0 && one.message('receive', 1, ns, openReceive));
    };
    expect(await hangsIn(writeJob(2, write))).toMatchObject([{ ranks: [1] }]);
  });
});

test('of several ranks without a trace, none is named', async () => {
  const chosen = (rank) => rank < 2 && { configuration: { ROCPROF_HPC_RANKS: '0-1' } };
  const { findings } = await summaryOf(absence(1e6, 60 * second, chosen), { live: true });
  expect(findings).toMatchObject([{ kind: 'hang', ranks: [], text: expect.stringContaining('ranks 2-3') }]);
});

test('a collective that all have entered names nobody', async () => {
  const folder = writeJob(4, (one) => one.standStill(60 * second, (ns) => one.allreduce(ns, open)));
  expect(await hangsIn(folder)).toMatchObject([{ ranks: [], text: expect.stringContaining('network') }]);
});

test('a rank that died inside the collective is named', async () => {
  const folder = writeJob(4, (one, rank) =>
    one.standStill(rank === 1 ? 1e8 : 60 * second, (ns) => one.allreduce(ns, open)),
  );
  const { findings } = await summaryOf(folder, { live: true });
  expect(findings.map(({ kind, ranks }) => [kind, ranks]).sort()).toEqual([
    ['hang', [1]],
    ['incomplete', [1]],
  ]);
});

test('a ring of 500 ranks is one deadlock, told briefly', async () => {
  const write = (one, rank) =>
    one.standStill(9 * second, (ns) => one.message('receive', (rank + 1) % 500, ns, openReceive));
  const summary = await summaryOf(writeJob(500, write), { live: true });
  const [hang, ...more] = findingsOf(summary, 'hang');
  expect([hang.ranks.length, more.length, summary.states.length]).toEqual([500, 0, 1]);
  expect(hang.text.length).toBeLessThan(500);
});

describe('RCCL kernels that never end', () => {
  const synchronise = (one) => (ns) => one.call('hipStreamSynchronize', ns, Api.hipRuntime);

  test.each([
    ['are never seen', null],
    ['are aborted by a watchdog', 600 * second],
  ])('are blamed on the absent rank and not on the first to time out, when they %s', async (_, kernelNs) => {
    const write = (one, rank) => {
      one.rcclAllreduce();
      if (rank !== 2) one.rcclAllreduce(kernelNs);
      one.standStill(
        (601 + 10 * rank) * second,
        rank === 2 ? undefined : synchronise(one),
        rank ? 'SIGTERM' : 'SIGABRT',
      );
    };
    const summary = await summaryOf(writeJob(4, write, withKernels));
    expect(findingsOf(summary, 'hang')).toMatchObject([
      { ranks: [2], text: expect.stringContaining('ncclAllReduce no. 2') },
    ]);
    expect(findingsOf(summary, 'incomplete')).toMatchObject([
      { ranks: [], evidence: { first_rank: 0, how: 'SIGABRT' } },
    ]);
  });

  test('are blamed on it even if it has just aborted the communicator', async () => {
    const write = (one, rank) => {
      one.rcclAllreduce();
      if (rank !== 2) one.rcclAllreduce(null);
      one.nowNs = 59 * second;
      one.call('ncclCommAbort', 1e8, Api.rccl);
      one.standStill(60 * second, undefined, 'SIGABRT');
    };
    expect(findingsOf(await summaryOf(writeJob(4, write, withKernels)), 'hang')).toMatchObject([{ ranks: [2] }]);
  });

  test('show a deadlock of communicators used in different orders', async () => {
    const write = (one, rank) => {
      for (const id of 'ab') one.rcclAllreduce(1e6, id);
      for (const id of rank === 1 ? 'ba' : 'ab') one.rcclAllreduce(null, id);
      one.standStill(30 * second, synchronise(one));
    };
    const hangs = await hangsIn(writeJob(4, write, withKernels));
    expect(hangs).toMatchObject([{ ranks: [1], text: expect.stringContaining('deadlocked') }]);
  });

  test('are traced to a rank that skipped one and went on to the next', async () => {
    const write = (one, rank) => {
      one.rcclAllreduce();
      if (rank !== 3) one.rcclAllreduce(null);
      one.rcclAllreduce(null, 'a', { count: 1000, bytes: 4000 });
      one.standStill(30 * second, synchronise(one));
    };
    const { findings } = await summaryOf(writeJob(4, write, withKernels), { live: true });
    expect(findings.map(({ kind, ranks }) => [kind, ranks]).sort()).toEqual([
      ['hang', [3]],
      ['mismatch', [3]],
    ]);
  });

  test('are not blamed on the others when the rank that skipped one has queued more', async () => {
    const write = (one, rank) => {
      one.rcclAllreduce(60 * second, 'a', rank === 3 ? { count: 1000, bytes: 4000 } : {});
      if (rank === 3) one.rcclAllreduce(null);
      one.standStill(70 * second, undefined, 'SIGABRT');
    };
    expect(findingsOf(await summaryOf(writeJob(4, write, withKernels)), 'hang')).toMatchObject([{ ranks: [3] }]);
  });

  test('are not confused with a call that was captured into a graph', async () => {
    const write = (one) => {
      one.rcclAllreduce(null);
      for (let step = 0; step < 30; step++) one.rcclAllreduce(second);
      one.standStill(31 * second);
    };
    expect(await hangsIn(writeJob(2, write, withKernels))).toEqual([]);
  });
});

describe('a mismatch', () => {
  const mismatchesIn = async (size, rowOf) =>
    findingsOf(await summaryOf(writeJob(size, (one, rank) => one.allreduce(1e6, rowOf(rank)))), 'mismatch');

  test('of two equal sides names neither', async () => {
    const mismatches = await mismatchesIn(2, (rank) => ({ count: 4 + rank, bytes: 16 + 4 * rank }));
    expect(mismatches).toMatchObject([{ ranks: [], text: expect.stringMatching(/count of 5.*count of 4/) }]);
  });

  test.each([
    ['fewer', 'rocprof-hpc', 'mismatch', (rank) => (rank === 1 ? 2 : 3)],
    ['more', 'rocprof-hpc', 'mismatch', (rank) => (rank === 1 ? 3 : 2)],
    ['fewer', 'pytorch', 'incomplete', (rank) => (rank === 1 ? 2 : 3)],
  ])('of one collective %s in a trace by %s names the rank', async (_, source, kind, callsOf) => {
    const write = (one, rank) => Array.from({ length: callsOf(rank) }, () => one.rcclAllreduce());
    const { findings } = await summaryOf(writeJob(4, write, () => ({ source, ...withKernels() })));
    expect(findings).toMatchObject([{ kind, ranks: [1], text: expect.stringContaining('1 collective is unmatched') }]);
  });

  test('is not a derived type of the same size, nor the sizes of a vector form', async () => {
    expect(await mismatchesIn(3, (rank) => (rank ? {} : { count: 1, datatype: '' }))).toEqual([]);
    expect(await mismatchesIn(3, (rank) => ({ operation: 'alltoallv', count: -1, bytes: rank }))).toEqual([]);
  });
});

test.each([
  ['the others then waited for', second, [0]],
  ['the others were passing through too', 2e6, []],
])('a killed rank last seen in a brief call, which %s', async (_, waitedNs, ranks) => {
  const write = (one, rank) => {
    one.allreduce(second);
    if (rank === 0) return one.standStill(second + 1e6, (ns) => one.allreduce(ns, open));
    one.allreduce(0.2 * second);
    one.standStill(1.2 * second + waitedNs, (ns) => one.allreduce(ns, open), 'SIGTERM');
  };
  expect(findingsOf(await summaryOf(writeJob(4, write)), 'incomplete')).toMatchObject([{ ranks }]);
});
