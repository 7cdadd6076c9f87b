// Small made-up jobs whose right answers are known to the nanosecond, written by the real encoder.
import { join } from 'node:path';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { TraceWriter } from '../../aggregator/store/trace-writer.ts';
import { Api, MessageFlag, SampleFlag } from '../../tables/records.ts';
import { periodNs, SampleWriter } from './samples.ts';
import { scratchFolder } from './traces.ts';

export const ms = 1e6;
/** What every message and collective takes once both sides are there. */
export const transferNs = 500;
const { posted, completed, receive } = MessageFlag;
const insideCall = ['/lib/librocprof-hpc.so+0x110', '/lib/libmpi.so.40+0x210', '/lib/libopen-pal.so.40+0x310'];

export const summaryOf = (paths, options = {}) => withMerge([paths].flat(), options, ({ summary }) => summary);

/** A writer for one rank of a job, with `info` laid over the usual fields. */
export function traceOf(folder, rank, size, info = {}) {
  const origin = { boot_ns: '5000000000', real_ns: '1700000000000000000' };
  const all = {
    source: 'rocprof-hpc',
    host: 'n0',
    pid: 100 + rank,
    rank,
    rank_source: 'mpi',
    size,
    run: '1.0',
    origin,
    ...info,
  };
  return new TraceWriter(join(folder, `${all.host}-${all.pid}-${all.origin.real_ns}.rhpc.zst`), all);
}

export function communicator(members, rank, library = 'mpi') {
  const id = members.reduce((hash, member) => (hash * 31 + member + 1) % 2 ** 40, library.length).toString(16);
  const listed = library === 'mpi' ? { members: members.join() } : {};
  return JSON.stringify({
    library,
    id,
    name: `${library} ${members}`,
    size: members.length,
    rank: members.indexOf(rank),
    ...listed,
  });
}

/**
 * Runs `program(rank, calls)` for each rank, a generator that yields the results of `calls`' methods, on a simulated
 * machine. Sends are eager. Returns the folder of traces.
 */
export function simulate(size, program, infoOf = () => ({})) {
  const folder = scratchFolder();
  const world = [...Array(size).keys()];
  const arrivals = new Map();
  const ranks = world.map((rank) => {
    const writer = traceOf(folder, rank, size, infoOf(rank));
    const calls = new SimulatedRank(rank, world, writer, arrivals);
    calls.isSampled = 'sampling' in infoOf(rank);
    function* whole() {
      yield* program(rank, calls);
      if (!calls.finalized) yield calls.collective('finalize');
    }
    return { writer, calls, steps: whole(), pending: () => true, done: false };
  });
  while (ranks.some(({ done }) => !done)) {
    let moved = false;
    for (const rank of ranks) {
      while (!rank.done && rank.pending()) {
        const { value = () => true, done } = rank.steps.next();
        Object.assign(rank, { pending: value, done });
        moved = true;
      }
    }
    if (!moved) throw new Error('the simulated job is deadlocked');
  }
  for (const { writer, calls } of ranks) {
    calls.samples.flush();
    writer.close(calls.ending);
  }
  return folder;
}

/** A method that can block returns a function that finishes the call if it now can. */
class SimulatedRank {
  now = 0;
  counts = new Map();
  /** Once it is set, calls are sampled too, as made from this stack. */
  caller = undefined;
  /** Where calls are made from, if not from one place for each name. */
  site = undefined;
  /** How its trace says that it ended. */
  ending = 'exit';

  constructor(rank, world, writer, arrivals) {
    Object.assign(this, { rank, world, writer, arrivals, samples: new SampleWriter(writer), thread: 100 + rank });
  }

  /** Works in a stack as `SampleWriter` takes them. The trace's info should have `sampled`. */
  run(ns, stack, flags = 0) {
    this.sample(this.now + ns, stack, flags);
    this.now += ns;
  }

  /** Each tick of the sampler's clock from now until then counts for a period. */
  sample(untilNs, stack, flags = 0, thread = this.thread) {
    const [start, end] = [this.now, untilNs].map((ns) => Math.round(ns / periodNs) * periodNs);
    if (end > start) this.samples.add(stack, { start, end, thread, flags });
  }

  work(ns, range) {
    if (range) this.writer.add('call', { start: this.now, end: this.now + ns, api: Api.pushedRange, name: range });
    this.now += ns;
  }

  /** Launches a kernel and blocks until it ends. */
  kernel(name, ns, gridX = 64) {
    this.writer.add('kernel', { start: this.now, end: this.now + ns, name, gridX, gridY: 1, gridZ: 1, agent: 2 });
    this.call('hipDeviceSynchronize', this.now + ns, 0, Api.hipRuntime);
  }

  send(peer, bytes = 8) {
    const sequence = this.next(`to ${peer}`);
    this.arrivals.set(`${this.rank}>${peer}#${sequence}`, this.now);
    this.message(this.call('MPI_Send', this.now, bytes), { flags: posted | completed, peer, sequence, bytes });
  }

  /** From one peer it is MPI_Recv; from several, an MPI_Irecv each and one MPI_Waitall. */
  receive(peers, bytes = 8, nsFor = () => transferNs) {
    const rows = [peers].flat().map((peer) => ({ peer, bytes, sequence: this.next(`from ${peer}`) }));
    const isBlocking = rows.length === 1;
    for (const row of isBlocking ? [] : rows) {
      row.request = this.next('request');
      this.message(this.call('MPI_Irecv', this.now), { ...row, flags: posted | receive });
    }
    return () => {
      const ends = rows.map(
        ({ peer, sequence }) => Math.max(this.now, this.arrivals.get(`${peer}>${this.rank}#${sequence}`)) + nsFor(peer),
      );
      if (ends.some(Number.isNaN)) return false;
      const call = this.call(isBlocking ? 'MPI_Recv' : 'MPI_Waitall', Math.max(...ends), bytes);
      for (const row of rows) this.message(call, { ...row, flags: (isBlocking ? posted : 0) | completed | receive });
      return true;
    };
  }

  /** A member that `stays` does so until the last has come. */
  collective(operation = 'allreduce', members = this.world, fields = {}, stays = true) {
    this.finalized ||= operation === 'finalize';
    const sequence = this.next(`${members}`);
    const key = `${members}#${sequence}`;
    this.arrivals.set(key, [...(this.arrivals.get(key) ?? []), this.now]);
    return () => {
      const times = stays ? this.arrivals.get(key) : [this.now];
      if (stays && times.length < members.length) return false;
      const name = `MPI_${operation[0].toUpperCase()}${operation.slice(1)}`;
      const call = this.call(name, Math.max(...times) + transferNs, 8);
      const identity = { communicator: communicator(members, this.rank), operation, sequence };
      this.writer.add('collective', {
        call,
        flags: posted | completed,
        ...identity,
        root: -1,
        count: 1,
        bytes: 8,
        ...fields,
      });
      return true;
    };
  }

  call(name, end, bytes = 0, api = Api.mpi) {
    if (this.caller) this.sample(end, [...this.caller, ...insideCall], SampleFlag.inCall);
    const thread = this.isSampled ? this.thread : 0;
    const index = this.writer.add('call', {
      start: this.now,
      end,
      thread,
      api,
      name,
      site: this.site ?? `app+0x${name.length}`,
      bytes,
    });
    this.now = end;
    return index;
  }

  message(call, row) {
    this.writer.add('message', { call, communicator: communicator(this.world, this.rank), ...row });
  }

  next(key) {
    this.counts.set(key, (this.counts.get(key) ?? 0) + 1);
    return this.counts.get(key);
  }
}
