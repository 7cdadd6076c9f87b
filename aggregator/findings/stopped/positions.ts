// Where each rank was when it was last heard of.

import { isOfClass } from '../../../tables/mpi-classes.ts';
import { operationNamed } from '../../../tables/operations.ts';
import { Api, MessageFlag } from '../../../tables/records.ts';
import { largest } from '../../base/numbers.ts';
import { alignTime } from '../../model/align-time.ts';
import type { Batch } from '../../model/batch.ts';
import { type Communicator, keyOf, parseCommunicator } from '../../model/communicator.ts';
import type { TracedProcess } from '../../model/job.ts';
import type { Endpoint, GpuProgress, JobCommunicator, LooseEnds, Place } from '../../model/matches.ts';
import type { Merge } from '../../model/merge.ts';
import { parseRankList } from '../../model/rank-list.ts';
import { kernelsWatchedFromNs, missesCalls, showsLastKernels } from '../../model/unseen.ts';
import { communicates, isRange } from '../../profile/activities.ts';
import { ageOf, staleNs } from './freshness.ts';
import { recentOf } from './recent.ts';

/** Something that a call cannot end without. */
export interface Need {
  kind: 'collective' | 'receive' | 'send';
  communicator: JobCommunicator;
  /** The waiter's index among the members. */
  member: number;
  /** The other end or the root; -1 for any source, or no root. */
  peer: number;
  tag: number;
  operation: string;
  sequence: number;
}

/** A call that had not returned, or an RCCL operation that had not ended on the GPU. */
export interface OpenCall extends Place {
  api: number;
  startNs: number;
  ageNs: number;
  onGpu: boolean;
  needs: Need[];
}

type Enqueued = OpenCall & { lacksPartner: boolean };

export interface Position {
  process: TracedProcess;
  rank: number;
  /** `silent`: the trace stops without a word, as after SIGKILL. */
  life: 'running' | 'finished' | 'failed' | 'silent';
  heardNs: number;
  /** By how much its last sign of life precedes the job's. */
  behindNs: number;
  call: OpenCall | undefined;
  /** A kernel of its own at which its GPU stands, and the RCCL operation that is queued behind that, if one is. */
  kernel?: { name: string; forNs: number; before: OpenCall | undefined };
  /** The innermost range that it had open. */
  range: string | undefined;
  lastCall: LooseEnds['progress'][number]['lastCall'];
}

/** By rank. */
export type Blocked = Position & { call: OpenCall };

export type Positions = Map<number, Position>;

/** A wait shorter than this is never a hang. */
export const leastHangNs = 5e9;

/** Ranks write once a second and not in step, so what lasted this long overlaps what the others last wrote. */
export const settledNs = 1.5e9;

/** A rank that stages its trace on its node reports every 30 s, together with the node's other ranks. */
export const snapshotGapNs = 45e9;

