// What the last events of each trace can vouch for.
//
// Where rank 0's show collective 17 and rank 1's do not, rank 1 either never called it, or did so before its last
// events begin. Sequence numbers tell which: if rank 1's show 16, it never called 17. If they show only 18, or nothing
// of that communicator, the instance is passed over; unless it could be part of a hang, and then more must be read.
import { EndpointFlag } from '../../tables/endpoints.ts';
import { entry } from '../base/numbers.ts';
import type { Job } from '../model/job.ts';
import type { Endpoint, JobCommunicator, LooseEnds, Message, Seat } from '../model/matches.ts';
import { membersAgree } from './agreement.ts';
import type { Join } from './join.ts';
import { messageAt } from './objects.ts';

/** An RCCL kernel that ran this long may have been ended by a watchdog, and not by its partners. */
const suspectKernelNs = 1e9;
/** A mismatch may only follow from an earlier one, so at least this many collectives before it are read. */
const leastBeforeMismatch = 8;

export class LastMatches {
  /** The processes of which more must be read. */
  readonly tooShort = new Set<number>();
  /** By key and member. */
  private readonly seats = new Map<number, Map<number, Seat & { process: number }>>();
  /** By rank: its processes of which only the last events were read. */
  private readonly cutOfRank = new Map<number, number[]>();
  private readonly strangers = new Map<number, number[]>();
  /** By RCCL channel: its least sequence number that has both ends. */
  private readonly firstMatched = new Map<string, number>();
  private readonly unmatched: Message[] = [];

  /** `fromsNs` go by process: when its last events begin, or -Infinity if they are all that it has. */
  constructor(
    private readonly job: Job,
    progress: LooseEnds['progress'],
    private readonly fromsNs: number[],
  ) {
    for (const { index: process, rank } of job.processes) {
      if (this.isCut(process)) entry(this.cutOfRank, rank, () => []).push(process);
      for (const seat of progress[process].communicators) {
        entry(this.seats, seat.key, () => new Map()).set(seat.member, { ...seat, process });
        if (seat.firstOpen > 0 && !this.showsAllFrom({ ...seat, process }, seat.firstOpen)) this.tooShort.add(process);
      }
    }
  }

  /** Whether the members that this instance lacks did not take part. */
  isWholeOrLacking(join: Join, first: number): boolean {
    const { flags, startNs, endNs, member, sequence: sequences } = join.sides;
    const communicator = join.catalogue.communicators[join.sides.communicator[first]];
    if (!communicator.known || this.cutOfRank.size === 0) return true;
    const [end, sequence, isRccl] = [join.ends[first], sequences[first], communicator.library === 'rccl'];
    let [isUnfinished, isSuspect, lacksKernel] = [false, false, false];
    for (let row = first; row < end; row++) {
      isUnfinished ||= endNs[row] === Number.POSITIVE_INFINITY;
      isSuspect ||= isRccl && endNs[row] - startNs[row] >= suspectKernelNs;
      lacksKernel ||= isRccl && !(flags[row] & EndpointFlag.onGpu);
    }
    const isMismatch = !membersAgree(join, first);
    if (end - first >= communicator.size && !isMismatch && !isUnfinished) return true;

    // A communicator's first fault is the one to tell.
    const seats = this.seats.get(communicator.key);
    const present = new Set(member.subarray(first, end));
    for (const own of isMismatch || (isRccl && (isUnfinished || lacksKernel)) ? present : []) {
      const seat = seats?.get(own);
      if (!seat || (!isMismatch && !isUnfinished && !this.lacksPoster(communicator, sequence))) continue;
      const before = isMismatch ? Math.max(leastBeforeMismatch, seat.posted - sequence) : 1;
      if (!this.showsAllFrom(seat, Math.max(1, sequence - before))) this.tooShort.add(seat.process);
    }

    const isTelling = isMismatch || isUnfinished || isSuspect;
    const doubted = new Set<number[]>();
    let isSure = true;
    for (let other = 0; other < communicator.size && (isSure || isTelling || lacksKernel); other++) {
      const seat = seats?.get(other);
      if (present.has(other) || (seat && this.showsAllFrom(seat, sequence))) continue;
      const processes = seat ? [seat.process] : this.cutProcessesOf(communicator, other);
      isSure &&= processes.length === 0;
      if (isTelling || (lacksKernel && !seat?.firstPosted)) doubted.add(processes);
    }
    for (const processes of doubted) for (const process of processes) this.tooShort.add(process);
    return isSure;
  }

  addMessages(join: Join, rows: number): void {
    const { flags, communicator, member, tagOrCount, sequence, endNs } = join.sides;
    for (let send = 0; send < rows; send += 2) {
      if ((flags[send] | flags[send + 1]) & EndpointFlag.missing) this.unmatched.push(messageAt(join, send));
      else if (join.isRccl[communicator[send]]) {
        if (endNs[send + 1] === Number.POSITIVE_INFINITY) this.unmatched.push(messageAt(join, send));
        const { key } = join.catalogue.communicators[communicator[send]];
        const channel = [key, member[send], member[send + 1], tagOrCount[send]].join();
        this.firstMatched.set(channel, Math.min(sequence[send], this.firstMatched.get(channel) ?? sequence[send]));
      }
    }
  }

  /** After all messages are added: those whose other end does not exist, and RCCL's that never arrived. */
  lackingMessages(): Message[] {
    return this.unmatched.filter(({ communicator, source, destination, tag, sequence, send, receive }) => {
      if (send && receive) return true;
      const { process, calledNs, startNs, endNs, onGpu } = (send ?? receive) as Endpoint;
      const peer = send ? destination : source;
      const seat = this.seats.get(communicator.key)?.get(peer);
      const partners = (seat ? [seat.process] : this.cutProcessesOf(communicator, peer)).filter((one) =>
        this.isCut(one),
      );
      // A receive ends after its send has begun.
      if (communicator.library === 'mpi') return partners.every((one) => send && this.fromsNs[one] <= calledNs);
      const firstMatched = this.firstMatched.get([communicator.key, source, destination, tag].join());
      if (firstMatched !== undefined) return firstMatched < sequence || partners.length === 0;
      if (onGpu && endNs - startNs < suspectKernelNs) return partners.length === 0;
      for (const one of sequence > 1 ? [...partners, process] : partners) if (this.isCut(one)) this.tooShort.add(one);
      return partners.length === 0;
    });
  }

  private isCut(process: number): boolean {
    return this.fromsNs[process] > Number.NEGATIVE_INFINITY;
  }

  private showsAllFrom({ process, firstPosted }: Seat & { process: number }, sequence: number): boolean {
    return !this.isCut(process) || (firstPosted > 0 && firstPosted <= sequence);
  }

  private lacksPoster({ key, size }: JobCommunicator, sequence: number): boolean {
    const seats = [...(this.seats.get(key)?.values() ?? [])];
    return seats.length < size || seats.some(({ posted }) => posted < sequence);
  }

  /** Those that may be a member of which nothing was read. RCCL's members are known only from their own traces. */
  private cutProcessesOf({ key, ranks, library }: JobCommunicator, member: number): number[] {
    if (library === 'mpi') {
      return (this.cutOfRank.get(ranks[member]) ?? []).filter((process) => this.job.processes[process].main);
    }
    return entry(this.strangers, key, () => {
      const members = new Set(Array.from(this.seats.get(key)?.values() ?? [], ({ process }) => process));
      return [...this.cutOfRank.values()].flat().filter((process) => !members.has(process));
    });
  }
}
