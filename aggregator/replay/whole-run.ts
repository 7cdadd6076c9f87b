// From the replay of a thinned job's windows to what a change saves over its whole run.
//
// Each window's gain counts for all of its part. But windows are a sample, while the table of own work is exact. So the
// gain is corrected by how much more or less work the change takes off in the whole run than the windows make it seem.
import { entry, largest, median, sum } from '../base/numbers.ts';
import type { Change, Scenario } from '../model/scenario.ts';
import { joined, lengthOf, totalLengthOf, windowsIn } from '../model/spans.ts';
import { sampledParts, type Thinning } from '../model/thinning.ts';
import {
  allCells,
  type Cells,
  judgedCells,
  overlapOf,
  spanOver,
  stepsIn,
  sumOver,
  type WorkTable,
} from '../model/work-table.ts';
import { sampledOver, type TimeCurve } from '../profile/time-curve.ts';

/** Fewer windows or steps, or those that show less of a change, cannot tell what part of it delays the job. */
const [leastShown, fewestWindows, fewestSteps] = [1 / 3, 3, 16];
/** At a window's edges, partners and pieces of work are missing. */
const [stepsAtEdges, blurWithoutSteps] = [2, 0.25];

type OfWork = Extract<Change, { kind: 'likePeers' | 'redeal' | 'balance' | 'scale' | 'relieve' }>;

const changesWork = (change: Change): change is OfWork =>
  ['likePeers', 'redeal', 'balance', 'scale', 'relieve'].includes(change.kind);

/** A cell of many steps hides what varies among them. */
const evensSteps = (change: Change): boolean => change.kind === 'balance' && change.between === 'steps';

export function gapsOf(thinning: Thinning | undefined): Float64Array {
  const edgesNs = joined(thinning?.windows ?? []).flatMap(({ startNs, endNs }) => [startNs, endNs]);
  return Float64Array.from(thinning ? [Number.NEGATIVE_INFINITY, ...edgesNs, Number.POSITIVE_INFINITY] : []);
}

export class WholeRun {
  private readonly work: WorkTable;
  private readonly curves: TimeCurve[];
  /** By rank. */
  private readonly rowOf: Map<number, number>;
  /** By the edges of some cells, and by row. */
  private readonly works = new Map<string, Record<'exactNs' | 'sampledNs', Float64Array>>();

  constructor(
    { work, ranks }: { work: WorkTable; ranks: { curve: TimeCurve }[] },
    private readonly thinning: Thinning,
  ) {
    this.work = work;
    this.curves = ranks.map(({ curve }) => curve);
    this.rowOf = new Map(work.rows.map(({ rank }, row) => [rank, row]));
  }

  /** A time that is to be taken off the whole run becomes the windows' share of it. */
  inWindows(changes: Scenario): Scenario {
    const { work, thinning } = this;
    const shares = work.edgesNs.subarray(1).map((endNs, cell) => {
      const span = { startNs: work.edgesNs[cell], endNs };
      return totalLengthOf(windowsIn(thinning.windows, span)) / lengthOf(span) || 0;
    });
    return changes.map((change) =>
      change.kind === 'relieve'
        ? { ...change, ns: change.ranks.map((_, at) => this.reliefOf(change, at).map((ns, cell) => ns * shares[cell])) }
        : change,
    );
  }

  /** By scenario, from the job's shifts at the end of each part. */
  shiftsOver(readings: (Float64Array | undefined)[]): Float64Array {
    const totalsNs = new Float64Array(readings.at(-1)?.length ?? 0);
    let beforeNs = totalsNs.slice();
    for (const [part, { weight }] of this.thinning.parts.entries()) {
      const shiftsNs = readings[part]?.slice() ?? beforeNs;
      for (let one = 0; one < totalsNs.length; one++) totalsNs[one] += weight * (shiftsNs[one] - beforeNs[one]);
      beforeNs = shiftsNs;
    }
    return totalsNs;
  }

  /** `savingNs` is what the windows make it seem. */
  corrected(changes: Scenario, savingNs: number): number {
    const { exactNs, sampledNs, gainNs, blurredNs } = this.takenOff(changes.filter(changesWork));
    // Work that is evened out gains nothing in a window's first step.
    const wholeNs = savingNs / (changes.some(evensSteps) ? 1 - this.edgesIn(judgedCells(this.work)) / stepsAtEdges : 1);
    if (!(exactNs > 0)) return wholeNs;
    // How much of that work delays the job: the table's answer stands, as far as the windows do not rule it out.
    const sure = sampledNs >= leastShown * exactNs ? 1 - blurredNs / exactNs : 0;
    const seen = Math.max(0, Math.min(1, savingNs / sampledNs));
    const delaying = sure > 0 ? Math.max(seen * sure, Math.min(seen / sure ** 2, gainNs / exactNs)) : gainNs / exactNs;
    const restNs = changes.every((change) => changesWork(change) && !evensSteps(change))
      ? 0
      : wholeNs - delaying * sampledNs;
    return Math.min(this.work.edgesNs[allCells(this.work).to], delaying * exactNs + restNs);
  }

