// Each thread's sampled stacks as nested slices. They take the room that the events leave: where that is too little,
// a thread is looked at only at every multiple of a step, which is doubled until they fit.
import { SampleFlag } from '../../../tables/records.ts';
import { entry, sum } from '../../base/numbers.ts';
import { formatDuration } from '../../base/units.ts';
import type { Batch } from '../../model/batch.ts';
import type { Frame } from '../../model/frames.ts';
import type { TracedProcess } from '../../model/job.ts';
import { JobStacks } from '../../model/job-stacks.ts';
import type { Merge } from '../../model/merge.ts';
import { frameName, outlinesOf } from '../../model/outline.ts';
import { EventType, type PerfettoFile, TextKind } from './perfetto.ts';
import type { RankTracks, Span } from './tracks.ts';

/** A begin and an end. */
export const bytesPerSlice = 52;
const bytesPerTrack = 80;
const bytesPerName = 24;
/** They are held in memory, so fewer are kept than a large budget could take. */
const mostStays = 500_000;

/** A stretch of time in one stack. */
interface Stay {
  startNs: number;
  endNs: number;
  /** The process's own id, and from `endProcess` on the job's. */
  stack: number;
  offset: number;
  blocked: boolean;
}

interface Thread {
  id: number;
  isMain: boolean;
  rank: number;
  periodNs: number;
  /** Of its last sample. */
  endNs: number;
  stays: Stay[];
}

export class SampledStacks {
  /** 0 while every sample is kept. */
  stepNs = 0;
  private readonly stacks = new JobStacks();
  private readonly ofProcess = new Map<number, Thread>();
  private threads: Thread[] = [];
  private held = 0;
  /** By `keyOf` a stay; outermost first. */
  private readonly paths = new Map<number, string[]>();

  constructor(private readonly merge: Merge) {}

  collect({ stackSample: sample }: Batch, span: Span, { info, rank }: TracedProcess): void {
    const periodNs = info.sampling?.period_ns ?? 0;
    for (let row = 0; row < sample.length; row++) {
      const isSum = sample.end[row] - sample.start[row] > sample.duration[row] + periodNs / 2;
      const startNs = Math.round(Math.max(0, sample.start[row], span.window.startNs));
      const endNs = Math.round(Math.min(sample.end[row], span.window.endNs));
      if (isSum || !sample.stack[row] || endNs <= startNs) continue;
      const id = sample.thread[row];
      const thread = entry(this.ofProcess, id, () => {
        this.threads.push({ id, isMain: id === info.pid, rank, periodNs, endNs, stays: [] });
        return this.threads[this.threads.length - 1];
      });
      thread.endNs = Math.max(thread.endNs, endNs);
      const blocked = (sample.flags[row] & SampleFlag.blocked) !== 0;
      const stay = { startNs, endNs, stack: sample.stack[row], offset: sample.offset[row], blocked };
      this.held += this.append(thread.stays, stay);
    }
    while (this.held > mostStays && this.stepNs <= this.merge.job.endNs) this.thin();
  }

  endProcess(process: TracedProcess): void {
    const stays = [...this.ofProcess.values()].flatMap((thread) => thread.stays);
    this.ofProcess.clear();
    if (stays.length === 0) return;
    const idOf = this.stacks.adopt(this.merge.stacks(process, { nodes: stays.map(({ stack }) => stack), sites: [] }));
    for (const stay of stays) [stay.stack, stay.offset] = [idOf(stay.stack, stay.offset), 0];
  }

  /** Names the stacks, and thins them to `bytes`. False if there were some, and none fit. */
  async fit(bytes: number): Promise<boolean> {
    const stays = new Map<number, Stay>();
    for (const thread of this.threads) for (const stay of thread.stays) stays.set(keyOf(stay), stay);
    const raw = Array.from(stays.values(), ({ stack, blocked }) => ({
      instructions: this.stacks.instructionsOf(stack),
      blocked,
    }));
    const outlines = await outlinesOf(this.merge.symbols, raw);
    const names = new Map<Frame, string>();
    const ofTheApp = new Set<number>();
    for (const [index, key] of [...stays.keys()].entries()) {
      this.paths.set(
        key,
        outlines[index].map((frame) => entry(names, frame, () => frameName(frame))),
      );
      if (outlines[index].some(({ own }) => own)) ofTheApp.add(key);
    }
    for (const thread of this.threads) {
      const isIdle = (stay: Stay): boolean => !thread.isMain && stay.blocked && !ofTheApp.has(keyOf(stay));
      thread.stays = thread.stays.filter((stay) => !isIdle(stay)).sort((a, b) => a.startNs - b.startNs);
    }
    while (this.bytes() > bytes && this.stepNs <= this.merge.job.endNs) this.thin();
    const fits = this.bytes() <= Math.max(0, bytes);
    if (!fits) this.threads = [];
    return fits && (this.stepNs === 0 || this.threads.some((thread) => thread.stays.length > 0));
  }