export function findPositions(merge: Merge, looseEnds: LooseEnds, live: boolean): Positions {
  const mains = merge.job.processes.filter(({ main }) => main);
  const heard = mains.map(({ node, endNs }) => alignTime(merge.clocks[node], endNs));
  const newestNs = largest(heard);
  const newestOnNodeNs = merge.job.nodes.map(() => Number.NEGATIVE_INFINITY);
  for (const [index, { node }] of mains.entries()) newestOnNodeNs[node] = Math.max(newestOnNodeNs[node], heard[index]);
  // Once most ranks have failed, one that has not written since went with them.
  const failedNs = heard.filter((_, index) => lifeOf(mains[index], false, 0) === 'failed');
  const wreckedNs = 2 * failedNs.length >= mains.length ? largest(failedNs) : Number.NEGATIVE_INFINITY;
  const enqueued = unfinishedOnGpu(merge, looseEnds);
  const isSeenWaiting = looseEnds.progress.some(({ gpu }) => gpu?.kernel?.role === 'communicates');
  const communicators = new Communicators(looseEnds);
  const positions: Positions = new Map();
  for (const [index, process] of mains.entries()) {
    const heardNs = heard[index];
    const isLeftBehind = newestOnNodeNs[process.node] - heardNs >= leastHangNs;
    const life = lifeOf(process, live && heardNs > wreckedNs && !isLeftBehind, newestNs - heardNs);
    const lastCall = lastCallOf(merge, process, looseEnds.progress[process.index].lastCall);
    const state = life === 'finished' ? undefined : merge.state(process);
    const calls = state ? openCalls(state, heardNs, communicators) : [];
    for (const call of calls)
      call.needs = call.needs.filter(({ communicator }) => !missesCalls(process.info, communicator.library));
    const host = calls.filter((call) => !isRange(call.api) && holdsRankUp(call, merge, process, heardNs, lastCall));
    const gpuProgress = showsLastKernels(process) ? looseEnds.progress[process.index].gpu : undefined;
    const { gpu, kernel } =
      life === 'finished' ? {} : onGpu(gpuProgress, heardNs, enqueued.get(process.index), isSeenWaiting);
    const call =
      host.find(({ api, needs }) => api === Api.mpi && needs.length > 0) ??
      gpu ??
      host.find(({ needs }) => needs.length > 0) ??
      host.at(0);
    const range = calls.findLast(({ api }) => isRange(api))?.name;
    const { rank } = process;
    positions.set(rank, { process, rank, life, heardNs, behindNs: newestNs - heardNs, call, kernel, range, lastCall });
  }
  return positions;
}

/**
 * A host may run far ahead of its GPU, so an operation waits only from when the last kernel ended. Where no GPU of the job
 * `isSeenWaiting`, one that a partner never called is taken to wait, whichever kernel the GPU shows.
 */
function onGpu(
  progress: GpuProgress | undefined,
  heardNs: number,
  enqueued: Enqueued | undefined,
  isSeenWaiting: boolean,
): { gpu?: OpenCall; kernel?: Position['kernel'] } {
  const { stillNs = Number.POSITIVE_INFINITY, sinceReplayNs = Number.POSITIVE_INFINITY, kernel } = progress ?? {};
  if (enqueued && Number.isFinite(enqueued.ageNs)) return { gpu: enqueued };
  const isCaptured = enqueued && !enqueued.lacksPartner && !kernel && enqueued.startNs < heardNs - sinceReplayNs;
  const startNs = Math.max(enqueued?.startNs ?? 0, heardNs - stillNs);
  const gpu = enqueued && !isCaptured ? { ...enqueued, startNs, ageNs: heardNs - startNs } : undefined;
  if (!kernel || kernel.role === 'communicates' || (gpu?.lacksPartner && !isSeenWaiting)) return { gpu };
  const [name, ageNs] = [kernel.name, kernel.forNs];
  if (kernel.role === 'computes') return { kernel: { name, forNs: ageNs, before: gpu } };
  return { gpu: { name, site: '', api: Api.rccl, startNs: heardNs - ageNs, ageNs, onGpu: true, needs: [] } };
}

export const endedWell = ({ how, status }: { how: string; status?: number }): boolean =>
  ['exit', 'exec', 'namespace'].includes(how) && !status;

function lifeOf(process: TracedProcess, live: boolean, behindNs: number): Position['life'] {
  const { ending, summed } = process.info;
  if (ending) return endedWell(ending) ? 'finished' : 'failed';
  const keepsUp = behindNs < (summed?.reason === 'snapshot' ? snapshotGapNs : leastHangNs);
  return live && keepsUp && ageOf(process) < staleNs ? 'running' : 'silent';
}

