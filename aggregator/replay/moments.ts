// Writes the moments of tables/replay.ts.
import { Moment, MomentFlag, MomentKind, replayLimits, WorkKey } from '../../tables/replay.ts';
import { bucketAt } from '../base/lists.ts';
import { entry, hashOf } from '../base/numbers.ts';
import type { IdlePiece } from '../model/gpu-use.ts';
import type { RecordWriter } from '../store/spill.ts';

export const mostNames = WorkKey.count / WorkKey.named - 1;
/** The kinds, and those that meet. */
export const momentSorts = MomentKind.count + 1;
export const noSlot = 0;
export const streamTracks = 7;

/** How long after its start a kernel that communicates has its place in the order of moments. */
export const openingNs = (lengthNs: number): number => Math.min(replayLimits.overlapNs, Math.floor(lengthNs / 2));

export const kernelKey = (name: string): number => WorkKey.kernel | ((hashOf(name) >>> 6) << 1);

const idleKeys = new Map<IdlePiece, number>();

/** Of the pieces of a host's and its streams' time in which the GPUs are idle for that reason. */
export const idleKey = (reason: IdlePiece): number => entry(idleKeys, reason, () => kernelKey(`(idle: ${reason})`));

/** Deals moments into buckets of time. */
export class MomentWriter {
  private bucket = 0;
  private slots = 0;

  /** Of `writers` that write one job's moments, it is number `writer`. */
  constructor(
    private readonly spill: RecordWriter,
    private readonly edgesNs: number[],
    private readonly writer: number,
    private readonly writers: number,
  ) {}

  newSlot(): number {
    return ++this.slots * this.writers + this.writer;
  }

  add(kind: MomentKind, ns: number, track: number, slot: number, lengthNs: number, flags: number, key: number): void {
    const { edgesNs, spill } = this;
    if (ns < edgesNs[this.bucket] || ns >= edgesNs[this.bucket + 1]) this.bucket = bucketAt(edgesNs, ns);
    const at = spill.reserve(this.bucket * momentSorts + (flags & MomentFlag.meets ? MomentKind.count : kind));
    const { records } = spill;
    records[at + Moment.order] = ns * MomentKind.count + kind;
    records[at + Moment.track] = track;
    records[at + Moment.slot] = slot;
    records[at + Moment.length] = lengthNs;
    records[at + Moment.flags] = flags;
    records[at + Moment.key] = key;
  }
}
