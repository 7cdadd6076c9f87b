// Jobs whose frames are whole but whose rows make no sense, as when an app has written over the recorder's memory.
import fc from 'fast-check';
import { tableLayouts } from '../../aggregator/model/batch.ts';
import { FrameKind } from '../../tables/records.ts';
import { communicator, traceOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

const size = 3;
const often = (arbitrary) => ({ arbitrary, weight: 12 });
const wild = { arbitrary: fc.oneof(fc.integer(), fc.maxSafeInteger()), weight: 1 };
const integer = fc.oneof(often(fc.integer({ min: -1, max: 3 })), often(fc.nat(64)), wild);
const time = fc.oneof(often(fc.nat(2e9)), often(fc.nat(2e9)), wild);
const members = [[0, 1, 2], [2, 0], [1], [0, 7, 1e6]];
const byName = {
  communicator: fc.oneof(
    often(
      fc.tuple(fc.constantFrom(...members), fc.nat(2), fc.constantFrom('mpi', 'rccl')).map((of) => communicator(...of)),
    ),
    fc.constantFrom('', '{', 'null', '{"library":"mpi","id":"1","size":-1,"rank":9,"members":"5-1"}'),
  ),
  operation: fc.constantFrom('allreduce', 'broadcast', 'reduce', 'scan', 'comm_create', 'finalize', 'other', ''),
};
const byType = {
  text: fc.constantFrom('', 'MPI_Allreduce', 'MPI_Init', 'ncclDevKernel', 'app+0x10', '__proto__'),
  real: fc.double(),
  start: time,
  end: time,
  time,
};
const event = fc.oneof(
  ...tableLayouts.map(({ name: table, columns }) => ({
    weight: ['message', 'collective'].includes(table) ? 6 : 1,
    arbitrary: fc.tuple(fc.constant(table), rowOf(columns), rowOf(tableLayouts[0].columns)),
  })),
);
const events = (maxLength) => fc.array(event, { maxLength, size: 'max' });
const rank = fc.record({ done: events(40), open: events(3), how: fc.constantFrom('exit', 'exit', 'SIGSEGV', null) });

/** A folder for each. */
export function nonsenseJobs(count, seed = 1) {
  return fc.sample(fc.array(rank, { minLength: size, maxLength: size }), { numRuns: count, seed }).map((ranks) => {
    const folder = scratchFolder();
    for (const [index, { done, open, how }] of ranks.entries()) {
      const writer = traceOf(folder, index, size, { host: `n${index >> 1}` });
      write(writer, done, FrameKind.events);
      write(writer, open, FrameKind.state);
      writer.close(how);
    }
    return folder;
  });
}

function write(writer, list, kind) {
  for (const [table, row, call] of list)
    writer.add(table, 'call' in row ? { ...row, call: writer.add('call', call) } : row);
  writer.flush(kind);
}

function rowOf(columns) {
  return fc.record(
    Object.fromEntries(columns.map(({ name, type }) => [name, byName[name] ?? byType[type] ?? integer])),
  );
}
