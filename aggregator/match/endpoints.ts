// Sends one process's messages and collectives to scratch as endpoints. The addon decodes the rows; what their texts
// mean is said here.

import { operationNamed } from '../../tables/operations.ts';
import { entry } from '../base/numbers.ts';
import type { Batch } from '../model/batch.ts';
import {
  type Communicator,
  keyOf,
  mostCommunicators,
  parseCommunicator,
  rcclDescriptorStart,
} from '../model/communicator.ts';
import type { TracedProcess } from '../model/job.ts';
import type { Seat } from '../model/matches.ts';
import { missesCalls } from '../model/unseen.ts';
import {
  addon,
  type CallPlaces,
  type EndpointDecoder,
  type EndpointNumbers,
  type EndpointWriter,
} from '../store/addon.ts';
import type { TaskCatalogue } from './catalogue.ts';

export interface EndpointContext {
  spill: EndpointWriter;
  catalogue: TaskCatalogue;
  nodeOfRank: Int32Array;
}

/** Of the folded communicators, those that a process used last are listed after all: a hang would be on one of them. */
const mostLastFolded = 100;

export class EndpointCollector implements EndpointNumbers {
  private readonly decoder: EndpointDecoder;
  private texts: readonly string[] = [];
  private descriptors: readonly string[] = [];
  private descriptorsSeen = 0;
  private readonly listed = new Set<number>();
  /** The descriptors of the folded communicators in the latest frames, by key: those of late, and those before. */
  private recent: Map<number, string>[] = [];
  /** For the communicators that have no id, by descriptor. */
  private readonly ownKeys = new Map<string, number>();

  constructor(
    private readonly context: EndpointContext,
    private readonly process: TracedProcess,
    private readonly tracesKernels: boolean,
  ) {
    this.decoder = new (addon().EndpointDecoder)(context.spill, this, tracesKernels);
  }

  add(batch: Batch, places: CallPlaces): void {
    const { texts, descriptors = texts } = batch;
    if (descriptors !== this.descriptors) this.descriptorsSeen = 0;
    if (descriptors !== this.descriptors || this.recent.length > 0) this.decoder.forgetDescriptors();
    if (this.recent[0]?.size >= mostLastFolded) this.recent = [new Map(), this.recent[0]];
    [this.texts, this.descriptors] = [texts, descriptors];
    this.decoder.add(batch, places);
    // An RCCL communicator's members are known only from their own traces, where one that is never used has no row.
    for (; this.descriptorsSeen < descriptors.length; this.descriptorsSeen++) {
      if (descriptors[this.descriptorsSeen].startsWith(rcclDescriptorStart)) this.decoder.addSeat(this.descriptorsSeen);
    }
  }

  /** Also settles the operations that have long waited for a kernel, so a batch without any counts too. */
  addKernels(kernels: Batch['kernel']): void {
    if (this.tracesKernels || kernels.length > 0) this.decoder.addKernels(kernels);
  }

  /** The collectives that it was still inside when last heard of. */
  addOpen(state: Batch): void {
    const { call, texts } = state;
    const placeOf = (name: number, row: number): number =>
      this.context.catalogue.place({ name: texts[name], site: texts[call.site[row]] });
    this.texts = this.descriptors = texts;
    this.decoder.addOpen(state, {
      activityOfCall: Int32Array.from(call.name.keys()),
      placeOfActivity: call.name.map(placeOf),
    });
  }

  /** `unended` is the first RCCL call whose kernel never ended. */
  finish(): { communicators: Seat[]; orphanKernels: number; unended?: { place: number; calledNs: number } } {
    const { process, context, recent } = this;
    const { ending } = process.info;
    const figures = this.decoder.finish(ending?.how !== 'exit' || Boolean(ending.status), mostLastFolded);
    const communicators: Seat[] = [];
    const [orphanKernels, place, calledNs] = figures;
    for (let at = 3; at < figures.length; ) {
      const next = (): number => figures[at++];
      const key = next();
      const seat = { key, member: next(), posted: next(), firstPosted: next(), completed: next(), firstOpen: next() };
      const folded = recent[0]?.get(key) ?? recent[1]?.get(key);
      if (folded) context.catalogue.communicator(key, { ...this.parse(folded), rank: seat.member }, process.rank);
      if (folded || this.listed.has(key)) communicators.push(seat);
    }
    return { communicators, orphanKernels, unended: place < 0 ? undefined : { place, calledNs } };
  }

  seat(text: number): ReturnType<EndpointNumbers['seat']> {
    const { process, listed, ownKeys } = this;
    const { catalogue, nodeOfRank } = this.context;
    const json = this.descriptors[text];
    const descriptor = this.parse(json);
    const { id, rank: member, size, library, members } = descriptor;
    const key = id === null ? entry(ownKeys, json, () => -(process.index * 2 ** 26 + ownKeys.size + 1)) : keyOf(id);
    if (listed.size < mostCommunicators) listed.add(key);
    const folded = !listed.has(key);
    if (folded) this.remember(key, json);
    const communicator = folded ? catalogue.folded(descriptor) : catalogue.communicator(key, descriptor, process.rank);
    const ranks = members ? catalogue.ranksIn(members) : [];
    let nearFrom = member;
    let nearTo = member + 1;
    while (nearFrom > 0 && nodeOfRank[ranks[nearFrom - 1]] === process.node) nearFrom--;
    while (nearTo < ranks.length && nodeOfRank[ranks[nearTo]] === process.node) nearTo++;
    const holdsTheJob = size === nodeOfRank.length;
    return {
      key,
      communicator,
      member,
      size,
      isRccl: library === 'rccl',
      matchable: id !== null,
      holdsTheJob,
      folded,
      nearFrom,
      nearTo,
    };
  }

  shape(operation: number, datatype: number, reduction: number): ReturnType<EndpointNumbers['shape']> {
    const { texts } = this;
    const shape = { operation: texts[operation], datatype: texts[datatype], reduction: texts[reduction] };
    return { number: this.context.catalogue.shape(shape), holdsAll: operationNamed(shape.operation).pattern === 'all' };
  }

  thread(id: number): number {
    return this.context.catalogue.thread(this.process.index, id);
  }

  /** A rank's child that starts MPI has a world of its own. */
  private parse(json: string): Communicator {
    const parsed = parseCommunicator(json);
    const { main, info } = this.process;
    return (parsed.library === 'mpi' && !main) || missesCalls(info, parsed.library) ? { ...parsed, id: null } : parsed;
  }

  private remember(key: number, json: string): void {
    this.recent[0] ??= new Map();
    this.recent[0].set(key, json);
  }
}
