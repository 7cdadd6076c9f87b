// Turns the Python frames, operators and runtime calls of PyTorch's profiler into stack samples, as if ours had been taken.
import { operatorModule } from '../../tables/libraries.ts';
import { Api, FrameKind, SampleFlag } from '../../tables/records.ts';
import { entry } from '../base/numbers.ts';
import type { Row, TraceWriter } from '../store/trace-writer.ts';

/** Finer than our own samples, since such a trace is mostly of a few steps. */
export const samplePeriodNs = 100e3;

interface Call {
  start: number;
  end: number;
  thread: number;
  api: number;
  name: string;
}

type Place = Required<Pick<Row<'stackNode'>, 'module' | 'function' | 'entry' | 'address'>>;

interface Frame extends Call {
  place: Place;
  isBuiltIn: boolean;
}

interface Thread {
  id: number;
  /** Outermost first. */
  open: Frame[];
  nowNs: number;
  inCallUntilNs: number;
  pending?: Record<keyof Omit<Row<'stackSample'>, 'offset'>, number>;
}

const sleeps = /^(sleep|acquire|poll|select|wait(pid)?|recv(_into|_bytes)?|accept)$/;
const nodesAFrame = 256;

export class HostStacks {
  private readonly threads = new Map<number, Thread>();
  private readonly places = new Map<string, Place | undefined>();
  private readonly nodes: Row<'stackNode'>[] = [];
  private readonly children = [new Map<Place, number>()];
  private readonly repeats = new Set<string>();

  /** Without Python's frames, the operators stand for the app's own functions. */
  constructor(
    private readonly writer: TraceWriter,
    private readonly span: { firstNs: number; lastNs: number },
    private readonly hasPython: boolean,
  ) {}

  /** Calls and frames come in order of their starts. */
  open(call: Call, isPython: boolean): void {
    if (!isPython && call.api === Api.pushedRange) return;
    const { thread: id, start, end, api, name } = call;
    const thread = entry(this.threads, id, () => ({
      id,
      open: [],
      nowNs: this.span.firstNs,
      inCallUntilNs: -Infinity,
    }));
    this.advance(thread, start);
    if (!isPython && (api === Api.mpi || api === Api.rccl)) {
      thread.inCallUntilNs = Math.max(thread.inCallUntilNs, end);
      return;
    }
    const place = this.placeOf(name, isPython, api);
    if (!place) return;
    const { open } = thread;
    const twin = api === Api.framework && !isPython && open.find((one) => one.place === place && one.end > start);
    if (twin) {
      // Of two that start together, the longer may come second.
      const isOuter = twin.start === start && twin.end < end;
      if (isOuter || twin.end >= end) this.repeats.add(keyOf(isOuter ? twin : call));
      twin.end = Math.max(twin.end, end);
      return;
    }
    const frame = { start, end, thread: id, api, name, place, isBuiltIn: isPython && place.module === '' };
    open.splice(open.findLastIndex((one) => one.start < start || one.end >= end) + 1, 0, frame);
  }

  /** True, once, for an operator that lies in another of its name, and whose time would so count twice. */
  isRepeat(call: Call): boolean {
    return this.repeats.size > 0 && call.api === Api.framework && this.repeats.delete(keyOf(call));
  }

  finish(): void {
    const { writer } = this;
    for (const thread of this.threads.values()) {
      this.advance(thread, this.span.lastNs);
      if (thread.pending) writer.add('stackSample', thread.pending);
    }
    writer.flush();
    for (let from = 0; from < this.nodes.length; from += nodesAFrame) {
      for (const node of this.nodes.slice(from, from + nodesAFrame)) writer.add('stackNode', node);
      writer.flush(FrameKind.stacks);
    }
  }

  private advance(thread: Thread, toNs: number): void {
    const untilNs = Math.min(toNs, this.span.lastNs);
    const { open } = thread;
    for (;;) {
      while (open.length > 0 && open[open.length - 1].end <= thread.nowNs) open.pop();
      if (thread.nowNs >= untilNs) return;
      const inCall = thread.nowNs < thread.inCallUntilNs;
      const endNs = Math.min(untilNs, open.at(-1)?.end ?? untilNs, inCall ? thread.inCallUntilNs : untilNs);
      const [start, end] = [this.tickAt(thread.nowNs), this.tickAt(endNs)];
      if (end > start && (open.length > 0 || inCall)) this.sample(thread, start, end, inCall);
      thread.nowNs = endNs;
    }
  }

  /** From the trace's origin. */
  private tickAt(ns: number): number {
    return Math.floor((ns - this.span.firstNs) / samplePeriodNs) * samplePeriodNs;
  }

  private sample(thread: Thread, start: number, end: number, inCall: boolean): void {
    const { open, pending } = thread;
    let stack = 0;
    for (const [depth, { place, isBuiltIn }] of open.entries()) {
      // A built-in function that has called an operator, or back into Python, says nothing more.
      if (!isBuiltIn || depth === open.length - 1) stack = this.nodeOf(stack, place);
    }
    const top = open.at(-1);
    const isAsleep = top?.isBuiltIn && sleeps.test(top.place.function);
    const flags = (inCall ? SampleFlag.inCall : 0) | (isAsleep ? SampleFlag.blocked : 0);
    if (pending?.stack === stack && pending.flags === flags && pending.end === start) {
      [pending.end, pending.duration] = [end, end - pending.start];
      return;
    }
    if (pending) this.writer.add('stackSample', pending);
    thread.pending = { start, end, thread: thread.id, duration: end - start, stack, flags };
  }

  private nodeOf(parent: number, place: Place): number {
    return entry(this.children[parent], place, () => {
      this.children.push(new Map());
      return this.nodes.push({ ...place, id: this.nodes.length + 1, parent });
    });
  }

  private placeOf(name: string, isPython: boolean, api: number): Place | undefined {
    if (!this.places.has(name)) {
      const module = api === Api.framework && !this.hasPython ? operatorModule : '';
      this.places.set(
        name,
        isPython ? pythonPlace(name) : { module, function: name.slice(0, 500), entry: 0, address: 0 },
      );
    }
    return this.places.get(name);
  }
}

const keyOf = ({ thread, start, end, name }: Call): string => `${thread} ${start} ${end} ${name}`;

/** `train.py(12): step` has the function's first line. Names such as `nn.Module: Linear_0` are no frames. */
function pythonPlace(name: string): Place | undefined {
  const [, file, line, own] = /^(.{1,500})\((\d{1,9})\): (.{1,500})$/.exec(name) ?? [];
  if (file) return { module: file, function: own, entry: Number(line), address: Number(line) };
  const builtIn = /^<built-in \w+ ([^\s>]{1,500})/.exec(name)?.[1];
  return builtIn ? { module: '', function: builtIn, entry: 0, address: 0 } : undefined;
}
