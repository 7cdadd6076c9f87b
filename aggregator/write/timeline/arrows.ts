// Which calls and kernels an arrow joins. Each end works out the arrow's id from its own row, as a hash of what
// identifies the message, the collective or the launch, so ranks that are left out of the timeline are never read.
import { MessageFlag } from '../../../tables/records.ts';
import type { Batch } from '../../model/batch.ts';
import { keyOf, parseCommunicator } from '../../model/communicator.ts';

/** Stands for the tag in a collective's id, and for the communicator in a launch's. */
const none = -1;

/** The arrows of one process. Those of a batch are kept as a list for each call. */
export class Arrows {
  /** For each RCCL `link`, the words of the arrows that touch its kernel. */
  readonly ofLink = new Map<number, number[]>();
  /** By call: its first arrow, or -1. */
  first = new Int32Array(0);
  /** For each arrow: its two words, the call's next arrow, and 1 if it is a message that arrives. */
  entries = new Int32Array(4096);
  high = 0;
  low = 0;
  private used = 0;
  private readonly communicators: ({ key: number; member: number } | null)[] = [];
  /** Receives that wildcards left without a sequence number, by request: whichever of the two facts came first. */
  private readonly lateNumbers = new Map<number, number>();
  private readonly unnumbered = new Map<number, { thread: number; endNs: number; channel: number[] }>();

  constructor(
    private readonly process: number,
    private readonly onLateArrival: (thread: number, ns: number, high: number, low: number) => void,
  ) {}

  read(batch: Batch): void {
    if (this.first.length < batch.call.length) this.first = new Int32Array(2 * batch.call.length);
    this.first.fill(-1, 0, batch.call.length);
    this.used = 0;
    this.readMessages(batch);
    this.readCollectives(batch);
  }

  /** Sets `high` and `low` to the id that joins a runtime call to its GPU work. */
  identifyLaunch(correlation: number): void {
    this.identify(none, this.process, none, none, correlation);
  }

  private readMessages({ message, call, texts }: Batch): void {
    const { flags: allFlags, peer, tag, sequence, request, link } = message;
    for (let row = 0; row < message.length; row++) {
      const flags = allFlags[row];
      if (flags & (MessageFlag.cancelled | MessageFlag.probe)) continue;
      if (flags & MessageFlag.numbered) {
        this.number(request[row], sequence[row]);
        continue;
      }
      const receives = (flags & MessageFlag.receive) !== 0;
      if (!(flags & (receives && !link[row] ? MessageFlag.completed : MessageFlag.posted))) continue;
      const caller = message.call[row];
      if (link[row]) this.addLaunch(caller, link[row]);
      const communicator = this.communicator(texts, message.communicator[row]);
      if (!communicator) continue;
      const source = receives ? peer[row] : communicator.member;
      const destination = receives ? communicator.member : peer[row];
      const number = sequence[row] || this.lateNumbers.get(request[row]);
      if (!number) {
        const channel = [communicator.key, source, destination, tag[row]];
        this.unnumbered.set(request[row], { thread: call.thread[caller], endNs: call.end[caller], channel });
        continue;
      }
      this.identify(communicator.key, source, destination, tag[row], number);
      if (link[row]) this.addToKernel(link[row]);
      else this.add(caller, receives);
    }
  }

  private number(request: number, sequence: number): void {
    const receive = this.unnumbered.get(request);
    if (!receive) {
      this.lateNumbers.set(request, sequence);
      return;
    }
    this.unnumbered.delete(request);
    const [key, source, destination, tag] = receive.channel;
    this.identify(key, source, destination, tag, sequence);
    this.onLateArrival(receive.thread, receive.endNs, this.high, this.low);
  }

  /** All members give one id, so the arrows run from each to the next that arrived. */
  private readCollectives({ collective, texts }: Batch): void {
    const { flags, sequence, link, call } = collective;
    for (let row = 0; row < collective.length; row++) {
      if (!(flags[row] & MessageFlag.posted)) continue;
      if (link[row]) this.addLaunch(call[row], link[row]);
      const communicator = this.communicator(texts, collective.communicator[row]);
      if (!communicator || !sequence[row]) continue;
      this.identify(communicator.key, none, none, none, sequence[row]);
      if (link[row]) this.addToKernel(link[row]);
      else this.add(call[row], false);
    }
  }

  /** Grouped calls share a kernel, and each has an arrow of its own to it. */
  private addLaunch(call: number, link: number): void {
    this.identify(none, this.process, this.ofLink.get(link)?.length ?? 0, 0, link);
    this.add(call, false);
    this.addToKernel(link);
  }

  private addToKernel(link: number): void {
    const words = this.ofLink.get(link);
    if (words) words.push(this.high, this.low);
    else this.ofLink.set(link, [this.high, this.low]);
  }

  private add(call: number, arrives: boolean): void {
    if (this.used === this.entries.length) {
      const grown = new Int32Array(2 * this.used);
      grown.set(this.entries);
      this.entries = grown;
    }
    const { entries, used } = this;
    entries[used] = this.high;
    entries[used + 1] = this.low;
    entries[used + 2] = this.first[call];
    entries[used + 3] = arrives ? 1 : 0;
    this.first[call] = used;
    this.used += 4;
  }

  private identify(key: number, source: number, destination: number, tag: number, sequence: number): void {
    const upper = (key / 2 ** 32) | 0;
    this.high = mix(mix(mix(mix(mix(0x9e3779b9, key), upper), source), destination), tag);
    this.low = (mix(mix(mix(mix(mix(0x7f4a7c15, tag), destination), source), upper), key) + sequence) | 0;
  }

  /** Null if its creation was not seen: nothing on it is matched. */
  private communicator(texts: readonly string[], text: number): { key: number; member: number } | null {
    if (this.communicators[text] === undefined) {
      const { id, rank } = parseCommunicator(texts[text]);
      this.communicators[text] = id ? { key: keyOf(id), member: rank } : null;
    }
    return this.communicators[text];
  }

  /** Each reading of a process numbers its texts anew. */
  forgetTexts(): void {
    this.communicators.length = 0;
  }
}

function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x85ebca6b);
  return product ^ (product >>> 15);
}
