// When a side of a non-blocking operation was really ready for its partners. Most MPIs move nothing while the app
// computes, so a side holds the others until the call that completes it. With a progress thread, or where the post has
// sent all there is, it does not. The times tell which it was: the others leave soon after that call begins.
import { type EndpointColumns, EndpointFlag } from '../../tables/endpoints.ts';
import { partitionPoint } from '../base/lists.ts';
import type { Join } from '../match/join.ts';
import { shortestWaitNs } from './waits.ts';

/** All MPIs can send less than this without its receiver. */
export const surelyEagerBytes = 4096;
/** Some still hold a small message, or its send, until the partner waits. That is believed only on closer timing. */
const [leastStuckNs, closeTimes] = [50_000, 16];

/** When one side of a message stopped holding up the other. */
export function releaseOf(sides: EndpointColumns, waiter: number, cause: number): number {
  const { readyNs, startNs, endNs } = sides;
  const stuckNs = startNs[cause] - Math.max(startNs[waiter], readyNs[cause]);
  if (stuckNs <= 0) return readyNs[cause];
  const afterNs = endNs[waiter] - startNs[cause];
  // The cause's calls just before, which complete other requests, move this one too.
  const isLater = afterNs > 0 || (afterNs > -leastStuckNs && !(sides.flags[waiter] & EndpointFlag.amongOthers));
  const isSoon =
    sides.bytes[waiter] >= surelyEagerBytes && afterNs > 0
      ? stuckNs > afterNs
      : stuckNs > Math.max(leastStuckNs, closeTimes * Math.abs(afterNs));
  return isLater && isSoon ? startNs[cause] : readyNs[cause];
}

/** How far the clocks may have put a side's end before the moment that released it. `errorsNs` goes by node. */
export function slackOf(sides: EndpointColumns, errorsNs: Float64Array, waiter: number, cause: number): number {
  const { node, startNs, endNs } = sides;
  if (node[waiter] === node[cause]) return 0;
  return Math.min(errorsNs[node[waiter]] + errorsNs[node[cause]], (endNs[waiter] - startNs[waiter]) / 4);
}

export const isNonBlocking = ({ flags }: EndpointColumns, row: number): boolean =>
  (flags[row] & EndpointFlag.nonBlocking) !== 0;

export class CollectiveProgress {
  /** The rows of the collective at hand, by their starts. */
  private order: number[] = [];
  /** Those before this one in `order` held the others until their starts. */
  private holders = 0;
  private lastPosted = 0;

  /** `errorsNs` has the bound on each node's clock. */
  constructor(
    private readonly join: Pick<Join, 'sides' | 'ends'>,
    private readonly errorsNs: Float64Array,
  ) {}

  /** Moves `readyNs` to `startNs` for the members that held the others until then. Returns whether there are any. */
  settle(first: number): boolean {
    const { calledNs, readyNs, startNs, endNs } = this.join.sides;
    const { order } = this;
    order.length = 0;
    let lastPosted = first;
    for (let row = first; row < this.join.ends[first]; row++) {
      order.push(row);
      if (calledNs[row] > calledNs[lastPosted]) lastPosted = row;
    }
    order.sort((a, b) => startNs[a] - startNs[b]);
    let holders = 0;
    // Of the members that came to their waits before, the one that stayed until latest.
    for (let at = 1, stayer = order[0]; at < order.length; at++) {
      const row = order[at];
      const afterNs = endNs[stayer] - startNs[row];
      const wasThere = afterNs >= -this.slackNs(stayer, row) && startNs[row] - startNs[order[0]] >= shortestWaitNs;
      // A transfer that went on by itself would have had more time left than had passed.
      if (wasThere && afterNs < startNs[row] - calledNs[lastPosted]) holders = at + 1;
      if (endNs[row] > endNs[stayer]) stayer = row;
    }
    for (let at = 0; at < holders; at++) readyNs[order[at]] = startNs[order[at]];
    [this.holders, this.lastPosted] = [holders, lastPosted];
    return holders > 0;
  }

  /** Whose wait or post was the last that this member needed. It may have left before the last holder came. */
  causeOf(row: number): number {
    const { calledNs, startNs, endNs } = this.join.sides;
    const { order, holders, lastPosted } = this;
    const last = order[holders - 1];
    if (startNs[last] <= endNs[row] + this.slackNs(row, last)) return last;
    const holder = order[partitionPoint(order, (other) => startNs[other] <= endNs[row]) - 1] ?? row;
    return startNs[holder] > calledNs[lastPosted] ? holder : lastPosted;
  }

  /** When the member stopped waiting for that cause. */
  releaseOf(row: number, cause: number): number {
    const { calledNs, readyNs, endNs } = this.join.sides;
    return readyNs[cause] <= endNs[row] + this.slackNs(row, cause) ? readyNs[cause] : calledNs[cause];
  }

  private slackNs(waiter: number, cause: number): number {
    return slackOf(this.join.sides, this.errorsNs, waiter, cause);
  }
}
