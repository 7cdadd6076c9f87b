// The package's interface. build/generate/api.ts makes the published declarations from this file, so it holds only
// types, and imports only those that are generated there.
import type { Batch } from '../model/batch.ts';
import type { Summary } from '../model/summary.ts';

/** A folder, a file or a bundle, or several: whatever `rocprof-hpc report` takes. */
export type Paths = string | readonly string[];

export interface ReadOptions {
  /** Which run to read, where there are several. The default is the newest job's longest step. */
  run?: string;
  onProgress?: (phase: string, done: number, total: number) => void;
}

export interface EventSelection {
  ranks?: Iterable<number>;
  /** Batches that lie wholly outside it are skipped; the others are whole. */
  time?: { startNs: number; endNs: number };
}

/** Some thousands of one process's events, as columns. Times are nanoseconds from the job's start, on one clock. */
export interface RankEvents extends Batch {
  readonly rank: number;
  readonly pid: number;
}

export interface MergedJob {
  /** What summary.json holds. */
  readonly summary: Summary;
  /** Rank after rank. The columns are reused for the next batch: copy what you keep. */
  events(selection?: EventSelection): Iterable<RankEvents>;
}

export interface Library {
  /** Merges the job and gives its summary. Unreadable input rejects with the message that the command prints. */
  readSummary(paths: Paths, options?: ReadOptions): Promise<Summary>;
  /** Merges the job and hands it to `use`. Its events can be read until `use` has finished. */
  withJob<Result>(
    paths: Paths,
    use: (job: MergedJob) => Result | Promise<Result>,
    options?: ReadOptions,
  ): Promise<Result>;
  /** The summary's `domain` for each value of an `api` column. */
  domainOfApi: readonly string[];
}
