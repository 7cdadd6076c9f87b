// Whom each blocked rank is waiting for.
import { isOfClass } from '../../../tables/mpi-classes.ts';
import { operationNamed } from '../../../tables/operations.ts';
import { Api, MessageFlag } from '../../../tables/records.ts';
import { entry } from '../../base/numbers.ts';
import type { Batch } from '../../model/batch.ts';
import type { LooseEnds } from '../../model/matches.ts';
import type { Merge } from '../../model/merge.ts';
import type { Mismatch } from './mismatches.ts';
import { leastHangNs, type Need, type Position, type Positions, parseDescriptor, settledNs } from './positions.ts';

/** Ranks that wait in one collective share one of these, which keeps the wait-for graph linear in the ranks. */
export interface Awaited {
  ranks: number[];
  /** One of them would do. */
  any: boolean;
  /** `absent`: they have not made the matching call. `stuck`: they have, but do not carry it on. */
  why: 'absent' | 'stuck' | 'mismatch' | 'untraced';
  need: Need;
  /** A message between the two that nobody took, with another tag or communicator. */
  stray?: { tag: number; communicator: string };
}

export function findAwaited(
  merge: Merge,
  looseEnds: LooseEnds,
  positions: Positions,
  mismatches: Mismatch[],
): Map<number, Awaited> {
  const blocked = [...positions.values()].filter(({ call }) => call?.needs.length);
  const posts = lastPosts(merge, positions, blocked);
  const strays = strayMessages(looseEnds);
  const shared = new Map<string, Awaited>();

  const awaitedBy = (need: Need, position: Position): Awaited => {
    const { communicator, kind, peer } = need;
    if (kind === 'collective') {
      return entry(shared, instanceOf(need), () => awaitedAtCollective(need, merge, looseEnds, positions, mismatches));
    }
    if (peer < 0)
      return entry(shared, `${communicator.key}`, () => ({
        ranks: communicator.ranks,
        any: true,
        why: 'absent',
        need,
      }));
    const rank = communicator.ranks[peer] ?? -1;
    if (!positions.has(rank)) return { ranks: rank < 0 ? [] : [rank], any: false, why: 'untraced', need };
    const partner = positions.get(rank) as Position;
    if (need.sequence === 0 || (posts.get(partnerChannel(need)) ?? 0) < need.sequence) {
      const stray = kind === 'receive' ? strays.get(`${rank} ${position.rank}`) : undefined;
      // Where a partner's calls were only summed, it may well have posted, and another be the one that has not.
      return { ranks: [rank], any: partner.process.info.summed !== undefined, why: 'absent', need, stray };
    }
    const drivesMpi = partner.call?.api === Api.mpi && !hasDroppedOut(partner);
    return { ranks: drivesMpi ? [] : [rank], any: false, why: 'stuck', need };
  };

  const awaited = new Map<number, Awaited>();
  for (const position of blocked) {
    const { needs, name } = position.call as NonNullable<Position['call']>;
    const each = needs.map((need) => awaitedBy(need, position));
    awaited.set(position.rank, combined(each, isOfClass(name, 'anyRequest')));
  }
  return awaited;
}

/** A small send completes without its receiver, so a send is to blame only when nothing else is missing. */
function combined(each: Awaited[], anyWillDo: boolean): Awaited {
  const doubt = ({ ranks, why, need }: Awaited): number => {
    if (ranks.length === 0) return 4;
    return why === 'stuck' ? 3 : why === 'untraced' ? 2 : need.kind === 'send' ? 1 : 0;
  };
  const least = each.reduce((sofar, one) => Math.min(sofar, doubt(one)), 4);
  const chosen = anyWillDo ? each : each.filter((one) => doubt(one) === least);
  const certain = anyWillDo ? [] : chosen.filter(({ any }) => !any);
  const taken = [...new Set(certain.length > 0 ? certain : chosen)];
  if (taken.length === 1) return taken[0];
  return { ...taken[0], ranks: [...new Set(taken.flatMap(({ ranks }) => ranks))], any: certain.length === 0 };
}

