// One process as another tool recorded it: what every reader fills, and what is then written as a trace of ours.
import { type CollectiveKernel, collectiveKernel } from '../../tables/kernels.ts';
import { Api, type Domain } from '../../tables/records.ts';
import { InputError } from '../base/errors.ts';
import type { Settings } from '../model/merge.ts';
import type { ProcessInfo } from '../model/process-info.ts';
import { type Skipped, skip } from '../model/skipped.ts';
import type { Row } from '../store/trace-writer.ts';
import type { Group, RcclCall, RcclKernel } from './collectives/model.ts';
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
  /** The kernels of collectives and messages, whichever library's they are. */
  rcclKernels: RcclKernel[] = [];
  /** Those, with the ones that were dropped since. The `link` of a spooled kernel is its place here, from 1. */
  readonly linked: RcclKernel[] = [];
  /** These wait in memory until the ranks are matched. */
  rcclCalls: RcclCall[] = [];
  /** The process groups that it is known to be in. */
  readonly groups: Group[] = [];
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
  /** Events that are broken or have impossible times, and what is wrong with one of them. */
  dropped = 0;
  droppedExample: string | undefined;
  /** The correlation ids of the kernels among them. */
  readonly untimed: number[] = [];
  dropsCollectives = false;
  /** Once it is matched: some of its kernels lack a partner. */
  hasLoneKernels = false;
  /** Set if none of its later kernels has times. */
  kernelsEndNs: number | undefined;
  /** Kernels other than the runtime's own fills and copies. */
  appKernels = 0;
  /** A checksum of its kernels' durations, which tells it from another process that began and ended with it. */
  kernelSum = 0;
  operators = 0;
  /** False if its file ends early or is damaged. */
  whole = true;
  isScreened = false;
  /** It is one of several processes in a file that was made by joining theirs. */
  isJoined = false;
  /** It turned out to be no process, and others have its events. */
  isDiscarded = false;
  private admitted = 0;
  private isLeftOut: ((start: number, end: number) => boolean) | undefined;
  private readonly distant = { count: 0, ns: 0 };
  private readonly collectiveKernels = new Map<string, CollectiveKernel | undefined>();
  private lastCounted: number | undefined;

  constructor(
    readonly source: Exclude<ProcessInfo['source'], 'rocprof-hpc'>,
    /** Its file, or what its files' names have in common. */
    readonly label: string,
    readonly scratchPath: string,
    private readonly settings: Settings = {},
    /** Unless it is given, the first time sets it. */
    private baseSeconds?: number,
  ) {
    this.rows = new Spool(`${scratchPath}.rows`);
  }

  get isEmpty(): boolean {
    return this.isDiscarded || (!this.spanNs && this.rows.count('counter') === 0 && this.instructions.size === 0);
  }

  /** The time of this capture at which the file's clock read 0. */
  get zeroNs(): number {
    return -1e9 * (this.baseSeconds ?? 0);
  }

  /** Set if most events were too far from the first to be held, so that the first was wrong. */
  get betterBaseSeconds(): number | undefined {
    const { count, ns } = this.distant;
    return count > this.admitted ? (this.baseSeconds ?? 0) + Math.floor(ns / 1e9) : undefined;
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

  /** A time of the file as one of this capture. */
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

  addCall(row: SpooledRow<'call'>, isCollective = false): void {
    if (!this.admits(row)) return;
    if (row.api === Api.rccl) this.rcclCalls.push(row as RcclCall);
    else this.rows.add(isCollective ? 'hostCollective' : 'call', row);
    if (row.api === Api.framework) this.operators++;
    const nests = row.api === Api.pushedRange || (this.source === 'pytorch' && row.api !== Api.rccl);
    if (nests && !isCollective && row.end > row.start) this.rows.add('rangeStart', row, row.start);
  }

  /** Returns what is kept for matching, if it is a kernel of a collective: by its name, or since the file says so. */
  addKernel(row: SpooledRow<'kernel'> & { name: string }, isCollective = false): RcclKernel | undefined {
    const { start, end, name, thread = 0, stream = 0, correlation = 0, agent = 0 } = row;
    if (!this.collectiveKernels.has(name)) this.collectiveKernels.set(name, collectiveKernel(name, this.settings));
    const known = this.collectiveKernels.get(name);
    if (!this.admits(row)) {
      this.dropKernel(correlation, known !== undefined || isCollective);
      return undefined;
    }
    if (!name.startsWith('__amd_rocclr_')) this.appKernels++;
    this.kernelSum += (Math.round(end - start) % 9973) ** 2;
    let kept: RcclKernel | undefined;
    if (known || isCollective) {
      kept = { start, end, name, thread, stream, correlation, agent };
      if (known?.operation && !isCollective) [kept.library, kept.operation] = [known.library, known.operation];
      row.link = this.linked.push(kept);
      this.rcclKernels.push(kept);
    }
    this.rows.add('kernel', row);
    return kept;
  }

  addMemory(row: SpooledRow<'memory'>): void {
    if (this.admits(row)) this.rows.add('memory', row);
  }

  /** A dispatch's counters come one after another. ROCm 6.2 gives them no times. */
  addCounter(kernel: SpooledRow<'kernel'>, name: string, value: number, isTimed: boolean): void {
    if (!Number.isFinite(value)) this.drop(name, 'has no value');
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

  drop(name: string, why: string): void {
    this.dropped++;
    this.droppedExample ??= `\`${name.length > 60 ? `${name.slice(0, 59)}…` : name}\` ${why}`;
  }

  /** Comes after `drop`. */
  dropKernel(correlation: number, isCollective: boolean): void {
    this.untimed.push(correlation);
    this.dropsCollectives ||= isCollective;
  }

  /** From now on, the events with such times are in no replay and no match. */
  leaveOut(isLeftOut: (start: number, end: number) => boolean): void {
    this.isLeftOut = isLeftOut;
    this.rows.leaveOut(isLeftOut);
    this.rcclKernels = this.rcclKernels.filter((kernel) => this.holds(kernel));
  }

  /** False if an event with these times was dropped. */
  holds({ start, end }: { start: number; end: number }): boolean {
    return start >= this.firstNs && start <= end && end <= this.lastNs && !this.isLeftOut?.(start, end);
  }

  /** Widens its span. */
  cover(start: number, end: number): void {
    if (start < this.firstNs) this.firstNs = start;
    if (end > this.lastNs) this.lastNs = end;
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

  private admits({ start, end, name = '' }: { start: number; end: number; name?: string }): boolean {
    // Profilers give 0 for the times that they did not get. A clock that counts from the job's start has others there.
    const hasNone = Number.isNaN(start + end) || (end <= this.zeroNs && this.zeroNs < 0);
    if (hasNone) this.drop(name, 'has no times');
    else if (end < start) this.drop(name, 'ends before it starts');
    else if (Math.abs(start) >= furthestNs) {
      this.drop(name, 'lies far from all other events');
      this.distant.count++;
      this.distant.ns = start;
    } else if (end >= furthestNs) this.drop(name, 'has a duration that has overflowed');
    else {
      this.cover(start, end);
      if (end > this.zeroNs) this.admitted++;
      return true;
    }
    return false;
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

/** A profile of another tool. Its message names the format, and the way to one that we read. */
export class OtherFormat extends ForeignFile {}

export function skipFor(file: string, error: unknown): Skipped {
  return skip(file, error instanceof OtherFormat ? 'otherFormat' : 'notImported', reasonOf(error));
}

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
