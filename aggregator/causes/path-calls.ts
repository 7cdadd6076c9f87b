// Deals the time in which the critical path is a rank's host's among its calls and the work before them.
import { Api } from '../../tables/records.ts';
import { grown } from '../base/pool.ts';
import type { Batch, Columns } from '../model/batch.ts';
import { Activities, blocksOnGpu, communicates, isRange, type Kind } from '../profile/activities.ts';
import type { Listeners } from '../profile/listeners.ts';
import { Stretches } from './stretches.ts';

/** Offsets among an activity's times on the path. */
export enum Time {
  inside = 0,
  before = 1,
  fields = 2,
}

export class PathCalls {
  readonly activities = new Activities((kind, number) => this.start(kind, number));
  /** By activity. */
  sums = grown();
  private readonly blocks: boolean[] = [];
  /** Where the host was in a call that waits for the GPU. */
  readonly blocked = new Stretches();
  private lastEndNs = Number.NEGATIVE_INFINITY;

  /** `own` is `onHost` and the part of `onGpu` in which the GPU stood idle. */
  constructor(
    private readonly onHost: Stretches,
    private readonly onGpu: Stretches,
    private readonly own: Stretches,
    private readonly listeners: Listeners,
  ) {}

  add(batch: Batch): void {
    this.activities.use(batch);
    this.listeners.add(batch);
    let row = 0;
    for (const [from, to] of this.listeners.runs) {
      this.addRows(batch.call, row, from);
      row = to;
    }
    this.addRows(batch.call, row, batch.call.length);
  }

  private addRows(call: Columns<'call'>, from: number, length: number): void {
    for (let row = from; row < length; row++) {
      // Most calls lie in the same piece as the call before, wholly on the path or wholly off it.
      const piece = this.own.pieceAt(this.lastEndNs);
      const to = endOfPlainCalls(call, row, length, this.lastEndNs, piece.untilNs);
      if (to > row) {
        if (piece.isCovered) this.addCovered(call, this.activities.ofCalls(call, row, to), row, to);
        this.lastEndNs = call.end[to - 1];
        row = to;
      }
      if (row < length) this.addAny(call, row);
    }
  }

  private addCovered({ start, end }: Columns<'call'>, numbers: Int32Array, from: number, to: number): void {
    const { sums, blocks } = this;
    let { lastEndNs } = this;
    for (let row = from; row < to; row++) {
      const at = numbers[row] * Time.fields;
      const startNs = Math.max(start[row], lastEndNs);
      sums[at + Time.before] += startNs - lastEndNs;
      lastEndNs = end[row];
      sums[at + Time.inside] += lastEndNs - startNs;
      if (blocks[numbers[row]]) sums[at + Time.inside] -= this.block(startNs, lastEndNs);
    }
  }

  private addAny({ start, end, api, name, site }: Columns<'call'>, row: number): void {
    const { activities, own, lastEndNs } = this;
    if (isRange(api[row])) {
      const at = activities.of(api[row] | 0, name[row] | 0, 0) * Time.fields;
      this.sums[at + Time.inside] +=
        this.onHost.overlap(start[row], end[row]) + this.onGpu.overlap(start[row], end[row]);
    }
    // The rank's threads count as one: each moment goes to the first call that ends after it.
    if (!takesTime(api[row]) || end[row] <= lastEndNs) return;
    const number = activities.of(api[row] | 0, name[row] | 0, site[row] | 0);
    const startNs = Math.max(start[row], lastEndNs);
    const blockedNs = this.blocks[number] ? this.block(startNs, end[row]) : 0;
    this.sums[number * Time.fields + Time.before] += own.overlap(lastEndNs, startNs);
    this.sums[number * Time.fields + Time.inside] += own.overlap(startNs, end[row]) - blockedNs;
    this.lastEndNs = end[row];
  }

  /** Returns how much of that time is the host's own stretch of the path. */
  private block(startNs: number, endNs: number): number {
    this.onHost.within(startNs, endNs, (from, to) => this.blocked.add(from, to));
    return this.onHost.overlap(startNs, endNs);
  }

  private start(kind: Kind, number: number): void {
    this.blocks.push(blocksOnGpu(kind));
    if (number * Time.fields === this.sums.length) this.sums = grown(this.sums);
    this.sums.fill(0, number * Time.fields, (number + 1) * Time.fields);
  }
}

const takesTime = (api: number): boolean => communicates(api) || api === Api.hipRuntime;

/** Where the calls from row `from` on stop ending one after the other, and by `untilNs`. */
function endOfPlainCalls(
  { api, end }: Columns<'call'>,
  from: number,
  length: number,
  afterNs: number,
  untilNs: number,
): number {
  let row = from;
  for (
    let lastEndNs = afterNs;
    row < length && end[row] > lastEndNs && end[row] <= untilNs && takesTime(api[row]);
    row++
  ) {
    lastEndNs = end[row];
  }
  return row;
}
