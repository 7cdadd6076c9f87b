// Gives the collectives and messages of one run's captures the communicators and numbers on which the merge joins them.
import { createHash } from 'node:crypto';
import { append, groupBy } from '../../base/lists.ts';
import { sum } from '../../base/numbers.ts';
import { formatCount } from '../../base/units.ts';
import { unrecordedCall } from '../../model/batch.ts';
import type { Communicator } from '../../model/communicator.ts';
import { formatRankList, nameRanks } from '../../model/rank-list.ts';
import type { Capture } from '../capture.ts';
import { alignMembers, alike, endsTogether } from './align.ts';
import { findGroups } from './groups.ts';
import { numberTransfers, type Party, resolvePeers } from './messages.ts';
import type { Group, RcclKernel } from './model.ts';

/** Some of a rank's kernels, or of one of its GPUs. */
interface Member extends Party {
  capture: Capture;
}

type Instances = Map<number, RcclKernel[]>;

export function numberCollectives(captures: Capture[], size: number): void {
  const world = Array.from({ length: size }, (_, rank) => rank);
  const everybody = captures.map((capture): Member => {
    const { info, baseNs, source, rcclKernels } = capture;
    return {
      ...{ capture, rank: info.rank as number, kernels: rcclKernels.filter(({ partOf }) => !partOf) },
      ...{ host: info.host as string, shiftNs: Number(baseNs - captures[0].baseNs), nearOthers: source === 'pytorch' },
    };
  });
  const groups = captures.flatMap((capture) => capture.groups).filter(({ ranks }) => ranks);
  const known = [...new Map(groups.toReversed().map((group) => [`${group.ranks}`, group])).values()];

  const parties = having(everybody, ({ transfers }) => transfers !== undefined);
  resolvePeers(
    parties,
    known.map(({ ranks }) => ranks as number[]),
  );
  for (const [key, members] of splitBy(parties, keyOf)) numberMessages(key, members, world);
  const collectives = having(everybody, ({ transfers }) => transfers === undefined);
  for (const [key, members] of splitBy(collectives, keyOf)) {
    if (members[0].kernels[0].group) numberInGroup(key, members);
    else numberUngrouped(key, members, everybody, world, known);
  }
  const unplaced = having(everybody, ({ match }) => !match);
  if (unplaced.length > 0 && captures.length > 1) captures[0].notices.push(...describeUnplaced(unplaced));
  for (const { capture } of unplaced) capture.hasLoneKernels = true;
  for (const capture of captures) standInForCalls(capture);
}

const groupKeys = new WeakMap<Group, string>();

function keyOf({ group, library = '' }: RcclKernel): string {
  if (group && !groupKeys.has(group)) groupKeys.set(group, `${group.name} ${group.ranks ?? ''}`);
  return library + (group ? groupKeys.get(group) : '');
}

function having(members: Member[], wanted: (kernel: RcclKernel) => boolean): Member[] {
  return members
    .map((member) => ({ ...member, kernels: member.kernels.filter(wanted) }))
    .filter(({ kernels }) => kernels.length > 0);
}

function splitBy<Key>(members: Member[], keyOf: (kernel: RcclKernel) => Key): Map<Key, Member[]> {
  const split = new Map<Key, Member[]>();
  for (const member of members) {
    for (const [key, kernels] of groupBy(member.kernels, keyOf)) append(split, key, { ...member, kernels });
  }
  return split;
}

function communicatorOf(key: string, name: string, ranks: number[], { onHost }: RcclKernel, inferred: boolean) {
  const isRising = ranks.every((rank, index) => index === 0 || rank > ranks[index - 1]);
  return {
    // The merge knows two ways to communicate: in calls that block, and in kernels.
    library: onHost ? 'mpi' : 'rccl',
    id: createHash('sha256').update(key).digest('hex').slice(0, 13),
    name,
    size: ranks.length,
    members: isRising ? formatRankList(ranks) : `${ranks}`,
    ...(inferred && { inferred: true }),
  } satisfies Omit<Communicator, 'rank'>;
}

function titled(title: string, { library, onHost }: RcclKernel): string {
  return library ? `${title}, in ${onHost ? library : `${library} kernels`}` : title;
}

