// A slice of the replay. It starts from a guess, which replay/state.ts says how to join to the truth.
import { ReplayState, type Rules, type Snapshot } from '../../replay/state.ts';
import type { Spill } from '../../store/spill.ts';
import type { TaskPlan } from '../plan.ts';
import type { Slice } from '../slices.ts';

interface Guess {
  /** After the slice's first bucket, and its last. */
  early: Snapshot;
  late: Snapshot;
  /** The work or the transfers between the two. */
  cells: Float64Array[];
}

/** `startsNs` goes by track. */
export function replaySlice(
  _: TaskPlan,
  { rules, moments, slices, startsNs }: { rules: Rules; moments: Spill; slices: Slice[]; startsNs: Float64Array },
  task: number,
): Guess {
  const { firstBucket, buckets } = slices[task];
  const state = new ReplayState(rules, startsNs);
  state.run(moments, firstBucket, firstBucket + 1);
  const early = state.snapshot();
  const cells = state.run(moments, firstBucket + 1, firstBucket + buckets);
  return { early, late: state.snapshot(), cells };
}
