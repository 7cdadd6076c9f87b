// What a process did that the recorder could not see. Such a gap is told of, and held against nobody.
import type { Job } from './job.ts';
import type { ProcessInfo } from './process-info.ts';

/**
 * Whether calls of that library, or else of MPI or RCCL, may be missing. Then its calls' numbers are off, and what looks
 * like its own work or its absence may be waiting.
 */
export function missesCalls({ unseen = [] }: ProcessInfo, library?: string): boolean {
  return unseen.some(({ what }) => (library ? what === library : what !== 'gpu'));
}

export function ranksMissingCalls({ processes }: Job): number[] {
  return [...new Set(processes.filter(({ main, info }) => main && missesCalls(info)).map(({ rank }) => rank))];
}
