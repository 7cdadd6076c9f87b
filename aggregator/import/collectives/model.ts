// What another tool's files tell of RCCL, and what matching adds.
import { unrecordedCall } from '../../model/batch.ts';
import type { Communicator } from '../../model/communicator.ts';

export interface RcclCall {
  start: number;
  end: number;
  thread: number;
  name: string;
  correlation: number;
  /** What it launched. */
  kernel?: RcclKernel;
  /** On the host: what a post shares with the later call that waits for it. */
  request?: number;
}

export interface Group {
  name: string;
  title: string;
  /** Its members in order. */
  ranks?: number[];
}

/** One end of a message. */
export interface Transfer {
  receives: boolean;
  /** The other end's rank in the job. */
  peer?: number;
  /** Failing that, the sender and the receiver as indexes in a group that is not known. */
  between?: [from: number, to: number];
  count?: number;
  bytes?: number;
  /** Once it is matched: the peer as an index in the kernel's communicator, and its number on that channel. */
  partner?: number;
  sequence?: number;
}

/** Whatever is optional is absent where the file does not tell. */
export interface RcclKernel {
  start: number;
  end: number;
  name: string;
  thread: number;
  stream: number;
  correlation: number;
  agent?: number;
  /** Whose it is, if not RCCL's. */
  library?: string;
  /** It is no kernel, but a call that communicates on the host. */
  onHost?: boolean;
  call?: RcclCall;
  /** A key of tables/operations.ts, or `send` or `recv`. */
  operation?: string;
  count?: number;
  datatype?: string;
  bytes?: number;
  /** The root, as an index among the group's members. */
  partner?: number;
  /** Set if it is no collective. A batch has several. */
  transfers?: Transfer[];
  group?: Group;
  /** The framework's number for it in its group. Unless `certain`, that may count other things too. */
  serial?: { number: number; certain: boolean };
  /** An earlier kernel of the same call, which stands for both. */
  partOf?: RcclKernel;
  /** The link of its operation in our own trace of the same process. */
  ownLink?: number;
  /** Its identity across the ranks. */
  match?: { communicator: Communicator; sequence: number };
}

const functions: Readonly<Record<string, string>> = {
  allreduce: 'ncclAllReduce',
  allgather: 'ncclAllGather',
  reducescatter: 'ncclReduceScatter',
  alltoall: 'ncclAllToAll',
  alltoallv: 'ncclAllToAllv',
  broadcast: 'ncclBroadcast',
  reduce: 'ncclReduce',
  gather: 'ncclGather',
  scatter: 'ncclScatter',
  send: 'ncclSend',
  recv: 'ncclRecv',
  sendrecv: 'ncclGroupEnd',
};

// Longest first, so that `allreduce` is not taken for `reduce`.
const operationWord = new RegExp(
  Object.keys(functions)
    .sort((a, b) => b.length - a.length)
    .join('|'),
);

/** The operation that a function, a kernel or a label such as `nccl:_all_gather_base` is named for. */
export function operationIn(name: string): string | undefined {
  const letters = name.split('(')[0].toLowerCase().replaceAll('_', '');
  // PyTorch's barrier is a small all-reduce.
  return operationWord.exec(letters.replace('bcast', 'broadcast').replace(/^(nccl:)?barrier/, 'allreduce'))?.[0];
}

export function functionOf(operation: string | undefined): string {
  return functions[operation ?? ''] ?? unrecordedCall;
}

export function isPointToPoint({ operation }: RcclKernel): boolean {
  return operation === 'send' || operation === 'recv';
}
