// Finds who took part in the collectives of kernels that name no group.
//
// Each set of members that could be a group is aligned on its own: everybody, the groups that are known to exist, and
// the sets that keep ending together. The members of a large group also pass for any part of it, so the largest that
// fits comes first. Groups that work side by side pass for one now and then, but their ends then agree less sharply.
import { groupBy } from '../../base/lists.ts';
import { entry, largest, median, smallest } from '../../base/numbers.ts';
import { alignMembers, endsTogether, type Instance, type Member, spreadOf } from './align.ts';
import type { RcclKernel } from './model.ts';

export interface FoundGroup<One extends Member> {
  members: One[];
  /** In order of their ends. Where the group is everybody and the only one, some may lack members. */
  instances: RcclKernel[][];
}

/** One group's whole instances of one operation, as its first member ran them on one stream, of like length. */
interface Series {
  group: number;
  instances: Instance[];
  apartNs: number;
}

interface Reading {
  series: Series;
  shortestNs: number;
}

/** Of the instances in the time that all traces cover, those with everybody. */
const [plainShare, leastShare] = [0.9, 0.5];
/** A set of members is tried if it has so many instances, and this share of its least busy member's. */
const [fewestRepeats, leastRepeatShare] = [3, 0.1];
/** The ends of one collective's kernels are this close, as a rule. */
const sharpNs = 5e3;
/** A series is no chance if its ends are at most so far apart, against the sharpest reading of its kernels. */
const sharpFactor = 3;
/** Nor if they are apart by this share of the time that such a reading leaves as transfer. */
const apartShare = 0.1;
/** On the host, it must have nearly all the calls that the other reading has. */
const nearlyAll = 0.98;

/**
 * `known` are groups that exist, as lists of these members. Unless `hasAll`, ranks without a trace may be in any
 * instance, so no other set is tried. A kernel that is in no instance of the result has no partners that can be told.
 */
export function findGroups<One extends Member>(members: One[], known: One[][] = [], hasAll = true): FoundGroup<One>[] {
  const owners = new Map(members.flatMap(({ kernels }, index) => kernels.map((kernel) => [kernel, index] as const)));
  const all = alignMembers(members);
  const shared = whileAllRun(all, owners, members.length).filter(({ kernels }) => endsTogether(kernels[0]));
  const share = shared.filter((one) => one.kernels.length === members.length && mayBeOne(one)).length / shared.length;
  const recurring = hasAll && share < plainShare ? recurringSets(shared, owners, members) : [];
  const places = new Map(members.map((member, index) => [member, index]));
  const keyOf = (group: One[]): string => `${group.map((one) => places.get(one)).sort()}`;
  const smaller = [...recurring.filter((set) => !isUnionOf(set, known)), ...known].filter(
    ({ length }) => length > 1 && length < members.length,
  );
  const groups = [members, ...new Map(smaller.map((group) => [keyOf(group), group])).values()];
  const found = groups.length > 1 ? shareOut(groups, all) : [];
  if (found.some((group) => group.members !== members)) return found;
  const isWhole = ({ kernels }: Instance): boolean => kernels.length === members.length;
  const kept = hasAll && shared.filter(isWhole).length < leastShare * shared.length ? all.filter(isWhole) : all;
  return kept.length > 0 ? [{ members, instances: kept.map(({ kernels }) => kernels) }] : [];
}

/** Known groups that keep step look like one. */
function isUnionOf<One>(set: One[], known: One[][]): boolean {
  const members = new Set(set);
  const inside = known.filter((group) => group.length > 1 && group.every((one) => members.has(one)));
  return new Set(inside.flat()).size === set.length;
}

/** No member of a collective is done before all have begun. */
function mayBeOne({ kernels, lagsNs }: Instance): boolean {
  const lastStartNs = largest(kernels.map(({ start, end }, at) => lagsNs[at] - (end - start)));
  return kernels[0].onHost === true || lastStartNs < smallest(lagsNs) + sharpNs;
}

const shortestOf = ({ kernels }: Instance): number => smallest(kernels.map(({ start, end }) => end - start));

/** Its kernels, and the bunches among them that end at the same moment. Each is in the order of the members. */
function bunchesOf({ kernels, lagsNs }: Instance): RcclKernel[][] {
  const bunches: number[][] = [];
  const order = [...kernels.keys()].sort((a, b) => lagsNs[a] - lagsNs[b]);
  for (const [place, at] of order.entries()) {
    if (place === 0 || lagsNs[at] - lagsNs[order[place - 1]] > sharpNs) bunches.push([]);
    bunches[bunches.length - 1].push(at);
  }
  const parts = bunches.length > 1 ? bunches.map((bunch) => bunch.sort((a, b) => a - b).map((at) => kernels[at])) : [];
  return [kernels, ...parts];
}

