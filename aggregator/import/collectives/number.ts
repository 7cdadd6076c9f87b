// Gives the RCCL kernels of one run's captures the communicators and sequence numbers on which the merge joins them.
import { createHash } from 'node:crypto';
import { append, groupBy } from '../../base/lists.ts';
import { formatCount } from '../../base/units.ts';
import { unrecordedCall } from '../../model/batch.ts';
import type { Communicator } from '../../model/communicator.ts';
import { formatRankList, nameRanks } from '../../model/rank-list.ts';
import type { Capture } from '../capture.ts';
import { alignMembers, alike, endsTogether } from './align.ts';
import { isPointToPoint, type RcclKernel } from './model.ts';

/** One rank's kernels in a group, or on a channel of it. */
interface Member {
  capture: Capture;
  kernels: RcclKernel[];
}

type Instances = Map<number, RcclKernel[]>;

export function numberCollectives(captures: Capture[], size: number): void {
  const world = Array.from({ length: size }, (_, rank) => rank);
  const groups = new Map<string, Member[]>();
  for (const capture of captures) {
    const own = capture.rcclKernels.filter((kernel) => !kernel.partOf);
    for (const [key, kernels] of groupBy(own, groupKey)) append(groups, key, { capture, kernels });
  }
  for (const [key, all] of groups) {
    const { group } = all[0].kernels[0];
    // Where only a group's name is known, its members are the ranks that use it.
    const ranks = group ? (group.ranks ?? all.map(rankOf)) : world;
    const members = all.filter((member) => ranks.includes(rankOf(member)));
    if (ranks.length < 2 || members.length === 0) continue;
    const name = group?.title ?? 'all ranks';
    const collectives = having(members, (kernel) => !isPointToPoint(kernel));
    const identified = bySerial(collectives);
    const instances = identified ?? byEnds(collectives);
    const communicator: Omit<Communicator, 'rank'> = {
      library: 'rccl',
      id: createHash('sha256').update(key).digest('hex').slice(0, 13),
      name,
      size: ranks.length,
      members: ranks.every((rank, index) => index === 0 || rank > ranks[index - 1])
        ? formatRankList(ranks)
        : `${ranks}`,
      ...(identified ? {} : { inferred: true }),
    };
    const sequences = new Map<RcclKernel, number>();
    for (const numbered of [instances, ...channelsOf(members, ranks).map(byEnds)]) {
      for (const [sequence, kernels] of numbered) for (const kernel of kernels) sequences.set(kernel, sequence);
    }
    for (const kernels of instances.values()) reconcile(kernels, ranks.length);
    for (const member of members) {
      const own = { ...communicator, rank: ranks.indexOf(rankOf(member)) };
      for (const kernel of member.kernels) {
        const sequence = sequences.get(kernel);
        if (sequence !== undefined) kernel.match = { communicator: own, sequence };
      }
    }
    members[0].capture.notices.push(...describe(name, collectives, instances, !identified));
  }
  for (const capture of captures) standInForCalls(capture);
}

const rankOf = ({ capture }: Member): number => capture.info.rank as number;

const keys = new WeakMap<object, string>();

function groupKey({ group }: RcclKernel): string {
  if (!group) return '';
  if (!keys.has(group)) keys.set(group, `${group.name} ${group.ranks ?? ''}`);
  return keys.get(group) as string;
}

function having(members: Member[], wanted: (kernel: RcclKernel) => boolean): Member[] {
  return members
    .map(({ capture, kernels }) => ({ capture, kernels: kernels.filter(wanted) }))
    .filter(({ kernels }) => kernels.length > 0);
}

/** The two ends of each channel of sends and receives whose peers are known. */
function channelsOf(members: Member[], ranks: number[]): Member[][] {
  const channels = new Map<string, Member[]>();
  for (const member of having(members, (kernel) => isPointToPoint(kernel) && (kernel.partner ?? 1e9) < ranks.length)) {
    const own = ranks.indexOf(rankOf(member));
    const channel = ({ operation, partner }: RcclKernel) => (operation === 'send' ? [own, partner] : [partner, own]);
    for (const [key, kernels] of groupBy(member.kernels, (kernel) => `${channel(kernel)}`)) {
      append(channels, key, { capture: member.capture, kernels });
    }
  }
  return [...channels.values()];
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
  if (members.some(({ capture }) => capture.rcclKernels.some(isPointToPoint))) return undefined;
  return [...instances.values()].every((same) => same.every((kernel) => alike(kernel, same[0])))
    ? instances
    : undefined;
}

function byEnds(members: Member[]): Instances {
  const clocked = members.map(({ capture, kernels }) => ({
    kernels,
    host: capture.info.host as string,
    shiftNs: Number(capture.baseNs - members[0].capture.baseNs),
    nearOthers: capture.source === 'pytorch',
  }));
  return new Map(alignMembers(clocked).map(({ kernels }, index) => [index + 1, kernels]));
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
    const who = shown.map(([count, same]) => `${formatCount(count)} not in ${nameRanks(same.map(rankOf))}`).join('; ');
    const share = `${formatCount(partial)} of ${formatCount(instances.size)}`;
    notices.push(`${share} collectives of ${name} are not in every rank's file, and are left unmatched (${who}).`);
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
  if (bare.length > 0) {
    capture.notices.push('Some RCCL kernels come without their calls, so a late host cannot be told from a busy GPU.');
  }
}
