/** Intervals that do not overlap, added in rising order. */
export class Stretches {
  private readonly starts: number[] = [];
  private readonly ends: number[] = [];
  private readonly before: number[] = [];
  private cursor = 0;
  totalNs = 0;

  add(startNs: number, endNs: number): void {
    const from = Math.max(startNs, this.ends.at(-1) ?? startNs);
    if (endNs <= from) return;
    this.starts.push(from);
    this.ends.push(endNs);
    this.before.push(this.totalNs);
    this.totalNs += endNs - from;
  }

  overlap(startNs: number, endNs: number): number {
    const untilStart = this.until(startNs);
    return this.until(endNs) - untilStart;
  }

  /** Whether the moment after `ns` is covered, and until when that stays so. */
  pieceAt(ns: number): { isCovered: boolean; untilNs: number } {
    this.until(ns);
    if (this.cursor === this.ends.length) return { isCovered: false, untilNs: Number.POSITIVE_INFINITY };
    const isCovered = this.starts[this.cursor] <= ns;
    return { isCovered, untilNs: (isCovered ? this.ends : this.starts)[this.cursor] };
  }

  united(other: Stretches): Stretches {
    const starts = Float64Array.from(this.starts.concat(other.starts)).sort();
    const ends = Float64Array.from(this.ends.concat(other.ends)).sort();
    const both = new Stretches();
    for (const [at, startNs] of starts.entries()) both.add(startNs, ends[at]);
    return both;
  }

  /** Calls `visit` with each part that lies within the interval. */
  within(startNs: number, endNs: number, visit: (startNs: number, endNs: number) => void): void {
    this.until(startNs);
    for (let at = this.cursor; at < this.starts.length && this.starts[at] < endNs; at++) {
      visit(Math.max(startNs, this.starts[at]), Math.min(endNs, this.ends[at]));
    }
  }

  /** The covered time before `ns`. Questions mostly come in order, so the last answer's place is tried first. */
  private until(ns: number): number {
    const { starts, ends } = this;
    let at = this.cursor;
    if ((at < ends.length && ends[at] <= ns) || (at > 0 && ends[at - 1] > ns)) {
      const isNext = ends[at] <= ns && ends[at + 1] > ns;
      let [low, high] = isNext ? [at + 1, at + 1] : [0, ends.length];
      while (low < high) {
        const middle = (low + high) >>> 1;
        if (ends[middle] <= ns) low = middle + 1;
        else high = middle;
      }
      at = this.cursor = low;
    }
    return at === ends.length ? this.totalNs : this.before[at] + Math.max(0, ns - starts[at]);
  }
}
