// The event model, and with it the trace's record layouts. The C++ rows, the typed columns that the merge reads and
// the tables in docs/trace-format.md all derive from this file.
//
// Stored traces name a table, a column and an enum's value by position: add at the end, never reorder or remove.

/**
 * What a column holds, which also picks how the writer predicts it.
 * - `start`, `end`: an interval, always adjacent. `time`: an instant. All in nanoseconds.
 * - `rising`: an integer close to the row before. `sequence`: one that counts up separately for each value of `by`.
 * - `text`: an index into the batch's texts, 0 being the empty text. `real`: a double. `integer`: anything else.
 */
export type ColumnType = 'start' | 'end' | 'time' | 'integer' | 'rising' | 'sequence' | 'text' | 'real';

export interface Column {
  type: ColumnType;
  about: string;
  by?: readonly string[];
}

const column = <Type extends ColumnType>(type: Type, about: string, by?: readonly string[]) => ({ type, about, by });

const start = column('start', 'When it began');
const end = column('end', 'When it ended');
const thread = column('integer', 'Kernel thread id of the caller');
const call = column('rising', "Row of the frame's `call` table in which it happened");
const communicator = column('text', 'Communicator descriptor');
const correlation = column('rising', 'Id shared by a runtime call and the GPU work that it launched; 0 if none');
const link = column('rising', 'Id shared by an RCCL call or group and its kernels; 0 if none');
const agent = column('integer', "`id` of the GPU in the process's `agents`");
const stream = column('integer', 'Stream id; 0 if unknown or the null stream');

