// Which ranks do the same thing. A slow rank must keep its peers, so ranks are parted only by what being slow, lying on
// a boundary or having a further duty does not change: their program, collectives, kernels and place among the messages.
import { groupBy } from '../base/lists.ts';
import { largest, median, sum } from '../base/numbers.ts';
import { listed } from '../base/words.ts';
import { baseName, shortName } from '../model/names.ts';
import type { Role } from '../model/work-table.ts';
import { type Habits, itemsOf } from '../profile/habits.ts';

export interface Actor {
  rank: number;
  program: string;
  habits: Habits;
  /** Those that it sends to or receives from. */
  partners: ReadonlySet<number>;
  workNs: number;
}

interface Group {
  actors: Actor[];
  name: string;
}

/** Parts a group, or leaves it whole. Parts without a name keep the group's. */
type Parting = (actors: Actor[], all: Map<number, Actor>) => Group[];

/** With less of the others' work, a rank only answers them. */
const mostServing = 0.2;
/** Nobody sets over a third of the ranks aside for little. */
const mostServingIfMany = 0.05;
const mostSorts = 64;
const plain = 'compute';
const worker = 'worker';
const stage = 'pipeline stage';

/** With `lacksPartners`, the traces tell only from which code the ranks send and receive. */
export function rolesOf(actors: Actor[], lacksPartners = false): Role[] {
  const all = new Map(actors.map((actor) => [actor.rank, actor]));
  let groups: Group[] = [{ actors, name: '' }];
  for (const part of [byProgram, byStage, byHub, byCollectives, byKernels, lacksPartners ? byCode : byMessageSites]) {
    groups = groups.flatMap((group) => {
      const parts = group.actors.length > 1 ? part(group.actors, all).filter((one) => one.actors.length > 0) : [];
      if (parts.length < 2) return group;
      return parts.map(({ actors, name }) => ({ actors, name: [group.name, name].filter(Boolean).join(', ') }));
    });
  }
  const mostNs = largest(groups.map(({ actors }) => usualWork(actors)));
  const counts = new Map<string, number>();
  return groups
    .map(({ actors, name }) => ({
      name: name || plain,
      ranks: actors.map(({ rank }) => rank).sort((a, b) => a - b),
      isStage: name.includes(stage),
      isWorker: name.includes(worker),
      serves:
        usualWork(actors) < (actors.length <= all.size / 3 ? mostServing : mostServingIfMany) * mostNs &&
        actors.some(
          ({ partners, habits }) => partners.size > 0 || habits.collectives || (lacksPartners && habits.ways),
        ),
    }))
    .sort((a, b) => a.ranks[0] - b.ranks[0])
    .map((role) => {
      const count = (counts.get(role.name) ?? 0) + 1;
      counts.set(role.name, count);
      return count > 1 ? { ...role, name: `${role.name} ${count}` } : role;
    });
}

const usualWork = (actors: Actor[]): number => median(actors.map(({ workNs }) => workNs));

const byProgram: Parting = (actors) => {
  const groups = [...groupBy(actors, ({ program }) => program)];
  return groups.length > mostSorts ? [] : groups.map(([program, actors]) => ({ actors, name: baseName(program) }));
};

/** Several chains of one length, side by side. A single chain may as well be a halo exchange, and leaves no peers. */
const byStage: Parting = (actors, all) => {
  const seen = new Set<number>();
  const chains: Actor[][] = [];
  for (const head of actors) {
    if (head.partners.size !== 1 || seen.has(head.rank)) continue;
    const chain: Actor[] = [];
    for (let at: Actor | undefined = head; at; at = all.get([...at.partners].find((rank) => !seen.has(rank)) ?? -1)) {
      if (at.partners.size > 2) return [];
      seen.add(at.rank);
      chain.push(at);
    }
    chains.push(chain);
  }
  const stages = chains[0]?.length;
  if (chains.length < 2 || chains.length * stages !== actors.length) return [];
  if (chains.some(({ length }) => length !== stages)) return [];
  // Pairs that swap with one call are alike.
  if (actors.some(({ habits }) => habits.ways === 'exchange')) return [];
  return chains[0].map((_, at) => ({
    actors: chains.map((chain) => chain[at]),
    name: `${stage} ${at}`,
  }));
};

