// Reads one process of rocprofv3's JSON. Its tables of agents, names and symbols come before the records that use them.
import { Api } from '../../../tables/records.ts';
import type { Capture, Stamp } from '../capture.ts';
import type { JsonStream } from '../json-stream.ts';
import {
  agentsFrom,
  type CounterRecord,
  describeCounter,
  type KernelSymbol,
  rankInConfiguration,
  symbolColumns,
} from './metadata.ts';
import { apiOf } from './vocabulary.ts';

interface Handle {
  handle: number;
}
type Triple = { x: number; y: number; z: number };
type Pairs = { key: number; value: string }[];

interface Traced {
  kind: number;
  operation: number;
  thread_id: number;
  correlation_id?: { internal: number; external: number };
  start_timestamp: Stamp;
  end_timestamp: Stamp;
  stream_id?: Handle;
}

interface Dispatch extends Traced {
  dispatch_info: {
    agent_id: Handle;
    queue_id?: Handle;
    kernel_id: number;
    dispatch_id: number;
    private_segment_size: number;
    group_segment_size: number;
    workgroup_size?: Triple;
    grid_size?: Triple;
  };
}

interface Memory extends Traced {
  agent_id?: Handle;
  dst_agent_id?: Handle;
  src_agent_id?: Handle;
  queue_id?: Handle;
  bytes?: number;
  allocation_size?: number;
  address?: string | number;
  flags?: number;
}

interface Counted extends Pick<Traced, 'thread_id' | 'stream_id'> {
  dispatch_data: Dispatch;
  records: { counter_id: Handle; value: number }[];
}

interface Strings {
  buffer_records?: { kind: string; operations: string[] }[];
  marker_api?: Pairs;
  correlation_id?: { external?: Pairs };
  pc_sample_instructions?: string[];
  pc_sample_comments?: string[];
  att_filenames?: string[];
}

interface Metadata {
  node?: Record<string, string>;
  pid?: number;
  rank?: number;
  size?: number;
  init_time?: Stamp;
  fini_time?: Stamp;
  command?: string[];
  config?: Record<string, unknown>;
}