export const recordTables = {
  call: {
    about: 'A call or a range on a host thread. Rows of one thread are in order of their ends.',
    columns: {
      start,
      end,
      thread,
      api: column('integer', 'An `Api`'),
      name: column('text', "The C API's function, or the text of a range or mark"),
      site: column(
        'text',
        'Return address as `MODULE+0xOFFSET`. `#KEY` follows where `callPath` has the callers; like paths have one key in all ranks',
      ),
      bytes: column('integer', 'Bytes sent, received, read or written'),
      correlation,
      repeats: column('integer', 'Further calls folded into this row by polling'),
      idle: column('integer', 'Folded rows: nanoseconds between the calls; an estimate in a tight loop'),
      shortest: column('integer', 'Folded rows: the shortest call'),
      longest: column('integer', 'Folded rows: the longest call'),
      unfinished: column('integer', '1 in a range that was never closed, and ends with its thread or process'),
    },
  },
  message: {
    about: "One end of a point-to-point message being posted, completed or both. A completion repeats its post's row.",
    columns: {
      call,
      communicator,
      flags: column('integer', '`MessageFlag` bits'),
      peer: column('integer', "Index of the other end among the communicator's members; -1 for an open wildcard"),
      tag: column('integer', 'Tag; -1 for an open wildcard, 0 in RCCL'),
      sequence: column('sequence', 'Place, from 1, in posting order on its channel; 0 while undecided', [
        'communicator',
        'flags',
        'peer',
        'tag',
      ]),
      request: column('sequence', 'Id shared by the rows of one operation; 0 if one row says it all', ['flags']),
      bytes: column('integer', "Size; a receive's capacity until it completes"),
      link,
    },
  },
  collective: {
    about: "One member's part in a collective being posted, completed or both. A completion repeats its post's row.",
    columns: {
      call,
      communicator,
      flags: column('integer', '`MessageFlag` bits `posted` and `completed`; RCCL calls only post'),
      operation: column('text', 'A key of tables/operations.ts'),
      sequence: column('sequence', 'Place, from 1, among the collectives of its communicator', ['communicator']),
      request: column('rising', 'Id shared by a post and its completion; 0 if one row says it all'),
      root: column('integer', "Index of the root among the communicator's members; -1 if there is none"),
      count: column('integer', 'Elements, as passed; -1 where members may differ'),
      datatype: column('text', 'Name of a predefined type; empty for a derived one'),
      reduction: column('text', 'Name of the reduction'),
      bytes: column('integer', 'Size S as nccl-tests defines it; in vector forms, the larger of sent and received'),
      link,
      stream,
    },
  },
  kernel: {
    about: 'A kernel that ran on a GPU. Rows come in no promised order.',
    columns: {
      start,
      end,
      thread,
      name: column('text', 'Demangled name'),
      symbol: column('text', 'Name in the code object'),
      range: column('text', 'Innermost pushed range open at the launch'),
      agent,
      queue: column('integer', 'Hardware queue id'),
      stream,
      dispatch: column('rising', 'Dispatch id'),
      kernelId: column('integer', 'Id of the kernel symbol'),
      correlation,
      link,
      gridX: column('integer', 'Work-items in x'),
      gridY: column('integer', 'Work-items in y'),
      gridZ: column('integer', 'Work-items in z'),
      workgroupX: column('integer', 'Workgroup size in x'),
      workgroupY: column('integer', 'Workgroup size in y'),
      workgroupZ: column('integer', 'Workgroup size in z'),
      lds: column('integer', 'LDS bytes'),
      scratch: column('integer', 'Scratch bytes'),
      vgprs: column('integer', 'Vector registers'),
      agprs: column('integer', 'Accumulation registers'),
      sgprs: column('integer', 'Scalar registers'),
    },
  },
  memory: {
    about: 'A copy, an allocation or a change to scratch memory. Rows come in no promised order.',
    columns: {
      start,
      end,
      thread,
      api: column('integer', 'The `Api` `memoryCopy`, `allocation` or `scratch`'),
      name: column('text', 'The operation as rocprofv3 names it, such as `MEMORY_COPY_HOST_TO_DEVICE`'),
      agent: column('integer', '`id` of the agent that owns the memory or receives the copy; -1 if unknown'),
      source: column('integer', 'Copies: `id` of the agent copied from; -1 if unknown'),
      queue: column('integer', 'Scratch: hardware queue id'),
      stream,
      correlation,
      link,
      bytes: column('integer', 'Size'),
      address: column('rising', 'Allocations: the address. Scratch: the flags'),
    },
  },
  counter: {
    about:
      "A hardware counter's value in one dispatch and one place of its dimensions. A dispatch's rows are adjacent.",
    columns: {
      start,
      end,
      thread,
      kernel: column('text', 'Demangled kernel name'),
      agent,
      dispatch: column('rising', 'Dispatch id, as in `kernel`'),
      name: column('text', 'Counter'),
      dimensions: column('text', 'Such as `XCC=0,SE=1`; empty if it has none or they were summed'),
      value: column('real', 'Value'),
      symbol: column('text', 'As in `kernel`'),
      range: column('text', 'As in `kernel`'),
    },
  },
  sample: {
    about: 'A reading taken about once a second.',
    columns: {
      time: column('time', 'When it was read'),
      gauge: column('integer', 'A `Gauge`'),
      agent: column('integer', '`id` of the GPU; -1 for the process; -2, -3 and so on for its `networks`'),
      value: column('sequence', 'Value', ['gauge', 'agent']),
    },
  },
  total: {
    about:
      'Events that are in no other table, summed: between the windows of a thinned trace, behind a slow disk or in a summary-only run.',
    columns: {
      start: column('start', 'Start of the first'),
      end: column('end', 'End of the last'),
      api: column('integer', 'An `Api`'),
      name: column('text', 'As in their own table'),
      site: column('text', 'As in `call`'),
      count: column('integer', 'Events'),
      duration: column('integer', 'Sum of their durations'),
      shortest: column('integer', 'Least duration'),
      longest: column('integer', 'Greatest duration'),
      squares: column('real', 'Sum of the squared durations'),
      bytes: column('integer', 'Sum of their bytes'),
    },
  },
  instruction: {
    about: 'Program counter samples of one instruction.',
    columns: {
      kernel: column('text', 'Demangled kernel name'),
      instruction: column('text', 'Disassembly'),
      source: column('text', 'File and line'),
      count: column('integer', 'Samples'),
    },
  },
  stackSample: {
    about:
      'Time that a thread spent in one place. In a `state` frame, the latest stack of each thread, and for how long it has been there.',
    columns: {
      start,
      end,
      thread: column('integer', 'Kernel thread id'),
      duration: column('integer', 'Nanoseconds, in whole periods. Less than `end - start` only in a sum of samples'),
      stack: column(
        'integer',
        '`id` of the innermost `stackNode`; 0 for running time that no sample saw, as in the kernel',
      ),
      offset: column('integer', "Bytes from that node's `address` to the instruction"),
      flags: column('integer', '`SampleFlag` bits'),
    },
  },
  stackNode: {
    about: 'A function in a stack, with the place that it had reached. Only in `stacks` frames.',
    columns: {
      id: column('rising', 'From 1, in each process'),
      parent: column('rising', "`id` of its caller's node, which is lower; 0 for the outermost"),
      module: column('text', "The binary's path, or Python's source file; empty for code that was made at run time"),
      entry: column(
        'integer',
        'Offset of the function in the binary, by its unwinding table; 0 if unknown. Python: its first line',
      ),
      address: column(
        'integer',
        "Offset of a byte of the call in the binary; in a sample's innermost node, `entry`. Python: the line",
      ),
      function: column('text', "Python: the function's qualified name. Empty for machine code"),
    },
  },
  callPath: {
    about: 'The callers of a call site. Only in `stacks` frames.',
    columns: {
      site: column('text', 'As in `call`'),
      stack: column('rising', '`id` of the `stackNode` that made the call'),
    },
  },
  access: {
    about: 'The window and the target of a one-sided call.',
    columns: {
      call,
      communicator: column('text', "The window's descriptor"),
      target: column('integer', "Index of the target among the window's members; -1 if the call names none"),
      exclusive: column('integer', '1 in a call that takes an exclusive lock'),
    },
  },
  stretch: {
    about:
      'What a process did in a stretch of time, whether or not its events are kept. Rows come in order, and cover the run without overlap.',
    columns: {
      start,
      end,
      paused: column('integer', 'Nanoseconds in which recording was paused'),
      inCalls: column('integer', 'Nanoseconds in which some thread was in an MPI or RCCL call, ended or not'),
      betweenPolls: column('integer', 'Nanoseconds between folded polls, which are not in `inCalls`'),
      inGpuCalls: column('integer', "Nanoseconds in the GPU runtime's recorded calls"),
      calls: column('integer', 'MPI and RCCL calls that ended, without folded polls'),
      operations: column('integer', 'Their `message` and `collective` rows'),
      kernels: column('integer', 'Kernels that ended'),
      gpuCompute: column('integer', 'Summed nanoseconds of the kernels that compute'),
      gpuCommunication: column('integer', "Summed nanoseconds of RCCL's kernels"),
    },
  },
} as const satisfies Record<string, { about: string; columns: Record<string, Column> }>;

