// A job's events as the records of rocprofv3, rank by rank: what the CSV, JSON and rocpd exports all start from.
import { Api, type recordTables } from '../../../tables/records.ts';
import { groupBy } from '../../base/lists.ts';
import { recordKinds } from '../../import/rocprofv3/vocabulary.ts';
import { type Batch, type ColumnName, type TableName, tableLayouts, unrecordedCall } from '../../model/batch.ts';
import type { TracedProcess } from '../../model/job.ts';
import type { Merge } from '../../model/merge.ts';
import type { Agent, ProcessInfo } from '../../model/process-info.ts';

export type Fields<Name extends TableName> = {
  -readonly [Column in ColumnName<Name>]: (typeof recordTables)[Name]['columns'][Column] extends { type: 'text' }
    ? string
    : number;
};

/** One process, of which there may be two traces: ours and rocprofv3's. */
export interface ExportedProcess {
  rank: number;
  /** Its traces' facts, with ours on top. */
  info: ProcessInfo;
  startNs: number;
  endNs: number;
  traces: TracedProcess[];
}

export interface Visitor {
  call(row: Fields<'call'>): void;
  kernel(row: Fields<'kernel'>): void;
  memory(row: Fields<'memory'>): void;
  /** All the counters of one dispatch. What no kernel row tells of it is 0. */
  counted(kernel: Fields<'kernel'>, values: Fields<'counter'>[]): void;
  total(row: Fields<'total'>): void;
  instruction(row: Fields<'instruction'>): void;
}

/** By `Api`: its kind, and the stem of its files. */
export const kindOfApi = Object.keys(Api).map((name) => {
  const [kind, stem] = recordKinds[name as keyof typeof Api];
  return { kind, stem };
});

/** Each rank's processes, its main one first, under the prefix of its files. */
export function ranksOf({ job }: Merge): { rank: number; prefix: string; processes: ExportedProcess[] }[] {
  return [...groupBy(job.processes, ({ rank }) => rank)].map(([rank, ofRank]) => ({
    rank,
    prefix: `rank-${rank}`,
    processes: [...groupBy(ofRank, ({ info }) => info.pid).values()].map((traces) => ({
      rank,
      info: Object.assign({}, ...traces.map(({ info }) => info).reverse()),
      startNs: Math.min(...traces.map(({ startNs }) => startNs)),
      endNs: Math.max(...traces.map(({ endNs }) => endNs)),
      traces,
    })),
  }));
}

/** Kernel ids come out as indexes into the symbols that it returns, as rocprofv3's are. */
export function visitRecords(merge: Merge, process: ExportedProcess, visitor: Visitor): Map<number, Fields<'kernel'>> {
  const symbols = new Symbols();
  for (const trace of process.traces) {
    const dispatches = trace.info.counters || trace.info.serialised ? kernelsByDispatch(merge, trace) : undefined;
    let values: Fields<'counter'>[] = [];
    const endDispatch = (): void => {
      if (values.length === 0) return;
      const { start, end, thread, agent, dispatch, kernel: name } = values[0];
      const kernel = dispatches?.get(dispatch) ?? { ...emptyKernel, start, end, thread, agent, dispatch, name };
      visitor.counted(symbols.number(kernel), values);
      values = [];
    };
    for (const batch of merge.events(trace)) {
      for (const row of rowsOf(batch, 'call')) if (row.name !== unrecordedCall) visitor.call(row);
      for (const row of rowsOf(batch, 'kernel')) visitor.kernel(symbols.number(row));
      for (const row of rowsOf(batch, 'memory')) visitor.memory(row);
      for (const row of rowsOf(batch, 'total')) visitor.total(row);
      for (const row of rowsOf(batch, 'instruction')) visitor.instruction(row);
      for (const row of rowsOf(batch, 'counter')) {
        if (row.dispatch !== values[0]?.dispatch) endDispatch();
        values.push(row);
      }
    }
    endDispatch();
  }
  return symbols.byId;
}

/** The process's agents, and a bare one for each other id that its rows name. */
export class Agents {
  readonly byId: Map<number, Agent>;

  constructor({ agents = [] }: ProcessInfo) {
    this.byId = new Map(agents.map((agent) => [agent.id, agent]));
  }

  get(id: number): Agent | undefined {
    if (id >= 0 && !this.byId.has(id)) {
      const parts = { properties: {}, caches: [], mem_banks: [], io_links: [] };
      this.byId.set(id, { id, type: 'GPU', name: '', logical_id: id, type_index: id, ...parts });
    }
    return this.byId.get(id);
  }
}

function* rowsOf<Name extends TableName>(batch: Batch, table: Name): Generator<Fields<Name>> {
  const arrays = batch[table] as unknown as Record<string, Float64Array>;
  const columns = columnsOf(table).map(({ name, type }) => ({ name, isText: type === 'text', values: arrays[name] }));
  const blank = Object.fromEntries(columns.map(({ name, isText }) => [name, isText ? '' : 0.5]));
  for (let index = 0; index < batch[table].length; index++) {
    const row = { ...blank };
    for (const { name, isText, values } of columns) row[name] = isText ? batch.texts[values[index]] : values[index];
    yield row as Fields<Name>;
  }
}

function columnsOf(table: TableName): (typeof tableLayouts)[0]['columns'] {
  return tableLayouts.find(({ name }) => name === table)?.columns ?? [];
}

const emptyKernel = Object.fromEntries(
  columnsOf('kernel').map(({ name, type }) => [name, type === 'text' ? '' : 0]),
) as Fields<'kernel'>;

function kernelsByDispatch(merge: Merge, trace: TracedProcess): Map<number, Fields<'kernel'>> {
  const kernels = new Map<number, Fields<'kernel'>>();
  for (const batch of merge.events(trace)) for (const row of rowsOf(batch, 'kernel')) kernels.set(row.dispatch, row);
  return kernels;
}

/** A kernel keeps its id unless it has none, or shares it since it was renamed. */
class Symbols {
  readonly byId = new Map<number, Fields<'kernel'>>();
  private readonly idsByName = new Map<string, Map<number, number>>();
  private free = 1;

  number(row: Fields<'kernel'>): Fields<'kernel'> {
    const ids = this.idsByName.get(row.name) ?? new Map<number, number>();
    let id = ids.get(row.kernelId);
    if (id === undefined) {
      while (this.byId.has(this.free)) this.free++;
      id = row.kernelId > 0 && row.kernelId < 1 << 20 && !this.byId.has(row.kernelId) ? row.kernelId : this.free;
      this.idsByName.set(row.name, ids.set(row.kernelId, id));
      this.byId.set(id, row);
    }
    row.kernelId = id;
    return row;
  }
}
