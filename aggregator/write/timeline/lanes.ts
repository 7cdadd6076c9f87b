// Perfetto pairs each end on a track with the latest begin, so slices on one track must nest. One that does not goes
// to a further track of the same name, which the viewer shows as part of the first.

/** The outermost slices on a track so far, in order. */
interface Lane {
  track: number;
  count: number;
  /** Start and end of each. */
  times: Float64Array;
}

export class Lanes {
  private readonly lanes: Lane[] = [];

  /** Without `nest`, no slice is put around earlier ones. */
  constructor(
    private readonly newTrack: () => number,
    private readonly nest: boolean,
  ) {}

  /** The track for a slice. Slices that come in order of their ends need the fewest. */
  trackFor(startNs: number, endNs: number): number {
    for (const lane of this.lanes) {
      const kept = this.slicesBefore(lane, startNs, endNs);
      if (kept < 0) continue;
      if (endNs > startNs) push(lane, this.nest ? kept : 0, startNs, endNs);
      return lane.track;
    }
    this.lanes.push({ track: this.newTrack(), count: 0, times: new Float64Array(64) });
    return this.trackFor(startNs, endNs);
  }

  /**
   * How many of the lane's slices end before this one, the others lying within it; -1 if it does not fit. It cannot
   * hold a slice that starts at the same instant, for that one's begin is already written.
   */
  private slicesBefore({ count, times }: Lane, startNs: number, endNs: number): number {
    if (count === 0 || times[2 * count - 1] <= startNs || endNs === startNs) return count;
    if (!this.nest || times[2 * count - 1] > endNs) return -1;
    let [low, high] = [0, count];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (times[2 * middle] > startNs) high = middle;
      else low = middle + 1;
    }
    return low === 0 || times[2 * low - 1] <= startNs ? low : -1;
  }
}

function push(lane: Lane, index: number, startNs: number, endNs: number): void {
  if (2 * index === lane.times.length) {
    const grown = new Float64Array(2 * lane.times.length);
    grown.set(lane.times);
    lane.times = grown;
  }
  lane.times[2 * index] = startNs;
  lane.times[2 * index + 1] = endNs;
  lane.count = index + 1;
}
