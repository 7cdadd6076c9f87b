// What a rank's host and GPU did, as the replay needs it: in order of time, though the traces have it in no order.
import { collectiveKernel, slowedByCupti } from '../../tables/kernels.ts';
import { Api } from '../../tables/records.ts';
import { orderOf } from '../base/order.ts';
import type { Batch } from '../model/batch.ts';
import type { Settings } from '../model/merge.ts';
import { type Window, windowAt } from '../model/thinning.ts';
import { blocksOnGpu } from '../profile/activities.ts';
import { kernelKey } from './moments.ts';

/** In the order that those of one nanosecond are taken. */
export enum Is {
  synchronised = 0,
  launch = 1,
  mpiCall = 2,
  synchronising = 3,
  work = 4,
  operation = 5,
  /** A kernel of a collective that no call is known for. */
  stray = 6,
  copy = 7,
  count = 8,
}

export enum GpuEvent {
  is = 0,
  start = 1,
  end = 2,
  /** Both rise in the order of launches, and are 0 where they are unknown. In a wait, `number` is 1 if the call always is one. */
  number = 3,
  dispatch = 4,
  stream = 5,
  /** Of an RCCL operation, in its launch and its kernels. */
  link = 6,
  key = 7,
  fields = 8,
}

/** Kernels reach the trace late, so this many events are held back. */
const heldEvents = 1 << 16;
/** A launch that takes so long waits for room in the queue. */
const slowCallNs = 200_000;

const mostAgents = 1024;
export const agentOf = (stream: number): number => stream & (mostAgents - 1);

export class GpuEvents {
  /** Whether the traces so far have a wait for the GPU, and any call at all. */
  showsSynchronising = false;
  showsHost = false;
  records = new Float64Array(1024 * GpuEvent.fields);
  private orders = new Float64Array(1024);
  private count = 0;
  private fromNs = Number.NEGATIVE_INFINITY;
  private untilNs = Number.POSITIVE_INFINITY;
  private settings: Settings = {};
  private windows: readonly Window[] | undefined;
  private window: Window | undefined;
  private texts: readonly string[] = [];
  private blocks: boolean[] = [];
  private keys: number[] = [];
  private areOperations: boolean[] = [];

  /** `take` is given each event's place in `records`, and `enter` each window of a thinned job before its events. */
  constructor(
    private readonly take: (at: number) => void,
    private readonly enter: (window: Window) => void,
  ) {}

  /** Starts on another rank. Events that do not lie between the two times, or outside any `windows`, are left out. */
  begin(fromNs: number, untilNs: number, settings: Settings, windows?: readonly Window[]): void {
    [this.windows, this.window] = [windows, windows?.find(({ startNs }) => startNs <= 0)];
    [this.fromNs, this.untilNs, this.settings, this.count] = [fromNs, untilNs, settings, 0];
    this.showsSynchronising = this.showsHost = false;
  }

  add(batch: Batch): void {
    const { call, message, collective, kernel, memory, texts } = batch;
    if (texts !== this.texts) [this.texts, this.blocks, this.keys, this.areOperations] = [texts, [], [], []];
    this.makeRoom(3 * call.length + message.length + collective.length + kernel.length + memory.length);
    this.addCalls(call);
    for (const operations of [message, collective]) this.addOperations(operations, call);
    this.addKernels(kernel);
    this.addCopies(memory);
    if (this.count > 2 * heldEvents) this.release(heldEvents);
  }

  /** Hands on all but the latest `kept`. */
  release(kept = 0): void {
    const { records, orders, count } = this;
    const order = orderOf(orders.subarray(0, count));
    for (let at = 0; at < count - kept; at++) {
      if (!this.windows || this.fitIntoWindow(order[at] * GpuEvent.fields, this.windows)) {
        this.take(order[at] * GpuEvent.fields);
      }
    }
    const later = order.subarray(count - kept).sort();
    for (let to = 0; to < kept; to++) {
      const from = later[to];
      records.copyWithin(to * GpuEvent.fields, from * GpuEvent.fields, (from + 1) * GpuEvent.fields);
      orders[to] = orders[from];
    }
    this.count = kept;
  }

  /** Cuts off what lies before the window in which it ends. Returns whether there is one. */
  private fitIntoWindow(at: number, windows: readonly Window[]): boolean {
    const { records } = this;
    const window = windowAt(windows, records[at + GpuEvent.end]);
    if (!window || window.startNs < (this.window?.startNs ?? window.startNs)) return false;
    // One that began in an earlier window would end that too soon.
    if (window !== this.window && records[at + GpuEvent.start] < (this.window?.endNs ?? 0)) return false;
    if (window !== this.window) this.enter(window);
    this.window = window;
    records[at + GpuEvent.start] = Math.max(records[at + GpuEvent.start], window.startNs);
    return true;
  }

