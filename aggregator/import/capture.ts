// One process as another tool recorded it: what every reader fills, and what is then written as a trace of ours.
import { runsRcclOperation } from '../../tables/kernels.ts';
import { Api, type Domain } from '../../tables/records.ts';
import { InputError } from '../base/errors.ts';
import type { ProcessInfo } from '../model/process-info.ts';
import type { Row } from '../store/trace-writer.ts';
import type { RcclCall, RcclKernel } from './collectives/model.ts';
import { unknownKernel } from './rocprofv3/vocabulary.ts';
import { Spool } from './spool.ts';
import type { SpooledRow } from './spool-layouts.ts';

/** Decimal digits stand for what a double would round. */
export type Stamp = number | string | bigint;

// Times are exact within 104 days of the base, so no row may be further than half of that.
const furthestNs = 2 ** 52;

export class Capture {
  readonly info: Partial<ProcessInfo> = {};
  readonly notices: string[] = [];
  readonly rows: Spool;
  /** The `link` of a spooled kernel is its place here, from 1. */
  readonly rcclKernels: RcclKernel[] = [];
  /** These wait in memory until the ranks are matched. */
  readonly rcclCalls: RcclCall[] = [];
  readonly instructions = new Map<string, Row<'instruction'> & { count: number }>();
  /** Their calls are in another trace of the process. */
  readonly domainsLeftOut = new Set<Domain>();
  readonly attFiles: string[] = [];
  /** How program counters were sampled, if there are samples. */
  readonly sampling: Record<string, string> = {};
  /** What the file's times count from. */
  epochNs = 0n;
  firstNs = Number.POSITIVE_INFINITY;
  lastNs = Number.NEGATIVE_INFINITY;
  /** Events without a usable time or value. */
  lost = 0;
  /** False if its file ends early or is damaged. */
  whole = true;
  private baseSeconds: number | undefined;
  private lastCounted: number | undefined;

  constructor(
    readonly source: Exclude<ProcessInfo['source'], 'rocprof-hpc'>,
    /** Its file, or what its files' names have in common. */
    readonly label: string,
    readonly scratchPath: string,
  ) {
    this.rows = new Spool(`${scratchPath}.rows`);
  }

  get isEmpty(): boolean {
    return !this.spanNs && this.rows.count('counter') === 0 && this.instructions.size === 0;
  }

  /** Its first and last moment on its host's clock. */
  get spanNs(): [bigint, bigint] | undefined {
    if (this.firstNs > this.lastNs) return undefined;
    return [this.baseNs + BigInt(Math.round(this.firstNs)), this.baseNs + BigInt(Math.round(this.lastNs))];
  }

  /** Where this capture's times count from, on its host's clock. */
  get baseNs(): bigint {
    return this.epochNs + BigInt(this.baseSeconds ?? 0) * 1_000_000_000n;
  }

  /** A time of the file as one of this capture. The first one sets the base. */
  fromNanoseconds(stamp: Stamp): number {
    if (typeof stamp === 'number') return stamp - this.base(Math.floor(stamp / 1e9)) * 1e9;
    const digits = String(stamp);
    const seconds = Number(digits.slice(0, -9));
    return (seconds - this.base(seconds)) * 1e9 + Number(digits.slice(-9));
  }

  fromMicroseconds(stamp: Stamp): number {
    if (typeof stamp !== 'number') {
      const [whole, fraction = ''] = String(stamp).split('.');
      return this.fromNanoseconds(whole + fraction.padEnd(3, '0').slice(0, 3));
    }
    const whole = Math.floor(stamp);
    return (whole - this.base(Math.floor(whole / 1e6)) * 1e6) * 1000 + Math.round((stamp - whole) * 1000);
  }

  addCall(row: SpooledRow<'call'>): void {
    if (!this.admits(row)) return;
    if (row.api === Api.rccl) this.rcclCalls.push(row as RcclCall);
    else this.rows.add('call', row);
    if (row.api === Api.pushedRange && row.end > row.start) this.rows.add('rangeStart', row, row.start);
  }

