// What is kept of each dump while the others are read: little but for its unfinished launches.
import { statSync } from 'node:fs';
import { operationNamed } from '../../../tables/operations.ts';
import { addTo, entry } from '../../base/numbers.ts';
import type { FilePart } from '../../model/job.ts';
import { parseRankList } from '../../model/rank-list.ts';
import { channelOf, type History, isUnfinished, type Launch, type Progress } from './history.ts';

export interface Seat extends Omit<Progress, 'ranks'> {
  /** World ranks. Those of one group are one list in all outlines. Empty where the dump has none. */
  members: number[];
  /** The oldest collective that it has an entry of. */
  first: number;
  /** The last that it finished and that cannot end before all members have enqueued it. */
  passed: number;
  /** Its last collective, if that was retired without being seen to complete. */
  returned?: Launch;
  /** By channel. */
  finishedTransfers: Map<string, number>;
}

export interface Outline extends Pick<History, 'isWhole' | 'lastNs'> {
  file: FilePart;
  rank: number;
  writtenNs: number;
  firstNs: number;
  /** By the group's name. */
  seats: Map<string, Seat>;
  /** Oldest first. */
  unfinished: Launch[];
}

export const needsAll = ({ operation }: Launch): boolean =>
  operation !== undefined && operation !== 'unknown' && operationNamed(operation).pattern === 'all';

/** `lists` keeps each list of ranks once. */
export function outlineOf(file: FilePart, rank: number, history: History, lists: Map<string, number[]>): Outline {
  const { launches, groups, isWhole, lastNs } = history;
  const seats = new Map<string, Seat>();
  for (const [name, { ranks, ...progress }] of groups) {
    const members = entry(lists, ranks, () => parseRankList(ranks.replace(/[[\]]/g, '')) ?? []);
    seats.set(name, { ...progress, members, first: progress.posted + 1, passed: 0, finishedTransfers: new Map() });
  }
  const unfinished: Launch[] = [];
  for (const launch of launches) {
    const seat = seats.get(launch.group) as Seat;
    if (isUnfinished(launch)) unfinished.push({ ...launch, frames: [] });
    else for (const transfer of launch.transfers) addTo(seat.finishedTransfers, channelOf(transfer), 1);
    if (!launch.operation) continue;
    seat.first = Math.min(seat.first, launch.sequence);
    if (launch.state === 'completed' && needsAll(launch)) seat.passed = launch.sequence;
    seat.returned = launch.state === 'returned' ? { ...launch, frames: [] } : undefined;
  }
  const [writtenNs, firstNs] = [statSync(file.path).mtimeMs * 1e6, launches[0]?.createdNs ?? Number.POSITIVE_INFINITY];
  return { file, rank, writtenNs, firstNs, lastNs, isWhole, seats, unfinished };
}
