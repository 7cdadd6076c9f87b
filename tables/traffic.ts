// What an MPI or RCCL call does for the pattern of a job, by its name.
import { mpiFunctions } from './mpi-functions.ts';
import { operationNamed } from './operations.ts';

/**
 * - `reduction`: a collective that leaves every member with sums. `completion`: it ends what other calls began.
 * - `incidental`: how often it is made depends on the timing.
 */
export type Traffic =
  'send' | 'receive' | 'exchange' | 'reduction' | 'collective' | 'completion' | 'incidental' | 'other';

const byName = new Map(mpiFunctions.map((entry) => [entry.name, entry]));

export function trafficOf(name: string): Traffic {
  const entry = byName.get(name);
  if (entry?.traits.includes('polls') || name === 'MPI_Waitsome') return 'incidental';
  if (entry?.kind === 'Completion') return 'completion';
  if (/all_?reduce|reduce_?scatter/i.test(name)) return 'reduction';
  if (entry?.operation) return operationNamed(entry.operation).management ? 'other' : 'collective';
  if (/sendrecv/i.test(name)) return 'exchange';
  if (/send/i.test(name)) return 'send';
  if (/recv|probe/i.test(name)) return 'receive';
  return /^nccl(All|Broadcast|Bcast|Reduce|Gather|Scatter)/.test(name) ? 'collective' : 'other';
}
