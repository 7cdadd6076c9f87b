// One process as an element of rocprofv3's JSON. Its tables must come before its records but are known only after
// them, so each array of records waits in a scratch file.

import { appendFileSync, createReadStream, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Api } from '../../../tables/records.ts';
import { isOn } from '../../../tables/switches.ts';
import type { Merge } from '../../model/merge.ts';
import { agentJson, handleOf, symbolRecord } from './agents.ts';
import { type Durations, DurationTable, longestFirst } from './durations.ts';
import { JsonList } from './output.ts';
import { Agents, type ExportedProcess, type Fields, kindOfApi, type Visitor, visitRecords } from './records.ts';
import { summaryWriter } from './summary-tables.ts';
import { hexAddress } from './tables.ts';

/** ROCm 7.0's numbers, for scripts that do not look them up. The last two are ours. */
const kindNumbers: Readonly<Record<string, number>> = {
  HSA_CORE_API: 1,
  HSA_AMD_EXT_API: 2,
  HSA_IMAGE_EXT_API: 3,
  HSA_FINALIZE_EXT_API: 4,
  MARKER_CONTROL_API: 8,
  MEMORY_COPY: 10,
  KERNEL_DISPATCH: 11,
  SCRATCH_MEMORY: 12,
  RCCL_API: 14,
  MEMORY_ALLOCATION: 16,
  ROCDECODE_API: 18,
  ROCJPEG_API: 19,
  HIP_RUNTIME_API_EXT: 21,
  HIP_COMPILER_API_EXT: 22,
  MARKER_CORE_RANGE_API: 32,
  MPI_API: 62,
  FRAMEWORK_API: 63,
};

const operationsOfKind: Readonly<Record<string, string>> = {
  MEMORY_COPY: 'NONE HOST_TO_HOST HOST_TO_DEVICE DEVICE_TO_HOST DEVICE_TO_DEVICE',
  KERNEL_DISPATCH: 'NONE ENQUEUE COMPLETE',
  SCRATCH_MEMORY: 'NONE ALLOC FREE ASYNC_RECLAIM',
  MEMORY_ALLOCATION: 'NONE ALLOCATE VMEM_ALLOCATE FREE VMEM_FREE',
};

export const markerFunctions = new Map([
  [Api.mark, 'roctxMarkA'],
  [Api.pushedRange, 'roctxThreadRangeA'],
  [Api.startedRange, 'roctxProcessRangeA'],
]);

const recordLists = [...new Set(kindOfApi.map(({ stem }) => stem)), 'pc_sample_host_trap', 'pc_sample_stochastic'];
/** Markers are found by their correlation ids, so those that have none get one above all others. */
const firstSpareId = 2 ** 40;

