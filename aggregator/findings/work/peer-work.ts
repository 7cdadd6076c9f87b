// How far each rank's own work lies above its peers', cell by cell, and whether chance could have done that.
import { largest, median, scatterOf, sum } from '../../base/numbers.ts';
import { type Cells, sumOver, type WorkRow } from '../../model/work-table.ts';

/** The share of healthy jobs in which each test may single out some rank. */
const falseAlarms = 0.002;
const leastSteadiness = 3.5;
const fewestCells = 3;
export const fewestToTell = 8;
/** A cell's excess is a spike from so many times the usual scatter. */
const spikeScatters = 4;
/** No accident is so many times the longest that happens to other ranks. */
export const spikeOverOthers = 3;
/** Healthy ranks differ by less. */
export const leastExcess = 0.03;
/** Cores speed up and slow down for seconds at a time. What is so many times the usual member's worst spell is more than that. */
const wanderMargin = 2.5;
/** Of the work. */
const mostDrift = 0.1;
/** Long sums vary so many times as much as twos where there is drift. A run shows only its short part, so that counts for more. */
const [leastDrifting, driftWeight] = [1.5, 5];
const mostCompared = 32;

/** Members go by their index in `rows`. */
export class PeerWork {
  /** By member and cell: its work less the median of the others'. It is 0 outside `cells`. */
  readonly excessNs: Float64Array[];
  /** The median member's work, by cell. */
  readonly usualNs: Float64Array;
  readonly scatterNs: number;
  /** What may be lost in one stretch to the job's own noise. */
  readonly wanderNs: number;
  /** The excess in scatters, with its tails drawn in so that one accident proves nothing; its mean is 0 and its variance 1. */
  private readonly scores: Float64Array[];
  private readonly spikesNs: number[];
  /** The two longest spikes that are different members'. */
  private readonly longest: { member: number; ns: number }[];

  constructor(
    readonly rows: WorkRow[],
    readonly cells: Cells,
  ) {
    const [size, { from, to }] = [rows.length, cells];
    this.excessNs = rows.map(() => new Float64Array(to));
    this.usualNs = new Float64Array(to);
    const sorted = new Float64Array(size);
    const [low, high] = [(size - 2) >> 1, (size - 1) >> 1];
    for (let cell = from; cell < to; cell++) {
      for (let member = 0; member < size; member++) sorted[member] = rows[member].workNs[cell];
      sorted.sort();
      this.usualNs[cell] = sorted[high];
      for (let member = 0; member < size; member++) {
        const ns = rows[member].workNs[cell];
        const othersNs = (sorted[ns > sorted[low] ? low : low + 1] + sorted[ns > sorted[high] ? high : high + 1]) / 2;
        this.excessNs[member][cell] = ns - othersNs;
      }
    }
    const usualScatter = (series: Float64Array[]): number =>
      lowMedian(series.map((values) => scatterOf(values.subarray(from, to))));
    // Among a few, one rank's spikes show in the excess of all, but not in their own work.
    const ownNs = size <= 3 ? 2 * usualScatter(rows.map(({ workNs }) => workNs)) : Number.POSITIVE_INFINITY;
    this.scatterNs = Math.max(
      Math.min(usualScatter(this.excessNs), ownNs),
      (0.003 * sumOver(this.usualNs, cells)) / (to - from),
      1,
    );
    this.scores = standardised(this.excessNs, this.scatterNs, cells);
    const driftNs = Math.max(this.scatterNs / 2, ((leastExcess / 2) * sumOver(this.usualNs, cells)) / (to - from));
    const spellsNs = this.excessNs.map((excess) => worstSpellOf(excess, cells, driftNs)).sort((a, b) => a - b);
    this.wanderNs = wanderMargin * spellsNs[low];
    const spikes = rows.map((_, member) => this.spikesOf(member).map(({ ns }) => ns));
    this.spikesNs = spikes.map(sum);
    const longest = spikes.map((all, member) => ({ member, ns: Math.max(spikeScatters * this.scatterNs, ...all) }));
    this.longest = longest.sort((a, b) => b.ns - a.ns).slice(0, 2);
  }

