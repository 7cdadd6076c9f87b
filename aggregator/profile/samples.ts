// One process's stack samples, summed by place. Nothing here has a name yet.
import { SampleFlag } from '../../tables/records.ts';
import { addTo, entry, sum } from '../base/numbers.ts';
import type { Columns } from '../model/batch.ts';
import type { HostThread } from './host-thread.ts';
import { SampleBalance } from './sample-balance.ts';

const firstOwnBit = 2 ** Object.keys(SampleFlag).length;

/**
 * `SampleFlag`'s bits, and
 * - `helper`: not on the main thread of the rank's main process;
 * - `standing`: on a helper that was blocked in this one place for nearly all of the run;
 * - `outside`: before the end of MPI_Init, or after the start of MPI_Finalize.
 */
export const SampleKind = { ...SampleFlag, helper: firstOwnBit, standing: 2 * firstOwnBit, outside: 4 * firstOwnBit };
const sampleKinds = 8 * firstOwnBit;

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

/** What the main thread's samples are held to. */
export interface MainCalls {
  thread: HostThread;
  periodNs: number;
  /** Some are only in totals, and not in `thread`. */
  areSummed: boolean;
}

/** A running vote for the place in which a thread was blocked longest. */
interface HelperThread {
  totalNs: number;
  /** With no stack. A thread that only wakes now and then has its waits for a core here. */
  unseenNs: number;
  leader: number;
  leadNs: number;
  leaderNs: number;
}

/** Past these, new instructions count for their function, and then new stacks for none. */
const [placesWithOffsets, mostPlaces] = [100_000, 200_000];
const [offsets, stacks] = [2 ** 22, 2 ** 20];
const mostHelpers = 4096;

/** MPI_Init and MPI_Finalize are sampled more densely than waiting is, so they are not scaled with the other calls. */
const isSetup = (kind: number): boolean => (kind & SampleKind.inCall) !== 0 && (kind & SampleKind.outside) !== 0;

const keyOf = (stack: number, offset: number, kind: number): number => (stack * offsets + offset) * sampleKinds + kind;
const within = (value: number, limit: number): number => (value > 0 && value < limit ? value : 0);

export class SampleSums {
  private readonly places = new Map<number, number>();
  private readonly helpers = new Map<number, HelperThread>();
  readonly balance: SampleBalance | undefined;
  private mainNs = 0;
  private scales = { own: 1, inCalls: 1, unseenNs: 0 };

  constructor(
    readonly mainThread: number | null,
    private readonly span: WorkSpan = { workStartNs: Number.NaN, workEndNs: Number.NaN },
    private readonly calls?: MainCalls,
  ) {
    this.balance = calls && new SampleBalance(calls.periodNs, calls.thread, (key, ns) => addTo(this.places, key, ns));
  }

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
      const flags = isSetup(kind) ? kind | SampleKind.blocked : kind;
      if (isHelper || !this.balance) addTo(this.places, key, ns);
      else if (this.calls?.areSummed) this.balance.addSum(key, flags, ns);
      else this.balance.add({ key, flags, startNs: rows.start[row], endNs: rows.start[row] + ns });
      if (isHelper) this.vote(rows.thread[row], isResting ? key : -1, ns, rows.stack[row] === 0);
      else this.mainNs += ns;
    }
    this.balance?.settle(false);
  }

  /** Comes after the balance's last `settle`. `workCallsNs` is the time of all threads' calls, but MPI_Init and MPI_Finalize. */
  endCalls(workCallsNs: number): void {
    const { balance } = this;
    if (!balance) return;
    const { helper, inCall, outside } = SampleKind;
    const timeOf = (bits: number): number =>
      sum(Array.from(this.places, ([key, ns]) => (((key % sampleKinds) & bits) === bits ? ns : 0)));
    if (!this.calls?.areSummed) this.scales = balance.scales();
    // Totals do not say which thread made a call.
    else if (timeOf(helper | inCall) === 0)
      this.scales = balance.scales(workCallsNs + (this.hasStart ? timeOf(outside | inCall) : 0));
  }

  private get hasStart(): boolean {
    return !Number.isNaN(this.span.workStartNs);
  }

  finish(): SampledPlace[] {
    for (const { totalNs, unseenNs, leader, leaderNs } of this.helpers.values()) {
      const seenNs = totalNs - Math.min(unseenNs, totalNs / 3);
      if (leader < 0 || leaderNs < 0.95 * seenNs || totalNs < this.mainNs / 2) continue;
      addTo(this.places, leader, -leaderNs);
      addTo(this.places, leader + SampleKind.standing, leaderNs);
    }
    const { own, inCalls, unseenNs } = this.scales;
    const found: SampledPlace[] = [];
    if (unseenNs >= 1) found.push({ stack: 0, offset: 0, kind: SampleKind.inCall, ns: Math.round(unseenNs) });
    for (const [key, bookedNs] of this.places) {
      const place = Math.floor(key / sampleKinds);
      const kind = (key % sampleKinds) & ~(this.hasStart ? 0 : SampleKind.outside);
      const isExact = kind & (SampleKind.helper | SampleKind.blocked) || isSetup(key % sampleKinds);
      const ns = Math.round(bookedNs * (isExact ? 1 : kind & SampleKind.inCall ? inCalls : own));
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

  private vote(id: number, key: number, ns: number, isUnseen: boolean): void {
    if (this.helpers.size === mostHelpers && !this.helpers.has(id)) return;
    const thread = entry(this.helpers, id, newHelper);
    thread.totalNs += ns;
    if (isUnseen && key < 0) {
      thread.unseenNs += ns;
      return;
    }
    thread.leadNs += key === thread.leader ? ns : -ns;
    if (thread.leadNs < 0) Object.assign(thread, { leader: key, leadNs: -thread.leadNs, leaderNs: 0 });
    if (key === thread.leader) thread.leaderNs += ns;
  }
}

const newHelper = (): HelperThread => ({ totalNs: 0, unseenNs: 0, leader: -1, leadNs: 0, leaderNs: 0 });
