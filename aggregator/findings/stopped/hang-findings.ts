// The finding for each way in which a job can hang: who waits for whom and since when, and what to try.
import { smallest } from '../../base/numbers.ts';
import { formatDuration } from '../../base/units.ts';
import { agreeing, capitalised, listed } from '../../base/words.ts';
import type { Merge } from '../../model/merge.ts';
import { functionName } from '../../model/names.ts';
import { nameRanks } from '../../model/rank-list.ts';
import type { Found } from '../evidence.ts';
import { largestFirst } from '../groups.ts';
import { absenteeActivity, absenteeState } from './absentee.ts';
import { type Awaited, hasDroppedOut, instanceOf } from './awaited.ts';
import { adviceOnLeaving, isFinalizing } from './leavers.ts';
import type { Blocked, OpenCall, Position } from './positions.ts';
import { findStuck } from './stuck.ts';
import type { WaitGraph } from './wait-graph.ts';
import { lastingKernel, type Wording } from './wording.ts';

const mostCycleSteps = 4;

export class HangFindings {
  constructor(
    private readonly merge: Merge,
    private readonly graph: WaitGraph,
    private readonly blocked: Map<number, Blocked>,
    private readonly awaited: Map<number, Awaited>,
    private readonly leavers: Set<number>,
    private readonly wording: Wording,
  ) {}

  async absence(absentees: Position[]): Promise<Found> {
    const ranks = absentees.map(({ rank }) => rank);
    const waiters = this.mainWaitersFor(ranks);
    const wait = this.awaited.get(waiters[0].rank) as Awaited;
    const [position] = absentees;
    const isGone = position.life === 'finished' || hasDroppedOut(position);
    if (this.leavers.has(position.rank)) return this.leaving(absentees, waiters, wait);
    const kernel = isGone ? undefined : lastingKernel(position);
    if (kernel) {
      const text =
        `${this.waited(waiters)}; ${nameRanks(ranks)} ${omissionOf(wait, position)}. ${this.atKernel(absentees)}` +
        `${this.queue(ranks, waiters)} ${adviceOnKernel}`;
      return withKernel(this.finding(ranks, ranks, waiters, text), kernel.name);
    }
    const stuck = await findStuck(this.merge, absentees);
    const advice =
      isGone || !position.process.info.recordsDurations
        ? `Find out why ${agreeing(ranks, 'it', 'they')} ended or stopped: the job's log and the node's may say.`
        : stuck
          ? '"rocprof-hpc status --stacks" shows the stacks of all ranks.'
          : position.life === 'running'
            ? '"rocprof-hpc status --stacks" shows what it is doing.'
            : 'Look at what follows that call, or run "rocprof-hpc status --stacks" while it hangs.';
    const text =
      `${this.waited(waiters)}; ${nameRanks(ranks)} ${omissionOf(wait, position)}, and ${absenteeState(absentees, this.wording)}.` +
      `${stuck?.text ?? ''}${this.strayOf(wait)}${absenteeActivity(this.merge, position)}${this.queue(ranks, waiters)} ${advice}`;
    const found = this.finding(ranks, ranks, waiters, text);
    if (!stuck) return found;
    const { name, file, line } = stuck.frame;
    return { ...found, functions: [name], evidence: { ...found.evidence, function: name, file, line } };
  }

  /** The ranks' GPUs are all at one kernel. */
  private atKernel(group: Position[]): string {
    const ranks = group.map(({ rank }) => rank);
    const [{ kernel, life, process }] = group as Required<Position>[];
    const has = life === 'running' ? agreeing(ranks, 'has', 'have') : 'had';
    const time = formatDuration(smallest(group.map((one) => one.kernel?.forNs ?? 0)));
    const host = group.length === 1 ? ` (on ${process.info.host})` : '';
    const whose = `The ${agreeing(ranks, 'GPU', 'GPUs')} of ${nameRanks(ranks)}${host}`;
    return `${whose} ${has} been at the kernel \`${functionName(kernel.name)}\` for ${time} without finishing it.`;
  }

