// What the traces of programs/tour.h must hold, whether it ran on the stand-in or on a GPU.
import { expect, test } from 'vitest';
import { summaryOf } from '../support/jobs.ts';
import { operationsOf, tracesByRank } from './jobs.ts';

export function testTour(size, folderOf) {
  const all = [...Array(size).keys()];
  const withCount = (trace, count) => operationsOf(trace).find((row) => row.count === count);

  test('each collective has its arguments, and RCCL’s calls to itself are not counted', () => {
    for (const trace of tracesByRank(folderOf())) {
      const rows = operationsOf(trace).slice(0, 8);
      expect(rows.map((row) => [row.call.name, row.count, row.datatype, row.reduction, row.root, row.bytes])).toEqual([
        ['ncclAllReduce', 1000, 'ncclFloat32', 'ncclSum', -1, 4000],
        ['ncclReduce', 200, 'ncclFloat64', 'ncclMax', 1, 1600],
        ['ncclBroadcast', 300, 'ncclInt8', '', 1, 300],
        ['ncclAllGather', 40, 'ncclInt32', '', -1, 160 * size],
        ['ncclReduceScatter', 50, 'ncclFloat32', 'ncclSum', -1, 200 * size],
        ['ncclAlltoAll', 60, 'ncclFloat32', '', -1, 240 * size],
        ['ncclGather', 70, 'ncclFloat32', '', 0, 280 * size],
        ['ncclScatter', 80, 'ncclFloat32', '', 1, 320 * size],
      ]);
      expect(rows.map(({ sequence }) => sequence)).toEqual([2, 3, 4, 5, 6, 7, 8, 9]);
      const count = (name) => trace.call.filter((call) => call.name === name).length;
      expect(['ncclSend', 'ncclRecv', 'ncclGroupStart', 'ncclGroupEnd'].map(count)).toEqual([2, 2, 4, 4]);
    }
  });

  test('every operation has one kernel on its own stream, those of non-blocking communicators too', () => {
    for (const trace of tracesByRank(folderOf())) {
      for (const { kernels, stream, count, call } of operationsOf(trace)) {
        expect({ count, streams: kernels.map((kernel) => kernel.stream) }).toEqual({ count, streams: [stream] });
        expect(kernels[0].name).toMatch(/^nccl/);
        expect(kernels[0].end).toBeGreaterThan(call.start);
      }
      expect(withCount(trace, 11).stream).not.toBe(withCount(trace, 1000).stream);
    }
  });

  test('a group’s operations share a link, and sends and receives are numbered', () => {
    for (const [rank, trace] of tracesByRank(folderOf()).entries()) {
      expect(new Set([11, 12, 13].map((count) => withCount(trace, count).link)).size).toBe(1);
      const messages = operationsOf(trace, 'message');
      const [next, previous] = [(rank + 1) % size, (rank + size - 1) % size];
      expect(messages.map((row) => [row.call.name, row.peer, row.sequence, row.bytes, row.kernels.length])).toEqual([
        ['ncclSend', next, 1, 400, 1],
        ['ncclRecv', previous, 1, 400, 1],
        ['ncclSend', next, 2, 800, 1],
        ['ncclRecv', previous, 2, 800, 1],
      ]);
      expect(messages.map(({ link }) => link - messages[0].link)).toEqual([0, 0, 1, 1]);
    }
  });

  test('members agree on each communicator, however it was made, and on no other', () => {
    const traces = tracesByRank(folderOf());
    const made = [
      [1000, 'ncclCommInitRank', all],
      [21, 'ncclCommSplit', [0, 1]],
      [22, 'ncclCommSplit', all.toReversed()],
      ...(size > 2 ? [[23, 'ncclCommShrink', all.slice(1)]] : []),
      [31, 'ncclCommInitRankScalable', all],
      [32, 'ncclCommSplit', all],
      [33, 'ncclCommInitRankConfig', all],
    ];
    const ids = made.map(([count, name, members]) => {
      const descriptors = members.map((member) => withCount(traces[member], count).communicator);
      const { id } = descriptors[0];
      expect(id).toMatch(/^[0-9a-f]{13}$/);
      // Stored traces have no `site`.
      expect(descriptors.map(({ site, ...rest }) => rest)).toEqual(
        members.map((_, rank) => ({ library: 'rccl', id, name, size: members.length, rank })),
      );
      return id;
    });
    expect(new Set(ids).size).toBe(made.length);
  });

  test('the library’s version and network are known', () => {
    const [{ info }] = tracesByRank(folderOf());
    expect(info.rccl).toEqual({ version: expect.stringMatching(/^2\.2\d\.\d+$/), transports: ['socket'] });
  });

  test('the merge matches all of it', async () => {
    const summary = await summaryOf(folderOf());
    const rows = summary.collectives.filter(({ library }) => library === 'rccl');
    expect(rows.filter(({ unmatched }) => unmatched > 0)).toEqual([]);
    const moving = rows.filter(({ op }) => op !== 'comm_create');
    expect(moving.reduce((sum, { count }) => sum + count, 0)).toBe(size > 2 ? 18 : 17);
    expect(summary.messages).toMatchObject({ matched: 2 * size, unmatched: 0, bytes: 1200 * size });
    expect(summary.unlinked_kernels).toBe(0);
    expect(summary.findings.filter(({ kind }) => ['hang', 'mismatch', 'incomplete'].includes(kind))).toEqual([]);
  });
}
