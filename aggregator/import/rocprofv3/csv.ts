// Reads the CSV files that rocprofv3 wrote for one process, with the columns of ROCm 6 or 7. A file's header tells
// what it holds.

import { basename } from 'node:path';
import { Api } from '../../../tables/records.ts';
import { append } from '../../base/lists.ts';
import { entry } from '../../base/numbers.ts';
import type { FilePart, Job } from '../../model/job.ts';
import { skip } from '../../model/skipped.ts';
import { type Capture, ForeignFile, type NewCapture, reasonOf, skipFor } from '../capture.ts';
import { otherColumns } from '../other-formats.ts';
import { CsvTable } from './csv-table.ts';
import { agentsFrom, describeCounter } from './metadata.ts';
import { apiOf, unknownKernel } from './vocabulary.ts';

const times = ['start_timestamp', 'end_timestamp'];

/** The columns that mark each kind of file, in the order of reading: agents first, samples after their kernels. */
const kinds = Object.entries({
  agents: ['node_id', 'agent_type'],
  counters: ['counter_name', 'counter_value', 'kernel_name'],
  kernels: ['kernel_name', ...times],
  calls: ['domain', 'function', ...times],
  copies: ['direction', ...times],
  memory: ['kind', 'operation', ...times],
  samples: ['sample_timestamp', 'instruction'],
  statistics: ['name', 'calls', 'totaldurationns'],
});

const kindOf = (columns: string[]): number =>
  kinds.findIndex(([, marks]) => marks.every((mark) => columns.includes(mark)));

/** The one column without which a header is of no kind. */
function lackingIn(columns: string[]): string | undefined {
  const nearly = kinds
    .filter(([, marks]) => marks.length > 2)
    .map(([, marks]) => marks.filter((mark) => !columns.includes(mark)));
  return nearly.find((lacking) => lacking.length === 1)?.[0];
}

/** Returns the files that gave nothing. */
export async function readCsvFiles(files: FilePart[], newCapture: NewCapture): Promise<Job['skipped']> {
  const skipped: Job['skipped'] = [];
  const tables: CsvTable[] = [];
  for (const file of files) {
    try {
      const isHeader = (columns: string[]) => kindOf(columns) >= 0 || !!(otherColumns(columns) ?? lackingIn(columns));
      const table = await CsvTable.open(file, isHeader);
      if (!table) throw new ForeignFile("it has no header of rocprofv3's CSV files");
      if (kindOf(table.columns) < 0)
        throw otherColumns(table.columns) ?? new ForeignFile(`its header lacks the column ${lackingIn(table.columns)}`);
      tables.push(table);
    } catch (error) {
      skipped.push(skipFor(file.label, error));
    }
  }
  const reader = new CsvReader(newCapture);
  for (const table of tables.sort((a, b) => kindOf(a.columns) - kindOf(b.columns))) {
    const rowsBefore = reader.rows;
    try {
      await reader.read(table, kinds[kindOf(table.columns)][0]);
    } catch (error) {
      const [file, reason] = [table.file.label, reasonOf(error)];
      if (reader.rows === rowsBefore) skipped.push(skip(file, 'notImported', reason));
      else for (const capture of reader.captures.values()) capture.markDamaged(file, reason);
    }
  }
  if (reader.rows === 0 && skipped.length === 0) {
    return tables.map(({ file }) =>
      skip(file.label, 'notImported', 'it holds no events: run rocprofv3 with --kernel-trace for those'),
    );
  }
  return skipped;
}

interface KnownKernel {
  name: string;
  vgprs?: number;
  agprs?: number;
  sgprs?: number;
}

class CsvReader {
  /** By process. `rocpd convert` tells those of a file by `Guid`, and a joined file by `Rank` or by a new header. */
  readonly captures = new Map<string, Capture>();
  rows = 0;
  private readonly agentRecords = new Map<string, Record<string, string>[]>();
  private readonly kernels = new Map<string, KnownKernel>();
  private readonly agentIds = new Map<string, number>();
  private readonly kernelOfDispatch = new Map<Capture, string[]>();

  constructor(private readonly newCapture: NewCapture) {}

  async read(table: CsvTable, kind: string): Promise<void> {
    if (kind === 'statistics') return;
    const badRows = new Map<string, { count: number; first: string }>();
    let process = '';
    const addRow = (): void => {
      process = table.text('guid') || `${table.integer('rank') ?? (table.repeats || '')}`;
      if (kind === 'agents') {
        // What is no number here is a fault of the row.
        table.digits('node_id');
        append(this.agentRecords, process, Object.fromEntries(table.columns.map((name) => [name, table.text(name)])));
        return;
      }
      const capture = this.captures.get(process) ?? this.open(process, table);
      capture.info.pid = table.integer('process_id') ?? capture.info.pid;
      if (kind === 'kernels') capture.addKernel(this.kernelRow(table, capture));
      else if (kind === 'counters') this.addCounter(table, capture);
      else if (kind === 'calls') addCall(table, capture);
      else if (kind === 'samples') {
        const kernel = this.kernelOfDispatch.get(capture)?.[table.integer('dispatch_id') ?? -1];
        const method = table.has('stall_reason') ? 'stochastic' : 'host_trap';
        capture.addSample(method, kernel, table.text('instruction'), table.text('instruction_comment'));
      } else this.addMemory(table, capture);
      this.rows++;
    };
    await table.forEachRow(addRow, (first) => entry(badRows, process, () => ({ count: 0, first })).count++);
    for (const [key, { count, first }] of badRows) {
      const capture = this.captures.get(key);
      if (!capture) continue;
      capture.dropped += count;
      capture.droppedExample ??= `${first} (in ${basename(table.file.label)})`;
    }
  }

