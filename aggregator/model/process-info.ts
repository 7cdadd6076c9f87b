// What a trace's info frames say: the one list of their keys, to which a test holds the recorder. Only the first block
// of fields is sure to be there.

export interface Agent {
  /** What the rows' `agent` columns hold: the KFD node id, or for other makers the device's index on the node. */
  id: number;
  type: 'CPU' | 'GPU';
  name: string;
  product?: string;
  /** Such as `0000:c1:00.0`. */
  pci?: string;
  uuid?: string;
  numa_node?: number;
  /** Its place among the readable agents, and among those of its type. */
  logical_id: number;
  type_index: number;
  /** rocprofv3's `agent_info` columns, in lower case. */
  properties: Record<string, number | string>;
  caches: Record<string, number>[];
  mem_banks: Record<string, number>[];
  io_links: Record<string, number>[];
}

/** What a trace can tell. Reading a job fills in those that it leaves out. */
export interface Abilities {
  /** It is written as the process runs, so without an `ending` the process is running or was killed. */
  recordsEnding: boolean;
  /** It spans the process's life and numbers every call, so a call that it lacks was not made. */
  coversWholeRun: boolean;
  /** Its `host` is real, and its versions and libraries can be held against another node's. */
  describesNode: boolean;
  /** Time without a kernel is time in which the GPU was idle. */
  recordsKernels: boolean;
  /** Its calls have their real lengths. Otherwise it tells only what was enqueued, and what of that had not ended. */
  recordsDurations: boolean;
  /** It may be a twin: a second trace of a process that our recorder traced too. */
  mayBeTwin: boolean;
}

export interface ProcessInfo extends Partial<Abilities> {
  format: number;
  release: string;
  /** Who recorded the events. */
  source: 'rocprof-hpc' | 'rocprofv3' | 'pytorch' | 'flight-recorder';
  /** Processes with the same host share a clock. */
  host: string;
  pid: number;
  rank: number;
  /** Where the rank was learnt: `mpi`, a launcher of tables/launchers.ts, `rccl`, `metadata`, `path`, or `none`. */
  rank_source: string;
  /** The moment from which row times count, on the host's CLOCK_BOOTTIME and in Unix time: decimal nanoseconds. */
  origin: { boot_ns: string; real_ns: string | null };

