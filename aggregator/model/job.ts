// A job as read/ hands it on. It is plain data, so that it can travel to workers.
import type { Damage } from './damage.ts';
import type { ProcessInfo } from './process-info.ts';
import type { Skipped } from './skipped.ts';

/** A file, or a stretch of one, as in a bundle. */
export interface FilePart {
  /** What messages call it. */
  label: string;
  path: string;
  offset: number;
  bytes: number;
  /**
   * Of a trace: only these parts are looked at, until a reader asks for the frame of events that was `leftOut` last. So
   * its end is read at a cost that does not grow with its length.
   */
  excerpt?: { ranges: ByteRange[]; leftOut?: { offset: number; lastNs: number } };
}

/** From, and up to. */
export type ByteRange = [number, number];

export interface TracedProcess {
  /** Its index in `Job.processes`. */
  index: number;
  rank: number;
  /** Its index in `Job.nodes`. */
  node: number;
  /** False for a rank's further traces: its children's, or another tool's of the same process. */
  main: boolean;
  trace: FilePart;
  info: ProcessInfo;
  /** Added to the trace's times, it gives the first guess at job time, which a `NodeClock` then corrects. */
  shiftNs: number;
  /** Its first and last sign of life, in first-guess time. */
  startNs: number;
  endNs: number;
  rows: number;
  /** What is wrong with the file. The merge adds what only decoding shows. */
  damage: Damage[];
  /** Equal for processes that have the same call paths, and empty for one that has none. */
  callPathsDigest: string;
  /** The job's: from a call site that was recorded with its path to the app's own. */
  ownSites: ReadonlyMap<string, string> | undefined;
  /** Where its `MatchedStrays` lie in scratch, once the merge has found any. */
  matchedStrays?: { path: string; offset: number; bytes: number };
}

export interface JobNode {
  host: string;
  /** Its CLOCK_BOOTTIME when first-guess time is 0. */
  bootNsAtZero: bigint;
}

export interface Run {
  /** What `--run` takes. */
  name: string;
  job: string | null;
  command: string[];
  ranks: number;
  /** ISO 8601. */
  started: string | null;
}

/** One of a batch job's runs. Its times count from the start of the first, by the nodes' wall clocks. */
export interface BatchStep {
  run: Run;
  nodes: number;
  startNs: number;
  endNs: number;
  /** None if it made no event. Its exit status is then all that is known. */
  traces: FilePart[];
  status?: number;
}

export interface Job {
  run: Run;
  otherRuns: Run[];
  size: number;
  /** By rank, each rank's main process first. */
  processes: TracedProcess[];
  /** The lowest rank's node comes first. */
  nodes: JobNode[];
  /** In first-guess time, which starts at 0. */
  endNs: number;
  /** How many rows fall in each of equal slices of the job's time. */
  rowDensity: Float64Array;
  skipped: Skipped[];
  /** Files kept beside the traces whose names end in `.rhpc.json`. */
  attachments: FilePart[];
  /** By call site as it was recorded, the app's own line, as in `solve.c:88`. Absent until the job is named. */
  shortSites?: ReadonlyMap<string, string>;
}

/** A correction to a node's first-guess time: straight between the knots, and level beyond them. */
export interface NodeClock {
  knotsNs: number[];
  correctionsNs: number[];
  /** How far a corrected time can be from the first node's. Null where the job gives no bound. */
  errorNs: number | null;
  /** The evidence, such as `messages`, `wall clock` or `reference`. */
  method: string;
}
