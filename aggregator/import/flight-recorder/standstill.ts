// Where each rank of a run stood when the dumps were taken, and when that was.
//
// A host enqueues far ahead of its GPU, so of a rank's unfinished launches only one, its head, shows what it waits for.
import { append, groupBy } from '../../base/lists.ts';
import { entry, largest, smallest } from '../../base/numbers.ts';
import { formatDuration } from '../../base/units.ts';
import { agreeing } from '../../base/words.ts';
import { nameRanks } from '../../model/rank-list.ts';
import { type Group, groupsOf } from './groups.ts';
import { channelOf, type Launch, type Transfer } from './history.ts';
import { needsAll, type Outline, type Seat } from './outline.ts';

/** A little over the least wait that counts as a hang. */
export const leastStillNs = 6e9;

export class Standstill {
  /** In Unix time. */
  readonly endNs: number;
  readonly notices: string[] = [];
  /** Their GPUs do not get on with what is enqueued, so they wait for nobody. */
  readonly halted = new Set<Outline>();
  private readonly groups: Map<Seat, Group>;
  private readonly byRank: Map<number, Outline>;
  private readonly heads = new Map<Outline, Launch>();
  private readonly queues = new Map<Seat, Map<string, Launch[]>>();
  /** By unfinished transfer: its place in its channel's queue. */
  private readonly places = new Map<Transfer, number>();

  /** `isMoving`: some dumps are known to be of different moments. */
  constructor(outlines: Outline[], isMoving: boolean) {
    this.groups = groupsOf(outlines);
    this.byRank = new Map(outlines.map((outline) => [outline.rank, outline]));
    this.settleGroups(outlines);
    for (const outline of outlines) this.queue(outline);
    this.findHalted();
    const empty = outlines.flatMap(({ rank, lastNs }) => (lastNs ? [] : rank));
    if (empty.length > 0)
      this.notices.push(`There are no entries of ${nameRanks(empty)}: a dump may list only what is unfinished.`);
    this.endNs = this.findEnd(outlines, isMoving);
  }

  groupOf(outline: Outline, name: string): Group {
    return this.groups.get(outline.seats.get(name) as Seat) as Group;
  }

  headOf(outline: Outline): Launch | undefined {
    return this.heads.get(outline);
  }

  /**
   * What to add to a transfer's place among those of its channel in its dump, for its sequence number. Unless both
   * dumps go back to the start, the two ends are lined up where the finished transfers end.
   */
  shiftOf(outline: Outline, name: string, transfer: Transfer): number {
    const { partner, finished, partnersFinished } = this.endsOf(outline, name, transfer);
    return outline.isWhole && partner?.isWhole ? 0 : Math.min(0, partnersFinished - finished);
  }

  /** The places of the transfers that the rank's head waits for. Two ranks that are at one do not wait for each other. */
  awaitedTransfers(outline: Outline): number[] {
    const { transfers, group: name, batch } = this.heads.get(outline) as Launch;
    const { seats } = this.groupOf(outline, name);
    const unmet = transfers.flatMap((_, at) => {
      const { partner, launch } = this.counterpartOf(outline, at);
      const isMet = launch === 'finished' || (launch !== undefined && launch === this.heads.get(partner as Outline));
      // A batch ends as a whole, so a partner with nothing unfinished on the channel may have done its part and gone on.
      const mayBeDone = !launch && partner && !(outline.isWhole && partner.isWhole) && this.heads.has(partner);
      const doubt = mayBeDone ? 1 + Number((seats.get(partner.rank)?.batches ?? 0) >= batch) : 0;
      return isMet ? [] : { at, doubt };
    });
    const least = smallest(unmet.map(({ doubt }) => doubt));
    return unmet.flatMap(({ at, doubt }) => (doubt === least ? at : []));
  }

  private endsOf(outline: Outline, name: string, transfer: Transfer) {
    const group = this.groupOf(outline, name);
    const rank = group.members[transfer.peer];
    const [seat, back] = [
      group.seats.get(rank),
      channelOf({ receives: !transfer.receives, peer: group.indexOf(outline.rank) }),
    ];
    return {
      partner: this.byRank.get(rank),
      finished: outline.seats.get(name)?.finishedTransfers.get(channelOf(transfer)) ?? 0,
      partnersFinished: seat?.finishedTransfers.get(back) ?? 0,
      partnersQueue: (seat && this.queues.get(seat)?.get(back)) ?? [],
    };
  }

  private counterpartOf(outline: Outline, at: number): { partner?: Outline; launch?: Launch | 'finished' } {
    const { group, transfers } = this.heads.get(outline) as Launch;
    const { partner, finished, partnersFinished, partnersQueue } = this.endsOf(outline, group, transfers[at]);
    const lead = outline.isWhole && partner?.isWhole ? finished - partnersFinished : 0;
    const place = (this.places.get(transfers[at]) as number) + lead;
    return { partner, launch: place < 0 ? 'finished' : partnersQueue[place] };
  }

