// The oracle: a program's calls as a graph, run by plain recursion. Running it again with other durations is a true rerun.
import { Api, MessageFlag } from '../../tables/records.ts';
import { communicator, traceOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

const { posted, completed, receive } = MessageFlag;
export const rendezvousBytes = 100_000;
const [postNs, launchNs, lagNs] = [300, 4000, 3000];

/** A moment that comes `ns` after the latest of those that it `needs`. */
class Point {
  constructor(ns = 0, ...needs) {
    Object.assign(this, { ns, needs });
  }

  get at() {
    this.known ??= Math.max(0, ...this.needs.map(({ at }) => at)) + this.ns;
    return this.known;
  }
}

/** `program(rank, calls)` makes a rank's calls. `transferNs` is what each takes once its partners are there. */
export function runSerially(
  size,
  program,
  { transferNs = 3000, showsLaunches = false, showsHip = true, showsMpi = true } = {},
) {
  const job = { size, transferNs, showsLaunches, showsHip, showsMpi, meetings: new Map(), points: [] };
  const ranks = Array.from({ length: size }, (_, rank) => new Calls(rank, job));
  for (const calls of ranks) {
    program(calls.rank, calls);
    if (showsMpi) calls.collective('finalize', undefined, { transferNs: 1000 });
  }
  // In the order of the calls, which keeps the recursion shallow.
  for (const [, point] of job.points.sort(([a], [b]) => a - b)) point.at;
  return {
    elapsedNs: Math.max(...ranks.map(({ now }) => now.at)),
    write(infoOf = () => ({})) {
      const folder = scratchFolder();
      for (const { rank, rows, streams } of ranks) {
        const gpu = streams.size > 0 ? { gpu_runtime: { backend: 'rocprofiler-sdk', version: '1.0' } } : {};
        const writer = traceOf(folder, rank, size, { ...gpu, ...infoOf(rank) });
        for (const add of rows) add(writer);
        writer.close();
      }
      return folder;
    },
  };
}

class Calls {
  now = new Point();
  rows = [];
  counts = new Map();
  streams = new Map();

  constructor(rank, job) {
    Object.assign(this, { rank, job, world: [...Array(job.size).keys()] });
    if (job.showsMpi) this.call('MPI_Init', 1000);
  }

  work(ns) {
    this.now = new Point(Math.round(ns), this.now);
  }

  /** These three give a request, which `wait` or `poll` completes. */
  isend(peer, bytes = 8, name = 'MPI_Isend') {
    return this.post(name, this.message(peer, bytes, 0));
  }

  irecv(peer, bytes = 8) {
    return this.post('MPI_Irecv', this.message(peer, bytes, receive));
  }

  icollective(operation, members, options) {
    return this.post(`MPI_I${operation}`, this.part(operation, members, options));
  }

  send(peer, bytes = 8) {
    this.complete('MPI_Send', [this.message(peer, bytes, 0)], posted);
  }

  receive(peer, bytes = 8) {
    this.complete('MPI_Recv', [this.message(peer, bytes, receive)], posted);
  }

  collective(operation, members, options = {}) {
    const name = `MPI_${operation[0].toUpperCase()}${operation.slice(1)}`;
    this.complete(name, [this.part(operation, members, options)], posted, options.transferNs);
  }

  wait(requests) {
    this.complete('MPI_Waitall', requests, 0);
  }

  /** The polls that fail are one row, and the last succeeds in a microsecond. */
  poll(requests) {
    const [start, end] = [this.now, new Point(this.job.transferNs, this.now, ...requests.map(({ needs }) => needs))];
    this.rows.push((writer) => {
      const call = { api: Api.mpi, name: 'MPI_Testall', site: 'app+0x1' };
      writer.add('call', { ...call, start: start.at, end: end.at - 1000, repeats: 9, idle: 900 });
      const last = writer.add('call', { ...call, start: end.at - 1000, end: end.at });
      for (const { table, row } of requests) writer.add(table, { ...row, call: last, flags: row.flags | completed });
    });
    this.now = end;
  }

  /** Both give the kernel's end, for other streams to come `after`. */
  kernel(name, ns, stream = 1, after = []) {
    const { start, ...row } = this.launch(stream, after);
    return this.endKernel(start, new Point(Math.round(ns), start), { ...row, name });
  }

  allreduceOnGpu(stream, after = [], members = this.world) {
    const { start, ...row } = this.launch(stream, after, true);
    const sequence = this.next(`rccl ${members}`);
    const all = this.meeting(`rccl ${members} ${sequence}`);
    all.needs.push(start);
    const fields = { communicator: communicator(members, this.rank, 'rccl'), operation: 'allreduce', sequence, stream };
    const link = row.correlation;
    this.lastCall((writer, call) => writer.add('collective', { ...fields, call, flags: posted, root: -1, link }));
    return this.endKernel(start, new Point(this.job.transferNs, all), { ...row, name: 'ncclDevKernel_Generic', link });
  }

  synchronise(streams = [...this.streams.keys()]) {
    const [ends, correlation] = [streams.map((stream) => this.streams.get(stream)), this.next('correlation')];
    this.call('hipStreamSynchronize', lagNs, ends, { api: Api.hipRuntime, correlation }, this.job.showsHip);
  }

  /** A copy to the host, whose call returns once it is done. */
  copyBack(stream = 1) {
    const correlation = this.next('correlation');
    const start = new Point(lagNs, this.now, this.streams.get(stream));
    const end = new Point(5000, start);
    this.streams.set(stream, end);
    this.call('hipMemcpyWithStream', lagNs, [end], { api: Api.hipRuntime, correlation }, this.job.showsHip);
    const row = { api: Api.memoryCopy, name: 'copy', stream, agent: 2, correlation };
    this.rows.push((writer) => writer.add('memory', { ...row, start: start.at, end: end.at }));
  }

  launch(stream, after, isRccl = false) {
    const correlation = this.next('correlation');
    if (isRccl) this.call('ncclAllReduce', launchNs, [], { api: Api.rccl });
    else this.call('hipLaunchKernel', launchNs, [], { api: Api.hipRuntime, correlation }, this.job.showsLaunches);
    return { start: new Point(lagNs, this.now, this.streams.get(stream) ?? this.now, ...after), stream, correlation };
  }

  endKernel(start, end, row) {
    this.streams.set(row.stream, end);
    this.job.points.push([this.rows.length, end]);
    this.rows.push((writer) => writer.add('kernel', { ...row, start: start.at, end: end.at, agent: 2 }));
    return end;
  }

  message(peer, bytes, flags) {
    const [from, to] = flags ? [peer, this.rank] : [this.rank, peer];
    const sequence = this.next(`${from}>${to}`);
    const [sent, received] = ['sent', 'received'].map((side) => this.meeting(`${from}>${to} ${sequence} ${side}`));
    (flags ? received : sent).needs.push(this.now);
    const row = { communicator: communicator(this.world, this.rank), flags, peer, sequence, bytes };
    return { table: 'message', row, needs: flags ? sent : bytes >= rendezvousBytes ? received : this.now };
  }

  part(operation, members = this.world, { root = -1 } = {}) {
    const sequence = this.next(`${members}`);
    const arrivals = members.map((member) => this.meeting(`${members} ${sequence} ${member}`));
    const own = members.indexOf(this.rank);
    arrivals[own].needs.push(this.now);
    const needed = { bcast: [arrivals[root]], reduce: own === root ? arrivals : [], scan: arrivals.slice(0, own) };
    const row = {
      communicator: communicator(members, this.rank),
      flags: 0,
      operation,
      sequence,
      root,
      count: 1,
      bytes: 8,
    };
    return { table: 'collective', row, needs: new Point(0, ...(needed[operation] ?? arrivals)) };
  }

  post(name, request) {
    const { table, row } = request;
    row.request = this.next('request');
    this.call(name, postNs);
    this.lastCall((writer, call) => writer.add(table, { ...row, call, flags: row.flags | posted }));
    return request;
  }

  complete(name, requests, flags, ns = this.job.transferNs) {
    const partners = requests.map(({ needs }) => needs);
    this.call(name, ns, partners);
    for (const { table, row } of requests) {
      this.lastCall((writer, call) => writer.add(table, { ...row, call, flags: row.flags | flags | completed }));
    }
  }

  call(name, ns, needs = [], fields = {}, isRecorded = true) {
    const [start, end] = [this.now, new Point(ns, this.now, ...needs)];
    this.job.points.push([this.rows.length, end]);
    this.now = end;
    if (!isRecorded) return;
    this.rows.push((writer) => {
      this.row = writer.add('call', { start: start.at, end: end.at, api: Api.mpi, name, site: 'app+0x1', ...fields });
    });
  }

  lastCall(add) {
    this.rows.push((writer) => add(writer, this.row));
  }

  meeting(key) {
    const { meetings } = this.job;
    return meetings.get(key) ?? meetings.set(key, new Point()).get(key);
  }

  next(key) {
    return this.counts.set(key, (this.counts.get(key) ?? 0) + 1).get(key);
  }
}
