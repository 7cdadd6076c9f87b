// Which matches bear on the clocks, and how.
import { EndpointFlag } from '../../tables/endpoints.ts';
import { entry } from '../base/numbers.ts';
import { isMatched, isOneOperation } from '../match/agreement.ts';
import type { Join } from '../match/join.ts';
import type { ClockEvidence } from './evidence.ts';

type Matches = Pick<Join, 'sides' | 'ends' | 'catalogue' | 'operations' | 'isRccl'>;

export class Witnesses {
  private readonly tracedMembers = new Map<number, number>();
  // One collective's nodes, and the latest entry and earliest exit on each.
  private readonly nodes: Int32Array;
  private readonly enteredNs: Float64Array;
  private readonly leftNs: Float64Array;

  /** `nodeOfRank` is -1 for a rank with no trace. */
  constructor(
    private readonly nodeOfRank: Int32Array,
    private readonly evidence: ClockEvidence,
  ) {
    this.nodes = new Int32Array(evidence.nodes);
    this.enteredNs = new Float64Array(evidence.nodes).fill(Number.NEGATIVE_INFINITY);
    this.leftNs = new Float64Array(evidence.nodes).fill(Number.POSITIVE_INFINITY);
  }

  addMessages({ sides, isRccl }: Matches, rows: number): void {
    const { flags, bytes, communicator, node, readyNs, endNs } = sides;
    for (let send = 0; send < rows; send += 2) {
      const receive = send + 1;
      if ((flags[send] | flags[receive]) & (EndpointFlag.missing | EndpointFlag.uncertain)) continue;
      // An RCCL call only enqueues, so its times say nothing without its kernel.
      if (isRccl[communicator[send]] && !(flags[send] & flags[receive] & EndpointFlag.onGpu)) continue;
      if (bytes[send] === bytes[receive])
        this.evidence.addOrder(node[send], readyNs[send], node[receive], endNs[receive], true);
    }
  }

  addCollectives(matches: Matches, rows: number): void {
    const { sides, ends, operations } = matches;
    for (let first = 0; first < rows; first = ends[first]) {
      if (!this.isTrusted(matches, first)) continue;
      const { pattern, synchronises, vector } = operations[sides.shape[first]];
      if (synchronises) this.addMeeting(matches, first);
      if (!vector && (pattern === 'fromRoot' || pattern === 'toRoot')) this.addRooted(matches, first, pattern);
    }
  }

  private addMeeting(matches: Matches, first: number): void {
    const { nodes, enteredNs, leftNs } = this;
    const { node, readyNs, endNs, flags, bytes } = matches.sides;
    const leastBytes = leastTellingBytes(matches, first);
    let count = 0;
    for (let row = first, end = matches.ends[first]; row < end; row++) {
      if (bytes[row] < leastBytes && !(flags[row] & EndpointFlag.onGpu)) continue;
      const own = node[row];
      if (enteredNs[own] === Number.NEGATIVE_INFINITY) nodes[count++] = own;
      if (readyNs[row] > enteredNs[own]) enteredNs[own] = readyNs[row];
      if (endNs[row] < leftNs[own]) leftNs[own] = endNs[row];
    }
    this.evidence.addMeeting(nodes, count, enteredNs, leftNs);
    for (let at = 0; at < count; at++) {
      enteredNs[nodes[at]] = Number.NEGATIVE_INFINITY;
      leftNs[nodes[at]] = Number.POSITIVE_INFINITY;
    }
  }

  private addRooted(matches: Matches, first: number, pattern: 'fromRoot' | 'toRoot'): void {
    const { node, readyNs, endNs, flags, bytes, member, peerOrRoot } = matches.sides;
    const leastBytes = leastTellingBytes(matches, first);
    const tells = (row: number): boolean => bytes[row] >= leastBytes || (flags[row] & EndpointFlag.onGpu) !== 0;
    const end = matches.ends[first];
    let root = first;
    while (root < end && !(member[root] === peerOrRoot[root] && tells(root))) root++;
    for (let row = first; root < end && row < end; row++) {
      const from = pattern === 'fromRoot' ? root : row;
      const to = pattern === 'fromRoot' ? row : root;
      if (tells(row)) this.evidence.addOrder(node[from], readyNs[from], node[to], endNs[to], false);
    }
  }

  /** An instance that lacks only the members without a trace is as good as a matched one. */
  private isTrusted(matches: Matches, first: number): boolean {
    const { sides, ends, catalogue } = matches;
    const { firstGroup, known, inferred, key, ranks, size } = catalogue.communicators[sides.communicator[first]];
    if (firstGroup !== undefined || !known) return false;
    if (isMatched(matches, first)) return true;
    if (inferred) return false;
    const traced = entry(this.tracedMembers, key, () => ranks.filter((rank) => this.nodeOfRank[rank] >= 0).length);
    if (traced === size || ends[first] - first !== traced || !isOneOperation(matches, first)) return false;
    return sides.peerOrRoot.subarray(first, ends[first]).every((root) => root === sides.peerOrRoot[first]);
  }
}

/**
 * For the members that ran no kernel. An MPI library may return at once from a collective without data, and an RCCL
 * call only enqueues.
 */
function leastTellingBytes({ sides, catalogue, isRccl }: Matches, first: number): number {
  if (isRccl[sides.communicator[first]]) return Number.POSITIVE_INFINITY;
  // Another tool's file need not tell the size.
  const { inferred } = catalogue.communicators[sides.communicator[first]];
  return inferred || catalogue.shapes[sides.shape[first]].operation === 'barrier' ? 0 : 1;
}
