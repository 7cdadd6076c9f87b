// One document of Chrome's trace events: a process as PyTorch's profiler wrote it, or several that were joined.
import { entry, largest } from '../../base/numbers.ts';
import { ForeignFile, type NewCapture } from '../capture.ts';
import type { JsonStream } from '../json-stream.ts';
import { otherChromeTrace, otherKeys } from '../other-formats.ts';
import { type Event, isOnGpu, isOnHost } from './event.ts';
import { type Header, PytorchReader } from './events.ts';
import { Owners, type Split } from './joined.ts';

const eventsLookedAt = 1000;

export class PytorchFile {
  readonly header: Header = {};
  private whole: PytorchReader | undefined;
  private readonly byRank = new Map<number, PytorchReader>();
  private readonly owners = new Owners();
  private split: Split | undefined;
  private events = 0;
  private isKineto = false;
  private readonly argumentKeys = new Set<string>();

  constructor(private readonly newCapture: NewCapture) {}

  /** If so, it needs `readApart`. */
  get isJoined(): boolean {
    return this.owners.split() !== undefined;
  }

  async readEvents(json: JsonStream): Promise<void> {
    this.whole ??= new PytorchReader(this.newCapture('pytorch'));
    const { whole } = this;
    let shapeless = 0;
    try {
      await json.visit<Event>((event) => {
        if (event.ph === undefined) {
          shapeless++;
          return;
        }
        if (this.events++ < eventsLookedAt) for (const key in event.args) this.argumentKeys.add(key);
        this.isKineto ||= event.cat === 'Trace' || event.cat === 'python_function' || isOnHost(event) || isOnGpu(event);
        this.owners.see(event);
        whole.add(event);
      });
    } finally {
      whole.capture.dropped += json.takeUnreadable() + (this.events > 0 ? shapeless : 0);
    }
  }

  async readApart(json: JsonStream): Promise<void> {
    const split = this.owners.split() as Split;
    this.split = split;
    (this.whole as PytorchReader).capture.isDiscarded = true;
    const newReader = (): PytorchReader => new PytorchReader(this.newCapture('pytorch'));
    let latest: PytorchReader | undefined;
    try {
      await json.visit<Event>((event) => {
        const rank = event.ph === 'X' ? split.rankOf(event) : undefined;
        if (rank === undefined) return;
        latest = entry(this.byRank, rank, newReader);
        latest.add(event);
      });
    } catch (error) {
      for (const { capture } of this.byRank.values()) capture.isDiscarded = error instanceof ForeignFile;
      // The first reading has thrown any other.
      if (error instanceof ForeignFile) throw error;
    }
    if (latest) latest.capture.dropped += json.takeUnreadable();
  }

  finish(): void {
    if (!this.split) this.whole?.finish(this.header);
    // A header is that of the first file.
    const { distributedInfo: job, host_name: _, traceName: __, ...shared } = this.header;
    const size = Math.max(Number(job?.world_size) || 0, largest(this.byRank.keys()) + 1);
    for (const [rank, reader] of this.byRank) {
      const { capture } = reader;
      capture.isJoined = true;
      reader.finish({ ...shared, distributedInfo: { ...job, rank, world_size: size } });
      if (this.split?.isNamed) continue;
      capture.info.rank_source = 'order';
      capture.notices.push(
        `${capture.label} names no ranks, so its processes are numbered in the order that it has them.`,
      );
    }
  }

  /** If none of its events was read, whose they are. */
  refusal(): ForeignFile | undefined {
    return otherKeys([...this.argumentKeys]) ?? (this.events > 0 && !this.isKineto ? otherChromeTrace() : undefined);
  }
}