/** Where an event comes from, and its domain in the summary. CUDA's runtime counts as `hipRuntime`, NCCL as `rccl`. */
const apiDomains = {
  mpi: 'mpi',
  rccl: 'rccl',
  pushedRange: 'marker',
  startedRange: 'marker',
  mark: 'marker',
  hipRuntime: 'hip',
  hipCompiler: 'hip',
  hsaCore: 'hsa',
  hsaAmd: 'hsa',
  hsaImage: 'hsa',
  hsaFinalize: 'hsa',
  kernel: 'kernel',
  memoryCopy: 'memory_copy',
  allocation: 'memory_allocation',
  scratch: 'scratch',
  rocdecode: 'rocdecode',
  rocjpeg: 'rocjpeg',
  markerControl: 'marker',
  framework: 'framework',
} as const;

export type Domain = (typeof apiDomains)[keyof typeof apiDomains] | 'cuda';

function numbered<Name extends string>(names: readonly Name[], value = (index: number): number => index) {
  return Object.fromEntries(names.map((name, index) => [name, value(index)])) as Readonly<Record<Name, number>>;
}

export const Api = numbered(Object.keys(apiDomains) as (keyof typeof apiDomains)[]);

/** The domain of each `Api` value. */
export const domainOfApi: readonly Domain[] = Object.values(apiDomains);

/** As the results name it, which tell CUDA's calls from HIP's. */
export function domainOfCall(api: number, name: string): Domain {
  return api === Api.hipRuntime && name.startsWith('cu') ? 'cuda' : domainOfApi[api];
}

/**
 * - `receive`: clear for a send. `cancelled`: it takes no part in matching, and nor do the operations of its `link`.
 * - `uncertain`: its sequence number may be wrong, as when threads post on one channel at once.
 * - `probe`: a blocking probe saw the message with this sequence number, and did not take it.
 * - `numbered`: only gives `request` the sequence number that an earlier wildcard held up; `call` means nothing.
 */
export const MessageFlag = numbered(
  ['receive', 'posted', 'completed', 'cancelled', 'uncertain', 'probe', 'numbered'],
  (index) => 1 << index,
);

/**
 * - `blocked`: asleep in the kernel. Otherwise it ran, or waited for a core.
 * - `inCall`: inside a call that the recorder wraps, such as MPI's. `collecting`: Python was collecting garbage.
 * - `cut`: the outer callers are missing. `io`: a main thread was reading, writing or syncing a file.
 */
export const SampleFlag = numbered(['blocked', 'inCall', 'collecting', 'cut', 'io'], (index) => 1 << index);

/** tables/gauges.ts says what each is. */
export const Gauge = numbered([
  'cpuNs',
  'runQueueNs',
  'voluntarySwitches',
  'involuntarySwitches',
  'majorFaults',
  'residentBytes',
  'readBytes',
  'writtenBytes',
  'ioWaitNs',
  'gpuClockMhz',
  'gpuPowerMilliwatts',
  'gpuMillidegrees',
  'systemNs',
  'readCalls',
  'writeCalls',
  'readCallBytes',
  'writeCallBytes',
  'mainCpuNs',
  'mainRunQueueNs',
  'busyThreads',
  'peakResidentBytes',
  'privateBytes',
  'limitUsedBytes',
  'oomKills',
  'nicSentBytes',
  'nicReceivedBytes',
  'nicErrors',
  'nicWaitTicks',
]);

/** The `agent` of the first of a process's `networks`. The others count down from it. */
export const firstNicAgent = -2;

/**
 * - `info`: JSON. The first names the process; a later one replaces the top-level keys that it holds.
 * - `events`: tables.
 * - `state`: tables of the calls in progress, each ending at the moment of the snapshot, and of the kernels at which the
 *   GPUs' queues stand, each from its launch. Only the newest counts.
 * - `tail`: totals and the latest events, in a snapshot or a capped trace of release 0.1. Only the newest counts.
 * - `stacks`: the nodes and call paths that are new since the last such frame.
 * - `draft`: the `events` frame of the same index, as it stands so far. The latest counts, until that frame is written.
 */
export const FrameKind = numbered(['info', 'events', 'state', 'tail', 'stacks', 'draft']);

export const formatVersion = 1;

/** What a reader refuses, and so what a writer never exceeds. */
export const formatLimits = {
  frameBytes: 64 << 20,
  frameValues: 8 << 20,
  textBytes: 1 << 20,
  ranks: 1 << 20,
  infoDepth: 200,
} as const;