  /** Where the member is slower than its peers step after step, if it is anywhere. */
  slowStretchOf(member: number): Cells | undefined {
    const [scores, { cells }] = [this.scores[member], this];
    const scoreOf = (part: Cells): number => sumOver(scores, part) / Math.sqrt(part.to - part.from);
    const tries = this.rows.length * (cells.to - cells.from);
    const parts = [0.5, 1.5]
      .map((drift) => heaviestPart(scores, cells, drift))
      .filter((part) => part.to - part.from >= fewestCells && scoreOf(part) >= leastScoreAmong(tries) + 0.5);
    if (scoreOf(cells) >= leastScoreAmong(this.rows.length)) parts.push(cells);
    if (parts.length === 0) return this.isPlainlySlow(member) ? cells : undefined;
    const surest = parts.reduce((a, b) => (scoreOf(b) > scoreOf(a) ? b : a));
    // The likeliest edges of a shift are where the scores cross half of it.
    const level = sumOver(scores, surest) / (surest.to - surest.from);
    const part = heaviestPart(scores, cells, level / 2);
    const rest = cells.to - cells.from - (part.to - part.from);
    const restLevel = (sumOver(scores, cells) - sumOver(scores, part)) / rest;
    const isLocal = rest >= fewestCells && (level - restLevel) * Math.sqrt(Math.min(rest, part.to - part.from)) >= 4;
    if (!isLocal && parts.includes(cells)) return cells;
    // A rank that is slow throughout may still be slower in a part.
    return restLevel * Math.sqrt(rest) >= leastScoreAmong(this.rows.length) && restLevel > level / 3 ? cells : part;
  }

  /** A few steps tell no scatter, so there it must be well above the others in each. */
  private isPlainlySlow(member: number): boolean {
    const { from, to } = this.cells;
    // How unlikely it is to be the last in each by chance.
    const odds = this.rows.length ** (to - from - 1);
    const least = odds >= 1 / falseAlarms ? leastExcess : 0.1;
    const isAbove = (ns: number, cell: number): boolean => cell < from || ns >= least * this.usualNs[cell];
    return to - from < fewestToTell && odds >= 16 && this.excessNs[member].every(isAbove);
  }

  /** Whether its excess stands out from its own scatter too, by Student's t. */
  isSteadyIn(member: number, { from, to }: Cells): boolean {
    const excess = this.excessNs[member].subarray(from, to);
    const meanNs = sum(excess) / excess.length;
    const variance = sum(excess.map((ns) => (ns - meanNs) ** 2)) / Math.max(1, excess.length - 1);
    return meanNs >= leastSteadiness * Math.sqrt(variance / excess.length);
  }

  /**
   * Whether drift could have given its excess there. Where a cell's excess follows from those before it, as with a core's
   * speed, many cells are few trials. The other members tell by how much, apart from a shift in that stretch.
   */
  couldDrift(member: number, part: Cells): boolean {
    const { from, to } = this.cells;
    const [all, length] = [to - from, part.to - part.from];
    const meanNs = sumOver(this.excessNs[member], part) / length;
    const mostNs = (mostDrift * sumOver(this.usualNs, part)) / length;
    if (all < 2 * fewestToTell || meanNs >= mostNs) return false;
    const compared = this.excessNs.slice(0, mostCompared).filter((_, one) => one !== member);
    const rests = compared.map((excess) => {
      const inside = sumOver(excess, part) / length;
      const outside = (sumOver(excess, this.cells) - inside * length) / (all - length);
      const levelIn = (cell: number): number => (cell >= part.from && cell < part.to ? inside : outside);
      return excess.slice(from, to).map((ns, at) => Math.max(-mostNs, Math.min(mostNs, ns - levelIn(from + at))));
    });
    const varianceOver = (cells: number): number => sum(rests.map((rest) => meanSquareOf(rest, cells))) / rests.length;
    // Sums of independent cells vary the same for each cell. Twos are the least, as a step's work may lie across an edge.
    const long = Math.max(5, Math.min(length, Math.floor(all / 5)));
    const variance = varianceOver(long) / (1 - ((length < all ? 2 : 1) * long) / all);
    const drifting = variance - leastDrifting * varianceOver(2);
    if (!(drifting > 0)) return false;
    const errorNs = Math.sqrt((variance + driftWeight * drifting) / length);
    return meanNs < leastScoreAmong((this.rows.length * all) / length) * errorNs;
  }

