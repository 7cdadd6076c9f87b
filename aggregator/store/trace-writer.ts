// Writes a trace from Node, through the same encoder as the recorder. Other tools' files are converted with it.
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { FrameKind, formatVersion, type recordTables } from '../../tables/records.ts';
import { release } from '../base/installation.ts';
import { type ColumnName, type TableName, tableLayouts } from '../model/batch.ts';
import { identityKeys, type ProcessInfo } from '../model/process-info.ts';
import { addon, type Encoder } from './addon.ts';

/** Columns that are left out are 0 or empty. Times count from the process's origin. */
export type Row<Name extends TableName> = {
  [Column in ColumnName<Name>]?: (typeof recordTables)[Name]['columns'][Column] extends { type: 'text' }
    ? string
    : number;
};

const fullRows = 8192;
const fullTextBytes = 1 << 19;
const tableIndex = new Map(tableLayouts.map(({ name }, index) => [name, index]));
let sharedEncoder: Encoder | undefined;

export class TraceWriter {
  private readonly descriptor: number;
  private readonly encoder: Encoder;
  private readonly frameCounts = Object.values(FrameKind).map(() => 0);
  private readonly values = tableLayouts.map(() => new Float64Array(0));
  private readonly rows = tableLayouts.map(() => 0);
  private texts = new Map([['', 0]]);
  private readonly identity: Partial<ProcessInfo> = {};
  private textBytes = 0;
  private nowNs = 0;

  constructor(path: string, info: Omit<ProcessInfo, 'format' | 'release'>) {
    sharedEncoder ??= new (addon().Encoder)();
    this.encoder = sharedEncoder;
    this.descriptor = openSync(path, 'wx');
    this.setInfo({ format: formatVersion, release: release(), ...info });
  }

  /** Returns the row's index. A `message`, `collective` or `access` row follows its call at once, and names that index. */
  add<Name extends TableName>(table: Name, row: Row<Name>): number {
    const index = tableIndex.get(table) as number;
    const followsCall = table === 'message' || table === 'collective' || table === 'access';
    if (!followsCall && (this.rows[index] >= fullRows || this.textBytes >= fullTextBytes)) this.flush();
    const { columns } = tableLayouts[index];
    let at = this.rows[index] * columns.length;
    if (at === this.values[index].length) {
      const grown = new Float64Array(Math.max(2 * at, 64 * columns.length));
      grown.set(this.values[index]);
      this.values[index] = grown;
    }
    const values = this.values[index];
    for (const { name, type } of columns) {
      const value = (row as Record<string, number | string | undefined>)[name];
      values[at++] = typeof value === 'string' ? this.intern(value) : (value ?? 0);
      if (type === 'end' || type === 'time') this.nowNs = Math.max(this.nowNs, values[at - 1]);
    }
    return this.rows[index]++;
  }

  /** Ends the frame at hand. */
  flush(kind: number = FrameKind.events): void {
    if (kind === FrameKind.events && this.rows.every((rows) => rows === 0)) return;
    const tables = tableLayouts.map(({ columns }, i) => this.values[i].subarray(0, this.rows[i] * columns.length));
    const frame = this.encoder.tables([...this.texts.keys()], tables, kind, this.frameCounts[kind]++, this.nowNs);
    writeFileSync(this.descriptor, frame);
    this.rows.fill(0);
    this.texts = new Map([['', 0]]);
    this.textBytes = 0;
  }

  setInfo(info: Partial<ProcessInfo>): void {
    for (const key of identityKeys) if (key in info) Object.assign(this.identity, { [key]: info[key] });
    const frame = this.encoder.info(JSON.stringify(info), this.frameCounts[FrameKind.info]++, this.nowNs);
    writeFileSync(this.descriptor, frame);
  }

  /** Ends the trace as a process that exited normally does; with `null`, as one that was killed. */
  close(how: string | null = 'exit'): void {
    this.flush();
    const ending = how && { how, at_ns: this.nowNs, event_frames: this.frameCounts[FrameKind.events] };
    if (ending) this.setInfo({ ...this.identity, ending });
    closeSync(this.descriptor);
  }

  private intern(text: string): number {
    let id = this.texts.get(text);
    if (id === undefined) {
      id = this.texts.size;
      this.texts.set(text, id);
      this.textBytes += text.length;
    }
    return id;
  }
}
