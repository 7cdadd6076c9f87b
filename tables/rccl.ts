// The RCCL and NCCL functions that are wrapped. The two libraries share their names and parameters.
import type { operations } from './operations.ts';

/** The C type of each parameter. One that has the name of a field of `RcclArguments` (native/backend/host.h) fills it. */
export const rcclParameters = {
  communicator: 'const void*',
  stream: 'const void*',
  count: 'size_t',
  datatype: 'int',
  reduction: 'int',
  peer: 'int',
  send_counts: 'const size_t*',
  receive_counts: 'const size_t*',
  made: 'void* const*',
  unique_id: 'const void*',
  size: 'int',
  rank: 'int',
  colour: 'int',
  excluded: 'const int*',
  excluded_count: 'int',
  config: 'const void*',
  state: 'const int*',
  /** The unique id, by value. */
  id: 'UniqueId',
  /** Only passed on. */
  pointer: 'const void*',
  integer: 'int',
} as const;

export interface RcclFunction {
  /** What native/rccl/call.h does with it. */
  role:
    | 'collective'
    | 'send'
    | 'receive'
    | 'put'
    | 'groupStart'
    | 'groupEnd'
    | 'simulatedEnd'
    | 'init'
    | 'initAll'
    | 'split'
    | 'shrink'
    | 'destroy'
    | 'poll'
    | 'other';
  /** Keys of `rcclParameters`. `peer` is also a collective's root. */
  parameters: string;
  operation?: keyof typeof operations;
  /** The count is one member's share of the size that nccl-tests defines. */
  perMember?: true;
}

const collective = (operation: string, parameters: string, perMember?: true): RcclFunction => ({
  role: 'collective',
  operation,
  parameters: `${parameters} communicator stream`,
  perMember,
});
const creation = (role: RcclFunction['role'], parameters: string): RcclFunction => ({
  role,
  parameters,
  operation: 'comm_create',
});

const buffers = 'pointer pointer count datatype';
const allToAll = collective('alltoall', buffers, true);
const allToAllVector = collective('alltoallv', 'pointer send_counts pointer pointer receive_counts pointer datatype');

export const rcclFunctions: Readonly<Record<string, RcclFunction>> = {
  ncclAllReduce: collective('allreduce', `${buffers} reduction`),
  ncclAllReduceWithBias: {
    role: 'collective',
    operation: 'allreduce',
    parameters: `${buffers} reduction communicator stream pointer`,
  },
  ncclReduce: collective('reduce', `${buffers} reduction peer`),
  ncclReduceScatter: collective('reducescatter', `${buffers} reduction`, true),
  ncclAllGather: collective('allgather', buffers, true),
  ncclBroadcast: collective('broadcast', `${buffers} peer`),
  ncclBcast: collective('broadcast', 'pointer count datatype peer'),
  ncclGather: collective('gather', `${buffers} peer`, true),
  ncclScatter: collective('scatter', `${buffers} peer`, true),
  ncclAllToAll: allToAll,
  ncclAlltoAll: allToAll,
  ncclAllToAllv: allToAllVector,
  ncclAlltoAllv: allToAllVector,
  ncclSend: { role: 'send', parameters: 'pointer count datatype peer communicator stream' },
  ncclRecv: { role: 'receive', parameters: 'pointer count datatype peer communicator stream' },
  ncclPutSignal: {
    role: 'put',
    parameters: 'pointer count datatype peer pointer pointer integer integer integer communicator stream',
  },
  ncclSignal: { role: 'other', parameters: 'peer integer integer integer communicator stream' },
  ncclWaitSignal: { role: 'other', parameters: 'integer pointer communicator stream' },
  ncclGroupStart: { role: 'groupStart', parameters: '' },
  ncclGroupEnd: { role: 'groupEnd', parameters: '' },
  ncclGroupSimulateEnd: { role: 'simulatedEnd', parameters: 'pointer' },
  ncclCommInitRank: creation('init', 'made size id rank'),
  ncclCommInitRankConfig: creation('init', 'made size id rank config'),
  ncclCommInitRankScalable: creation('init', 'made size rank integer unique_id config'),
  ncclCommInitAll: creation('initAll', 'made size pointer'),
  ncclCommSplit: creation('split', 'communicator colour integer made config'),
  ncclCommShrink: creation('shrink', 'communicator excluded excluded_count made config integer'),
  ncclCommDestroy: { role: 'destroy', parameters: 'communicator' },
  ncclCommAbort: { role: 'destroy', parameters: 'communicator' },
  ncclCommGetAsyncError: { role: 'poll', parameters: 'communicator state' },
  ncclCommFinalize: { role: 'other', parameters: 'communicator' },
  ncclCommRevoke: { role: 'other', parameters: 'communicator integer' },
  ncclCommRegister: { role: 'other', parameters: 'communicator pointer count pointer' },
  ncclCommDeregister: { role: 'other', parameters: 'communicator pointer' },
  ncclCommWindowRegister: { role: 'other', parameters: 'communicator pointer count pointer integer' },
  ncclCommWindowDeregister: { role: 'other', parameters: 'communicator pointer' },
  ncclGetUniqueId: { role: 'other', parameters: 'pointer' },
};

/** Functions that the recorder calls and does not wrap. */
export const rcclQueries = ['ncclGetVersion', 'ncclCommCount', 'ncclCommUserRank'] as const;

/** `ncclDataType_t` in order, with each type's bytes. */
export const rcclDatatypes = {
  ncclInt8: 1,
  ncclUint8: 1,
  ncclInt32: 4,
  ncclUint32: 4,
  ncclInt64: 8,
  ncclUint64: 8,
  ncclFloat16: 2,
  ncclFloat32: 4,
  ncclFloat64: 8,
  ncclBfloat16: 2,
  ncclFloat8e4m3: 1,
  ncclFloat8e5m2: 1,
} as const;

/** `ncclRedOp_t` in order. Any later value was made by ncclRedOpCreatePreMulSum. */
export const rcclReductions = ['ncclSum', 'ncclProd', 'ncclMax', 'ncclMin', 'ncclAvg', 'ncclPreMulSum'] as const;
