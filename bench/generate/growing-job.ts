// A made-up job whose traces grow as the recorder's do: by frames of events, state and info each second. In each step a
// rank trades halos with its two neighbours and reduces over the world.
import { closeSync, openSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { type TableName, tableLayouts } from '../../aggregator/model/batch.ts';
import { addon } from '../../aggregator/store/addon.ts';
import type { Row } from '../../aggregator/store/trace-writer.ts';
import { Api, FrameKind, formatVersion, Gauge, MessageFlag } from '../../tables/records.ts';

export interface GrowingShape {
  ranks: number;
  run?: string;
  limitBytes?: number;
  /** Only totals are kept: in two slots that are overwritten, or in a file that is written anew each time. */
  summed?: boolean;
  snapshots?: boolean;
}

/** Steps go on, or all others wait for one rank. The last rank's memory may grow. */
export type Doing = ({ stepMs: number } | { absent: number }) & { leakPerSecond?: number };

type Rows = { [Name in TableName]?: Row<Name>[] };

const [second, callNs, slotBytes] = [1e9, 1000, 2048];
const { posted, completed, receive } = MessageFlag;
const places = [
  ...['MPI_Irecv', 'MPI_Irecv', 'MPI_Isend', 'MPI_Isend'].map((name, at) => ({
    name,
    site: `made-up+0x${1 + (at >> 1)}0`,
  })),
  { name: 'MPI_Waitall', site: 'made-up+0x30' },
  { name: 'MPI_Allreduce', site: 'made-up+0x40' },
];

export class GrowingJob {
  private nowNs = 0;
  private steps = 0;
  private stepEndNs = 0;
  private leakedBytes = 0;
  private readonly files: { bytes: number; counts: number[]; slotsAt: number; hasEnded: boolean }[];
  private readonly encoder = new (addon().Encoder)();
  /** A day ahead, so that no trace looks stale, however slowly it is written. */
  private readonly realNs = `${Date.now() + 86_400_000}000000`;

  constructor(
    private readonly folder: string,
    private readonly shape: GrowingShape,
  ) {
    const counts = () => Object.values(FrameKind).map(() => 0);
    this.files = Array.from({ length: shape.ranks }, () => ({
      bytes: 0,
      counts: counts(),
      slotsAt: 0,
      hasEnded: false,
    }));
    for (const [rank, file] of this.files.entries()) {
      this.put(rank, [this.info(rank, this.introduction(rank))]);
      if (!shape.summed) continue;
      file.slotsAt = file.bytes;
      this.put(rank, [
        padded([]),
        padded([]),
        this.info(rank, { slots: { offset: file.slotsAt, bytes: 2 * slotBytes } }),
      ]);
    }
  }

  advance(seconds: number, doing: Doing): void {
    const endsBySecond = Array.from({ length: seconds }, () => this.passSecond(doing));
    const { nowNs, steps, stepEndNs, leakedBytes } = this;
    for (const [rank, file] of this.files.entries()) {
      if (file.hasEnded) continue;
      const frames: Buffer[] = [];
      for (const moment of this.shape.summed || this.shape.snapshots ? endsBySecond.slice(-1) : endsBySecond) {
        Object.assign(this, moment.after);
        frames.push(...this.framesOf(rank, moment.fromNs, moment.endsNs, doing));
      }
      if (this.shape.snapshots) {
        rmSync(this.pathOf(rank));
        file.bytes = 0;
        this.put(rank, [this.info(rank, this.introduction(rank)), ...frames]);
      } else if (this.shape.summed) {
        this.put(rank, [padded(frames)], file.slotsAt + (file.counts[FrameKind.state] % 2) * slotBytes);
      } else this.put(rank, frames);
    }
    Object.assign(this, { nowNs, steps, stepEndNs, leakedBytes });
  }

  /** `how` is `exit` or a signal's name. The default is all ranks. */
  end(how: string, ranks = [...this.files.keys()]): void {
    for (const rank of ranks) {
      this.put(rank, [this.info(rank, { ending: { how, at_ns: this.nowNs } })]);
      this.files[rank].hasEnded = true;
    }
  }

  private passSecond(doing: Doing) {
    const [fromNs, endsNs] = [this.stepEndNs, [] as number[]];
    const stepNs = 'stepMs' in doing ? 1e6 * doing.stepMs : Number.POSITIVE_INFINITY;
    for (let ns = Math.max(fromNs + stepNs, this.nowNs); ns <= this.nowNs + second; ns += stepNs) endsNs.push(ns);
    const after = {
      nowNs: this.nowNs + second,
      steps: this.steps + endsNs.length,
      stepEndNs: endsNs.at(-1) ?? fromNs,
      leakedBytes: this.leakedBytes + (doing.leakPerSecond ?? 0),
    };
    Object.assign(this, after);
    return { fromNs, endsNs, after };
  }

  private framesOf(rank: number, fromNs: number, endsNs: number[], doing: Doing): Buffer[] {
    const { nowNs, steps, stepEndNs, shape } = this;
    const isSummed = shape.summed || shape.snapshots;
    const ownBytes = 1e8 + (rank === shape.ranks - 1 ? this.leakedBytes : 0);
    const sample = [
      { time: nowNs, gauge: Gauge.privateBytes, agent: -1, value: ownBytes },
      { time: nowNs, gauge: Gauge.limitUsedBytes, agent: -1, value: 8e8 + this.leakedBytes },
    ];
    const events: Rows = { sample, call: [], message: [], collective: [] };
    if (isSummed) {
      const sums = { start: 0, end: stepEndNs, api: Api.mpi, count: steps, duration: steps * callNs, longest: callNs };
      events.total = places.map((place) => ({ ...place, ...sums }));
    } else {
      for (const [at, endNs] of endsNs.entries())
        this.addStep(events, rank, steps - endsNs.length + at + 1, endsNs[at - 1] ?? fromNs, endNs);
    }
    const state: Rows = {};
    if ('absent' in doing && doing.absent !== rank) {
      state.call = [{ ...places[5], start: stepEndNs, end: nowNs, api: Api.mpi, thread: 1 }];
      state.collective = [this.reduction(rank, 0, steps + 1, posted)];
    }
    const kind = shape.snapshots ? FrameKind.tail : shape.summed ? FrameKind.draft : FrameKind.events;
    const info = nowNs % (4 * second) === 0 ? [this.info(rank, { overhead_ns: steps })] : [];
    return [this.tables(rank, kind, events), this.tables(rank, FrameKind.state, state), ...info];
  }

  /** Rank 0 waits in the reduction for most of the step. */
  private addStep(
    { call = [], message = [], collective = [] }: Rows,
    rank: number,
    step: number,
    fromNs: number,
    endNs: number,
  ): void {
    const { ranks } = this.shape;
    const readyNs = rank === 0 ? fromNs + callNs : endNs - 7 * callNs;
    const add = (at: number, end = readyNs + (at + 1) * callNs): number =>
      call.push({ ...places[at], start: readyNs + at * callNs, end, api: Api.mpi, thread: 1 }) - 1;
    const halo = (part: number, index: number, flags: number): Row<'message'> => ({
      ...{ call: index, communicator: this.world(rank), flags: flags | (part < 2 ? receive : 0), bytes: 4096 },
      ...{ peer: (rank + (part % 2 ? 1 : ranks - 1)) % ranks, tag: part < 2 ? 1 - part : part - 2 },
      ...{ sequence: step, request: 4 * step + part },
    });
    const parts = [0, 1, 2, 3];
    message.push(...parts.map((part) => halo(part, add(part), posted)));
    const waitall = add(4);
    message.push(...parts.map((part) => halo(part, waitall, completed)));
    collective.push(this.reduction(rank, add(5, endNs), step, posted | completed));
  }

  private reduction(rank: number, call: number, sequence: number, flags: number): Row<'collective'> {
    return {
      call,
      communicator: this.world(rank),
      flags,
      operation: 'allreduce',
      sequence,
      root: -1,
      count: 1,
      bytes: 8,
    };
  }

  private world(rank: number): string {
    const size = this.shape.ranks;
    return `{"library":"mpi","id":"0000000000001","name":"MPI_COMM_WORLD","size":${size},"rank":${rank},"members":"0-${size - 1}"}`;
  }

  private introduction(rank: number): object {
    const { ranks, run = '1.0', limitBytes = 256e9, summed, snapshots } = this.shape;
    return {
      ...{
        format: formatVersion,
        source: 'rocprof-hpc',
        host: `node${rank >> 3}`,
        pid: 1000 + rank + 1e6 * run.length,
      },
      ...{ rank, rank_source: 'mpi', size: ranks, job: run.split('.')[0], run, command: ['./made-up'] },
      origin: { boot_ns: `${BigInt(this.realNs) - 10n ** 18n}`, real_ns: this.realNs },
      limits: { memory_bytes: limitBytes, memory_group: '/job/' },
      summed: summed || snapshots ? { reason: snapshots ? 'snapshot' : 'summary only', from_ns: 0 } : undefined,
    };
  }

  private info(rank: number, info: object): Buffer {
    return this.encoder.info(JSON.stringify(info), this.files[rank].counts[FrameKind.info]++, this.nowNs);
  }

  private tables(rank: number, kind: number, rows: Rows): Buffer {
    const texts = new Map([['', 0]]);
    const tables = tableLayouts.map(({ name, columns }) => {
      const some = (rows[name] ?? []) as Record<string, string | number | undefined>[];
      const values = new Float64Array(some.length * columns.length);
      let at = 0;
      for (const row of some) {
        for (const column of columns) {
          const value = row[column.name] ?? 0;
          if (typeof value === 'string' && !texts.has(value)) texts.set(value, texts.size);
          values[at++] = typeof value === 'string' ? (texts.get(value) as number) : value;
        }
      }
      return values;
    });
    const index = kind === FrameKind.draft ? 0 : this.files[rank].counts[kind]++;
    return this.encoder.tables([...texts.keys()], tables, kind, index, this.nowNs);
  }

  private pathOf(rank: number): string {
    return join(this.folder, `${this.shape.run ?? ''}rank-${rank}.rhpc.zst`);
  }

  private put(rank: number, frames: Buffer[], offset?: number): void {
    const [file, bytes] = [this.files[rank], Buffer.concat(frames)];
    const descriptor = openSync(this.pathOf(rank), file.bytes > 0 ? 'r+' : 'wx');
    writeSync(descriptor, bytes, 0, bytes.length, offset ?? file.bytes);
    closeSync(descriptor);
    if (offset === undefined) file.bytes += bytes.length;
  }
}

/** The rest of the slot is a skippable frame. */
function padded(frames: Buffer[]): Buffer {
  const [slot, used] = [Buffer.alloc(slotBytes), Buffer.concat(frames).length];
  Buffer.concat(frames).copy(slot);
  slot.writeUInt32LE(0x184d2a5f, used);
  slot.writeUInt32LE(slotBytes - used - 8, used + 4);
  return slot;
}
