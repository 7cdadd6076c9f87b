// The MPI functions that are wrapped. build/generate/mpi.ts makes the C and Fortran entry points from them.
//
// A signature lists the C parameters in order. Each is named for the field of native/mpi/calls.h that takes it, `a+b`
// fills two fields, and `_` is only passed on. Local calls that neither wait nor move data have no rows.

/** The struct of native/mpi/calls.h that records the function. */
export type Kind =
  | 'Transfer'
  | 'Probe'
  | 'MatchedReceive'
  | 'Completion'
  | 'RequestChange'
  | 'Collective'
  | 'Creation'
  | 'Release'
  | 'Naming'
  | 'Plain'
  | 'Lifecycle'
  | 'ErrorHandler';

/**
 * - `large`: counts are `MPI_Count`. `persistent`: its request does nothing until started. `polls`: it never waits.
 * - `vector`: it takes a count for each member. `returnsRequest` follows from the signature.
 * - `copies`: the new communicator has its parent's members. `byMembers`: they alone call, and so identify it.
 */
export const traits = ['large', 'persistent', 'polls', 'vector', 'copies', 'byMembers', 'returnsRequest'] as const;
export type Trait = (typeof traits)[number];

/** How a collective's arguments give its size. */
export const shapes = [
  'none',
  'uniform',
  'gather',
  'scatter',
  'allgather',
  'alltoall',
  'reduceScatter',
  'neighborAllgather',
  'neighborAlltoall',
] as const;
export type Shape = (typeof shapes)[number];

export interface MpiFunction {
  name: string;
  kind: Kind;
  parameters: string[];
  traits: Trait[];
  /** A key of tables/operations.ts. */
  operation?: string;
  shape?: Shape;
}

function define(kind: Kind, signatures: Record<string, string>, ...traits: Trait[]): MpiFunction[] {
  return Object.entries(signatures).flatMap(([names, signature]) =>
    names.split(' ').map((name) => ({
      name: `MPI_${name}`,
      kind,
      parameters: signature.split(' ').filter(Boolean),
      traits: /\brequest$/.test(signature) ? [...traits, 'returnsRequest'] : traits,
    })),
  );
}

function countedAs(operation: string, functions: MpiFunction[]): MpiFunction[] {
  return functions.map((entry) => ({ ...entry, operation }));
}

/** Adds MPI 4's large-count form of each. */
function withLarge(functions: MpiFunction[]): MpiFunction[] {
  return functions.flatMap((entry) => [
    entry,
    { ...entry, name: `${entry.name}_c`, traits: [...entry.traits, 'large'] },
  ]);
}

const send = '_ send.count send.type send.peer send.tag';
const receive = '_ receive.count receive.type receive.peer receive.tag';
const replace = '_ send.count+receive.count send.type+receive.type send.peer send.tag receive.peer receive.tag';
const partitioned = (side: string): string =>
  `_ partitions ${side}.count ${side}.type ${side}.peer ${side}.tag communicator _ request`;

const pointToPoint = [
  ...withLarge([
    ...define('Transfer', {
      'Send Bsend Ssend Rsend': `${send} communicator`,
      'Isend Ibsend Issend Irsend': `${send} communicator request`,
      Recv: `${receive} communicator status`,
      Irecv: `${receive} communicator request`,
      Sendrecv: `${send} ${receive} communicator status`,
      Isendrecv: `${send} ${receive} communicator request`,
      Sendrecv_replace: `${replace} communicator status`,
      Isendrecv_replace: `${replace} communicator request`,
    }),
    ...define(
      'Transfer',
      {
        'Send_init Bsend_init Ssend_init Rsend_init': `${send} communicator request`,
        Recv_init: `${receive} communicator request`,
      },
      'persistent',
    ),
    ...define('MatchedReceive', { Mrecv: '_ _ _ message status', Imrecv: '_ _ _ message request' }),
    ...define('Plain', { Buffer_detach: '_ _', 'Comm_detach_buffer Session_detach_buffer': '_ _ _' }),
  ]),
  ...define('Transfer', { Psend_init: partitioned('send'), Precv_init: partitioned('receive') }, 'persistent', 'large'),
  ...define('Plain', {
    Pready: '_ _',
    'Pready_range Pready_list': '_ _ _',
    Buffer_flush: '',
    Buffer_iflush: 'request',
    'Comm_flush_buffer Session_flush_buffer': '_',
    'Comm_iflush_buffer Session_iflush_buffer': '_ request',
  }),
  ...define('Probe', { Probe: 'source tag communicator status', Mprobe: 'source tag communicator message status' }),
  ...define(
    'Probe',
    { Iprobe: 'source tag communicator flag status', Improbe: 'source tag communicator flag message status' },
    'polls',
  ),
];

