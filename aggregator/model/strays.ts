// One process's kernels of collectives that belong to no recorded call. Times are the first guess.
import type { CollectiveKernel } from '../../tables/kernels.ts';

export interface Strays {
  kinds: (CollectiveKernel & { symbol: string; name: string })[];
  /** As in the `kernel` table. `kind` indexes `kinds`. */
  columns: Record<'start' | 'end' | 'stream' | 'agent' | 'thread' | 'kind', Float64Array>;
}

/** Those that have an instance, in order of their starts. */
export interface MatchedStrays {
  texts: string[];
  kernelNames: string[];
  /** As in the `kernel` and `collective` tables. `kernelName` indexes `kernelNames`. */
  columns: Record<
    'start' | 'end' | 'stream' | 'thread' | 'kernelName' | 'communicator' | 'operation' | 'sequence',
    Float64Array
  >;
}

/** The `link` that the kernel of this row is read with. No recorded one is negative. */
export const inferredLink = (row: number): number => -1 - row;
