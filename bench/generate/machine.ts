// A simulated cluster: who meets whom, and when. It shares no code with the product's replay, whose judge it is.
import { entry } from '../../aggregator/base/numbers.ts';
import { chance } from './chance.ts';

/** A time that may not be known yet. */
export class Moment {
  private listeners: ((ns: number) => void)[] = [];

  constructor(public ns = Number.NaN) {}

  static lastOf(moments: Moment[]): Moment {
    const last = new Moment();
    let [missing, lastNs] = [moments.length, 0];
    for (const moment of moments) {
      moment.when((ns) => {
        lastNs = Math.max(lastNs, ns);
        if (--missing === 0) last.set(lastNs);
      });
    }
    return last;
  }

  set(ns: number): void {
    this.ns = ns;
    for (const listener of this.listeners.splice(0)) listener(ns);
  }

  when(listener: (ns: number) => void): void {
    if (Number.isNaN(this.ns)) this.listeners.push(listener);
    else listener(this.ns);
  }

  plus(moreNs: number): Moment {
    const later = new Moment();
    this.when((ns) => later.set(ns + moreNs));
    return later;
  }
}

/** A rank's program yields the moments that it cannot go on without. */
export type Running<Result = void> = Generator<Moment, Result, void>;

export interface Cluster {
  seed: number;
  ranks: number;
  ranksPerNode: number;
  /** Between nodes. Within one it is a quarter. */
  latencyNs: number;
  /** Whether a non-blocking collective goes on before its members wait for it. */
  hasProgressThread: boolean;
  hasGpus: boolean;
}

/** The two ends of a message, or the members of a collective, by their indexes. */
interface Meeting {
  arrivals: Moment[];
  full: Moment;
  missing: number;
}

interface Letter {
  from: number;
  sentNs: number;
}

const bytesPerNs = 10;

export class Machine {
  private readonly meetings = new Map<string, Meeting>();
  private readonly mailboxes = new Map<string, Letter[]>();
  private readonly listening = new Map<string, { sinceNs: number; chosen: Moment; from?: number }>();

  constructor(readonly cluster: Cluster) {}

  run(programs: Running[]): void {
    const ready = [...programs];
    let running = programs.length;
    while (running > 0) {
      const program = ready.pop();
      const next = program?.next();
      if (!program || !next) this.deliverEarliest();
      else if (next.done) running--;
      else next.value.when(() => ready.push(program));
    }
  }

  meet(key: string, members: number, member: number, arrival: Moment): Meeting {
    const meeting = entry(this.meetings, key, () => {
      const arrivals = Array.from({ length: members }, () => new Moment());
      return { arrivals, full: Moment.lastOf(arrivals), missing: members };
    });
    if (--meeting.missing === 0) this.meetings.delete(key);
    arrival.when((ns) => meeting.arrivals[member].set(ns));
    return meeting;
  }

  /** `keys` tell one transfer's jitter from another's. */
  transferNs(from: number, to: number, bytes: number, ...keys: number[]): number {
    const { seed, latencyNs, ranksPerNode } = this.cluster;
    const isNear = Math.floor(from / ranksPerNode) === Math.floor(to / ranksPerNode);
    return (latencyNs / (isNear ? 4 : 1) + bytes / bytesPerNs) * (1 + 0.3 * chance(seed, from, to, ...keys) ** 3);
  }

  /** Tells a receive from any source that there is a message. */
  announce(mailbox: string, letter: Letter): void {
    entry(this.mailboxes, mailbox, () => []).push(letter);
  }

  *firstSender(mailbox: string, sinceNs: number): Running<number> {
    const listener = { sinceNs, chosen: new Moment(), from: -1 };
    this.listening.set(mailbox, listener);
    yield listener.chosen;
    return listener.from;
  }

  /** Only when every rank stands still is it sure that no earlier message is yet to be sent. */
  private deliverEarliest(): void {
    let first: { mailbox: string; letters: Letter[]; letter: Letter } | undefined;
    for (const mailbox of this.listening.keys()) {
      const letters = this.mailboxes.get(mailbox) ?? [];
      for (const letter of letters)
        if (!first || letter.sentNs < first.letter.sentNs) first = { mailbox, letters, letter };
    }
    const listener = first && this.listening.get(first.mailbox);
    if (!first || !listener) throw new Error('the simulated job is deadlocked');
    first.letters.splice(first.letters.indexOf(first.letter), 1);
    this.listening.delete(first.mailbox);
    listener.from = first.letter.from;
    listener.chosen.set(listener.sinceNs);
  }
}
