// Rows of a join as objects, for writers and for the few that the analysis keeps.
import { EndpointFlag } from '../../tables/endpoints.ts';
import type { Collective, CollectiveMember, Endpoint, Message } from '../model/matches.ts';
import { isMatched } from './agreement.ts';
import type { Join } from './join.ts';

export function messageAt(join: Join, sendRow: number): Message {
  const { flags, communicator, member, peerOrRoot: peer, tagOrCount: tag, sequence } = join.sides;
  const receiveRow = sendRow + 1;
  const send = flags[sendRow] & EndpointFlag.missing ? null : endpointAt(join, sendRow);
  const receive = flags[receiveRow] & EndpointFlag.missing ? null : endpointAt(join, receiveRow);
  const seen = send ? sendRow : receiveRow;
  return {
    communicator: join.catalogue.communicators[communicator[seen]],
    source: send ? member[seen] : peer[seen],
    destination: send ? peer[seen] : member[seen],
    tag: tag[seen],
    sequence: sequence[seen],
    send,
    receive,
    uncertain: ((flags[sendRow] | flags[receiveRow]) & EndpointFlag.uncertain) !== 0,
  };
}

export function collectiveAt(join: Join, first: number): Collective {
  const members: CollectiveMember[] = [];
  for (let row = first; row < join.ends[first]; row++) members.push(memberAt(join, row));
  return {
    communicator: join.catalogue.communicators[join.sides.communicator[first]],
    sequence: join.sides.sequence[first],
    operation: members[0].operation,
    members,
    matched: isMatched(join, first),
  };
}

export function memberAt(join: Join, row: number): CollectiveMember {
  const { sides, catalogue } = join;
  const { operation, datatype, reduction } = catalogue.shapes[sides.shape[row]];
  const own = { operation, datatype, reduction, root: sides.peerOrRoot[row], count: sides.tagOrCount[row] };
  return Object.assign(endpointAt(join, row), own);
}

function endpointAt({ sides, catalogue }: Join, row: number): Endpoint {
  return {
    process: catalogue.threads[2 * sides.thread[row]],
    thread: catalogue.threads[2 * sides.thread[row] + 1],
    rank: sides.rank[row],
    node: sides.node[row],
    member: sides.member[row],
    calledNs: sides.calledNs[row],
    readyNs: sides.readyNs[row],
    startNs: sides.startNs[row],
    endNs: sides.endNs[row],
    onGpu: (sides.flags[row] & EndpointFlag.onGpu) !== 0,
    place: sides.place[row],
    bytes: sides.bytes[row],
  };
}