  private addCalls({ length, api, name, start, end, repeats, correlation }: Batch['call']): void {
    const { records, texts, blocks } = this;
    for (let row = 0; row < length; row++) {
      const lengthNs = end[row] - start[row];
      // An empty call stands in for one that was not recorded.
      this.showsHost ||= lengthNs > 0;
      if (api[row] === Api.mpi) this.hold(Is.mpiCall, start, end, row);
      if (api[row] !== Api.hipRuntime && api[row] !== Api.rccl) continue;
      if (correlation[row] !== 0) records[this.hold(Is.launch, start, end, row) + GpuEvent.number] = correlation[row];
      const text = name[row];
      blocks[text] ??= blocksOnGpu({ api: api[row], name: texts[text] }) && !texts[text].includes('Async');
      const isPolling = repeats[row] > 0;
      if (!blocks[text] && !isPolling && lengthNs < slowCallNs) continue;
      this.showsSynchronising ||= api[row] === Api.hipRuntime;
      const isWait = blocks[text] || slowedByCupti.test(texts[text]);
      records[this.hold(Is.synchronising, start, end, row) + GpuEvent.number] = Number(isWait);
      if (lengthNs > 0) records[this.hold(Is.synchronised, start, end, row) + GpuEvent.key] = this.keyOf(text);
    }
  }

  private addOperations({ length, link, call }: Batch['message' | 'collective'], { start, end }: Batch['call']): void {
    for (let row = 0; row < length; row++) {
      if (link[row] === 0 || !(end[call[row]] > start[call[row]])) continue;
      this.records[this.hold(Is.launch, start, end, call[row]) + GpuEvent.link] = link[row];
    }
  }

  private addKernels(kernel: Batch['kernel']): void {
    const { length, name, symbol, start, end, link, correlation, dispatch, agent, stream, queue } = kernel;
    const { records, texts, areOperations } = this;
    for (let row = 0; row < length; row++) {
      const text = name[row];
      areOperations[text] ??= collectiveKernel(texts[symbol[row] || text], this.settings) !== undefined;
      const at = this.hold(link[row] !== 0 ? Is.operation : areOperations[text] ? Is.stray : Is.work, start, end, row);
      records[at + GpuEvent.number] = correlation[row];
      records[at + GpuEvent.dispatch] = dispatch[row];
      records[at + GpuEvent.stream] = agent[row] + mostAgents * (stream[row] || -queue[row]);
      records[at + GpuEvent.link] = link[row];
      records[at + GpuEvent.key] = this.keyOf(text);
    }
  }

  private addCopies({ length, api, name, start, end, correlation, agent, source, stream }: Batch['memory']): void {
    const { records } = this;
    for (let row = 0; row < length; row++) {
      if (api[row] !== Api.memoryCopy) continue;
      const at = this.hold(Is.copy, start, end, row);
      records[at + GpuEvent.number] = correlation[row];
      records[at + GpuEvent.stream] = Math.max(agent[row], source[row]) + mostAgents * stream[row];
      records[at + GpuEvent.key] = this.keyOf(name[row]);
    }
  }

  private keyOf(text: number): number {
    this.keys[text] ??= kernelKey(this.texts[text]);
    return this.keys[text];
  }

  /** Returns its place in `records`, which the next one takes if this is left out. */
  private hold(is: Is, starts: Float64Array, ends: Float64Array, row: number): number {
    const { records } = this;
    const at = this.count * GpuEvent.fields;
    const startNs = starts[row];
    const endNs = ends[row];
    records[at + GpuEvent.is] = is;
    records[at + GpuEvent.start] = startNs;
    records[at + GpuEvent.end] = endNs;
    for (let field = GpuEvent.number; field < GpuEvent.fields; field++) records[at + field] = 0;
    this.orders[this.count] = (is === Is.synchronised ? endNs : startNs) * Is.count + is;
    if (endNs < this.untilNs && startNs >= this.fromNs && (endNs > startNs || is < Is.work)) this.count++;
    return at;
  }

  private makeRoom(more: number): void {
    if (this.count + more < this.orders.length) return;
    const { records, orders } = this;
    this.orders = new Float64Array(2 * (this.count + more));
    this.records = new Float64Array(this.orders.length * GpuEvent.fields);
    this.orders.set(orders);
    this.records.set(records);
  }
}