export async function appendProcess(merge: Merge, process: ExportedProcess, path: string): Promise<void> {
  const records = new Records(join(merge.scratch, 'json-export'), process);
  const symbols = visitRecords(merge, process, records);
  const { info, rank } = process;
  const { agents, operations, counters } = records;
  const write = (text: string): void => appendFileSync(path, text);
  const members = (object: object): string => JSON.stringify(object).slice(1, -1);
  const writeList = async (key: string, name = key): Promise<void> => {
    const list = records.lists.get(name);
    write(`"${key}":${list ? '' : '[]'}`);
    if (!list) return;
    list.close();
    for await (const chunk of createReadStream(list.path, { highWaterMark: 1 << 20 })) appendFileSync(path, chunk);
    rmSync(list.path);
  };

  const { id: machine_id = '', kernel: release = '', architecture: hardware_name = '' } = info.machine ?? {};
  const node = {
    id: 0,
    hash: 0,
    machine_id,
    system_name: 'Linux',
    hostname: info.host,
    release,
    version: '',
    hardware_name,
    domain_name: '',
  };
  const times = { init_time: process.startNs, fini_time: process.endNs };
  const metadata = {
    node,
    pid: info.pid,
    rank,
    size: merge.job.size,
    ...times,
    command: info.command ?? [],
    config: {},
  };
  const codeObjects = new Map((info.code_objects ?? []).map((object) => [Number(object.code_object_id), object]));
  const code_objects = indexedBy(codeObjects, (id, object) => {
    const { agent, ...fields } = object ?? {};
    return { code_object_id: id, uri: '', ...fields, agent_id: handleOf(agents.get(Number(agent ?? -1))) };
  });
  const kindOfNumber = new Map(Object.entries(kindNumbers).map(([kind, number]) => [number, kind]));
  const strings = {
    callback_records: [],
    buffer_records: indexedBy(kindOfNumber, (_, kind = 'NONE') => ({
      kind,
      operations: [...(operations.get(kind)?.keys() ?? [])],
    })),
    correlation_id: { external: [] },
    counters: { dimension_ids: [] },
    pc_sample_instructions: [],
    pc_sample_comments: [],
    att_filenames: info.att_files ?? [],
    code_object_snapshot_filenames: [],
  };
  write(`{${members({ metadata })},"agents":[${[...agents.byId.values()].map(agentJson)}],`);
  write(`${members({ counters: [...counters.values()] })},"strings":{${members(strings)},`);
  await writeList('marker_api', 'marker_texts');
  const kernel_symbols = indexedBy(symbols, symbolRecord);
  write(`},${members({ code_objects, kernel_symbols, host_functions: [], summary: summaryOf(merge, process) })},`);
  for (const name of ['summed_events', 'pc_sample_counts']) await writeList(name).then(() => write(','));
  write('"callback_records":{');
  await writeList('counter_collection');
  write('},"buffer_records":{');
  for (const name of recordLists) await writeList(name).then(() => write(name === recordLists.at(-1) ? '}}' : ','));
}

/** An array in which each value stands at its id. */
function indexedBy<Value>(values: Map<number, Value>, record: (id: number, value?: Value) => object): object[] {
  const length = [...values.keys()].reduce((most, id) => (id < 1 << 20 ? Math.max(most, id + 1) : most), 1);
  return Array.from({ length }, (_, id) => record(id, values.get(id)));
}

function summaryOf(merge: Merge, { traces }: ExportedProcess): object[] {
  if (!isOn(merge.settings.ROCPROF_STATS) && !summaryWriter(merge.settings)) return [];
  const figures = ({ count, sum, min, max, mean, variance, deviations }: Durations) => {
    return {
      count,
      sum,
      sqr: Math.round(deviations + sum * mean),
      min,
      max,
      mean,
      stddev: Math.sqrt(variance),
      variance,
    };
  };
  return new DurationTable().read(merge, traces).domains.map(({ name, total, byName }) => {
    const operations = longestFirst(byName).map(([key, one]) => ({ key, value: figures(one) }));
    return { domain: name, stats: { ...figures(total), operations } };
  });
}

class Records implements Visitor {
  readonly lists = new Map<string, JsonList>();
  readonly agents: Agents;
  readonly counters = new Map<string, { id: { handle: number } }>();
  readonly operations = new Map<string, Map<string, number>>();
  private spareId = firstSpareId;

  constructor(
    private readonly scratchPrefix: string,
    private readonly process: ExportedProcess,
  ) {
    this.agents = new Agents(process.info);
    for (const name of markerFunctions.values()) this.operationOf(kindOfApi[Api.mark].kind, name);
    for (const [kind, names] of Object.entries(operationsOfKind)) {
      for (const name of names.split(' ')) this.operationOf(kind, `${kind}_${name}`);
    }
  }

  call(row: Fields<'call'>): void {
    const marker = markerFunctions.get(row.api);
    if (marker) {
      row.correlation ||= this.spareId++;
      this.add('marker_texts', { key: row.correlation, value: row.name });
    }
    const record = this.traced(row, row.api, marker ?? row.name);
    const more = { bytes: row.bytes, calls: row.repeats + 1, duration: row.end - row.start - row.idle };
    this.add(kindOfApi[row.api].stem, row.api === Api.mpi ? { ...record, ...more } : record);
  }