/** Where events were only summed, the totals still say when each call last ended. */
function lastCallOf(merge: Merge, process: TracedProcess, recorded: Position['lastCall']): Position['lastCall'] {
  let last = recorded;
  const window = { startNs: recorded?.endNs ?? 0, endNs: Number.POSITIVE_INFINITY };
  for (const { total, texts } of process.info.summed ? merge.events(process, window) : []) {
    for (let row = 0; row < total.length; row++) {
      if (!communicates(total.api[row]) || total.end[row] <= (last?.endNs ?? 0)) continue;
      last = { name: texts[total.name[row]], site: texts[total.site[row]], endNs: total.end[row] };
    }
  }
  return last;
}

/** Polls closer than this leave no time for work, even if each yields the core. */
const busyPollGapNs = 20e3;

/** A thread that listens for messages is no stall while another gets on, and neither are polls with work between them. */
function holdsRankUp(
  call: OpenCall,
  merge: Merge,
  process: TracedProcess,
  heardNs: number,
  lastCall: Position['lastCall'],
): boolean {
  if (call.ageNs < settledNs || !lastCall) return true;
  if (!isOfClass(call.name, 'poll') || !isOfClass(lastCall.name, 'poll')) {
    return lastCall.endNs <= call.startNs + settledNs || lastCall.endNs < heardNs - settledNs;
  }
  const { cpuShare = 0, pollGapNs = 0 } = recentOf(merge, process, heardNs);
  return pollGapNs < busyPollGapNs || cpuShare < 0.25;
}

/** Oldest first. */
function openCalls(state: Batch, heardNs: number, communicators: Communicators): OpenCall[] {
  const { call, message, collective, texts } = state;
  const calls = Array.from({ length: call.length }, (_, row): OpenCall => {
    const [name, site, startNs] = [texts[call.name[row]], texts[call.site[row]], call.start[row]];
    return { name, site, api: call.api[row], startNs, ageNs: heardNs - startNs, onGpu: false, needs: [] };
  });
  for (let row = 0; row < collective.length; row++) {
    const seat = communicators.seatOf(texts[collective.communicator[row]]);
    const [peer, sequence] = [collective.root[row], collective.sequence[row]];
    const operation = texts[collective.operation[row]];
    if (seat)
      calls[collective.call[row]]?.needs.push({ kind: 'collective', ...seat, peer, tag: 0, operation, sequence });
  }
  for (let row = 0; row < message.length; row++) {
    const seat = communicators.seatOf(texts[message.communicator[row]]);
    const kind = message.flags[row] & MessageFlag.receive ? 'receive' : 'send';
    const [peer, tag, sequence] = [message.peer[row], message.tag[row], message.sequence[row]];
    if (seat) calls[message.call[row]]?.needs.push({ kind, ...seat, peer, tag, operation: '', sequence });
  }
  return calls.sort((a, b) => a.startNs - b.startNs);
}

/**
 * Each process's oldest RCCL operation that cannot have ended well: its kernel was never seen to end, or a partner
 * never called it. A watchdog that aborts the communicator ends the kernel, which then gives the length of the wait.
 */
