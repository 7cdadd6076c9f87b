// What report.html carries.
import type { HeatMap, MessageMatrix } from '../../model/merge.ts';
import type { Finding, Summary } from '../../model/summary.ts';
import type { TimeShares } from '../../model/time-shares.ts';

/** The first rows of a list of `of`. */
export interface Listed<Row> {
  rows: Row[];
  of: number;
}

type Row<List extends keyof Summary> = Summary[List] extends (infer Each)[] ? Each : never;
type WithFolded<Each, Lists extends keyof Each> = Omit<Each, Lists> & Record<Lists, string>;

export type PageRank = TimeShares & { node: number } & Pick<
    Row<'ranks'>,
    'rank' | 'cpus' | 'gpus' | 'complete' | 'wall_ns' | 'wait_ns' | 'caused_wait_ns' | 'critical_path_ns'
  >;

export interface PageAgent {
  id: number;
  type: 'CPU' | 'GPU';
  /** Such as `GPU 3`. */
  label: string;
  name: string;
  memoryBytes: number;
  /** For each kind of link, the `id` of the agents that it reaches. */
  links: Record<string, number[]>;
}

/** What like nodes share. */
export interface Hardware {
  cpuModel: string | null;
  kernel: string | null;
  agents: PageAgent[];
}

export interface PageNode extends Pick<Row<'nodes'>, 'host' | 'clock'> {
  /** Its place in `ReportData.hardware`. */
  hardware: number;
}

export interface ReportData
  extends Pick<
    Summary,
    | 'job'
    | 'verdict'
    | 'all_clear'
    | 'time'
    | 'batch'
    | 'steps'
    | 'messages'
    | 'waiting'
    | 'efficiency'
    | 'notes'
    | 'unlinked_kernels'
    | 'pc_sampling'
    | 'replay_error'
    | 'analysed'
  > {
  release: string;
  /** A sentence on CPU, memory, I/O and the GPUs' sensors. */
  usage: string;
  findings: Listed<Finding>;
  states: Listed<WithFolded<Row<'states'>, 'ranks' | 'awaits'>>;
  missingRanks: string;
  /** The mean time of the steps from `step` to the next row's, and when half of them were over. */
  pace: { step: number; ns: number; atNs: number }[];
  roles: Listed<WithFolded<Row<'roles'>, 'ranks'>>;
  /** `PageRank` rows, with their keys stated once, and without the shares that no rank has. */
  ranks: { keys: string[]; rows: unknown[][] };
  nodes: PageNode[];
  hardware: Hardware[];
  kernels: Listed<Row<'calls'>>;
  ranges: Listed<Row<'calls'>>;
  calls: Listed<Row<'calls'>>;
  sites: Listed<Row<'sites'>>;
  functions: Listed<Row<'functions'>>;
  counters: Listed<Row<'counters'>>;
  instructions: Listed<Row<'instructions'>>;
  attFiles: Listed<{ rank: number; file: string }>;
  collectives: Listed<WithFolded<Row<'collectives'>, 'ranks'> & { members: number }>;
  worst: Summary['worst_collectives'];
  criticalPath: Summary['critical_path'];
  skipped: Listed<Row<'skipped_files'>>;
  otherRuns: Listed<Row<'other_runs'>>;
  /** In base64, a byte a cell: 250ths, or 255 where no rank was traced. */
  heatMap: WithFolded<HeatMap, 'transfer' | 'waiting' | 'idle'>;
  /** In base64, a 32-bit float a cell. */
  matrix: WithFolded<MessageMatrix, 'bytes' | 'counts'>;
}
