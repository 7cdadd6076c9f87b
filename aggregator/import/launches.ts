// Follows a process's calls in order of time, to tell for a kernel which thread launched it and inside which range.
import { Api } from '../../tables/records.ts';

interface Call {
  start: number;
  end: number;
  thread: number;
  name: string;
}

interface Launch {
  correlation: number;
  thread: number;
  range: string;
  name: string;
}

/** Ids count up, and no GPU falls this many behind its host. */
const slots = 1 << 17;

export class Launches {
  private readonly openRanges = new Map<number, Call[]>();
  private readonly recent = new Map<number, Launch>();

  openRange(range: Call): void {
    const open = this.openRanges.get(range.thread) ?? [];
    // Of two that start together, the longer is the outer one.
    const index = open.findLastIndex(({ start, end }) => start < range.start || end >= range.end) + 1;
    open.splice(index, 0, range);
    this.openRanges.set(range.thread, open);
  }

  addCall({ api, correlation, thread, start, end, name }: Call & { api: number; correlation: number }): void {
    if (api !== Api.pushedRange && api !== Api.hipRuntime) return;
    const open = this.openRanges.get(thread);
    if (api === Api.hipRuntime) {
      const range = open?.findLast((range) => range.start <= start)?.name ?? '';
      if (correlation) this.recent.set(correlation % slots, { correlation, thread, range, name });
    } else {
      const index = open?.findLastIndex((range) => range.start === start && range.end === end) ?? -1;
      if (index >= 0) open?.splice(index, 1);
    }
  }

  find(correlation: number): Launch | undefined {
    const launch = this.recent.get(correlation % slots);
    return launch?.correlation === correlation ? launch : undefined;
  }
}