const wideNumbers = /((?:_timestamp|_time|hive_id)":\s*)(9\d{15}|\d{17,})(?=[\s,}])/g;
const memoryApis = new Map([
  ['memory_copy', Api.memoryCopy],
  ['memory_allocation', Api.allocation],
  ['scratch_memory', Api.scratch],
]);

const holdsRecords = (key: string): boolean => key === 'buffer_records' || key === 'callback_records';

export class ProcessReader {
  private readonly agentIds = new Map<number | undefined, number>();
  private readonly symbols = new Map<number, ReturnType<typeof symbolColumns>>();
  private readonly counters = new Map<number, CounterRecord>();
  private readonly countersSeen = new Map<string, CounterRecord>();
  private readonly kernelOfDispatch: string[] = [];
  private strings: Strings = {};
  private markers = new Map<number, string>();
  private renames = new Map<number | undefined, string>();
  private hasSmallTimes = false;

  constructor(private readonly capture: Capture) {}

  /** False if the records came before their names, as in a file saved with sorted keys: they need `readAgain`. */
  async read(json: JsonStream): Promise<boolean> {
    const awaited = new Set(['strings', 'kernel_symbols']);
    let inOrder = true;
    for await (const key of json.keys()) {
      awaited.delete(key);
      if (holdsRecords(key) && awaited.size > 0) inOrder = false;
      // Looking for wide numbers takes time, and most machines have been up for less than 104 days.
      json.wideNumbers = this.hasSmallTimes && key !== 'agents' ? undefined : wideNumbers;
      if (key === 'metadata') this.readMetadata(await json.value());
      else if (key === 'agents') this.readAgents(await json.value());
      else if (key === 'strings') await this.readStrings(json);
      else if (key === 'code_objects') this.readCodeObjects(await json.value());
      else if (key === 'counters') {
        await json.visit<CounterRecord & { id: Handle }>(({ id, name, description, block, expression }) => {
          this.counters.set(id.handle, { name, description, block, expression });
        });
      } else if (key === 'kernel_symbols') {
        await json.visit<KernelSymbol & { kernel_id: number }>((symbol) => {
          if (symbol.kernel_name || symbol.formatted_kernel_name)
            this.symbols.set(symbol.kernel_id, symbolColumns(symbol));
        });
      } else await (inOrder ? this.readIfRecords(key, json) : json.skip());
    }
    return inOrder;
  }

  async readAgain(json: JsonStream): Promise<void> {
    json.wideNumbers = wideNumbers;
    for await (const key of json.keys()) await this.readIfRecords(key, json);
  }

  private async readIfRecords(key: string, json: JsonStream): Promise<void> {
    if (!holdsRecords(key)) return json.skip();
    for await (const name of json.keys()) await this.readRecords(name, json);
  }

  private readMetadata({ node, pid, rank, size, init_time, fini_time, command, config }: Metadata): void {
    const { info } = this.capture;
    info.pid = Number(pid) || undefined;
    if (node?.hostname) info.host = String(node.hostname);
    if (node) info.machine = { id: node.machine_id, kernel: node.release, architecture: node.hardware_name };
    if (Array.isArray(command)) info.command = command.map(String);
    const named = Number.isInteger(rank) ? rank : rankInConfiguration(config);
    if (named !== undefined) Object.assign(info, { rank: named, rank_source: 'metadata' });
    if (Number.isInteger(size)) info.size = size;
    if (init_time) this.capture.fromNanoseconds(init_time);
    this.hasSmallTimes = typeof fini_time === 'number' && fini_time > 0;
  }

  private readAgents(records: { id: Handle; node_id: number }[]): void {
    for (const { id, node_id } of records) this.agentIds.set(id.handle, node_id);
    this.capture.info.agents = agentsFrom(records);
  }

  private readCodeObjects(records: { size?: number; code_object_id: number; agent_id?: Handle }[]): void {
    this.capture.info.code_objects = records
      .filter((record) => record.code_object_id)
      .map(({ size: _, agent_id, ...fields }) => ({ ...fields, agent: this.agentOf(agent_id) }));
  }

  private async readStrings(json: JsonStream): Promise<void> {
    const strings: Record<string, unknown> = {};
    for await (const key of json.keys()) {
      if (key === 'marker_api') await json.visit<Pairs[0]>(({ key, value }) => this.markers.set(key, value));
      else strings[key] = await json.value();
    }
    this.strings = strings;
    this.renames = new Map(this.strings.correlation_id?.external?.map(({ key, value }) => [key, value]));
    this.capture.attFiles.push(...(this.strings.att_filenames ?? []).map(String));
  }

  private async readRecords(name: string, json: JsonStream): Promise<void> {
    const memoryApi = memoryApis.get(name);
    if (name === 'kernel_dispatch') {
      await json.visit<Dispatch>((record) => this.capture.addKernel(this.kernelRow(record)));
    } else if (name === 'counter_collection') await json.visit<Counted>((record) => this.addCounted(record));
    else if (memoryApi !== undefined) await json.visit<Memory>((record) => this.addMemory(memoryApi, record));
    else if (name.endsWith('_api')) await json.visit<Traced>((record) => this.addCall(record));
    else if (name.startsWith('pc_sample_')) {
      await json.visit<{ record: { dispatch_id: number }; inst_index: number }>(({ record, inst_index: index }) => {
        const { pc_sample_instructions: instructions, pc_sample_comments: comments } = this.strings;
        const kernel = this.kernelOfDispatch[record.dispatch_id];
        this.capture.addSample(name.slice('pc_sample_'.length), kernel, instructions?.[index], comments?.[index]);
      });
    } else await json.skip();
  }

  private kernelRow(record: Dispatch) {
    const { dispatch_info: dispatch, correlation_id: correlation } = record;
    const { grid_size: grid, workgroup_size: workgroup } = dispatch;
    const symbol = this.symbols.get(dispatch.kernel_id) ?? symbolColumns({});
    if (this.strings.pc_sample_instructions?.length) this.kernelOfDispatch[dispatch.dispatch_id] = symbol.name;
    return {
      start: this.capture.fromNanoseconds(record.start_timestamp),
      end: this.capture.fromNanoseconds(record.end_timestamp),
      thread: record.thread_id,
      name: symbol.name,
      symbol: symbol.symbol,
      range: this.renames.get(correlation?.external),
      agent: this.agentOf(dispatch.agent_id),
      queue: dispatch.queue_id?.handle,
      stream: record.stream_id?.handle,
      dispatch: dispatch.dispatch_id,
      kernelId: dispatch.kernel_id,
      correlation: correlation?.internal,
      link: 0,
      gridX: grid?.x,
      gridY: grid?.y,
      gridZ: grid?.z,
      workgroupX: workgroup?.x,
      workgroupY: workgroup?.y,
      workgroupZ: workgroup?.z,
      lds: dispatch.group_segment_size,
      scratch: dispatch.private_segment_size,
      vgprs: symbol.vgprs,
      agprs: symbol.agprs,
      sgprs: symbol.sgprs,
    };
  }

  private addCounted({ dispatch_data, thread_id, stream_id, records }: Counted): void {
    const sums = new Map<string, number>();
    for (const { counter_id: id, value } of records) {
      const counter = this.counters.get(id.handle) ?? { name: `counter ${id.handle}` };
      if (!this.countersSeen.has(counter.name)) {
        this.countersSeen.set(counter.name, counter);
        this.capture.info.counters = [...this.countersSeen.values()].map(describeCounter);
      }
      sums.set(counter.name, (sums.get(counter.name) ?? 0) + Number(value));
    }
    const isTimed = Boolean(dispatch_data.end_timestamp);
    const kernel = this.kernelRow({ ...dispatch_data, thread_id, stream_id });
    for (const [name, value] of sums) this.capture.addCounter(kernel, name, value, isTimed);
  }

  private addMemory(api: number, record: Memory): void {
    this.capture.addMemory({
      start: this.capture.fromNanoseconds(record.start_timestamp),
      end: this.capture.fromNanoseconds(record.end_timestamp),
      thread: record.thread_id,
      api,
      name: this.operationOf(record),
      agent: this.agentOf(record.dst_agent_id ?? record.agent_id),
      source: this.agentOf(record.src_agent_id),
      queue: record.queue_id?.handle,
      stream: record.stream_id?.handle,
      correlation: record.correlation_id?.internal,
      bytes: record.bytes ?? record.allocation_size,
      address: Number(record.address ?? record.flags),
    });
  }

  private addCall(record: Traced): void {
    const start = this.capture.fromNanoseconds(record.start_timestamp);
    const end = this.capture.fromNanoseconds(record.end_timestamp);
    const correlation = record.correlation_id?.internal ?? 0;
    const operation = this.operationOf(record);
    const api = apiOf(this.strings.buffer_records?.[record.kind]?.kind ?? '', operation, start === end);
    const isMarker = api === Api.pushedRange || api === Api.startedRange || api === Api.mark;
    const name = (isMarker && this.markers.get(correlation)) || operation;
    this.capture.addCall({ start, end, thread: record.thread_id, api, name, correlation });
  }

  private operationOf({ kind, operation }: Traced): string {
    return this.strings.buffer_records?.[kind]?.operations[operation] ?? `operation ${operation} of kind ${kind}`;
  }

  private agentOf(agent: Handle | undefined): number {
    return this.agentIds.get(agent?.handle) ?? -1;
  }
}