  write(file: PerfettoFile, ranks: (RankTracks | undefined)[]): void {
    const step = this.stepNs ? `, every ${formatDuration(this.stepNs)}` : '';
    for (const thread of this.threads.filter(({ stays }) => stays.length > 0)) {
      const category = file.intern(TextKind.category, 'stack');
      const tracks = ranks[thread.rank] as RankTracks;
      const track = tracks.add(`stack of thread ${thread.id}${step}`, thread.isMain ? 'mainStack' : 'stack');
      const begin = (name: string, ns: number): void => {
        const id = file.intern(TextKind.name, name);
        file.open(EventType.begin, track, ns);
        file.name(id, category);
        file.close();
      };
      this.walk(thread, begin, (ns) => file.end(track, ns));
    }
  }

  /** The main threads' slices, each after those that it holds. */
  visitMain(visit: (rank: number, name: string, startNs: number, endNs: number) => void): void {
    for (const thread of this.threads.filter(({ isMain }) => isMain)) {
      const open: [name: string, ns: number][] = [];
      this.walk(
        thread,
        (name, ns) => open.push([name, ns]),
        (ns) => visit(thread.rank, ...(open.pop() as [string, number]), ns),
      );
    }
  }

  private bytes(): number {
    const names = new Set<string>();
    let bytes = 0;
    for (const thread of this.threads.filter(({ stays }) => stays.length > 0)) {
      bytes += bytesPerTrack;
      this.walk(
        thread,
        (name) => names.add(name),
        () => {
          bytes += bytesPerSlice;
        },
      );
    }
    return bytes + sum(Array.from(names, (name) => bytesPerName + Buffer.byteLength(name)));
  }

  /** A function's slice lasts for as long as the samples have it under the same callers. */
  private walk(thread: Thread, begin: (name: string, ns: number) => void, end: (ns: number) => void): void {
    let [open, untilNs] = [[] as string[], Number.NEGATIVE_INFINITY];
    for (const stay of thread.stays) {
      const endNs = Math.min(stay.endNs, thread.endNs);
      if (endNs <= Math.max(untilNs, stay.startNs)) continue;
      const path = this.paths.get(keyOf(stay)) as string[];
      const goesOn = stay.startNs - untilNs <= thread.periodNs / 2;
      let kept = 0;
      while (goesOn && kept < Math.min(open.length, path.length) && open[kept] === path[kept]) kept++;
      for (let depth = open.length; depth > kept; depth--) end(untilNs);
      for (let depth = kept; depth < path.length; depth++) begin(path[depth], goesOn ? untilNs : stay.startNs);
      [open, untilNs] = [path, endNs];
    }
    for (const _ of open) end(untilNs);
  }

  private thin(): void {
    this.stepNs = 2 * (this.stepNs || Math.max(1e6, this.threads[0]?.periodNs ?? 0));
    this.held = 0;
    for (const thread of this.threads) {
      const { stays } = thread;
      thread.stays = [];
      for (const stay of stays) this.held += this.append(thread.stays, stay);
    }
  }

  /** A stay stands for the steps that begin in it. Returns by how much the list grew. */
  private append(stays: Stay[], stay: Stay): number {
    const { stepNs } = this;
    if (stepNs) {
      stay.startNs = Math.ceil(stay.startNs / stepNs) * stepNs;
      stay.endNs = Math.ceil(stay.endNs / stepNs) * stepNs;
    }
    if (stay.endNs === stay.startNs) return 0;
    const last = stays.at(-1);
    if (last?.endNs === stay.startNs && keyOf(last) === keyOf(stay) && last.offset === stay.offset) {
      last.endNs = stay.endNs;
      return 0;
    }
    stays.push(stay);
    return 1;
  }
}

const keyOf = ({ stack, blocked }: Stay): number => 2 * stack + Number(blocked);