  /** Of two, whether it only kept the pace that both had, while the other became faster. */
  isOutrun(member: number, part: Cells): boolean {
    if (this.rows.length !== 2) return false;
    const { from, to } = this.cells;
    const leadIn = (cell: number): number => this.excessNs[member][cell] / this.usualNs[cell];
    const all = Array.from({ length: to - from }, (_, at) => from + at);
    const level = all.filter((cell) => Math.abs(leadIn(cell)) < leastExcess);
    const behind = all.filter((cell) => cell >= part.from && cell < part.to && leadIn(cell) >= leastExcess);
    if (Math.min(level.length, behind.length) < fewestToTell) return false;
    const [riseNs, otherNs] = [member, 1 - member].map((one) => {
      const [before, after] = [level, behind].map((cells) => median(cells.map((cell) => this.rows[one].workNs[cell])));
      return after - before;
    });
    return -otherNs > 2 * Math.max(Math.abs(riseNs), this.scatterNs);
  }

  /** How much a member's work differs from one cell to the next, beyond what all share, as a share of it. */
  variation(): number {
    const { from, to } = this.cells;
    const mostNs = spikeScatters * this.scatterNs;
    const variances = this.excessNs.map((excess) => {
      const usualNs = median(excess.subarray(from));
      // A step's last work may lie in the next cell, so cells go by twos.
      return meanSquareOf(
        excess.slice(from).map((ns) => Math.max(-mostNs, Math.min(mostNs, ns - usualNs))),
        2,
      );
    });
    // The peers' median has scatter of its own.
    return (
      Math.sqrt(median(variances) / (1 + 1 / (this.rows.length - 1))) /
      (sumOver(this.usualNs, this.cells) / (to - from))
    );
  }

  /** The cells in which it stands far out. */
  spikesOf(member: number): (Cells & { ns: number })[] {
    const spikes: (Cells & { ns: number })[] = [];
    for (let cell = this.cells.from; cell < this.cells.to; cell++) {
      const ns = this.excessNs[member][cell];
      if (ns > spikeScatters * this.scatterNs) spikes.push({ from: cell, to: cell + 1, ns });
    }
    return spikes;
  }

  /** Whether it has more of the spikes than chance gives. They count by weight: many short ones and a long one are about one. */
  spikesByHabit(member: number): boolean {
    const ownNs = this.spikesNs[member];
    const count = ownNs ** 2 / sum(this.spikesOf(member).map(({ ns }) => ns ** 2));
    if (!(count >= 2.5)) return false;
    const share = ownNs / sum(this.spikesNs);
    const isPlain =
      (count >= 3.5 && ownNs / count >= spikeOverOthers * this.longest[Number(this.longest[0].member === member)].ns) ||
      (share >= 0.9 && ownNs >= 0.1 * sumOver(this.usualNs, this.cells));
    return isPlain || binomialTail(count, count / share, 1 / this.rows.length) < falseAlarms / this.rows.length;
  }

  outliersIn(part: Cells, leastShare: number): Outlier[] {
    return outliersAmong(
      this.rows.map(({ workNs }) => sumOver(workNs, part)),
      leastShare,
    );
  }
}

export interface Outlier {
  member: number;
  excessNs: number;
}

/** Those that stand clear of the spread among the rest, the greatest first. Where the times rise evenly, there are none. */
export function outliersAmong(timesNs: number[], leastShare: number): Outlier[] {
  const totals = timesNs.map((ns, member) => ({ member, ns }));
  totals.sort((a, b) => b.ns - a.ns);
  const before = { sums: [0], squares: [0] };
  for (const { ns } of totals) {
    before.sums.push((before.sums.at(-1) as number) + ns - totals[totals.length >> 1].ns);
    before.squares.push((before.squares.at(-1) as number) + (ns - totals[totals.length >> 1].ns) ** 2);
  }
  for (let count = totals.length >> 1; count > 0; count--) {
    // Only the upper half of the rest tells their spread, since a rank with little work accuses nobody.
    const [low, high] = [(totals.length + count) >> 1, (totals.length + count - 1) >> 1];
    const usualNs = (totals[low].ns + totals[high].ns) / 2;
    const offNs = usualNs - totals[totals.length >> 1].ns;
    const [sums, squares] = [before.sums, before.squares].map((values) => values[low] - values[count]);
    const spreadNs =
      Math.sqrt(Math.max(0, squares - 2 * offNs * sums + (low - count) * offNs ** 2) / (low - count)) || 0;
    const leastNs = Math.max(leastShare * usualNs, (leastScoreAmong(totals.length) - 0.5) * spreadNs);
    if (totals[count - 1].ns - usualNs < leastNs || totals[count - 1].ns === usualNs) continue;
    return totals.slice(0, count).map(({ member, ns }) => ({ member, excessNs: ns - usualNs }));
  }
  return [];
}

