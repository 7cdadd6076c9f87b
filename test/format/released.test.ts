// Files that a release wrote, which every later release must open whole. Never regenerate them.
// Both come from examples/faults/slow.c under Slurm: `chain`, staged on two nodes and packed, and rank 1 of `halo` with a size cap.
import { expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { summaryOf } from '../support/jobs.ts';

const countsOf = ({ calls }) => Object.fromEntries(calls.map(({ name, count }) => [name, count]));

test('a bundle of format version 1', async () => {
  const summary = await summaryOf(installed('test/fixtures/format-1/chain.tar'));
  expect(summary.ranks.map(({ host, complete }) => [host, complete])).toEqual(
    ['node1', 'node1', 'node2', 'node2'].map((host) => [host, true]),
  );
  expect(countsOf(summary)).toMatchObject({
    MPI_Init: 4,
    MPI_Send: 12,
    MPI_Recv: 12,
    MPI_Allreduce: 48,
    MPI_Finalize: 4,
  });
  expect(summary.messages).toMatchObject({ matched: 12, unmatched: 0, bytes: 96 });
  expect(summary.findings).toMatchObject([{ kind: 'straggler', ranks: [1] }]);
  expect(summary.findings[0].cost_ns / 0.721e9).toBeCloseTo(1, 1);
  expect(summary.sites).toContainEqual(
    expect.objectContaining({ name: 'MPI_Allreduce', function: 'sum_over', line: 35 }),
  );
  expect(summary.skipped_files).toEqual([]);
});

test('a capped trace of format version 1', async () => {
  const summary = await summaryOf(installed('test/fixtures/format-1/capped.rhpc.zst'));
  expect(summary.ranks).toMatchObject([{ rank: 1, complete: true }]);
  expect(countsOf(summary)).toMatchObject({
    MPI_Init: 1,
    MPI_Isend: 24,
    MPI_Irecv: 24,
    MPI_Waitall: 12,
    MPI_Finalize: 1,
  });
  expect(summary.notes.join()).toContain('size cap');
});
