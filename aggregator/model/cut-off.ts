import type { ProcessInfo } from './process-info.ts';

/** A call that was cut off sooner may as well have been moving data. */
export const leastUnendedNs = 1e9;

/** It was killed, failed or still runs, so the last stretch of its trace is no orderly end. */
export const wasCutOff = ({ recordsEnding, ending }: ProcessInfo): boolean =>
  !!recordsEnding && (ending?.how !== 'exit' || !!ending.status);
