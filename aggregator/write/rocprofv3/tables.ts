// The flat tables of the CSV and JSON exports: rocprofv3's columns of ROCm 7, in its order.
import { Api } from '../../../tables/records.ts';
import { groupBy } from '../../base/lists.ts';
import { agentColumns } from '../../import/rocprofv3/vocabulary.ts';
import type { Merge } from '../../model/merge.ts';
import type { Agent } from '../../model/process-info.ts';
import { agentProperties } from './agents.ts';
import { Figure, fixed, scientific } from './figures.ts';
import type { Cell } from './output.ts';
import { Agents, type ExportedProcess, type Fields, kindOfApi, visitRecords } from './records.ts';

/** Takes a row of the named table, by column. */
export type AddRow = (table: string, row: Record<string, Cell>) => void;

export function visitTables(merge: Merge, processes: ExportedProcess[], add: AddRow): void {
  const agents = new Agents(processes[0].info);
  const agentName = (id: number): string => nameOf(agents.get(id), merge.settings.ROCPROF_AGENT_INDEX);
  for (const process of processes) {
    const { pid } = process.info;
    visitRecords(merge, process, {
      call: (row) => add(`${kindOfApi[row.api].stem}_trace`, callRow(row, pid)),
      kernel: (row) => add('kernel_trace', kernelRow(row, agentName(row.agent))),
      memory: (row) => add(`${kindOfApi[row.api].stem}_trace`, memoryRow(row, agentName)),
      counted: (kernel, values) => {
        for (const [name, parts] of groupBy(values, (value) => value.name)) {
          const sum = parts.reduce((total, { value }) => total + value, 0);
          add('counter_collection', counterRow(kernel, pid, agentName(kernel.agent), name, sum));
        }
      },
      total: ({ api, name, count, duration, shortest, longest, bytes }) => {
        const figures = { Calls: count, TotalDurationNs: duration, MinNs: shortest, MaxNs: longest, Bytes: bytes };
        add('summed_events', { Domain: kindOfApi[api].kind, Name: name, ...figures });
      },
      instruction: ({ kernel, instruction, source, count }) => {
        add('pc_sample_counts', {
          Kernel_Name: kernel,
          Instruction: instruction,
          Instruction_Comment: source,
          Samples: count,
        });
      },
    });
  }
  for (const agent of [...agents.byId.values()].sort((a, b) => a.id - b.id)) {
    const properties = agentProperties(agent);
    const cell = (value: number | string): Cell => (/^\d{16,}$/.test(`${value}`) ? new Figure(`${value}`) : value);
    add(
      'agent_info',
      Object.fromEntries(agentColumns.map((column) => [column, cell(properties[column.toLowerCase()])])),
    );
  }
}

function nameOf(agent: Agent | undefined, index: string | undefined): string {
  if (!agent) return '';
  if (index === 'type-relative') return `${agent.type} ${agent.type_index}`;
  return `Agent ${index === 'absolute' ? agent.id : agent.logical_id}`;
}

function callRow(row: Fields<'call'>, pid: number): Record<string, Cell> {
  const cells = {
    Domain: kindOfApi[row.api].kind,
    Function: row.name,
    Process_Id: pid,
    Thread_Id: row.thread,
    Correlation_Id: row.correlation,
    Start_Timestamp: row.start,
    End_Timestamp: row.end,
  };
  // rocprofv3 has no table of MPI calls, so ours can say more. A row of polling stands for several calls.
  if (row.api !== Api.mpi) return cells;
  return { ...cells, Bytes: row.bytes, Calls: row.repeats + 1, Duration: row.end - row.start - row.idle };
}

function resources(row: Fields<'kernel'>): Record<string, Cell> {
  return {
    LDS_Block_Size: 512 * Math.ceil(row.lds / 512),
    Scratch_Size: row.scratch,
    VGPR_Count: row.vgprs,
    Accum_VGPR_Count: row.agprs,
    SGPR_Count: row.sgprs,
  };
}

function kernelRow(row: Fields<'kernel'>, agent: string): Record<string, Cell> {
  return {
    Kind: 'KERNEL_DISPATCH',
    Agent_Id: agent,
    Queue_Id: row.queue,
    Stream_Id: row.stream,
    Thread_Id: row.thread,
    Dispatch_Id: row.dispatch,
    Kernel_Id: row.kernelId,
    Kernel_Name: row.name,
    Correlation_Id: row.correlation,
    Start_Timestamp: row.start,
    End_Timestamp: row.end,
    ...resources(row),
    Workgroup_Size_X: row.workgroupX,
    Workgroup_Size_Y: row.workgroupY,
    Workgroup_Size_Z: row.workgroupZ,
    Grid_Size_X: row.gridX,
    Grid_Size_Y: row.gridY,
    Grid_Size_Z: row.gridZ,
  };
}

function counterRow(
  row: Fields<'kernel'>,
  pid: number,
  agent: string,
  name: string,
  value: number,
): Record<string, Cell> {
  return {
    Correlation_Id: row.correlation,
    Dispatch_Id: row.dispatch,
    Agent_Id: agent,
    Queue_Id: row.queue,
    Process_Id: pid,
    Thread_Id: row.thread,
    Grid_Size: row.gridX * row.gridY * row.gridZ,
    Kernel_Id: row.kernelId,
    Kernel_Name: row.name,
    Workgroup_Size: row.workgroupX * row.workgroupY * row.workgroupZ,
    ...resources(row),
    Counter_Name: name,
    Counter_Value: new Figure(value >= 1 ? fixed(value, 6) : scientific(value, 8)),
    Start_Timestamp: row.start,
    End_Timestamp: row.end,
  };
}

function memoryRow(row: Fields<'memory'>, agentName: (id: number) => string): Record<string, Cell> {
  const Kind = kindOfApi[row.api].kind;
  const times = { Start_Timestamp: row.start, End_Timestamp: row.end };
  if (row.api === Api.memoryCopy) {
    const agents = { Source_Agent_Id: agentName(row.source), Destination_Agent_Id: agentName(row.agent) };
    return { Kind, Direction: row.name, Stream_Id: row.stream, ...agents, Correlation_Id: row.correlation, ...times };
  }
  const head = { Kind, Operation: row.name, Agent_Id: agentName(row.agent) };
  if (row.api === Api.scratch) {
    const origin = { Queue_Id: row.queue, Thread_Id: row.thread, Alloc_Flags: row.address };
    return { ...head, ...origin, ...times, Allocation_Size: row.bytes };
  }
  return { ...head, Allocation_Size: row.bytes, Address: hexAddress(row), Correlation_Id: row.correlation, ...times };
}

export function hexAddress({ address }: Fields<'memory'>): string {
  return `0x${address.toString(16).padStart(16, '0')}`;
}

/** Opens each table at its first row, as rocprofv3 writes no file for a domain without records. */
export class Tables<File> {
  readonly files = new Map<string, File>();

  constructor(private readonly open: (table: string, columns: string[]) => File) {}

  of(table: string, row: object): File {
    if (!this.files.has(table)) this.files.set(table, this.open(table, Object.keys(row)));
    return this.files.get(table) as File;
  }
}