const requests = [
  ...define('Completion', {
    Wait: 'requests status',
    Waitall: 'count requests statuses',
    Waitany: 'count requests index status',
    Waitsome: 'count requests done_count indices statuses',
  }),
  ...define(
    'Completion',
    {
      Test: 'requests flag status',
      Testall: 'count requests flag statuses',
      Testany: 'count requests index flag status',
      Testsome: 'count requests done_count indices statuses',
    },
    'polls',
  ),
  ...define(
    'Plain',
    {
      Request_get_status: 'awaited flag _',
      Request_get_status_all: '_ _ flag _',
      Request_get_status_any: '_ _ _ flag _',
      Request_get_status_some: '_ _ flag _ _',
      Parrived: 'awaited _ flag',
      Win_test: '_ flag',
    },
    'polls',
  ),
  ...define('RequestChange', { 'Start Cancel Request_free': 'requests', Startall: 'count requests' }),
];

/** The blocking, non-blocking and persistent forms. */
function collective(name: string, shape: Shape, signature: string): MpiFunction[] {
  const operation = name.toLowerCase();
  const parameters = `${signature} communicator`;
  const vector: Trait[] = signature.includes('.counts') ? ['vector'] : [];
  const forms = [
    ...define('Collective', { [name]: parameters, [`I${operation}`]: `${parameters} request` }, ...vector),
    ...define('Collective', { [`${name}_init`]: `${parameters} _ request` }, 'persistent', ...vector),
  ].map((form) => ({ ...form, operation, shape }));
  return shape === 'none' ? forms : withLarge(forms);
}

const block = (side: string): string => `${side}.buffer ${side}.count ${side}.type`;
const blocks = (side: string): string => `${side}.buffer ${side}.counts _ ${side}.type`;
const typedBlocks = (side: string): string => `${side}.buffer ${side}.counts _ ${side}.types`;
const reduce = '_ _ receive.count receive.type reduction';

const collectives = [
  ...collective('Barrier', 'none', ''),
  ...collective('Bcast', 'uniform', `${block('receive')} root`),
  ...collective('Reduce', 'uniform', `${reduce} root`),
  ...['Allreduce', 'Scan', 'Exscan'].flatMap((name) => collective(name, 'uniform', reduce)),
  ...collective('Reduce_scatter', 'reduceScatter', '_ _ receive.counts receive.type reduction'),
  ...collective('Reduce_scatter_block', 'reduceScatter', reduce),
  ...collective('Gather', 'gather', `${block('send')} ${block('receive')} root`),
  ...collective('Gatherv', 'gather', `${block('send')} ${blocks('receive')} root`),
  ...collective('Scatter', 'scatter', `${block('send')} ${block('receive')} root`),
  ...collective('Scatterv', 'scatter', `${blocks('send')} ${block('receive')} root`),
  ...(
    [
      ['Allgather', 'allgather'],
      ['Neighbor_allgather', 'neighborAllgather'],
    ] as const
  ).flatMap(([name, shape]) => [
    ...collective(name, shape, `${block('send')} ${block('receive')}`),
    ...collective(`${name}v`, shape, `${block('send')} ${blocks('receive')}`),
  ]),
  ...(
    [
      ['Alltoall', 'alltoall'],
      ['Neighbor_alltoall', 'neighborAlltoall'],
    ] as const
  ).flatMap(([name, shape]) => [
    ...collective(name, shape, `${block('send')} ${block('receive')}`),
    ...collective(`${name}v`, shape, `${blocks('send')} ${blocks('receive')}`),
    ...collective(`${name}w`, shape, `${typedBlocks('send')} ${typedBlocks('receive')}`),
  ]),
];

/** Open MPI 4 has the persistent collectives as an extension. */
const extensions = collectives
  .filter(({ name }) => name.endsWith('_init'))
  .map((entry) => ({ ...entry, name: entry.name.replace('MPI_', 'MPIX_') }));

const communicators = [
  ...countedAs('comm_create', [
    ...define(
      'Creation',
      {
        Comm_dup: 'parent created',
        Comm_dup_with_info: 'parent _ created',
        Comm_idup: 'parent created request',
        Comm_idup_with_info: 'parent _ created request',
      },
      'copies',
    ),
    ...define('Creation', {
      'Comm_create Cart_sub Intercomm_merge': 'parent _ created',
      Comm_split: 'parent _ _ created',
      Comm_split_type: 'parent _ _ _ created',
      'Cart_create Graph_create': 'parent _ _ _ _ created',
      Dist_graph_create: 'parent _ _ _ _ _ _ _ created',
      Dist_graph_create_adjacent: 'parent _ _ _ _ _ _ _ _ created',
      Comm_spawn: '_ _ _ _ _ parent created _',
      Comm_spawn_multiple: '_ _ _ _ _ _ parent created _',
    }),
    ...define(
      'Creation',
      {
        Comm_create_group: '_ _ tag created',
        Comm_create_from_group: '_ label _ _ created',
        Intercomm_create: 'parent _ _ _ _ created',
        Intercomm_create_from_groups: '_ _ _ _ label _ _ created',
        'Comm_accept Comm_connect': '_ _ _ parent created',
        Comm_join: '_ created',
      },
      'byMembers',
    ),
  ]),
  ...define('Release', { 'Comm_free Comm_disconnect': 'communicator' }),
  ...define('Naming', { Comm_set_name: 'communicator title' }),
];