function numberMessages(key: string, members: Member[], world: number[]): void {
  const [first] = members[0].kernels;
  const ranks = first.group?.ranks ?? world;
  const places = new Map(ranks.map((rank, index) => [rank, index]));
  const name = titled(first.group?.title ?? 'all ranks', first);
  const communicator = communicatorOf(first.group?.ranks ? key : `${key} messages`, name, ranks, first, false);
  members[0].capture.hasLoneKernels = !numberTransfers(members) || members[0].capture.hasLoneKernels;
  for (const { rank, kernels } of members.filter(({ rank }) => places.has(rank))) {
    const match = { communicator: { ...communicator, rank: places.get(rank) as number }, sequence: 0 };
    for (const kernel of kernels) {
      for (const transfer of kernel.transfers ?? []) transfer.partner = places.get(transfer.peer ?? -1);
      if (kernel.transfers?.some(({ partner }) => partner !== undefined)) kernel.match = match;
    }
  }
}

function numberInGroup(key: string, all: Member[]): void {
  const group = all[0].kernels[0].group as Group;
  // Where only a group's name is known, its members are the ranks that use it.
  const ranks = group.ranks ?? all.map(({ rank }) => rank);
  const members = all.filter(({ rank }) => ranks.includes(rank));
  if (ranks.length < 2 || members.length === 0) return;
  const identified = bySerial(members);
  const instances = identified ?? numbered(alignMembers(members).map(({ kernels }) => kernels));
  const communicator = communicatorOf(key, group.title, ranks, members[0].kernels[0], !identified);
  seat(
    members,
    members.map(({ rank }) => ranks.indexOf(rank)),
    communicator,
    instances,
  );
}

function numberUngrouped(key: string, ranks: Member[], everybody: Member[], world: number[], known: Group[]): void {
  // Each GPU of a process is a member.
  const members = ranks.flatMap((member) =>
    [...splitBy([member], ({ agent = 0 }) => agent)].sort(([a], [b]) => a - b).map(([, [own]]) => own),
  );
  const byRank = groupBy(members, ({ rank }) => rank);
  // A rank whose trace shows all that it ran, and none of these, is no member.
  const isSeen = ({ capture, kernels }: Member): boolean => capture.appKernels + kernels.length > 0 && !capture.dropped;
  const outsiders = new Set(everybody.filter(isSeen).map(({ rank }) => rank));
  const absent = world.filter((rank) => !byRank.has(rank) && !outsiders.has(rank));
  const titles = new Map(known.map((group) => [`${group.ranks}`, group.title]));
  const candidates = known
    .map((group) => (group.ranks as number[]).map((rank) => byRank.get(rank) ?? []))
    .filter((group) => group.every(({ length }) => length === 1))
    .map((group) => group.flat());
  const [first] = members[0].kernels;
  for (const [index, group] of findGroups(members, candidates, absent.length === 0).entries()) {
    const others = group.members === members ? absent : [];
    const listed = [...group.members.map(({ rank }) => rank), ...others];
    if (others.length > 0) listed.sort((a, b) => a - b);
    if (listed.length < 2) continue;
    const distinct = [...new Set(listed)];
    const whose = distinct.length === world.length && world.length > 1 ? 'all ranks' : nameRanks(distinct);
    const title = distinct.length < listed.length ? `${listed.length} GPUs of ${whose}` : whose;
    const name = titled((distinct.length < world.length && titles.get(`${listed}`)) || title, first);
    const firstPlaces = new Map(listed.map((rank, at) => [rank, at] as const).reverse());
    const places = group.members.map((member, at) =>
      others.length > 0
        ? (firstPlaces.get(member.rank) as number) + (byRank.get(member.rank) as Member[]).indexOf(member)
        : at,
    );
    seat(
      group.members,
      places,
      communicatorOf(`${key} ${index}`, name, listed, first, true),
      numbered(group.instances),
    );
  }
}

const numbered = (instances: RcclKernel[][]): Instances => new Map(instances.map((one, index) => [index + 1, one]));

function seat(
  members: Member[],
  places: number[],
  communicator: Omit<Communicator, 'rank'>,
  instances: Instances,
): void {
  const sequences = new Map<RcclKernel, number>();
  for (const [sequence, kernels] of instances) {
    reconcile(kernels, communicator.size);
    for (const kernel of kernels) sequences.set(kernel, sequence);
  }
  const seated = members.map((member, index) => {
    const own = { ...communicator, rank: places[index] };
    const kernels = member.kernels.filter((kernel) => sequences.has(kernel));
    for (const kernel of kernels) kernel.match = { communicator: own, sequence: sequences.get(kernel) as number };
    return { ...member, kernels };
  });
  members[0].capture.hasLoneKernels ||= [...instances.values()].some(({ length }) => length < communicator.size);
  members[0].capture.notices.push(...describe(communicator.name, seated, instances, communicator.inferred === true));
}