  /** Nobody has got as far as waiting. */
  kernel(held: Position[]): Found {
    const [group] = largestFirst(held, ({ kernel }) => kernel?.name ?? '');
    const [{ kernel, heardNs }] = group as Required<Position>[];
    const call = this.wording.call(kernel.before as OpenCall);
    const text = `${this.atKernel(group)} ${call} is queued behind it. No rank is seen to wait for another, so none is named. ${adviceOnKernel}`;
    const window = { start_ns: heardNs - kernel.forNs, end_ns: heardNs };
    return withKernel({ ranks: [], cost_ns: Math.round(kernel.forNs), text, window, evidence: { call } }, kernel.name);
  }

  private leaving(leavers: Position[], waiters: Blocked[], wait: Awaited): Found {
    const ranks = leavers.map(({ rank }) => rank);
    const { lastCall } = leavers[0];
    // A library's own tidying up at exit says nothing of where the app left.
    const after = lastCall && !lastCall.name.endsWith('_free') ? ` after ${this.wording.place(lastCall)}` : '';
    const text =
      `${capitalised(nameRanks(ranks))} left early: ${agreeing(ranks, 'it', 'they')} called MPI_Finalize${after}. ` +
      `${this.waited(waiters)}; ${nameRanks(ranks)} ${omissionOf(wait)}.${this.queue(ranks, waiters)} ${adviceOnLeaving(leavers)}`;
    return this.finding(ranks, ranks, waiters, text);
  }

  /** Among several ranks without a trace, the one that is awaited may itself be waiting. */
  untraced(ranks: number[]): Found {
    const waiters = this.mainWaitersFor(ranks);
    const text =
      `${this.waited(waiters)} for ${ranks.length > 1 ? 'one or more of ' : ''}${nameRanks(ranks)}, of which there is ` +
      `no trace.${this.queue(ranks, waiters)} Trace all ranks to see where ${agreeing(ranks, 'it is', 'they are')}.`;
    return this.finding(this.merge.summary.missing_ranks.length === 1 ? ranks : [], ranks, waiters, text);
  }

  /** They may have made the call, or be waiting themselves. */
  unseen(ranks: number[]): Found {
    const waiters = this.mainWaitersFor(ranks);
    const text =
      `${this.waited(waiters)}.${this.queue(ranks, waiters)} Not all calls of ${nameRanks(ranks)} are recorded, so no ` +
      'rank is named. While it hangs, "rocprof-hpc status --stacks" shows where each is.';
    return this.finding([], ranks, waiters, text);
  }

  unwatched(ranks: number[]): Found {
    const waiters = this.mainWaitersFor(ranks);
    const text =
      `${this.waited(waiters)}. Every partner has made its call, but the kernels of ${nameRanks(ranks)} were not being ` +
      'traced then, so no rank is named. "rocprof-hpc status --stacks" shows where each is while it hangs.';
    return this.finding([], ranks, waiters, text);
  }

  /** The ranks that are stuck in a call from which no rank is missing. */
  stall(stalled: Blocked[], inKernel: Position[]): Found {
    const ranks = stalled.map(({ rank }) => rank);
    const [waiters] = largestFirst(stalled, ({ call }) => this.wording.call(call));
    const wait = this.awaited.get(waiters[0].rank);
    const [group] = largestFirst(inKernel, ({ kernel }) => kernel?.name ?? '');
    if (!wait && waiters[0].call.onGpu && group?.[0].kernel) {
      // An engine's kernel names no partners, but a rank that runs such kernels too and has stopped short is one.
      const text = `${this.waited(waiters)}. ${this.atKernel(group)} ${adviceOnKernel}`;
      const partners = group.filter((position) => hasRun(this.merge, position, waiters[0].call.name));
      const found = this.finding(
        partners.map(({ rank }) => rank),
        ranks,
        waiters,
        text,
      );
      return withKernel(found, group[0].kernel.name);
    }
    const text = `${this.waited(waiters)}.${this.queue(ranks, stalled)} ${stallCause(waiters[0].call, wait)}`;
    return this.finding(wait?.why === 'mismatch' ? wait.ranks : [], ranks, waiters, text);
  }