const access = '_ count type target _ _ _';
const fetch = '_ _ _ _ count type target _ _ _ _ window';

// A window or a file is kept as a copy of its communicator, on which its own collective calls are counted.
const opening = (signatures: Record<string, string>): MpiFunction[] =>
  countedAs('comm_create', define('Creation', signatures, 'copies'));

const remoteMemory = [
  ...withLarge(
    opening({ Win_create: '_ _ _ _ parent created', 'Win_allocate Win_allocate_shared': '_ _ _ parent _ created' }),
  ),
  ...opening({ Win_create_dynamic: '_ parent created' }),
  ...countedAs('win_fence', define('Plain', { Win_fence: '_ shared' })),
  ...define('Release', { Win_free: 'communicator' }),
  ...withLarge(
    define('Plain', {
      'Put Get': `${access} window`,
      'Rput Rget': `${access} window request`,
      Accumulate: `${access} _ window`,
      Raccumulate: `${access} _ window request`,
      Get_accumulate: fetch,
      Rget_accumulate: `${fetch} request`,
    }),
  ),
  ...define('Plain', {
    Fetch_and_op: '_ _ type target _ _ window',
    Compare_and_swap: '_ _ _ type target _ window',
    'Win_complete Win_wait Win_unlock_all Win_flush_all Win_flush_local_all': 'window',
    'Win_unlock Win_flush Win_flush_local': 'target window',
    'Win_post Win_start': '_ _ window',
    Win_lock: 'lock_type target _ window',
    Win_lock_all: '_ window',
    Win_sync: '_',
    'Win_detach Win_set_info': '_ _',
    Win_attach: '_ _ _',
  }),
];

const files = [
  ...opening({ File_open: 'parent _ _ _ created' }),
  ...define('Release', { File_close: 'communicator' }),
  ...withLarge([
    ...define('Plain', {
      'File_read File_read_shared': '_ _ _ _ status',
      File_read_at: '_ _ _ _ _ status',
      'File_write File_write_shared': '_ _ count type _',
      File_write_at: '_ _ _ count type _',
      'File_iread File_iread_shared File_iwrite File_iwrite_shared': '_ _ count type request',
      'File_iread_at File_iwrite_at': '_ _ _ count type request',
    }),
    ...countedAs(
      'file_all',
      define('Plain', {
        'File_read_all File_read_ordered': 'shared _ _ _ status',
        File_read_at_all: 'shared _ _ _ _ status',
        'File_write_all File_write_ordered': 'shared _ count type _',
        File_write_at_all: 'shared _ _ count type _',
        'File_iread_all File_iwrite_all': 'shared _ count type request',
        'File_iread_at_all File_iwrite_at_all': 'shared _ _ count type request',
        'File_read_all_begin File_read_ordered_begin': 'shared _ count type',
        'File_write_all_begin File_write_ordered_begin': 'shared _ count type',
        'File_read_at_all_begin File_write_at_all_begin': 'shared _ _ count type',
      }),
    ),
  ]),
  ...define('Plain', {
    File_sync: '_',
    'File_delete File_set_size File_get_size File_preallocate File_set_info File_set_atomicity': '_ _',
    File_get_position_shared: '_ _',
    'File_seek File_seek_shared': '_ _ _',
    'File_read_all_end File_read_at_all_end File_read_ordered_end': '_ _ _',
    'File_write_all_end File_write_at_all_end File_write_ordered_end': '_ _ _',
    File_set_view: '_ _ _ _ _ _',
  }),
];

const lifecycle = [
  ...define('Lifecycle', {
    Init: '_ _',
    Init_thread: '_ _ _ _',
    Session_init: '_ _ session',
    Session_finalize: 'session',
    Abort: '_ code',
    // What follows the level is for other tools.
    Pcontrol: 'code _ _ _ _ _',
  }),
  ...define('ErrorHandler', {
    'Comm_create_errhandler Win_create_errhandler File_create_errhandler Session_create_errhandler': 'handler _',
  }),
  ...countedAs('finalize', define('Lifecycle', { Finalize: '' })),
];

export const mpiFunctions: readonly MpiFunction[] = [
  ...lifecycle,
  ...pointToPoint,
  ...requests,
  ...collectives,
  ...extensions,
  ...communicators,
  ...remoteMemory,
  ...files,
];

/** Those that programs call by the million. Each gets code of its own, which is faster but takes time to compile. */
export const frequentFunctions: readonly string[] =
  'Send Recv Isend Irecv Sendrecv Iprobe Wait Waitall Test Testany Barrier Bcast Allreduce'
    .split(' ')
    .map((name) => `MPI_${name}`);
