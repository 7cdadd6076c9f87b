// What a simulated rank can do: work, MPI's calls, and kernels and RCCL's operations on streams. `site` is any word
// that tells one call site from another.
import { entry } from '../../aggregator/base/numbers.ts';
import type { Row } from '../../aggregator/store/trace-writer.ts';
import { Api, MessageFlag, SampleFlag } from '../../tables/records.ts';
import { type Machine, Moment, type Running } from './machine.ts';
import type { Recording } from './recording.ts';

/** What a piece of work turns into, under the job's noise and fault. `serial` counts the pieces of the rank's step. */
export type Workload = (piece: {
  rank: number;
  step: number;
  serial: number;
  name: string;
  ns: number;
  isKernel: boolean;
}) => [name: string, ns: number][];

export class Group {
  readonly id: string;
  readonly indexOf: Map<number, number>;

  constructor(
    readonly members: number[],
    readonly name = 'MPI_Comm_split',
    readonly library: 'mpi' | 'rccl' = 'mpi',
  ) {
    this.id = hashOf(`${library} ${name} ${members}`).toString(16).padStart(13, '0');
    this.indexOf = new Map(members.map((rank, index) => [rank, index]));
  }
}

export interface Request {
  done: Moment;
  /** Tells the partners that the rank has begun to wait. */
  drive?: () => void;
  complete(call: number): void;
}

/** A message's other end by world rank, its tag and its size. */
export type Address = [peer: number, tag: number, bytes: number];

const { posted, completed, receive } = MessageFlag;
const [callNs, launchNs, eagerBytes, gpu] = [300, 5000, 32_768, 2];
/** Messages with this tag are received from any source. */
export const openTag = 99;

const addresses = new Map<string, string>();

export class Rank {
  /** By default the recorder leaves them out. */
  recordsLaunches = true;
  /** The function whose calls of HIP the samples show. */
  caller: string | undefined;
  /** From when a kernel could start until it does. */
  lagNs = (): number => 2000;
  /** -1 before the first. */
  private step = -1;
  private serial = 0;
  private readonly counts = new Map<string, number>();
  private readonly descriptors = new Map<Group, string>();
  private readonly streams = new Map<number, Moment>();

  constructor(
    readonly rank: number,
    public now: number,
    readonly world: Group,
    private readonly machine: Machine,
    private readonly workload: Workload,
    private readonly recording?: Recording,
  ) {}

  begin(step: number): void {
    [this.step, this.serial] = [step, 0];
  }

  work(name: string, ns: number): void {
    for (const [done, doneNs] of this.pieces(name, ns, false)) this.chore(done, doneNs);
  }

  /** Work that no fault or noise touches. */
  chore(name: string, ns: number): void {
    this.now += ns;
    this.recording?.sample(this.now, name);
  }

  sleep(name: string, ns: number): void {
    for (const [done, doneNs] of this.pieces(name, ns, false)) {
      this.now += doneNs;
      this.recording?.sample(this.now, done, SampleFlag.blocked);
    }
  }

  init(untilNs: number): void {
    this.call('MPI_Init', 'init', untilNs);
  }

  *send(site: string, ...address: Address): Running {
    yield* this.exchange('MPI_Send', site, [this.message(false, address)]);
  }

  *receive(site: string, ...address: Address): Running {
    yield* this.exchange('MPI_Recv', site, [this.message(true, address)]);
  }

  /** Gives the sender. */
  *receiveAny(site: string, bytes: number): Running<number> {
    const peer = yield* this.machine.firstSender(`${this.rank}`, this.now);
    yield* this.receive(site, peer, openTag, bytes);
    return peer;
  }

  /** Either may be absent, as with MPI_PROC_NULL. */
  *sendReceive(site: string, to?: Address, from?: Address): Running {
    const ends = [to && this.message(false, to), from && this.message(true, from)];
    yield* this.exchange(
      'MPI_Sendrecv',
      site,
      ends.filter((end) => end !== undefined),
    );
  }