const lowMedian = (values: number[]): number => values.toSorted((a, b) => a - b)[(values.length - 1) >> 1];

/** What the greatest of so many normal scores stays under. */
export const leastScoreAmong = (tries: number): number => Math.sqrt(2 * Math.log(tries / falseAlarms));

function standardised(excesses: Float64Array[], scatterNs: number, cells: Cells): Float64Array[] {
  const length = cells.to - cells.from;
  let squares = 0;
  const all = excesses.map((excess) => {
    const scores = new Float64Array(excess.length);
    for (let cell = cells.from; cell < cells.to; cell++) {
      const score = excess[cell] / scatterNs;
      scores[cell] = Math.abs(score) < 2 ? score : Math.sign(score) * (2 + 2 * Math.log(Math.abs(score) / 2));
      if (cell > cells.from) squares += (scores[cell] - scores[cell - 1]) ** 2 / 2;
    }
    return scores;
  });
  // Noise only ever delays, which lifts every rank's mean above the median.
  const mean = Math.max(0, lowMedian(all.map((scores) => sumOver(scores, cells) / length)));
  const wandering = lowMedian(all.map((scores) => scatterOf(scores.subarray(cells.from), Math.ceil(length / 16))));
  const deviation = Math.max(1, wandering, Math.sqrt(squares / all.length / Math.max(1, length - 1)));
  for (const scores of all)
    for (let cell = cells.from; cell < cells.to; cell++) scores[cell] = (scores[cell] - mean) / deviation;
  return all;
}

/** The run of cells with the greatest sum, once each has lost `drift`. */
export function heaviestPart(values: Float64Array, { from, to }: Cells, drift: number): Cells {
  const best = { from, to: from + 1 };
  let [most, total, start] = [Number.NEGATIVE_INFINITY, 0, from];
  for (let cell = from; cell < to; cell++) {
    if (total <= 0) [total, start] = [0, cell];
    total += values[cell] - drift;
    if (total > most) [most, best.from, best.to] = [total, start, cell + 1];
  }
  return best;
}

/** Of the sums of every `length` values in a row, for each value. */
function meanSquareOf(values: Float64Array, length: number): number {
  let [total, squares] = [0, 0];
  for (let at = 0; at < values.length; at++) {
    total += values[at] - (values[at - length] ?? 0);
    if (at >= length - 1) squares += total ** 2;
  }
  return squares / length / Math.max(1, values.length - length + 1);
}

/** The greatest sum that a run of cells has beyond `driftNs` each. One long cell is no spell. */
function worstSpellOf(excessNs: Float64Array, cells: Cells, driftNs: number): number {
  const smooth = excessNs.map((ns, cell) => {
    const [before, after] = [excessNs[cell - 1] ?? 0, excessNs[cell + 1] ?? 0];
    return Math.max(Math.min(before, after), Math.min(ns, Math.max(before, after))) - driftNs;
  });
  return Math.max(0, sumOver(smooth, heaviestPart(smooth, cells, 0)));
}

/** Chernoff's bound on the chance of `hits` or more in `trials`, which need not be whole. */
function binomialTail(hits: number, trials: number, chance: number): number {
  const share = Math.min(1, hits / trials);
  if (share <= chance) return 1;
  const rest = share < 1 ? (1 - share) * Math.log((1 - share) / (1 - chance)) : 0;
  return Math.exp(-trials * (share * Math.log(share / chance) + rest));
}

/** What a job whose ranks meet in every cell loses to the differences among these, once each has lost its `meansNs`. */
export function lossOver(rows: WorkRow[], { from, to }: Cells, meansNs = rows.map(() => 0)): number {
  let lossNs = 0;
  for (let cell = from; cell < to; cell++) {
    const works = rows.map(({ workNs }, member) => workNs[cell] - meansNs[member]);
    lossNs += largest(works) - sum(works) / works.length;
  }
  return lossNs;
}
