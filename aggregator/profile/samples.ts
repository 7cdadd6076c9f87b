// One process's stack samples, summed by place. Nothing here has a name yet.
import { SampleFlag } from '../../tables/records.ts';
import { addTo, entry } from '../base/numbers.ts';
import type { Columns } from '../model/batch.ts';

const firstOwnBit = 2 ** Object.keys(SampleFlag).length;

/**
 * `SampleFlag`'s bits, and
 * - `helper`: not on the main thread of the rank's main process;
 * - `standing`: on a helper that was blocked in this one place for nearly all of the run;
 * - `outside`: before the end of MPI_Init, or after the start of MPI_Finalize.
 */
export const SampleKind = { ...SampleFlag, helper: firstOwnBit, standing: 2 * firstOwnBit, outside: 4 * firstOwnBit };
export const sampleKinds = 8 * firstOwnBit;

export interface SampledPlace {
  stack: number;
  offset: number;
  kind: number;
  ns: number;
}

/** Either is NaN until its call has been read. */
interface WorkSpan {
  workStartNs: number;
  workEndNs: number;
}

/** A running vote for the place in which a thread was blocked longest. */
interface HelperThread {
  totalNs: number;
  leader: number;
  leadNs: number;
  leaderNs: number;
}

/** Past these, new instructions count for their function, and then new stacks for none. */
const [placesWithOffsets, mostPlaces] = [100_000, 200_000];
const [offsets, stacks] = [2 ** 22, 2 ** 20];
const mostHelpers = 4096;

const keyOf = (stack: number, offset: number, kind: number): number => (stack * offsets + offset) * sampleKinds + kind;
const within = (value: number, limit: number): number => (value > 0 && value < limit ? value : 0);

export class SampleSums {
  private readonly places = new Map<number, number>();
  private readonly helpers = new Map<number, HelperThread>();
  private mainNs = 0;

  constructor(
    readonly mainThread: number | null,
    private readonly span: WorkSpan = { workStartNs: Number.NaN, workEndNs: Number.NaN },
  ) {}

  /** `nsOf` gives how much of a row counts. */
  add(rows: Columns<'stackSample'>, nsOf = (row: number): number => rows.duration[row]): void {
    const { workStartNs, workEndNs } = this.span;
    for (let row = 0; row < rows.length; row++) {
      const ns = nsOf(row);
      if (!(ns > 0)) continue;
      const isHelper = rows.thread[row] !== this.mainThread;
      let kind = (rows.flags[row] & (firstOwnBit - 1)) | (isHelper ? SampleKind.helper : 0);
      const isResting = isHelper && (kind & SampleKind.blocked) !== 0;
      // A row goes by its middle. A sum of samples has none, and is inside if any of it may be.
      const halfNs = ns < rows.end[row] - rows.start[row] ? 0 : ns / 2;
      const isOutside = !(rows.end[row] - halfNs > workStartNs) || rows.start[row] + halfNs >= workEndNs;
      if (isOutside && !isResting) kind |= SampleKind.outside;
      const key = this.keyWithRoom(within(rows.stack[row], stacks), within(rows.offset[row], offsets), kind);
      addTo(this.places, key, ns);
      if (isHelper) this.vote(rows.thread[row], isResting ? key : -1, ns);
      else this.mainNs += ns;
    }
  }

  finish(): SampledPlace[] {
    for (const { totalNs, leader, leaderNs } of this.helpers.values()) {
      if (leader < 0 || leaderNs < 0.95 * totalNs || totalNs < this.mainNs / 2) continue;
      addTo(this.places, leader, -leaderNs);
      addTo(this.places, leader + SampleKind.standing, leaderNs);
    }
    const hasStart = !Number.isNaN(this.span.workStartNs);
    const found: SampledPlace[] = [];
    for (const [key, ns] of this.places) {
      const place = Math.floor(key / sampleKinds);
      const kind = (key % sampleKinds) & ~(hasStart ? 0 : SampleKind.outside);
      if (ns > 0) found.push({ stack: Math.floor(place / offsets), offset: place % offsets, kind, ns });
    }
    return found;
  }

  private keyWithRoom(stack: number, offset: number, kind: number): number {
    const { places } = this;
    const key = keyOf(stack, kind & SampleKind.inCall ? 0 : offset, kind);
    if (places.size < placesWithOffsets || places.has(key)) return key;
    const ofFunction = keyOf(stack, 0, kind);
    return places.size < mostPlaces || places.has(ofFunction) ? ofFunction : keyOf(0, 0, kind);
  }

  private vote(id: number, key: number, ns: number): void {
    if (this.helpers.size === mostHelpers && !this.helpers.has(id)) return;
    const thread = entry(this.helpers, id, newHelper);
    thread.totalNs += ns;
    thread.leadNs += key === thread.leader ? ns : -ns;
    if (thread.leadNs < 0) Object.assign(thread, { leader: key, leadNs: -thread.leadNs, leaderNs: 0 });
    if (key === thread.leader) thread.leaderNs += ns;
  }
}

const newHelper = (): HelperThread => ({ totalNs: 0, leader: -1, leadNs: 0, leaderNs: 0 });
