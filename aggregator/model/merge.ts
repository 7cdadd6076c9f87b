// A merged job, as writers and the package's users see it. All times are on the aligned clock.
import type { Batch } from './batch.ts';
import type { Frame, Symbols } from './frames.ts';
import type { GaugeBands } from './gauge-bands.ts';
import type { BatchStep, FilePart, Job, NodeClock, TracedProcess } from './job.ts';
import type { Collective, Message, PathSegment, Place, Wait } from './matches.ts';
import type { Replayed, Scenario } from './scenario.ts';
import type { SomeStacks, Stacks } from './stacks.ts';
import type { Summary } from './summary.ts';
import type { Share } from './time-shares.ts';
import type { Role, Span, WorkTable } from './work-table.ts';

export interface SourceLocation {
  function: string | null;
  file: string | null;
  line: number | null;
}

/** Ranks by time. Row `r` holds the mean over the traced ranks from `r * ranksPerRow` on. */
export interface HeatMap {
  rows: number;
  ranksPerRow: number;
  bins: number;
  binNs: number;
  /** Fractions of each bin, row after row, for the shares that occur. They add up to 1 where there is detail. */
  shares: Partial<Record<Share, Float32Array>>;
}

/** Matched messages from the ranks of a row to those of a column. */
export interface MessageMatrix {
  side: number;
  ranksPerCell: number;
  bytes: Float64Array;
  counts: Float64Array;
}

export interface Merge {
  job: Job;
  /** All steps of its batch job, if there are several and none was named. */
  batch: BatchStep[];
  /** By node. */
  clocks: NodeClock[];
  /** Those that the traces stored, under the caller's. */
  settings: Settings;
  /** A folder that is removed when the merge ends. */
  scratch: string;
  summary: Summary;
  heatMap: HeatMap;
  work: WorkTable;
  matrix: MessageMatrix;
  gaugeBands: GaugeBands;
  /** With a window, frames that lie wholly outside it are skipped. */
  events(process: TracedProcess, window?: { startNs: number; endNs: number }): Iterable<Batch>;
  /** The calls that were in progress when the process was last heard of. */
  state(process: TracedProcess): Batch | undefined;
  /** In no order. */
  messages(): Iterable<Message>;
  collectives(): Iterable<Collective>;
  /** In order of their ends. With `only`, those of these ranks; most that end outside the spans are not even read. */
  waits(only?: { ranks: ReadonlySet<number>; spans: Span[] }): Iterable<Wait>;
  /** In no order. */
  criticalPath(): Iterable<PathSegment>;
  /** Runs the job again on paper. Many scenarios cost little more than one. */
  replay(scenarios: readonly Scenario[]): Promise<Replayed>;
  /** The roles whose ranks take tasks as they come for them. */
  queues(): Role[];
  placeOf(place: number): Place;
  /** What the process's `stackSample` rows refer to. It is read anew each time. */
  stacks(process: TracedProcess, only?: SomeStacks): Stacks;
  symbols: Symbols;
  /** Rank after rank, with all of its functions. */
  functions(): Iterable<[rank: number, functions: Summary['functions']]>;
  /** A rank's time by stack, less that of idle helper threads. Frames are outermost first, and `kind` has `SampleKind` bits. */
  stackTimes(rank: number): Iterable<[stack: { frames: Frame[]; kind: number }, ns: number]>;
  /** The call sites of the job, but for those of calls that were recorded with no path and are not in the summary. */
  sites: string[];
  /** Sites that cannot be resolved are left out. */
  locate(sites: Iterable<string>): Promise<Map<string, SourceLocation>>;
}

/** Options of tables/options.ts by their variables, as traces store them. A switch is `1` or `0`. */
export type Settings = Readonly<Record<string, string>>;

/** Runs `runTask(scratch, pass, task)` of aggregator/merge/tasks.ts for each task below `count`, anywhere. */
export type TaskRunner = (scratch: string, pass: string, count: number, onTaskDone: () => void) => Promise<void>;

export interface MergeOptions {
  /** A run's name. The default is the longest step of the newest job. */
  run?: string;
  /** To be read in place of what the paths hold, which are then not listed. */
  listed?: Record<'traces' | 'attachments', FilePart[]>;
  /** Keeps only the runs of one launch around a launcher: their ROCPROF_HPC_WRAPPED. */
  launch?: string;
  /** Laid over those that the traces stored. */
  settings?: Settings;
  /** The job may still be running, so a trace without an end is no fault. By default, it is if its traces grow. */
  live?: boolean;
  /** Whether the caller will ask for `messages` or `collectives`. If not, their scratch files go early. */
  needsMatches?: (settings: Settings) => boolean;
  /** If scratch disk runs out, the merge gives the totals and the ranks' states instead of failing. */
  mayLackWaits?: boolean;
  /** The part of the job that the steps, the shares and the findings about time are to be of. */
  analyse?: Span;
  /** Where scratch files go. The default is the system's temporary folder. */
  scratchParent?: string;
  /** The default is this machine's cores. */
  runner?: TaskRunner;
  /** Gives Slurm's view of the job, or null to go by the one that was `stored` with the traces. */
  askSlurm?: (job: Job, stored: Summary['job']['slurm']) => Promise<Summary['job']['slurm']>;
  onProgress?: (phase: string, done: number, total: number) => void;
}