  deadlock(deadlocks: number[][]): Found {
    const cycle = this.blockedOf(this.graph.cycleIn(deadlocks[0]));
    const steps = cycle.slice(0, mostCycleSteps).map(({ rank, call }, step) => {
      const next = cycle[(step + 1) % cycle.length].rank;
      const wait = this.awaited.get(rank) as Awaited;
      const whom = wait.need.peer < 0 && wait.need.kind === 'receive' ? 'any sender' : `rank ${next}`;
      return `rank ${rank} waits in ${this.wording.call(call)} for ${whom}${tagOf(wait)}`;
    });
    if (cycle.length > mostCycleSteps) steps.push(`so on through ${cycle.length - mostCycleSteps} more ranks`);
    const all = deadlocks.flat();
    const members = this.blockedOf(all);
    const waits = cycle.map(({ rank }) => this.awaited.get(rank) as Awaited);
    const advice = cycle.some(isFinalizing)
      ? 'A rank in MPI_Finalize communicates no more: check that each message that is awaited was sent, with that tag.'
      : deadlockAdvice(waits);
    const more =
      deadlocks.length > 1 ? ` There ${deadlocks.length > 2 ? 'are' : 'is'} ${deadlocks.length - 1} more like it.` : '';
    const text =
      `${capitalised(nameRanks(deadlocks[0]))} ${this.tense(cycle, deadlocks[0])} been deadlocked for ` +
      `${formatDuration(this.shortest(deadlocks[0]))}: ${listed(steps)}.${waits.map((wait) => this.strayOf(wait)).find(Boolean) ?? ''}` +
      `${more}${this.queue(all, members)} ${advice}`;
    const culprits = deadlocks.flatMap((ranks) => this.strayingFrom(ranks)).sort((a, b) => a - b);
    return this.finding(culprits, all, members, text);
  }

  /** If most members of a collective are in it, those that are not have closed the cycle. Else all of it has. */
  private strayingFrom(deadlock: number[]): number[] {
    const instanceAt = ({ rank }: Blocked): string => instanceOf((this.awaited.get(rank) as Awaited).need);
    const waits = new Set(deadlock.map((rank) => this.awaited.get(rank) as Awaited));
    const shares = [...waits]
      .filter(({ need }) => need.kind === 'collective')
      .map(({ need, ranks }) => ({ need, present: need.communicator.size - ranks.length }))
      .sort((a, b) => b.present - a.present);
    const [most, next] = shares;
    if (!most || 2 * most.present <= most.need.communicator.size || most.present === next?.present) return deadlock;
    return this.blockedOf(deadlock).flatMap((one) => (instanceAt(one) === instanceOf(most.need) ? [] : [one.rank]));
  }

  private finding(culprits: number[], roots: number[], waiters: Blocked[], text: string): Found {
    const { call, heardNs } = waiters[0];
    const evidence = { call: this.wording.call(call), waiting_ranks: this.blockedOf(this.graph.behind(roots)).length };
    const cost_ns = Math.round(this.longest(this.graph.behind(roots)));
    return {
      ranks: culprits,
      cost_ns,
      text,
      window: { start_ns: call.startNs, end_ns: heardNs },
      evidence,
    };
  }

  /** Of the groups of like ranks that await these directly, the largest that awaits nobody else. */
  private mainWaitersFor(ranks: number[]): Blocked[] {
    const groups = largestFirst(this.blockedOf(this.graph.waitingFor(ranks)), ({ call }) => this.wording.call(call));
    const wanted = new Set(ranks);
    const awaitsOnlyThese = ([{ rank }]: Blocked[]): boolean =>
      (this.awaited.get(rank) as Awaited).ranks.every((other) => wanted.has(other));
    return groups.find(awaitsOnlyThese) ?? groups[0];
  }

  private waited(waiters: Blocked[]): string {
    const ranks = waiters.map(({ rank }) => rank);
    const time = formatDuration(this.shortest(ranks));
    return `${capitalised(nameRanks(ranks))} ${this.tense(waiters, ranks)} waited ${time} in ${this.wording.call(waiters[0].call)}`;
  }

