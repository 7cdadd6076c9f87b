// A seeded, made-up MPI job of any size, written by the real encoder. In each step a rank computes, trades halos with
// its two neighbours, reduces within its row of the grid, computes again and reduces over the world.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';

import { TraceWriter } from '../../aggregator/store/trace-writer.ts';
import { Api, FrameKind, Gauge, MessageFlag } from '../../tables/records.ts';

export interface JobShape {
  ranks: number;
  /** Each rank makes `callsPerStep` calls in each. */
  steps: number;
  ranksPerNode?: number;
  /** It computes 30% longer. */
  straggler?: number;
  /** After the last step the straggler never comes, and the others have waited a minute for it. */
  hangs?: boolean;
  seed?: number;
}

export const callsPerStep = 7;
const rowSize = 64;
const [forceNs, updateNs, callNs, latencyNs, initNs, hungNs] = [400_000, 100_000, 200, 3000, 20e6, 60e9];
const { posted, completed, receive } = MessageFlag;

export function generateJob(folder: string, shape: JobShape): void {
  mkdirSync(folder, { recursive: true });
  const job = new MadeUpJob({ ranksPerNode: 8, straggler: -1, hangs: false, seed: 1, ...shape });
  for (let rank = 0; rank < shape.ranks; rank++) job.write(join(folder, `rank-${rank}.rhpc.zst`), rank);
}

class MadeUpJob {
  /** By step: when the last rank enters the world's reduction, and the last of each row its own. */
  private readonly worldFullNs: Float64Array;
  private readonly rowFullNs: Float64Array;
  private readonly rows: number;

  constructor(private readonly shape: Required<JobShape>) {
    this.rows = Math.ceil(shape.ranks / rowSize);
    this.worldFullNs = new Float64Array(shape.steps);
    this.rowFullNs = new Float64Array(shape.steps * this.rows);
    for (let step = 0; step < shape.steps; step++) {
      for (let rank = 0; rank < shape.ranks; rank++) {
        const row = this.rowOf(rank, step);
        this.rowFullNs[row] = Math.max(this.rowFullNs[row], this.haloEnd(rank, step) + callNs);
      }
      for (let rank = 0; rank < shape.ranks; rank++) {
        this.worldFullNs[step] = Math.max(this.worldFullNs[step], this.updateEnd(rank, step));
      }
    }
  }

