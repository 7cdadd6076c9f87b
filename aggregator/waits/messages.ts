// What matched messages add up to, and the waits in them.
import { EndpointFlag } from '../../tables/endpoints.ts';
import type { Join } from '../match/join.ts';
import { messageAt } from '../match/objects.ts';
import type { Job } from '../model/job.ts';
import type { Message } from '../model/matches.ts';
import type { MessageMatrix } from '../model/merge.ts';
import type { Summary } from '../model/summary.ts';
import { addLinkTimes, type LinkTimes, timeLink } from './link-times.ts';
import { addPairs, countPairs, type MessagePairs } from './partners.ts';
import { releaseOf } from './progress.ts';
import { WaitKind } from './wait-record.ts';
import { type WaitSpiller, waitFor } from './waits.ts';

export interface MessageTotals {
  counts: Summary['messages'];
  matrix: MessageMatrix;
  links: LinkTimes;
  pairs: MessagePairs;
  loose: Message[];
}

const mostMatrixSide = 128;
const mostLoose = 4096;
const never = Number.POSITIVE_INFINITY;

export function emptyMessageTotals({ size }: Pick<Job, 'size'>): MessageTotals {
  const ranksPerCell = Math.ceil(size / mostMatrixSide);
  const side = Math.ceil(size / ranksPerCell);
  return {
    counts: { matched: 0, unmatched: 0, bytes: 0, uncertain: 0, backwards: 0 },
    matrix: { side, ranksPerCell, bytes: new Float64Array(side * side), counts: new Float64Array(side * side) },
    links: new Map(),
    pairs: new Map(),
    loose: [],
  };
}

export function analyseMessages(join: Join, rows: number, totals: MessageTotals, waits: WaitSpiller): void {
  const { sides, isRccl: isRcclByCommunicator } = join;
  const { flags, readyNs, endNs, bytes, rank, node, communicator } = sides;
  const { counts, links } = totals;
  const { side, ranksPerCell, bytes: cellBytes, counts: cellCounts } = totals.matrix;
  let matchedBytes = 0;
  for (let send = 0; send < rows; send += 2) {
    const receive = send + 1;
    const eitherFlags = flags[send] | flags[receive];
    if (eitherFlags & EndpointFlag.missing || endNs[receive] === never) {
      addUnmatched(join, send, totals, waits);
      continue;
    }
    counts.matched++;
    matchedBytes += bytes[send];
    const cell = ((rank[send] / ranksPerCell) | 0) * side + ((rank[receive] / ranksPerCell) | 0);
    cellBytes[cell] += bytes[send];
    cellCounts[cell]++;

    const isRccl = isRcclByCommunicator[communicator[send]] === 1;
    const isSure = !(eitherFlags & EndpointFlag.uncertain) && bytes[send] === bytes[receive];
    if (!isSure) counts.uncertain++;
    if (endNs[receive] < readyNs[send] && (!isRccl || flags[receive] & EndpointFlag.onGpu)) counts.backwards++;
    if (isSure && !isRccl && node[send] !== node[receive]) timeLink(links, sides, send, receive);
    const lateSenderNs = waitFor(sides, receive, send, releaseOf(sides, receive, send), isRccl);
    if (lateSenderNs > 0) waits.add(receive, send, lateSenderNs, 0, WaitKind.late_sender, isSure);
    // A send that was over before its receive was posted did not need it.
    const lateReceiverNs =
      endNs[send] >= readyNs[receive] ? waitFor(sides, send, receive, releaseOf(sides, send, receive), isRccl) : 0;
    if (lateReceiverNs > 0) waits.add(send, receive, lateReceiverNs, 0, WaitKind.late_receiver, isSure);
    if (eitherFlags & EndpointFlag.napped) waits.addNaps(send, receive + 1);
  }
  counts.bytes += matchedBytes;
  countPairs(join, rows, totals.pairs);
}

function addUnmatched(join: Join, send: number, totals: MessageTotals, waits: WaitSpiller): void {
  const seen = join.sides.flags[send + 1] & EndpointFlag.missing ? send : send + 1;
  const { calledNs, endNs } = join.sides;
  const { detail } = waits;
  if (endNs[seen] <= detail.wholeUntilNs) totals.counts.unmatched++;
  waits.addUnmatched(join.sides, seen, seen === send ? WaitKind.late_receiver : WaitKind.late_sender);
  if (!detail.isPast(calledNs[seen], endNs[seen])) keepLooseMessages(totals, [messageAt(join, send)]);
}

export function addMessageTotals(into: MessageTotals, more: MessageTotals): void {
  for (const key of Object.keys(into.counts) as (keyof Summary['messages'])[]) into.counts[key] += more.counts[key];
  for (let cell = 0; cell < into.matrix.bytes.length; cell++) {
    into.matrix.bytes[cell] += more.matrix.bytes[cell];
    into.matrix.counts[cell] += more.matrix.counts[cell];
  }
  addLinkTimes(into.links, more.links);
  addPairs(into.pairs, more.pairs);
  keepLooseMessages(into, more.loose);
}

/** Keeps the earliest. */
export function keepLooseMessages({ loose }: MessageTotals, more: Message[]): void {
  for (const message of more) loose.push(message);
  if (loose.length < 2 * mostLoose) return;
  const postedNs = ({ send, receive }: Message): number => (send ?? receive)?.calledNs ?? 0;
  loose.sort((a, b) => postedNs(a) - postedNs(b)).length = mostLoose;
}
