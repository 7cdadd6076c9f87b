import { alignTime } from '../model/align-time.ts';
import type { Job, NodeClock } from '../model/job.ts';
import { type Allowance, boundOffsets, type OffsetBounds, roughOffsets } from './bounds.ts';
import { orderGroups, restoreOrder } from './causality.ts';
import { estimateOffsets } from './estimate.ts';
import type { ClockEvidence, NodePair } from './evidence.ts';
import { type ClockGraph, clockGraph, edgesAt } from './graph.ts';

const leastAllowance: Allowance = { wander: 1e-6, stampNs: 100 };
const greatestWander = 1e-3;

export function solveClocks(job: Job, evidence: ClockEvidence): NodeClock[] {
  const pairs = [...evidence.pairs.values()].sort((a, b) => a.low - b.low || a.high - b.high);
  const graph = clockGraph(job.nodes.length, pairs);
  const stepNs = evidence.windowNs;
  const { bounds, allowance } = fittingBounds(graph, evidence.windows + 1, stepNs);
  const pairsInGroups = pairs.filter(({ low, high }) => graph.groupOf[low] === graph.groupOf[high]);
  const offsets = estimateOffsets(bounds, pairsInGroups, stepNs);

  const roots = new Set(graph.groups.map(([root]) => root));
  const clocks = job.nodes.map((_, node) =>
    clockThrough(roots.has(node) ? [0] : offsets.map((atKnot) => atKnot[node]), stepNs),
  );
  restoreOrder(graph, clocks);
  for (const clock of clocks) keepRising(clock);
  const moved = orderGroups(graph, clocks);

  const methods = methodsOf(job, pairsInGroups);
  for (const [node, clock] of clocks.entries()) {
    if (node === 0) Object.assign(clock, { errorNs: 0, method: 'reference' });
    else if (graph.groupOf[node] === graph.groupOf[0]) {
      const [first, last] = coveredKnots(graph, node, clock, job.endNs / 2, stepNs);
      const errorNs = errorOf(clock, node, bounds, first, last) + (allowance.wander * stepNs) / 4;
      Object.assign(clock, { errorNs: Math.ceil(errorNs), method: methods.bounded[node] });
    } else clock.method = methods.guessed[node] + (moved.has(node) ? ', moved to fit one-way messages' : '');
  }
  return clocks;
}

/** Where the evidence contradicts the least allowance, the clocks are worse: take one step more than the first that fits. */
function fittingBounds(
  graph: ClockGraph,
  knots: number,
  stepNs: number,
): { bounds: OffsetBounds; allowance: Allowance } {
  const rough = roughOffsets(graph);
  for (let scale = 1, lastFitted = true; ; scale *= 3) {
    const wander = Math.min(greatestWander, leastAllowance.wander * scale);
    const allowance = { wander, stampNs: leastAllowance.stampNs * scale };
    const bounds = boundOffsets(graph, rough, { knots, stepNs }, allowance);
    if (bounds && lastFitted) return { bounds, allowance };
    lastFitted = bounds !== null;
  }
}

function clockThrough(offsetsNs: number[], stepNs: number): NodeClock {
  const knotsNs: number[] = [];
  for (const [knot, offsetNs] of offsetsNs.entries()) {
    knotsNs.push(Math.max(knot * stepNs + offsetNs, (knotsNs.at(-1) ?? Number.NEGATIVE_INFINITY) + stepNs / 2));
  }
  return { knotsNs, correctionsNs: knotsNs.map((ns, knot) => knot * stepNs - ns), errorNs: null, method: '' };
}

/** Evidence that contradicts itself must not make time run backwards. */
function keepRising({ knotsNs, correctionsNs }: NodeClock): void {
  for (let knot = 1; knot < knotsNs.length; knot++) {
    const leastNs = correctionsNs[knot - 1] - (knotsNs[knot] - knotsNs[knot - 1]) / 2;
    correctionsNs[knot] = Math.max(correctionsNs[knot], leastNs);
  }
}

/** The bound is for the stretch in which the node communicates, and for mid-job, where the summary gives its offset. */
function coveredKnots(graph: ClockGraph, node: number, clock: NodeClock, middleNs: number, stepNs: number): number[] {
  let [firstNs, lastNs] = [middleNs, middleNs];
  const cover = (ns: number): void => {
    firstNs = Math.min(firstNs, alignTime(clock, ns));
    lastNs = Math.max(lastNs, alignTime(clock, ns));
  };
  for (const { bounds } of edgesAt(graph, 'outgoing', node)) for (const at of [0, bounds.length - 2]) cover(bounds[at]);
  for (const { bounds } of edgesAt(graph, 'incoming', node)) {
    for (const at of [0, bounds.length - 2]) cover(bounds[at] + bounds[at + 1]);
  }
  return [Math.max(0, Math.floor(firstNs / stepNs)), Math.min(clock.knotsNs.length - 1, Math.ceil(lastNs / stepNs))];
}

function errorOf(clock: NodeClock, node: number, bounds: OffsetBounds, first: number, last: number): number {
  let errorNs = 0;
  for (let knot = first; knot <= last; knot++) {
    const offsetNs = -clock.correctionsNs[knot];
    errorNs = Math.max(errorNs, bounds.most[knot][node] - offsetNs, offsetNs - bounds.least[knot][node]);
  }
  return errorNs;
}

function methodsOf(job: Job, pairs: readonly NodePair[]): { bounded: string[]; guessed: string[] } {
  const nodesOf = (some: NodePair[]): Set<number> => new Set(some.flatMap(({ low, high }) => [low, high]));
  const evidence = Object.entries({
    messages: nodesOf(pairs.filter(({ hasMessages }) => hasMessages)),
    collectives: nodesOf(pairs.filter(({ hasCollectives }) => hasCollectives)),
  });
  const bounded = job.nodes.map((_, node) =>
    evidence.flatMap(([name, nodes]) => (nodes.has(node) ? [name] : [])).join(' and '),
  );
  const guessed = job.nodes.map(() => 'none');
  for (const { node, info } of job.processes) if (info.origin.real_ns !== null) guessed[node] = 'wall clock';
  return { bounded, guessed };
}
