// The pass over pairs of nodes: all that the tasks of the clocks' pass found on some of them, thinned together.
import { ClockEvidence } from '../../align/index.ts';
import { loadPart, type StoredPart } from '../../store/scratch.ts';
import type { TaskPlan } from '../plan.ts';

/** `found` goes by the earlier pass's task, and then by this one's. */
export function joinEvidence({ job }: TaskPlan, found: StoredPart[][], task: number): Float64Array {
  const evidence = new ClockEvidence(job);
  for (const shares of found) evidence.absorb(loadPart(shares[task]));
  return evidence.export();
}
