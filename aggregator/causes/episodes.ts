// The stretches in which someone stood waiting for a rank's own work. Their sum is what the rank cost the job's elapsed
// time, and their number and sizes tell a habit from an accident.
//
// One episode can span any number of slices. So a slice only lists its delays, and these are joined rank by rank.
import type { RecordWriter } from '../store/spill.ts';
import { Settled, WaitPlace } from '../waits/wait-record.ts';

/** One late arrival of a rank, as all who waited for it in one place saw it. */
export enum Delay {
  end = 0,
  /** The longest of their gains, and the sum of the others. */
  length = 1,
  others = 2,
  place = 3,
  rank = 4,
  fields = 5,
}

/** Takes waits from the last to the first. */
export class DelayWriter {
  /** By rank: its latest delay, to which more waits may belong. */
  private readonly open: Float64Array;

  constructor(
    private readonly spill: RecordWriter,
    private readonly partitionOfRank: Int32Array,
  ) {
    this.open = new Float64Array(partitionOfRank.length * Delay.rank);
  }

  /** The wait has a cause and a gain. */
  add(waits: Float64Array, at: number): void {
    const { open } = this;
    const cause = waits[at + Settled.cause] | 0;
    const place = waits[at + Settled.flags] >>> WaitPlace.shift;
    const gainNs = waits[at + Settled.gain];
    const delay = cause * Delay.rank;
    if (open[delay + Delay.end] !== waits[at + Settled.end] || open[delay + Delay.place] !== place) {
      this.write(cause);
      open[delay + Delay.end] = waits[at + Settled.end];
      open[delay + Delay.length] = open[delay + Delay.others] = 0;
      open[delay + Delay.place] = place;
    }
    open[delay + Delay.others] += Math.min(gainNs, open[delay + Delay.length]);
    if (gainNs > open[delay + Delay.length]) open[delay + Delay.length] = gainNs;
  }

  finish(): void {
    for (let rank = 0; rank < this.partitionOfRank.length; rank++) this.write(rank);
  }

  private write(rank: number): void {
    const { open, spill } = this;
    if (open[rank * Delay.rank + Delay.length] === 0) return;
    const record = spill.reserve(this.partitionOfRank[rank]);
    for (let field = 0; field < Delay.rank; field++) spill.records[record + field] = open[rank * Delay.rank + field];
    spill.records[record + Delay.rank] = rank;
  }
}

/** By rank. */
export interface Episodes {
  totalNs: Float64Array;
  squares: Float64Array;
  count: Float64Array;
  /** Separate delays inside a longer episode, as when other ranks sit in MPI_Finalize through all of them. */
  covered: Float64Array;
  longestNs: Float64Array;
  longestEndNs: Float64Array;
  /** Where the others waited most, if one place has most of it. */
  place: Float64Array;
}

export function emptyEpisodes(ranks: number): Episodes {
  const byRank = (): Float64Array => new Float64Array(ranks);
  const counts = { totalNs: byRank(), squares: byRank(), count: byRank(), covered: byRank() };
  return { ...counts, longestNs: byRank(), longestEndNs: byRank(), place: byRank() };
}

/** Of the ranks from `firstRank` on. Each rank's delays come from the last to the first. */
export class EpisodeFinder {
  private readonly episodes: Episodes;
  private readonly startsNs: Float64Array;
  private readonly endsNs: Float64Array;
  private readonly placeLeadsNs: Float64Array;
  private readonly delayEndsNs: Float64Array;

  constructor(
    private readonly firstRank: number,
    ranks: number,
  ) {
    this.episodes = emptyEpisodes(ranks);
    this.startsNs = new Float64Array(ranks).fill(Number.MAX_VALUE);
    this.endsNs = this.startsNs.slice();
    this.placeLeadsNs = new Float64Array(ranks);
    this.delayEndsNs = new Float64Array(ranks);
  }

  add(delays: Float64Array): void {
    const { startsNs, endsNs, placeLeadsNs, delayEndsNs, firstRank } = this;
    const { covered, place: places } = this.episodes;
    for (let at = 0; at < delays.length; at += Delay.fields) {
      const rank = (delays[at + Delay.rank] | 0) - firstRank;
      const endNs = delays[at + Delay.end];
      const lengthNs = delays[at + Delay.length];
      if (endNs < startsNs[rank]) {
        this.endEpisode(rank);
        endsNs[rank] = delayEndsNs[rank] = endNs;
      } else if (2 * (delayEndsNs[rank] - endNs) > lengthNs && 100 * lengthNs > endsNs[rank] - startsNs[rank]) {
        covered[rank]++;
        delayEndsNs[rank] = endNs;
      }
      // A running vote, in which other places wear down the leader's lead.
      const votesNs = lengthNs + delays[at + Delay.others];
      placeLeadsNs[rank] += delays[at + Delay.place] === places[rank] ? votesNs : -votesNs;
      if (placeLeadsNs[rank] < 0) {
        places[rank] = delays[at + Delay.place];
        placeLeadsNs[rank] *= -1;
      }
      if (endNs - lengthNs < startsNs[rank]) startsNs[rank] = endNs - lengthNs;
    }
  }

  finish(): Episodes {
    for (let rank = 0; rank < this.startsNs.length; rank++) this.endEpisode(rank);
    return this.episodes;
  }

  private endEpisode(rank: number): void {
    const { episodes } = this;
    const lengthNs = this.endsNs[rank] - this.startsNs[rank];
    if (lengthNs === 0) return;
    episodes.totalNs[rank] += lengthNs;
    episodes.squares[rank] += lengthNs * lengthNs;
    episodes.count[rank]++;
    if (lengthNs <= episodes.longestNs[rank]) return;
    episodes.longestNs[rank] = lengthNs;
    episodes.longestEndNs[rank] = this.endsNs[rank];
  }
}
