// All that a replay remembers between two nanoseconds, and how a slice's guess at it is joined to the truth.
//
// Adding one number to all of a scenario's times changes nothing but that. So a slice can start from shifts of 0: once
// its ranks have met, its state differs from the true one by such a number, and does so to the slice's end.
import { isDeepStrictEqual } from 'node:util';
import { Network, Track } from '../../tables/replay.ts';
import { addon, type ReplayArrays, type ReplayRules } from '../store/addon.ts';
import type { Spill } from '../store/spill.ts';

export interface Rules extends ReplayRules {
  /** The buckets before which the job's shifts are read off. */
  readings: number[];
}

/** Of the tracks, it has only those that were used: for each its number, its fields and its shifts. */
export type Snapshot = Omit<ReplayArrays, 'shifts'> & Pick<ReplayState, 'readings'>;

/** A slot's id and its real time come before its times in the scenarios. */
const slotHead = 2;

export class ReplayState implements ReplayArrays {
  readonly tracks: Float64Array;
  readonly shifts: Float64Array;
  slots: Float64Array = new Float64Array(0);
  named: Float64Array = new Float64Array(0);
  /** By each of `rules.readings` so far: `jobShiftsNs` before that bucket. */
  readonly readings = new Map<number, Float64Array>();
  private readonly scenarios: number;

  /** `startsNs` goes by track. */
  constructor(
    private readonly rules: Rules,
    startsNs: Float64Array,
  ) {
    this.scenarios = rules.networks.length / Network.fields;
    this.tracks = new Float64Array(startsNs.length * Track.fields).fill(Number.NEGATIVE_INFINITY);
    for (const [track, ns] of startsNs.entries()) {
      this.tracks[track * Track.fields + Track.at] = ns;
      this.tracks.fill(0, track * Track.fields + Track.transfer, (track + 1) * Track.fields);
    }
    this.shifts = new Float64Array(startsNs.length * this.scenarios);
  }

  /** Goes through those buckets, and gives their `Transfers`; or the cells of their work, if the rules have no scenario. */
  run({ paths, counts }: Spill, first: number, end: number): Float64Array[] {
    const { readings } = this.rules;
    const edges = [first, ...readings.filter((bucket) => bucket > first && bucket < end), end];
    return edges.slice(1).map((to, at) => {
      const { slots, named, cells } = addon().replay(
        this.rules,
        this,
        paths,
        edges[at],
        counts.subarray(edges[at], to),
      );
      [this.slots, this.named] = [slots, named];
      if (to > first && readings.includes(to)) this.readings.set(to, this.jobShiftsNs());
      return cells;
    });
  }

  /** By scenario: how much later than in the real run the job has come this far. */
  jobShiftsNs(): Float64Array {
    const tracks = this.tracks.length / Track.fields;
    const realNs = this.reachedNs(0, tracks);
    return Float64Array.from({ length: this.scenarios }, (_, one) => this.reachedNs(0, tracks, one) - realNs);
  }

  /** How far the furthest of the tracks from `from` up to `to` has come, in that scenario or else in the real run. */
  reachedNs(from: number, to: number, scenario?: number): number {
    let mostNs = Number.NEGATIVE_INFINITY;
    for (let track = from; track < to; track++) {
      const shiftNs = scenario === undefined ? 0 : this.shifts[track * this.scenarios + scenario];
      mostNs = Math.max(mostNs, this.tracks[track * Track.fields + Track.at] + shiftNs);
    }
    return mostNs;
  }

  transferNs(rank: number, part = Track.transfer): number {
    const { tracksPerRank } = this.rules;
    let ns = 0;
    for (let track = rank * tracksPerRank; track < (rank + 1) * tracksPerRank; track++) {
      ns += this.tracks[track * Track.fields + part];
    }
    return ns;
  }

  snapshot(): Snapshot {
    const { scenarios, tracks, shifts, slots, named } = this;
    const used: number[] = [];
    for (let track = 0; track * Track.fields < tracks.length; track++) {
      if (tracks[track * Track.fields + Track.used] !== 1) continue;
      used.push(track);
      for (let field = 0; field < Track.fields; field++) used.push(tracks[track * Track.fields + field]);
      for (let scenario = 0; scenario < scenarios; scenario++) used.push(shifts[track * scenarios + scenario]);
    }
    return { tracks: new Float64Array(used), slots, named, readings: new Map(this.readings) };
  }

  /**
   * A guess went from `early`, where this state is, to `late`. If the two agree there in all that the guess went on to
   * use, this state jumps to `late`. Returns whether it did.
   */
  jump(early: Snapshot, late: Snapshot): boolean {
    const { scenarios } = this;
    const offsets = early.tracks.length === late.tracks.length ? this.offsetsFrom(early) : undefined;
    if (!offsets) return false;
    for (let at = 0; at < late.tracks.length; at += 1 + Track.fields + scenarios) {
      const track = late.tracks[at];
      this.tracks.set(late.tracks.subarray(at + 1, at + 1 + Track.transfer), track * Track.fields);
      for (let field = Track.transfer; field < Track.fields; field++) {
        this.tracks[track * Track.fields + field] += late.tracks[at + 1 + field] - early.tracks[at + 1 + field];
      }
      for (let scenario = 0; scenario < scenarios; scenario++) {
        this.shifts[track * scenarios + scenario] = late.tracks[at + 1 + Track.fields + scenario] + offsets[scenario];
      }
    }
    this.slots = late.slots.map((value, at) => value + (offsets[(at % (slotHead + scenarios)) - slotHead] ?? 0));
    this.named = late.named;
    for (const [bucket, shiftsNs] of late.readings) {
      if (!early.readings.has(bucket))
        this.readings.set(
          bucket,
          shiftsNs.map((ns, one) => ns + (offsets[one] || 0)),
        );
    }
    return true;
  }

  /** By scenario: how far this state is ahead of the guess. Undefined unless that is all they differ in. */
  private offsetsFrom({ tracks, slots, named }: Snapshot): Float64Array | undefined {
    const { scenarios } = this;
    if (slots.length !== this.slots.length || !isDeepStrictEqual(named, this.named)) return undefined;
    const offsets = new Float64Array(scenarios).fill(Number.NaN);
    const agree = (own: Float64Array, from: number, guess: Float64Array, guessFrom: number): boolean => {
      for (let scenario = 0; scenario < scenarios; scenario++) {
        const offset = own[from + scenario] - guess[guessFrom + scenario];
        if (Number.isNaN(offsets[scenario])) offsets[scenario] = offset;
        if (offset !== offsets[scenario]) return false;
      }
      return true;
    };
    for (let at = 0; at < tracks.length; at += 1 + Track.fields + scenarios) {
      const track = tracks[at];
      for (let field = 0; field < Track.used; field++) {
        if (tracks[at + 1 + field] !== this.tracks[track * Track.fields + field]) return undefined;
      }
      if (!agree(this.shifts, track * scenarios, tracks, at + 1 + Track.fields)) return undefined;
    }
    for (let at = 0; at < slots.length; at += slotHead + scenarios) {
      const isSame = slots[at] === this.slots[at] && slots[at + 1] === this.slots[at + 1];
      if (!isSame || !agree(this.slots, at + slotHead, slots, at + slotHead)) return undefined;
    }
    return offsets;
  }
}
