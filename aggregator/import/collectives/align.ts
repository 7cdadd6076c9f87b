// Finds which kernels of different ranks are one collective, where no file says so.
//
// In an all-reduce and its like, all members' kernels overlap and end together, however late one of them started. So
// ranks are laid one by one against the instances found so far:
// 1. The offset between the two clocks is the one under which a stretch of kernels ends most exactly with instances.
// 2. Each kernel takes the instance that ends nearest to it, if they agree and no other kernel ends nearer still.
//    Position plays no part, so a kernel more or fewer shifts nothing.
// 3. A broadcast's kernels need not even overlap. Those go by order, but only between two pairs of step 2, and only
//    if both sides have equally many there.
// What is left over becomes an instance of its own.
import { operationNamed } from '../../../tables/operations.ts';
import { append, groupBy, partitionPoint } from '../../base/lists.ts';
import { largest, median, smallest } from '../../base/numbers.ts';
import { isPointToPoint, type RcclKernel } from './model.ts';

export interface Member {
  kernels: RcclKernel[];
  /** Members with the same host share a clock. */
  host: string;
  /** Added to the kernels' times, it gives that clock's, less a constant that all members share. */
  shiftNs: number;
  /** The clock is near that of the other hosts, as a wall clock is. */
  nearOthers: boolean;
}

export interface Instance {
  /** Its first member's kernel, on the first member's clock. */
  start: number;
  end: number;
  kernels: RcclKernel[];
  /** By kernel: how much later than the first it ended. 0 where ends tell nothing. */
  lagsNs: number[];
}

const endsApartNs = 1e6;
const hostEndsApartNs = 20e6;
const endsApartShare = 0.1;
const overlapSlackNs = 20e3;
/** Ends that are this far apart, or this share of the shorter kernel, count half towards an offset. */
const sharpnessNs = 50e3;
const sharpnessShare = 0.02;
const probes = 8;
const candidatesAProbe = 200;
const stretch = 24;
const neighbours = 6;

/** The instances in order of their ends. */
export function alignMembers(members: Member[]): Instance[] {
  let instances: Instance[] = [];
  for (const member of members) {
    const kernels = member.kernels.toSorted((a, b) => a.end - b.end);
    const sameClock = member.host === members[0].host;
    const anchors = kernels.filter(endsTogether);
    const start = sameClock ? { shiftNs: member.shiftNs, at: 0 } : findShift(anchors, instances, member);
    const inTurn = kernels[0]?.onHost ? pairInTurn(kernels, instances, start.shiftNs) : undefined;
    const { pairs, shifts } = inTurn ?? pairByEnds(anchors, instances, start, !sameClock);
    if (!inTurn) pairByOrder(kernels, instances, pairs);
    let shiftNs = start.shiftNs;
    const added: Instance[] = [];
    for (const kernel of kernels) {
      shiftNs = shifts.get(kernel) ?? shiftNs;
      const place = pairs.get(kernel);
      if (place === undefined) {
        added.push({ start: kernel.start + shiftNs, end: kernel.end + shiftNs, kernels: [kernel], lagsNs: [0] });
        continue;
      }
      instances[place].kernels.push(kernel);
      instances[place].lagsNs.push(0);
    }
    measureLags(anchors, instances, pairs, sameClock ? member.shiftNs : undefined);
    if (added.length > 0) instances = [...instances, ...added].sort((a, b) => a.end - b.end);
  }
  return instances;
}

/** Between two clocks, the shift at a pair is the median of those that the pairs around it give. */
function measureLags(
  kernels: RcclKernel[],
  instances: Instance[],
  pairs: Map<RcclKernel, number>,
  shiftNs?: number,
): void {
  const paired = kernels.filter((kernel) => pairs.has(kernel));
  const shifts = paired.map((kernel) => instances[pairs.get(kernel) as number].end - kernel.end);
  for (const [at, kernel] of paired.entries()) {
    const instance = instances[pairs.get(kernel) as number];
    const usualNs = shiftNs ?? median(shifts.slice(Math.max(0, at - neighbours), at + neighbours + 1));
    instance.lagsNs[instance.lagsNs.length - 1] = usualNs - shifts[at];
  }
}

/** From its first end to its last. */
export const spreadOf = ({ lagsNs }: Instance): number => largest(lagsNs) - smallest(lagsNs);

