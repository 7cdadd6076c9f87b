// What a process's stacks lack, in the words of both the report and `doctor`.
import type { ProcessInfo } from './process-info.ts';

export function runningGap({ sampling }: ProcessInfo): string | undefined {
  return sampling?.refused ? `samples of running machine code are missing (${sampling.refused})` : undefined;
}

export function pythonGap({ sampling, python }: ProcessInfo): string | undefined {
  if (!sampling || python?.read !== false) return undefined;
  return `Python ${python.version} is unknown to this release, so stacks lack its functions`;
}
