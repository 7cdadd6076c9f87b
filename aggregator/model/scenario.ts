// What can be changed in a job before it is run again on paper, and what comes of it. docs/methods/replay.md has the method.
import type { IdlePiece } from './gpu-use.ts';
import type { Cells } from './work-table.ts';

/**
 * A rank's work is its host's time outside communication and outside waits for its GPU, and its computing kernels.
 * With `cells`, a change is made only in that part of the job's table of work.
 */
export type Change =
  /** Step by step, each of `ranks` works as long as the median of `peers`. That removes a stall too. */
  | { kind: 'likePeers'; ranks: readonly number[]; peers: readonly number[]; cells?: Cells }
  /** The same among workers that take tasks as they come for them: the tasks are dealt anew. */
  | { kind: 'redeal'; ranks: readonly number[]; peers: readonly number[]; cells?: Cells }
  /**
   * The work of `ranks` is divided evenly among them.
   * - `ranks`: they do the same things, and each gets the mean of each. What varies from step to step stays.
   * - `roles`: they do different things, and each one's work is scaled so that the totals are equal.
   * - `steps`: as `ranks`, but within every step.
   */
  | { kind: 'balance'; ranks: readonly number[]; between: 'ranks' | 'roles' | 'steps'; cells?: Cells }
  /** Their work takes `factor` times as long. */
  | { kind: 'scale'; ranks: readonly number[]; factor: number; cells?: Cells }
  /**
   * Each of `ranks` has its `ns` taken off its host's work: one time, or one for each cell of the table. All pieces of
   * work shrink alike, unless it is `fromLongest`, as pauses are, or from those that are longer than on
   * `peers`, which do not have that time.
   */
  | {
      kind: 'relieve';
      ranks: readonly number[];
      ns: readonly (number | Float64Array)[];
      fromLongest?: boolean;
      peers?: readonly number[];
      cells?: Cells;
    }
  /** The kernel or sampled function of that name takes `1 / factor` of its time. The default is on all ranks. */
  | { kind: 'faster'; name: string; factor: number; ranks?: readonly number[] }
  /** Their GPUs lose that `share` of the time in which they are idle for that reason, and so do their hosts. */
  | { kind: 'feedGpus'; ranks: readonly number[]; reason: IdlePiece; share: number; cells?: Cells }
  /** Messages and collectives take no time once their partners are there. */
  | { kind: 'idealNetwork'; cells?: Cells }
  /** Their transfers of `leastBytes` or more take `factor` times as long, but no less than `nsPerByte` needs. */
  | { kind: 'fasterLinks'; ranks: readonly number[]; factor: number; leastBytes: number; nsPerByte: number }
  /** The transfers with these keys (replay/transfers.ts) take so many times as long, which is at most 1. */
  | { kind: 'fasterTransfers'; factors: ReadonlyMap<number, number> };

/** Changes that are made together, such as one `balance` for each role. */
export type Scenario = readonly Change[];

export interface Replayed {
  /** The real job's length. */
  elapsedNs: number;
  /** The unchanged replay's length over the real one, minus 1. Null if nothing could be replayed. */
  error: number | null;
  /** Why some or all of the savings cannot be trusted, as the end of a sentence; or null. */
  doubt: string | null;
  /** By scenario: how much shorter the job would be. Below `elapsedNs`, negative for a loss, and null if in doubt. */
  savingsNs: (number | null)[];
}

interface Priced {
  /** Both are null where the figures are held back. */
  saving_ns: number | null;
  replayed_ns: number | null;
}

/** What `what-if --json` prints. Its own figures are for all the changes at once. */
export interface Answer extends Priced {
  elapsed_ns: number;
  replay_error: number | null;
  held_back: string | null;
  /** Sentences on what the figures leave out. */
  notes: string[];
  /** Each alone. A `part` is one of the change before it. */
  changes: (Priced & { text: string; part: boolean })[];
}