function awaitedAtCollective(
  need: Need,
  merge: Merge,
  looseEnds: LooseEnds,
  positions: Positions,
  mismatches: Mismatch[],
): Awaited {
  const { communicator, sequence } = need;
  const all = (why: Awaited['why'], ranks: number[]): Awaited => ({ ranks, any: false, why, need });
  const [absent, stuck, untraced]: number[][] = [[], [], []];
  for (const rank of membersOf(need, merge.job.size)) {
    const position = positions.get(rank);
    if (!position || position.process.damage.length > 0) {
      if (!position?.call?.needs.some((own) => instanceOf(own) === instanceOf(need))) untraced.push(rank);
      continue;
    }
    const seats = looseEnds.progress[position.process.index].communicators.filter(
      ({ key }) => key === communicator.key,
    );
    const isInside = position.call?.needs.some((own) => instanceOf(own) === instanceOf(need));
    const hasPosted = seats.length > 0 && seats.every(({ posted }) => posted >= sequence);
    const hasCompleted = hasPosted && seats.every(({ completed }) => completed >= sequence);
    if (!isInside && !hasPosted) absent.push(rank);
    else if (isInside ? hasDroppedOut(position) : !hasCompleted) stuck.push(rank);
  }
  const mismatch = mismatches.find(({ collective }) => collective.communicator.key === communicator.key);
  // MPI can get past a mismatch, and then an absent rank is a fault of its own. RCCL's later kernels only queue up.
  const isToBlame = mismatch && mismatch.collective.sequence <= sequence;
  if (isToBlame && (absent.length === 0 || communicator.library === 'rccl')) return all('mismatch', mismatch.minority);
  const root = communicator.ranks[need.peer];
  if (operationNamed(need.operation).pattern === 'fromRoot' && absent.includes(root)) return all('absent', [root]);
  if (absent.length > 0) return all('absent', absent);
  const allKnown = untraced.length === 0 && !communicator.ranks.includes(-1);
  return stuck.length > 0 || allKnown ? all('stuck', stuck) : all('untraced', untraced);
}

/** An RCCL communicator's members are learnt from their calls, but one as large as the job can only be the job. */
function membersOf({ communicator }: Need, jobSize: number): number[] {
  const known = communicator.ranks.filter((rank) => rank >= 0);
  const members = new Set(known);
  const isWholeJob = communicator.size === jobSize && members.size === known.length;
  return isWholeJob ? Array.from({ length: jobSize }, (_, rank) => rank) : [...members];
}

/** It died or was stopped long before the others, and not because it had itself waited too long. */
export function hasDroppedOut({ life, behindNs, call }: Position): boolean {
  return life !== 'running' && behindNs >= leastHangNs - settledNs && (call?.ageNs ?? 0) < settledNs;
}

export function instanceOf({ kind, communicator, sequence }: Need): string {
  return kind === 'collective' ? `${communicator.key} ${sequence}` : '';
}

const channel = (key: number, receives: boolean, member: number, peer: number, tag: number): string =>
  `${key} ${receives} ${member} ${peer} ${tag}`;

const partnerChannel = ({ communicator, kind, member, peer, tag }: Need): string =>
  channel(communicator.key, kind === 'send', peer, member, tag);

/** How far the partners of the lasting waits have got on each channel. A `Waitall` does not say which request is open. */
function lastPosts(merge: Merge, positions: Positions, blocked: Position[]): Map<string, number> {
  const wanted = new Map<number, Need[]>();
  for (const { call } of blocked) {
    for (const need of call && call.ageNs >= settledNs ? call.needs : []) {
      const rank = need.communicator.ranks[need.peer];
      if (need.kind === 'collective' || !positions.has(rank)) continue;
      entry(wanted, rank, () => []).push(need);
    }
  }
  const posts = new Map<string, number>();
  for (const [rank, needs] of wanted) {
    const { process, lastCall, heardNs } = positions.get(rank) as Position;
    const channels = new Set(needs.map(({ member, tag }) => member + tag * 2 ** 20));
    const state = merge.state(process);
    if (state) notePosts(state, channels, posts);
    // Sequence numbers rise, so the search goes back from its last call only until each channel has shown.
    const lastNs = lastCall?.endNs ?? heardNs;
    for (let spanNs = 1e6, endNs = lastNs + settledNs; endNs > Number.NEGATIVE_INFINITY; spanNs *= 16) {
      const startNs = spanNs > lastNs ? Number.NEGATIVE_INFINITY : lastNs - spanNs;
      for (const batch of merge.events(process, { startNs, endNs })) notePosts(batch, channels, posts);
      if (needs.every((need) => posts.get(partnerChannel(need)))) break;
      endNs = startNs;
    }
  }
  return posts;
}

function notePosts({ message, texts }: Batch, channels: Set<number>, posts: Map<string, number>): void {
  const { communicator, flags, peer, tag, sequence } = message;
  const seats = new Map<number, ReturnType<typeof parseDescriptor>>();
  for (let row = 0; row < message.length; row++) {
    if (!channels.has(peer[row] + tag[row] * 2 ** 20) || flags[row] & (MessageFlag.probe | MessageFlag.cancelled))
      continue;
    if (!seats.has(communicator[row])) seats.set(communicator[row], parseDescriptor(texts[communicator[row]]));
    const seat = seats.get(communicator[row]);
    if (!seat) continue;
    const key = channel(seat.key, (flags[row] & MessageFlag.receive) !== 0, seat.rank, peer[row], tag[row]);
    posts.set(key, Math.max(posts.get(key) ?? 0, sequence[row]));
  }
}

/** By sender and receiver. */
function strayMessages(looseEnds: LooseEnds): Map<string, Awaited['stray']> {
  const strays = new Map<string, Awaited['stray']>();
  for (const { communicator, tag, send, receive, destination } of looseEnds.messages) {
    if (send && !receive)
      strays.set(`${send.rank} ${communicator.ranks[destination]}`, { tag, communicator: communicator.label });
  }
  return strays;
}
