// The one shape in which every pass sees events, whatever their source.
import { recordTables } from '../../tables/records.ts';

export type TableName = keyof typeof recordTables;
export type ColumnName<Name extends TableName> = keyof (typeof recordTables)[Name]['columns'];

export type Columns<Name extends TableName> = { readonly length: number } & {
  readonly [Column in ColumnName<Name>]: Float64Array;
};

/**
 * One frame's rows, as tables/records.ts describes them. Text columns index `texts`. An index means the same
 * text for as long as batches come with the same list, which grows. The arrays are reused for the next batch: copy what you keep.
 */
export type Batch = {
  readonly texts: readonly string[];
  /** If present, `communicator` columns index this instead, and it may start afresh at any batch. */
  readonly descriptors?: readonly string[];
  /** By index, the call sites that the app's own have replaced in `texts`. Each names one call path. */
  recordedSites?: ReadonlyMap<number, string>;
} & { readonly [Name in TableName]: Columns<Name> };

/** The name of an empty call that stands where a source shows a collective's kernel and no call. */
export const unrecordedCall = '(RCCL call not recorded)';

/** Tables and columns in their stored order. */
export const tableLayouts = Object.entries(recordTables).map(([name, { columns }]) => ({
  name: name as TableName,
  columns: Object.entries(columns).map(([column, { type }]) => ({ name: column, type })),
}));

/** Calls `visit` with each of the batch's columns of times. */
export function forEachTimeColumn(batch: Batch, visit: (times: Float64Array) => void): void {
  for (const table of tableLayouts) {
    const columns = batch[table.name] as unknown as Record<string, Float64Array>;
    for (const { name, type } of table.columns) {
      if (type === 'start' || type === 'end' || type === 'time') visit(columns[name]);
    }
  }
}

/** Where the calls of one thread and API end. */
export function endOfRun({ length, api, thread }: Columns<'call'>, from: number): number {
  const ownApi = api[from];
  const ownThread = thread[from];
  let row = from + 1;
  while (row < length && api[row] === ownApi && thread[row] === ownThread) row++;
  return row;
}