  write(path: string, rank: number): void {
    const { ranks, steps, ranksPerNode } = this.shape;
    const node = Math.floor(rank / ranksPerNode);
    const writer = new TraceWriter(path, {
      ...{ source: 'rocprof-hpc', host: `node${node}`, pid: 1000 + rank, rank, rank_source: 'mpi', size: ranks },
      ...{ job: '1', run: '1.0', command: ['./made-up'] },
      // Nodes booted hours apart, and their wall clocks are up to 2 ms off.
      origin: {
        boot_ns: `${(node + 1) * 3600}000000000`,
        real_ns: String(17n * 10n ** 17n + BigInt(this.jitter(node, 0, 9, 2e6))),
      },
    });
    const first = rank - (rank % rowSize);
    const size = Math.min(rowSize, ranks - first);
    const describe = (id: number, name: string, from: number, members: number): string =>
      JSON.stringify({
        library: 'mpi',
        id: id.toString(16).padStart(13, '0'),
        name,
        size: members,
        rank: rank - from,
        members: `${from}-${from + members - 1}`,
      });
    const world = describe(1, 'MPI_COMM_WORLD', 0, ranks);
    const row = describe(2 + first, 'MPI_Comm_split', first, size);
    const call = (name: string, site: string, start: number, end: number, bytes = 0): number =>
      writer.add('call', { start, end, thread: 1000 + rank, api: Api.mpi, name, site, bytes });
    const collective = (
      index: number,
      communicator: string,
      operation: string,
      sequence: number,
      bytes: number,
      flags = posted | completed,
    ): number =>
      writer.add('collective', {
        call: index,
        communicator,
        flags,
        operation,
        sequence,
        root: -1,
        count: bytes / 8,
        bytes,
      });

    call('MPI_Init', 'made-up+0x10', 0, initNs);
    const peers = [(rank + ranks - 1) % ranks, (rank + 1) % ranks];
    for (let step = 0; step < steps; step++) {
      const bytes = 65536 + 8 * this.jitter(0, step >> 4, 8, 512);
      const message = (index: number, part: number, flags: number): number => {
        const isReceive = part < 2;
        const [peer, tag] = [peers[part % 2], isReceive ? 1 - part : part - 2];
        const row = { call: index, communicator: world, flags: flags | (isReceive ? receive : 0), peer, tag };
        return writer.add('message', Object.assign(row, { sequence: step + 1, request: 4 * step + part + 1, bytes }));
      };
      const readyNs = this.forceEnd(rank, step);
      for (let part = 0; part < 4; part++) {
        const startNs = readyNs + part * callNs;
        const endNs = startNs + callNs / 2 + this.jitter(rank, step, 4 + part, callNs / 2);
        message(call(part < 2 ? 'MPI_Irecv' : 'MPI_Isend', haloSites[part], startNs, endNs, bytes), part, posted);
      }
      const haloEndNs = this.haloEnd(rank, step);
      const waitall = call('MPI_Waitall', 'made-up+0x60', readyNs + 4 * callNs, haloEndNs);
      for (let part = 0; part < 4; part++) message(waitall, part, completed);
      collective(
        call('MPI_Allreduce', 'made-up+0x70', haloEndNs + callNs, this.rowEnd(rank, step), 256),
        row,
        'allreduce',
        step + 1,
        256,
      );
      const updatedNs = this.updateEnd(rank, step);
      collective(
        call('MPI_Allreduce', 'made-up+0x80', updatedNs, this.stepStart(rank, step + 1), 8),
        world,
        'allreduce',
        step + 1,
        8,
      );
    }
    const endNs = this.stepStart(rank, steps) + callNs;
    if (!this.shape.hangs) {
      collective(call('MPI_Finalize', 'made-up+0x90', endNs, endNs + 1e6), world, 'finalize', steps + 1, 0);
      writer.close();
      return;
    }
    writer.flush();
    writer.add('sample', { time: endNs + hungNs, gauge: Gauge.cpuNs, agent: -1 });
    writer.flush();
    if (rank !== this.shape.straggler) {
      collective(call('MPI_Barrier', 'made-up+0x90', endNs, endNs + hungNs), world, 'barrier', steps + 1, 0, posted);
    }
    writer.flush(FrameKind.state);
    writer.close(null);
  }

  private stepStart(rank: number, step: number): number {
    return (step === 0 ? initNs : this.worldFullNs[step - 1]) + latencyNs + this.jitter(rank, step, 0, latencyNs);
  }

  private forceEnd(rank: number, step: number): number {
    const slowNs = rank === this.shape.straggler ? 0.3 * forceNs : 0;
    return this.stepStart(rank, step) + forceNs + slowNs + this.jitter(rank, step, 1, forceNs / 20);
  }

  private haloEnd(rank: number, step: number): number {
    const { ranks } = this.shape;
    const neighboursNs = Math.max(
      this.forceEnd((rank + ranks - 1) % ranks, step),
      this.forceEnd((rank + 1) % ranks, step),
    );
    return (
      Math.max(neighboursNs, this.forceEnd(rank, step)) + 4 * callNs + latencyNs + this.jitter(rank, step, 2, latencyNs)
    );
  }

  private rowOf(rank: number, step: number): number {
    return step * this.rows + Math.floor(rank / rowSize);
  }

  private rowEnd(rank: number, step: number): number {
    return this.rowFullNs[this.rowOf(rank, step)] + latencyNs + this.jitter(rank, step, 3, latencyNs);
  }

  private updateEnd(rank: number, step: number): number {
    return this.rowEnd(rank, step) + updateNs + this.jitter(rank, step, 10, updateNs / 20);
  }

  /** Whole nanoseconds below `mostNs`, mostly few, the same whenever it is asked. */
  private jitter(rank: number, step: number, purpose: number, mostNs: number): number {
    const even = (mix(mix(mix(mix(this.shape.seed, purpose), rank), step), 0) >>> 0) / 2 ** 32;
    return Math.floor(even * even * mostNs);
  }
}

const haloSites = ['made-up+0x20', 'made-up+0x30', 'made-up+0x40', 'made-up+0x50'];

function mix(hash: number, value: number): number {
  const mixed = Math.imul(hash ^ value, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}