export function endsTogether(kernel: RcclKernel): boolean {
  return !kernel.operation || isPointToPoint(kernel) || operationNamed(kernel.operation).pattern === 'all';
}

/** Nothing that both of them tell differs. */
export function alike(a: RcclKernel, b: RcclKernel): boolean {
  const same = <Value>(x: Value, y: Value): boolean => x === undefined || y === undefined || x === y;
  return (isPointToPoint(a) ? isPointToPoint(b) : same(a.operation, b.operation)) && same(a.count, b.count);
}

/** The shift onto the instances' clock, and the kernel at which it was measured. */
function findShift(kernels: RcclKernel[], instances: Instance[], member: Member): { shiftNs: number; at: number } {
  const candidates: { shiftNs: number; at: number; score: number }[] = [];
  const step = Math.max(1, (kernels.length - 1) / (probes - 1));
  for (let position = 0; Math.round(position) < kernels.length; position += step) {
    const at = Math.round(position);
    const from = Math.max(0, Math.min(at - stretch / 2, kernels.length - stretch));
    const around = kernels.slice(from, from + stretch);
    const expected = member.nearOthers
      ? firstEndingFrom(instances, kernels[at].end + member.shiftNs)
      : Math.round((at * instances.length) / kernels.length);
    const first = Math.max(0, expected - candidatesAProbe / 2);
    for (const instance of instances.slice(first, first + candidatesAProbe)) {
      if (!alike(kernels[at], instance.kernels[0])) continue;
      const shiftNs = instance.end - kernels[at].end;
      candidates.push({ shiftNs, at, score: agreement(around, instances, shiftNs) });
    }
  }
  // Any one pair agrees under the shift that it gives, and among many shifts a few more agree by chance.
  const best = candidates.reduce((most, { score }) => Math.max(most, score), 0);
  const needed = Math.min(kernels.length, instances.length, stretch) * (member.nearOthers ? 0.25 : 0.6);
  if (best < Math.max(1.5, needed)) return { shiftNs: member.shiftNs, at: 0 };
  // Steps repeat, so a shift by whole steps can fit too. Among those that fit, the clocks decide if they can.
  const distance = ({ shiftNs }: { shiftNs: number }): number => Math.abs(shiftNs - member.shiftNs);
  const fitting = candidates.filter(({ score }) => score >= 0.6 * best);
  const closest = fitting.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  if (member.nearOthers || distance(closest) < endsApartNs) return closest;
  // Failing that, it is the one under which the two traces also begin and end most alike.
  const edges = kernels.length > 2 * stretch ? [...kernels.slice(0, stretch), ...kernels.slice(-stretch)] : kernels;
  const scored = fitting.map((one) => ({ ...one, score: one.score + agreement(edges, instances, one.shiftNs) }));
  return scored.reduce((a, b) => (b.score > a.score ? b : a));
}

function agreement(kernels: RcclKernel[], instances: Instance[], shiftNs: number): number {
  let score = 0;
  for (const kernel of kernels) {
    const place = nearest(kernel, instances, shiftNs);
    if (place < 0) continue;
    const { start, end } = instances[place];
    const scaleNs = Math.max(sharpnessNs, sharpnessShare * Math.min(end - start, kernel.end - kernel.start));
    score += 1 / (1 + ((end - kernel.end - shiftNs) / scaleNs) ** 2);
  }
  return score;
}

/**
 * A host leaves a call only when it gets a core, so its ends say little. But if both sides began the same calls in the
 * same order, and each pair overlaps where it must, those are the pairs.
 */
function pairInTurn(kernels: RcclKernel[], instances: Instance[], shiftNs: number) {
  if (kernels.length !== instances.length) return undefined;
  const places = [...instances.keys()].sort((a, b) => instances[a].start - instances[b].start);
  const pairs = new Map(kernels.toSorted((a, b) => a.start - b.start).map((one, index) => [one, places[index]]));
  const fits = ([kernel, place]: [RcclKernel, number]): boolean => {
    const {
      start,
      end,
      kernels: [first],
    } = instances[place];
    const sharedNs = Math.min(end, kernel.end + shiftNs) - Math.max(start, kernel.start + shiftNs);
    return alike(kernel, first) && (isPointToPoint(kernel) || !endsTogether(kernel) || sharedNs > -overlapSlackNs);
  };
  return [...pairs].every(fits) ? { pairs, shifts: new Map<RcclKernel, number>() } : undefined;
}