  private open(process: string, table: CsvTable): Capture {
    const capture = this.newCapture('rocprofv3');
    if (table.has('rank')) Object.assign(capture.info, { rank: table.integer('rank'), rank_source: 'metadata' });
    capture.isJoined = table.has('rank') || table.repeats > 0;
    const agents = this.agentRecords.get(process) ?? this.agentRecords.get('');
    if (agents) capture.info.agents = agentsFrom(agents);

    this.captures.set(process, capture);
    this.kernelOfDispatch.set(capture, []);
    return capture;
  }

  private kernelRow(table: CsvTable, capture: Capture) {
    const known = this.kernelNamed(table);
    const { name } = known;
    const dispatch = table.integer('dispatch_id') ?? this.rows + 1;
    (this.kernelOfDispatch.get(capture) as string[])[dispatch] = name;
    // A counter's row has only the products of the sides.
    const side = (column: string): number => table.integer(column) ?? 1;
    const { start, end } = table.has('end_timestamp') ? timesOf(table, capture) : { start: 0, end: 0 };
    return {
      start,
      end,
      thread: table.integer('thread_id'),
      name,
      symbol: name.endsWith('.kd') ? name : undefined,
      agent: this.agentOf(table, table.has('gpu_id') ? 'gpu_id' : 'agent_id', capture),
      queue: table.integer('queue_id'),
      stream: table.integer('stream_id'),
      dispatch,
      kernelId: table.integer('kernel_id'),
      correlation: table.integer('correlation_id'),
      gridX: table.integer('grid_size_x') ?? table.integer('grid_size'),
      gridY: side('grid_size_y'),
      gridZ: side('grid_size_z'),
      workgroupX: table.integer('workgroup_size_x') ?? table.integer('workgroup_size'),
      workgroupY: side('workgroup_size_y'),
      workgroupZ: side('workgroup_size_z'),
      lds: table.integer('lds_block_size') ?? table.integer('group_segment_size'),
      scratch: table.integer('scratch_size') ?? table.integer('private_segment_size'),
      vgprs: table.integer('vgpr_count') ?? known.vgprs,
      agprs: table.integer('accum_vgpr_count') ?? known.agprs,
      sgprs: table.integer('sgpr_count') ?? known.sgprs,
    };
  }

  /** A kernel's first row serves the rest: in ROCm 6, only the counters' file gives its registers. */
  private kernelNamed(table: CsvTable): KnownKernel {
    const name = table.name('kernel_name') || unknownKernel;
    return entry(this.kernels, name, () => {
      const [vgprs, agprs, sgprs] = ['vgpr', 'accum_vgpr', 'sgpr'].map((kind) => table.integer(`${kind}_count`));
      return { name, vgprs, agprs, sgprs };
    });
  }

  private addCounter(table: CsvTable, capture: Capture): void {
    const name = table.text('counter_name');
    const known = capture.info.counters ?? [];
    if (!known.some((counter) => counter.name === name)) capture.info.counters = [...known, describeCounter({ name })];
    capture.addCounter(this.kernelRow(table, capture), name, table.real('counter_value'), table.has('end_timestamp'));
  }

  private addMemory(table: CsvTable, capture: Capture): void {
    const isCopy = table.has('direction');
    const name = table.text(isCopy ? 'direction' : 'operation').toUpperCase();
    const { start, end } = timesOf(table, capture);
    capture.addMemory({
      start,
      end,
      thread: table.integer('thread_id'),
      api: isCopy ? Api.memoryCopy : /^scratch/i.test(table.text('kind')) ? Api.scratch : Api.allocation,
      name,
      agent: this.agentOf(table, isCopy ? 'destination_agent_id' : 'agent_id', capture),
      source: this.agentOf(table, 'source_agent_id', capture),
      queue: table.integer('queue_id'),
      stream: table.integer('stream_id'),
      correlation: table.integer('correlation_id'),
      bytes: table.integer('allocation_size') ?? table.integer('bytes'),
      address: table.integer('address') ?? table.integer('alloc_flags'),
    });
  }

  /** ROCm 6 gives the node. ROCm 7 gives `Agent N`, by default the logical node, or `GPU N` or `CPU N`. */
  private agentOf(table: CsvTable, column: string, capture: Capture): number {
    const text = table.text(column);
    const key = `${capture.scratchPath} ${text}`;
    if (!this.agentIds.has(key)) {
      const [, word = '', digits] = /^(agent|gpu|cpu)?\s*(\d+)/i.exec(text) ?? [];
      if (text && !digits) throw table.fault(`has "${text.slice(0, 40)}" for ${column}, which names no agent`);
      const [type, number] = [word.toUpperCase(), Number(digits ?? -1)];
      const agent = capture.info.agents?.find((one) =>
        type === 'AGENT' ? one.logical_id === number : one.type === type && one.type_index === number,
      );
      this.agentIds.set(key, agent?.id ?? number);
    }
    return this.agentIds.get(key) as number;
  }
}

function addCall(table: CsvTable, capture: Capture): void {
  const { start, end } = timesOf(table, capture);
  const api = apiOf(table.text('domain').toUpperCase(), '', start === end);
  const [thread, correlation] = [table.integer('thread_id') ?? 0, table.integer('correlation_id') ?? 0];
  capture.addCall({ start, end, thread, api, name: table.name('function'), correlation });
}

function timesOf(table: CsvTable, capture: Capture): { start: number; end: number } {
  const [start, end] = times.map((column) => table.digits(column));
  if (end !== '0' && end.length < start.length && !start.startsWith('-')) throw table.cut('ends long before it starts');
  return { start: capture.fromNanoseconds(start), end: capture.fromNanoseconds(end) };
}
