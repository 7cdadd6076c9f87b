// What `diff` finds, and what `diff --json` prints. `a` is the earlier or reference run. Durations are nanoseconds.
import type { Finding } from '../model/summary.ts';
import type { Share } from '../model/time-shares.ts';

export interface RunHeading {
  /** The path that named it. */
  path: string;
  job: string | null;
  command: string[];
  ranks: number;
  nodes: number;
  wall_ns: number;
  /** Every rank ended normally and has a whole trace. */
  complete: boolean;
  /** Its own report's. */
  verdict: string;
}

/** `text` is B's if that has it. */
export interface FindingChange extends Pick<Finding, 'kind' | 'ranks' | 'text'> {
  /** Null if both runs have it. */
  only: 'a' | 'b' | null;
  /** Its cost; null where a run lacks it, or has no price for it. */
  a_ns: number | null;
  b_ns: number | null;
  change_ns: number;
}

/** A kernel, a range or a function in which a rank that a finding names loses the time. */
export interface Origin {
  /** `kernel`, `marker` or `function`. */
  domain: string;
  name: string;
  rank: number;
  /** The greatest total of any rank. In the run where the finding costs more, that is this rank's. */
  a_ns: number;
  b_ns: number;
}

/** Something that differs between the runs and may explain the times. Null where a run does not have it. */
export interface Cause {
  kind: 'command' | 'library' | 'module' | 'variable' | 'option' | 'node' | 'binding';
  name: string;
  a: string | null;
  b: string | null;
}

/** Times are per rank: the job's sum over its traced ranks, so that runs of different sizes compare. */
export interface TimeChange {
  a_ns: number;
  b_ns: number;
  change_ns: number;
}

export interface PartChange extends TimeChange {
  name: 'compute' | 'transfer' | 'waiting' | 'copies' | 'idle';
}

export interface ShareChange extends TimeChange {
  share: Share;
}

export interface CallChange extends TimeChange {
  /** As in the summary's `calls`: `mpi`, `rccl`, `kernel`, `marker` (ranges) … */
  domain: string;
  name: string;
  /** Calls per rank; 0 where a run has none. */
  a_count: number;
  b_count: number;
  /** The change's two parts. Null where either run did not measure waiting in it. */
  wait_change_ns: number | null;
  transfer_change_ns: number | null;
}

/** Named as in the summary's `sites`, and as in B if that has it. */
export interface SiteChange extends Omit<CallChange, 'transfer_change_ns'> {
  address: string;
  function: string | null;
  file: string | null;
  /** Null too where lines that could not be paired are summed. */
  line: number | null;
  a_line: number | null;
}

/** Of self time. It is named as in B if that has it. */
export interface FunctionChange extends TimeChange {
  name: string;
  file: string | null;
  line: number | null;
  language: string | null;
  /** With all that it calls. */
  total: TimeChange;
}

export interface CollectiveChange {
  library: 'mpi' | 'rccl';
  op: string;
  wait: TimeChange;
  transfer: TimeChange;
}

export interface Diff {
  schema: 1;
  /** A few sentences. */
  verdict: string;
  a: RunHeading;
  b: RunHeading;
  /** Of the wall time: 0.1 if `b` took 10% longer. */
  change: number;
  /** Null for runs of one size. `strong` takes the total work as the same, `weak` the work of each rank. */
  scaling: { speedup: number; strong_efficiency: number; weak_efficiency: number } | null;
  findings: FindingChange[];
  /** Of the finding that the verdict tells. */
  origins: Origin[];
  causes: Cause[];
  /** Where a rank's time went, as the reports divide it. Largest change first. */
  shares: ShareChange[];
  /** The same more coarsely: `compute` includes sleep and I/O, and `idle` start-up. */
  parts: PartChange[];
  /** Largest change first, whichever way. */
  calls: CallChange[];
  sites: SiteChange[];
  /** Empty unless both runs have stack samples. */
  functions: FunctionChange[];
  collectives: CollectiveChange[];
  /** What makes the comparison doubtful. */
  notes: string[];
}
