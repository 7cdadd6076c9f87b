// Reads the passes' scratch files back, for the writers.

import { Join } from '../match/join.ts';
import { collectiveAt, messageAt } from '../match/objects.ts';
import type { Collective, Message, PathSegment, Wait } from '../model/matches.ts';
import type { Merge } from '../model/merge.ts';
import { Settled, WaitFlag, WaitKind, WaitPlace } from '../waits/wait-record.ts';
import { readPath, spanOfPartition } from './path-file.ts';
import type { PassResults } from './run-passes.ts';
import { SweptReader } from './slices.ts';

export function* streamMessages({ endpoints, clocks }: PassResults): Generator<Message> {
  const join = Join.open(endpoints, clocks);
  for (let partition = 0; partition < endpoints.partitions; partition++) {
    join.load(partition);
    for (const rows of join.messages()) for (let send = 0; send < rows; send += 2) yield messageAt(join, send);
  }
  join.close();
}

export function* streamCollectives({ endpoints, clocks }: PassResults): Generator<Collective> {
  const join = Join.open(endpoints, clocks);
  for (let partition = 0; partition < endpoints.partitions; partition++) {
    join.load(partition);
    for (const rows of join.collectives()) {
      for (let first = 0; first < rows; first = join.ends[first]) yield collectiveAt(join, first);
    }
  }
  join.close();
}

export function* streamWaits(
  { waits: slices, plan }: PassResults,
  only?: Parameters<Merge['waits']>[0],
): Generator<Wait> {
  let edge = 0;
  const wait = {} as Wait;
  const reader = new SweptReader();
  for (const slice of slices) {
    for (const bucket of slice.overruled.counts.keys()) {
      const [fromNs, untilNs] = [plan.bucketEdgesNs[edge], plan.bucketEdgesNs[++edge]];
      if (only?.spans.every(({ startNs, endNs }) => endNs < fromNs || startNs > untilNs)) continue;
      const waits = reader.read(slice, bucket);
      for (let at = 0; at < waits.length; at += Settled.fields) {
        const flags = waits[at + Settled.flags] | 0;
        wait.rank = waits[at + Settled.rank] | 0;
        wait.kind = flags & WaitFlag.kindMask;
        if (wait.rank < 0 || wait.kind >= WaitKind.unseen || only?.ranks.has(wait.rank) === false) continue;
        wait.cause = waits[at + Settled.cause] | 0;
        wait.endNs = waits[at + Settled.end];
        wait.startNs = wait.endNs - waits[at + Settled.length];
        wait.onGpu = (flags & WaitFlag.onGpu) !== 0;
        wait.place = flags >>> WaitPlace.shift;
        yield wait;
      }
    }
  }
}

export function* streamCriticalPath({ plan, path }: PassResults): Generator<PathSegment> {
  for (const partition of path.segments.counts.keys()) {
    const { untilNs } = spanOfPartition(plan, partition);
    const segments: PathSegment[] = [];
    readPath(path, partition, (rank, startNs, endNs) => endNs < untilNs && segments.push({ rank, startNs, endNs }));
    yield* segments;
  }
}
