// What the job's communication says about its clocks. If something left node A at `s` on A's clock and had reached
// node B by `r` on B's, then at that moment B's clock was at most `r - s` ahead of A's.
import type { Job } from '../model/job.ts';
import { addBound, addPoint, type Series } from './series.ts';

export interface NodePair {
  low: number;
  high: number;
  /** Bounds on how far `high` is ahead, by `low`'s time, and the reverse. */
  upward: Series;
  downward: Series;
  /** How much later synchronising collectives ended on `high`, by `low`'s time. */
  ends: Series;
  hasMessages: boolean;
  hasCollectives: boolean;
}

const finestWindowNs = 250e6;
const windowLimits = { fewest: 32, most: 4096, overAllNodes: 1 << 17, fewestOnAnyJob: 4 };
const pairLimits = { overAllNodes: 1 << 15, perNode: 16 };
const pointsPerWindow = 4;

export class ClockEvidence {
  readonly nodes: number;
  readonly windows: number;
  readonly windowNs: number;
  readonly pairs = new Map<number, NodePair>();
  private readonly peers: Int32Array;
  private readonly mostPeers: number;

  constructor(job: Pick<Job, 'nodes' | 'endNs'>, mostWindows = windowLimits.most) {
    const nodes = Math.max(1, job.nodes.length);
    this.nodes = nodes;
    const wanted = Math.min(mostWindows, Math.max(windowLimits.fewest, job.endNs / finestWindowNs));
    const affordable = Math.max(windowLimits.fewestOnAnyJob, windowLimits.overAllNodes / nodes);
    this.windows = Math.floor(Math.min(wanted, affordable));
    this.windowNs = pointsPerWindow * Math.ceil(Math.max(job.endNs, 1e6) / this.windows / pointsPerWindow);
    this.peers = new Int32Array(nodes);
    this.mostPeers = Math.max(pairLimits.perNode, pairLimits.overAllNodes / nodes);
  }

  /** Something left `from` at `sentNs`, and had reached `to` by `arrivedNs`. */
  addOrder(from: number, sentNs: number, to: number, arrivedNs: number, isMessage: boolean): void {
    const pair = from !== to && this.pairOf(Math.min(from, to), Math.max(from, to), false);
    if (!pair) return;
    this.addBound(from < to ? pair.upward : pair.downward, sentNs, arrivedNs);
    if (isMessage) pair.hasMessages = true;
    else pair.hasCollectives = true;
  }

  /**
   * Nobody on the first `count` of `nodes` left before everybody had entered. The times go by node. Pairing each node
   * with the lowest keeps the work linear.
   */
  addMeeting(nodes: Int32Array, count: number, enteredNs: Float64Array, leftNs: Float64Array): void {
    let lowest = nodes[0];
    for (let at = 1; at < count; at++) lowest = Math.min(lowest, nodes[at]);
    for (let at = 0; at < count; at++) {
      const node = nodes[at];
      const pair = node !== lowest && this.pairOf(lowest, node, true);
      if (!pair) continue;
      pair.hasCollectives = true;
      this.addBound(pair.upward, enteredNs[lowest], leftNs[node]);
      this.addBound(pair.downward, enteredNs[node], leftNs[lowest]);
      const laterNs = leftNs[node] - leftNs[lowest];
      if (Number.isFinite(laterNs)) addPoint(pair.ends, this.windowNs / pointsPerWindow, leftNs[lowest], laterNs);
    }
  }

  export(): NodePair[] {
    return [...this.pairs.values()];
  }

  absorb(pairs: NodePair[]): void {
    for (const { low, high, upward, downward, ends, hasMessages, hasCollectives } of pairs) {
      const pair = this.pairOf(low, high, ends.length > 0);
      if (!pair) continue;
      pair.upward = joined(pair.upward, upward, this.windowNs, addBound);
      pair.downward = joined(pair.downward, downward, this.windowNs, addBound);
      pair.ends = joined(pair.ends, ends, this.windowNs / pointsPerWindow, addPoint);
      pair.hasMessages ||= hasMessages;
      pair.hasCollectives ||= hasCollectives;
    }
  }

  private addBound(series: Series, sentNs: number, arrivedNs: number): void {
    if (Number.isFinite(arrivedNs - sentNs)) addBound(series, this.windowNs, sentNs, arrivedNs - sentNs);
  }

  /** Where all nodes talk to all, there is no room for a pair whose nodes both have enough peers already. */
  private pairOf(low: number, high: number, always: boolean): NodePair | undefined {
    const key = low * this.peers.length + high;
    let pair = this.pairs.get(key);
    if (!pair && (always || Math.min(this.peers[low], this.peers[high]) < this.mostPeers)) {
      pair = { low, high, upward: [], downward: [], ends: [], hasMessages: false, hasCollectives: false };
      this.pairs.set(key, pair);
      this.peers[low]++;
      this.peers[high]++;
    }
    return pair;
  }
}

function joined(series: Series, more: Series, stepNs: number, add: typeof addBound): Series {
  if (series.length === 0) return more.slice();
  for (let at = 0; at < more.length; at += 2) add(series, stepNs, more[at], more[at + 1]);
  return series;
}
