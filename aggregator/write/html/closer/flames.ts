// One tree of sampled functions, with the times of the job, its roles, some ranks and their peers.
import { addTo, entry } from '../../../base/numbers.ts';
import type { Frame } from '../../../model/frames.ts';
import type { Merge } from '../../../model/merge.ts';
import { baseName } from '../../../model/names.ts';
import { SampleKind } from '../../../profile/samples.ts';
import type { FlameData, FlameKind, FlameNode, FlameView } from './data.ts';
import { cut } from './texts.ts';

/** So many ranks are read for the whole job, and at least so many for a role. */
const [ranksOfJob, ranksOfRole] = [256, 16];
const mostRoles = 8;
const mostNodes = 1200;
/** Of the view in which a node is widest. */
const leastShare = 0.0005;

/** By node: its own time. */
type Times = Map<number, number>;

export function flameData(merge: Merge, telling: number[]): FlameData | null {
  const { summary } = merge;
  if (summary.functions.length === 0) return null;
  const tree = new FlameTree(merge);
  const traced = summary.ranks.map(({ rank }) => rank);
  const ofJob = new Set(spreadOver(traced, ranksOfJob));
  const groups: { title: string; ranks: number; times: Times[] }[] = [];
  const add = (title: string, ranks: number[]): number | null => {
    const known = ranks.filter((rank) => ofJob.has(rank));
    const read = known.length >= ranksOfRole ? known : spreadOver(ranks, ranksOfRole);
    const times = read.map((rank) => tree.timesOf(rank)).filter(({ size }) => size > 0);
    return times.length > 0 ? groups.push({ title, ranks: ranks.length, times }) - 1 : null;
  };
  if (add('the whole job', traced) === null) return null;
  if (summary.roles.length > 1) for (const { name, ranks } of summary.roles.slice(0, mostRoles)) add(cut(name), ranks);
  const ranks = telling.flatMap((rank) => {
    const view = add(`rank ${rank}`, [rank]);
    if (view === null) return [];
    const blamed = new Set(summary.findings.find((finding) => finding.ranks.includes(rank))?.ranks);
    const role = summary.roles.find((one) => one.ranks.includes(rank))?.ranks ?? traced;
    const peers = role.filter((other) => !blamed.has(other));
    return { rank, view, peers: blamed.size > 0 && groups.length < 64 ? add('its peers', peers) : null };
  });
  const totals = groups.map(({ times }) => tree.meanTotals(times));
  const kept = widest(totals);
  const places = new Map(kept.map((node, place) => [node, place]));
  return {
    nodes: kept.map((node) => ({ ...tree.nodes[node], parent: places.get(tree.nodes[node].parent) ?? -1 })),
    views: groups.map(({ title, ranks: count, times }, view): FlameView => {
      return { title, ranks: count, read: times.length, us: kept.map((node) => Math.round(totals[view][node] / 1e3)) };
    }),
    ranks,
  };
}

/** In order. No caller is narrower than its callee, and it comes first, so it is kept with it. */
function widest(totals: Float64Array[]): number[] {
  const shares = new Float64Array(totals[0].length);
  for (const ns of totals)
    for (let node = 0; node < ns.length; node++) shares[node] = Math.max(shares[node], ns[node] / ns[0]);
  const wide = [...shares.keys()].filter((node) => shares[node] >= leastShare);
  return wide
    .sort((a, b) => shares[b] - shares[a])
    .slice(0, mostNodes)
    .sort((a, b) => a - b);
}

/** One from each of `most` equal parts, at a place that varies, since every eighth rank is often alike. */
function spreadOver(ranks: number[], most: number): number[] {
  if (ranks.length <= most) return ranks;
  const edge = (part: number): number => Math.floor((part * ranks.length) / most);
  const within = (part: number): number => Math.floor(((part * 0.618034) % 1) * (edge(part + 1) - edge(part)));
  return Array.from({ length: most }, (_, part) => ranks[edge(part) + within(part)]);
}

class FlameTree {
  readonly nodes: FlameNode[] = [{ parent: -1, name: 'all threads', kind: 'thread', file: '' }];
  private readonly callees: Map<string, number>[] = [];
  private readonly leaves = new WeakMap<object, number>();
  private readonly byRank = new Map<number, Times>();

  constructor(private readonly merge: Merge) {}

  timesOf(rank: number): Times {
    return entry(this.byRank, rank, () => {
      const times: Times = new Map();
      for (const [stack, ns] of this.merge.stackTimes(rank)) {
        const leaf = this.leaves.get(stack) ?? this.leafOf(stack.frames, stack.kind);
        this.leaves.set(stack, leaf);
        addTo(times, leaf, ns);
      }
      return times;
    });
  }

  /** By node, with all that it calls. */
  meanTotals(ranks: Times[]): Float64Array {
    const totals = new Float64Array(this.nodes.length);
    for (const times of ranks) for (const [node, ns] of times) totals[node] += ns / ranks.length;
    for (let node = totals.length - 1; node > 0; node--) totals[this.nodes[node].parent] += totals[node];
    return totals;
  }

  private leafOf(frames: Frame[], kind: number): number {
    let node = this.standIn(0, kind & SampleKind.helper ? 'other threads' : 'main thread', 'thread');
    for (const { id, name, own, file, module } of frames) {
      node = this.callee(node, id, { name, kind: own ? 'own' : 'library', file: file ?? module });
    }
    if (kind & SampleKind.inCall) return this.standIn(node, '(in MPI or RCCL)', 'call');
    if (kind & SampleKind.io) return this.standIn(node, '(I/O)', 'io');
    return kind & SampleKind.blocked ? this.standIn(node, '(blocked)', 'blocked') : node;
  }

  private standIn(parent: number, name: string, kind: FlameKind): number {
    return this.callee(parent, kind + name, { name, kind, file: '' });
  }

  private callee(parent: number, id: string, { name, kind, file }: Omit<FlameNode, 'parent'>): number {
    this.callees[parent] ??= new Map();
    const add = (): number => this.nodes.push({ parent, name: cut(name), kind, file: cut(baseName(file)) }) - 1;
    return entry(this.callees[parent], id, add);
  }
}