  kernel(row: Fields<'kernel'>): void {
    const record = this.traced(row, Api.kernel, 'KERNEL_DISPATCH_COMPLETE');
    this.add('kernel_dispatch', {
      ...record,
      dispatch_info: this.dispatchInfo(row),
      stream_id: { handle: row.stream },
    });
  }

  memory(row: Fields<'memory'>): void {
    const [agent_id, src_agent_id] = [row.agent, row.source].map((id) => handleOf(this.agents.get(id)));
    const [stream_id, queue_id] = [{ handle: row.stream }, { handle: row.queue }];
    const place = row.api === Api.scratch ? { queue_id, flags: row.address } : { address: hexAddress(row), stream_id };
    const details =
      row.api === Api.memoryCopy
        ? { dst_agent_id: agent_id, src_agent_id, bytes: row.bytes, stream_id }
        : { agent_id, allocation_size: row.bytes, ...place };
    this.add(kindOfApi[row.api].stem, { ...this.traced(row, row.api, row.name), ...details });
  }

  counted(kernel: Fields<'kernel'>, values: Fields<'counter'>[]): void {
    const { correlation_id, start_timestamp, end_timestamp } = this.traced(
      kernel,
      Api.kernel,
      'KERNEL_DISPATCH_COMPLETE',
    );
    this.add('counter_collection', {
      thread_id: kernel.thread,
      dispatch_data: { correlation_id, start_timestamp, end_timestamp, dispatch_info: this.dispatchInfo(kernel) },
      records: values.map(({ name, agent, value }) => ({ counter_id: this.counterId(name, agent), value })),
      stream_id: { handle: kernel.stream },
    });
  }

  total({ api, name, count, duration, shortest, longest, bytes }: Fields<'total'>): void {
    this.add('summed_events', {
      domain: kindOfApi[api].kind,
      name,
      count,
      sum: duration,
      min: shortest,
      max: longest,
      bytes,
    });
  }

  instruction(row: Fields<'instruction'>): void {
    this.add('pc_sample_counts', row);
  }

  private add(name: string, record: object): void {
    if (!this.lists.has(name)) this.lists.set(name, new JsonList(`${this.scratchPrefix}-${name}`));
    this.lists.get(name)?.add(record);
  }

  private traced(
    row: Pick<Fields<'call'>, 'start' | 'end' | 'thread' | 'correlation'>,
    api: number,
    operation: string,
  ) {
    const { kind } = kindOfApi[api];
    return {
      kind: kindNumbers[kind],
      operation: this.operationOf(kind, operation),
      thread_id: row.thread,
      correlation_id: { internal: row.correlation, external: 0 },
      start_timestamp: row.start,
      end_timestamp: row.end,
    };
  }

  private operationOf(kind: string, name: string): number {
    const numbers = this.operations.get(kind) ?? new Map<string, number>();
    if (!numbers.has(name)) this.operations.set(kind, numbers.set(name, numbers.size));
    return numbers.get(name) as number;
  }

  private dispatchInfo(row: Fields<'kernel'>): object {
    return {
      agent_id: handleOf(this.agents.get(row.agent)),
      queue_id: { handle: row.queue },
      kernel_id: row.kernelId,
      dispatch_id: row.dispatch,
      private_segment_size: row.scratch,
      group_segment_size: row.lds,
      workgroup_size: { x: row.workgroupX, y: row.workgroupY, z: row.workgroupZ },
      grid_size: { x: row.gridX, y: row.gridY, z: row.gridZ },
    };
  }

  private counterId(name: string, agent: number): { handle: number } {
    const known = this.counters.get(name);
    if (known) return known.id;
    const {
      description = '',
      block = '',
      expression,
    } = this.process.info.counters?.find((one) => one.name === name) ?? {};
    const id = { handle: this.counters.size + 1 };
    const about = { is_constant: 0, is_derived: expression ? 1 : 0, name, description, block, expression };
    this.counters.set(name, { id, ...{ agent_id: handleOf(this.agents.get(agent)) }, ...about });
    return id;
  }
}
