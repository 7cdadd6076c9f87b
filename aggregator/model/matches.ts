// What the merge finds. Whoever yields these reuses the objects: copy what you keep.
import type { Communicator } from './communicator.ts';

/** One rank's side of a message or a collective. */
export interface Endpoint {
  /** Its place in `Job.processes`. */
  process: number;
  rank: number;
  node: number;
  thread: number;
  /** Its index among the communicator's members. */
  member: number;
  /** Start of the call that posted it. */
  calledNs: number;
  /** When it was ready for its partners: `calledNs`, or the start of its kernel. */
  readyNs: number;
  /** The call that completed it, or its kernel. `endNs` is Infinity if its end was never seen. */
  startNs: number;
  endNs: number;
  onGpu: boolean;
  /** For `Merge.placeOf`. */
  place: number;
  bytes: number;
}

/** A null end is one that was not found. */
export interface Message {
  communicator: JobCommunicator;
  /** Member indexes; -1 for an open wildcard. */
  source: number;
  destination: number;
  tag: number;
  sequence: number;
  send: Endpoint | null;
  receive: Endpoint | null;
  uncertain: boolean;
}

export interface CollectiveMember extends Endpoint {
  operation: string;
  root: number;
  count: number;
  datatype: string;
  reduction: string;
}

export interface Collective {
  communicator: JobCommunicator;
  sequence: number;
  operation: string;
  /** Those that took part, in member order. */
  members: CollectiveMember[];
  /** Every member took part, and they agree on what it is. */
  matched: boolean;
}

/** A communicator as the whole job knows it. */
export interface JobCommunicator extends Pick<Communicator, 'library' | 'name' | 'size' | 'firstGroup'> {
  /** Its id as a number. */
  key: number;
  /** Unique in the job. */
  label: string;
  /** World rank by member index; -1 where unknown. */
  ranks: number[];
  /** False if its creation was not seen: nothing on it is matched. */
  known: boolean;
  inferred: boolean;
  /** It stands for all of its library and size that are past the limit of communicators. */
  folded?: true;
}

export const waitKinds = ['late_sender', 'late_receiver', 'collective', 'one_sided', 'unended'] as const;

/** A stretch in which `rank` could not go on because `cause` was not ready. One rank's waits never overlap. */
export interface Wait {
  rank: number;
  /** -1 where the evidence does not carry the blame. */
  cause: number;
  startNs: number;
  endNs: number;
  /** An index into `waitKinds`. */
  kind: number;
  onGpu: boolean;
  place: number;
}

export interface PathSegment {
  rank: number;
  startNs: number;
  endNs: number;
}

/** A function called from one call site. */
export interface Place {
  name: string;
  site: string;
}

/** How far a process got as one member of a communicator, in sequence numbers of collectives. 0 is none. */
export interface Seat {
  key: number;
  member: number;
  posted: number;
  firstPosted: number;
  completed: number;
  /** Of those that it was inside when last heard of. */
  firstOpen: number;
}

/** Where a process's GPUs stood when it was last heard of. */
export interface GpuProgress {
  /** Since a kernel last ended. */
  stillNs: number;
  /** Since one of RCCL's did that has no call. An earlier call that has no kernel was only captured into a graph. */
  sinceReplayNs: number;
  /** The first launched of those that had not ended, and for how long nothing had ended before it. */
  kernel?: { name: string; forNs: number; role: 'computes' | 'communicates' | 'hasNoCall' };
}

/** What did not come to a clean end: the evidence for hangs and mismatches. */
export interface LooseEnds {
  /** Each communicator's first few instances that are unmatched or that a member never finished, open calls included. */
  collectives: Collective[];
  /** The earliest few thousand that lack an end. */
  messages: Message[];
  /** By process: the last MPI or RCCL call that it left, and how far it got on each communicator. */
  progress: {
    lastCall: (Place & { endNs: number }) | null;
    communicators: Seat[];
    gpu?: GpuProgress;
  }[];
  communicators: Map<number, JobCommunicator>;
}
