// The traces in folders that a job is writing to. Files are visited in turn, so many at a time, which bounds what the
// watch asks of the file system however large the job is.
import { closeSync, type Dirent, ftruncateSync, readdirSync, readFileSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { entry } from '../base/numbers.ts';
import { bundleSuffix, snapshotSuffix, traceSuffix } from '../model/file-names.ts';
import type { FilePart } from '../model/job.ts';
import { listBundle } from '../read/bundle.ts';
import { addon } from '../store/addon.ts';
import { GrowingTrace } from './growing-trace.ts';
import type { Tally } from './tally.ts';

/** A trace, or a node's bundle or snapshot. */
export interface WatchedFile {
  path: string;
  /** It was there at the first listing. */
  isOld: boolean;
  /** By label. */
  traces: Map<string, GrowingTrace>;
  /** Its size and time at the last visit. */
  stamp: string;
}

export class GrowingFolder {
  /** The rank whose events are counted, for each run. */
  readonly tallies = new Map<GrowingTrace, Tally>();
  /** Traces have come, gone or said more of themselves. The caller clears it. */
  hasChanged = false;
  /** A file has gone, so its traces are likely under another name. */
  needsListing = true;
  private readonly turns = new Set<WatchedFile>();
  private known: Set<string> | undefined;
  /** Snapshots are replaced at any moment, so they are read from copies in memory. */
  private readonly copies = { descriptor: addon().memoryFile(), bytes: 0 };

  /** Files that were last written before `sinceMs`, in Unix time, are never opened. */
  constructor(
    private readonly paths: () => string[],
    private readonly sinceMs: number,
  ) {}

  get files(): WatchedFile[] {
    return [...this.turns];
  }

  /** New files have their turn first. */
  list(): void {
    const [found, others] = [new Set(this.paths().flatMap(filesUnder)), this.files];
    this.turns.clear();
    for (const path of found) {
      if (this.known?.has(path) || (!this.known && (statusOf(path)?.mtimeMs ?? 0) < this.sinceMs)) continue;
      this.turns.add({ path, isOld: !this.known, traces: new Map(), stamp: '' });
    }
    for (const file of others) this.turns.add(file);
    [this.known, this.needsListing] = [found, false];
  }

  /** Visits the files whose turn it is, until so many traces have been read. */
  async visitSome(mostTraces: number, nowMs: number): Promise<void> {
    this.dropCopies();
    let done = 0;
    for (const file of this.files) {
      if (done >= mostTraces) break;
      await this.visit(file, nowMs);
      done += Math.max(1, file.traces.size);
    }
  }

  /** Their traces can then be read by `end()`, until the next visits. */
  async visitAll(files: Iterable<WatchedFile>, nowMs: number): Promise<void> {
    this.dropCopies();
    for (const file of files) if (this.turns.has(file)) await this.visit(file, nowMs, true);
  }

  /** It is not visited again. */
  retire(file: WatchedFile): void {
    this.turns.delete(file);
    for (const trace of file.traces.values()) this.tallies.delete(trace);
  }

  close(): void {
    closeSync(this.copies.descriptor);
  }

  /** With `isForced`, a snapshot is copied even if it has not changed. */
  async visit(file: WatchedFile, nowMs: number, isForced = false): Promise<void> {
    const { path, traces } = file;
    this.turns.delete(file);
    this.turns.add(file);
    try {
      const { size, mtimeMs } = statSync(path);
      const [stamp, isTrace] = [`${size} ${mtimeMs}`, !path.endsWith(bundleSuffix)];
      // NFS answers `stat` from a cache, which opening the file brings up to date.
      const mayGrow = isTrace && !traces.get(path)?.surveyed?.info.ending;
      if (stamp === file.stamp && !mayGrow && !(isForced && path.endsWith(snapshotSuffix))) {
        for (const trace of traces.values()) trace.passOver(nowMs);
        return;
      }
      file.stamp = stamp;
      for (const part of isTrace ? [{ label: path, path, offset: 0, bytes: size }] : await this.unpack(path, size)) {
        const trace = entry(traces, part.label, () => new GrowingTrace(part));
        if (trace.read(part, mtimeMs, nowMs, this.tallies.get(trace))) this.hasChanged = true;
      }
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (!code?.startsWith('E')) throw error;
      if (code !== 'ENOENT') return;
      this.retire(file);
      this.known?.delete(path);
      this.hasChanged = this.needsListing = true;
    }
  }

  private async unpack(path: string, bytes: number): Promise<FilePart[]> {
    const { copies } = this;
    let part = { label: path, path, offset: 0, bytes };
    if (path.endsWith(snapshotSuffix)) {
      const copy = readFileSync(path);
      part = { label: path, path: `/proc/self/fd/${copies.descriptor}`, offset: copies.bytes, bytes: copy.length };
      copies.bytes += writeSync(copies.descriptor, copy, 0, copy.length, copies.bytes);
    }
    return (await listBundle(part)).entries.filter(({ label }) => label.endsWith(traceSuffix));
  }

  private dropCopies(): void {
    ftruncateSync(this.copies.descriptor);
    this.copies.bytes = 0;
  }
}

const isWatched = (name: string): boolean => name.endsWith(traceSuffix) || name.endsWith(bundleSuffix);

function statusOf(path: string): ReturnType<typeof statSync> {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

/** The job may not have made the folder yet. Hidden names are still being written. */
function filesUnder(path: string): string[] {
  let entries: Dirent[];
  try {
    entries = readdirSync(path, { withFileTypes: true });
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ENOTDIR' && isWatched(path) ? [path] : [];
  }
  return entries.flatMap((one) => {
    if (one.name.startsWith('.')) return [];
    if (one.isDirectory()) return filesUnder(join(path, one.name));
    return isWatched(one.name) ? join(path, one.name) : [];
  });
}