/** A rank that many talk to, and that does not just gather or deal out beside its own share of the work. */
const byHub: Parting = (actors, all) => {
  const usualNs = usualWork(actors);
  const isLight = (workNs: number): boolean => workNs < mostServing * usualNs;
  const hasOneLight = actors.filter(({ workNs }) => isLight(workNs)).length === 1;
  const isHub = ({ partners, habits, workNs }: Actor): boolean => {
    // A root that only deals the work out, and gathers it.
    const deals = habits.ways === '' && /Scatter|Gather/.test(habits.collectives);
    if (deals) return hasOneLight && isLight(workNs);
    if (partners.size < 2) return false;
    const others = [...partners].flatMap((rank) => all.get(rank) ?? []);
    const theirs = median(others.map((other) => other.partners.size));
    if (workNs < mostServing * Math.max(usualNs, usualWork(others))) return partners.size >= 2 * theirs;
    const works = habits.collectives !== '' && others.every((other) => other.habits.collectives === habits.collectives);
    return partners.size >= 3 * theirs && !(works && workNs >= usualNs / 2);
  };
  const likely = actors.filter(isHub);
  // The inner ranks of a tree work as the others do, and leave some of them out.
  const reached = new Set(likely.flatMap(({ rank, partners }) => [rank, ...partners]));
  const reachAll = actors.every(({ rank }) => reached.has(rank));
  const hubs = new Set(likely.filter(({ workNs }) => reachAll || workNs < usualNs / 2));
  const workers = actors.filter((actor) => !hubs.has(actor));
  const onlyReceive = [...hubs].every(({ habits }) => habits.ways === 'receive');
  return [
    { actors: [...hubs], name: hubs.size === 1 && !onlyReceive ? 'master' : 'server' },
    { actors: workers, name: worker },
  ];
};

const byCollectives: Parting = (actors) => {
  // A leader of its node or row makes the others' collectives, and more.
  const joins = (a: Habits, b: Habits): boolean =>
    b.collectives !== '' && holdsAll(itemsOf(a.someCollectives), itemsOf(b.collectives));
  const groups = joined(
    actors,
    ({ collectives, someCollectives }) => `${collectives} ${someCollectives}`,
    (a, b) => a.collectives === b.collectives || joins(a, b) || joins(b, a),
  );
  return named(
    groups,
    actors,
    ({ habits }) => listed(itemsOf(habits.collectives), 2) && `calls ${listed(itemsOf(habits.collectives), 2)}`,
  );
};

const byKernels: Parting = (actors) => {
  const runs = (a: Habits, b: Habits): boolean => holdsAll(itemsOf(a.kernels), itemsOf(b.mainKernels));
  const groups = joined(
    actors,
    ({ kernels }) => kernels,
    (a, b) => !a.kernels === !b.kernels && (runs(a, b) || runs(b, a)),
  );
  // One rank that strays from all others is not given a role to hide in, unless it shares no kernel with them.
  const kernelsOf = (group: Actor[]): string[] => itemsOf(group[0].habits.kernels);
  const strays = groups.length > 1 && groups.slice(1).every((group) => group.length === 1);
  if (strays && groups.slice(1).some((one) => kernelsOf(one).some((name) => kernelsOf(groups[0]).includes(name))))
    return [];
  return groups.map((actors) => {
    const others = groups.filter((group) => group !== actors).flatMap(kernelsOf);
    const own = itemsOf(actors[0].habits.mainKernels).find((name) => !others.includes(name));
    return { actors, name: own ? `runs ${shortName(own, 30)}` : '' };
  });
};

const sharingSites = (actors: Actor[]): Actor[][] =>
  joined(
    actors,
    ({ messageSites }) => messageSites,
    (a, b) => {
      const sites = new Set(itemsOf(a.messageSites));
      return itemsOf(b.messageSites).some((site) => sites.has(site));
    },
  );

