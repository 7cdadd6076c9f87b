// Reads a rocpd database: rocprofv3's default output from ROCm 7 on. Each process's rows carry its `guid`.
import { createWriteStream, rmSync, statSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Database } from 'node-sqlite3-wasm';
import { Api } from '../../../tables/records.ts';
import { InputError } from '../../base/errors.ts';
import { maskText } from '../../base/secrets.ts';
import type { FilePart } from '../../model/job.ts';
import { type Capture, ForeignFile, type NewCapture, type Stamp } from '../capture.ts';
import { contentsOf } from '../contents.ts';
import { otherTables } from '../other-formats.ts';
import { identityIn, samplingIn } from './environment.ts';
import { agentsFrom, type CounterRecord, describeCounter, rankInConfiguration, symbolColumns } from './metadata.ts';
import { openDatabase } from './sqlite.ts';
import { apiOf } from './vocabulary.ts';

type Row = Record<string, never>;
type Timed = Row & { start: Stamp; end: Stamp };

/** With `events` off, it reads only who the processes were. */
export async function readRocpd(file: FilePart, newCapture: NewCapture, standIn: string, events = true): Promise<void> {
  // SQLite makes a lock beside the name that it opens, and the user's folder may be read-only.
  const isWhole = file.bytes === statSync(file.path).size && !/\.gz$/i.test(file.label);
  if (isWhole) symlinkSync(resolve(file.path), standIn);
  else await pipeline(contentsOf(file), createWriteStream(standIn));
  const database = await openDatabase(standIn, { readOnly: true });
  try {
    if (!database.get("SELECT 1 FROM sqlite_master WHERE name = 'rocpd_info_process'")) {
      const tables = database.all('SELECT name FROM sqlite_master').map(({ name }) => String(name));
      throw otherTables(tables) ?? new ForeignFile("it is a database, but not one of rocprofv3's rocpd");
    }
    const version = database.get("SELECT value FROM rocpd_metadata WHERE tag = 'schema_version'")?.value;
    if (Number.parseInt(`${version}`, 10) > 3) {
      throw new InputError(
        `it has rocpd schema ${version} and we read schema 3: convert it to CSV with "rocpd convert"`,
      );
    }
    const processes = `SELECT P.*, N.hostname, N.machine_id, N.release, N.hardware_name FROM rocpd_info_process P
      LEFT JOIN rocpd_info_node N ON N.id = P.nid AND N.guid = P.guid`;
    for (const process of database.all(processes) as Row[]) {
      const capture = newCapture('rocprofv3');
      describeProcess(process, capture);
      if (events) new RocpdReader(database, process.guid, capture).read();
      capture.rows.release();
    }
  } finally {
    database.close();
    rmSync(standIn);
  }
}

function describeProcess(row: Row, { info, sampling }: Capture): void {
  const variables = objectIn(row.environment);
  Object.assign(sampling, samplingIn(variables));
  const rank = rankInConfiguration(objectIn(row.extdata));
  Object.assign(info, {
    pid: row.pid,
    host: row.hostname || undefined,
    machine: { id: row.machine_id, kernel: row.release, architecture: row.hardware_name },
    command: row.command ? maskText(String(row.command)).split(' ') : undefined,
    ...(rank === undefined ? {} : { rank, rank_source: 'metadata' }),
    ...identityIn(variables),
  });
}

/** rocprofv3 does not escape all that it should in these columns, and they are never vital. */
function objectIn(text: unknown): Record<string, string> {
  try {
    return Object(JSON.parse(String(text).replace(/("hive_id":\s*)(\d+)/, '$1"$2"')));
  } catch {
    return {};
  }
}

class RocpdReader {
  private readonly strings = new Map<number, string>();
  private readonly agentIds = new Map<number, number>();
  private readonly symbols = new Map<number, ReturnType<typeof symbolColumns>>();

  constructor(
    private readonly database: Database,
    private readonly guid: string,
    private readonly capture: Capture,
  ) {}

  read(): void {
    this.readTables();
    this.readKernels();
    this.readMemory();
    this.readCalls();
  }

  private readTables(): void {
    const { info } = this.capture;
    this.each('SELECT id, string FROM rocpd_string T', (row) => this.strings.set(row.id, row.string));
    const agents: Record<string, unknown>[] = [];
    this.each('SELECT * FROM rocpd_info_agent T', (row) => {
      this.agentIds.set(row.id, row.absolute_index);
      const { type, name, product_name, absolute_index: node_id, logical_index: logical_node_id } = row;
      agents.push({ agent_type: type, name, product_name, node_id, logical_node_id, ...objectIn(row.extdata) });
    });
    info.agents = agentsFrom(agents);
    info.code_objects = [];
    this.each('SELECT * FROM rocpd_info_code_object T', ({ id, agent_id, uri, load_base, load_size, load_delta }) => {
      const places = { load_base: Number(load_base), load_size: Number(load_size), load_delta: Number(load_delta) };
      info.code_objects?.push({ code_object_id: id, agent: this.agentOf(agent_id), uri, ...places });
    });
    this.each('SELECT * FROM rocpd_info_kernel_symbol T', (row) => {
      this.symbols.set(
        row.id,
        symbolColumns({ ...row, formatted_kernel_name: row.display_name, ...objectIn(row.extdata) }),
      );
    });
  }

