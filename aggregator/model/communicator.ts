// The descriptor that a row's `communicator` column names, as JSON.
import { formatLimits } from '../../tables/records.ts';

export interface Communicator {
  library: 'mpi' | 'rccl';
  /** 13 hex digits, the same on every member and on no other communicator. Null if its creation was not seen. */
  id: string | null;
  /** Such as `MPI_COMM_WORLD`, or the call that made it. */
  name: string;
  /** The user's name for it, so far. MPI's members need not agree on it. */
  title?: string;
  /** The call site that made it, as it was recorded. */
  site?: string;
  size: number;
  /** This member's index. */
  rank: number;
  /** The members' world ranks in index order, as in `0-3,8-14:2`. Where absent, they are found across the traces. */
  members?: string;
  /** An intercommunicator lists both groups, in the same order on both sides: the size of the first. */
  firstGroup?: number;
  /** Its sequence numbers were inferred from the order of kernels. */
  inferred?: true;
}

/** An `id` as a number. */
export const keyOf = (id: string): number => Number.parseInt(id, 16);

/** Of one process. Past them, all but its last few are matched as ever, but summed by library and size. */
export const mostCommunicators = 1000;

export const rcclDescriptorStart = '{"library":"rccl"';

const unknown: Communicator = { library: 'mpi', id: null, name: 'unknown', size: 1, rank: 0 };

/** One that makes no sense is a communicator of unknown identity. */
export function parseCommunicator(json: string): Communicator {
  let parsed: Partial<Communicator> | null;
  try {
    parsed = JSON.parse(json);
  } catch {
    return unknown;
  }
  const library = parsed?.library === 'rccl' ? 'rccl' : 'mpi';
  const { id, name, size = 0, rank = -1 } = parsed ?? {};
  const isWhole = Number.isInteger(size) && Number.isInteger(rank) && rank >= 0 && rank < size;
  if (!isWhole || size > formatLimits.ranks) return { ...unknown, library };
  const isKnown = typeof id === 'string' && /^[0-9a-f]{1,13}$/.test(id);
  const { members, firstGroup, inferred } = parsed ?? {};
  const [title, site] = [textOf(parsed?.title), textOf(parsed?.site)];
  return {
    library,
    id: isKnown ? id : null,
    name: String(name),
    title,
    site,
    size,
    rank,
    members,
    firstGroup,
    inferred,
  };
}

const textOf = (value: unknown): string | undefined => (typeof value === 'string' && value.trim()) || undefined;