function whileAllRun(instances: Instance[], owners: Map<RcclKernel, number>, size: number): Instance[] {
  const [firsts, lasts] = [new Array<number>(size), new Array<number>(size)];
  for (const [place, { kernels }] of instances.entries()) {
    for (const kernel of kernels) {
      const owner = owners.get(kernel) as number;
      firsts[owner] ??= place;
      lasts[owner] = place;
    }
  }
  return instances.slice(largest(firsts), smallest(lasts) + 1);
}

/** A lone set may be everybody but a rank whose trace has holes. So the ranks outside it must have a set too. */
function recurringSets<One extends Member>(
  shared: Instance[],
  owners: Map<RcclKernel, number>,
  members: One[],
): One[][] {
  const sets = groupBy(
    shared.flatMap(bunchesOf).map((kernels) => kernels.map((kernel) => members[owners.get(kernel) as number])),
    (set) => `${set.map((one) => owners.get(one.kernels[0]))}`,
  );
  const recurring = [...sets.values()].flatMap((same) => {
    const [set] = same;
    const least = Math.max(fewestRepeats, leastRepeatShare * smallest(set.map(({ kernels }) => kernels.length)));
    return set.length > 1 && set.length < members.length && same.length >= least ? [set] : [];
  });
  const covered = new Set(recurring.flat()).size;
  return recurring.filter(({ length }) => length < covered);
}

function shareOut<One extends Member>(groups: One[][], ofAll: Instance[]): FoundGroup<One>[] {
  const whole = groups.map((members, group) =>
    (group === 0 ? ofAll : alignMembers(members)).filter(({ kernels }) => kernels.length === members.length),
  );
  const kindOf = (instance: Instance): string => {
    const [{ stream, operation, name, onHost }] = instance.kernels;
    return `${stream} ${operation} ${name} ${onHost || Math.floor(Math.log10(shortestOf(instance)))}`;
  };
  const series = whole.flatMap((instances, group) =>
    [...groupBy(instances, kindOf).values()].map(
      (same): Series => ({ group, instances: same, apartNs: median(same.map(spreadOf)) }),
    ),
  );
  const [together, rooted] = [true, false].map((wanted) =>
    series
      .filter(({ instances }) => endsTogether(instances[0].kernels[0]) === wanted)
      .sort((a, b) => groups[b.group].length - groups[a.group].length || bySharpness(a, b)),
  );
  const sharpest = new Map<RcclKernel, Reading>();
  for (const one of together.toSorted((a, b) => bySharpness(b, a))) {
    for (const instance of one.instances) {
      const reading = { series: one, shortestNs: shortestOf(instance) };
      for (const kernel of instance.kernels) sharpest.set(kernel, reading);
    }
  }
  const taken = new Set<RcclKernel>();
  const accepted = new Map<number, Instance[]>();
  const take = ({ group, instances }: Series): void => {
    for (const instance of instances.filter(({ kernels }) => !kernels.some((kernel) => taken.has(kernel)))) {
      for (const kernel of instance.kernels) taken.add(kernel);
      entry(accepted, group, () => []).push(instance);
    }
  };
  for (const one of together) if (isNoChance(one, sharpest)) take(one);
  for (const one of together.toSorted(bySharpness)) take(one);
  // A broadcast's ends tell nothing, so it is of a group that is seen to use its stream.
  for (const one of rooted) {
    const { stream } = one.instances[0].kernels[0];
    if (accepted.get(one.group)?.some(({ kernels }) => kernels[0].stream === stream)) take(one);
  }
  return [...accepted].map(([group, instances]) => ({
    members: groups[group],
    instances: instances.sort((a, b) => a.end - b.end).map(({ kernels }) => kernels),
  }));
}

/** One or two instances may be sharp by chance, and come last. */
function bySharpness(a: Series, b: Series): number {
  const isFew = ({ instances }: Series): number => Number(instances.length < fewestRepeats);
  return isFew(a) - isFew(b) || a.apartNs - b.apartNs;
}

function isNoChance({ instances, apartNs }: Series, sharpest: Map<RcclKernel, Reading>): boolean {
  const usually = (figureOf: (reading: Reading) => number): number =>
    median(instances.map(({ kernels }) => largest(kernels.map((kernel) => figureOf(sharpest.get(kernel) as Reading)))));
  // Hosts leave a call whenever they get a core.
  if (instances[0].kernels[0].onHost)
    return instances.length >= nearlyAll * usually(({ series }) => series.instances.length);
  if (instances.filter(mayBeOne).length < plainShare * instances.length) return false;
  const isSharp = apartNs <= sharpNs + sharpFactor * usually(({ series }) => series.apartNs);
  return isSharp || apartNs <= apartShare * usually(({ shortestNs }) => shortestNs);
}