  private tense(waiters: Blocked[], ranks: number[]): string {
    return waiters.some(({ life }) => life === 'running') ? agreeing(ranks, 'has', 'have') : 'had';
  }

  private queue(roots: number[], told: Blocked[]): string {
    const known = new Set([...roots, ...told.map(({ rank }) => rank)]);
    const rest = this.graph.behind(roots).filter((rank) => !known.has(rank));
    return rest.length === 0 ? '' : ` ${capitalised(nameRanks(rest))} ${this.tense(told, rest)} been held up too.`;
  }

  private strayOf({ stray, need, ranks }: Awaited): string {
    if (!stray || (stray.tag === need.tag && stray.communicator === need.communicator.label)) return '';
    const difference = stray.tag === need.tag ? `on ${stray.communicator}` : `with tag ${stray.tag}`;
    return ` Rank ${ranks[0]} did send a message ${difference}, which nobody received.`;
  }

  blockedOf(ranks: number[]): Blocked[] {
    return ranks.flatMap((rank) => this.blocked.get(rank) ?? []);
  }

  longest(ranks: number[]): number {
    return this.blockedOf(ranks).reduce((most, { call }) => Math.max(most, call.ageNs), 0);
  }

  private shortest(ranks: number[]): number {
    return this.blockedOf(ranks).reduce((least, { call }) => Math.min(least, call.ageNs), Number.POSITIVE_INFINITY);
  }
}

const adviceOnKernel = 'Look for a loop in that kernel that does not end, or for an event or a flag that it waits for.';

function withKernel(found: Found, name: string): Found {
  return { ...found, functions: [name], evidence: { ...found.evidence, kernel: name } };
}

/** Within the minute before its GPU stopped. */
function hasRun(merge: Merge, { process, heardNs, kernel }: Position, name: string): boolean {
  const window = { startNs: heardNs - (kernel?.forNs ?? 0) - 60e9, endNs: heardNs };
  for (const batch of merge.events(process, window)) {
    if (batch.kernel.name.some((text) => batch.texts[text] === name)) return true;
  }
  return false;
}

function stallCause({ onGpu }: OpenCall, wait: Awaited | undefined): string {
  if (!wait) return 'The trace does not say whom this call awaits: compare where the other ranks are.';
  const { why, need, ranks } = wait;
  if (why === 'untraced')
    return 'A partner has no trace, or has never used this communicator: see where the others are.';
  if (why === 'mismatch') {
    const who = ranks.length > 0 ? `, where ${nameRanks(ranks)} did otherwise than the rest` : '';
    return `The members disagree on a collective of ${need.communicator.label}${who}: mend that mismatch.`;
  }
  const unrecorded =
    need.kind === 'collective' ? ', and at arguments that are not recorded, such as lists of counts' : '';
  return `Every partner has made its call, so no rank is named: look at the network${onGpu ? ' and the GPUs' : ''}${unrecorded}.`;
}

function deadlockAdvice(waits: Awaited[]): string {
  const inCollectives = waits.filter(({ need }) => need.kind === 'collective').length;
  if (inCollectives === waits.length)
    return 'All members must call collectives in the same order, across communicators.';
  if (inCollectives > 0)
    return 'Check that the message is sent and received on the same side of the collective, tag for tag.';
  return 'Post the receives first with non-blocking calls, or use a combined send and receive.';
}

function omissionOf(wait: Awaited, absentee?: Position): string {
  if (wait.why === 'stuck' && absentee?.kernel?.before) return 'made the matching call, but never got to run it';
  if (wait.why === 'stuck') return 'began the matching call but did not finish it';
  if (wait.why === 'untraced') return 'may not have entered it (part of the trace is lost)';
  if (wait.need.kind === 'collective') return 'never entered it';
  return `never ${wait.need.kind === 'receive' ? 'sent' : 'asked for'} the message${tagOf(wait)}`;
}

function tagOf({ need }: Awaited): string {
  return need.kind !== 'collective' && need.communicator.library === 'mpi' && need.tag >= 0 ? ` (tag ${need.tag})` : '';
}