  /** Returns what is kept for matching, if it is a kernel of RCCL or NCCL. */
  addKernel(row: SpooledRow<'kernel'> & { name: string }): RcclKernel | undefined {
    if (!this.admits(row)) return undefined;
    let kept: RcclKernel | undefined;
    if (runsRcclOperation(row.name)) {
      const { start, end, name, thread = 0, stream = 0, correlation = 0 } = row;
      kept = { start, end, name, thread, stream, correlation };
      row.link = this.rcclKernels.push(kept);
    }
    this.rows.add('kernel', row);
    return kept;
  }

  addMemory(row: SpooledRow<'memory'>): void {
    if (this.admits(row)) this.rows.add('memory', row);
  }

  /** A dispatch's counters come one after another. ROCm 6.2 gives them no times. */
  addCounter(kernel: SpooledRow<'kernel'>, name: string, value: number, isTimed: boolean): void {
    if (!Number.isFinite(value)) this.lost++;
    if (!Number.isFinite(value) || (isTimed && !this.admits(kernel))) return;
    const { thread, agent, dispatch, correlation, symbol, range } = kernel;
    if (isTimed && dispatch !== this.lastCounted) this.rows.add('countedKernel', kernel);
    const [start, end] = isTimed ? [kernel.start, kernel.end] : [-furthestNs, -furthestNs];
    this.rows.add('counter', {
      start,
      end,
      thread,
      agent,
      dispatch,
      correlation,
      kernel: kernel.name,
      symbol,
      range,
      name,
      value,
    });
    this.lastCounted = dispatch;
  }

  /** The runtime calls that launched its RCCL kernels, by correlation id. */
  rcclLaunches(): Map<number, Omit<RcclCall, 'kernel'>> {
    const wanted = new Set(this.rcclKernels.map(({ correlation }) => correlation).filter(Boolean));
    const launches = new Map<number, Omit<RcclCall, 'kernel'>>();
    if (wanted.size > 0)
      this.rows.replay({ call: (row) => wanted.has(row.correlation) && launches.set(row.correlation, row) });
    return launches;
  }

  markDamaged(file: string, reason: string): void {
    this.whole = false;
    this.notices.push(`${file} is read only in part: ${reason}.`);
  }

  addSample(method: string, kernel = unknownKernel, instruction = '(not decoded)', source = ''): void {
    this.sampling.method = method;
    const key = `${instruction}\n${source}\n${kernel}`;
    const row = this.instructions.get(key);
    this.instructions.set(key, { kernel, instruction, source, count: (row?.count ?? 0) + 1 });
  }

  private admits({ start, end }: { start: number; end: number }): boolean {
    if (!(start <= end && start > -furthestNs && end < furthestNs)) {
      this.lost++;
      return false;
    }
    if (start < this.firstNs) this.firstNs = start;
    if (end > this.lastNs) this.lastNs = end;
    return true;
  }

  private base(seconds: number): number {
    if (this.baseSeconds === undefined && Number.isSafeInteger(seconds)) this.baseSeconds = seconds;
    return this.baseSeconds ?? Number.NaN;
  }
}

/** Makes a capture and keeps it, so that what a reader got before a fault is not lost. */
export type NewCapture = (source: Capture['source']) => Capture;

/** A file of a kind that we do not read. */
export class ForeignFile extends InputError {}

/** Why a file could not be read to its end. */
export function reasonOf(error: unknown): string {
  const { code, name, message } = error as NodeJS.ErrnoException;
  if (error instanceof InputError) return message;
  if (code === 'ENOSPC') throw new InputError('the scratch folder is full; set TMPDIR to a larger one');
  if (code?.startsWith('Z_')) return `its gzip data is damaged (${message})`;
  if (code && !code.startsWith('ERR_')) return `it cannot be read (${code})`;
  if (name === 'SQLite3Error') return `its database cannot be read (${message})`;
  // Records are used as they were parsed, so one of another shape shows as this.
  if (error instanceof TypeError || error instanceof RangeError) return `a record has an unknown layout (${message})`;
  throw error;
}
