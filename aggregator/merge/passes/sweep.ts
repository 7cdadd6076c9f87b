// The pass over the waits alone: forwards in time for what each inherited, then backwards for root causes and the
// critical path. While one bucket of time is swept, other threads fetch the next and store the one before.
import { type FileHandle, open } from 'node:fs/promises';
import { largest } from '../../base/numbers.ts';
import { InheritanceSweep } from '../../causes/inheritance.ts';
import { RootCauseSweep, type RootCauses } from '../../causes/root-causes.ts';
import { addon } from '../../store/addon.ts';
import { type Blocks, cutShort, Records, RecordWriter, type Spill } from '../../store/spill.ts';
import { WaitSize, WaitTime } from '../../waits/wait-record.ts';
import { type Plan, scanTasks } from '../plan.ts';

export interface SweepInput {
  waits: Spill;
  places: number;
  /** By rank; NaN for one with no trace. */
  startNs: Float64Array;
  taskOfRank: Int32Array;
  lastRank: number;
  endNs: number;
}

export interface SweepResult {
  causes: RootCauses;
  /** The settled waits, a block for each bucket. */
  waits: Blocks;
  /** The critical path from its end, a partition for each scan task. */
  path: Spill;
}

/** Offsets among the doubles of a segment of the critical path. */
export enum Segment {
  rank = 0,
  start = 1,
  end = 2,
  onGpu = 3,
}
export const segmentDoubles = 4;

/** Where a bucket's settled waits lie in their file. */
interface Bucket {
  offset: number;
  bytes: number;
}

export async function sweep(plan: Plan, input: SweepInput, _: number, stem: string): Promise<SweepResult> {
  const counts = input.waits.bytes.map((bytes) => bytes / WaitSize.unsettledBytes);
  const buffers = [0, 1, 2].map(() => new Records(largest(counts) * WaitSize.bytes));
  const waitsPath = `${stem}.waits`;
  const file = await open(waitsPath, 'w+');
  try {
    const sorter = new (addon().Sorter)(input.waits.paths, WaitSize.unsettledBytes, 8 * WaitTime.end);
    const forwards = new InheritanceSweep(plan.job.size);
    const settled: Bucket[] = [];
    let offset = 0;
    await overlap(counts.length, buffers, {
      fetch: (bucket, waits) => sorter.load(bucket, counts[bucket], waits.bytes, WaitSize.bytes),
      use: (bucket, waits) => {
        const bytes = forwards.sweep(waits, counts[bucket]) * WaitSize.bytes;
        settled.push({ offset, bytes });
        offset += bytes;
        return write(file, waits, settled[bucket]);
      },
    });

    const path = new RecordWriter(`${stem}.path`, scanTasks(plan), 8 * segmentDoubles);
    const { timeBins, ranksPerRow } = plan;
    const backwards = new RootCauseSweep(
      { ...input, ranks: plan.job.size, timeBins, ranksPerRow },
      (rank, startNs, endNs, onGpu) => {
        const at = path.reserve(input.taskOfRank[rank]) * segmentDoubles;
        const { doubles } = path.records;
        doubles[at + Segment.rank] = rank;
        doubles[at + Segment.start] = startNs;
        doubles[at + Segment.end] = endNs;
        doubles[at + Segment.onGpu] = Number(onGpu);
      },
    );
    const latestFirst = settled.toReversed();
    await overlap(latestFirst.length, buffers, {
      fetch: async (step, waits) => {
        const { offset, bytes } = latestFirst[step];
        if ((await file.read(waits.bytes, 0, bytes, offset)).bytesRead < bytes) throw cutShort(waitsPath);
      },
      use: async (step, waits) => {
        if (backwards.sweep(waits, latestFirst[step].bytes / WaitSize.bytes))
          await write(file, waits, latestFirst[step]);
      },
    });
    const list = settled.flatMap(({ offset, bytes }) => [offset, bytes]);
    return {
      causes: backwards.finish((rank) => input.startNs[rank]),
      waits: { path: waitsPath, list },
      path: path.close(),
    };
  } finally {
    await file.close();
  }
}

type Stage = (step: number, buffer: Records) => Promise<void>;

/** Each step's `fetch`, and what its `use` leaves to be done, run beside the `use` of its neighbours. */
async function overlap(
  steps: number,
  buffers: Records[],
  { fetch, use }: Record<'fetch' | 'use', Stage>,
): Promise<void> {
  const run = (stage: Stage, step: number): Promise<void> | undefined => {
    const running = step < steps ? stage(step, buffers[step % buffers.length]) : undefined;
    // A failure is met where it is awaited, which is a step later.
    running?.catch(() => {});
    return running;
  };
  let fetching = run(fetch, 0);
  let storing: Promise<void> | undefined;
  for (let step = 0; step < steps; step++) {
    await fetching;
    fetching = run(fetch, step + 1);
    const before = storing;
    storing = run(use, step);
    await before;
  }
  await storing;
}

async function write(file: FileHandle, waits: Records, { offset, bytes }: Bucket): Promise<void> {
  for (let done = 0; done < bytes; ) {
    done += (await file.write(waits.bytes, done, bytes - done, offset + done)).bytesWritten;
  }
}