/** Undefined unless every kernel has a number that can be trusted. */
function bySerial(members: Member[]): Instances | undefined {
  const kernels = members.flatMap((member) => member.kernels);
  const serialOf = ({ serial }: RcclKernel): number => serial?.number ?? -1;
  if (kernels.length === 0 || kernels.some((kernel) => serialOf(kernel) < 0)) return undefined;
  if (members.some((member) => new Set(member.kernels.map(serialOf)).size < member.kernels.length)) return undefined;
  const from = kernels.some((kernel) => serialOf(kernel) === 0) ? 1 : 0;
  const instances = groupBy(kernels, (kernel) => serialOf(kernel) + from);
  if (kernels.every(({ serial }) => serial?.certain)) return instances;
  // Older releases of PyTorch count sends and receives too, which not all members make.
  if (
    members.some(({ capture }) =>
      capture.rcclKernels.some(({ transfers, operation }) => transfers || operation === 'sendrecv'),
    )
  )
    return undefined;
  return [...instances.values()].every((same) => same.every((kernel) => alike(kernel, same[0])))
    ? instances
    : undefined;
}

/** Removes the differences between members that come from the files, and not from the job. */
function reconcile(kernels: RcclKernel[], size: number): void {
  for (const field of ['operation', 'count', 'datatype', 'bytes'] as const) {
    const told = kernels.find((kernel) => kernel[field] !== undefined)?.[field];
    for (const kernel of kernels) if (kernel[field] === undefined) Object.assign(kernel, { [field]: told });
  }
  const most = kernels.reduce((bytes, kernel) => Math.max(bytes, kernel.bytes ?? 0), 0);
  for (const kernel of kernels.some(({ bytes = 0 }) => bytes !== most) ? kernels : []) {
    if (kernel.operation === 'alltoall') kernel.operation = 'alltoallv';
    // Only the root sees the whole.
    if (kernel.operation === 'gather' || kernel.operation === 'scatter') kernel.bytes = most;
  }
  // PyTorch's field for the root holds the caller's own rank in some releases.
  const roots = new Set(kernels.flatMap(({ partner }) => partner ?? []));
  const [root] = roots;
  for (const kernel of kernels) kernel.partner = roots.size === 1 && root < size ? root : undefined;
}

function describe(name: string, members: Member[], instances: Instances, inferred: boolean): string[] {
  if (members.length < 2) return [];
  const notices: string[] = [];
  if (inferred && !members.some(({ kernels }) => kernels.some(endsTogether))) {
    notices.push(`No collective of ${name} ends together on all ranks, so their match by order is unchecked.`);
  }
  const partial = [...instances.values()].filter((kernels) => kernels.length < members.length).length;
  if (partial > 0) {
    const lacking = members.filter(({ kernels }) => kernels.length < instances.size);
    const shown = [...groupBy(lacking, ({ kernels }) => instances.size - kernels.length)].slice(0, 4);
    const who = shown
      .map(([count, same]) => `${formatCount(count)} not in ${nameRanks(same.map(({ rank }) => rank))}`)
      .join('; ');
    const share = `${formatCount(partial)} of ${formatCount(instances.size)}`;
    notices.push(`${share} collectives of ${name} were not found on every rank, and are left unmatched (${who}).`);
  }
  return notices;
}

function describeUnplaced(members: Member[]): string[] {
  const countOf = (isMessage: boolean): number =>
    sum(
      members.map(
        ({ kernels }) =>
          kernels.filter(({ transfers, group }) => (transfers ? isMessage : !isMessage && !group)).length,
      ),
    );
  const [messages, collectives] = [countOf(true), countOf(false)];
  const notices: string[] = [];
  if (messages > 0) {
    notices.push(
      `${formatCount(messages)} sends and receives are not matched, since the files do not tell their peers. PyTorch's profiler does with record_shapes=True.`,
    );
  }
  if (collectives > 0) {
    notices.push(
      `${formatCount(collectives)} communication events are not matched: the files do not tell their group or peers, and their ends single out no other rank's. A run under rocprof-hpc records both.`,
    );
  }
  return notices;
}

/** A collective's row belongs to a call. */
function standInForCalls(capture: Capture): void {
  const bare = capture.rcclKernels.filter((kernel) => kernel.match && !kernel.call);
  for (const kernel of bare) {
    const { start, thread } = kernel;
    kernel.call = { start, end: start, thread, name: unrecordedCall, correlation: 0, kernel };
    capture.rcclCalls.push(kernel.call);
  }
  if (bare.some(({ library }) => !library)) {
    capture.notices.push('Some RCCL kernels come without their calls, so a late host cannot be told from a busy GPU.');
  }
}