  post(name: 'MPI_Isend' | 'MPI_Irecv', site: string, ...address: Address): Request {
    const { done, row } = this.message(name === 'MPI_Irecv', address);
    const request = this.next('request');
    this.addMessage(row, this.call(name, site, this.now + callNs, row.bytes), posted, request);
    return { done, complete: (call) => this.addMessage(row, call, completed, request) };
  }

  *wait(site: string, requests: Request[]): Running {
    if (requests.length === 0) return;
    for (const { drive } of requests) drive?.();
    const endNs = yield* this.until(requests.map(({ done }) => done));
    const call = this.call(requests.length > 1 ? 'MPI_Waitall' : 'MPI_Wait', site, endNs);
    for (const { complete } of requests) complete(call);
  }

  /** MPI_Testall until all are done, asleep in between. */
  *poll(site: string, requests: Request[], napNs: number): Running {
    const doneNs = (yield* this.until(requests.map(({ done }) => done))) - callNs;
    const failures = Math.ceil((doneNs - this.now) / (callNs + napNs) - 1e-9);
    if (failures > 0) {
      const endNs = this.now + failures * (callNs + napNs) - napNs;
      const folded = { repeats: failures - 1, idle: Math.floor((failures - 1) * napNs) };
      this.recording?.sample(endNs + napNs, 'nap', SampleFlag.blocked);
      this.call('MPI_Testall', site, endNs, 0, failures > 1 ? { ...folded, shortest: callNs, longest: callNs } : {});
      this.now += napNs;
    }
    const call = this.call('MPI_Testall', site, this.now + callNs);
    for (const { complete } of requests) complete(call);
  }

  /** `root` is an index among the members, for `bcast`, `scatter`, `reduce` and `gather`. */
  *collective(site: string, operation: string, group = this.world, bytes = 8, root = 0): Running {
    const { done, row } = this.join(operation, group, bytes, new Moment(this.now), root);
    const name = `MPI_${operation[0].toUpperCase()}${operation.slice(1)}`;
    const call = this.call(name, site, yield* this.until([done]), bytes);
    this.recording?.writer.add('collective', { ...row, call, flags: posted | completed });
  }

  startAllreduce(site: string, bytes = 8): Request {
    const { hasProgressThread } = this.machine.cluster;
    const arrival = new Moment(hasProgressThread ? this.now : undefined);
    const { done, row } = this.join('allreduce', this.world, bytes, arrival);
    const request = this.next('request');
    const add = (call: number, flags: number) =>
      this.recording?.writer.add('collective', { ...row, call, request, flags });
    add(this.call('MPI_Iallreduce', site, this.now + callNs, bytes), posted);
    return {
      done,
      drive: hasProgressThread ? undefined : () => arrival.set(this.now),
      complete: (call) => add(call, completed),
    };
  }

  kernel(name: string, ns: number, stream = 1): void {
    for (const [done, doneNs] of this.pieces(name, ns, true)) {
      const correlation = this.next('correlation');
      this.call('hipLaunchKernel', done, this.now + launchNs, 0, { api: Api.hipRuntime, correlation });
      const start = this.turnOn(stream);
      this.enqueue(stream, start, start.plus(doneNs), { name: done, correlation });
    }
  }

  /** One launch for all of the kernels. */
  graph(name: string, count: number, ns: number): void {
    const correlation = this.next('correlation');
    this.call('hipGraphLaunch', name, this.now + launchNs, 0, { api: Api.hipRuntime, correlation });
    for (let left = count; left > 0; left--) {
      const [start, [[, doneNs]]] = [this.turnOn(1), this.pieces(name, ns, true)];
      this.enqueue(1, start, start.plus(doneNs), { name, correlation });
    }
  }