  private readKernels(): void {
    const counters = new Map<number, CounterRecord>();
    this.each('SELECT id, name, description, block, expression FROM rocpd_info_pmc T', (row) => {
      counters.set(row.id, row as unknown as CounterRecord);
    });
    this.each(withEvent('rocpd_kernel_dispatch'), (row) => this.capture.addKernel(this.kernelRow(row)));
    if (counters.size === 0) return;
    this.capture.info.counters = [
      ...new Map([...counters.values()].map((one) => [one.name, describeCounter(one)])).values(),
    ];
    const sums = `SELECT event_id, guid, pmc_id, SUM(value) AS value FROM rocpd_pmc_event GROUP BY guid, event_id, pmc_id`;
    const counted = `SELECT T.*, C.pmc_id, C.value FROM (${sums}) C
      JOIN rocpd_kernel_dispatch T ON T.event_id = C.event_id AND T.guid = C.guid`;
    this.each(counted, (row) => {
      const name = counters.get(row.pmc_id)?.name ?? `counter ${row.pmc_id}`;
      this.capture.addCounter(this.kernelRow(row), name, row.value, true);
    });
  }

  private kernelRow(row: Timed) {
    const { start, end, thread, queue, stream, correlation } = this.common(row);
    const { name, symbol, vgprs, agprs, sgprs } = this.symbols.get(row.kernel_id) ?? symbolColumns({});
    return {
      start,
      end,
      thread,
      queue,
      stream,
      correlation,
      name,
      symbol,
      vgprs,
      agprs,
      sgprs,
      range: this.strings.get(row.region_name_id),
      agent: this.agentOf(row.agent_id),
      dispatch: row.dispatch_id,
      kernelId: row.kernel_id,
      gridX: row.grid_size_x,
      gridY: row.grid_size_y,
      gridZ: row.grid_size_z,
      workgroupX: row.workgroup_size_x,
      workgroupY: row.workgroup_size_y,
      workgroupZ: row.workgroup_size_z,
      lds: row.group_segment_size,
      scratch: row.private_segment_size,
    };
  }

  private readMemory(): void {
    this.each(withEvent('rocpd_memory_copy'), (row) => {
      const ends = { agent: this.agentOf(row.dst_agent_id), source: this.agentOf(row.src_agent_id) };
      const name = this.strings.get(row.name_id);
      this.capture.addMemory({ ...this.common(row), ...ends, api: Api.memoryCopy, name, bytes: row.size });
    });
    this.each(withEvent('rocpd_memory_allocate'), (row) => {
      const [level, type]: string[] = [row.level, row.type];
      const isScratch = level === 'SCRATCH';
      const name = isScratch
        ? `SCRATCH_MEMORY_${type.replace('RECLAIM', 'ASYNC_RECLAIM')}`
        : `MEMORY_ALLOCATION_${level === 'VIRTUAL' ? 'VMEM_' : ''}${type === 'FREE' ? type : 'ALLOCATE'}`;
      const address = Number(isScratch ? objectIn(row.extdata).flags : row.address);
      const owner = { agent: this.agentOf(row.agent_id), source: -1, bytes: row.size, address };
      this.capture.addMemory({ ...this.common(row), ...owner, api: isScratch ? Api.scratch : Api.allocation, name });
    });
  }

  private readCalls(): void {
    const add = (row: Timed): void => {
      const { start, end, thread, correlation } = this.common(row);
      const operation = this.strings.get(row.name_id) ?? '';
      const api = apiOf(this.strings.get(row.category_id) ?? '', operation, start === end);
      const message = row.about === '{}' ? undefined : objectIn(row.about).message;
      this.capture.addCall({ start, end, thread, api, name: message ?? operation, correlation });
    };
    const event = 'E.stack_id, E.category_id, E.extdata AS about';
    this.each(withEvent('rocpd_region', `T.tid, T.start, T."end", T.name_id, ${event}`), add);
    const instants = withEvent(
      'rocpd_sample',
      `K.tid, T.timestamp AS start, T.timestamp AS "end", K.name_id, ${event}`,
    );
    this.each(`${instants} JOIN rocpd_track K ON K.id = T.track_id AND K.guid = T.guid`, add);
  }

  private common(row: Timed) {
    const [start, end] = [this.capture.fromNanoseconds(row.start), this.capture.fromNanoseconds(row.end)];
    return { start, end, thread: row.tid, queue: row.queue_id, stream: row.stream_id, correlation: row.stack_id };
  }

  private agentOf(id: number): number {
    return this.agentIds.get(id) ?? -1;
  }

  /** Visits this process's rows of a query whose main table is `T`. */
  private each(query: string, visit: (row: Timed) => void): void {
    const statement = this.database.prepare(`${query} WHERE T.guid = ?`);
    try {
      for (const row of statement.iterate(this.guid)) visit(row as Timed);
    } finally {
      statement.finalize();
    }
  }
}

function withEvent(table: string, columns = 'T.*, E.stack_id'): string {
  return `SELECT ${columns} FROM ${table} T LEFT JOIN rocpd_event E ON E.id = T.event_id AND E.guid = T.guid`;
}
