// Which ranks' work the scenarios need to know, and in which stretches.
import { partitionPoint, someOf } from '../base/lists.ts';
import type { Scenario } from '../model/scenario.ts';
import type { Cells, WorkTable } from '../model/work-table.ts';

/** A row is a stretch of one rank, from one edge of the work table's cells to a later one. */
export interface Rows {
  /** By rank, and one more. */
  firstRows: Int32Array;
  /** By row: when it ends. Infinite in a rank's last. */
  endsNs: Float64Array;
}

/** How closely a rank's work is followed. Each grade has the edges of those before it. */
export enum Grade {
  /** Cut only where a change begins or ends. */
  whole = 0,
  /** For dividing each step among many ranks, and placing a function in it. */
  shared = 1,
  /** For holding a rank against its peers. */
  compared = 2,
}

const mostPeers = 15;
/** Of one grade. Past this, a stretch is several cells. */
const mostRows = 1 << 15;
const leastRowsEach = 4;

export const somePeers = (peers: readonly number[]): number[] => someOf(peers, mostPeers);

export class Grid {
  readonly rows: Rows;
  private readonly grades = new Map<number, Grade>();
  /** By grade: the numbers of its edges. A rank also has a row before the first and one after the last. */
  private readonly edges: number[][];

  constructor(size: number, work: WorkTable, scenarios: readonly Scenario[]) {
    const { grades } = this;
    const traced = new Map(work.rows.map(({ rank, edgesNs }) => [rank, edgesNs]));
    const need = (ranks: Iterable<number>, grade: Grade): void => {
      for (const rank of ranks) if (traced.has(rank)) grades.set(rank, Math.max(grade, grades.get(rank) ?? grade));
    };
    const marks = new Set([0, work.edgesNs.length - 1]);
    for (const change of scenarios.flat()) {
      if (change.kind === 'idealNetwork' || change.kind === 'fasterLinks' || change.kind === 'fasterTransfers')
        continue;
      if (change.kind === 'likePeers') need([...change.ranks, ...somePeers(change.peers)], Grade.compared);
      else if (change.kind === 'balance' && change.between === 'steps') need(change.ranks, Grade.shared);
      else if (change.kind === 'relieve') {
        need(change.ranks, Grade.shared);
        need(somePeers(change.peers ?? []), Grade.whole);
      } else need(change.ranks ?? traced.keys(), change.kind === 'faster' ? Grade.shared : Grade.whole);
      if (change.kind !== 'faster' && change.cells) marks.add(change.cells.from).add(change.cells.to);
    }
    const all = [...work.edgesNs.keys()];
    this.edges = [Grade.whole, Grade.shared, Grade.compared].map((grade) => {
      const ranks = [...grades.values()].filter((own) => own >= grade).length;
      const rowsEach = grade === Grade.whole ? 1 : Math.max(leastRowsEach, mostRows / ranks);
      const stride = 2 ** Math.max(0, Math.ceil(Math.log2(all.length / rowsEach)));
      return all.filter((edge) => edge % stride === 0 || marks.has(edge));
    });

    const firstRows = new Int32Array(size + 1);
    for (let rank = 0; rank < size; rank++) {
      firstRows[rank + 1] = firstRows[rank] + (grades.has(rank) ? this.edgesOf(rank).length + 1 : 0);
    }
    const endsNs = new Float64Array(firstRows[size]).fill(Number.POSITIVE_INFINITY);
    for (const [rank, edgesNs] of traced) {
      for (const [at, edge] of this.edgesOf(rank).entries()) endsNs[firstRows[rank] + at] = edgesNs[edge];
    }
    this.rows = { firstRows, endsNs };
  }

  /** The ranks that have rows. */
  ranks(): number[] {
    return [...this.grades.keys()];
  }

  /** The stretches of that grade in `cells`. Without those, the first and the last reach beyond the table. */
  stretches(grade: Grade, { from, to }: Cells = always): Cells[] {
    const edges = [from, ...this.edges[grade].filter((edge) => edge > from && edge < to), to];
    return edges.slice(1).map((end, at) => ({ from: edges[at], to: end }));
  }

  rowsOf(rank: number, { from, to }: Cells = always): number[] {
    const edges = this.edgesOf(rank);
    const rows: number[] = [];
    if (edges.length === 0) return rows;
    const last = partitionPoint(edges, (edge) => edge < to);
    for (let at = partitionPoint(edges, (edge) => edge <= from); at <= last; at++) {
      rows.push(this.rows.firstRows[rank] + at);
    }
    return rows;
  }

  private edgesOf(rank: number): number[] {
    return this.edges[this.grades.get(rank) ?? -1] ?? [];
  }
}

const always: Cells = { from: Number.NEGATIVE_INFINITY, to: Number.POSITIVE_INFINITY };