  /** To the GPU, in a call that blocks. */
  *copy(site: string, ns: number): Running {
    const [start, bytes] = [this.turnOn(1), Math.round(20 * ns)];
    const endNs = yield* this.until([start.plus(ns)]);
    const row = { api: Api.memoryCopy, name: 'MEMORY_COPY_HOST_TO_DEVICE', agent: gpu, stream: 1, bytes };
    this.recording?.writer.add('memory', { ...row, ...this.recording.span(start.ns, start.ns + ns) });
    this.call('hipMemcpy', site, endNs + launchNs, bytes, { api: Api.hipRuntime });
  }

  rcclAllreduce(site: string, group: Group, bytes: number, stream = 1): void {
    const call = this.call('ncclAllReduce', site, this.now + launchNs, bytes, { api: Api.rccl });
    const [start, link] = [this.turnOn(stream), this.next('link')];
    const { done, row } = this.join('allreduce', group, bytes, start);
    this.recording?.writer.add('collective', { ...row, call, flags: posted, link, stream });
    this.enqueue(stream, start, done, { name: 'ncclDevKernel_Generic', link });
  }

  rcclMessage(name: 'ncclSend' | 'ncclRecv', site: string, group: Group, peer: number, bytes: number): void {
    const call = this.call(name, site, this.now + launchNs, bytes, { api: Api.rccl });
    const [start, link] = [this.turnOn(1), this.next('link')];
    const { done, row } = this.message(name === 'ncclRecv', [peer, 0, bytes], group, start);
    this.addMessage(row, call, posted, 0, link);
    this.enqueue(1, start, done, { name: 'ncclDevKernel_Generic', link });
  }

  streamWaits(stream: number, forStream: number): void {
    this.call('hipStreamWaitEvent', `event ${stream}`, this.now + callNs, 0, { api: Api.hipRuntime });
    this.streams.set(stream, Moment.lastOf([this.turnOn(stream), this.turnOn(forStream)]));
  }

  *synchronize(site: string): Running {
    const endNs = yield* this.until([...this.streams.values()]);
    this.call('hipDeviceSynchronize', site, endNs + launchNs, 0, { api: Api.hipRuntime });
  }

  private pieces(name: string, ns: number, isKernel: boolean): ReturnType<Workload> {
    return this.workload({ rank: this.rank, step: this.step, serial: this.serial++, name, ns, isKernel });
  }

  private turnOn(stream: number): Moment {
    return Moment.lastOf([new Moment(this.now), this.streams.get(stream) ?? new Moment(0)]).plus(this.lagNs());
  }

  private enqueue(stream: number, start: Moment, end: Moment, row: Row<'kernel'>): void {
    const { recording } = this;
    const launch = { agent: gpu, stream, dispatch: this.next('dispatch'), gridX: 65_536, gridY: 1, gridZ: 1 };
    this.streams.set(stream, end);
    end.when((endNs) => recording?.writer.add('kernel', { ...row, ...launch, ...recording.span(start.ns, endNs) }));
  }

  private *until(moments: Moment[]): Running<number> {
    for (const moment of moments) if (Number.isNaN(moment.ns)) yield moment;
    return Math.max(this.now, ...moments.map(({ ns }) => ns)) + callNs;
  }

  private *exchange(name: string, site: string, ends: ReturnType<Rank['message']>[]): Running {
    const call = this.call(name, site, yield* this.until(ends.map(({ done }) => done)), ends[0]?.row.bytes);
    for (const { row } of ends) this.addMessage(row, call, posted | completed);
  }

