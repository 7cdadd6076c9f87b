// What a rank's processes add to together.
import type { Stays } from '../match/stays.ts';
import type { Settings } from '../model/merge.ts';
import type { Window } from '../model/thinning.ts';
import type { TimeUse } from './time-use.ts';

export class RankTally {
  readonly gpus = new Set<number>();
  /** Of the events that are only in totals. */
  readonly summed = { communicationNs: 0, computeNs: 0, fromNs: Number.POSITIVE_INFINITY };
  /** The end of MPI_Init and the start of MPI_Finalize. */
  workStartNs = Number.NaN;
  workEndNs = Number.NaN;
  pollingNs = 0;
  betweenPollsNs = 0;
  untilDoneNs = 0;
  /** Between the polls that single rows fold. */
  foldedIdleNs = 0;
  /** By window: the last end of any communication in it. */
  readonly lastEndsNs = new Map<Window, number>();
  unlinkedKernels = 0;
  communicatesOnGpu = false;

  constructor(
    readonly timeUse: TimeUse,
    readonly stays: Stays,
    readonly hasGpu: boolean,
    readonly detailEndNs: number,
    readonly mostCells: number,
    readonly settings: Settings,
    /** Of a thinned job. Its ranks are compared only there. */
    readonly windows?: readonly Window[],
  ) {}

  noteEnd(window: Window, endNs: number): void {
    this.lastEndsNs.set(window, Math.max(endNs, this.lastEndsNs.get(window) ?? endNs));
  }
}
