// Each rank's own work, step by step. Own work is the time outside exposed communication, as POP's useful time is;
// in a trace of kernels alone, it is the time in those that compute.

export interface Span {
  startNs: number;
  endNs: number;
}

/** The cells from `from` up to, but without, `to`. */
export interface Cells {
  from: number;
  to: number;
}

export interface WorkRow {
  rank: number;
  /** Where each cell starts on this rank, and where the last one ends. A rank may be steps ahead of another. */
  edgesNs: Float64Array;
  /** By cell. */
  workNs: Float64Array;
  /** The part of that in which a kernel computed; null without a GPU. */
  kernelNs: Float64Array | null;
  /** By cell: the time in which recording was paused, which is no work. Null if it never was. */
  pausedNs: Float64Array | null;
  /** How often it went round its own loop, which need not be the job's. */
  laps: number;
}

/**
 * The time from MPI_Init to MPI_Finalize, in cells. Within the steps a cell is one step, or as many as keep the table
 * small. Before and after them, and in a job without steps, cells are even slices of time.
 */
export interface WorkTable {
  /** Of the traced ranks, in order. */
  rows: WorkRow[];
  /** The median rank's. */
  edgesNs: Float64Array;
  /** By edge: how many steps lie before it. */
  stepsBefore: Float64Array;
  /** Null if the job has none. */
  steps: Cells | null;
  /** It holds only the part of the job that was asked for. */
  isPart: boolean;
}

/** Ranks that do the same thing, and so can be compared. */
export interface Role {
  name: string;
  ranks: number[];
  /** It has next to no work because it only answers the others. */
  serves: boolean;
  /** Of a pipeline. */
  isStage: boolean;
  /** For a master or a server. */
  isWorker: boolean;
}

export function sumOver(byCell: ArrayLike<number>, { from, to }: Cells): number {
  let total = 0;
  for (let cell = from; cell < to; cell++) total += byCell[cell];
  return total;
}

export const spanOver = ({ edgesNs }: Pick<WorkRow, 'edgesNs'>, { from, to }: Cells): Span => ({
  startNs: edgesNs[from],
  endNs: edgesNs[to],
});

export const lengthOver = ({ edgesNs }: Pick<WorkRow, 'edgesNs'>, { from, to }: Cells): number =>
  edgesNs[to] - edgesNs[from];

export const recordedOver = (row: WorkRow, cells: Cells): number =>
  lengthOver(row, cells) - (row.pausedNs ? sumOver(row.pausedNs, cells) : 0);

export const allCells = ({ edgesNs }: WorkTable): Cells => ({ from: 0, to: edgesNs.length - 1 });

/** What shares, efficiencies and findings are taken over. */
export const judgedCells = (table: WorkTable): Cells => table.steps ?? allCells(table);

export const stepsIn = ({ stepsBefore }: WorkTable, { from, to }: Cells): number => stepsBefore[to] - stepsBefore[from];

export const overlapOf = (a: Cells, b: Cells): number => Math.max(0, Math.min(a.to, b.to) - Math.max(a.from, b.from));

/** How long the judged time goes on for the others, after a rank that left far earlier for MPI_Finalize. */
export function leftEarlyNs(work: WorkTable, row: WorkRow): number {
  const cells = judgedCells(work);
  const isShort = lengthOver(row, cells) < 0.9 * lengthOver(work, cells);
  return isShort ? Math.max(0, work.edgesNs[cells.to] - row.edgesNs[cells.to]) : 0;
}