  size?: number;
  local_rank?: number;
  job?: string;
  /** The launch's id, where the launcher gives one. */
  run?: string;
  /** Slurm's job, step, array and restart variables. */
  slurm?: Record<string, string>;
  command?: string[];
  cwd?: string;
  /** From the parent upwards. */
  ancestors?: { pid: number; name: string }[];
  machine?: {
    id?: string;
    boot_id?: string;
    kernel?: string;
    architecture?: string;
    cpu_model?: string;
    cpus?: number;
    /** Absent if it is 1. */
    cpus_per_core?: number;
  };
  /** Lists as in `0-3,8`. `cpus` are the main thread's, and `busy_cpus` those of all busy threads, if they differ. */
  affinity?: { cpus: string; numa_nodes: string; busy_cpus?: string };
  /** The tightest that hold for it. Without a `memory_group`, which is a cgroup, the limit is the node's memory. */
  limits?: { memory_bytes?: number; memory_group?: string; millicores?: number };
  clock_source?: string;
  /** The variables that bear on speed, the visible devices among them. */
  environment?: Record<string, string>;
  /** The options in force, by variable. */
  configuration?: Record<string, string>;
  /** `path` is the MODULE of call sites. */
  libraries?: { path: string; build_id: string | null }[];
  mpi?: { family: string; version: string };
  rccl?: { version: string; transports?: string[] };
  gpu_runtime?: {
    backend: string;
    version: string;
    driver?: string;
    runtimes?: { name: string; version: string; boot_ns: string }[];
  };
  /** GPU tracing stopped then, at the cap on the SDK's memory. */
  gpu_stopped?: { boot_ns: string } | null;
  /** How long GPU work went unrecorded while the app's own profiler ran, but for a gap that `gpu_stopped` leaves open. */
  gpu_gap_ns?: number;
  /** When GPU work was traced, if not throughout. The last is open if it has no end. */
  gpu_windows?: [from_ns: number, to_ns: number | null][];
  agents?: Agent[];
  /** Network devices: `infiniband`, `cxi` or `ethernet`. */
  networks?: { name: string; kind: string }[];
  /** Hardware counters that were collected. A derived one that is not a plain sum must not be added up. */
  counters?: { name: string; description?: string; block?: string; expression?: string; summable: boolean }[];
  /** Kernels were serialised, so times are no evidence. */
  serialised?: boolean;
  code_objects?: Record<string, unknown>[];
  /** Those that ran, with rocprofv3's field names. */
  kernel_symbols?: Record<string, number | string>[];
  pc_sampling?: Record<string, string | number>;
  att_files?: string[];
  /** The process's threads when it last stood still, for hang reports. */
  threads?: { id: number; name: string; state: string; waiting_in?: string }[];
  /** Absent where no stacks were sampled. `refused` is why the kernel gave no samples of running threads. */
  sampling?: { period_ns: number; refused?: string };
  /** Its main thread's use of files, by samples. Only `files`, which are the longest, count time in recorded calls too. */
  io?: Record<'read' | 'write', { ns: number; requests: number; bytes: number }> & {
    sync_ns: number;
    other_ns: number;
    /** With `several`, it stands for all whose paths differ only in digits. */
    files: { path: string; ns: number; several: boolean }[];
  };
  /** The interpreter in the process, and whether its frames are in the stacks. */
  python?: { version: string; read: boolean };
  notices?: string[];
  /** What it did that is missing from the trace, in whole or in part. `text` says why. */
  unseen?: { what: 'mpi' | 'rccl' | 'gpu'; text: string }[];
  /** The recorder's estimate of the time that it took from the app. */
  overhead_ns?: number;
  /** The CPU time of its own threads. */
  recorder_cpu_ns?: number;
  /** Why some events are only in `total` rows, and from when. */
  summed?: {
    reason: 'size cap' | 'disk space' | 'file size limit' | 'slow disk' | 'summary only' | 'snapshot';
    from_ns: number;
  };
  /** A thinned trace: after `summed.from_ns`, every event that ended in one of these is a row. In order, from and to. */
  windows?: [number, number][];
  /** The bytes of the file that are overwritten in place. All others are only appended. */
  slots?: { offset: number; bytes: number };
  /** Staged runs: where the node holds the trace itself. */
  stage_folder?: string;
  /** How long recording was paused, in all. */
  paused_ns?: number;
  /** Events that are in no row at all. */
  lost_events?: number;
  /** Events of another tool's file that were broken or had impossible times. The rest of the file is whole. */
  dropped_events?: number;
  /** How long it may have waited in kernels that such a file lacks, and that other ranks' files have. */
  unseen_waits_ns?: number;
  /**
   * Absent while it runs and after SIGKILL. `how` is `exit`, `exec`, `namespace`, a signal's name or a call like
   * `MPI_Abort(3)`.
   */
  ending?: { how: string; at_ns: number; status?: number; call?: string; event_frames?: number } | null;
}

type Keys = readonly (keyof ProcessInfo)[];

/** The last frame repeats at least these, so that a trace survives the loss of its first. */
export const identityKeys: Keys = [
  'format',
  'release',
  'source',
  'host',
  'pid',
  'rank',
  'rank_source',
  'origin',
  'size',
  'job',
  'run',
  'recordsEnding',
  'coversWholeRun',
];

/** Large, and alike on many ranks. */
export const repeatedKeys: Keys = ['agents', 'libraries', 'machine', 'counters', 'networks', 'limits'];