  /** A small message leaves at once. A large one, like any of RCCL's, needs both ends. */
  private message(isReceive: boolean, [peer, tag, bytes]: Address, group = this.world, start = new Moment(this.now)) {
    const [from, to] = isReceive ? [peer, this.rank] : [this.rank, peer];
    const channel = `${group.id} ${from} ${to} ${tag}`;
    const sequence = this.next(channel + isReceive);
    const { arrivals, full } = this.machine.meet(`${channel} ${sequence}`, 2, Number(isReceive), start);
    if (tag === openTag && !isReceive) this.machine.announce(`${to}`, { from, sentNs: this.now });
    const isEager = bytes <= eagerBytes && group.library === 'mpi';
    const arrived = (isEager ? arrivals[0] : full).plus(this.machine.transferNs(from, to, bytes, sequence));
    const [communicator, flags] = [this.describe(group), isReceive ? receive : 0];
    return {
      done: isEager && !isReceive ? start : arrived,
      row: { communicator, peer: group.indexOf.get(peer), tag, sequence, bytes, flags },
    };
  }

  private addMessage(
    row: ReturnType<Rank['message']>['row'],
    call: number,
    flags: number,
    request = 0,
    link = 0,
  ): void {
    const { communicator, peer, tag, sequence, bytes } = row;
    this.recording?.writer.add('message', {
      communicator,
      peer,
      tag,
      sequence,
      bytes,
      call,
      request,
      link,
      flags: row.flags | flags,
    });
  }

  private join(operation: string, group: Group, bytes: number, arrival: Moment, rootMember = 0) {
    const { id, members, indexOf } = group;
    const [sequence, member] = [this.next(id), indexOf.get(this.rank) as number];
    const { arrivals, full } = this.machine.meet(`${id} ${sequence}`, members.length, member, arrival);
    const [spreads, collects] = [/^(bcast|scatter)$/.test(operation), /^(reduce|gather)$/.test(operation)];
    const leavesAtOnce = collects && member !== rootMember;
    const needed = spreads ? Moment.lastOf([arrival, arrivals[rootMember]]) : leavesAtOnce ? arrival : full;
    const hopNs = (size: number) =>
      this.machine.transferNs(members[0], members[members.length - 1], size, sequence, member);
    const done = needed.plus(hopNs(0) * Math.log2(members.length) + hopNs(bytes));
    const root = spreads || collects ? rootMember : -1;
    return { done, row: { communicator: this.describe(group), operation, sequence, root, count: bytes / 8, bytes } };
  }

  private describe(group: Group): string {
    if (!this.recording) return '';
    return entry(this.descriptors, group, () => {
      const { library, id, name, members, indexOf } = group;
      const isRun = members[members.length - 1] - members[0] === members.length - 1 && members.length > 1;
      const list = isRun ? `${members[0]}-${members[members.length - 1]}` : members.join();
      const listed = library === 'mpi' ? { members: list } : {};
      return JSON.stringify({ library, id, name, size: members.length, rank: indexOf.get(this.rank), ...listed });
    });
  }

  private call(name: string, site: string, endNs: number, bytes = 0, more?: Row<'call'>): number {
    const { recording, now } = this;
    this.now = endNs;
    if (!recording) return 0;
    const isHip = more?.api === Api.hipRuntime;
    if (isHip && this.caller) recording.sample(endNs, this.caller, 0, '/opt/rocm/lib/libamdhip64.so.7');
    else recording.sample(endNs, 'communicate', isHip ? 0 : SampleFlag.inCall);
    if (more?.correlation && !this.recordsLaunches) return 0;
    const address = entry(addresses, name + site, () => `app+0x${(hashOf(name + site) % 2 ** 20).toString(16)}`);
    const { start, end, thread } = recording.span(now, endNs);
    const row = { start, end, thread, api: Api.mpi, name, site: address, bytes };
    return recording.writer.add('call', more ? Object.assign(row, more) : row);
  }

  private next(key: string): number {
    const count = (this.counts.get(key) ?? 0) + 1;
    this.counts.set(key, count);
    return count;
  }
}

function hashOf(text: string): number {
  let hash = 7;
  for (let at = 0; at < text.length; at++) hash = (hash * 131 + text.charCodeAt(at)) % (2 ** 44 - 17);
  return hash;
}
