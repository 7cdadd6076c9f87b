// What report.html carries.
import type { HeatMap, MessageMatrix } from '../../model/merge.ts';
import type { RankRuns } from '../../model/rank-runs.ts';
import type { Finding, Summary } from '../../model/summary.ts';
import type { Share, TimeShares } from '../../model/time-shares.ts';
import type { CloserData } from './closer/data.ts';
import type { PackedRanks } from './packed-ranks.ts';

/** The first rows of a list of `of`. */
export interface Listed<Row> {
  rows: Row[];
  of: number;
}

type Row<List extends keyof Summary> = Summary[List] extends (infer Each)[] ? Each : never;
type WithFolded<Each, Lists extends keyof Each> = Omit<Each, Lists> & Record<Lists, string>;

type WithRanks<Each> = Omit<Each, 'ranks'> & { ranks: string; runs: RankRuns };

/** The shares are in nanoseconds of `wall_ns`, and useful work is all in `compute`. */
export interface PageRank extends TimeShares, Pick<Row<'ranks'>, 'rank' | 'cpus' | 'gpus' | 'complete' | 'wall_ns'> {
  node: number;
  /** The part of its useful work that had communication beside it. */
  hidden_ns: number;
  caused_wait_ns: number;
  critical_path_ns: number;
}

export interface PageFinding extends Finding {
  /** How much of its window the critical path spends on its ranks. */
  onPathNs?: number;
}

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
  closer: CloserData;
  /** A sentence on CPU, memory, I/O and the GPUs' sensors. */
  usage: string;
  findings: Listed<PageFinding>;
  states: Listed<WithRanks<WithFolded<Row<'states'>, 'awaits'>>>;
  missingRanks: string;
  /** The mean time of the steps from `step` to the next row's, and when half of them were over. */
  pace: { step: number; ns: number; atNs: number }[];
  roles: Listed<WithRanks<Row<'roles'>>>;
  ranks: PackedRanks;
  /** What the ranks' shares are of: `the job`, `the steps` or `that part`. */
  ranksOver: string;
  /** Of the steps' time, if the job is judged by them. */
  waitingInSteps: number | null;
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
  collectives: Listed<WithRanks<Row<'collectives'>> & { members: number }>;
  worst: Summary['worst_collectives'];
  criticalPath: Summary['critical_path'];
  skipped: Listed<Row<'skipped_files'>>;
  otherRuns: Listed<Row<'other_runs'>>;
  /** In base64, a byte a cell: 250ths. */
  heatMap: Omit<HeatMap, 'shares'> & { shares: Partial<Record<Share, string>> };
  /** In base64, a 32-bit float a cell. */
  matrix: WithFolded<MessageMatrix, 'bytes' | 'counts'>;
}