/**
 * Without partners, ranks are rather parted than wrongly compared: those that share no code, as a master and its workers,
 * and groups that differ in any, as the stages of pipelines.
 */
const byCode: Parting = (actors) => {
  const [most, ...others] = sharingSites(actors);
  const rest = others.flat();
  const isHub = rest.length > 0 && 2 * rest.length <= most.length && rest.every(({ habits }) => habits.ways !== '');
  const stages = [...groupBy(most, ({ habits }) => habits.messageSites).values()];
  const areStages = stages.length > 1 && stages.length <= 3 && stages.every(({ length }) => length > 1);
  const hub = rest.length === 1 && rest[0].habits.ways !== 'receive' ? 'master' : 'server';
  return [
    ...(areStages ? stages : [most]).map((actors) => ({ actors, name: isHub ? worker : '' })),
    ...others.map((actors) => ({ actors, name: isHub ? hub : 'helper' })),
  ];
};

/** Fewer ranks that answer the others from code of their own, as PME ranks do. */
const byMessageSites: Parting = (actors) => {
  const groups = sharingSites(actors);
  const answers = ({ habits, partners }: Actor): boolean =>
    habits.messageSites !== '' && itemsOf(habits.ways).length > 1 && partners.size > 1;
  const isApart = (group: Actor[]): boolean => {
    const members = new Set(group.map(({ rank }) => rank));
    const asking = new Set(group.flatMap(({ partners }) => [...partners].filter((rank) => !members.has(rank))));
    // A boundary rank with calls of its own has two neighbours at most, and they are few of the rest.
    return (
      group.every(answers) &&
      asking.size >= Math.max(3, 2 * group.length) &&
      asking.size >= 0.9 * (actors.length - group.length)
    );
  };
  const apart = groups.slice(1).filter((group) => isApart(group) || computeApart(group[0], groups[0][0]));
  const rest = groups.filter((group) => !apart.includes(group)).flat();
  return [{ actors: rest, name: '' }, ...apart.map((actors) => ({ actors, name: 'helper' }))];
};

/** A slow rank runs its peers' functions too, whatever else it does. */
function computeApart({ habits: one }: Actor, { habits: other }: Actor): boolean {
  // Both may call some of the C library's, such as memset.
  const lacks = ({ functions }: Habits, { mainFunctions }: Habits): boolean => {
    const [own, main] = [functions, mainFunctions].map(itemsOf);
    return 2 * main.filter((name) => own.includes(name)).length < main.length;
  };
  return one.messageSites !== '' && other.messageSites !== '' && lacks(one, other) && lacks(other, one);
}

const holdsAll = (all: string[], some: string[]): boolean => some.every((item) => all.includes(item));

/** The largest group is the plain one. Others go by what they call, or by how they deal with the rest. */
function named(groups: Actor[][], actors: Actor[], describe: (actor: Actor) => string): Group[] {
  const usualNs = usualWork(actors);
  return groups.map((members, index) => {
    const talks = sum(members.map(({ partners }) => partners.size)) > 0;
    const apart =
      usualWork(members) < mostServing * usualNs ? (talks ? 'server' : 'spare') : talks ? 'helper' : 'apart';
    const isPlain = index === 0 && members[0].habits.collectives !== '';
    return { actors: members, name: isPlain ? '' : describe(members[0]) || apart };
  });
}

/** Actors with like habits together, through any chain of likeness. The largest group comes first. */
function joined(
  actors: Actor[],
  sortOf: (habits: Habits) => string,
  areAlike: (a: Habits, b: Habits) => boolean,
): Actor[][] {
  const sorts = [...groupBy(actors, ({ habits }) => sortOf(habits)).values()];
  if (sorts.length > mostSorts) return [actors];
  let groups: Actor[][][] = [];
  for (const sort of sorts) {
    const alike = groups.filter((group) => group.some(([{ habits }]) => areAlike(habits, sort[0].habits)));
    groups = [...groups.filter((group) => !alike.includes(group)), [...alike.flat(), sort]];
  }
  return groups.map((group) => group.flat()).sort((a, b) => b.length - a.length);
}
