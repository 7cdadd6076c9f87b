// For how much of each range's time a rank's GPUs compute. Kernels reach the trace late, so that is known only at its end.
import { orderOf } from '../base/order.ts';
import type { TimeUse } from './time-use.ts';

/** Past so many, only every second, fourth, ... of each range is kept. */
const mostKept = 1 << 15;

interface Instance {
  activity: number;
  serial: number;
  startNs: number;
  endNs: number;
}

export class RangeUse {
  private kept: Instance[] = [];
  private readonly counts: number[] = [];
  private stride = 1;
  private room = mostKept;

  add(activity: number, startNs: number, endNs: number): void {
    const serial = this.counts[activity] ?? 0;
    this.counts[activity] = serial + 1;
    if (serial % this.stride > 0 || this.kept.push({ activity, serial, startNs, endNs }) < this.room) return;
    this.stride *= 2;
    this.kept = this.kept.filter((one) => one.serial % this.stride === 0);
    this.room = Math.max(mostKept, 2 * this.kept.length);
  }

  /** By activity. Empty if no kernel computed. */
  shares(use: TimeUse): Map<number, number> {
    const { kept } = this;
    if (kept.length === 0) return new Map();
    const edgesNs = Float64Array.from([...kept.flatMap(({ startNs, endNs }) => [startNs, endNs]), Infinity]);
    const order = orderOf(edgesNs);
    const inOrder = use.computedUntil(Array.from(order, (edge) => edgesNs[edge]));
    if (!inOrder?.at(-1)) return new Map();
    const computedNs = new Float64Array(order.length);
    for (const [at, edge] of order.entries()) computedNs[edge] = inOrder[at];
    const sums = new Map<number, [computedNs: number, allNs: number]>();
    for (const [at, { activity, startNs, endNs }] of kept.entries()) {
      const [ownNs, allNs] = sums.get(activity) ?? [0, 0];
      sums.set(activity, [ownNs + computedNs[2 * at + 1] - computedNs[2 * at], allNs + endNs - startNs]);
    }
    return new Map(Array.from(sums, ([activity, [ownNs, allNs]]) => [activity, ownNs / allNs || 0]));
  }
}
