// Finds who took part in the collectives of kernels that name no group.
//
// Each set of members that could be a group is aligned on its own: everybody, the groups that are known to exist, and
// the sets that keep ending together. The members of a large group also pass for any part of it, so the largest that
// fits comes first. Groups that work side by side pass for one now and then, but their ends then agree less sharply.
import { append, groupBy } from '../../base/lists.ts';
import { entry, largest, median, smallest } from '../../base/numbers.ts';
import { alignMembers, endsTogether, type Instance, type Member } from './align.ts';
import type { RcclKernel } from './model.ts';

export interface FoundGroup<One extends Member> {
  members: One[];
  /** In order of their ends. Where the group is everybody and the only one, some may lack members. */
  instances: RcclKernel[][];
}

/** One group's whole instances of one operation, as its first member ran them on one stream. */
interface Series {
  group: number;
  instances: Instance[];
  apartNs: number;
}

/** Of the instances in the time that all traces cover, those with everybody. */
const [plainShare, leastShare] = [0.9, 0.5];
/** A set of members is tried if it has so many instances, and this share of its least busy member's. */
const [fewestRepeats, leastRepeatShare] = [3, 0.1];
/** A series is no chance if its ends are at most so far apart, against the sharpest other reading of its kernels. */
const [sharpFactor, sharpNs] = [5, 10e3];
/** Nor if it has nearly all of them, and its ends are apart by this share of the shortest kernel. */
const [nearlyAll, apartShare] = [0.98, 0.1];

/**
 * `known` are groups that exist, as lists of these members. Unless `hasAll`, ranks without a trace may be in any
 * instance, so no other set is tried. A kernel that is in no instance of the result has no partners that can be told.
 */
export function findGroups<One extends Member>(members: One[], known: One[][] = [], hasAll = true): FoundGroup<One>[] {
  const owners = new Map(members.flatMap(({ kernels }, index) => kernels.map((kernel) => [kernel, index] as const)));
  const all = alignMembers(members);
  const shared = whileAllRun(all, owners, members.length).filter(({ kernels }) => endsTogether(kernels[0]));
  const share = shared.filter(({ kernels }) => kernels.length === members.length).length / shared.length;
  const recurring = hasAll && share < plainShare ? recurringSets(shared, owners, members) : [];
  const places = new Map(members.map((member, index) => [member, index]));
  const keyOf = (group: One[]): string => `${group.map((one) => places.get(one)).sort()}`;
  const smaller = [...recurring, ...known].filter(({ length }) => length > 1 && length < members.length);
  const groups = [members, ...new Map(smaller.map((group) => [keyOf(group), group])).values()];
  const found = groups.length > 1 ? shareOut(groups, all) : [];
  if (found.some((group) => group.members !== members)) return found;
  const kept = hasAll && share < leastShare ? all.filter(({ kernels }) => kernels.length === members.length) : all;
  return kept.length > 0 ? [{ members, instances: kept.map(({ kernels }) => kernels) }] : [];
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
    shared.map(({ kernels }) => kernels.map((kernel) => members[owners.get(kernel) as number])),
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
  const series = whole.flatMap((instances, group) =>
    [...groupBy(instances, ({ kernels: [first] }) => `${first.stream} ${first.operation} ${first.name}`).values()].map(
      (same): Series => ({ group, instances: same, apartNs: median(same.map(({ apartNs }) => apartNs)) }),
    ),
  );
  const [together, rooted] = [true, false].map((wanted) =>
    series
      .filter(({ instances }) => endsTogether(instances[0].kernels[0]) === wanted)
      .sort((a, b) => groups[b.group].length - groups[a.group].length || a.apartNs - b.apartNs),
  );
  const readings = new Map<RcclKernel, Series[]>();
  for (const one of together) {
    for (const { kernels } of one.instances) append(readings, kernels[0], one);
  }
  const taken = new Set<RcclKernel>();
  const accepted = new Map<number, Instance[]>();
  const take = ({ group, instances }: Series): void => {
    for (const instance of instances.filter(({ kernels }) => !kernels.some((kernel) => taken.has(kernel)))) {
      for (const kernel of instance.kernels) taken.add(kernel);
      entry(accepted, group, () => []).push(instance);
    }
  };
  for (const one of together) if (isNoChance(one, readings)) take(one);
  for (const one of together) take(one);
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

function isNoChance(series: Series, readings: Map<RcclKernel, Series[]>): boolean {
  const { instances, apartNs } = series;
  const rivals = [...new Set(instances.flatMap(({ kernels }) => kernels.flatMap((one) => readings.get(one) ?? [])))];
  if (apartNs <= sharpNs + sharpFactor * smallest(rivals.map((one) => one.apartNs))) return true;
  const shortestNs = median(instances.map(({ kernels }) => smallest(kernels.map(({ start, end }) => end - start))));
  // Hosts leave a call whenever they get a core.
  const isClose = instances[0].kernels[0].onHost || apartNs <= apartShare * shortestNs;
  return isClose && instances.length >= nearlyAll * largest(rivals.map((one) => one.instances.length));
}