function unfinishedOnGpu(merge: Merge, looseEnds: LooseEnds): Map<number, Enqueued> {
  const oldest = new Map<number, Enqueued>();
  // Such a trace has these as its calls in progress.
  if (!merge.job.processes[0].info.recordsDurations) return oldest;
  const isWatched = ({ onGpu, calledNs, endNs, process }: Endpoint): boolean =>
    onGpu && (Number.isFinite(endNs) || calledNs >= kernelsWatchedFromNs(merge.job.processes[process]));
  const consider = (end: Endpoint, lacksPartner: boolean, need: Need): void => {
    const isUnfinished = isWatched(end) ? !Number.isFinite(end.endNs) : lacksPartner;
    const ageNs = isUnfinished ? Number.POSITIVE_INFINITY : end.endNs - end.startNs;
    if (!isUnfinished && !(lacksPartner && ageNs >= leastHangNs)) return;
    if ((oldest.get(end.process)?.startNs ?? Number.POSITIVE_INFINITY) <= end.calledNs) return;
    const call = { api: Api.rccl, startNs: end.calledNs, ageNs, onGpu: true, needs: [need], lacksPartner };
    oldest.set(end.process, { ...merge.placeOf(end.place), ...call });
  };
  const traced = new Set(merge.job.processes.map(({ rank }) => rank));
  const isFollowed = ({ library, known, inferred, folded, size }: JobCommunicator): boolean =>
    library === 'rccl' && known && !inferred && !folded && size > 1;
  const progressOf = (process: number, key: number) =>
    looseEnds.progress[process].communicators.filter((seat) => seat.key === key);

  const computes = ({ process }: Endpoint): boolean => looseEnds.progress[process].gpu?.kernel?.role === 'computes';

  const leastPosted = new Map<number, number>();
  for (const { key, posted } of looseEnds.progress.flatMap(({ communicators }) => communicators)) {
    leastPosted.set(key, Math.min(posted, leastPosted.get(key) ?? posted));
  }

  for (const { communicator, sequence, members } of looseEnds.collectives) {
    if (!isFollowed(communicator)) continue;
    const someNeverCalled =
      (leastPosted.get(communicator.key) ?? 0) < sequence ||
      (traced.size === merge.job.size && communicator.ranks.includes(-1));
    const someNeverEnded = members.some((end) => isWatched(end) && !Number.isFinite(end.endNs));
    for (const end of members) {
      const { member, operation, root } = end;
      // A call that was only captured into a graph has no kernel, though later ones do.
      const isOvertaken = progressOf(end.process, communicator.key).some(({ completed }) => completed > sequence);
      const neverCalled = someNeverCalled && operationNamed(operation).pattern === 'all';
      // An abort ends all of a rank's kernels, but not its partners'.
      const lacksPartner = neverCalled || (someNeverEnded && end.onGpu && Number.isFinite(end.endNs));
      if (isOvertaken && !lacksPartner) continue;
      consider(end, lacksPartner, {
        kind: 'collective',
        communicator,
        member,
        peer: root,
        tag: 0,
        operation,
        sequence,
      });
    }
  }
  for (const { communicator, tag, sequence, send, receive, source, destination } of looseEnds.messages) {
    if (!isFollowed(communicator)) continue;
    for (const [end, other] of [
      [send, receive],
      [receive, send],
    ]) {
      // Messages share kernels, so one that both have posted shows whom a rank waits for only if the other is not at it.
      if (!end || (other && (Number.isFinite(other.endNs) || !computes(other)))) continue;
      const [kind, peer] = end === send ? (['send', destination] as const) : (['receive', source] as const);
      const need: Need = { kind, communicator, member: end.member, peer, tag, operation: '', sequence };
      consider(end, !other && traced.has(communicator.ranks[peer]), need);
    }
  }
  return oldest;
}

/** Finds the communicator that a row of a call in progress names. The merge has not met one that was never used before. */
class Communicators {
  private readonly byKey: Map<number, JobCommunicator>;

  constructor(looseEnds: LooseEnds) {
    this.byKey = new Map(looseEnds.communicators);
  }

  seatOf(json: string): Pick<Need, 'communicator' | 'member'> | undefined {
    const descriptor = parseDescriptor(json);
    if (!descriptor) return undefined;
    const { key, library, name, size, rank, members } = descriptor;
    let communicator = this.byKey.get(key);
    if (!communicator) {
      const ranks = parseRankList(members ?? '') ?? [];
      communicator = { key, library, name, label: name, size, ranks, known: true, inferred: false };
      this.byKey.set(key, communicator);
    }
    return { communicator, member: rank };
  }
}

/** Undefined if the communicator has no identity across the ranks. */
export function parseDescriptor(json: string): (Communicator & { key: number }) | undefined {
  const descriptor = parseCommunicator(json);
  return descriptor.id ? { ...descriptor, key: keyOf(descriptor.id) } : undefined;
}
