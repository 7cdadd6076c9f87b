// Sends one process's messages and collectives to scratch as endpoints. The addon decodes the rows; what their texts
// mean is said here.

import { operationNamed } from '../../tables/operations.ts';
import type { Batch } from '../model/batch.ts';
import { keyOf, parseCommunicator, rcclDescriptorStart } from '../model/communicator.ts';
import type { TracedProcess } from '../model/job.ts';
import type { LooseEnds } from '../model/matches.ts';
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

export class EndpointCollector implements EndpointNumbers {
  private readonly decoder: EndpointDecoder;
  private texts: readonly string[] = [];
  private textsSeen = 0;

  constructor(
    private readonly context: EndpointContext,
    private readonly process: TracedProcess,
    tracesKernels: boolean,
  ) {
    this.decoder = new (addon().EndpointDecoder)(context.spill, this, tracesKernels);
  }

  add(batch: Batch, places: CallPlaces): void {
    this.texts = batch.texts;
    this.decoder.add(batch, places);
    // An RCCL communicator's members are known only from their own traces, where one that is never used has no row.
    for (; this.textsSeen < batch.texts.length; this.textsSeen++) {
      if (batch.texts[this.textsSeen].startsWith(rcclDescriptorStart)) this.decoder.addSeat(this.textsSeen);
    }
  }

  /** Also settles the operations that have long waited for a kernel, so a batch without any counts too. */
  addKernels(kernels: Batch['kernel']): void {
    this.decoder.addKernels(kernels);
  }

  /** The collectives that it was still inside when last heard of. */
  addOpen(state: Batch): void {
    const { call, texts } = state;
    const placeOf = (name: number, row: number): number =>
      this.context.catalogue.place({ name: texts[name], site: texts[call.site[row]] });
    this.texts = texts;
    this.decoder.addOpen(state, {
      activityOfCall: Int32Array.from(call.name.keys()),
      placeOfActivity: call.name.map(placeOf),
    });
  }

  finish(): { communicators: LooseEnds['progress'][number]['communicators']; orphanKernels: number } {
    const { ending } = this.process.info;
    const { seats, orphanKernels } = this.decoder.finish(ending?.how !== 'exit' || Boolean(ending.status));
    const { items } = this.context.catalogue.communicators;
    const communicators = seats.map(({ communicator, member, posted, completed }) => ({
      key: items[communicator].key,
      member,
      posted,
      completed,
    }));
    return { communicators, orphanKernels };
  }

  seat(text: number): ReturnType<EndpointNumbers['seat']> {
    const { process, context } = this;
    const parsed = parseCommunicator(this.texts[text]);
    // A rank's child that starts MPI has a world of its own.
    const isApart = (parsed.library === 'mpi' && !process.main) || missesCalls(process.info, parsed.library);
    const descriptor = isApart ? { ...parsed, id: null } : parsed;
    const { id, rank: member, size, library, members } = descriptor;
    const key = id === null ? -(process.index * 2 ** 26 + text + 1) : keyOf(id);
    const { catalogue, nodeOfRank } = context;
    const communicator = catalogue.communicators.numberOf(key, () => ({ key, descriptor, seats: [] }));
    if (!members) catalogue.communicators.items[communicator].seats.push(member, process.rank);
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
}
