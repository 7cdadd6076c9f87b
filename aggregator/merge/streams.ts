// Reads the passes' scratch files back, for the writers.

import { Join } from '../match/join.ts';
import { collectiveAt, messageAt } from '../match/objects.ts';
import type { Collective, Message, PathSegment, Wait } from '../model/matches.ts';
import { blocksOf, readBlocks } from '../store/spill.ts';
import { readWait, WaitSize } from '../waits/wait-record.ts';
import { Segment, segmentDoubles } from './passes/sweep.ts';
import type { PassResults } from './run-passes.ts';

export function* streamMessages({ endpoints, clocks }: PassResults): Generator<Message> {
  const join = new Join(endpoints, clocks);
  for (let partition = 0; partition < join.partitions; partition++) {
    join.load(partition);
    for (const rows of join.messages()) for (let send = 0; send < rows; send += 2) yield messageAt(join, send);
  }
  join.close();
}

export function* streamCollectives({ endpoints, clocks }: PassResults): Generator<Collective> {
  const join = new Join(endpoints, clocks);
  for (let partition = 0; partition < join.partitions; partition++) {
    join.load(partition);
    for (const rows of join.collectives()) {
      for (let first = 0; first < rows; first = join.ends[first]) yield collectiveAt(join, first);
    }
  }
  join.close();
}

export function* streamWaits({ waits }: PassResults): Generator<Wait> {
  const wait = {} as Wait;
  for (const [records, bytes] of readBlocks(waits)) {
    for (let record = 0; record < bytes / WaitSize.bytes; record++)
      if (readWait(records, record, wait).rank >= 0) yield wait;
  }
}

export function* streamCriticalPath({ path }: PassResults): Generator<PathSegment> {
  for (const task of path.bytes.keys()) {
    for (const [{ doubles }, bytes] of readBlocks(blocksOf(path, task))) {
      for (let at = 0; at < bytes / 8; at += segmentDoubles) {
        yield {
          rank: doubles[at + Segment.rank],
          startNs: doubles[at + Segment.start],
          endNs: doubles[at + Segment.end],
        };
      }
    }
  }
}