/** Works outwards from where the shift is known, and follows the clocks' drift. */
function pairByEnds(
  kernels: RcclKernel[],
  instances: Instance[],
  start: { shiftNs: number; at: number },
  drifts: boolean,
): { pairs: Map<RcclKernel, number>; shifts: Map<RcclKernel, number> } {
  const claims = new Map<number, { kernel: RcclKernel; apartNs: number }>();
  const shifts = new Map<RcclKernel, number>();
  for (const side of [kernels.slice(start.at), kernels.slice(0, start.at).reverse()]) {
    let { shiftNs } = start;
    for (const kernel of side) {
      shifts.set(kernel, shiftNs);
      const place = nearest(kernel, instances, shiftNs);
      if (place < 0) continue;
      const errorNs = instances[place].end - kernel.end - shiftNs;
      const apartNs = Math.abs(errorNs);
      if (apartNs < (claims.get(place)?.apartNs ?? Number.POSITIVE_INFINITY)) claims.set(place, { kernel, apartNs });
      if (drifts) shiftNs += Math.max(-overlapSlackNs, Math.min(overlapSlackNs, errorNs)) / 4;
    }
  }
  return { pairs: new Map([...claims].map(([place, { kernel }]) => [kernel, place])), shifts };
}

/** The instance that the kernel can belong to and that ends nearest to it, or -1. */
function nearest(kernel: RcclKernel, instances: Instance[], shiftNs: number): number {
  const [start, end] = [kernel.start + shiftNs, kernel.end + shiftNs];
  const after = firstEndingFrom(instances, end);
  let found = -1;
  let leastNs = Number.POSITIVE_INFINITY;
  for (let place = Math.max(0, after - 3); place < Math.min(instances.length, after + 3); place++) {
    const instance = instances[place];
    const apartNs = Math.abs(instance.end - end);
    const sharedNs = Math.min(end, instance.end) - Math.max(start, instance.start);
    if (apartNs >= leastNs || sharedNs < -overlapSlackNs) continue;
    const mostNs = kernel.onHost ? hostEndsApartNs : endsApartNs;
    if (apartNs > Math.max(mostNs, endsApartShare * sharedNs) || !alike(kernel, instance.kernels[0])) continue;
    [found, leastNs] = [place, apartNs];
  }
  return found;
}

function firstEndingFrom(instances: Instance[], ns: number): number {
  return partitionPoint(instances, ({ end }) => end < ns);
}

/** Before the first pair and after the last, a trace may simply be longer: there, order counts from that pair. */
function pairByOrder(kernels: RcclKernel[], instances: Instance[], pairs: Map<RcclKernel, number>): void {
  let waiting: RcclKernel[] = [];
  let previous = -1;
  const closeGap = (next: number): void => {
    const places = new Map<string, number[]>();
    for (let place = previous + 1; place < next && waiting.length > 0; place++) {
      if (!endsTogether(instances[place].kernels[0])) append(places, signature(instances[place].kernels[0]), place);
    }
    const [leading, trailing] = [previous < 0, next === instances.length];
    for (const [key, candidates] of groupBy(waiting, signature)) {
      const theirs = places.get(key) ?? [];
      if (leading === trailing && theirs.length !== candidates.length) continue;
      if (leading) for (const list of [theirs, candidates]) list.reverse();
      for (const [index, kernel] of candidates.slice(0, theirs.length).entries()) pairs.set(kernel, theirs[index]);
    }
    waiting = [];
    previous = Math.max(previous, next);
  };
  const anchored = pairs.size > 0;
  for (const kernel of kernels) {
    const place = pairs.get(kernel);
    if (place !== undefined) closeGap(place);
    else if (!endsTogether(kernel)) waiting.push(kernel);
  }
  // If ends could have tied the two sides together and none did, they are not of the same steps.
  if (anchored || !kernels.some(endsTogether)) closeGap(instances.length);
}

function signature({ operation, count, datatype }: RcclKernel): string {
  return `${operation} ${count} ${datatype}`;
}