  /** With no replay at all: as if the ranks met all the time, and went at the pace of the busiest. */
  savingByWork(changes: Scenario): number | null {
    return changes.every(changesWork) ? Math.round(this.takenOff(changes).gainNs) : null;
  }

  /** The share of these cells that their windows say nothing sure of. */
  private blurIn(cells: Cells): number {
    const { work, thinning } = this;
    const span = spanOver(work, cells);
    const inside = windowsIn(thinning.windows, span);
    const later = inside.filter(({ weight }) => weight !== 1);
    if (later.length < fewestWindows) {
      const seen = (totalLengthOf(inside) - totalLengthOf(later)) / lengthOf(span);
      // A delay that outlasts the detail shows nobody waiting for it.
      return seen >= 1 || seen * stepsIn(work, cells) >= fewestSteps ? Math.max(0, 1 - seen) : 1;
    }
    return this.edgesIn(cells);
  }

  /** The share of these cells that the edges of their windows stand for. */
  private edgesIn(cells: Cells): number {
    const later = windowsIn(this.thinning.windows, spanOver(this.work, cells)).filter(({ weight }) => weight > 1);
    const steps = stepsIn(this.work, cells);
    return steps > 0 ? Math.min(1, (stepsAtEdges * sum(later.map(({ weight }) => weight))) / steps) : blurWithoutSteps;
  }

  /** The most that a rank works less, in the table and by the windows; and how much less the busiest rank then works. */
  private takenOff(changes: readonly OfWork[]): Record<'exactNs' | 'sampledNs' | 'gainNs' | 'blurredNs', number> {
    const all = allCells(this.work);
    const edges = [...new Set(changes.flatMap(({ cells = all }) => [cells.from, cells.to]))].sort((a, b) => a - b);
    const taken = { exactNs: 0, sampledNs: 0, gainNs: 0, blurredNs: 0 };
    for (const [at, to] of edges.slice(1).entries()) {
      const cells = { from: edges[at], to };
      const works = this.worksIn(cells);
      const made = changes.filter((change) => overlapOf(change.cells ?? all, cells) > 0);
      for (const kind of ['exactNs', 'sampledNs'] as const) {
        const afterNs = works[kind].slice();
        for (const change of made) this.make(change, afterNs, cells);
        const lessNs = largest(works[kind].map((ns, row) => ns - afterNs[row]));
        taken[kind] += lessNs;
        if (kind === 'sampledNs') continue;
        taken.gainNs += largest(works[kind]) - largest(afterNs);
        taken.blurredNs += Math.max(0, lessNs) * this.blurIn(cells);
      }
    }
    return taken;
  }

  private worksIn(cells: Cells): Record<'exactNs' | 'sampledNs', Float64Array> {
    const { work, thinning, curves } = this;
    return entry(this.works, `${cells.from} ${cells.to}`, () => ({
      exactNs: Float64Array.from(work.rows, ({ workNs }) => sumOver(workNs, cells)),
      sampledNs: Float64Array.from(
        work.rows,
        (row, at) => sampledOver(curves[at], sampledParts(thinning, spanOver(row, cells))).workNs,
      ),
    }));
  }

  /** `worksNs` goes by row. */
  private make(change: OfWork, worksNs: Float64Array, cells: Cells): void {
    const rowsOf = (ranks: readonly number[]): number[] => ranks.flatMap((rank) => this.rowOf.get(rank) ?? []);
    const rows = rowsOf(change.ranks);
    if (change.kind === 'likePeers' || change.kind === 'redeal') {
      const usualNs = median(rowsOf(change.peers).map((row) => worksNs[row]));
      for (const row of rows) worksNs[row] = Math.min(worksNs[row], usualNs);
    } else if (change.kind === 'balance') {
      const meanNs = sum(rows.map((row) => worksNs[row])) / rows.length;
      for (const row of rows) worksNs[row] = meanNs;
    } else if (change.kind === 'scale') for (const row of rows) worksNs[row] *= change.factor;
    else {
      for (const [at, row] of rows.entries()) {
        const share = sumOver(this.reliefOf(change, at), cells) / sumOver(this.work.rows[row].workNs, cells) || 0;
        worksNs[row] *= Math.max(0, 1 - share);
      }
    }
  }

  /** By cell, for the rank at that place in the change. */
  private reliefOf(
    { ranks, ns, cells = allCells(this.work) }: Extract<Change, { kind: 'relieve' }>,
    at: number,
  ): Float64Array {
    const own = ns[at];
    if (typeof own !== 'number') return own;
    const { workNs } = this.work.rows[this.rowOf.get(ranks[at]) ?? 0];
    const share = own / sumOver(workNs, cells) || 0;
    return workNs.map((cellNs) => share * cellNs);
  }
}
