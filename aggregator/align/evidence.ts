// What the job's communication says about its clocks. If something left node A at `s` on A's clock and had reached
// node B by `r` on B's, then at that moment B's clock was at most `r - s` ahead of A's.
import { sum } from '../base/numbers.ts';
import type { Job } from '../model/job.ts';
import { addBound, addPoint, emptySeries, type Series } from './series.ts';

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

  /**
   * In one array, since V8 boxes each number of a list that it deserialises. Pair after pair: its nodes, what it has,
   * and each series as its length and its numbers. A pair is in one of the `shares`.
   */
  export(share = 0, shares = 1): Float64Array {
    const pairs = [...this.pairs.values()].filter(({ high }) => high % shares === share);
    const out = new Float64Array(
      sum(pairs.map((pair) => 7 + pair.ends.length + pair.upward.length + pair.downward.length)),
    );
    let at = 0;
    for (const { low, high, upward, downward, ends, hasMessages, hasCollectives } of pairs) {
      out.set([low, high, Number(hasMessages), Number(hasCollectives)], at);
      at += 4;
      for (const series of [ends, upward, downward]) {
        out[at++] = series.length;
        out.set(series, at);
        at += series.length;
      }
    }
    return out;
  }

  absorb(exported: Float64Array): void {
    for (let at = 0; at < exported.length; ) {
      const ends = at + 4;
      const upward = ends + 1 + exported[ends];
      const downward = upward + 1 + exported[upward];
      const pair = this.pairOf(exported[at] | 0, exported[at + 1] | 0, exported[ends] > 0);
      if (pair) {
        pair.hasMessages ||= exported[at + 2] === 1;
        pair.hasCollectives ||= exported[at + 3] === 1;
        addAll(pair.ends, exported, ends, this.windowNs / pointsPerWindow, addPoint);
        addAll(pair.upward, exported, upward, this.windowNs, addBound);
        addAll(pair.downward, exported, downward, this.windowNs, addBound);
      }
      at = downward + 1 + exported[downward];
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
      pair = {
        low,
        high,
        upward: emptySeries(),
        downward: emptySeries(),
        ends: emptySeries(),
        hasMessages: false,
        hasCollectives: false,
      };
      this.pairs.set(key, pair);
      this.peers[low]++;
      this.peers[high]++;
    }
    return pair;
  }
}

/** `exported` has a series' length at `from`. */
function addAll(series: Series, exported: Float64Array, from: number, stepNs: number, add: typeof addBound): void {
  const end = from + 1 + exported[from];
  if (series.length === 0) for (let at = from + 1; at < end; at++) series.push(exported[at]);
  else for (let at = from + 1; at < end; at += 2) add(series, stepNs, exported[at], exported[at + 1]);
}