  private settleGroups(outlines: Outline[]): void {
    for (const group of new Set(this.groups.values())) {
      const seats = group.members.flatMap((rank) => (this.byRank.has(rank) ? [group.seats.get(rank)] : []));
      const allPosted = smallest(
        seats.map((seat) => (seat && !seat.toldBy ? Number.POSITIVE_INFINITY : (seat?.posted ?? 0))),
      );
      for (const [rank, { returned }] of group.seats) {
        // It was given up, since it cannot have been done.
        if (returned && returned.sequence > allPosted && needsAll(returned))
          this.byRank.get(rank)?.unfinished.push(returned);
      }
      if (group.isMisnumbered)
        this.notices.push(
          `Batches of messages have taken the numbers of group ${group.name}'s collectives, as in PyTorch 2.4 and 2.5, so those are not matched.`,
        );
    }
    const byGroup = new Map<Group, Map<number, Launch[]>>();
    for (const outline of outlines) {
      outline.unfinished.sort((a, b) => a.id - b.id);
      for (const launch of outline.unfinished.filter(({ operation }) => operation))
        append(
          entry(byGroup, this.groupOf(outline, launch.group), () => new Map()),
          outline.rank,
          launch,
        );
    }
    for (const group of new Set(this.groups.values()))
      group.settle(byGroup.get(group) ?? new Map(), (rank) => (this.byRank.get(rank) as Outline).isWhole);
  }

  private queue(outline: Outline): void {
    const { unfinished, seats } = outline;
    const head = unfinished.find(({ state }) => state === 'started') ?? unfinished.at(0);
    if (head) this.heads.set(outline, head);
    for (const launch of unfinished) {
      const queues = entry(this.queues, seats.get(launch.group) as Seat, () => new Map<string, Launch[]>());
      for (const transfer of launch.transfers)
        this.places.set(transfer, entry(queues, channelOf(transfer), () => []).push(launch) - 1);
    }
  }

  private findHalted(): void {
    const started = new Set(
      [...this.heads].flatMap(([outline, head]) => (head.state === 'started' ? this.instanceOf(outline, head) : [])),
    );
    const [behind, unstarted]: Outline[][] = [[], []];
    for (const [outline, head] of this.heads) {
      const isDoneElsewhere = (launch: Launch): boolean => {
        const { isMisnumbered, doneByHalf } = this.groupOf(outline, launch.group);
        return needsAll(launch) && !isMisnumbered && launch.sequence <= doneByHalf;
      };
      const othersHaveStarted = head.operation
        ? started.has(this.instanceOf(outline, head))
        : head.transfers.some((_, at) => (this.counterpartOf(outline, at).launch as Launch)?.state === 'started');
      if (outline.unfinished.some(isDoneElsewhere)) behind.push(outline);
      else if (head.state === 'scheduled' && othersHaveStarted) unstarted.push(outline);
    }
    const tell = (some: Outline[], what: string): void => {
      const ranks = some.map(({ rank }) => rank);
      if (some.length > 0) this.notices.push(`The ${agreeing(ranks, 'GPU', 'GPUs')} of ${nameRanks(ranks)} ${what}.`);
    };
    tell(behind, 'had not finished collectives that the other members had, as after a GPU error');
    tell(unstarted, 'had not started what the partners were in, as behind a kernel that does not end');
    for (const outline of [...behind, ...unstarted]) {
      this.halted.add(outline);
      this.heads.delete(outline);
    }
  }

  private instanceOf(outline: Outline, { group, operation, sequence }: Launch): string {
    return operation ? `${this.groupOf(outline, group).id} ${sequence}` : '';
  }

  /** Whether every rank that waits has all its partners with it, as in a job that gets on. */
  private areAllMet(): boolean {
    return [...groupBy(this.heads, ([outline, head]) => this.instanceOf(outline, head))].every(([instance, alike]) => {
      if (!instance) return alike.every(([outline]) => this.awaitedTransfers(outline).length === 0);
      const [[outline, { group: name, sequence }]] = alike;
      const { members, doneTo, isMisnumbered } = this.groupOf(outline, name);
      const done = [...doneTo.values()].filter((last) => last >= sequence);
      return isMisnumbered || alike.length + done.length >= members.length;
    });
  }

  /** A dump does not say when it was taken, and its file's time does only until the file is copied. */
  private findEnd(outlines: Outline[], isMoving: boolean): number {
    const writtenNs = largest(outlines.map((outline) => outline.writtenNs));
    const lastNs = largest(outlines.map((outline) => outline.lastNs)) || writtenNs;
    if (this.heads.size === 0) return lastNs;
    if (isMoving || Math.abs(writtenNs - lastNs) < leastStillNs) {
      this.notices.unshift('The dumps were taken while the job was still enqueueing, so some launches are unfinished.');
      return lastNs;
    }
    const [{ createdNs, timeoutNs }] = [...this.heads.values()].sort((a, b) => a.createdNs - b.createdNs);
    const timeouts = (writtenNs - createdNs) / timeoutNs;
    if (timeouts >= 1 && timeouts < 2) return Math.max(writtenNs, lastNs);
    if (this.areAllMet()) {
      this.notices.unshift(
        `The last launches of ${nameRanks(Array.from(this.heads.keys(), ({ rank }) => rank))} are unfinished, and no partner is missing from them. ` +
          'If the job hung, look at the network and the GPUs; with TORCH_NCCL_ENABLE_TIMING=1 the dumps show a GPU that never started its part.',
      );
      return lastNs;
    }
    if (writtenNs > lastNs && timeouts < 1) return writtenNs;
    this.notices.unshift(
      `The dumps do not say when they were taken. They are read as written at the timeout of ${formatDuration(timeoutNs)}; ` +
        'if the job was in fact getting on, the ranks that are named were only a little behind.',
    );
    return Math.max(createdNs + timeoutNs, lastNs + leastStillNs);
  }
}
