// Cuts a batch down to its last calls.
import { MessageFlag } from '../../tables/records.ts';
import type { Batch } from '../model/batch.ts';

/** Keeps the calls that hold the last `rows` messages, or the last `rows` collectives, and all after them. */
export function lastRowsOf(batch: Batch, rows: number): Batch {
  const { call, message, collective, access } = batch;
  // The `call` of a row that only gives a number means nothing.
  const hasCall = (row: number): boolean => !(message.flags[row] & MessageFlag.numbered);
  let [firstMessage, firstCollective] = [message.length - rows, collective.length - rows];
  while (firstMessage > 0 && !hasCall(firstMessage)) firstMessage--;
  const firstCall = Math.max(
    firstMessage > 0 ? message.call[firstMessage] : 0,
    firstCollective > 0 ? collective.call[firstCollective] : 0,
  );
  if (firstCall === 0) return batch;
  firstMessage = message.length;
  while (firstMessage > 0 && (message.call[firstMessage - 1] >= firstCall || !hasCall(firstMessage - 1)))
    firstMessage--;
  firstCollective = collective.call.findLastIndex((row) => row < firstCall) + 1;

  const renumbered = <Table extends { call: Float64Array }>(table: Table): Table => {
    const calls = table.call.slice();
    for (let row = 0; row < calls.length; row++) calls[row] = Math.max(0, calls[row] - firstCall);
    return { ...table, call: calls };
  };
  return {
    ...batch,
    call: rowsFrom(call, firstCall),
    message: renumbered(rowsFrom(message, firstMessage)),
    collective: renumbered(rowsFrom(collective, firstCollective)),
    access: renumbered(rowsFrom(access, access.call.findLastIndex((row) => row < firstCall) + 1)),
  };
}

function rowsFrom<Table extends { length: number }>(table: Table, first: number): Table {
  const cut: Record<string, unknown> = { ...table, length: table.length - first };
  for (const name in table) {
    const column = table[name];
    if (column instanceof Float64Array) cut[name] = column.subarray(first);
  }
  return cut as Table;
}
